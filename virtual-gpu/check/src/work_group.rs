//! Watches the work-groups of a launch, and hands what it sees to the checks.

use std::is_x86_feature_detected as has;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use urhip_interpreter::{
    Arrival, DroppedAtomic, FaultKind, GroupObserver, Instruction, LOCAL_APERTURE, MemoryAccess, Observer,
    Operation,
};

use crate::allocations::RecentAllocations;
use crate::checks::atomic::Atomic;
use crate::checks::barrier::Barrier;
use crate::checks::bounds::Bounds;
use crate::checks::order::Order;
use crate::checks::race::{LaunchState, Race};
use crate::checks::uninit::{self, Uninit};
use crate::checks::{Shared, local_offset};
use crate::finding::Check;
use crate::history::{Conflict, Entry, History, Kind, Relation, Stamp};
use crate::pieces::{BLOCK_BYTES, Piece, cut_lanes};
use crate::task::{Launch, Site, Task};

pub struct LaunchObserver {
    pub shared: &'static Shared,
    /// It has a launch.
    pub task: Arc<Task>,
    pub gpu: usize,
    pub race: Arc<LaunchState>,
}

fn launch_of(task: &Task) -> &Launch {
    task.launch.as_ref().expect("only a launch has work-groups")
}

impl Observer for LaunchObserver {
    fn for_work_groups(&self) -> Box<dyn GroupObserver> {
        let (shared, task, launch) = (self.shared, &self.task, launch_of(&self.task));
        let wants = |check| shared.reporter.wants(check);
        let blocks = u64::from(launch.local_bytes).div_ceil(BLOCK_BYTES);
        Box::new(WorkGroup {
            shared,
            task: Arc::clone(task),
            gpu: self.gpu,
            wants: Wants {
                order: wants(Check::Order) && task.command.is_some(),
                race: wants(Check::Race) && task.is_kernel,
                uninit: wants(Check::Uninit),
                barrier: wants(Check::Barrier) && task.is_kernel,
                bounds: wants(Check::Bounds),
                atomic: wants(Check::Atomic),
            },
            has_avx2: has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt"),
            number: 0,
            first_wave: 0,
            allocations: RecentAllocations::new(&shared.allocations, task),
            local: LocalHistory {
                blocks: (0..blocks).map(|_| History::default()).collect(),
                used: Vec::new(),
            },
            pieces: Vec::new(),
            conflicts: Vec::new(),
            acquiring: None,
            has_line: FxHashMap::default(),
            order: Order::default(),
            race: Race::new(Arc::clone(&self.race), launch.waves_per_group()),
            uninit: Uninit::new(launch),
            barrier: Barrier::default(),
            bounds: Bounds::default(),
            atomic: Atomic::default(),
        })
    }
}

/// The checks that apply to a launch.
#[derive(Clone, Copy)]
struct Wants {
    order: bool,
    race: bool,
    uninit: bool,
    barrier: bool,
    bounds: bool,
    atomic: bool,
}

/// The accesses to local memory since the last barrier.
struct LocalHistory {
    blocks: Vec<History>,
    /// The indices of the blocks that are not empty.
    used: Vec<usize>,
}

impl LocalHistory {
    fn clear(&mut self) {
        self.used.drain(..).for_each(|index| self.blocks[index].clear());
    }
}

struct WorkGroup {
    shared: &'static Shared,
    task: Arc<Task>,
    gpu: usize,
    wants: Wants,
    has_avx2: bool,
    number: u64,
    /// The number of its first wave in the grid.
    first_wave: u32,
    allocations: RecentAllocations,
    local: LocalHistory,
    /// Of the current access.
    pieces: Vec<Piece>,
    conflicts: Vec<Conflict>,
    /// The wave whose current access reads an atomic, and whether that is in local memory.
    acquiring: Option<(u32, bool)>,
    /// Whether the instruction at an address has a source line, for those that were looked up.
    has_line: FxHashMap<u64, bool>,
    order: Order,
    race: Race,
    uninit: Uninit,
    barrier: Barrier,
    bounds: Bounds,
    atomic: Atomic,
}

impl WorkGroup {
    #[inline(always)]
    fn site(&self, at: Instruction, lane: usize) -> Site {
        let offset = (at.pc - launch_of(&self.task).code.load_address) as u32;
        Site { wave: self.first_wave.wrapping_add(at.wave), lane: lane as u32, offset }
    }

    /// icpx's library of atomic operations has no debug information, so its caller stands for it in a report.
    #[cold]
    fn nearest_with_line(&mut self, at: Instruction, call: u64) -> Instruction {
        let code = &launch_of(&self.task).code;
        let mut has_line =
            |pc: u64| *self.has_line.entry(pc).or_insert_with(|| code.line(pc - code.load_address).is_some());
        if !has_line(at.pc) && has_line(call) { Instruction { pc: call, ..at } } else { at }
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
    fn note_access_with_avx2(&mut self, access: &MemoryAccess<'_>, changes: &mut dyn FnMut(usize) -> bool) {
        self.note_access(access, changes);
    }

    #[inline(always)]
    fn note_access(&mut self, access: &MemoryAccess<'_>, changes: &mut dyn FnMut(usize) -> bool) {
        let &MemoryAccess { at, operation, .. } = access;
        let at = match at.call {
            Some(call) if !matches!(operation, Operation::Load | Operation::Store) => {
                self.nearest_with_line(at, call)
            }
            _ => at,
        };
        let site = self.site(at, 0);
        let stamp =
            Stamp { task: self.task.number, wave: site.wave, time: self.race.time(), offset: site.offset };
        let mut pieces = std::mem::take(&mut self.pieces);
        cut_lanes(access.addresses, access.lanes, access.size.into(), &mut pieces);
        self.race.set_storing(operation == Operation::Store);

        // The lanes of a flat access may lie in different kinds of memory.
        let (mut reads_missing, mut is_local) = (false, true);
        let space = |piece: &Piece| piece.block.max(LOCAL_APERTURE - 1) >> 32;
        for pieces in pieces.chunk_by(|a, b| space(a) == space(b)) {
            if local_offset(pieces[0].block).is_some() {
                reads_missing |= self.access_local(pieces, access, stamp);
            } else if pieces[0].block < LOCAL_APERTURE {
                reads_missing |= self.access_global(pieces, operation, stamp);
                is_local = false;
            }
        }
        self.pieces = pieces;

        if matches!(operation, Operation::CoherentLoad | Operation::Update { returns: true })
            && access.lanes != 0
        {
            self.acquiring = Some((at.wave, is_local));
        }
        if !self.conflicts.is_empty() {
            self.judge_conflicts(at.wave, changes);
        }
        if !self.task.is_kernel && self.wants.uninit {
            self.uninit.carry(access, reads_missing, &mut self.allocations);
        } else if reads_missing {
            self.uninit.judge(self.shared, (&self.task, site), access, &mut self.allocations);
        }
    }

    /// Notes pieces of global memory. Returns whether they read a byte that is not written.
    #[inline(always)]
    fn access_global(&mut self, pieces: &[Piece], operation: Operation, stamp: Stamp) -> bool {
        let Self { shared, task, wants, order, race, conflicts, .. } = self;
        let mut relation = |earlier: Stamp| match earlier.task == stamp.task {
            true if wants.race => race.relation(stamp, earlier),
            true => Relation::Alongside,
            false => order.relation(shared, task, earlier.task),
        };
        let mut reads_missing = false;
        self.allocations.for_each(pieces, |allocation, pieces| {
            if wants.order || wants.race {
                allocation.record(pieces, (stamp, Kind::of(operation)), &mut relation, conflicts);
            }
            if let Some(written) = allocation.written().filter(|_| wants.uninit) {
                reads_missing |= uninit::note(written, allocation.base(), operation, pieces);
            }
        });
        reads_missing
    }

    /// The same for local memory.
    #[inline(always)]
    fn access_local(&mut self, pieces: &[Piece], access: &MemoryAccess<'_>, stamp: Stamp) -> bool {
        let (limit, kind, mut end) = (launch_of(&self.task).local_bytes, Kind::of(access.operation), 0);
        for piece in pieces {
            let offset = piece.block - LOCAL_APERTURE;
            end = end.max(offset + BLOCK_BYTES - u64::from(piece.mask.leading_zeros()));
            let index = (offset / BLOCK_BYTES) as usize;
            if let Some(history) = self.local.blocks.get_mut(index).filter(|_| self.wants.race) {
                if history.is_empty() {
                    self.local.used.push(index);
                }
                let relation = |earlier| self.race.relation(stamp, earlier);
                history.record(piece.block, Entry::new(piece, stamp, kind), relation, &mut self.conflicts);
            }
        }
        if self.wants.bounds && end > limit.into() {
            let site = self.site(access.at, 0);
            self.bounds.judge_local(self.shared, (&self.task, site), access, limit);
        }
        self.wants.uninit && uninit::note(&self.uninit.local, LOCAL_APERTURE, access.operation, pieces)
    }

    #[cold]
    fn judge_conflicts(&mut self, wave: u32, changes: &mut dyn FnMut(usize) -> bool) {
        for conflict in self.conflicts.drain(..) {
            if conflict.earlier.stamp.task != self.task.number {
                self.order.judge(self.shared, &self.task, &conflict);
            } else if self.race.judge(self.shared, &self.task, &conflict, changes) {
                self.acquiring = Some((wave, local_offset(conflict.block).is_some()));
            }
        }
    }
}

impl GroupObserver for WorkGroup {
    fn start(&mut self, number: u64) {
        self.number = number;
        self.first_wave = launch_of(&self.task).first_wave(number);
        self.local.clear();
        self.race.start(self.first_wave);
        self.uninit.start();
    }

    fn access(&mut self, access: &MemoryAccess<'_>, changes: &mut dyn FnMut(usize) -> bool) {
        if self.has_avx2 {
            // SAFETY: the host has these features.
            unsafe { self.note_access_with_avx2(access, changes) }
        } else {
            self.note_access(access, changes);
        }
    }

    fn access_ended(&mut self) {
        self.race.set_storing(false);
        // Not sooner: the wave follows all that was done until the moment at which it read.
        if let Some((wave, is_local)) = self.acquiring.take() {
            self.race.acquire(wave, is_local);
        }
    }

    fn barrier(&mut self, arrivals: &[Arrival]) {
        self.local.clear();
        self.race.barrier();
        if self.wants.barrier {
            self.barrier.judge(self.shared, (&self.task, launch_of(&self.task)), self.number, arrivals);
        }
    }

    fn grid_barrier(&mut self, wave: u32) {
        self.race.acquire(wave, false);
    }

    fn tolerates(&mut self, fault: &FaultKind, at: Instruction, lane: usize) -> bool {
        if self.wants.bounds {
            let site = self.site(at, lane);
            self.bounds.report(self.shared, (&self.task, site), self.gpu, fault);
        }
        self.wants.bounds
    }

    fn dropped_atomic(&mut self, atomic: &DroppedAtomic, at: Instruction, lane: usize) -> bool {
        if self.wants.atomic {
            let at = at.call.map_or(at, |call| self.nearest_with_line(at, call));
            let site = self.site(at, lane);
            self.atomic.report(self.shared, (&self.task, site), atomic);
        }
        self.wants.atomic
    }
}
