//! What the math routines ask of the process.

use std::ffi::{CStr, c_void};
use std::ops::Range;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::{Once, OnceLock};

use urhip_math::{Library, Memory, Process};

use crate::core::memory::usm;
use crate::hip::{Driver, MemoryKind};
use crate::loaded::{self, Object, Pinned};
use crate::log::{self, Level};
use crate::settings;

/// The libraries that have oneMKL's public functions for the CPU.
const CPU_INTERFACES: [&str; 3] = ["libmkl_intel_ilp64", "libmkl_intel_lp64", "libmkl_rt"];
/// The libraries from which those choose their code when they are first called.
const CPU_KERNELS: [&str; 3] = ["libmkl_def.", "libmkl_avx2.", "libmkl_avx512."];

pub struct ThisProcess(&'static Driver);

impl ThisProcess {
    pub fn get(driver: &'static Driver) -> &'static Self {
        static PROCESS: OnceLock<ThisProcess> = OnceLock::new();
        PROCESS.get_or_init(|| Self(driver))
    }
}

/// Some wheels bundle oneMKL without its kernels for the CPU. It would end the process on finding that out.
fn has_cpu_kernels(interface: &Object) -> bool {
    let files =
        interface.path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    files
        .into_iter()
        .any(|file| CPU_KERNELS.iter().any(|name| file.file_name().to_string_lossy().starts_with(name)))
}

impl Process for ThisProcess {
    fn memory(&self, bytes: Range<usize>) -> Result<Memory, String> {
        Ok(match usm::check(bytes.start, bytes.len()).map_err(|cause| cause.to_string())? {
            MemoryKind::Device | MemoryKind::MultiMapped => Memory::Device,
            MemoryKind::Pinned | MemoryKind::Managed => Memory::Both,
            MemoryKind::Pageable => Memory::Host,
        })
    }

    fn hip(&self) -> (&Path, i32) {
        (&self.0.path, self.0.version.0)
    }

    fn cpu_function(&self, name: &CStr) -> Option<NonNull<c_void>> {
        let objects = loaded::objects();
        let is_interface =
            |object: &Object| CPU_INTERFACES.iter().any(|name| object.name().starts_with(name));
        let interface =
            Pinned::new(objects.iter().find(|object| is_interface(object) && has_cpu_kernels(object))?)?;
        let function = interface.symbol(name);
        interface.keep_for_good();
        function
    }

    fn note_host_path(&self, reason: &str) {
        static SAID: Once = Once::new();
        log::write(Level::Info, reason);
        SAID.call_once(|| {
            // Without AMD's kernel driver there is no GPU that would be faster.
            if urhip_rocm::DEVICE_FILES.iter().any(|file| Path::new(file).exists()) {
                settings::complain(&format!("{reason}. That is slow. This is said only once."));
            }
        });
    }
}

impl Library for Pinned {
    fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        self.symbol(name)
    }
}
