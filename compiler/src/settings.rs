//! The environment variables that decide how kernels are compiled. The adapter and `urhip compile` both read them
//! here, so that each finds what the other has cached.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;
use std::{env, thread};

use urhip_settings::{
    SUB_GROUP_SIZE_VARIABLE as SUB_GROUP_SIZE, SUB_GROUP_SIZES, bytes, duration, file, switch,
};
use urhip_spirv::{AtomicMemory, Target};

const KERNEL_CACHE: &str = "URHIP_KERNEL_CACHE_MB";
const TIME_LIMIT: &str = "URHIP_COMPILE_SECONDS";
const JOBS: &str = "URHIP_COMPILE_JOBS";
const COMGR: &str = "URHIP_COMGR";
const DEVICE_ATOMICS: &str = "URHIP_DEVICE_ATOMICS";
/// LLVM may take a gigabyte for a large kernel, and a node may run many programs.
const MOST_JOBS_BY_DEFAULT: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// urhip's folder among the user's caches.
    pub cache_folder: Option<PathBuf>,
    /// How much of the disk compiled kernels may take.
    pub cache_bytes: u64,
    /// How long the compiler may take for one kernel.
    pub time_limit: Duration,
    /// How many kernels a program may compile at once.
    pub jobs: Option<usize>,
    pub comgr: Option<PathBuf>,
    /// For kernels that require none.
    pub sub_group_size: Option<u32>,
    /// The user promises that atomics act only on the memory of the GPU that runs them.
    pub has_only_device_atomics: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cache_folder: urhip_settings::cache_folder(|name| env::var_os(name)),
            cache_bytes: 1 << 30,
            time_limit: Duration::from_secs(600),
            jobs: None,
            comgr: None,
            sub_group_size: None,
            has_only_device_atomics: false,
        }
    }
}

impl Settings {
    pub const NAMES: [&str; 6] = [KERNEL_CACHE, TIME_LIMIT, JOBS, COMGR, SUB_GROUP_SIZE, DEVICE_ATOMICS];

    /// Takes the value of one of [`Self::NAMES`]. An error says what was expected.
    pub fn set(&mut self, name: &str, value: &OsStr) -> Result<(), String> {
        let Some(text) = &urhip_settings::text(value) else { return Ok(()) };
        match name {
            KERNEL_CACHE => self.cache_bytes = bytes(text)?,
            TIME_LIMIT => self.time_limit = duration(text)?,
            JOBS => {
                self.jobs =
                    Some(text.parse().ok().filter(|jobs| *jobs > 0).ok_or("expected a number from 1")?)
            }
            // The program may change its folder before the first compile.
            COMGR => self.comgr = file(value)?.and_then(|path| std::path::absolute(path).ok()),
            SUB_GROUP_SIZE if SUB_GROUP_SIZES.contains(&&**text) => self.sub_group_size = text.parse().ok(),
            SUB_GROUP_SIZE if urhip_settings::is_off(text) => self.sub_group_size = None,
            SUB_GROUP_SIZE => return Err("expected 8, 16, 32 or 64".into()),
            DEVICE_ATOMICS => self.has_only_device_atomics = switch(text)?,
            _ => {}
        }
        Ok(())
    }

    /// The cores that count are those which the program may run on.
    pub fn jobs(&self) -> usize {
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        self.jobs.unwrap_or_else(|| cores().min(MOST_JOBS_BY_DEFAULT))
    }

    /// None if the cache is off.
    pub fn kernel_folder(&self) -> Option<PathBuf> {
        Some(self.cache_folder.as_ref().filter(|_| self.cache_bytes > 0)?.join("kernels"))
    }

    /// A GPU in an ordinary machine, under the HIP of this major version.
    pub fn target(&self, processor: &str, wave_size: u32, hip: i32) -> Target {
        // A release of ROCm comes with this LLVM, and distributions build it with the same or a later one.
        let llvm = if hip >= 7 && self.comgr.is_none() { 20 } else { Target::OLDEST_LLVM };
        let sub_group_size = self.sub_group_size.filter(|size| *size <= wave_size).unwrap_or(wave_size);
        Target { sub_group_size, llvm, ..Target::new(processor, wave_size) }
    }

    /// What is known of every launch's atomics.
    pub fn atomic_memory(&self) -> AtomicMemory {
        if self.has_only_device_atomics { AtomicMemory::AllOnDevice } else { AtomicMemory::Any }
    }
}
