//! `urhip selftest`, from an installation with no compiler at hand. A faulty HIP shows that each part can fail.

use std::fs;
use std::process::Command;

use serde_json::Value;
use urhip_conformance::{compile, paths, release, spy};

use crate::support::{Checked, Ended, Sandbox, assert_contains};

const SHORT: [&str; 4] = ["--seconds", "0", "--timeout", "600"];

/// On two virtual GPUs. `FAULTS` may name a library to preload.
fn selftest(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    let script = r#"LD_PRELOAD=$LD_PRELOAD:$FAULTS exec urhip/bin/urhip selftest "$@""#;
    let mut command = sandbox.urhip(&["run", "--virtual", "--gpus", "2", "--", "sh", "-c", script, "sh"]);
    command.args(arguments).env("CMPLR_ROOT", paths::installed("oneapi"));
    // The tests share their compiled kernels.
    command.env("XDG_CACHE_HOME", paths::cache().join("selftest"));
    command
}

fn short(sandbox: &Sandbox, arguments: &[&str]) -> Command {
    selftest(sandbox, &[&SHORT, arguments].concat())
}

fn with_fault<'a>(command: &'a mut Command, fault: &str, calls: &str) -> &'a mut Command {
    let (source, rocm) = (paths::root().join("conformance/spy/faults.c"), spy::rocm(&[]));
    let library = compile::cached("faults.so", fs::read(&source).unwrap(), |library| {
        compile::succeed(
            Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([library, &source]).arg("-ldl"),
        );
    });
    command.env("FAULTS", library).env("SPY", rocm.join("lib/libamdhip64.so.7")).env("ROCM_PATH", rocm);
    command.env("FAULT", fault).env("FAULTY_CALLS", calls)
}

#[track_caller]
fn report(ended: &Ended, status: i32) -> Value {
    assert_eq!(ended.status.code(), Some(status), "{ended:?}");
    let report: Value = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"));
    assert_eq!(report["ok"], status == 0, "{ended:?}");
    report
}

/// Each case's name, outcome and detail.
fn cases(gpu: &Value) -> Vec<[&str; 3]> {
    let cases = gpu["parts"].as_array().unwrap().iter().flat_map(|part| part["cases"].as_array().unwrap());
    cases
        .map(|case| ["name", "outcome", "detail"].map(|member| case[member].as_str().unwrap_or_default()))
        .collect()
}

#[test]
fn every_part_passes_and_progress_is_shown() {
    let ended = short(&Sandbox::new(), &["--json", "--gpu", "1"]).ends();
    let report = report(&ended, 0);
    let [gpu] = &report["gpus"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((&gpu["index"], &gpu["architecture"]), (&1.into(), &compile::architecture().into()));
    assert_eq!((&report["software"]["is_virtual"], &gpu["batching_is_right"]), (&true.into(), &true.into()));
    assert!(gpu["batching_pays"].is_boolean() && cases(gpu).len() > 50, "{report}");
    for [name, outcome, detail] in cases(gpu) {
        let lacks_images = name.starts_with("images::") && compile::architecture() == "gfx942";
        assert!(outcome == "passed" || name.starts_with("math::") || lacks_images, "{name}: {detail}");
    }
    for column in ["hip_us", "unbatched_us", "batched_us"] {
        assert!((0..3).all(|row| gpu["speed"][row][column].as_f64() > Some(0.0)), "{report}");
    }
    assert_contains(&ended.stderr, "] atomics       ....\n");
}

/// These two lie on either side of each change to the calls that the cases make.
#[test]
fn the_oldest_and_the_newest_loader_serve_too() {
    let sandbox = Sandbox::new();
    let only =
        "kernels::each_work_item_of,kernels::a_barrier,visibility::a_buffer,images::regions_of_bindless";
    for (release, layout) in [("2025.2.2", "2025.2"), ("2026.2.1", "2026.2")] {
        let mut command = short(&sandbox, &["--gpu", "0", "--only", only]);
        let text = command.arg("--prefix").arg(release::prefix(release)).succeeds();
        assert_contains(&text, &format!("oneAPI {layout} layout"));
        assert_contains(&text, "ok       kernels         2 of  2 passed");
    }
}

#[test]
fn each_part_fails_on_a_hip_with_its_kind_of_fault() {
    let sandbox = Sandbox::new();
    let launches = "hipModuleLaunchKernel";
    for (only, fault, calls, words) in [
        ("barriers::barrier_lists_alone", "do nothing", "hipStreamWaitEvent", "ran ahead of its producer"),
        ("low_power::waits_behind", "spin", "hipEventQuery", "of a core"),
        ("copies::large", "do nothing", "hipMemcpy", "byte "),
        ("fills::word_fills", "do nothing", "hipMemset", "left == right"),
        ("visibility::the_host_and", "lose a work-group", launches, "word 1984 of 2048"),
        ("atomics::every_operation_takes_effect_in_host", "lose a work-group", launches, "the atomic add"),
        ("kernels::a_barrier", "lose a work-group", launches, "word 1984 of 2048"),
        ("images::a_kernel", "lose a work-group", launches, "byte "),
        ("batching::each_kernel", "do nothing", "hipGraphLaunch", "word 0 of 2048"),
        ("speed::", "do nothing", launches, "the count of the launches"),
    ] {
        if only.starts_with("images::") && compile::architecture() == "gfx942" {
            continue;
        }
        let ended =
            with_fault(&mut short(&sandbox, &["--json", "--gpu", "0", "--only", only]), fault, calls).ends();
        let gpu = &report(&ended, 1)["gpus"][0];
        let [[_, "failed", detail]] = cases(gpu)[..] else { panic!("{ended:?}") };
        assert_contains(detail, words);
        assert_eq!(gpu["batching_is_right"].as_bool(), only.starts_with("batching").then_some(false));
    }
}

#[test]
fn the_math_part_fails_on_a_library_that_computes_nothing_and_skips_those_that_are_missing() {
    let sandbox = Sandbox::new();
    let rocm =
        sandbox.mirror("rocm", &paths::rocm(), &["librocblas", "librocsolver", "librocfft", "rocblas"]);
    let names =
        ["create_handle", "destroy_handle", "set_stream", "set_pointer_mode", "status_to_string", "dgemm"];
    let source = String::from_iter(names.map(|name| format!("int rocblas_{name}(void) {{ return 0; }}\n")));
    let hip = urhip_rocm::hip_under(&rocm).unwrap();
    for file in ["librocblas.so.4", "librocblas.so.5"] {
        sandbox.library(&format!("rocm/lib/{file}"), &source, &["-Wl,--no-as-needed", hip.to_str().unwrap()]);
    }
    sandbox.write(&format!("rocm/lib/rocblas/library/Kernels-{}.hsaco", compile::architecture()), "");
    let ended = short(&sandbox, &["--json", "--gpu", "0", "--only", "math"]).env("ROCM_PATH", rocm).ends();
    let report = report(&ended, 1);
    let [[_, "failed", wrong], [_, "skipped", solver], [_, "skipped", fft]] = cases(&report["gpus"][0])[..]
    else {
        panic!("{ended:?}");
    };
    assert_contains(wrong, " is 0, not ");
    assert_eq!([solver, fft], ["rocSOLVER is not installed", "rocFFT is not installed"]);
}

#[test]
fn after_a_crash_the_next_case_runs_on_each_gpu_and_the_report_names_nobody() {
    let sandbox = Sandbox::new();
    let (home, host) =
        (sandbox.make_folder("Ann Lee"), fs::read_to_string("/proc/sys/kernel/hostname").unwrap());
    let mut command =
        short(&sandbox, &["--only", "fills::word_fills,kernels::a_barrier,kernels::each_work_item_of"]);
    command.env("HOME", &home).env("USER", "annlee");
    command.env("LAST_WORDS", format!("annlee@{} lost {}/thesis/libmine.so", host.trim(), home.display()));
    let Ended { status, stdout, .. } = with_fault(&mut command, "crash", "hipMemset").ends();
    assert_eq!(status.code(), Some(1), "{stdout}");
    for words in
        ["the process crashed (signal: 6", "> <name>@<name> lost <path>/libmine.so\n", "ok       kernels"]
    {
        assert_eq!(stdout.matches(words).count(), 2, "{words} in:\n{stdout}");
    }
    assert!(stdout.ends_with("FAILED: 4 passed, 2 failed, 0 skipped.\n"), "{stdout}");
    assert!(!stdout.contains(sandbox.path("").to_str().unwrap().trim_end_matches('/')), "{stdout}");
}

#[test]
fn a_hang_ends_its_part_and_the_next_one_runs() {
    let sandbox = Sandbox::new();
    let only = "fills::word_fills,fills::random_2d,math::rocfft";
    let mut command =
        selftest(&sandbox, &["--json", "--gpu", "0", "--seconds", "0", "--timeout", "20", "--only", only]);
    let report = report(&with_fault(&mut command, "hang", "hipMemset").ends(), 1);
    let [[_, "failed", hang], [_, "skipped", "an earlier case hung"], [_, last, _]] =
        cases(&report["gpus"][0])[..]
    else {
        panic!("{report}");
    };
    assert_eq!((hang, last == "failed"), ("it hung: no answer after 20 s", false));
}

#[test]
fn with_no_gpu_or_no_oneapi_or_a_bad_option_it_fails_and_says_why() {
    let sandbox = Sandbox::new();
    let ended = short(&sandbox, &["--json"])
        .env("ROCR_VISIBLE_DEVICES", "-1")
        .env("HIP_VISIBLE_DEVICES", "-1")
        .ends();
    assert_contains(report(&ended, 1)["error"].as_str().unwrap(), "the adapter shows no GPU");
    let ended = short(&sandbox, &[]).env_remove("CMPLR_ROOT").ends();
    assert_eq!(ended.status.code(), Some(1));
    assert_contains(&ended.stdout, "pip install intel-sycl-rt");
    short(&sandbox, &["--only", "atomic_"])
        .fails_with(1, "no case starts with \"atomic_\"; the parts are barriers, ");
    short(&sandbox, &["--gpu", "2"]).fails_with(1, "--gpu must be below 2");
}
