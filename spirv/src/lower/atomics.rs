//! Atomics, fences and barriers.
//!
//! An order or a scope that is not a constant, as at `-O0`, is taken to be the strongest.

use spirv::{MemorySemantics, Op, Scope};

use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::{Result, unsupported};
use crate::llvm::Value;
use crate::module::types::{I32, Type};

#[derive(Clone, Copy)]
struct Order {
    acquire: bool,
    release: bool,
    sequential: bool,
}

impl Order {
    fn keyword(self) -> &'static str {
        match self {
            Self { sequential: true, .. } => "seq_cst",
            Self { acquire: true, release: true, .. } => "acq_rel",
            Self { acquire: true, .. } => "acquire",
            Self { release: true, .. } => "release",
            _ => "monotonic",
        }
    }

    fn for_load(self) -> &'static str {
        Self { release: false, ..self }.keyword()
    }

    fn for_store(self) -> &'static str {
        Self { acquire: false, ..self }.keyword()
    }
}

/// What comes before the order in LLVM's instructions.
fn sync_scope(scope: Scope) -> &'static str {
    match scope {
        Scope::Invocation => "syncscope(\"singlethread\") ",
        Scope::Subgroup => "syncscope(\"wavefront\") ",
        Scope::Workgroup => "syncscope(\"workgroup\") ",
        Scope::Device => "syncscope(\"agent\") ",
        _ => "",
    }
}

fn read_modify_write(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => "xchg",
        Op::AtomicIAdd | Op::AtomicIIncrement => "add",
        Op::AtomicISub | Op::AtomicIDecrement => "sub",
        Op::AtomicSMin => "min",
        Op::AtomicUMin => "umin",
        Op::AtomicSMax => "max",
        Op::AtomicUMax => "umax",
        Op::AtomicAnd => "and",
        Op::AtomicOr => "or",
        Op::AtomicXor => "xor",
        Op::AtomicFAddEXT => "fadd",
        Op::AtomicFMinEXT => "fmin",
        Op::AtomicFMaxEXT => "fmax",
        _ => return None,
    })
}

impl Builder<'_, '_> {
    pub fn scope(&self, id: Id) -> Option<Scope> {
        Scope::from_u32(self.unit.module.scalar(id)? as u32)
    }

    fn memory_scope(&self, operands: &mut Instruction) -> Result<Scope> {
        Ok(self.scope(operands.id()?).unwrap_or(Scope::CrossDevice))
    }

    fn order(&self, operands: &mut Instruction) -> Result<Order> {
        let bits = self.unit.module.scalar(operands.id()?).map_or(u32::MAX, |bits| bits as u32);
        let has = |flags| MemorySemantics::from_bits_retain(bits).intersects(flags);
        Ok(Order {
            acquire: has(MemorySemantics::ACQUIRE | MemorySemantics::ACQUIRE_RELEASE),
            release: has(MemorySemantics::RELEASE | MemorySemantics::ACQUIRE_RELEASE),
            sequential: has(MemorySemantics::SEQUENTIALLY_CONSISTENT),
        })
    }

    /// The operands that every atomic begins with.
    fn atomic_access(&mut self, operands: &mut Instruction) -> Result<(Value, &'static str, Order)> {
        Ok((self.address(operands)?, sync_scope(self.memory_scope(operands)?), self.order(operands)?))
    }

    pub fn atomic(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Option<Value>> {
        let operation = read_modify_write(op);
        let is_exchange = matches!(op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak);
        if operation.is_none() && !is_exchange && op != Op::AtomicLoad {
            return Ok(None);
        }
        let (pointer, scope, order) = self.atomic_access(&mut operands)?;
        if is_exchange {
            let failure = self.order(&mut operands)?.for_load();
            let ([desired, expected], success) = (self.take(&mut operands)?, order.keyword());
            let pair = self.emit(
                ty,
                format_args!("cmpxchg {pointer}, {expected}, {desired} {scope}{success} {failure}"),
            );
            return Ok(Some(self.emit(ty, format_args!("extractvalue {{ {ty}, i1 }} {}, 0", pair.text))));
        }
        let Some(operation) = operation else {
            let (order, size) = (order.for_load(), ty.size());
            return Ok(Some(
                self.emit(ty, format_args!("load atomic {ty}, {pointer} {scope}{order}, align {size}")),
            ));
        };
        let value = match op {
            Op::AtomicIIncrement | Op::AtomicIDecrement => Value::bits(ty, 1),
            Op::AtomicFlagTestAndSet => Value::i32(1),
            _ => self.operand(&mut operands)?,
        };
        let old = self.emit(
            &value.ty,
            format_args!("atomicrmw {operation} {pointer}, {value} {scope}{}", order.keyword()),
        );
        Ok(Some(if op == Op::AtomicFlagTestAndSet {
            self.compare("icmp ne", &old, &Value::i32(0))
        } else {
            old
        }))
    }

    pub fn atomic_store(&mut self, op: Op, mut operands: Instruction) -> Result {
        let (pointer, scope, order) = self.atomic_access(&mut operands)?;
        let value = if op == Op::AtomicStore { self.operand(&mut operands)? } else { Value::zero(&I32) };
        let (order, size) = (order.for_store(), value.ty.size());
        self.effect(format_args!("store atomic {value}, {pointer} {scope}{order}, align {size}"));
        Ok(())
    }

    pub fn memory_barrier(&mut self, mut operands: Instruction) -> Result {
        let (scope, order) =
            (sync_scope(self.memory_scope(&mut operands)?), self.order(&mut operands)?.keyword());
        if order != "monotonic" {
            self.effect(format_args!("fence {scope}{order}"));
        }
        Ok(())
    }

    pub fn control_barrier(&mut self, mut operands: Instruction) -> Result {
        let (group, memory) = (operands.id()?, self.memory_scope(&mut operands)?);
        self.group_barrier(group, Some(memory))
    }

    /// Waits for the work-items of `group`, and orders memory among them or in the wider scope `memory`.
    pub fn group_barrier(&mut self, group: Id, memory: Option<Scope>) -> Result {
        let known = self.scope(group);
        // The narrower a scope, the higher its number.
        let scope = sync_scope(known.unwrap_or(Scope::Device).min(memory.unwrap_or(Scope::Invocation)));
        self.effect(format_args!("fence {scope}release"));
        match known {
            Some(Scope::Workgroup) => self.call(&Type::Void, "llvm.amdgcn.s.barrier", &[]),
            // A wave runs in step, so this only keeps LLVM from moving code across it.
            Some(Scope::Subgroup | Scope::Invocation) => {
                self.call(&Type::Void, "llvm.amdgcn.wave.barrier", &[])
            }
            Some(Scope::Device) => self.call(&Type::Void, "__ockl_grid_sync", &[]),
            Some(other) => return Err(unsupported!("a barrier of the scope {other:?}")),
            None => {
                let group = self.value(group)?;
                self.call(&Type::Void, "urhip.barrier_of", &[&group])
            }
        };
        self.effect(format_args!("fence {scope}acquire"));
        Ok(())
    }
}
