//! Launches, and their arguments in the form that the drivers read.

use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use super::types::{HostFunction, LAUNCH_ATTRIBUTE_PREFETCH, LaunchAttribute, LaunchConfig, Prefetch};
use super::{Address, Function, Stream};
use crate::error::Result;
use crate::rare::rarely;

/// Queued work may now write to pageable memory, which copies can therefore no longer read early.
pub(super) static HOST_FUNCTIONS_USED: AtomicBool = AtomicBool::new(false);

/// A value for each of a function's parameters, with the list of their addresses kept ready.
#[derive(Default)]
pub struct Values {
    values: Vec<Box<[u8]>>,
    addresses: Vec<Address>,
}

impl Values {
    /// Puts in a value of `size` zeros at `index`.
    pub fn insert(&mut self, index: usize, size: usize) {
        self.values.insert(index, vec![0; size].into());
        self.addresses.insert(index, self.values[index].as_ptr().expose_provenance());
    }

    pub fn remove(&mut self, index: usize) {
        self.values.remove(index);
        self.addresses.remove(index);
    }

    pub fn push(&mut self, value: &[u8]) {
        self.insert(self.values.len(), value.len());
        self.set(self.values.len() - 1, value);
    }

    pub(super) fn addresses(&self) -> *const Address {
        self.addresses.as_ptr()
    }

    pub fn size(&self, index: usize) -> usize {
        self.values[index].len()
    }

    /// Writes a value that fits, with zeros after it.
    #[inline]
    pub fn set(&mut self, index: usize, value: &[u8]) {
        let (head, tail) = self.values[index].split_at_mut(value.len());
        head.copy_from_slice(value);
        if !tail.is_empty() {
            tail.fill(0);
        }
        self.addresses[index] = self.values[index].as_ptr().expose_provenance();
    }
}

impl Clone for Values {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        self.values.iter().for_each(|value| copy.push(value));
        copy
    }
}

#[derive(Clone, Copy)]
pub struct Launch {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
}

impl Stream {
    /// `values` has at least the function's parameters. The driver reads no more, and copies them in the call.
    #[inline(always)]
    pub fn launch(&self, launch: &Launch, values: &Values) -> Result {
        let &Launch { function, grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes: shared, cooperative } =
            launch;
        let (driver, function, values) = (self.gpu.driver, function.native(), values.addresses());
        // SAFETY: the handles are live, and there is a whole value for each parameter.
        unsafe {
            if rarely(cooperative) {
                driver.launch_cooperative(function, gx, gy, gz, bx, by, bz, shared, self.raw, values)
            } else {
                driver.launch(function, gx, gy, gz, bx, by, bz, shared, self.raw, values, ptr::null())
            }
        }
    }

    /// Calls the application's function on one of the driver's threads, and holds the stream until it returns.
    pub fn call_on_host(&self, function: HostFunction, data: usize) -> Result {
        HOST_FUNCTIONS_USED.store(true, Ordering::Relaxed);
        // SAFETY: this is the call that the application asked for.
        unsafe { self.gpu.driver.launch_host_function(self.raw, function, data) }
    }

    /// A launch that also pulls regions of memory into the GPU's cache. It cannot be cooperative.
    pub fn launch_prefetching(&self, launch: &Launch, values: &Values, prefetch: &Prefetch) -> Result {
        let &Launch { function, grid, block, shared_bytes, .. } = launch;
        let attributes = &LaunchAttribute {
            id: LAUNCH_ATTRIBUTE_PREFETCH,
            value: ptr::from_ref(prefetch).cast(),
            rest: [0; _],
        };
        let config =
            LaunchConfig { grid, block, shared_bytes, stream: self.raw, attributes, attribute_count: 1 };
        // SAFETY: as for a plain launch, and the driver copies the attribute in the call.
        unsafe {
            self.gpu.driver.launch_with_attributes(
                &config,
                function.native(),
                values.addresses(),
                ptr::null(),
            )
        }
    }
}
