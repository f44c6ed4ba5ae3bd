//! Finds a oneAPI installation: its loader, and its runtime for a program that lacks it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use urhip_rocm::expand;

use crate::libraries::{executable, variable};
use crate::product::Product;
use crate::staging::{Staging, fits_in_a_list};

pub const LOADER: &str = "libur_loader.so.0";

/// The folder that holds the loader, which is also where every release looks for adapters.
pub fn loader_folder(prefix: Option<&Path>, product: &Product) -> Result<PathBuf> {
    let Some(prefix) = prefix else {
        return usual_prefixes(product).iter().find_map(|prefix| loader_under(prefix)).with_context(|| {
            format!(
                "found no {LOADER} through LD_LIBRARY_PATH, PATH, the active environment or /opt/intel/oneapi"
            )
        });
    };
    loader_under(prefix)
        .with_context(|| format!("{} holds no oneAPI: it has no lib/{LOADER}", prefix.display()))
}

/// Puts a oneAPI last on the library path, if the program needs a libsycl that the dynamic linker does not find.
/// Otherwise nothing is added, since that path would come before the program's own run path.
pub fn supply_runtime(program: &mut Command, product: &Product, staging: &Staging) -> Result<()> {
    let Some(libsycl) = missing_libsycl(program) else { return Ok(()) };
    let prefixes = usual_prefixes(product);
    let mut folders = prefixes.iter().filter_map(|prefix| loader_under(prefix));
    let Some(mut folder) = folders.find(|folder| folder.join(&libsycl).exists()) else {
        eprintln!(
            "urhip: found no oneAPI with {libsycl}; source oneAPI's setvars.sh, or `pip install intel-sycl-rt`"
        );
        return Ok(());
    };
    if !fits_in_a_list(&folder) {
        folder = staging.link(&folder, "lib")?;
    }
    let path = Vec::from_iter(variable("LD_LIBRARY_PATH").into_iter().chain([folder.into()]));
    program.env("LD_LIBRARY_PATH", path.join(OsStr::new(":")));
    Ok(())
}

/// Behind a launcher such as `mpirun` or `gdb`, the SYCL program is one of the arguments.
fn missing_libsycl(command: &Command) -> Option<String> {
    const MOST_PROGRAMS: usize = 4;
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let programs = Vec::from_iter(words.filter_map(executable).take(MOST_PROGRAMS));
    programs.first()?;
    let listing = Command::new("ldd").args(programs).env_remove("LD_PRELOAD").output().ok()?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let mut missing = listing.lines().filter_map(|line| line.trim().strip_suffix(" => not found"));
    missing.find(|name| name.starts_with("libsycl")).map(String::from)
}

/// Why the icpx on `PATH` cannot compile for AMD ahead of time, if there is one and it cannot.
pub fn icpx_without_amd() -> Option<String> {
    let icpx = executable(OsStr::new("icpx"))?;
    let prefix = icpx.parent()?.parent()?;
    // A site's wrapper script tells nothing of the compiler behind it.
    let is_compiler = prefix.join("bin/compiler/clang").exists();
    let patterns = ["lib/clc/*amdhsa.bc", "lib/clang/*/lib/amdgcn*", "lib/clang/*/lib/libclc/amdgcn*"];
    let has_amd = patterns.iter().any(|pattern| !expand(prefix, pattern).is_empty());
    (is_compiler && !has_amd).then(|| format!("{} has no built-in library for AMD", icpx.display()))
}

/// Takes a conda or Python environment, a compiler's folder, its `lib/`, or the root of Intel's installer.
fn loader_under(prefix: &Path) -> Option<PathBuf> {
    let folders = ["lib", ".", "compiler/latest/lib"].map(|folder| prefix.join(folder));
    folders.iter().find(|folder| folder.join(LOADER).is_file())?.canonicalize().ok()
}

/// What the user's programs would load comes first.
fn usual_prefixes(product: &Product) -> Vec<PathBuf> {
    let list = |name| variable(name).map_or(Vec::new(), |list| std::env::split_paths(&list).collect());
    let mut prefixes = list("LD_LIBRARY_PATH");
    let roots = ["CMPLR_ROOT", "ONEAPI_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX"];
    prefixes.extend(roots.into_iter().filter_map(variable).map(PathBuf::from));
    prefixes.push(product.prefix().into());
    let compilers = list("PATH").into_iter().filter_map(|folder| folder.join("icpx").canonicalize().ok());
    prefixes.extend(compilers.filter_map(|icpx| Some(icpx.parent()?.parent()?.into())));
    prefixes.extend(product.checkout_dependency("oneapi"));
    prefixes.push("/opt/intel/oneapi".into());
    prefixes
}
