//! Compiles of test programs, kept until their sources or flags change.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::paths;

/// The programs whose host code takes longer to optimise than their kernels, and is not on trial.
const LARGE_PROGRAMS: [&str; 7] =
    ["core", "everything", "extensions", "features", "links", "matrices", "random_graphs"];

/// The architecture of the virtual GPU under test.
pub fn architecture() -> String {
    paths::setting("URHIP_VIRTUAL_ARCH").map_or("gfx90a".to_owned(), |name| name.display().to_string())
}

/// Compiles `conformance/sycl/NAME.cpp` for the GPU under test, and gives the program's path.
pub fn sycl_program(name: &str) -> PathBuf {
    prebuilt(name).unwrap_or_else(|| sycl(&source(name), &["-O1", "-ldl"]))
}

/// Compiles any source with `scripts/sycl-compile` and these further arguments.
///
/// The result is kept until the source, a `.hpp` beside it, the script, its header or the arguments change.
pub fn sycl(source: &Path, arguments: &[&str]) -> PathBuf {
    let script = paths::root().join("scripts/sycl-compile");
    let targets = std::env::var("URHIP_TEST_TARGETS").unwrap_or_else(|_| architecture());
    let folder = fs::read_dir(source.parent().expect("a source's folder")).expect("a source's folder");
    let mut inputs: Vec<_> = folder
        .map(|entry| entry.expect("a folder's entry").path())
        .filter(|path| path.extension() == Some(OsStr::new("hpp")))
        .chain([source.to_owned(), script.clone(), paths::root().join("include/urhip/icpx_amd.hpp")])
        .collect();
    inputs.sort();
    let contents: Vec<_> = inputs.iter().map(|path| read(path)).collect();
    let name = source.file_stem().expect("a source's name").to_string_lossy();
    let for_host: &[&str] = if LARGE_PROGRAMS.contains(&&*name) { &["-Xarch_host", "-O0"] } else { &[] };
    let arguments = &[arguments, for_host].concat()[..];
    cached(&name, (contents, arguments, &targets), |output| {
        // A `--targets` among the arguments takes the place of the default.
        let chosen = arguments.first().is_some_and(|first| first.starts_with("--targets"));
        let default = (!chosen).then(|| format!("--targets={targets}"));
        succeed(Command::new(script).args(default).args(arguments).arg(source).arg("-o").arg(output));
    })
}

/// The device image of `conformance/sycl/kernels.cpp`, as libsycl would hand it to an adapter.
pub fn kernel_image(nvidia: bool) -> Vec<u8> {
    read(&prebuilt("kernels.image").unwrap_or_else(|| {
        let library = sycl(&source("kernels"), &["-shared", "-fPIC", "-fsycl-device-code-split=off"]);
        let section = format!("__CLANG_OFFLOAD_BUNDLE__sycl-{}", if nvidia { "nvptx64" } else { "amdgcn" });
        cached("kernels.image", (&library, &section), |output| {
            let objcopy = paths::installed("oneapi/bin/compiler/llvm-objcopy");
            succeed(Command::new(objcopy).args(["-Obinary", "-j", &section]).arg(&library).arg(output));
        })
    }))
}

/// Gives the file or folder that `build` makes, and builds it only once for each `key`.
pub fn cached(name: &str, key: impl Hash, build: impl FnOnce(&Path)) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let folder = paths::cache().join(format!("{name}-{:016x}", hasher.finish()));
    fs::create_dir_all(&folder).expect("the cache's folder");
    // Tests in other threads and processes may want the same thing.
    let lock = File::create(folder.join("lock")).expect("the cache's lock");
    // SAFETY: `lock` is an open file, and closing it unlocks it.
    assert_eq!(unsafe { libc::flock(lock.as_raw_fd(), libc::LOCK_EX) }, 0);
    let (output, done) = (folder.join(name), folder.join("done"));
    if !done.exists() {
        build(&output);
        File::create(done).expect("the cache's mark");
    }
    output
}

/// Runs a build tool and gives what it printed.
pub fn succeed(tool: &mut Command) -> String {
    // The virtual GPU is no business of a compiler's.
    let output = tool.env_remove("LD_PRELOAD").output().unwrap_or_else(|error| panic!("{tool:?}: {error}"));
    assert!(output.status.success(), "{tool:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// A machine without oneAPI's compiler brings the results along.
fn prebuilt(name: &str) -> Option<PathBuf> {
    paths::setting("URHIP_TEST_PREBUILT").map(|folder| folder.join(name))
}

fn source(name: &str) -> PathBuf {
    paths::root().join(format!("conformance/sycl/{name}.cpp"))
}

pub(crate) fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
