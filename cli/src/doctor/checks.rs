//! The chain of checks, in the order in which a SYCL program meets its links.
//! A check is left out when one that it rests on has failed, so that each failure shown is a cause.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use ur_sys::{UR_DEVICE_INFO_NAME, UR_DEVICE_INFO_VERSION, ur_device_handle_t};

use super::exercise::{KERNEL_SOURCE, exercise};
use super::loader::{Layout, Loader};
use super::report::{Entry, Failure, Gpu, Journal, Outcome};
use super::{Options, access, advice, comgr, hip, math};
use crate::flags;
use crate::libraries::{Loaded, find_loaded, variable};
use crate::oneapi::{LOADER, loader_folder};
use crate::product::{HIP_ADAPTER, Product, is_our_adapter};

const SELECTOR: &str = "ONEAPI_DEVICE_SELECTOR";
const FORCE_LOAD: &str = "UR_ADAPTERS_FORCE_LOAD";
const SUPPORTED: &str = "use oneAPI 2025.2 to 2026.2";

pub fn run_all(options: &Options, journal: &mut Journal) -> Result<()> {
    let product = Product::locate()?;
    // The loader goes first, as in a program: it decides which libstdc++ HIP gets.
    let loader = journal.check("oneAPI", || open_loader(options.prefix.as_deref(), &product));
    let loader = loader.and_then(|loader| journal.check("adapter", || find_adapter(loader)));
    let hip = journal.check("HIP", hip::check);
    let device_files = journal.check("device files", || access::check_device_files(&options.device_files));
    let (Some(hip), Some(())) = (hip, device_files) else { return Ok(()) };
    let visible = journal.check("visibility", || access::check_visibility(&hip, &options.device_files));
    let (Some(mut loader), Some(())) = (loader, visible) else { return Ok(()) };
    let Some(gpus) = journal.check("devices", || list_gpus(&mut loader)) else { return Ok(()) };

    gpus.iter().for_each(|(_, gpu)| journal.write(Entry::Gpu(gpu.clone())));
    let architectures = BTreeSet::from_iter(gpus.iter().map(|(_, gpu)| gpu.architecture.as_str()));
    let architectures = Vec::from_iter(architectures);
    let is_ready = journal.advise("ahead of time", advice::ahead_of_time(&architectures, &product));
    let flags = flags::for_targets(if is_ready { &architectures } else { &[flags::SPIRV] }, &product)?;
    journal.write(Entry::CompileCommand(format!("icpx -O2 {flags} app.cpp")));

    let mut properties = crate::gpus::list(&hip.library)?;
    properties.retain(|gpu| architectures.contains(&gpu.architecture()));
    journal.advise("shared memory", advice::shared_memory(&properties, access::is_virtual()));
    journal.advise("PCIe atomics", advice::pcie_atomics(&properties, access::is_virtual()));
    journal.advise("math libraries", math::libraries(&hip, &architectures));

    let Some(()) = journal.check("TMPDIR", check_scratch_folder) else { return Ok(()) };
    let kinds =
        architectures.iter().filter_map(|name| properties.iter().find(|gpu| gpu.architecture() == *name));
    let time_limit = Duration::from_secs(options.timeout.into());
    let by_comgr =
        journal.check("comgr", || comgr::check(&hip.library.path(), &Vec::from_iter(kinds), time_limit));
    let hiprtc = if hip.version < urhip_rocm::OLDEST_HIPRTC {
        let cause =
            "this HIP's hiprtc may end the process, so it is not used, and fills of long patterns are slower";
        journal.advise("hiprtc", Err(Failure::new(cause, "install ROCm 6.2 or later")));
        None
    } else {
        journal.check("hiprtc", || hip.runtime_compiler())
    };
    for (index, (device, gpu)) in gpus.iter().enumerate() {
        let by_comgr = by_comgr.iter().flatten().find(|(architecture, _)| *architecture == gpu.architecture);
        let kernel = || match &hiprtc {
            Some(hiprtc) => hiprtc.compile(KERNEL_SOURCE, &gpu.architecture),
            None => by_comgr.map(|(_, code_object)| code_object.clone()).context("no kernel was compiled"),
        };
        if hiprtc.is_some() || by_comgr.is_some() {
            journal.check(&format!("GPU {index}"), || try_gpu(&loader, *device, gpu, kernel()));
        }
    }
    Ok(())
}

fn open_loader(prefix: Option<&Path>, product: &Product) -> Outcome<Loader> {
    let folder = loader_folder(prefix, product).map_err(|error| {
        Failure::new(
            error,
            "source oneAPI's setvars.sh, or `pip install intel-sycl-rt`, or name it with --prefix",
        )
    })?;
    let library = Loaded::open(folder.join(LOADER)).map_err(|error| {
        let cause = format!("the loader in {} does not load: {error}", folder.display());
        Failure::new(cause, "source oneAPI's setvars.sh, or reinstall its runtime")
    })?;
    let layout = Layout::of(&library).ok_or_else(|| {
        Failure::new(
            format!("the loader in {} is older than 2025.2, so the adapter declines it", folder.display()),
            SUPPORTED,
        )
    })?;
    Ok((Loader::new(library, layout), format!("{} layout, in {}", layout.name(), folder.display())))
}

fn find_adapter(loader: Loader) -> Outcome<Loader> {
    let started = loader.start();
    let Some(path) = find_loaded("libur_adapter_hip") else {
        return Err(explain_missing_adapter(&loader.folder()));
    };
    if !std::fs::read(&path).is_ok_and(|library| is_our_adapter(&library)) {
        let cure = "use `urhip run`, or replace it with `urhip install --force`";
        return Err(Failure::new(format!("the loader opens {}, which is not urhip's", path.display()), cure));
    }
    started.map_err(|error| {
        Failure::new(error, "run again with UR_LOG_LOADER=level:debug to see which adapter fails")
    })?;
    Ok((loader, format!("the loader opens {}", path.canonicalize().unwrap_or(path).display())))
}

fn explain_missing_adapter(loader_folder: &Path) -> Failure {
    if let Some(forced) = variable(FORCE_LOAD) {
        return Failure::new(
            format!("{FORCE_LOAD}={forced:?} leaves the adapter out"),
            format!("unset {FORCE_LOAD}"),
        );
    }
    let searched = variable("UR_ADAPTERS_SEARCH_PATH").unwrap_or_default().to_string_lossy().into_owned();
    let on_library_path = variable("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = (searched.split_terminator(',').map(PathBuf::from))
        .chain(std::env::split_paths(&on_library_path))
        .chain([loader_folder.into()]);
    let install = format!("`urhip install --prefix {}`", quoted(loader_folder));
    let Some(file) = folders.map(|folder| folder.join(HIP_ADAPTER)).find(|file| file.exists()) else {
        let cause = format!("the loader finds no {HIP_ADAPTER}");
        return Failure::new(cause, format!("run {install}, or start programs with `urhip run --`"));
    };
    match (Loaded::open(&file), variable(SELECTOR)) {
        (Err(error), _) => Failure::new(
            format!("{} does not load: {error}", file.display()),
            format!("remove it and run {install}, or start programs with `urhip run --`"),
        ),
        (Ok(_), Some(_)) => hidden_by_selector(),
        (Ok(_), None) => Failure::new(
            format!("the loader passes over {}", file.display()),
            "separate the folders in UR_ADAPTERS_SEARCH_PATH with single commas, and keep colons out of them",
        ),
    }
}

fn hidden_by_selector() -> Failure {
    let cause = format!("{SELECTOR}={:?} selects no AMD GPU", variable(SELECTOR).unwrap_or_default());
    Failure::new(cause, format!("unset {SELECTOR}, or set it to 'hip:*'"))
}

fn list_gpus(loader: &mut Loader) -> Outcome<Vec<(ur_device_handle_t, Gpu)>> {
    let cure = format!("{SUPPORTED} or a newer urhip; UR_LOG_HIP=level:debug gives the adapter's reason");
    let (devices, total) = loader.hip_devices().map_err(|error| Failure::new(error, &cure))?;
    if total == 0 {
        return Err(Failure::new("HIP shows a GPU, but the adapter declines this loader or this HIP", cure));
    }
    if devices.is_empty() {
        return Err(hidden_by_selector());
    }
    let describe = |device| {
        // SAFETY: the device is this loader's, and strings answer both queries.
        let [name, architecture] = [UR_DEVICE_INFO_NAME, UR_DEVICE_INFO_VERSION]
            .map(|query| unsafe { loader.device_text(device, query) });
        Ok((device, Gpu { name: name?, architecture: architecture? }))
    };
    let gpus: Vec<_> = devices
        .into_iter()
        .map(describe)
        .collect::<Result<_>>()
        .map_err(|error| Failure::new(error, cure))?;
    let detail = format!("SYCL programs see {} of the adapter's {total}", gpus.len());
    Ok((gpus, detail))
}

/// HIP compiles its own copy kernels there, and reports a failure as being out of memory.
fn check_scratch_folder() -> Outcome<()> {
    let folder = std::env::temp_dir();
    match tempfile::tempfile_in(&folder) {
        Ok(_) => Ok(((), format!("{} is writable", folder.display()))),
        Err(error) => Err(Failure::new(
            format!(
                "HIP compiles its copy kernels in {}, which is not writable: {}",
                folder.display(),
                error.kind()
            ),
            "set TMPDIR to a folder that you can write in",
        )),
    }
}

fn try_gpu(
    loader: &Loader,
    device: ur_device_handle_t,
    gpu: &Gpu,
    code_object: Result<Vec<u8>>,
) -> Outcome<()> {
    let title = &gpu.name;
    let code_object = code_object.map_err(|error| {
        Failure::new(
            error.context(title.clone()),
            "install a ROCm that supports this GPU, with its own comgr",
        )
    })?;
    // SAFETY: the device is this loader's.
    unsafe { exercise(loader, device, &code_object) }.map_err(|error| {
        let cure = "check with rocm-smi that the GPU is healthy and has free memory; AMD_LOG_LEVEL=3 shows HIP's calls";
        Failure::new(error.context(title.clone()), cure)
    })?;
    Ok(((), format!("{title} ran a copy, a barrier and a kernel")))
}

/// As a shell would want it.
fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_quote(&path).expect("a path holds no NUL").into_owned()
}
