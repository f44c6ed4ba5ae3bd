//! Cuts an access into pieces, each within one block of 64 bytes.
//!
//! Neighbouring lanes mostly touch neighbouring bytes, so an observer handles a few masks of bytes, not every lane.

use crate::lanes::lanes_of;

pub const BLOCK_BYTES: u64 = 64;

/// The bytes of one block that consecutive lanes touch, at even distances.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// The address of the block.
    pub block: u64,
    /// A bit for each byte.
    pub mask: u64,
    pub lanes: LaneMap,
}

/// Tells which lane touches a byte of a piece.
#[derive(Clone, Copy, Debug)]
pub struct LaneMap {
    first_lane: u8,
    /// Where that lane's bytes start. It is negative if they start in the block before.
    first_byte: i8,
    stride: u8,
}

impl LaneMap {
    pub fn lane_at(self, byte: u32) -> u32 {
        u32::from(self.first_lane)
            + (byte as i32 - i32::from(self.first_byte)) as u32 / u32::from(self.stride)
    }
}

/// The lowest `count` bits, of 1 to 64.
#[inline(always)]
pub fn low_bits(count: u64) -> u64 {
    u64::MAX >> (64 - count)
}

/// Consecutive lanes whose addresses are `stride` apart.
#[derive(Clone, Copy)]
struct Run {
    first_lane: u64,
    address: u64,
    stride: u64,
    count: u64,
}

impl Run {
    #[inline(always)]
    fn cut(self, size: u64, pieces: &mut Vec<Piece>) {
        let Self { first_lane, address, stride, count } = self;
        // Such an address is a fault.
        let Some(end) = address.checked_add((count - 1) * stride + size + BLOCK_BYTES) else { return };
        let (end, mut block) = (end - BLOCK_BYTES, address - address % BLOCK_BYTES);
        // The first element that ends after the start of `block`.
        let mut index = 0;
        while block < end {
            let start = address + index * stride;
            let lanes = LaneMap {
                first_lane: (first_lane + index) as u8,
                first_byte: start.wrapping_sub(block) as i8,
                stride: stride as u8,
            };
            let bytes = |from: u64, to: u64| {
                let (from, to) = (from.max(block), to.min(block + BLOCK_BYTES));
                low_bits(to - from) << (from - block)
            };
            let (next, mut mask) = (block + BLOCK_BYTES, 0);
            if stride == size {
                mask = bytes(start, end);
                index = if next < end { ((next - address) as u32 / size as u32).into() } else { count };
            } else {
                while index < count && address + index * stride < next {
                    let start = address + index * stride;
                    mask |= bytes(start, start + size);
                    if start + size > next {
                        break;
                    }
                    index += 1;
                }
            }
            pieces.push(Piece { block, mask, lanes });
            block = next;
        }
    }
}

/// The pieces of an access in which each of `lanes` touches `size` bytes, at most 64.
///
/// Lanes that repeat the addresses of those before them may be left out.
pub fn cut_lanes(addresses: &[u64; 64], lanes: u64, size: u64, pieces: &mut Vec<Piece>) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "avx2,bmi2")]
        fn with_avx2(addresses: &[u64; 64], lanes: u64, size: u64, pieces: &mut Vec<Piece>) {
            cut_runs(addresses, lanes, size, pieces);
        }
        // SAFETY: the host has these features.
        return unsafe { with_avx2(addresses, lanes, size, pieces) };
    }
    cut_runs(addresses, lanes, size, pieces);
}

#[inline(always)]
fn cut_runs(addresses: &[u64; 64], lanes: u64, size: u64, pieces: &mut Vec<Piece>) {
    pieces.clear();
    let (mut remaining, mut previous) = (lanes, None);
    while remaining != 0 {
        let first = remaining.trailing_zeros() as usize;
        let adjacent = &addresses[first..][..(remaining >> first).trailing_ones() as usize];
        let address = adjacent[0];
        let stride = adjacent.get(1).map_or(0, |second| second.wrapping_sub(address));
        let (stride, count, covered) = match stride {
            0 => (size, 1, length_of_run(adjacent, 0)),
            _ if stride < size || stride >= BLOCK_BYTES => (size, 1, 1),
            _ => {
                let count = length_of_run(adjacent, stride);
                (stride, count, count)
            }
        };
        remaining &= !(low_bits(covered) << first);
        if previous.replace((address, stride, count)) != Some((address, stride, count)) {
            Run { first_lane: first as u64, address, stride, count }.cut(size, pieces);
        }
    }
}

/// How many of `addresses` follow the first at this stride, itself included.
#[inline(always)]
fn length_of_run(addresses: &[u64], stride: u64) -> u64 {
    const CHUNK: usize = 8;
    let strays = |pair: &[u64]| pair[1].wrapping_sub(pair[0]) ^ stride;
    // Whole chunks first, which the compiler vectorises. Each ends with the first address of the next.
    let mut last = 0;
    while let Some(chunk) = addresses[last..].first_chunk::<{ CHUNK + 1 }>()
        && chunk.windows(2).fold(0, |all, pair| all | strays(pair)) == 0
    {
        last += CHUNK;
    }
    (last + 1 + addresses[last..].windows(2).take_while(|pair| strays(pair) == 0).count()) as u64
}

/// The pieces of `size` bytes at `address`, which no lanes touch.
pub fn cut_range(address: u64, size: u64) -> impl Iterator<Item = Piece> {
    let end = address.saturating_add(size);
    let blocks =
        (address - address % BLOCK_BYTES..end).step_by(BLOCK_BYTES as usize).filter(move |_| size > 0);
    blocks.map(move |block| {
        let from = address.max(block) - block;
        let mask = low_bits((end - block).min(BLOCK_BYTES) - from) << from;
        Piece { block, mask, lanes: LaneMap { first_lane: 0, first_byte: 0, stride: BLOCK_BYTES as u8 } }
    })
}

/// Each of `lanes` with its address.
pub fn each_lane(addresses: &[u64; 64], lanes: u64) -> impl Iterator<Item = (u32, u64)> {
    lanes_of(lanes).map(|lane| (lane as u32, addresses[lane]))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn pieces_hold_exactly_the_bytes_of_the_lanes_and_name_a_lane_that_touches_each() {
        let (mut random, mut pieces) = (fastrand::Rng::with_seed(1), Vec::new());
        for _ in 0..5000 {
            let size = random.choice([1, 2, 4, 8, 12, 16, 64]).unwrap();
            let stride = random.choice([0, size, size, 2 * size, 20, 63, 100]).unwrap();
            let (start, period, noise) = (random.u64(1000..2000), random.u64(1..100), random.bool());
            let addresses: [u64; 64] = std::array::from_fn(|lane| {
                start
                    + lane as u64 % period * stride
                    + if noise && random.u8(..8) == 0 { random.u64(..99) } else { 0 }
            });
            let lanes = if random.bool() { u64::MAX } else { random.u64(..) | random.u64(..) };
            cut_lanes(&addresses, lanes, size, &mut pieces);
            let mut found = BTreeSet::new();
            for piece in &pieces {
                assert_ne!(piece.mask, 0);
                for byte in lanes_of(piece.mask) {
                    let (address, lane) = (piece.block + byte as u64, piece.lanes.lane_at(byte as u32));
                    assert!(lanes >> lane & 1 != 0 && address.wrapping_sub(addresses[lane as usize]) < size);
                    found.insert(address);
                }
            }
            let expected = each_lane(&addresses, lanes).flat_map(|(_, address)| address..address + size);
            assert_eq!(found, expected.collect());
        }
    }
}
