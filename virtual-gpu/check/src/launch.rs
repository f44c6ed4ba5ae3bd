//! Puts together the observers that watch a launch.

use std::is_x86_feature_detected as has;
use std::sync::Arc;

use urhip_interpreter::{
    Arrival, DroppedAtomic, Fault, FaultKind, GroupObserver, Instruction, MemoryAccess, Observer, Stretch,
    Values,
};

use crate::checks::Watched;
use crate::checks::atomic::Atomic;
use crate::checks::barrier::Barrier;
use crate::checks::bounds::{self, Bounds};
use crate::checks::conflicts::Conflicts;
use crate::checks::host::Host;
use crate::checks::race::LaunchState;
use crate::checks::uninit::Uninit;
use crate::finding::Check;
use crate::profile::{Counter, ProfiledLaunch, Profiler};
use crate::running::{Running, RunningLaunch};
use crate::task::Site;

/// A launch that is being checked or profiled. It is dropped when the launch has ended.
pub struct CheckedLaunch {
    watched: Watched,
    race: Arc<LaunchState>,
    running: Option<Arc<RunningLaunch>>,
    profiled: Option<Arc<ProfiledLaunch>>,
    host: &'static Host,
}

impl Drop for CheckedLaunch {
    fn drop(&mut self) {
        self.host.task_ended(self.watched.shared, &self.watched.task);
    }
}

impl Observer for CheckedLaunch {
    fn for_work_groups(&self) -> Box<dyn GroupObserver> {
        let watched = &self.watched;
        let of_accesses = (Conflicts::new(watched, &self.race), (Bounds::new(watched), Uninit::new(watched)));
        let of_the_rest = (Barrier::new(watched), Atomic::new(watched));
        let of_progress = (self.running.clone().map(Running::new), self.profiled.clone().map(Counter::new));
        let all = (of_accesses, (of_the_rest, of_progress));
        let has_avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt");
        if has_avx2 { Box::new(WithAvx2(all)) } else { Box::new(all) }
    }
}

impl CheckedLaunch {
    pub(crate) fn new(watched: Watched, host: &'static Host, profiler: Option<&'static Profiler>) -> Self {
        if watched.wants(Check::Bounds) && watched.task.local.lacks_gaps() {
            watched.shared.give_up(Check::Bounds, &watched.task, bounds::NO_GAPS);
        }
        let profiled =
            profiler.filter(|_| watched.task.is_kernel).map(|it| ProfiledLaunch::new(it, &watched));
        Self { race: Arc::default(), running: RunningLaunch::new(&watched), profiled, host, watched }
    }

    /// Reports the fault that has stopped the launch, and returns `true`, if `bounds` is wanted.
    pub fn report_stop(&self, fault: &Fault) -> bool {
        let Watched { shared, task, launch, gpu, .. } = &self.watched;
        self.running.iter().for_each(|running| running.discard_note());
        if !self.watched.wants(Check::Bounds) {
            return false;
        }
        // An invalid dispatch has no work-items.
        let site = (!matches!(fault.kind, FaultKind::InvalidDispatch(_))).then(|| {
            let (wave, lane) = launch.wave_and_lane(fault.group, fault.item);
            Site { wave, lane, offset: fault.pc.wrapping_sub(launch.code.load_address) as u32 }
        });
        bounds::report(shared, (task, site), *gpu, &fault.kind);
        true
    }
}

/// The same observer, compiled for newer instructions where it counts. It is made only on a host that has them.
struct WithAvx2<T>(T);

impl<T: GroupObserver> GroupObserver for WithAvx2<T> {
    fn access(&mut self, access: &MemoryAccess<'_>, values: Values<'_>) {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
        fn with_avx2(observer: &mut impl GroupObserver, access: &MemoryAccess<'_>, values: Values<'_>) {
            observer.access(access, values);
        }
        // SAFETY: the host has these features.
        unsafe { with_avx2(&mut self.0, access, values) }
    }

    fn start(&mut self, number: u64) {
        self.0.start(number);
    }

    fn access_ended(&mut self) {
        self.0.access_ended();
    }

    fn barrier(&mut self, arrivals: &[Arrival]) {
        self.0.barrier(arrivals);
    }

    fn grid_barrier(&mut self, wave: u32) {
        self.0.grid_barrier(wave);
    }

    fn tolerates(&mut self, fault: &FaultKind, at: Instruction, lane: usize) -> bool {
        self.0.tolerates(fault, at, lane)
    }

    fn dropped_atomic(&mut self, atomic: &DroppedAtomic, at: Instruction, lane: usize) -> bool {
        self.0.dropped_atomic(atomic, at, lane)
    }

    fn turn_ended(&mut self, at: Instruction, lane: usize) {
        self.0.turn_ended(at, lane);
    }

    fn counts_instructions(&self) -> bool {
        self.0.counts_instructions()
    }

    fn executed(&mut self, stretch: &Stretch) {
        self.0.executed(stretch);
    }

    fn spilled(&mut self, at: Instruction, bytes: u32) {
        self.0.spilled(at, bytes);
    }
}
