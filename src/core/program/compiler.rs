//! The one compiler of the process: the comgr that belongs to its HIP, and the user's cache.

use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use urhip_compiler::{BuildOptions, Cache, Compiled, Compiler, Executable, Source, Task};
use urhip_settings::SUB_GROUP_SIZE_VARIABLE;
use urhip_spirv::Target;

use crate::core::device::{Device, DeviceRef};
use crate::core::trace;
use crate::error::{Error, Result, error};
use crate::hip::{Attribute, Driver};
use crate::log::{self, Level};
use crate::settings;

/// What starts the compiler: the adapter's own file, and comgr with its libraries.
fn tools(driver: &Driver) -> Result<&'static Compiler> {
    static TOOLS: OnceLock<Result<Compiler>> = OnceLock::new();
    let find = || {
        let settings = &settings::get().compiler;
        let libraries = driver.compiler_libraries(settings.comgr.as_deref())?;
        let executable = Executable::library(driver.adapter_path()?);
        Ok(Compiler::new(executable, &libraries, settings))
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
        let settings = &settings::get().compiler;
        let folder = settings.kernel_folder()?;
        let complain = |cause: &_| {
            log::write(Level::Warning, format_args!("no kernel is cached in {}: {cause}", folder.display()))
        };
        Cache::open(folder.clone(), settings.cache_bytes).inspect_err(complain).ok()
    };
    CACHE.get_or_init(open).as_ref()
}

pub fn build_failure(cause: impl std::fmt::Display) -> Error {
    error!(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE, "{cause}")
}

pub fn takes_spirv(driver: &Driver) -> bool {
    settings::get().takes_spirv && tools(driver).is_ok()
}

pub(super) fn target(device: &Device) -> Result<Target> {
    let (wave_size, (hip, _)) = (device.gpu.attribute(Attribute::WarpSize)?, device.gpu.driver.version);
    let ordinary = settings::get().compiler.target(&device.processor()?, wave_size, hip);
    Ok(Target {
        sub_group_size: chosen_sub_group_size(wave_size).unwrap_or(wave_size),
        has_host_calls: device.gpu.attribute(Attribute::HostNativeAtomics)? != 0,
        ..ordinary
    })
}

/// The user's, if waves of this size can hold it.
fn chosen_sub_group_size(wave_size: u32) -> Option<u32> {
    static COMPLAINT: Once = Once::new();
    let size = settings::get().compiler.sub_group_size?;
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
    note(subject, compiled, [translation_time, start.elapsed()])
}

/// Compiles on several cores, and gives the code of all that did not fail. While that is held, [`compile`] finds it.
/// Each task comes with its subject and the time of its translation.
pub(super) fn compile_all(
    driver: &Driver,
    tasks: impl Iterator<Item = ((String, Duration), Task)>,
) -> Result<Vec<Arc<[u8]>>> {
    let mut codes = Vec::new();
    tools(driver)?.compile_all(tasks, cache(), |(subject, translation_time), compiled, time| {
        codes.extend(note(&subject, compiled, [translation_time, time]).ok())
    });
    Ok(codes)
}

/// Tells the log and the timeline of a compile that has just ended. The times are those of translating and of the rest.
fn note(
    subject: &str,
    compiled: std::result::Result<Compiled, urhip_compiler::Error>,
    times: [Duration; 2],
) -> Result<Arc<[u8]>> {
    let compiled = compiled.map_err(|cause| {
        trace::compile(subject, "failed", times[1]);
        let failure = build_failure(format_args!("cannot compile {subject}: {cause}"));
        if cause.is_temporary() { failure.temporary() } else { failure }
    })?;
    let how = match compiled.source {
        Source::Cache => "read from the cache",
        Source::Compiler => "compiled",
        Source::OtherProgram => "compiled by another process",
    };
    if compiled.source != Source::Cache {
        trace::compile(subject, how, times[1]);
    }
    let [translated, rest] = times.map(|time| time.as_secs_f64() * 1e3);
    log::write(
        Level::Info,
        format_args!("{subject}: translated in {translated:.2} ms, {how} in {rest:.2} ms"),
    );
    Ok(compiled.code_object)
}

/// Makes a code object of an object file.
pub(super) fn link(device: DeviceRef, object: &[u8]) -> Result<Arc<[u8]>> {
    compile(device, "an object file", object, &BuildOptions::default(), Duration::ZERO)
}
