//! `race`: two work-items of one launch that touch the same bytes, one of them writing, with no barrier or atomic between.
//!
//! A launch has a clock, which each barrier advances, and each atomic that reads what another wave has written. A wave is
//! taken to follow all that any wave did before its last such atomic. That is more than the memory model promises, so a
//! correct lock or flag is never reported, whatever instructions it was compiled to. The summary names the kernels in
//! which anything rested on this.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use urhip_interpreter::{Values, lanes_of};

use super::lanes::Overlap;
use super::verdict::{UNCLEAR, Verdict, verdict};
use super::{Watched, local_offset};
use crate::finding::{Check, Finding};
use crate::history::{Conflict, Entry, Kind, Relation, Stamp};
use crate::task::Site;

const ASSUMED: &str = "its atomics were taken to order all that came before them, which could hide a race";

/// What the work-groups of a launch share.
#[derive(Default)]
pub struct LaunchState {
    clock: AtomicU64,
    /// For each barrier of the whole grid: the time at which the first wave passed it.
    grid_barriers: Mutex<Vec<u64>>,
    /// For each thread: whether it has recorded a store that it has yet to make.
    storing: Mutex<Vec<Arc<AtomicBool>>>,
}

/// A wave follows what its work-group and the whole grid did before these times.
#[derive(Clone, Copy, Default)]
struct Horizon {
    group: u64,
    grid: u64,
}

/// What is known of one wave.
#[derive(Clone, Copy, Default)]
struct Wave {
    by_barriers: Horizon,
    /// No earlier than the first.
    by_atomics: Horizon,
    /// How many it has passed.
    grid_barriers: usize,
}

/// The state of one work-group at a time.
pub struct Race {
    launch: Arc<LaunchState>,
    is_storing: Arc<AtomicBool>,
    /// The number of the work-group's first wave in the grid.
    first_wave: u32,
    /// The time of its start, or of its last barrier or atomic.
    now: u64,
    waves: Vec<Wave>,
    /// Pairs of instructions.
    reported: FxHashSet<[u32; 2]>,
    /// What the summary has been told to say.
    admitted: Vec<&'static str>,
}

impl Race {
    pub fn new(launch: Arc<LaunchState>, waves_per_group: u32) -> Self {
        let is_storing = Arc::new(AtomicBool::new(false));
        launch.storing.lock().push(Arc::clone(&is_storing));
        let (waves, (reported, admitted)) =
            (vec![Wave::default(); waves_per_group as usize], Default::default());
        Self { launch, is_storing, first_wave: 0, now: 0, waves, reported, admitted }
    }

    pub fn start(&mut self, first_wave: u32) {
        (self.first_wave, self.now) = (first_wave, self.launch.clock.load(SeqCst));
        self.waves.fill(Wave::default());
    }

    #[inline(always)]
    pub fn time(&self) -> u32 {
        self.now.try_into().unwrap_or(u32::MAX)
    }

    #[inline(always)]
    pub fn set_storing(&self, is_storing: bool) {
        self.is_storing.store(is_storing, Release);
    }

    fn tick(&mut self) {
        self.now = self.launch.clock.fetch_add(1, SeqCst) + 1;
    }

    /// The latest horizon that any of the work-group's waves could pass on now.
    fn latest(&self, horizon: fn(&Wave) -> Horizon) -> Horizon {
        Horizon { group: self.now, grid: self.waves.iter().map(|wave| horizon(wave).grid).max().unwrap_or(0) }
    }

    pub fn barrier(&mut self) {
        self.tick();
        let horizons = (self.latest(|it| it.by_barriers), self.latest(|it| it.by_atomics));
        self.waves.iter_mut().for_each(|wave| (wave.by_barriers, wave.by_atomics) = horizons);
    }

    pub fn grid_barrier(&mut self, wave: u32) {
        let launch = Arc::clone(&self.launch);
        let mut times = launch.grid_barriers.lock();
        self.tick();
        let wave = &mut self.waves[wave as usize];
        if times.len() == wave.grid_barriers {
            times.push(self.now);
        }
        wave.by_barriers.grid = times[wave.grid_barriers];
        wave.by_atomics.grid = wave.by_atomics.grid.max(wave.by_barriers.grid);
        wave.grid_barriers += 1;
    }

    /// The work-group's wave number `wave` has read what another has written to an atomic in local or in global memory.
    pub fn acquire(&mut self, wave: u32, is_local: bool) {
        self.tick();
        let horizon = self.latest(|it| it.by_atomics);
        self.waves[wave as usize].by_atomics =
            Horizon { grid: if is_local { horizon.grid } else { self.now }, ..horizon };
    }

    /// How an earlier access of the launch stands to one that is stamped `own`.
    #[inline(always)]
    pub fn relation(&self, own: Stamp, earlier: Stamp) -> Relation {
        if earlier.wave == own.wave {
            return if earlier.time == own.time { Relation::Alongside } else { Relation::Before };
        }
        let (wave, is_in_group) = (self.wave(own), self.is_in_group(earlier));
        let is_before = |it: Horizon| u64::from(earlier.time) < if is_in_group { it.group } else { it.grid };
        match () {
            () if is_before(wave.by_barriers) => Relation::Before,
            () if is_before(wave.by_atomics) => Relation::AssumedBefore,
            () => Relation::UnorderedWave,
        }
    }

    #[inline(always)]
    fn wave(&self, own: Stamp) -> &Wave {
        &self.waves[own.wave.wrapping_sub(self.first_wave) as usize]
    }

    #[inline(always)]
    fn is_in_group(&self, stamp: Stamp) -> bool {
        (stamp.wave.wrapping_sub(self.first_wave) as usize) < self.waves.len()
    }

    /// Whether `earlier` is a read that the wave of `own` has made since its last barrier.
    pub fn is_own_read(&self, own: Stamp, earlier: &Entry) -> bool {
        let Stamp { task, wave, time, .. } = earlier.stamp;
        earlier.kind == Kind::Read
            && (task, wave) == (own.task, own.wave)
            && u64::from(time) >= self.wave(own).by_barriers.group
    }

    /// Judges a conflict between two waves. Returns whether the later access has turned out to be an atomic load.
    pub fn judge(&mut self, watched: &Watched, conflict: &Conflict, values: Values<'_>) -> bool {
        let Conflict { earlier, later, relation, .. } = conflict;
        let instructions = [earlier.stamp.offset, later.stamp.offset];
        if *relation == Relation::AssumedBefore {
            self.admit(watched, ASSUMED);
            return false;
        }
        let verdict = verdict([earlier, later].map(|entry| (&*watched.task, entry)));
        if verdict == Verdict::Unclear {
            self.admit(watched, UNCLEAR);
        } else if verdict == Verdict::Mistake
            && !self.reported.contains(&instructions)
            && let Some(byte) = self.disputed_byte(conflict, values)
        {
            self.reported.insert(instructions);
            self.report(watched, conflict, byte);
        }
        verdict != Verdict::Mistake && later.kind == Kind::Read
    }

    fn admit(&mut self, watched: &Watched, reason: &'static str) {
        if !self.admitted.contains(&reason) {
            self.admitted.push(reason);
            watched.shared.give_up(Check::Race, &watched.task, reason);
        }
    }

    /// A byte of the conflict for which the order matters. It does not if both waves store the same value.
    fn disputed_byte(&self, conflict: &Conflict, values: Values<'_>) -> Option<u32> {
        if conflict.earlier.kind != Kind::Write || conflict.later.kind != Kind::Write {
            return Some(conflict.first_byte());
        }
        let mut find = || {
            let mut last_lane = None;
            lanes_of(conflict.mask()).map(|byte| byte as u32).find(|byte| {
                let lane = conflict.later.site(*byte).lane;
                last_lane.replace(lane) != Some(lane)
                    && values(lane as usize).is_none_or(|[old, new]| old != new)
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

    fn report(&self, watched: &Watched, conflict: &Conflict, byte: u32) {
        let (Watched { shared, task, .. }, Conflict { earlier, later, block, .. }) = (watched, conflict);
        let (address, offsets) = (block + u64::from(byte), [earlier.stamp.offset, later.stamp.offset]);
        shared.report_in((Check::Race, task), offsets, shared.memory_identity(address), || {
            let what = match (earlier.kind.writes(), later.kind.writes()) {
                (true, true) => format!("two work-items write the same {} memory", space(address)),
                _ => format!("one work-item reads {} memory that another writes", space(address)),
            };
            let cure = match self.is_in_group(earlier.stamp) {
                true => "put a work-group barrier between the two, or make both atomic: volatile orders nothing",
                false => {
                    "no barrier orders work-groups: make both atomic, use separate memory, or split the kernel"
                }
            };
            Finding {
                check: Check::Race,
                message: format!("{what}, with no barrier or atomic between"),
                sides: [earlier, later].map(|entry| task.side(entry.kind.noun(), Some(entry.site(byte)))).into(),
                memory: shared.describe(task, address),
                cure: cure.into(),
            }
        });
    }

    /// Whether the store at this offset has been reported for what its own lanes do.
    pub fn has_reported_lanes(&self, offset: u32) -> bool {
        self.reported.contains(&[offset, u32::MAX])
    }

    /// Reports two lanes of a store. If they write one value, `read` is where the wave read the value before it.
    pub fn report_lanes(&mut self, watched: &Watched, store: Site, overlap: Overlap, read: Option<u32>) {
        self.reported.insert([store.offset, u32::MAX]);
        let (Watched { shared, task, .. }, Overlap { lanes, address, .. }) = (watched, overlap);
        let offsets = [read.unwrap_or(store.offset), store.offset];
        shared.report_in((Check::Race, task), offsets, shared.memory_identity(address), || {
            let (action, what, cure) = match read {
                Some(_) => ("read", "update", "use an atomic or a reduction, or let one work-item do it"),
                None => {
                    ("write", "write different values to", "let one work-item write it, or give each its own")
                }
            };
            let side = |action, side: usize| {
                task.side(action, Some(Site { lane: lanes[side], offset: offsets[side], ..store }))
            };
            Finding {
                check: Check::Race,
                message: format!(
                    "work-items of one wave {what} the same {} memory, with no atomic",
                    space(address)
                ),
                sides: vec![side(action, 0), side("write", 1)],
                memory: shared.describe(task, address),
                cure: cure.into(),
            }
        });
    }
}

fn space(address: u64) -> &'static str {
    if local_offset(address).is_some() { "local" } else { "global" }
}
