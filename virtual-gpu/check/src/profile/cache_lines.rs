//! The cache lines that an access to global memory touches.

use urhip_interpreter::LOCAL_APERTURE;
use urhip_interpreter::pieces::{BLOCK_BYTES, Piece};

/// More than twice the lines of an access: each of 64 lanes may touch two.
const SLOTS: usize = 512;

/// How many lines of `line_bytes`, 64 or 128, hold the global ones of `pieces`, and how few would hold as many bytes.
#[inline(always)]
pub fn cache_lines(pieces: &[Piece], line_bytes: u32) -> [u32; 2] {
    let shift = line_bytes.trailing_zeros();
    let in_line =
        |piece: &Piece| u128::from(piece.mask) << (piece.block & BLOCK_BYTES & (u64::from(line_bytes) - 1));
    let pieces = pieces.iter().filter(|piece| piece.block < LOCAL_APERTURE);
    let (mut lines, mut bytes) = (0, 0);
    if pieces.clone().is_sorted_by_key(|piece| piece.block) {
        let (mut line, mut mask) = (u64::MAX, 0);
        for piece in pieces {
            if std::mem::replace(&mut line, piece.block >> shift) != line {
                (lines, mask) = (lines + 1, 0);
            }
            bytes += (in_line(piece) & !mask).count_ones();
            mask |= in_line(piece);
        }
    } else {
        // A hash table, whose slots count from 1 in the list of lines and their bytes.
        let (mut slots, mut found) = ([0u8; SLOTS], smallvec::SmallVec::<[(u64, u128); 128]>::new());
        for piece in pieces {
            let line = piece.block >> shift;
            let mut slot = (line.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize;
            while slots[slot] != 0 && found[usize::from(slots[slot]) - 1].0 != line {
                slot = (slot + 1) % SLOTS;
            }
            if slots[slot] == 0 {
                found.push((line, 0));
                slots[slot] = found.len() as u8;
            }
            let mask = &mut found[usize::from(slots[slot]) - 1].1;
            bytes += (in_line(piece) & !*mask).count_ones();
            *mask |= in_line(piece);
        }
        lines = found.len() as u32;
    }
    [lines, bytes.div_ceil(line_bytes)]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use urhip_interpreter::pieces::cut_lanes;

    use super::*;

    #[test]
    fn the_counts_are_those_of_the_lanes_bytes() {
        let (mut random, mut pieces) = (fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..1000 {
            let (size, line) = (random.choice([1, 4, 12, 16]).unwrap(), random.choice([64, 128]).unwrap());
            let (stride, noise) = (random.u64(..200), random.choice([1, 1, 300, 99_999]).unwrap());
            let addresses = std::array::from_fn(|lane| 4100 + lane as u64 * stride + random.u64(..noise));
            cut_lanes(&addresses, u64::MAX, size, &mut pieces);
            let bytes = BTreeSet::from_iter(addresses.iter().flat_map(|address| *address..address + size));
            let lines = BTreeSet::from_iter(bytes.iter().map(|byte| byte / u64::from(line)));
            assert_eq!(cache_lines(&pieces, line), [lines.len() as u32, (bytes.len() as u32).div_ceil(line)]);
        }
    }
}
