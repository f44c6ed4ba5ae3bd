//! The launch path allocates nothing once it is warm, and asks HIP nothing.
//!
//! This program's `malloc` takes the C library's place in the whole process, and counts.

use std::cell::Cell;
use std::ffi::c_void;

use crate::prelude::*;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut c_void {
    unsafe extern "C" {
        safe fn __libc_malloc(size: usize) -> *mut c_void;
    }
    ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    __libc_malloc(size)
}

mod on_virtual_gpu {
    use super::*;

    /// libsycl asks the same at every launch.
    #[test]
    fn a_launch_and_the_question_of_its_required_size_make_one_call_to_hip() {
        Run::new().spied().isolated(|| {
            spy::start();
            let gpu = Gpu::open();
            let (kernel, queue) = (gpu.kernel("idle", &[]), gpu.queue(IN_ORDER));
            queue.run(&kernel).submit();
            let calls = spy::during(|| {
                let _: [usize; 3] = info!(urKernelGetGroupInfo(
                    kernel.0,
                    gpu.device,
                    UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE
                ));
                queue.run(&kernel).submit();
            });
            assert_eq!((calls.of("hip"), calls.of("hipModuleLaunchKernel")), (1, 1), "{calls:?}");
        });
    }

    /// HIP allocates in each call, so the spy answers in its place.
    #[test]
    fn launches_events_barriers_and_arguments_of_every_kind_allocate_nothing() {
        Run::new().spied().env("URHIP_BATCH", "0").isolated(|| {
            let gpu = Gpu::open();
            let (kernel, queues) =
                (gpu.multiply_add(Address::NULL, 1, 1), BOTH_ORDERS.map(|flags| gpu.queue(flags)));
            let buffer = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 4]);
            let with_memory = gpu.kernel("reverse_groups", &[&buffer, &Local(64), &Local(512)]);
            let silenced = ["hipModuleLaunchKernel", "hipEventRecord", "hipStreamWaitEvent"];
            spy::intercept(move |call| silenced.contains(&call.name).then_some(0));
            let mut last = queues[0].marker().event();
            let mut round = || {
                let before = ALLOCATIONS.get();
                for queue in queues.iter().flat_map(|queue| [queue; 3]).cycle().take(600) {
                    2_u32.set(&kernel, 1).unwrap();
                    ur!(urEnqueueKernelLaunch(
                        queue.0,
                        with_memory.0,
                        1,
                        &0,
                        &1,
                        &1,
                        0,
                        null(),
                        0,
                        null(),
                        null_mut()
                    ))
                    .unwrap();
                    let launch =
                        make!(urEnqueueKernelLaunch(queue.0, kernel.0, 1, &0, &1, &1, 0, null(), 1, &last.0));
                    last = Event(launch.unwrap());
                    last =
                        Event(make!(urEnqueueEventsWaitWithBarrierExt(queue.0, null(), 0, null())).unwrap());
                }
                ALLOCATIONS.get() - before
            };
            assert!(round() > 0, "the adapter's allocations are not seen");
            assert_eq!(round(), 0);
        });
    }

    #[test]
    fn launches_that_are_left_pending_allocate_nothing() {
        Run::new().spied().env("URHIP_BATCH", "always").isolated(|| {
            let gpu = Gpu::open_unwatched();
            let (queue, cell) = (gpu.queue(IN_ORDER), gpu.cells(1));
            let (kernel, mut allocations) = (gpu.multiply_add(cell.cell(0), 1, 1), usize::MAX);
            crate::batching::learn(|| {
                let before = ALLOCATIONS.get();
                for _ in 0..5 {
                    let _event = Event(
                        make!(urEnqueueKernelLaunch(queue.0, kernel.0, 1, &0, &1, &1, 0, null(), 0, null()))
                            .unwrap(),
                    );
                }
                allocations = ALLOCATIONS.get() - before;
                queue.run(&kernel).submit();
                queue.finish();
            });
            assert_eq!(allocations, 0);
        });
    }
}
