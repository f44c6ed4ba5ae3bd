//! The accesses to each byte that a later one may conflict with. The checks `order`, `race` and `host` share them.
//!
//! An access replaces those that it makes needless. So a byte usually has one write and one read, which are an entry
//! each for all the bytes of a block that the same instruction of the same wave touched.

use smallvec::SmallVec;
use urhip_interpreter::pieces::{LaneMap, Piece};

use crate::task::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }

    #[inline(always)]
    pub fn conflicts_with(self, other: Self) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::AtomicRead => "atomic read",
            Self::AtomicWrite => "atomic update",
        }
    }

    pub fn verb(self) -> &'static str {
        if self.writes() { "writes" } else { "reads" }
    }
}

/// Who made an access, and when.
#[derive(Clone, Copy, Default)]
pub struct Stamp {
    pub task: u32,
    /// Counts the waves of the whole grid.
    pub wave: u32,
    /// On the launch's clock, which barriers and atomics advance.
    pub time: u32,
    /// Of the instruction, in its code object.
    pub offset: u32,
}

/// Packed, so that a block's two usual entries fit in a cache line.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Entry {
    /// A bit for each byte of the block.
    pub mask: u64,
    pub stamp: Stamp,
    pub kind: Kind,
    lanes: LaneMap,
}

impl Entry {
    #[inline(always)]
    pub fn new(piece: &Piece, stamp: Stamp, kind: Kind) -> Self {
        Self { mask: piece.mask, stamp, kind, lanes: piece.lanes }
    }

    /// Who touched this byte of the block.
    pub fn site(&self, byte: u32) -> Site {
        Site { wave: self.stamp.wave, lane: self.lanes.lane_at(byte), offset: self.stamp.offset }
    }
}

/// How an earlier access stands to the present one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Before,
    /// Of the same wave, with no barrier or atomic between them.
    Alongside,
    /// Of another wave of the same launch, and taken to come first because the present wave has read an atomic since.
    AssumedBefore,
    /// Of another wave of the same launch, with nothing to order them.
    UnorderedWave,
    UnorderedCommand,
}

/// What the maker of the present access knows of the others.
pub trait Viewpoint {
    fn relation(&mut self, earlier: Stamp) -> Relation;

    /// The work-group of a wave of the present launch.
    fn group(&self, wave: u32) -> u32;

    /// Whether the task with this number comes before all that may still run.
    fn is_settled(&self, task: u32) -> bool;
}

/// Two accesses to the same bytes of a block, one of which writes, that are not known to be ordered.
pub struct Conflict {
    pub block: u64,
    pub earlier: Entry,
    pub later: Entry,
    pub relation: Relation,
}

impl Conflict {
    /// A bit for each byte that both touch.
    pub fn mask(&self) -> u64 {
        self.earlier.mask & self.later.mask
    }

    pub fn first_byte(&self) -> u32 {
        self.mask().trailing_zeros()
    }
}

/// The entries of one block.
#[derive(Default)]
pub struct History(SmallVec<[Entry; 2]>);

impl History {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds an access to the block at the address `block`, and what it conflicts with to `conflicts`. Returns how many
    /// accesses of its kind to these bytes belong to commands that are in no order with it.
    #[inline(always)]
    pub fn record(
        &mut self,
        block: u64,
        new: Entry,
        viewpoint: &mut impl Viewpoint,
        conflicts: &mut Vec<Conflict>,
    ) -> usize {
        let (mut kept, mut commands, mut waves, mut emptied, mut last_emptied) = (new.mask, 0, 0, 0, 0);
        for (index, old) in self.0.iter_mut().enumerate().filter(|(_, old)| old.mask & new.mask != 0) {
            let relation = viewpoint.relation(old.stamp);
            if !matches!(relation, Relation::Before | Relation::Alongside)
                && old.kind.conflicts_with(new.kind)
            {
                conflicts.push(Conflict { block, earlier: *old, later: new, relation });
            }
            let is_replaced = match (new.kind, relation) {
                // Two waves may store the same value. Each still conflicts with all else that the other does.
                (Kind::Write, Relation::UnorderedWave) => false,
                (Kind::Write, _) if old.stamp.task == new.stamp.task => old.kind == Kind::Write,
                (Kind::Write, _) => true,
                _ => old.kind == new.kind && relation == Relation::Before,
            };
            if is_replaced {
                old.mask &= !new.mask;
                if old.mask == 0 {
                    (emptied, last_emptied) = (emptied + 1, index);
                }
            } else if old.kind == new.kind {
                match relation {
                    Relation::Alongside => kept &= !old.mask,
                    Relation::UnorderedCommand => commands += 1,
                    _ => waves += 1,
                }
            }
        }
        let mut new = Entry { mask: kept, ..new };
        if waves > 1 && kept != 0 && self.thin_out(&mut new, viewpoint) {
            emptied = usize::MAX;
        }
        if new.mask != 0 && emptied == 1 {
            self.0[last_emptied] = new;
            return commands;
        }
        if emptied > 0 {
            self.0.retain(|old| old.mask != 0);
        }
        if new.mask != 0 {
            if self.0.len() == self.0.capacity() {
                self.grow();
            }
            self.0.push(new);
        }
        commands
    }

    /// Leaves at most three waves of a launch that have made the same kind of access to a byte in no order. Returns
    /// whether that has emptied an old entry.
    ///
    /// A later access follows those of its own wave, those of its work-group up to some time, and all up to an earlier
    /// time. So an entry is needless if two others are no older, and are not both of one other work-group: whatever
    /// does not follow the entry does not follow one of those two either.
    #[inline(never)]
    fn thin_out(&mut self, new: &mut Entry, viewpoint: &impl Viewpoint) -> bool {
        let is_peer = |it: &&mut Entry| {
            it.mask & new.mask != 0 && it.kind == new.kind && it.stamp.task == new.stamp.task
        };
        let peers = self.0.iter_mut().filter(is_peer).map(|it| (viewpoint.group(it.stamp.wave), it));
        let mut peers = SmallVec::<[(u32, &mut Entry); 8]>::from_iter(peers);
        // The bytes of the last entry that the other two stand for.
        let covered = |[(a_group, a), (b_group, b), (group, entry)]: [(u32, &Entry); 3]| {
            let stand_for_it = a.stamp.wave != b.stamp.wave
                && a.stamp.time.min(b.stamp.time) >= entry.stamp.time
                && (a_group != b_group || a_group == group);
            if stand_for_it { a.mask & b.mask } else { 0 }
        };
        let (group, mut has_emptied) = (viewpoint.group(new.stamp.wave), false);
        for (index, a) in peers.iter().enumerate() {
            for b in &peers[..index] {
                new.mask &= !covered([(a.0, &*a.1), (b.0, &*b.1), (group, &*new)]);
            }
        }
        for index in (0..peers.len()).filter(|_| new.mask != 0) {
            for other in (0..peers.len()).filter(|other| *other != index) {
                let [other, old] = [other, index].map(|index| (peers[index].0, &*peers[index].1));
                let needless = covered([(group, &*new), other, old]);
                peers[index].1.mask &= !needless;
            }
            has_emptied |= peers[index].1.mask == 0;
        }
        has_emptied
    }

    /// Takes out the entries that `is_taken` picks.
    pub fn take(&mut self, mut is_taken: impl FnMut(&Entry) -> bool) -> Vec<Entry> {
        let (taken, left): (Vec<_>, Vec<_>) = self.0.iter().copied().partition(|entry| is_taken(entry));
        self.0.clear();
        self.0.extend(left);
        taken
    }

    /// A block of scattered words has 16 entries for its reads and one or 16 for its writes. Doubling would waste half.
    #[cold]
    fn grow(&mut self) {
        self.0.reserve_exact(if self.0.len() < 6 { 4 } else { 12 });
    }
}
