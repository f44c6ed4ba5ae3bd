//! What other releases of HIP and other machines do, by their source. The spy plays their part.

pub use on_virtual_gpu::deny_peer_access;

mod on_virtual_gpu {
    use std::ffi::c_void;
    use std::thread;

    use crate::allocation::grow;
    use crate::prelude::*;

    const INVALID_VALUE: i32 = 1;

    #[test]
    fn a_mapping_of_another_size_gets_access_where_hip_takes_only_the_sum() {
        Run::new().spied().isolated(|| {
            let (gpu, (asked, whole)) = (Gpu::open(), std::sync::mpsc::channel());
            let (start, size) = grow(&gpu, |start, size| {
                spy::intercept(move |call| match (call.name, &call.arguments[..2]) {
                    ("hipMemSetAccess", range) if range == [start, size] => asked.send(()).ok().map(|()| 0),
                    ("hipMemSetAccess", _) => Some(INVALID_VALUE),
                    _ => None,
                })
            });
            whole.try_recv().unwrap();
            let last = Address(start.0 + size - 1).pointer();
            let access: u32 =
                info!(urVirtualMemGetInfo(gpu.context.0, last, 1, UR_VIRTUAL_MEM_INFO_ACCESS_MODE));
            assert_eq!(access, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE);
        });
    }

    #[test]
    fn registered_memory_with_another_address_on_the_gpu_never_reaches_our_kernels() {
        Run::new().spied().isolated(|| {
            let gpu = Gpu::open();
            let (queue, own, pinned) =
                (gpu.queue(IN_ORDER), gpu.upload(Kind::Pageable, &[7; 4]), gpu.cells(1));
            spy::intercept(|call| {
                (call.name == "hipPointerGetAttributes").then(|| {
                    // SAFETY: the first argument is where the caller wants the answer.
                    let answer =
                        unsafe { &mut *(call.arguments[0] as *mut cubecl_hip_sys::hipPointerAttribute_t) };
                    answer.type_ = cubecl_hip_sys::hipMemoryType_hipMemoryTypeHost;
                    answer.devicePointer = (call.arguments[1] + 4096) as *mut c_void;
                    0
                })
            });
            // A kernel that touched this memory would fault.
            queue.blocking_copy(pinned.at(0), own.at(0), 4).submit();
            assert_eq!(pinned.get(0), 0x0707_0707);
            assert_refused(
                queue.fill_words(own.at(0), 1, 1).try_submit(),
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            );
        });
    }

    fn answer_version(call: &spy::HipCall, (major, minor): (i32, i32)) -> Option<i32> {
        (call.name == "hipRuntimeGetVersion").then(|| {
            // SAFETY: the first argument is where the caller wants the answer.
            unsafe { (call.arguments[0] as *mut i32).write(major * 10_000_000 + minor * 100_000) };
            0
        })
    }

    #[test]
    fn the_device_id_is_the_chips_where_hip_tells_it() {
        const CASES: [((i32, i32), u32, u32); 3] =
            [((6, 3), 68, 0), ((7, 0), 10019, 0x740c), ((7, 1), 10020, 0x740c)];
        for case in 0..CASES.len() {
            Run::new().spied().isolated_case(case, |case| {
                let (version, attribute, id) = CASES[case.parse::<usize>().unwrap()];
                spy::intercept(move |call| {
                    answer_version(call, version).or_else(|| spy::answer_attribute(call, attribute, 0x740c))
                });
                assert_eq!(Gpu::open().info::<u32>(UR_DEVICE_INFO_DEVICE_ID), id);
            });
        }
    }

    #[test]
    fn a_gpu_without_a_name_goes_by_its_architecture() {
        Run::new().spied().isolated(|| {
            spy::intercept(|call| (call.name == "hipDeviceGetName").then_some(0));
            assert_eq!(Gpu::open().text(UR_DEVICE_INFO_NAME), compile::architecture());
        });
    }

    #[test]
    fn from_hip_6_4_a_pageable_upload_of_up_to_a_mebibyte_does_not_wait_for_its_queue() {
        const LIMIT: usize = 1 << 20;
        Run::new().spied().isolated(|| {
            spy::intercept(|call| answer_version(call, (6, 4)));
            let gpu = Gpu::open();
            let (to, from) = (gpu.allocate(Kind::Device, 2 * LIMIT), gpu.allocate(Kind::Pageable, 2 * LIMIT));
            let (queue, gate) = (gpu.queue(IN_ORDER), gpu.gate());
            queue.run(&gate.hold()).submit();
            // The real HIP may be one that waits.
            spy::fail("hipMemcpyAsync", 0);
            gate.open_during(|| {
                queue.copy(to.at(0), from.at(0), LIMIT).submit();
                assert!(!gate.is_open());
                queue.copy(to.at(0), from.at(0), LIMIT + 1).submit();
                assert!(gate.is_open());
            });
        });
    }

    pub fn deny_peer_access() {
        spy::intercept(|call| {
            // SAFETY: the first argument is where the caller wants the answer.
            (call.name == "hipDeviceGetP2PAttribute")
                .then(|| unsafe { (call.arguments[0] as *mut i32).write(0) })
                .map(|()| 0)
        });
    }

    #[test]
    fn a_buffer_that_waits_to_move_without_peer_access_can_still_be_read_where_it_is() {
        Run::new().gpus(2).spied().isolated(|| {
            deny_peer_access();
            let gpu = Gpu::open();
            let (here, there) = (gpu.queue(IN_ORDER), gpu.sibling(1).queue(IN_ORDER));
            let (buffer, cells, gate) =
                (gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 4]), gpu.cells(3), gpu.gate());
            here.fill_buffer((&buffer, 0), &[5], 4).event().wait();
            here.run(&gate.hold()).submit();
            let read = |queue: &Queue, cell: usize| queue.read(cells.at(cell * 4), (&buffer, 0), 4).submit();
            thread::scope(|scope| {
                let movers = [scope.spawn(|| read(&there, 0)), scope.spawn(|| read(&there, 1))];
                assert!(stays(|| movers.iter().all(|mover| !mover.is_finished())));
                let reader = scope.spawn(|| read(&here, 2));
                let returned = eventually(|| reader.is_finished());
                gate.open();
                assert!(returned);
            });
            here.finish();
            there.finish();
            assert_eq!([0, 1, 2].map(|cell| cells.get(cell)), [0x0505_0505; 3]);
        });
    }

    #[test]
    fn a_copy_between_gpus_that_cannot_reach_each_other_waits_outside_hip_with_no_lock() {
        Run::new().gpus(2).spied().isolated(|| {
            deny_peer_access();
            let gpu = Gpu::open();
            let (queue, gate, other) = (gpu.queue(IN_ORDER), gpu.gate(), gpu.sibling(1));
            let (from, to) = (other.upload(Kind::Device, &[5; 4]), gpu.allocate(Kind::Device, 4));
            queue.run(&gate.hold()).submit();
            let before = spy::counts().of("hipMemcpy");
            thread::scope(|scope| {
                scope.spawn(|| queue.copy(to.at(0), from.at(0), 4).submit());
                assert!(stays(
                    || spy::counts().of("hipMemcpy") == before && !queue.marker().event().is_complete()
                ));
                gate.open();
            });
            queue.finish();
            assert_eq!(gpu.download(&to), [5; 4]);
        });
    }
}
