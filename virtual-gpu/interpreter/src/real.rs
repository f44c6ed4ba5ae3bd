//! The floating-point types, and what the GPU does with them that Rust lacks.

/// Two to the power of `exponent`, which must be in the range of normal doubles.
#[inline(always)]
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// A half-precision value, held as a double until it is rounded by [`Half::to_bits`].
///
/// A double has room to compute any half-precision operation, even a fused one, as if rounded once.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Half(pub f64);

impl Half {
    pub const MAX: f64 = 65504.0;
    const EXTRA_BIAS: i32 = 1023 - 15;
    const EXTRA_BITS: u32 = 52 - 10;

    #[inline(always)]
    pub fn from_bits(bits: u16) -> Self {
        let shifted = u64::from(bits & 0x7fff) << Self::EXTRA_BITS;
        let finite = f64::from_bits(shifted) * power_of_two(Self::EXTRA_BIAS);
        let magnitude =
            if bits & 0x7c00 == 0x7c00 { shifted | f64::INFINITY.to_bits() } else { finite.to_bits() };
        Self(f64::from_bits(magnitude | u64::from(bits & 0x8000) << 48))
    }

    /// Rounds to nearest even.
    #[inline(always)]
    pub fn to_bits(self) -> u16 {
        let magnitude = self.0.abs();
        let bits = magnitude.to_bits();
        let rounded = if magnitude.is_nan() {
            0x7e00 | bits >> Self::EXTRA_BITS & 0x3ff
        } else if magnitude < power_of_two(-14) {
            // In this sum the last bit is worth the smallest half.
            (magnitude + power_of_two(28)).to_bits() & 0x7ff
        } else {
            let bias = (1 << (Self::EXTRA_BITS - 1)) - 1 + (bits >> Self::EXTRA_BITS & 1);
            (((bits + bias) >> Self::EXTRA_BITS) - ((Self::EXTRA_BIAS as u64) << 10)).min(0x7c00)
        };
        (rounded | self.0.to_bits() >> 48 & 0x8000) as u16
    }

    /// `value` rounded towards zero.
    #[inline(always)]
    pub fn truncating(value: f64) -> Self {
        let kept = if value.abs() < power_of_two(-14) {
            (value * power_of_two(24)).trunc() * power_of_two(-24)
        } else {
            f64::from_bits(value.to_bits() >> Self::EXTRA_BITS << Self::EXTRA_BITS)
                .clamp(-Self::MAX, Self::MAX)
        };
        Self(if value.is_finite() { kept } else { value })
    }
}

/// The value of a bfloat16, which is the upper half of a single.
#[inline(always)]
pub fn from_bfloat(bits: u16) -> f32 {
    f32::from_bits(u32::from(bits) << 16)
}

/// Rounds to the nearest even bfloat16.
#[inline(always)]
pub fn to_bfloat(value: f32) -> u16 {
    let bits = value.to_bits();
    (if value.is_nan() { bits | 1 << 22 } else { bits + 0x7fff + (bits >> 16 & 1) } >> 16) as u16
}

/// A format of 8-bit floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Float8 {
    pub fraction_bits: i32,
    /// Whether it is one of the Open Compute Project's. AMD's own have a larger bias and no infinity, and the bits
    /// of negative zero are their only NaN.
    pub is_ocp: bool,
}

impl Float8 {
    const SIGN: u8 = 0x80;

    pub const fn fp8(is_ocp: bool) -> Self {
        Self { fraction_bits: 3, is_ocp }
    }

    pub const fn bf8(is_ocp: bool) -> Self {
        Self { fraction_bits: 2, is_ocp }
    }

    /// The exponent of the smallest normal number.
    fn lowest_exponent(self) -> i32 {
        1 + i32::from(self.is_ocp) - (1 << (6 - self.fraction_bits))
    }

    /// The bits that follow those of the largest number: infinity if the format has one, and otherwise NaN.
    fn overflow(self) -> u8 {
        match (self.is_ocp, self.fraction_bits) {
            (false, _) => Self::SIGN,
            (true, 2) => 0x7c,
            (true, _) => 0x7f,
        }
    }

    fn nan(self) -> u8 {
        self.overflow().max(0x7f)
    }

    pub fn decode(self, bits: u8) -> f32 {
        let magnitude = bits & !Self::SIGN;
        let binades = ((i32::from(magnitude) >> self.fraction_bits) - 1).max(0);
        let unit = power_of_two(self.lowest_exponent() + binades - self.fraction_bits);
        let value = if bits == self.nan() || magnitude == self.nan() || magnitude > self.overflow() {
            return f32::NAN;
        } else if magnitude == self.overflow() {
            f32::INFINITY
        } else {
            (f64::from(i32::from(magnitude) - (binades << self.fraction_bits)) * unit) as f32
        };
        if bits < Self::SIGN { value } else { -value }
    }

    /// `round` makes a whole number of the value, in units of the result's last place. It does not saturate.
    pub fn encode(self, value: f32, round: impl Fn(f64) -> f64) -> u8 {
        let binades = (value.exponent_field() - 127 - self.lowest_exponent()).max(0);
        let units =
            f64::from(value.abs()) * power_of_two(self.fraction_bits - self.lowest_exponent() - binades);
        let magnitude = (round(units) + f64::from(binades << self.fraction_bits)) as u8;
        match magnitude.min(self.overflow()) {
            _ if value.is_nan() => self.nan(),
            0 if !self.is_ocp => 0,
            magnitude => magnitude | u8::from(value.is_sign_negative()) << 7,
        }
    }
}

/// Single and double precision.
pub trait Real: Copy {
    /// The minimum in IEEE mode: it ignores a quiet NaN, and puts -0 below +0.
    fn smaller(self, other: Self) -> Self;
    fn larger(self, other: Self) -> Self;
    fn median(self, second: Self, third: Self) -> Self;
    /// Zero in place of a denormal.
    fn flushed(self) -> Self;
    fn exponent_field(self) -> i32;
    /// The first step of a division: `self`, which is one of the other two, scaled so that the iteration
    /// neither overflows nor underflows. Also says whether the quotient will need scaling back.
    fn scale_for_division(self, denominator: Self, numerator: Self) -> (Self, bool);
    /// The last step of a division: the quotient `self`, unless the operands are a special case.
    fn fix_quotient(self, denominator: Self, numerator: Self) -> Self;
}

macro_rules! real {
    ($type:ident, scale: $scale:expr, overflow_gap: $overflow_gap:expr) => {
        impl Real for $type {
            #[inline(always)]
            fn smaller(self, other: Self) -> Self {
                let signals =
                    |value: Self| value.is_nan() & (value.to_bits() >> (Self::MANTISSA_DIGITS - 2) & 1 == 0);
                if signals(self) | signals(other) {
                    self + other
                } else if self == other {
                    Self::from_bits(self.to_bits() | other.to_bits())
                } else if (self < other) | other.is_nan() {
                    self
                } else {
                    other
                }
            }

            #[inline(always)]
            fn larger(self, other: Self) -> Self {
                -(-self).smaller(-other)
            }

            #[inline(always)]
            fn median(self, second: Self, third: Self) -> Self {
                let lowest = self.smaller(second);
                let any_nan = self.is_nan() | second.is_nan() | third.is_nan();
                if any_nan {
                    lowest.smaller(third)
                } else {
                    lowest.larger(self.larger(second).smaller(third))
                }
            }

            #[inline(always)]
            fn flushed(self) -> Self {
                if self.abs() < Self::MIN_POSITIVE { Self::copysign(0.0, self) } else { self }
            }

            #[inline(always)]
            fn exponent_field(self) -> i32 {
                (self.abs().to_bits() >> (Self::MANTISSA_DIGITS - 1)) as i32
            }

            #[inline(always)]
            fn scale_for_division(self, denominator: Self, numerator: Self) -> (Self, bool) {
                let (up, down) = (self * power_of_two($scale) as Self, self * power_of_two(-$scale) as Self);
                let only = |operand: Self, scaled: Self| if self == operand { scaled } else { self };
                let tiny_quotient = (numerator / denominator).abs() < Self::MIN_POSITIVE;
                let tiny_reciprocal = denominator.abs() > 1.0 / Self::MIN_POSITIVE;
                if (numerator == 0.0) | (denominator == 0.0) {
                    (Self::NAN, false)
                } else if numerator.exponent_field() - denominator.exponent_field() >= $overflow_gap {
                    (only(denominator, up), true)
                } else if denominator.exponent_field() == 0 {
                    (up, false)
                } else if tiny_reciprocal {
                    (if tiny_quotient { only(denominator, down) } else { down }, tiny_quotient)
                } else if tiny_quotient {
                    (only(numerator, up), true)
                } else if numerator.exponent_field() <= Self::MANTISSA_DIGITS as i32 {
                    (up, false)
                } else {
                    (self, false)
                }
            }

            #[inline(always)]
            fn fix_quotient(self, denominator: Self, numerator: Self) -> Self {
                let is_ordinary = |value: Self| value.is_finite() & (value != 0.0);
                let gap = numerator.exponent_field() - denominator.exponent_field();
                let vanishes = gap < Self::MIN_EXP - Self::MANTISSA_DIGITS as i32 - 1;
                let magnitude = if self.is_nan() { Self::INFINITY } else { self };
                let exact = numerator / denominator;
                if is_ordinary(numerator) & is_ordinary(denominator) & !vanishes {
                    magnitude.copysign(exact)
                } else {
                    exact
                }
            }
        }
    };
}

real!(f32, scale: 64, overflow_gap: 96);
real!(f64, scale: 128, overflow_gap: 768);

/// A fraction from 0.5 up to 1, and its exponent. Zero, infinity and NaN come back with exponent 0.
#[inline(always)]
pub fn split_exponent(value: f64) -> (f64, i32) {
    let (normal, shift) =
        if value.exponent_field() == 0 { (value * power_of_two(64), 64) } else { (value, 0) };
    let fraction = f64::from_bits(normal.to_bits() & !f64::INFINITY.to_bits() | 0.5f64.to_bits());
    if value.is_finite() & (value != 0.0) {
        (fraction, normal.exponent_field() - 1022 - shift)
    } else {
        (value, 0)
    }
}

/// `value` times two to the power of `exponent`, rounded once.
#[inline(always)]
pub fn scale(value: f64, exponent: i32) -> f64 {
    let (fraction, own) = split_exponent(value);
    let total = (exponent.clamp(-4000, 4000) + own).clamp(-1200, 1200);
    fraction * power_of_two(total >> 1) * power_of_two(total - (total >> 1))
}

/// [`scale`] for a value that came from a narrower type, where no double can overflow.
#[inline(always)]
pub fn scale_narrow(value: f64, exponent: i32) -> f64 {
    value * power_of_two(exponent.clamp(-400, 400))
}

/// The part above the floor, kept at or below `limit`.
#[inline(always)]
pub fn fractional(value: f64, limit: f64) -> f64 {
    let part = value - value.floor();
    if part > limit { limit } else { part }
}

/// Truncates and saturates like `as`, which the compiler does not vectorise.
#[inline(always)]
pub fn to_i32(value: f64) -> i32 {
    let bounded = if value.is_nan() { 0.0 } else { value.clamp(i32::MIN.into(), i32::MAX.into()) };
    // SAFETY: `bounded` is a number within the range of the type.
    unsafe { bounded.to_int_unchecked() }
}

#[inline(always)]
pub fn to_u32(value: f64) -> u32 {
    let bounded = if value > 0.0 { value.clamp(0.0, u32::MAX.into()) } else { 0.0 };
    // SAFETY: `bounded` is a number within the range of the type.
    unsafe { bounded.to_int_unchecked() }
}
