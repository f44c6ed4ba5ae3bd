//! The libraries that compute a program's calls of oneMKL, found as the adapter finds them.

use urhip_math::rocm::{Library, Name};

use super::advice::Advice;
use super::hip::Hip;
use super::report::Failure;

const CURE: &str = "if your programs call oneMKL, install this ROCm's rocBLAS, rocSOLVER and rocFFT; \
                    without them the host computes, which is slow";

pub fn libraries(hip: &Hip, architectures: &[&str]) -> Advice {
    let describe = |name| {
        let library = Library::get(name, (&hip.library.path(), hip.version.0))?;
        let found = format!("{name} at {}", library.path().display());
        match architectures.iter().find(|processor| name == Name::Blas && !library.has_kernels_for(processor))
        {
            Some(processor) => Err(format!("{found} has no kernels for {processor}")),
            None => Ok(found),
        }
    };
    let findings = [Name::Blas, Name::Solver, Name::Fft].map(describe);
    let is_well = findings.iter().all(Result::is_ok);
    let lines = findings.map(|(Ok(line) | Err(line))| line).join("\n");
    if is_well { Ok(lines) } else { Err(Failure::new(lines, CURE)) }
}
