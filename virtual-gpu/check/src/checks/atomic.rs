//! `atomic`: an atomic instruction that a card may drop, because of the memory that it is used on.

use rustc_hash::FxHashSet;
use urhip_interpreter::{DroppedAtomic, GroupObserver, Instruction};

use super::Watched;
use crate::finding::{Check, Finding};

/// What to do about such an atomic.
pub fn cure(atomic: &DroppedAtomic) -> &'static str {
    if atomic.is_carried_by_pcie {
        "keep the atomic in device memory, since this machine has no PCIe atomics"
    } else {
        "keep the atomic in device memory, or build with `urhip flags` or to SPIR-V, without URHIP_DEVICE_ATOMICS"
    }
}

pub struct Atomic {
    watched: Watched,
    /// The addresses of instructions, and of their callers.
    reported: FxHashSet<(u64, Option<u64>)>,
}

impl Atomic {
    pub fn new(watched: &Watched) -> Option<Self> {
        watched
            .wants(Check::Atomic)
            .then(|| Self { watched: watched.clone(), reported: FxHashSet::default() })
    }
}

impl GroupObserver for Atomic {
    fn dropped_atomic(&mut self, atomic: &DroppedAtomic, at: Instruction, lane: usize) -> bool {
        if self.reported.insert((at.pc, at.call)) {
            let Watched { shared, task, .. } = &self.watched;
            let site = self.watched.site(self.watched.nearest_with_line(at), lane);
            shared.report_in((Check::Atomic, task), [site.offset; 2], atomic.operation, || Finding {
                check: Check::Atomic,
                message: atomic.to_string(),
                sides: vec![task.side("atomic update", Some(site))],
                memory: shared.describe(task, atomic.address),
                cure: cure(atomic).into(),
            });
        }
        true
    }
}
