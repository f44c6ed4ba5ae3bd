//! `bounds`: the virtual GPU's faults, and the accesses past local memory that are not faults.

use rustc_hash::FxHashSet;
use urhip_interpreter::{Access, FaultKind, MemoryAccess};

use super::{Shared, local_offset};
use crate::allocations::describe_local;
use crate::finding::{Check, Finding, Memory};
use crate::history::Kind;
use crate::pieces::each_lane;
use crate::task::{Site, Task};

#[derive(Default)]
pub struct Bounds {
    /// The offsets of instructions.
    reported: FxHashSet<u32>,
}

impl Bounds {
    /// Judges an access that reaches past the `limit` bytes of local memory.
    ///
    /// One that starts inside may be a load that the compiler has widened. If it is a store, it ends in a fault.
    #[cold]
    pub fn judge_local(
        &mut self,
        shared: &Shared,
        (task, site): (&Task, Site),
        access: &MemoryAccess<'_>,
        limit: u32,
    ) {
        let offsets = each_lane(access.addresses, access.lanes);
        let mut offsets = offsets.filter_map(|(lane, address)| Some((lane, local_offset(address)? as u32)));
        let Some((lane, offset)) = offsets.find(|(_, offset)| *offset >= limit) else { return };
        let direction = if Kind::of(access.operation).writes() { Access::Write } else { Access::Read };
        let fault = FaultKind::BadLocalAddress { offset, size: access.size, access: direction, limit };
        self.report(shared, (task, Site { lane, ..site }), 0, &fault);
    }

    /// Reports a fault of a launch on the GPU numbered `gpu`.
    pub fn report(&mut self, shared: &Shared, (task, site): (&Task, Site), gpu: usize, fault: &FaultKind) {
        if self.reported.insert(site.offset) {
            report(shared, (task, Some(site)), gpu, fault);
        }
    }
}

/// Reports a fault of a launch or of a copy engine.
pub fn report(shared: &Shared, (task, site): (&Task, Option<Site>), gpu: usize, fault: &FaultKind) {
    let mut fault = fault.clone();
    let (action, memory, cure) = match &mut fault {
        FaultKind::BadAddress { address, size, access } => {
            let description = (shared.explain)(gpu, *address, (*size).into());
            let memory = Memory { description, address: None, size: None, offset: None, allocated_at: None };
            let cure =
                "check the index and the range against the allocation, and that this GPU may still use it";
            (access.to_string(), Some(memory), cure)
        }
        FaultKind::BadLocalAddress { offset, access, limit, .. } => {
            // The interpreter's limit is rounded up.
            *limit = task.launch.as_ref().map_or(*limit, |launch| launch.local_bytes);
            let cure = "check the index against the size of the local accessor";
            (access.to_string(), Some(describe_local((*offset).into(), *limit)), cure)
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
    let identity = (std::mem::discriminant(&fault), action.clone());
    let sides = vec![task.side(&action, site)];
    let finding =
        Finding { check: Check::Bounds, message: fault.to_string(), sides, memory, cure: cure.into() };
    shared.report_in(task, identity, finding);
}
