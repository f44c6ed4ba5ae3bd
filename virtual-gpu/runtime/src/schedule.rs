//! The seeded schedule: holds engines back so that work which is not ordered after theirs overtakes it.
//!
//! Which steps are held, and for how long the rest must be quiet first, depends on the seed alone.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;

/// An engine keeps its pace for this many steps.
const STEPS_PER_PHASE: u64 = 32;
/// The chances, in sixteenths, that a step is held: one is drawn for each phase.
const HOLD_CHANCES: [u8; 4] = [0, 2, 8, 16];
/// A hold ends after a quiet time of this, doubled up to `QUIET_DOUBLINGS` times.
const SHORTEST_QUIET: Duration = Duration::from_micros(125);
const QUIET_DOUBLINGS: u32 = 7;
/// Ends a hold even though others stay busy, as they do when they wait for the held step in a loop.
const LONGEST_HOLD: Duration = Duration::from_millis(50);
/// Holds may take this long and then a quarter of the time, so that long programs still finish.
const HOLD_BUDGET: Duration = Duration::from_secs(1);

/// Something that works beside the others.
#[derive(Clone, Copy, Hash)]
pub enum Engine {
    Queue { gpu: usize, number: u64 },
    Copy { gpu: usize, number: usize },
    Handlers,
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue { gpu, number } => write!(f, "gpu{gpu}-queue{number}"),
            Self::Copy { gpu, number } => write!(f, "gpu{gpu}-copy{number}"),
            Self::Handlers => f.write_str("hsa-handlers"),
        }
    }
}

pub struct Schedule {
    seed: Option<u64>,
    start: Instant,
    held_microseconds: AtomicU64,
    steps_begun: AtomicU64,
    steps_ended: AtomicU64,
}

impl Schedule {
    pub fn new(seed: Option<u64>) -> Self {
        let (held_microseconds, steps_begun, steps_ended) = Default::default();
        Self { seed, start: Instant::now(), held_microseconds, steps_begun, steps_ended }
    }

    /// The random choices about `subject`, if there is a seed.
    pub fn rng_for(&self, subject: impl Hash) -> Option<Rng> {
        let mut hasher = DefaultHasher::new();
        (self.seed?, subject).hash(&mut hasher);
        Some(Rng::with_seed(hasher.finish()))
    }

    /// For how long all others must have been quiet before `engine` takes `step`.
    fn quiet_time(&self, engine: Engine, step: u64) -> Option<Duration> {
        let chance = self.rng_for(("phase", engine, step / STEPS_PER_PHASE))?.choice(HOLD_CHANCES)?;
        let mut choices = self.rng_for(("step", engine, step))?;
        (choices.u8(..16) < chance).then(|| SHORTEST_QUIET * (1 << choices.u32(..=QUIET_DOUBLINGS)))
    }

    /// Delays a step that is ready to run, if the seed says so.
    pub fn hold(&self, engine: Engine, step: u64) {
        let Some(quiet) = self.quiet_time(engine, step) else { return };
        if Duration::from_micros(self.held_microseconds.load(Relaxed))
            > HOLD_BUDGET + self.start.elapsed() / 4
        {
            return;
        }
        let began = Instant::now();
        while began.elapsed() < LONGEST_HOLD {
            let ended = self.steps_ended.load(Relaxed);
            std::thread::sleep(quiet);
            if self.steps_begun.load(Relaxed) == ended {
                break;
            }
        }
        self.held_microseconds.fetch_add(began.elapsed().as_micros() as u64, Relaxed);
    }

    /// Counts the caller as busy until the result is dropped.
    pub fn busy(&self) -> Busy<'_> {
        self.steps_begun.fetch_add(1, Relaxed);
        Busy(self)
    }
}

pub struct Busy<'a>(&'a Schedule);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.steps_ended.fetch_add(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(seed: Option<u64>, number: u64) -> Vec<Option<Duration>> {
        let schedule = Schedule::new(seed);
        (0..1000).map(|step| schedule.quiet_time(Engine::Queue { gpu: 0, number }, step)).collect()
    }

    #[test]
    fn holds_depend_on_the_seed_and_the_engine_alone() {
        assert_eq!(holds(Some(1), 0), holds(Some(1), 0));
        assert_ne!(holds(Some(1), 0), holds(Some(2), 0));
        assert_ne!(holds(Some(1), 0), holds(Some(1), 1));
    }

    #[test]
    fn nothing_is_held_without_a_seed() {
        assert!(holds(None, 0).iter().all(Option::is_none));
    }
}
