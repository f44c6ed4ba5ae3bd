//! Notes where a long launch is, so that the summary can name it after a signal has killed the process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use urhip_interpreter::{GroupObserver, Instruction};

use crate::checks::Watched;
use crate::session::Snapshot;

/// A launch is noted once it has run for this long, then at twice its age, and at last at the longest interval.
const FIRST_NOTE: Duration = Duration::from_millis(20);
const LONGEST_INTERVAL: Duration = Duration::from_secs(1);
/// The clock is read after so many turns of waves.
const TURNS_PER_LOOK: u32 = 16;

/// It lives as long as the launch.
pub struct RunningLaunch {
    watched: Watched,
    started: Instant,
    next_note: Mutex<Duration>,
}

impl RunningLaunch {
    pub fn new(watched: &Watched) -> Option<Arc<Self>> {
        let new = || Self { watched: watched.clone(), started: Instant::now(), next_note: FIRST_NOTE.into() };
        (watched.task.is_kernel && !watched.shared.reporter.session.checks.is_empty()).then(new).map(Arc::new)
    }

    pub fn discard_note(&self) {
        if *self.next_note.lock() != FIRST_NOTE {
            self.watched.shared.reporter.session.discard(Snapshot::RUNNING_KERNEL, self.watched.task.number);
        }
    }
}

impl Drop for RunningLaunch {
    fn drop(&mut self) {
        self.discard_note();
    }
}

pub struct Running {
    launch: Arc<RunningLaunch>,
    turns: u32,
}

impl Running {
    pub fn new(launch: Arc<RunningLaunch>) -> Self {
        Self { launch, turns: 0 }
    }
}

impl GroupObserver for Running {
    fn turn_ended(&mut self, at: Instruction, lane: usize) {
        self.turns = self.turns.wrapping_add(1);
        let RunningLaunch { watched, started, next_note } = &*self.launch;
        if self.turns.is_multiple_of(TURNS_PER_LOOK)
            && let Some(mut next_note) = next_note.try_lock()
            && let age = started.elapsed()
            && age >= *next_note
        {
            *next_note = age + age.min(LONGEST_INTERVAL);
            let side = watched.task.side("run", Some(watched.site(at, lane)));
            // Without the note, the summary says less.
            _ = watched.shared.reporter.session.save(Snapshot::RUNNING_KERNEL, watched.task.number, &side);
        }
    }
}
