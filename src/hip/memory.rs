//! The driver's allocations, and what it knows of a pointer.

use super::types::IpcHandle;
use super::{Address, Attribute, Driver, Gpu, MemoryKind, Span, Stream};
use crate::error::{Result, ensure};

const PORTABLE_AND_MAPPED: u32 = 1 | 2;
pub(super) const ATTACH_GLOBAL: u32 = 1;
pub(super) const LAZY_PEER_ACCESS: u32 = 1;
const THE_HOST: i32 = -1;

pub struct Allocation {
    gpu: &'static Gpu,
    kind: MemoryKind,
    span: Span,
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
                MemoryKind::Device | MemoryKind::MultiMapped => {
                    gpu.driver.allocate_device(&mut address, size)
                }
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
        // SAFETY: the bytes are ours.
        Ok(Self { gpu, kind, span: unsafe { Span::new(address, size) } })
    }

    /// Takes over one of the application's allocations, to free it.
    ///
    /// # Safety
    /// The span is a whole allocation of the driver's, which nobody else will free.
    pub unsafe fn adopt(gpu: &'static Gpu, kind: MemoryKind, span: Span) -> Self {
        Self { gpu, kind, span }
    }

    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    pub fn span(&self) -> Span {
        self.span
    }
}

impl Drop for Allocation {
    /// Blocks: HIP waits for every stream of the GPU first.
    fn drop(&mut self) {
        // SAFETY: the allocation is ours.
        let _ = self.gpu.enter().and_then(|_entered| unsafe {
            match self.kind {
                MemoryKind::Device | MemoryKind::MultiMapped | MemoryKind::Managed => {
                    self.gpu.driver.free_device(self.span.address())
                }
                MemoryKind::Pinned | MemoryKind::Pageable => self.gpu.driver.free_host(self.span.address()),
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
        self.vendor.backend().classify(self, address)
    }
}

impl Gpu {
    /// The whole of the driver's allocation that holds `address`.
    pub fn allocation_around(&self, address: Address) -> Result<std::ops::Range<Address>> {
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

    /// Gives advice on managed memory, about the host or else about this GPU.
    pub fn advise(&self, span: Span, advice: Advice, about_host: bool) -> Result {
        if !self.facts().has_coarse_grain_advice
            && matches!(advice, Advice::SetCoarseGrain | Advice::ClearCoarseGrain)
        {
            return Ok(());
        }
        let _entered = self.enter()?;
        let device = if about_host { THE_HOST } else { self.ordinal };
        // SAFETY: the driver checks the range, and advice changes no contents.
        unsafe { self.driver.advise(span.address(), span.len(), advice as i32, device) }
    }

    /// A handle with which another process can open the allocation that starts at `address`.
    pub fn export_memory(&self, address: Address) -> Result<IpcHandle> {
        let (_entered, mut handle) = (self.enter()?, IpcHandle([0; _]));
        // SAFETY: the driver checks the address, and writes one handle.
        unsafe { self.driver.ipc_export(&mut handle, address) }?;
        Ok(handle)
    }

    pub fn pin(&self, span: Span) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the range is the caller's, who keeps it mapped until it is unpinned.
        unsafe { self.driver.host_register(span.address(), span.len(), PORTABLE_AND_MAPPED) }
    }

    pub fn unpin(&self, span: Span) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the driver checks that the address was pinned.
        unsafe { self.driver.host_unregister(span.address()) }
    }
}

/// Another process's allocation, open in this one.
pub struct IpcMapping {
    gpu: &'static Gpu,
    address: Address,
}

impl IpcMapping {
    pub fn open(gpu: &'static Gpu, handle: IpcHandle) -> Result<Self> {
        let (_entered, mut address) = (gpu.enter()?, 0);
        // SAFETY: the driver checks the handle, and writes one address.
        unsafe { gpu.driver.ipc_open(&mut address, handle, LAZY_PEER_ACCESS) }?;
        Ok(Self { gpu, address })
    }

    pub fn address(&self) -> Address {
        self.address
    }

    pub fn close(self) -> Result {
        let _entered = self.gpu.enter()?;
        // SAFETY: the address was opened, and its owner has waited for the work that used it.
        unsafe { self.gpu.driver.ipc_close(self.address) }
    }
}

impl Stream {
    /// Moves managed memory to the host, or else to this stream's GPU.
    pub fn prefetch(&self, span: Span, to_host: bool) -> Result {
        let device = if to_host { THE_HOST } else { self.gpu.ordinal };
        // SAFETY: the driver checks the range, and a prefetch changes no contents.
        unsafe { self.gpu.driver.prefetch(span.address(), span.len(), device, self.raw) }
    }
}
