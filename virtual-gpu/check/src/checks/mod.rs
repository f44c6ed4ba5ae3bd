//! One file for each check.

pub mod atomic;
pub mod barrier;
pub mod bounds;
pub mod leak;
pub mod order;
pub mod race;
pub mod uninit;

use std::hash::Hash;

use crate::allocations::{Allocations, describe_local};
use crate::finding::{Finding, Memory};
use crate::history::Entry;
use crate::reporter::Reporter;
use crate::task::{Atomicity, Task, Tasks};
use urhip_interpreter::LOCAL_APERTURE;

/// What the checks of a process share.
pub struct Shared {
    pub reporter: Reporter,
    pub allocations: Allocations,
    pub tasks: Tasks,
    /// Says where an address lies that this GPU could not access so many bytes at.
    pub explain: fn(usize, u64, u64) -> String,
}

impl Shared {
    /// For a report about the byte that `task` touched at this flat address.
    fn describe(&self, task: &Task, address: u64) -> Option<Memory> {
        match local_offset(address) {
            Some(offset) => Some(describe_local(offset, task.launch.as_ref()?.local_bytes)),
            None => Some(self.allocations.around(address).1?.describe(Some(address))),
        }
    }

    /// Reports a mistake within one task. Its lines tell it from others. Without lines, `otherwise` does: the address
    /// of an instruction would not, since the compiler unrolls loops.
    fn report_in(&self, task: &Task, otherwise: impl Hash, finding: Finding) {
        let mut places =
            Vec::from_iter(finding.sides.iter().map(|it| (it.kernel.clone(), it.source.clone())));
        places.sort();
        let otherwise = places.iter().any(|(_, line)| line.is_none()).then_some(otherwise);
        self.reporter.report((places, otherwise), [task.number.into(), 0], finding);
    }
}

/// The offset in local memory, if that is what a flat address means.
#[inline(always)]
pub fn local_offset(address: u64) -> Option<u64> {
    Some(address.wrapping_sub(LOCAL_APERTURE)).filter(|offset| *offset <= u32::MAX.into())
}

/// What tells the memory of one mistake from that of another, in every run of a loop that allocates it anew.
fn memory_identity(memory: Option<&Memory>) -> impl Hash + use<> {
    memory.map(|memory| memory.address.and(memory.size))
}

/// Of an access that `task` made.
fn atomicity(task: &Task, entry: &Entry) -> Atomicity {
    match task.kernel() {
        _ if entry.kind.is_atomic() => Atomicity::Atomic,
        Some(launch) => launch.atomicity(entry.stamp.offset, !entry.kind.writes()),
        None => Atomicity::Plain,
    }
}
