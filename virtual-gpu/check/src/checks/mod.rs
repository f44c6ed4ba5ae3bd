//! One file for each check. Those that watch kernels implement the interpreter's `GroupObserver`.

pub mod atomic;
pub mod barrier;
pub mod bounds;
pub mod conflicts;
pub mod host;
mod lanes;
pub mod leak;
pub mod order;
pub mod race;
pub mod uninit;
mod verdict;

use std::hash::Hash;
use std::ops::Range;
use std::sync::Arc;

use urhip_interpreter::pieces::{Piece, each_lane};
use urhip_interpreter::{Instruction, LOCAL_APERTURE, MemoryAccess};

use crate::allocations::Allocations;
use crate::finding::{Check, Finding, Memory, Unchecked};
use crate::reporter::Reporter;
use crate::task::{Launch, Site, Task, Tasks};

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
            Some(offset) => Some(task.local.describe(offset as u32)),
            None => Some(self.allocations.around(address).1?.describe(Some(address))),
        }
    }

    /// What tells the memory of one mistake from that of another, in every run of a loop that allocates it anew.
    fn memory_identity(&self, address: u64) -> Option<u64> {
        self.allocations.around(address).1.map(|allocation| allocation.size())
    }

    /// Reports a mistake that the instructions at these `offsets` have made within one task. Its lines tell it from
    /// others. Without lines, `otherwise` does: the offsets would not, since the compiler unrolls loops.
    fn report_in(
        &self,
        (check, task): (Check, &Task),
        offsets: [u32; 2],
        otherwise: impl Hash,
        describe: impl FnOnce() -> Finding,
    ) {
        let cause = (check, task.code_identity(), offsets, &otherwise);
        self.reporter.report(cause, [task.number.into(), 0], || {
            let finding = describe();
            let mut places =
                Vec::from_iter(finding.sides.iter().map(|it| (it.kernel.clone(), it.place.clone())));
            places.sort();
            let otherwise = places.iter().any(|(_, place)| place.source.is_none()).then_some(&otherwise);
            ((places, otherwise), finding)
        });
    }

    /// Has the summary say that a check could not see all that `task` did.
    pub fn give_up(&self, check: Check, task: &Task, reason: &'static str) {
        self.reporter.note((check, task.code_identity(), reason), || Unchecked {
            check,
            kernel: task.kernel().map(|launch| urhip_names::short_name(&launch.symbol)),
            reason: reason.into(),
        });
    }
}

/// The launch that an observer of work-groups watches.
#[derive(Clone)]
pub struct Watched {
    pub shared: &'static Shared,
    pub task: Arc<Task>,
    pub launch: Arc<Launch>,
    pub gpu: usize,
    pub waves_per_group: u32,
}

impl Watched {
    pub fn wants(&self, check: Check) -> bool {
        self.shared.reporter.wants(check)
    }

    #[inline(always)]
    pub fn site(&self, at: Instruction, lane: usize) -> Site {
        Site {
            wave: (at.group as u32).wrapping_mul(self.waves_per_group).wrapping_add(at.wave),
            lane: lane as u32,
            offset: at.pc.wrapping_sub(self.launch.code.load_address) as u32,
        }
    }

    /// icpx's library of atomic operations has no debug information, so its caller stands for it in a report.
    #[cold]
    fn nearest_with_line(&self, at: Instruction) -> Instruction {
        let code = &self.launch.code;
        let has_line = |pc: u64| code.place(pc.wrapping_sub(code.load_address)).source.is_some();
        at.call.filter(|call| !has_line(at.pc) && has_line(*call)).map_or(at, |pc| Instruction { pc, ..at })
    }
}

/// The offset in local memory, if that is what a flat address means.
#[inline(always)]
pub fn local_offset(address: u64) -> Option<u64> {
    Some(address.wrapping_sub(LOCAL_APERTURE)).filter(|offset| *offset <= u32::MAX.into())
}

/// The lanes of a flat access may lie in different kinds of memory. Gives the runs of pieces that lie in one.
#[inline(always)]
fn by_space(pieces: &[Piece]) -> impl Iterator<Item = &[Piece]> {
    let space = |piece: &Piece| piece.block.max(LOCAL_APERTURE - 1) >> 32;
    pieces.chunk_by(move |a, b| space(a) == space(b))
}

/// The address of the first active lane.
#[inline(always)]
pub fn first_address(access: &MemoryAccess<'_>) -> u64 {
    access.addresses[access.lanes.trailing_zeros() as usize % 64]
}

/// Whether all the bytes of all active lanes are in `range`. This is quicker than to cut the access into pieces.
#[inline(always)]
pub fn lies_within(access: &MemoryAccess<'_>, range: Range<u64>) -> bool {
    let last = (range.end - range.start).wrapping_sub(access.size.into());
    // An offset outside the range, or the room left after it, has its top bit set.
    let stray = |address: u64| {
        address.wrapping_sub(range.start) | last.wrapping_sub(address.wrapping_sub(range.start))
    };
    let strays = match access.lanes {
        u64::MAX => access.addresses.iter().fold(0, |all, address| all | stray(*address)),
        0xffff_ffff => access.addresses[..32].iter().fold(0, |all, address| all | stray(*address)),
        lanes => each_lane(access.addresses, lanes).fold(0, |all, (_, address)| all | stray(address)),
    };
    (strays | last) >> 63 == 0
}
