//! Vector operations on floating-point numbers.

use super::integer::pack;
use super::math::{cosine, cube, exp2, log2, sine, two_over_pi_segment};
use super::operation::{Form, Operation, Unflushed, op};
use super::real::{
    Half, Real, fractional, power_of_two, scale, scale_narrow, split_exponent, to_i32, to_u32,
};
use super::rounding::{Exact, scaled_multiply_add};
use super::{VOP1, VOP2};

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

pub fn half_dot_product() -> Operation {
    op(|a: u32, b: u32, c: f32| {
        let (a, b) = (halves(a), halves(b));
        ((a[0] * b[0] + a[1] * b[1] + f64::from(c.flushed())) as f32).flushed()
    })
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

fn vop2(opcode: u32) -> Option<(&'static str, Operation)> {
    Some(match opcode {
        1 => ("v_add_f32", op(|a: f32, b: f32| a + b).rounds(Exact::Add)),
        2 => ("v_sub_f32", op(|a: f32, b: f32| a - b).rounds(Exact::Subtract)),
        3 => ("v_subrev_f32", op(|a: f32, b: f32| b - a).rounds(Exact::ReverseSubtract)),
        4 => ("v_fmac_f64", op(f64::mul_add).rounds(Exact::MultiplyAdd).form(Form::Accumulate)),
        5 => ("v_mul_f32", op(|a: f32, b: f32| a * b).rounds(Exact::Multiply)),
        10 => ("v_min_f32", op(f32::smaller)),
        11 => ("v_max_f32", op(f32::larger)),
        22 => ("v_mac_f32", op(multiply_add).form(Form::Accumulate)),
        23 => ("v_madmk_f32", op(multiply_add).form(Form::LiteralFactor)),
        24 => ("v_madak_f32", op(multiply_add).form(Form::LiteralAddend)),
        31 => ("v_add_f16", op(|a: Half, b: Half| Half(a.0 + b.0)).rounds(Exact::Add)),
        32 => ("v_sub_f16", op(|a: Half, b: Half| Half(a.0 - b.0)).rounds(Exact::Subtract)),
        33 => ("v_subrev_f16", op(|a: Half, b: Half| Half(b.0 - a.0)).rounds(Exact::ReverseSubtract)),
        34 => ("v_mul_f16", op(|a: Half, b: Half| Half(a.0 * b.0)).rounds(Exact::Multiply)),
        35 => ("v_mac_f16", op(half_multiply_add).form(Form::Accumulate)),
        36 => ("v_madmk_f16", op(half_multiply_add).form(Form::LiteralFactor)),
        37 => ("v_madak_f16", op(half_multiply_add).form(Form::LiteralAddend)),
        45 => ("v_max_f16", op(|a: Half, b: Half| Half(a.0.larger(b.0)))),
        46 => ("v_min_f16", op(|a: Half, b: Half| Half(a.0.smaller(b.0)))),
        51 => (
            "v_ldexp_f16",
            op(|a: Half, exponent: i16| Half(scale_narrow(a.0, exponent.into()))).rounds(Exact::Scale),
        ),
        55 => ("v_dot2c_f32_f16", half_dot_product().form(Form::Accumulate)),
        59 => ("v_fmac_f32", op(f32::mul_add).rounds(Exact::MultiplyAdd).form(Form::Accumulate)),
        60 => ("v_pk_fmac_f16", op(packed_half_fused).form(Form::Accumulate)),
        _ => return None,
    })
}

fn conversion(opcode: u32) -> Option<(&'static str, Operation)> {
    Some(match opcode {
        3 => ("v_cvt_i32_f64", op(to_i32)),
        4 => ("v_cvt_f64_i32", op(|a: i32| f64::from(a))),
        5 => ("v_cvt_f32_i32", op(|a: i32| a as f32).rounds(Exact::Convert)),
        6 => ("v_cvt_f32_u32", op(|a: u32| a as f32).rounds(Exact::Convert)),
        7 => ("v_cvt_u32_f32", op(|a: f32| to_u32(a.into()))),
        8 => ("v_cvt_i32_f32", op(|a: f32| to_i32(a.into()))),
        10 => ("v_cvt_f16_f32", op(|a: f32| Half(a.into())).rounds(Exact::Convert)),
        11 => ("v_cvt_f32_f16", op(|a: Half| a.0 as f32)),
        12 => ("v_cvt_rpi_i32_f32", op(|a: f32| to_i32((f64::from(a) + 0.5).floor()))),
        13 => ("v_cvt_flr_i32_f32", op(|a: f32| to_i32(a.floor().into()))),
        14 => ("v_cvt_off_f32_i4", op(|a: i32| (a << 28 >> 28) as f32 / 16.0)),
        15 => ("v_cvt_f32_f64", op(|a: f64| a as f32).rounds(Exact::Convert)),
        16 => ("v_cvt_f64_f32", op(|a: f32| f64::from(a))),
        17 => ("v_cvt_f32_ubyte0", op(|a: u32| f32::from(a as u8))),
        18 => ("v_cvt_f32_ubyte1", op(|a: u32| f32::from((a >> 8) as u8))),
        19 => ("v_cvt_f32_ubyte2", op(|a: u32| f32::from((a >> 16) as u8))),
        20 => ("v_cvt_f32_ubyte3", op(|a: u32| f32::from((a >> 24) as u8))),
        21 => ("v_cvt_u32_f64", op(to_u32)),
        22 => ("v_cvt_f64_u32", op(|a: u32| f64::from(a))),
        57 => ("v_cvt_f16_u16", op(|a: u16| Half(a.into())).rounds(Exact::Convert)),
        58 => ("v_cvt_f16_i16", op(|a: i16| Half(a.into())).rounds(Exact::Convert)),
        59 => ("v_cvt_u16_f16", op(|a: Half| to_i32(a.0).clamp(0, u16::MAX.into()) as u16)),
        60 => ("v_cvt_i16_f16", op(|a: Half| to_i32(a.0).clamp(i16::MIN.into(), i16::MAX.into()) as i16)),
        77 => ("v_cvt_norm_i16_f16", op(|a: Half| signed_norm(a.0))),
        78 => ("v_cvt_norm_u16_f16", op(|a: Half| unsigned_norm(a.0))),
        _ => return None,
    })
}

fn vop1(opcode: u32) -> Option<(&'static str, Operation)> {
    let (exp, log) = (|a: f32| transcendental(a, exp2), |a: f32| transcendental(a, log2));
    Some(match opcode {
        23 => ("v_trunc_f64", op(f64::trunc)),
        24 => ("v_ceil_f64", op(f64::ceil)),
        25 => ("v_rndne_f64", op(f64::round_ties_even)),
        26 => ("v_floor_f64", op(f64::floor)),
        27 => ("v_fract_f32", op(|a: f32| fractional(a.into(), 1.0 - power_of_two(-24)) as f32)),
        28 => ("v_trunc_f32", op(f32::trunc)),
        29 => ("v_ceil_f32", op(f32::ceil)),
        30 => ("v_rndne_f32", op(f32::round_ties_even)),
        31 => ("v_floor_f32", op(f32::floor)),
        32 => ("v_exp_f32", op(exp)),
        33 => ("v_log_f32", op(log)),
        34 => ("v_rcp_f32", op(reciprocal)),
        35 => ("v_rcp_iflag_f32", op(reciprocal)),
        36 => ("v_rsq_f32", op(|a: f32| transcendental(a, |a| 1.0 / a.sqrt()))),
        37 => ("v_rcp_f64", op(f64::recip)),
        38 => ("v_rsq_f64", op(|a: f64| 1.0 / a.sqrt())),
        39 => ("v_sqrt_f32", op(|a: f32| a.flushed().sqrt())),
        40 => ("v_sqrt_f64", op(f64::sqrt)),
        41 => ("v_sin_f32", op(|a: f32| sine(a.into()) as f32)),
        42 => ("v_cos_f32", op(|a: f32| cosine(a.into()) as f32)),
        48 => ("v_frexp_exp_i32_f64", op(|a: f64| split_exponent(a).1)),
        49 => ("v_frexp_mant_f64", op(|a: f64| split_exponent(a).0)),
        50 => ("v_fract_f64", op(|a: f64| fractional(a, 1.0 - power_of_two(-53)))),
        51 => ("v_frexp_exp_i32_f32", op(|a: f32| split_exponent(a.into()).1)),
        52 => ("v_frexp_mant_f32", op(|a: f32| split_exponent(a.into()).0 as f32)),
        61 => ("v_rcp_f16", op(|a: Half| Half(1.0 / a.0))),
        62 => ("v_sqrt_f16", op(|a: Half| Half(a.0.sqrt()))),
        63 => ("v_rsq_f16", op(|a: Half| Half(1.0 / a.0.sqrt()))),
        64 => ("v_log_f16", op(|a: Half| Half(log2(a.0)))),
        65 => ("v_exp_f16", op(|a: Half| Half(exp2(a.0)))),
        66 => ("v_frexp_mant_f16", op(|a: Half| Half(split_exponent(a.0).0))),
        67 => ("v_frexp_exp_i16_f16", op(|a: Half| split_exponent(a.0).1 as i16)),
        68 => ("v_floor_f16", op(|a: Half| Half(a.0.floor()))),
        69 => ("v_ceil_f16", op(|a: Half| Half(a.0.ceil()))),
        70 => ("v_trunc_f16", op(|a: Half| Half(a.0.trunc()))),
        71 => ("v_rndne_f16", op(|a: Half| Half(a.0.round_ties_even()))),
        72 => ("v_fract_f16", op(|a: Half| Half(fractional(a.0, 1.0 - power_of_two(-11))))),
        73 => ("v_sin_f16", op(|a: Half| Half(sine(a.0)))),
        74 => ("v_cos_f16", op(|a: Half| Half(cosine(a.0)))),
        75 => ("v_exp_legacy_f32", op(exp)),
        76 => ("v_log_legacy_f32", op(log)),
        _ => return conversion(opcode),
    })
}

fn vop3(opcode: u32) -> Option<(&'static str, Operation)> {
    Some(match opcode {
        448 => (
            "v_mad_legacy_f32",
            op(|a: f32, b: f32, c: f32| multiply_add(legacy_product(a.flushed(), b.flushed()), 1.0, c)),
        ),
        449 => ("v_mad_f32", op(multiply_add)),
        452 => ("v_cubeid_f32", op(|x, y, z| cube(x, y, z)[0])),
        453 => ("v_cubesc_f32", op(|x, y, z| cube(x, y, z)[1])),
        454 => ("v_cubetc_f32", op(|x, y, z| cube(x, y, z)[2])),
        455 => ("v_cubema_f32", op(|x, y, z| cube(x, y, z)[3])),
        459 => ("v_fma_f32", op(f32::mul_add).rounds(Exact::MultiplyAdd)),
        460 => ("v_fma_f64", op(f64::mul_add).rounds(Exact::MultiplyAdd)),
        464 => ("v_min3_f32", op(|a: f32, b: f32, c: f32| a.smaller(b).smaller(c))),
        467 => ("v_max3_f32", op(|a: f32, b: f32, c: f32| a.larger(b).larger(c))),
        470 => ("v_med3_f32", op(f32::median)),
        477 => ("v_cvt_pk_u8_f32", op(insert_byte)),
        478 => ("v_div_fixup_f32", op(f32::fix_quotient)),
        479 => ("v_div_fixup_f64", op(f64::fix_quotient)),
        480 => ("v_div_scale_f32", op(f32::scale_for_division)),
        481 => ("v_div_scale_f64", op(f64::scale_for_division)),
        482 => ("v_div_fmas_f32", op(finish_single_division)),
        483 => ("v_div_fmas_f64", op(finish_double_division)),
        490 => ("v_mad_legacy_f16", op(half_multiply_add)),
        494 => ("v_fma_legacy_f16", op(half_fused).rounds(Exact::MultiplyAdd)),
        495 => ("v_div_fixup_legacy_f16", op(fix_half_quotient)),
        496 => ("v_cvt_pkaccum_u8_f32", op(insert_byte).form(Form::Accumulate)),
        500 => ("v_min3_f16", op(|a: Half, b: Half, c: Half| Half(a.0.smaller(b.0).smaller(c.0)))),
        503 => ("v_max3_f16", op(|a: Half, b: Half, c: Half| Half(a.0.larger(b.0).larger(c.0)))),
        506 => ("v_med3_f16", op(|a: Half, b: Half, c: Half| Half(a.0.median(b.0, c.0)))),
        515 => ("v_mad_f16", op(half_multiply_add)),
        518 => ("v_fma_f16", op(half_fused).rounds(Exact::MultiplyAdd)),
        519 => ("v_div_fixup_f16", op(fix_half_quotient)),
        640 => ("v_add_f64", op(|a: f64, b: f64| a + b).rounds(Exact::Add)),
        641 => ("v_mul_f64", op(|a: f64, b: f64| a * b).rounds(Exact::Multiply)),
        642 => ("v_min_f64", op(f64::smaller)),
        643 => ("v_max_f64", op(f64::larger)),
        644 => ("v_ldexp_f64", op(scale).rounds(Exact::Scale)),
        648 => (
            "v_ldexp_f32",
            op(|a: f32, exponent: i32| scale_narrow(a.into(), exponent) as f32).rounds(Exact::Scale),
        ),
        658 => ("v_trig_preop_f64", op(two_over_pi_segment)),
        660 => {
            ("v_cvt_pknorm_i16_f32", op(|a: f32, b: f32| pack(signed_norm(a.into()), signed_norm(b.into()))))
        }
        661 => (
            "v_cvt_pknorm_u16_f32",
            op(|a: f32, b: f32| pack(unsigned_norm(a.into()), unsigned_norm(b.into()))),
        ),
        662 => (
            "v_cvt_pkrtz_f16_f32",
            op(|a: f32, b: f32| {
                pack(Half::truncating(a.into()).to_bits(), Half::truncating(b.into()).to_bits())
            }),
        ),
        665 => ("v_cvt_pknorm_i16_f16", op(|a: Half, b: Half| pack(signed_norm(a.0), signed_norm(b.0)))),
        666 => ("v_cvt_pknorm_u16_f16", op(|a: Half, b: Half| pack(unsigned_norm(a.0), unsigned_norm(b.0)))),
        672 => ("v_pack_b32_f16", op(|a: Half, b: Half| pack(a.to_bits(), b.to_bits()))),
        673 => ("v_mul_legacy_f32", op(legacy_product)),
        _ => return None,
    })
}

/// The floating-point operation with this opcode, which is not a comparison's.
pub fn operation(opcode: u32) -> Option<(&'static str, Operation)> {
    vop2(opcode - VOP2).or_else(|| vop1(opcode.checked_sub(VOP1)?)).or_else(|| vop3(opcode))
}
