//! Which images libsycl is offered, as libraries are opened and closed.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

fn library(targets: &str, number: u32) -> PathBuf {
    let source = paths::root().join("conformance/sycl/spirv/library.cpp");
    let flags =
        [&format!("--targets={targets}"), &format!("-DNUMBER={number}"), "-O1", "-shared", "-fPIC", "-w"];
    compile::sycl(&source, &flags)
}

fn with_spirv_and_gfx90a() -> PathBuf {
    library("spirv,gfx90a", 1)
}

fn with_spirv_alone() -> PathBuf {
    library("spirv", 2)
}

/// What each library said, in its turn.
fn told(run: Run, turns: &[(&Path, &str)]) -> String {
    let source = paths::root().join("conformance/sycl/spirv/opener.c");
    let opener = compile::cached("opener", std::fs::read(&source).unwrap(), |opener| {
        compile::succeed(Command::new("cc").arg(&source).args(["-ldl", "-o"]).arg(opener));
    });
    let arguments = Vec::from_iter(turns.iter().flat_map(|(library, how)| [library.to_str().unwrap(), how]));
    let outcome = run.program(opener, &arguments).succeeded();
    assert_eq!(outcome.stderr, "");
    outcome.stdout
}

#[test]
fn libraries_are_opened_and_closed_at_any_time() {
    let (first, second) = (with_spirv_and_gfx90a(), with_spirv_alone());
    let turns = [(&*second, "plain"), (&first, "plain"), (&second, "bundle"), (&second, "plain")];
    assert_eq!(told(Run::new().architecture("gfx90a"), &turns), "spirv 2\namd 1\nspirv 2 of 1\nspirv 2\n");
}

#[test]
fn code_for_this_gpu_is_preferred_and_spirv_stands_in_for_another_gpus() {
    let library = with_spirv_and_gfx90a();
    let turns = [(&*library, "plain"), (&library, "bundle")];
    assert_eq!(told(Run::new().architecture("gfx90a"), &turns), "amd 1\namd 1 of 1\n");
    assert_eq!(told(Run::new().architecture("gfx1100"), &turns), "spirv 1\nspirv 1 of 1\n");
}

#[test]
fn the_cpu_device_sees_each_image_once() {
    let run = Run::new()
        .env("ONEAPI_DEVICE_SELECTOR", "hip:*;opencl:cpu")
        .env("OCL_ICD_FILENAMES", paths::installed("oneapi/lib/intel-ocl-cpu/libintelocl.so"));
    let library = with_spirv_alone();
    let turns = [(&*library, "plain"), (&library, "cpu"), (&library, "cpu bundle")];
    assert_eq!(told(run, &turns), "spirv 2\nspirv 2\nspirv 2 of 1\n");
}

#[test]
fn with_spirv_turned_off_libsycl_is_left_as_it_is() {
    let said = told(Run::new().env("URHIP_SPIRV", "0"), &[(&with_spirv_alone(), "plain")]);
    assert_contains(&said, "refused: No kernel named");
}
