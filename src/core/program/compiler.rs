//! The one compiler of the process: the comgr that belongs to its HIP, and the user's cache.

use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use urhip_compiler::{BuildOptions, Cache, Compiler, Executable};
use urhip_settings::SUB_GROUP_SIZE_VARIABLE;
use urhip_spirv::Target;

use crate::core::device::{Device, DeviceRef};
use crate::error::{Error, Result, error};
use crate::hip::{Attribute, Driver};
use crate::log::{self, Level};
use crate::settings;

/// What starts the compiler: the adapter's own file, and comgr with its libraries.
fn tools(driver: &Driver) -> Result<&'static Compiler> {
    static TOOLS: OnceLock<Result<Compiler>> = OnceLock::new();
    let find = || {
        let settings = &settings::get().spirv;
        let libraries = driver.compiler_libraries(settings.comgr.as_deref())?;
        let executable = Executable::library(driver.adapter_path()?);
        Ok(Compiler { executable, libraries, time_limit: settings.time_limit })
    };
    // The search waits for the dynamic linker, whose holder may be on its way here, so it is not done under the lock.
    let found = TOOLS.get().unwrap_or_else(|| {
        let found =
            find().inspect_err(|cause| log::write(Level::Info, format_args!("SPIR-V cannot run: {cause}")));
        TOOLS.get_or_init(|| found)
    });
    found.as_ref().map_err(Error::clone)
}

/// It is opened at the first compile, so that other programs leave no folder behind.
fn cache() -> Option<&'static Cache> {
    static CACHE: OnceLock<Option<Cache>> = OnceLock::new();
    let open = || {
        let settings = &settings::get().spirv;
        let folder = settings.cache_folder.as_ref().filter(|_| settings.cache_bytes > 0)?.join("kernels");
        let complain = |cause: &_| {
            log::write(Level::Warning, format_args!("no kernel is cached in {}: {cause}", folder.display()))
        };
        Cache::open(folder.clone(), settings.cache_bytes as u64).inspect_err(complain).ok()
    };
    CACHE.get_or_init(open).as_ref()
}

pub fn build_failure(cause: impl std::fmt::Display) -> Error {
    error!(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "{cause}")
}

pub fn takes_spirv(driver: &Driver) -> bool {
    settings::get().spirv.is_enabled && tools(driver).is_ok()
}

pub(super) fn target(device: &Device) -> Result<Target> {
    // A release of ROCm comes with this LLVM, and distributions build it with the same or a later one.
    let llvm = match device.gpu.driver.version {
        _ if settings::get().spirv.comgr.is_some() => Target::OLDEST_LLVM,
        (7.., _) => 20,
        _ => Target::OLDEST_LLVM,
    };
    let wave_size = device.gpu.attribute(Attribute::WarpSize)?;
    Ok(Target {
        sub_group_size: chosen_sub_group_size(wave_size).unwrap_or(wave_size),
        has_host_calls: device.gpu.attribute(Attribute::HostNativeAtomics)? != 0,
        llvm,
        ..Target::new(&device.processor()?, wave_size)
    })
}

/// The user's, if waves of this size can hold it.
fn chosen_sub_group_size(wave_size: u32) -> Option<u32> {
    static COMPLAINT: Once = Once::new();
    let size = settings::get().spirv.sub_group_size?;
    if size > wave_size {
        COMPLAINT.call_once(|| {
            settings::complain(&format!(
                "ignoring {SUB_GROUP_SIZE_VARIABLE}={size} on a GPU whose waves have {wave_size} work-items"
            ))
        });
    }
    (size <= wave_size).then_some(size)
}

/// The sizes that a SPIR-V kernel may require: libsycl refuses any that the device does not list. Programs take the
/// first for that of their kernels, so one that the user has chosen goes there.
pub fn sub_group_sizes(device: &Device) -> Result<Vec<u32>> {
    let target = target(device)?;
    let (mut sizes, chosen) = (target.sub_group_sizes(), chosen_sub_group_size(target.wave_size));
    sizes.sort_by_key(|size| Some(*size) != chosen);
    Ok(sizes)
}

/// Makes a code object of LLVM IR. `subject` and `translation_time` are for the log.
pub(super) fn compile(
    device: DeviceRef,
    subject: &str,
    input: &[u8],
    options: &BuildOptions,
    translation_time: Duration,
) -> Result<Arc<[u8]>> {
    let (start, target) = (Instant::now(), target(device)?);
    let compiled = tools(device.gpu.driver)?.compile(input, &target, options, cache());
    let compiled = compiled.map_err(|cause| {
        let failure = build_failure(format_args!("cannot compile {subject}: {cause}"));
        if cause.is_temporary() { failure.temporary() } else { failure }
    })?;
    let [translated, rest] = [translation_time, start.elapsed()].map(|time| time.as_secs_f64() * 1e3);
    let how = if compiled.was_cached { "read from the cache" } else { "compiled" };
    log::write(
        Level::Info,
        format_args!("{subject}: translated in {translated:.2} ms, {how} in {rest:.2} ms"),
    );
    Ok(compiled.code_object.into())
}

/// Makes a code object of an object file.
pub(super) fn link(device: DeviceRef, object: &[u8]) -> Result<Arc<[u8]>> {
    compile(device, "an object file", object, &BuildOptions::default(), Duration::ZERO)
}
