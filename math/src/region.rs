//! The bytes that an array occupies, as the fewest pitched copies.
//!
//! The gaps between columns may belong to other commands, so they are neither read nor written.

use std::ops::Range;

use smallvec::SmallVec;

use crate::routine::{Access, Array, Call, Flag, Kind, Placement};

/// `count` runs of `width` bytes, each `pitch` bytes after the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rows {
    pub address: usize,
    pub width: usize,
    pub pitch: usize,
    pub count: usize,
}

impl Rows {
    pub fn flat(address: usize, bytes: usize) -> Self {
        Self { address, width: bytes, pitch: bytes, count: 1 }
    }
}

/// How many there are along an axis, and the bytes from one to the next.
type Axis = (i64, i64);

/// A run of bytes that is repeated along some axes.
#[derive(Clone, Debug)]
pub struct Region {
    address: usize,
    width: usize,
    axes: SmallVec<[Axis; 4]>,
}

impl Region {
    /// `axes` have counts of at least 1, and strides in elements.
    pub fn new(address: usize, element_bytes: usize, axes: impl IntoIterator<Item = Axis>) -> Self {
        let in_bytes = |(count, stride): Axis| (count, stride.saturating_mul(element_bytes as i64));
        Self { address, width: element_bytes, axes: axes.into_iter().map(in_bytes).collect() }
    }

    /// All of an array of a strided batch, with both triangles. None if it is empty.
    pub fn of(call: &Call, array: &Array, placement: Placement) -> Option<Self> {
        let ([rows, columns], Placement { address, step, stride }) = ((array.shape)(call), placement);
        // BLAS walks an array of negative increment backwards, from the end of the same memory.
        let down = if array.kind == Kind::Vector { step.saturating_abs() } else { 1 };
        let axes = [(rows, down), (columns, step.saturating_abs()), (call.batch, stride)];
        (rows > 0 && columns > 0).then(|| Self::new(address, call.element_bytes(array), axes))
    }

    /// The parts of an array that a call reads, or those that it writes.
    pub fn used_by(call: &Call, array: &Array, placement: Placement, is_written: bool) -> Vec<Self> {
        let is_used = match array.access {
            Access::Read => !is_written,
            Access::Write => is_written,
            Access::Update => true,
            Access::Accumulate => is_written || !call.is_zero(crate::routine::Scalar::Beta),
        };
        // Eigenvectors fill the whole matrix.
        let is_whole = array.kind != Kind::Triangle || is_written && call.flag(Flag::Jobz) == b'V';
        if !is_used || is_whole {
            return Vec::from_iter(Self::of(call, array, placement).filter(|_| is_used));
        }
        let (order, bytes) = ((array.shape)(call)[0], call.element_bytes(array));
        let column = |index: i64| {
            let rows = if call.flag(Flag::Uplo) == b'U' { 0..index + 1 } else { index..order };
            let address = placement.address + (index * placement.step + rows.start) as usize * bytes;
            Self::new(address, bytes, [(rows.end - rows.start, 1), (call.batch, placement.stride)])
        };
        (0..order).map(column).collect()
    }

    /// From its lowest byte to its highest. None if that passes an end of the address space.
    pub fn span(&self) -> Option<Range<usize>> {
        let (mut start, mut end) = (self.address, self.address.checked_add(self.width)?);
        for (count, stride) in &self.axes {
            let side = if *stride < 0 { &mut start } else { &mut end };
            *side = side.checked_add_signed((count - 1).checked_mul(*stride)? as isize)?;
        }
        Some(start..end)
    }

    /// Calls `visit` for rows that together cover just this region.
    pub fn try_for_rows<E>(&self, mut visit: impl FnMut(Rows) -> Result<(), E>) -> Result<(), E> {
        let (start, mut width) = (self.span().map_or(self.address, |span| span.start), self.width);
        let mut sorted: SmallVec<[_; 4]> = self
            .axes
            .iter()
            .map(|(count, stride)| (*count as usize, stride.unsigned_abs() as usize))
            .collect();
        sorted.sort_unstable_by_key(|(_, pitch)| *pitch);
        let mut axes = SmallVec::<[(usize, usize); 4]>::new();
        for (count, pitch) in sorted.into_iter().filter(|(count, _)| *count > 1) {
            match axes.last_mut() {
                None if pitch <= width => width += (count - 1) * pitch,
                Some(inner) if inner.0 * inner.1 == pitch => inner.0 *= count,
                _ => axes.push((count, pitch)),
            }
        }
        axes.sort_unstable();
        let (count, pitch) = axes.pop().unwrap_or((1, width));
        (0..axes.iter().map(|(count, _)| count).product()).try_for_each(|mut index: usize| {
            let mut address = start;
            for (count, pitch) in &axes {
                (address, index) = (address + index % count * pitch, index / count);
            }
            visit(Rows { address, width, pitch, count })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn rows_of(region: &Region) -> Vec<Rows> {
        let mut all = Vec::new();
        let keep = |rows| {
            all.push(rows);
            Ok::<_, ()>(())
        };
        region.try_for_rows(keep).unwrap();
        all
    }

    #[test]
    fn rows_cover_exactly_the_elements() {
        let axes =
            || [1, 2, 3].into_iter().flat_map(|count| [-7, -1, 0, 1, 2, 3, 6].map(|stride| (count, stride)));
        for three in axes().flat_map(|a| axes().flat_map(move |b| axes().map(move |c| [a, b, c]))) {
            let offsets = three.iter().fold(vec![0, 1], |offsets, (count, stride)| {
                (0..*count).flat_map(|index| offsets.iter().map(move |at| at + 2 * index * stride)).collect()
            });
            let expected = BTreeSet::from_iter(offsets.iter().map(|offset| (1000 + offset) as usize));
            let (region, mut covered) = (Region::new(1000, 2, three), BTreeSet::new());
            for Rows { address, width, pitch, count } in rows_of(&region) {
                assert!(width <= pitch, "{three:?}");
                covered
                    .extend((0..count).flat_map(|row| address + row * pitch..address + row * pitch + width));
            }
            assert_eq!(covered, expected, "{three:?}");
            assert_eq!(region.span(), Some(*expected.first().unwrap()..expected.last().unwrap() + 1));
        }
    }

    #[test]
    fn a_batch_of_padded_matrices_is_one_copy() {
        let region = Region::new(64, 4, [(5, 1), (7, 6), (100, 42)]);
        assert_eq!(rows_of(&region), [Rows { address: 64, width: 20, pitch: 24, count: 700 }]);
    }

    #[test]
    fn a_region_past_the_address_space_has_no_span() {
        assert_eq!(Region::new(64, 8, [(i64::MAX, 3)]).span(), None);
        assert_eq!(Region::new(64, 8, [(3, -5)]).span(), None);
    }
}
