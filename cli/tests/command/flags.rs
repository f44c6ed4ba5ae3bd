//! `urhip flags`. What the flags build is tested with the doctor, the packages and icpx's defects.

use std::fs;
use std::path::Path;

use urhip_conformance::paths;

use crate::support::{Checked, Sandbox, assert_contains, set_mode};

fn with_device_libraries(prefix: &str) -> Sandbox {
    let sandbox = Sandbox::installed_at(prefix);
    sandbox.device_libraries(&format!("{prefix}/lib/amdgcn/bitcode"), "");
    sandbox
}

fn values<'a>(flags: &'a str, option: &str) -> Vec<&'a str> {
    flags.split_whitespace().filter_map(|flag| flag.strip_prefix(option)).collect()
}

#[test]
fn a_list_may_be_typed_in_any_usual_way() {
    let sandbox = with_device_libraries("urhip");
    let flags = sandbox.urhip(&["flags", "--arch", "gfx90a,gfx1100"]).succeeds();
    assert_eq!(values(&flags, "--offload-arch="), ["gfx1100", "gfx90a"]);
    for list in [" GFX90A; gfx1100\r", "gfx1100 gfx90a,gfx90a,"] {
        assert_eq!(sandbox.urhip(&["flags", "--arch", list]).succeeds(), flags);
    }
    let both = sandbox.urhip(&["flags", "--arch", "spirv", "--arch", "gfx942"]).succeeds();
    assert_eq!(values(&both, "-fsycl-targets="), ["amdgcn-amd-amdhsa,spir64"]);
    assert_eq!(Sandbox::new().urhip(&["flags", "--arch", "spirv"]).succeeds(), "-fsycl\n");
}

#[test]
fn a_project_that_names_its_own_target_can_take_the_other_flags() {
    let sandbox = with_device_libraries("urhip");
    let flags = sandbox.urhip(&["flags", "--arch", "gfx90a", "--no-targets"]).succeeds();
    assert_contains(&flags, "icpx_amd.hpp");
    let mut icpx = sandbox.command(paths::installed("oneapi/bin/icpx"));
    icpx.args(["-fsycl-targets=amdgcn-amd-amdhsa", "-Xsycl-target-backend", "--offload-arch=gfx90a"]);
    icpx.args(flags.split_whitespace()).arg("-c").arg(sandbox.write("empty.cpp", "")).succeeds();
}

#[test]
fn a_bad_list_is_named() {
    let sandbox = with_device_libraries("urhip");
    for (list, status, message) in [
        (",", 2, "the list is empty"),
        ("mi250", 2, "\"mi250\" is neither"),
        ("gfx90a:xnack+", 2, "leave the features out"),
        ("gfx999", 1, "lacks oclc_isa_version_999.bc"),
    ] {
        sandbox.urhip(&["flags", "--arch", list]).fails_with(status, message);
    }
}

#[test]
fn with_no_list_it_asks_hip_for_the_gpus() {
    let sandbox = with_device_libraries("urhip");
    let on_two = ["run", "--virtual", "--arch", "gfx942", "--gpus", "2", "urhip/bin/urhip", "flags"];
    assert_eq!(values(&sandbox.urhip(&on_two).succeeds(), "--offload-arch="), ["gfx942"]);
    sandbox.urhip(&["flags"]).env("HIP_VISIBLE_DEVICES", "-1").fails_with(1, "name the architectures");
}

#[test]
fn the_users_device_libraries_come_first_if_icpx_can_use_them() {
    let sandbox = Sandbox::new();
    let mut flags = sandbox.urhip(&["flags", "--arch", "gfx90a"]);
    flags.env("ROCM_HOME", sandbox.path("rocm")).env("VIRTUAL_ENV", sandbox.path("venv"));
    flags.fails_with(1, "found no device libraries for gfx90a; run `urhip setup`");
    let pip = "venv/lib/python3.12/site-packages/_rocm_sdk_core/lib/llvm/amdgcn/bitcode";
    let folders = ["urhip/lib/amdgcn/bitcode", pip, "rocm/amdgcn/bitcode"].map(|folder| {
        let folder = sandbox.device_libraries(folder, "");
        assert_eq!(values(&flags.succeeds(), "--rocm-device-lib-path=").concat(), folder.to_str().unwrap());
        folder
    });
    fs::remove_file(folders[2].join("oclc_daz_opt_off.bc")).unwrap();
    fs::remove_file(folders[1].join("oclc_abi_version_500.bc")).unwrap();
    assert_eq!(values(&flags.succeeds(), "--rocm-device-lib-path=").concat(), folders[0].to_str().unwrap());
}

#[test]
fn no_word_needs_quoting_wherever_urhip_is_and_whether_or_not_its_header_came_along() {
    let sandbox = with_device_libraries("my tools*");
    let header = fs::read(paths::root().join("include/urhip/icpx_amd.hpp")).unwrap();
    for _ in 0..2 {
        let flags = sandbox.urhip(&["flags", "--arch", "gfx90a"]).succeeds();
        assert!(!flags.contains('*'), "{flags}");
        assert!(Path::new(values(&flags, "--rocm-device-lib-path=")[0]).join("ocml.bc").exists());
        assert!(fs::read(values(&flags, "--include=")[0]).unwrap() == header);
        let _ = fs::remove_dir_all(sandbox.path("my tools*/include"));
    }
}

#[test]
fn an_icpx_without_an_amd_back_end_is_named() {
    let sandbox = with_device_libraries("urhip");
    sandbox.write("2026/bin/compiler/clang", "");
    set_mode(&sandbox.write("2026/bin/icpx", ""), 0o755);
    let warning = |oneapi: &Path| {
        sandbox.urhip(&["flags", "--arch", "gfx90a"]).env("PATH", oneapi.join("bin")).ends().stderr
    };
    assert_contains(&warning(&sandbox.path("2026")), "has no built-in library for AMD; use icpx 2025.3");
    assert_eq!(warning(&paths::installed("oneapi")), "");
}
