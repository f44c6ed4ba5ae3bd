//! USM pools: shares of the devices' allocators that the application can name, measure and trim.

use std::sync::{Arc, Weak};

use super::Context;
use crate::core::allocator::{Block, PoolId, PoolOptions, Usage};
use crate::core::device::DeviceRef;
use crate::core::object::{Object, Shared};
use crate::core::platform::Platform;
use crate::core::{Fences, Stream};
use crate::error::Result;
use crate::hip::{Fill, MemoryKind};

/// A pool's account with each device, by the device's number.
pub struct Heap {
    accounts: Vec<(DeviceRef, PoolId)>,
    zeroed: bool,
}

/// The application's handle for a heap.
pub struct Pool {
    /// Weak, because a context holds its default pools.
    pub context: Weak<Object<Context>>,
    pub heap: Arc<Heap>,
}

impl Heap {
    pub(super) fn new(options: PoolOptions) -> Result<Arc<Self>> {
        let accounts = Platform::get()?
            .devices
            .iter()
            .map(|device| (device, device.allocator.open_pool(options)))
            .collect();
        Ok(Arc::new(Self { accounts, zeroed: options.zeroed }))
    }

    /// A block that no work uses, or only work that is already on `stream`.
    pub fn allocate(
        &self,
        device: DeviceRef,
        kind: MemoryKind,
        size: usize,
        stream: Option<&Arc<Stream>>,
    ) -> Result<Block> {
        let (_, pool) = self.accounts[device.ordinal()];
        let block = device.allocator.allocate(pool, kind, size, stream.filter(|_| !self.zeroed))?;
        let clear = || {
            let (span, size) = (block.span(), block.span().len());
            let zeros = Fill::new(span, kind, size, [size, 1], &[0])?;
            device.run_now(|stream| stream.fill(&zeros))
        };
        if self.zeroed
            && let Err(cause) = clear()
        {
            block.free(Fences::default());
            return Err(cause);
        }
        Ok(block)
    }

    pub fn options(&self) -> PoolOptions {
        let (device, pool) = self.accounts[0];
        device.allocator.with_pool(pool, |options, _| *options)
    }

    /// Sums a figure over the devices. `read` may also reset one.
    pub fn total(&self, read: impl Fn(&mut Usage) -> usize) -> usize {
        self.accounts
            .iter()
            .map(|(device, pool)| device.allocator.with_pool(*pool, |_, usage| read(usage)))
            .sum()
    }

    pub fn set_limit(&self, limit: usize) {
        self.accounts.iter().for_each(|(device, pool)| device.allocator.set_pool_limit(*pool, limit));
    }

    /// Frees cached blocks until the driver holds at most `keep` bytes for the pool on each device, or none is left.
    pub fn trim(&self, keep: usize) {
        for (device, pool) in &self.accounts {
            let in_use = device.allocator.with_pool(*pool, |_, usage| usage.reserved - usage.cached);
            device.allocator.trim_pool(*pool, keep.saturating_sub(in_use));
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        self.accounts.iter().for_each(|(device, pool)| device.allocator.close_pool(*pool));
    }
}

impl Pool {
    pub fn new(context: &Shared<Context>, options: PoolOptions) -> Result<Self> {
        Ok(Self { context: Arc::downgrade(context), heap: Heap::new(options)? })
    }

    pub fn default_for(context: &Shared<Context>, device: DeviceRef) -> Result<Shared<Self>> {
        let member = context.member(device)?;
        let make = || Object::shared(Self { context: Arc::downgrade(context), heap: member.heap.clone() });
        Ok(member.default_pool.get_or_init(make).clone())
    }

    /// The pool that serves a stream-ordered allocation that names none.
    pub fn chosen_for(context: &Shared<Context>, device: DeviceRef) -> Result<Shared<Self>> {
        let chosen = context.member(device)?.chosen_pool.lock().clone();
        chosen.map_or_else(|| Self::default_for(context, device), Ok)
    }
}
