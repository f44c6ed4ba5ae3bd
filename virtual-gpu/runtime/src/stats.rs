//! What each GPU has done.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Default)]
pub struct Counter(pub AtomicU64);

impl Counter {
    /// Adds one, and returns the count before.
    pub fn count(&self) -> u64 {
        self.0.fetch_add(1, Relaxed)
    }

    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Stats {
    pub queues: Counter,
    pub allocations: Counter,
    pub dispatches: Counter,
    pub barriers: Counter,
    pub copies: Counter,
    pub instructions: Counter,
}

/// The totals and each GPU's share.
pub fn to_json(gpus: &[&Stats]) -> String {
    let members = |gpus: &[&Stats]| {
        let sum = |counter: fn(&Stats) -> &Counter| gpus.iter().map(|gpu| counter(gpu).get()).sum::<u64>();
        format!(
            r#""dispatches": {}, "barriers": {}, "copies": {}, "queues": {}, "allocations": {}, "instructions": {}"#,
            sum(|gpu| &gpu.dispatches),
            sum(|gpu| &gpu.barriers),
            sum(|gpu| &gpu.copies),
            sum(|gpu| &gpu.queues),
            sum(|gpu| &gpu.allocations),
            sum(|gpu| &gpu.instructions),
        )
    };
    let each: Vec<_> = gpus.chunks(1).map(|gpu| format!("  {{{}}}", members(gpu))).collect();
    format!("{{{}, \"gpus\": [\n{}\n]}}\n", members(gpus), each.join(",\n"))
}
