//! Arithmetic, comparisons and logic.

use spirv::Op;

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::Result;
use crate::ir::types::Type;
use crate::ir::{Binary, Cast, Flags, Opcode, Predicate, Value};
use crate::support;

/// An operation on two operands that is one instruction of the IR.
enum Simple {
    Operation(Binary),
    Comparison(Predicate),
}

fn simple(op: Op) -> Option<Simple> {
    use Simple::*;
    Some(match op {
        Op::IAdd => Operation(Binary::Add),
        Op::ISub => Operation(Binary::Sub),
        Op::IMul => Operation(Binary::Mul),
        Op::ShiftLeftLogical => Operation(Binary::Shl),
        Op::ShiftRightLogical => Operation(Binary::LShr),
        Op::ShiftRightArithmetic => Operation(Binary::AShr),
        Op::UDiv => Operation(Binary::UDiv),
        Op::SDiv => Operation(Binary::SDiv),
        Op::UMod => Operation(Binary::URem),
        Op::SRem => Operation(Binary::SRem),
        Op::BitwiseAnd | Op::LogicalAnd => Operation(Binary::And),
        Op::BitwiseOr | Op::LogicalOr => Operation(Binary::Or),
        Op::BitwiseXor => Operation(Binary::Xor),
        Op::FAdd => Operation(Binary::FAdd),
        Op::FSub => Operation(Binary::FSub),
        Op::FMul | Op::VectorTimesScalar => Operation(Binary::FMul),
        Op::FDiv => Operation(Binary::FDiv),
        Op::IEqual | Op::LogicalEqual => Comparison(Predicate::Eq),
        Op::INotEqual | Op::LogicalNotEqual => Comparison(Predicate::Ne),
        Op::UGreaterThan => Comparison(Predicate::Ugt),
        Op::SGreaterThan => Comparison(Predicate::Sgt),
        Op::UGreaterThanEqual => Comparison(Predicate::Uge),
        Op::SGreaterThanEqual => Comparison(Predicate::Sge),
        Op::ULessThan => Comparison(Predicate::Ult),
        Op::SLessThan => Comparison(Predicate::Slt),
        Op::ULessThanEqual => Comparison(Predicate::Ule),
        Op::SLessThanEqual => Comparison(Predicate::Sle),
        Op::FOrdEqual => Comparison(Predicate::FOeq),
        Op::FUnordEqual => Comparison(Predicate::FUeq),
        Op::FOrdNotEqual | Op::LessOrGreater => Comparison(Predicate::FOne),
        Op::FUnordNotEqual => Comparison(Predicate::FUne),
        Op::FOrdLessThan => Comparison(Predicate::FOlt),
        Op::FUnordLessThan => Comparison(Predicate::FUlt),
        Op::FOrdGreaterThan => Comparison(Predicate::FOgt),
        Op::FUnordGreaterThan => Comparison(Predicate::FUgt),
        Op::FOrdLessThanEqual => Comparison(Predicate::FOle),
        Op::FUnordLessThanEqual => Comparison(Predicate::FUle),
        Op::FOrdGreaterThanEqual => Comparison(Predicate::FOge),
        Op::FUnordGreaterThanEqual => Comparison(Predicate::FUge),
        Op::Ordered => Comparison(Predicate::FOrd),
        Op::Unordered => Comparison(Predicate::FUno),
        _ => return None,
    })
}

/// The bits that `llvm.is.fpclass` tests.
fn float_class(op: Op) -> Option<u32> {
    match op {
        Op::IsNan => Some(0x003),
        Op::IsInf => Some(0x204),
        Op::IsFinite => Some(0x1f8),
        Op::IsNormal => Some(0x108),
        _ => None,
    }
}

impl Builder<'_, '_> {
    pub fn arithmetic(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        if let Some(operation) = simple(op) {
            let [left, right] = self.take(&mut operands)?;
            return Ok(self.simple_operation(operation, &left, &right));
        }
        if let Some(class) = float_class(op) {
            let value = self.operand(&mut operands)?;
            return Ok(self.call(ty, "llvm.is.fpclass", &[&value, &Value::i32(class)]));
        }
        Ok(match op {
            Op::SNegate | Op::FNegate | Op::Not | Op::LogicalNot | Op::Any | Op::All | Op::SignBitSet => {
                let value = self.operand(&mut operands)?;
                self.unary(op, &value)
            }
            Op::BitCount | Op::BitReverse => {
                let value = self.operand(&mut operands)?;
                let result =
                    self.intrinsic(if op == Op::BitCount { "ctpop" } else { "bitreverse" }, &value, &[]);
                self.resize(&result, ty, false)
            }
            Op::Select => {
                let [condition, if_true, if_false] = self.take(&mut operands)?;
                self.repair_saturating_sum([&condition, &if_true, &if_false])
                    .unwrap_or_else(|| self.select(&condition, &if_true, &if_false))
            }
            Op::ExpectKHR => self.operand(&mut operands)?,
            Op::ArithmeticFenceEXT => {
                let value = self.operand(&mut operands)?;
                self.intrinsic("arithmetic.fence", &value, &[])
            }
            Op::FmaKHR => {
                let [left, right, addend] = self.take(&mut operands)?;
                self.intrinsic("fma", &left, &[&right, &addend])
            }
            Op::Dot => {
                let [left, right] = self.take(&mut operands)?;
                self.dot(&left, &right)
            }
            Op::FRem | Op::FMod | Op::SMod => {
                let [left, right] = self.take(&mut operands)?;
                self.remainder(op, &left, &right)?
            }
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => {
                let [left, right] = self.take(&mut operands)?;
                let parts = self.low_and_high(op, &left, &right);
                self.assemble(ty, parts)
            }
            Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract => {
                self.bit_field(op, ty, operands)?
            }
            _ => return Err(support::refusal(op as u32)),
        })
    }

    fn simple_operation(&mut self, simple: Simple, left: &Value, right: &Value) -> Value {
        match simple {
            Simple::Comparison(predicate) => self.compare(predicate, left, right),
            Simple::Operation(Binary::Or) if left.ty == right.ty => self.or(left, right),
            Simple::Operation(Binary::FSub) => self.subtract(left, right),
            Simple::Operation(operation) if operation.is_float() => {
                let right = self.splat(right, &left.ty);
                self.float(operation, left, &right)
            }
            Simple::Operation(operation @ (Binary::UDiv | Binary::URem)) => {
                let dividend = self.hide_sign_bits(left, right);
                self.binary(operation, &dividend, right)
            }
            Simple::Operation(operation) => {
                let mut flags = Flags::empty();
                flags.set(Flags::NO_UNSIGNED_WRAP, operation.can_wrap() && self.decorations.no_unsigned_wrap);
                flags.set(Flags::NO_SIGNED_WRAP, operation.can_wrap() && self.decorations.no_signed_wrap);
                // A shift's count may have any width.
                let right = self.resize(right, &left.ty, false);
                self.binary_with(flags, operation, left, &right)
            }
        }
    }

    fn unary(&mut self, op: Op, value: &Value) -> Value {
        match op {
            Op::SNegate => self.binary(Binary::Sub, &Value::zero(&value.ty), value),
            Op::FNegate => self.code.emit(&value.ty, Opcode::Negate, self.fast_math(&value.ty), &[value]),
            Op::Any => self.fold(value, |builder, left, right| builder.binary(Binary::Or, left, right)),
            Op::All => self.fold(value, |builder, left, right| builder.binary(Binary::And, left, right)),
            Op::SignBitSet => self.is_negative(value),
            _ => self.with_constant(Binary::Xor, value, u64::MAX),
        }
    }

    /// Whether the highest bit of an integer or a float is set.
    pub fn is_negative(&mut self, value: &Value) -> Value {
        let bits = self.cast(Cast::Bitcast, value, &value.ty.as_integers());
        self.compare(Predicate::Slt, &bits, &Value::zero(&bits.ty))
    }

    pub fn dot(&mut self, left: &Value, right: &Value) -> Value {
        let products = self.float(Binary::FMul, left, right);
        self.fold(&products, |builder, sum, next| builder.float(Binary::FAdd, sum, next))
    }

    fn remainder(&mut self, op: Op, left: &Value, right: &Value) -> Result<Value> {
        // LLVM's own `frem` is not exact on AMD's GPUs.
        let (remainder, is_not_zero, add) = match op {
            Op::SMod => (self.binary(Binary::SRem, left, right), Predicate::Ne, Binary::Add),
            _ => {
                (self.ocml("fmod", &left.ty, &[left.clone(), right.clone()])?, Predicate::FOne, Binary::FAdd)
            }
        };
        if op == Op::FRem {
            return Ok(remainder);
        }
        // The other two take the sign of the divisor.
        let signs = [&remainder, right].map(|value| self.is_negative(value));
        let differ = self.binary(Binary::Xor, &signs[0], &signs[1]);
        let is_not_zero = self.compare(is_not_zero, &remainder, &Value::zero(&left.ty));
        let (wraps, wrapped) =
            (self.binary(Binary::And, &differ, &is_not_zero), self.binary(add, &remainder, right));
        Ok(self.select(&wraps, &wrapped, &remainder))
    }

    fn low_and_high(&mut self, op: Op, left: &Value, right: &Value) -> [Value; 2] {
        let (low, carry) = match op {
            Op::IAddCarry => {
                let sum = self.binary(Binary::Add, left, right);
                let carry = self.compare(Predicate::Ult, &sum, left);
                (sum, carry)
            }
            Op::ISubBorrow => {
                (self.binary(Binary::Sub, left, right), self.compare(Predicate::Ult, left, right))
            }
            _ => {
                return [
                    self.binary(Binary::Mul, left, right),
                    self.multiply_high(left, right, op == Op::SMulExtended),
                ];
            }
        };
        [low, self.resize(&carry, &left.ty, false)]
    }

    fn bit_field(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let base = self.operand(&mut operands)?;
        let inserted = (op == Op::BitFieldInsert).then(|| self.operand(&mut operands)).transpose()?;
        let [offset, count] = self.take(&mut operands)?.map(|number| {
            let number = self.resize(&number, ty.scalar(), false);
            self.splat(&number, ty)
        });
        let spare = self.binary(Binary::Sub, &Value::bits(ty, ty.bits().into()), &count);
        let (field, if_empty) = if let Some(inserted) = inserted {
            let ones = self.binary(Binary::LShr, &Value::bits(ty, u64::MAX), &spare);
            let [mask, bits] = [ones, inserted].map(|value| self.binary(Binary::Shl, &value, &offset));
            (self.select_bits(&base, &bits, &mask), base)
        } else {
            let above = self.binary(Binary::Sub, &spare, &offset);
            let top = self.binary(Binary::Shl, &base, &above);
            (
                self.binary(
                    if op == Op::BitFieldSExtract { Binary::AShr } else { Binary::LShr },
                    &top,
                    &spare,
                ),
                Value::zero(ty),
            )
        };
        let is_empty = self.compare(Predicate::Eq, &count, &Value::zero(ty));
        Ok(self.select(&is_empty, &if_empty, &field))
    }
}
