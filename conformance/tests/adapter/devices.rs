//! Finding the GPU, and doing no harm when there is none.

use crate::prelude::*;

#[test]
fn the_device_describes_itself() {
    let gpu = Gpu::open();
    let is_radeon = gpu.text(UR_DEVICE_INFO_VERSION).starts_with("gfx1");
    let (vendor, sub_group) =
        if gpu.is_nvidia() { (0x10de, 32) } else { (0x1002, if is_radeon { 32 } else { 64 }) };
    assert_eq!(gpu.info::<ur_device_type_t>(UR_DEVICE_INFO_TYPE), UR_DEVICE_TYPE_GPU);
    assert_eq!(gpu.info::<u32>(UR_DEVICE_INFO_VENDOR_ID), vendor);
    assert_eq!(gpu.info::<u32>(UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL), sub_group);
    assert_eq!(gpu.info::<usize>(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE), 1024);
    assert!(gpu.info::<u64>(UR_DEVICE_INFO_LOCAL_MEM_SIZE) >= 48 << 10);
    assert!(gpu.info::<u64>(UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE) <= gpu.info(UR_DEVICE_INFO_GLOBAL_MEM_SIZE));
    assert!(!gpu.text(UR_DEVICE_INFO_NAME).is_empty());
}

#[test]
fn the_limits_of_sub_groups_allow_for_the_smallest_that_a_kernel_may_require() {
    let gpu = Gpu::open();
    let is_part_of_a_wave = !gpu.is_nvidia();
    assert_eq!(gpu.info::<u32>(UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS), if is_part_of_a_wave { 128 } else { 32 });
    assert_eq!(gpu.supports(UR_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS), !is_part_of_a_wave);
}

#[test]
fn a_device_outlives_more_releases_than_retains() {
    let gpu = Gpu::open();
    let name = gpu.text(UR_DEVICE_INFO_NAME);
    // libsycl does this to root devices.
    (0..4).for_each(|_| ur!(urDeviceRelease(gpu.device)).unwrap());
    assert_eq!(gpu.text(UR_DEVICE_INFO_NAME), name);
}

#[test]
fn the_image_for_this_vendor_is_selected() {
    let gpu = Gpu::open();
    let candidates = [c"spir64_gen", c"spir64", c"nvptx64", c"amdgcn"].map(|target| ur_device_binary_t {
        stype: UR_STRUCTURE_TYPE_DEVICE_BINARY,
        pNext: null(),
        pDeviceTargetSpec: target.as_ptr(),
    });
    let select = |count| make!(urDeviceSelectBinary(gpu.device, candidates.as_ptr(), count));
    assert_eq!(select(4), Ok(if gpu.is_nvidia() { 2 } else { 3 }));
    // SPIR-V serves an AMD GPU where there is no machine code.
    assert_eq!(select(2).ok(), (!gpu.is_nvidia()).then_some(1));
    assert_refused(select(1), UR_RESULT_ERROR_INVALID_BINARY);
}

mod on_virtual_gpu {
    use super::*;

    fn sycl_ls(run: Run, arguments: &[&str]) -> Outcome {
        run.env("ONEAPI_DEVICE_SELECTOR", "")
            .program(paths::installed("oneapi/bin/sycl-ls"), arguments)
            .succeeded()
    }

    #[test]
    fn stock_sycl_ls_lists_each_gpu_with_its_architecture() {
        let listing = sycl_ls(Run::new().gpus(3), &["--verbose"]);
        assert_eq!(
            listing.stdout.lines().filter(|line| line.starts_with("[hip:gpu]")).count(),
            3,
            "{listing:?}"
        );
        assert!(listing.stdout.contains(&format!("amd_gpu_{}", compile::architecture())), "{listing:?}");
    }

    #[test]
    fn atomics_on_host_and_shared_memory_are_advertised_only_if_pcie_carries_them() {
        for (setting, is_advertised) in [("1", true), ("0", false)] {
            let listing = Run::new()
                .architecture("gfx90a")
                .env("URHIP_VIRTUAL_PCIE_ATOMICS", setting)
                .program(paths::installed("oneapi/bin/sycl-ls"), &["--verbose"])
                .succeeded()
                .stdout;
            for aspect in ["usm_atomic_host_allocations", "usm_atomic_shared_allocations"] {
                assert_eq!(listing.contains(aspect), is_advertised, "{listing}");
            }
            assert!(listing.contains("usm_host_allocations usm_shared_allocations"), "{listing}");
        }
    }

    /// Asserts that the run shows no AMD device, says so once, and leaves oneAPI's CPU device working.
    fn assert_only_other_back_ends(run: Run) {
        let run = run.env("OCL_ICD_FILENAMES", paths::installed("oneapi/lib/intel-ocl-cpu/libintelocl.so"));
        let listing = sycl_ls(run, &[]);
        assert!(listing.stdout.contains("[opencl:cpu]") && !listing.stdout.contains("[hip:"), "{listing:?}");
        assert_eq!(listing.stderr.lines().count(), 1, "{listing:?}");
        assert_eq!(listing.stderr_but_for_no_gpu(), "");
    }

    #[test]
    fn without_a_gpu_other_back_ends_keep_working() {
        assert_only_other_back_ends(Run::new().without_gpu());
    }

    /// A run in which the adapter looks for HIP, since there is an HSA runtime, and looks in `rocm`.
    fn looking_in(rocm: &std::path::Path) -> Run {
        let runtime = paths::product("liburhip_virtual_gpu.so");
        Run::new()
            .without_gpu()
            .env("LD_PRELOAD", runtime)
            .env("ROCM_PATH", rocm)
            .env("URHIP_FALLBACK_ROCM", rocm)
    }

    #[test]
    fn without_hip_other_back_ends_keep_working_and_the_log_says_why() {
        let empty = tempfile::tempdir().unwrap();
        let run = looking_in(empty.path());
        assert_only_other_back_ends(run.clone());
        let log = sycl_ls(run.env("UR_LOG_HIP", "level:debug;output:stderr"), &[]).stderr;
        assert!(log.contains("libamdhip64") && log.contains(empty.path().to_str().unwrap()), "{log}");
    }

    #[test]
    fn a_hip_library_that_is_damaged_does_no_harm() {
        let rocm = tempfile::tempdir().unwrap();
        std::fs::create_dir(rocm.path().join("lib")).unwrap();
        std::fs::write(rocm.path().join("lib/libamdhip64.so.7"), "no library").unwrap();
        // A real library, but with none of HIP's functions.
        let other = paths::installed("oneapi/lib/libz.so.1");
        std::os::unix::fs::symlink(other, rocm.path().join("lib/libamdhip64.so.6")).unwrap();
        assert_only_other_back_ends(looking_in(rocm.path()));
    }
}
