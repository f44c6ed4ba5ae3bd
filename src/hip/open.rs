//! Opens the vendor's library, and finds what goes with it.

use std::path::{Path, PathBuf};

use super::symbols::Symbols;
use super::{Driver, Gpu, Vendor, process, temporary};
use crate::error::{Result, error};

impl Driver {
    pub fn open(vendor: Vendor) -> Result<&'static Self> {
        let (opened, version) = vendor.backend().open()?;
        let (symbols, mut gpu_count, mut number) = (Symbols::load(&opened, vendor), 0, 0);
        // SAFETY: the first call takes flags that must be 0, and the others write one integer.
        unsafe {
            symbols.init(0)?;
            symbols.get_device_count(&mut gpu_count)?;
            symbols.get_version(&mut number)?;
        }
        let graphs = vendor.backend().graph_facts(number, &opened.path);
        let (has_host_tasks, undelivered) = Default::default();
        temporary::replace_if_unusable();
        process::watch();
        Ok(Box::leak(Box::new(Self { symbols, version, graphs, gpu_count, has_host_tasks, undelivered })))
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
