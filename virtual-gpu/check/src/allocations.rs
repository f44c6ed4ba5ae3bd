//! The memory that is checked, with what is known of its bytes.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use urhip_interpreter::pieces::{BLOCK_BYTES, Piece};

use crate::finding::Memory;
use crate::history::{Entry, History, Kind, Stamp, Viewpoint};
use crate::page::{BLOCKS_PER_PAGE, Clashes, Page};
use crate::read_log::ReadLogs;
use crate::stack::Stack;
use crate::task::Task;
use crate::written::Written;

const PAGE_BYTES: u64 = BLOCK_BYTES * BLOCKS_PER_PAGE as u64;
/// An access of so many pieces is taken to be scattered.
const SCATTERED: usize = 20;
/// How many allocations a thread remembers.
const RECENT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum MemoryKind {
    /// The only kind that nothing can write without our seeing it.
    Device,
    Shared,
    Host,
    /// Mapped virtual memory, or another process's allocation.
    Mapped,
    /// A code object, for its variables.
    Code,
}

pub struct Allocation {
    pub range: Range<u64>,
    pub kind: MemoryKind,
    /// Where the program asked for it.
    pub stack: Stack,
    /// Commands with a lower number were submitted for whatever had these addresses before.
    first_command: u64,
    written: Written,
    pub read_logs: ReadLogs,
    /// Whether another process has it too.
    is_exported: AtomicBool,
    pages: Box<[OnceLock<Box<Mutex<Page>>>]>,
}

impl Allocation {
    pub fn new(range: Range<u64>, kind: MemoryKind, stack: Stack, first_command: u64) -> Self {
        let size = range.end - range.start + range.start % BLOCK_BYTES;
        Self {
            written: Written::new(if kind == MemoryKind::Device { size } else { 0 }),
            // The host may write other kinds of memory, and does not replay the logs.
            read_logs: ReadLogs::new(
                size.try_into().ok().filter(|_| kind == MemoryKind::Device).unwrap_or(0),
            ),
            pages: (0..size.div_ceil(PAGE_BYTES)).map(|_| OnceLock::new()).collect(),
            is_exported: false.into(),
            range,
            kind,
            stack,
            first_command,
        }
    }

    /// The address of the first block.
    #[inline(always)]
    pub fn base(&self) -> u64 {
        self.range.start - self.range.start % BLOCK_BYTES
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    /// Which bytes have been written, if that is known.
    #[inline(always)]
    pub fn written(&self) -> Option<&Written> {
        (self.kind == MemoryKind::Device && !self.is_exported.load(Relaxed)).then_some(&self.written)
    }

    pub fn export(&self) {
        self.is_exported.store(true, Relaxed);
    }

    /// Adds pieces of this allocation to its history.
    #[inline(always)]
    pub fn record(
        &self,
        pieces: &[Piece],
        (stamp, kind): (Stamp, Kind),
        viewpoint: &mut impl Viewpoint,
        clashes: &mut Clashes,
    ) {
        if pieces.len() >= SCATTERED {
            self.prefetch(pieces);
        }
        for pieces in pieces.chunk_by(|a, b| self.place(a).0 == self.place(b).0) {
            let mut page = self.pages[self.place(&pieces[0]).0].get_or_init(new_page).lock();
            for piece in pieces {
                page.record(
                    (self.place(piece).1, piece.block),
                    Entry::new(piece, stamp, kind),
                    viewpoint,
                    clashes,
                );
            }
        }
    }

    /// The first entry for a byte of `piece` that is the `wanted` one.
    pub fn find(&self, piece: &Piece, mut wanted: impl FnMut(&Entry) -> bool) -> Option<Entry> {
        let (page, index) = self.place(piece);
        let page = self.pages.get(page)?.get()?.lock();
        page.entries(index).find(|entry| entry.mask & piece.mask != 0 && wanted(entry)).copied()
    }

    /// The index of a piece's page, and that of its history in the page.
    #[inline(always)]
    fn place(&self, piece: &Piece) -> (usize, usize) {
        let block = ((piece.block - self.base()) / BLOCK_BYTES) as usize;
        (block / BLOCKS_PER_PAGE, block % BLOCKS_PER_PAGE)
    }

    /// Lets the cache misses of scattered pieces overlap, where the locks would make each wait for the one before.
    #[inline(never)]
    fn prefetch(&self, pieces: &[Piece]) {
        let places = || pieces.iter().map(|piece| self.place(piece));
        let histories = || places().filter_map(|(page, index)| Some((&**self.pages[page].get()?, index)));
        for word in pieces.iter().filter_map(|piece| self.written.word(piece.block - self.base())) {
            prefetch(ptr::from_ref(word), 1);
        }
        for (page, index) in histories() {
            prefetch(ptr::from_ref(page), 1);
            let first = page.data_ptr().wrapping_byte_add(std::mem::offset_of!(Page, histories));
            prefetch(first.cast::<History>().wrapping_add(index), size_of::<History>());
        }
        for (page, index) in histories() {
            let entries = page.try_lock().map(|page| ptr::from_ref(page.histories[index].entries()));
            entries.into_iter().for_each(|entries| prefetch(entries, entries.len() * size_of::<Entry>()));
        }
    }

    /// For a report about the byte at `address`, or about the whole.
    pub fn describe(&self, address: Option<u64>) -> Memory {
        let noun = match self.kind {
            MemoryKind::Device => "device allocation",
            MemoryKind::Shared => "shared allocation",
            MemoryKind::Host => "host allocation",
            MemoryKind::Mapped => "mapping",
            MemoryKind::Code => "code object",
        };
        let (start, size) = (self.range.start, self.size());
        let offset = address.map(|address| address.saturating_sub(start));
        let place = offset.map(|offset| format!("offset {offset} of ")).unwrap_or_default();
        Memory {
            description: format!("{place}the {noun} of {size} bytes at {start:#x}"),
            address: Some(start),
            size: Some(size),
            offset,
            allocated_at: self.stack.line(),
        }
    }
}

#[inline(always)]
fn prefetch<T: ?Sized>(start: *const T, bytes: usize) {
    const CACHE_LINE: usize = 64;
    let before = start.addr() % CACHE_LINE;
    let first = start.cast::<i8>().wrapping_sub(before);
    for offset in (0..before + bytes).step_by(CACHE_LINE) {
        // SAFETY: every x86-64 processor has the instruction, and it accepts any address.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(first.wrapping_add(offset)) };
    }
}

#[cold]
fn new_page() -> Box<Mutex<Page>> {
    Box::new(Mutex::new(Page::new()))
}

/// By the address of the first block.
#[derive(Default)]
pub struct Allocations(RwLock<BTreeMap<u64, Arc<Allocation>>>);

impl Allocations {
    /// It takes the place of any that it overlaps.
    pub fn insert(&self, allocation: Allocation) -> Arc<Allocation> {
        let allocation = Arc::new(allocation);
        self.remove(allocation.range.clone());
        self.0.write().insert(allocation.base(), Arc::clone(&allocation));
        allocation
    }

    pub fn remove(&self, range: Range<u64>) {
        let mut table = self.0.write();
        let overlapping = table.range(..range.end).rev().take_while(|(_, it)| it.range.end > range.start);
        let starts = Vec::from_iter(overlapping.map(|(start, _)| *start));
        let _removed = Vec::from_iter(starts.iter().map(|start| table.remove(start)));
        // Their pages are freed with the lock released.
        drop(table);
    }

    /// The addresses around `address` that are one allocation, or that lie between two.
    pub fn around(&self, address: u64) -> (Range<u64>, Option<Arc<Allocation>>) {
        let table = self.0.read();
        match table.range(..=address).next_back().map(|(_, allocation)| allocation) {
            Some(it) if address < it.range.end => (it.base()..it.range.end, Some(Arc::clone(it))),
            before => {
                let end = table.range(address..).next().map_or(u64::MAX, |(start, _)| *start);
                (before.map_or(0, |it| it.range.end)..end, None)
            }
        }
    }
}

/// The allocations that one thread has met during one task.
pub struct RecentAllocations {
    all: &'static Allocations,
    task: Arc<Task>,
    recent: Vec<(Range<u64>, Option<Arc<Allocation>>)>,
}

impl RecentAllocations {
    pub fn new(all: &'static Allocations, task: &Arc<Task>) -> Self {
        Self { all, task: Arc::clone(task), recent: Vec::new() }
    }

    /// As [`Allocations::around`].
    #[inline(always)]
    pub fn around(&mut self, address: u64) -> (&Range<u64>, Option<&Allocation>) {
        let place = self.recent.iter().position(|(range, _)| range.contains(&address));
        let place = place.unwrap_or_else(|| self.look_up(address));
        let (range, allocation) = &self.recent[place];
        (range, allocation.as_deref())
    }

    #[cold]
    fn look_up(&mut self, address: u64) -> usize {
        let (range, allocation) = self.all.around(address);
        let command = self.task.command.as_ref().map_or(u64::MAX, |it| it.number);
        let allocation = allocation.filter(|it| it.first_command <= command);
        if allocation.as_ref().is_some_and(|it| matches!(it.kind, MemoryKind::Shared | MemoryKind::Host)) {
            let mut used = self.task.host_visible.lock();
            if let Err(place) = used.binary_search(&range.start) {
                used.insert(place, range.start);
            }
        }
        self.recent.truncate(RECENT - 1);
        self.recent.insert(0, (range, allocation));
        0
    }

    /// Calls `visit` for each run of `pieces` that lies in one allocation.
    #[inline(always)]
    pub fn for_each(&mut self, mut pieces: &[Piece], mut visit: impl FnMut(&Allocation, &[Piece])) {
        while let Some((first, rest)) = pieces.split_first() {
            let (range, allocation) = self.around(first.block);
            let count = 1 + rest.iter().take_while(|piece| range.contains(&piece.block)).count();
            if let Some(allocation) = allocation {
                visit(allocation, &pieces[..count]);
            }
            pieces = &pieces[count..];
        }
    }
}
