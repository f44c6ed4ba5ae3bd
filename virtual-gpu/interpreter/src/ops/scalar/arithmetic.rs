//! Scalar arithmetic and comparisons.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use crate::instruction::ScalarOperands;
use crate::ops::action::Action;
use crate::ops::operand::{Kind, Scalar};
use crate::wave::{EXEC, M0, Wave};

/// A type that scalar registers hold.
trait Word: Copy + Default + PartialEq + 'static {
    const KIND: Kind;
    fn read(operand: Scalar, wave: &Wave) -> Self;
    fn write(self, register: u8, wave: &mut Wave);
}

macro_rules! words {
    ($($type:ty: $kind:ident, $read:ident, $write:ident;)*) => {$(
        impl Word for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn read(operand: Scalar, wave: &Wave) -> Self {
                operand.$read(wave) as Self
            }

            #[inline(always)]
            fn write(self, register: u8, wave: &mut Wave) {
                wave.$write(register, self as _);
            }
        }
    )*};
}

words! {
    u32: Unsigned32, read, set_scalar;
    i32: Signed32, read, set_scalar;
    u64: Unsigned64, read_pair, set_pair;
    i64: Signed64, read_pair, set_pair;
}

/// A function that a handler can hold.
trait Shared: Send + Sync + 'static {}
impl<T: Send + Sync + 'static> Shared for T {}

/// Builds handlers from what an instruction computes.
#[derive(Clone, Copy)]
struct Builder(ScalarOperands);

impl Builder {
    fn source<T: Word>(self, index: usize) -> Option<Scalar> {
        Scalar::new(self.0.sources[index], T::KIND)
    }

    /// Two sources, and SCC in and out.
    fn flagged<A: Word, B: Word, R: Word>(
        self,
        f: impl Fn(A, B, bool) -> (R, bool) + Shared,
    ) -> Option<Action> {
        let (a, b, destination) = (self.source::<A>(0)?, self.source::<B>(1)?, self.0.destination);
        Some(Action::compute(move |wave| {
            let (result, scc) = f(A::read(a, wave), B::read(b, wave), wave.scc);
            result.write(destination, wave);
            wave.scc = scc;
        }))
    }

    /// Two sources. SCC stays.
    fn plain<A: Word, B: Word, R: Word>(self, f: impl Fn(A, B) -> R + Shared) -> Option<Action> {
        self.flagged(move |a, b, scc| (f(a, b), scc))
    }

    /// Two sources. SCC says whether the result is not zero.
    fn tested<A: Word, B: Word, R: Word>(self, f: impl Fn(A, B) -> R + Shared) -> Option<Action> {
        self.flagged(move |a, b, _| with_test(f(a, b)))
    }

    /// One source, the destination's old value, and SCC in and out.
    fn update<A: Word, R: Word>(self, f: impl Fn(A, R, bool) -> (R, bool) + Shared) -> Option<Action> {
        let (a, destination) = (self.source::<A>(0)?, self.0.destination);
        Some(Action::compute(move |wave| {
            let (result, scc) = f(A::read(a, wave), R::read(Scalar::Register(destination), wave), wave.scc);
            result.write(destination, wave);
            wave.scc = scc;
        }))
    }

    fn unary<A: Word, R: Word>(self, f: impl Fn(A) -> R + Shared) -> Option<Action> {
        self.update(move |a, _, scc| (f(a), scc))
    }

    fn unary_tested<A: Word, R: Word>(self, f: impl Fn(A) -> R + Shared) -> Option<Action> {
        self.update(move |a, _, _| with_test(f(a)))
    }

    /// Sets EXEC to `f(source, EXEC)`. The destination gets the old mask if `save`, else the new one.
    fn exec<T: Word>(self, save: bool, f: impl Fn(T, T) -> T + Shared) -> Option<Action> {
        let (a, destination) = (self.source::<T>(0)?, self.0.destination);
        Some(Action::compute(move |wave| {
            let old = T::read(Scalar::Register(EXEC), wave);
            let new = f(T::read(a, wave), old);
            if save { old } else { new }.write(destination, wave);
            new.write(EXEC, wave);
            wave.scc = new != T::default();
        }))
    }

    /// For a name such as `and_saveexec` or `andn2_wrexec`.
    fn exec_named<T>(self, name: &str) -> Option<Action>
    where
        T: Word + Not<Output = T> + BitAnd<Output = T> + BitOr<Output = T> + BitXor<Output = T>,
    {
        let save = name.ends_with("_saveexec");
        match name.strip_suffix("_saveexec").or(name.strip_suffix("_wrexec"))? {
            "s_and" => self.exec(save, |a: T, exec| a & exec),
            "s_or" => self.exec(save, |a: T, exec| a | exec),
            "s_xor" => self.exec(save, |a: T, exec| a ^ exec),
            "s_andn1" => self.exec(save, |a: T, exec| !a & exec),
            "s_orn1" => self.exec(save, |a: T, exec| !a | exec),
            "s_andn2" => self.exec(save, |a: T, exec| a & !exec),
            "s_orn2" => self.exec(save, |a: T, exec| a | !exec),
            "s_nand" => self.exec(save, |a: T, exec| !(a & exec)),
            "s_nor" => self.exec(save, |a: T, exec| !(a | exec)),
            "s_xnor" => self.exec(save, |a: T, exec| !(a ^ exec)),
            _ => None,
        }
    }

    /// Moves between registers. `offsets` gives those of the source and the destination from M0.
    fn relative_move<T: Word>(self, offsets: fn(u32) -> [u32; 2]) -> Option<Action> {
        let (a, destination) = (self.source::<T>(0)?, self.0.destination);
        Some(Action::compute(move |wave| {
            let [from, to] = offsets(wave.scalar(M0));
            let shifted = |register: u8, offset: u32| register.wrapping_add(offset as u8);
            let a = if let Scalar::Register(register) = a {
                Scalar::Register(shifted(register, from))
            } else {
                a
            };
            T::read(a, wave).write(shifted(destination, to), wave);
        }))
    }

    fn shift_and_add(self, shift: u32) -> Option<Action> {
        self.flagged(move |a: u32, b: u32, _| with_carry((wide(a) << shift) + wide(b)))
    }

    fn compare<A: Word, B: Word>(self, f: impl Fn(A, B) -> bool + Shared) -> Option<Action> {
        let (a, b) = (self.source::<A>(0)?, self.source::<B>(1)?);
        Some(Action::compute(move |wave| wave.scc = f(A::read(a, wave), B::read(b, wave))))
    }
}

fn with_test<R: Word>(result: R) -> (R, bool) {
    (result, result != R::default())
}

fn with_carry(sum: u64) -> (u32, bool) {
    (sum as u32, sum >> 32 != 0)
}

fn wide(value: impl Into<u64>) -> u64 {
    value.into()
}

/// The bit field of `value` that `field` gives, with its width in bits 16 to 22, moved to the top.
/// Also returns how far down it belongs.
fn raised_field(value: u64, field: u32) -> (u64, u32) {
    match 64u32.saturating_sub(field >> 16 & 0x7f) {
        64 => (0, 0),
        spare => (value << spare, spare),
    }
}

fn unsigned_field(shifted: u64, field: u32) -> u64 {
    let (raised, spare) = raised_field(shifted, field);
    raised >> spare
}

fn signed_field(shifted: i64, field: u32) -> i64 {
    let (raised, spare) = raised_field(shifted as u64, field);
    raised as i64 >> spare
}

/// A count of leading or trailing bits, or -1 if it reached `limit`.
fn found(count: u32, limit: u32) -> u32 {
    if count == limit { u32::MAX } else { count }
}

/// The lowest bit of each group of four says whether any of the group is set.
fn any_in_quads(mask: u64) -> u64 {
    (mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111
}

fn quad_mask(mask: u64) -> u64 {
    (0..16).map(|quad| (any_in_quads(mask) >> (4 * quad) & 1) << quad).sum()
}

fn binary(name: &str, s: Builder) -> Option<Action> {
    match name {
        "s_add_u32" => s.flagged(|a: u32, b: u32, _| a.overflowing_add(b)),
        "s_sub_u32" => s.flagged(|a: u32, b: u32, _| a.overflowing_sub(b)),
        "s_add_i32" => s.flagged(|a: i32, b: i32, _| a.overflowing_add(b)),
        "s_sub_i32" => s.flagged(|a: i32, b: i32, _| a.overflowing_sub(b)),
        "s_addc_u32" => s.flagged(|a: u32, b: u32, c| with_carry(wide(a) + wide(b) + wide(c))),
        "s_subb_u32" => s.flagged(|a: u32, b: u32, c| with_carry(wide(a).wrapping_sub(wide(b) + wide(c)))),
        "s_min_i32" => s.flagged(|a: i32, b: i32, _| (a.min(b), a < b)),
        "s_min_u32" => s.flagged(|a: u32, b: u32, _| (a.min(b), a < b)),
        "s_max_i32" => s.flagged(|a: i32, b: i32, _| (a.max(b), a > b)),
        "s_max_u32" => s.flagged(|a: u32, b: u32, _| (a.max(b), a > b)),
        "s_cselect_b32" => s.flagged(|a: u32, b: u32, scc| (if scc { a } else { b }, scc)),
        "s_cselect_b64" => s.flagged(|a: u64, b: u64, scc| (if scc { a } else { b }, scc)),
        "s_and_b32" => s.tested(|a: u32, b: u32| a & b),
        "s_and_b64" => s.tested(|a: u64, b: u64| a & b),
        "s_or_b32" => s.tested(|a: u32, b: u32| a | b),
        "s_or_b64" => s.tested(|a: u64, b: u64| a | b),
        "s_xor_b32" => s.tested(|a: u32, b: u32| a ^ b),
        "s_xor_b64" => s.tested(|a: u64, b: u64| a ^ b),
        "s_andn2_b32" => s.tested(|a: u32, b: u32| a & !b),
        "s_andn2_b64" => s.tested(|a: u64, b: u64| a & !b),
        "s_orn2_b32" => s.tested(|a: u32, b: u32| a | !b),
        "s_orn2_b64" => s.tested(|a: u64, b: u64| a | !b),
        "s_nand_b32" => s.tested(|a: u32, b: u32| !(a & b)),
        "s_nand_b64" => s.tested(|a: u64, b: u64| !(a & b)),
        "s_nor_b32" => s.tested(|a: u32, b: u32| !(a | b)),
        "s_nor_b64" => s.tested(|a: u64, b: u64| !(a | b)),
        "s_xnor_b32" => s.tested(|a: u32, b: u32| !(a ^ b)),
        "s_xnor_b64" => s.tested(|a: u64, b: u64| !(a ^ b)),
        "s_lshl_b32" => s.tested(u32::wrapping_shl),
        "s_lshl_b64" => s.tested(u64::wrapping_shl),
        "s_lshr_b32" => s.tested(u32::wrapping_shr),
        "s_lshr_b64" => s.tested(u64::wrapping_shr),
        "s_ashr_i32" => s.tested(i32::wrapping_shr),
        "s_ashr_i64" => s.tested(i64::wrapping_shr),
        "s_bfm_b32" => s.plain(|width: u32, low: u32| (1u32.wrapping_shl(width) - 1).wrapping_shl(low)),
        "s_bfm_b64" => s.plain(|width: u32, low: u32| (1u64.wrapping_shl(width) - 1).wrapping_shl(low)),
        "s_add_nc_u64" => s.plain(u64::wrapping_add),
        "s_sub_nc_u64" => s.plain(u64::wrapping_sub),
        "s_mul_u64" => s.plain(u64::wrapping_mul),
        "s_mul_i32" => s.plain(i32::wrapping_mul),
        "s_bfe_u32" => s.tested(|a: u32, b: u32| unsigned_field(a.wrapping_shr(b).into(), b) as u32),
        "s_bfe_i32" => s.tested(|a: i32, b: u32| signed_field(a.wrapping_shr(b).into(), b) as i32),
        "s_bfe_u64" => s.tested(|a: u64, b: u32| unsigned_field(a.wrapping_shr(b), b)),
        "s_bfe_i64" => s.tested(|a: i64, b: u32| signed_field(a.wrapping_shr(b), b)),
        "s_absdiff_i32" => s.tested(|a: i32, b: i32| a.wrapping_sub(b).wrapping_abs()),
        "s_mul_hi_u32" => s.plain(|a: u32, b: u32| ((wide(a) * wide(b)) >> 32) as u32),
        "s_mul_hi_i32" => s.plain(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "s_lshl1_add_u32" => s.shift_and_add(1),
        "s_lshl2_add_u32" => s.shift_and_add(2),
        "s_lshl3_add_u32" => s.shift_and_add(3),
        "s_lshl4_add_u32" => s.shift_and_add(4),
        "s_pack_ll_b32_b16" => s.plain(|a: u32, b: u32| a & 0xffff | b << 16),
        "s_pack_lh_b32_b16" => s.plain(|a: u32, b: u32| a & 0xffff | b & !0xffff),
        "s_pack_hl_b32_b16" => s.plain(|a: u32, b: u32| a >> 16 | b << 16),
        "s_pack_hh_b32_b16" => s.plain(|a: u32, b: u32| a >> 16 | b & !0xffff),
        _ => None,
    }
}

fn unary(name: &str, s: Builder) -> Option<Action> {
    match name {
        "s_mov_b32" => s.unary(|a: u32| a),
        "s_mov_b64" => s.unary(|a: u64| a),
        "s_cmov_b32" => s.update(|a: u32, old, scc| (if scc { a } else { old }, scc)),
        "s_cmov_b64" => s.update(|a: u64, old, scc| (if scc { a } else { old }, scc)),
        "s_not_b32" => s.unary_tested(|a: u32| !a),
        "s_not_b64" => s.unary_tested(|a: u64| !a),
        "s_wqm_b32" => s.unary_tested(|a: u32| any_in_quads(a.into()) as u32 * 15),
        "s_wqm_b64" => s.unary_tested(|a: u64| any_in_quads(a) * 15),
        "s_brev_b32" => s.unary(u32::reverse_bits),
        "s_brev_b64" => s.unary(u64::reverse_bits),
        "s_bcnt0_i32_b32" => s.unary_tested(u32::count_zeros),
        "s_bcnt0_i32_b64" => s.unary_tested(u64::count_zeros),
        "s_bcnt1_i32_b32" => s.unary_tested(u32::count_ones),
        "s_bcnt1_i32_b64" => s.unary_tested(u64::count_ones),
        "s_ff0_i32_b32" => s.unary(|a: u32| found(a.trailing_ones(), 32)),
        "s_ff0_i32_b64" => s.unary(|a: u64| found(a.trailing_ones(), 64)),
        "s_ff1_i32_b32" => s.unary(|a: u32| found(a.trailing_zeros(), 32)),
        "s_ff1_i32_b64" => s.unary(|a: u64| found(a.trailing_zeros(), 64)),
        "s_flbit_i32_b32" => s.unary(|a: u32| found(a.leading_zeros(), 32)),
        "s_flbit_i32_b64" => s.unary(|a: u64| found(a.leading_zeros(), 64)),
        "s_flbit_i32" => s.unary(|a: i32| found((a ^ a >> 31).leading_zeros(), 32)),
        "s_flbit_i32_i64" => s.unary(|a: i64| found((a ^ a >> 63).leading_zeros(), 64)),
        "s_sext_i32_i8" => s.unary(|a: i32| i32::from(a as i8)),
        "s_sext_i32_i16" => s.unary(|a: i32| i32::from(a as i16)),
        "s_bitset0_b32" => s.update(|bit: u32, old: u32, scc| (old & !1u32.wrapping_shl(bit), scc)),
        "s_bitset0_b64" => s.update(|bit: u32, old: u64, scc| (old & !1u64.wrapping_shl(bit), scc)),
        "s_bitset1_b32" => s.update(|bit: u32, old: u32, scc| (old | 1u32.wrapping_shl(bit), scc)),
        "s_bitset1_b64" => s.update(|bit: u32, old: u64, scc| (old | 1u64.wrapping_shl(bit), scc)),
        "s_quadmask_b32" => s.unary_tested(|a: u32| quad_mask(a.into()) as u32),
        "s_quadmask_b64" => s.unary_tested(quad_mask),
        "s_movrels_b32" => s.relative_move::<u32>(|m0| [m0, 0]),
        "s_movrels_b64" => s.relative_move::<u64>(|m0| [m0, 0]),
        "s_movreld_b32" => s.relative_move::<u32>(|m0| [0, m0]),
        "s_movreld_b64" => s.relative_move::<u64>(|m0| [0, m0]),
        "s_movrelsd_2_b32" => s.relative_move::<u32>(|m0| [m0, m0 >> 16]),
        "s_abs_i32" => s.unary_tested(i32::wrapping_abs),
        "s_bitreplicate_b64_b32" => {
            s.unary(|a: u32| (0..32).map(|bit| (wide(a >> bit & 1) * 3) << (2 * bit)).sum::<u64>())
        }
        _ => None,
    }
}

fn comparison(name: &str, s: Builder) -> Option<Action> {
    match name {
        "s_cmp_eq_i32" => s.compare(|a: i32, b: i32| a == b),
        "s_cmp_lg_i32" => s.compare(|a: i32, b: i32| a != b),
        "s_cmp_gt_i32" => s.compare(|a: i32, b: i32| a > b),
        "s_cmp_ge_i32" => s.compare(|a: i32, b: i32| a >= b),
        "s_cmp_lt_i32" => s.compare(|a: i32, b: i32| a < b),
        "s_cmp_le_i32" => s.compare(|a: i32, b: i32| a <= b),
        "s_cmp_eq_u32" => s.compare(|a: u32, b: u32| a == b),
        "s_cmp_lg_u32" => s.compare(|a: u32, b: u32| a != b),
        "s_cmp_gt_u32" => s.compare(|a: u32, b: u32| a > b),
        "s_cmp_ge_u32" => s.compare(|a: u32, b: u32| a >= b),
        "s_cmp_lt_u32" => s.compare(|a: u32, b: u32| a < b),
        "s_cmp_le_u32" => s.compare(|a: u32, b: u32| a <= b),
        "s_bitcmp0_b32" => s.compare(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "s_bitcmp1_b32" => s.compare(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        "s_bitcmp0_b64" => s.compare(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0),
        "s_bitcmp1_b64" => s.compare(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1),
        "s_cmp_eq_u64" => s.compare(|a: u64, b: u64| a == b),
        "s_cmp_lg_u64" => s.compare(|a: u64, b: u64| a != b),
        _ => None,
    }
}

pub fn action(name: &str, operands: ScalarOperands) -> Option<Action> {
    let builder = Builder(operands);
    (binary(name, builder).or_else(|| unary(name, builder)).or_else(|| comparison(name, builder)))
        .or_else(|| builder.exec_named::<u32>(name.strip_suffix("_b32")?))
        .or_else(|| builder.exec_named::<u64>(name.strip_suffix("_b64")?))
}
