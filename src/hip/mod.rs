//! One HIP-shaped interface over AMD's HIP and NVIDIA's driver. Every vendor quirk lives here.
//!
//! Memory is named by [`Address`]. As in HIP itself, an address is taken on trust: it comes from one of our
//! allocations, or from a caller whom UR's contract binds to keep it valid.

mod array;
mod attribute;
mod builtin;
mod code_object;
mod copy;
#[cfg(test)]
mod declarations;
mod fill;
mod gpu;
mod graph;
mod launch;
mod library;
mod memory;
mod module;
mod process;
mod status;
mod stream;
mod symbols;
mod types;
mod virtual_memory;

use std::path::PathBuf;

pub use array::{Addressing, Array, ArrayShape, Pixels, Sampling, Texture};
pub use attribute::Attribute;
pub use code_object::{CodeObject, bare_processor};
pub use copy::{Copy, Side};
pub use fill::Fill;
pub use gpu::{Entered, Gpu};
pub use graph::{Executable, Graph, Node};
pub use launch::{Launch, Values};
pub use library::is_loaded;
pub use memory::{Advice, Allocation, MemoryKind};
pub use module::{Function, FunctionAttribute, Module};
pub use process::{at_exit, host_nanoseconds, is_live};
pub use stream::{Event, EventKind, Priority, Stream, StreamKind};
pub use types::{HostFunction, IpcHandle, Prefetch, PrefetchRegion};
pub use virtual_memory::{Access, Physical};

use crate::error::{Result, ensure};
use symbols::Symbols;

pub type Address = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

impl Vendor {
    /// The loader files an adapter under the back end in its file name, so the name decides.
    pub fn of_this_library() -> Self {
        let path = library::own_path().unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("libur_adapter_cuda") { Self::Nvidia } else { Self::Amd }
    }

    pub fn pick<T>(self, amd: T, nvidia: T) -> T {
        match self {
            Self::Amd => amd,
            Self::Nvidia => nvidia,
        }
    }
}

/// The vendor's library, open and initialised. It is never closed: HIP does not survive that.
pub struct Driver {
    pub vendor: Vendor,
    /// Major and minor.
    pub version: (i32, i32),
    pub path: PathBuf,
    gpu_count: i32,
    symbols: Symbols,
}

impl Driver {
    pub fn open(vendor: Vendor) -> Result<&'static Self> {
        let (library, path) = library::open_driver(vendor)?;
        let symbols = Symbols::load(library, vendor);
        let mut driver = Self { vendor, version: (0, 0), path, gpu_count: 0, symbols };
        let mut version = 0;
        // SAFETY: the call writes one integer.
        unsafe { driver.get_version(&mut version) }?;
        driver.version = vendor
            .pick((version / 10_000_000, version / 100_000 % 100), (version / 1000, version / 10 % 100));
        let (name, oldest) = vendor.pick(("HIP", (6, 1)), ("CUDA", (12, 0)));
        ensure!(
            driver.version >= oldest,
            UR_RESULT_ERROR_UNSUPPORTED_VERSION,
            "{} is {name} {}.{}, and the adapter needs {}.{} or later",
            driver.path.display(),
            driver.version.0,
            driver.version.1,
            oldest.0,
            oldest.1
        );
        let mut count = 0;
        // SAFETY: the first call takes flags that must be 0, and the second writes one integer.
        unsafe {
            driver.init(0)?;
            driver.get_device_count(&mut count)?;
        }
        driver.gpu_count = count;
        process::watch();
        Ok(Box::leak(Box::new(driver)))
    }

    /// Lists the GPUs without putting the process on any of them.
    pub fn gpus(&'static self) -> impl Iterator<Item = &'static Gpu> {
        (0..self.gpu_count).map(move |ordinal| &*Box::leak(Box::new(Gpu::new(self, ordinal))))
    }
}
