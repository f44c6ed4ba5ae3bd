//! Stack variables, addresses, loads, stores and copies.

use spirv::{MemoryAccess, Op};

use super::Unit;
use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::llvm::{Value, list};
use crate::module::alignment;
use crate::module::types::{BOOL, I64, Space, Type};

/// The masks of `AliasScopeINTELMask` and `NoAliasINTELMask`, each of which has one operand.
const ALIAS_MASKS: u32 = 0x3_0000;

/// How an instruction accesses memory.
#[derive(Clone, Copy, Default)]
struct Access {
    volatile: bool,
    non_temporal: bool,
    alignment: Option<u64>,
}

impl Access {
    fn read(operands: &mut Instruction) -> Result<Self> {
        let mask = MemoryAccess::from_bits_retain(operands.mask());
        let alignment =
            if mask.contains(MemoryAccess::ALIGNED) { alignment(operands.word()?)? } else { None };
        (0..(mask.bits() & ALIAS_MASKS).count_ones()).try_for_each(|_| operands.word().map(drop))?;
        let (volatile, non_temporal) =
            (mask.contains(MemoryAccess::VOLATILE), mask.contains(MemoryAccess::NONTEMPORAL));
        Ok(Self { volatile, non_temporal, alignment })
    }

    /// The words before and after the operands of a load or a store.
    fn around(self, ty: &Type) -> (&'static str, String) {
        let hint = if self.non_temporal { ", !nontemporal !{i32 1}" } else { "" };
        let suffix = format!("align {}{hint}", self.alignment.unwrap_or(ty.alignment()));
        (if self.volatile { " volatile" } else { "" }, suffix)
    }
}

impl Unit<'_> {
    pub(super) fn pointee(&mut self, pointer: &Type) -> Result<Type> {
        match pointer {
            Type::Pointer(_, Some(pointee)) => self.ty(*pointee),
            _ => Err(malformed!("the type that a {pointer} points to is not known")),
        }
    }
}

/// The indices of a `getelementptr`. LLVM wants those into structures in 32 bits.
pub fn indices(pointee: &Type, mut indices: Vec<Value>) -> Result<String> {
    let mut outer = pointee;
    for index in indices.iter_mut().skip(1) {
        let mut member = 0;
        if let Type::Struct(_) = outer {
            member = index
                .text
                .parse()
                .map_err(|_| malformed!("a structure's member is chosen by no constant"))?;
            *index = Value::i32(member);
        }
        outer = outer.member(member.into())?;
    }
    Ok(list(indices))
}

impl Builder<'_, '_> {
    pub fn memory(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Option<Value>> {
        Ok(Some(match op {
            Op::Variable | Op::UntypedVariableKHR => {
                operands.word()?;
                let data =
                    if op == Op::Variable { self.unit.pointee(ty) } else { self.unit.ty(operands.id()?) }?;
                let pointer = self.stack_variable(&data, ty);
                if !operands.is_empty() {
                    let first = self.operand(&mut operands)?;
                    self.store(&first, &pointer);
                }
                pointer
            }
            Op::VariableLengthArrayINTEL => {
                let length = self.unit.module.scalar(operands.id()?);
                let length = length.ok_or_else(|| unsupported!("a private array of variable length"))?;
                let data = Type::Array(self.unit.pointee(ty)?.into(), length);
                self.stack_variable(&data, ty)
            }
            Op::SaveMemoryINTEL => Value::zero(ty),
            Op::Load => {
                let pointer = self.address(&mut operands)?;
                let (volatile, suffix) = Access::read(&mut operands)?.around(ty);
                self.emit(ty, format_args!("load{volatile} {ty}, {pointer}, {suffix}"))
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
                let (pointee, base) = (self.unit.ty(operands.id()?)?, self.operand(&mut operands)?);
                self.access_chain(op, ty, &pointee, &base, operands)?
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let [left, right] = self.take(&mut operands)?;
                self.compare(if op == Op::PtrEqual { "icmp eq" } else { "icmp ne" }, &left, &right)
            }
            Op::PtrDiff => {
                let pointers: [_; 2] = self.take(&mut operands)?;
                let size = self.unit.pointee(&pointers[0].ty).map_or(1, |pointee| pointee.size().max(1));
                let [left, right] = pointers.map(|pointer| self.cast("ptrtoint", &pointer, &I64));
                let bytes = self.binary("sub", &left, &right);
                let count = self.with_constant("sdiv", &bytes, size);
                self.resize(&count, ty, true)
            }
            _ => return Ok(None),
        }))
    }

    pub fn write_memory(&mut self, op: Op, mut operands: Instruction) -> Result {
        if let Op::LifetimeStart | Op::LifetimeStop = op {
            let pointer = self.operand(&mut operands)?;
            if let Some(slot) = self.slots.get(&pointer.text).cloned() {
                let name =
                    if op == Op::LifetimeStart { "llvm.lifetime.start.p5" } else { "llvm.lifetime.end.p5" };
                self.call(&Type::Void, name, &[&Value::i64(u64::MAX), &slot]);
            }
            return Ok(());
        }
        let target_type = self.operand(&mut operands.clone())?.ty;
        let target = self.address(&mut operands)?;
        if op == Op::Store {
            let value = self.operand(&mut operands)?;
            let (volatile, suffix) = Access::read(&mut operands)?.around(&value.ty);
            self.effect(format_args!("store{volatile} {value}, {target}, {suffix}"));
            return Ok(());
        }
        let source = self.address(&mut operands)?;
        let size = match op {
            Op::CopyMemory => Value::i64(self.unit.pointee(&target_type)?.size()),
            _ => self.operand(&mut operands)?,
        };
        let first = Access::read(&mut operands)?;
        let second = if operands.is_empty() { first } else { Access::read(&mut operands)? };
        self.copy((&target, first), (&source, second), &size);
        Ok(())
    }

    /// The next operand, as a pointer to access memory through. That tells LLVM of local memory even where it cannot
    /// see where the pointer came from.
    pub fn address(&mut self, operands: &mut Instruction) -> Result<Value> {
        let pointer = self.operand(operands)?;
        if pointer.ty.space() != Some(Space::Local) {
            return Ok(pointer);
        }
        Ok(self.cast("addrspacecast", &pointer, &pointer.ty.in_space(Space::NativeLocal)))
    }

    /// Copies data to the stack, and returns the flat address.
    pub fn private_copy(&mut self, source: &Value, data: &Type, alignment: u64) -> Value {
        let slot = self.slot(data, Some(alignment));
        let access = Access { alignment: Some(alignment), ..Access::default() };
        self.copy((&slot, access), (source, access), &Value::i64(data.size()));
        self.flat(&slot)
    }

    fn copy(&mut self, target: (&Value, Access), source: (&Value, Access), size: &Value) {
        let (to, from, size) = (&target.0.ty, &source.0.ty, self.resize(size, &I64, false));
        let name = format!("llvm.memcpy.{}.{}.i64", to.suffix(), from.suffix());
        self.unit.runtime.require(&name, || format!("declare void @{name}({to}, {from}, i64, i1)\n"));
        let volatile = Value::bits(&BOOL, (target.1.volatile || source.1.volatile).into());
        let [target, source] = [target, source].map(|(pointer, access)| {
            format!("{} align {} {}", pointer.ty, access.alignment.unwrap_or(1), pointer.text)
        });
        self.effect(format_args!("call void @{name}({target}, {source}, {size}, {volatile})"));
    }

    fn stack_variable(&mut self, data: &Type, pointer: &Type) -> Value {
        let slot = self.slot(data, self.decorations.alignment);
        let flat = self.in_prologue(|builder| builder.cast("addrspacecast", &slot, pointer));
        self.slots.insert(flat.text.clone(), slot);
        flat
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
        let (keyword, indices) = (if in_bounds { " inbounds" } else { "" }, indices(pointee, given)?);
        let ty = ty.in_space(base.ty.space().unwrap_or(Space::Generic));
        Ok(self.emit(&ty, format_args!("getelementptr{keyword} {pointee}, {base}, {indices}")))
    }
}
