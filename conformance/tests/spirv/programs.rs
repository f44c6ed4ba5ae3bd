//! Programs of SPIR-V, through the stock loader.

use crate::support::*;

/// Its kernel gives its id times specialisation constant 3, which is 2 unless it is set.
pub fn scaling() -> Vec<u8> {
    module(
        "OpDecorate %factor SpecId 3",
        "%factor = OpSpecConstant %int 2",
        "%result = OpIMul %int %id %factor",
    )
}

const DOUBLE: &str =
    "%unary = OpTypeFunction %int %int\n%double = OpFunction %int None %unary\n%x = OpFunctionParameter %int";

fn caller() -> Vec<u8> {
    let import = "OpDecorate %double LinkageAttributes \"double\" Import";
    module(import, &format!("{DOUBLE}\nOpFunctionEnd"), "%result = OpFunctionCall %int %double %id")
}

fn specialize(program: &Program, id: u32, value: &[u8]) -> Result {
    let constant = ur_specialization_constant_info_t { id, size: value.len(), pValue: value.as_ptr().cast() };
    ur!(urProgramSetSpecializationConstants(program.0, 1, &constant))
}

#[test]
fn a_kernel_exists_only_once_its_program_is_built() {
    let gpu = Gpu::open();
    let program = create(&gpu, &scaling()).unwrap();
    assert_refused(kernel(&program), UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE);
    ur!(urProgramCompile(gpu.context.0, program.0, null())).unwrap();
    assert_refused(kernel(&program), UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE);
    let program = build(&gpu, program, "");
    assert_refused(make!(urKernelCreate(program.0, c"other".as_ptr())), UR_RESULT_ERROR_INVALID_KERNEL_NAME);
    for device in [0, 1] {
        assert_eq!(results(&gpu.sibling(device), &program, 3), [0, 2, 4]);
    }
}

#[test]
fn a_specialisation_constant_counts_from_the_next_build_and_a_bad_one_changes_nothing() {
    let gpu = Gpu::open();
    let program = create(&gpu, &scaling()).unwrap();
    specialize(&program, 3, &5u32.to_le_bytes()).unwrap();
    assert_refused(specialize(&program, 4, &[0; 4]), UR_RESULT_ERROR_INVALID_SPEC_ID);
    assert_refused(specialize(&program, 3, &[0; 8]), UR_RESULT_ERROR_INVALID_VALUE);
    let program = build(&gpu, program, "");
    specialize(&program, 3, &7u32.to_le_bytes()).unwrap();
    assert_eq!(results(&gpu, &program, 2), [0, 5]);
    assert_eq!(results(&gpu, &build(&gpu, program, ""), 2), [0, 7]);
}

#[test]
fn linking_resolves_an_import_and_a_build_without_it_names_the_function() {
    let gpu = Gpu::open();
    let library = assemble(&format!(
        "OpMemoryModel Physical64 OpenCL\nOpDecorate %double LinkageAttributes \"double\" Export\n%int = OpTypeInt 32 0\n\
         {DOUBLE}\n%entry = OpLabel\n%sum = OpIAdd %int %x %x\nOpReturnValue %sum\nOpFunctionEnd"
    ));
    let parts = [caller(), library].map(|spirv| create(&gpu, &spirv).unwrap());
    assert_refused(
        ur!(urProgramBuild(gpu.context.0, parts[0].0, null())),
        UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE,
    );
    assert_contains(&build_log(&gpu, &parts[0]), "no module defines \"double\"");
    parts.iter().for_each(|part| ur!(urProgramCompile(gpu.context.0, part.0, null())).unwrap());

    let (handles, mut failed) = ([parts[0].0, parts[1].0], null_mut());
    let alone = ur!(urProgramLink(gpu.context.0, 1, handles.as_ptr(), null(), &mut failed));
    assert_refused(alone, UR_RESULT_ERROR_PROGRAM_LINK_FAILURE);
    assert_contains(&build_log(&gpu, &Program(failed)), "\"double\"");
    let linked = make!(urProgramLink(gpu.context.0, 2, handles.as_ptr(), null())).map(Program).unwrap();
    assert_eq!(results(&gpu, &linked, 3), [0, 2, 4]);
}

#[test]
fn a_programs_binary_loads_again_with_its_constants_and_a_damaged_one_is_refused() {
    let gpu = Gpu::open();
    let program = create(&gpu, &scaling()).unwrap();
    specialize(&program, 3, &9u32.to_le_bytes()).unwrap();
    let program = build(&gpu, program, "-O1");
    let sizes: [usize; 2] = info!(urProgramGetInfo(program.0, UR_PROGRAM_INFO_BINARY_SIZES));
    let mut binaries = sizes.map(|size| vec![0u8; size]);
    let mut starts = binaries.each_mut().map(|binary| binary.as_mut_ptr());
    ur!(urProgramGetInfo(program.0, UR_PROGRAM_INFO_BINARIES, 16, starts.as_mut_ptr().cast(), null_mut()))
        .unwrap();
    assert_eq!(results(&gpu, &gpu.try_program(&binaries[0]).unwrap(), 2), [0, 9]);
    assert_refused(gpu.try_program(&binaries[0][..sizes[0] - 1]), UR_RESULT_ERROR_INVALID_BINARY);
}

#[test]
fn malformed_spirv_is_refused_with_its_cause() {
    let (gpu, whole) = (Gpu::open(), scaling());
    for (bytes, cause) in [(&whole[..whole.len() - 4], "cut short"), (&whole[4..], "magic number")] {
        assert_refused(create(&gpu, bytes), UR_RESULT_ERROR_INVALID_BINARY);
        assert_contains(&last_error(), cause);
    }
    let huge = make!(urProgramCreateWithIL(gpu.context.0, whole.as_ptr().cast(), (1 << 30) + 4, null()));
    assert_refused(huge, UR_RESULT_ERROR_INVALID_SIZE);
}

#[test]
fn each_program_has_its_own_globals_which_the_host_finds_by_name() {
    let gpu = Gpu::open();
    let spirv = module(
        "OpDecorate %counter LinkageAttributes \"counter\" Export",
        "%one = OpConstant %int 1\n%first = OpConstant %int 40\n%counter = OpVariable %pointer CrossWorkgroup %first",
        "%result = OpAtomicIAdd %int %counter %one %first %one",
    );
    let [first, second] = [(); 2].map(|()| build(&gpu, create(&gpu, &spirv).unwrap(), ""));
    assert_eq!([&first, &first, &second].map(|program| results(&gpu, program, 1)[0]), [40, 41, 40]);
    let (mut size, queue, cell) = (0, gpu.queue(IN_ORDER), gpu.cells(1));
    let address =
        make!(urProgramGetGlobalVariablePointer(gpu.device, first.0, c"counter".as_ptr(), &mut size))
            .unwrap();
    queue.blocking_copy(cell.cell(0), Address(address as usize), size).submit();
    assert_eq!((size, cell.get(0)), (4, 42));
}

#[test]
fn build_options_change_what_floats_may_do() {
    let gpu = Gpu::open();
    // (x + 2^24) - 2^24 loses an odd x, unless it is rearranged.
    let spirv = module(
        "",
        "%float = OpTypeFloat 32\n%large = OpConstant %float 16777216",
        "%x = OpConvertUToF %float %id\n%sum = OpFAdd %float %x %large\n%back = OpFSub %float %sum %large\n\
         %result = OpConvertFToU %int %back",
    );
    for (options, expected) in [("", 0), ("-O0 -g", 0), ("-ffast-math -ze-intel-only", 1)] {
        assert_eq!(
            results(&gpu, &build(&gpu, create(&gpu, &spirv).unwrap(), options), 2)[1],
            expected,
            "{options}"
        );
    }
}

#[test]
fn with_spirv_turned_off_it_is_neither_advertised_nor_taken() {
    Run::new().env("URHIP_SPIRV", "0").isolated(|| {
        let gpu = Gpu::open();
        let versions: [u8; 1] = info!(urDeviceGetInfo(gpu.device, UR_DEVICE_INFO_IL_VERSION));
        assert_eq!(versions, [0]);
        assert_refused(create(&gpu, &scaling()), UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
    });
}
