//! Small copies between a GPU and pageable memory, made through pinned memory of ours.
//!
//! The drivers wait for the stream in such a copy, and a graph cannot hold one. Neither is so with pinned memory.

use std::ffi::c_void;
use std::ptr;

use super::{Copy, Driver, Gpu, MemoryKind, Side, Span, Stream};
use crate::error::Result;

/// A copy that can go through pinned memory.
pub struct Bounced {
    driver: &'static Driver,
    pageable: Span,
    device: (Span, MemoryKind),
    is_upload: bool,
}

/// The second half of a download: from pinned memory to its destination.
pub struct Delivery {
    driver: &'static Driver,
    from: Span,
    to: Span,
}

fn copy_on_host(to: Span, from: Span) {
    let (source, target) =
        (ptr::with_exposed_provenance::<u8>(from.address()), ptr::with_exposed_provenance_mut(to.address()));
    // SAFETY: both are the host's memory, which their owners gave to this copy. One is our own, so they are apart.
    unsafe { ptr::copy_nonoverlapping(source, target, to.len().min(from.len())) };
}

impl Bounced {
    pub fn of(copy: &Copy, gpu: &'static Gpu) -> Option<Self> {
        let (pageable, device, is_upload) = match copy.flat()? {
            [(from, MemoryKind::Pageable), to @ (_, MemoryKind::Device)] => (from, to, true),
            [from @ (_, MemoryKind::Device), (to, MemoryKind::Pageable)] => (to, from, false),
            [from @ (_, MemoryKind::Managed), (to, MemoryKind::Pageable)]
                if gpu.quick_builtins().is_some() =>
            {
                (to, from, false)
            }
            _ => return None,
        };
        // An upload reads its source at once.
        let is_too_early = is_upload && gpu.driver.may_write_later(pageable);
        (pageable.len() > 0 && !is_too_early && copy.is_local(gpu)).then_some(Self {
            driver: gpu.driver,
            pageable,
            device,
            is_upload,
        })
    }

    /// The copy that the GPU is to make and, for a download, what must follow it. `pinned` is in no other use.
    pub fn through(self, pinned: Span) -> Result<(Copy, Option<Delivery>)> {
        let (pinned, extent) = (pinned.part(0, self.pageable.len())?, [self.pageable.len(), 1, 1]);
        let (near, far) = (Side::flat(pinned, MemoryKind::Pinned), Side::flat(self.device.0, self.device.1));
        if self.is_upload {
            copy_on_host(pinned, self.pageable);
            return Ok((Copy::new(far, near, extent)?, None));
        }
        Ok((
            Copy::new(near, far, extent)?,
            Some(Delivery { driver: self.driver, from: pinned, to: self.pageable }),
        ))
    }
}

impl Delivery {
    /// Delivers the bytes, which the GPU has finished copying.
    pub fn make(&self) {
        copy_on_host(self.to, self.from);
    }

    /// Whether a stream has yet to make any delivery.
    pub fn is_any_queued(&self) -> bool {
        !self.driver.undelivered.lock().is_empty()
    }

    /// Has one of the driver's threads deliver the bytes, when the stream gets there.
    pub fn queue_on(&self, stream: &Stream) -> Result {
        unsafe extern "C" fn deliver(queued: *mut c_void) {
            // SAFETY: it is the box below, and the driver calls once.
            unsafe { Box::from_raw(queued.cast::<Queued>()) }.0.make();
        }
        self.driver.undelivered.lock().push(self.to.range());
        let queued = Box::into_raw(Box::new(Queued(Self { ..*self })));
        // SAFETY: the function calls nothing of the driver's, and takes over the box if the call succeeds.
        unsafe { self.driver.launch_host_function(stream.raw, deliver, queued.expose_provenance()) }
            // SAFETY: the driver has refused it.
            .inspect_err(|_| drop(unsafe { Box::from_raw(queued) }))
    }
}

/// A delivery that the driver's list of undelivered memory has.
struct Queued(Delivery);

impl Drop for Queued {
    fn drop(&mut self) {
        let mut undelivered = self.0.driver.undelivered.lock();
        if let Some(index) = undelivered.iter().position(|range| *range == self.0.to.range()) {
            undelivered.swap_remove(index);
        }
    }
}
