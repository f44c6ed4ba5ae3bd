//! What the math routines ask of the stream that they run on.

use ur_sys::*;
use urhip_math::{Failure, FailureKind, Rows};

use crate::core::device::DeviceRef;
use crate::core::memory::{Work, usm};
use crate::core::observation;
use crate::core::platform::Platform;
use crate::error::{Error, Result, error};
use crate::hip::{self, Allocation, MemoryKind, Span};

pub struct QueueStream<'a> {
    stream: &'a hip::Stream,
    device: DeviceRef,
}

fn failure_of(cause: Error) -> Failure {
    Failure { kind: FailureKind::Adapter(cause.code()), message: cause.to_string() }
}

pub fn error_of(Failure { kind, message }: Failure) -> Error {
    let code = match kind {
        FailureKind::OutOfDeviceMemory => UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        FailureKind::OutOfHostMemory => UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        FailureKind::Library => UR_RESULT_ERROR_ADAPTER_SPECIFIC,
        FailureKind::Adapter(code) => code,
    };
    Error::new(code, message)
}

impl<'a> QueueStream<'a> {
    pub fn new(stream: &'a hip::Stream) -> Result<Self> {
        let device = Platform::device(stream.gpu.ordinal as usize);
        Ok(Self {
            stream,
            device: device.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_DEVICE, "the stream has no GPU"))?,
        })
    }

    fn issue(&self, work: Result<Work>) -> urhip_math::Result {
        work.and_then(|work| self.device.reclaiming(|| work.operation.issue(self.stream))).map_err(failure_of)
    }
}

/// # Safety
/// As [`Span::new`].
unsafe fn span_of(rows: Rows) -> Span {
    // SAFETY: the caller vouches for the rows.
    unsafe { Span::new(rows.address, (rows.count - 1) * rows.pitch + rows.width) }
}

struct Scratch(Allocation);

impl urhip_math::Allocation for Scratch {
    fn address(&self) -> usize {
        self.0.span().address()
    }
}

impl urhip_math::Stream for QueueStream<'_> {
    fn native(&self) -> usize {
        self.stream.native()
    }

    fn gpu(&self) -> usize {
        self.device.ordinal()
    }

    fn processor(&self) -> urhip_math::Result<String> {
        self.device.processor().map_err(failure_of)
    }

    fn may_reuse_workspaces(&self) -> bool {
        !observation::is_on()
    }

    unsafe fn copy(&self, to: Rows, from: Rows) -> urhip_math::Result {
        // SAFETY: the caller vouches for both sides.
        let [to_side, from_side] = [to, from].map(|rows| (unsafe { span_of(rows) }, rows.pitch));
        self.issue(usm::copy(to_side, from_side, [to.width, to.count]))
    }

    unsafe fn fill(&self, rows: Rows, pattern: &[u8]) -> urhip_math::Result {
        // SAFETY: the caller vouches for the rows.
        self.issue(usm::fill(unsafe { span_of(rows) }, rows.pitch, [rows.width, rows.count], pattern))
    }

    fn wait(&self) -> urhip_math::Result {
        self.stream.synchronize().map_err(failure_of)
    }

    fn allocate(&self, bytes: usize) -> urhip_math::Result<Box<dyn urhip_math::Allocation>> {
        let allocation =
            self.device.reclaiming(|| Allocation::new(self.device.gpu, MemoryKind::Device, bytes));
        Ok(Box::new(Scratch(allocation.map_err(failure_of)?)))
    }

    fn retire(&self, resource: Box<dyn Send>) {
        self.device.retire(resource);
    }

    fn reclaiming(&self, attempt: &mut dyn FnMut() -> urhip_math::Result) -> urhip_math::Result {
        self.device.reclaiming(|| attempt().map_err(error_of)).map_err(failure_of)
    }
}
