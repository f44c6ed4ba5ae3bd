//! Atomics.
//!
//! PCIe carries only the add, the swap and the compare-and-swap of integers. Any other instruction may do nothing to
//! host or shared memory, and LLVM up to 21 uses them all the same. So unless the memory is known to be the GPU's
//! own, a subtraction is an add here, and the rest are loops of compare-and-swap.

use spirv::Op;

use super::builder::Builder;
use crate::binary::Instruction;
use crate::error::Result;
use crate::ir::types::{BOOL, F32, FLAT, I32, Space, Type};
use crate::ir::{
    Access, Atomic, AtomicOperation, Binary, Cast, Flags, Opcode, Ordering, Predicate, SyncScope, Value,
};
use crate::support;
use crate::target::AtomicMemory;

/// Adding a float of at least 2^-100 gives no denormal, and rounds away any that it is added to.
const EXPONENT_SAFE_FROM_DENORMALS: i32 = -100;

fn operation_of(op: Op) -> Result<AtomicOperation> {
    use AtomicOperation::*;
    Ok(match op {
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => Xchg,
        Op::AtomicIAdd | Op::AtomicIIncrement => Add,
        Op::AtomicISub | Op::AtomicIDecrement => Sub,
        Op::AtomicSMin => Min,
        Op::AtomicUMin => UMin,
        Op::AtomicSMax => Max,
        Op::AtomicUMax => UMax,
        Op::AtomicAnd => And,
        Op::AtomicOr => Or,
        Op::AtomicXor => Xor,
        Op::AtomicFAddEXT => FAdd,
        Op::AtomicFMinEXT => FMin,
        Op::AtomicFMaxEXT => FMax,
        _ => return Err(support::refusal(op as u32)),
    })
}

/// A read-modify-write, but for its pointer.
#[derive(Clone, Copy)]
struct Update<'a> {
    operation: AtomicOperation,
    value: &'a Value,
    atomic: Atomic,
}

fn access(ty: &Type, scope: SyncScope, ordering: Ordering) -> Access {
    Access { atomic: Some(Atomic { scope, ordering }), ..Access::aligned(ty.size().clamp(1, 8)) }
}

impl Builder<'_, '_> {
    pub fn atomic(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let (pointer, atomic) = (self.address(&mut operands)?, self.scope_and_ordering(&mut operands)?);
        let value = match op {
            Op::AtomicLoad => {
                return Ok(self.emit(
                    ty,
                    Opcode::Load(access(ty, atomic.scope, atomic.ordering.for_load())),
                    &[&pointer],
                ));
            }
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let on_failure = self.ordering(&mut operands)?.for_load();
                let [desired, expected] = self.take(&mut operands)?;
                return Ok(self.emit(
                    ty,
                    Opcode::CompareExchange { atomic, on_failure },
                    &[&pointer, &expected, &desired],
                ));
            }
            Op::AtomicIIncrement | Op::AtomicIDecrement => Value::bits(ty, 1),
            Op::AtomicFlagTestAndSet => Value::i32(1),
            _ => self.operand(&mut operands)?,
        };
        let old = self.update(&pointer, Update { operation: operation_of(op)?, value: &value, atomic });
        Ok(if op == Op::AtomicFlagTestAndSet {
            self.compare(Predicate::Ne, &old, &Value::i32(0))
        } else {
            old
        })
    }

    pub fn atomic_effect(&mut self, op: Op, mut operands: Instruction) -> Result {
        match op {
            Op::MemoryBarrier => return self.memory_barrier(operands),
            Op::ControlBarrier | Op::ControlBarrierWaitINTEL => return self.control_barrier(operands),
            _ => {}
        }
        let (pointer, atomic) = (self.address(&mut operands)?, self.scope_and_ordering(&mut operands)?);
        let value = if op == Op::AtomicStore { self.operand(&mut operands)? } else { Value::zero(&I32) };
        self.effect(
            Opcode::Store(access(&value.ty, atomic.scope, atomic.ordering.for_store())),
            &[&pointer, &value],
        );
        Ok(())
    }

    /// Chooses the form of a read-modify-write. Each gives the value that it found.
    fn update(&mut self, pointer: &Value, update: Update) -> Value {
        use AtomicOperation::*;
        let Update { operation, value, atomic } = update;
        let is_local = pointer.ty.space() == Some(Space::NativeLocal);
        let reaches_host =
            self.unit.target.family().has_device_atomics_on_host_memory && atomic.scope < SyncScope::System;
        match operation {
            _ if is_local => self.instruction(pointer, update, false),
            Xchg => self.instruction(pointer, update, false),
            _ if reaches_host || self.is_on_device_memory() => self.update_on_device(pointer, update),
            Add => self.add_anywhere(pointer, update),
            Sub => {
                let negated = match value.literal() {
                    Some(bits) => Value::bits(&value.ty, bits.wrapping_neg()),
                    None => self.binary(Binary::Sub, &Value::zero(&value.ty), value),
                };
                self.add_anywhere(pointer, Update { operation: Add, value: &negated, atomic })
            }
            _ => {
                self.unit
                    .atomic_loops
                    .extend(self.result_id.map(|id| (id, self.name.clone(), pointer.clone())));
                self.update_anywhere(pointer, update)
            }
        }
    }

    fn is_on_device_memory(&self) -> bool {
        match self.unit.options.atomic_memory {
            AtomicMemory::Any => false,
            AtomicMemory::ArgumentsOnDevice => {
                self.result_id.is_some_and(|id| self.unit.findings.atomics_on_arguments.contains(&id))
            }
            AtomicMemory::AllOnDevice => true,
        }
    }

    fn instruction(
        &mut self,
        pointer: &Value,
        Update { operation, value, atomic }: Update,
        on_device_memory: bool,
    ) -> Value {
        self.emit(
            &value.ty,
            Opcode::ReadModifyWrite { operation, atomic, on_device_memory },
            &[pointer, value],
        )
    }

    fn update_on_device(&mut self, pointer: &Value, update: Update) -> Value {
        let (Update { operation, value, .. }, target) = (update, self.unit.target);
        self.unit.output.allows_float_atomics |= operation.is_float() && !target.llvm_reads_atomic_metadata();
        let native = |builder: &mut Self| builder.instruction(pointer, update, true);
        let would_flush =
            operation == AtomicOperation::FAdd && value.ty == F32 && target.family().flushes_in_atomic_add;
        if !would_flush || self.unit.options.flush_denormals {
            return native(self);
        }
        let magnitude = self.call_with(Flags::empty(), &F32, "llvm.fabs", &[value]);
        let is_tiny = self.compare(
            Predicate::FOlt,
            &magnitude,
            &Value::float(&F32, 2f64.powi(EXPONENT_SAFE_FROM_DENORMALS)),
        );
        self.if_else(&is_tiny, |builder| builder.compare_and_swap_loop(pointer, update), native)
    }

    /// Where LLVM finds that a zero is added, it makes the instruction an `or`. So a zero never gets to it.
    fn add_anywhere(&mut self, pointer: &Value, update: Update) -> Value {
        let native = |builder: &mut Self| builder.instruction(pointer, update, false);
        if update.value.literal().is_some_and(|addend| addend != 0) {
            return native(self);
        }
        let is_zero = self.equals(update.value, 0);
        self.if_else(&is_zero, |builder| builder.compare_and_swap_loop(pointer, update), native)
    }

    /// A generic pointer may be into local memory, which needs no loop. LLVM drops the test where it knows.
    fn update_anywhere(&mut self, pointer: &Value, update: Update) -> Value {
        if pointer.ty != FLAT {
            return self.compare_and_swap_loop(pointer, update);
        }
        let is_local = self.call(&BOOL, "llvm.amdgcn.is.shared", &[pointer]);
        let in_local_memory = |builder: &mut Self| {
            let local = builder.cast(Cast::AddrSpace, pointer, &Space::NativeLocal.pointer());
            builder.instruction(&local, update, false)
        };
        self.if_else(&is_local, in_local_memory, |builder| builder.compare_and_swap_loop(pointer, update))
    }

    fn compare_and_swap_loop(&mut self, pointer: &Value, update: Update) -> Value {
        let (Update { value, atomic, .. }, bits) = (update, update.value.ty.as_integers());
        let first =
            self.emit(&bits, Opcode::Load(access(&bits, atomic.scope, Ordering::Relaxed)), &[pointer]);
        let [old] = self.repeat([first], |builder, [expected]| {
            let old = builder.reinterpret(expected, &value.ty);
            let new = builder.apply(update.operation, &old, value);
            let desired = builder.reinterpret(&new, &bits);
            let swap = |builder: &mut Self| {
                let opcode = Opcode::CompareExchange { atomic, on_failure: Ordering::Relaxed };
                builder.emit(&bits, opcode, &[pointer, expected, &desired])
            };
            // A relaxed update that changes nothing is no more than a load. Most of a reduction's maxima are such.
            let found = if atomic.ordering == Ordering::Relaxed {
                let changes = builder.compare(Predicate::Ne, &desired, expected);
                builder.if_else(&changes, swap, |_| expected.clone())
            } else {
                swap(builder)
            };
            let has_failed = builder.compare(Predicate::Ne, &found, expected);
            ([found], has_failed)
        });
        self.reinterpret(&old, &value.ty)
    }

    fn apply(&mut self, operation: AtomicOperation, old: &Value, value: &Value) -> Value {
        use AtomicOperation::*;
        let name = match operation {
            Xchg => return value.clone(),
            Add => return self.binary(Binary::Add, old, value),
            Sub => return self.binary(Binary::Sub, old, value),
            And => return self.binary(Binary::And, old, value),
            Or => return self.binary(Binary::Or, old, value),
            Xor => return self.binary(Binary::Xor, old, value),
            FAdd => return self.binary(Binary::FAdd, old, value),
            Min => "llvm.smin",
            Max => "llvm.smax",
            UMin => "llvm.umin",
            UMax => "llvm.umax",
            FMin => "llvm.minnum",
            FMax => "llvm.maxnum",
        };
        self.call_with(Flags::empty(), &old.ty, name, &[old, value])
    }
}
