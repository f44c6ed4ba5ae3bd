//! A device's allocator, which owns everything of the device's that waits to be freed.
//!
//! That is cached blocks, retired images, modules and graphs, and under pressure the graphs of batches. Each waits behind [`Fences`] for the work that may
//! still use it. Any driver call that can run out of memory goes through [`Allocator::reclaiming`].
//!
//! Blocks are whole driver allocations, so that MPI and ROCm's libraries recognise them. The driver's free waits for
//! the whole GPU, so it is never called under the lock, nor by a method that promises not to wait.

mod cache;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::{Condvar, Mutex, MutexGuard};

use self::cache::{Cache, Freed};
pub use self::cache::{PoolId, PoolOptions, Usage};
use super::{Fences, Stream, StreamPool, batching};
use crate::error::{Error, Result, ensure};
use crate::hip::{Allocation, Driver, Gpu, MemoryKind, Span};
use crate::settings;

const SMALLEST_CLASS: usize = 512;
/// Large sizes are rounded to the drivers' own page.
const LARGEST_STEP: usize = 2 << 20;
/// Asking the driver whether a block is free takes a record, and ends a batch. So a few small blocks of a size are
/// allocated first. A `sycl::reduction` frees two and allocates two in the middle of each step.
const SMALL_BLOCK: usize = 64 << 10;
const FEW_BLOCKS: usize = 4;
/// A call that ran out of memory is tried again while memory keeps coming back, but no more often than this.
const MAX_RETRIES: usize = 64;

pub struct Allocator {
    pub gpu: &'static Gpu,
    pub streams: &'static StreamPool,
    state: Mutex<State>,
    released: Condvar,
    /// Something is retired, or the cache is past a bound.
    has_surplus: AtomicBool,
    /// Every device's allocator. They all draw on the host's memory.
    all: OnceLock<Vec<&'static Self>>,
}

struct State {
    cache: Cache,
    retired: VecDeque<Retired>,
    /// What could not be given back, because the driver refused pending launches that may use it.
    postponed: Vec<Retired>,
    /// How many things threads are giving back to the driver now, and how many they have given back.
    releasing: usize,
    releases: u64,
}

impl State {
    fn resume_postponed(&mut self) {
        self.retired.extend(self.postponed.drain(..));
    }
}

/// Something that goes back to the driver when it is dropped.
struct Retired {
    fences: Fences,
    resource: Box<dyn Send>,
}

impl From<Freed> for Retired {
    fn from(block: Freed) -> Self {
        Self { fences: block.fences, resource: Box::new(block.allocation) }
    }
}

/// An allocation that is in use.
pub struct Block {
    allocator: &'static Allocator,
    allocation: Allocation,
    pool: PoolId,
    /// What it counts for in the pool's bytes in use.
    size: usize,
    /// Off for a block that has been advised about or shared: its next user must not inherit that.
    pub reusable: bool,
}

/// Rounds a size up by at most an eighth, so that near sizes share blocks.
fn class_size(size: usize) -> usize {
    size.next_multiple_of((size.next_power_of_two() / 16).clamp(SMALLEST_CLASS, LARGEST_STEP))
}

impl Allocator {
    pub fn for_each_gpu(driver: &'static Driver) -> Vec<&'static Self> {
        let policy = batching::policy(driver);
        let make = |gpu: &'static Gpu| {
            let cache = Cache::new(settings::get().cache_bytes, gpu.facts().allocation_unit);
            let state = Mutex::new(State {
                cache,
                retired: VecDeque::new(),
                postponed: Vec::new(),
                releasing: 0,
                releases: 0,
            });
            let (released, has_surplus, all) = Default::default();
            &*Box::leak(Box::new(Self {
                gpu,
                streams: StreamPool::new(gpu, policy),
                state,
                released,
                has_surplus,
                all,
            }))
        };
        let all = Vec::from_iter(driver.gpus().map(make));
        all.iter().for_each(|allocator| _ = allocator.all.set(all.clone()));
        all
    }

    pub fn open_pool(&self, options: PoolOptions) -> PoolId {
        self.state.lock().cache.open_pool(options)
    }

    /// Frees a pool's cached blocks. Those that are in use go back to the driver when they are freed.
    pub fn close_pool(&self, pool: PoolId) {
        let mut state = self.state.lock();
        state.cache.set_limit(pool, 0);
        state.cache.pool(pool).is_closed = true;
        state.cache.unreserve(pool, 0);
        self.release_each(&mut state, |state| state.cache.evict_from(pool, None).map(Retired::from));
    }

    pub fn set_pool_limit(&self, pool: PoolId, limit: usize) {
        self.state.lock().cache.set_limit(pool, limit);
        self.has_surplus.store(true, Ordering::Relaxed);
    }

    pub fn with_pool<T>(&self, pool: PoolId, access: impl FnOnce(&PoolOptions, &mut Usage) -> T) -> T {
        let mut state = self.state.lock();
        let pool = state.cache.pool(pool);
        access(&pool.options, &mut pool.usage)
    }

    /// Frees a pool's oldest cached blocks until at most `keep` bytes of them are left.
    pub fn trim_pool(&self, pool: PoolId, keep: usize) {
        self.release_each(&mut self.state.lock(), |state| {
            state.cache.evict_from(pool, Some(keep)).map(Retired::from)
        });
    }

    /// A block that no work uses, or only work that is already on `stream`.
    pub fn allocate(
        &'static self,
        pool: PoolId,
        kind: MemoryKind,
        size: usize,
        stream: Option<&Arc<Stream>>,
    ) -> Result<Block> {
        let mut state = self.state.lock();
        let (bound, books) = (state.cache.bound, state.cache.pool(pool));
        let (options, left) = (books.options, books.options.capacity.saturating_sub(books.usage.used));
        ensure!(
            size <= left,
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "{size} bytes are more than the {left} left in the pool"
        );
        // A block that will not be kept gets its exact size, which lets the virtual GPU see an overrun.
        let is_kept = size <= options.limit.unwrap_or(bound).min(options.largest_kept);
        let size = if is_kept { class_size(size).min(left) } else { size };
        let footprint = state.cache.footprint(size);
        let class = (kind, if is_kept { footprint } else { size });

        let is_free = |fences: &Fences| fences.is_known_done_for(stream);
        let mut cached = state.cache.take(pool, class, is_free);
        if let Err(Some(oldest)) = &cached {
            let may_grow = size <= SMALL_BLOCK && state.cache.count(pool, class) < FEW_BLOCKS;
            if MutexGuard::unlocked(&mut state, || if may_grow { oldest.catch_up() } else { oldest.poll() })?
            {
                cached = state.cache.take(pool, class, is_free);
            }
        }
        let (allocation, added) = match cached {
            Ok(allocation) => (allocation, 0),
            Err(_) => {
                (MutexGuard::unlocked(&mut state, || self.allocate_from_driver(class.0, class.1))?, footprint)
            }
        };
        let usage = &mut state.cache.pool(pool).usage;
        (usage.used, usage.reserved) = (usage.used + size, usage.reserved + added);
        (usage.most_used, usage.most_reserved) =
            (usage.most_used.max(usage.used), usage.most_reserved.max(usage.reserved));
        Ok(Block { allocator: self, allocation, pool, size, reusable: true })
    }

    fn allocate_from_driver(&self, kind: MemoryKind, size: usize) -> Result<Allocation> {
        let attempt = || Allocation::new(self.gpu, kind, size);
        attempt().or_else(|cause| self.retry(cause, kind != MemoryKind::Device, attempt))
    }

    /// Makes a driver call. If that runs out of memory, frees all that waits to be freed, and makes it again.
    ///
    /// The caller must hold no lock of a stream's or a queue's, because this waits for the GPU.
    #[inline]
    pub fn reclaiming<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        attempt().or_else(|cause| self.retry(cause, false, attempt))
    }

    /// The rest of [`Self::reclaiming`], after a first attempt has failed with `cause`.
    #[cold]
    pub fn retry<T>(
        &self,
        mut cause: Error,
        needs_host_memory: bool,
        mut attempt: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let mut before = None;
        for _ in 0..MAX_RETRIES {
            if !cause.may_lack_memory() {
                break;
            }
            let everywhere = needs_host_memory || cause.code() == ur_sys::UR_RESULT_ERROR_OUT_OF_HOST_MEMORY;
            let owners = self.all.wait().iter().filter(|other| everywhere || std::ptr::eq(**other, self));
            let releases: u64 = owners.map(|owner| owner.release_everything()).sum();
            if before.replace(releases) == Some(releases) {
                break;
            }
            match attempt() {
                Err(next) => cause = next,
                success => return success,
            }
        }
        Err(cause)
    }

    /// Returns the count of all releases so far.
    fn release_everything(&self) -> u64 {
        self.streams.take_graphs().into_iter().for_each(|(fences, graph)| self.retire(fences, graph));
        let mut state = self.state.lock();
        let before = state.releases;
        state.resume_postponed();
        self.release_each(&mut state, |state| state.retired.pop_front());
        for pool in state.cache.pool_ids() {
            self.release_each(&mut state, |state| state.cache.evict_from(pool, Some(0)).map(Retired::from));
        }
        // Another thread may be about to give back just what is needed.
        self.released.wait_while(&mut state, |state| state.releasing > 0 && state.releases == before);
        state.releases
    }

    fn release_each(
        &self,
        state: &mut MutexGuard<State>,
        mut next: impl FnMut(&mut State) -> Option<Retired>,
    ) {
        while let Some(retired) = next(state) {
            self.release(state, retired);
        }
    }

    /// Waits for the fences and gives the thing back to the driver, with the lock released meanwhile.
    fn release(&self, state: &mut MutexGuard<State>, Retired { fences, resource }: Retired) {
        state.releasing += 1;
        let is_refused = |cause: Error| {
            cause.code() != ur_sys::UR_RESULT_ERROR_DEVICE_LOST
                && self.all.wait().iter().any(|each| each.streams.has_batched_work())
        };
        let mut state = scopeguard::guard(state, |state| {
            state.releasing -= 1;
            self.released.notify_all();
        });
        // After any other error, the driver's free waits for all work that is left.
        let kept =
            MutexGuard::unlocked(&mut state, || fences.wait().is_err_and(is_refused).then_some(resource));
        match kept {
            Some(resource) => {
                state.postponed.push(Retired { fences, resource });
                self.has_surplus.store(true, Ordering::Relaxed);
            }
            None => state.releases += 1,
        }
    }

    /// Keeps something until its fences are done. It never waits, and drops nothing.
    pub fn retire(&self, fences: Fences, resource: impl Send + 'static) {
        self.state.lock().retired.push_back(Retired { fences, resource: Box::new(resource) });
        self.has_surplus.store(true, Ordering::Relaxed);
    }

    /// Waits for the fences, and then drops something.
    pub fn release_now(&self, fences: Fences, resource: impl Send + 'static) {
        self.release(&mut self.state.lock(), Retired { fences, resource: Box::new(resource) });
    }

    /// Drops retired things whose work is done, until it has met two that are still in use.
    pub fn sweep(&self) {
        let mut state = self.state.lock();
        state.resume_postponed();
        for _ in 0..state.retired.len().min(2) {
            while let Some(fences) = state.retired.front().map(|first| first.fences.clone()) {
                let is_lost = MutexGuard::unlocked(&mut state, || fences.poll())
                    .is_err_and(|cause| cause.code() == ur_sys::UR_RESULT_ERROR_DEVICE_LOST);
                let Some(first) = state.retired.pop_front() else { break };
                if !is_lost && !first.fences.is_known_done_for(None) {
                    state.retired.push_back(first);
                    break;
                }
                self.release(&mut state, first);
            }
        }
    }

    #[inline]
    pub fn has_surplus(&self) -> bool {
        self.has_surplus.load(Ordering::Relaxed)
    }

    /// Drops retired things, and brings the cache within its bounds. It is for a moment when the GPU is idle.
    pub fn release_surplus(&self) {
        self.has_surplus.store(false, Ordering::Relaxed);
        self.sweep();
        let mut state = self.state.lock();
        for pool in state.cache.pool_ids() {
            self.trim_to_bounds(&mut state, pool);
        }
        self.has_surplus.fetch_or(!state.retired.is_empty(), Ordering::Relaxed);
    }

    fn trim_to_bounds(&self, state: &mut MutexGuard<State>, pool: PoolId) {
        self.release_each(state, |State { cache, .. }| {
            cache.evict_from(pool, None).or_else(|| cache.evict_past_bound()).map(Retired::from)
        });
    }
}

impl Block {
    pub fn span(&self) -> Span {
        self.allocation.span()
    }

    pub fn kind(&self) -> MemoryKind {
        self.allocation.kind()
    }

    /// Gives the block back, for use after `fences`. Waits for the GPU if the cache has no room for it, unless that
    /// means waiting for another thread which the driver is blocking.
    pub fn free(self, fences: Fences) {
        let Self { allocator, allocation, pool, size, reusable } = self;
        let mut state = allocator.state.lock();
        let (bound, footprint, books) =
            (state.cache.bound, state.cache.footprint(size), state.cache.pool(pool));
        books.usage.used -= size;
        if !reusable || footprint > books.options.limit.unwrap_or(bound) || size > books.options.largest_kept
        {
            state.cache.unreserve(pool, footprint);
            drop(state);
            match fences.has_blocked_submitter() {
                true => allocator.retire(fences, allocation),
                false => allocator.release_now(fences, allocation),
            }
        } else if state.cache.put(pool, allocation, fences.clone()) {
            match MutexGuard::unlocked(&mut state, || fences.has_blocked_submitter()) {
                true => allocator.has_surplus.store(true, Ordering::Relaxed),
                false => allocator.trim_to_bounds(&mut state, pool),
            }
        }
    }

    /// Gives the block back without ever waiting. The cache may pass its bound until the GPU is next found idle.
    pub fn free_without_waiting(self, fences: Fences) {
        let Self { allocator, allocation, pool, size, reusable } = self;
        let mut state = allocator.state.lock();
        state.cache.pool(pool).usage.used -= size;
        if !reusable {
            let footprint = state.cache.footprint(size);
            state.cache.unreserve(pool, footprint);
            drop(state);
            allocator.retire(fences, allocation);
        } else if state.cache.put(pool, allocation, fences) {
            allocator.has_surplus.store(true, Ordering::Relaxed);
        }
    }
}
