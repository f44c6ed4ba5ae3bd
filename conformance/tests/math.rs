//! A program that calls oneMKL, against a plain reference.
//!
//! Here the host computes, since the tests' ROCm has no math libraries. `scripts/test-math` runs the same tests through
//! ROCm's, or with another oneMKL.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use urhip_conformance::{Outcome, Run, compile, paths};

const ON_HOST: &str = "is computed on the host: ";

/// The folder of ROCm's libraries, if they are to compute.
fn rocm_libraries() -> Option<PathBuf> {
    env::var_os("URHIP_TEST_MATH_LIBRARIES").filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

/// Builds `conformance/math/routines.cpp`. A oneMKL with a libsycl beside it is used with that.
fn program() -> PathBuf {
    let onemkl = env::var_os("URHIP_TEST_ONEMKL").map_or_else(|| paths::installed("onemkl"), PathBuf::from);
    assert!(onemkl.exists(), "{} is missing: run `scripts/setup onemkl`", onemkl.display());
    let oneapi = paths::installed("oneapi");
    let sycl = if onemkl.join("lib/libsycl.so").exists() { &onemkl } else { &oneapi };
    let files = |folder: &Path| {
        let mut files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
        files.sort();
        files
    };
    let (folder, installed) = (paths::root().join("conformance/math"), files(&onemkl.join("lib")));
    let parts = ["sycl_blas", "sycl_lapack", "sycl_dft", "sycl_rng", "intel_ilp64", "sequential", "core"];
    let libraries = parts.map(|part| {
        let is_it = |file: &&PathBuf| {
            file.file_name().unwrap().to_string_lossy().starts_with(&format!("libmkl_{part}.so."))
        };
        installed.iter().find(is_it).unwrap()
    });
    let source = folder.join("routines.cpp");
    let is_input =
        |file: &&PathBuf| **file == source || file.extension().is_some_and(|ending| ending == "hpp");
    let sources = Vec::from_iter(files(&folder).iter().filter(is_input).map(|file| fs::read(file).unwrap()));
    compile::cached("math", (sources, libraries), |output| {
        let [sycl, onemkl, oneapi] = [sycl, &onemkl, &oneapi].map(|prefix| prefix.display());
        let mut icpx = Command::new(paths::installed("oneapi/bin/icpx"));
        icpx.args(["-std=c++20", "-O1", "-w", &format!("-I{sycl}/include"), &format!("-I{onemkl}/include")]);
        icpx.arg(&source).arg(format!("{sycl}/lib/libsycl.so")).args(libraries).arg("-o").arg(output);
        compile::succeed(icpx.arg(format!("-Wl,--disable-new-dtags,-rpath,{onemkl}/lib:{oneapi}/lib")));
    })
}

fn run_program(run: Run, program: &Path, arguments: &[&str]) -> Outcome {
    let Some(folder) = rocm_libraries() else { return run.program(program, arguments) };
    let (launcher, first) = (
        paths::root().join("conformance/math/with-rocm"),
        [&folder, program].map(|path| path.to_str().unwrap()),
    );
    run.time_limit(Duration::from_secs(3600)).program(launcher, &[&first, arguments].concat())
}

fn run(run: Run, arguments: &[&str]) -> Outcome {
    run_program(run, &program(), arguments)
}

/// Runs a case, and checks who computed: the host all, or else ROCm all but what the `excuses` name.
fn computes(case: &str, order: &str, excuses: &[&str]) {
    let log = run(Run::new().env("UR_LOG_HIP", "level:info"), &[case, order]).succeeded().stderr;
    let mut reasons = log.lines().filter_map(|line| Some(line.split_once(ON_HOST)?.1));
    if rocm_libraries().is_some() {
        assert_eq!(reasons.find(|reason| !excuses.iter().any(|excuse| reason.contains(excuse))), None);
    } else {
        assert!(reasons.any(|reason| reason.contains("install ROCm's")), "{log}");
    }
}

/// rocBLAS has no product of bytes that gives floats, nor one that conjugates a vector with a negative increment.
const LACKED_BY_ROCBLAS: [&str; 2] = ["for these types", "negative increment"];

#[test]
fn blas_agrees_in_every_type_layout_and_flag() {
    computes("blas", "7", &LACKED_BY_ROCBLAS);
}

#[test]
fn blas_agrees_at_order_131() {
    computes("blas", "131", &LACKED_BY_ROCBLAS);
}

#[test]
fn lapack_agrees_in_every_type_alone_and_in_batches() {
    computes("lapack", "7", &[]);
}

#[test]
fn lapack_agrees_at_order_131() {
    computes("lapack", "131", &["has a data race"]);
}

#[test]
fn transforms_agree_in_every_type_rank_and_layout() {
    computes("dft", "7", &["does not take this layout"]);
}

#[test]
fn transforms_agree_at_length_131() {
    computes("dft", "131", &[]);
}

#[test]
fn weibulls_numbers_have_their_distribution() {
    run(Run::new(), &["weibull"]).succeeded();
}

#[test]
fn a_call_is_a_command_among_host_tasks_graphs_threads_and_gpus() {
    for seed in 1..=2 {
        run(Run::new().gpus(2).seed(seed), &["commands"]).succeeded();
    }
}

#[test]
fn a_call_keeps_its_place_among_pending_launches_and_small_copies_and_leaves_batching_on() {
    for (setting, sign) in [("", "pending launches"), ("always", "launches as one graph")] {
        let batching = Run::new().seed(1).env("URHIP_BATCH", setting).env("UR_LOG_HIP", "level:debug");
        let log = run(batching, &["batching"]).succeeded().stderr;
        assert!(log.contains(sign) || log.contains("launches as one graph"), "{log}");
    }
}

#[test]
fn bad_arguments_singular_matrices_and_unserved_routines_throw_again_and_again() {
    run(Run::new(), &["exceptions"]).succeeded();
}

#[test]
fn many_calls_leak_nothing() {
    let calls = env::var("URHIP_TEST_MATH_CALLS").unwrap_or_else(|_| "30000".into());
    run(Run::new(), &["leaks", &calls]).succeeded();
}

#[test]
fn the_setting_leaves_every_call_to_onemkl() {
    let size = |setting| run(Run::new().env("URHIP_MATH", setting), &["scratchpad"]).succeeded().stdout;
    assert_eq!(size(""), "1\n");
    assert!(size("0").trim().parse::<u64>().unwrap() > 1);
}

#[test]
fn the_timeline_names_the_routine() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(run(Run::new().env("URHIP_TRACE", file.path()), &["product"]).succeeded().stdout, "19\n");
    let timeline = fs::read_to_string(&file).unwrap();
    let is_the_call = |line: &str| line.contains(r#""name":"oneMKL gemm""#) && line.contains(r#""dur""#);
    assert_eq!(timeline.lines().filter(|line| is_the_call(line)).count(), 1, "{timeline}");
}

#[test]
fn the_checks_know_which_elements_a_routine_writes() {
    let check = |is_mistaken| run(Run::new().check("order"), &["race", is_mistaken]);
    check("0").succeeded();
    let mistaken = check("1");
    assert!(
        !mistaken.status.success() && mistaken.stderr.contains("nothing orders them"),
        "{}",
        mistaken.stderr
    );
}
