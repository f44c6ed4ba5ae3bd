//! Turns a function of one lane's values into an operation on whole rows.
//!
//! The function's types say what the operands are, and bring the denormal modes with them.

use super::real::Half;
use super::rounding::Exact;
use crate::WAVE_SIZE;
use crate::operand::Kind;
use crate::simd::{Row, for_host_level, join};
use crate::wave::{Mode, Rows};

/// For each source, the rows of its low and high words.
pub type Slots = [[u16; 2]; 4];
/// The low and high words of the result, and the row that a mask is made from.
pub type Results = [Row; 3];
pub const FLAG_ROW: usize = 2;

type Kernel = &'static (dyn Fn(&Rows, &Slots, &mut Results, Mode) + Send + Sync);

/// Where an operation's sources come from, if not all from its source fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The third is the destination.
    Accumulate,
    /// The second is the literal.
    LiteralFactor,
    /// The third is the literal.
    LiteralAddend,
}

#[derive(Clone, Copy)]
pub struct Operation {
    pub kernel: Kernel,
    pub sources: &'static [Kind],
    pub result: Option<Kind>,
    /// The operation gives a mask of the lanes that have any of these bits in the flag row.
    pub flag: Option<u32>,
    pub form: Form,
    /// Present if the result depends on the rounding mode.
    pub exact: Option<Exact>,
}

impl Operation {
    pub fn form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub fn rounds(self, exact: Exact) -> Self {
        Self { exact: Some(exact), ..self }
    }
}

pub trait Input {
    const KIND: Kind;
    fn read(rows: [&Row; 2], lane: usize, mode: Mode) -> Self;
}

pub trait Output {
    const KIND: Option<Kind>;
    const FLAG: Option<u32> = None;
    fn write(self, results: &mut Results, lane: usize, mode: Mode);
}

#[inline(always)]
fn read_bits(rows: [&Row; 2], lane: usize) -> u64 {
    join(rows[0][lane], rows[1][lane])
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
            fn read(rows: [&Row; 2], lane: usize, _: Mode) -> Self {
                read_bits(rows, lane) as Self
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
            fn read(rows: [&Row; 2], lane: usize, mode: Mode) -> Self {
                let keep = mode.keeps_input_denormals(matches!(Kind::$kind, Kind::Single));
                Self::from_bits(Self::flush(read_bits(rows, lane) as $bits, keep))
            }
        }

        impl Input for Unflushed<$type> {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn read(rows: [&Row; 2], lane: usize, _: Mode) -> Self {
                Self(<$type>::from_bits(read_bits(rows, lane) as $bits))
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
    fn read(rows: [&Row; 2], lane: usize, _: Mode) -> Self {
        rows[0][lane] != 0
    }
}

/// The mask of all lower lanes.
pub struct LanesBelow(pub u64);

impl Input for LanesBelow {
    const KIND: Kind = Kind::Lane;

    #[inline(always)]
    fn read(_: [&Row; 2], lane: usize, _: Mode) -> Self {
        Self((1 << lane) - 1)
    }
}

/// A comparison's findings, one bit for each thing that it can ask.
pub struct Flags(pub u32);

impl Output for Flags {
    const KIND: Option<Kind> = None;
    const FLAG: Option<u32> = Some(u32::MAX);

    #[inline(always)]
    fn write(self, results: &mut Results, lane: usize, _: Mode) {
        results[FLAG_ROW][lane] = self.0;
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
    fn map(&self, rows: &Rows, slots: &Slots, results: &mut Results, mode: Mode);
}

#[inline(always)]
fn rows_of<T: Input>(rows: &Rows, [low, high]: [u16; 2]) -> [&Row; 2] {
    [&rows[usize::from(low)], &rows[usize::from(if T::KIND.is_wide() { high } else { low })]]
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
            fn map(&self, rows: &Rows, slots: &Slots, results: &mut Results, mode: Mode) {
                let sources = ($(rows_of::<$source>(rows, slots[$index]),)*);
                for lane in 0..WAVE_SIZE {
                    self($($source::read(sources.$index, lane, mode)),*).write(results, lane, mode);
                }
            }
        }
    )*};
}

lane_functions!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

for_host_level! {
    fn kernel[Sources: 'static, F: LaneFunction<Sources>](function: F) -> Kernel {
        Box::leak(Box::new(move |rows: &Rows, slots: &Slots, results: &mut Results, mode| {
            function.map(rows, slots, results, mode);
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
        form: Form::Plain,
        exact: None,
    }
}
