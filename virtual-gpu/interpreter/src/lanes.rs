//! A value for each lane of a wave, and masks of lanes.
//!
//! Storage is for 64 lanes. Hot loops work on 32 at a time and skip a half that has no active lane, so a wave
//! of 32 is simply one whose upper half is never active.

use std::ops::{Deref, DerefMut};

pub const MAX_LANES: usize = 64;
pub const HALF_LANES: usize = 32;

/// A value for each lane of a wave.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct PerLane<T>(pub [T; MAX_LANES]);

/// One vector register.
pub type Row = PerLane<u32>;
/// The lower or upper 32 lanes of a vector register.
pub type HalfRow = [u32; HALF_LANES];

impl<T> Deref for PerLane<T> {
    type Target = [T; MAX_LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for PerLane<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T: Copy> PerLane<T> {
    #[inline(always)]
    pub const fn splat(value: T) -> Self {
        Self([value; MAX_LANES])
    }

    #[inline(always)]
    pub fn half(&self, half: usize) -> &[T; HALF_LANES] {
        &self.0.as_chunks().0[half % 2]
    }

    #[inline(always)]
    pub fn half_mut(&mut self, half: usize) -> &mut [T; HALF_LANES] {
        &mut self.0.as_chunks_mut().0[half % 2]
    }

    /// Sets the lanes of `mask` from their numbers, and perhaps other lanes too.
    #[inline(always)]
    pub fn fill_lanes(&mut self, mask: u64, mut value: impl FnMut(usize) -> T) {
        for (half, _) in active_halves(mask) {
            let values = self.half_mut(half);
            for (index, slot) in values.iter_mut().enumerate() {
                *slot = value(half % 2 * HALF_LANES + index);
            }
        }
    }
}

impl Row {
    /// Takes the lanes of `mask` from `source`.
    #[inline(always)]
    pub fn merge(&mut self, source: &Self, mask: u64) {
        for (half, active) in active_halves(mask) {
            merge_half(self.half_mut(half), source.half(half), active);
        }
    }
}

#[inline(always)]
pub fn half_from_fn(mut value: impl FnMut(usize) -> u32) -> HalfRow {
    let mut half = [0; HALF_LANES];
    for (lane, slot) in half.iter_mut().enumerate() {
        *slot = value(lane);
    }
    half
}

/// Each lane's own bit of a mask. Read from memory, it keeps a loop over lanes in a shape that vectorises.
#[inline(always)]
pub fn lane_bits() -> &'static HalfRow {
    static BITS: HalfRow = {
        let (mut bits, mut lane) = ([0; HALF_LANES], 0);
        while lane < HALF_LANES {
            bits[lane] = 1 << lane;
            lane += 1;
        }
        bits
    };
    std::hint::black_box(&BITS)
}

/// Takes the lanes of `mask` from `source`.
#[inline(always)]
pub fn merge_half(target: &mut HalfRow, source: &HalfRow, mask: u32) {
    if mask == u32::MAX {
        *target = *source;
    } else {
        let bits = lane_bits();
        *target = half_from_fn(|lane| {
            let kept = if mask & bits[lane] == 0 { u32::MAX } else { 0 };
            target[lane] & kept | source[lane] & !kept
        });
    }
}

/// The lanes that have any of `wanted` set.
#[inline(always)]
pub fn half_to_mask(values: &HalfRow, wanted: u32) -> u32 {
    let (bits, mut mask) = (lane_bits(), 0);
    for lane in 0..HALF_LANES {
        mask |= bits[lane] & if values[lane] & wanted != 0 { u32::MAX } else { 0 };
    }
    mask
}

/// Each half that has a lane of `mask`: its number, and its 32 bits of the mask.
#[inline(always)]
pub fn active_halves(mask: u64) -> ActiveHalves {
    ActiveHalves(mask)
}

pub struct ActiveHalves(u64);

impl Iterator for ActiveHalves {
    type Item = (usize, u32);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let (lower, upper) = (self.0 as u32, (self.0 >> 32) as u32);
        if lower != 0 {
            self.0 = join(0, upper);
            Some((0, lower))
        } else {
            self.0 = 0;
            (upper != 0).then_some((1, upper))
        }
    }
}

#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

/// The lanes of `mask`, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (mask != 0).then(|| {
            let lane = mask.trailing_zeros() as usize % MAX_LANES;
            mask &= mask - 1;
            lane
        })
    })
}

/// The mask of the lanes for which `holds` is true.
pub fn mask_where(holds: impl Fn(usize) -> bool) -> u64 {
    (0..MAX_LANES).fold(0, |mask, lane| mask | u64::from(holds(lane)) << lane)
}
