//! The operands of instructions.

use std::rc::Rc;

use super::types::{BOOL, I32, I64, Type};
use super::{Instruction, Opcode, Symbol};

/// A parameter or an instruction's result, within its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register(pub(super) u32);

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    pub ty: Type,
    pub operand: Operand,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Register(Register),
    /// A number's bits. In a vector, every component has them.
    Bits(u64),
    /// A null pointer, or an aggregate of zeros.
    Zero,
    Undefined,
    Poison,
    Composite(Rc<[Value]>),
    /// An array of bytes.
    Bytes(Rc<[u8]>),
    /// The address of a global variable.
    Global(Symbol),
    /// A cast or an element's address, of constants.
    Expression(Rc<Instruction>),
}

impl Value {
    pub fn new(ty: &Type, operand: Operand) -> Self {
        Self { ty: ty.clone(), operand }
    }

    /// What an instruction without a result gives.
    pub fn none() -> Self {
        Self::poison(&Type::Void)
    }

    pub fn zero(ty: &Type) -> Self {
        if ty.is_integer() || ty.is_float() { Self::bits(ty, 0) } else { Self::new(ty, Operand::Zero) }
    }

    pub fn undefined(ty: &Type) -> Self {
        Self::new(ty, Operand::Undefined)
    }

    pub fn poison(ty: &Type) -> Self {
        Self::new(ty, Operand::Poison)
    }

    pub fn bool(truth: bool) -> Self {
        Self::bits(&BOOL, truth.into())
    }

    pub fn i32(number: u32) -> Self {
        Self::bits(&I32, number.into())
    }

    pub fn i64(number: u64) -> Self {
        Self::bits(&I64, number)
    }

    /// The constant that has the lowest of these bits, in every component.
    pub fn bits(ty: &Type, bits: u64) -> Self {
        Self::new(ty, Operand::Bits(bits & u64::MAX >> (64 - ty.bits().min(64))))
    }

    /// The float nearest to `number`, in every component. A half must be zero, infinite or normal.
    pub fn float(ty: &Type, number: f64) -> Self {
        let single = (number as f32).to_bits();
        let (sign, magnitude) = (single >> 16 & 0x8000, single & 0x7fff_ffff);
        Self::bits(
            ty,
            match ty.scalar() {
                // The exponent's bias falls by 112, and 13 bits of the fraction are rounded away.
                Type::Float(16) => {
                    (sign | ((magnitude.saturating_sub(112 << 23) + 0x1000) >> 13).min(0x7c00)).into()
                }
                Type::BFloat => (single >> 16).into(),
                Type::Float(32) => single.into(),
                _ => number.to_bits(),
            },
        )
    }

    pub fn expression(ty: &Type, opcode: Opcode, operands: Vec<Self>) -> Self {
        Self::new(ty, Operand::Expression(Rc::new(Instruction::new(ty, opcode, operands))))
    }

    /// The same operand, in an equal type that says more or less about what it points to.
    pub fn retyped(&self, ty: &Type) -> Self {
        Self::new(ty, self.operand.clone())
    }

    /// The bits of a constant number.
    pub fn literal(&self) -> Option<u64> {
        if let Operand::Bits(bits) = self.operand { Some(bits) } else { None }
    }

    /// A constant integer, taken to have a sign.
    pub fn signed_literal(&self) -> Option<i64> {
        let spare = 64u32.checked_sub(self.ty.bits())?;
        Some((self.literal()? << spare) as i64 >> spare)
    }

    pub fn register(&self) -> Option<Register> {
        if let Operand::Register(register) = self.operand { Some(register) } else { None }
    }
}
