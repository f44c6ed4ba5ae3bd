//! One range of addresses that GPUs can be allowed to touch.

use std::any::Any;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

use super::mapping::Mapping;
use crate::agent::{GpuSet, Pool};

/// How a region came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// From a memory pool.
    Allocation,
    /// The program's own memory, locked. These alone may overlap.
    Locked,
    /// The program's own memory, made accessible through its SVM attributes.
    Managed,
    /// Physical memory mapped into a reservation.
    Mapped,
    /// Another process's allocation.
    Imported,
    /// A loaded code object with its variables.
    Code,
    /// Our queues, signals and descriptors.
    Runtime,
}

pub struct Region {
    pub start: u64,
    pub size: u64,
    /// Where the bytes are in this process.
    pub host: u64,
    pub kind: Kind,
    pub pool: Pool,
    readers: AtomicU8,
    writers: AtomicU8,
    /// Another mapping of the same bytes, for the GPU to use while a check has closed the first to the host.
    pub(super) alias: OnceLock<Mapping>,
    pub(super) backing: Box<dyn Any + Send + Sync>,
}

impl Region {
    /// A region that no GPU may touch yet.
    ///
    /// # Safety
    /// `size` bytes at `host` must stay readable and writable for as long as `backing` lives or, for the
    /// program's own memory, for as long as the program lets GPUs use it.
    pub unsafe fn new(
        start: u64,
        size: u64,
        host: u64,
        kind: Kind,
        pool: Pool,
        backing: impl Any + Send + Sync,
    ) -> Self {
        Self {
            start,
            size,
            host,
            kind,
            pool,
            readers: 0.into(),
            writers: 0.into(),
            alias: OnceLock::new(),
            backing: Box::new(backing),
        }
    }

    pub fn end(&self) -> u64 {
        self.start + self.size
    }

    pub fn contains(&self, address: u64) -> bool {
        (self.start..self.end()).contains(&address)
    }

    pub fn host_address(&self, address: u64) -> u64 {
        self.alias.get().map_or(self.host, |alias| alias.start) + (address - self.start)
    }

    pub fn allow(&self, gpus: GpuSet) {
        self.set_access(gpus, true, true);
    }

    pub fn set_access(&self, gpus: GpuSet, read: bool, write: bool) {
        for (set, allowed) in [(&self.readers, read), (&self.writers, write)] {
            if allowed {
                set.fetch_or(gpus.0, SeqCst);
            } else {
                set.fetch_and(!gpus.0, SeqCst);
            }
        }
    }

    /// Whether any of `gpus` may read.
    pub fn readable(&self, gpus: GpuSet) -> bool {
        self.readers.load(SeqCst) & gpus.0 != 0
    }

    /// Whether any of `gpus` may write.
    pub fn writable(&self, gpus: GpuSet) -> bool {
        self.writers.load(SeqCst) & gpus.0 != 0
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) {
        assert!(offset + bytes.len() as u64 <= self.size);
        // SAFETY: the range is inside the region.
        unsafe { std::ptr::copy(bytes.as_ptr(), (self.host + offset) as *mut u8, bytes.len()) };
    }
}
