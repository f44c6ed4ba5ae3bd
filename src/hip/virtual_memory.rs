//! Ranges of addresses, and the physical memory that is mapped into them.

use super::handles::PhysicalHandle;
use super::types::{AccessDescriptor, PhysicalProperties};
use super::{Address, Gpu, Span};
use crate::error::Result;

pub(super) const PINNED: u32 = 1;
pub(super) const ON_DEVICE: i32 = 1;

/// Numbered as both drivers do.
#[derive(Clone, Copy)]
pub enum Access {
    None = 0,
    Read = 1,
    ReadWrite = 3,
}

pub struct Physical {
    gpu: &'static Gpu,
    raw: PhysicalHandle,
}

impl Physical {
    pub fn new(gpu: &'static Gpu, size: usize) -> Result<Self> {
        let (_entered, mut raw) = (gpu.enter()?, PhysicalHandle::default());
        // SAFETY: the call reads the properties and writes one handle.
        unsafe { gpu.driver.physical_create(&mut raw, size, &gpu.physical_properties(), 0) }?;
        Ok(Self { gpu, raw })
    }

    pub fn map(&self, span: Span, offset: usize) -> Result {
        let _entered = self.gpu.enter()?;
        // SAFETY: the span is reserved, and nothing is mapped in it.
        unsafe { self.gpu.driver.map(span.address(), span.len(), offset, self.raw, 0) }
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and nothing maps it.
        let _ = self.gpu.enter().and_then(|_entered| unsafe { self.gpu.driver.physical_release(self.raw) });
    }
}

impl Gpu {
    fn physical_properties(&self) -> PhysicalProperties {
        PhysicalProperties {
            kind: PINNED,
            location: [ON_DEVICE, self.ordinal],
            ..PhysicalProperties::default()
        }
    }

    /// The unit of virtual memory's addresses and sizes: the least, or the one that is fastest.
    pub fn granularity(&self, recommended: bool) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the call reads the properties and writes one size.
        unsafe { self.driver.granularity(&mut bytes, &self.physical_properties(), recommended.into()) }?;
        Ok(bytes)
    }

    /// Reserves addresses, at `wanted` if that is not 0 and they are free.
    pub fn reserve(&self, wanted: Address, size: usize) -> Result<Span> {
        let (_entered, mut address) = (self.enter()?, 0);
        // SAFETY: the call writes one address.
        unsafe { self.driver.address_reserve(&mut address, size, 0, wanted, 0) }?;
        // SAFETY: the addresses are ours.
        Ok(unsafe { Span::new(address, size) })
    }

    pub fn unreserve(&self, span: Span) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the range was reserved, and nothing is mapped in it.
        unsafe { self.driver.address_free(span.address(), span.len()) }
    }

    pub fn unmap(&self, span: Span) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the range is one mapping, which no work uses.
        unsafe { self.driver.unmap(span.address(), span.len()) }
    }

    /// Sets what this GPU may do with one mapping.
    pub fn set_access(&self, span: Span, access: Access) -> Result {
        let _entered = self.enter()?;
        let descriptor = AccessDescriptor { location: [ON_DEVICE, self.ordinal], flags: access as u32 };
        // SAFETY: the range is mapped, and the call reads one descriptor.
        unsafe { self.driver.set_access(span.address(), span.len(), &descriptor, 1) }
    }
}
