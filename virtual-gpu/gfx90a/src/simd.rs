//! Rows of 64 lanes, and the choice of the host's vector instructions.
//!
//! Loops over rows are plain Rust that the compiler vectorises. [`vectorised`] compiles one for each
//! instruction set, which works only for code inlined into it: hence `#[inline(always)]` on hot paths.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;

use crate::WAVE_SIZE;
use crate::decode::{Execute, Handler};

/// The mask with every lane set.
pub const ALL_LANES: u64 = u64::MAX;

/// A value for each lane of a wave.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Lanes<T>(pub [T; WAVE_SIZE]);

/// One vector register.
pub type Row = Lanes<u32>;

impl<T> Deref for Lanes<T> {
    type Target = [T; WAVE_SIZE];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Lanes<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T: Copy> Lanes<T> {
    #[inline(always)]
    pub const fn splat(value: T) -> Self {
        Self([value; WAVE_SIZE])
    }

    #[inline(always)]
    pub fn fill_with(&mut self, mut value: impl FnMut(usize) -> T) {
        for lane in 0..WAVE_SIZE {
            self[lane] = value(lane);
        }
    }
}

impl Row {
    #[inline(always)]
    pub fn from_fn(value: impl FnMut(usize) -> u32) -> Self {
        let mut row = Self::splat(0);
        row.fill_with(value);
        row
    }

    /// All ones in the lanes of `mask`, and zero in the others.
    #[inline(always)]
    pub fn from_mask(mask: u64) -> Self {
        let mut row = Self::splat(0);
        for bit in 0..32 {
            row[bit] = if mask as u32 & (1 << bit) != 0 { u32::MAX } else { 0 };
        }
        for bit in 0..32 {
            row[32 + bit] = if (mask >> 32) as u32 & (1 << bit) != 0 { u32::MAX } else { 0 };
        }
        row
    }

    /// The lanes that have any of `bits` set.
    #[inline(always)]
    pub fn to_mask(self, bits: u32) -> u64 {
        let mut flags = [0u8; WAVE_SIZE];
        for lane in 0..WAVE_SIZE {
            flags[lane] = u8::from(self[lane] & bits != 0);
        }
        // The compiler must not see through the bytes, or it builds the mask one bit at a time.
        let mut mask = 0;
        for (index, eight) in std::hint::black_box(&flags).as_chunks().0.iter().enumerate() {
            // The product has the eight flags in its top byte.
            mask |= u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * index);
        }
        mask
    }

    /// Takes the lanes of `mask` from `source`.
    #[inline(always)]
    pub fn merge(&mut self, source: &Self, mask: u64) {
        if mask == ALL_LANES {
            *self = *source;
        } else {
            let chosen = Self::from_mask(mask);
            for lane in 0..WAVE_SIZE {
                self[lane] = (source[lane] & chosen[lane]) | (self[lane] & !chosen[lane]);
            }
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
            let lane = mask.trailing_zeros() as usize % WAVE_SIZE;
            mask &= mask - 1;
            lane
        })
    })
}

/// Starts to bring `length` bytes into the host's cache, if they exist.
#[inline(always)]
pub fn prefetch(start: *const u8, length: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..length / 64 {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every x86-64 has the instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(64 * line).cast()) };
    }
}

/// The best vector instructions of this host.
#[derive(Clone, Copy)]
pub enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    #[cfg(target_arch = "x86_64")]
    {
        use std::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt") {
            let wide = has!("avx512f")
                && has!("avx512vl")
                && has!("avx512dq")
                && has!("avx512bw")
                && has!("avx512cd");
            return if wide { Level::Avx512 } else { Level::Avx2 };
        }
    }
    Level::Portable
});

/// Defines a function that returns a closure compiled for this host's [`Level`].
macro_rules! for_host_level {
    ($(#[$doc:meta])* $visibility:vis fn $name:ident[$($generics:tt)*]($argument:ident: $type:ty) -> $result:ty $body:block) => {
        $(#[$doc])*
        $visibility fn $name<$($generics)*>($argument: $type) -> $result {
            // A closure inherits the target features of the function around it.
            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
            fn avx2<$($generics)*>($argument: $type) -> $result $body

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512vl,avx512dq,avx512bw,avx512cd")]
            fn avx512<$($generics)*>($argument: $type) -> $result $body

            match *$crate::simd::LEVEL {
                $crate::simd::Level::Portable => $body,
                // SAFETY: `LEVEL` found these features on this host.
                #[cfg(target_arch = "x86_64")]
                $crate::simd::Level::Avx2 => unsafe { avx2($argument) },
                // SAFETY: `LEVEL` found these features on this host.
                #[cfg(target_arch = "x86_64")]
                $crate::simd::Level::Avx512 => unsafe { avx512($argument) },
            }
        }
    };
}
pub(crate) use for_host_level;

for_host_level! {
    /// The handler that runs `instruction` with this host's vector instructions.
    pub fn vectorised[E: Execute](instruction: E) -> Handler {
        Box::new(move |wave, context| instruction.execute(wave, context))
    }
}
