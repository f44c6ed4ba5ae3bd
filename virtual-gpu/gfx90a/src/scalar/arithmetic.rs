//! SOP1, SOP2 and SOPC.

use crate::decode::{Action, Encoding, Instruction};
use crate::operand::{Kind, Scalar};
use crate::wave::{EXEC, M0, Mode, Wave};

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
struct Operands(Encoding);

impl Operands {
    fn source<T: Word>(self, index: u32) -> Option<Scalar> {
        Scalar::decode(self.0.field(8 * index, 8), T::KIND, Some(self.0.literal()))
    }

    fn destination(self) -> u8 {
        self.0.field(16, 7) as u8
    }

    /// Two sources, and SCC in and out.
    fn flagged<A: Word, B: Word, R: Word>(
        self,
        f: impl Fn(A, B, bool) -> (R, bool) + Shared,
    ) -> Option<Action> {
        let (a, b, destination) = (self.source::<A>(0)?, self.source::<B>(1)?, self.destination());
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
        let (a, destination) = (self.source::<A>(0)?, self.destination());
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
    fn exec(self, save: bool, f: impl Fn(u64, u64) -> u64 + Shared) -> Option<Action> {
        let (a, destination) = (self.source::<u64>(0)?, self.destination());
        Some(Action::compute(move |wave| {
            let old = wave.exec();
            let new = f(a.read_pair(wave), old);
            wave.set_pair(destination, if save { old } else { new });
            wave.set_pair(EXEC, new);
            wave.scc = new != 0;
        }))
    }

    /// Moves between registers, adding M0 to the source's number or else the destination's.
    fn relative_move<T: Word>(self, relative_source: bool) -> Option<Action> {
        let (a, destination) = (self.source::<T>(0)?, self.destination());
        Some(Action::compute(move |wave| {
            let offset = wave.scalar(M0) as u8;
            let shifted = |register: u8| register.wrapping_add(offset) % 128;
            match a {
                Scalar::Register(register) if relative_source => {
                    T::read(Scalar::Register(shifted(register)), wave).write(destination, wave);
                }
                _ => T::read(a, wave).write(shifted(destination), wave),
            }
        }))
    }

    fn jump(self, link: bool) -> Option<Action> {
        let (target, destination) = (self.source::<u64>(0)?, self.destination());
        Some(Action::control(move |wave| {
            let target = target.read_pair(wave);
            if link {
                wave.set_pair(destination, wave.pc);
            }
            wave.pc = target;
        }))
    }

    fn compare<A: Word, B: Word>(self, f: impl Fn(A, B) -> bool + Shared) -> Option<Action> {
        let (a, b) = (self.source::<A>(0)?, self.source::<B>(1)?);
        Some(Action::compute(move |wave| wave.scc = f(A::read(a, wave), B::read(b, wave))))
    }

    /// Sets the register index in M0, and with `operands` turns indexing on for them.
    fn set_index(self, operands: Option<u32>) -> Option<Action> {
        let index = self.source::<u32>(0)?;
        Some(Action::compute(move |wave| {
            let mut m0 = wave.scalar(M0) & !0xff | index.read(wave) & 0xff;
            if let Some(operands) = operands {
                m0 = m0 & !0xf000 | operands << 12;
                wave.mode.0 |= Mode::INDEXED_REGISTERS;
            }
            wave.set_scalar(M0, m0);
        }))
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

pub fn sop2(encoding: Encoding) -> Option<Instruction> {
    let s = Operands(encoding);
    let opcode = encoding.field(23, 7);
    let (name, action) = match opcode {
        0 => ("s_add_u32", s.flagged(|a: u32, b: u32, _| a.overflowing_add(b))),
        1 => ("s_sub_u32", s.flagged(|a: u32, b: u32, _| a.overflowing_sub(b))),
        2 => ("s_add_i32", s.flagged(|a: i32, b: i32, _| a.overflowing_add(b))),
        3 => ("s_sub_i32", s.flagged(|a: i32, b: i32, _| a.overflowing_sub(b))),
        4 => ("s_addc_u32", s.flagged(|a: u32, b: u32, c| with_carry(wide(a) + wide(b) + wide(c)))),
        5 => {
            ("s_subb_u32", s.flagged(|a: u32, b: u32, c| with_carry(wide(a).wrapping_sub(wide(b) + wide(c)))))
        }
        6 => ("s_min_i32", s.flagged(|a: i32, b: i32, _| (a.min(b), a < b))),
        7 => ("s_min_u32", s.flagged(|a: u32, b: u32, _| (a.min(b), a < b))),
        8 => ("s_max_i32", s.flagged(|a: i32, b: i32, _| (a.max(b), a > b))),
        9 => ("s_max_u32", s.flagged(|a: u32, b: u32, _| (a.max(b), a > b))),
        10 => ("s_cselect_b32", s.flagged(|a: u32, b: u32, scc| (if scc { a } else { b }, scc))),
        11 => ("s_cselect_b64", s.flagged(|a: u64, b: u64, scc| (if scc { a } else { b }, scc))),
        12 => ("s_and_b32", s.tested(|a: u32, b: u32| a & b)),
        13 => ("s_and_b64", s.tested(|a: u64, b: u64| a & b)),
        14 => ("s_or_b32", s.tested(|a: u32, b: u32| a | b)),
        15 => ("s_or_b64", s.tested(|a: u64, b: u64| a | b)),
        16 => ("s_xor_b32", s.tested(|a: u32, b: u32| a ^ b)),
        17 => ("s_xor_b64", s.tested(|a: u64, b: u64| a ^ b)),
        18 => ("s_andn2_b32", s.tested(|a: u32, b: u32| a & !b)),
        19 => ("s_andn2_b64", s.tested(|a: u64, b: u64| a & !b)),
        20 => ("s_orn2_b32", s.tested(|a: u32, b: u32| a | !b)),
        21 => ("s_orn2_b64", s.tested(|a: u64, b: u64| a | !b)),
        22 => ("s_nand_b32", s.tested(|a: u32, b: u32| !(a & b))),
        23 => ("s_nand_b64", s.tested(|a: u64, b: u64| !(a & b))),
        24 => ("s_nor_b32", s.tested(|a: u32, b: u32| !(a | b))),
        25 => ("s_nor_b64", s.tested(|a: u64, b: u64| !(a | b))),
        26 => ("s_xnor_b32", s.tested(|a: u32, b: u32| !(a ^ b))),
        27 => ("s_xnor_b64", s.tested(|a: u64, b: u64| !(a ^ b))),
        28 => ("s_lshl_b32", s.tested(u32::wrapping_shl)),
        29 => ("s_lshl_b64", s.tested(u64::wrapping_shl)),
        30 => ("s_lshr_b32", s.tested(u32::wrapping_shr)),
        31 => ("s_lshr_b64", s.tested(u64::wrapping_shr)),
        32 => ("s_ashr_i32", s.tested(i32::wrapping_shr)),
        33 => ("s_ashr_i64", s.tested(i64::wrapping_shr)),
        34 => ("s_bfm_b32", s.plain(|width: u32, low: u32| (1u32.wrapping_shl(width) - 1).wrapping_shl(low))),
        35 => ("s_bfm_b64", s.plain(|width: u32, low: u32| (1u64.wrapping_shl(width) - 1).wrapping_shl(low))),
        36 => ("s_mul_i32", s.plain(i32::wrapping_mul)),
        37 => ("s_bfe_u32", s.tested(|a: u32, b: u32| unsigned_field(a.wrapping_shr(b).into(), b) as u32)),
        38 => ("s_bfe_i32", s.tested(|a: i32, b: u32| signed_field(a.wrapping_shr(b).into(), b) as i32)),
        39 => ("s_bfe_u64", s.tested(|a: u64, b: u32| unsigned_field(a.wrapping_shr(b), b))),
        40 => ("s_bfe_i64", s.tested(|a: i64, b: u32| signed_field(a.wrapping_shr(b), b))),
        41 => ("s_cbranch_g_fork", None),
        42 => ("s_absdiff_i32", s.tested(|a: i32, b: i32| a.wrapping_sub(b).wrapping_abs())),
        43 => ("s_rfe_restore_b64", None),
        44 => ("s_mul_hi_u32", s.plain(|a: u32, b: u32| ((wide(a) * wide(b)) >> 32) as u32)),
        45 => ("s_mul_hi_i32", s.plain(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32)),
        46..=49 => {
            let shift = opcode - 45;
            let action = s.flagged(move |a: u32, b: u32, _| with_carry((wide(a) << shift) + wide(b)));
            return Instruction::new(format!("s_lshl{shift}_add_u32"), action);
        }
        50 => ("s_pack_ll_b32_b16", s.plain(|a: u32, b: u32| a & 0xffff | b << 16)),
        51 => ("s_pack_lh_b32_b16", s.plain(|a: u32, b: u32| a & 0xffff | b & !0xffff)),
        52 => ("s_pack_hh_b32_b16", s.plain(|a: u32, b: u32| a >> 16 | b & !0xffff)),
        _ => return None,
    };
    Instruction::new(name, action)
}

pub fn sop1(encoding: Encoding) -> Option<Instruction> {
    let s = Operands(encoding);
    let (name, action) = match encoding.field(8, 8) {
        0 => ("s_mov_b32", s.unary(|a: u32| a)),
        1 => ("s_mov_b64", s.unary(|a: u64| a)),
        2 => ("s_cmov_b32", s.update(|a: u32, old, scc| (if scc { a } else { old }, scc))),
        3 => ("s_cmov_b64", s.update(|a: u64, old, scc| (if scc { a } else { old }, scc))),
        4 => ("s_not_b32", s.unary_tested(|a: u32| !a)),
        5 => ("s_not_b64", s.unary_tested(|a: u64| !a)),
        6 => ("s_wqm_b32", s.unary_tested(|a: u32| any_in_quads(a.into()) as u32 * 15)),
        7 => ("s_wqm_b64", s.unary_tested(|a: u64| any_in_quads(a) * 15)),
        8 => ("s_brev_b32", s.unary(u32::reverse_bits)),
        9 => ("s_brev_b64", s.unary(u64::reverse_bits)),
        10 => ("s_bcnt0_i32_b32", s.unary_tested(u32::count_zeros)),
        11 => ("s_bcnt0_i32_b64", s.unary_tested(u64::count_zeros)),
        12 => ("s_bcnt1_i32_b32", s.unary_tested(u32::count_ones)),
        13 => ("s_bcnt1_i32_b64", s.unary_tested(u64::count_ones)),
        14 => ("s_ff0_i32_b32", s.unary(|a: u32| found(a.trailing_ones(), 32))),
        15 => ("s_ff0_i32_b64", s.unary(|a: u64| found(a.trailing_ones(), 64))),
        16 => ("s_ff1_i32_b32", s.unary(|a: u32| found(a.trailing_zeros(), 32))),
        17 => ("s_ff1_i32_b64", s.unary(|a: u64| found(a.trailing_zeros(), 64))),
        18 => ("s_flbit_i32_b32", s.unary(|a: u32| found(a.leading_zeros(), 32))),
        19 => ("s_flbit_i32_b64", s.unary(|a: u64| found(a.leading_zeros(), 64))),
        20 => ("s_flbit_i32", s.unary(|a: i32| found((a ^ a >> 31).leading_zeros(), 32))),
        21 => ("s_flbit_i32_i64", s.unary(|a: i64| found((a ^ a >> 63).leading_zeros(), 64))),
        22 => ("s_sext_i32_i8", s.unary(|a: i32| i32::from(a as i8))),
        23 => ("s_sext_i32_i16", s.unary(|a: i32| i32::from(a as i16))),
        24 => ("s_bitset0_b32", s.update(|bit: u32, old: u32, scc| (old & !1u32.wrapping_shl(bit), scc))),
        25 => ("s_bitset0_b64", s.update(|bit: u32, old: u64, scc| (old & !1u64.wrapping_shl(bit), scc))),
        26 => ("s_bitset1_b32", s.update(|bit: u32, old: u32, scc| (old | 1u32.wrapping_shl(bit), scc))),
        27 => ("s_bitset1_b64", s.update(|bit: u32, old: u64, scc| (old | 1u64.wrapping_shl(bit), scc))),
        28 => {
            let (destination, next) = (s.destination(), encoding.next());
            ("s_getpc_b64", Some(Action::compute(move |wave| wave.set_pair(destination, next))))
        }
        29 => ("s_setpc_b64", s.jump(false)),
        30 => ("s_swappc_b64", s.jump(true)),
        31 => ("s_rfe_b64", None),
        32 => ("s_and_saveexec_b64", s.exec(true, |a, exec| a & exec)),
        33 => ("s_or_saveexec_b64", s.exec(true, |a, exec| a | exec)),
        34 => ("s_xor_saveexec_b64", s.exec(true, |a, exec| a ^ exec)),
        35 => ("s_andn2_saveexec_b64", s.exec(true, |a, exec| a & !exec)),
        36 => ("s_orn2_saveexec_b64", s.exec(true, |a, exec| a | !exec)),
        37 => ("s_nand_saveexec_b64", s.exec(true, |a, exec| !(a & exec))),
        38 => ("s_nor_saveexec_b64", s.exec(true, |a, exec| !(a | exec))),
        39 => ("s_xnor_saveexec_b64", s.exec(true, |a, exec| !(a ^ exec))),
        40 => ("s_quadmask_b32", s.unary_tested(|a: u32| quad_mask(a.into()) as u32)),
        41 => ("s_quadmask_b64", s.unary_tested(quad_mask)),
        42 => ("s_movrels_b32", s.relative_move::<u32>(true)),
        43 => ("s_movrels_b64", s.relative_move::<u64>(true)),
        44 => ("s_movreld_b32", s.relative_move::<u32>(false)),
        45 => ("s_movreld_b64", s.relative_move::<u64>(false)),
        46 => ("s_cbranch_join", None),
        48 => ("s_abs_i32", s.unary_tested(i32::wrapping_abs)),
        50 => ("s_set_gpr_idx_idx", s.set_index(None)),
        51 => ("s_andn1_saveexec_b64", s.exec(true, |a, exec| !a & exec)),
        52 => ("s_orn1_saveexec_b64", s.exec(true, |a, exec| !a | exec)),
        53 => ("s_andn1_wrexec_b64", s.exec(false, |a, exec| !a & exec)),
        54 => ("s_andn2_wrexec_b64", s.exec(false, |a, exec| a & !exec)),
        55 => (
            "s_bitreplicate_b64_b32",
            s.unary(|a: u32| (0..32).map(|bit| (wide(a >> bit & 1) * 3) << (2 * bit)).sum::<u64>()),
        ),
        _ => return None,
    };
    Instruction::new(name, action)
}

pub fn sopc(encoding: Encoding) -> Option<Instruction> {
    let s = Operands(encoding);
    let (name, action) = match encoding.field(16, 7) {
        0 => ("s_cmp_eq_i32", s.compare(|a: i32, b: i32| a == b)),
        1 => ("s_cmp_lg_i32", s.compare(|a: i32, b: i32| a != b)),
        2 => ("s_cmp_gt_i32", s.compare(|a: i32, b: i32| a > b)),
        3 => ("s_cmp_ge_i32", s.compare(|a: i32, b: i32| a >= b)),
        4 => ("s_cmp_lt_i32", s.compare(|a: i32, b: i32| a < b)),
        5 => ("s_cmp_le_i32", s.compare(|a: i32, b: i32| a <= b)),
        6 => ("s_cmp_eq_u32", s.compare(|a: u32, b: u32| a == b)),
        7 => ("s_cmp_lg_u32", s.compare(|a: u32, b: u32| a != b)),
        8 => ("s_cmp_gt_u32", s.compare(|a: u32, b: u32| a > b)),
        9 => ("s_cmp_ge_u32", s.compare(|a: u32, b: u32| a >= b)),
        10 => ("s_cmp_lt_u32", s.compare(|a: u32, b: u32| a < b)),
        11 => ("s_cmp_le_u32", s.compare(|a: u32, b: u32| a <= b)),
        12 => ("s_bitcmp0_b32", s.compare(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 0)),
        13 => ("s_bitcmp1_b32", s.compare(|a: u32, bit: u32| a.wrapping_shr(bit) & 1 == 1)),
        14 => ("s_bitcmp0_b64", s.compare(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 0)),
        15 => ("s_bitcmp1_b64", s.compare(|a: u64, bit: u32| a.wrapping_shr(bit) & 1 == 1)),
        16 => ("s_setvskip", None),
        17 => ("s_set_gpr_idx_on", s.set_index(Some(encoding.field(8, 4)))),
        18 => ("s_cmp_eq_u64", s.compare(|a: u64, b: u64| a == b)),
        19 => ("s_cmp_lg_u64", s.compare(|a: u64, b: u64| a != b)),
        _ => return None,
    };
    Instruction::new(name, action)
}
