//! The books of a device's freed blocks. Nothing here calls the driver, waits or locks.

use std::collections::{BTreeMap, VecDeque};

use crate::core::Fences;
use crate::hip::{Allocation, MemoryKind};

/// Names one pool's share of a device's cache.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PoolId(u64);

#[derive(Clone, Copy)]
pub struct PoolOptions {
    /// How many freed bytes the pool keeps. With `None`, it shares the device's bound with the other such pools.
    pub limit: Option<usize>,
    /// Larger blocks are not kept.
    pub largest_kept: usize,
    /// How many bytes may be in use.
    pub capacity: usize,
    pub zeroed: bool,
}

impl Default for PoolOptions {
    fn default() -> Self {
        Self { limit: None, largest_kept: usize::MAX, capacity: usize::MAX, zeroed: false }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub used: usize,
    pub most_used: usize,
    /// What the driver holds for the pool, whether it is in use or cached.
    pub reserved: usize,
    pub most_reserved: usize,
    pub cached: usize,
}

/// Blocks of one kind and size serve for one another.
pub type Class = (MemoryKind, usize);

pub struct Freed {
    pub allocation: Allocation,
    pub fences: Fences,
    /// Counts the device's frees.
    age: u64,
}

pub struct Pool {
    pub options: PoolOptions,
    pub usage: Usage,
    /// The application has let go of it. It ends with its last block.
    pub is_closed: bool,
    /// The oldest of each class first.
    classes: BTreeMap<Class, VecDeque<Freed>>,
}

pub struct Cache {
    pub bound: usize,
    /// The driver rounds each allocation up to a multiple of this.
    pub unit: usize,
    pools: BTreeMap<PoolId, Pool>,
    pools_opened: u64,
    frees: u64,
    /// The cached bytes of the pools that share the bound.
    bounded_bytes: usize,
    /// Their blocks, the oldest first. One that has been taken may stay listed.
    by_age: VecDeque<(u64, PoolId, Class)>,
    blocks: usize,
}

impl Cache {
    pub fn new(bound: usize, unit: usize) -> Self {
        let (pools, by_age) = Default::default();
        Self { bound, unit, pools, pools_opened: 0, frees: 0, bounded_bytes: 0, by_age, blocks: 0 }
    }

    pub fn open_pool(&mut self, options: PoolOptions) -> PoolId {
        self.pools_opened += 1;
        let pool = Pool { options, usage: Usage::default(), is_closed: false, classes: BTreeMap::new() };
        self.pools.insert(PoolId(self.pools_opened), pool);
        PoolId(self.pools_opened)
    }

    pub fn pool(&mut self, id: PoolId) -> &mut Pool {
        self.pools.get_mut(&id).expect("a pool lasts while it is open or has a block")
    }

    pub fn pool_ids(&self) -> Vec<PoolId> {
        self.pools.keys().copied().collect()
    }

    /// Gives a pool a limit of its own.
    pub fn set_limit(&mut self, id: PoolId, limit: usize) {
        let pool = self.pool(id);
        if pool.options.limit.replace(limit).is_none() {
            self.bounded_bytes -= pool.usage.cached;
        }
    }

    /// What the driver really holds for an allocation of `size` bytes.
    pub fn footprint(&self, size: usize) -> usize {
        size.next_multiple_of(self.unit)
    }

    /// Notes that so many of a pool's bytes are going back to the driver.
    pub fn unreserve(&mut self, id: PoolId, bytes: usize) {
        let pool = self.pool(id);
        pool.usage.reserved -= bytes;
        if pool.is_closed && pool.usage.reserved == 0 {
            self.pools.remove(&id);
        }
    }

    /// Caches a block, and tells whether that passes the pool's limit or the device's bound.
    pub fn put(&mut self, id: PoolId, allocation: Allocation, fences: Fences) -> bool {
        (self.frees, self.blocks) = (self.frees + 1, self.blocks + 1);
        let (class, age) = ((allocation.kind(), allocation.span().len()), self.frees);
        let (bytes, pool) = (self.footprint(class.1), self.pool(id));
        pool.usage.cached += bytes;
        pool.classes.entry(class).or_default().push_back(Freed { allocation, fences, age });
        if let Some(limit) = pool.options.limit {
            return pool.usage.cached > limit;
        }
        if self.by_age.len() > 2 * self.blocks + 64 {
            let pools = &self.pools;
            self.by_age.retain(|(age, id, class)| {
                let blocks = pools.get(id).and_then(|pool| pool.classes.get(class));
                blocks.is_some_and(|blocks| blocks.binary_search_by_key(age, |block| block.age).is_ok())
            });
        }
        self.by_age.push_back((age, id, class));
        self.bounded_bytes += bytes;
        self.bounded_bytes > self.bound
    }

    pub fn count(&mut self, id: PoolId, class: Class) -> usize {
        self.pool(id).classes.get(&class).map_or(0, VecDeque::len)
    }

    /// The newest block of a class if its fences suit, or else the oldest. If neither's do, the error holds the
    /// oldest one's fences.
    pub fn take(
        &mut self,
        id: PoolId,
        class: Class,
        suits: impl Fn(&Fences) -> bool,
    ) -> Result<Allocation, Option<Fences>> {
        let blocks = self.pool(id).classes.get_mut(&class).ok_or(None)?;
        let block = match (blocks.back(), blocks.front()) {
            (Some(newest), _) if suits(&newest.fences) => blocks.pop_back(),
            (_, Some(oldest)) if !suits(&oldest.fences) => return Err(Some(oldest.fences.clone())),
            _ => blocks.pop_front(),
        };
        let block = block.ok_or(None)?;
        if self.by_age.back().is_some_and(|(age, ..)| *age == block.age) {
            self.by_age.pop_back();
        }
        self.uncache(id, class);
        Ok(block.allocation)
    }

    /// Returns the block's bytes.
    fn uncache(&mut self, id: PoolId, class: Class) -> usize {
        self.blocks -= 1;
        let (bytes, pool) = (self.footprint(class.1), self.pool(id));
        pool.usage.cached -= bytes;
        if pool.options.limit.is_none() {
            self.bounded_bytes -= bytes;
        }
        bytes
    }

    /// Removes a class's oldest block, if that is no newer than `age`.
    fn evict(&mut self, id: PoolId, class: Class, age: u64) -> Option<Freed> {
        let classes = &mut self.pools.get_mut(&id)?.classes;
        let blocks = classes
            .get_mut(&class)
            .filter(|blocks| blocks.front().is_some_and(|oldest| oldest.age <= age))?;
        let block = blocks.pop_front()?;
        if blocks.is_empty() {
            classes.remove(&class);
        }
        let bytes = self.uncache(id, class);
        self.unreserve(id, bytes);
        Some(block)
    }

    /// The oldest block of the pools that share the device's bound, if they are past it.
    pub fn evict_past_bound(&mut self) -> Option<Freed> {
        while self.bounded_bytes > self.bound {
            let (age, id, class) = self.by_age.pop_front()?;
            let is_bounded = self.pools.get(&id).is_some_and(|pool| pool.options.limit.is_none());
            if is_bounded && let Some(block) = self.evict(id, class, age) {
                return Some(block);
            }
        }
        None
    }

    /// A pool's oldest block, if it caches more than `keep` bytes, or by default more than its own limit.
    pub fn evict_from(&mut self, id: PoolId, keep: Option<usize>) -> Option<Freed> {
        let pool = self.pools.get(&id)?;
        keep.or(pool.options.limit).filter(|keep| pool.usage.cached > *keep)?;
        let oldest =
            pool.classes.iter().filter_map(|(class, blocks)| Some((blocks.front()?.age, *class))).min()?;
        self.evict(id, oldest.1, oldest.0)
    }
}
