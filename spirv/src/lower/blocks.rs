//! Splits a function into blocks, and orders them so that every value is defined before it is used.

use std::collections::{HashMap, HashSet};

use spirv::Op;

use crate::binary::{Id, Instruction};
use crate::error::{Result, malformed};
use crate::module::Module;

pub struct Block<'a, 'm> {
    pub label: Id,
    pub instructions: &'a [Instruction<'m>],
    /// One for each edge, so a block that several cases of a switch lead to stands several times.
    pub successors: Vec<Id>,
}

/// The blocks that can be reached, in reverse post-order.
pub fn ordered_blocks<'a, 'm>(module: &Module, body: &'a [Instruction<'m>]) -> Result<Vec<Block<'a, 'm>>> {
    let (mut entry, mut blocks) = (None, HashMap::new());
    for run in body.chunk_by(|_, next| next.op() != Some(Op::Label)) {
        let [first, instructions @ ..] = run else { continue };
        if first.op() == Some(Op::Label) {
            let label = first.clone().id()?;
            entry.get_or_insert(label);
            blocks.insert(
                label,
                Block { label, instructions, successors: successors(module, body, instructions)? },
            );
        }
    }

    let (mut order, mut seen) = (Vec::new(), HashSet::<Id>::from_iter(entry));
    let mut take =
        |label| blocks.remove(&label).ok_or_else(|| malformed!("a branch leads to %{label}, no block"));
    // Each block on the path, with how many of its successors have been visited.
    let mut path = Vec::from_iter(entry.map(&mut take).transpose()?.map(|block| (block, 0)));
    while let Some((block, visited)) = path.last_mut() {
        let next = block.successors.iter().rev().nth(*visited).copied();
        *visited += 1;
        match next {
            Some(label) if seen.insert(label) => path.push((take(label)?, 0)),
            Some(_) => {}
            None => order.extend(path.pop().map(|(block, _)| block)),
        }
    }
    order.reverse();
    Ok(order)
}

fn successors(module: &Module, body: &[Instruction], block: &[Instruction]) -> Result<Vec<Id>> {
    let is_branch =
        |found: &&Instruction| matches!(found.op(), Some(Op::Branch | Op::BranchConditional | Op::Switch));
    let Some(mut operands) = block.iter().rfind(is_branch).copied() else { return Ok(Vec::new()) };
    if operands.op() == Some(Op::Branch) {
        return Ok(vec![operands.id()?]);
    }
    let (selector, first) = (operands.id()?, operands.id()?);
    if operands.op() == Some(Op::BranchConditional) {
        return Ok(vec![first, operands.id()?]);
    }
    let cases = switch_cases(operands, selector_bits(module, body, selector))?;
    Ok([first].into_iter().chain(cases.into_iter().map(|(_, label)| label)).collect())
}

/// The value and the block of each case. The values are as wide as the selector.
pub fn switch_cases(mut operands: Instruction, bits: u32) -> Result<Vec<(u64, Id)>> {
    let mut cases = Vec::new();
    while !operands.is_empty() {
        cases.push((operands.number(bits)?, operands.id()?));
    }
    Ok(cases)
}

fn selector_bits(module: &Module, body: &[Instruction], selector: Id) -> u32 {
    let type_in_body = || {
        body.iter().copied().find_map(|mut operands| {
            let (type_id, result) = (operands.id().ok()?, operands.id().ok()?);
            if result == selector { module.type_of(type_id).ok() } else { None }
        })
    };
    module.constant_type(selector).or_else(type_in_body).map_or(32, |ty| ty.bits())
}
