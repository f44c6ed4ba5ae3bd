//! A GPU with its streams and its clock. It costs nothing until it is used.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::object::Shared;
use super::order::{StreamPool, Want};
use super::range::Limits;
use super::timing::Timeline;
use super::{Point, Points, Stream};
use crate::error::Result;
use crate::hip::{self, Attribute, Copy, EventKind, Gpu, Priority, StreamKind, Vendor, bare_processor};

pub type DeviceRef = &'static Shared<Device>;

pub struct Device {
    pub gpu: &'static Gpu,
    pub streams: Arc<StreamPool<&'static Gpu>>,
    pub timeline: Timeline,
    total_memory: OnceLock<usize>,
    /// Things that queued work may still use, each with the points after which it can go.
    retired: Mutex<Vec<(Points, Box<dyn Send>)>>,
}

impl Device {
    pub fn new(gpu: &'static Gpu) -> Self {
        Self {
            gpu,
            streams: Arc::new(StreamPool::new(gpu)),
            timeline: Timeline::default(),
            total_memory: OnceLock::new(),
            retired: Mutex::default(),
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
            group_size: [read(MaxBlockX)?, read(MaxBlockY)?, read(MaxBlockZ)?],
            groups: [read(MaxGridX)?, read(MaxGridY)?, read(MaxGridZ)?],
            // A dispatch packet counts work-items in 32 bits.
            global_size: if self.gpu.vendor() == Vendor::Amd { u32::MAX as usize } else { usize::MAX },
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

    /// Lends an idle stream for the adapter's own needs. Its priority keeps it from sharing a hardware queue with
    /// ordinary work.
    pub fn with_spare_stream<T>(&self, task: impl FnOnce(&Arc<Stream>) -> Result<T>) -> Result<T> {
        let stream = self.streams.acquire(StreamKind { priority: Priority::High, joins_default: false })?;
        let outcome = task(&stream);
        self.streams.release(stream);
        outcome
    }

    /// Does some work outside every queue, and waits for it.
    pub fn run_now(&self, work: impl FnOnce(&hip::Stream) -> Result) -> Result {
        self.with_spare_stream(|stream| {
            stream.run_unlocked(work)??;
            stream.end(EventKind::Plain)?.wait(false)
        })
    }

    /// Queues a copy outside every queue, and returns its end.
    pub fn copy_aside(&self, after: &Points, copy: &Copy) -> Result<Point> {
        if copy.stalls(self.gpu) {
            after.wait(false)?;
        }
        self.with_spare_stream(|stream| {
            stream.submit(after, None::<fn(&_) -> _>, Want::Nothing)?;
            stream.run_unlocked(|native| native.copy(copy))??;
            stream.end(EventKind::Plain)
        })
    }

    /// Drops `thing` once all work submitted so far is done, without waiting for that.
    pub fn retire(&self, thing: impl Send + 'static) {
        let mut fences = Points::default();
        if self.streams.add_fences(&mut fences).is_err() {
            // With no way to learn when it is safe, it has to stay.
            return std::mem::forget(thing);
        }
        self.retire_after(fences, thing);
    }

    pub fn retire_after(&self, fences: Points, thing: impl Send + 'static) {
        self.retired.lock().push((fences, Box::new(thing)));
        self.sweep();
    }

    /// Drops those retired things whose work is done.
    pub fn sweep(&self) {
        if self.retired.lock().is_empty() {
            return;
        }
        let is_safe = |(fences, _): &mut (Points, _)| fences.are_done().unwrap_or(true);
        let ended: Vec<_> = self.retired.lock().extract_if(.., is_safe).collect();
        drop(ended);
    }
}
