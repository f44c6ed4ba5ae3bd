//! What `scripts/package` left in `dist/`, and a build by pip from the repository.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use urhip_conformance::{compile, paths};

use crate::support::{ADAPTER, Checked, Sandbox, assert_contains, wave};

const BINARIES: [&str; 4] = [
    "bin/urhip",
    "lib/urhip/liburhip_preload.so",
    "lib/libur_adapter_hip.so.0",
    "lib/urhip/liburhip_virtual_gpu.so",
];

fn package(ending: &str) -> PathBuf {
    let files =
        fs::read_dir(paths::root().join("dist")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut matching = files.filter(|file| file.to_string_lossy().ends_with(ending));
    matching.next().unwrap_or_else(|| panic!("no dist/*{ending}: run scripts/package"))
}

fn unpack_tarball(sandbox: &Sandbox) -> PathBuf {
    let folder = sandbox.make_folder("unpacked");
    let mut tar = Command::new("tar");
    tar.args(["--strip-components", "1", "-xf"]).arg(package(".tar.gz")).current_dir(&folder).succeeds();
    folder
}

/// Makes the sandbox's Python environment, and gives the pip that manages it.
fn pip(sandbox: &Sandbox) -> Command {
    Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(sandbox.path("venv")).succeeds();
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "--python"]).arg(sandbox.path("venv/bin/python")).current_dir(sandbox.path(""));
    pip
}

#[track_caller]
fn assert_runs_the_demo(sandbox: &Sandbox, prefix: &Path) {
    let mut run = sandbox.command(prefix.join("bin/urhip"));
    assert_contains(&run.args(["run", "--virtual", "--"]).arg(wave()).succeeds(), "PASS");
}

#[test]
fn the_tarball_runs_a_sycl_program() {
    let sandbox = Sandbox::new();
    assert_runs_the_demo(&sandbox, &unpack_tarball(&sandbox));
}

#[test]
fn beside_oneapis_wheel_the_loader_finds_the_adapter_unaided() {
    let sandbox = Sandbox::new();
    pip(&sandbox)
        .args(["install", "intel-sycl-rt==2025.3.3"])
        .arg(package("manylinux_2_28_x86_64.whl"))
        .succeeds();
    let libraries = sandbox.path("venv/lib");
    assert_runs_the_demo(&sandbox, &sandbox.path("venv"));
    let urhip = sandbox.path("venv/bin/urhip");
    let mut selftest = sandbox.command(&urhip);
    selftest.args(["run", "--virtual", "--"]).arg(&urhip).args([
        "selftest",
        "--only",
        "kernels::each_work_item_of",
    ]);
    assert_contains(&selftest.succeeds(), "OK: 1 passed");

    // The program gets the environment's libsycl, and a GPU with its libstdc++. Nothing points at the adapter.
    let preloads = [
        libraries.join("libsycl.so.8"),
        libraries.join("urhip/liburhip_virtual_gpu.so"),
        paths::rocm().join("lib/libstdc++.so.6"),
    ];
    let mut program = sandbox.command(wave());
    program.env("LD_PRELOAD", std::env::join_paths(preloads).unwrap());
    assert_contains(&program.succeeds(), "PASS");

    pip(&sandbox).args(["uninstall", "--yes", "urhip"]).succeeds();
    assert!(BINARIES.iter().all(|file| !sandbox.path("venv").join(file).exists()));
}

#[test]
fn with_only_the_wheel_setup_fetches_a_hip_and_ctest_runs_a_project_on_the_virtual_gpu() {
    let sandbox = Sandbox::new();
    pip(&sandbox).arg("install").arg(package("manylinux_2_28_x86_64.whl")).succeeds();
    // It keeps this process's settings for the network.
    let mut setup = Command::new(sandbox.path("venv/bin/urhip"));
    setup.arg("setup").env("XDG_CACHE_HOME", sandbox.path(".cache")).succeeds();

    let folders = [sandbox.path("venv/bin"), "/usr/bin".into(), paths::installed("oneapi/bin")];
    let cmake = |program: &str, arguments: &[&str]| {
        let mut command = sandbox.command(program);
        command.env_remove("ROCM_PATH").env("PATH", std::env::join_paths(&folders).unwrap());
        command.args(arguments).succeeds()
    };
    Command::new("cp")
        .arg("-R")
        .arg(paths::root().join("examples/cmake"))
        .arg(sandbox.path("sum"))
        .succeeds();
    let options = ["-DCMAKE_CXX_COMPILER=icpx", "-DURHIP_VIRTUAL=ON", "-DURHIP_RUN_OPTIONS=--check"];
    let configured = cmake("cmake", &[&["-S", "sum", "-B", "build"][..], &options].concat());
    assert_contains(&configured, &format!("--offload-arch={}", compile::architecture()));
    cmake("cmake", &["--build", "build"]);
    let tested = cmake("ctest", &["--test-dir", "build", "--verbose"]);
    assert_contains(&tested, "PASS: 5000050000 on urhip virtual GPU");
    assert_eq!(tested.matches("urhip check: no mistakes found").count(), 2, "{tested}");
}

#[test]
fn pkg_config_finds_the_headers_and_the_command_wherever_the_tarball_is_unpacked() {
    let sandbox = Sandbox::new();
    let unpacked = unpack_tarball(&sandbox);
    let ask = |option: &str| {
        let mut command = sandbox.command("pkg-config");
        command.env("PKG_CONFIG_PATH", unpacked.join("lib/pkgconfig")).args([option, "urhip"]).succeeds()
    };
    let flags = ask("--cflags");
    let headers = flags.split_whitespace().find_map(|flag| flag.strip_prefix("-I")).expect(&flags);
    assert!(Path::new(headers).join("ur/hip_prefetch.h").exists());
    assert!(flags.contains("-fsycl") && ask("--libs").contains("-fsycl"), "{flags}");
    let mut urhip = sandbox.command(ask("--variable=urhip").trim());
    assert_eq!(urhip.args(["flags", "--arch", "spirv"]).succeeds(), "-fsycl\n");
}

#[test]
fn pip_builds_and_installs_from_the_repository() {
    let sandbox = Sandbox::new();
    let mut install = pip(&sandbox);
    install.arg("install").arg(format!("git+file://{}", paths::root().display()));
    // The packaging is on trial, not the optimiser, which would take minutes.
    install.env("CARGO_TARGET_DIR", paths::cache().join("from-git"));
    install.env("RUSTFLAGS", "-Copt-level=0 -Ccodegen-units=16 -Cdebug-assertions=off");
    install.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").env("CARGO_PROFILE_RELEASE_LTO", "off").succeeds();
    assert_runs_the_demo(&sandbox, &sandbox.path("venv"));
}

#[test]
fn the_binaries_load_on_glibc_2_28() {
    let sandbox = Sandbox::new();
    let unpacked = unpack_tarball(&sandbox);
    // This system's libgcc_s wants a newer glibc; conda-forge's does not.
    let glibc = paths::installed("glibc/x86_64-conda-linux-gnu/sysroot/lib64");
    let libraries = std::env::join_paths([glibc.clone(), paths::rocm().join("lib")]).unwrap();
    let mut urhip = sandbox.command(glibc.join("ld-2.28.so"));
    urhip.arg("--library-path").arg(libraries).arg(unpacked.join(BINARIES[0])).arg("--version");
    urhip.env(
        "LD_PRELOAD",
        std::env::join_paths(BINARIES[1..].iter().map(|file| unpacked.join(file))).unwrap(),
    );
    let ended = urhip.env("LD_BIND_NOW", "1").ends();
    assert!(
        ended.status.success() && ended.stdout.starts_with("urhip ") && ended.stderr.is_empty(),
        "{ended:?}"
    );
}

#[test]
fn the_adapter_is_small_links_no_gpu_library_and_exports_only_its_interface() {
    let sandbox = Sandbox::new();
    let unpacked = unpack_tarball(&sandbox);
    let adapter = unpacked.join("lib").join(ADAPTER);
    let bytes = fs::metadata(&adapter).unwrap().len();
    assert!(bytes < 5_000_000, "{bytes} bytes");

    let headers = Command::new("objdump").arg("-p").arg(&adapter).succeeds();
    let basic = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "libgcc_s.", "ld-linux"];
    for needed in headers.lines().filter_map(|line| line.trim().strip_prefix("NEEDED")) {
        assert!(basic.iter().any(|name| needed.trim().starts_with(name)), "{needed}");
    }

    let extensions = fs::read_dir(unpacked.join("include/ur")).unwrap();
    let extensions =
        String::from_iter(extensions.map(|header| fs::read_to_string(header.unwrap().path()).unwrap()));
    let exports = Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(&adapter).succeeds();
    assert_contains(&exports, "urGetAdapterProcAddrTable");
    for name in exports.lines() {
        let getter = name.starts_with("urGet") && name.ends_with("ProcAddrTable");
        assert!(getter || extensions.contains(&format!("{name}(")), "{name} is exported");
    }
}
