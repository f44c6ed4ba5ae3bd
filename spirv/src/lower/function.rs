//! Lowers a function: its signature, its branches and its calls. Other instructions go to their family's file.

use std::collections::HashMap;
use std::fmt::Write;
use std::mem;

use spirv::{FunctionControl, LoopControl, Op};

use super::Unit;
use super::builder::Builder;
use super::control_flow::{Block, ordered_blocks, switch_cases};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result, malformed};
use crate::llvm::{Value, list};
use crate::module::Module;
use crate::module::types::{I32, Space, Type};

/// In a kernel with a global offset, every function has it as a last parameter of this name.
pub const OFFSET: &str = "%offset";

pub fn offset_type() -> Type {
    Type::Array(I32.into(), 3)
}

pub struct Signature {
    result: Type,
    control: FunctionControl,
    pub parameters: Vec<Parameter>,
}

pub struct Parameter {
    pub id: Id,
    pub ty: Type,
    /// For a pointer that stands for a copy of its data: that data's type and alignment.
    pub by_value: Option<(Type, u64)>,
    no_alias: bool,
}

impl Parameter {
    pub fn value(&self) -> Value {
        Value::new(&self.ty, format_args!("%p{}", self.id))
    }

    pub fn declaration(&self) -> String {
        format!("{}{} %p{}", self.ty, if self.no_alias { " noalias" } else { "" }, self.id)
    }
}

/// A phi's incoming values may be defined after it, so it is written last.
struct Phi<'m> {
    result: Value,
    incoming: Instruction<'m>,
}

/// A block, lowered but for its phis.
struct Lowered<'m> {
    phis: Vec<Phi<'m>>,
    text: String,
}

impl Unit<'_> {
    pub(super) fn signature(&mut self, function: Id) -> Result<Signature> {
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
            parameters.push(Parameter { id, ty, by_value, no_alias });
        }
        Ok(Signature { result, control: FunctionControl::from_bits_retain(control), parameters })
    }

    pub(super) fn write_function(&mut self, id: Id) -> Result {
        let (module, Signature { result, control, parameters }) = (self.module, self.signature(id)?);
        if module.decorations(id).esimd {
            return Err(Error::esimd());
        }
        let is_kernel = self.kernel.is_some_and(|kernel| kernel.function == id);
        let name = format!("function.{id}");
        let mut builder = Builder::new(self, &format!("{}.{id}", module.function_name(id)));
        for parameter in &parameters {
            let value = match &parameter.by_value {
                // The entry point has made a kernel's copies.
                Some((data, alignment)) if !is_kernel => {
                    let copy = builder
                        .in_prologue(|builder| builder.private_copy(&parameter.value(), data, *alignment));
                    Value::new(&parameter.ty, copy.text)
                }
                _ => parameter.value(),
            };
            builder.values.insert(parameter.id, value);
        }
        let body = module.instructions(&module.function(id)?.span)?;
        let blocks = ordered_blocks(module, &body)?;
        let text = builder.lower_blocks(&blocks)?;

        let offset = builder.unit.options.global_offset.then(|| format!("{} {OFFSET}", offset_type()));
        let declared = list(parameters.iter().map(Parameter::declaration).chain(offset));
        let inlining = match control {
            _ if is_kernel => " alwaysinline",
            _ if control.contains(FunctionControl::DONT_INLINE) => " noinline",
            _ if control.contains(FunctionControl::INLINE) => " alwaysinline",
            _ => "",
        };
        let header = format!(
            "define internal {result} @{name}({declared}) #0{inlining}{}",
            builder.lines.attachment()
        );
        let (prologue, entry) =
            (mem::take(&mut builder.prologue), list(blocks.first().map(|block| block.label)));
        let _ = write!(self.code, "\n{header} {{\n{prologue}  br label %b{entry}\n{text}}}\n");
        Ok(())
    }
}

impl<'m> Builder<'_, 'm> {
    fn lower_blocks(&mut self, blocks: &[Block<'_, 'm>]) -> Result<String> {
        let mut predecessors: HashMap<Id, Vec<Id>> = HashMap::new();
        // A loop's hints stand in its header, and LLVM wants them on the branches back to it.
        let mut hints = HashMap::new();
        let mut lowered = Vec::new();
        for block in blocks {
            block.successors.iter().for_each(|next| predecessors.entry(*next).or_default().push(block.label));
            lowered.push(self.lower_block(block, &mut hints)?);
        }

        let mut whole = String::new();
        for (block, Lowered { phis, text }) in blocks.iter().zip(lowered) {
            let _ = writeln!(whole, "b{}:", block.label);
            for Phi { result, mut incoming } in phis {
                let pairs = incoming.ids()?;
                let by_block: HashMap<_, _> =
                    pairs.as_chunks().0.iter().map(|[value, from]| (*from, *value)).collect();
                let mut entries = Vec::new();
                for from in predecessors.get(&block.label).into_iter().flatten() {
                    let value =
                        by_block.get(from).ok_or_else(|| malformed!("a phi has no value from %{from}"))?;
                    entries.push(format!("[ {}, %b{from} ]", self.value(*value)?.text));
                }
                let _ = writeln!(whole, "  {} = phi {} {}", result.text, result.ty, list(entries));
            }
            whole += &text;
        }
        Ok(whole)
    }

    fn lower_block(&mut self, block: &Block<'_, 'm>, hints: &mut HashMap<Id, String>) -> Result<Lowered<'m>> {
        let mut phis = Vec::new();
        for mut operands in block.instructions.iter().copied() {
            match operands.op().ok_or_else(|| Error::instruction(operands.opcode))? {
                Op::Phi => {
                    let (ty, id) = (self.unit.ty(operands.id()?)?, operands.id()?);
                    let mut known = operands.clone().ids()?.into_iter().filter_map(|id| self.values.get(&id));
                    let is_built_in = known.any(|value| value.ty.space() == Some(Space::BuiltIn));
                    let result = self.register(&if is_built_in { ty.in_space(Space::BuiltIn) } else { ty });
                    self.values.insert(id, result.clone());
                    phis.push(Phi { result, incoming: operands });
                }
                Op::LoopMerge => {
                    let _ = (operands.id()?, operands.id()?);
                    hints.extend(self.loop_hint(operands)?.map(|hint| (block.label, hint)));
                }
                op @ (Op::Branch | Op::BranchConditional | Op::Switch) => {
                    let hint = block.successors.iter().find_map(|next| hints.get(next));
                    let branch = self.branch(op, operands)?;
                    self.effect(format_args!("{branch}{}", hint.map_or("", String::as_str)));
                }
                op => self.lower(op, operands)?,
            }
        }
        Ok(Lowered { phis, text: mem::take(&mut self.text) })
    }

    fn loop_hint(&mut self, mut operands: Instruction) -> Result<Option<String>> {
        let control = LoopControl::from_bits_retain(operands.word()?);
        let hint = if control.contains(LoopControl::DONT_UNROLL) {
            "!\"llvm.loop.unroll.disable\"".into()
        } else if control.contains(LoopControl::PARTIAL_COUNT) {
            // Each flag from the dependency length on has one operand, and the count is the last of them.
            let earlier = (control.bits() & 0xf8).count_ones();
            (0..earlier).try_for_each(|_| operands.word().map(drop))?;
            format!("!\"llvm.loop.unroll.count\", i32 {}", operands.word()? as i32)
        } else if control.contains(LoopControl::UNROLL) {
            "!\"llvm.loop.unroll.enable\"".into()
        } else {
            return Ok(None);
        };
        // A loop's node names itself.
        let (hint, own) = (self.unit.node(format!("!{{{hint}}}")), self.unit.metadata.len());
        Ok(Some(format!(", !llvm.loop {}", self.unit.node(format!("distinct !{{!{own}, {hint}}}")))))
    }

    fn branch(&mut self, op: Op, mut operands: Instruction) -> Result<String> {
        if op == Op::Branch {
            return Ok(format!("br label %b{}", operands.id()?));
        }
        let (selector, first) = (self.operand(&mut operands)?, operands.id()?);
        if op == Op::BranchConditional {
            return Ok(format!("br {selector}, label %b{first}, label %b{}", operands.id()?));
        }
        let case = |(value, label)| format!(" {}, label %b{label}", Value::bits(&selector.ty, value));
        let cases = String::from_iter(switch_cases(operands, selector.ty.bits())?.into_iter().map(case));
        Ok(format!("switch {selector}, label %b{first} [{cases} ]"))
    }

    fn lower(&mut self, op: Op, mut operands: Instruction) -> Result {
        match op {
            Op::Nop | Op::NoLine | Op::SelectionMerge | Op::LoopControlINTEL | Op::FunctionEnd => {}
            Op::Line => self.set_line(operands.id()?, operands.word()?, operands.word()?),
            Op::Return => drop(self.effect("ret void")),
            Op::Unreachable => drop(self.effect("unreachable")),
            Op::ReturnValue => {
                let value = self.operand(&mut operands)?;
                self.effect(format_args!("ret {value}"));
            }
            Op::AssumeTrueKHR => {
                let condition = self.operand(&mut operands)?;
                self.call(&Type::Void, "llvm.assume", &[&condition]);
            }
            Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::LifetimeStart | Op::LifetimeStop => {
                self.write_memory(op, operands)?
            }
            // AMD's GPUs have no prefetch of this kind, and a stack that is never restored is merely larger.
            Op::UntypedPrefetchKHR | Op::SubgroupBlockPrefetchINTEL | Op::RestoreMemoryINTEL => {}
            Op::ControlBarrier | Op::ControlBarrierWaitINTEL => self.control_barrier(operands)?,
            Op::ControlBarrierArriveINTEL => {}
            Op::GroupWaitEvents => self.group_barrier(operands.id()?, None)?,
            Op::MemoryBarrier => self.memory_barrier(operands)?,
            Op::AtomicStore | Op::AtomicFlagClear => self.atomic_store(op, operands)?,
            Op::SubgroupBlockWriteINTEL => self.block_write(operands)?,
            Op::ImageWrite => self.image_write(operands)?,
            _ => {
                let refused = || Error::instruction(op as u32);
                let (Ok(type_id), Ok(id)) = (operands.id(), operands.id()) else { return Err(refused()) };
                let ty = self.unit.ty(type_id).map_err(|cause| match cause {
                    // Its first operand is no type, so it has no result.
                    Error::Malformed(_) => refused(),
                    other => other,
                })?;
                self.decorations = self.unit.module.decorations(id);
                let value = self.compute(op, &ty, operands)?;
                self.note_origin(op, id, operands);
                self.values.insert(id, value);
            }
        }
        Ok(())
    }

    /// Lowers an instruction that has a result. Each family gives `None` for one that is not its own.
    pub fn compute(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        match op {
            Op::Undef => return Ok(Value::new(ty, "undef")),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => return self.extended(ty, operands),
            Op::FunctionCall => {
                let (function, arguments) = (operands.id()?, self.operands(operands)?);
                return self.call_function(ty, function, arguments);
            }
            _ => {}
        }
        let families = [
            Self::memory,
            Self::arithmetic,
            Self::convert,
            Self::composite,
            Self::atomic,
            Self::group,
            Self::image,
        ];
        let lowered = families.into_iter().find_map(|family| family(self, op, ty, operands).transpose());
        lowered.unwrap_or_else(|| Err(Error::instruction(op as u32)))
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
        arguments.extend(self.unit.options.global_offset.then(|| Value::new(&offset_type(), OFFSET)));
        Ok(self.emit(ty, format_args!("call {ty} @function.{function}({})", list(arguments))))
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
