//! An agent's memory: how much there is, and where each allocation goes.

use std::fs::File;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rangemap::RangeSet;

use super::mapping::{Contents, Mapping, PAGE, memory_file};
use crate::agent::Agent;
use crate::status::{Result, Status};

/// Left empty after each allocation, so that an overrun does not land in the next.
const GAP: u64 = 64 << 10;
/// An arena is this many times its heap's capacity, for the gaps and so that freed addresses stay unused.
const SPARE_FACTOR: u64 = 4;
const SMALLEST_ARENA: u64 = 16 << 30;
/// Only chunks that hold an allocation are accessible, since reading a page of the file allocates it and a leak
/// checker reads all that it can. Finer chunks would use up the process's count of mappings.
const CHUNK: u64 = 4 << 20;

pub struct Heap {
    owner: Agent,
    pub capacity: u64,
    used: AtomicU64,
    /// Made on first use.
    arena: OnceLock<Result<Arc<Arena>>>,
}

impl Heap {
    pub fn new(owner: Agent, capacity: u64) -> Self {
        Self { owner, capacity, used: AtomicU64::new(0), arena: OnceLock::new() }
    }

    pub fn available(&self) -> u64 {
        self.capacity - self.used.load(SeqCst)
    }

    /// Whether `range` reaches into this GPU's addresses, allocated or not.
    pub fn is_device_only(&self, range: &Range<u64>) -> bool {
        let Some(Ok(arena)) = self.arena.get() else { return false };
        arena.addresses.as_ref().is_some_and(|it| range.start < it.start + it.size && it.start < range.end)
    }

    /// Counts `size` bytes, in whole pages, as used until the result is dropped.
    pub fn charge(self: &Arc<Self>, size: u64) -> Result<Charge> {
        let size = size.checked_next_multiple_of(PAGE).ok_or(Status::OUT_OF_RESOURCES)?;
        let add = |used: u64| used.checked_add(size).filter(|&used| used <= self.capacity);
        self.used.fetch_update(SeqCst, SeqCst, add).map_err(|_| Status::OUT_OF_RESOURCES)?;
        Ok(Charge { heap: Arc::clone(self), size })
    }

    pub fn allocate(self: &Arc<Self>, size: u64) -> Result<Block> {
        let charge = self.charge(size)?;
        let arena = self.arena.get_or_init(|| self.largest_arena().map(Arc::new)).clone()?;
        let offsets = arena.take(charge.size + GAP)?;
        Ok(Block { arena, offsets, _charge: charge })
    }

    /// Settles for less where address space is short, as under Valgrind or `ulimit -v`.
    fn largest_arena(&self) -> Result<Arena> {
        let wanted = SMALLEST_ARENA.max(SPARE_FACTOR * self.capacity);
        let mut sizes = (0..8).map(|halvings| (wanted >> halvings).next_multiple_of(CHUNK));
        sizes.find_map(|size| Arena::new(self.owner, size).ok()).ok_or(Status::OUT_OF_RESOURCES)
    }
}

pub struct Charge {
    heap: Arc<Heap>,
    size: u64,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.heap.used.fetch_sub(self.size, SeqCst);
    }
}

/// One sparse file, so that another process can map any allocation in it.
struct Arena {
    file: File,
    bytes: Mapping,
    /// A GPU's addresses, through which only a debugger can read. The host's are those of `bytes`.
    addresses: Option<Mapping>,
    places: Mutex<FreeRanges>,
}

impl Arena {
    fn new(owner: Agent, size: u64) -> Result<Self> {
        let file = memory_file(size)?;
        Ok(Self {
            bytes: Mapping::new(0, size, Contents::ClosedFile(&file))?,
            addresses: (owner != Agent::Cpu)
                .then(|| Mapping::new(0, size, Contents::ClosedFile(&file)))
                .transpose()?,
            places: Mutex::new(FreeRanges { taken: RangeSet::new(), next: GAP, size }),
            file,
        })
    }

    fn take(&self, size: u64) -> Result<Range<u64>> {
        let mut places = self.places.lock();
        let offsets = places.take(size).ok_or(Status::OUT_OF_RESOURCES)?;
        let opened = self.bytes.set_accessible(chunks_of(&offsets), true);
        opened.inspect_err(|_| places.taken.remove(offsets.clone())).map(|()| offsets)
    }

    fn release(&self, offsets: Range<u64>) {
        self.bytes.discard(offsets.clone());
        let mut places = self.places.lock();
        places.taken.remove(offsets.clone());
        for gap in places.taken.gaps(&chunks_of(&offsets)) {
            let unused = gap.start.next_multiple_of(CHUNK)..gap.end - gap.end % CHUNK;
            if !unused.is_empty() {
                // A chunk that stays accessible does no harm.
                _ = self.bytes.set_accessible(unused, false);
            }
        }
    }
}

fn chunks_of(offsets: &Range<u64>) -> Range<u64> {
    offsets.start - offsets.start % CHUNK..offsets.end.next_multiple_of(CHUNK)
}

/// Hands out offsets going round the arena, so that a freed one is reused as late as possible.
struct FreeRanges {
    taken: RangeSet<u64>,
    next: u64,
    size: u64,
}

impl FreeRanges {
    fn take(&mut self, size: u64) -> Option<Range<u64>> {
        let first_fit = |from| self.taken.gaps(&(from..self.size)).find(|gap| gap.end - gap.start >= size);
        let start = first_fit(self.next).or_else(|| first_fit(GAP))?.start;
        self.next = start + size;
        self.taken.insert(start..self.next);
        Some(start..self.next)
    }
}

/// Zeroed memory in an arena.
pub struct Block {
    arena: Arc<Arena>,
    offsets: Range<u64>,
    _charge: Charge,
}

impl Block {
    pub fn address(&self) -> u64 {
        self.arena.addresses.as_ref().unwrap_or(&self.arena.bytes).start + self.offsets.start
    }

    pub fn host(&self) -> u64 {
        self.arena.bytes.start + self.offsets.start
    }

    /// The file that holds the block, and its offset there.
    pub fn location(&self) -> (&File, u64) {
        (&self.arena.file, self.offsets.start)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.arena.release(self.offsets.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freed_place_is_reused_only_after_going_round() {
        let mut places = FreeRanges { taken: RangeSet::new(), next: GAP, size: 4 * GAP };
        let first = places.take(GAP).unwrap();
        places.taken.remove(first.clone());
        let later: Vec<_> = std::iter::from_fn(|| places.take(GAP)).collect();
        assert_eq!(later, [2 * GAP..3 * GAP, 3 * GAP..4 * GAP, first]);
    }
}
