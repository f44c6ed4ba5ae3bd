//! `order`: two commands that touch the same bytes, one of them writing, with nothing to order them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Shared;
use super::verdict::{UNCLEAR, Verdict, verdict};
use crate::finding::{Check, Finding, Side};
use crate::history::{Conflict, Entry, Kind, Relation};
use crate::task::Task;

pub const FORGOTTEN: &str =
    "too many commands in no order had used the same memory to remember them all: wait for some of them";

/// What one thread has learnt of the tasks that came before its own.
#[derive(Default)]
pub struct Order {
    relations: FxHashMap<u32, Relation>,
    /// The other task, and the instructions of both.
    judged: FxHashSet<[u32; 3]>,
}

impl Order {
    /// How the task numbered `earlier` stands to `task`.
    #[inline(always)]
    pub fn relation(&mut self, shared: &Shared, task: &Task, earlier: u32) -> Relation {
        match self.relations.get(&earlier) {
            Some(relation) => *relation,
            None => self.learn(shared, task, earlier),
        }
    }

    #[cold]
    fn learn(&mut self, shared: &Shared, task: &Task, earlier: u32) -> Relation {
        let is_ordered = shared.tasks.get(earlier).is_none_or(|other| task.is_ordered_with(&other));
        let relation = if is_ordered { Relation::Before } else { Relation::UnorderedCommand };
        self.relations.insert(earlier, relation);
        relation
    }

    /// Judges a conflict between `task` and another.
    pub fn judge(&mut self, shared: &Shared, task: &Task, conflict: &Conflict) {
        let Conflict { earlier, later, block, .. } = conflict;
        if !shared.reporter.wants(Check::Order)
            || !self.judged.insert([earlier.stamp.task, earlier.stamp.offset, later.stamp.offset])
        {
            return;
        }
        let Some(other) = shared.tasks.get(earlier.stamp.task) else { return };
        let mut accesses = [(&*other, earlier), (task, later)];
        match verdict(accesses) {
            Verdict::Atomics => return,
            // A store that an atomic update meets more likely sets a counter to zero.
            Verdict::Unclear if [earlier.kind, later.kind].contains(&Kind::AtomicRead) => {
                return shared.give_up(Check::Order, task, UNCLEAR);
            }
            _ => {}
        }
        let number = |task: &Task| task.command.as_ref().map_or(0, |command| command.number);
        accesses.sort_by_key(|(task, _)| number(task));

        let (byte, stack) =
            (conflict.first_byte(), |task: &'_ Task| task.command.as_ref().map(|it| it.stack.digest()));
        let memory = shared.memory_identity(block + u64::from(byte));
        let cause = (
            Check::Order,
            accesses.map(|(task, _)| (task.noun(), task.code_identity(), stack(task))),
            memory,
        );
        shared.reporter.report(cause, accesses.map(|(task, _)| number(task)), || {
            let finding = describe(shared, accesses, *block, byte);
            // A copy has no name, so without its line only its memory tells it from others.
            let is_anonymous = |side: &Side| side.kernel.is_none() && side.submitted_at.is_none();
            let anonymous = finding.sides.iter().any(is_anonymous).then_some(memory);
            let commands = finding.sides.iter().cloned().map(|it| (it.command, it.kernel, it.submitted_at));
            let mut commands = Vec::from_iter(commands);
            commands.sort();
            ((commands, anonymous), finding)
        });
    }
}

fn describe(shared: &Shared, accesses: [(&Task, &Entry); 2], block: u64, byte: u32) -> Finding {
    let sides = accesses.map(|(task, entry)| task.side(entry.kind.noun(), Some(entry.site(byte))));
    let memory = shared.describe(accesses[1].0, block + u64::from(byte));
    let [first, second] = accesses.map(|(task, entry)| (task.noun(), entry.kind.verb()));
    let article = if first.0 == second.0 { "another" } else { "a" };
    let message = format!(
        "a {} {} what {article} {} {}, and nothing orders them",
        second.0, second.1, first.0, first.1
    );
    let cure = match sides[0].queue == sides[1].queue {
        true => "make the second depend on the first's event, or make the queue in-order",
        false => "make the second depend on the first's event, or wait for the first before submitting it",
    };
    Finding { check: Check::Order, message, sides: sides.into(), memory, cure: cure.into() }
}
