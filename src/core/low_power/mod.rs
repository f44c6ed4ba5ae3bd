//! Low-power waits: which of a queue's waits sleep, and how they still wake on time.
//!
//! A queue that has asked for them numbers its commands and keeps a running hash of them. A wait covers the commands
//! since the queue was last idle or waited for, and the same commands are expected to take as long as they did before.

mod forecast;
mod schedule;
mod sleeper;

use std::collections::VecDeque;
use std::num::NonZeroU64;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Point;
use super::completion::WaitMode;
use crate::error::Result;
use forecast::{History, Interval};
use sleeper::Sleeper;

/// A wait gets a forecast only if it is for one of so many latest commands.
const REMEMBERED: usize = 256;

/// Two hashes of some work: of all that describes it, and of all but its arguments, which may differ at each repeat.
/// They add up, so the hash of a stretch of commands is the difference of two running sums.
pub type Hashes = [u64; 2];

pub struct LowPower {
    is_used: AtomicBool,
    state: Mutex<Option<Box<State>>>,
}

struct State {
    /// Waits sleep for every command, or else from a low-power barrier until one of them has outlasted it.
    always: bool,
    last_barrier: u64,
    outlasted: u64,
    /// The number of the latest command, and the sums after each of the latest, the newest first.
    latest: u64,
    sums: VecDeque<Hashes>,
    /// The last command that is known to be done, the sums after it, and when the next one could begin.
    done: (u64, Hashes, Instant),
    history: History,
    oversleep: Duration,
}

impl State {
    fn new(always: bool) -> Box<Self> {
        Box::new(Self {
            always,
            last_barrier: 0,
            outlasted: 0,
            latest: 1,
            sums: [Hashes::default()].into(),
            done: (1, Hashes::default(), Instant::now()),
            history: History::default(),
            // Linux's default timer slack.
            oversleep: Duration::from_micros(50),
        })
    }

    fn mode(&self) -> WaitMode {
        WaitMode(NonZeroU64::new(self.latest).filter(|_| self.always || self.last_barrier > self.outlasted))
    }

    /// The sums after a command, and the hashes of the work up to it that is not known to be done.
    fn work_until(&self, command: u64) -> Option<(Hashes, Hashes)> {
        let (done, before, _) = self.done;
        let sums = *self.sums.get((self.latest - command) as usize).filter(|_| command > done)?;
        Some((sums, [0, 1].map(|index| sums[index].wrapping_sub(before[index]))))
    }
}

impl LowPower {
    pub fn new(always: bool) -> Self {
        Self { is_used: AtomicBool::new(always), state: Mutex::new(always.then(|| State::new(true))) }
    }

    /// Whether the queue has ever asked for low-power waits. Until then, nothing else here needs calling.
    #[inline(always)]
    pub fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }

    /// Makes waits sleep, from the next command on.
    pub fn note_barrier(&self) {
        let mut state = self.state.lock();
        let state = state.get_or_insert_with(|| State::new(false));
        state.last_barrier = state.latest + 1;
        self.is_used.store(true, Relaxed);
    }

    /// Counts a command that is about to be submitted, and tells how the host waits for it.
    pub fn note_command(&self, hashes: Hashes, is_queue_idle: bool) -> WaitMode {
        let Some(state) = &mut *self.state.lock() else { return WaitMode::default() };
        let sums = state.sums[0];
        if is_queue_idle {
            state.done = (state.latest, sums, Instant::now());
        }
        state.latest += 1;
        state.sums.truncate(REMEMBERED - 1);
        state.sums.push_front([0, 1].map(|index| sums[index].wrapping_add(hashes[index])));
        state.mode()
    }

    /// How the host waits for all commands so far.
    #[inline]
    pub fn mode(&self) -> WaitMode {
        let state = self.is_used().then(|| self.state.lock());
        state.and_then(|state| state.as_ref().map(|state| state.mode())).unwrap_or_default()
    }

    /// Sleeps until the points are done. They are the end of the queue's commands up to number `command`.
    pub fn wait(&self, command: NonZeroU64, points: &[Point]) -> Result {
        let command = command.get();
        let (work, mut sleeper) = self.with_state(|state| {
            let work = state.work_until(command);
            let forecast =
                work.and_then(|(_, keys)| keys.iter().find_map(|key| state.history.forecast(*key)));
            (work, Sleeper { start: state.done.2, forecast, oversleep: state.oversleep })
        });
        let (seen_running, now) = (sleeper.wait(points)?, Instant::now());
        self.with_state(|state| {
            (state.outlasted, state.oversleep) = (state.outlasted.max(command), sleeper.oversleep);
            // Another thread may have waited for the same command meanwhile.
            let Some((sums, [exact, shape])) = work.filter(|_| command > state.done.0) else { return };
            state.done = (command, sums, now);
            if let Some(seen) = seen_running {
                let took = Interval { shortest: seen - sleeper.start, longest: now - sleeper.start };
                state.history.add(exact, took);
                if shape != exact {
                    state.history.add(shape, took);
                }
            }
        });
        Ok(())
    }

    fn with_state<T>(&self, access: impl FnOnce(&mut State) -> T) -> T {
        access(self.state.lock().get_or_insert_with(|| State::new(false)))
    }
}
