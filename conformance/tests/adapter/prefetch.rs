//! Launch prefetch. The installed HIP predates it, so the spy plays the part of a HIP that has it: it reports two
//! regions, reads each launch's attribute with cubecl-hip-sys's types, and forwards the launch to the real HIP.

mod on_virtual_gpu {
    use std::sync::{Arc, Mutex};

    use cubecl_hip_sys as hip;

    use crate::prelude::*;

    const REGULAR: u32 = hip::hipExtDynDataPrefetchTemporal_hipExtDynDataPrefetchTemporalRegular;
    const HIGH: u32 = hip::hipExtDynDataPrefetchTemporal_hipExtDynDataPrefetchTemporalHigh;
    const LAUNCH: &str = "hipDrvLaunchKernelEx";
    const ADAPTER: &str = "libur_adapter_hip.so";
    const COUNT: usize = 1024;

    /// `urhip_prefetch_region_t`: an address, a width, a height and a stride.
    type Region = [usize; 4];
    /// The hint and the regions of each launch that had any.
    type Seen = Arc<Mutex<Vec<(u32, Vec<Region>)>>>;

    fn with_newer_hip() -> Run {
        Run::new().env("ROCM_PATH", spy::rocm(&[LAUNCH]))
    }

    fn play_newer_hip() -> Seen {
        let seen = Seen::default();
        let shared = seen.clone();
        spy::intercept(move |call| {
            if call.name != LAUNCH {
                return spy::answer_attribute(
                    call,
                    hip::hipDeviceAttribute_t_hipDeviceAttributeMaxDynDataPrefetchRegions,
                    2,
                );
            }
            let [config, function, values, extra, ..] = *call.arguments;
            // SAFETY: these are the types that HIP 7.14 reads there.
            let (config, attribute, prefetch) = unsafe {
                let config = &*(config as *const hip::HIP_LAUNCH_CONFIG);
                (config, &*config.attrs, &*(*config.attrs).__bindgen_anon_1.val.dynDataPrefetch)
            };
            assert_eq!(
                (config.numAttrs, attribute.id),
                (1, hip::hipLaunchAttributeID_hipLaunchAttributeExtDynDataPrefetch)
            );
            let regions = prefetch.regions[..prefetch.numRegions as usize].iter();
            let regions =
                regions.map(|region| [region.address as usize, region.width, region.height, region.stride]);
            shared.lock().unwrap().push((prefetch.temporal, regions.collect()));
            let (grid, block) = (
                [config.gridDimX, config.gridDimY, config.gridDimZ],
                [config.blockDimX, config.blockDimY, config.blockDimZ],
            );
            let sizes =
                [&grid[..], &block, &[config.sharedMemBytes]].concat().into_iter().map(|size| size as usize);
            let arguments =
                [function].into_iter().chain(sizes).chain([config.hStream as usize, values, extra]);
            Some(native::Call::in_hip("hipModuleLaunchKernel").result(&Vec::from_iter(arguments)))
        });
        seen
    }

    fn max_regions(device: i32) -> Result<u32> {
        // SAFETY: this is its type in the header.
        let get: extern "C" fn(i32, &mut u32) -> ur_result_t =
            unsafe { native::function_of(&paths::product(ADAPTER), c"urhipDeviceGetMaxPrefetchRegions") };
        let mut count = 99;
        Error::check(get(device, &mut count)).map(|()| count)
    }

    fn set_next(regions: &[Region], temporal: u32) {
        // SAFETY: this is its type in the header.
        let set: extern "C" fn(u32, *const Region, u32) -> ur_result_t =
            unsafe { native::function_of(&paths::product(ADAPTER), c"urhipSetNextLaunchPrefetch") };
        Error::check(set(regions.len() as u32, regions.as_ptr(), temporal)).unwrap();
    }

    /// `y += 2 x`, where `x` counts up and `y` starts at zero.
    struct Daxpy {
        kernel: Kernel,
        queue: Queue,
        x: Memory,
        y: Memory,
        gpu: Gpu,
    }

    impl Daxpy {
        fn new() -> Self {
            let gpu = Gpu::open();
            let [x, y] = [1, 0].map(|step| gpu.upload(Kind::Device, &Self::multiples(step)));
            Self {
                kernel: gpu.kernel("daxpy", &[&y.at(0), &x.at(0), &2.0]),
                queue: gpu.queue(IN_ORDER),
                x,
                y,
                gpu,
            }
        }

        fn multiples(step: usize) -> Vec<u8> {
            (0..COUNT).flat_map(|index| ((index * step) as f64).to_le_bytes()).collect()
        }

        fn launch(&self) -> Result {
            self.queue.launch(&self.kernel, Range::new(&[COUNT], &[128])).try_submit()
        }

        fn assert_ran(&self, times: usize) {
            self.queue.finish();
            assert_bytes(&self.gpu.download(&self.y), &Self::multiples(2 * times), times);
        }
    }

    #[test]
    fn an_address_reaches_hip_as_a_multiple_of_256() {
        with_newer_hip().isolated(|| {
            let (seen, daxpy) = (play_newer_hip(), Daxpy::new());
            set_next(&[[daxpy.x.at(384).0, 256, 1, 256]], HIGH);
            daxpy.launch().unwrap();
            daxpy.assert_ran(1);
            assert_eq!(*seen.lock().unwrap(), [(HIGH, vec![[daxpy.x.at(256).0, 256, 1, 256]])]);
        });
    }

    #[test]
    fn one_or_two_regions_and_either_hint_reach_hip_with_the_next_launch_alone() {
        with_newer_hip().isolated(|| {
            let (seen, daxpy) = (play_newer_hip(), Daxpy::new());
            assert_eq!(max_regions(0), Ok(2));
            let regions = [[daxpy.x.at(0).0, 1024, 3, 2048], [daxpy.y.at(256).0, 256, 15, 512]];
            let cases = [(REGULAR, 1), (REGULAR, 2), (HIGH, 1), (HIGH, 2)]
                .map(|(hint, count)| (hint, regions[..count].to_vec()));
            for (hint, regions) in &cases {
                set_next(regions, *hint);
                daxpy.launch().unwrap();
                daxpy.launch().unwrap();
            }
            daxpy.assert_ran(8);
            assert_eq!(*seen.lock().unwrap(), cases);
        });
    }

    #[test]
    fn a_launch_that_breaks_any_limit_is_refused_and_queues_nothing() {
        with_newer_hip().isolated(|| {
            let (seen, daxpy) = (play_newer_hip(), Daxpy::new());
            let (x, most_stride) = (daxpy.x.at(0).0, ((1 << 24) - 1) * 256);
            let good = [x, 256, 1, 256];
            let bad = [
                [0, 256, 1, 256],
                [x + 64, 256, 1, 256],
                [x, 0, 1, 256],
                [x, 128, 1, 256],
                [x, 384, 1, 512],
                [x, (512 << 10) + 256, 1, 1 << 20],
                [x, 256, 0, 256],
                [x, 256, 65537, 256],
                [x, 256, 1, 0],
                [x, 256, 1, 384],
                [x, 512, 1, 256],
                [x, 256, 1, most_stride + 256],
            ];
            let second_is_bad = bad.map(|region| (vec![good, region], REGULAR));
            for (regions, hint) in [(vec![], REGULAR), (vec![good; 3], REGULAR), (vec![good], 2)]
                .into_iter()
                .chain(second_is_bad)
            {
                set_next(&regions, hint);
                assert_eq!(daxpy.launch(), Err(Error(UR_RESULT_ERROR_INVALID_VALUE)), "{regions:?}, {hint}");
            }
            daxpy.assert_ran(0);
            set_next(&[[x, 512 << 10, 65536, most_stride]], HIGH);
            daxpy.launch().unwrap();
            daxpy.assert_ran(1);
            assert_eq!(seen.lock().unwrap().len(), 1);
        });
    }

    #[test]
    fn a_device_without_prefetch_answers_unsupported_whatever_the_regions() {
        let daxpy = Daxpy::new();
        assert_eq!(max_regions(0), Ok(0));
        assert_refused(max_regions(99), UR_RESULT_ERROR_INVALID_DEVICE);
        for regions in [&[[daxpy.x.at(0).0, 256, 1, 256]][..], &[], &[[0; 4]; 3]] {
            set_next(regions, REGULAR);
            assert_refused(daxpy.launch(), UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
        }
        daxpy.launch().unwrap();
        daxpy.assert_ran(1);
    }

    #[test]
    fn a_stock_sycl_program_prefetches_through_the_header() {
        let source = paths::root().join("conformance/sycl/prefetch.cpp");
        let include = format!("-I{}", paths::root().join("include").display());
        let library = compile::sycl(&source, &["-O1", "-shared", "-fPIC", &include]);
        with_newer_hip().isolated(|| {
            let seen = play_newer_hip();
            // SAFETY: this is its type.
            let program: extern "C" fn() -> f64 = unsafe { native::function_of(&library, c"daxpy") };
            assert_eq!(program(), 7.0 * COUNT as f64);
            let [(HIGH, regions)] = &seen.lock().unwrap()[..] else {
                panic!("not one launch with a high hint")
            };
            assert!(matches!(regions[..], [[x, 8192, 1, 8192], [y, 4096, 2, 4096]] if x != y), "{regions:?}");
        });
    }
}
