//! Turns a function of one lane's values into an operation on whole rows.
//!
//! The function's types say what the operands are, and bring the denormal modes with them.

use crate::lanes::{HALF_LANES, HalfRow, active_halves, half_to_mask, join, lane_bits, merge_half};
use crate::ops::action::for_host_level;
use crate::ops::operand::Kind;
use crate::real::Half;
use crate::wave::{Mode, Wave};

/// For each source, the rows of its low and high words.
pub type SourceRows = [[u16; 2]; 4];
/// For half of a wave: the low and high words of the result, and the flags that a mask is made from.
pub type Results = [HalfRow; 3];
const FLAGS: usize = 2;

/// Where an operation's results go.
#[derive(Clone, Copy)]
pub struct Outputs {
    pub destination: u16,
    /// The mask has the lanes that have any of these flags.
    pub wanted_flags: u32,
}

/// Takes the mask of the lanes to write, then the mask that is a source. Returns the mask that is a result.
pub type Kernel = &'static (dyn Fn(&mut Wave, &SourceRows, Outputs, u64, u64) -> u64 + Send + Sync);

/// What an operation computes before it rounds.
#[derive(Clone, Copy)]
pub enum Exact {
    Add,
    Subtract,
    ReverseSubtract,
    Multiply,
    MultiplyAdd,
    Convert,
    Scale,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub kernel: Kernel,
    pub sources: &'static [Kind],
    pub result: Option<Kind>,
    /// The operation gives a mask of the lanes that have any of these flags.
    pub flag: Option<u32>,
    /// Present if the result depends on the rounding mode.
    pub exact: Option<Exact>,
}

impl Operation {
    pub fn rounds(self, exact: Exact) -> Self {
        Self { exact: Some(exact), ..self }
    }
}

/// One source of half of a wave.
#[derive(Clone, Copy)]
pub struct HalfSource<'a> {
    /// The low and high words. For a mask or a lane's number, each lane's own bit.
    words: [&'a HalfRow; 2],
    mask: u32,
    is_upper_half: bool,
}

impl<'a> HalfSource<'a> {
    #[inline(always)]
    pub fn new(wave: &'a Wave, kind: Kind, [low, high]: [u16; 2], half: usize, mask: u64) -> Self {
        let words = match kind {
            Kind::Mask | Kind::Lane => [lane_bits(); 2],
            _ => [wave.row(low).half(half), wave.row(if kind.is_wide() { high } else { low }).half(half)],
        };
        Self { words, mask: (mask >> (HALF_LANES * half)) as u32, is_upper_half: half == 1 }
    }
}

pub trait Input {
    const KIND: Kind;
    fn read(source: HalfSource<'_>, lane: usize, mode: Mode) -> Self;
}

pub trait Output {
    const KIND: Option<Kind>;
    const FLAG: Option<u32> = None;
    fn write(self, results: &mut Results, lane: usize, mode: Mode);
}

#[inline(always)]
fn read_bits(source: HalfSource<'_>, lane: usize) -> u64 {
    join(source.words[0][lane], source.words[1][lane])
}

#[inline(always)]
fn write_bits(bits: u64, kind: Kind, results: &mut Results, lane: usize) {
    results[0][lane] = bits as u32;
    if kind.is_wide() {
        results[1][lane] = (bits >> 32) as u32;
    }
}

macro_rules! integers {
    ($($type:ty: $unsigned:ty, $kind:ident;)*) => {$(
        impl Input for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn read(source: HalfSource<'_>, lane: usize, _: Mode) -> Self {
                read_bits(source, lane) as Self
            }
        }

        impl Output for $type {
            const KIND: Option<Kind> = Some(Kind::$kind);

            #[inline(always)]
            fn write(self, results: &mut Results, lane: usize, _: Mode) {
                write_bits(self as $unsigned as u64, Kind::$kind, results, lane);
            }
        }
    )*};
}

integers! {
    u16: u16, Unsigned16;
    i16: u16, Signed16;
    u32: u32, Unsigned32;
    i32: u32, Signed32;
    u64: u64, Unsigned64;
    i64: u64, Signed64;
}

/// A float as it is in the register, whatever the denormal mode.
#[derive(Clone, Copy)]
pub struct Unflushed<T>(pub T);

macro_rules! floats {
    ($($type:ty: $bits:ty, $kind:ident, $exponent:expr;)*) => {$(
        impl Flush for $type {
            type Bits = $bits;

            #[inline(always)]
            fn flush(bits: $bits, keep: bool) -> $bits {
                let kept = <$bits>::from(keep).wrapping_neg() | !(<$bits>::MAX >> 1);
                if bits & $exponent == 0 { bits & kept } else { bits }
            }
        }

        impl Input for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn read(source: HalfSource<'_>, lane: usize, mode: Mode) -> Self {
                let keep = mode.keeps_input_denormals(matches!(Kind::$kind, Kind::Single));
                Self::from_bits(Self::flush(read_bits(source, lane) as $bits, keep))
            }
        }

        impl Input for Unflushed<$type> {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn read(source: HalfSource<'_>, lane: usize, _: Mode) -> Self {
                Self(<$type>::from_bits(read_bits(source, lane) as $bits))
            }
        }

        impl Output for $type {
            const KIND: Option<Kind> = Some(Kind::$kind);

            #[inline(always)]
            fn write(self, results: &mut Results, lane: usize, mode: Mode) {
                let keep = mode.keeps_output_denormals(matches!(Kind::$kind, Kind::Single));
                write_bits(Self::flush(self.to_bits(), keep).into(), Kind::$kind, results, lane);
            }
        }
    )*};
}

trait Flush {
    type Bits;
    /// Makes a denormal zero, unless `keep`.
    fn flush(bits: Self::Bits, keep: bool) -> Self::Bits;
}

floats! {
    Half: u16, Half, 0x7c00;
    f32: u32, Single, f32::INFINITY.to_bits();
    f64: u64, Double, f64::INFINITY.to_bits();
}

impl Input for bool {
    const KIND: Kind = Kind::Mask;

    #[inline(always)]
    fn read(source: HalfSource<'_>, lane: usize, _: Mode) -> Self {
        source.words[0][lane] & source.mask != 0
    }
}

/// The mask of all lower lanes.
pub struct LanesBelow {
    pub low: u32,
    pub high: u32,
}

impl Input for LanesBelow {
    const KIND: Kind = Kind::Lane;

    #[inline(always)]
    fn read(source: HalfSource<'_>, lane: usize, _: Mode) -> Self {
        let below = source.words[0][lane].wrapping_sub(1);
        if source.is_upper_half { Self { low: u32::MAX, high: below } } else { Self { low: below, high: 0 } }
    }
}

/// A comparison's findings, one bit for each thing that it can ask.
pub struct Flags(pub u32);

impl Output for Flags {
    const KIND: Option<Kind> = None;
    const FLAG: Option<u32> = Some(u32::MAX);

    #[inline(always)]
    fn write(self, results: &mut Results, lane: usize, _: Mode) {
        results[FLAGS][lane] = self.0;
    }
}

/// A result and a carry.
impl<T: Output> Output for (T, bool) {
    const KIND: Option<Kind> = T::KIND;
    const FLAG: Option<u32> = Flags::FLAG;

    #[inline(always)]
    fn write(self, results: &mut Results, lane: usize, mode: Mode) {
        self.0.write(results, lane, mode);
        Flags(if self.1 { u32::MAX } else { 0 }).write(results, lane, mode);
    }
}

/// A function of one lane's sources, whose types are `Sources`.
pub trait LaneFunction<Sources>: Send + Sync + 'static {
    type Result: Output;
    const SOURCES: &'static [Kind];
    fn map(&self, wave: &Wave, rows: &SourceRows, half: usize, mask: u64) -> Results;
}

/// Writes a result of this kind to the `active` lanes of one half of a wave.
#[inline(always)]
pub fn commit(
    wave: &mut Wave,
    kind: Kind,
    destination: u16,
    results: &Results,
    (half, active): (usize, u32),
) {
    merge_half(wave.row_mut(destination).half_mut(half), &results[0], active);
    if kind.is_wide() {
        merge_half(wave.row_mut(destination + 1).half_mut(half), &results[1], active);
    }
}

macro_rules! lane_functions {
    ($(($($source:ident $index:tt),*))*) => {$(
        impl<Function, Result: Output, $($source: Input),*> LaneFunction<($($source,)*)> for Function
        where
            Function: Fn($($source),*) -> Result + Send + Sync + 'static,
        {
            type Result = Result;
            const SOURCES: &'static [Kind] = &[$($source::KIND),*];

            #[inline(always)]
            fn map(&self, wave: &Wave, rows: &SourceRows, half: usize, mask: u64) -> Results {
                let sources = ($(HalfSource::new(wave, $source::KIND, rows[$index], half, mask),)*);
                let (mut results, mode) = ([[0; HALF_LANES]; 3], wave.mode);
                for lane in 0..HALF_LANES {
                    self($($source::read(sources.$index, lane, mode)),*).write(&mut results, lane, mode);
                }
                results
            }
        }
    )*};
}

lane_functions!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

for_host_level! {
    fn kernel[Sources: 'static, F: LaneFunction<Sources>](function: F) -> Kernel {
        Box::leak(Box::new(move |wave: &mut Wave, rows: &SourceRows, outputs: Outputs, lanes: u64, mask: u64| {
            let mut flags = 0;
            for (half, active) in active_halves(lanes) {
                let results = function.map(wave, rows, half, mask);
                if let Some(kind) = F::Result::KIND {
                    commit(wave, kind, outputs.destination, &results, (half, active));
                }
                if F::Result::FLAG.is_some() {
                    let found = half_to_mask(&results[FLAGS], outputs.wanted_flags);
                    flags |= u64::from(found & active) << (HALF_LANES * half);
                }
            }
            flags
        }))
    }
}

/// The operation that applies `function` in each lane.
pub fn op<Sources: 'static, F: LaneFunction<Sources>>(function: F) -> Operation {
    const { assert!(size_of::<F>() == 0, "kernels are leaked, which is free only if they capture nothing") };
    Operation {
        kernel: kernel(function),
        sources: F::SOURCES,
        result: F::Result::KIND,
        flag: F::Result::FLAG,
        exact: None,
    }
}
