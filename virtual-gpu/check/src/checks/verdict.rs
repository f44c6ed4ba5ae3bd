//! Whether the two sides of a conflict are both atomics, which may meet.

use crate::code::Atomicity;
use crate::history::{Entry, Kind};
use crate::task::Task;

/// No atomic is wider.
const MAX_ATOMIC_BYTES: u32 = 8;

pub const UNCLEAR: &str =
    "some of its loads and stores were taken for atomic ones, which only -g can confirm";

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Atomics,
    /// One is an atomic or may be one, and nothing shows that the other is not.
    Unclear,
    Mistake,
}

fn atomicity(task: &Task, entry: &Entry) -> Atomicity {
    let otherwise = if entry.kind.is_atomic() { Atomicity::Atomic } else { Atomicity::Plain };
    task.kernel().and_then(|launch| launch.code.known_atomicity(entry.stamp.offset)).unwrap_or(otherwise)
}

/// Of two accesses, each with the task that made it.
pub fn verdict(accesses: [(&Task, &Entry); 2]) -> Verdict {
    let both = accesses.map(|(task, entry)| atomicity(task, entry));
    let entries = || accesses.iter().map(|(_, entry)| entry);
    // One lane sets a flag, and a fence may follow. Lanes that store side by side are filling a volatile array.
    let fills_array =
        || entries().any(|it| it.kind == Kind::Write && it.mask.count_ones() > MAX_ATOMIC_BYTES);
    match both {
        [Atomicity::Atomic, Atomicity::Atomic] => Verdict::Atomics,
        _ if both.contains(&Atomicity::Plain) || !entries().any(|it| it.kind.is_atomic()) => Verdict::Mistake,
        [Atomicity::LikeVolatile, Atomicity::LikeVolatile] if fills_array() => Verdict::Mistake,
        _ => Verdict::Unclear,
    }
}
