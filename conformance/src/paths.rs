//! Where the checkout, the installed components and the built product are.

use std::env;
use std::path::{Path, PathBuf};

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the crate lies inside the checkout")
}

/// A component that `scripts/setup` installs, such as `oneapi/bin/sycl-ls`.
pub fn installed(path: &str) -> PathBuf {
    root().join(".deps").join(path)
}

/// The ROCm folder whose HIP the tests run on.
pub fn rocm() -> PathBuf {
    // Inside a run, `ROCM_PATH` may name a stand-in.
    ["URHIP_TEST_INSIDE", "URHIP_TEST_ROCM", "ROCM_PATH"]
        .into_iter()
        .find_map(setting)
        .unwrap_or_else(|| installed("rocm"))
}

/// A file of the built product: `urhip`, the adapter or the virtual GPU.
pub fn product(name: &str) -> PathBuf {
    let path = setting("URHIP_TEST_PRODUCT").unwrap_or_else(|| target().join("release")).join(name);
    assert!(path.exists(), "{} is missing: run `cargo build --release --workspace`", path.display());
    path
}

/// The folder that keeps what the tests compile.
pub fn cache() -> PathBuf {
    setting("URHIP_TEST_CACHE").unwrap_or_else(|| target().join("conformance"))
}

/// Cargo's target folder, in which a test is `PROFILE/deps/NAME`.
fn target() -> PathBuf {
    let test = env::current_exe().expect("the test's own path");
    test.ancestors().nth(3).expect("the test lies in Cargo's target folder").to_owned()
}

pub(crate) fn setting(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
