//! What this crate needs of the adapter.

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::path::Path;
use std::ptr::NonNull;

use crate::region::Rows;

/// Why a call could not be run. libsycl reports it as it does any command's failure.
#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    OutOfDeviceMemory,
    OutOfHostMemory,
    /// A math library refused the call, or there is none that can compute it.
    Library,
    /// One of the adapter's own errors, by its code.
    Adapter(u32),
}

impl Failure {
    pub fn of_library(message: impl Into<String>) -> Self {
        Self { kind: FailureKind::Library, message: message.into() }
    }
}

pub type Result<T = ()> = std::result::Result<T, Failure>;

/// Who can read some memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    Device,
    /// Host or shared USM.
    Both,
    /// Memory that the GPU's driver does not know.
    Host,
}

pub trait Process: Sync {
    /// Fails, with the reason, if the bytes start in an allocation and run past its end.
    fn memory(&self, bytes: Range<usize>) -> std::result::Result<Memory, String>;

    /// The file and the major version of the HIP in use.
    fn hip(&self) -> (&Path, i32);

    /// One of the public functions for the CPU of a oneMKL that is loaded and can run them.
    fn cpu_function(&self, name: &CStr) -> Option<NonNull<c_void>>;

    /// A routine is computed on the host, for this reason.
    fn note_host_path(&self, reason: &str);
}

/// A loaded library, which is never unloaded.
pub trait Library: Sync {
    /// The definition in it, or in a library that it links.
    fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>>;
}

/// Device memory, which is freed when it is dropped.
pub trait Allocation: Send {
    fn address(&self) -> usize;
}

/// The stream that a call runs on. Its GPU is current.
pub trait Stream {
    /// The `hipStream_t`.
    fn native(&self) -> usize;

    /// Counts the process's GPUs from 0.
    fn gpu(&self) -> usize;

    /// Such as `gfx90a`.
    fn processor(&self) -> Result<String>;

    /// Whether a call may use the workspace of an earlier one. A tool that watches memory would see a race in that.
    fn may_reuse_workspaces(&self) -> bool;

    /// Queues a copy between rows of the same width and count.
    ///
    /// # Safety
    /// Both sides must be valid until it is done.
    unsafe fn copy(&self, to: Rows, from: Rows) -> Result;

    /// # Safety
    /// The rows are device memory that may be written.
    unsafe fn fill(&self, rows: Rows, pattern: &[u8]) -> Result;

    fn wait(&self) -> Result;

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Allocation>>;

    /// Drops something once all work that has been queued is done, without waiting for that.
    fn retire(&self, resource: Box<dyn Send>);

    /// Makes an attempt. If that runs out of memory, frees what the adapter has cached, and makes it again.
    fn reclaiming(&self, attempt: &mut dyn FnMut() -> Result) -> Result;
}

impl dyn Stream + '_ {
    /// Reads memory once the stream's earlier work is done.
    ///
    /// # Safety
    /// There must be as many bytes at `address` as there are in `values`, and any bytes must be a valid `T`.
    pub(crate) unsafe fn read<T: Copy>(&self, address: usize, values: &mut [T]) -> Result {
        let bytes = size_of_val(values);
        self.wait()?;
        // SAFETY: the caller vouches for the source, and `values` is borrowed until the copy is done.
        let copied = unsafe {
            self.copy(Rows::flat(values.as_mut_ptr().expose_provenance(), bytes), Rows::flat(address, bytes))
        };
        copied.and(self.wait())
    }
}
