//! Scopes and orders of memory, fences and barriers.
//!
//! An order or a scope that is not a constant, as at `-O0`, is taken to be the strongest.

use spirv::{MemorySemantics, Scope};

use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::{Result, unsupported};
use crate::ir::types::Type;
use crate::ir::{Atomic, Opcode, Ordering, SyncScope, Value};

fn sync_scope(scope: Scope) -> SyncScope {
    match scope {
        Scope::Invocation => SyncScope::WorkItem,
        Scope::Subgroup => SyncScope::Wave,
        Scope::Workgroup => SyncScope::WorkGroup,
        Scope::Device => SyncScope::Device,
        _ => SyncScope::System,
    }
}

impl Builder<'_, '_> {
    pub fn scope(&self, id: Id) -> Option<Scope> {
        Scope::from_u32(self.unit.module.scalar(id)? as u32)
    }

    fn memory_scope(&self, operands: &mut Instruction) -> Result<SyncScope> {
        Ok(self.scope(operands.id()?).map_or(SyncScope::System, sync_scope))
    }

    pub fn ordering(&self, operands: &mut Instruction) -> Result<Ordering> {
        let bits = self.unit.module.scalar(operands.id()?).map_or(u32::MAX, |bits| bits as u32);
        let has = |flags| MemorySemantics::from_bits_retain(bits).intersects(flags);
        let acquires = has(MemorySemantics::ACQUIRE | MemorySemantics::ACQUIRE_RELEASE);
        Ok(match (acquires, has(MemorySemantics::RELEASE | MemorySemantics::ACQUIRE_RELEASE)) {
            _ if has(MemorySemantics::SEQUENTIALLY_CONSISTENT) => Ordering::Sequential,
            (true, true) => Ordering::AcquireRelease,
            (true, false) => Ordering::Acquire,
            (false, true) => Ordering::Release,
            (false, false) => Ordering::Relaxed,
        })
    }

    pub fn scope_and_ordering(&self, operands: &mut Instruction) -> Result<Atomic> {
        Ok(Atomic { scope: self.memory_scope(operands)?, ordering: self.ordering(operands)? })
    }

    fn fence(&mut self, scope: SyncScope, ordering: Ordering) {
        if ordering != Ordering::Relaxed {
            self.effect(Opcode::Fence(Atomic { scope, ordering }), &[]);
        }
    }

    pub fn memory_barrier(&mut self, mut operands: Instruction) -> Result {
        let Atomic { scope, ordering } = self.scope_and_ordering(&mut operands)?;
        self.fence(scope, ordering);
        Ok(())
    }

    pub fn control_barrier(&mut self, mut operands: Instruction) -> Result {
        let (group, memory) = (operands.id()?, self.memory_scope(&mut operands)?);
        self.group_barrier(group, memory)
    }

    /// Waits for the work-items of `group`, and orders memory among them or in the wider scope `memory`.
    pub fn group_barrier(&mut self, group: Id, memory: SyncScope) -> Result {
        let Some(known) = self.scope(group) else {
            let group = self.value(group)?;
            let [is_device, is_work_group] =
                [Scope::Device, Scope::Workgroup].map(|scope| self.equals(&group, scope as u64));
            let barrier = |scope| move |builder: &mut Self| builder.barrier(scope, memory);
            let narrower = |builder: &mut Self| {
                builder.if_else(&is_work_group, barrier(SyncScope::WorkGroup), barrier(SyncScope::Wave))
            };
            self.if_else(&is_device, barrier(SyncScope::Device), narrower);
            return Ok(());
        };
        if sync_scope(known) == SyncScope::System {
            return Err(unsupported!("a barrier of the scope {known:?}"));
        }
        self.barrier(sync_scope(known), memory);
        Ok(())
    }

    pub fn barrier(&mut self, group: SyncScope, memory: SyncScope) -> Value {
        let wait = match group {
            // A wave runs in step, so this only keeps LLVM from moving code across it.
            SyncScope::WorkItem | SyncScope::Wave => "llvm.amdgcn.wave.barrier",
            SyncScope::WorkGroup => "llvm.amdgcn.s.barrier",
            SyncScope::Device | SyncScope::System => "__ockl_grid_sync",
        };
        self.fence(group.max(memory), Ordering::Release);
        self.call(&Type::Void, wait, &[]);
        self.fence(group.max(memory), Ordering::Acquire);
        Value::none()
    }
}
