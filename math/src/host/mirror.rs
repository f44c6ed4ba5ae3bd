//! A copy in the host's memory of an array that a call uses, with the same layout.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::NonNull;

use crate::backend::{Failure, FailureKind, Result, Stream};
use crate::region::{Region, Rows};

/// Starts as zeros. The pages of its gaps are never touched, and so cost nothing.
pub struct Mirror {
    original: usize,
    memory: NonNull<u8>,
    layout: Layout,
}

impl Mirror {
    pub fn new(span: Range<usize>) -> Result<Self> {
        let allocate = || {
            let layout = Layout::from_size_align(span.len().max(1), 16).ok()?;
            // SAFETY: the size is not zero.
            let memory = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
            Some(Self { original: span.start, memory, layout })
        };
        let message = || format!("the host has no room for {} bytes", span.len());
        allocate().ok_or_else(|| Failure { kind: FailureKind::OutOfHostMemory, message: message() })
    }

    /// Room for so many values, which mirrors nothing.
    pub fn room(count: usize, bytes_each: usize) -> Result<Self> {
        Self::new(0..count.saturating_mul(bytes_each))
    }

    pub fn of(region: Option<&Region>) -> Result<Self> {
        Self::new(region.and_then(Region::span).unwrap_or_default())
    }

    pub fn start(&self) -> usize {
        self.memory.as_ptr().expose_provenance()
    }

    /// Where the copy of the byte at `address` is.
    pub fn place_of(&self, address: usize) -> usize {
        self.start().wrapping_add(address.wrapping_sub(self.original))
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the memory is ours, and was zeroed.
        unsafe { std::slice::from_raw_parts_mut(self.memory.as_ptr(), self.layout.size()) }
    }

    /// Fetches these parts of the original, and waits for them.
    ///
    /// # Safety
    /// The regions must be readable, and lie within the mirrored span.
    pub unsafe fn download(&mut self, stream: &dyn Stream, regions: &[Region]) -> Result {
        // SAFETY: the caller vouches for the original, and the mirror outlives the wait.
        self.transfer(stream, regions, |original, copy| unsafe { stream.copy(copy, original) })
    }

    /// Writes these parts to the original, and waits for them.
    ///
    /// # Safety
    /// The regions must be writable, and lie within the mirrored span.
    pub unsafe fn upload(&self, stream: &dyn Stream, regions: &[Region]) -> Result {
        // SAFETY: the caller vouches for the original, and the mirror outlives the wait.
        self.transfer(stream, regions, |original, copy| unsafe { stream.copy(original, copy) })
    }

    fn transfer(
        &self,
        stream: &dyn Stream,
        regions: &[Region],
        copy: impl Fn(Rows, Rows) -> Result,
    ) -> Result {
        // The driver would otherwise wait in the first copy, holding its own lock on the stream.
        stream.wait()?;
        let copy = |rows: Rows| copy(rows, Rows { address: self.place_of(rows.address), ..rows });
        regions.iter().try_for_each(|region| region.try_for_rows(copy)).and(stream.wait())
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.memory.as_ptr(), self.layout) };
    }
}
