//! Blocks, phis, branches and returns.

use std::collections::HashMap;

use spirv::{LoopControl, Op};

use super::blocks::{Block, switch_cases};
use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::{Result, malformed};
use crate::ir::types::{Space, Type};
use crate::ir::{BlockId, LoopHint, Opcode, Phi, Unroll, Value};

/// How a function's blocks hang together. A lowering may make blocks, so one of the module's can become several.
#[derive(Default)]
struct Graph<'m> {
    /// The first that each has become.
    starts: HashMap<Id, BlockId>,
    /// For each edge to a block, the module's block that it leaves, and the last that this has become.
    edges: HashMap<Id, Vec<(Id, BlockId)>>,
    /// A phi's values may be defined after it, so it gets them at the end.
    phis: Vec<(Id, Phi, Instruction<'m>)>,
    /// A loop's hints stand in its header, and LLVM wants them on the branches back to it.
    hints: HashMap<Id, LoopHint>,
}

impl Graph<'_> {
    fn start(&self, label: Id) -> Result<BlockId> {
        self.starts.get(&label).copied().ok_or_else(|| malformed!("a branch leads to %{label}, no block"))
    }
}

impl<'m> Builder<'_, 'm> {
    pub fn lower_blocks(&mut self, blocks: &[Block<'_, 'm>]) -> Result {
        let mut graph = Graph::default();
        for (index, block) in blocks.iter().enumerate() {
            graph.starts.insert(
                block.label,
                if index == 0 { self.code.current_block() } else { self.code.new_block() },
            );
        }
        for block in blocks {
            self.code.enter(graph.start(block.label)?);
            self.lower_block(block, &mut graph)?;
            let edge = (block.label, self.code.current_block());
            block.successors.iter().for_each(|next| graph.edges.entry(*next).or_default().push(edge));
        }
        for (label, phi, mut incoming) in graph.phis {
            let pairs = incoming.ids()?;
            let by_block: HashMap<_, _> =
                pairs.as_chunks().0.iter().map(|[value, from]| (*from, *value)).collect();
            for (from, end) in graph.edges.get(&label).into_iter().flatten() {
                let value =
                    by_block.get(from).ok_or_else(|| malformed!("a phi has no value from %{from}"))?;
                let value = self.value(*value)?;
                self.code.add_edge(&phi, *end, value);
            }
        }
        Ok(())
    }

    fn lower_block(&mut self, block: &Block<'_, 'm>, graph: &mut Graph<'m>) -> Result {
        for mut operands in block.instructions.iter().copied() {
            let Some(op) = operands.op() else {
                self.unpublished_matrix_instruction(operands)?;
                continue;
            };
            match op {
                Op::Phi => {
                    let (ty, id) = (self.unit.ty(operands.id()?)?, operands.id()?);
                    let mut known = operands.clone().ids()?.into_iter().filter_map(|id| self.values.get(&id));
                    let is_built_in = known.any(|value| value.ty.space() == Some(Space::BuiltIn));
                    let phi = self.code.phi(&if is_built_in { ty.in_space(Space::BuiltIn) } else { ty });
                    self.values.insert(id, phi.value.clone());
                    graph.phis.push((block.label, phi, operands));
                }
                Op::LoopMerge => {
                    let (_, _, header) = (operands.id()?, operands.id()?, graph.start(block.label)?);
                    graph
                        .hints
                        .extend(unroll(operands)?.map(|unroll| (block.label, LoopHint { header, unroll })));
                }
                op @ (Op::Branch | Op::BranchConditional | Op::Switch) => {
                    let hint = block.successors.iter().find_map(|next| graph.hints.get(next)).copied();
                    let targets =
                        block.successors.iter().map(|next| graph.start(*next)).collect::<Result<_>>()?;
                    self.branch(op, operands, targets, hint)?;
                }
                op => self.lower(op, operands)?,
            }
        }
        Ok(())
    }

    fn branch(
        &mut self,
        op: Op,
        mut operands: Instruction,
        targets: Vec<BlockId>,
        hint: Option<LoopHint>,
    ) -> Result {
        let mut values = Vec::from_iter((op != Op::Branch).then(|| self.operand(&mut operands)).transpose()?);
        if let (Op::Switch, [selector]) = (op, &values[..]) {
            let (ty, _) = (selector.ty.clone(), operands.id()?);
            values.extend(
                switch_cases(operands, ty.bits())?.into_iter().map(|(case, _)| Value::bits(&ty, case)),
            );
        }
        let opcode =
            if op == Op::Switch { Opcode::Switch(targets, hint) } else { Opcode::Branch(targets, hint) };
        self.effect(opcode, &Vec::from_iter(&values));
        Ok(())
    }

    pub fn control_effect(&mut self, op: Op, mut operands: Instruction) -> Result {
        match op {
            Op::Line => self.set_line(operands.id()?, operands.word()?, operands.word()?),
            Op::Unreachable => drop(self.effect(Opcode::Unreachable, &[])),
            Op::AssumeTrueKHR => {
                let condition = self.operand(&mut operands)?;
                self.call(&Type::Void, "llvm.assume", &[&condition]);
            }
            _ => {
                let result = self.operands(operands)?;
                self.effect(Opcode::Return, &Vec::from_iter(&result));
            }
        }
        Ok(())
    }
}

fn unroll(mut operands: Instruction) -> Result<Option<Unroll>> {
    let control = LoopControl::from_bits_retain(operands.word()?);
    Ok(if control.contains(LoopControl::DONT_UNROLL) {
        Some(Unroll::Never)
    } else if control.contains(LoopControl::PARTIAL_COUNT) {
        // Each flag from the dependency length on has one operand, and the count is the last of them.
        let earlier = (control.bits() & 0xf8).count_ones();
        (0..earlier).try_for_each(|_| operands.word().map(drop))?;
        Some(operands.word()?).filter(|count| *count as i32 > 0).map(Unroll::By)
    } else {
        control.contains(LoopControl::UNROLL).then_some(Unroll::Always)
    })
}
