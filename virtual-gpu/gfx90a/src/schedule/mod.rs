//! Spreads a dispatch's work-groups over the host's cores.
//!
//! A work-group normally runs to its end on one thread. One that waits for memory to change is parked,
//! so that others can start, up to the occupancy that the GPU advertises.

mod group;
mod launch;
mod pool;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use self::group::{Group, Progress};
use self::launch::Launch;
use self::pool::lock;
use crate::access::Context;
use crate::{Fault, FaultKind, Memory, Program, WAVES_PER_COMPUTE_UNIT, WaveSync};

/// How many waves a thread claims at once, at most.
const WAVES_PER_CLAIM: u64 = 128;
/// Waking another thread pays only for a dispatch that takes longer than this.
const WORK_ALONE: Duration = Duration::from_micros(40);
/// After this long with nothing but waiting work-groups, a thread starts to take naps.
const PATIENCE: Duration = Duration::from_millis(1);
const NAP: Duration = Duration::from_micros(200);

/// One kernel dispatch, as its AQL packet describes it.
#[derive(Clone, Copy)]
pub struct Dispatch<'a> {
    pub program: &'a Program,
    pub memory: &'a dyn Memory,
    pub wave_sync: &'a WaveSync,
    /// Grows by the number of instructions that waves execute.
    pub instructions: &'a AtomicU64,
    /// The address of the kernel descriptor. It and the next three are read through `memory`.
    pub kernel_object: u64,
    /// The address of the AQL packet.
    pub packet: u64,
    /// The address of the `amd_queue_t`.
    pub queue: u64,
    /// The address of the kernel's arguments.
    pub kernarg: u64,
    pub dispatch_id: u64,
    /// In work-items.
    pub grid_size: [u32; 3],
    pub group_size: [u16; 3],
    /// Local memory of a work-group, in bytes.
    pub group_segment_size: u32,
    /// Private memory of a work-item, in bytes.
    pub private_segment_size: u32,
    /// As advertised. Work-groups that fit on so many compute units may wait for each other.
    pub compute_units: u32,
    /// Varies what hardware leaves open: the order of waves and the contents of fresh memory.
    pub seed: u64,
}

/// Executes `dispatch` on the calling thread and on idle cores.
///
/// The calling thread alone can finish the dispatch, so kernels on different queues never starve each other.
pub fn run(dispatch: &Dispatch<'_>) -> Result<(), Fault> {
    let launch = Launch::new(dispatch).map_err(|kind| before_any_wave(dispatch, kind))?;
    let share = launch.groups / (4 * pool::threads() as u64);
    let job = Job {
        claim: share.min(WAVES_PER_CLAIM / u64::from(launch.waves_per_group)).max(1),
        max_parked: (dispatch.compute_units.saturating_mul(WAVES_PER_COMPUTE_UNIT) / launch.waves_per_group)
            .max(1) as usize,
        launch,
        next_group: AtomicU64::new(0),
        parked: Mutex::default(),
        parked_count: AtomicUsize::new(0),
        fault: OnceLock::new(),
    };
    pool::share(&|| job.work(&mut || {}), |call_for_help| {
        let start = Instant::now();
        let mut alone = true;
        job.work(&mut || {
            if alone && start.elapsed() > WORK_ALONE && job.next_group.load(Relaxed) < job.launch.groups {
                alone = false;
                call_for_help();
            }
        });
    });
    job.fault.into_inner().map_or(Ok(()), Err)
}

fn before_any_wave(dispatch: &Dispatch<'_>, kind: FaultKind) -> Fault {
    Fault { kind, pc: dispatch.kernel_object, group: [0; 3], item: [0; 3] }
}

/// What the threads of one dispatch share.
struct Job<'a> {
    launch: Launch<'a>,
    /// How many work-groups a thread claims at once.
    claim: u64,
    next_group: AtomicU64,
    parked: Mutex<VecDeque<Group>>,
    parked_count: AtomicUsize,
    max_parked: usize,
    fault: OnceLock<Fault>,
}

impl Job<'_> {
    /// Runs work-groups until none is left for this thread. Calls `now_and_then` between them.
    fn work(&self, now_and_then: &mut dyn FnMut()) {
        let mut context = self.launch.context();
        let mut claimed = 0..0;
        let mut idleness = Idleness::default();
        while self.fault.get().is_none() {
            let fresh = self.next_fresh(&mut claimed);
            if fresh.is_some() {
                idleness = Idleness::default();
            }
            // New and parked work-groups take turns, since either may be what the other waits for.
            let turns = [fresh, self.unpark()];
            if turns.iter().all(Option::is_none) {
                break;
            }
            for group in turns.into_iter().flatten() {
                match self.advance(group, &mut context, now_and_then) {
                    Ok(Progress::Waiting) => idleness.wait(self.parked_count.load(Relaxed)),
                    Ok(_) => idleness = Idleness::default(),
                    Err(fault) => drop(self.fault.set(fault)),
                }
            }
            now_and_then();
        }
        self.launch.dispatch.instructions.fetch_add(context.instructions, Relaxed);
    }

    /// Work-groups start in order, as on hardware, where single-pass scans rely on it.
    fn next_fresh(&self, claimed: &mut Range<u64>) -> Option<Group> {
        let total = self.launch.groups;
        if claimed.is_empty()
            && self.parked_count.load(Relaxed) < self.max_parked
            && self.next_group.load(Relaxed) < total
        {
            let first = self.next_group.fetch_add(self.claim, Relaxed);
            *claimed = first..total.min(first + self.claim);
        }
        claimed.next().map(|number| Group::new(&self.launch, number))
    }

    /// Runs `group` until it ends or is parked.
    fn advance(
        &self,
        mut group: Group,
        context: &mut Context<'_>,
        now_and_then: &mut dyn FnMut(),
    ) -> Result<Progress, Fault> {
        loop {
            let progress = group.run(&self.launch, context)?;
            if progress == Progress::Finished || self.fault.get().is_some() {
                return Ok(progress);
            }
            if self.launch.dispatch.memory.cancelled() {
                return Err(before_any_wave(&self.launch.dispatch, FaultKind::Cancelled));
            }
            if progress != Progress::Busy {
                let mut parked = lock(&self.parked);
                parked.push_back(group);
                self.parked_count.store(parked.len(), Relaxed);
                return Ok(progress);
            }
            now_and_then();
        }
    }

    fn unpark(&self) -> Option<Group> {
        if self.parked_count.load(Relaxed) == 0 {
            return None;
        }
        let mut parked = lock(&self.parked);
        let group = parked.pop_front();
        self.parked_count.store(parked.len(), Relaxed);
        group
    }
}

/// How long a thread has found only waiting work-groups.
#[derive(Default)]
struct Idleness {
    since: Option<Instant>,
    turns_since_nap: usize,
}

impl Idleness {
    /// Notes a turn spent waiting, and naps once all of the `parked` work-groups have had one.
    fn wait(&mut self, parked: usize) {
        self.turns_since_nap += 1;
        if self.since.get_or_insert_with(Instant::now).elapsed() > PATIENCE && self.turns_since_nap >= parked
        {
            self.turns_since_nap = 0;
            std::thread::sleep(NAP);
        }
    }
}
