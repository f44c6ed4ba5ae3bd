//! Launches.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering;

use super::types::{
    HostFunction, LAUNCH_ATTRIBUTE_PREFETCH, LaunchAttribute, LaunchConfig, LaunchNode, Prefetch,
};
use super::{Address, Function, Stream, ValueSlice};
use crate::error::Result;
use crate::rare::rarely;

#[derive(Clone, Copy)]
pub struct Launch {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cooperative: bool,
}

/// Adds a word to a hash. It is quick, and no defence against chosen input.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(26) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Launch {
    pub(super) fn node(&self, values: *const Address) -> LaunchNode {
        let &Self { function, grid, block, shared_bytes, .. } = self;
        LaunchNode { function: function.raw, grid, block, shared_bytes, values }
    }

    /// The function, the work-group size and the local memory.
    pub fn shape(&self) -> [u64; 3] {
        let [x, y, z] = self.block.map(u64::from);
        [self.function.serial, x | y << 32, z | u64::from(self.shared_bytes) << 32]
    }

    pub fn hash_shape(&self) -> u64 {
        self.shape().into_iter().fold(0, mix)
    }

    /// A hash of the shape, the grid and these words of arguments.
    pub fn hash_with(&self, words: &[u64]) -> u64 {
        self.grid.map(u64::from).iter().chain(words).copied().fold(self.hash_shape(), mix)
    }

    /// Hashes of the launch with its arguments, and without them.
    pub fn hashes(&self, values: &ValueSlice) -> [u64; 2] {
        [values.words(), &[]].map(|words| self.hash_with(words))
    }
}

/// One of the application's functions, with its argument.
#[derive(Clone, Copy)]
pub struct HostTask {
    function: HostFunction,
    data: usize,
}

impl HostTask {
    /// # Safety
    /// The function may be called with `data` on any thread, each time that the task's command runs.
    pub unsafe fn new(function: HostFunction, data: *mut c_void) -> Self {
        Self { function, data: data.expose_provenance() }
    }
}

impl Stream {
    /// `values` has at least the function's parameters. The driver reads no more, and copies them in the call.
    #[inline(always)]
    pub fn launch(&self, launch: &Launch, values: &ValueSlice) -> Result {
        let &Launch { function, grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes: shared, cooperative } =
            launch;
        let (driver, function) = (self.gpu.driver, function.raw);
        values.with_addresses(
            #[inline(always)]
            move |values| {
                // SAFETY: the handles are live, and there is a whole value for each parameter.
                unsafe {
                    if rarely(cooperative) {
                        driver.launch_cooperative(function, gx, gy, gz, bx, by, bz, shared, self.raw, values)
                    } else {
                        driver.launch(function, gx, gy, gz, bx, by, bz, shared, self.raw, values, ptr::null())
                    }
                }
            },
        )
    }

    /// Calls the application's function on one of the driver's threads, and holds the stream until it returns.
    pub fn call_on_host(&self, task: HostTask) -> Result {
        self.gpu.driver.has_host_tasks.store(true, Ordering::Relaxed);
        // SAFETY: this is the call that the application asked for.
        unsafe { self.gpu.driver.launch_host_function(self.raw, task.function, task.data) }
    }

    /// A launch that also pulls regions of memory into the GPU's cache. It cannot be cooperative.
    #[cold]
    pub fn launch_prefetching(&self, launch: &Launch, values: &ValueSlice, prefetch: &Prefetch) -> Result {
        let &Launch { function, grid, block, shared_bytes, .. } = launch;
        let attributes = &LaunchAttribute {
            id: LAUNCH_ATTRIBUTE_PREFETCH,
            value: ptr::from_ref(prefetch).cast(),
            rest: [0; _],
        };
        let config =
            LaunchConfig { grid, block, shared_bytes, stream: self.raw, attributes, attribute_count: 1 };
        // SAFETY: as for a plain launch, and the driver copies the attribute in the call.
        values.with_addresses(|values| unsafe {
            self.gpu.driver.launch_with_attributes(&config, function.raw, values, ptr::null())
        })
    }
}
