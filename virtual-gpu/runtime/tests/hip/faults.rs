//! What stops a program, and what the report says.

use std::os::unix::process::ExitStatusExt;

use urhip_interpreter::FineGrainedAtomics;

use crate::child::{faults, output_of, target};
use crate::hip::{COPY_DEFAULT, Module, download, upload, words};

pub const STORE_AT: &str = "_Z8store_atPjl";

fn run(name: &str, shape: [usize; 2], arguments: &[usize]) {
    Module::load().launch(name, shape, 0, arguments);
    hip!(hipDeviceSynchronize());
}

#[test]
fn a_write_past_the_end_names_the_kernel_the_work_item_and_the_allocation() {
    let phrases = [
        "invalid write of 4 bytes at 0x",
        "kernel:    store_at\n",
        "work-item: [127, 0, 0], which is [63, 0, 0] of work-group [1, 0, 0], on GPU 0",
        "0 bytes after the allocation of 508 bytes at 0x",
    ];
    faults(&[], &phrases, || run(STORE_AT, [2, 64], &[upload(&[0_u32; 127]), 0]));
}

#[test]
fn a_write_before_the_start_is_reported() {
    faults(&[], &["8 bytes before the allocation of 64 bytes"], || {
        run(STORE_AT, [1, 1], &[upload(&[0_u32; 16]), -2_isize as usize]);
    });
}

#[test]
fn a_freed_allocation_is_reported_even_after_another_of_its_size() {
    faults(&[], &["invalid read", "0 bytes into the freed allocation of 4 bytes"], || {
        let freed = upload(&[1_u32]);
        hip!(hipFree(freed));
        run("copy", [1, 1], &[upload(&[0_u32]), freed]);
    });
}

#[test]
fn freed_managed_memory_is_reported() {
    faults(&[], &["4 bytes into the freed managed allocation of 100 bytes"], || {
        let module = Module::load();
        let managed = make!(hipMallocManaged(100, 1));
        module.launch(STORE_AT, [1, 1], 0, &[managed, 1]);
        hip!(hipFree(managed));
        module.launch(STORE_AT, [1, 1], 0, &[managed, 1]);
        hip!(hipDeviceSynchronize());
    });
}

#[test]
fn a_kernel_cannot_touch_pageable_memory() {
    faults(&[], &["invalid write of 4 bytes"], || {
        let mut pageable = vec![0_u32];
        run(STORE_AT, [1, 1], &[pageable.as_mut_ptr() as usize, 0]);
    });
}

#[test]
fn a_kernel_cannot_touch_another_gpu_without_peer_access() {
    faults(&[("GPUS", "2")], &["on GPU 1, which this GPU has not been given access to"], || {
        hip!(hipSetDevice(1));
        let remote = make!(hipMalloc(4));
        hip!(hipSetDevice(0));
        run(STORE_AT, [1, 1], &[remote, 0]);
    });
}

#[test]
fn a_copy_engine_cannot_touch_a_mapping_without_access() {
    faults(&[], &["by a copy engine of GPU 0", "virtual memory mapping", "not been given access"], || {
        const SIZE: usize = 1 << 20;
        let address = make!(hipMemAddressReserve(SIZE, 0, 0, 0));
        hip!(hipMemMap(address, SIZE, 0, crate::memory::physical(SIZE), 0));
        hip!(hipMemcpy(address, make!(hipHostMalloc(SIZE, 0)), SIZE, COPY_DEFAULT));
    });
}

#[test]
fn a_trap_is_reported() {
    faults(&[], &["trap", "kernel:    trap"], || run("trap", [1, 1], &[]));
}

#[test]
fn an_unknown_instruction_is_reported() {
    faults(&[], &["unknown instruction", "ffffffff", "kernel:    illegal"], || run("illegal", [1, 1], &[]));
}

#[test]
fn a_failed_assertion_prints_its_text_and_stops() {
    faults(&[], &["`number == 0' failed", "kernel:    require_zero"], || {
        run("require_zero", [1, 1], &[0]);
        run("require_zero", [1, 1], &[1]);
    });
}

/// Runs an atomic kernel on coarse-grained memory and then on fine-grained, and gives what was warned of.
fn warnings_of(kernel: &str, settings: &[(&str, &str)], result: u32) -> String {
    const SET_COARSE_GRAIN: u32 = 100;
    let output = output_of(settings, || {
        let [fine, coarse] = [12, 4].map(|size| make!(hipMallocManaged(size, 1)));
        hip!(hipMemAdvise(coarse, 4, SET_COARSE_GRAIN, 0));
        for cell in [upload(&[0_u32]), coarse, fine + 8, make!(hipHostMalloc(4, 0))] {
            run(kernel, [1, 2], &[cell]);
        }
        assert_eq!(download::<u32>(fine + 8, 1), [result]);
    });
    let report = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{report}");
    report
}

#[track_caller]
fn assert_one_warning(report: &str, operation: &str, kernel: &str) {
    for phrase in
        [&format!("may drop this atomic {operation} "), kernel, "8 bytes into the managed allocation"]
    {
        assert!(report.contains(phrase), "no {phrase:?} in:\n{report}");
    }
    assert_eq!(report.matches("warning").count(), 1);
}

#[test]
fn an_atomic_that_pcie_does_not_carry_gets_one_warning_unless_the_gpu_makes_up_for_it() {
    let report = warnings_of("raise_to_seven", &[], 7);
    match target().fine_grained_atomics == FineGrainedAtomics::All || target().card.is_integrated {
        true => assert_eq!(report, ""),
        false => assert_one_warning(&report, "max", "raise_to_seven"),
    }
}

#[test]
fn gfx1201_does_an_atomic_itself_unless_its_scope_is_the_system() {
    assert_eq!(warnings_of("raise_to_seven_in_device_scope", &[("ARCH", "gfx1201")], 7), "");
}

#[test]
fn a_float_atomic_on_fine_grained_memory_gets_one_warning() {
    let report = warnings_of("add_float", &[("ARCH", "gfx90a")], 2_f32.to_bits());
    assert_one_warning(&report, "floating-point add", "add_float");
}

#[test]
fn an_atomic_add_gets_a_warning_only_without_pcie_atomics() {
    assert_eq!(warnings_of("add_one", &[("ARCH", "gfx90a")], 2), "");
    let report = warnings_of("add_one", &[("ARCH", "gfx90a"), ("PCIE_ATOMICS", "0")], 2);
    assert_one_warning(&report, "add", "this machine has no PCIe atomics");
}

#[test]
fn without_pcie_atomics_hip_refuses_a_kernel_that_calls_the_host() {
    const HOST_NATIVE_ATOMICS: u32 = 15;
    let output = output_of(&[("ARCH", "gfx90a"), ("PCIE_ATOMICS", "0")], || {
        assert_eq!(make!(hipDeviceGetAttribute(HOST_NATIVE_ATOMICS, 0)), 0);
        let (greet, number) = (Module::load().function("greet"), 0_usize);
        let arguments = [&raw const number];
        assert_ne!(status!(hipModuleLaunchKernel(greet, 1, 1, 1, 1, 1, 1, 0, 0, arguments.as_ptr(), 0)), 0);
    });
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_kernel_has_only_the_stack_that_hip_gives_it() {
    faults(&[], &["of private memory, which has 16384 bytes", "but HIP gave it 16384"], || {
        run("deep_stack", [1, 1], &[upload(&[4999_u32]), 0]);
    });
}

#[test]
fn the_host_cannot_touch_device_memory() {
    let output = output_of(&[], || {
        let memory = upload(&[7_u32]);
        println!("copied {:?}", download::<u32>(memory, 1));
        // SAFETY: the limit is a valid `rlimit`.
        unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
        println!("read {:?}", words(memory, 1));
    });
    assert!(String::from_utf8_lossy(&output.stdout).contains("copied [7]"));
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV));
}
