//! A box of bytes within linear memory.

use crate::error::{Result, ensure, error};
use crate::hip::{MemoryKind, Side, Span};

#[derive(Clone, Copy)]
pub struct Rectangle {
    /// Its first byte, and the byte after its last.
    pub start: usize,
    pub end: usize,
    pitch: [usize; 2],
    extent: [usize; 3],
}

impl Rectangle {
    pub fn flat(offset: usize, size: usize) -> Result<Self> {
        let end = offset.checked_add(size);
        let end =
            end.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_SIZE, "{size} bytes from {offset} overflow"))?;
        Ok(Self { start: offset, end, pitch: [size; 2], extent: [size, 1, 1] })
    }

    /// `origin` and `extent` count bytes, rows and slices. A pitch of 0 means tightly packed.
    pub fn new(origin: [usize; 3], extent: [usize; 3], pitch: [usize; 2]) -> Result<Self> {
        let rectangle = Self::with_any_pitch(origin, extent, pitch)?;
        let [row, slice] = rectangle.pitch;
        let whole_rows = slice.is_multiple_of(row) && slice / row >= extent[1];
        ensure!(
            whole_rows,
            UR_RESULT_ERROR_INVALID_SIZE,
            "a slice pitch of {slice} is not {} or more whole rows of {row}",
            extent[1]
        );
        Ok(rectangle)
    }

    /// An image's slices need not be whole rows apart, and a single one has no pitch to speak of.
    pub fn with_any_pitch(origin: [usize; 3], extent: [usize; 3], pitch: [usize; 2]) -> Result<Self> {
        let overflow =
            || error!(UR_RESULT_ERROR_INVALID_SIZE, "a region of {extent:?} at {origin:?} overflows");
        ensure!(!extent.contains(&0), UR_RESULT_ERROR_INVALID_SIZE, "a region of {extent:?} is empty");
        let row = if pitch[0] == 0 { extent[0] } else { pitch[0] };
        let packed = row.checked_mul(extent[1]).ok_or_else(overflow)?;
        let slice = if pitch[1] == 0 { packed } else { pitch[1] };
        ensure!(
            row >= extent[0] && (slice >= packed || extent[2] == 1),
            UR_RESULT_ERROR_INVALID_SIZE,
            "pitches of {pitch:?} do not hold a region of {extent:?}"
        );
        let offset =
            |[x, y, z]: [usize; 3]| x.checked_add(y.checked_mul(row)?)?.checked_add(z.checked_mul(slice)?);
        let start = offset(origin).ok_or_else(overflow)?;
        let end = offset([extent[0], extent[1] - 1, extent[2] - 1]).and_then(|span| span.checked_add(start));
        Ok(Self { start, end: end.ok_or_else(overflow)?, pitch: [row, slice], extent })
    }

    pub fn extent(&self) -> [usize; 3] {
        self.extent
    }

    pub fn pitch(&self) -> [usize; 2] {
        self.pitch
    }

    pub fn side(&self, memory: Span, kind: MemoryKind) -> Result<Side> {
        Ok(Side::Linear { span: memory.skip(self.start)?, pitch: self.pitch, kind })
    }

    /// The same box in memory that begins `offset` bytes earlier.
    pub fn shifted(self, offset: usize) -> Self {
        Self { start: self.start + offset, end: self.end + offset, ..self }
    }

    /// The box's bytes, row after row.
    pub fn pack(&self, memory: &[u8]) -> Vec<u8> {
        self.rows().map(|start| &memory[start..][..self.extent[0]]).collect::<Vec<_>>().concat()
    }

    /// Whether two boxes of the same extent share a byte.
    pub fn overlaps(&self, other: &Self) -> bool {
        if self.end <= other.start || other.end <= self.start {
            return false;
        }
        // The rows of each box are in order, so they can be merged.
        let (mut ours, mut theirs) = (self.rows().peekable(), other.rows().peekable());
        while let (Some(&a), Some(&b)) = (ours.peek(), theirs.peek()) {
            if a.abs_diff(b) < self.extent[0] {
                return true;
            }
            if a < b {
                ours.next()
            } else {
                theirs.next()
            };
        }
        false
    }

    fn rows(&self) -> impl Iterator<Item = usize> {
        let (start, [row, slice], [_, rows, slices]) = (self.start, self.pitch, self.extent);
        (0..slices).flat_map(move |z| (0..rows).map(move |y| start + z * slice + y * row))
    }
}
