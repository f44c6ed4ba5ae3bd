//! How a work-group's local memory is divided into arrays.

use std::ops::Range;

use crate::finding::Memory;

/// Where the adapter has put a launch's local accessors, with gaps between them if there was room.
pub struct LocalAccessors {
    /// The local memory that the launch adds to the kernel's own, which comes before it.
    pub bytes: u32,
    /// Within that, in order.
    pub ranges: Vec<Range<u32>>,
}

pub struct LocalLayout {
    /// In order. The first is the kernel's own memory, which may be empty, and the others are accessors.
    arrays: Vec<Range<u32>>,
    bytes: u32,
}

impl LocalLayout {
    /// Without `accessors`, all of the `bytes` count as one array.
    pub fn new(bytes: u32, accessors: Option<&LocalAccessors>) -> Self {
        let accessors =
            accessors.filter(|it| it.bytes <= bytes && it.ranges.iter().all(|range| range.end <= it.bytes));
        let start = bytes - accessors.map_or(0, |it| it.bytes);
        let ranges = accessors.iter().flat_map(|it| &it.ranges).map(|it| start + it.start..start + it.end);
        Self { arrays: std::iter::once(0..start).chain(ranges).collect(), bytes }
    }

    #[inline(always)]
    pub fn array_at(&self, offset: u32) -> Option<&Range<u32>> {
        self.arrays.iter().find(|array| array.contains(&offset))
    }

    /// What belongs to no array.
    pub fn gaps(&self) -> impl Iterator<Item = Range<u32>> {
        let starts = self.arrays.iter().skip(1).map(|array| array.start).chain([self.bytes]);
        self.arrays.iter().zip(starts).map(|(before, end)| before.end..end).filter(|gap| !gap.is_empty())
    }

    /// Whether one accessor begins where another ends.
    pub fn lacks_gaps(&self) -> bool {
        self.arrays[1..].windows(2).any(|pair| pair[0].end == pair[1].start)
    }

    /// For a report about the byte at this offset, in terms of the nearest array.
    pub fn describe(&self, offset: u32) -> Memory {
        // An index just below zero wraps round.
        let at = i64::from(offset as i32);
        let distance = |array: &Range<u32>| (i64::from(array.start) - at).max(at + 1 - i64::from(array.end));
        let arrays = self.arrays.iter().enumerate().filter(|(_, array)| !array.is_empty());
        let (index, array) = arrays.min_by_key(|(_, array)| distance(array)).unwrap_or((0, &self.arrays[0]));
        let (offset, size) = (at - i64::from(array.start), array.len());
        let description = match index {
            0 => format!("offset {offset} of the work-group's {size} bytes of local memory"),
            _ => format!("offset {offset} of a local accessor of {size} bytes"),
        };
        Memory {
            description,
            address: None,
            size: Some(size as u64),
            offset: offset.try_into().ok(),
            allocated_at: None,
        }
    }
}
