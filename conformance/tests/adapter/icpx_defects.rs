//! What icpx's AMD back end gets wrong, and `urhip flags` cures.

mod on_virtual_gpu {
    use std::process::Command;

    use crate::prelude::*;

    /// Only this architecture has `joint_matrix`.
    const TARGET: &str = "--targets=gfx90a";

    fn source() -> std::path::PathBuf {
        paths::root().join("conformance/sycl/icpx_defects.cpp")
    }

    #[test]
    fn what_is_cured_is_right() {
        // Kokkos compiles so, and icpx's own headers then fail to.
        let program = compile::sycl(&source(), &[TARGET, "-O1", "-fno-sycl-rdc"]);
        let outcome = Run::new().architecture("gfx90a").program(program, &[]).succeeded();
        let expected = "passed a_sub_group_barrier_holds_only_its_sub_group\n\
                        passed a_root_group_barrier_holds_every_work_group\n\
                        plain\n\
                        100% -7 ffffffff 1099511627776 c [   5] 2.50 0.5 literal own 0x10\n\
                        passed kernels_print\n\
                        passed joint_matrix_multiplies_in_every_shape_and_layout\n\
                        passed atomics_reach_shared_memory\n\
                        passed division_and_roots_are_right_over_the_whole_range\n\
                        passed kernels_write_and_read_3d_images_and_integers\n";
        assert_eq!((&*outcome.stdout, &*outcome.stderr), (expected, ""));
    }

    #[test]
    fn barriers_work_unoptimised_on_gfx12() {
        let source = paths::root().join("conformance/sycl/icpx_barriers.cpp");
        let program = compile::sycl(&source, &["--targets=gfx1201", "-O0"]);
        let outcome = Run::new().architecture("gfx1201").program(program, &[]).succeeded();
        assert_eq!((outcome.stdout.matches("passed ").count(), &*outcome.stderr), (2, ""));
    }

    #[test]
    fn what_cannot_be_cured_does_not_compile_and_says_why() {
        let mut icpx = Command::new(paths::root().join("scripts/sycl-compile"));
        icpx.args([TARGET, "-DUNCURABLE", "-fsyntax-only", "-fsycl-device-only", "-ferror-limit=0"])
            .arg(source());
        let output = icpx.env_remove("LD_PRELOAD").output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        for reason in
            ["print a vector by element", "store the matrix, and load it again", "A and B need one type"]
        {
            assert!(!output.status.success() && errors.contains(reason), "no {reason:?} in:\n{errors}");
        }
    }
}
