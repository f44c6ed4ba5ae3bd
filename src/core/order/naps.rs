//! The sleeps between a low-power wait's queries, where the driver cannot do the sleeping.

use std::thread;
use std::time::{Duration, Instant};

use crate::hip::thread_processor_time;

const SHORTEST: Duration = Duration::from_micros(200);
/// With the timer's slack, a thread that naps for this long wakes within a millisecond of the end.
const PUNCTUAL: Duration = Duration::from_micros(850);
/// Where waking is costly, as in a virtual machine, a nap is this many times as long as it cost, up to `LONGEST`. That
/// keeps the thread under 2 % of a core.
const COST_FACTOR: u32 = 55;
const LONGEST: Duration = Duration::from_millis(2);

/// The naps of one wait.
pub struct Naps {
    began: Instant,
    /// The thread's processor time before the last nap.
    busy: Option<Duration>,
}

impl Naps {
    pub fn new() -> Self {
        Self { began: Instant::now(), busy: None }
    }

    /// Naps for as long as the wait has lasted so far, within bounds.
    pub fn take_next(&mut self) {
        self.take(self.began.elapsed().max(SHORTEST));
    }

    /// Naps for no longer than `most`. Returns how much longer than asked the nap lasted.
    pub fn take(&mut self, most: Duration) -> Duration {
        let busy = thread_processor_time();
        let cost = self.busy.replace(busy).map_or(Duration::ZERO, |before| busy.saturating_sub(before));
        let (length, began) = (most.min((cost * COST_FACTOR).clamp(PUNCTUAL, LONGEST)), Instant::now());
        thread::sleep(length);
        began.elapsed().saturating_sub(length)
    }
}
