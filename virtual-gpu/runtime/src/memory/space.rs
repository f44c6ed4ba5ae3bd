//! The table of regions: what is at an address, and what used to be.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::ReentrantMutex;
use urhip_interpreter::Access;

use super::{Kind, Region, checked};
use crate::agent::{Agent, GpuSet};
use crate::check;
use crate::status::{Result, Status};

/// How many freed regions a report can still name.
const FREES_REMEMBERED: usize = 16384;

/// The first byte that a copy could not touch.
pub struct BadCopy {
    pub address: u64,
    pub access: Access,
}

/// This kind of lock knows its owner, which [`Space::is_in_use`] needs.
#[derive(Default)]
pub struct Space(ReentrantMutex<RefCell<Table>>);

#[derive(Default)]
struct Table {
    /// By start.
    disjoint: BTreeMap<u64, Arc<Region>>,
    locked: Vec<Arc<Region>>,
    freed: VecDeque<Extent>,
}

impl Table {
    fn overlapping(&self, range: Range<u64>) -> impl Iterator<Item = &Arc<Region>> {
        let before = self.disjoint.range(..range.end).rev().map(|(_, region)| region);
        before.take_while(move |region| region.end() > range.start)
    }

    fn at(&self, address: u64) -> impl Iterator<Item = &Arc<Region>> {
        let locked = self.locked.iter().filter(move |region| region.contains(address));
        self.overlapping(address..address.saturating_add(1)).chain(locked)
    }

    fn remove(&mut self, start: u64, kind: Kind) -> Option<Arc<Region>> {
        let region = if kind == Kind::Locked {
            self.locked.remove(self.locked.iter().position(|region| region.start == start)?)
        } else {
            self.disjoint.get(&start).filter(|region| region.kind == kind)?;
            self.disjoint.remove(&start)?
        };
        if self.freed.len() == FREES_REMEMBERED {
            self.freed.pop_front();
        }
        self.freed.push_back(Extent { freed: true, ..Extent::of(&region) });
        Some(region)
    }
}

impl Space {
    pub fn insert(&self, region: Region) -> Arc<Region> {
        let region = Arc::new(region);
        let lock = self.0.lock();
        let mut table = lock.borrow_mut();
        if region.kind == Kind::Locked {
            table.locked.push(Arc::clone(&region));
        } else {
            // Whatever is still listed here was the program's own memory, unmapped without our seeing it.
            let stale: Vec<_> = table.overlapping(region.start..region.end()).map(|old| old.start).collect();
            stale.iter().for_each(|start| _ = table.disjoint.remove(start));
            table.disjoint.insert(region.start, Arc::clone(&region));
        }
        drop(table);
        drop(lock);
        checked::map(&region);
        region
    }

    /// A running kernel that has used the region keeps its memory alive until it ends.
    pub fn remove(&self, start: u64, kind: Kind) -> Result {
        let region = self.0.lock().borrow_mut().remove(start, kind);
        region.map(|region| checked::unmap(&region)).ok_or(Status::INVALID_ALLOCATION)
    }

    /// Whether the calling thread is in the middle of using the table.
    pub fn is_in_use(&self) -> bool {
        self.0.is_owned_by_current_thread()
    }

    pub fn find(&self, address: u64) -> Option<Arc<Region>> {
        self.0.lock().borrow().at(address).next().cloned()
    }

    /// Highest first, and without locked memory.
    pub fn overlapping(&self, range: Range<u64>) -> Vec<Arc<Region>> {
        self.0.lock().borrow().overlapping(range).cloned().collect()
    }

    /// The region through which one of `gpus` can read furthest from `address`.
    pub fn reach(&self, address: u64, gpus: GpuSet) -> Option<Arc<Region>> {
        let lock = self.0.lock();
        let table = lock.borrow();
        table.at(address).filter(|region| region.readable(gpus)).max_by_key(|region| region.end()).cloned()
    }

    /// Copies as an engine does that has the access of `gpus`.
    pub fn copy(&self, gpus: GpuSet, to: u64, from: u64, size: u64) -> std::result::Result<(), BadCopy> {
        let mut done = 0;
        while done < size {
            let (to, from) = (to + done, from + done);
            let source = self.reach(from, gpus).ok_or(BadCopy { address: from, access: Access::Read })?;
            let target = self.reach(to, gpus).filter(|region| region.writable(gpus));
            let target = target.ok_or(BadCopy { address: to, access: Access::Write })?;
            let part = (size - done).min(source.end() - from).min(target.end() - to);
            let (from, to) = (source.host_address(from) as *const u8, target.host_address(to) as *mut u8);
            // SAFETY: each range is inside a region that we hold.
            unsafe { std::ptr::copy(from, to, part as usize) };
            done += part;
        }
        Ok(())
    }

    /// Copies between any regions or plain host memory.
    ///
    /// # Safety
    /// A range that starts in no region must be the caller's to read or write.
    pub unsafe fn copy_for_host(&self, to: u64, from: u64, size: u64) -> Result {
        let resolve = |address: u64| match self.find(address).filter(|region| region.host != region.start) {
            Some(region) if size > region.end() - address => Err(Status::INVALID_ARGUMENT),
            Some(region) => Ok((region.host_address(address), Some(region))),
            None => Ok((address, None)),
        };
        let ((target, _target), (source, _source)) = (resolve(to)?, resolve(from)?);
        // SAFETY: each range is inside a region that we hold, or is the caller's promise.
        unsafe { std::ptr::copy(source as *const u8, target as *mut u8, size as usize) };
        if let Some(checker) = check::checker() {
            checker.copy(None, std::iter::once((to, from)), size);
        }
        Ok(())
    }

    /// Says where an address lies that some region has.
    pub fn place(&self, address: u64) -> String {
        let inside =
            |region: Arc<Region>| format!("{} bytes into {}", address - region.start, Extent::of(&region));
        self.find(address).map_or_else(|| format!("{address:#x}"), inside)
    }

    /// Says why `gpus` could not access `size` bytes at `address`, in terms of the nearest region.
    pub fn explain(&self, address: u64, size: u64, gpus: GpuSet) -> String {
        let lock = self.0.lock();
        let table = lock.borrow();
        if let Some(region) = table.at(address).max_by_key(|region| region.readable(gpus)) {
            let reason = if !region.readable(gpus) {
                "which this GPU has not been given access to"
            } else if size > region.end() - address {
                "and the access runs past its end"
            } else {
                "which this GPU may only read"
            };
            return format!("{} bytes into {}, {reason}", address - region.start, Extent::of(region));
        }
        let live = table.disjoint.values().chain(&table.locked).map(|region| Extent::of(region));
        let known = live.chain(table.freed.iter().rev().copied());
        let nearest = known.filter(|it| it.kind != Kind::Runtime).min_by_key(|it| it.distance(address));
        match nearest {
            None => "outside every allocation".to_owned(),
            Some(it) if it.distance(address) == 0 => format!("{} bytes into {it}", address - it.start),
            Some(it) if address < it.start => format!("{} bytes before {it}", it.start - address),
            Some(it) => format!("{} bytes after {it}", address - it.start - it.size),
        }
    }
}

/// What a report says of a region.
#[derive(Clone, Copy)]
struct Extent {
    start: u64,
    size: u64,
    kind: Kind,
    owner: Agent,
    freed: bool,
}

impl Extent {
    fn of(region: &Region) -> Self {
        let &Region { start, size, kind, pool, .. } = region;
        Self { start, size, kind, owner: pool.owner, freed: false }
    }

    fn distance(&self, address: u64) -> u64 {
        address.abs_diff(address.clamp(self.start, self.start + self.size - 1))
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { start, size, kind, owner, freed } = *self;
        let (noun, gone) = match kind {
            Kind::Allocation => ("allocation", "freed "),
            Kind::Locked => ("registered range", "released "),
            Kind::Managed => ("managed allocation", "freed "),
            Kind::Mapped => ("virtual memory mapping", "unmapped "),
            Kind::Imported => ("imported allocation", "closed "),
            Kind::Code => ("code object", "unloaded "),
            Kind::Runtime => ("runtime object", "destroyed "),
        };
        write!(f, "the {}{noun} of {size} bytes at {start:#x} on {owner}", if freed { gone } else { "" })
    }
}
