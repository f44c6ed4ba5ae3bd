//! `urhip install` and `urhip uninstall`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use urhip_conformance::paths;

use crate::support::{ADAPTER, Checked, Sandbox, assert_contains, set_mode, wave};

/// Each file's link target and content.
type Snapshot = BTreeMap<PathBuf, (Option<PathBuf>, Option<Vec<u8>>)>;

fn snapshot(folder: &Path) -> Snapshot {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.map(|file| (file.clone(), (fs::read_link(&file).ok(), fs::read(&file).ok()))).collect()
}

/// A folder that looks like oneAPI's `lib/`.
fn oneapi(sandbox: &Sandbox, folder: &str) -> PathBuf {
    sandbox.write(&format!("{folder}/libur_loader.so.0"), "");
    sandbox.path(folder)
}

/// As CMake installs one: a link to a versioned file.
fn add_foreign_adapter(libraries: &Path) {
    fs::write(libraries.join("libur_adapter_hip.so.0.12.0"), "somebody else's").unwrap();
    symlink("libur_adapter_hip.so.0.12.0", libraries.join(ADAPTER)).unwrap();
}

fn is_installed(sandbox: &Sandbox, libraries: &Path) -> bool {
    let ours = fs::read(sandbox.path("urhip/lib").join(ADAPTER)).unwrap();
    fs::read(libraries.join(ADAPTER)).is_ok_and(|found| found.starts_with(&ours))
}

#[test]
fn after_install_a_sycl_program_runs_without_urhip_run() {
    let sandbox = Sandbox::new();
    let libraries = sandbox.mirror("oneapi", &paths::installed("oneapi"), &[]).join("lib");
    let mut program = sandbox.command(wave());
    program.env("LD_LIBRARY_PATH", &libraries).env("ONEAPI_DEVICE_SELECTOR", "hip:*");
    program.env("LD_PRELOAD", sandbox.path("urhip/lib/urhip/liburhip_virtual_gpu.so"));

    sandbox.urhip(&["install", "--prefix", "oneapi"]).succeeds();
    assert_contains(&program.succeeds(), "PASS");
    sandbox.urhip(&["uninstall", "--prefix", "oneapi"]).succeeds();
    program.fails_with(1, "No device");
}

#[test]
fn uninstall_undoes_any_number_of_installs() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "one api/lib");
    let before = snapshot(&libraries);
    for _ in 0..2 {
        sandbox.urhip(&["install", "--prefix", "one api"]).succeeds();
        assert!(is_installed(&sandbox, &libraries));
        sandbox.write(&format!("urhip/lib/{ADAPTER}"), "the next version");
    }
    assert_contains(&sandbox.urhip(&["uninstall", "--prefix", "one api"]).succeeds(), "Removed");
    assert_contains(&sandbox.urhip(&["uninstall", "--prefix", "one api"]).succeeds(), "Nothing is installed");
    assert!(snapshot(&libraries) == before);
}

#[test]
fn it_finds_the_oneapi_that_the_shell_uses() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "intel/compiler/latest/lib");
    sandbox.write("intel/compiler/latest/bin/icpx", "");
    for (variable, value) in [
        ("ONEAPI_ROOT", "intel"),
        ("CMPLR_ROOT", "intel/compiler/latest"),
        ("CONDA_PREFIX", "intel/compiler/latest"),
        ("VIRTUAL_ENV", "intel/compiler/latest"),
        ("LD_LIBRARY_PATH", "intel/compiler/latest/lib"),
        ("PATH", "intel/compiler/latest/bin"),
    ] {
        sandbox.urhip(&["install"]).env(variable, sandbox.path(value)).succeeds();
        assert!(is_installed(&sandbox, &libraries), "{variable}");
        sandbox.urhip(&["uninstall"]).env(variable, sandbox.path(value)).succeeds();
        assert!(!is_installed(&sandbox, &libraries), "{variable}");
    }
}

#[test]
fn a_folder_without_oneapi_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.make_folder("empty");
    sandbox.urhip(&["install", "--prefix", "empty"]).fails_with(1, "empty holds no oneAPI");
    sandbox.urhip(&["install"]).fails_with(1, "--prefix");
}

#[test]
fn somebody_elses_adapter_is_left_alone() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "oneapi/lib");
    add_foreign_adapter(&libraries);
    let before = snapshot(&libraries);
    sandbox.urhip(&["install", "--prefix", "oneapi"]).fails_with(1, "--force");
    sandbox.urhip(&["uninstall", "--prefix", "oneapi"]).fails_with(1, "--force");
    assert!(snapshot(&libraries) == before);

    sandbox.urhip(&["uninstall", "--force", "--prefix", "oneapi"]).succeeds();
    assert!(!libraries.join(ADAPTER).is_symlink());
}

#[test]
fn an_adapter_displaced_by_force_comes_back() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "oneapi/lib");
    add_foreign_adapter(&libraries);
    let before = snapshot(&libraries);
    for _ in 0..2 {
        sandbox.urhip(&["install", "--force", "--prefix", "oneapi"]).succeeds();
        assert!(is_installed(&sandbox, &libraries));
    }
    sandbox.urhip(&["uninstall", "--prefix", "oneapi"]).succeeds();
    assert!(snapshot(&libraries) == before);
}

#[test]
fn the_copy_that_pip_installed_stays_pips() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "urhip/lib");
    assert_contains(&sandbox.urhip(&["install"]).succeeds(), "already");
    sandbox.urhip(&["uninstall"]).fails_with(1, "did not put there");
    assert!(libraries.join(ADAPTER).exists());
}

#[test]
fn an_install_cut_short_leaves_the_old_state() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "oneapi/lib");
    add_foreign_adapter(&libraries);
    let before = snapshot(&libraries);
    // The limit sends a fatal signal in the middle of the write.
    let script = "ulimit -f 8; exec urhip/bin/urhip install --force --prefix oneapi";
    sandbox.command("sh").args(["-c", script]).fails_with(1, "File too large");
    assert!(snapshot(&libraries) == before);
}

#[test]
fn what_a_killed_install_left_is_swept_up() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "oneapi/lib");
    let before = snapshot(&libraries);
    let killer = "#include <signal.h>\nint fsync(int file) { return raise(SIGKILL); }";
    let killer = sandbox.library("killer.so", killer, &[]);
    let ended = sandbox.urhip(&["install", "--prefix", "oneapi"]).env("LD_PRELOAD", killer).ends();
    assert!(ended.status.code().is_none() && !libraries.join(ADAPTER).exists(), "{ended:?}");
    sandbox.urhip(&["uninstall", "--prefix", "oneapi"]).succeeds();
    assert!(snapshot(&libraries) == before);
}

#[test]
fn a_read_only_oneapi_is_reported() {
    let sandbox = Sandbox::new();
    let libraries = oneapi(&sandbox, "oneapi/lib");
    set_mode(&libraries, 0o555);
    sandbox.urhip(&["install", "--prefix", "oneapi"]).unprivileged().fails_with(1, "Permission denied");
    set_mode(&libraries, 0o755);
}
