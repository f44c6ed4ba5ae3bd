//! Reductions and scans, whose code depends on the GPU, the operation and the size of the group.

use std::fmt::Write as _;

use crate::support::*;

/// The cells of each operation's results.
const ROOM: usize = 1024;
const MODES: [&str; 3] = ["Reduce", "InclusiveScan", "ExclusiveScan"];

struct Operation {
    name: &'static str,
    /// Its operand and that operand's type in [`OPERANDS`], and the instruction that makes 32 bits of its result.
    operand: [&'static str; 3],
    /// The same bits, from the ids of the work-items that take part.
    expected: fn(&[u32]) -> u32,
}

const OPERANDS: &str = "
    %scrambled = OpIMul %int %id %odd
    %wide = OpUConvert %long %scrambled
    %real = OpConvertUToF %float %id
    %is_early = OpULessThan %bool %id %seventy
    %zero_or_real = OpSelect %float %is_early %negative_zero %real
    %nan_or_real = OpSelect %float %is_early %nan %real\n";
const CONSTANTS: &str = "
    %float = OpTypeFloat 32
    %work_group = OpConstant %int 2
    %sub_group = OpConstant %int 3
    %odd = OpConstant %int 0x9e3779b1
    %seventy = OpConstant %int 70
    %negative_zero = OpConstant %float -0.0
    %nan = OpConstant %float 0x1.8p+128
    %room = OpConstant %long 1024\n";
/// Stands for any NaN.
const NAN: u32 = f32::NAN.to_bits();

fn scrambled(id: &u32) -> u32 {
    id.wrapping_mul(0x9e37_79b1)
}

fn real_or(early: f32, id: &u32) -> f32 {
    if *id < 70 { early } else { *id as f32 }
}

const OPERATIONS: [Operation; 5] = [
    Operation {
        name: "FAdd",
        operand: ["zero_or_real", "float", "OpBitcast"],
        expected: |ids| ids.iter().map(|id| real_or(-0.0, id)).reduce(|x, y| x + y).unwrap_or(0.0).to_bits(),
    },
    Operation {
        name: "IAdd",
        operand: ["scrambled", "int", "OpCopyObject"],
        expected: |ids| ids.iter().map(scrambled).fold(0, u32::wrapping_add),
    },
    Operation {
        name: "SMin",
        operand: ["scrambled", "int", "OpCopyObject"],
        expected: |ids| ids.iter().map(|id| scrambled(id) as i32).min().unwrap_or(i32::MAX) as u32,
    },
    Operation {
        name: "UMax",
        operand: ["wide", "long", "OpUConvert"],
        expected: |ids| ids.iter().map(scrambled).max().unwrap_or(0),
    },
    Operation {
        name: "FMin",
        operand: ["nan_or_real", "float", "OpBitcast"],
        expected: |ids| {
            ids.iter().map(|id| real_or(f32::NAN, id)).reduce(f32::min).unwrap_or(f32::INFINITY).to_bits()
        },
    },
];

fn cases() -> impl Iterator<Item = (&'static Operation, &'static str)> {
    OPERATIONS.iter().flat_map(|operation| MODES.map(|mode| (operation, mode)))
}

/// One kernel does every case. `group_of` gives the first id of a work-item's group, and the one after its last.
fn check(gpu: &Gpu, (header, scope): (&str, &str), sizes: &[u32], group_of: impl Fn(u32, u32) -> [u32; 2]) {
    let mut body =
        format!("{OPERANDS}%result = OpCopyObject %int %id\n%cell0 = OpCopyObject %pointer %cell\n");
    for (last, (Operation { name, operand: [operand, ty, narrow], .. }, mode)) in cases().enumerate() {
        let own = last + 1;
        writeln!(
            body,
            "%found{own} = OpGroup{name} %{ty} %{scope} {mode} %{operand}\n%bits{own} = {narrow} %int %found{own}
             %cell{own} = OpInBoundsPtrAccessChain %pointer %cell{last} %room\nOpStore %cell{own} %bits{own}"
        )
        .unwrap();
    }
    let program = build(gpu, create(gpu, &module(header, CONSTANTS, &body)).unwrap(), "");
    let kernel = kernel(&program).unwrap_or_else(|_| panic!("{}", last_error()));
    let (cells, queue) = (gpu.cells((cases().count() + 1) * ROOM), gpu.queue(IN_ORDER));
    cells.cell(0).set(&kernel, 0).unwrap();
    for &size in sizes {
        queue.launch(&kernel, Range::new(&[size as usize], &[size as usize])).submit();
        queue.finish();
        let ids = Vec::from_iter(0..size);
        for ((place, (operation, mode)), id) in
            cases().enumerate().flat_map(|case| ids.iter().map(move |id| (case, *id)))
        {
            let [first, end] = group_of(id, size);
            let end = [end, id + 1, id][MODES.iter().position(|own| *own == mode).unwrap()];
            let expected = (operation.expected)(&ids[first as usize..end as usize]);
            let found = cells.get((place + 1) * ROOM + id as usize);
            // An exclusive scan may begin with the identity, which hides a negative zero or a NaN.
            let may_be_identity = mode == "ExclusiveScan" && end <= 70 && found == (operation.expected)(&[]);
            let is_float = operation.operand[1] == "float";
            assert!(
                found == expected
                    || is_float && (may_be_identity || expected == NAN && f32::from_bits(found).is_nan()),
                "{} {mode} in {size} with {header:?}: work-item {id} has {found:#x}, not {expected:#x}",
                operation.name
            );
        }
    }
}

fn on_both_kinds_of_wave(run: Run, body: impl Fn(&Gpu)) {
    // The architecture under test stands for its kind of wave.
    let tested = compile::architecture();
    for architecture in if tested.starts_with("gfx9") { [&tested, "gfx1100"] } else { ["gfx90a", &tested] } {
        run.clone().architecture(architecture).isolated(|| body(&Gpu::open()));
    }
}

#[test]
fn work_groups_of_every_kind_of_size_reduce_and_scan_without_a_race() {
    on_both_kinds_of_wave(Run::new().check("race"), |gpu| {
        check(gpu, ("", "work_group"), &[1, 37, 64, 130, 192, 256, 993, 1024], |_, size| [0, size]);
    });
}

#[test]
fn whole_and_short_sub_groups_reduce_and_scan() {
    on_both_kinds_of_wave(Run::new(), |gpu| {
        let wave = if compile::architecture() == "gfx90a" { 64 } else { 32 };
        for width in [8, 16, 32, 64].into_iter().filter(|width| *width <= wave) {
            let header = format!("OpExecutionMode %kernel SubgroupSize {width}");
            let group_of = |id: u32, size: u32| [id / width * width, (id / width * width + width).min(size)];
            check(gpu, (&header, "sub_group"), &[128, 101], group_of);
        }
    });
}

#[test]
fn a_reduction_in_a_loop_does_not_overwrite_totals_that_are_still_being_read() {
    Run::new().check("race").isolated(|| {
        let body = "OpBranch %loop
            %loop = OpLabel
            %turn = OpPhi %int %zero %entry %next %loop
            %carried = OpPhi %int %id %entry %result %loop
            %sum = OpGroupIAdd %int %two Reduce %carried
            %result = OpBitwiseXor %int %sum %id
            %next = OpIAdd %int %turn %two
            %goes_on = OpULessThanEqual %bool %next %two
            OpBranchConditional %goes_on %loop %after
            %after = OpLabel";
        let spirv = module("", "%zero = OpConstant %int 0\n%two = OpConstant %int 2", body);
        let turn = |values: Vec<u32>| Vec::from_iter((0..256).map(|id| values.iter().sum::<u32>() ^ id));
        assert_eq!(run(&Gpu::open(), &spirv, 256), turn(turn((0..256).collect())));
    });
}
