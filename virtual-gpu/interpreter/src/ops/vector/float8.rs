//! Vector operations on 8-bit floats.

use super::operation::{Operation, op};
use crate::lanes::join;
use crate::real::{Float8, power_of_two};
use crate::target::{Float8Formats, Target};

/// The two singles that the bytes of `bits` stand for.
fn widen_pair(format: Float8, bits: u16) -> u64 {
    join(format.decode(bits as u8).to_bits(), format.decode((bits >> 8) as u8).to_bits())
}

fn narrow_pair(format: Float8, a: f32, b: f32) -> u16 {
    u16::from_le_bytes([a, b].map(|value| format.encode(value, f64::round_ties_even)))
}

/// The top bits of `random` are added to those that rounding cuts off.
fn round_stochastically(format: Float8, value: f32, random: u32) -> u32 {
    let noise = f64::from(random >> (9 + format.fraction_bits)) * power_of_two(format.fraction_bits - 23);
    format.encode(value, |units| (units + noise).floor()).into()
}

/// Adds the products of the bytes of `a` and `b` to `sum`.
fn dot(formats: [Float8; 2], a: u32, b: u32, sum: f32) -> f32 {
    let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    pairs.fold(sum, |sum, (a, b)| sum + formats[0].decode(a) * formats[1].decode(b))
}

/// The formats are a constant, since an operation captures nothing.
fn in_formats<const OCP: bool>(name: &str) -> Option<Operation> {
    Some(match name {
        "v_cvt_f32_fp8" => op(|a: u32| Float8::fp8(OCP).decode(a as u8)),
        "v_cvt_pk_f32_fp8" => op(|a: u16| widen_pair(Float8::fp8(OCP), a)),
        "v_cvt_pk_fp8_f32" => op(|a: f32, b: f32| narrow_pair(Float8::fp8(OCP), a, b)),
        "v_cvt_sr_fp8_f32" => op(|a: f32, random: u32| round_stochastically(Float8::fp8(OCP), a, random)),
        "v_cvt_f32_bf8" => op(|a: u32| Float8::bf8(OCP).decode(a as u8)),
        "v_cvt_pk_f32_bf8" => op(|a: u16| widen_pair(Float8::bf8(OCP), a)),
        "v_cvt_pk_bf8_f32" => op(|a: f32, b: f32| narrow_pair(Float8::bf8(OCP), a, b)),
        "v_cvt_sr_bf8_f32" => op(|a: f32, random: u32| round_stochastically(Float8::bf8(OCP), a, random)),
        "v_dot4_f32_fp8_fp8" => op(|a, b, c| dot([Float8::fp8(OCP), Float8::fp8(OCP)], a, b, c)),
        "v_dot4_f32_fp8_bf8" => op(|a, b, c| dot([Float8::fp8(OCP), Float8::bf8(OCP)], a, b, c)),
        "v_dot4_f32_bf8_fp8" => op(|a, b, c| dot([Float8::bf8(OCP), Float8::fp8(OCP)], a, b, c)),
        "v_dot4_f32_bf8_bf8" => op(|a, b, c| dot([Float8::bf8(OCP), Float8::bf8(OCP)], a, b, c)),
        _ => return None,
    })
}

pub fn operation(target: &Target, name: &str) -> Option<Operation> {
    match target.float8 {
        Float8Formats::Fnuz => in_formats::<false>(name),
        Float8Formats::Ocp => in_formats::<true>(name),
    }
}
