//! The driver's allocations, and what it knows of a pointer.

use std::ops::Range;

use super::types::{HipPointerAttributes, IpcHandle};
use super::{Address, Attribute, Driver, Gpu, Stream, Vendor};
use crate::error::{Result, ensure};

const PORTABLE_AND_MAPPED: u32 = 1 | 2;
pub(super) const ATTACH_GLOBAL: u32 = 1;
pub(super) const LAZY_PEER_ACCESS: u32 = 1;
const THE_HOST: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MemoryKind {
    Device,
    /// Device memory that runs from one virtual mapping into the next. HIP 6 takes it only for a plain copy.
    Joined,
    Pinned,
    Managed,
    /// Ordinary host memory, of which the driver knows nothing.
    Pageable,
}

pub struct Allocation {
    gpu: &'static Gpu,
    pub kind: MemoryKind,
    pub address: Address,
    pub size: usize,
}

impl Allocation {
    /// Every allocation is aligned to at least this.
    pub const ALIGNMENT: usize = 256;

    pub fn new(gpu: &'static Gpu, kind: MemoryKind, size: usize) -> Result<Self> {
        let _entered = gpu.enter()?;
        let mut address = 0;
        // SAFETY: each call writes one address.
        unsafe {
            match kind {
                MemoryKind::Device | MemoryKind::Joined => gpu.driver.allocate_device(&mut address, size),
                MemoryKind::Managed => gpu.driver.allocate_managed(&mut address, size, ATTACH_GLOBAL),
                MemoryKind::Pinned | MemoryKind::Pageable => gpu
                    .driver
                    .allocate_host(&mut address, size, PORTABLE_AND_MAPPED)
                    .map_err(|cause| match cause.code() {
                        ur_sys::UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY => {
                            cause.with_code(ur_sys::UR_RESULT_ERROR_OUT_OF_HOST_MEMORY)
                        }
                        _ => cause,
                    }),
            }
        }?;
        ensure!(
            address != 0,
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            "the driver gave no memory for {size} bytes"
        );
        Ok(Self { gpu, kind, address, size })
    }

    /// Takes over one of the application's allocations, to free it.
    pub fn adopt(gpu: &'static Gpu, kind: MemoryKind, range: Range<Address>) -> Self {
        Self { gpu, kind, address: range.start, size: range.len() }
    }
}

impl Drop for Allocation {
    /// Blocks: HIP waits for every stream of the GPU first.
    fn drop(&mut self) {
        // SAFETY: the allocation is ours.
        let _ = self.gpu.enter().and_then(|_entered| unsafe {
            match self.kind {
                MemoryKind::Device | MemoryKind::Joined | MemoryKind::Managed => {
                    self.gpu.driver.free_device(self.address)
                }
                MemoryKind::Pinned | MemoryKind::Pageable => self.gpu.driver.free_host(self.address),
            }
        });
    }
}

/// Numbered as both drivers do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    SetReadMostly = 1,
    ClearReadMostly = 2,
    SetPreferredLocation = 3,
    ClearPreferredLocation = 4,
    SetAccessedBy = 5,
    ClearAccessedBy = 6,
    SetCoarseGrain = 100,
    ClearCoarseGrain = 101,
}

impl Driver {
    /// What kind of memory a pointer that is none of ours points to, and on which GPU.
    pub fn classify(&self, address: Address) -> (MemoryKind, i32) {
        let (mut memory_type, mut managed, mut device) = (0u32, 0u32, 0i32);
        // Some versions answer plain host memory with an error, which leaves the zeros above.
        // SAFETY: each attribute is written to a variable of its own type.
        unsafe {
            match self.vendor {
                Vendor::Amd => {
                    let mut found = HipPointerAttributes::default();
                    // Registered memory that the GPU knows by another address is of no use to our kernels.
                    if self.hip_pointer_attributes(&mut found, address).is_ok()
                        && (found.memory_type != 1 || found.device_pointer == address)
                    {
                        (memory_type, managed, device) =
                            (found.memory_type, found.is_managed as u32, found.device);
                    }
                }
                Vendor::Nvidia => {
                    let values =
                        [(&raw mut memory_type).cast(), (&raw mut managed).cast(), (&raw mut device).cast()];
                    let _ = self.cuda_pointer_attributes(3, [2, 8, 9].as_ptr(), values.as_ptr(), address);
                }
            }
        }
        let kind = match memory_type {
            _ if managed != 0 => MemoryKind::Managed,
            1 => MemoryKind::Pinned,
            2 => MemoryKind::Device,
            _ => MemoryKind::Pageable,
        };
        (kind, device)
    }
}

impl Gpu {
    /// The whole of the driver's allocation that holds `address`.
    pub fn allocation_around(&self, address: Address) -> Result<Range<Address>> {
        let _entered = self.enter()?;
        let (mut base, mut size) = (0, 0);
        // SAFETY: the call writes an address and a size.
        unsafe { self.driver.address_range(&mut base, &mut size, address) }?;
        Ok(base..base + size)
    }

    /// Whether managed memory moves at all. Where it does not, the drivers refuse hints about it.
    pub fn migrates_memory(&self) -> Result<bool> {
        Ok(self.has(Attribute::ManagedMemory)? && self.has(Attribute::ConcurrentManagedAccess)?)
    }

    /// HIP waits for a prefetch, and so for the stream.
    pub fn prefetch_stalls(&self) -> bool {
        self.vendor() == Vendor::Amd
    }

    /// Gives advice on managed memory, about the host or else about this GPU.
    pub fn advise(&self, range: Range<Address>, advice: Advice, about_host: bool) -> Result {
        if self.vendor() == Vendor::Nvidia
            && matches!(advice, Advice::SetCoarseGrain | Advice::ClearCoarseGrain)
        {
            return Ok(());
        }
        let _entered = self.enter()?;
        let device = if about_host { THE_HOST } else { self.ordinal };
        // SAFETY: the driver checks the range, and advice changes no contents.
        unsafe { self.driver.advise(range.start, range.len(), advice as i32, device) }
    }

    /// A handle with which another process can open the allocation that starts at `address`.
    pub fn export_memory(&self, address: Address) -> Result<IpcHandle> {
        let (_entered, mut handle) = (self.enter()?, IpcHandle([0; _]));
        // SAFETY: the driver checks the address, and writes one handle.
        unsafe { self.driver.ipc_export(&mut handle, address) }?;
        Ok(handle)
    }

    pub fn open_memory(&self, handle: IpcHandle) -> Result<Address> {
        let (_entered, mut address) = (self.enter()?, 0);
        // SAFETY: the driver checks the handle, and writes one address.
        unsafe { self.driver.ipc_open(&mut address, handle, LAZY_PEER_ACCESS) }?;
        Ok(address)
    }

    pub fn close_memory(&self, address: Address) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the driver checks that the address was opened.
        unsafe { self.driver.ipc_close(address) }
    }

    pub fn pin(&self, range: Range<Address>) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the range is the caller's, who keeps it mapped until it is unpinned.
        unsafe { self.driver.host_register(range.start, range.len(), PORTABLE_AND_MAPPED) }
    }

    pub fn unpin(&self, address: Address) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the driver checks that the address was pinned.
        unsafe { self.driver.host_unregister(address) }
    }
}

impl Stream {
    /// Moves managed memory to the host, or else to this stream's GPU.
    pub fn prefetch(&self, range: Range<Address>, to_host: bool) -> Result {
        let device = if to_host { THE_HOST } else { self.gpu.ordinal };
        // SAFETY: the driver checks the range, and a prefetch changes no contents.
        unsafe { self.gpu.driver.prefetch(range.start, range.len(), device, self.raw) }
    }
}
