//! What a kernel's hints, and the size of its launches, change about its code.

use std::fmt::Write as _;

use crate::support::*;

/// More than a gfx90a has registers for in a work-group of 1,024, and fewer than in one of 512.
const VALUES: usize = 180;

/// Each work-item holds its `VALUES` cells at once, and then writes them back in reverse order.
fn reversing(header: &str) -> Vec<u8> {
    let mut body =
        "%first = OpIMul %long %index %count\n%at0 = OpInBoundsPtrAccessChain %pointer %cells %first\n"
            .to_owned();
    for at in 0..VALUES {
        let next = at + 1;
        writeln!(body, "%value{at} = OpLoad %int %at{at} Volatile").unwrap();
        writeln!(body, "%at{next} = OpInBoundsPtrAccessChain %pointer %at{at} %one").unwrap();
    }
    (0..VALUES).for_each(|at| writeln!(body, "OpStore %at{at} %value{} Volatile", VALUES - 1 - at).unwrap());
    // This leaves out the store that every module ends with.
    body += "OpReturn\n%unreached = OpLabel\n%result = OpUndef %int";
    module(header, &format!("%count = OpConstant %long {VALUES}\n%one = OpConstant %long 1"), &body)
}

fn scratch_bytes(gpu: &Gpu, kernel: &Kernel) -> usize {
    info!(urKernelGetGroupInfo(kernel.0, gpu.device, UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE))
}

/// What the log says of each compile, after the kernel's name.
fn compiles(body: impl FnOnce(&Gpu)) -> Vec<String> {
    let log = Run::new()
        .architecture("gfx90a")
        .env("UR_LOG_HIP", "level:info")
        .isolated(|| body(&Gpu::open()))
        .stderr;
    let form =
        |line: &str| Some(line.split_once("the kernel \"k\"")?.1.split_once(": translated")?.0.to_owned());
    log.lines().filter_map(form).collect()
}

#[test]
fn a_kernel_that_spills_gets_a_few_forms_for_the_sizes_that_it_is_launched_in() {
    let forms = compiles(|gpu| {
        let program = build(gpu, create(gpu, &reversing("")).unwrap(), "");
        let (kernel, cells, queue) =
            (kernel(&program).unwrap(), gpu.cells(1024 * VALUES), gpu.queue(IN_ORDER));
        cells.cell(0).set(&kernel, 0).unwrap();
        assert_ne!(scratch_bytes(gpu, &kernel), 0);
        for size in [64, 1, 256, 257, 1024, 512, 100] {
            (0..size * VALUES).for_each(|index| cells.set(index, index as u32));
            queue.launch(&kernel, Range::new(&[size], &[size])).submit();
            queue.finish();
            let reversed = |index| index / VALUES * VALUES + VALUES - 1 - index % VALUES;
            assert!((0..size * VALUES).all(|index| cells.get(index) as usize == reversed(index)), "{size}");
            assert_eq!(scratch_bytes(gpu, &kernel) == 0, size <= 512, "{size}");
        }
    });
    assert_eq!(forms, ["", " in work-groups of up to 256", " in work-groups of up to 512"]);
}

#[test]
fn a_kernel_that_does_not_spill_is_compiled_once() {
    let forms = compiles(|gpu| {
        assert_eq!(run(gpu, &module("", "", "%result = OpCopyObject %int %id"), 3), [0, 1, 2]);
    });
    assert_eq!(forms, [""]);
}

#[test]
fn a_required_or_a_largest_size_gives_a_kernel_its_registers_from_the_start() {
    Run::new().architecture("gfx90a").isolated(|| {
        let gpu = Gpu::open();
        for mode in ["LocalSize", "MaxWorkgroupSizeINTEL"] {
            let spirv = reversing(&format!("OpExecutionMode %kernel {mode} 64 1 1"));
            let program = build(&gpu, create(&gpu, &spirv).unwrap(), "");
            assert_eq!(scratch_bytes(&gpu, &kernel(&program).unwrap()), 0, "{mode}");
        }
    });
}

#[test]
fn a_launch_that_gives_no_size_gets_the_hinted_one() {
    let gpu = Gpu::open();
    let spirv = module(
        "OpExecutionMode %kernel LocalSizeHint 48 1 1\nOpDecorate %group_size BuiltIn WorkgroupSize",
        "%group_size = OpVariable %input Input",
        "%sizes = OpLoad %long3 %group_size\n%size = OpCompositeExtract %long %sizes 0\n%result = OpUConvert %int %size",
    );
    let program = build(&gpu, create(&gpu, &spirv).unwrap(), "");
    let (kernel, cells, queue) = (kernel(&program).unwrap(), gpu.cells(768), gpu.queue(IN_ORDER));
    cells.cell(0).set(&kernel, 0).unwrap();
    for (items, expected) in [(768, 48), (512, 256)] {
        queue.launch(&kernel, Range::new(&[items], &[])).submit();
        queue.finish();
        assert_eq!(cells.get(0), expected);
    }
}

#[test]
fn under_the_oldest_llvm_a_kernel_learns_the_size_of_its_work_groups() {
    let spirv = module("", "", "%result = OpCopyObject %int %id");
    Run::new().architecture("gfx90a").env("ROCM_PATH", paths::installed("releases/hip-6.1.0")).isolated(
        || {
            let gpu = Gpu::open();
            let program = build(&gpu, create(&gpu, &spirv).unwrap(), "");
            let (kernel, cells, queue) = (kernel(&program).unwrap(), gpu.cells(6), gpu.queue(IN_ORDER));
            cells.cell(0).set(&kernel, 0).unwrap();
            queue.launch(&kernel, Range::new(&[6], &[2])).submit();
            queue.finish();
            assert_eq!(Vec::from_iter((0..6).map(|index| cells.get(index))), [0, 1, 2, 3, 4, 5]);
        },
    );
}
