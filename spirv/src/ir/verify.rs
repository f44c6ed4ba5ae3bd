//! The verifier. LLVM accepts what it approves, so a damaged module ends here with a message, and not in the compiler.

use std::collections::{HashMap, HashSet};

use super::graph::Dominators;
use super::types::{BOOL, I8, I32, I64, Space, Type};
use super::{
    AtomicOperation, BlockId, Cast, Flags, Function, FunctionKind, Global, Instruction, Module, Opcode,
    Operand, Ordering, Passing, Register, Value, library,
};
use crate::error::{Result, malformed};

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(malformed!($($message)+));
        }
    };
}

struct Verifier<'a> {
    globals: HashMap<&'a str, &'a Global>,
    functions: HashMap<&'a str, &'a Function>,
}

/// A block, and how many of its instructions have run.
type Place = (BlockId, usize);

impl Module {
    pub fn verify(&self) -> Result {
        let mut names = HashSet::new();
        let function_names = self.functions.iter().map(|function| &function.name);
        for name in self.globals.iter().map(|global| &global.name).chain(function_names.clone()) {
            require!(names.insert(name), "two things are named {name:?}");
            require!(
                !name.is_empty() && !name.contains('\0') && !name.starts_with("llvm."),
                "LLVM does not allow the name {name:?}"
            );
        }
        for name in function_names {
            require!(
                !library::is_in_device_libraries(name),
                "the name {name:?} belongs to AMD's device libraries"
            );
        }
        let source_names =
            HashSet::<&str>::from_iter(self.functions.iter().map(|function| &*function.source_name));
        require!(
            !self.has_lines || source_names.len() == self.functions.len(),
            "two functions have one name in the source"
        );
        let verifier = Verifier {
            globals: self.globals.iter().map(|global| (&*global.name, global)).collect(),
            functions: self.functions.iter().map(|function| (&*function.name, function)).collect(),
        };
        self.globals.iter().try_for_each(|global| verifier.constant(&global.value))?;
        self.functions.iter().try_for_each(|function| verifier.function(function))
    }
}

impl Verifier<'_> {
    fn constant(&self, Value { ty, operand }: &Value) -> Result {
        require!(*ty != Type::Void, "a value has no type");
        let fits = match operand {
            Operand::Register(_) => false,
            Operand::Bits(_) => ty.is_integer() || ty.is_float(),
            Operand::Zero | Operand::Undefined | Operand::Poison => true,
            Operand::Bytes(bytes) => *ty == Type::Array(I8.into(), bytes.len() as u64),
            Operand::Global(name) => {
                self.globals.get(&**name).is_some_and(|global| *ty == global.space.pointer())
            }
            Operand::Composite(members) => {
                members.iter().try_for_each(|member| self.constant(member))?;
                (ty.is_aggregate() || ty.is_vector())
                    && ty.member_count() == members.len() as u64
                    && (0..).zip(&**members).all(|(index, member)| ty.member(index) == Ok(&member.ty))
            }
            Operand::Expression(expression) => {
                expression.operands.iter().try_for_each(|operand| self.constant(operand))?;
                matches!(expression.opcode, Opcode::Cast(_) | Opcode::ElementPointer { .. })
                    && expression.ty == *ty
                    && self.is_well_typed(expression, &Type::Void)
            }
        };
        require!(fits, "a constant does not fit its type, {ty}");
        Ok(())
    }

    fn function(&self, function: &Function) -> Result {
        for parameter in &function.parameters {
            let is_void = matches!(parameter.passing, Passing::ByReference(Type::Void, _));
            require!(parameter.value.ty != Type::Void && !is_void, "a parameter has no type");
        }
        for (number, block) in function.blocks.iter().enumerate() {
            check_shape(block, number == 0, function.blocks.len())?;
        }
        let (order, predecessors) = (function.reverse_post_order(), function.predecessors());
        require!(order.len() == function.blocks.len(), "a block cannot be reached");
        let (dominators, definitions) = (Dominators::new(&order, &predecessors), definitions(function));
        let check_operand = |operand: &Value, (block, index): Place| {
            let Some(register) = operand.register() else { return self.constant(operand) };
            let found = definitions.get(&register).filter(|(_, (own_block, own_index))| {
                if *own_block == block {
                    *own_index <= index
                } else {
                    dominators.dominates(*own_block, block)
                }
            });
            let (ty, _) =
                found.ok_or_else(|| malformed!("a value is used where it may not have been computed"))?;
            require!(**ty == operand.ty, "a value of the type {ty} is used as {}", operand.ty);
            Ok(())
        };

        for block in order {
            for (index, instruction) in function.blocks[block.0].iter().enumerate() {
                let operands = &instruction.operands;
                if let Opcode::Phi(sources) = &instruction.opcode {
                    let mut sorted = sources.clone();
                    sorted.sort();
                    require!(sorted == predecessors[block.0], "a phi does not have one value for each edge");
                    (operands.iter().zip(sources))
                        .try_for_each(|(value, from)| check_operand(value, (*from, usize::MAX)))?;
                } else {
                    operands.iter().try_for_each(|operand| check_operand(operand, (block, index)))?;
                }
                require!(
                    self.is_well_typed(instruction, &function.result) && has_fitting_flags(instruction),
                    "the types do not fit in {instruction}"
                );
            }
        }
        Ok(())
    }

    /// `returned` is the result of the function that the instruction is in.
    fn is_well_typed(&self, instruction: &Instruction, returned: &Type) -> bool {
        let Instruction { ty, opcode, operands, .. } = instruction;
        let types = Vec::from_iter(operands.iter().map(|operand| &operand.ty));
        let is_void = *ty == Type::Void;
        let has_member = |whole: &Type, index: &u32, member: &Type| {
            whole.is_aggregate()
                && u64::from(*index) < whole.member_count()
                && whole.member((*index).into()) == Ok(member)
        };
        match (opcode, &types[..]) {
            (Opcode::Binary(operation), &[left, right]) => {
                left == ty
                    && right == ty
                    && if operation.is_float() { ty.is_float() } else { ty.is_integer() }
            }
            (Opcode::Negate, &[value]) => value == ty && ty.is_float(),
            (Opcode::Compare(predicate), &[left, right]) => {
                let is_comparable = if predicate.is_float() {
                    left.is_float()
                } else {
                    left.is_integer() || left.is_pointer()
                };
                is_comparable && left == right && *ty == left.with_scalar(BOOL)
            }
            (Opcode::Select, &[condition, if_true, if_false]) => {
                if_true == ty && if_false == ty && (*condition == BOOL || *condition == ty.with_scalar(BOOL))
            }
            (Opcode::Cast(cast), &[from]) => can_cast(*cast, from, ty),
            (Opcode::ExtractElement, &[vector, Type::Int(_)]) => vector.is_vector() && vector.scalar() == ty,
            (Opcode::InsertElement, &[vector, component, Type::Int(_)]) => {
                vector.is_vector() && vector == ty && vector.scalar() == component
            }
            (Opcode::ExtractValue(index), &[whole]) => has_member(whole, index, ty),
            (Opcode::InsertValue(index), &[whole, member]) => whole == ty && has_member(whole, index, member),
            (Opcode::Alloca(data, _), []) => *data != Type::Void && *ty == Space::NativePrivate.pointer(),
            (Opcode::ElementPointer { pointee, .. }, &[base, ..]) => {
                is_address(base) && base == ty && can_index(pointee, &operands[1..])
            }
            (Opcode::Load(access), &[pointer]) => {
                let can_be = |ordering: Ordering| is_atomic(ty) && ordering == ordering.for_load();
                is_address(pointer) && !is_void && access.atomic.is_none_or(|atomic| can_be(atomic.ordering))
            }
            (Opcode::Store(access), &[pointer, value]) => {
                let can_be = |ordering: Ordering| is_atomic(value) && ordering == ordering.for_store();
                is_address(pointer) && is_void && access.atomic.is_none_or(|atomic| can_be(atomic.ordering))
            }
            (Opcode::Copy { .. }, &[target, source, size]) => {
                is_address(target) && is_address(source) && *size == I64 && is_void
            }
            (Opcode::ReadModifyWrite { operation, .. }, &[pointer, value]) => {
                let fits = if operation.is_float() { ty.is_float() } else { ty.is_integer() };
                is_address(pointer)
                    && value == ty
                    && is_atomic(ty)
                    && (fits || *operation == AtomicOperation::Xchg)
            }
            (Opcode::CompareExchange { on_failure, .. }, &[pointer, expected, desired]) => {
                let fits = expected == ty && desired == ty && is_atomic(ty) && !ty.is_float();
                is_address(pointer) && fits && *on_failure == on_failure.for_load()
            }
            (Opcode::Fence(atomic), []) => is_void && atomic.ordering != Ordering::Relaxed,
            (Opcode::Call(name), _) => self.functions.get(&**name).is_some_and(|callee| {
                let parameters = callee.parameters.iter().map(|parameter| &parameter.value.ty);
                !matches!(callee.kind, FunctionKind::Kernel(_))
                    && callee.result == *ty
                    && parameters.eq(types.iter().copied())
            }),
            (Opcode::CallLibrary(name), _) => library::overloaded_types(name, instruction).is_some(),
            (Opcode::Phi(_), [_, ..]) => types.iter().all(|value| *value == ty),
            (Opcode::Branch(targets, _), []) => targets.len() == 1,
            (Opcode::Branch(targets, _), &[condition]) => targets.len() == 2 && *condition == BOOL,
            (Opcode::Switch(targets, _), &[selector @ Type::Int(_), ..]) => {
                let cases =
                    operands[1..].iter().filter(|case| case.ty == *selector).filter_map(Value::literal);
                targets.len() == operands.len() && HashSet::<u64>::from_iter(cases).len() == targets.len() - 1
            }
            (Opcode::Return, []) => *returned == Type::Void,
            (Opcode::Return, &[value]) => value == returned,
            (Opcode::Unreachable, []) => true,
            _ => false,
        }
    }
}

/// A block has its phis, or the function's stack slots, and then other instructions, and then one terminator.
fn check_shape(block: &[Instruction], is_entry: bool, block_count: usize) -> Result {
    let Some((targets, rest)) = block.split_last().and_then(|(last, rest)| Some((last.successors()?, rest)))
    else {
        return Err(malformed!("a block does not end in a branch or a return"));
    };
    require!(targets.iter().all(|target| (1..block_count).contains(&target.0)), "a branch leads to no block");
    let is_phi = |instruction: &&Instruction| matches!(instruction.opcode, Opcode::Phi(_));
    let is_slot = |instruction: &&Instruction| matches!(instruction.opcode, Opcode::Alloca(..));
    for instruction in rest.iter().skip_while(|first| if is_entry { is_slot(first) } else { is_phi(first) }) {
        require!(
            !is_phi(&instruction) && !is_slot(&instruction) && instruction.successors().is_none(),
            "{instruction} stands in the middle of a block"
        );
    }
    Ok(())
}

/// Each register's type, and the place from which it has its value.
fn definitions(function: &Function) -> HashMap<Register, (&Type, Place)> {
    let mut found = HashMap::new();
    for parameter in &function.parameters {
        found.extend(
            parameter.value.register().map(|register| (register, (&parameter.value.ty, (BlockId(0), 0)))),
        );
    }
    for (number, block) in function.blocks.iter().enumerate() {
        for (index, Instruction { ty, result, .. }) in block.iter().enumerate() {
            found.extend(result.map(|register| (register, (ty, (BlockId(number), index + 1)))));
        }
    }
    found
}

fn has_fitting_flags(Instruction { ty, opcode, flags, .. }: &Instruction) -> bool {
    let allowed = match opcode {
        Opcode::Binary(operation) if operation.can_wrap() => Flags::NO_WRAP,
        Opcode::Binary(_) | Opcode::Negate | Opcode::CallLibrary(_) if ty.is_float() => !Flags::NO_WRAP,
        _ => Flags::empty(),
    };
    allowed.contains(*flags)
}

fn is_address(ty: &Type) -> bool {
    ty.is_pointer() && !ty.is_vector()
}

fn is_atomic(ty: &Type) -> bool {
    matches!(ty, Type::Int(8 | 16 | 32 | 64) | Type::Float(_) | Type::BFloat) || is_address(ty)
}

fn can_cast(cast: Cast, from: &Type, to: &Type) -> bool {
    let is_number = |ty: &Type| ty.is_integer() || ty.is_float();
    let (integers, floats) = (from.is_integer() && to.is_integer(), from.is_float() && to.is_float());
    let fits = match cast {
        Cast::Bitcast => {
            return is_number(from) && is_number(to) && from.bits() * from.width() == to.bits() * to.width();
        }
        Cast::Trunc => integers && from.bits() > to.bits(),
        Cast::ZExt | Cast::SExt => integers && from.bits() < to.bits(),
        Cast::FpTrunc => floats && from.bits() > to.bits(),
        Cast::FpExt => floats && from.bits() < to.bits(),
        Cast::FpToUi | Cast::FpToSi => from.is_float() && to.is_integer(),
        Cast::UiToFp | Cast::SiToFp => from.is_integer() && to.is_float(),
        Cast::PtrToInt => from.is_pointer() && to.is_integer(),
        Cast::IntToPtr => from.is_integer() && to.is_pointer(),
        Cast::AddrSpace => from.is_pointer() && to.is_pointer() && from != to,
    };
    fits && from.with_scalar(BOOL) == to.with_scalar(BOOL)
}

/// The first index steps over whole pointees. Each other goes one level down, into a structure by a constant.
fn can_index(pointee: &Type, indices: &[Value]) -> bool {
    let innermost = indices.iter().skip(1).try_fold(pointee, |outer, index| match outer {
        Type::Struct(_) => outer.member(index.literal().filter(|_| index.ty == I32)?).ok(),
        _ => outer.member(0).ok(),
    });
    *pointee != Type::Void
        && innermost.is_some()
        && indices.iter().all(|index| matches!(index.ty, Type::Int(_)))
}
