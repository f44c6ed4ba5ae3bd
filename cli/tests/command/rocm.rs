//! Which HIP a program gets. The folders of `/opt` are tested with the search itself.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use urhip_conformance::{compile, paths};

use crate::support::{Checked, Sandbox, assert_contains, wave};

/// What `urhip setup` leaves.
fn own_hip(sandbox: &Sandbox) -> PathBuf {
    sandbox.write(".cache/urhip/rocm/.urhip-packages", "");
    sandbox.mirror(".cache/urhip/rocm", &paths::rocm(), &[])
}

fn run(sandbox: &Sandbox) -> Command {
    let mut run = sandbox.urhip(&["run", "--virtual", "--"]);
    run.env_remove("ROCM_PATH").env("CMPLR_ROOT", paths::installed("oneapi"));
    run
}

/// The file that the adapter opens for a stock SYCL program.
#[track_caller]
fn assert_adapter_takes(run: &mut Command, rocm: &Path) {
    run.arg(paths::installed("oneapi/bin/sycl-ls")).env("ONEAPI_DEVICE_SELECTOR", "hip:*");
    let ended = run.env("LD_DEBUG", "files").ends();
    assert_contains(&ended.stdout, "[hip:gpu]");
    let started = ended.stderr.lines().filter_map(|line| line.split_once("calling init: "));
    let hip =
        started.map(|(_, file)| Path::new(file)).rfind(|file| file.to_string_lossy().contains("libamdhip64"));
    assert_eq!(hip.and_then(Path::parent), Some(&*rocm.join("lib")));
}

#[test]
fn each_kind_of_the_users_rocm_comes_before_ours() {
    let sandbox = Sandbox::new();
    assert_adapter_takes(&mut run(&sandbox), &own_hip(&sandbox));
    let pip = "lib/python3.12/site-packages/_rocm_sdk_core";
    for (variable, value, rocm) in [
        ("ROCM_HOME", "named", "named".into()),
        ("VIRTUAL_ENV", "venv", format!("venv/{pip}")),
        ("CONDA_PREFIX", "conda", "conda".into()),
        // The dynamic linker finds a distribution's packages as it does these.
        ("LD_LIBRARY_PATH", "system/lib", "system".into()),
        ("HOME", "", format!(".local/{pip}")),
        ("HOME", "", format!("urhip/{pip}")),
    ] {
        let rocm = sandbox.mirror(&rocm, &paths::rocm(), &[]);
        assert_adapter_takes(run(&sandbox).env(variable, sandbox.path(value)), &rocm);
    }
}

#[test]
fn the_doctor_says_which_it_took_and_what_it_passed_over() {
    let sandbox = Sandbox::new();
    let own = own_hip(&sandbox);
    sandbox.write("broken/lib/libamdhip64.so.7", "half a file");
    let old = sandbox.library("system/libamdhip64.so.6.0.32830", "", &[]);
    symlink(old, sandbox.path("system/libamdhip64.so.6")).unwrap();
    let doctor = |rocm_home: &Path| {
        let mut doctor = run(&sandbox);
        doctor.args(["urhip/bin/urhip", "doctor"]).env("ROCM_PATH", "broken").env("ROCM_HOME", rocm_home);
        doctor
            .env("LD_LIBRARY_PATH", sandbox.path("system"))
            .env("CONDA_PREFIX", sandbox.path("conda"))
            .succeeds()
    };
    let text = doctor(&sandbox.make_folder("empty"));
    assert_contains(&text, &format!("at {}/lib/libamdhip64.so.6\n", own.display()));
    for reason in
        ["empty, which has no HIP", "libamdhip64.so.7: file too short", "libamdhip64.so.6 is too old"]
    {
        assert!(text.lines().any(|line| line.contains("passed over: ") && line.contains(reason)), "{text}");
    }
    sandbox.write("conda/lib/libamdhip64.so.6", "");
    assert_contains(&doctor(&paths::rocm()), "conda/lib/libamdhip64.so.6 comes later in the search");
}

#[test]
fn the_oldest_hip_runs_spirv_and_code_that_is_built_with_our_flags() {
    let (sandbox, oldest) = (Sandbox::new(), paths::installed("releases/hip-6.1.0"));
    assert_adapter_takes(run(&sandbox).env("ROCM_PATH", &oldest), &oldest);
    for program in [wave(), compile::sycl(&paths::root().join("examples/cmake/sum.cpp"), &[])] {
        let mut run = run(&sandbox);
        run.arg(program).env("ROCM_PATH", &oldest).env("ONEAPI_DEVICE_SELECTOR", "hip:*");
        assert_contains(&run.succeeds(), "PASS");
    }
}

#[test]
fn with_no_hip_the_virtual_gpu_says_to_run_setup() {
    let sandbox = Sandbox::new();
    // A set-up that was interrupted does not count.
    fs::remove_file(own_hip(&sandbox).join(".urhip-packages")).unwrap();
    assert_contains(&run(&sandbox).arg("true").ends().stderr, "run `urhip setup`");
}

#[test]
fn the_build_folder_finds_the_checkouts_hip_by_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("checkout/scripts/sycl-compile", "");
    let rocm = sandbox.make_folder("checkout/.deps/rocm");
    let release = sandbox.make_folder("checkout/target/release");
    Command::new("cp").args(["urhip", "libur_adapter_hip.so"].map(paths::product)).arg(&release).succeeds();
    let mut run = sandbox.command(release.join("urhip"));
    let seen = run.args(["run", "printenv", "ROCM_PATH"]).env_remove("ROCM_PATH").succeeds();
    assert_eq!(Path::new(seen.trim_end()), rocm);
}
