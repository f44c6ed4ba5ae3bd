//! The first pass: reads a binary's sections into a [`Module`].

use std::collections::HashMap;

use spirv::{AddressingModel, ExecutionMode, ExecutionModel, Op};

use super::{Definition, Function, InstructionSet, Kernel, Module, Specialization};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result, malformed, unsupported};
use crate::ir::types::Type;

// Instructions of `NonSemantic.Shader.DebugInfo`.
const DEBUG_TYPE_TEMPLATE: u32 = 14;
const DEBUG_FUNCTION: u32 = 20;
const DEBUG_LEXICAL_BLOCK: u32 = 21;
const DEBUG_LEXICAL_BLOCK_DISCRIMINATOR: u32 = 22;
const DEBUG_INLINED_AT: u32 = 25;
const DEBUG_SOURCE: u32 = 35;

#[derive(Default)]
pub struct Parser {
    pub module: Module,
    /// The number of each distinct structure, by whether it is packed and by its members.
    pub(super) structs: HashMap<(bool, Vec<Type>), usize>,
}

impl Parser {
    pub fn read<'a>(
        &mut self,
        instructions: impl Iterator<Item = Result<Instruction<'a>>>,
        specialization: &Specialization,
    ) -> Result {
        let mut instructions = instructions.peekable();
        let (mut entry_points, mut modes, mut has_memory_model) = (Vec::new(), Vec::new(), false);
        while let Some(instruction) = instructions.next() {
            let mut operands = instruction?;
            match operands.op() {
                Some(Op::MemoryModel) => {
                    if operands.word()? != AddressingModel::Physical64 as u32 {
                        return Err(unsupported!("an addressing model other than Physical64"));
                    }
                    has_memory_model = true;
                }
                Some(Op::EntryPoint) => entry_points.push(operands),
                // They may name constants that are declared later.
                Some(Op::ExecutionMode | Op::ExecutionModeId) => modes.push(operands),
                Some(Op::Decorate | Op::DecorateString) => {
                    self.module.decorations.entry(operands.id()?).or_default().read(&mut operands)?
                }
                Some(Op::Name) => drop(self.module.names.insert(operands.id()?, operands.string()?)),
                Some(Op::GroupDecorate) => self.decorate_group(operands)?,
                Some(Op::String) => {
                    self.define(operands.id()?, Ok(Definition::String(operands.string()?)))?
                }
                Some(Op::ExtInstImport) => {
                    self.define(operands.id()?, instruction_set(&operands.string()?))?
                }
                Some(Op::ExtInst | Op::ExtInstWithForwardRefsKHR) => self.declare_debug(operands)?,
                Some(Op::Function) => self.function(operands, &mut instructions)?,
                Some(
                    Op::Nop
                    | Op::Capability
                    | Op::Extension
                    | Op::Source
                    | Op::SourceContinued
                    | Op::SourceExtension
                    | Op::ModuleProcessed
                    | Op::MemberName
                    | Op::Line
                    | Op::NoLine
                    | Op::DecorateId
                    | Op::DecorationGroup
                    | Op::MemberDecorate
                    | Op::MemberDecorateString
                    | Op::GroupMemberDecorate
                    | Op::AliasDomainDeclINTEL
                    | Op::AliasScopeDeclINTEL
                    | Op::AliasScopeListDeclINTEL,
                ) => {}
                _ => {
                    // A list that is too long for one instruction goes on in the next.
                    let mut continued = Vec::new();
                    while let Some(next) =
                        instructions.next_if(|next| next.as_ref().is_ok_and(is_continuation))
                    {
                        continued.extend(next?.ids()?);
                    }
                    self.declare(operands, continued, specialization)?;
                }
            }
        }
        if !has_memory_model {
            return Err(malformed!("it is cut short before its memory model"));
        }
        self.add_kernels(entry_points, modes)
    }

    pub(super) fn define(&mut self, id: Id, definition: Result<Definition>) -> Result {
        if let Err(cause @ (Error::Malformed(_) | Error::Limit { .. })) = definition {
            return Err(cause);
        }
        self.module.definitions.insert(id, definition);
        Ok(())
    }

    fn decorate_group(&mut self, mut operands: Instruction) -> Result {
        let group = self.module.decorations(operands.id()?).clone();
        for target in operands.ids()? {
            self.module.decorations.entry(target).or_default().merge(&group);
        }
        Ok(())
    }

    /// Keeps what source lines need. A debug source is known by its file's name.
    fn declare_debug(&mut self, mut operands: Instruction) -> Result {
        let (_, result, set, number) = (operands.id()?, operands.id()?, operands.id()?, operands.word()?);
        let Ok(Definition::InstructionSet(InstructionSet::DebugLines)) = self.module.definition(set) else {
            return Ok(());
        };
        let mut ids = std::iter::from_fn(|| operands.id().ok());
        let definition = match number {
            DEBUG_SOURCE => match ids.next().map(|file| self.module.definition(file)) {
                Some(Ok(Definition::String(file))) => Some(Definition::String(file.clone())),
                _ => None,
            },
            DEBUG_FUNCTION => ids.nth(2).map(Definition::DebugScope),
            DEBUG_TYPE_TEMPLATE | DEBUG_LEXICAL_BLOCK | DEBUG_LEXICAL_BLOCK_DISCRIMINATOR => {
                ids.next().map(Definition::DebugScope)
            }
            DEBUG_INLINED_AT => Some(Definition::InlinedCall(ids.collect())),
            _ => None,
        };
        definition.map_or(Ok(()), |definition| self.define(result, Ok(definition)))
    }

    fn function<'a>(
        &mut self,
        mut first: Instruction<'a>,
        rest: &mut impl Iterator<Item = Result<Instruction<'a>>>,
    ) -> Result {
        let (_, id) = (first.id()?, first.id()?);
        let (mut has_body, mut callees) = (false, Vec::new());
        for instruction in rest {
            let mut operands = instruction?;
            match operands.op() {
                Some(Op::Label) => has_body = true,
                Some(Op::FunctionCall) => callees.push([operands.id()?, operands.id()?, operands.id()?][2]),
                Some(Op::FunctionEnd) => {
                    let function = Function { span: first.through(&operands), has_body, callees };
                    return self.define(id, Ok(Definition::Function(function)));
                }
                _ => {}
            }
        }
        Err(malformed!("it is cut short within the function %{id}"))
    }

    fn add_kernels(&mut self, entry_points: Vec<Instruction>, modes: Vec<Instruction>) -> Result {
        let mut by_function: HashMap<Id, Vec<Instruction>> = HashMap::new();
        for mut mode in modes {
            by_function.entry(mode.id()?).or_default().push(mode);
        }
        for mut operands in entry_points {
            if operands.word()? != ExecutionModel::Kernel as u32 {
                return Err(unsupported!("a graphics shader"));
            }
            let (function, name) = (operands.id()?, operands.string()?);
            if !self.module.function(function).is_ok_and(|function| function.has_body) {
                return Err(malformed!("the kernel {name:?} has no code: is the binary cut short?"));
            }
            let mut kernel = Kernel {
                function,
                group_size: None,
                max_group_size: None,
                group_size_hint: None,
                sub_group_size: None,
                flushes_denormals: false,
            };
            for mode in by_function.get(&function).into_iter().flatten() {
                self.apply_mode(&mut kernel, *mode)?;
            }
            // Like an inline function, a kernel template may stand in several binaries.
            self.module.kernels.entry(name).or_insert(kernel);
        }
        Ok(())
    }

    fn apply_mode(&self, kernel: &mut Kernel, mut operands: Instruction) -> Result {
        let mode = ExecutionMode::from_u32(operands.word()?);
        let mut size = || match mode {
            Some(ExecutionMode::LocalSizeId | ExecutionMode::LocalSizeHintId) => {
                (self.module.scalar(operands.id()?).map(|size| size as u32))
                    .ok_or_else(|| malformed!("a work-group size is no constant"))
            }
            _ => operands.word(),
        };
        match mode {
            Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => {
                kernel.group_size = Some([size()?, size()?, size()?])
            }
            Some(ExecutionMode::MaxWorkgroupSizeINTEL) => {
                kernel.max_group_size = Some([size()?, size()?, size()?])
            }
            Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => {
                kernel.group_size_hint = Some([size()?, size()?, size()?])
            }
            // A negative size stands for the device's own choice.
            Some(ExecutionMode::SubgroupSize) => {
                kernel.sub_group_size = Some(size()?).filter(|size| *size as i32 > 0)
            }
            Some(ExecutionMode::DenormFlushToZero) => kernel.flushes_denormals |= size()? == 32,
            _ => {}
        }
        Ok(())
    }
}

fn is_continuation(instruction: &Instruction) -> bool {
    matches!(
        instruction.op(),
        Some(
            Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL
        )
    )
}

fn instruction_set(name: &str) -> Result<Definition> {
    Ok(Definition::InstructionSet(match name {
        "OpenCL.std" => InstructionSet::OpenCl,
        _ if name.starts_with("NonSemantic.Shader.DebugInfo") => InstructionSet::DebugLines,
        _ if name.starts_with("NonSemantic.") => InstructionSet::Ignored,
        "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => InstructionSet::Ignored,
        _ => return Err(unsupported!("the instruction set {name:?}")),
    }))
}
