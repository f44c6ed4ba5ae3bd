//! Launches, and their arguments in the form that the drivers read.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;
use std::{ptr, slice};

use smallvec::SmallVec;

use super::types::{HostFunction, LAUNCH_ATTRIBUTE_PREFETCH, LaunchAttribute, LaunchConfig, Prefetch};
use super::{Address, Function, Stream};
use crate::error::Result;
use crate::rare::rarely;

const WORD: usize = size_of::<u64>();
/// A launch with up to this many arguments lists their addresses on the stack.
const INLINE_ADDRESSES: usize = 96;

/// A value for each of a function's parameters, end to end. Up to `INLINE` words need no allocation.
#[derive(Clone, Default, PartialEq)]
pub struct Values<const INLINE: usize = 0> {
    /// Each value starts at a whole word.
    words: SmallVec<[u64; INLINE]>,
    /// Each value's first word, and its size in bytes.
    places: SmallVec<[[u16; 2]; INLINE]>,
}

/// One launch's own copy of a kernel's values, on the stack.
pub type LaunchValues = Values<192>;

impl<const INLINE: usize> Values<INLINE> {
    /// Gives the value at `index`, which may be the first that does not exist, `size` bytes of zeros.
    pub fn reset(&mut self, index: usize, size: usize) {
        let narrow =
            |number: usize| u16::try_from(number).expect("a kernel's arguments are limited to 32 KiB");
        if index == self.places.len() {
            self.places.push([narrow(self.words.len()), 0]);
        }
        let [start, old] = self.places[index].map(usize::from);
        let (before, after) = (old.div_ceil(WORD), size.div_ceil(WORD));
        self.words.drain(start..start + before);
        self.words.insert_many(start, std::iter::repeat_n(0, after));
        self.places[index][1] = narrow(size);
        for [later, _] in &mut self.places[index + 1..] {
            *later = narrow(usize::from(*later) + after - before);
        }
    }

    pub fn push(&mut self, value: &[u8]) {
        self.reset(self.places.len(), value.len());
        self.set(self.places.len() - 1, value);
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    #[inline]
    pub fn size(&self, index: usize) -> usize {
        self.places[index][1].into()
    }

    /// Writes a value that fits, with zeros after it.
    #[inline]
    pub fn set(&mut self, index: usize, value: &[u8]) {
        let [start, size] = self.places[index].map(usize::from);
        let words = &mut self.words[start..][..size.div_ceil(WORD)];
        // SAFETY: any bytes make words, and the words hold `size` bytes.
        let bytes = unsafe { slice::from_raw_parts_mut(words.as_mut_ptr().cast::<u8>(), size) };
        let (head, rest) = bytes.split_at_mut(value.len());
        head.copy_from_slice(value);
        if !rest.is_empty() {
            rest.fill(0);
        }
    }

    /// Fills empty values with a copy of others.
    #[inline(always)]
    pub fn copy_from<const OTHER: usize>(&mut self, other: &Values<OTHER>) {
        copy_short(&mut self.words, &other.words);
        copy_short(&mut self.places, &other.places);
    }

    /// Calls `call` with the list of the values' addresses.
    #[inline(always)]
    pub(super) fn with_addresses<T>(&self, call: impl FnOnce(*const Address) -> T) -> T {
        let (mut inline, mut spilled) = ([MaybeUninit::uninit(); INLINE_ADDRESSES], Vec::new());
        let (base, places) = (self.words.as_ptr().expose_provenance(), &self.places[..]);
        let list = if rarely(places.len() > INLINE_ADDRESSES) {
            spilled.reserve(places.len());
            spilled.spare_capacity_mut()
        } else {
            &mut inline[..]
        };
        for (address, [start, _]) in list.iter_mut().zip(places) {
            address.write(base + usize::from(*start) * WORD);
        }
        call(list.as_ptr().cast())
    }
}

/// Replaces a vector's elements. Unlike the vector's own methods, it is small enough to inline.
#[inline(always)]
fn copy_short<T: Copy, const INLINE: usize>(to: &mut SmallVec<[T; INLINE]>, from: &[T]) {
    if rarely(from.len() > to.capacity()) {
        to.grow(from.len());
    }
    // SAFETY: there is room for the elements, which need no drop, and they are written before the length is set.
    unsafe {
        ptr::copy_nonoverlapping(from.as_ptr(), to.as_mut_ptr(), from.len());
        to.set_len(from.len());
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
    pub fn launch<const INLINE: usize>(&self, launch: &Launch, values: &Values<INLINE>) -> Result {
        let &Launch { function, grid: [gx, gy, gz], block: [bx, by, bz], shared_bytes: shared, cooperative } =
            launch;
        let (driver, function) = (self.gpu.driver, function.native());
        values.with_addresses(
            #[inline(always)]
            |values| {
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
    pub fn launch_prefetching(&self, launch: &Launch, values: &LaunchValues, prefetch: &Prefetch) -> Result {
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
            self.gpu.driver.launch_with_attributes(&config, function.native(), values, ptr::null())
        })
    }
}
