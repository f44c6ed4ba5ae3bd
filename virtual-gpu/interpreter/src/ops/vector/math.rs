//! The transcendental unit. Series in double precision vectorise, give the same bits on every host, and are
//! well within the one unit in the last place that hardware promises for single precision.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, TAU};

use crate::real::{Real, power_of_two, scale, split_exponent, to_i32};

/// The polynomial with these coefficients, lowest first.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum * x + coefficients[index];
    }
    sum
}

/// The reciprocals of the factorials of `first`, `first + step` and so on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let mut terms = [1.0; N];
    let (mut index, mut factor, mut factorial) = (0, 0, 1.0);
    while index < N {
        if factor == first + index * step {
            terms[index] = 1.0 / factorial;
            index += 1;
        }
        factor += 1;
        factorial *= factor as f64;
    }
    terms
}

#[inline(always)]
pub fn exp2(x: f64) -> f64 {
    let bounded = x.clamp(-200.0, 200.0);
    let whole = bounded.round_ties_even();
    polynomial((bounded - whole) * LN_2, const { inverse_factorials::<10>(0, 1) })
        * power_of_two(to_i32(whole))
}

#[inline(always)]
pub fn log2(x: f64) -> f64 {
    let (fraction, exponent) = split_exponent(x);
    let (near_one, exponent) =
        if fraction < FRAC_1_SQRT_2 { (2.0 * fraction, exponent - 1) } else { (fraction, exponent) };
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let series =
        polynomial(ratio * ratio, [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0]);
    let logarithm = f64::from(exponent) + ratio * series * (2.0 / LN_2);
    let special = if x == 0.0 {
        f64::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        f64::NAN
    };
    if (x > 0.0) & (x < f64::INFINITY) { logarithm } else { special }
}

/// For at most a quarter of a turn either way.
#[inline(always)]
fn small_sine(turns: f64) -> f64 {
    let angle = turns * TAU;
    angle * polynomial(-angle * angle, const { inverse_factorials::<8>(1, 2) })
}

/// Hardware takes angles in turns.
#[inline(always)]
pub fn sine(turns: f64) -> f64 {
    let reduced = if turns == 0.0 { turns } else { turns - turns.round_ties_even() };
    small_sine(if reduced.abs() > 0.25 { 0.5f64.copysign(reduced) - reduced } else { reduced })
}

#[inline(always)]
pub fn cosine(turns: f64) -> f64 {
    small_sine(0.25 - (turns - turns.round_ties_even()).abs())
}

/// The first 1201 bits of 2 / π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// The 53 bits of 2 / π that come `segment` steps after the first that matter for reducing the angle `x`.
pub fn two_over_pi_segment(x: f64, segment: u32) -> f64 {
    let exponent = x.exponent_field();
    let shift = (segment % 32) as usize * 53 + (exponent - 1077).max(0) as usize;
    let word = |index: usize| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let bits = (word(shift / 64) << 64 | word(shift / 64 + 1)) << (shift % 64) >> (128 - 53);
    scale(bits as u64 as f64, if exponent >= 1968 { 128 } else { 0 } - 53 - shift as i32)
}

/// The face that a direction points at on a cube map, the two coordinates on it, and twice the major axis.
pub fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    let negative = |axis: f32| if axis < 0.0 { 1.0 } else { 0.0 };
    let signed = |value: f32, axis: f32| if axis < 0.0 { -value } else { value };
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        [4.0 + negative(z), signed(x, z), -y, 2.0 * z]
    } else if y.abs() >= x.abs() {
        [2.0 + negative(y), x, signed(z, y), 2.0 * y]
    } else {
        [negative(x), signed(-z, x), -y, 2.0 * x]
    }
}
