//! The accesses to each byte that a later one may conflict with. The checks `order` and `race` share them.
//!
//! An access replaces those that it makes needless. So a byte usually has one write and one read, which are an entry
//! each for all the bytes of a block that the same instruction of the same wave touched.

use smallvec::SmallVec;
use urhip_interpreter::Operation;

use crate::pieces::{LaneMap, Piece};
use crate::task::Site;

/// A byte remembers so many commands that read it in no order. Each access looks at them all.
const MAX_UNORDERED_READERS: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Kind {
    pub fn of(operation: Operation) -> Self {
        match operation {
            Operation::Load => Self::Read,
            Operation::Store => Self::Write,
            Operation::CoherentLoad => Self::AtomicRead,
            Operation::Update { .. } | Operation::Overwrite => Self::AtomicWrite,
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub fn is_atomic(self) -> bool {
        matches!(self, Self::AtomicRead | Self::AtomicWrite)
    }

    #[inline(always)]
    fn conflicts_with(self, other: Self) -> bool {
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
    mask: u64,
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
    /// Of another wave of the same launch, with nothing to order them.
    UnorderedWave,
    UnorderedCommand,
}

/// Two accesses to the same bytes of a block, one of which writes, with nothing to order them.
pub struct Conflict {
    pub block: u64,
    pub earlier: Entry,
    pub later: Entry,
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

    /// Adds an access to the block at the address `block`, and what it conflicts with to `conflicts`.
    #[inline(always)]
    pub fn record(
        &mut self,
        block: u64,
        new: Entry,
        mut relation: impl FnMut(Stamp) -> Relation,
        conflicts: &mut Vec<Conflict>,
    ) {
        let (mut kept, mut readers, mut emptied, mut last_emptied) = (new.mask, 0, 0, 0);
        for (index, old) in self.0.iter_mut().enumerate().filter(|(_, old)| old.mask & new.mask != 0) {
            let relation = relation(old.stamp);
            let is_unordered = matches!(relation, Relation::UnorderedWave | Relation::UnorderedCommand);
            if is_unordered && old.kind.conflicts_with(new.kind) {
                conflicts.push(Conflict { block, earlier: *old, later: new });
            }
            if new.kind == Kind::Write || old.kind == new.kind && relation == Relation::Before {
                old.mask &= !new.mask;
                if old.mask == 0 {
                    (emptied, last_emptied) = (emptied + 1, index);
                }
            } else if old.kind == new.kind && relation == Relation::UnorderedCommand {
                readers += 1;
            } else if old.kind == new.kind {
                // Of the waves that read a byte in no order, the first stands for all.
                kept &= !old.mask;
            }
        }
        let new = Some(Entry { mask: kept, ..new }).filter(|_| kept != 0 && readers < MAX_UNORDERED_READERS);
        if let Some(new) = new.filter(|_| emptied == 1) {
            self.0[last_emptied] = new;
            return;
        }
        if emptied > 0 {
            self.0.retain(|old| old.mask != 0);
        }
        if let Some(new) = new {
            if self.0.len() == self.0.capacity() {
                self.grow();
            }
            self.0.push(new);
        }
    }

    /// A block of scattered words has 16 entries for its reads and one or 16 for its writes. Doubling would waste half.
    #[cold]
    fn grow(&mut self) {
        self.0.reserve_exact(if self.0.len() < 6 { 4 } else { 12 });
    }
}
