//! Shared virtual memory, which HIP's managed memory is made of. Pages never move, but their attributes are kept.

use std::ops::Range;

use super::{Kind, Memory, PAGE, Region};
use crate::agent::{GpuSet, Pool};

impl Memory {
    /// Lets `gpus` access the program's own memory.
    ///
    /// # Safety
    /// The range must be readable and writable until it is unmapped.
    pub unsafe fn share(&self, start: u64, size: u64, gpus: GpuSet) {
        let known = self.space.overlapping(start..start + size);
        if known.is_empty() && !self.is_device_only(start..start + size) {
            // SAFETY: the caller's promise.
            self.space
                .insert(unsafe { Region::new(start, size, start, Kind::Managed, Pool::HOST, ()) })
                .allow(gpus);
        }
        known.iter().filter(|region| region.kind == Kind::Managed).for_each(|region| region.allow(gpus));
    }

    /// Forgets the managed memory in a range that is about to be unmapped.
    pub fn unshare(&self, range: Range<u64>) {
        // Then this is the program's allocator at work for us, and the memory is its own.
        if self.space.is_in_use() {
            return;
        }
        for region in self.space.overlapping(range) {
            if self.space.remove(region.start, Kind::Managed).is_ok() {
                self.svm.forget(region.start - region.start % PAGE..region.end().next_multiple_of(PAGE));
            }
        }
    }
}
