//! Stack variables, addresses, loads, stores and copies.

use spirv::{MemoryAccess, Op};

use super::Unit;
use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::{I64, Space, Type};
use crate::ir::{Access, Binary, Cast, Opcode, Predicate, Value};
use crate::module;
use crate::support;

/// The masks of `AliasScopeINTELMask` and `NoAliasINTELMask`, each of which has one operand.
const ALIAS_MASKS: u32 = 0x3_0000;

/// Reads how an instruction accesses memory. `alignment` holds unless it gives another.
fn access(operands: &mut Instruction, alignment: u64) -> Result<Access> {
    let mask = MemoryAccess::from_bits_retain(operands.mask());
    let given =
        if mask.contains(MemoryAccess::ALIGNED) { module::alignment(operands.word()?)? } else { None };
    (0..(mask.bits() & ALIAS_MASKS).count_ones()).try_for_each(|_| operands.word().map(drop))?;
    let (volatile, non_temporal) =
        (mask.contains(MemoryAccess::VOLATILE), mask.contains(MemoryAccess::NONTEMPORAL));
    Ok(Access { volatile, non_temporal, ..Access::aligned(given.unwrap_or(alignment)) })
}

impl Unit<'_> {
    pub(super) fn pointee(&self, pointer: &Type) -> Result<Type> {
        match pointer {
            Type::Pointer(_, Some(pointee)) => self.module.type_of(*pointee).cloned(),
            _ => Err(malformed!("the type that a {pointer} points to is not known")),
        }
    }
}

/// The indices of a `getelementptr`. LLVM wants those into structures in 32 bits.
pub fn indices(pointee: &Type, mut indices: Vec<Value>) -> Result<Vec<Value>> {
    let mut outer = pointee;
    for index in indices.iter_mut().skip(1) {
        let mut member = 0;
        if let Type::Struct(_) = outer {
            let constant = index.literal().and_then(|member| member.try_into().ok());
            member = constant.ok_or_else(|| malformed!("a structure's member is chosen by no constant"))?;
            *index = Value::i32(member);
        }
        outer = outer.member(member.into())?;
    }
    Ok(indices)
}

impl Builder<'_, '_> {
    pub fn memory(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        Ok(match op {
            Op::Variable | Op::UntypedVariableKHR => {
                operands.word()?;
                let data = if op == Op::Variable {
                    self.unit.pointee(ty)
                } else {
                    self.unit.module.type_of(operands.id()?).cloned()
                }?;
                let pointer = self.stack_variable(&data, ty)?;
                if !operands.is_empty() {
                    self.refuse_copy_of_matrices(&data)?;
                    let first = self.operand(&mut operands)?;
                    self.store(&first, &pointer);
                }
                pointer
            }
            Op::VariableLengthArrayINTEL => {
                let length = self.unit.module.scalar(operands.id()?);
                let length = length.ok_or_else(|| unsupported!("a private array of variable length"))?;
                let data = Type::Array(self.unit.pointee(ty)?.into(), length);
                self.stack_variable(&data, ty)?
            }
            Op::SaveMemoryINTEL => Value::zero(ty),
            Op::Load => {
                let pointer = self.address(&mut operands)?;
                self.emit(ty, Opcode::Load(access(&mut operands, ty.alignment())?), &[&pointer])
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
                let base = self.operand(&mut operands)?;
                let pointee = self.unit.pointee(&base.ty)?;
                self.access_chain(op, ty, &pointee, &base, operands)?
            }
            Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR => {
                let (pointee, base) =
                    (self.unit.module.type_of(operands.id()?)?.clone(), self.operand(&mut operands)?);
                self.access_chain(op, ty, &pointee, &base, operands)?
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let [left, right] = self.take(&mut operands)?;
                self.compare(if op == Op::PtrEqual { Predicate::Eq } else { Predicate::Ne }, &left, &right)
            }
            Op::PtrDiff => {
                let pointers: [_; 2] = self.take(&mut operands)?;
                let size = self.unit.pointee(&pointers[0].ty).map_or(1, |pointee| pointee.size().max(1));
                let [left, right] = pointers.map(|pointer| self.cast(Cast::PtrToInt, &pointer, &I64));
                let bytes = self.binary(Binary::Sub, &left, &right);
                let count = self.with_constant(Binary::SDiv, &bytes, size);
                self.resize(&count, ty, true)
            }
            _ => return Err(support::refusal(op as u32)),
        })
    }

    pub fn write_memory(&mut self, op: Op, mut operands: Instruction) -> Result {
        if let Op::LifetimeStart | Op::LifetimeStop = op {
            let pointer = self.operand(&mut operands)?;
            if let Some(slot) = pointer.register().and_then(|flat| self.slots.get(&flat)).cloned() {
                let name =
                    if op == Op::LifetimeStart { "llvm.lifetime.start.p5" } else { "llvm.lifetime.end.p5" };
                self.call(&Type::Void, name, &[&Value::i64(u64::MAX), &slot]);
            }
            return Ok(());
        }
        let target_type = self.operand(&mut operands.clone())?.ty;
        let target = self.address(&mut operands)?;
        if op == Op::Store {
            let is_matrix = self.matrix_type(operands.clone().id()?).is_some();
            let value = self.operand(&mut operands)?;
            if is_matrix {
                let fragment = self.fragment_behind(&target);
                self.store(&value, &fragment);
                return Ok(());
            }
            self.effect(Opcode::Store(access(&mut operands, value.ty.alignment())?), &[&target, &value]);
            return Ok(());
        }
        let source = self.address(&mut operands)?;
        let size = match op {
            Op::CopyMemory => {
                let data = self.unit.pointee(&target_type)?;
                self.refuse_copy_of_matrices(&data)?;
                Value::i64(data.size())
            }
            _ => self.operand(&mut operands)?,
        };
        let first = access(&mut operands, 1)?;
        let second = if operands.is_empty() { first } else { access(&mut operands, 1)? };
        if !self.points_to_empty_array(&source) {
            self.copy((&target, first), (&source, second), &size);
        }
        Ok(())
    }

    /// The next operand, as a pointer to access memory through. That tells LLVM of local memory even where it cannot
    /// see where the pointer came from.
    pub fn address(&mut self, operands: &mut Instruction) -> Result<Value> {
        let pointer = self.operand(operands)?;
        if pointer.ty.space() != Some(Space::Local) {
            return Ok(pointer);
        }
        Ok(self.cast(Cast::AddrSpace, &pointer, &pointer.ty.in_space(Space::NativeLocal)))
    }

    /// Copies data to the stack, and returns the flat address.
    pub fn private_copy(&mut self, source: &Value, data: &Type, alignment: u64) -> Value {
        let slot = self.slot(data, Some(alignment));
        let access = Access::aligned(alignment);
        self.copy((&slot, access), (source, access), &Value::i64(data.size()));
        self.flat(&slot)
    }

    fn copy(&mut self, target: (&Value, Access), source: (&Value, Access), size: &Value) {
        let (alignments, volatile) =
            ([target.1.alignment, source.1.alignment], target.1.volatile || source.1.volatile);
        let size = self.resize(size, &I64, false);
        self.effect(Opcode::Copy { alignments, volatile }, &[target.0, source.0, &size]);
    }

    fn stack_variable(&mut self, data: &Type, pointer: &Type) -> Result<Value> {
        let slot = self.slot(data, self.decorations.alignment);
        let flat = self.in_prologue(|builder| builder.cast(Cast::AddrSpace, &slot, pointer));
        // The start of a lifetime would wipe the cells of matrices.
        if !self.give_matrices_room(data, &slot)? {
            self.slots.extend(flat.register().map(|flat| (flat, slot)));
        }
        Ok(flat)
    }

    fn access_chain(
        &mut self,
        op: Op,
        ty: &Type,
        pointee: &Type,
        base: &Value,
        operands: Instruction,
    ) -> Result<Value> {
        use Op::*;
        let in_bounds =
            !matches!(op, AccessChain | PtrAccessChain | UntypedAccessChainKHR | UntypedPtrAccessChainKHR);
        let mut given = self.operands(operands)?;
        if matches!(
            op,
            AccessChain | InBoundsAccessChain | UntypedAccessChainKHR | UntypedInBoundsAccessChainKHR
        ) {
            given.insert(0, Value::i32(0));
        }
        if let Some(element) = self.matrix_element(pointee, base, &given)? {
            return Ok(self.cast(Cast::AddrSpace, &element, ty));
        }
        let (indices, ty) =
            (indices(pointee, given)?, ty.in_space(base.ty.space().unwrap_or(Space::Generic)));
        let opcode = Opcode::ElementPointer { pointee: pointee.clone(), in_bounds };
        Ok(self.emit(&ty, opcode, &Vec::from_iter([base].into_iter().chain(&indices))))
    }
}
