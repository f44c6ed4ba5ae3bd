//! The graphs of a function's blocks and of a module's calls.

use std::collections::{HashMap, HashSet};

use super::{BlockId, Function, FunctionKind, Instruction, Module, Opcode};

impl Function {
    pub(super) fn successors(&self, block: BlockId) -> &[BlockId] {
        self.blocks[block.0].last().and_then(Instruction::successors).unwrap_or_default()
    }

    /// The blocks that can be reached. Each comes after those that dominate it.
    pub(super) fn reverse_post_order(&self) -> Vec<BlockId> {
        let (mut order, mut seen) = (Vec::new(), vec![false; self.blocks.len()]);
        seen[0] = true;
        let mut path = vec![(BlockId(0), self.successors(BlockId(0)).iter().rev())];
        while let Some((block, unvisited)) = path.last_mut() {
            match unvisited.find(|next| !seen[next.0]) {
                Some(&next) => {
                    seen[next.0] = true;
                    path.push((next, self.successors(next).iter().rev()));
                }
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }

    fn is_in_loop(&self, block: BlockId) -> bool {
        let (mut seen, mut pending) = (HashSet::new(), vec![block]);
        while let Some(from) = pending.pop() {
            pending.extend(self.successors(from).iter().filter(|next| seen.insert(**next)));
        }
        seen.contains(&block)
    }

    /// The block of each call of this function.
    fn calls_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = BlockId> + 'a {
        let is_call = move |instruction: &&Instruction| matches!(&instruction.opcode, Opcode::Call(callee) if **callee == *name);
        let blocks = self.blocks.iter().enumerate();
        blocks.flat_map(move |(number, block)| block.iter().filter(is_call).map(move |_| BlockId(number)))
    }

    /// For each block, the source of each edge to it.
    pub(super) fn predecessors(&self) -> Vec<Vec<BlockId>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for block in (0..self.blocks.len()).map(BlockId) {
            self.successors(block).iter().for_each(|next| predecessors[next.0].push(block));
        }
        predecessors
    }
}

/// The dominator tree, numbered so that a block's descendants are the range that starts at its own number.
pub struct Dominators(Vec<std::ops::Range<usize>>);

impl Dominators {
    /// `order` is the reverse post-order, and has every block. The algorithm is Cooper, Harvey and Kennedy's.
    pub fn new(order: &[BlockId], predecessors: &[Vec<BlockId>]) -> Self {
        let mut rank = vec![0; order.len()];
        order.iter().enumerate().for_each(|(place, block)| rank[block.0] = place);
        // The immediate dominators, from rank to rank.
        const UNKNOWN: usize = usize::MAX;
        let (mut parent, mut has_changed) = (vec![UNKNOWN; order.len()], true);
        parent[0] = 0;
        while std::mem::take(&mut has_changed) {
            for (place, block) in order.iter().enumerate().skip(1) {
                let known = predecessors[block.0]
                    .iter()
                    .map(|from| rank[from.0])
                    .filter(|from| parent[*from] != UNKNOWN);
                let common = known.reduce(|mut left, mut right| {
                    while left != right {
                        if left > right { left = parent[left] } else { right = parent[right] }
                    }
                    left
                });
                let common = common.unwrap_or(0);
                has_changed |= std::mem::replace(&mut parent[place], common) != common;
            }
        }

        let mut sizes = vec![1; order.len()];
        (1..order.len()).rev().for_each(|place| sizes[parent[place]] += sizes[place]);
        let (mut ranges, mut next_free) = (vec![0..order.len(); order.len()], vec![1; order.len()]);
        for (place, block) in order.iter().enumerate().skip(1) {
            let start = next_free[parent[place]];
            next_free[parent[place]] += sizes[place];
            (ranges[block.0], next_free[place]) = (start..start + sizes[place], start + 1);
        }
        Self(ranges)
    }

    /// Whether every path to `later` goes through `earlier`.
    pub fn dominates(&self, earlier: BlockId, later: BlockId) -> bool {
        self.0[earlier.0].contains(&self.0[later.0].start)
    }
}

impl Module {
    /// Whether no work-item can come to this block twice.
    pub fn runs_at_most_once(&self, name: &str, mut block: BlockId) -> bool {
        let Some(mut function) = self.functions.iter().find(|function| *function.name == *name) else {
            return false;
        };
        for _ in &self.functions {
            let callers = self.functions.iter();
            let calls = Vec::from_iter(
                callers.flat_map(|caller| caller.calls_of(&function.name).map(move |from| (caller, from))),
            );
            match calls[..] {
                _ if function.is_in_loop(block) => return false,
                [only] => (function, block) = only,
                _ => return matches!(function.kind, FunctionKind::Kernel(_)),
            }
        }
        false
    }

    /// The functions from which no chain of calls leads into a circle.
    pub(super) fn functions_without_recursion(&self) -> HashSet<&str> {
        let (mut callers, mut calls_left) =
            (HashMap::<&str, Vec<&str>>::new(), HashMap::<&str, usize>::new());
        for function in &self.functions {
            let count = calls_left.entry(&function.name).or_default();
            for instruction in function.instructions() {
                if let Opcode::Call(callee) = &instruction.opcode {
                    callers.entry(callee).or_default().push(&function.name);
                    *count += 1;
                }
            }
        }
        let mut leaves =
            Vec::from_iter(calls_left.iter().filter(|(_, count)| **count == 0).map(|(name, _)| *name));
        let mut found = HashSet::new();
        while let Some(leaf) = leaves.pop() {
            found.insert(leaf);
            for caller in callers.get(leaf).into_iter().flatten() {
                let count = calls_left.entry(caller).or_default();
                *count -= 1;
                leaves.extend((*count == 0).then_some(caller));
            }
        }
        found
    }
}
