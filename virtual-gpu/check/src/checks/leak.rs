//! `leak`: the allocations that the program never freed.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Shared;
use crate::allocations::Allocation;
use crate::finding::{Check, Finding};

/// The program's live allocations, by their addresses.
#[derive(Default)]
pub struct Leaks(Mutex<BTreeMap<u64, Arc<Allocation>>>);

impl Leaks {
    pub fn allocated(&self, allocation: Arc<Allocation>) {
        self.0.lock().insert(allocation.range.start, allocation);
    }

    pub fn freed(&self, address: u64) {
        let _allocation = self.0.lock().remove(&address);
    }

    /// Allocations that one line made are one mistake. Without lines, those that the same calls made are.
    pub fn report(&self, shared: &Shared) {
        for (address, allocation) in std::mem::take(&mut *self.0.lock()) {
            let memory = allocation.describe(None);
            let identity =
                memory.allocated_at.clone().ok_or_else(|| Vec::from_iter(allocation.stack.calls()));
            let finding = Finding {
                check: Check::Leak,
                message: format!("an allocation of {} bytes was never freed", allocation.size()),
                sides: Vec::new(),
                memory: Some(memory),
                cure: "pass it to sycl::free once its last command has ended".into(),
            };
            shared.reporter.report(identity, [address, 0], finding);
        }
    }
}
