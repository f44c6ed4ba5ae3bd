//! `atomic`: an atomic instruction that a card may drop, because of the memory that it is used on.

use rustc_hash::FxHashSet;
use urhip_interpreter::DroppedAtomic;

use super::Shared;
use crate::finding::{Check, Finding};
use crate::task::{Site, Task};

/// What to do about such an atomic.
pub fn cure(atomic: &DroppedAtomic) -> &'static str {
    if atomic.is_carried_by_pcie {
        "keep the atomic in device memory, since this machine has no PCIe atomics"
    } else {
        "keep the atomic in device memory, or build with `urhip flags` or to SPIR-V, without URHIP_DEVICE_ATOMICS"
    }
}

#[derive(Default)]
pub struct Atomic {
    /// The offsets of instructions.
    reported: FxHashSet<u32>,
}

impl Atomic {
    pub fn report(&mut self, shared: &Shared, (task, site): (&Task, Site), atomic: &DroppedAtomic) {
        if !self.reported.insert(site.offset) {
            return;
        }
        let finding = Finding {
            check: Check::Atomic,
            message: atomic.to_string(),
            sides: vec![task.side("atomic update", Some(site))],
            memory: shared.describe(task, atomic.address),
            cure: cure(atomic).into(),
        };
        shared.report_in(task, atomic.operation, finding);
    }
}
