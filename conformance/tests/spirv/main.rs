//! SPIR-V on the virtual GPU, whose architecture `URHIP_VIRTUAL_ARCH` chooses.

mod compiler;
mod generated;
mod groups;
mod instructions;
mod libraries;
mod programs;
mod results;
mod sizes;
mod sycl;

/// Runs before the test harness's `main`.
#[used]
#[unsafe(link_section = ".init_array")]
static RESTART: extern "C" fn() = {
    extern "C" fn restart() {
        urhip_conformance::restart_on_virtual_gpu();
    }
    restart
};

/// Modules in SPIR-V's assembly language, and programs of them.
mod support {
    use std::ffi::CString;
    use std::fs;
    use std::process::Command;
    pub use std::ptr::{null, null_mut};

    pub use urhip_conformance::sys::*;
    pub use urhip_conformance::*;

    /// Every architecture of the virtual GPU.
    pub fn architectures() -> Vec<String> {
        let listed = compile::succeed(Command::new(paths::product("urhip")).arg("architectures"));
        listed.lines().filter_map(|line| Some(line.split_once(' ')?.0.to_owned())).collect()
    }

    /// A module whose kernel `k` writes the `%result` of `body` to its work-item's cell. `%id` is the global id.
    pub fn module(header: &str, declarations: &str, body: &str) -> Vec<u8> {
        assemble(&format!(
            "OpCapability Addresses
             OpCapability Kernel
             %opencl = OpExtInstImport \"OpenCL.std\"
             OpMemoryModel Physical64 OpenCL
             OpEntryPoint Kernel %kernel \"k\"
             {header}
             OpDecorate %global_id BuiltIn GlobalInvocationId
             %void = OpTypeVoid
             %bool = OpTypeBool
             %int = OpTypeInt 32 0
             %long = OpTypeInt 64 0
             %long3 = OpTypeVector %long 3
             %input = OpTypePointer Input %long3
             %pointer = OpTypePointer CrossWorkgroup %int
             %signature = OpTypeFunction %void %pointer
             %global_id = OpVariable %input Input
             {declarations}
             %kernel = OpFunction %void None %signature
             %cells = OpFunctionParameter %pointer
             %entry = OpLabel
             %ids = OpLoad %long3 %global_id
             %index = OpCompositeExtract %long %ids 0
             %id = OpUConvert %int %index
             %cell = OpInBoundsPtrAccessChain %pointer %cells %index
             {body}
             OpStore %cell %result
             OpReturn
             OpFunctionEnd"
        ))
    }

    pub fn assemble(text: &str) -> Vec<u8> {
        let binary = compile::cached("module.spv", text, |binary| {
            let source = binary.with_extension("spvasm");
            fs::write(&source, text).unwrap();
            compile::succeed(
                Command::new("spirv-as").args(["--target-env", "spv1.4", "-o"]).arg(binary).arg(source),
            );
        });
        fs::read(binary).unwrap()
    }

    pub fn create(gpu: &Gpu, spirv: &[u8]) -> Result<Program> {
        make!(urProgramCreateWithIL(gpu.context.0, spirv.as_ptr().cast(), spirv.len(), null())).map(Program)
    }

    pub fn build(gpu: &Gpu, program: Program, options: &str) -> Program {
        let options = CString::new(options).unwrap();
        ur!(urProgramBuild(gpu.context.0, program.0, options.as_ptr())).unwrap();
        program
    }

    pub fn kernel(program: &Program) -> Result<Kernel> {
        make!(urKernelCreate(program.0, c"k".as_ptr())).map(Kernel)
    }

    /// What the program's kernel gives for one work-group of `count` work-items.
    pub fn results(gpu: &Gpu, program: &Program, count: usize) -> Vec<u32> {
        let (kernel, cells) =
            (kernel(program).unwrap_or_else(|_| panic!("{}", last_error())), gpu.cells(count));
        cells.cell(0).set(&kernel, 0).unwrap();
        let queue = gpu.queue(IN_ORDER);
        queue.launch(&kernel, Range::new(&[count], &[count])).submit();
        queue.finish();
        (0..count).map(|index| cells.get(index)).collect()
    }

    pub fn run(gpu: &Gpu, spirv: &[u8], count: usize) -> Vec<u32> {
        results(gpu, &build(gpu, create(gpu, spirv).unwrap(), ""), count)
    }

    pub fn build_log(gpu: &Gpu, program: &Program) -> String {
        let mut log = vec![0u8; 1 << 15];
        let name = UR_PROGRAM_BUILD_INFO_LOG;
        ur!(urProgramGetBuildInfo(
            program.0,
            gpu.device,
            name,
            log.len(),
            log.as_mut_ptr().cast(),
            null_mut()
        ))
        .unwrap();
        String::from_utf8_lossy(&log).trim_end_matches('\0').into()
    }

    #[track_caller]
    pub fn assert_contains(text: &str, part: &str) {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
