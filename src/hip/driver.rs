//! The vendor's library and its devices, as the vendors' own code sees them.

use std::ops::{Deref, Range};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::handles::ContextHandle;
use super::symbols::Symbols;
use super::{Address, Attribute, GraphFacts, Span, status};
use crate::error::{Result, ensure};

/// The vendor's library, open and initialised. It is never closed: HIP does not survive that.
pub struct Driver {
    pub(super) symbols: Symbols,
    /// Major and minor.
    pub version: (i32, i32),
    pub graphs: GraphFacts,
    pub(super) gpu_count: i32,
    /// Queued work may now write to any pageable memory, so a copy must not read that early.
    pub(super) has_host_tasks: AtomicBool,
    /// The pageable memory that queued downloads have yet to write.
    pub(super) undelivered: Mutex<Vec<Range<Address>>>,
}

impl Driver {
    /// HIP 6 cuts a dynamic stack to 16 KiB in silence, and the kernel then writes past it. Later versions refuse
    /// what they cannot give.
    pub fn check_dynamic_stack(&self, bytes: u32) -> Result {
        const LIMIT: u32 = 16 << 10;
        ensure!(
            bytes <= LIMIT || self.version >= (7, 0),
            UR_RESULT_ERROR_ADAPTER_SPECIFIC,
            "the kernel needs a stack of at least {bytes} bytes for each work-item, and HIP 6 gives {LIMIT} to one \
             whose calls the compiler cannot bound: avoid recursion, build with -O1 or more, or use ROCm 7"
        );
        Ok(())
    }

    /// Whether work that has been queued may still write to this pageable memory.
    pub(super) fn may_write_later(&self, span: Span) -> bool {
        let overlaps = |other: &Range<Address>| other.start < span.range().end && span.address() < other.end;
        self.has_host_tasks.load(Ordering::Relaxed) || self.undelivered.lock().iter().any(overlaps)
    }
}

impl Deref for Driver {
    type Target = Symbols;

    #[inline(always)]
    fn deref(&self) -> &Symbols {
        &self.symbols
    }
}

pub struct Device {
    pub driver: &'static Driver,
    pub ordinal: i32,
    /// The driver's context, where it has such a thing.
    pub(super) context: OnceLock<ContextHandle>,
    /// libsycl asks for some of them again for every launch.
    attributes: Box<[OnceLock<u32>]>,
}

impl Device {
    pub(super) fn new(driver: &'static Driver, ordinal: i32) -> Self {
        let attributes = Attribute::ALL.iter().map(|_| OnceLock::new()).collect();
        Self { driver, ordinal, context: OnceLock::new(), attributes }
    }

    /// An attribute's value. One that this driver is too old to know reads as 0.
    pub fn attribute(&self, attribute: Attribute) -> Result<u32> {
        let known = &self.attributes[attribute as usize];
        if let Some(value) = known.get() {
            return Ok(*value);
        }
        let value = self.numbered_attribute(attribute.number(self.driver.vendor))?;
        Ok(*known.get_or_init(|| value))
    }

    pub(super) fn numbered_attribute(&self, number: i32) -> Result<u32> {
        let mut value = 0;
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
}

pub(super) fn until_nul(text: &[u8]) -> String {
    std::ffi::CStr::from_bytes_until_nul(text).unwrap_or_default().to_string_lossy().into_owned()
}
