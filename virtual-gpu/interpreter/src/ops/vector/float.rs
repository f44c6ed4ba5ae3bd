//! Vector operations on floating-point numbers.

use super::integer::pack;
use super::math::{cosine, cube, exp2, log2, sine, two_over_pi_segment};
use super::operation::{Exact, Operation, Unflushed, op};
use super::rounding::scaled_multiply_add;
use crate::real::{
    Half, Real, fractional, from_bfloat, power_of_two, scale, scale_narrow, split_exponent, to_bfloat,
    to_i32, to_u32,
};

/// The unfused multiply-add, which never has denormals.
#[inline(always)]
fn multiply_add(a: f32, b: f32, c: f32) -> f32 {
    ((a.flushed() * b.flushed()).flushed() + c.flushed()).flushed()
}

#[inline(always)]
fn half_multiply_add(a: Half, b: Half, c: Half) -> Half {
    let flushed = |value: f64| if value.abs() < power_of_two(-14) { 0f64.copysign(value) } else { value };
    let rounded = |value: f64| flushed(Half::from_bits(Half(value).to_bits()).0);
    Half(rounded(rounded(flushed(a.0) * flushed(b.0)) + flushed(c.0)))
}

#[inline(always)]
fn half_fused(a: Half, b: Half, c: Half) -> Half {
    Half(a.0 * b.0 + c.0)
}

/// Zero times anything is zero.
#[inline(always)]
fn legacy_product(a: f32, b: f32) -> f32 {
    if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b }
}

/// The transcendental unit has no single-precision denormals, whatever the mode.
#[inline(always)]
fn transcendental(a: f32, f: impl Fn(f64) -> f64) -> f32 {
    (f(a.flushed().into()) as f32).flushed()
}

#[inline(always)]
fn reciprocal(a: f32) -> f32 {
    (1.0 / a.flushed()).flushed()
}

#[inline(always)]
fn halves(bits: u32) -> [f64; 2] {
    [Half::from_bits(bits as u16).0, Half::from_bits((bits >> 16) as u16).0]
}

#[inline(always)]
fn half_dot(a: u32, b: u32) -> f64 {
    let (a, b) = (halves(a), halves(b));
    a[0] * b[0] + a[1] * b[1]
}

#[inline(always)]
fn bfloat_dot(a: u32, b: u32) -> f64 {
    let part = |bits: u32, shift: u32| f64::from(from_bfloat((bits >> shift) as u16).flushed());
    part(a, 0) * part(b, 0) + part(a, 16) * part(b, 16)
}

fn packed_half_fused(a: u32, b: u32, c: u32) -> u32 {
    let component = |index: usize| Half(halves(a)[index] * halves(b)[index] + halves(c)[index]).to_bits();
    pack(component(0), component(1))
}

#[inline(always)]
fn signed_norm(value: f64) -> u16 {
    to_i32((value.clamp(-1.0, 1.0) * 32767.0).round_ties_even()) as u16
}

#[inline(always)]
fn unsigned_norm(value: f64) -> u16 {
    to_i32((value.clamp(0.0, 1.0) * 65535.0).round_ties_even()) as u16
}

/// Converts `value` to a byte, and puts that into byte `index` of `old`.
#[inline(always)]
fn insert_byte(value: f32, index: u32, old: u32) -> u32 {
    let shift = index % 4 * 8;
    old & !(0xff << shift) | to_u32(value.round_ties_even().into()).min(255) << shift
}

/// The multiply-add that ends a division, and undoes the scaling of `v_div_scale` where `scaled`.
#[inline(always)]
fn finish_single_division(a: Unflushed<f32>, b: Unflushed<f32>, c: Unflushed<f32>, scaled: bool) -> f32 {
    let factor = power_of_two(if c.0.exponent_field() > 127 { 64 } else { -64 });
    let rescaled = (f64::from(a.0) * f64::from(b.0) + f64::from(c.0)) * factor;
    if scaled { rescaled as f32 } else { a.0.mul_add(b.0, c.0) }
}

#[inline(always)]
fn finish_double_division(a: Unflushed<f64>, b: Unflushed<f64>, c: Unflushed<f64>, scaled: bool) -> f64 {
    if scaled {
        scaled_multiply_add([a.0, b.0, c.0], if c.0.exponent_field() > 1023 { 128 } else { -128 })
    } else {
        a.0.mul_add(b.0, c.0)
    }
}

#[inline(always)]
fn fix_half_quotient(quotient: Half, denominator: Half, numerator: Half) -> Half {
    Half(quotient.0.fix_quotient(denominator.0, numerator.0))
}

fn binary(name: &str) -> Option<Operation> {
    Some(match name {
        "v_add_f32" => op(|a: f32, b: f32| a + b).rounds(Exact::Add),
        "v_sub_f32" => op(|a: f32, b: f32| a - b).rounds(Exact::Subtract),
        "v_subrev_f32" => op(|a: f32, b: f32| b - a).rounds(Exact::ReverseSubtract),
        "v_mul_f32" => op(|a: f32, b: f32| a * b).rounds(Exact::Multiply),
        "v_min_f32" => op(f32::smaller),
        "v_max_f32" => op(f32::larger),
        "v_add_f16" => op(|a: Half, b: Half| Half(a.0 + b.0)).rounds(Exact::Add),
        "v_sub_f16" => op(|a: Half, b: Half| Half(a.0 - b.0)).rounds(Exact::Subtract),
        "v_subrev_f16" => op(|a: Half, b: Half| Half(b.0 - a.0)).rounds(Exact::ReverseSubtract),
        "v_mul_f16" => op(|a: Half, b: Half| Half(a.0 * b.0)).rounds(Exact::Multiply),
        "v_max_f16" => op(|a: Half, b: Half| Half(a.0.larger(b.0))),
        "v_min_f16" => op(|a: Half, b: Half| Half(a.0.smaller(b.0))),
        "v_ldexp_f16" => {
            op(|a: Half, exponent: i16| Half(scale_narrow(a.0, exponent.into()))).rounds(Exact::Scale)
        }
        "v_add_f64" => op(|a: f64, b: f64| a + b).rounds(Exact::Add),
        "v_mul_f64" => op(|a: f64, b: f64| a * b).rounds(Exact::Multiply),
        "v_min_f64" => op(f64::smaller),
        "v_max_f64" => op(f64::larger),
        "v_ldexp_f64" => op(scale).rounds(Exact::Scale),
        "v_ldexp_f32" => {
            op(|a: f32, exponent: i32| scale_narrow(a.into(), exponent) as f32).rounds(Exact::Scale)
        }
        "v_trig_preop_f64" => op(two_over_pi_segment),
        "v_mul_legacy_f32" => op(legacy_product),
        _ => return None,
    })
}

fn conversion(name: &str) -> Option<Operation> {
    Some(match name {
        "v_cvt_i32_f64" => op(to_i32),
        "v_cvt_f64_i32" => op(|a: i32| f64::from(a)),
        "v_cvt_f32_i32" => op(|a: i32| a as f32).rounds(Exact::Convert),
        "v_cvt_f32_u32" => op(|a: u32| a as f32).rounds(Exact::Convert),
        "v_cvt_u32_f32" => op(|a: f32| to_u32(a.into())),
        "v_cvt_i32_f32" => op(|a: f32| to_i32(a.into())),
        "v_cvt_f16_f32" => op(|a: f32| Half(a.into())).rounds(Exact::Convert),
        "v_cvt_f32_f16" => op(|a: Half| a.0 as f32),
        "v_cvt_rpi_i32_f32" => op(|a: f32| to_i32((f64::from(a) + 0.5).floor())),
        "v_cvt_flr_i32_f32" => op(|a: f32| to_i32(a.floor().into())),
        "v_cvt_off_f32_i4" => op(|a: i32| (a << 28 >> 28) as f32 / 16.0),
        "v_cvt_f32_f64" => op(|a: f64| a as f32).rounds(Exact::Convert),
        "v_cvt_f64_f32" => op(|a: f32| f64::from(a)),
        "v_cvt_f32_ubyte0" => op(|a: u32| f32::from(a as u8)),
        "v_cvt_f32_ubyte1" => op(|a: u32| f32::from((a >> 8) as u8)),
        "v_cvt_f32_ubyte2" => op(|a: u32| f32::from((a >> 16) as u8)),
        "v_cvt_f32_ubyte3" => op(|a: u32| f32::from((a >> 24) as u8)),
        "v_cvt_u32_f64" => op(to_u32),
        "v_cvt_f64_u32" => op(|a: u32| f64::from(a)),
        "v_cvt_f16_u16" => op(|a: u16| Half(a.into())).rounds(Exact::Convert),
        "v_cvt_f16_i16" => op(|a: i16| Half(a.into())).rounds(Exact::Convert),
        "v_cvt_u16_f16" => op(|a: Half| to_i32(a.0).clamp(0, u16::MAX.into()) as u16),
        "v_cvt_i16_f16" => op(|a: Half| to_i32(a.0).clamp(i16::MIN.into(), i16::MAX.into()) as i16),
        "v_cvt_norm_i16_f16" => op(|a: Half| signed_norm(a.0)),
        "v_cvt_norm_u16_f16" => op(|a: Half| unsigned_norm(a.0)),
        "v_cvt_pk_u8_f32" => op(insert_byte),
        "v_cvt_pknorm_i16_f32" => op(|a: f32, b: f32| pack(signed_norm(a.into()), signed_norm(b.into()))),
        "v_cvt_pknorm_u16_f32" => op(|a: f32, b: f32| pack(unsigned_norm(a.into()), unsigned_norm(b.into()))),
        "v_cvt_pkrtz_f16_f32" => op(|a: f32, b: f32| {
            pack(Half::truncating(a.into()).to_bits(), Half::truncating(b.into()).to_bits())
        }),
        "v_cvt_pknorm_i16_f16" => op(|a: Half, b: Half| pack(signed_norm(a.0), signed_norm(b.0))),
        "v_cvt_pknorm_u16_f16" => op(|a: Half, b: Half| pack(unsigned_norm(a.0), unsigned_norm(b.0))),
        "v_pack_b32_f16" => op(|a: Half, b: Half| pack(a.to_bits(), b.to_bits())),
        "v_cvt_pk_i16_f32" => op(|a: f32, b: f32| pack(a as i16 as u16, b as i16 as u16)),
        "v_cvt_pk_u16_f32" => op(|a: f32, b: f32| pack(a as u16, b as u16)),
        _ => return None,
    })
}

fn unary(name: &str) -> Option<Operation> {
    Some(match name {
        "v_trunc_f64" => op(f64::trunc),
        "v_ceil_f64" => op(f64::ceil),
        "v_rndne_f64" => op(f64::round_ties_even),
        "v_floor_f64" => op(f64::floor),
        "v_fract_f32" => op(|a: f32| fractional(a.into(), 1.0 - power_of_two(-24)) as f32),
        "v_trunc_f32" => op(f32::trunc),
        "v_ceil_f32" => op(f32::ceil),
        "v_rndne_f32" => op(f32::round_ties_even),
        "v_floor_f32" => op(f32::floor),
        "v_exp_f32" => op(|a: f32| transcendental(a, exp2)),
        "v_log_f32" => op(|a: f32| transcendental(a, log2)),
        "v_rcp_f32" => op(reciprocal),
        "v_rsq_f32" => op(|a: f32| transcendental(a, |a| 1.0 / a.sqrt())),
        "v_rcp_f64" => op(f64::recip),
        "v_rsq_f64" => op(|a: f64| 1.0 / a.sqrt()),
        "v_sqrt_f32" => op(|a: f32| a.flushed().sqrt()),
        "v_sqrt_f64" => op(f64::sqrt),
        "v_sin_f32" => op(|a: f32| sine(a.into()) as f32),
        "v_cos_f32" => op(|a: f32| cosine(a.into()) as f32),
        "v_frexp_exp_i32_f64" => op(|a: f64| split_exponent(a).1),
        "v_frexp_mant_f64" => op(|a: f64| split_exponent(a).0),
        "v_fract_f64" => op(|a: f64| fractional(a, 1.0 - power_of_two(-53))),
        "v_frexp_exp_i32_f32" => op(|a: f32| split_exponent(a.into()).1),
        "v_frexp_mant_f32" => op(|a: f32| split_exponent(a.into()).0 as f32),
        "v_rcp_f16" => op(|a: Half| Half(1.0 / a.0)),
        "v_sqrt_f16" => op(|a: Half| Half(a.0.sqrt())),
        "v_rsq_f16" => op(|a: Half| Half(1.0 / a.0.sqrt())),
        "v_log_f16" => op(|a: Half| Half(log2(a.0))),
        "v_exp_f16" => op(|a: Half| Half(exp2(a.0))),
        "v_frexp_mant_f16" => op(|a: Half| Half(split_exponent(a.0).0)),
        "v_frexp_exp_i16_f16" => op(|a: Half| split_exponent(a.0).1 as i16),
        "v_floor_f16" => op(|a: Half| Half(a.0.floor())),
        "v_ceil_f16" => op(|a: Half| Half(a.0.ceil())),
        "v_trunc_f16" => op(|a: Half| Half(a.0.trunc())),
        "v_rndne_f16" => op(|a: Half| Half(a.0.round_ties_even())),
        "v_fract_f16" => op(|a: Half| Half(fractional(a.0, 1.0 - power_of_two(-11)))),
        "v_sin_f16" => op(|a: Half| Half(sine(a.0))),
        "v_cos_f16" => op(|a: Half| Half(cosine(a.0))),
        _ => return None,
    })
}

fn ternary(name: &str) -> Option<Operation> {
    Some(match name {
        "v_mad_legacy_f32" => {
            op(|a: f32, b: f32, c: f32| multiply_add(legacy_product(a.flushed(), b.flushed()), 1.0, c))
        }
        "v_mad_f32" => op(multiply_add),
        "v_cubeid_f32" => op(|x, y, z| cube(x, y, z)[0]),
        "v_cubesc_f32" => op(|x, y, z| cube(x, y, z)[1]),
        "v_cubetc_f32" => op(|x, y, z| cube(x, y, z)[2]),
        "v_cubema_f32" => op(|x, y, z| cube(x, y, z)[3]),
        "v_fma_f32" => op(f32::mul_add).rounds(Exact::MultiplyAdd),
        "v_fma_f64" => op(f64::mul_add).rounds(Exact::MultiplyAdd),
        "v_min3_f32" => op(|a: f32, b: f32, c: f32| a.smaller(b).smaller(c)),
        "v_max3_f32" => op(|a: f32, b: f32, c: f32| a.larger(b).larger(c)),
        "v_med3_f32" => op(f32::median),
        "v_div_fixup_f32" => op(f32::fix_quotient),
        "v_div_fixup_f64" => op(f64::fix_quotient),
        "v_div_scale_f32" => op(f32::scale_for_division),
        "v_div_scale_f64" => op(f64::scale_for_division),
        "v_div_fmas_f32" => op(finish_single_division),
        "v_div_fmas_f64" => op(finish_double_division),
        "v_min3_f16" => op(|a: Half, b: Half, c: Half| Half(a.0.smaller(b.0).smaller(c.0))),
        "v_max3_f16" => op(|a: Half, b: Half, c: Half| Half(a.0.larger(b.0).larger(c.0))),
        "v_med3_f16" => op(|a: Half, b: Half, c: Half| Half(a.0.median(b.0, c.0))),
        "v_mad_f16" => op(half_multiply_add),
        "v_fma_f16" => op(half_fused).rounds(Exact::MultiplyAdd),
        "v_div_fixup_f16" => op(fix_half_quotient),
        "v_pk_fma_f16" => op(packed_half_fused),
        "v_fma_dx9_zero_f32" => {
            op(|a: f32, b: f32, c: f32| if (a == 0.0) | (b == 0.0) { c } else { a.mul_add(b, c) })
        }
        "v_maxmin_f32" => op(|a: f32, b: f32, c: f32| a.larger(b).smaller(c)),
        "v_minmax_f32" => op(|a: f32, b: f32, c: f32| a.smaller(b).larger(c)),
        "v_maxmin_f16" => op(|a: Half, b: Half, c: Half| Half(a.0.larger(b.0).smaller(c.0))),
        "v_minmax_f16" => op(|a: Half, b: Half, c: Half| Half(a.0.smaller(b.0).larger(c.0))),
        "v_dot2_f32_f16" => {
            op(|a: u32, b: u32, c: f32| ((half_dot(a, b) + f64::from(c.flushed())) as f32).flushed())
        }
        "v_dot2_f32_bf16" => {
            op(|a: u32, b: u32, c: f32| ((bfloat_dot(a, b) + f64::from(c.flushed())) as f32).flushed())
        }
        "v_dot2_f16_f16" => op(|a: u32, b: u32, c: Half| Half(half_dot(a, b) + c.0)),
        "v_dot2_bf16_bf16" => {
            op(|a: u32, b: u32, c: u16| to_bfloat((bfloat_dot(a, b) + f64::from(from_bfloat(c))) as f32))
        }
        _ => return None,
    })
}

pub fn operation(name: &str) -> Option<Operation> {
    [conversion, unary, binary, ternary].into_iter().find_map(|group| group(name))
}
