//! Conversions of numbers and of pointers.

use spirv::{FPRoundingMode, Op};

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::Result;
use crate::ir::types::{BOOL, F32, F64, I16, I32, I64, Space, Type};
use crate::ir::{Binary, Cast, Predicate, Value};

impl Builder<'_, '_> {
    pub fn convert(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let (value, rounding) = (&self.operand(&mut operands)?, self.decorations.rounding);
        Ok(match op {
            Op::ConvertFToU | Op::ConvertFToS => self.float_to_integer(value, ty, op == Op::ConvertFToS),
            Op::ConvertUToF | Op::ConvertSToF => {
                self.integer_to_float(value, ty, op == Op::ConvertSToF, rounding)
            }
            Op::FConvert => self.float_to_float(value, ty, rounding),
            Op::UConvert | Op::SConvert if !self.decorations.saturated => {
                self.resize(value, ty, op == Op::SConvert)
            }
            Op::UConvert | Op::SConvert => self.saturate(value, op == Op::SConvert, ty, op == Op::SConvert),
            Op::SatConvertSToU => self.saturate(value, true, ty, false),
            Op::SatConvertUToS => self.saturate(value, false, ty, true),
            Op::ConvertFToBF16INTEL => self.float_to_bfloat16(value),
            Op::ConvertBF16ToFINTEL => self.bfloat16_to_float(value),
            Op::GenericCastToPtrExplicit => self.checked_cast(value, ty),
            _ => self.reinterpret(value, ty),
        })
    }

    /// The same bits, or the same address, in another type.
    pub fn reinterpret(&mut self, value: &Value, ty: &Type) -> Value {
        match (value.ty.space(), ty.space()) {
            (Some(Space::BuiltIn), Some(_)) => value.retyped(&ty.in_space(Space::BuiltIn)),
            (Some(_), Some(_)) => self.cast(Cast::AddrSpace, value, ty),
            (Some(_), None) if ty.width() == value.ty.width() && !ty.is_float() => {
                self.cast(Cast::PtrToInt, value, ty)
            }
            (None, Some(_)) if ty.width() == value.ty.width() && !value.ty.is_float() => {
                self.cast(Cast::IntToPtr, value, ty)
            }
            (None, None) => self.cast(Cast::Bitcast, value, ty),
            (from, _) => {
                let pointer = if from.is_some() { &value.ty } else { ty };
                let address = self.reinterpret(value, &pointer.with_scalar(I64));
                self.reinterpret(&address, ty)
            }
        }
    }

    /// Null, unless the generic pointer is into the space of `ty`.
    fn checked_cast(&mut self, pointer: &Value, ty: &Type) -> Value {
        let [is_local, is_private] = ["shared", "private"]
            .map(|space| self.call(&BOOL, &format!("llvm.amdgcn.is.{space}"), &[pointer]));
        let fits = match ty.space() {
            Some(Space::Local) => is_local,
            Some(Space::Private) => is_private,
            _ => {
                let is_other = self.binary(Binary::Or, &is_local, &is_private);
                self.with_constant(Binary::Xor, &is_other, 1)
            }
        };
        let cast = self.cast(Cast::AddrSpace, pointer, ty);
        self.select(&fits, &cast, &Value::zero(ty))
    }

    fn float_to_integer(&mut self, value: &Value, ty: &Type, signed: bool) -> Value {
        let whole = match self.decorations.rounding {
            Some(FPRoundingMode::RTE) => self.intrinsic("rint", value, &[]),
            Some(FPRoundingMode::RTP) => self.intrinsic("ceil", value, &[]),
            Some(FPRoundingMode::RTN) => self.intrinsic("floor", value, &[]),
            Some(FPRoundingMode::RTZ) | None => value.clone(),
        };
        if self.decorations.saturated {
            return self.saturate_float(&whole, ty, signed);
        }
        self.cast(if signed { Cast::FpToSi } else { Cast::FpToUi }, &whole, ty)
    }

    fn saturate_float(&mut self, value: &Value, ty: &Type, signed: bool) -> Value {
        self.call(ty, if signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" }, &[value])
    }

    /// Clamps an integer to the range of `ty`.
    pub fn saturate(&mut self, value: &Value, from_signed: bool, ty: &Type, to_signed: bool) -> Value {
        let magnitude_bits = |ty: &Type, signed| ty.bits() - u32::from(signed);
        let (has, keeps) = (magnitude_bits(&value.ty, from_signed), magnitude_bits(ty, to_signed));
        let highest = u64::MAX.checked_shr(64 - keeps.min(64)).unwrap_or(0);
        let mut clamped = value.clone();
        if has > keeps {
            let highest = self.wide_constant(highest, false, &value.ty);
            clamped = self.intrinsic(if from_signed { "smin" } else { "umin" }, &clamped, &[&highest]);
        }
        if from_signed && (has > keeps || !to_signed) {
            let lowest = self.wide_constant(if to_signed { !highest } else { 0 }, true, &value.ty);
            clamped = self.intrinsic("smax", &clamped, &[&lowest]);
        }
        self.resize(&clamped, ty, from_signed)
    }

    /// A constant of a type that may be wider than 64 bits.
    pub fn wide_constant(&mut self, bits: u64, signed: bool, ty: &Type) -> Value {
        let narrow = Value::bits(&ty.with_scalar(Type::Int(ty.bits().min(64))), bits);
        self.resize(&narrow, ty, signed)
    }

    fn integer_to_float(
        &mut self,
        value: &Value,
        ty: &Type,
        signed: bool,
        rounding: Option<FPRoundingMode>,
    ) -> Value {
        let nearest = self.cast(if signed { Cast::SiToFp } else { Cast::UiToFp }, value, ty);
        let Some(mode) = rounding.filter(|mode| *mode != FPRoundingMode::RTE) else { return nearest };
        let back = self.saturate_float(&nearest, &value.ty, signed);
        let [greater, less] =
            if signed { [Predicate::Sgt, Predicate::Slt] } else { [Predicate::Ugt, Predicate::Ult] }
                .map(|comparison| self.compare(comparison, &back, value));
        // Where the float is outside the integer's range, the way back has hidden that.
        let wide = self.cast(Cast::FpExt, &nearest, &ty.with_scalar(F64));
        let end = 2f64.powi((value.ty.bits() - u32::from(signed)) as i32);
        let past_end = self.compare(Predicate::FOge, &wide, &Value::float(&wide.ty, end));
        let before_start = self.compare(Predicate::FOlt, &wide, &Value::float(&wide.ty, -end));
        let (above, below) =
            (self.binary(Binary::Or, &greater, &past_end), self.binary(Binary::Or, &less, &before_start));
        self.round(&nearest, mode, &above, &below)
    }

    pub fn float_to_float(&mut self, value: &Value, ty: &Type, rounding: Option<FPRoundingMode>) -> Value {
        if ty.bits() > value.ty.bits() {
            return self.cast(Cast::FpExt, value, ty);
        }
        let nearest = self.cast(Cast::FpTrunc, value, ty);
        let Some(mode) = rounding.filter(|mode| *mode != FPRoundingMode::RTE) else { return nearest };
        let back = self.cast(Cast::FpExt, &nearest, &value.ty);
        let [above, below] =
            [Predicate::FOgt, Predicate::FOlt].map(|comparison| self.compare(comparison, &back, value));
        self.round(&nearest, mode, &above, &below)
    }

    /// Turns a result that was rounded to the nearest float, and so lies `above` or `below` the exact one, into one
    /// that is rounded in a direction. A float's neighbours are its bits plus and minus one.
    fn round(&mut self, nearest: &Value, mode: FPRoundingMode, above: &Value, below: &Value) -> Value {
        let (bits, is_negative) =
            (self.cast(Cast::Bitcast, nearest, &nearest.ty.as_integers()), self.is_negative(nearest));
        let [inwards, outwards] =
            [Binary::Sub, Binary::Add].map(|operation| self.with_constant(operation, &bits, 1));
        let (is_wrong, neighbour) = match mode {
            FPRoundingMode::RTP => (below.clone(), self.select(&is_negative, &inwards, &outwards)),
            FPRoundingMode::RTN => (above.clone(), self.select(&is_negative, &outwards, &inwards)),
            _ => (self.select(&is_negative, below, above), inwards),
        };
        let rounded = self.select(&is_wrong, &neighbour, &bits);
        self.cast(Cast::Bitcast, &rounded, &nearest.ty)
    }

    /// Gives the bits. It rounds to the nearest, and to even on a tie. A NaN stays one.
    pub fn float_to_bfloat16(&mut self, value: &Value) -> Value {
        let bits = self.cast(Cast::Bitcast, value, &value.ty.with_scalar(I32));
        let kept = self.with_constant(Binary::LShr, &bits, 16);
        let odd = self.with_constant(Binary::And, &kept, 1);
        let half = self.with_constant(Binary::Add, &odd, 0x7fff);
        let sum = self.binary(Binary::Add, &bits, &half);
        let (rounded, quiet) =
            (self.with_constant(Binary::LShr, &sum, 16), self.with_constant(Binary::Or, &kept, 0x40));
        let is_nan = self.compare(Predicate::FUno, value, value);
        let result = self.select(&is_nan, &quiet, &rounded);
        self.resize(&result, &value.ty.with_scalar(I16), false)
    }

    /// Takes the bits, which are the upper half of the float's.
    pub fn bfloat16_to_float(&mut self, value: &Value) -> Value {
        let ty = value.ty.with_scalar(F32);
        let wide = self.resize(value, &ty.as_integers(), false);
        let bits = self.with_constant(Binary::Shl, &wide, 16);
        self.cast(Cast::Bitcast, &bits, &ty)
    }
}
