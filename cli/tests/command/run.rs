//! `urhip run`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use urhip_conformance::paths;

use crate::support::{ADAPTER, Checked, Sandbox, assert_contains, set_mode};

const NO_GPU: &str = "urhip: found no AMD GPU, so the program may run on the CPU: ";

fn sycl_ls() -> PathBuf {
    paths::installed("oneapi/bin/sycl-ls")
}

/// The value that the program sees.
fn seen(run: &mut Command, variable: &str) -> Option<String> {
    let ended = run.args(["--", "printenv", variable]).ends();
    assert!(ended.stderr.lines().all(|line| line.starts_with(NO_GPU)), "{ended:?}");
    ended.status.success().then(|| ended.stdout.trim_end().to_owned())
}

#[test]
fn stock_sycl_ls_lists_the_virtual_gpu_beside_the_other_devices() {
    let listing =
        Sandbox::new().urhip(&["run", "--virtual", "--"]).arg(sycl_ls()).arg("--verbose").succeeds();
    for part in ["[hip:gpu][hip:0]", "amd_gpu_gfx90a", "[opencl:cpu]"] {
        assert_contains(&listing, part);
    }
}

#[test]
fn arch_sets_the_architecture_and_the_size_of_sub_groups() {
    let listed = Sandbox::new().urhip(&["architectures"]).succeeds();
    assert!(listed.starts_with("gfx90a   Instinct MI210          waves of 64, images\n"), "{listed}");
    assert_eq!(listed.lines().count(), urhip_interpreter::TARGETS.len());
    for target in urhip_interpreter::TARGETS {
        let (sandbox, name, size) = (Sandbox::new(), &target.name.to_uppercase(), target.wave_size);
        let mut command = sandbox.urhip(&["run", "--virtual", "--arch", name, "--"]);
        let listing =
            command.arg(sycl_ls()).arg("--verbose").env("ONEAPI_DEVICE_SELECTOR", "hip:*").succeeds();
        for part in [format!("amd_gpu_{}", name.to_lowercase()), format!("sub_group_sizes: {size}\n")] {
            assert!(listing.contains(&part), "no {part:?} in {listing}");
        }
    }
}

#[test]
fn gpus_sets_how_many_are_listed() {
    let listing = Sandbox::new().urhip(&["run", "--virtual", "--gpus", "3", "--"]).arg(sycl_ls()).succeeds();
    assert_eq!(listing.matches("[hip:gpu]").count(), 3, "{listing}");
}

#[test]
fn with_no_gpu_or_no_hip_the_other_devices_stay_and_one_line_says_so() {
    let sandbox = Sandbox::new();
    for rocm in [paths::rocm(), sandbox.make_folder("empty")] {
        let ended = sandbox.urhip(&["run", "--"]).arg(sycl_ls()).env("ROCM_PATH", rocm).ends();
        assert!(ended.status.success() && !ended.stdout.contains("hip:"), "{ended:?}");
        assert!(ended.stderr.starts_with(NO_GPU) && ended.stderr.lines().count() == 1, "{ended:?}");
        assert_contains(&ended.stdout, "[opencl:cpu]");
    }
}

#[test]
fn where_only_the_driver_knows_that_there_is_no_gpu_the_adapter_says_so() {
    let sandbox = Sandbox::new();
    sandbox.library("driver/libcuda.so.1", "", &[]);
    let stderr = |program: &Path| {
        sandbox
            .urhip(&["run", "--"])
            .arg(program)
            .env("LD_LIBRARY_PATH", sandbox.path("driver"))
            .ends()
            .stderr
    };
    assert_eq!(stderr(Path::new("true")), "");
    let line = stderr(&sycl_ls());
    assert!(line.starts_with("urhip: found no NVIDIA GPU") && line.lines().count() == 1, "{line}");
}

#[test]
fn a_program_that_lacks_libsycl_gets_the_oneapi_at_hand() {
    let (sandbox, oneapi) = (Sandbox::new(), paths::installed("oneapi"));
    let source = sandbox.write("app.c", "int main(void) { return 0; }");
    let mut cc = sandbox.command("cc");
    cc.arg(source).args(["-o", "app", "-Wl,--no-as-needed"]).arg(oneapi.join("lib/libsycl.so.8"));
    cc.arg("-Wl,--allow-shlib-undefined").succeeds();
    sandbox.urhip(&["run", "./app"]).fails_with(127, "found no oneAPI with libsycl.so.8; source");

    let oneapi = sandbox.mirror("my oneAPI: 1", &oneapi, &[]);
    for launcher in [&[][..], &["timeout", "60"]] {
        sandbox.urhip(&["run", "--"]).args(launcher).arg("./app").env("CMPLR_ROOT", &oneapi).succeeds();
    }
    assert_eq!(seen(sandbox.urhip(&["run"]).env("CMPLR_ROOT", &oneapi), "LD_LIBRARY_PATH"), None);
}

#[test]
fn it_ends_as_the_program_does() {
    let sandbox = Sandbox::new();
    let end = |script| sandbox.urhip(&["run", "--virtual", "--", "sh", "-c", script]).ends().status;
    assert_eq!(end("exit 0").code(), Some(0));
    assert_eq!(end("exit 42").code(), Some(42));
    assert_eq!(end("kill -TERM $$").signal(), Some(libc::SIGTERM));
}

#[test]
fn arguments_reach_the_program_untouched() {
    let arguments = ["run", "printf", "[%s]", "--virtual", "two words", "", "--", "$HOME"];
    assert_eq!(Sandbox::new().urhip(&arguments).succeeds(), "[--virtual][two words][][--][$HOME]");
}

#[test]
fn a_program_that_cannot_start_gets_a_shells_status() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "");
    sandbox.urhip(&["run", "--", "no-such-program"]).fails_with(127, "cannot run no-such-program");
    sandbox.urhip(&["run", "--", "./notes"]).fails_with(126, "Permission denied");
}

#[test]
fn bad_options_are_named_before_the_program_runs() {
    let sandbox = Sandbox::new();
    for (options, status, message) in [
        (&["--virtual", "--gpus", "0"][..], 2, "1..=8"),
        (&["--virtual", "--gpus", "9"], 2, "1..=8"),
        (&["--virtual", "--arch", "gfx906"], 2, "gfx90a, gfx942, gfx1100"),
        (&["--virtual", "--seed", "lucky"], 2, "--seed"),
        (&["--stats", "stats.json"], 2, "--virtual"),
        (&["--virtaul"], 2, "--virtual"),
        (&["--virtual", "--stats", "missing/stats.json"], 125, "cannot write the --stats file"),
        (&["--trace", "missing/trace.json"], 125, "cannot write the --trace file"),
    ] {
        sandbox.urhip(&["run"]).args(options).args(["--", "touch", "ran"]).fails_with(status, message);
    }
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_missing_library_is_named() {
    let sandbox = Sandbox::new();
    fs::remove_dir_all(sandbox.path("urhip/lib/urhip")).unwrap();
    sandbox.urhip(&["run", "--virtual", "true"]).fails_with(125, "the virtual GPU is at neither");
    fs::remove_dir_all(sandbox.path("urhip/lib")).unwrap();
    sandbox.urhip(&["run", "true"]).fails_with(125, "the adapter is at neither");
}

#[test]
fn the_virtual_gpu_turns_the_cache_off_unless_the_user_chose() {
    let sandbox = Sandbox::new();
    let cache = |run: &mut Command| seen(run, "URHIP_CACHE_MB");
    assert_eq!(cache(&mut sandbox.urhip(&["run"])), None);
    assert_eq!(cache(&mut sandbox.urhip(&["run", "--virtual"])).unwrap(), "0");
    assert_eq!(cache(sandbox.urhip(&["run", "--virtual"]).env("URHIP_CACHE_MB", "")).unwrap(), "0");
    assert_eq!(cache(sandbox.urhip(&["run", "--virtual"]).env("URHIP_CACHE_MB", "64")).unwrap(), "64");
}

#[test]
fn output_files_stay_put_when_the_program_changes_folder() {
    let sandbox = Sandbox::new();
    for (option, variable) in [("--stats", "URHIP_VIRTUAL_STATS"), ("--trace", "URHIP_TRACE")] {
        let file = seen(&mut sandbox.urhip(&["run", "--virtual", option, "my file.json"]), variable).unwrap();
        assert_eq!(Path::new(&file), sandbox.path("my file.json"));
    }
}

#[test]
fn the_users_own_preloads_and_search_path_are_kept() {
    let sandbox = Sandbox::new();
    let preloads =
        seen(sandbox.urhip(&["run", "--virtual"]).env("LD_PRELOAD", "libm.so.6"), "LD_PRELOAD").unwrap();
    assert!(
        preloads.starts_with("libm.so.6:") && preloads.ends_with("liburhip_virtual_gpu.so"),
        "{preloads}"
    );
    let search = "UR_ADAPTERS_SEARCH_PATH";
    assert!(
        seen(sandbox.urhip(&["run", "--virtual"]).env(search, "/usr"), search).unwrap().ends_with(",/usr")
    );
}

#[test]
fn it_works_from_paths_that_the_loaders_lists_cannot_carry() {
    let sandbox = Sandbox::installed_at("my tools, v2: é");
    let mut run = sandbox.urhip(&["run", "--virtual", "--"]);
    run.env("HOME", sandbox.make_folder("my home")).env("TMPDIR", sandbox.make_folder("scratch"));
    run.env("ROCM_PATH", sandbox.mirror("my rocm", &paths::rocm(), &[]));
    assert_contains(&run.arg(sycl_ls()).succeeds(), "[hip:gpu]");
}

#[test]
fn it_works_with_a_read_only_install_and_home() {
    let sandbox = Sandbox::new();
    let scratch = sandbox.make_folder("scratch");
    set_mode(&scratch, 0o777);
    Command::new("chmod").args(["-R", "a-w"]).arg(sandbox.path("urhip")).succeeds();
    let script = format!("cmp $UR_ADAPTERS_SEARCH_PATH/{ADAPTER} urhip/lib/{ADAPTER} && cat /proc/self/maps");
    let mut run = sandbox.urhip(&["run", "--virtual", "--", "sh", "-c", &script]);
    let maps = run.unprivileged().env("HOME", sandbox.path("urhip")).env("TMPDIR", scratch).succeeds();
    Command::new("chmod").args(["-R", "u+w"]).arg(sandbox.path("urhip")).succeeds();
    assert_contains(&maps, "liburhip_virtual_gpu.so");
}

#[test]
fn a_folder_that_others_can_write_in_is_not_used() {
    let sandbox = Sandbox::new();
    set_mode(&sandbox.make_folder(".cache/urhip"), 0o777);
    let scratch = sandbox.make_folder("scratch");
    let search =
        seen(sandbox.urhip(&["run", "--virtual"]).env("TMPDIR", &scratch), "UR_ADAPTERS_SEARCH_PATH");
    assert!(Path::new(&search.unwrap()).starts_with(scratch));
}

#[test]
fn with_nvidias_driver_a_fresh_real_copy_is_offered_under_the_cuda_name() {
    let sandbox = Sandbox::new();
    sandbox.library("driver/libcuda.so.1", "", &[]);
    let offered = |options: &[&str]| {
        let mut run = sandbox.urhip(options);
        let search =
            seen(run.env("LD_LIBRARY_PATH", sandbox.path("driver")), "UR_ADAPTERS_SEARCH_PATH").unwrap();
        search
            .split(',')
            .map(|folder| Path::new(folder).join("libur_adapter_cuda.so.0"))
            .find(|file| file.exists())
    };
    let adapter = sandbox.path("urhip/lib").join(ADAPTER);
    let copy = offered(&["run"]).unwrap();
    assert!(fs::read(&copy).unwrap() == fs::read(&adapter).unwrap());
    assert_ne!(fs::metadata(&copy).unwrap().ino(), fs::metadata(&adapter).unwrap().ino());

    fs::write(&adapter, "the next version").unwrap();
    assert_eq!(fs::read_to_string(offered(&["run"]).unwrap()).unwrap(), "the next version");
    assert_eq!(offered(&["run", "--virtual"]), None);
}

#[test]
fn the_ranks_of_a_job_can_all_start_at_once() {
    let sandbox = Sandbox::new();
    let script = format!("test -s $UR_ADAPTERS_SEARCH_PATH/{ADAPTER}");
    let start =
        |_| sandbox.urhip(&["run", "--virtual", "sh", "-c", &script]).stderr(Stdio::piped()).spawn().unwrap();
    for rank in Vec::from_iter((0..16).map(start)) {
        let output = rank.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
}
