//! Instructions that icpx does not emit for an AMD GPU, and other compilers do.

use crate::support::*;

const CONSTANTS: &str = "%zero = OpConstant %int 0\n%one = OpConstant %int 1\n%sub_group = OpConstant %int 3\n\
                         %four = OpConstant %int 4\n%int4 = OpTypeVector %int 4";

/// Every third of 40 work-items, in sub-groups of 16, runs `body`. The rest give 0.
fn among_thirds(gpu: &Gpu, body: &str) -> Vec<u32> {
    let branches = format!(
        "%rest = OpUMod %int %id %sub_group\n%takes_part = OpIEqual %bool %rest %zero\n\
         OpBranchConditional %takes_part %active %done\n%active = OpLabel\n{body}\nOpBranch %done\n%done = OpLabel\n\
         %result = OpPhi %int %zero %entry %value %active"
    );
    run(gpu, &module("OpExecutionMode %kernel SubgroupSize 16", CONSTANTS, &branches), 40)
}

#[test]
fn non_uniform_operations_count_the_active_lanes_of_their_own_sub_group() {
    let gpu = Gpu::open();
    let ballot = "%lanes = OpGroupNonUniformBallot %int4 %sub_group %takes_part";
    type Expected = fn(u32, Vec<u32>) -> u32;
    let cases: [(String, Expected); 7] = [
        ("%value = OpGroupNonUniformIAdd %int %sub_group Reduce %id".into(), |_, active| active.iter().sum()),
        ("%value = OpGroupNonUniformIAdd %int %sub_group ExclusiveScan %id".into(), |id, active| {
            active.iter().filter(|other| **other < id).sum()
        }),
        ("%value = OpGroupNonUniformUMax %int %sub_group ClusteredReduce %id %four".into(), |id, active| {
            active.into_iter().rfind(|other| other / 4 == id / 4).unwrap()
        }),
        ("%value = OpGroupNonUniformBroadcastFirst %int %sub_group %id".into(), |_, active| active[0]),
        (format!("{ballot}\n%value = OpCompositeExtract %int %lanes 0"), |_, active| {
            active.iter().map(|id| 1 << (id % 16)).sum()
        }),
        (
            format!(
                "{ballot}\n%value = OpGroupNonUniformBallotBitCount %int %sub_group InclusiveScan %lanes"
            ),
            |id, active| active.iter().filter(|other| **other <= id).count() as u32,
        ),
        (format!("{ballot}\n%value = OpGroupNonUniformBallotFindMSB %int %sub_group %lanes"), |_, active| {
            active[active.len() - 1] % 16
        }),
    ];
    for (body, expected) in cases {
        let active = |id: u32| (0..40).step_by(3).filter(|other| other / 16 == id / 16).collect();
        let expected =
            Vec::from_iter((0..40).map(|id| if id % 3 == 0 { expected(id, active(id)) } else { 0 }));
        assert_eq!(among_thirds(&gpu, &body), expected, "{body}");
    }
}

#[test]
fn an_integer_becomes_the_float_on_the_side_that_it_is_told() {
    let gpu = Gpu::open();
    // Work-item 0 converts 2^31 - 1, and work-item 1 wraps round to -2^31, which is exact. Then comes -2^31 + 1.
    let (below, above) = (2147483520f32, 2147483648f32);
    for (mode, expected) in
        [("RTZ", [below, -above, -below]), ("RTP", [above, -above, -below]), ("RTN", [below, -above, -above])]
    {
        let spirv = module(
            &format!("OpDecorate %rounded FPRoundingMode {mode}"),
            "%float = OpTypeFloat 32\n%largest = OpConstant %int 0x7fffffff",
            "%whole = OpIAdd %int %largest %id\n%rounded = OpConvertSToF %float %whole\n%result = OpBitcast %int %rounded",
        );
        assert_eq!(run(&gpu, &spirv, 3), expected.map(f32::to_bits), "{mode}");
    }
}

#[test]
fn integer_functions_saturate_and_keep_their_signs() {
    let gpu = Gpu::open();
    let declarations = "%start = OpConstant %int 0xfffffffd\n%large = OpConstant %int 0x40000000\n\
                        %one = OpConstant %int 1\n%three = OpConstant %int 3\n%char = OpTypeInt 8 0";
    type Expected = fn(i32) -> i32;
    let cases: [(&str, Expected); 6] = [
        ("%result = OpExtInst %int %opencl s_mad_sat %x %large %one", |x| {
            (i64::from(x) << 30 | 1).clamp(i32::MIN.into(), i32::MAX.into()) as i32
        }),
        ("%result = OpExtInst %int %opencl s_mul_hi %x %large", |x| x >> 2),
        ("%result = OpExtInst %int %opencl s_rhadd %x %three", |x| (x + 4) >> 1),
        ("%result = OpSMod %int %x %three", |x| x.rem_euclid(3)),
        ("%result = OpBitFieldSExtract %int %x %one %one", |x| -(x >> 1 & 1)),
        (
            "%y = OpIMul %int %x %large\n%narrow = OpSatConvertSToU %char %y\n%result = OpUConvert %int %narrow",
            |x| (x << 30).clamp(0, 255),
        ),
    ];
    for (body, expected) in cases {
        let found = run(&gpu, &module("", declarations, &format!("%x = OpIAdd %int %start %id\n{body}")), 7);
        assert_eq!(found, Vec::from_iter((-3..4).map(|x| expected(x) as u32)), "{body}");
    }
}

#[test]
fn an_unoptimised_kernel_indexes_a_vector_of_three_by_a_variable() {
    let gpu = Gpu::open();
    let spirv = module(
        "",
        "%int3 = OpTypeVector %int 3\n%ten = OpConstant %int 10\n%one = OpConstant %int 1",
        "%vector = OpCompositeConstruct %int3 %id %one %id\n%changed = OpVectorInsertDynamic %int3 %vector %ten %id
         %other = OpShiftRightLogical %int %id %one\n%result = OpVectorExtractDynamic %int %changed %other",
    );
    assert_eq!(results(&gpu, &build(&gpu, create(&gpu, &spirv).unwrap(), "-O0"), 3), [10, 1, 1]);
}

#[test]
fn an_unsigned_division_is_right_for_operands_that_begin_with_many_ones() {
    let gpu = Gpu::open();
    let declarations =
        "%short = OpTypeInt 16 0\n%start = OpConstant %short 0xfffd\n%ten = OpConstant %long 10
                        %seven = OpConstant %int 7\n%large = OpConstant %long 0xfffffff0";
    // `x` counts from -3, and `by` from 7. LLVM knows that each has 16 bits.
    let operands = "%narrow = OpUConvert %short %id\n%short_x = OpIAdd %short %start %narrow
                    %x = OpSConvert %int %short_x\n%long_x = OpSConvert %long %short_x
                    %low = OpUConvert %int %narrow\n%by = OpIAdd %int %low %seven\n%long_by = OpUConvert %long %by";
    type Expected = fn(i64, u64) -> u64;
    let cases: [(&str, Expected); 6] = [
        ("%found = OpUDiv %int %x %by", |x, by| u64::from(x as u32) / by),
        ("%found = OpUMod %int %x %by", |x, by| u64::from(x as u32) % by),
        ("%found = OpUMod %long %long_x %long_by", |x, by| x as u64 % by),
        ("%found = OpUMod %long %long_x %ten", |x, _| x as u64 % 10),
        ("%zero_extended = OpUConvert %long %x\n%found = OpUMod %long %zero_extended %long_by", |x, by| {
            u64::from(x as u32) % by
        }),
        (
            "%negated = OpSNegate %long %long_by\n%odd = OpBitwiseOr %long %long_by %large
             %found = OpUDiv %long %odd %negated",
            |_, _| 0,
        ),
    ];
    for (body, expected) in cases {
        let spirv =
            module("", declarations, &format!("{operands}\n{body}\n%result = OpUConvert %int %found"));
        let expected = Vec::from_iter((0..6).map(|id| expected(id - 3, id as u64 + 7) as u32));
        assert_eq!(run(&gpu, &spirv, 6), expected, "{body}");
    }
}
