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
pub use self::launch::{Dispatch, POISON};
use self::pool::lock;
use crate::fault::{Fault, FaultKind};
use crate::ops::Context;
use crate::target::WAVES_PER_COMPUTE_UNIT;

/// How many waves a thread claims at once, at most.
const WAVES_PER_CLAIM: u64 = 128;
/// Waking another thread pays only for a dispatch that takes longer than this.
const SINGLE_THREAD_TIME: Duration = Duration::from_micros(40);
/// After this long with nothing but waiting work-groups, a thread starts to sleep between turns.
const SPIN_TIME: Duration = Duration::from_millis(1);
const SLEEP_TIME: Duration = Duration::from_micros(200);

/// Executes `dispatch` on the calling thread and on idle cores.
///
/// The calling thread alone can finish the dispatch, so kernels on different queues never starve each other.
pub fn run(dispatch: &Dispatch<'_>) -> Result<(), Fault> {
    let launch = Launch::new(dispatch).map_err(|kind| dispatch_fault(dispatch, kind))?;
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
    pool::share(&|| job.work(&mut || {}), |wake_workers| {
        let start = Instant::now();
        let mut alone = true;
        job.work(&mut || {
            if alone
                && start.elapsed() > SINGLE_THREAD_TIME
                && job.next_group.load(Relaxed) < job.launch.groups
            {
                alone = false;
                wake_workers();
            }
        });
    });
    job.fault.into_inner().map_or(Ok(()), Err)
}

fn dispatch_fault(dispatch: &Dispatch<'_>, kind: FaultKind) -> Fault {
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
    /// Runs work-groups until none is left for this thread. Calls `between_turns` between them.
    fn work(&self, between_turns: &mut dyn FnMut()) {
        let mut context = self.launch.context();
        let mut claimed = 0..0;
        let mut backoff = Backoff::default();
        while self.fault.get().is_none() {
            let fresh = self.next_fresh(&mut claimed, &mut context);
            if fresh.is_some() {
                backoff = Backoff::default();
            }
            // New and parked work-groups take turns, since either may be what the other waits for.
            let turns = [fresh, self.unpark()];
            if turns.iter().all(Option::is_none) {
                break;
            }
            for group in turns.into_iter().flatten() {
                match self.advance(group, &mut context, between_turns) {
                    Ok(Progress::Waiting) => backoff.wait(self.parked_count.load(Relaxed)),
                    Ok(_) => backoff = Backoff::default(),
                    Err(fault) => drop(self.fault.set(fault)),
                }
            }
            between_turns();
        }
        self.launch.dispatch.instructions.fetch_add(context.instructions, Relaxed);
    }

    /// Work-groups start in order, as on hardware, where single-pass scans rely on it.
    fn next_fresh(&self, claimed: &mut Range<u64>, context: &mut Context<'_>) -> Option<Group> {
        let total = self.launch.groups;
        if claimed.is_empty()
            && self.parked_count.load(Relaxed) < self.max_parked
            && self.next_group.load(Relaxed) < total
        {
            let first = self.next_group.fetch_add(self.claim, Relaxed);
            *claimed = first..total.min(first + self.claim);
        }
        claimed.next().map(|number| Group::new(&self.launch, number, context.observer.take()))
    }

    /// Runs `group` until it ends or is parked.
    fn advance(
        &self,
        mut group: Group,
        context: &mut Context<'_>,
        between_turns: &mut dyn FnMut(),
    ) -> Result<Progress, Fault> {
        loop {
            let progress = group.run(&self.launch, context)?;
            if progress == Progress::Finished || self.fault.get().is_some() {
                return Ok(progress);
            }
            if self.launch.dispatch.memory.cancelled() {
                return Err(dispatch_fault(&self.launch.dispatch, FaultKind::Cancelled));
            }
            if progress != Progress::Busy {
                let mut parked = lock(&self.parked);
                parked.push_back(group);
                self.parked_count.store(parked.len(), Relaxed);
                return Ok(progress);
            }
            between_turns();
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
struct Backoff {
    since: Option<Instant>,
    turns_since_sleep: usize,
}

impl Backoff {
    /// Notes a turn spent waiting, and sleeps once all of the `parked` work-groups have had one.
    fn wait(&mut self, parked: usize) {
        self.turns_since_sleep += 1;
        if self.since.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME
            && self.turns_since_sleep >= parked
        {
            self.turns_since_sleep = 0;
            std::thread::sleep(SLEEP_TIME);
        }
    }
}
