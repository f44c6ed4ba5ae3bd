//! Memory and handles that the driver may be given. Safe code can narrow them, but cannot make them up.

use std::ops::Range;

use crate::error::{Result, ensure};

/// A number that says where memory is, for lookups and messages. No call that touches memory takes one.
pub type Address = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemoryKind {
    Device,
    /// Device memory that runs from one virtual mapping into the next. HIP 6 takes it only for a plain copy.
    MultiMapped,
    Pinned,
    Managed,
    /// Ordinary host memory, of which the driver knows nothing.
    Pageable,
}

impl MemoryKind {
    /// From the memory type that both drivers report of a pointer.
    pub(super) fn from_driver(memory_type: u32, is_managed: bool) -> Self {
        match memory_type {
            _ if is_managed => Self::Managed,
            1 => Self::Pinned,
            2 => Self::Device,
            _ => Self::Pageable,
        }
    }
}

/// Bytes that commands may read and write. It comes from one of our allocations, or from the application.
///
/// It does not keep the memory alive. `core` frees memory only behind a fence that covers the commands on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    start: Address,
    len: usize,
}

impl Span {
    /// # Safety
    /// The owner of the memory lets the driver use these bytes in the commands that are given the span.
    pub unsafe fn new(start: Address, len: usize) -> Self {
        Self { start, len: len.min(usize::MAX - start) }
    }

    pub fn address(self) -> Address {
        self.start
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn range(self) -> Range<Address> {
        self.start..self.start + self.len
    }

    pub fn part(self, offset: usize, len: usize) -> Result<Self> {
        ensure!(
            offset <= self.len && len <= self.len - offset,
            UR_RESULT_ERROR_INVALID_SIZE,
            "{len} bytes from {offset} pass the end of the {} bytes at {:#x}",
            self.len,
            self.start
        );
        Ok(Self { start: self.start + offset, len })
    }

    /// All but the first `offset` bytes.
    pub fn skip(self, offset: usize) -> Result<Self> {
        self.part(offset, self.len.saturating_sub(offset))
    }

    /// Checks that it holds a box of `extent` bytes, rows and slices, with rows and slices `pitch` apart.
    pub(super) fn check_holds(self, [width, rows, slices]: [usize; 3], pitch: [usize; 2]) -> Result {
        if width == 0 || rows == 0 || slices == 0 {
            return Ok(());
        }
        let last_row =
            pitch[0].max(width).saturating_mul(rows - 1).saturating_add(pitch[1].saturating_mul(slices - 1));
        self.part(last_row, width).map(drop)
    }
}

/// One of the driver's own handles, such as a stream or a module. Only a C caller can make one, and UR's contract
/// binds it to pass a live handle of the kind that its call names.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct NativeHandle(usize);

impl NativeHandle {
    /// As a stream, this is the driver's default stream.
    pub const NULL: Self = Self(0);

    pub fn value(self) -> usize {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_can_only_be_narrowed() {
        // SAFETY: no command is given the span.
        let span = unsafe { Span::new(0x1000, 100) };
        assert_eq!(span.part(40, 60).unwrap().range(), 0x1028..0x1064);
        for (offset, len) in [(40, 61), (101, 0), (usize::MAX, 2), (2, usize::MAX)] {
            assert!(span.part(offset, len).is_err(), "{len} bytes from {offset}");
        }
        assert!(span.check_holds([10, 2, 2], [30, 60]).is_ok());
        assert!(span.check_holds([11, 2, 2], [30, 60]).is_err());
        assert!(span.check_holds([1, 3, 1], [1 << 63, 0]).is_err());
    }
}
