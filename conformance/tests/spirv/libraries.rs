//! Which images libsycl is offered, as libraries are opened and closed.
//!
//! `URHIP_TEST_RELEASE` names another release of libsycl to run these under, as `scripts/test-libsycl` does.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

const DEPENDENCIES: &str = "-fsycl-allow-device-image-dependencies";

fn other_release() -> Option<String> {
    std::env::var("URHIP_TEST_RELEASE").ok()
}

fn library(targets: &str, kernel: &str, number: u32, more: &[&str]) -> PathBuf {
    let source = paths::root().join("conformance/sycl/spirv/library.cpp");
    let own = [format!("--targets={targets}"), format!("-DKERNEL={kernel}"), format!("-DNUMBER={number}")];
    let flags = [&own.each_ref().map(String::as_str)[..], &["-O1", "-shared", "-fPIC", "-w"], more].concat();
    match other_release() {
        Some(name) => release::compile(&name, &source, &flags),
        None => compile::sycl(&source, &flags),
    }
}

fn with_spirv_and_gfx90a() -> PathBuf {
    library("spirv,gfx90a", "Tell", 1, &[])
}

fn with_spirv_alone() -> PathBuf {
    library("spirv", "Tell", 2, &[])
}

fn with_gfx1100_alone() -> PathBuf {
    library("gfx1100", "Ahead", 3, &[])
}

fn with_a_scoped_global() -> PathBuf {
    library("spirv,gfx90a", "Scoped", 4, &["-DSCOPED"])
}

fn with_exports() -> PathBuf {
    library("spirv", "None", 0, &["-DEXPORTER", DEPENDENCIES])
}

/// It tells 10.
fn with_imports() -> PathBuf {
    let exporter = with_exports();
    library(
        "spirv",
        "Importing",
        5,
        &["-DIMPORTER", DEPENDENCIES, &format!("-Wl,--no-as-needed,{}", exporter.display())],
    )
}

fn opener(flags: &[&str]) -> PathBuf {
    let source = paths::root().join("conformance/sycl/spirv/opener.c");
    compile::cached("opener", (std::fs::read(&source).unwrap(), flags), |opener| {
        compile::succeed(Command::new("cc").arg(&source).args(flags).args(["-ldl", "-o"]).arg(opener));
    })
}

/// How the program finds the adapter.
#[derive(Clone, Copy, Debug)]
enum Start {
    UnderUrhipRun,
    Installed,
}

fn open(run: Run, start: Start, opener: &Path, turns: &[(&Path, &str)]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let mut run = run.env("PLUGIN", folder.path().join("plugin.so"));
    if let Some(name) = other_release() {
        run = run.env("LD_LIBRARY_PATH", release::prefix(&name).join("lib"));
    }
    let script = match start {
        Start::UnderUrhipRun => r#"exec "$@""#,
        Start::Installed => {
            r#"LD_PRELOAD=$(echo "$LD_PRELOAD" | tr : '\n' | grep -v liburhip_preload | paste -sd:) exec "$@""#
        }
    };
    let mut arguments = vec!["-c", script, "sh", opener.to_str().unwrap()];
    arguments.extend(turns.iter().flat_map(|(library, how)| [library.to_str().unwrap(), how]));
    run.program("sh", &arguments).succeeded()
}

/// What each library said, in its turn, which is the same however the program is started.
fn told(run: Run, turns: &[(&Path, &str)]) -> String {
    let [first, second] =
        [Start::UnderUrhipRun, Start::Installed].map(|start| open(run.clone(), start, &opener(&[]), turns));
    assert_eq!((&*first.stderr, &*second.stderr, &first.stdout), ("", "", &second.stdout));
    first.stdout
}

/// libsycl's words depend on its release.
#[track_caller]
fn assert_finds_no_kernel(said: &str) {
    let refusals = ["refused: No kernel named", "has no image for the selected device"];
    assert!(refusals.iter().any(|words| said.contains(words)), "{said}");
}

fn on(architecture: &str) -> Run {
    Run::new().architecture(architecture)
}

fn with_cpu() -> Run {
    Run::new()
        .env("ONEAPI_DEVICE_SELECTOR", "hip:*;opencl:cpu")
        .env("LD_PRELOAD", paths::installed("oneapi/lib/libOpenCL.so.1"))
        .env("OCL_ICD_FILENAMES", paths::installed("oneapi/lib/intel-ocl-cpu/libintelocl.so"))
}

#[test]
fn libraries_are_opened_and_closed_at_any_time() {
    let (first, second) = (with_spirv_and_gfx90a(), with_spirv_alone());
    let turns = [(&*second, "plain"), (&first, "plain"), (&second, "bundle"), (&second, "plain")];
    assert_eq!(told(on("gfx90a"), &turns), "spirv 2\namd 1\nspirv 2 of 1\nspirv 2\n");
}

/// The first library stays, since the queue's code is in it.
#[test]
fn a_plugin_that_is_replaced_after_the_queue_was_made_runs_its_new_kernel() {
    let (host, first, second) = (with_gfx1100_alone(), with_spirv_and_gfx90a(), with_spirv_alone());
    for how in ["plugin, old queue", "plugin, old queue, deep"] {
        let turns = [(&*host, "keep"), (&first, how), (&second, how), (&second, how), (&first, how)];
        assert_eq!(told(on("gfx1100"), &turns), "amd 3\nspirv 1\nspirv 2\nspirv 2\nspirv 1\n", "{how}");
    }
}

#[test]
fn where_a_library_cannot_be_seen_in_time_urhip_run_is_advised_and_sees_it() {
    let (host, late, opener) =
        (with_gfx1100_alone(), with_spirv_alone(), opener(&["-DPROFILED", "-rdynamic"]));
    let (run, turns) =
        (on("gfx1100").env("UR_LOG_HIP", "level:warning"), [(&*host, "keep"), (&late, "old queue")]);
    let installed = open(run.clone(), Start::Installed, &opener, &turns);
    assert_finds_no_kernel(&installed.stdout);
    assert_contains(&installed.stderr, "start the program with `urhip run`");
    assert_eq!(open(run, Start::UnderUrhipRun, &opener, &turns).stdout, "amd 3\nspirv 2\n");
}

#[test]
fn code_for_this_gpu_is_preferred_and_spirv_stands_in_for_another_gpus() {
    let library = with_spirv_and_gfx90a();
    let turns = [(&*library, "plain"), (&library, "bundle")];
    assert_eq!(told(on("gfx90a"), &turns), "amd 1\namd 1 of 1\n");
    assert_eq!(told(on("gfx1100"), &turns), "spirv 1\nspirv 1 of 1\n");
}

#[test]
fn what_one_library_holds_changes_nothing_in_anothers_bundle() {
    let (ahead, scoped, importer) = (with_gfx1100_alone(), with_a_scoped_global(), with_imports());
    let library = with_spirv_and_gfx90a();
    let turns = [(&*ahead, "bundle, keep"), (&scoped, "keep"), (&importer, "keep"), (&library, "bundle")];
    assert_eq!(told(on("gfx1100"), &turns), "amd 3 of 1\nspirv 4\nspirv 10\nspirv 1 of 1\n");
    assert_eq!(told(on("gfx90a"), &turns[1..]), "spirv 4\nspirv 10\namd 1 of 1\n");
}

/// libsycl copies to the global through the SPIR-V, so that is what runs.
#[test]
fn a_global_of_image_scope_is_right_in_a_library_with_two_targets() {
    let library = with_a_scoped_global();
    assert_eq!(told(on("gfx90a"), &[(&library, "plain"), (&library, "bundle")]), "spirv 4\nspirv 4 of 1\n");
}

#[test]
fn a_kernel_calls_a_function_of_another_library() {
    let library = with_imports();
    let turns = [(&*library, "plain"), (&library, "bundle"), (&library, "link")];
    assert_eq!(told(Run::new(), &turns), "spirv 10\nspirv 10 of 1\nspirv 10 of 1\n");
}

#[test]
fn urhip_compile_links_libraries_as_a_run_does_and_only_lists_their_machine_code() {
    let home = tempfile::tempdir().unwrap();
    let compile_for = |architecture: &str, files: &[PathBuf]| {
        let mut urhip = Command::new(paths::product("urhip"));
        urhip.args(["compile", "--arch", architecture]).args(files).env("XDG_CACHE_HOME", home.path());
        let ended = urhip.output().unwrap();
        (ended.status.success(), String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap())
    };
    let (importer, ahead) = (with_imports(), [library("gfx1100", "Ahead", 3, &[])]);
    for (architecture, files, succeeds, words) in [
        (
            &*compile::architecture(),
            &[importer.clone()][..],
            false,
            "cure: also name the library that defines it",
        ),
        (&*compile::architecture(), &[importer.clone(), with_exports()], true, "  Importing\n"),
        ("gfx1100", &ahead, true, "16 of 16              Ahead (compiled ahead of time)\n"),
        ("gfx90a", &ahead, false, "it has no SPIR-V, and no code for gfx90a"),
    ] {
        let (has_succeeded, printed) = compile_for(architecture, files);
        assert!(has_succeeded == succeeds && printed.contains(words), "{printed}");
    }
    let (log, run) = (home.path().join("log"), Run::new().env("XDG_CACHE_HOME", home.path()));
    let run = run.env("UR_LOG_HIP", format!("level:info;output:file,{}", log.display()));
    assert_eq!(told(run, &[(&importer, "plain"), (&importer, "link")]), "spirv 10\nspirv 10 of 1\n");
    let log = fs::read_to_string(log).unwrap();
    assert!(log.contains("read from the cache") && !log.contains("compiled in"), "{log}");
}

#[test]
fn the_cpu_device_sees_each_image_once() {
    let (library, importer) = (with_spirv_alone(), with_imports());
    let turns =
        [(&*library, "plain"), (&library, "cpu"), (&library, "cpu bundle"), (&importer, "cpu bundle")];
    assert_eq!(told(with_cpu(), &turns), "spirv 2\nspirv 2\nspirv 2 of 1\nspirv 10 of 1\n");
}

#[test]
fn with_spirv_turned_off_libsycl_is_left_as_it_is() {
    let said = told(Run::new().env("URHIP_SPIRV", "0"), &[(&with_spirv_alone(), "plain")]);
    assert_finds_no_kernel(&said);
}

/// The plug-in shows where its import of `gemm` leads, so no header of oneMKL's need be compiled.
#[test]
fn a_plugin_that_is_opened_after_the_queue_was_made_has_its_calls_of_onemkl_served_at_once() {
    const GEMM: &str = "_ZN6oneapi3mkl4blas12column_major4gemmERN4sycl3_V15queueENS0_9transposeES7_lllNS0_\
                        16value_or_pointerIfEEPKflSB_lS9_PflRKSt6vectorINS4_5eventESaISE_EE";
    let source = format!("void {GEMM}(void);\nvoid* gemm_address(void) {{ return {GEMM}; }}\n");
    let (onemkl, oneapi) = (paths::installed("onemkl/lib"), paths::installed("oneapi/lib"));
    let plugin = compile::cached("onemkl_plugin.so", (&source, &onemkl), |plugin| {
        std::fs::write(plugin.with_extension("c"), &source).unwrap();
        let parts = ["sycl_blas.so.5", "intel_ilp64.so.2", "sequential.so.2", "core.so.2"];
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-o"]).args([plugin, &plugin.with_extension("c")]);
        cc.arg(format!(
            "-Wl,--no-as-needed,--disable-new-dtags,-rpath,{}:{}",
            onemkl.display(),
            oneapi.display()
        ));
        compile::succeed(cc.args(parts.map(|part| onemkl.join(format!("libmkl_{part}")))));
    });
    Run::new().isolated(|| {
        // SAFETY: the first function is never called, and the second has this type.
        let owner = unsafe {
            native::function_of::<usize>(&oneapi.join("libsycl.so"), c"__sycl_register_lib");
            let _queue = Gpu::open_unwatched().queue(IN_ORDER);
            let gemm =
                native::function_of::<extern "C" fn() -> *const libc::c_void>(&plugin, c"gemm_address")();
            let mut owner: libc::Dl_info = std::mem::zeroed();
            assert_ne!(libc::dladdr(gemm, &mut owner), 0);
            std::ffi::CStr::from_ptr(owner.dli_fname).to_string_lossy()
        };
        assert_contains(&owner, "libur_adapter_hip");
    });
}
