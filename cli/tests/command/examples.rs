//! The programs in `examples/`, on the virtual GPU.

use std::fs;
use std::path::{Path, PathBuf};

use urhip_conformance::{compile, paths};

use crate::support::{Checked, Sandbox, assert_contains, wave};

/// Compiles an example that uses a library from this prefix.
fn example(source: &str, prefix: &Path, libraries: &[&str]) -> PathBuf {
    let prefix = prefix.display();
    let flags =
        [format!("-I{prefix}/include"), format!("-L{prefix}/lib"), format!("-Wl,-rpath,{prefix}/lib")];
    let flags = Vec::from_iter(flags.iter().map(String::as_str).chain(libraries.iter().copied()));
    compile::sycl(&paths::root().join("examples").join(source), &flags)
}

#[test]
fn the_demo_matches_the_host_with_every_step_a_real_dispatch() {
    let sandbox = Sandbox::new();
    let output = sandbox.urhip(&["run", "--virtual", "--stats", "stats.json", "--"]).arg(wave()).succeeds();
    assert_contains(&output, "PASS: all 60 frames");
    let stats: serde_json::Value =
        serde_json::from_slice(&fs::read(sandbox.path("stats.json")).unwrap()).unwrap();
    assert!(
        stats["dispatches"].as_u64().unwrap() >= 180 && stats["barriers"].as_u64().unwrap() > 0,
        "{stats}"
    );
}

#[test]
fn the_demo_matches_the_host_however_its_queues_interleave() {
    let sandbox = Sandbox::new();
    for seed in ["1", "2"] {
        assert_contains(
            &sandbox.urhip(&["run", "--virtual", "--seed", seed, "--"]).arg(wave()).succeeds(),
            "PASS",
        );
    }
}

#[test]
fn four_mpi_ranks_with_a_gpu_each_match_one_gpu() {
    let mpi = paths::installed("mpi");
    let sandbox = Sandbox::new();
    let mut job = sandbox.urhip(&["run", "--virtual", "--gpus", "4", "--check", "--"]);
    job.arg(mpi.join("bin/mpirun")).args([
        "-launcher",
        "fork",
        "-hosts",
        "127.0.0.1",
        "-localhost",
        "127.0.0.1",
    ]);
    job.args(["-n", "4"]).arg(example("wave/mpi.cpp", &mpi, &["-lmpi"]));
    // Shared memory only, and no rank outlives a hang.
    job.env("MPIR_CVAR_CH4_NETMOD", "ucx").env("UCX_TLS", "self,sm").env("MPIEXEC_TIMEOUT", "240");
    let output = job.env("ONEAPI_DEVICE_SELECTOR", "hip:*").succeeds();
    for rank in 0..4 {
        assert_contains(&output, &format!("Rank {rank} of 4 on device {rank}"));
    }
    assert_contains(&output, "PASS: 4 ranks match");
}

#[test]
fn hip_and_sycl_take_turns_in_order() {
    let program = example("mixed/hip_and_sycl.cpp", &paths::rocm(), &["-lamdhip64", "-lhiprtc"]);
    let sandbox = Sandbox::new();
    for seed in ["1", "2"] {
        let ended = sandbox.urhip(&["run", "--virtual", "--seed", seed, "--"]).arg(&program).ends();
        assert!(ended.status.success() && ended.stderr.is_empty(), "{ended:?}");
        assert_contains(&ended.stdout, "PASS: the turns ran in the order 123456");
    }
    sandbox.urhip(&["run", "--virtual", "--check", "--"]).arg(&program).succeeds();
}

#[test]
fn the_readmes_report_is_what_the_checks_say_of_the_example() {
    let folder = paths::root().join("examples/check");
    let program = compile::sycl(&folder.join("missing_event.cpp"), &["--targets=spirv", "-g"]);
    let sandbox = Sandbox::new();
    let ended = sandbox.urhip(&["run", "--virtual", "--check", "--"]).arg(program).current_dir(folder).ends();
    let readme = fs::read_to_string(paths::root().join("README.md")).unwrap();
    assert_eq!(ended.status.code(), Some(66), "{ended:?}");
    // Which work-item and address come first differs from run to run.
    for line in ended.stderr.lines().filter(|line| line.contains("submitted at") || line.contains("cure:")) {
        assert_contains(&readme, line);
    }
    assert_contains(&ended.stderr, "urhip check: 1 mistake found");
}
