//! What options, settings and the machine change about a kernel's results.

use std::ffi::CStr;

use crate::support::*;
use crate::sycl::program;

fn run_job(run: Run, job: &str) -> Outcome {
    run.program(program("spirv/results", "-O2"), &[job])
}

/// The largest errors of quotients and of square roots, in ulps.
fn errors(options: &str) -> Vec<f64> {
    let outcome =
        run_job(Run::new().env("SYCL_PROGRAM_APPEND_COMPILE_OPTIONS", options), "errors").succeeded();
    outcome.stdout.split(' ').map(|error| error.parse().unwrap()).collect()
}

#[test]
fn the_last_option_decides_between_correct_rounding_and_fast_math() {
    let exact = errors("-cl-fast-relaxed-math -cl-fp32-correctly-rounded-divide-sqrt");
    assert!(exact[0] <= 0.5 && exact[1] <= 0.5, "{exact:?}");
    let fast = errors("-cl-fp32-correctly-rounded-divide-sqrt -cl-fast-relaxed-math");
    assert!(fast[0] > 2.5, "{fast:?}");
}

#[test]
fn icpxs_options_for_correct_rounding_reach_the_compiler() {
    let gpu = Gpu::open();
    for option in [c"-foffload-fp32-prec-div", c"-foffload-fp32-prec-sqrt"] {
        let mut passed = null();
        ur!(urPlatformGetBackendOption(gpu.info(UR_DEVICE_INFO_PLATFORM), option.as_ptr(), &mut passed))
            .unwrap();
        // SAFETY: the adapter gives a string of its own, which it keeps.
        assert_eq!(unsafe { CStr::from_ptr(passed) }, option);
    }
}

/// The kernels that a job compiles or finds in the cache, and how many of them are forms for device memory.
fn kernel_forms(run: Run, job: &str) -> [usize; 2] {
    let log = run_job(run.architecture("gfx90a").env("UR_LOG_HIP", "level:info"), job).succeeded().stderr;
    [": translated in", "for device memory: translated in"].map(|words| log.matches(words).count())
}

#[test]
fn a_kernel_gets_its_native_atomics_only_once_a_launch_gives_it_device_memory() {
    assert_eq!(kernel_forms(Run::new(), "host_atomics"), [1, 0]);
    assert_eq!(kernel_forms(Run::new(), "atomics_are_right_on_each_kind_of_memory"), [2, 1]);
}

#[test]
fn with_the_users_promise_a_kernel_has_native_atomics_from_the_start() {
    let promising = Run::new().env("URHIP_DEVICE_ATOMICS", "1");
    assert_eq!(kernel_forms(promising.clone(), "device_atomics"), [1, 0]);
    let instructions =
        |run: Run, job| run_job(run.architecture("gfx90a"), job).succeeded().count("instructions");
    let (promised, proven) =
        (instructions(promising, "device_atomics"), instructions(Run::new(), "device_atomics"));
    let looping = instructions(Run::new(), "host_atomics");
    assert!(promised < looping && proven < looping, "{promised} {proven} {looping}");
}

#[test]
fn kernels_that_require_no_sub_group_size_get_the_users_and_the_queries_agree() {
    let sizes = |architecture, size| {
        let outcome =
            run_job(Run::new().architecture(architecture).env("URHIP_SUB_GROUP_SIZE", size), "sub_groups");
        let outcome = outcome.succeeded();
        (outcome.stdout, outcome.stderr)
    };
    assert_eq!(sizes("gfx90a", ""), ("64 64 8 16 32 64".into(), String::new()));
    assert_eq!(sizes("gfx90a", "32"), ("32 32 32 8 16 64".into(), String::new()));
    let (printed, complaint) = sizes("gfx1100", "64");
    assert_eq!(printed, "32 32 8 16 32");
    assert_contains(&complaint, "ignoring URHIP_SUB_GROUP_SIZE=64 on a GPU whose waves have 32");
    assert_contains(&sizes("gfx90a", "48").1, "expected 8, 16, 32 or 64");
}

#[test]
fn without_pcie_atomics_printf_is_dropped_with_one_warning_and_an_assertion_still_stops_its_kernel() {
    for level in ["-O0", "-O2"] {
        let run = |has_atomics| {
            let outcome = Run::new()
                .architecture("gfx90a")
                .env("URHIP_VIRTUAL_PCIE_ATOMICS", has_atomics)
                .program(program("spirv/results", level), &["print"]);
            assert!(!outcome.status.success(), "{}", outcome.stdout);
            (
                outcome.stdout,
                ["prints nothing", "Assertion `*cell == 0` failed"]
                    .map(|words| outcome.stderr.matches(words).count()),
            )
        };
        assert_eq!(run("1"), ("1\n2\n3\nthe kernel wrote 2\n".into(), [0, 1]), "{level}");
        assert_eq!(run("0"), ("the kernel wrote 2\n".into(), [1, 0]), "{level}");
    }
}

/// A kernel that keeps an array of so many numbers on the stack, and calls a function that may call itself.
fn recursive(numbers: u32) -> Vec<u8> {
    let declarations = format!(
        "%zero = OpConstant %int 0\n%one = OpConstant %int 1\n%length = OpConstant %int {numbers}
         %Array = OpTypeArray %int %length\n%array_pointer = OpTypePointer Function %Array
         %private = OpTypePointer Function %int\n%unary = OpTypeFunction %int %int
         %depth = OpFunction %int DontInline %unary\n%n = OpFunctionParameter %int\n%start = OpLabel
         %is_last = OpIEqual %bool %n %zero\nOpBranchConditional %is_last %last %deeper
         %last = OpLabel\nOpReturnValue %zero
         %deeper = OpLabel\n%less = OpISub %int %n %one\n%inner = OpFunctionCall %int %depth %less
         %more = OpIAdd %int %inner %one\nOpReturnValue %more\nOpFunctionEnd"
    );
    let body = "%array = OpVariable %array_pointer Function\n%element = OpAccessChain %private %array %id
                OpStore %element %id Volatile\n%read = OpLoad %int %element Volatile
                %result = OpFunctionCall %int %depth %read";
    module("", &declarations, body)
}

#[test]
fn a_recursive_kernel_runs_unless_hip_would_cut_its_stack() {
    let gpu = Gpu::open();
    let built = |numbers| build(&gpu, create(&gpu, &recursive(numbers)).unwrap(), "-O0");
    assert_eq!(results(&gpu, &built(8), 3), [0, 1, 2]);
    let large = kernel(&built(5000)).map(drop);
    if gpu.text(UR_DEVICE_INFO_DRIVER_VERSION).contains(" 6.") {
        assert_refused(large, UR_RESULT_ERROR_ADAPTER_SPECIFIC);
        assert_contains(&last_error(), "HIP 6 gives 16384");
    } else {
        assert_eq!(large, Ok(()));
    }
}
