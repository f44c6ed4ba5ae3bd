//! A queue: the memory that HIP and kernels see.

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use urhip_interpreter::{LOCAL_APERTURE, PRIVATE_APERTURE, WAVES_PER_COMPUTE_UNIT};

use super::packet::Slot;
use crate::agent::{COMPUTE_UNITS, Pool};
use crate::memory::{Kind, Region};
use crate::schedule::Engine;
use crate::signal::Signal;
use crate::status::{Result, Status, require};
use crate::system::System;

pub const MIN_QUEUE_SIZE: u32 = 64;
pub const MAX_QUEUE_SIZE: u32 = 1 << 17;
const FEATURE_KERNEL_DISPATCH: u32 = 1;

/// AMD's `amd_queue_t`, which begins with an `hsa_queue_t`. The ring follows it.
#[repr(C, align(256))]
#[derive(Default)]
pub struct QueueHeader {
    queue_type: u32,
    features: u32,
    ring: u64,
    doorbell: u64,
    size: u32,
    id: u64,
    capabilities: [u32; 4],
    pub write_index: AtomicU64,
    local_aperture_high: u32,
    private_aperture_high: u32,
    max_compute_unit: u32,
    max_wave: u32,
    legacy_doorbell: [u64; 6],
    pub read_index: AtomicU64,
}

const _: () =
    assert!(offset_of!(QueueHeader, write_index) == 56 && offset_of!(QueueHeader, read_index) == 128);

impl QueueHeader {
    pub fn address(&self) -> u64 {
        std::ptr::from_ref(self) as u64
    }

    pub fn slot(&self, index: u64) -> &Slot {
        // SAFETY: the ring has `size` slots, lives as long as the header, and any bits make a `Slot`.
        unsafe { &*(self.ring as *const Slot).add((index % u64::from(self.size)) as usize) }
    }

    pub fn read_index(&self) -> u64 {
        let index = self.read_index.load(SeqCst);
        // HIP spins on this while the ring is full, and may be on the core that would empty it.
        if self.write_index.load(SeqCst).saturating_sub(index) >= u64::from(self.size) - 1 {
            std::thread::yield_now();
        }
        index
    }
}

pub struct Queue {
    pub gpu: usize,
    pub engine: Engine,
    pub doorbell: &'static Signal,
    /// Drops to zero when the queue is destroyed.
    pub alive: &'static Signal,
    size: u32,
    memory: Arc<Region>,
}

impl Queue {
    pub fn address(&self) -> u64 {
        self.memory.start
    }

    pub fn slot(&self, index: u64) -> &Slot {
        let ring = (self.address() + size_of::<QueueHeader>() as u64) as *const Slot;
        // SAFETY: `memory` holds a ring of `size` slots there, and any bits make a `Slot`.
        unsafe { &*ring.add((index % u64::from(self.size)) as usize) }
    }

    /// Gives the slots of packets `first..end` back to the producers.
    pub fn retire(&self, first: u64, end: u64) {
        (first..end).for_each(|index| self.slot(index).clear());
        // SAFETY: `memory` begins with the header.
        unsafe { &*(self.address() as *const QueueHeader) }.read_index.store(end, SeqCst);
    }

    pub fn create(system: &System, gpu: usize, size: u32, queue_type: u32) -> Result<Self> {
        require(size.is_power_of_two() && size <= MAX_QUEUE_SIZE, Status::INVALID_ARGUMENT)?;
        let size = size.max(MIN_QUEUE_SIZE);
        let bytes = size_of::<QueueHeader>() + size as usize * size_of::<Slot>();
        let number = system.gpus[gpu].stats.queues.count();
        let queue = Self {
            gpu,
            engine: Engine::Queue { gpu, number },
            doorbell: system.signals.create(&system.memory, -1)?,
            alive: system.signals.create(&system.memory, 1)?,
            size,
            memory: system.memory.allocate(Pool::HOST, bytes as u64, Kind::Runtime)?,
        };
        let header = QueueHeader {
            queue_type,
            features: FEATURE_KERNEL_DISPATCH,
            ring: std::ptr::from_ref(queue.slot(0)) as u64,
            doorbell: queue.doorbell.handle(),
            size,
            id: (gpu as u64) << 32 | number,
            local_aperture_high: (LOCAL_APERTURE >> 32) as u32,
            private_aperture_high: (PRIVATE_APERTURE >> 32) as u32,
            max_compute_unit: COMPUTE_UNITS - 1,
            max_wave: WAVES_PER_COMPUTE_UNIT - 1,
            ..Default::default()
        };
        // SAFETY: the memory is new, page aligned and large enough.
        unsafe { (queue.address() as *mut QueueHeader).write(header) };
        (0..size).for_each(|index| queue.slot(index.into()).clear());
        Ok(queue)
    }

    /// Frees what `create` made. No thread may serve the queue any more.
    pub fn free(&self, system: &System) -> Result {
        system.signals.destroy(self.doorbell)?;
        system.signals.destroy(self.alive)?;
        system.memory.space.remove(self.address(), Kind::Runtime)
    }
}
