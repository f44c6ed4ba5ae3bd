//! Global wave sync, the barrier behind cooperative launches.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// One GPU's global wave sync unit. It outlives dispatches: HIP sets it up with a kernel of its own.
#[derive(Default)]
pub struct WaveSync(Mutex<Barrier>);

#[derive(Default)]
struct Barrier {
    /// How many waves wait before the one that releases them.
    remaining: u32,
    releases: u64,
}

impl WaveSync {
    fn barrier(&self) -> MutexGuard<'_, Barrier> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn initialise(&self, waiters: u32) {
        self.barrier().remaining = waiters;
    }

    /// Returns the ticket to wait with. The last wave to arrive sets the count for the next round.
    pub(crate) fn arrive(&self, next_waiters: u32) -> u64 {
        let mut barrier = self.barrier();
        let ticket = barrier.releases;
        *barrier = match barrier.remaining.checked_sub(1) {
            Some(remaining) => Barrier { remaining, releases: ticket },
            None => Barrier { remaining: next_waiters, releases: ticket + 1 },
        };
        ticket
    }

    pub(crate) fn has_released(&self, ticket: u64) -> bool {
        self.barrier().releases != ticket
    }
}
