//! Other releases of oneAPI's runtime, as `scripts/setup releases` installs them.

use std::path::{Path, PathBuf};

use crate::{Run, compile, paths};

pub fn prefix(release: &str) -> PathBuf {
    let prefix = paths::installed("releases").join(release);
    assert!(prefix.exists(), "{} is missing: run `scripts/setup releases`", prefix.display());
    prefix
}

/// With this release's libraries, and the OpenCL CPU device, which the wheels lack.
pub fn under(release: &str, run: Run) -> Run {
    run.env("LD_LIBRARY_PATH", prefix(release).join("lib"))
        .env("LD_PRELOAD", paths::installed("oneapi/lib/libOpenCL.so.1"))
        .env("ONEAPI_DEVICE_SELECTOR", "")
}

/// As [`compile::sycl`], against this release's headers and libsycl. For 2026, the source must include
/// `older_compiler.hpp`.
pub fn compile(release: &str, source: &Path, arguments: &[&str]) -> PathBuf {
    let prefix = prefix(release).display().to_string();
    let (headers, libsycl) = (format!("-I{prefix}/include"), format!("{prefix}/lib/libsycl.so"));
    let loader = format!("-Wl,-rpath-link,{prefix}/lib");
    let mut flags = [arguments, &["-nolibsycl", &headers, &libsycl, &loader]].concat();
    flags.extend((release >= "2026").then_some("-Wl,--wrap=__sycl_register_lib"));
    compile::sycl(source, &flags)
}
