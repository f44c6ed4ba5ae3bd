//! Failures of HIP calls, and faults of the GPU.

use std::thread;

use crate::prelude::*;

/// What HIP 7 and CUDA answer to every call after a kernel has touched a bad address.
const ILLEGAL_ADDRESS: i32 = 700;

/// The calls that put an error into words, which cannot fail.
fn describes_errors(call: &spy::HipCall) -> bool {
    call.name.contains("GetError") || call.name.contains("LastError")
}

/// Hardware faults for real. HIP 6 ends the process on a fault, so there the error is injected.
#[test]
fn after_a_gpu_fault_every_waiter_returns_and_dependent_events_report_it() {
    let run = if on_own_gpu() { Run::new() } else { Run::new().spied() };
    run.isolated(|| {
        let gpu = Gpu::open();
        let (queue, dependent, gate) = (gpu.queue(IN_ORDER), gpu.queue(OUT_OF_ORDER), gpu.gate());
        let faulting = queue.run(&gate.write(Address(8), 1)).event();
        let sleeping = queue.low_power_barrier().event();
        let later = dependent.run(&gpu.kernel("idle", &[])).after(&faulting).event();
        thread::scope(|scope| {
            let waiters = [&faulting, &sleeping, &later].map(|event| scope.spawn(|| event.try_wait()));
            assert!(stays(|| waiters.iter().all(|waiter| !waiter.is_finished())));
            if on_own_gpu() {
                gate.open();
            } else {
                spy::intercept(|call| (!describes_errors(call)).then_some(ILLEGAL_ADDRESS));
            }
            waiters
                .into_iter()
                .for_each(|waiter| assert_refused(waiter.join().unwrap(), UR_RESULT_ERROR_DEVICE_LOST));
        });
        assert_refused(dependent.try_finish(), UR_RESULT_ERROR_DEVICE_LOST);
        assert!(last_error().to_lowercase().contains("illegal"), "{}", last_error());
        assert_eq!(later.status(), UR_EVENT_STATUS_ERROR);
        // SAFETY: this ends the process at once, since the injected fault has left the kernel running.
        unsafe { libc::_exit(0) };
    });
}

mod on_virtual_gpu {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::commands::Operands;

    const OUT_OF_MEMORY: i32 = 2;
    const ILLEGAL_STATE: i32 = 401;
    const OUT_OF_RESOURCES: i32 = 701;

    #[test]
    fn a_failed_launch_gives_the_fitting_error_in_hips_words_and_the_next_works() {
        Run::new().spied().isolated(|| {
            let gpu = Gpu::open();
            let (queue, cells) = (gpu.queue(IN_ORDER), gpu.cells(1));
            let increment = gpu.multiply_add(cells.cell(0), 1, 1);
            for (code, words, expected) in [
                (OUT_OF_RESOURCES, "hipErrorLaunchOutOfResources", UR_RESULT_ERROR_OUT_OF_RESOURCES),
                (OUT_OF_MEMORY, "hipErrorOutOfMemory", UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY),
                // libsycl shows the adapter's words only with this code.
                (ILLEGAL_STATE, "hipErrorIllegalState", UR_RESULT_ERROR_ADAPTER_SPECIFIC),
            ] {
                spy::fail("Launch", code);
                assert_refused(queue.run(&increment).try_event(), expected);
                assert!(last_error().contains(words), "{}", last_error());
                spy::stop_intercepting();
                queue.run(&increment).event().wait();
            }
            assert_eq!(cells.get(0), 3);
        });
    }

    /// Fails one HIP call at a time, and keeps count.
    #[derive(Default)]
    struct Sweep {
        injected: usize,
        /// What HIP was told to keep, since it refused to destroy it.
        undestroyed: isize,
    }

    impl Sweep {
        /// Runs `work` with its first HIP call failing, then its second, and so on until it makes
        /// no more. `prepare` runs undisturbed before each try, and `settle` after it.
        fn over<P, T>(
            &mut self,
            name: &str,
            mut prepare: impl FnMut() -> P,
            mut work: impl FnMut(&P) -> Result<T>,
            mut settle: impl FnMut(Result<T>, &str),
        ) {
            // A wait polls without end, so its calls are not all tried.
            for position in 0..200 {
                let (prepared, state) = (prepare(), Arc::new(Mutex::new((0, None))));
                let (shared, caller) = (state.clone(), thread::current().id());
                spy::intercept(move |call| {
                    let (seen, failed) = &mut *shared.lock().unwrap();
                    *seen += usize::from(!describes_errors(call) && thread::current().id() == caller);
                    (*seen == position + 1 && failed.is_none()).then(|| {
                        *failed = Some(call.name);
                        OUT_OF_RESOURCES
                    })
                });
                let result = work(&prepared);
                spy::stop_intercepting();
                let failed = state.lock().unwrap().1;
                let case = format!("{name} with call {position} ({failed:?}) failing");
                if let Err(error) = &result {
                    let words = last_error();
                    assert!(failed.is_some(), "{case}: {error:?} came from an earlier failure: {words}");
                    assert!(words.contains("hipErrorLaunchOutOfResources"), "{case}: {error:?}: {words}");
                    let fitting = [UR_RESULT_ERROR_OUT_OF_RESOURCES, UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE];
                    assert!(fitting.contains(&error.0), "{case}: {error:?}");
                }
                settle(result, &case);
                let Some(failed) = failed else { return };
                self.injected += 1;
                self.undestroyed += isize::from(failed.contains("Destroy") || failed.contains("Free"));
            }
        }

        fn over_creations(&mut self, gpu: &Gpu) {
            let (shape, nothing) = (ImageShape::rgba8(4, 4), gpu.kernel("idle", &[]));
            for kind in Kind::USM {
                self.over("allocation", || (), |()| gpu.try_allocate(kind, 100, 0, None), |_, _| ());
            }
            let unused_buffer =
                || (gpu.queue(IN_ORDER), gpu.try_buffer(UR_MEM_FLAG_READ_WRITE, 64, Address::NULL).unwrap());
            let first_use =
                |(queue, buffer): &(Queue, Buffer)| queue.fill_buffer((buffer, 0), &[1], 64).try_submit();
            self.over("buffer", unused_buffer, first_use, |_, _| ());
            self.over("queue", || (), |()| gpu.try_queue(PROFILING | UR_QUEUE_FLAG_PRIORITY_HIGH), |_, _| ());
            self.over("program", || (), |()| gpu.try_program(gpu.image()), |_, _| ());
            self.over("kernel", || (), |()| gpu.program().try_kernel("daxpy", &[]), |_, _| ());
            if gpu.has_images() {
                self.over("image", || (), |()| gpu.try_image(shape), |_, _| ());
                self.over("bindless image", || (), |()| gpu.try_bindless_image(shape), |_, _| ());
            }
            let record = |graph: &Graph| graph.run(&nothing, &[]).and_then(|_| graph.try_finalize());
            self.over("graph", || gpu.try_graph(false, false).unwrap(), record, |_, _| ());
        }

        fn over_commands(&mut self, gpu: &Gpu, flags: ur_queue_flags_t) {
            let (operands, other, queue) = (Operands::warmed_up(gpu), gpu.queue(IN_ORDER), gpu.queue(flags));
            let (cells, nothing) = (gpu.cells(1), gpu.kernel("idle", &[]));
            let increment = gpu.multiply_add(cells.cell(0), 1, 1);
            // Points are pending on both queues when the command comes.
            let pending = || [&other, &queue].map(|queue| queue.run(&nothing).event());
            let next_command_works = |case: &str| {
                queue.try_finish().unwrap_or_else(|error| panic!("finishing after {case}: {error:?}"));
                let before = cells.get(0);
                queue
                    .run(&increment)
                    .try_event()
                    .unwrap_or_else(|error| panic!("after {case}: {error:?}"))
                    .wait();
                assert_eq!(cells.get(0), before + 1, "after {case}");
            };
            // An unmap needs its own map, and cannot be repeated.
            for case in operands.cases(&queue).into_iter().filter(|case| case.name != "unmap") {
                let submit = |events: &[Event; 2]| case.command.try_event_with_list(1, &events[0].0);
                self.over(case.name, pending, submit, |_, case| next_command_works(case));
            }
            let mut expected = cells.get(0);
            let launch = |events: &[Event; 2]| queue.run(&increment).after(&events[0]).try_event();
            self.over("counted launch", pending, launch, |result, case| {
                expected += u32::from(result.is_ok());
                queue.finish();
                assert_eq!(cells.get(0), expected, "{case} was half queued");
            });
            self.over(
                "event wait",
                pending,
                |events| events[1].try_wait(),
                |_, case| next_command_works(case),
            );
            self.over("finish", pending, |_| queue.try_finish(), |_, case| next_command_works(case));
        }
    }

    #[test]
    fn each_hip_call_may_fail_without_a_leak_a_hang_or_a_half_queued_command() {
        Run::new().spied().isolated(|| {
            spy::start();
            let round = || {
                let (gpu, mut sweep) = (Gpu::open(), Sweep::default());
                sweep.over_creations(&gpu);
                sweep.over_commands(&gpu, IN_ORDER);
                sweep.over_commands(&gpu, OUT_OF_ORDER | PROFILING);
                drop(gpu);
                (sweep, spy::counts().alive())
            };
            // A pool may still grow in a later round, but a leak would in every one.
            let mut before = round().1;
            let levels_off = (0..10).any(|_| {
                let (sweep, after) = round();
                println!(
                    "failed {} calls; streams, events and blocks went from {before:?} to {after:?}",
                    sweep.injected
                );
                assert!(sweep.injected > 200);
                let kept: isize =
                    after.iter().zip(before).map(|(after, before)| (after - before).max(0)).sum();
                before = after;
                kept <= sweep.undestroyed
            });
            assert!(levels_off);
        });
    }
}
