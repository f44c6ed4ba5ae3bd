//! `urhip doctor`: each diagnosis, by causing it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use urhip_conformance::{compile, paths};

use crate::support::{ADAPTER, Checked, Sandbox, assert_contains, set_mode};

/// The doctor by itself, where the loader finds the adapter and the device files open.
fn doctor(sandbox: &Sandbox) -> Command {
    sandbox.write("dev/kfd", "");
    sandbox.write("dev/dri/renderD128", "");
    let mut doctor = sandbox.urhip(&["doctor", "--json", "--device-files", "dev"]);
    doctor
        .env("CMPLR_ROOT", paths::installed("oneapi"))
        .env("UR_ADAPTERS_SEARCH_PATH", sandbox.path("urhip/lib"));
    doctor
}

/// The doctor on the virtual GPU, where all is well.
fn virtual_doctor(sandbox: &Sandbox) -> Command {
    let mut doctor = sandbox.urhip(&["run", "--virtual", "--", "urhip/bin/urhip", "doctor"]);
    doctor.env("CMPLR_ROOT", paths::installed("oneapi"));
    doctor
}

/// Asserts that this check is the first to fail, with this in its cause and that in its cure.
#[track_caller]
fn assert_diagnosis(doctor: &mut Command, check: &str, cause: &str, cure: &str) {
    if !doctor.get_args().any(|argument| argument == "--json") {
        doctor.arg("--json");
    }
    let ended = doctor.ends();
    assert_eq!(ended.status.code(), Some(1), "{ended:?}");
    let report: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!(report["ok"], false);
    let failed = report["checks"].as_array().unwrap().iter().find(|check| check["ok"] == false).unwrap();
    assert_eq!(failed["name"], check, "{report:#}");
    assert_contains(failed["detail"].as_str().unwrap(), cause);
    assert_contains(failed["cure"].as_str().unwrap(), cure);
}

/// A ROCm whose HIP has this version, and whose device count is this C.
fn stub_rocm(sandbox: &Sandbox, version: u32, count: &str) -> PathBuf {
    let source = format!(
        "#include <stdlib.h>
         int hipRuntimeGetVersion(int* version) {{ *version = {version}; return 0; }}
         int hipGetDeviceCount(int* count) {{ {count}; return 0; }}"
    );
    sandbox.library("rocm/lib/libamdhip64.so.6", &source, &[]);
    sandbox.path("rocm")
}

/// The doctor with a hiprtc that compiles this in place of its test kernel.
fn doctor_with_kernel(sandbox: &Sandbox, kernel: &str) -> Command {
    let rocm = sandbox.mirror("rocm", &paths::rocm(), &["libhiprtc.so"]);
    let real = paths::rocm().join("lib").display().to_string();
    let swap = "#include <dlfcn.h>
        #include <stdlib.h>
        int hiprtcCreateProgram(void* program, char* source, char* name, int count, void* headers, void* names) {
          __typeof__(hiprtcCreateProgram)* real = dlsym(RTLD_NEXT, __func__);
          return real(program, getenv(\"KERNEL\"), name, count, headers, names);
        }";
    let flags =
        ["-D_GNU_SOURCE", "-Wl,--no-as-needed", "-L", &real, "-lhiprtc", &format!("-Wl,-rpath,{real}")];
    sandbox.library("rocm/lib/libhiprtc.so.6", swap, &flags);
    let mut doctor = virtual_doctor(sandbox);
    doctor.env("ROCM_PATH", rocm).env("KERNEL", format!("extern \"C\" __global__ void {kernel}"));
    doctor
}

#[test]
fn a_healthy_chain_passes_with_work_on_each_gpu() {
    let sandbox = Sandbox::new();
    sandbox.device_libraries("urhip/lib/amdgcn/bitcode", "");
    let text = virtual_doctor(&sandbox).env("URHIP_VIRTUAL_GPUS", "2").succeeds();
    assert_eq!(text.matches("ran a copy, a barrier and a kernel").count(), 2, "{text}");
    for part in ["2025.3 layout", "HIP 6.3", "not AMD hardware", "--offload-arch=gfx90a", "Everything works."]
    {
        assert_contains(&text, part);
    }
    assert_contains(&text, "libamd_comgr.so.2 compiles for gfx90a");
    assert_contains(&text, "rocBLAS is not installed");
    assert_contains(&text, "note    shared memory  shared allocations stay on the host");
    assert_contains(&text, "PCIe atomics   atomics reach host and shared memory");
}

#[test]
fn it_explains_a_machine_without_pcie_atomics() {
    let sandbox = Sandbox::new();
    let text = virtual_doctor(&sandbox).env("URHIP_VIRTUAL_PCIE_ATOMICS", "0").succeeds();
    assert_contains(&text, "note    PCIe atomics   the link to gfx90a carries no atomics");
    assert_contains(&text, "ran a copy, a barrier and a kernel");
}

#[test]
fn it_recommends_no_device_libraries_that_icpx_cannot_use() {
    let sandbox = Sandbox::new();
    sandbox.device_libraries("newer/amdgcn/bitcode", "oclc_daz_opt_off.bc");
    let text = virtual_doctor(&sandbox).env("ROCM_HOME", sandbox.path("newer")).succeeds();
    for part in [
        "note    ahead of time",
        "bitcode lacks oclc_daz_opt_off.bc",
        "urhip setup",
        "icpx -O2 -fsycl app.cpp",
    ] {
        assert_contains(&text, part);
    }
}

#[test]
fn a_comgr_that_is_broken_or_of_an_unknown_version() {
    let sandbox = Sandbox::new();
    let source = "void amd_comgr_get_version(long* major, long* minor) { *major = 9, *minor = 1; }";
    let mut doctor = virtual_doctor(&sandbox);
    let text = doctor.env("URHIP_COMGR", sandbox.library("comgr.so", source, &[])).ends().stdout;
    assert!(text.contains("is comgr 9.1") && !text.contains("run on these GPUs as they are"), "{text}");
    doctor.env("URHIP_COMGR", sandbox.write("half.so", "half a file"));
    assert_diagnosis(&mut doctor, "comgr", "file too short", "urhip flags");
}

#[test]
fn under_wsl_the_gpu_is_dxg() {
    let sandbox = Sandbox::new();
    let mut doctor = doctor(&sandbox);
    fs::remove_dir_all(sandbox.path("dev")).unwrap();
    sandbox.write("dev/dxg", "");
    assert_diagnosis(&mut doctor, "visibility", "HIP shows no GPU", "ROCm for WSL");
    assert_contains(&doctor.ends().stdout, "dev/dxg opens: this is WSL");
}

#[test]
fn the_command_that_it_prints_builds_a_program_that_runs() {
    let sandbox = Sandbox::new();
    let rocm = sandbox.mirror("my rocm", &paths::rocm(), &[]);
    std::os::unix::fs::symlink(paths::installed("device-libs/lib/amdgcn"), rocm.join("amdgcn")).unwrap();
    let report = virtual_doctor(&sandbox).arg("--json").env("ROCM_PATH", rocm).succeeds();
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!((&report["ok"], &report["gpus"][0]["architecture"]), (&true.into(), &"gfx90a".into()));

    let (command, oneapi) = (report["compile_command"].as_str().unwrap(), paths::installed("oneapi"));
    let source = paths::root().join("conformance/releases/client.cpp");
    let header = source.with_file_name("barriers.hpp");
    let contents = [&source, &header].map(|file| fs::read(file).unwrap());
    let program = compile::cached("as-the-doctor-says", (command, contents), |program| {
        fs::copy(&source, sandbox.path("app.cpp")).unwrap();
        fs::copy(&header, sandbox.path("barriers.hpp")).unwrap();
        let mut shell = sandbox.command("sh");
        shell.env("PATH", format!("{}/bin:/usr/bin:/bin", oneapi.display()));
        shell.args(["-c", &format!("{command} -o \"$0\"")]).arg(program).succeeds();
    });
    let mut run = sandbox.urhip(&["run", "--virtual", "--"]);
    assert_contains(
        &run.arg(program).env("LD_LIBRARY_PATH", oneapi.join("lib")).succeeds(),
        "result 1189 1186",
    );
}

#[test]
fn it_speaks_each_layout() {
    let sandbox = Sandbox::new();
    for release in ["2025.2.2", "2025.3.3", "2026.0.0", "2026.1.2", "2026.2.1"] {
        let text = virtual_doctor(&sandbox)
            .arg("--prefix")
            .arg(paths::installed("releases").join(release))
            .succeeds();
        assert_contains(&text, &format!("{} layout", &release[..6]));
        assert_contains(&text, "ran a copy, a barrier and a kernel");
    }
}

#[test]
fn a_failure_in_text_shows_its_cure() {
    let ended = Sandbox::new().urhip(&["doctor"]).ends();
    assert_eq!(ended.status.code(), Some(1));
    assert_contains(&ended.stdout, "FAILED  oneAPI");
    assert_contains(&ended.stdout, "Cure: source oneAPI's setvars.sh");
}

#[test]
fn a_missing_broken_or_old_oneapi() {
    let sandbox = Sandbox::new();
    assert_diagnosis(
        doctor(&sandbox).env_remove("CMPLR_ROOT"),
        "oneAPI",
        "found no libur_loader",
        "setvars.sh",
    );
    assert_diagnosis(doctor(&sandbox).args(["--prefix", "dev"]), "oneAPI", "dev holds no oneAPI", "--prefix");
    let partial = sandbox.mirror("partial", &paths::installed("oneapi"), &["libimf"]);
    assert_diagnosis(doctor(&sandbox).arg("--prefix").arg(partial), "oneAPI", "libimf.so", "reinstall");
    let old = paths::installed("releases/2025.1.1");
    assert_diagnosis(
        doctor(&sandbox).arg("--prefix").arg(old),
        "oneAPI",
        "older than 2025.2",
        "2025.2 to 2026.2",
    );
}

#[test]
fn a_missing_broken_or_foreign_adapter() {
    let sandbox = Sandbox::new();
    let searching = |path: &str| {
        let mut doctor = doctor(&sandbox);
        doctor.env("UR_ADAPTERS_SEARCH_PATH", sandbox.path(path));
        doctor
    };
    assert_diagnosis(&mut searching("dev"), "adapter", "finds no libur_adapter_hip.so.0", "urhip install");
    sandbox.write(&format!("broken/{ADAPTER}"), "half a file");
    assert_diagnosis(&mut searching("broken"), "adapter", "file too short", "remove it");
    sandbox.library(&format!("foreign/{ADAPTER}"), "", &[]);
    assert_diagnosis(&mut searching("foreign"), "adapter", "not urhip's", "--force");
    assert_diagnosis(&mut searching("urhip/lib,,"), "adapter", "passes over", "single commas");
}

#[test]
fn variables_that_keep_the_adapter_or_its_devices_from_sycl() {
    let sandbox = Sandbox::new();
    let (selector, forced) = ("ONEAPI_DEVICE_SELECTOR", "UR_ADAPTERS_FORCE_LOAD");
    let opencl = paths::installed("oneapi/lib/libur_adapter_opencl.so.0");
    assert_diagnosis(doctor(&sandbox).env(forced, opencl), "adapter", forced, "unset");
    assert_diagnosis(doctor(&sandbox).env(selector, "level_zero:*"), "adapter", "level_zero:*", "hip:*");
    assert_diagnosis(virtual_doctor(&sandbox).env(selector, "hip:5"), "devices", "hip:5", "hip:*");
}

#[test]
fn a_missing_broken_or_old_hip() {
    let sandbox = Sandbox::new();
    let rocm = sandbox.make_folder("rocm");
    let diagnosed =
        |cause, cure| assert_diagnosis(doctor(&sandbox).env("ROCM_PATH", &rocm), "HIP", cause, cure);
    diagnosed("no libamdhip64.so under", "ROCM_PATH");
    sandbox.write("rocm/lib/libamdhip64.so.6", "half a file");
    diagnosed("file too short", "reinstall ROCm");
    stub_rocm(&sandbox, 60_032_830, "*count = 1");
    diagnosed("HIP 6.0 at", "6.1 or later");
}

#[test]
fn a_missing_dependency_of_hip() {
    let sandbox = Sandbox::new();
    let rocm = sandbox.mirror("no comgr", &paths::rocm(), &["libamd_comgr"]);
    assert_diagnosis(doctor(&sandbox).env("ROCM_PATH", rocm), "HIP", "libamd_comgr.so.2", "comgr package");
    let rocm = sandbox.mirror("no hiprtc", &paths::rocm(), &["libhiprtc"]);
    assert_diagnosis(virtual_doctor(&sandbox).env("ROCM_PATH", rocm), "hiprtc", "libhiprtc.so.6", "install");
}

#[test]
fn a_libstdcxx_older_than_hip_needs() {
    let sandbox = Sandbox::new();
    sandbox.write("versions", "CXXABI_9.9 { global: *; };");
    let newer = ["-Wl,-soname,libstdc++.so.6", "-Wl,--version-script=versions"];
    sandbox.library("rocm/lib/libstdc++.so.6", "void novelty(void) {}", &newer);
    let hip = "void novelty(void); void hipInit(void) { novelty(); }";
    sandbox.library("rocm/lib/libamdhip64.so.6", hip, &["rocm/lib/libstdc++.so.6"]);
    let mut doctor = doctor(&sandbox);
    doctor.env("ROCM_PATH", sandbox.path("rocm"));
    assert_diagnosis(&mut doctor, "HIP", "CXXABI_9.9", "LD_PRELOAD=");
    fs::remove_file(sandbox.path("rocm/lib/libstdc++.so.6")).unwrap();
    assert_diagnosis(&mut doctor, "HIP", "CXXABI_9.9", "a newer one");
}

#[test]
fn missing_device_files() {
    let sandbox = Sandbox::new();
    let mut doctor = doctor(&sandbox);
    fs::remove_dir_all(sandbox.path("dev/dri")).unwrap();
    assert_diagnosis(&mut doctor, "device files", "renderD* does not exist", "--device /dev/dri");
    fs::remove_file(sandbox.path("dev/kfd")).unwrap();
    assert_diagnosis(&mut doctor, "device files", "kfd does not exist", "amdgpu");
}

#[test]
fn device_files_that_the_user_may_not_open() {
    let sandbox = Sandbox::new();
    let mut doctor = doctor(&sandbox);
    set_mode(&sandbox.path("dev/dri/renderD128"), 0o444);
    for (mode, refused) in [(0o444, "dev/kfd"), (0o666, "dev/dri/renderD128")] {
        set_mode(&sandbox.path("dev/kfd"), mode);
        // That user may not reach the checkout's oneAPI either, so other checks may fail too.
        let report = doctor.unprivileged().ends().stdout;
        assert_contains(&report, &format!("cannot open {refused}: Permission denied"));
        assert_contains(&report, "usermod -aG render");
    }
}

#[test]
fn hip_without_a_gpu() {
    assert_diagnosis(&mut doctor(&Sandbox::new()), "visibility", "hipErrorNoDevice", "rocminfo");
}

#[test]
fn variables_that_hide_the_gpus_from_hip() {
    let sandbox = Sandbox::new();
    for (variable, value) in [("HIP_VISIBLE_DEVICES", "7"), ("CUDA_VISIBLE_DEVICES", "-1")] {
        let cause = format!("{variable}=\"{value}\"");
        assert_diagnosis(virtual_doctor(&sandbox).env(variable, value), "visibility", &cause, "unset");
    }
}

#[test]
fn a_hip_that_the_adapter_declines() {
    let sandbox = Sandbox::new();
    let rocm = stub_rocm(&sandbox, 60_342_134, "*count = 1");
    assert_diagnosis(doctor(&sandbox).env("ROCM_PATH", rocm), "devices", "declines", "UR_LOG_HIP");
}

#[test]
fn a_hip_that_crashes_quits_or_hangs() {
    let sandbox = Sandbox::new();
    for (count, timeout, cause, cure) in [
        ("abort()", "120", "SIGABRT", "dmesg"),
        ("exit(0)", "120", "ended the process", "printed"),
        ("int pause(void); pause()", "3", "no answer after 3 s", "--timeout"),
    ] {
        let mut doctor = doctor(&sandbox);
        doctor.args(["--timeout", timeout]).env("ROCM_PATH", stub_rocm(&sandbox, 60_342_134, count));
        assert_diagnosis(&mut doctor, "visibility", cause, cure);
    }
}

#[test]
fn an_unusable_tmpdir() {
    let sandbox = Sandbox::new();
    assert_diagnosis(
        virtual_doctor(&sandbox).env("TMPDIR", sandbox.path("gone")),
        "TMPDIR",
        "gone",
        "set TMPDIR",
    );
}

#[test]
fn a_kernel_that_does_not_build_load_compute_or_survive() {
    for (kernel, cause, cure) in [
        ("triple(int* values) { nonsense }", "hiprtc gave error", "supports this GPU"),
        ("other(int* values) {}", "urKernelCreate gave error", "rocm-smi"),
        ("triple(int* values) { values[threadIdx.x] *= 2; }", "64 results came back wrong", "rocm-smi"),
        ("triple(int* values) { values[1l << 40] = 0; }", "crashed", "dmesg"),
    ] {
        assert_diagnosis(&mut doctor_with_kernel(&Sandbox::new(), kernel), "GPU 0", cause, cure);
    }
}
