//! One GPU: what it is, and making it the thread's current device for the length of a call.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::driver::{Device, until_nul};
use super::handles::{ContextHandle, StreamHandle};
use super::{Attribute, Driver, Facts, NativeHandle, Priority, StreamCounts, Vendor, status};
use crate::error::{Result, error};
use crate::rare::rarely;

pub struct Gpu {
    device: Device,
    in_use: AtomicBool,
    reaches_every_peer: OnceLock<bool>,
}

impl Deref for Gpu {
    type Target = Device;

    #[inline(always)]
    fn deref(&self) -> &Device {
        &self.device
    }
}

/// Puts the thread's current device back as the application had it.
#[derive(Default)]
pub struct Entered {
    previous: Option<(&'static Driver, ContextHandle)>,
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((driver, previous)) = self.previous {
            restore(driver, previous);
        }
    }
}

#[cold]
fn restore(driver: &Driver, context: ContextHandle) {
    // SAFETY: it was current on this thread when the call began.
    let _ = unsafe { driver.vendor.backend().make_current(driver, context) };
}

impl Gpu {
    pub(super) fn new(driver: &'static Driver, ordinal: i32) -> Self {
        Self {
            device: Device::new(driver, ordinal),
            in_use: AtomicBool::new(false),
            reaches_every_peer: OnceLock::new(),
        }
    }

    pub fn vendor(&self) -> Vendor {
        self.driver.vendor
    }

    pub fn facts(&self) -> &'static Facts {
        self.vendor().facts()
    }

    /// Whether the application has a queue or anything else on this GPU.
    pub fn is_in_use(&self) -> bool {
        self.in_use.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub fn note_use(&self) {
        if rarely(!self.is_in_use()) {
            self.in_use.store(true, Ordering::Relaxed);
        }
    }

    /// Calls the application's code while this GPU is current, and makes it current again afterwards.
    pub fn keeping_current(&self, function: impl FnOnce()) {
        function();
        if let Ok(mut entered) = self.enter() {
            entered.previous = None;
        }
    }

    /// Makes this GPU current. The driver is asked each time, because libraries change it behind our back.
    #[inline(always)]
    pub fn enter(&self) -> Result<Entered> {
        self.note_use();
        Ok(Entered { previous: self.vendor().enter(self)?.map(|previous| (self.driver, previous)) })
    }

    /// What native code calls this GPU's context.
    pub fn native_context(&self) -> Result<usize> {
        self.vendor().backend().native_context(self).map(|context| context.0)
    }

    /// Whether `native` is this GPU's context. One that does not exist yet is not made in order to tell.
    pub fn has_context(&self, native: usize) -> bool {
        self.vendor().backend().has_context(self)
            && self.native_context().is_ok_and(|context| context == native)
    }

    /// Whether one of the application's streams is this GPU's.
    pub fn has_stream(&self, stream: NativeHandle) -> Result<bool> {
        // SAFETY: the application's handle is live.
        unsafe { self.vendor().backend().has_stream(self, StreamHandle(stream.value())) }
    }

    pub fn name(&self) -> Result<String> {
        let mut text = [0; 256];
        // SAFETY: the call writes at most the length that it is given.
        unsafe { self.driver.device_name(text.as_mut_ptr(), 255, self.ordinal) }?;
        Ok(until_nul(&text))
    }

    pub fn pci_address(&self) -> Result<String> {
        let mut text = [0; 32];
        // SAFETY: the call writes at most the length that it is given.
        unsafe { self.driver.device_pci_address(text.as_mut_ptr(), 31, self.ordinal) }?;
        Ok(until_nul(&text))
    }

    pub fn uuid(&self) -> Result<[u8; 16]> {
        let mut uuid = [0; 16];
        // SAFETY: the call writes 16 bytes.
        unsafe { self.driver.device_uuid(&mut uuid, self.ordinal) }?;
        Ok(uuid)
    }

    /// The name that compilers use, with any feature suffixes: `gfx90a:sramecc+:xnack-` or `sm_90`.
    pub fn architecture(&self) -> Result<String> {
        self.vendor().backend().architecture(self)
    }

    /// The text from which libsycl works out the architecture.
    pub fn device_version(&self) -> Result<String> {
        self.vendor().backend().device_version(self)
    }

    /// The most work-groups in each dimension of a launch.
    pub fn max_groups(&self) -> Result<[usize; 3]> {
        let read = |attribute| self.attribute(attribute).map(|count| count as usize);
        let reported = [read(Attribute::MaxGridX)?, read(Attribute::MaxGridY)?, read(Attribute::MaxGridZ)?];
        self.vendor().backend().max_groups(self, reported)
    }

    /// The model's number on the PCI bus, or 0 if the driver does not tell it.
    pub fn device_id(&self) -> Result<u32> {
        self.vendor().backend().device_id(self)
    }

    pub fn converts_bfloat16(&self) -> Result<bool> {
        self.vendor().backend().converts_bfloat16(self)
    }

    pub fn total_memory(&self) -> Result<usize> {
        let mut bytes = 0;
        // SAFETY: the call writes one size.
        unsafe { self.driver.device_memory(&mut bytes, self.ordinal) }?;
        Ok(bytes)
    }

    pub fn free_memory(&self) -> Result<usize> {
        let _entered = self.enter()?;
        let (mut free, mut total) = (0, 0);
        // SAFETY: the call writes two sizes.
        unsafe { self.driver.memory_info(&mut free, &mut total) }?;
        Ok(free)
    }

    /// Waits for all of the process's work on this GPU, other libraries' too.
    pub fn synchronize(&self) -> Result {
        let _entered = self.enter()?;
        // SAFETY: the call takes nothing.
        unsafe { self.driver.device_synchronize() }
    }

    /// Whether one more stream would get a hardware queue to itself. Streams that share one hold each other up.
    pub fn has_free_hardware_queue(&self, counts: StreamCounts, priority: Priority) -> bool {
        self.vendor().backend().has_free_hardware_queue(self.driver, counts, priority)
    }

    /// Whether this GPU can reach `peer`'s memory, and whether with atomics.
    pub fn peer_support(&self, peer: &Self) -> Result<[bool; 2]> {
        let mut support = [false; 2];
        if self.ordinal != peer.ordinal {
            for (supported, attribute) in support.iter_mut().zip(self.facts().peer_attributes) {
                let mut value = 0;
                // SAFETY: the call writes one integer.
                unsafe { self.driver.peer_attribute(&mut value, attribute, self.ordinal, peer.ordinal) }?;
                *supported = value != 0;
            }
        }
        Ok(support)
    }

    pub(super) fn reaches_every_peer(&self) -> bool {
        let reaches = |ordinal| {
            ordinal == self.ordinal
                || matches!(self.peer_support(&Self::new(self.driver, ordinal)), Ok([true, _]))
        };
        *self.reaches_every_peer.get_or_init(|| (0..self.driver.gpu_count).all(reaches))
    }

    pub fn set_peer_access(&self, peer: &Self, enabled: bool) -> Result {
        let _entered = self.enter()?;
        self.vendor().backend().set_peer_access(self, peer, enabled).map_err(|cause| match cause.native() {
            status::PEER_ACCESS_ALREADY_ENABLED | status::PEER_ACCESS_NOT_ENABLED => {
                error!(UR_RESULT_ERROR_INVALID_OPERATION, "{cause}")
            }
            _ => cause,
        })
    }
}
