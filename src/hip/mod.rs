//! One HIP-shaped interface over AMD's HIP and NVIDIA's driver. What differs between them is in [`vendor`].
//!
//! Memory is named by a [`Span`], and the application's handles by a [`NativeHandle`]. Safe code can make neither.

mod array;
mod attribute;
mod builtin;
mod chain;
mod code_object;
mod copy;
#[cfg(test)]
mod declarations;
mod fill;
mod gpu;
mod graph;
mod launch;
mod memory;
mod module;
mod process;
mod span;
mod status;
mod stream;
mod symbols;
mod temporary;
mod types;
mod values;
mod vendor;
mod virtual_memory;

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

pub use array::{Addressing, Array, ArrayRef, ArrayShape, Pixels, Sampling, Texture};
pub use attribute::Attribute;
pub use chain::Chain;
pub use code_object::{CodeObject, KernelInfo, bare_processor};
pub use copy::{Copy, Side};
pub use fill::Fill;
pub use gpu::{Entered, Gpu};
pub use graph::{Executable, Graph, Node};
pub use launch::{HostTask, Launch};
pub use memory::{Advice, Allocation, IpcMapping, MemoryKind};
pub use module::{Function, FunctionAttribute, Module};
pub use process::{Unsent, at_exit, host_nanoseconds, is_live, thread_processor_time, without_sigpipe};
pub use span::{Address, NativeHandle, Span};
pub use stream::{Event, EventKind, Priority, Stream, StreamKind};
pub use types::{IpcHandle, Prefetch, PrefetchRegion};
pub use values::{ValueSlice, ValueSpace, Values};
pub use vendor::{Facts, StreamCounts, Vendor};
pub use virtual_memory::{Access, Physical};

use crate::error::{Result, error};
use symbols::Symbols;

/// The vendor's library, open and initialised. It is never closed: HIP does not survive that.
pub struct Driver {
    pub vendor: Vendor,
    /// Major and minor.
    pub version: (i32, i32),
    /// The file that was loaded.
    pub path: PathBuf,
    gpu_count: i32,
    symbols: Symbols,
    /// Queued work may now write to pageable memory, so a copy must not read that early.
    has_host_tasks: AtomicBool,
}

impl Driver {
    fn new(vendor: Vendor, opened: &urhip_rocm::Opened, version: (i32, i32)) -> Self {
        let (path, symbols) = (opened.path.clone(), Symbols::load(opened.library, vendor));
        Self { vendor, version, path, gpu_count: 0, symbols, has_host_tasks: AtomicBool::new(false) }
    }

    pub fn open(vendor: Vendor) -> Result<&'static Self> {
        let (opened, version) = vendor.backend().open()?;
        let mut driver = Self::new(vendor, &opened, version);
        let mut count = 0;
        // SAFETY: the first call takes flags that must be 0, and the second writes one integer.
        unsafe {
            driver.init(0)?;
            driver.get_device_count(&mut count)?;
        }
        driver.gpu_count = count;
        temporary::replace_if_unusable();
        process::watch();
        Ok(Box::leak(Box::new(driver)))
    }

    /// The library that compiles SPIR-V's translation, and then those that it links and that bear on the code.
    /// `chosen` is the user's own choice of the first.
    pub fn compiler_libraries(&self, chosen: Option<&Path>) -> Result<Vec<PathBuf>> {
        self.vendor.backend().compiler_libraries(self, chosen)
    }

    /// The adapter's own file, by a path that holds if the program changes its folder.
    pub fn adapter_path(&self) -> Result<PathBuf> {
        let path = crate::loaded::own_path().and_then(|path| path.canonicalize().ok());
        path.ok_or_else(|| error!(UR_RESULT_ERROR_COMPILER_NOT_AVAILABLE, "the adapter's own file is gone"))
    }

    /// Lists the GPUs without putting the process on any of them.
    pub fn gpus(&'static self) -> impl Iterator<Item = &'static Gpu> {
        (0..self.gpu_count).map(move |ordinal| &*Box::leak(Box::new(Gpu::new(self, ordinal))))
    }
}
