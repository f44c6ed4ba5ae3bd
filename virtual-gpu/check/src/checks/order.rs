//! `order`: two commands that touch the same bytes, one of them writing, with nothing to order them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Shared, atomicity, memory_identity};
use crate::finding::{Check, Finding, Side};
use crate::history::{Conflict, Entry, Kind, Relation};
use crate::task::{Atomicity, Task};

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
        let other = shared.tasks.get(earlier).filter(|_| shared.reporter.wants(Check::Order));
        // Two threads may reach the GPU in another order than they were numbered in.
        let relation = match (&task.command, other.as_ref().and_then(|other| other.command.as_ref())) {
            (Some(own), Some(other)) if !own.follows(other) && !other.follows(own) => {
                Relation::UnorderedCommand
            }
            _ => Relation::Before,
        };
        self.relations.insert(earlier, relation);
        relation
    }

    /// Judges a conflict between `task` and another.
    pub fn judge(&mut self, shared: &Shared, task: &Task, conflict: &Conflict) {
        let Conflict { earlier, later, block } = conflict;
        if !self.judged.insert([earlier.stamp.task, earlier.stamp.offset, later.stamp.offset]) {
            return;
        }
        let Some(other) = shared.tasks.get(earlier.stamp.task) else { return };
        let mut accesses = [(&*other, earlier), (task, later)];
        if are_atomics(accesses) {
            return;
        }
        let number = |task: &Task| task.command.as_ref().map_or(0, |command| command.number);
        accesses.sort_by_key(|(task, _)| number(task));

        let byte = conflict.first_byte();
        let sides = accesses.map(|(task, entry)| task.side(entry.kind.noun(), Some(entry.site(byte))));
        let memory = shared.describe(task, block + u64::from(byte));
        let [first, second] = accesses.map(|(task, entry)| (task.noun(), verb(entry.kind)));
        let article = if first.0 == second.0 { "another" } else { "a" };
        let message = format!(
            "a {} {} what {article} {} {}, and nothing orders them",
            second.0, second.1, first.0, first.1
        );
        let cure = match sides[0].queue == sides[1].queue {
            true => "make the second depend on the first's event, or make the queue in-order",
            false => {
                "make the second depend on the first's event, or wait for the first before submitting it"
            }
        };

        // A copy has no name, so without its line only its memory tells it from others.
        let is_anonymous = |side: &Side| side.kernel.is_none() && side.submitted_at.is_none();
        let anonymous = sides.iter().any(is_anonymous).then(|| memory_identity(memory.as_ref()));
        let mut commands = sides.clone().map(|side| (side.command, side.kernel, side.submitted_at));
        commands.sort();
        let finding =
            Finding { check: Check::Order, message, sides: sides.into(), memory, cure: cure.into() };
        shared.reporter.report((commands, anonymous), accesses.map(|(task, _)| number(task)), finding);
    }
}

fn verb(kind: Kind) -> &'static str {
    if kind.writes() { "writes" } else { "reads" }
}

/// Kernels that run side by side may share atomics. A store that an atomic load meets is taken for an atomic one unless
/// its line says otherwise. One that an update meets is not: it more likely sets a counter to zero.
fn are_atomics(accesses: [(&Task, &Entry); 2]) -> bool {
    let has_atomic_load = accesses.iter().any(|(_, entry)| entry.kind == Kind::AtomicRead);
    accesses.iter().all(|(task, entry)| match atomicity(task, entry) {
        Atomicity::Atomic => true,
        Atomicity::Unknown => has_atomic_load,
        Atomicity::Plain => false,
    })
}
