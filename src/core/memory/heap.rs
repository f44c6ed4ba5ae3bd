//! The caching allocator. Its blocks are whole driver allocations, so that MPI and ROCm's libraries recognise them.
//!
//! A freed block waits in the cache with the points after which nothing can use it, and is handed out again only
//! once those are done. The driver's own free waits for the whole GPU, so it is never called under the lock.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use ur_sys::*;

use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::{Point, Points, Stream};
use crate::error::{Result, ensure};
use crate::hip::{Address, Allocation, Fill, MemoryKind};
use crate::settings;

const SMALLEST_CLASS: usize = 512;
/// Large sizes are rounded to the drivers' own page.
const LARGEST_STEP: usize = 2 << 20;
/// The driver is asked about the oldest fences only when there are more than these.
const UNASKED_FENCES: usize = 8;

static HEAPS: Mutex<Vec<Weak<Heap>>> = Mutex::new(Vec::new());
/// Some heap holds more than its limit, because a stream-ordered free may not wait.
static OVERDRAWN: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct HeapOptions {
    /// How many freed bytes are kept.
    pub limit: usize,
    /// Larger blocks are not kept.
    pub largest_kept: usize,
    /// How many bytes may be in use.
    pub capacity: usize,
    pub zeroed: bool,
}

impl Default for HeapOptions {
    fn default() -> Self {
        Self {
            limit: settings::get().cache_bytes,
            largest_kept: usize::MAX,
            capacity: usize::MAX,
            zeroed: false,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub used: usize,
    pub cached: usize,
    pub most_used: usize,
    pub most_reserved: usize,
}

pub struct Heap(Mutex<State>);

pub struct State {
    pub options: HeapOptions,
    pub usage: Usage,
    /// The oldest of each class first.
    classes: BTreeMap<Class, VecDeque<Cached>>,
    frees: u64,
    /// For those cached blocks that work may still use, by when they were freed. They are kept apart so that they
    /// can go once they are done: each holds native events, and their streams.
    fences: BTreeMap<u64, Points>,
}

/// A device's number, a kind and a size.
type Class = (usize, MemoryKind, usize);

struct Cached {
    allocation: Allocation,
    freed: u64,
}

pub struct Block {
    heap: Arc<Heap>,
    allocation: Allocation,
    pub device: DeviceRef,
    /// Off for a block that has been advised about or shared: its next user must not inherit that.
    pub reusable: bool,
}

/// Rounds a size up by at most an eighth, so that near sizes share blocks.
fn class_size(size: usize) -> usize {
    size.next_multiple_of((size.next_power_of_two() / 16).clamp(SMALLEST_CLASS, LARGEST_STEP))
}

impl Heap {
    pub fn new(options: HeapOptions) -> Arc<Self> {
        let heap = Arc::new(Self(Mutex::new(State {
            options,
            usage: Usage::default(),
            classes: BTreeMap::new(),
            frees: 0,
            fences: BTreeMap::new(),
        })));
        let mut heaps = HEAPS.lock();
        heaps.retain(|heap| heap.strong_count() > 0);
        heaps.push(Arc::downgrade(&heap));
        heap
    }

    pub fn with_state<T>(&self, access: impl FnOnce(&mut State) -> T) -> T {
        access(&mut self.0.lock())
    }

    /// A block that no work uses, or only work that is already on `stream`.
    pub fn allocate(
        self: &Arc<Self>,
        device: DeviceRef,
        kind: MemoryKind,
        size: usize,
        stream: Option<&Arc<Stream>>,
    ) -> Result<Block> {
        let mut state = self.0.lock();
        let HeapOptions { limit, largest_kept, capacity, zeroed } = state.options;
        let left = capacity.saturating_sub(state.usage.used);
        ensure!(
            size <= left,
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "{size} bytes are more than the {left} left in the pool"
        );
        // A block that will not be kept gets its exact size, which lets the virtual GPU see an overrun.
        let size = if size <= limit.min(largest_kept) { class_size(size).min(left) } else { size };
        let cached = state.take((device.ordinal(), kind, size), stream.filter(|_| !zeroed))?;
        let allocation = match cached {
            Some(allocation) => allocation,
            None => {
                drop(state);
                let allocation = Self::making_room(|| Allocation::new(device.gpu, kind, size))?;
                state = self.0.lock();
                allocation
            }
        };
        let usage = &mut state.usage;
        usage.used += size;
        usage.most_used = usage.most_used.max(usage.used);
        usage.most_reserved = usage.most_reserved.max(usage.used + usage.cached);
        drop(state);
        let block = Block { heap: self.clone(), allocation, device, reusable: true };
        if zeroed
            && let Err(cause) =
                device.run_now(|stream| stream.fill(&Fill::new(block.address(), kind, size, [size, 1], &[0])))
        {
            block.free(Points::default());
            return Err(cause);
        }
        Ok(block)
    }

    /// Every cache gives way before an allocation fails.
    pub fn making_room<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
        allocate().or_else(|cause| match cause.code() {
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY | UR_RESULT_ERROR_OUT_OF_HOST_MEMORY
                if Self::empty_all() =>
            {
                allocate()
            }
            _ => Err(cause),
        })
    }

    fn all() -> Vec<Arc<Self>> {
        HEAPS.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Empties every cache, and tells whether that freed anything.
    fn empty_all() -> bool {
        Self::all().iter().filter(|heap| heap.trim(0)).count() > 0
    }

    /// Frees the oldest cached blocks until at most `keep` bytes are left, and tells whether there were any.
    pub fn trim(&self, keep: usize) -> bool {
        let mut trimmed = false;
        while let Some(evicted) = self.with_state(|state| state.evict_beyond(keep)) {
            drop(evicted);
            trimmed = true;
        }
        trimmed
    }

    /// Brings every heap back within its limit, if that holds nobody up: the driver's free waits for the GPU.
    #[inline]
    pub fn settle_if_overdrawn(context: &Context) {
        if OVERDRAWN.load(Ordering::Relaxed) && context.devices().all(|device| device.streams.is_known_idle())
        {
            OVERDRAWN.store(false, Ordering::Relaxed);
            for heap in Self::all() {
                heap.trim(heap.with_state(|state| state.options.limit));
            }
        }
    }
}

impl State {
    fn take(&mut self, class: Class, stream: Option<&Arc<Stream>>) -> Result<Option<Allocation>> {
        let Some(blocks) = self.classes.get_mut(&class) else { return Ok(None) };
        let fences = |block: &Cached| self.fences.get(&block.freed);
        let is_ours = |fence: &Point| {
            fence.stream().zip(stream).is_some_and(|(theirs, ours)| Arc::ptr_eq(theirs, ours))
        };
        let block =
            if blocks.back().is_some_and(|newest| fences(newest).is_none_or(|all| all.iter().all(is_ours))) {
                blocks.pop_back()
            } else if blocks.front().and_then(fences).map_or(Ok(true), Points::are_done)? {
                blocks.pop_front()
            } else {
                None
            };
        Ok(block.map(|block| self.remove(block).1))
    }

    fn remove(&mut self, block: Cached) -> (Points, Allocation) {
        self.usage.cached -= block.allocation.size;
        (self.fences.remove(&block.freed).unwrap_or_default(), block.allocation)
    }

    fn evict_beyond(&mut self, keep: usize) -> Option<Doomed> {
        if self.usage.cached <= keep {
            return None;
        }
        self.classes.retain(|_, blocks| !blocks.is_empty());
        let oldest = self.classes.values_mut().min_by_key(|blocks| blocks[0].freed)?.pop_front()?;
        let (fences, _allocation) = self.remove(oldest);
        Some(Doomed { fences, _allocation })
    }
}

impl Drop for State {
    fn drop(&mut self) {
        while self.evict_beyond(0).is_some() {}
    }
}

/// An allocation that goes back to the driver when this is dropped, once nothing uses it.
pub struct Doomed {
    pub fences: Points,
    pub _allocation: Allocation,
}

impl Drop for Doomed {
    fn drop(&mut self) {
        // After a fault there is nothing left to wait for.
        let _ = self.fences.wait(false);
    }
}

impl Block {
    pub fn address(&self) -> Address {
        self.allocation.address
    }

    pub fn kind(&self) -> MemoryKind {
        self.allocation.kind
    }

    /// Gives the block back, for use after `fences`. Waits for the GPU if the cache has no room for it.
    pub fn free(self, fences: Points) {
        let Self { heap, allocation, device, reusable } = self;
        let mut state = heap.0.lock();
        let HeapOptions { limit, largest_kept, .. } = state.options;
        if !reusable || allocation.size > limit.min(largest_kept) {
            state.usage.used -= allocation.size;
            drop(state);
            return drop(Doomed { fences, _allocation: allocation });
        }
        if state.keep(device, allocation, fences) {
            drop(state);
            heap.trim(limit);
        }
    }

    /// Gives the block back without ever waiting. The cache may pass its limit until a queue is next finished.
    pub fn free_in_order(self, fences: Points) {
        let Self { heap, allocation, device, reusable } = self;
        if !reusable {
            heap.with_state(|state| state.usage.used -= allocation.size);
            device.retire(Doomed { fences, _allocation: allocation });
        } else if heap.with_state(|state| state.keep(device, allocation, fences)) {
            OVERDRAWN.store(true, Ordering::Relaxed);
        }
    }
}

impl State {
    /// Caches an allocation, and tells whether the cache is now over its limit.
    fn keep(&mut self, device: DeviceRef, allocation: Allocation, fences: Points) -> bool {
        self.usage.used -= allocation.size;
        self.usage.cached += allocation.size;
        self.frees += 1;
        let class = self.classes.entry((device.ordinal(), allocation.kind, allocation.size)).or_default();
        class.push_back(Cached { allocation, freed: self.frees });
        if !fences.is_empty() {
            self.fences.insert(self.frees, fences);
        }
        self.drop_old_fences();
        self.usage.cached > self.options.limit
    }

    fn drop_old_fences(&mut self) {
        while let Some((_, oldest)) = self.fences.first_key_value()
            && (oldest.iter().all(Point::is_known_done)
                || self.fences.len() > UNASKED_FENCES && oldest.are_done().unwrap_or(false))
        {
            self.fences.pop_first();
        }
    }
}
