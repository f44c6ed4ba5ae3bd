//! Constants. LLVM's constant expressions are few, so a function computes all but literals in its first block.

use spirv::Op;

use super::Unit;
use super::builder::Builder;
use crate::binary::{Id, Instruction, Span};
use crate::error::{Error, Result, malformed, unsupported};
use crate::ir::types::Type;
use crate::ir::{Cast, Opcode, Operand, Value};
use crate::module::{Constant, ConstantValue, Definition, MAX_DEPTH, Module};
use crate::support;

impl Unit<'_> {
    /// A constant that needs no instruction, as a variable's initialiser needs it. It lies `depth` deep in another.
    pub(super) fn constant(&mut self, id: Id, depth: usize) -> Result<Value> {
        self.count_part(depth)?;
        let module = self.module;
        let Constant { type_id, value, .. } = match module.definition(id)? {
            Definition::Constant(constant) => constant,
            Definition::Variable(_) => return self.variable_address(id),
            _ => return Err(malformed!("%{id} is no value")),
        };
        let ty = self.ty(*type_id)?;
        Ok(match value {
            ConstantValue::Scalar(bits) => Value::bits(&ty, *bits),
            ConstantValue::Null => Value::zero(&ty),
            ConstantValue::Undefined => Value::undefined(&ty),
            ConstantValue::Composite(_) if module.is_empty_array(id) => Value::zero(&ty),
            ConstantValue::Composite(members) => self.composite(&ty, members, depth)?,
            ConstantValue::Operation(span) => self.address_expression(&ty, span, depth)?,
        })
    }

    fn count_part(&mut self, depth: usize) -> Result {
        if depth > MAX_DEPTH {
            return Err(Error::Limit { what: "nested constants", limit: MAX_DEPTH });
        }
        let too_many = Error::Limit { what: "parts of constants", limit: super::CONSTANT_PARTS };
        self.constant_parts_left = self.constant_parts_left.checked_sub(1).ok_or(too_many)?;
        Ok(())
    }

    fn composite(&mut self, ty: &Type, members: &[Id], depth: usize) -> Result<Value> {
        if let Some(bytes) = self.module.bytes(ty, members) {
            (0..bytes.len()).try_for_each(|_| self.count_part(depth))?;
            return Ok(Value::new(ty, Operand::Bytes(bytes.into())));
        }
        let members = members.iter().map(|id| self.constant(*id, depth + 1)).collect::<Result<_>>()?;
        Ok(Value::new(ty, Operand::Composite(members)))
    }

    /// The operations that LLVM takes in an initialiser.
    fn address_expression(&mut self, ty: &Type, span: &Span, depth: usize) -> Result<Value> {
        let (op, mut operands) = self.module.operation(span)?;
        let first = self.constant(operands.id()?, depth + 1)?;
        let cast = |cast| Ok(Value::expression(ty, Opcode::Cast(cast), vec![first.clone()]));
        match op {
            Op::ConvertPtrToU => cast(Cast::PtrToInt),
            Op::ConvertUToPtr => cast(Cast::IntToPtr),
            Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr => Ok(cast_constant(&first, ty)),
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let pointee = self.pointee(&first.ty)?;
                let start =
                    matches!(op, Op::AccessChain | Op::InBoundsAccessChain).then(|| Ok(Value::i32(0)));
                let indices = operands.ids()?.into_iter().map(|id| self.constant(id, depth + 1));
                let indices = super::memory::indices(
                    &pointee,
                    start.into_iter().chain(indices).collect::<Result<_>>()?,
                )?;
                let opcode = Opcode::ElementPointer { pointee, in_bounds: false };
                Ok(Value::expression(ty, opcode, [vec![first], indices].concat()))
            }
            _ => Err(unsupported!("Op{op:?} in a variable's initialiser")),
        }
    }
}

pub fn cast_constant(value: &Value, to: &Type) -> Value {
    let cast = if to.is_pointer() { Cast::AddrSpace } else { Cast::Bitcast };
    if value.ty == *to {
        value.retyped(to)
    } else {
        Value::expression(to, Opcode::Cast(cast), vec![value.clone()])
    }
}

impl Module {
    /// The operation of an `OpSpecConstantOp`, and its operands.
    pub(super) fn operation(&self, span: &Span) -> Result<(Op, Instruction<'_>)> {
        let mut operands = self.instructions(span)?[0];
        let (_, _, opcode) = (operands.id()?, operands.id()?, operands.word()?);
        Ok((Op::from_u32(opcode).ok_or_else(|| support::refusal(opcode))?, operands))
    }

    /// The members of a constant array of bytes.
    pub(super) fn bytes(&self, ty: &Type, members: &[Id]) -> Option<Vec<u8>> {
        matches!(ty, Type::Array(element, _) if matches!(**element, Type::Int(8)))
            .then(|| members.iter().map(|id| self.scalar(*id).map(|byte| byte as u8)).collect())?
    }
}

impl Builder<'_, '_> {
    pub fn value(&mut self, id: Id) -> Result<Value> {
        if let Some(value) = self.values.get(&id) {
            return Ok(value.clone());
        }
        if self.unit.module.is_literal(id) {
            return self.unit.constant(id, 0);
        }
        self.unit.count_part(self.depth)?;
        self.depth += 1;
        let value = self.in_prologue(|builder| builder.compute_constant(id))?;
        self.depth -= 1;
        self.values.insert(id, value.clone());
        Ok(value)
    }

    fn compute_constant(&mut self, id: Id) -> Result<Value> {
        let module = self.unit.module;
        match module.definition(id)? {
            Definition::Variable(_) => self.variable(id),
            Definition::Constant(Constant { type_id, value: ConstantValue::Composite(members), .. }) => {
                let (ty, members) =
                    (self.unit.ty(*type_id)?, members.iter().map(|member| self.value(*member)));
                let members = members.collect::<Result<Vec<_>>>()?;
                Ok(self.assemble(&ty, members))
            }
            Definition::Constant(Constant { type_id, value: ConstantValue::Operation(span), .. }) => {
                let (ty, (op, operands)) = (self.unit.ty(*type_id)?, module.operation(span)?);
                self.compute(op, &ty, operands)
            }
            _ => Err(malformed!("%{id} is no value")),
        }
    }
}
