//! Finds the lanes of one store that write the same bytes.

use urhip_interpreter::pieces::{Piece, each_lane};
use urhip_interpreter::{MemoryAccess, PRIVATE_APERTURE, Values};

use super::lies_within;

/// Two lanes that write the byte at `address`.
#[derive(Clone, Copy)]
pub struct Overlap {
    pub lanes: [u32; 2],
    pub address: u64,
    /// If not, they write one value, which is not the one that is there now.
    pub values_differ: bool,
}

/// Whether each lane clearly has bytes of its own, as in nearly every store.
#[inline(always)]
pub fn are_apart(access: &MemoryAccess<'_>) -> bool {
    if lies_within(access, PRIVATE_APERTURE..PRIVATE_APERTURE + (1 << 32)) {
        return true;
    }
    let pieces = access.pieces();
    let is_before = |a: &Piece, b: &Piece| {
        a.block < b.block || a.block == b.block && a.mask >> b.mask.trailing_zeros() == 0
    };
    pieces.iter().map(|piece| piece.mask.count_ones()).sum::<u32>() == access.lanes.count_ones() * access.size
        && pieces.is_sorted_by(is_before)
}

/// Leaves out the lanes that agree on a value which is already in memory.
#[inline(never)]
pub fn overlaps(access: &MemoryAccess<'_>, values: Values<'_>) -> Vec<Overlap> {
    let mut lanes = smallvec::SmallVec::<[_; 64]>::from_iter(each_lane(access.addresses, access.lanes));
    // One private address means other bytes to each lane.
    lanes.retain(|(_, address)| *address < PRIVATE_APERTURE);
    lanes.sort_unstable_by_key(|&(lane, address)| (address, lane));
    let size = access.size as usize;
    let mut overlaps = Vec::<Overlap>::new();
    for (&(low_lane, low), &(high_lane, high)) in lanes.iter().zip(lanes.iter().skip(1)) {
        let distance = (high - low) as usize;
        if distance >= size {
            continue;
        }
        let (Some([_, first]), Some([old, second])) = (values(low_lane as usize), values(high_lane as usize))
        else {
            continue;
        };
        let differing = (0..size - distance).find(|byte| first[distance + byte] != second[*byte]);
        let Some(byte) = differing.or_else(|| (0..size - distance).find(|byte| old[*byte] != second[*byte]))
        else {
            continue;
        };
        let (address, values_differ) = (high + byte as u64, differing.is_some());
        if overlaps.last().is_none_or(|last| (last.address, last.values_differ) != (address, values_differ)) {
            overlaps.push(Overlap { lanes: [low_lane, high_lane], address, values_differ });
        }
    }
    overlaps
}
