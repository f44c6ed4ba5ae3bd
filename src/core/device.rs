//! A GPU with its streams, its clock and its memory. It costs nothing until it is used.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use dashmap::DashMap;
use parking_lot::RwLock;

use super::allocator::{Allocator, Block};
use super::bounce::BounceBuffers;
use super::callbacks::Callbacks;
use super::image_format::ImageType;
use super::object::{Shared, WeakObject};
use super::order::WantedPoints;
use super::range::Limits;
use super::timing::DeviceClock;
use super::{Fences, Point, Points, StreamPool};
use crate::error::Result;
use crate::hip::{
    self, Address, Array, Attribute, Copy, EventKind, Gpu, IpcMapping, Span, Texture, bare_processor,
};

pub type DeviceRef = &'static Shared<Device>;

pub struct Device {
    pub gpu: &'static Gpu,
    pub streams: &'static StreamPool,
    pub allocator: &'static Allocator,
    pub clock: DeviceClock,
    pub bounce_buffers: BounceBuffers,
    pub callbacks: Callbacks,
    pub live: LiveMemory,
    total_memory: OnceLock<usize>,
}

/// The memory that the application names by a bare pointer or by the driver's own handle.
#[derive(Default)]
pub struct LiveMemory {
    /// By the address that the application was given.
    pub usm: RwLock<BTreeMap<Address, UsmAllocation>>,
    pub images: DashMap<usize, Arc<ImageMemory>>,
    /// Each with the image that it keeps alive, unless it reads USM.
    pub textures: DashMap<usize, (Texture, Option<Arc<ImageMemory>>)>,
    /// The handles that the application has for other processes, by their address.
    pub ipc_handles: DashMap<Address, Box<[u8]>>,
    /// For each pointer into another process's memory, one mapping for each time that it is open.
    pub ipc_mappings: DashMap<Address, Vec<IpcMapping>>,
}

pub struct UsmAllocation {
    pub block: Block,
    /// The part of the block that the application was given.
    pub span: Span,
    pub pool: Option<WeakObject>,
}

pub struct ImageMemory {
    pub kind: ImageType,
    pub array: Array,
}

impl Device {
    pub fn new(allocator: &'static Allocator) -> Self {
        let Allocator { gpu, streams, .. } = *allocator;
        let (bounce_buffers, callbacks, live, total_memory) = Default::default();
        Self {
            gpu,
            streams,
            allocator,
            clock: DeviceClock::new(streams),
            bounce_buffers,
            callbacks,
            live,
            total_memory,
        }
    }

    pub fn ordinal(&self) -> usize {
        self.gpu.ordinal as usize
    }

    /// Such as `gfx90a` or `sm_90`.
    pub fn processor(&self) -> Result<String> {
        Ok(bare_processor(&self.gpu.architecture()?).into())
    }

    /// What it allows any kernel.
    pub fn limits(&self) -> Result<Limits> {
        use Attribute::*;
        let read = |attribute| self.gpu.attribute(attribute).map(|value| value as usize);
        Ok(Limits {
            max_threads: read(MaxThreadsPerBlock)?,
            required: None,
            hint: None,
            group_size: [read(MaxBlockX)?, read(MaxBlockY)?, read(MaxBlockZ)?],
            groups: self.gpu.max_groups()?,
            global_size: self.gpu.facts().max_global_size,
            wave: read(WarpSize)?.max(1),
        })
    }

    pub fn total_memory(&self) -> Result<usize> {
        if let Some(bytes) = self.total_memory.get() {
            return Ok(*bytes);
        }
        let bytes = self.gpu.total_memory()?;
        Ok(*self.total_memory.get_or_init(|| bytes))
    }

    /// Makes a driver call that may run out of memory: see [`Allocator::reclaiming`].
    #[inline]
    pub fn reclaiming<T>(&self, attempt: impl FnMut() -> Result<T>) -> Result<T> {
        self.allocator.reclaiming(attempt)
    }

    /// Does some work outside every queue, and waits for it.
    pub fn run_now(&self, work: impl Fn(&hip::Stream) -> Result) -> Result {
        self.reclaiming(|| {
            self.streams.with_spare(|stream| {
                stream.run_unlocked(&work)??;
                stream.end(EventKind::Plain)?.wait(false)
            })
        })
    }

    /// Queues a copy outside every queue, and returns its end.
    pub fn copy_on_spare_stream(&self, after: &Points, copy: &Copy) -> Result<Point> {
        self.reclaiming(|| {
            if copy.blocks(self.gpu)? {
                after.wait(false)?;
            }
            self.streams.with_spare(|stream| {
                stream.submit(after, None::<fn(&_) -> _>, WantedPoints::Nothing)?;
                stream.run_unlocked(|native| native.copy(copy))??;
                stream.end(EventKind::Plain)
            })
        })
    }

    /// Drops `resource` once all work submitted so far is done, without waiting for that.
    pub fn retire(&self, resource: impl Send + 'static) {
        let mut fences = Fences::default();
        if self.streams.add_fence(&mut fences).is_err() {
            // With no way to learn when it is safe, it has to stay.
            return std::mem::forget(resource);
        }
        self.retire_after(fences, resource);
    }

    pub fn retire_after(&self, fences: Fences, resource: impl Send + 'static) {
        self.allocator.retire(fences, resource);
        self.allocator.sweep();
    }

    /// Gives the driver what is retired or past the cache's bound, if the GPU is idle. The driver's free would wait
    /// for a busy one.
    #[inline]
    pub fn release_surplus_if_idle(&self) {
        if self.allocator.has_surplus() && self.streams.poll_idle().unwrap_or(false) {
            self.allocator.release_surplus();
        }
    }
}
