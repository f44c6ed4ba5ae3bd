//! The compiler's process and the cache, as a program meets them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use crate::programs::scaling;
use crate::support::*;

/// Builds the program with these options, runs it, and counts the compiles and the cache's hits in the log.
fn compiles_and_hits(run: &Run, options: &str) -> [usize; 2] {
    let outcome = run.clone().env("UR_LOG_HIP", "level:info").isolated_case(options, |options| {
        let gpu = Gpu::open();
        // Building alone compiles nothing.
        build(&gpu, create(&gpu, &module("", "", "%result = OpNot %int %id")).unwrap(), "");
        assert_eq!(results(&gpu, &build(&gpu, create(&gpu, &scaling()).unwrap(), options), 3), [0, 2, 4]);
    });
    ["compiled in", "read from the cache"].map(|words| outcome.stderr.matches(words).count())
}

fn entries(home: &Path) -> Vec<PathBuf> {
    let inside =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    inside(home.join("urhip/kernels")).flat_map(inside).collect()
}

#[test]
fn a_kernel_is_compiled_once_for_each_set_of_options_and_again_if_its_entry_is_damaged() {
    let home = tempfile::tempdir().unwrap();
    let run = Run::new().env("XDG_CACHE_HOME", home.path());
    assert_eq!(
        ["-O2", "-O2", "-O1"].map(|options| compiles_and_hits(&run, options)),
        [[1, 0], [0, 1], [1, 0]]
    );
    assert_eq!(entries(home.path()).len(), 2);
    entries(home.path())
        .iter()
        .for_each(|entry| fs::write(entry, &fs::read(entry).unwrap()[..1000]).unwrap());
    assert_eq!(["-O2", "-O2"].map(|options| compiles_and_hits(&run, options)), [[1, 0], [0, 1]]);
}

#[test]
fn a_cache_that_is_off_or_cannot_be_made_costs_only_time() {
    let home = tempfile::tempdir().unwrap();
    let run = Run::new().env("XDG_CACHE_HOME", home.path());
    assert_eq!(compiles_and_hits(&run.clone().env("URHIP_KERNEL_CACHE_MB", "0"), "-O2"), [1, 0]);
    fs::write(home.path().join("urhip/kernels"), "a file, where the folder belongs").unwrap();
    assert_eq!(compiles_and_hits(&run, "-O2"), [1, 0]);
}

#[test]
fn a_program_that_ignores_its_children_and_the_alarm_still_compiles() {
    Run::new().env("URHIP_KERNEL_CACHE_MB", "0").isolated(|| {
        let (gpu, spirv) = (Gpu::open(), scaling());
        for signal in [libc::SIGCHLD, libc::SIGALRM] {
            // SAFETY: the test has this process to itself.
            unsafe { libc::signal(signal, libc::SIG_IGN) };
        }
        assert_eq!(run(&gpu, &spirv, 2), [0, 2]);
    });
}

/// A comgr whose first function does this.
fn comgr_that(does: &str) -> PathBuf {
    compile::cached("comgr.so", does, |library| {
        let source = library.with_extension("c");
        let includes = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>";
        fs::write(
            &source,
            format!("{includes}\nvoid amd_comgr_get_version(long* major, long* minor) {{ {does}; }}"),
        )
        .unwrap();
        compile::succeed(Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(library).arg(source));
    })
}

#[test]
fn a_crash_or_a_hang_of_the_compiler_is_an_error_with_a_log() {
    for (does, limit, expected) in [
        ("fputs(\"LLVM ERROR: no\", stderr); abort()", "600", "crashed with signal 6\nLLVM ERROR: no"),
        ("exit(0)", "600", "the compiler failed"),
        ("for (;;) pause()", "1", "was stopped after 1 s; raise URHIP_COMPILE_SECONDS"),
        ("*major = 4", "600", "is comgr 4.0, and versions 2 and 3 are known"),
    ] {
        let run = Run::new().env("URHIP_COMGR", comgr_that(does)).env("URHIP_COMPILE_SECONDS", limit);
        run.isolated_case(expected, |expected| {
            let gpu = Gpu::open();
            let program = build(&gpu, create(&gpu, &scaling()).unwrap(), "");
            assert_refused(kernel(&program), UR_RESULT_ERROR_ADAPTER_SPECIFIC);
            assert_contains(&last_error(), "cannot compile the kernel \"k\"");
            assert_contains(&build_log(&gpu, &program), expected);
        });
    }
}

/// A process's name, unless it has ended.
fn running(process: &str) -> Option<String> {
    fs::read_to_string(format!("/proc/{process}/cmdline")).ok().filter(|command| !command.is_empty())
}

#[test]
fn a_compile_ends_with_its_program_and_leaves_no_files() {
    let begins_and_hangs = r#"chdir(getenv("TMPDIR")); FILE* file = fopen("begun", "w");
        fprintf(file, "%d %d", getpid(), getppid()); fclose(file); rename("begun", "../processes");
        fopen("left behind", "w"); for (;;) pause()"#;
    let comgr = comgr_that(begins_and_hangs);
    for signal in [libc::SIGINT, libc::SIGKILL] {
        let folder = tempfile::tempdir().unwrap();
        let run = Run::new().env("URHIP_COMGR", &comgr).env("TMPDIR", folder.path());
        let outcome = run.isolated_to_any_end(signal, |signal| {
            let (gpu, signal) = (Gpu::open(), signal.parse().unwrap());
            let program = build(&gpu, create(&gpu, &scaling()).unwrap(), "");
            thread::spawn(move || {
                assert!(eventually(|| std::env::temp_dir().join("processes").exists()));
                // SAFETY: the test has this process to itself. A shell's background job inherits SIG_IGN.
                unsafe {
                    libc::signal(signal, libc::SIG_DFL);
                    libc::raise(signal);
                }
            });
            let _ = kernel(&program);
        });
        assert_eq!(
            std::os::unix::process::ExitStatusExt::signal(&outcome.status),
            Some(signal),
            "{outcome:?}"
        );
        let processes = fs::read_to_string(folder.path().join("processes")).unwrap();
        assert!(eventually(|| processes.split(' ').all(|process| running(process).is_none())));
        let left = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().file_name());
        assert!(left.filter(|name| name.to_string_lossy().starts_with("urhip-")).count() == 0);
    }
}

#[test]
fn a_compile_survives_a_bad_tmpdir_and_the_loss_of_the_adapters_file() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let adapter = folder.path().join("libur_adapter_hip.so.0");
    fs::copy(paths::product("libur_adapter_hip.so"), &adapter).unwrap();
    let run = Run::new().env("URHIP_KERNEL_CACHE_MB", "0").env("UR_ADAPTERS_FORCE_LOAD", &adapter);
    run.env("TMPDIR", "/no/such/folder").isolated(|| {
        let (gpu, spirv) = (Gpu::open(), scaling());
        let adapter = std::env::var("UR_ADAPTERS_FORCE_LOAD").unwrap();
        assert_contains(&fs::read_to_string("/proc/self/maps").unwrap(), &adapter);
        fs::remove_file(&adapter).unwrap();
        for place in ["/no/such/folder", "/dev/null", "/proc"] {
            // SAFETY: no other thread reads the environment meanwhile.
            unsafe { std::env::set_var("TMPDIR", place) };
            assert_eq!(crate::support::run(&gpu, &spirv, 2), [0, 2]);
            fs::write(&adapter, "another version").unwrap();
        }
    });
}

#[test]
fn a_program_for_a_device_sanitizer_is_refused_by_name() {
    let gpu = Gpu::open();
    let spirv = module("OpName %global_id \"__AsanKernelMetadata\"", "", "%result = OpNot %int %id");
    assert_refused(create(&gpu, &spirv), UR_RESULT_ERROR_ADAPTER_SPECIFIC);
    assert_contains(&last_error(), "-fsanitize=address for device code");
}

/// Runs one case of a SYCL program that meets a shortage, with nothing in the cache.
fn after_a_setback(case: &str) -> String {
    let program =
        compile::sycl(&paths::root().join("conformance/sycl/spirv/setbacks.cpp"), &["--targets=spirv"]);
    let run = Run::new().env("URHIP_KERNEL_CACHE_MB", "0").env("URHIP_VIRTUAL_MEMORY_MB", "64");
    run.program(program, &[case]).succeeded().stdout
}

#[test]
fn a_kernel_that_could_not_be_compiled_for_want_of_descriptors_runs_later() {
    let printed = after_a_setback("descriptors");
    assert_contains(&printed, "cannot compile the kernel \"Reverse\": the compiler could not start");
    assert!(printed.ends_with("then 48 47 46 45\n"), "{printed}");
}

#[test]
fn a_kernel_that_could_not_be_loaded_for_want_of_memory_runs_later() {
    let printed = after_a_setback("memory");
    assert!(printed.starts_with("failed: ") && printed.ends_with("then 48 47 46 45\n"), "{printed}");
}
