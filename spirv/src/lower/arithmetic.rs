//! Arithmetic, comparisons and logic.

use spirv::Op;

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::Result;
use crate::llvm::Value;
use crate::module::types::Type;

/// An operation on two operands that is one LLVM instruction.
enum Binary {
    Integer(&'static str),
    /// It takes `nsw` and `nuw`.
    Wrapping(&'static str),
    Float(&'static str),
    Comparison(&'static str),
}

fn binary(op: Op) -> Option<Binary> {
    use Binary::*;
    Some(match op {
        Op::IAdd => Wrapping("add"),
        Op::ISub => Wrapping("sub"),
        Op::IMul => Wrapping("mul"),
        Op::ShiftLeftLogical => Wrapping("shl"),
        Op::ShiftRightLogical => Integer("lshr"),
        Op::ShiftRightArithmetic => Integer("ashr"),
        Op::UDiv => Integer("udiv"),
        Op::SDiv => Integer("sdiv"),
        Op::UMod => Integer("urem"),
        Op::SRem => Integer("srem"),
        Op::BitwiseAnd | Op::LogicalAnd => Integer("and"),
        Op::BitwiseOr | Op::LogicalOr => Integer("or"),
        Op::BitwiseXor => Integer("xor"),
        Op::FAdd => Float("fadd"),
        Op::FSub => Float("fsub"),
        Op::FMul | Op::VectorTimesScalar => Float("fmul"),
        Op::FDiv => Float("fdiv"),
        Op::IEqual | Op::LogicalEqual => Comparison("icmp eq"),
        Op::INotEqual | Op::LogicalNotEqual => Comparison("icmp ne"),
        Op::UGreaterThan => Comparison("icmp ugt"),
        Op::SGreaterThan => Comparison("icmp sgt"),
        Op::UGreaterThanEqual => Comparison("icmp uge"),
        Op::SGreaterThanEqual => Comparison("icmp sge"),
        Op::ULessThan => Comparison("icmp ult"),
        Op::SLessThan => Comparison("icmp slt"),
        Op::ULessThanEqual => Comparison("icmp ule"),
        Op::SLessThanEqual => Comparison("icmp sle"),
        Op::FOrdEqual => Comparison("fcmp oeq"),
        Op::FUnordEqual => Comparison("fcmp ueq"),
        Op::FOrdNotEqual | Op::LessOrGreater => Comparison("fcmp one"),
        Op::FUnordNotEqual => Comparison("fcmp une"),
        Op::FOrdLessThan => Comparison("fcmp olt"),
        Op::FUnordLessThan => Comparison("fcmp ult"),
        Op::FOrdGreaterThan => Comparison("fcmp ogt"),
        Op::FUnordGreaterThan => Comparison("fcmp ugt"),
        Op::FOrdLessThanEqual => Comparison("fcmp ole"),
        Op::FUnordLessThanEqual => Comparison("fcmp ule"),
        Op::FOrdGreaterThanEqual => Comparison("fcmp oge"),
        Op::FUnordGreaterThanEqual => Comparison("fcmp uge"),
        Op::Ordered => Comparison("fcmp ord"),
        Op::Unordered => Comparison("fcmp uno"),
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
    pub fn arithmetic(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Option<Value>> {
        if let Some(operation) = binary(op) {
            let [left, right] = self.take(&mut operands)?;
            return Ok(Some(self.binary_operation(operation, &left, &right)));
        }
        if let Some(class) = float_class(op) {
            let value = self.operand(&mut operands)?;
            let name = format!("llvm.is.fpclass.{}", value.ty.suffix());
            return Ok(Some(self.call(ty, &name, &[&value, &Value::i32(class)])));
        }
        Ok(Some(match op {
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
                self.select(&condition, &if_true, &if_false)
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
            _ => return Ok(None),
        }))
    }

    fn binary_operation(&mut self, operation: Binary, left: &Value, right: &Value) -> Value {
        let name = match operation {
            Binary::Comparison(comparison) => return self.compare(comparison, left, right),
            Binary::Float(name) => {
                let right = self.splat(right, &left.ty);
                return self.float(name, left, &right);
            }
            Binary::Integer(name) => name.to_owned(),
            Binary::Wrapping(name) => {
                let unsigned = if self.decorations.no_unsigned_wrap { " nuw" } else { "" };
                format!("{name}{unsigned}{}", if self.decorations.no_signed_wrap { " nsw" } else { "" })
            }
        };
        // A shift's count may have any width.
        let right = self.resize(right, &left.ty, false);
        self.binary(&name, left, &right)
    }

    fn unary(&mut self, op: Op, value: &Value) -> Value {
        match op {
            Op::SNegate => self.binary("sub", &Value::zero(&value.ty), value),
            Op::FNegate => self.emit(&value.ty, format_args!("fneg{} {value}", self.fast_math(&value.ty))),
            Op::Any => self.fold(value, |builder, left, right| builder.binary("or", left, right)),
            Op::All => self.fold(value, |builder, left, right| builder.binary("and", left, right)),
            Op::SignBitSet => self.is_negative(value),
            _ => self.with_constant("xor", value, u64::MAX),
        }
    }

    /// Whether the highest bit of an integer or a float is set.
    pub fn is_negative(&mut self, value: &Value) -> Value {
        let bits = self.cast("bitcast", value, &value.ty.as_integers());
        self.compare("icmp slt", &bits, &Value::zero(&bits.ty))
    }

    pub fn dot(&mut self, left: &Value, right: &Value) -> Value {
        let products = self.float("fmul", left, right);
        self.fold(&products, |builder, sum, next| builder.float("fadd", sum, next))
    }

    fn remainder(&mut self, op: Op, left: &Value, right: &Value) -> Result<Value> {
        // LLVM's own `frem` is not exact on AMD's GPUs.
        let (remainder, is_not_zero, add) = match op {
            Op::SMod => (self.binary("srem", left, right), "icmp ne", "add"),
            _ => (self.ocml("fmod", &left.ty, &[left.clone(), right.clone()])?, "fcmp one", "fadd"),
        };
        if op == Op::FRem {
            return Ok(remainder);
        }
        // The other two take the sign of the divisor.
        let signs = [&remainder, right].map(|value| self.is_negative(value));
        let differ = self.binary("xor", &signs[0], &signs[1]);
        let is_not_zero = self.compare(is_not_zero, &remainder, &Value::zero(&left.ty));
        let (wraps, wrapped) =
            (self.binary("and", &differ, &is_not_zero), self.binary(add, &remainder, right));
        Ok(self.select(&wraps, &wrapped, &remainder))
    }

    fn low_and_high(&mut self, op: Op, left: &Value, right: &Value) -> [Value; 2] {
        let (low, carry) = match op {
            Op::IAddCarry => {
                let sum = self.binary("add", left, right);
                let carry = self.compare("icmp ult", &sum, left);
                (sum, carry)
            }
            Op::ISubBorrow => (self.binary("sub", left, right), self.compare("icmp ult", left, right)),
            _ => {
                return [
                    self.binary("mul", left, right),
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
        let spare = self.binary("sub", &Value::bits(ty, ty.bits().into()), &count);
        let (field, if_empty) = if let Some(inserted) = inserted {
            let ones = self.binary("lshr", &Value::bits(ty, u64::MAX), &spare);
            let [mask, bits] = [ones, inserted].map(|value| self.binary("shl", &value, &offset));
            (self.select_bits(&base, &bits, &mask), base)
        } else {
            let above = self.binary("sub", &spare, &offset);
            let top = self.binary("shl", &base, &above);
            (
                self.binary(if op == Op::BitFieldSExtract { "ashr" } else { "lshr" }, &top, &spare),
                Value::zero(ty),
            )
        };
        let is_empty = self.compare("icmp eq", &count, &Value::zero(ty));
        Ok(self.select(&is_empty, &if_empty, &field))
    }
}
