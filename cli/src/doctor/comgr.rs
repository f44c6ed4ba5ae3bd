//! Compiles a kernel with comgr, as the adapter does for SPIR-V programs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use urhip_compiler::{BuildOptions, Compiler, Executable, Settings};
use urhip_rocm::folder_in;
use urhip_spirv::Target;

use super::report::{Failure, Outcome};
use crate::gpus::Gpu;

/// The hidden command that is the compiler's process.
pub const SERVE: &str = "serve-comgr";
const CHOICE: &str = "URHIP_COMGR";

/// The kernel that `exercise` runs. It calls the device libraries, which are within comgr.
const KERNEL: &str = r#"
target triple = "amdgcn-amd-amdhsa"
declare i64 @__ockl_get_local_id(i32)
define protected amdgpu_kernel void @triple(ptr addrspace(1) %values) {
  %item = call i64 @__ockl_get_local_id(i32 0)
  %place = getelementptr i32, ptr addrspace(1) %values, i64 %item
  %value = load i32, ptr addrspace(1) %place
  %tripled = mul i32 %value, 3
  store i32 %tripled, ptr addrspace(1) %place
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
"#;

/// Gives a code object for each architecture.
pub fn check(hip: &Path, gpus: &[&Gpu], time_limit: Duration) -> Outcome<Vec<(String, Vec<u8>)>> {
    let cure =
        format!("install this ROCm's comgr, or name another in {CHOICE}, or compile with `urhip flags`");
    let failure = |cause: String| Failure::new(format!("SPIR-V programs cannot run: {cause}"), &cure);
    let comgr: PathBuf = match folder_in(CHOICE) {
        Some(chosen) => std::path::absolute(&chosen).unwrap_or(chosen),
        None => urhip_rocm::find_comgr(hip).map_err(|missing| failure(missing.to_string()))?.path,
    };
    let urhip = std::env::current_exe().map_err(|error| failure(error.to_string()))?;
    let executable = Executable::command(vec![urhip.into(), SERVE.into()]);
    let compiler = Compiler::new(
        executable,
        std::slice::from_ref(&comgr),
        &Settings { time_limit, ..Settings::default() },
    );
    let mut compiled = Vec::new();
    for gpu in gpus {
        let target = Target::new(gpu.architecture(), gpu.wave_size);
        let kernel = compiler.compile(KERNEL.as_bytes(), &target, &BuildOptions::default(), None).map_err(
            |error| failure(format!("with {} for {}, {error}", comgr.display(), target.processor)),
        )?;
        compiled.push((target.processor, kernel.code_object.to_vec()));
    }
    let names = Vec::from_iter(gpus.iter().map(|gpu| gpu.architecture())).join(", ");
    Ok((compiled, format!("{} compiles for {names}", comgr.display())))
}
