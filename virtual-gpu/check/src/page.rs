//! The histories of some neighbouring blocks, which are made together and share a lock.
//!
//! Any number of commands may read a byte in no order, and each access looks at all entries of its block. So the
//! entries of such commands move to an archive, which only an access that could conflict with them looks at.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::history::{Conflict, Entry, History, Kind, Relation, Stamp, Viewpoint};

pub const BLOCKS_PER_PAGE: usize = 64;
/// A block's entries are archived when so many unordered commands have touched a byte in the same way.
const ARCHIVED_TOGETHER: usize = 8;
/// Past so many entries, an archive keeps only the numbers of their tasks.
pub const MAX_ARCHIVED: usize = 4096;

pub struct Page {
    pub histories: [History; BLOCKS_PER_PAGE],
    archive: Option<Box<Archive>>,
}

/// What an access has run into.
#[derive(Default)]
pub struct Clashes {
    pub conflicts: Vec<Conflict>,
    /// Whether it may also conflict with an access that has been forgotten.
    pub is_incomplete: bool,
}

#[derive(Default)]
struct Archive {
    /// By the block's index.
    entries: FxHashMap<usize, Vec<Entry>>,
    /// No fewer than there are.
    count: usize,
    /// Those that it has ever had.
    kinds: Vec<Kind>,
    /// The tasks whose entries there was no room for.
    forgotten: FxHashSet<u32>,
    /// The last task that was compared with all of those.
    compared: Option<u32>,
}

impl Page {
    pub fn new() -> Self {
        Self { histories: std::array::from_fn(|_| History::default()), archive: None }
    }

    /// Adds an access to the block with this index, which is at the address `block`.
    #[inline(always)]
    pub fn record(
        &mut self,
        (index, block): (usize, u64),
        new: Entry,
        viewpoint: &mut impl Viewpoint,
        clashes: &mut Clashes,
    ) {
        if let Some(archive) = &mut self.archive {
            archive.compare((index, block), new, viewpoint, clashes);
        }
        if self.histories[index].record(block, new, viewpoint, &mut clashes.conflicts) >= ARCHIVED_TOGETHER {
            self.archive_commands(index, new, viewpoint);
        }
    }

    #[cold]
    fn archive_commands(&mut self, index: usize, new: Entry, viewpoint: &mut impl Viewpoint) {
        let taken = self.histories[index]
            .take(|old| old.kind == new.kind && viewpoint.relation(old.stamp) == Relation::UnorderedCommand);
        let archive = self.archive.get_or_insert_default();
        if !archive.kinds.contains(&new.kind) {
            archive.kinds.push(new.kind);
        }
        archive.count += taken.len();
        archive.entries.entry(index).or_default().extend(taken);
        if archive.count > MAX_ARCHIVED {
            archive.make_room(viewpoint);
        }
    }

    /// All entries of the block with this index.
    pub fn entries(&self, index: usize) -> impl Iterator<Item = &Entry> {
        let archived = self.archive.iter().filter_map(move |archive| archive.entries.get(&index));
        self.histories[index].entries().iter().chain(archived.flatten())
    }
}

impl Archive {
    #[cold]
    fn compare(
        &mut self,
        (index, block): (usize, u64),
        new: Entry,
        viewpoint: &mut impl Viewpoint,
        clashes: &mut Clashes,
    ) {
        if !self.kinds.iter().any(|kind| kind.conflicts_with(new.kind)) {
            return;
        }
        if let Some(entries) = self.entries.get_mut(&index) {
            entries.retain_mut(|old| {
                if old.mask & new.mask == 0 || !old.kind.conflicts_with(new.kind) {
                    return true;
                }
                let relation = viewpoint.relation(old.stamp);
                if !matches!(relation, Relation::Before | Relation::Alongside) {
                    clashes.conflicts.push(Conflict { block, earlier: *old, later: new, relation });
                }
                if new.kind == Kind::Write {
                    old.mask &= !new.mask;
                }
                old.mask != 0 && !viewpoint.is_settled(old.stamp.task)
            });
        }
        if self.compared.replace(new.stamp.task) != Some(new.stamp.task) {
            self.forgotten.retain(|task| !viewpoint.is_settled(*task));
            clashes.is_incomplete |= self.forgotten.iter().any(|&task| {
                let stamp = Stamp { task, ..new.stamp };
                task == new.stamp.task || viewpoint.relation(stamp) != Relation::Before
            });
        }
    }

    fn make_room(&mut self, viewpoint: &impl Viewpoint) {
        self.entries.values_mut().for_each(|it| it.retain(|entry| !viewpoint.is_settled(entry.stamp.task)));
        self.count = self.entries.values().map(Vec::len).sum();
        // With less room than this, the next sweep would come too soon.
        if self.count > MAX_ARCHIVED * 3 / 4 {
            self.forgotten.retain(|task| !viewpoint.is_settled(*task));
            self.forgotten.extend(self.entries.drain().flat_map(|(_, it)| it).map(|entry| entry.stamp.task));
            (self.count, self.compared) = (0, None);
        }
    }
}
