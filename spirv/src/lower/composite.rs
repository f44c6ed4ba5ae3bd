//! Vectors, arrays and structures as values.

use spirv::Op;

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::{Result, malformed};
use crate::ir::types::Type;
use crate::ir::{Opcode, Value};
use crate::module::MAX_DEPTH;
use crate::support;

/// In a shuffle, a component that has no source.
const UNDEFINED: u32 = u32::MAX;

impl Builder<'_, '_> {
    pub fn composite(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        Ok(match op {
            Op::Undef => Value::undefined(ty),
            Op::CopyObject | Op::CopyLogical => self.operand(&mut operands)?,
            Op::CompositeConstruct => {
                let mut members = self.operands(operands)?;
                if ty.is_vector() {
                    let components = |part| {
                        let part = self.keep_negative_zeros(part);
                        self.components(&part)
                    };
                    members = members.into_iter().flat_map(components).collect();
                }
                self.assemble(ty, members)
            }
            Op::CompositeExtract => {
                let whole = self.operand(&mut operands)?;
                let member =
                    operands.words().iter().try_fold(whole, |outer, index| self.member(&outer, *index))?;
                member.retyped(ty)
            }
            Op::CompositeInsert => {
                let [member, whole] = self.take(&mut operands)?.map(|part| self.keep_negative_zeros(part));
                let path = operands.words();
                if path.len() > MAX_DEPTH {
                    return Err(malformed!("a member is {} levels deep", path.len()));
                }
                self.replace_member(&whole, &path, member)?
            }
            // At -O0, LLVM crashes on a variable index into a vector of three.
            Op::VectorExtractDynamic => {
                let [vector, index] = self.take(&mut operands)?;
                let padded = self.with_width(&vector, vector.ty.width().next_power_of_two());
                self.emit(ty, Opcode::ExtractElement, &[&padded, &index])
            }
            Op::VectorInsertDynamic => {
                let [vector, component, index] = self.take(&mut operands)?;
                let padded = self.with_width(&vector, vector.ty.width().next_power_of_two());
                let changed = self.emit(&padded.ty, Opcode::InsertElement, &[&padded, &component, &index]);
                self.with_width(&changed, vector.ty.width())
            }
            // The two vectors may differ in width, which LLVM's own shuffle does not allow.
            Op::VectorShuffle => {
                let [first, second] = self.take(&mut operands)?.map(|part| self.keep_negative_zeros(part));
                let choices = operands.words();
                let choose = |choice: u32| match choice.checked_sub(first.ty.width()) {
                    _ if choice == UNDEFINED => Value::undefined(ty.scalar()),
                    Some(index) => self.component(&second, index),
                    None => self.component(&first, choice),
                };
                let components = Vec::from_iter(choices.into_iter().map(choose));
                self.assemble(ty, components)
            }
            _ => return Err(support::refusal(op as u32)),
        })
    }

    /// Cuts a scalar or a vector to `width` components, or fills it up with zeros.
    pub fn with_width(&mut self, value: &Value, width: u32) -> Value {
        if width > 1 && value.ty.width() == width {
            return value.clone();
        }
        let (scalar, mut components) = (value.ty.scalar().clone(), self.components(value));
        components.resize(width as usize, Value::zero(&scalar));
        self.assemble(&if width == 1 { scalar } else { scalar.vector(width) }, components)
    }

    fn member(&mut self, whole: &Value, index: u32) -> Result<Value> {
        let ty = whole.ty.member(index.into())?;
        if whole.ty.is_vector() {
            return Ok(self.component(whole, index));
        }
        Ok(self.emit(ty, Opcode::ExtractValue(index), &[whole]))
    }

    fn replace_member(&mut self, whole: &Value, path: &[u32], mut member: Value) -> Result<Value> {
        let [index, deeper @ ..] = path else { return Ok(member) };
        if !deeper.is_empty() {
            let inner = self.member(whole, *index)?;
            member = self.replace_member(&inner, deeper, member)?;
        }
        Ok(self.insert(whole, *index, &member))
    }
}
