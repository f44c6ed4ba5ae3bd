//! The cases that `urhip selftest` runs too, from `selftest/src/cases/`.

use urhip_conformance::cases::{self, Verdict};

use crate::batching::batched;
use crate::prelude::*;

/// The parts that run no kernel but those of `conformance/sycl/kernels.cpp`, and so need no SPIR-V.
const ON_NVIDIA: [&str; 5] = ["barriers", "low_power", "copies", "fills", "images"];

fn run(part: &str, case: fn(&Gpu) -> Verdict) {
    let check = |gpu: &Gpu| {
        let verdict = case(gpu);
        // The virtual GPU has all that the cases need.
        assert!(verdict == Verdict::Passed || on_own_gpu(), "{verdict:?}");
    };
    let gpu = Gpu::open();
    if gpu.is_nvidia() && !ON_NVIDIA.contains(&part) {
        return;
    }
    if part == "batching" {
        drop(gpu);
        batched(check);
    } else {
        check(&gpu);
    }
}

macro_rules! tests {
    ($($part:ident: [$($case:ident,)*],)*) => {$(
        mod $part {$(
            #[test]
            fn $case() {
                super::run(stringify!($part), |gpu| super::cases::$part::$case(gpu).into());
            }
        )*}
    )*};
}

with_cases!(tests);

/// A machine with a GPU need not have the assembler.
mod on_virtual_gpu {
    use super::*;

    #[test]
    fn the_committed_kernels_are_what_their_source_assembles_to() {
        let (folder, scratch) = (paths::root().join("selftest"), tempfile::tempdir().unwrap());
        let fresh = scratch.path().join("kernels.spv");
        let mut assembler = std::process::Command::new("spirv-as");
        assembler.args(["--target-env", "spv1.4", "-o"]).arg(&fresh).arg(folder.join("kernels.spvasm"));
        compile::succeed(&mut assembler);
        // The first three words include the assembler's version.
        let [fresh, committed] = [fresh, folder.join("kernels.spv")].map(|file| std::fs::read(file).unwrap());
        assert!(fresh[12..] == committed[12..], "assemble kernels.spvasm again, as its first lines say");
    }
}
