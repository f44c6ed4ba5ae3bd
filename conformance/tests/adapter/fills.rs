//! Fills that need the virtual GPU. The rest are in `selftest/src/cases/`.

mod on_virtual_gpu {
    use urhip_conformance::cases::fills::assert_fills;

    use crate::prelude::*;

    #[test]
    fn without_the_run_time_compiler_a_fill_takes_a_logarithmic_number_of_copies() {
        let hip = spy::rocm(&[]).join("lib/libamdhip64.so.7");
        let rocm = compile::cached("bare-rocm", &hip, |folder| {
            std::fs::create_dir_all(folder.join("lib")).unwrap();
            std::os::unix::fs::symlink(&hip, folder.join("lib/libamdhip64.so.7")).unwrap();
        });
        Run::new().env("ROCM_PATH", rocm).isolated(|| {
            spy::start();
            let gpu = Gpu::open();
            let queue = gpu.queue(IN_ORDER);
            for kind in Kind::USM {
                let calls = spy::during(|| assert_fills(&gpu, &queue, kind, b"twelve bytes", 4000, 1));
                assert!(calls.of("hipModule") == 0 && calls.of("hipMem") < 40, "{kind:?}: {calls:?}");
            }
        });
    }
}
