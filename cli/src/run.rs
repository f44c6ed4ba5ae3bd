//! `urhip run`: sets up the environment, then becomes the program.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::{self, Command, ExitCode};

use anyhow::Result;
use urhip_settings::{EXPECTED_GPU_VARIABLE, STATS_VARIABLE, TRACE_VARIABLE};

use crate::check::{self, CheckedRun};
use crate::libraries::{CXX_RUNTIME, Loaded, variable};
use crate::output::Files;
use crate::product::{CUDA_ADAPTER, HIP_ADAPTER, PRELOAD, Product, VIRTUAL_GPU};
use crate::staging::Staging;
use crate::{architectures, doctor, oneapi, rocm};

// The statuses of env(1), so that a failure to start is told from the program's own.
const SETUP_FAILED: u8 = 125;
const CANNOT_EXECUTE: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(clap::Args)]
pub struct Options {
    /// Run on the virtual GPU, which hides real AMD GPUs
    #[arg(long = "virtual")]
    virtual_gpu: bool,
    /// Architecture of the virtual GPU; `urhip architectures` names their cards, the default first
    #[arg(long, value_name = "NAME", requires = "virtual_gpu", ignore_case = true, value_parser = architectures::parser())]
    arch: Option<String>,
    /// Number of virtual GPUs, from 1 to 8
    #[arg(long, value_name = "N", requires = "virtual_gpu", value_parser = clap::value_parser!(u8).range(1..=8))]
    gpus: Option<u8>,
    /// Delay and interleave the virtual GPU's queues in a way chosen from this number
    #[arg(long, value_name = "N", requires = "virtual_gpu")]
    seed: Option<u64>,
    #[command(flatten)]
    check: check::Options,
    /// Write the virtual GPU's counts of packets and instructions to FILE at exit, as JSON
    #[arg(long, value_name = "FILE", requires = "virtual_gpu")]
    stats: Option<PathBuf>,
    /// Size of the sub-groups of SPIR-V kernels that require none, such as 32 for code that was written for CUDA
    #[arg(long, value_name = "N", value_parser = urhip_settings::SUB_GROUP_SIZES)]
    sub_group_size: Option<String>,
    /// Write a timeline of the queues to FILE, which Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

/// Without `--check` or `--profile`, returns only if the program could not be started.
pub fn run(options: &Options) -> ExitCode {
    let mut program = Command::new(&options.program[0]);
    program.args(&options.program[1..]);
    let fail = |error: anyhow::Error| {
        eprintln!("urhip: {error:#}");
        SETUP_FAILED.into()
    };
    let error = match prepare(&mut program, options) {
        Err(error) => return fail(error),
        Ok(None) => program.exec(),
        Ok(Some(checked)) => match check::supervise(&mut program) {
            Ok(ending) => return checked.finish(ending).unwrap_or_else(fail),
            Err(error) => error,
        },
    };
    eprintln!("urhip: cannot run {}: {error}", options.program[0].display());
    if error.kind() == ErrorKind::NotFound { NOT_FOUND } else { CANNOT_EXECUTE }.into()
}

fn prepare(program: &mut Command, options: &Options) -> Result<Option<CheckedRun>> {
    let product = Product::locate()?;
    let staging = Staging::open()?;
    let mut files = Files::of(program);
    let has_nvidia = !options.virtual_gpu && Loaded::open("libcuda.so.1").is_ok();
    offer_adapters(program, &product.adapter()?, &staging, has_nvidia)?;

    // The user's own come first: a sanitizer's runtime insists on that.
    let mut preloads = Vec::from_iter(variable("LD_PRELOAD"));
    if let Some(runtime) = rocm::supply_hip(program, &product, options.virtual_gpu)? {
        preloads.push(staging.link(&runtime, CXX_RUNTIME)?.into());
    }
    oneapi::supply_runtime(program, &product, &staging)?;
    // Without it, the adapter finds SYCL libraries as it does when it is merely installed.
    if let Ok(watcher) = product.preload() {
        preloads.push(staging.link(&watcher, PRELOAD)?.into());
    }
    let mut checked = None;
    if options.virtual_gpu {
        let library = staging.link(&product.virtual_gpu()?, VIRTUAL_GPU)?;
        checked = CheckedRun::prepare(&options.check, program, &library, &staging, &mut files)?;
        preloads.push(library.into());
        configure_virtual_gpu(program, options);
    }
    program.env("LD_PRELOAD", preloads.join(OsStr::new(":")));
    if let Some(size) = &options.sub_group_size {
        program.env(urhip_settings::SUB_GROUP_SIZE_VARIABLE, size);
    }
    // A program that links AddressSanitizer refuses to start behind any preloaded library, though ours hide nothing
    // from it. The user's own options come later, and so win.
    let sanitizer =
        Vec::from_iter(["verify_asan_link_order=0".into()].into_iter().chain(variable("ASAN_OPTIONS")));
    program.env("ASAN_OPTIONS", sanitizer.join(OsStr::new(":")));

    name_output(program, &mut files, ("--stats", STATS_VARIABLE), options.stats.as_deref())?;
    name_output(program, &mut files, ("--trace", TRACE_VARIABLE), options.trace.as_deref())?;
    files.empty_at_start(program, if checked.is_some() { process::id() } else { parent_id() });
    program.env_remove(EXPECTED_GPU_VARIABLE);
    if !options.virtual_gpu {
        expect_gpu(program, has_nvidia);
    }
    Ok(checked)
}

/// Passes an option's file on in its variable. A file that the user has named in that variable is only checked.
fn name_output(
    program: &mut Command,
    files: &mut Files,
    (option, name): (&str, &str),
    given: Option<&Path>,
) -> Result<()> {
    if let Some(path) = given {
        program.env(name, files.output(option, path)?);
    } else if let Some(Ok(Some(path))) = variable(name).map(|value| urhip_settings::file(&value)) {
        files.reserve(name, &path)?;
    }
    Ok(())
}

/// With no GPU, a SYCL program may take the CPU in silence. To ask a driver here would add its start-up to every run,
/// so where there may be a GPU, the adapter is told to speak up if it finds none.
fn expect_gpu(program: &mut Command, has_nvidia: bool) {
    match (doctor::why_no_amd_gpu(), has_nvidia) {
        (Some(cause), false) => {
            eprintln!("urhip: found no AMD GPU, so the program may run on the CPU: {cause}")
        }
        (Some(_), true) => _ = program.env(EXPECTED_GPU_VARIABLE, "NVIDIA"),
        (None, false) => _ = program.env(EXPECTED_GPU_VARIABLE, "AMD"),
        // Neither adapter can know that the other has none.
        (None, true) => {}
    }
}

/// The loader searches these folders and then its usual places, so the other back ends stay.
fn offer_adapters(program: &mut Command, adapter: &Path, staging: &Staging, nvidia: bool) -> Result<()> {
    let folder_of = |mut staged: PathBuf| {
        staged.pop();
        staged.into_os_string()
    };
    let mut folders = vec![folder_of(staging.link(adapter, HIP_ADAPTER)?)];
    folders.extend(variable("UR_ADAPTERS_SEARCH_PATH"));
    if nvidia {
        folders.push(folder_of(staging.copy(adapter, CUDA_ADAPTER)?));
    }
    program.env("UR_ADAPTERS_SEARCH_PATH", folders.join(OsStr::new(",")));
    Ok(())
}

fn configure_virtual_gpu(program: &mut Command, options: &Options) {
    // A cached block is never freed, which would hide a use after free from the virtual GPU's checks.
    if variable("URHIP_CACHE_MB").is_none() {
        program.env("URHIP_CACHE_MB", "0");
    }
    if let Some(arch) = &options.arch {
        program.env("URHIP_VIRTUAL_ARCH", arch);
    }
    if let Some(gpus) = options.gpus {
        program.env("URHIP_VIRTUAL_GPUS", gpus.to_string());
    }
    if let Some(seed) = options.seed {
        program.env("URHIP_VIRTUAL_SEED", seed.to_string());
    }
}
