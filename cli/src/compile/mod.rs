//! `urhip compile`: fills the kernel cache before a program runs, and tells what each kernel takes of the GPU.

mod images;
mod memory;
mod output;
mod programs;
mod progress;
mod refusal;
mod report;
mod resources;
mod toolchain;
mod work;

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use self::output::Output;
use self::programs::Binary;
use self::report::{Kernel, Report};
use self::toolchain::Toolchain;
use crate::flags;

#[derive(clap::Args)]
pub struct Options {
    /// An architecture such as gfx90a, or several with commas between them [default: the GPUs present]
    #[arg(long, value_name = "NAME", value_parser = parse_architectures)]
    arch: Vec<flags::List>,
    /// Write each kernel's assembly and code object into this folder
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// SYCL programs and shared libraries
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

fn parse_architectures(text: &str) -> Result<flags::List> {
    let list = flags::parse_list(text)?;
    ensure!(!list.0.iter().any(|name| name == flags::SPIRV), "expected an AMD architecture, such as gfx90a");
    Ok(list)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let read =
        |path: &PathBuf| Binary::read(path).with_context(|| format!("cannot compile {}", path.display()));
    let binaries = options.files.iter().map(read).collect::<Result<Vec<_>>>()?;
    let toolchain = Toolchain::find(options.arch.iter().flat_map(|list| list.0.clone()).collect())?;
    let architectures = || toolchain.targets.iter().map(|target| &*target.processor);
    for binary in binaries.iter().filter(|binary| binary.programs.is_empty()) {
        let has_code =
            |name| binary.amd_code.iter().any(|image| !resources::of_kernels(&image.code, name).is_empty());
        if let Some(name) = architectures().find(|name| !has_code(name)) {
            anyhow::bail!(
                "cannot compile {}: it has no SPIR-V, and no code for {name}; build it with `urhip flags --arch {name},spirv`",
                binary.name
            );
        }
    }
    let output = options.output.as_ref().map(|folder| Output::create(folder, architectures())).transpose()?;

    let (mut report, keys) = work::compile(&binaries, &toolchain, output)?;
    report
        .kernels
        .iter_mut()
        .filter(|kernel| kernel.refused.is_some())
        .for_each(|kernel| kernel.output = None);
    for group in report.kernels.chunk_by_mut(Kernel::shares_table) {
        group.sort_by(|a, b| a.name.cmp(&b.name));
    }
    let lost =
        toolchain.cache.as_ref().map_or(0, |cache| keys.iter().filter(|key| !cache.holds(key)).count());
    let ok = lost == 0 && report.kernels.iter().all(|kernel| kernel.refused.is_none());
    let cache = toolchain.settings.kernel_folder().map(|folder| folder.display().to_string());
    let report = Report { ok, cache, ..report };
    let page = if options.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.page() };
    match io::stdout().write_all(page.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            return Err(error).context("cannot print the report");
        }
        _ => {}
    }
    ensure!(
        lost == 0,
        "{lost} of {} code objects are not in the cache; raise URHIP_KERNEL_CACHE_MB, here and when the program runs, or \
         set XDG_CACHE_HOME to a folder that can be written and has room",
        keys.len()
    );
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
