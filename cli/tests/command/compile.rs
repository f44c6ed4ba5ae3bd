//! `urhip compile`, and compiles in the timeline.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use urhip_conformance::{compile, paths};

use crate::summary::summary;
use crate::support::{Checked, Sandbox, assert_contains, set_mode, wave};

fn ahead() -> PathBuf {
    compile::sycl(&paths::root().join("conformance/sycl/spirv/ahead.cpp"), &["--targets=spirv", "-w"])
}

fn compiling(sandbox: &Sandbox, options: &[&str]) -> Command {
    let mut command = sandbox.urhip(&["compile", "--arch", &compile::architecture()]);
    command.args(options);
    command
}

fn report(command: &mut Command, status: i32) -> Value {
    let ended = command.arg("--json").ends();
    assert_eq!((ended.status.code(), &*ended.stderr), (Some(status), ""), "{ended:?}");
    serde_json::from_str(&ended.stdout).unwrap()
}

fn kernel<'a>(report: &'a Value, architecture: &str, name: &str) -> &'a Value {
    let mut kernels = report["kernels"].as_array().unwrap().iter();
    let found = kernels.find(|kernel| kernel["name"] == name && kernel["architecture"] == architecture);
    found.unwrap_or_else(|| panic!("no {name} in {report}"))
}

fn traced(sandbox: &Sandbox, how: &str) -> Command {
    let mut run = sandbox.urhip(&["run", "--virtual", "--trace", "trace.json", "--"]);
    run.arg(ahead()).arg(how).env("ONEAPI_DEVICE_SELECTOR", "hip:*");
    run
}

#[test]
fn a_run_compiles_nothing_afterwards_also_from_a_copy_of_the_cache() {
    let sandbox = Sandbox::new();
    let first = report(compiling(&sandbox, &[]).arg(ahead()), 1);
    assert!(first["compiled"].as_u64() >= Some(10) && first["already_cached"] == 0, "{first}");
    let second = report(compiling(&sandbox, &[]).arg(ahead()), 1);
    assert_eq!((&second["compiled"], &second["already_cached"]), (&json!(0), &first["compiled"]));
    assert_eq!(second["kernels"], first["kernels"]);

    sandbox.make_folder("node/urhip");
    sandbox.command("cp").args(["-R", ".cache/urhip/kernels", "node/urhip/"]).succeeds();
    let printed = traced(&sandbox, "all").env("XDG_CACHE_HOME", sandbox.path("node")).succeeds();
    assert_eq!(printed, "refused 50 1 3 3\n");
    assert_eq!(summary(&sandbox, &["trace.json"])["compiles"], json!([]));
}

#[test]
fn compiles_are_in_the_timeline_and_those_that_overlap_have_their_own_tracks() {
    let sandbox = Sandbox::new();
    traced(&sandbox, "bundle").env("URHIP_COMPILE_JOBS", "2").succeeds();
    let events: Vec<Value> = serde_json::from_slice(&fs::read(sandbox.path("trace.json")).unwrap()).unwrap();
    let is_track =
        |event: &&Value| event["args"]["name"].as_str().is_some_and(|name| name.starts_with("compiler "));
    let tracks = Vec::from_iter(events.iter().filter(is_track));
    assert!(tracks.len() >= 2, "{tracks:?}");
    for track in tracks {
        let slices = events.iter().filter(|event| event["cat"] == "compile" && event["tid"] == track["tid"]);
        let times =
            Vec::from_iter(slices.map(|slice| ["ts", "dur"].map(|field| slice[field].as_f64().unwrap())));
        assert!(times.windows(2).all(|pair| pair[0][0] + pair[0][1] <= pair[1][0] + 0.01), "{times:?}");
    }
    let page = sandbox.urhip(&["trace", "trace.json"]).succeeds();
    assert!(page.starts_with("This ran on the virtual GPU. Its times are an interpreter's"), "{page}");
    assert_contains(&page, "  1  the kernel \"Tiled\"\n");
}

#[test]
fn each_kernel_is_listed_for_each_architecture_with_its_files_or_its_refusal() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.urhip(&["compile", "--arch", "GFX90A, gfx1100", "--arch", "gfx90a", "--output", "a b/out"]);
    let report = report(command.arg(ahead()), 1);
    assert_eq!((&report["ok"], report["kernels"].as_array().unwrap().len()), (&json!(false), 22));
    // 16 KiB for each group of 128: four groups of two waves on a gfx90a, and eight of four on a gfx1100.
    for (architecture, waves, most) in [("gfx90a", 2, 8), ("gfx1100", 8, 16)] {
        let tiled = kernel(&report, architecture, "Tiled");
        let occupancy =
            json!({"waves": waves, "max_waves": most, "limited_by": "local memory", "group_size": 128});
        assert_eq!((&tiled["local_bytes"], &tiled["occupancy"]), (&json!(16384), &occupancy));
        let place = sandbox.path(tiled["output"].as_str().unwrap());
        assert_eq!(place, sandbox.path(&format!("a b/out/{architecture}/Tiled")));
        assert!(fs::read(place.with_extension("hsaco")).unwrap().starts_with(b"\x7fELF"));
        let assembly = fs::read_to_string(place.with_extension("s")).unwrap();
        assert_contains(&assembly, "s_barrier");
        assert_contains(&assembly, &format!("; NumVgprs: {}\n", tiled["vector_registers"]));
        assert_contains(&assembly, &format!("NumSgprs: {}\n", tiled["scalar_registers"]));
        assert_eq!(kernel(&report, architecture, "Assembly")["refused"]["feature"], "inline assembly");
    }
    let page = sandbox.urhip(&["compile", "--arch", "gfx90a"]).arg(ahead()).ends().stdout;
    for words in
        ["16384     2 of 8  local memory  Tiled\n", "Refused: Assembly in ", "  cure: write it in SYCL"]
    {
        assert_contains(&page, words);
    }
}

#[test]
fn what_is_no_sycl_binary_or_is_damaged_is_refused_by_name() {
    let (sandbox, whole) = (Sandbox::new(), fs::read(ahead()).unwrap());
    let spirv = whole.windows(4).position(|word| word == 0x0723_0203_u32.to_le_bytes()).unwrap();
    let mut scrambled = whole.clone();
    scrambled[spirv + 20..spirv + 60].fill(0);
    for (content, message) in [
        (&b""[..], "it is empty"),
        (b"int main() {}", "it is no SYCL program or library: it is not an ELF file"),
        (b"#!/bin/sh\n", "it is a script"),
        (b"!<arch>\n", "it is a static library"),
        (&fs::read("/bin/sh").unwrap(), "it holds no SYCL kernels"),
        (&whole[..40], "it is damaged or cut short"),
        (&whole[..whole.len() / 2], "it is damaged or cut short"),
        (&scrambled, "a device image is damaged"),
    ] {
        fs::write(sandbox.path("bad"), content).unwrap();
        compiling(&sandbox, &[])
            .arg(ahead())
            .arg("bad")
            .fails_with(1, &format!("cannot compile bad: {message}"));
    }
    compiling(&sandbox, &["missing"]).fails_with(1, "cannot compile missing: No such file");
    compiling(&sandbox, &["/dev/zero"]).fails_with(1, "it is not a regular file");
    assert!(!sandbox.path(".cache/urhip/kernels").exists(), "something was compiled");
}

#[test]
fn a_library_with_compressed_images_is_read() {
    // oneMKL's are compressed. An unknown architecture ends the command once the files have been read.
    let library = paths::installed("onemkl/lib/libmkl_sycl_dft.so.5");
    Sandbox::new()
        .urhip(&["compile", "--arch", "gfx999"])
        .arg(library)
        .fails_with(1, "cannot compile for gfx999");
}

#[test]
fn what_keeps_the_cache_from_being_filled_fails_with_its_cure() {
    let sandbox = Sandbox::new();
    sandbox
        .urhip(&["compile"])
        .arg(wave())
        .env("ROCR_VISIBLE_DEVICES", "-1")
        .fails_with(1, "as in `--arch gfx90a`");
    sandbox
        .urhip(&["compile", "--arch", "sm_90", "app"])
        .fails_with(2, "\"sm_90\" is neither an AMD architecture");
    sandbox.urhip(&["compile", "--arch", "gfx999"]).arg(wave()).fails_with(1, "cannot compile for gfx999");
    sandbox.write("file", "");
    compiling(&sandbox, &["--output", "file"]).arg(wave()).fails_with(1, "cannot make the folder file/");
    compiling(&sandbox, &[])
        .arg(wave())
        .env("URHIP_KERNEL_CACHE_MB", "16k")
        .fails_with(1, "raise URHIP_KERNEL_CACHE_MB");
    set_mode(&sandbox.path(".cache/urhip/kernels"), 0o777);
    compiling(&sandbox, &[]).arg(wave()).fails_with(1, "other users can write to it");
}
