//! `race`: two waves of one launch that touch the same bytes, one of them writing, with no barrier or atomic between.
//!
//! A launch has a clock, which each barrier advances, and each atomic that gives its wave a value. A wave is taken to
//! follow all that any wave did before its last such atomic. That is more than the memory model promises, so a correct
//! lock or flag is never reported, whatever instructions it was compiled to.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use urhip_interpreter::lanes_of;

use super::{Shared, atomicity, local_offset, memory_identity};
use crate::finding::{Check, Finding};
use crate::history::{Conflict, Kind, Relation, Stamp};
use crate::task::{Atomicity, Task};

/// What the work-groups of a launch share.
#[derive(Default)]
pub struct LaunchState {
    clock: AtomicU64,
    /// For each thread: whether it has recorded a store that it has yet to make.
    storing: Mutex<Vec<Arc<AtomicBool>>>,
}

/// A wave follows what was done before these times.
#[derive(Clone, Copy, Default)]
struct Horizon {
    group: u64,
    grid: u64,
}

/// What is known of a pair of instructions that have conflicted.
#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Atomics,
    /// A race, unless both store the same value.
    Suspect,
    Reported,
}

/// The state of one work-group at a time.
pub struct Race {
    launch: Arc<LaunchState>,
    is_storing: Arc<AtomicBool>,
    /// The number of the work-group's first wave in the grid.
    first_wave: u32,
    /// The time of its start, or of its last barrier or atomic.
    now: u64,
    /// For each of its waves.
    horizons: Vec<Horizon>,
    verdicts: FxHashMap<[u32; 2], Verdict>,
}

impl Race {
    pub fn new(launch: Arc<LaunchState>, waves_per_group: u32) -> Self {
        let is_storing = Arc::new(AtomicBool::new(false));
        launch.storing.lock().push(Arc::clone(&is_storing));
        let horizons = vec![Horizon::default(); waves_per_group as usize];
        Self { launch, is_storing, first_wave: 0, now: 0, horizons, verdicts: FxHashMap::default() }
    }

    pub fn start(&mut self, first_wave: u32) {
        (self.first_wave, self.now) = (first_wave, self.launch.clock.load(SeqCst));
        self.horizons.fill(Horizon::default());
    }

    #[inline(always)]
    pub fn time(&self) -> u32 {
        self.now.try_into().unwrap_or(u32::MAX)
    }

    #[inline(always)]
    pub fn set_storing(&self, is_storing: bool) {
        self.is_storing.store(is_storing, Release);
    }

    /// Advances the clock, and gives the latest horizon that any of the work-group's waves could pass on.
    fn tick(&mut self) -> Horizon {
        self.now = self.launch.clock.fetch_add(1, SeqCst) + 1;
        Horizon { group: self.now, grid: self.horizons.iter().map(|it| it.grid).max().unwrap_or(0) }
    }

    pub fn barrier(&mut self) {
        let horizon = self.tick();
        self.horizons.fill(horizon);
    }

    /// The work-group's wave number `wave` has read an atomic in local or in global memory.
    pub fn acquire(&mut self, wave: u32, is_local: bool) {
        let horizon = self.tick();
        self.horizons[wave as usize] =
            Horizon { grid: if is_local { horizon.grid } else { self.now }, ..horizon };
    }

    /// How an earlier access of the launch stands to one that is stamped `own`.
    #[inline(always)]
    pub fn relation(&self, own: Stamp, earlier: Stamp) -> Relation {
        if earlier.wave == own.wave {
            return if earlier.time == own.time { Relation::Alongside } else { Relation::Before };
        }
        let horizon = self.horizons[own.wave.wrapping_sub(self.first_wave) as usize];
        let horizon = if self.is_in_group(earlier) { horizon.group } else { horizon.grid };
        if u64::from(earlier.time) < horizon { Relation::Before } else { Relation::UnorderedWave }
    }

    #[inline(always)]
    fn is_in_group(&self, stamp: Stamp) -> bool {
        (stamp.wave.wrapping_sub(self.first_wave) as usize) < self.horizons.len()
    }

    /// Judges a conflict between two waves of `task`. `changes` tells whether a lane of the later access, if that is a
    /// store, changes memory. Returns whether the later access has turned out to be an atomic load.
    pub fn judge(
        &mut self,
        shared: &Shared,
        task: &Task,
        conflict: &Conflict,
        changes: &mut dyn FnMut(usize) -> bool,
    ) -> bool {
        let Conflict { earlier, later, .. } = conflict;
        let instructions = [earlier.stamp.offset, later.stamp.offset];
        let verdict = *self.verdicts.entry(instructions).or_insert_with(|| {
            let both = [earlier, later].map(|entry| atomicity(task, entry));
            let are_atomics = both.contains(&Atomicity::Atomic) && !both.contains(&Atomicity::Plain);
            if are_atomics { Verdict::Atomics } else { Verdict::Suspect }
        });
        if verdict == Verdict::Suspect
            && let Some(byte) = self.disputed_byte(conflict, changes)
        {
            self.verdicts.insert(instructions, Verdict::Reported);
            self.report(shared, task, conflict, byte);
        }
        verdict == Verdict::Atomics && later.kind == Kind::Read
    }

    /// A byte of the conflict for which the order matters. It does not if both waves store the same value.
    fn disputed_byte(&self, conflict: &Conflict, changes: &mut dyn FnMut(usize) -> bool) -> Option<u32> {
        if conflict.earlier.kind != Kind::Write || conflict.later.kind != Kind::Write {
            return Some(conflict.first_byte());
        }
        let mut find = || {
            let mut last_lane = None;
            lanes_of(conflict.mask()).map(|byte| byte as u32).find(|byte| {
                let lane = conflict.later.site(*byte).lane;
                last_lane.replace(lane) != Some(lane) && changes(lane as usize)
            })
        };
        find()?;
        self.wait_for_stores();
        find()
    }

    /// The earlier store may be on its way to memory in another thread.
    fn wait_for_stores(&self) {
        self.set_storing(false);
        let threads = self.launch.storing.lock().clone();
        for is_storing in threads {
            while is_storing.load(Acquire) {
                std::thread::yield_now();
            }
        }
        self.set_storing(true);
    }

    fn report(&self, shared: &Shared, task: &Task, conflict: &Conflict, byte: u32) {
        let Conflict { earlier, later, block } = conflict;
        let space = if local_offset(*block).is_some() { "local" } else { "global" };
        let what = match (earlier.kind.writes(), later.kind.writes()) {
            (true, true) => format!("two work-items write the same {space} memory"),
            _ => format!("one work-item reads {space} memory that another writes"),
        };
        let cure = match self.is_in_group(earlier.stamp) {
            true => "put a work-group barrier between the two, or make both atomic",
            false => {
                "no barrier orders work-groups: make both atomic, use separate memory, or split the kernel"
            }
        };
        let sides = [earlier, later].map(|entry| task.side(entry.kind.noun(), Some(entry.site(byte)))).into();
        let memory = shared.describe(task, block + u64::from(byte));
        let identity = memory_identity(memory.as_ref());
        let message = format!("{what}, with no barrier or atomic between");
        shared.report_in(
            task,
            identity,
            Finding { check: Check::Race, message, sides, memory, cure: cure.into() },
        );
    }
}
