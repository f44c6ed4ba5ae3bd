//! Records a launch's accesses in the histories, and hands what they conflict with to `order` and `race`.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use urhip_interpreter::pieces::{BLOCK_BYTES, Piece, cut_lanes, cut_range};
use urhip_interpreter::{Arrival, GroupObserver, LOCAL_APERTURE, MemoryAccess, Operation, Values};

use super::order::{FORGOTTEN, Order};
use super::race::{LaunchState, Race};
use super::{Shared, Watched, by_space, first_address, lanes, lies_within, local_offset};
use crate::allocations::{Allocation, RecentAllocations};
use crate::code::Atomicity;
use crate::finding::Check;
use crate::history::{Entry, History, Kind, Relation, Stamp, Viewpoint};
use crate::page::Clashes;
use crate::read_log::ReadLog;
use crate::task::{Site, Task};

/// The most reads of local memory that are put off.
const MAX_DEFERRED: usize = 2048;
/// A copy is recorded in parts of so many pieces.
const PIECES_AT_ONCE: usize = 256;

/// The viewpoint of one access.
struct View<'a> {
    shared: &'a Shared,
    task: &'a Task,
    own: Stamp,
    order: &'a mut Order,
    /// With the number of waves in a work-group. Without it, the task counts as one wave.
    race: Option<(&'a Race, u32)>,
}

impl Viewpoint for View<'_> {
    #[inline(always)]
    fn relation(&mut self, earlier: Stamp) -> Relation {
        match self.race {
            _ if earlier.task != self.own.task => self.order.relation(self.shared, self.task, earlier.task),
            Some((race, _)) => race.relation(self.own, earlier),
            None => Relation::Alongside,
        }
    }

    #[inline(always)]
    fn group(&self, wave: u32) -> u32 {
        self.race.map_or(0, |(_, waves_per_group)| wave / waves_per_group)
    }

    fn is_settled(&self, task: u32) -> bool {
        task != self.own.task && self.shared.tasks.get(task).is_none()
    }
}

/// The viewpoint of a logged read, which may be recorded after reads that were made later.
struct Replayed<'a> {
    shared: &'a Shared,
    task: &'a Task,
    own: Stamp,
    relations: &'a mut FxHashMap<[u32; 2], Relation>,
}

impl Viewpoint for Replayed<'_> {
    fn relation(&mut self, earlier: Stamp) -> Relation {
        let Self { shared, task, own, .. } = *self;
        if earlier.task == own.task {
            return match earlier.wave == own.wave {
                true if earlier.time < own.time => Relation::Before,
                true => Relation::Alongside,
                false => Relation::UnorderedWave,
            };
        }
        *self.relations.entry([own.task, earlier.task]).or_insert_with(|| {
            match shared.tasks.get(earlier.task) {
                Some(other) if !task.is_ordered_with(&other) => Relation::UnorderedCommand,
                // A later task's read stands for this one.
                Some(other) if other.number > task.number => Relation::Alongside,
                _ => Relation::Before,
            }
        })
    }

    fn group(&self, wave: u32) -> u32 {
        wave / self.task.launch.as_ref().map_or(1, |launch| launch.waves_per_group())
    }

    fn is_settled(&self, task: u32) -> bool {
        task != self.own.task && self.shared.tasks.get(task).is_none()
    }
}

/// The allocations that one thread has written for one task, by their addresses.
#[derive(Default)]
struct Writes(FxHashSet<u64>);

impl Writes {
    /// Before the first write, brings into the history the logged reads that it could conflict with.
    #[inline(always)]
    fn announce(&mut self, shared: &Shared, writer: &Arc<Task>, allocation: &Allocation) {
        if self.0.insert(allocation.base()) {
            let (mut relations, mut none) = Default::default();
            allocation.read_logs.before_write(writer, allocation.base(), |task, own, pieces| {
                replay(
                    allocation,
                    pieces,
                    Replayed { shared, task, own, relations: &mut relations },
                    &mut none,
                );
            });
        }
    }
}

#[inline(never)]
fn replay(allocation: &Allocation, pieces: &[Piece], mut view: Replayed<'_>, clashes: &mut Clashes) {
    allocation.record(pieces, (view.own, Kind::Read), &mut view, clashes);
}

/// Records what a copy engine has done to `ranges`, each an address and a size.
pub fn record_copy(
    shared: &'static Shared,
    task: &Arc<Task>,
    ranges: impl Iterator<Item = (u64, u64, Kind)>,
) {
    let mut allocations = RecentAllocations::new(&shared.allocations, task);
    let (mut order, mut clashes, mut pieces) = (Order::default(), Clashes::default(), Vec::new());
    let (own, mut writes) = (Stamp { task: task.number, ..Stamp::default() }, Writes::default());
    for (address, size, kind) in ranges {
        let mut rest = cut_range(address, size).peekable();
        while rest.peek().is_some() {
            pieces.clear();
            pieces.extend(rest.by_ref().take(PIECES_AT_ONCE));
            if kind.writes() {
                allocations.for_each(&pieces, |allocation, _| writes.announce(shared, task, allocation));
            }
            let mut view = View { shared, task, own, order: &mut order, race: None };
            allocations
                .for_each(&pieces, |it, pieces| it.record(pieces, (own, kind), &mut view, &mut clashes));
            clashes.conflicts.drain(..).for_each(|conflict| order.judge(shared, task, &conflict));
        }
    }
    if clashes.is_incomplete {
        shared.give_up(Check::Order, task, FORGOTTEN);
    }
}

/// A read of local memory that is not in the history yet.
struct DeferredRead {
    stamp: Stamp,
    size: u32,
    lanes: u64,
    offsets: [u32; 64],
}

/// The accesses to local memory since the last barrier.
#[derive(Default)]
struct LocalHistory {
    blocks: Vec<History>,
    /// The indices of the blocks that are not empty.
    used: Vec<usize>,
    /// Reads conflict with nothing while nothing has been written, and most are never needed before the next barrier.
    deferred: Vec<DeferredRead>,
}

impl LocalHistory {
    fn clear(&mut self) {
        self.used.drain(..).for_each(|index| self.blocks[index].clear());
        self.deferred.clear();
    }

    #[inline(always)]
    fn record(&mut self, pieces: &[Piece], kind: Kind, view: &mut View<'_>, clashes: &mut Clashes) {
        for piece in pieces {
            let index = ((piece.block - LOCAL_APERTURE) / BLOCK_BYTES) as usize;
            let Some(history) = self.blocks.get_mut(index) else { continue };
            if history.is_empty() {
                self.used.push(index);
            }
            history.record(piece.block, Entry::new(piece, view.own, kind), view, &mut clashes.conflicts);
        }
    }

    fn find(&self, piece: &Piece, mut wanted: impl FnMut(&Entry) -> bool) -> Option<Entry> {
        let history = self.blocks.get(((piece.block - LOCAL_APERTURE) / BLOCK_BYTES) as usize)?;
        history.entries().iter().find(|entry| entry.mask & piece.mask != 0 && wanted(entry)).copied()
    }
}

/// An access of the current instruction that may order its wave after another.
struct Acquiring {
    wave: u32,
    stamp: Stamp,
    /// Whether the instruction is an atomic one. If not, only its line says so, and it may read the launch's own sizes.
    is_certain: bool,
}

pub struct Conflicts {
    watched: Watched,
    is_sycl: bool,
    wants_race: bool,
    allocations: RecentAllocations,
    /// By the addresses of the allocations that have been read.
    logs: FxHashMap<u64, Option<Arc<ReadLog>>>,
    writes: Writes,
    local: LocalHistory,
    clashes: Clashes,
    acquiring: Option<Acquiring>,
    /// What that access reads.
    acquired: Vec<Piece>,
    /// By the addresses of an instruction and of its caller: the one of them that reports name.
    named: FxHashMap<(u64, u64), u64>,
    order: Order,
    race: Race,
}

impl Conflicts {
    pub fn new(watched: &Watched, state: &Arc<LaunchState>) -> Option<Self> {
        let wants_race = watched.wants(Check::Race) && watched.task.is_kernel;
        let blocks = if wants_race { u64::from(watched.launch.local_bytes).div_ceil(BLOCK_BYTES) } else { 0 };
        (wants_race || watched.shared.reporter.wants_commands() && watched.task.command.is_some()).then(
            || Self {
                watched: watched.clone(),
                is_sycl: watched.launch.is_sycl(),
                wants_race,
                allocations: RecentAllocations::new(&watched.shared.allocations, &watched.task),
                local: LocalHistory {
                    blocks: (0..blocks).map(|_| History::default()).collect(),
                    ..Default::default()
                },
                clashes: Clashes::default(),
                logs: FxHashMap::default(),
                writes: Writes::default(),
                acquiring: None,
                acquired: Vec::new(),
                named: FxHashMap::default(),
                order: Order::default(),
                race: Race::new(Arc::clone(state), watched.waves_per_group),
            },
        )
    }

    /// What the source asked for, and where.
    #[inline(always)]
    fn identify(&mut self, access: &MemoryAccess<'_>) -> (Kind, Site) {
        let (Watched { task, launch, .. }, mut at) = (&self.watched, access.at);
        if let Some(call) =
            at.call.filter(|_| !matches!(access.operation, Operation::Load | Operation::Store))
        {
            at.pc = *self.named.entry((at.pc, call)).or_insert_with(|| self.watched.nearest_with_line(at).pc);
        }
        let atomicity = || match task.is_kernel {
            true => {
                launch.code.atomicity(self.watched.site(access.at, 0).offset, access.operation, self.is_sycl)
            }
            false => Atomicity::Plain,
        };
        let kind = match access.operation {
            Operation::Load if atomicity() == Atomicity::Atomic => Kind::AtomicRead,
            Operation::CoherentLoad if atomicity() != Atomicity::Plain => Kind::AtomicRead,
            Operation::Load | Operation::CoherentLoad => Kind::Read,
            Operation::Store if atomicity() != Atomicity::Atomic => Kind::Write,
            Operation::Store | Operation::Update { .. } | Operation::Overwrite => Kind::AtomicWrite,
        };
        (kind, self.watched.site(at, 0))
    }

    #[inline(always)]
    fn record(&mut self, pieces: &[Piece], own: Stamp, kind: Kind) {
        let Self { watched, order, clashes, .. } = self;
        let race = self.wants_race.then_some((&self.race, watched.waves_per_group));
        let mut view = View { shared: watched.shared, task: &watched.task, own, order, race };
        for pieces in by_space(pieces) {
            if local_offset(pieces[0].block).is_some() {
                self.local.record(pieces, kind, &mut view, clashes);
            } else if pieces[0].block < LOCAL_APERTURE {
                self.allocations
                    .for_each(pieces, |it, pieces| it.record(pieces, (own, kind), &mut view, clashes));
            }
        }
    }

    /// Puts a read off, if it can conflict with nothing yet. Returns whether it has.
    #[inline(always)]
    fn defer(&mut self, access: &MemoryAccess<'_>, stamp: Stamp) -> bool {
        if first_address(access) < LOCAL_APERTURE {
            let (range, allocation) = self.allocations.around(first_address(access));
            if !lies_within(access, range.start..range.end.min(LOCAL_APERTURE)) {
                return false;
            }
            let Some(allocation) = allocation else { return true };
            let (logs, base) = (&allocation.read_logs, allocation.base());
            let log = self.logs.entry(base).or_insert_with(|| logs.open(&self.watched.task));
            return log.as_ref().is_some_and(|log| logs.append(log, base, access, stamp));
        }
        let LocalHistory { used, deferred, .. } = &mut self.local;
        let may = used.is_empty()
            && deferred.len() < MAX_DEFERRED
            && lies_within(access, LOCAL_APERTURE..LOCAL_APERTURE + (1 << 32));
        if may {
            let offsets = std::array::from_fn(|lane| access.addresses[lane] as u32);
            deferred.push(DeferredRead { stamp, size: access.size, lanes: access.lanes, offsets });
        }
        may
    }

    #[cold]
    fn record_deferred(&mut self) {
        let (mut deferred, mut pieces) = (std::mem::take(&mut self.local.deferred), Vec::new());
        for DeferredRead { stamp, size, lanes, offsets } in deferred.drain(..) {
            cut_lanes(
                &offsets.map(|offset| LOCAL_APERTURE | u64::from(offset)),
                lanes,
                size.into(),
                &mut pieces,
            );
            self.record(&pieces, stamp, Kind::Read);
        }
        self.local.deferred = deferred;
    }

    /// Judges a store whose lanes may write the same bytes, before it is recorded.
    #[cold]
    fn judge_lanes(&mut self, access: &MemoryAccess<'_>, (site, own): (Site, Stamp), values: Values<'_>) {
        if self.race.has_reported_lanes(site.offset) {
            return;
        }
        for overlap in lanes::overlaps(access, values) {
            let is_own_read = |entry: &Entry| self.race.is_own_read(own, entry);
            let read = cut_range(overlap.address, 1).find_map(|piece| match local_offset(piece.block) {
                _ if overlap.values_differ => None,
                Some(_) => self.local.find(&piece, is_own_read),
                None => self.allocations.around(piece.block).1?.find(&piece, is_own_read),
            });
            if overlap.values_differ || read.is_some() {
                return self.race.report_lanes(&self.watched, site, overlap, read.map(|it| it.stamp.offset));
            }
        }
    }

    /// Returns whether the access has turned out to be an atomic load.
    #[cold]
    fn judge_clashes(&mut self, values: Values<'_>) -> bool {
        let (Watched { shared, task, .. }, mut is_atomic_load) = (&self.watched, false);
        for conflict in self.clashes.conflicts.drain(..) {
            match conflict.relation {
                Relation::UnorderedCommand => self.order.judge(shared, task, &conflict),
                _ => is_atomic_load |= self.race.judge(&self.watched, &conflict, values),
            }
        }
        if std::mem::take(&mut self.clashes.is_incomplete) {
            shared.give_up(Check::Order, task, FORGOTTEN);
        }
        is_atomic_load
    }

    /// An atomic orders nothing unless it has read the work of a wave or a command that its own does not follow yet.
    #[cold]
    fn acquire(&mut self, Acquiring { wave, stamp: own, is_certain }: Acquiring) {
        let Self { watched, order, .. } = self;
        let race = Some((&self.race, watched.waves_per_group));
        let mut view = View { shared: watched.shared, task: &watched.task, own, order, race };
        let mut is_news = |entry: &Entry| {
            entry.kind.writes()
                && matches!(view.relation(entry.stamp), Relation::UnorderedWave | Relation::UnorderedCommand)
        };
        let (mut has_local_news, mut has_global_news) = (false, false);
        for piece in self.acquired.drain(..) {
            if local_offset(piece.block).is_some() {
                has_local_news = has_local_news || self.local.find(&piece, &mut is_news).is_some();
            } else if piece.block < LOCAL_APERTURE && !has_global_news {
                let allocation = self.allocations.around(piece.block).1;
                has_global_news = allocation.map_or(is_certain, |it| it.find(&piece, &mut is_news).is_some());
            }
        }
        if has_local_news || has_global_news {
            self.race.acquire(wave, !has_global_news);
        }
    }
}

impl GroupObserver for Conflicts {
    fn start(&mut self, number: u64) {
        self.local.clear();
        self.race.start(self.watched.launch.first_wave(number));
    }

    #[inline(always)]
    fn access(&mut self, access: &MemoryAccess<'_>, values: Values<'_>) {
        let (kind, site) = self.identify(access);
        let stamp = Stamp {
            task: self.watched.task.number,
            wave: site.wave,
            time: self.race.time(),
            offset: site.offset,
        };
        if kind == Kind::Read && self.defer(access, stamp) {
            return;
        }
        let pieces = access.pieces();
        if !self.local.deferred.is_empty() && pieces.iter().any(|piece| local_offset(piece.block).is_some()) {
            self.record_deferred();
        }
        if kind.writes() {
            let Self { watched: Watched { shared, task, .. }, allocations, writes, .. } = self;
            for pieces in by_space(pieces).filter(|pieces| pieces[0].block < LOCAL_APERTURE) {
                allocations.for_each(pieces, |allocation, _| writes.announce(shared, task, allocation));
            }
        }
        self.race.set_storing(access.operation == Operation::Store);
        if kind == Kind::Write && self.wants_race && !lanes::are_apart(access) {
            self.judge_lanes(access, (site, stamp), values);
        }
        self.record(pieces, stamp, kind);

        let mut acquires =
            kind == Kind::AtomicRead || access.operation == Operation::Update { returns: true };
        if !self.clashes.conflicts.is_empty() || self.clashes.is_incomplete {
            acquires |= self.judge_clashes(values);
        }
        if acquires && self.wants_race {
            let is_certain = access.operation != Operation::Load;
            self.acquiring = Some(Acquiring { wave: access.at.wave, stamp, is_certain });
            self.acquired.extend(pieces);
        }
    }

    #[inline(always)]
    fn access_ended(&mut self) {
        self.race.set_storing(false);
        // Not sooner: the wave follows all that was done until the moment at which it read.
        if let Some(acquiring) = self.acquiring.take() {
            self.acquire(acquiring);
        }
    }

    fn barrier(&mut self, _: &[Arrival]) {
        self.local.clear();
        self.race.barrier();
    }

    fn grid_barrier(&mut self, wave: u32) {
        self.race.grid_barrier(wave);
    }
}
