//! Kernels from hiprtc and from a compiled program, with the services that HIP gives them.

use std::path::Path;
use std::process::Command;

use crate::child::{architecture, library, passes, passes_with, target};
use crate::hip::{COPY_DEFAULT, Module, download, hip_library, rocm_library, stream, upload};

#[test]
fn copies_fills_and_a_kernel_give_the_right_values() {
    passes(|| {
        let (first, second) = (upload(&Vec::from_iter(0..1024_u32)), make!(hipMalloc(4096)));
        hip!(hipMemsetD32(first + 4, 9, 2));
        hip!(hipMemcpy(second, first, 4096, COPY_DEFAULT));
        Module::load().launch("multiply_add", [4, 256], 0, &[second, 3, 1]);
        let expected = [0, 9, 9].into_iter().chain(3..1024).map(|value| value * 3 + 1);
        assert_eq!(download::<u32>(second, 1024), Vec::from_iter(expected));
    });
}

#[test]
fn a_compiled_hip_program_registers_its_code_and_launches_it() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (program, hip) = (
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("plain-{}", architecture())),
        hip_library("libamdhip64"),
    );
    let mut clang = Command::new(folder.join("../../.deps/oneapi/bin/compiler/clang++"));
    clang.args([
        "-O2",
        &format!("--offload-arch={}", architecture()),
        "-nogpuinc",
        "-nogpulib",
        "-no-hip-rt",
        "-fhip-new-launch-api",
    ]);
    clang.arg(folder.join("tests/hip/plain.hip")).arg("-Xlinker").arg(&hip).arg("-o").arg(&program);
    // HIP needs the libstdc++ that lies beside it.
    clang.arg("-L").arg(rocm_library(""));
    assert!(clang.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(rocm_library("")).status().unwrap().success());
    let output = Command::new(program)
        .env_clear()
        .env("URHIP_VIRTUAL_ARCH", architecture())
        .env("LD_PRELOAD", library())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "0 891 297\n", "{output:?}");
}

#[test]
fn each_loaded_module_has_its_own_variables() {
    passes(|| {
        let variable = |module: &Module, name: &std::ffi::CStr| {
            let mut size = 0_usize;
            let address = make!(hipModuleGetGlobal(&raw mut size, module.0, name.as_ptr()));
            assert_eq!(size, 4);
            address
        };
        let modules = [Module::load(), Module::load()];
        hip!(hipMemcpy(variable(&modules[1], c"step"), [5_u32].as_ptr(), 4, COPY_DEFAULT));
        for (module, expected) in modules.iter().zip([41, 45]) {
            module.launch("count", [1, 1], 0, &[]);
            assert_eq!(download::<u32>(variable(module, c"counter"), 1), [expected]);
            hip!(hipModuleUnload(module.0));
        }
    });
}

#[test]
fn device_printf_reaches_standard_output() {
    let output = passes(|| {
        Module::load().launch("greet", [1, 2], 0, &[42]);
        hip!(hipDeviceSynchronize());
    });
    assert!(
        output.contains("item 0 of greet got 42\n") && output.contains("item 1 of greet got 42\n"),
        "{output}"
    );
}

#[test]
fn a_cooperative_launch_synchronises_its_grid() {
    passes(|| {
        let (rotate, cells) = (Module::load().function("rotate_groups"), make!(hipMalloc(8 * 128 * 4)));
        hip!(hipModuleLaunchCooperativeKernel(rotate, 8, 1, 1, 128, 1, 1, 0, 0, [&cells].as_ptr()));
        assert_eq!(
            download::<u32>(cells, 8 * 128),
            Vec::from_iter((0..8 * 128).map(|id| (id / 128 + 1) % 8))
        );
    });
}

#[test]
fn on_rdna_a_kernel_chooses_its_wave_size_and_its_mode() {
    let rdna = if target().wave_size == 32 { target().name } else { "gfx1100" };
    passes_with(&[("ARCH", rdna)], || {
        let cells = make!(hipMalloc(4 * 512));
        for (option, lanes) in [(c"-O2", 32), (c"-mcumode", 32), (c"-mwavefrontsize64", 64)] {
            Module::load_with(option).launch("count_lanes", [2, 256], 0, &[cells]);
            assert_eq!(download::<u32>(cells, 512), [lanes; 512], "{option:?}");
        }
    });
}

#[test]
fn a_captured_graph_replays_in_order() {
    passes(|| {
        let (module, stream, cell) = (Module::load(), stream(), upload(&[1_u32]));
        hip!(hipStreamBeginCapture(stream, 0));
        module.launch("multiply_add", [1, 1], stream, &[cell, 2, 0]);
        module.launch("multiply_add", [1, 1], stream, &[cell, 1, 3]);
        let mut graph = 0_usize;
        hip!(hipStreamEndCapture(stream, &raw mut graph));
        let executable = make!(hipGraphInstantiate(graph, 0, 0, 0));
        (0..3).for_each(|_| hip!(hipGraphLaunch(executable, stream)));
        assert_eq!(download::<u32>(cell, 1), [29]);
    });
}

#[test]
fn more_launches_than_the_ring_holds_all_run() {
    passes(|| {
        let (module, stream, cell) = (Module::load(), stream(), upload(&[0_u32]));
        (0..20_000).for_each(|_| module.launch("multiply_add", [1, 1], stream, &[cell, 1, 1]));
        assert_eq!(download::<u32>(cell, 1), [20_000]);
    });
}
