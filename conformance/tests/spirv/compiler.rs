//! The compiler's process and the cache, as a program meets them.

use std::collections::BTreeSet;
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

/// A kernel that adds this number to each id.
fn adding(number: u32) -> Vec<u8> {
    module("", &format!("%number = OpConstant %int {number}"), "%result = OpIAdd %int %id %number")
}

/// HIP's own comgr behind a library that logs each compile's process in `$TMPDIR/../compiles`. The kernel that adds
/// 666 crashes it and the one that adds 777 hangs it. While the file `hold` is there, every compile waits.
fn watched_comgr() -> PathBuf {
    let code = r#"
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        int amd_comgr_set_data(long data, size_t size, const char* bytes) {
          if (memmem(bytes, size, "amdgpu_kernel", 13)) {
            chdir(getenv("TMPDIR"));
            FILE* log = fopen("../compiles", "a");
            fprintf(log, "%d %d\n", getpid(), getppid());
            fclose(log);
            if (memmem(bytes, size, ", 666", 5)) abort();
            while (memmem(bytes, size, ", 777", 5) || access("../hold", F_OK) == 0) usleep(10000);
            chdir("/");
          }
          int (*real)(long, size_t, const char*) = dlsym(RTLD_NEXT, "amd_comgr_set_data");
          return real(data, size, bytes);
        }"#;
    let real = paths::rocm().join("lib");
    compile::cached("comgr.so", (code, &real), |library| {
        let source = library.with_extension("c");
        fs::write(&source, code).unwrap();
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-o"]).arg(library).arg(source).arg("-L").arg(&real);
        compile::succeed(
            cc.args(["-Wl,--no-as-needed", "-lamd_comgr", "-Xlinker", "-rpath", "-Xlinker"]).arg(&real),
        );
    })
}

/// A run with [`watched_comgr`], whose temporary folder also holds its cache.
fn watched(folder: &Path) -> Run {
    Run::new().env("URHIP_COMGR", watched_comgr()).env("TMPDIR", folder).env("XDG_CACHE_HOME", folder)
}

/// For each compile so far, the worker and the process that watches it.
fn compiles_in(folder: &Path) -> Vec<[i32; 2]> {
    let processes = |line: &str| line.split_once(' ').map(|(a, b)| [a, b].map(|id| id.parse().unwrap()));
    fs::read_to_string(folder.join("compiles")).unwrap_or_default().lines().filter_map(processes).collect()
}

#[test]
fn one_process_compiles_kernel_after_kernel_and_a_crash_or_a_hang_costs_only_its_own() {
    let folder = tempfile::tempdir().unwrap();
    watched(folder.path()).env("URHIP_COMPILE_SECONDS", "5").isolated(|| {
        let (gpu, folder) = (Gpu::open(), std::env::temp_dir());
        for number in 1..4 {
            assert_eq!(run(&gpu, &adding(number), 2), [number, number + 1]);
        }
        assert_eq!(compiles_in(&folder), [compiles_in(&folder)[0]; 3]);
        for (number, words) in [(666, "crashed with signal 6"), (777, "was stopped after 5 s")] {
            let program = build(&gpu, create(&gpu, &adding(number)).unwrap(), "");
            assert_refused(kernel(&program), UR_RESULT_ERROR_ADAPTER_SPECIFIC);
            assert_contains(&build_log(&gpu, &program), words);
            assert_eq!(run(&gpu, &adding(number + 1), 1), [number + 1]);
        }
    });
    let processes = BTreeSet::from_iter(compiles_in(folder.path()).concat());
    assert!(eventually(|| processes.iter().all(|process| running(&process.to_string()).is_none())));
}

#[test]
fn a_kept_compiler_is_replaced_when_it_dies_and_keeps_nothing_of_the_program() {
    let folder = tempfile::tempdir().unwrap();
    watched(folder.path()).isolated(|| {
        let (gpu, folder, modules) = (Gpu::open(), std::env::temp_dir(), [0, 1, 2, 3].map(adding));
        let mut pipe = [0; 2];
        // SAFETY: the test has this process to itself. It kills only its own compilers, and closes only their sockets.
        unsafe {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            libc::pipe2(pipe.as_mut_ptr(), libc::O_NONBLOCK);
            assert_eq!(run(&gpu, &modules[0], 1), [0]);
            libc::close(pipe[1]);
            assert_eq!(libc::read(pipe[0], [0u8].as_mut_ptr().cast(), 1), 0, "the pipe is still open");
            assert_eq!(libc::waitpid(-1, null_mut(), libc::WNOHANG), -1, "there is a child to wait for");

            for (number, place) in [(1, 0), (2, 1)] {
                let process = compiles_in(&folder).pop().unwrap()[place];
                libc::kill(process, libc::SIGKILL);
                assert!(eventually(|| running(&process.to_string()).is_none()));
                assert_eq!(run(&gpu, &modules[number], 1), [number as u32]);
            }

            let own = fs::File::create(folder.join("own")).unwrap();
            let is_socket = |number: &i32| {
                fs::read_link(format!("/proc/self/fd/{number}"))
                    .is_ok_and(|to| to.to_string_lossy().starts_with("socket"))
            };
            let sockets = Vec::from_iter((3..256).filter(is_socket));
            sockets.iter().for_each(|number| _ = libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&own), *number));
            assert_eq!(run(&gpu, &modules[3], 1), [3]);
            assert!(
                !sockets.is_empty()
                    && sockets.iter().all(|number| libc::write(*number, c"x".as_ptr().cast(), 1) == 1)
            );
            assert_eq!(own.metadata().unwrap().len(), sockets.len() as u64);
        }
    });
}

#[test]
fn threads_compile_a_kernel_once_and_no_more_at_a_time_than_the_bound() {
    let folder = tempfile::tempdir().unwrap();
    watched(folder.path()).env("URHIP_KERNEL_CACHE_MB", "0").env("URHIP_COMPILE_JOBS", "2").isolated(|| {
        let (gpu, folder) = (Gpu::open(), std::env::temp_dir());
        let programs = [1, 2, 3, 4].map(|number| build(&gpu, create(&gpu, &adding(number)).unwrap(), ""));
        fs::write(folder.join("hold"), "").unwrap();
        thread::scope(|scope| {
            for program in programs.iter().cycle().take(16) {
                scope.spawn(move || kernel(program).map(drop).unwrap());
            }
            let has_two = eventually(|| compiles_in(&folder).len() == 2);
            fs::remove_file(folder.join("hold")).unwrap();
            assert!(has_two);
        });
        let compiles = compiles_in(&folder);
        assert_eq!((compiles.len(), BTreeSet::from_iter(&compiles).len()), (4, 2));
    });
}

#[test]
fn ranks_compile_a_kernel_once_even_if_the_first_is_stopped() {
    let folder = tempfile::tempdir().unwrap();
    let (hold, test) = (folder.path().join("hold"), thread::current().name().unwrap().to_owned());
    let rank = |number: usize| {
        let run = watched(folder.path()).env("UR_LOG_HIP", "level:info");
        run.isolated_case(number, |number| {
            fs::write(std::env::temp_dir().join(format!("rank{number}")), std::process::id().to_string())
                .unwrap();
            assert_eq!(crate::support::run(&Gpu::open(), &adding(1), 1), [1]);
        })
    };
    // A rank's process runs this test from its start, and ends in this call.
    if std::env::var_os("URHIP_TEST_CASE").is_some() {
        rank(0);
    }
    fs::write(&hold, "").unwrap();
    thread::scope(|scope| {
        let start = |number| {
            thread::Builder::new().name(test.clone()).spawn_scoped(scope, move || rank(number)).unwrap()
        };
        let first = start(0);
        assert!(eventually(|| compiles_in(folder.path()).len() == 1));
        let id = fs::read_to_string(folder.path().join("rank0")).unwrap().parse().unwrap();
        // SAFETY: the process is this test's own, and is waiting for its compile.
        let signal = |signal| unsafe { libc::kill(id, signal) };
        signal(libc::SIGSTOP);
        let others = [1, 2].map(start);
        // Each of the three compilers opens the locks, and the worker of the first inherits them.
        let opens_locks = |entry: &fs::DirEntry| {
            let descriptors = fs::read_dir(entry.path().join("fd")).into_iter().flatten().flatten();
            descriptors
                .filter_map(|open| fs::read_link(open.path()).ok())
                .any(|to| to == folder.path().join("urhip/kernels/locks"))
        };
        let all_wait =
            eventually(|| fs::read_dir("/proc").unwrap().flatten().filter(opens_locks).count() >= 4);
        fs::remove_file(&hold).unwrap();
        let others = others.map(|rank| rank.join());
        signal(libc::SIGCONT);
        assert!(all_wait);
        others
            .into_iter()
            .for_each(|rank| assert_contains(&rank.unwrap().stderr, "compiled by another process in"));
        assert_contains(&first.join().unwrap().stderr, "compiled in");
    });
    assert_eq!(compiles_in(folder.path()).len(), 1);
}

fn ahead() -> PathBuf {
    compile::sycl(&paths::root().join("conformance/sycl/spirv/ahead.cpp"), &["--targets=spirv", "-w"])
}

#[test]
fn a_bundle_compiles_all_its_kernels_and_a_launch_only_its_own() {
    let program = ahead();
    let run = Run::new().env("URHIP_KERNEL_CACHE_MB", "0").env("UR_LOG_HIP", "level:info");
    let compiled = |log: &str| {
        let lines = log.lines().filter(|line| line.contains("compiled in"));
        BTreeSet::from_iter(lines.map(|line| line.split(": ").nth(1).unwrap().to_owned()))
    };
    let one = run.program(&program, &["one"]).succeeded();
    assert_eq!(
        compiled(&one.stderr),
        ["the global variables", "the kernel \"Plain\""].map(String::from).into()
    );

    let bundle = run.program(&program, &["bundle"]).succeeded();
    let (before, after) = bundle.stderr.split_once("the bundle is built").unwrap();
    for name in ["Plain", "Counts", "Offset", "Specialised", "Tiled"] {
        assert!(compiled(before).contains(&format!("the kernel {name:?}")), "{before}");
    }
    assert_eq!((compiled(after), &*bundle.stdout), (BTreeSet::new(), "42 0 0 0\n"));
}

#[test]
fn launches_with_new_constants_compile_the_other_kernels_only_once() {
    let run = Run::new().env("URHIP_KERNEL_CACHE_MB", "0").env("UR_LOG_HIP", "level:info");
    let outcome = run.program(ahead(), &["constants"]).succeeded();
    let compiles = |name| {
        outcome.stderr.lines().filter(|line| line.contains(name) && line.contains("compiled in")).count()
    };
    assert_eq!((["Stepped<1>", "Stepped<2>"].map(compiles), &*outcome.stdout), ([3, 1], "42 60 0 0\n"));
    assert!(!outcome.stderr.contains("[ERROR]"), "{}", outcome.stderr);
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
