//! Vectors, arrays and structures as values.

use spirv::Op;

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::{Result, malformed};
use crate::llvm::Value;
use crate::module::MAX_DEPTH;
use crate::module::types::Type;

/// In a shuffle, a component that has no source.
const UNDEFINED: u32 = u32::MAX;

impl Builder<'_, '_> {
    pub fn composite(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Option<Value>> {
        Ok(Some(match op {
            Op::CopyObject | Op::CopyLogical => self.operand(&mut operands)?,
            Op::CompositeConstruct => {
                let mut members = self.operands(operands)?;
                if ty.is_vector() {
                    members = members.iter().flat_map(|part| self.components(part)).collect();
                }
                self.assemble(ty, members)
            }
            Op::CompositeExtract => {
                let whole = self.operand(&mut operands)?;
                let member =
                    operands.words().iter().try_fold(whole, |outer, index| self.member(&outer, *index))?;
                Value::new(ty, member.text)
            }
            Op::CompositeInsert => {
                let [member, whole] = self.take(&mut operands)?;
                let path = operands.words();
                if path.len() > MAX_DEPTH {
                    return Err(malformed!("a member is {} levels deep", path.len()));
                }
                self.replace_member(&whole, &path, member)?
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = self.take(&mut operands)?;
                self.emit(ty, format_args!("extractelement {vector}, {index}"))
            }
            Op::VectorInsertDynamic => {
                let [vector, component, index] = self.take(&mut operands)?;
                self.emit(ty, format_args!("insertelement {vector}, {component}, {index}"))
            }
            // The two vectors may differ in width, which LLVM's own shuffle does not allow.
            Op::VectorShuffle => {
                let ([first, second], choices) = (self.take(&mut operands)?, operands.words());
                let choose = |choice: u32| match choice.checked_sub(first.ty.width()) {
                    _ if choice == UNDEFINED => Value::new(ty.scalar(), "undef"),
                    Some(index) => self.component(&second, index),
                    None => self.component(&first, choice),
                };
                let components = Vec::from_iter(choices.into_iter().map(choose));
                self.assemble(ty, components)
            }
            _ => return Ok(None),
        }))
    }

    pub fn components(&mut self, value: &Value) -> Vec<Value> {
        (0..value.ty.width()).map(|index| self.component(value, index)).collect()
    }

    fn member(&mut self, whole: &Value, index: u32) -> Result<Value> {
        let ty = whole.ty.member(index.into())?;
        if whole.ty.is_vector() {
            return Ok(self.component(whole, index));
        }
        Ok(self.emit(ty, format_args!("extractvalue {whole}, {index}")))
    }

    fn replace_member(&mut self, whole: &Value, path: &[u32], mut member: Value) -> Result<Value> {
        let [index, deeper @ ..] = path else { return Ok(member) };
        if !deeper.is_empty() {
            let inner = self.member(whole, *index)?;
            member = self.replace_member(&inner, deeper, member)?;
        }
        Ok(if whole.ty.is_vector() {
            self.emit(&whole.ty, format_args!("insertelement {whole}, {member}, i32 {index}"))
        } else {
            self.emit(&whole.ty, format_args!("insertvalue {whole}, {member}, {index}"))
        })
    }
}
