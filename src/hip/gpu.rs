//! One GPU: what it is, and making it the thread's current device for the length of a call.

use std::env;
use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::builtin::Builtins;
use super::symbols::Raw;
use super::types::HipDeviceProperties;
use super::{Attribute, Driver, Vendor, status};
use crate::error::{Result, error};
use crate::rare::rarely;

pub struct Gpu {
    pub driver: &'static Driver,
    pub ordinal: i32,
    /// NVIDIA's primary context. Retaining it puts the process on the GPU, so that waits for first use.
    context: OnceLock<Raw>,
    in_use: AtomicBool,
    reaches_every_peer: OnceLock<bool>,
    pub(super) builtins: OnceLock<Option<Builtins>>,
}

/// Puts the thread's current device back as the application had it.
#[derive(Default)]
pub struct Entered {
    previous: Option<(&'static Driver, Raw)>,
}

impl Drop for Entered {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some((driver, previous)) = self.previous {
            driver.restore(previous);
        }
    }
}

impl Driver {
    #[cold]
    fn restore(&self, device: Raw) {
        let _ = self.make_current(device);
    }

    /// Takes a device's number on AMD, and a context on NVIDIA.
    #[cold]
    fn make_current(&self, device: Raw) -> Result {
        // SAFETY: it is one of our GPUs, or was current on this thread when the call began.
        unsafe {
            match self.vendor {
                Vendor::Amd => self.set_device(device as i32),
                Vendor::Nvidia => self.set_context(device),
            }
        }
    }
}

impl Gpu {
    pub(super) fn new(driver: &'static Driver, ordinal: i32) -> Self {
        Self {
            driver,
            ordinal,
            context: OnceLock::new(),
            in_use: AtomicBool::new(false),
            reaches_every_peer: OnceLock::new(),
            builtins: OnceLock::new(),
        }
    }

    pub fn vendor(&self) -> Vendor {
        self.driver.vendor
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
        let driver = self.driver;
        let mut previous = None;
        self.note_use();
        // SAFETY: the getters write one value.
        unsafe {
            match driver.vendor {
                Vendor::Amd if driver.gpu_count == 1 => {}
                Vendor::Amd => {
                    let mut current = 0;
                    driver.get_device(&mut current)?;
                    if current != self.ordinal {
                        driver.make_current(self.ordinal as Raw)?;
                        previous = Some(current as Raw);
                    }
                }
                Vendor::Nvidia => {
                    let (mut current, context) = (0, self.context()?);
                    driver.get_context(&mut current)?;
                    if current != context {
                        driver.make_current(context)?;
                        // To CUDA's runtime, no context means device 0's primary one.
                        previous = (current != 0 || self.ordinal != 0).then_some(current);
                    }
                }
            }
        }
        Ok(Entered { previous: previous.map(|previous| (driver, previous)) })
    }

    #[inline]
    fn context(&self) -> Result<Raw> {
        let Some(context) = self.context.get() else { return self.retain_context() };
        Ok(*context)
    }

    #[cold]
    fn retain_context(&self) -> Result<Raw> {
        let mut context = 0;
        // SAFETY: the call writes one handle.
        unsafe { self.driver.retain_primary_context(&mut context, self.ordinal) }?;
        Ok(*self.context.get_or_init(|| context))
    }

    /// What native code calls this GPU's context. HIP's contexts are mere names for devices, so there it is the
    /// device's number plus one, which is never null.
    pub fn native_context(&self) -> Result<usize> {
        match self.vendor() {
            Vendor::Amd => Ok(self.ordinal as usize + 1),
            Vendor::Nvidia => self.context(),
        }
    }

    /// Whether `native` is this GPU's context. One that does not exist yet is not made in order to tell.
    pub fn has_context(&self, native: usize) -> bool {
        let (mut flags, mut active) = (0, 0);
        // SAFETY: the call writes two integers.
        let exists = self.vendor() == Vendor::Amd
            || unsafe { self.driver.context_state(self.ordinal, &mut flags, &mut active) }.is_ok()
                && active != 0;
        exists && self.native_context().is_ok_and(|context| context == native)
    }

    /// Whether one of the application's streams is this GPU's.
    pub fn has_stream(&self, stream: Raw) -> Result<bool> {
        let (mut device, mut context) = (0, 0);
        // SAFETY: the stream is taken on trust, and each call writes one value.
        unsafe {
            match self.vendor() {
                Vendor::Amd => {
                    self.driver.stream_device(stream, &mut device).map(|()| device == self.ordinal)
                }
                Vendor::Nvidia => {
                    self.driver.stream_context(stream, &mut context).map(|()| self.has_context(context))
                }
            }
        }
    }

    /// An attribute's value. One that this driver is too old to know reads as 0.
    pub fn attribute(&self, attribute: Attribute) -> Result<u32> {
        let (mut value, number) = (0, attribute.number(self.vendor()));
        if number < 0 {
            return Ok(0);
        }
        // SAFETY: the call writes one integer.
        match unsafe { self.driver.device_attribute(&mut value, number, self.ordinal) } {
            Err(cause) if cause.native() == status::INVALID_VALUE => Ok(0),
            outcome => outcome.map(|()| value as u32),
        }
    }

    pub fn has(&self, attribute: Attribute) -> Result<bool> {
        Ok(self.attribute(attribute)? != 0)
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
        if self.vendor() == Vendor::Nvidia {
            let (major, minor) =
                (self.attribute(Attribute::ComputeMajor)?, self.attribute(Attribute::ComputeMinor)?);
            return Ok(format!("sm_{major}{minor}"));
        }
        let mut properties = HipDeviceProperties { before: [0; _], architecture: [0; _], after: [0; _] };
        // SAFETY: the struct has the size that this version of the function fills.
        unsafe { self.driver.device_properties(&mut properties, self.ordinal) }?;
        Ok(until_nul(&properties.architecture))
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

    /// Whether so many streams of each priority must share hardware queues, and so can hold each other up.
    pub fn streams_share_hardware(&self, [low, normal, high]: [usize; 3]) -> bool {
        let (variable, default) =
            self.vendor().pick(("GPU_MAX_HW_QUEUES", 4), ("CUDA_DEVICE_MAX_CONNECTIONS", 8));
        let queues = env::var(variable).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(default);
        match self.vendor() {
            // HIP makes its default stream for graphs and mappings, among others. From 7.17 it has no priorities.
            Vendor::Amd if self.driver.version < (7, 17) => low.max(normal + 1).max(high) > queues,
            Vendor::Amd => low + normal + 1 + high > queues,
            Vendor::Nvidia => low + normal + high > queues,
        }
    }

    /// Whether this GPU can reach `peer`'s memory, and whether with atomics.
    pub fn peer_support(&self, peer: &Self) -> Result<[bool; 2]> {
        let mut support = [false; 2];
        if self.ordinal != peer.ordinal {
            for (supported, attribute) in support.iter_mut().zip(self.vendor().pick([1, 2], [2, 3])) {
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
        // SAFETY: the calls take another GPU's number or context.
        let outcome = unsafe {
            match (self.vendor(), enabled) {
                (Vendor::Amd, true) => self.driver.enable_peer_device(peer.ordinal, 0),
                (Vendor::Amd, false) => self.driver.disable_peer_device(peer.ordinal),
                (Vendor::Nvidia, true) => self.driver.enable_peer_context(peer.context()?, 0),
                (Vendor::Nvidia, false) => self.driver.disable_peer_context(peer.context()?),
            }
        };
        outcome.map_err(|cause| match cause.native() {
            status::PEER_ACCESS_ALREADY_ENABLED | status::PEER_ACCESS_NOT_ENABLED => {
                error!(UR_RESULT_ERROR_INVALID_OPERATION, "{cause}")
            }
            _ => cause,
        })
    }
}

fn until_nul(text: &[u8]) -> String {
    CStr::from_bytes_until_nul(text).unwrap_or_default().to_string_lossy().into_owned()
}
