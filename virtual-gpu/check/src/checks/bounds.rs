//! `bounds`: the virtual GPU's faults, and the accesses outside a local array that are not faults.

use rustc_hash::FxHashSet;
use urhip_interpreter::pieces::each_lane;
use urhip_interpreter::{
    Access, FaultKind, GroupObserver, Instruction, LOCAL_APERTURE, MemoryAccess, Operation, Values,
};

use super::{Shared, Watched, first_address, lies_within, local_offset};
use crate::finding::{Check, Finding, Memory};
use crate::task::{Site, Task};

pub const NO_GAPS: &str =
    "its local accessors leave no room for gaps, so one could overrun into the next unseen";

pub struct Bounds {
    watched: Watched,
    /// The offsets of instructions.
    reported: FxHashSet<u32>,
}

impl Bounds {
    pub fn new(watched: &Watched) -> Option<Self> {
        watched
            .wants(Check::Bounds)
            .then(|| Self { watched: watched.clone(), reported: FxHashSet::default() })
    }

    /// A load that starts inside an array may be one that the compiler has widened.
    #[cold]
    fn judge_local(&mut self, access: &MemoryAccess<'_>) {
        let is_load = matches!(access.operation, Operation::Load | Operation::CoherentLoad);
        let (local, needed) = (&self.watched.task.local, if is_load { 1 } else { access.size });
        let is_outside = |offset| local.array_at(offset).is_none_or(|array| array.end - offset < needed);
        let offsets = each_lane(access.addresses, access.lanes);
        let mut offsets = offsets.filter_map(|(lane, address)| Some((lane, local_offset(address)? as u32)));
        if let Some((lane, offset)) = offsets.find(|(_, offset)| is_outside(*offset)) {
            let direction = if is_load { Access::Read } else { Access::Write };
            let fault = FaultKind::BadLocalAddress { offset, size: access.size, access: direction, limit: 0 };
            self.tolerates(&fault, access.at, lane as usize);
        }
    }
}

impl GroupObserver for Bounds {
    #[inline(always)]
    fn access(&mut self, access: &MemoryAccess<'_>, _: Values<'_>) {
        let range = match local_offset(first_address(access)) {
            Some(offset) => self.watched.task.local.array_at(offset as u32).map_or(0..0, |array| {
                LOCAL_APERTURE + u64::from(array.start)..LOCAL_APERTURE + u64::from(array.end)
            }),
            None => 0..LOCAL_APERTURE,
        };
        if !lies_within(access, range) {
            self.judge_local(access);
        }
    }

    fn tolerates(&mut self, fault: &FaultKind, at: Instruction, lane: usize) -> bool {
        let site = self.watched.site(at, lane);
        if self.reported.insert(site.offset) {
            report(self.watched.shared, (&self.watched.task, Some(site)), self.watched.gpu, fault);
        }
        true
    }
}

/// Reports a fault of a launch or of a copy engine.
pub fn report(shared: &Shared, (task, site): (&Task, Option<Site>), gpu: usize, fault: &FaultKind) {
    let direction = match fault {
        FaultKind::BadAddress { access, .. }
        | FaultKind::BadLocalAddress { access, .. }
        | FaultKind::BadPrivateAddress { access, .. } => Some(*access == Access::Write),
        _ => None,
    };
    let (offset, identity) = (site.map_or(0, |site| site.offset), (std::mem::discriminant(fault), direction));
    shared.report_in((Check::Bounds, task), [offset; 2], identity, || {
        describe(shared, (task, site), gpu, fault)
    });
}

fn describe(shared: &Shared, (task, site): (&Task, Option<Site>), gpu: usize, fault: &FaultKind) -> Finding {
    let mut message = fault.to_string();
    let (action, memory, cure) = match fault {
        FaultKind::BadAddress { address, size, access } => {
            let description = (shared.explain)(gpu, *address, (*size).into());
            let memory = Memory { description, address: None, size: None, offset: None, allocated_at: None };
            let cure =
                "check the index and the range against the allocation, and that this GPU may still use it";
            (access.to_string(), Some(memory), cure)
        }
        FaultKind::BadLocalAddress { offset, size, access, .. } => {
            message = format!("invalid {access} of {size} bytes of local memory");
            let cure = "check the index against the size of the local accessor";
            (access.to_string(), Some(task.local.describe(*offset)), cure)
        }
        FaultKind::BadPrivateAddress { access, .. } => (
            access.to_string(),
            None,
            "check the index against the size of the private array, and that the stack is not too large for HIP",
        ),
        FaultKind::MisalignedAtomic { .. } => ("atomic update".into(), None, "align the atomic to its size"),
        FaultKind::Trap { .. } => {
            ("trap".into(), None, "see the message of the failed assertion, if there is one")
        }
        _ => ("fault".into(), None, "the virtual GPU cannot run this code"),
    };
    Finding {
        check: Check::Bounds,
        message,
        sides: vec![task.side(&action, site)],
        memory,
        cure: cure.into(),
    }
}
