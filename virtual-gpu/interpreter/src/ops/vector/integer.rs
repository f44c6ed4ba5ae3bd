//! Vector operations on integers and bits.

use super::operation::{LanesBelow, Operation, op};
use crate::lanes::join;

#[inline(always)]
fn signed24(value: i32) -> i64 {
    (value << 8 >> 8).into()
}

#[inline(always)]
fn unsigned24(value: u32) -> u64 {
    (value & 0xff_ffff).into()
}

#[inline(always)]
fn saturate_i32(value: i64) -> i32 {
    value.clamp(i32::MIN.into(), i32::MAX.into()) as i32
}

#[inline(always)]
fn saturate_u32(value: u64) -> u32 {
    value.min(u32::MAX.into()) as u32
}

#[inline(always)]
fn saturate_i16(value: i32) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

#[inline(always)]
fn saturate_u16(value: u32) -> u16 {
    value.min(u16::MAX.into()) as u16
}

#[inline(always)]
pub fn pack(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

#[inline(always)]
fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

#[inline(always)]
fn min3<T: Ord>(a: T, b: T, c: T) -> T {
    a.min(b).min(c)
}

#[inline(always)]
fn max3<T: Ord>(a: T, b: T, c: T) -> T {
    a.max(b).max(c)
}

#[inline(always)]
fn add_with_carry(a: u32, b: u32, carry: bool) -> (u32, bool) {
    let partial = a.wrapping_add(b);
    let sum = partial.wrapping_add(carry.into());
    (sum, (partial < a) | (sum < partial))
}

#[inline(always)]
fn subtract_with_borrow(a: u32, b: u32, borrow: bool) -> (u32, bool) {
    (a.wrapping_sub(b).wrapping_sub(borrow.into()), (a < b) | ((a == b) & borrow))
}

/// A result with a carry, where `limit` replaces the result if there is a carry.
#[inline(always)]
fn or_limit<T>((result, carry): (T, bool), limit: T) -> (T, bool) {
    (if carry { limit } else { result }, carry)
}

/// A count of leading or trailing bits, or -1 if it took all 32.
#[inline(always)]
fn found(count: u32) -> u32 {
    if count == 32 { u32::MAX } else { count }
}

#[inline(always)]
fn low_bits(count: u32) -> u32 {
    1u32.wrapping_shl(count).wrapping_sub(1)
}

#[inline(always)]
fn signed_field(value: i32, low: u32, width: u32) -> i32 {
    let spare = width.wrapping_neg();
    if width.is_multiple_of(32) { 0 } else { value.wrapping_shr(low).wrapping_shl(spare).wrapping_shr(spare) }
}

/// The sum of `f` over the elements of `BITS` bits in `a` and `b`, with each element's shift.
#[inline(always)]
fn sum_over<const BITS: u32>(a: u32, b: u32, f: impl Fn(u32, u32, u32) -> u32) -> u32 {
    let mut sum = 0u32;
    for index in 0..32 / BITS {
        let shift = index * BITS;
        sum = sum.wrapping_add(f(a >> shift & low_bits(BITS), b >> shift & low_bits(BITS), shift));
    }
    sum
}

#[inline(always)]
fn differences<const BITS: u32>(a: u32, b: u32) -> u32 {
    sum_over::<BITS>(a, b, |a, b, _| a.abs_diff(b))
}

/// Ignores the bytes that are zero in `reference`.
#[inline(always)]
fn masked_differences(a: u32, reference: u32) -> u32 {
    sum_over::<8>(a, reference, |a, b, _| if b == 0 { 0 } else { a.abs_diff(b) })
}

/// Adds to each of the four shorts of `sums` the distance from `reference` to `bytes` moved by its position.
fn sliding(bytes: u64, reference: u32, sums: u64, distance: fn(u32, u32) -> u32) -> u64 {
    let sum = |index: u32| {
        (sums >> (16 * index)) as u16 as u32 + distance((bytes >> (8 * index)) as u32, reference)
    };
    (0..4).map(|index| u64::from(sum(index) as u16) << (16 * index)).sum()
}

#[inline(always)]
fn dot<const BITS: u32>(a: u32, b: u32, signed: [bool; 2]) -> i64 {
    let mut sum = 0;
    for index in 0..32 / BITS {
        let element = |value: u32, signed: bool| {
            let raised = value << (32 - BITS - index * BITS);
            if signed { i64::from(raised as i32 >> (32 - BITS)) } else { i64::from(raised >> (32 - BITS)) }
        };
        sum += element(a, signed[0]) * element(b, signed[1]);
    }
    sum
}

/// The dot product of elements of `BITS` bits, added to a signed third source. `A` and `B` say which are signed.
fn dot_product<const BITS: u32, const A: bool, const B: bool>(clamp: bool) -> Operation {
    match clamp {
        false => op(|a: u32, b: u32, c: i32| c.wrapping_add(dot::<BITS>(a, b, [A, B]) as i32)),
        true => op(|a: u32, b: u32, c: i32| saturate_i32(dot::<BITS>(a, b, [A, B]) + i64::from(c))),
    }
}

fn unsigned_dot_product<const BITS: u32>(clamp: bool) -> Operation {
    match clamp {
        false => dot_product::<BITS, false, false>(false),
        true => {
            op(|a: u32, b: u32, c: u32| saturate_u32(dot::<BITS>(a, b, [false; 2]) as u64 + u64::from(c)))
        }
    }
}

pub fn mixed_dot_product<const BITS: u32>(signed: [bool; 2], clamp: bool) -> Operation {
    match signed {
        [false, false] => dot_product::<BITS, false, false>(clamp),
        [false, true] => dot_product::<BITS, false, true>(clamp),
        [true, false] => dot_product::<BITS, true, false>(clamp),
        [true, true] => dot_product::<BITS, true, true>(clamp),
    }
}

#[inline(always)]
fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let byte = |index: u32| (if index & 4 == 0 { low } else { high }) >> (index % 4 * 8) & 0xff;
    sum_over::<8>(selectors, 0, |selector, _, shift| {
        let sign = (byte(selector % 4 * 2 + 1) >> 7) * 0xff;
        let constant = if selector == 12 { 0 } else { 0xff };
        let special = if selector < 12 { sign } else { constant };
        (if selector < 8 { byte(selector) } else { special }) << shift
    })
}

/// The operations that saturate when the instruction has its clamp bit.
fn saturating(name: &str) -> Option<Operation> {
    Some(match name {
        "v_mul_i32_i24" => op(|a: i32, b: i32| saturate_i32(signed24(a) * signed24(b))),
        "v_mul_u32_u24" => op(|a: u32, b: u32| saturate_u32(unsigned24(a) * unsigned24(b))),
        "v_add_co_u32" => op(|a: u32, b: u32| or_limit(add_with_carry(a, b, false), u32::MAX)),
        "v_sub_co_u32" => op(|a: u32, b: u32| or_limit(subtract_with_borrow(a, b, false), 0)),
        "v_subrev_co_u32" => op(|a: u32, b: u32| or_limit(subtract_with_borrow(b, a, false), 0)),
        "v_addc_co_u32" => op(|a: u32, b: u32, carry| or_limit(add_with_carry(a, b, carry), u32::MAX)),
        "v_subb_co_u32" => op(|a: u32, b: u32, borrow| or_limit(subtract_with_borrow(a, b, borrow), 0)),
        "v_subbrev_co_u32" => op(|a: u32, b: u32, borrow| or_limit(subtract_with_borrow(b, a, borrow), 0)),
        "v_add_u16" => op(u16::saturating_add),
        "v_sub_u16" => op(u16::saturating_sub),
        "v_subrev_u16" => op(|a: u16, b: u16| b.saturating_sub(a)),
        "v_add_u32" => op(u32::saturating_add),
        "v_sub_u32" => op(u32::saturating_sub),
        "v_subrev_u32" => op(|a: u32, b: u32| b.saturating_sub(a)),
        "v_mad_i32_i24" => {
            op(|a: i32, b: i32, c: i32| saturate_i32(signed24(a) * signed24(b) + i64::from(c)))
        }
        "v_mad_u32_u24" => {
            op(|a: u32, b: u32, c: u32| saturate_u32(unsigned24(a) * unsigned24(b) + u64::from(c)))
        }
        "v_sad_u8" => op(|a: u32, b: u32, c: u32| differences::<8>(a, b).saturating_add(c)),
        "v_sad_hi_u8" => op(|a: u32, b: u32, c: u32| (differences::<8>(a, b) << 16).saturating_add(c)),
        "v_sad_u16" => op(|a: u32, b: u32, c: u32| differences::<16>(a, b).saturating_add(c)),
        "v_sad_u32" => op(|a: u32, b: u32, c: u32| a.abs_diff(b).saturating_add(c)),
        "v_msad_u8" => op(|a: u32, b: u32, c: u32| masked_differences(a, b).saturating_add(c)),
        "v_mad_u64_u32" => {
            op(|a: u32, b: u32, c: u64| or_limit(c.overflowing_add(u64::from(a) * u64::from(b)), u64::MAX))
        }
        "v_mad_u16" => op(|a: u16, b: u16, c: u16| saturate_u16(u32::from(a) * u32::from(b) + u32::from(c))),
        "v_mad_i16" => op(|a: i16, b: i16, c: i16| saturate_i16(i32::from(a) * i32::from(b) + i32::from(c))),
        "v_mad_u32_u16" => op(|a: u16, b: u16, c: u32| c.saturating_add(u32::from(a) * u32::from(b))),
        "v_mad_i32_i16" => op(|a: i16, b: i16, c: i32| c.saturating_add(i32::from(a) * i32::from(b))),
        "v_add_i32" => op(i32::saturating_add),
        "v_sub_i32" => op(i32::saturating_sub),
        "v_add_i16" => op(i16::saturating_add),
        "v_sub_i16" => op(i16::saturating_sub),
        _ => return None,
    })
}

fn binary(name: &str) -> Option<Operation> {
    Some(match name {
        "v_cndmask_b32" => op(|a: u32, b: u32, second: bool| if second { b } else { a }),
        "v_mul_i32_i24" => op(|a: i32, b: i32| (signed24(a) * signed24(b)) as i32),
        "v_mul_hi_i32_i24" => op(|a: i32, b: i32| ((signed24(a) * signed24(b)) >> 32) as i32),
        "v_mul_u32_u24" => op(|a: u32, b: u32| (unsigned24(a) * unsigned24(b)) as u32),
        "v_mul_hi_u32_u24" => op(|a: u32, b: u32| ((unsigned24(a) * unsigned24(b)) >> 32) as u32),
        "v_min_i32" => op(i32::min),
        "v_max_i32" => op(i32::max),
        "v_min_u32" => op(u32::min),
        "v_max_u32" => op(u32::max),
        "v_lshrrev_b32" => op(|shift: u32, a: u32| a.wrapping_shr(shift)),
        "v_ashrrev_i32" => op(|shift: u32, a: i32| a.wrapping_shr(shift)),
        "v_lshlrev_b32" => op(|shift: u32, a: u32| a.wrapping_shl(shift)),
        "v_and_b32" => op(|a: u32, b: u32| a & b),
        "v_or_b32" => op(|a: u32, b: u32| a | b),
        "v_xor_b32" => op(|a: u32, b: u32| a ^ b),
        "v_add_co_u32" => op(|a: u32, b: u32| add_with_carry(a, b, false)),
        "v_sub_co_u32" => op(|a: u32, b: u32| subtract_with_borrow(a, b, false)),
        "v_subrev_co_u32" => op(|a: u32, b: u32| subtract_with_borrow(b, a, false)),
        "v_addc_co_u32" => op(add_with_carry),
        "v_subb_co_u32" => op(subtract_with_borrow),
        "v_subbrev_co_u32" => op(|a: u32, b: u32, borrow| subtract_with_borrow(b, a, borrow)),
        "v_add_u16" => op(u16::wrapping_add),
        "v_sub_u16" => op(u16::wrapping_sub),
        "v_subrev_u16" => op(|a: u16, b: u16| b.wrapping_sub(a)),
        "v_mul_lo_u16" => op(u16::wrapping_mul),
        "v_lshlrev_b16" => op(|shift: u16, a: u16| a.wrapping_shl(shift.into())),
        "v_lshrrev_b16" => op(|shift: u16, a: u16| a.wrapping_shr(shift.into())),
        "v_ashrrev_i16" => op(|shift: u16, a: i16| a.wrapping_shr(shift.into())),
        "v_max_u16" => op(u16::max),
        "v_max_i16" => op(i16::max),
        "v_min_u16" => op(u16::min),
        "v_min_i16" => op(i16::min),
        "v_add_u32" => op(u32::wrapping_add),
        "v_sub_u32" => op(u32::wrapping_sub),
        "v_subrev_u32" => op(|a: u32, b: u32| b.wrapping_sub(a)),
        "v_xnor_b32" => op(|a: u32, b: u32| !(a ^ b)),
        "v_mul_lo_u32" => op(u32::wrapping_mul),
        "v_mul_hi_u32" => op(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "v_mul_hi_i32" => op(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "v_bcnt_u32_b32" => op(|a: u32, b: u32| b.wrapping_add(a.count_ones())),
        "v_mbcnt_lo_u32_b32" => {
            op(|mask: u32, b: u32, below: LanesBelow| b.wrapping_add((mask & below.low).count_ones()))
        }
        "v_mbcnt_hi_u32_b32" => {
            op(|mask: u32, b: u32, below: LanesBelow| b.wrapping_add((mask & below.high).count_ones()))
        }
        "v_lshlrev_b64" => op(|shift: u32, a: u64| a.wrapping_shl(shift)),
        "v_lshrrev_b64" => op(|shift: u32, a: u64| a.wrapping_shr(shift)),
        "v_ashrrev_i64" => op(|shift: u32, a: i64| a.wrapping_shr(shift)),
        "v_bfm_b32" => op(|width: u32, low: u32| low_bits(width).wrapping_shl(low)),
        "v_cvt_pk_u16_u32" => op(|a: u32, b: u32| pack(saturate_u16(a), saturate_u16(b))),
        "v_cvt_pk_i16_i32" => op(|a: i32, b: i32| pack(saturate_i16(a) as u16, saturate_i16(b) as u16)),
        "v_add_i32" => op(i32::wrapping_add),
        "v_sub_i32" => op(i32::wrapping_sub),
        "v_add_i16" => op(u16::wrapping_add),
        "v_sub_i16" => op(u16::wrapping_sub),
        "v_cndmask_b16" => op(|a: u16, b: u16, second: bool| if second { b } else { a }),
        "v_and_b16" => op(|a: u16, b: u16| a & b),
        "v_or_b16" => op(|a: u16, b: u16| a | b),
        "v_xor_b16" => op(|a: u16, b: u16| a ^ b),
        _ => return None,
    })
}

fn unary(name: &str) -> Option<Operation> {
    Some(match name {
        "v_mov_b32" => op(|a: u32| a),
        "v_not_b32" => op(|a: u32| !a),
        "v_bfrev_b32" => op(u32::reverse_bits),
        "v_ffbh_u32" => op(|a: u32| found(a.leading_zeros())),
        "v_ffbl_b32" => op(|a: u32| found(a.trailing_zeros())),
        "v_ffbh_i32" => op(|a: i32| found((a ^ a >> 31).leading_zeros())),
        "v_sat_pk_u8_i16" => {
            op(|a: i32| ((a << 16 >> 16).clamp(0, 255) | (a >> 16).clamp(0, 255) << 8) as u16)
        }
        "v_mov_b16" => op(|a: u16| a),
        "v_mov_b64" => op(|a: u64| a),
        "v_not_b16" => op(|a: u16| !a),
        "v_cvt_i32_i16" => op(|a: i16| i32::from(a)),
        "v_cvt_u32_u16" => op(|a: u16| u32::from(a)),
        _ => return None,
    })
}

#[inline(always)]
fn multiply_add_16(a: u16, b: u16, c: u16) -> u16 {
    a.wrapping_mul(b).wrapping_add(c)
}

/// The carry is bit 64 of the exact sum.
#[inline(always)]
fn signed_multiply_add_64(a: i32, b: i32, c: i64) -> (i64, bool) {
    let product = i64::from(a) * i64::from(b);
    (product.wrapping_add(c), (product & c) + ((product ^ c) >> 1) < 0)
}

fn ternary(name: &str) -> Option<Operation> {
    Some(match name {
        "v_mad_i32_i24" => op(|a: i32, b: i32, c: i32| c.wrapping_add((signed24(a) * signed24(b)) as i32)),
        "v_mad_u32_u24" => {
            op(|a: u32, b: u32, c: u32| c.wrapping_add((unsigned24(a) * unsigned24(b)) as u32))
        }
        "v_bfe_u32" => op(|a: u32, low: u32, width: u32| a.wrapping_shr(low) & low_bits(width)),
        "v_bfe_i32" => op(signed_field),
        "v_bfi_b32" => op(|mask: u32, a: u32, b: u32| mask & a | !mask & b),
        "v_lerp_u8" => op(|a: u32, b: u32, c: u32| {
            sum_over::<8>(a, b, |a, b, shift| (a + b + (c >> shift & 1)) >> 1 << shift)
        }),
        // The counts of these two have 16 bits, so `op_sel` can take them from the high half of a register.
        "v_alignbit_b32" => op(|high: u32, low: u32, bits: u16| (join(low, high) >> (bits % 32)) as u32),
        "v_alignbyte_b32" => {
            op(|high: u32, low: u32, bytes: u16| (join(low, high) >> (bytes % 4 * 8)) as u32)
        }
        "v_min3_i32" => op(min3::<i32>),
        "v_min3_u32" => op(min3::<u32>),
        "v_max3_i32" => op(max3::<i32>),
        "v_max3_u32" => op(max3::<u32>),
        "v_med3_i32" => op(median::<i32>),
        "v_med3_u32" => op(median::<u32>),
        "v_sad_u8" => op(|a: u32, b: u32, c: u32| differences::<8>(a, b).wrapping_add(c)),
        "v_sad_hi_u8" => op(|a: u32, b: u32, c: u32| (differences::<8>(a, b) << 16).wrapping_add(c)),
        "v_sad_u16" => op(|a: u32, b: u32, c: u32| differences::<16>(a, b).wrapping_add(c)),
        "v_sad_u32" => op(|a: u32, b: u32, c: u32| a.abs_diff(b).wrapping_add(c)),
        "v_msad_u8" => op(|a: u32, b: u32, c: u32| masked_differences(a, b).wrapping_add(c)),
        "v_qsad_pk_u16_u8" => op(|a: u64, b: u32, c: u64| sliding(a, b, c, differences::<8>)),
        "v_mqsad_pk_u16_u8" => op(|a: u64, b: u32, c: u64| sliding(a, b, c, masked_differences)),
        "v_mad_u64_u32" => op(|a: u32, b: u32, c: u64| {
            let sum = c.wrapping_add(u64::from(a) * u64::from(b));
            (sum, sum < c)
        }),
        "v_mad_i64_i32" => op(signed_multiply_add_64),
        "v_perm_b32" => op(permute_bytes),
        "v_mad_u32_u16" => op(|a: u16, b: u16, c: u32| c.wrapping_add(u32::from(a) * u32::from(b))),
        "v_mad_i32_i16" => op(|a: i16, b: i16, c: i32| c.wrapping_add(i32::from(a) * i32::from(b))),
        "v_xad_u32" => op(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "v_min3_i16" => op(min3::<i16>),
        "v_min3_u16" => op(min3::<u16>),
        "v_max3_i16" => op(max3::<i16>),
        "v_max3_u16" => op(max3::<u16>),
        "v_med3_i16" => op(median::<i16>),
        "v_med3_u16" => op(median::<u16>),
        "v_lshl_add_u32" => op(|a: u32, shift: u32, c: u32| a.wrapping_shl(shift).wrapping_add(c)),
        "v_add_lshl_u32" => op(|a: u32, b: u32, shift: u32| a.wrapping_add(b).wrapping_shl(shift)),
        "v_add3_u32" => op(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "v_lshl_or_b32" => op(|a: u32, shift: u32, c: u32| a.wrapping_shl(shift) | c),
        "v_and_or_b32" => op(|a: u32, b: u32, c: u32| a & b | c),
        "v_or3_b32" => op(|a: u32, b: u32, c: u32| a | b | c),
        "v_mad_u16" => op(multiply_add_16),
        "v_mad_i16" => op(multiply_add_16),
        "v_xor3_b32" => op(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "v_lshl_add_u64" => op(|a: u64, shift: u32, c: u64| (a << (shift % 8)).wrapping_add(c)),
        "v_maxmin_u32" => op(|a: u32, b: u32, c: u32| a.max(b).min(c)),
        "v_minmax_u32" => op(|a: u32, b: u32, c: u32| a.min(b).max(c)),
        "v_maxmin_i32" => op(|a: i32, b: i32, c: i32| a.max(b).min(c)),
        "v_minmax_i32" => op(|a: i32, b: i32, c: i32| a.min(b).max(c)),
        _ => return None,
    })
}

/// With `clamp`, an operation that can saturate does.
pub fn operation(name: &str, clamp: bool) -> Option<Operation> {
    Some(match name {
        "v_dot2_i32_i16" => dot_product::<16, true, true>(clamp),
        "v_dot4_i32_i8" => dot_product::<8, true, true>(clamp),
        "v_dot8_i32_i4" => dot_product::<4, true, true>(clamp),
        "v_dot2_u32_u16" => unsigned_dot_product::<16>(clamp),
        "v_dot4_u32_u8" => unsigned_dot_product::<8>(clamp),
        "v_dot8_u32_u4" => unsigned_dot_product::<4>(clamp),
        _ => {
            let wrapping = || [unary, binary, ternary].into_iter().find_map(|group| group(name));
            return saturating(name).filter(|_| clamp).or_else(wrapping);
        }
    })
}
