//! The GPUs' address space, and the memory behind it.
//!
//! Host memory is where its address says. Device memory is not: its addresses are reserved but inaccessible,
//! so that the host faults on them as it does on hardware, and its bytes lie elsewhere.

mod alias;
mod arena;
mod checked;
pub mod ipc;
mod mapping;
pub mod pages;
mod region;
mod reservations;
mod space;
mod svm;
mod vmem;

use std::ops::Range;
use std::sync::Arc;

use urhip_interpreter::POISON;

pub use mapping::{PAGE, is_mapped, next_munmap};
pub use region::{Kind, Region};
pub use space::{BadCopy, Space};

use self::arena::Heap;
use crate::agent::{Agent, GpuSet, Pool, PoolKind};
use crate::settings::Settings;
use crate::status::{Result, Status, require};

/// Under a seed, this much of each device allocation starts as `POISON`: hardware does not promise zeros.
/// The rest is left alone, since a page costs the host's memory once it is touched.
const POISONED_BYTES: u64 = 64 << 20;

pub struct Memory {
    pub space: Space,
    pub svm: pages::Attributes,
    pub vmem: reservations::VirtualMemory,
    /// By node.
    heaps: Vec<Arc<Heap>>,
    poison: bool,
}

impl Memory {
    pub fn new(settings: &Settings) -> Self {
        // SAFETY: `sysconf` has no preconditions.
        let host_bytes = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as u64 * PAGE;
        let gpus = (0..settings.gpus).map(|gpu| Heap::new(Agent::Gpu(gpu), settings.memory));
        Self {
            space: Space::default(),
            svm: pages::Attributes::default(),
            vmem: reservations::VirtualMemory::default(),
            heaps: [Heap::new(Agent::Cpu, host_bytes)].into_iter().chain(gpus).map(Arc::new).collect(),
            poison: settings.seed.is_some(),
        }
    }

    pub fn heap(&self, owner: Agent) -> &Arc<Heap> {
        &self.heaps[owner.node() as usize]
    }

    /// Whether `range` reaches into device addresses, which are mapped but which the host cannot touch.
    pub fn is_device_only(&self, range: Range<u64>) -> bool {
        self.heaps.iter().any(|heap| heap.is_device_only(&range))
            || self.space.overlapping(range).iter().any(|region| region.host != region.start)
    }

    /// Whether all of `region` is kept coherent with the host while kernels run.
    pub fn is_fine_grained(&self, region: &Region) -> bool {
        match region.kind {
            Kind::Managed => {
                self.svm.common(&(region.start..region.end()), |page| page.coarse_grained) == Some(false)
            }
            _ => region.pool.kind != PoolKind::Coarse,
        }
    }

    /// Zeroed, unless it is poisoned.
    pub fn allocate(&self, pool: Pool, size: u64, kind: Kind) -> Result<Arc<Region>> {
        require(size > 0, Status::INVALID_ARGUMENT)?;
        require(pool.kind != PoolKind::Group, Status::INVALID_ALLOCATION)?;
        let block = self.heap(pool.owner).allocate(size)?;
        // SAFETY: the block owns `size` bytes at its host address.
        let region = unsafe { Region::new(block.address(), size, block.host(), kind, pool, block) };
        region.allow(if kind == Kind::Runtime { GpuSet::ALL } else { GpuSet::of([pool.owner]) });
        if self.poison && kind == Kind::Allocation && pool.owner != Agent::Cpu {
            let page = POISON.to_le_bytes().repeat(PAGE as usize / 4);
            for offset in (0..size.min(POISONED_BYTES)).step_by(page.len()) {
                region.write(offset, &page[..(size - offset).min(PAGE) as usize]);
            }
        }
        Ok(self.space.insert(region))
    }
}
