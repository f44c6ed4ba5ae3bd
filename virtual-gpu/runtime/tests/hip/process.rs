//! The library as a guest: loading, settings, statistics and exit.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::child::{library, output_of, passes, passes_with};
use crate::hip::{Module, download, hip_library, invoke, record, rocm_library, stream, upload, words};

fn scratch_file(name: &str) -> String {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    _ = std::fs::remove_file(&path);
    path.to_str().unwrap().to_owned()
}

#[test]
fn a_program_that_links_hip_but_never_calls_it_notices_nothing() {
    let stats = scratch_file("unused.json");
    let preload = format!("{}:{}", library().display(), hip_library("libamdhip64").display());
    let mut command = Command::new("cat");
    command.arg("/proc/self/status").env("LD_PRELOAD", preload);
    let output =
        command.env("URHIP_VIRTUAL_STATS", &stats).env("URHIP_VIRTUAL_GPUS", "many").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(String::from_utf8_lossy(&output.stdout).contains("Threads:\t1\n"));
    assert!(!Path::new(&stats).exists());
}

#[test]
fn a_bad_setting_is_named_and_leaves_no_device() {
    let output = output_of(&[("GPUS", "9")], || assert_ne!(status!(hipInit(0)), 0));
    assert!(output.status.success());
    let message = "urhip virtual GPU: URHIP_VIRTUAL_GPUS is \"9\", but must be a whole number from 1 to 8\n";
    assert_eq!(String::from_utf8_lossy(&output.stderr), message);
}

#[test]
fn a_mistyped_setting_gets_a_warning_and_the_gpu_works() {
    let output = output_of(&[("SEDE", "1")], || assert_eq!(make!(hipGetDeviceCount()), 1));
    assert!(output.status.success());
    let message = "urhip virtual GPU: ignoring URHIP_VIRTUAL_SEDE: did you mean URHIP_VIRTUAL_SEED?\n";
    assert_eq!(String::from_utf8_lossy(&output.stderr), message);
}

#[test]
fn the_programs_own_float_modes_do_not_reach_its_kernels() {
    const FLUSH_DENORMALS_AND_ROUND_TOWARDS_ZERO: u32 = 0xffc0;
    passes(|| {
        // SAFETY: this thread goes on with no floats of its own.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &FLUSH_DENORMALS_AND_ROUND_TOWARDS_ZERO) };
        // The least denormal, and the float after 1. There are enough of them to keep several threads busy.
        let cells = upload(&[1_u32, 0x3f80_0001].repeat(1 << 16));
        Module::load().launch("triple", [512, 256], 0, &[cells]);
        assert!(download::<u32>(cells, 2 << 16) == [3, 0x4040_0002].repeat(1 << 16));
    });
}

#[test]
fn every_function_of_amds_own_hsa_runtime_is_exported() {
    use object::{Object, ObjectSymbol};
    let functions = |path| {
        let bytes = std::fs::read(path).unwrap();
        let file = object::File::parse(bytes.as_slice()).unwrap();
        let names =
            file.dynamic_symbols().filter(|symbol| symbol.is_definition()).map(|it| it.name().unwrap());
        BTreeSet::from_iter(names.filter(|name| name.starts_with("hsa_")).map(str::to_owned))
    };
    let (theirs, ours) = (functions(rocm_library("libhsa-runtime64.so.1")), functions(library()));
    assert!(theirs.len() > 200);
    assert_eq!(Vec::from_iter(theirs.difference(&ours)), Vec::<&String>::new());
}

#[test]
fn a_function_that_is_not_implemented_fails_and_says_so_once() {
    let output = output_of(&[], || {
        // SAFETY: this is our own library.
        let hsa = unsafe { libloading::Library::new(library()) }.unwrap();
        (0..2).for_each(|_| assert_eq!(invoke(&hsa, "hsa_amd_spm_acquire", &[]), 0x1000));
    });
    assert!(output.status.success());
    let message = "urhip virtual GPU: hsa_amd_spm_acquire is not implemented, and returns an error\n";
    assert_eq!(String::from_utf8_lossy(&output.stderr), message);
}

#[test]
fn an_attribute_that_is_not_implemented_fails_and_is_named_once() {
    let output = output_of(&[], || {
        // SAFETY: this is our own library.
        let hsa = unsafe { libloading::Library::new(library()) }.unwrap();
        assert_eq!(invoke(&hsa, "hsa_init", &[]), 0);
        (0..2).for_each(|_| assert_eq!(invoke(&hsa, "hsa_system_get_info", &[0x7777]), 0x1001));
    });
    assert!(output.status.success());
    let message = "urhip virtual GPU: attribute 0x7777 of hsa_system_get_info is not implemented, and returns an error\n";
    assert_eq!(String::from_utf8_lossy(&output.stderr), message);
}

/// HIP 7 allocates managed memory so.
#[test]
fn a_reservation_that_is_not_registered_is_aligned_memory_of_the_hosts() {
    passes(|| {
        const NO_REGISTER: usize = 1;
        const SIZE: usize = 5000;
        // SAFETY: this is our own library.
        let hsa = unsafe { libloading::Library::new(library()) }.unwrap();
        assert_eq!(invoke(&hsa, "hsa_init", &[]), 0);
        for alignment in [256, 1 << 21, 1 << 30] {
            let mut address = 0_usize;
            let arguments = [&raw mut address as usize, SIZE, 0, alignment, NO_REGISTER];
            assert_eq!(invoke(&hsa, "hsa_amd_vmem_address_reserve_align", &arguments), 0);
            assert_eq!(address % alignment, 0);
            assert!(words(address, SIZE / 4).iter().all(|word| word.swap(1, SeqCst) == 0));
            assert_eq!(invoke(&hsa, "hsa_amd_vmem_address_free", &[address, SIZE]), 0);
        }
    });
}

#[test]
fn statistics_count_packets_and_show_unused_gpus_untouched() {
    let path = scratch_file("eight.json");
    passes_with(&[("GPUS", "8"), ("STATS", &path)], || {
        assert_eq!(make!(hipGetDeviceCount()), 8);
        hip!(hipSetDevice(5));
        let (module, stream, cell) = (Module::load(), stream(), make!(hipMalloc(4)));
        for _ in 0..10 {
            module.launch("multiply_add", [1, 1], stream, &[cell, 0, 0]);
            hip!(hipEventSynchronize(record(stream)));
        }
    });
    let stats: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    assert_eq!(stats["dispatches"], 10);
    assert!((10..15).contains(&stats["barriers"].as_u64().unwrap()), "{stats}");
    assert!((50..1000).contains(&stats["instructions"].as_u64().unwrap()), "{stats}");
    let gpus = stats["gpus"].as_array().unwrap();
    let untouched = json!({"dispatches": 0, "barriers": 0, "copies": 0, "queues": 0, "allocations": 0, "instructions": 0});
    let used = Vec::from_iter((0..8).filter(|&index| gpus[index] != untouched));
    assert_eq!(used, [5], "{stats}");
    assert_eq!([&gpus[5]["dispatches"], &gpus[5]["allocations"]], [10, 1]);
}

#[test]
fn a_forked_child_and_a_parent_with_work_in_flight_exit_cleanly() {
    passes(|| {
        let (module, stream, cells) = (Module::load(), stream(), upload(&[0_u32; 4096]));
        // SAFETY: the child only exits, and `status` is valid for writing.
        let status = unsafe {
            let (child, mut status) = (libc::fork(), -1);
            if child == 0 {
                libc::exit(0);
            }
            libc::waitpid(child, &mut status, 0);
            status
        };
        assert_eq!(status, 0);
        (0..200).for_each(|_| module.launch("multiply_add", [16, 256], stream, &[cells, 1, 1]));
    });
}
