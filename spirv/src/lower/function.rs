//! Lowers a function's signature and its calls, and hands each instruction to the file for its family.

use spirv::{FunctionControl, Op};

use super::Unit;
use super::blocks::ordered_blocks;
use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::{Result, malformed};
use crate::ir::types::{I32, Type};
use crate::ir::{FunctionKind, Opcode, Parameter, Passing, Value};
use crate::module::{Decorations, Module};
use crate::support::{self, Family, Support};

/// That of the global offset.
pub fn offset_type() -> Type {
    Type::Array(I32.into(), 3)
}

pub struct Signature {
    result: Type,
    control: FunctionControl,
    pub parameters: Vec<Declared>,
}

/// A parameter, as the module declares it.
pub struct Declared {
    pub id: Id,
    pub ty: Type,
    /// For a pointer that stands for a copy of its data: that data's type and alignment.
    pub by_value: Option<(Type, u64)>,
    no_alias: bool,
}

fn symbol(function: Id) -> String {
    format!("function.{function}")
}

impl Unit<'_> {
    pub(super) fn signature(&self, function: Id) -> Result<Signature> {
        let module = self.module;
        let mut instructions = module.instructions(&module.function(function)?.span)?.into_iter();
        let mut header =
            instructions.next().ok_or_else(|| malformed!("the function %{function} is empty"))?;
        let (result, _, control) = (self.ty(header.id()?)?, header.id()?, header.word()?);
        let mut parameters = Vec::new();
        for mut operands in instructions.filter(|found| found.op() == Some(Op::FunctionParameter)) {
            let (ty, id) = (self.ty(operands.id()?)?, operands.id()?);
            let decorations = module.decorations(id);
            let data = decorations.by_value.then(|| self.pointee(&ty)).transpose()?;
            let by_value = data.map(|data| (data.clone(), decorations.alignment.unwrap_or(data.alignment())));
            let no_alias = decorations.no_alias && by_value.is_none() && matches!(ty, Type::Pointer(..));
            parameters.push(Declared { id, ty, by_value, no_alias });
        }
        Ok(Signature { result, control: FunctionControl::from_bits_retain(control), parameters })
    }

    pub(super) fn write_function(&mut self, id: Id) -> Result {
        let (module, signature) = (self.module, self.signature(id)?);
        if module.decorations(id).esimd {
            return Err(support::esimd());
        }
        let is_kernel = self.kernel_body == Some(id);
        let (mut builder, mut parameters) = (Builder::new(self, &symbol(id)), Vec::new());
        for declared in &signature.parameters {
            let parameter = builder.parameter(declared);
            let value = match &declared.by_value {
                Some((data, alignment)) if !is_kernel => builder
                    .in_prologue(|builder| builder.private_copy(&parameter.value, data, *alignment))
                    .retyped(&declared.ty),
                _ => parameter.value.clone(),
            };
            builder.values.insert(declared.id, value);
            parameters.push(parameter);
        }
        builder.global_offset =
            builder.unit.options.global_offset.then(|| builder.code.register(&offset_type()));
        parameters
            .extend(builder.global_offset.clone().map(|value| Parameter { value, passing: Passing::Plain }));
        let body = module.instructions(&module.function(id)?.span)?;
        builder.find_matrices(&body);
        builder.lower_blocks(&ordered_blocks(module, &body)?)?;

        let kind = match signature.control {
            _ if is_kernel => FunctionKind::AlwaysInline,
            control if control.contains(FunctionControl::DONT_INLINE) => FunctionKind::NeverInline,
            control if control.contains(FunctionControl::INLINE) => FunctionKind::AlwaysInline,
            _ => FunctionKind::Plain,
        };
        builder.finish(format!("{}.{id}", module.function_name(id)), kind, signature.result, parameters);
        Ok(())
    }
}

impl Builder<'_, '_> {
    pub fn parameter(&mut self, declared: &Declared) -> Parameter {
        let passing = if declared.no_alias { Passing::NoAlias } else { Passing::Plain };
        Parameter { value: self.code.register(&declared.ty), passing }
    }

    /// Lowers any instruction but a phi or a branch, which need to know the function's blocks.
    pub fn lower(&mut self, op: Op, mut operands: Instruction) -> Result {
        (self.result_id, self.decorations) = (None, Decorations::NONE);
        match support::of(op)? {
            Support::Ignored => Ok(()),
            Support::Effect(Family::Atomics) => self.atomic_effect(op, operands),
            Support::Effect(Family::Groups) => self.group_effect(op, operands),
            Support::Effect(Family::Images) => self.image_write(operands),
            Support::Effect(Family::Matrices) => self.matrix_store(operands),
            Support::Effect(Family::Memory) => self.write_memory(op, operands),
            Support::Effect(_) => self.control_effect(op, operands),
            Support::Value(_) => {
                let (ty, id) = (self.unit.ty(operands.id()?)?, operands.id()?);
                (self.result_id, self.decorations) = (Some(id), self.unit.module.decorations(id));
                let value = match self.matrices.get(&id).copied() {
                    Some(matrix) => self.make_matrix(op, matrix, &ty, operands)?,
                    None => self.compute(op, &ty, operands)?,
                };
                self.note_cast(op, id, operands);
                self.values.insert(id, value);
                Ok(())
            }
        }
    }

    /// Lowers an instruction that has a result.
    pub fn compute(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let Support::Value(family) = support::of(op)? else {
            return Err(malformed!("Op{op:?} has no result"));
        };
        match family {
            Family::Arithmetic => self.arithmetic(op, ty, operands),
            Family::Atomics => self.atomic(op, ty, operands),
            Family::Composite => self.composite(op, ty, operands),
            Family::Convert => self.convert(op, ty, operands),
            Family::Groups => self.group(op, ty, operands),
            Family::Images => self.image(op, ty, operands),
            Family::Matrices => self.matrix_query(op, ty, operands),
            Family::Memory => self.memory(op, ty, operands),
            Family::OpenCl => self.extended(ty, operands),
            Family::ControlFlow => {
                let (function, mut arguments) =
                    (self.unit.module.resolve(operands.id()?), self.operands(operands)?);
                if self.unit.kernel_body == Some(function) {
                    for (argument, declared) in
                        arguments.iter_mut().zip(self.unit.signature(function)?.parameters)
                    {
                        if let Some((data, alignment)) = declared.by_value {
                            *argument = self.private_copy(argument, &data, alignment);
                        }
                    }
                }
                self.call_function(ty, function, arguments)
            }
        }
    }

    pub fn call_function(&mut self, ty: &Type, function: Id, mut arguments: Vec<Value>) -> Result<Value> {
        let module = self.unit.module;
        let function = module.resolve(function);
        let name = module.function_name(function);
        if let Some(result) = self.device_library(name, ty, &arguments)? {
            return Ok(result);
        }
        if !module.function(function)?.has_body {
            return Err(Module::missing_function(name));
        }
        self.unit.reach(function);
        arguments.extend(self.global_offset.clone());
        Ok(self.emit(ty, Opcode::Call(symbol(function).into()), &Vec::from_iter(&arguments)))
    }

    pub fn operand(&mut self, operands: &mut Instruction) -> Result<Value> {
        self.value(operands.id()?)
    }

    /// All the remaining operands.
    pub fn operands(&mut self, mut operands: Instruction) -> Result<Vec<Value>> {
        operands.ids()?.into_iter().map(|id| self.value(id)).collect()
    }

    /// The next `N` operands.
    pub fn take<const N: usize>(&mut self, operands: &mut Instruction) -> Result<[Value; N]> {
        exactly((0..N).map(|_| self.operand(operands)).collect::<Result<Vec<_>>>()?)
    }
}

pub fn exactly<const N: usize>(values: Vec<Value>) -> Result<[Value; N]> {
    values
        .try_into()
        .map_err(|found: Vec<_>| malformed!("{N} operands are expected, and {} given", found.len()))
}
