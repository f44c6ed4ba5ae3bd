//! Launches that repeat are sent as graphs, and a program cannot tell.

use std::cell::Cell;
use std::time::Duration;
use std::{fs, thread};

use crate::prelude::*;

const LENGTH: usize = 6;

/// A sequence of kernels whose result shows any launch that is lost, repeated or out of order.
struct Sequence {
    queue: Queue,
    kernels: Vec<Kernel>,
    cells: Memory,
    expected: Cell<u32>,
}

impl Sequence {
    fn new(gpu: &Gpu, flags: ur_queue_flags_t) -> Self {
        let cells = gpu.cells(2);
        let kernels = (0..LENGTH).map(|term| gpu.multiply_add(cells.cell(0), 3, term as u32)).collect();
        Self { queue: gpu.queue(flags), kernels, cells, expected: Cell::new(0) }
    }

    fn step(&self, index: usize) -> Command<'_> {
        self.expected.set(self.expected.get().wrapping_mul(3).wrapping_add(index as u32));
        self.queue.run(&self.kernels[index])
    }

    fn launch(&self, count: usize) {
        (0..count).for_each(|index| self.step(index).submit());
    }

    fn is_right(&self) -> bool {
        self.cells.get(0) == self.expected.get()
    }

    /// Repeats the sequence until it has its graph. From then on, only a call sends what is pending.
    fn teach(&self) -> StoppedTimers {
        learn(|| {
            self.launch(LENGTH);
            self.queue.finish();
            assert!(self.is_right());
        })
    }

    /// Submits the beginning of a repeat, and shows that it is pending.
    fn leave_pending(&self) {
        let before = self.cells.get(0);
        self.launch(3);
        assert!(stays(|| self.cells.get(0) == before), "the launches were sent at once");
    }

    fn pending(gpu: &Gpu) -> (Self, StoppedTimers) {
        let sequence = Self::new(gpu, IN_ORDER);
        let timers = sequence.teach();
        sequence.leave_pending();
        (sequence, timers)
    }
}

/// Repeats a step that ends in a wait until it is batched, and stops the timers.
pub fn learn(mut step: impl FnMut()) -> StoppedTimers {
    (0..5).for_each(|_| step());
    let timers = StoppedTimers::new();
    (0..3).for_each(|_| step());
    timers
}

pub fn logged(setting: &str) -> Run {
    Run::new().env("URHIP_BATCH", setting).env("UR_LOG_HIP", "level:debug")
}

pub fn has_batched(outcome: Outcome) -> bool {
    outcome.stderr.contains("launches as one graph")
}

pub fn batched(test: impl FnOnce(&Gpu)) {
    assert!(has_batched(logged("always").isolated(|| test(&Gpu::open()))));
}

#[test]
fn pending_launches_start_with_no_further_call() {
    batched(|gpu| {
        let (sequence, timers) = Sequence::pending(gpu);
        drop(timers);
        assert!(eventually(|| sequence.is_right()));
    });
}

#[test]
fn whatever_follows_pending_launches_finds_them_done_once() {
    let sequels: [fn(&Gpu, &Sequence); 9] = [
        |_, pending| {
            pending.queue.flush();
            assert!(eventually(|| pending.is_right()));
        },
        |_, pending| pending.queue.finish(),
        |_, pending| pending.step(3).event().wait(),
        |_, pending| assert!(eventually(|| pending.queue.is_empty())),
        |_, pending| {
            let event = pending.queue.marker().event();
            assert!(eventually(|| event.is_complete()));
        },
        |_, pending| {
            pending.queue.blocking_copy(pending.cells.cell(1), pending.cells.cell(0), 4).submit();
            assert_eq!(pending.cells.get(1), pending.expected.get());
        },
        |gpu, pending| {
            let (other, event) = (gpu.queue(IN_ORDER), pending.step(3).event());
            other.blocking_copy(pending.cells.cell(1), pending.cells.cell(0), 4).after(&event).submit();
            assert_eq!(pending.cells.get(1), pending.expected.get());
        },
        |_, pending| pending.step(1).event().wait(),
        |_, pending| {
            assert!(pending.queue.launch(&pending.kernels[3], Range::new(&[3], &[2])).try_submit().is_err());
            (3..LENGTH).for_each(|index| pending.step(index).submit());
            pending.queue.finish();
        },
    ];
    batched(|gpu| {
        let sequence = Sequence::new(gpu, IN_ORDER);
        for (index, sequel) in sequels.iter().enumerate() {
            let _timers = sequence.teach();
            sequence.leave_pending();
            sequel(gpu, &sequence);
            assert!(sequence.is_right(), "sequel {index}");
        }
    });
}

#[test]
fn arguments_may_change_while_earlier_replays_are_in_flight() {
    batched(|gpu| {
        let (sequence, gate) = (Sequence::new(gpu, IN_ORDER), gpu.gate());
        // Under HIP 6.1 a fill of the host's memory would wait for the gate.
        let (on_device, _timers) = (gpu.allocate(Kind::Device, 4), sequence.teach());
        sequence.queue.run(&gate.hold()).submit();
        for round in 0..20_u32 {
            sequence.queue.fill_words(on_device.cell(0), round, 1).submit();
            sequence.launch(LENGTH - 1);
            round.set(&sequence.kernels[LENGTH - 1], 2).unwrap();
            sequence.queue.run(&sequence.kernels[LENGTH - 1]).submit();
            sequence.expected.set(sequence.expected.get().wrapping_mul(3).wrapping_add(round));
        }
        gate.open();
        sequence.queue.finish();
        assert!(sequence.is_right());
    });
}

#[test]
fn an_event_in_a_repeat_does_not_wait_for_the_rest_of_it() {
    batched(|gpu| {
        let (mut sequence, flags) = (Sequence::new(gpu, IN_ORDER), gpu.cells(3));
        sequence.kernels.push(gpu.kernel("hold", &[&flags.cell(0), &flags.cell(2), &1_u32]));
        let step = |is_open| {
            flags.set(0, is_open);
            sequence.launch(LENGTH - 1);
            let event = Some(sequence.step(LENGTH - 1).event()).filter(|_| is_open == 0);
            sequence.queue.run(&sequence.kernels[LENGTH]).submit();
            let is_timely = eventually(|| event.iter().all(Event::is_complete));
            flags.set(0, 1);
            sequence.queue.finish();
            assert!(is_timely && sequence.is_right());
        };
        let _timers = learn(|| step(1));
        (0..3).for_each(|_| step(0));
    });
}

#[test]
fn launches_are_batched_across_events_that_are_released_in_time() {
    for (flags, barriers) in
        [(IN_ORDER, false), (OUT_OF_ORDER, false), (IN_ORDER, true), (OUT_OF_ORDER, true)]
    {
        let outcome = logged("always").isolated_case(format!("{flags} {barriers}"), |case| {
            let (gpu, (flags, barriers)) = (Gpu::open(), case.split_once(' ').unwrap());
            let (sequence, mut last) = (Sequence::new(&gpu, flags.parse().unwrap()), None);
            learn(|| {
                for index in 0..LENGTH {
                    last = Some(if barriers == "true" {
                        sequence.step(index).submit();
                        sequence.queue.barrier().event()
                    } else {
                        sequence.step(index).after_all(&last).event()
                    });
                }
                last.iter().for_each(Event::wait);
                assert!(sequence.is_right());
            });
        });
        assert!(has_batched(outcome), "flags {flags}, barriers {barriers}");
    }
}

#[test]
fn the_kernels_and_queue_of_pending_launches_may_be_released() {
    batched(|gpu| {
        let (Sequence { queue, kernels, cells, expected }, timers) = Sequence::pending(gpu);
        drop((kernels, queue));
        drop(timers);
        assert!(eventually(|| cells.get(0) == expected.get()));
    });
}

#[test]
fn a_program_may_be_released_before_its_pending_launches_and_their_graph() {
    assert!(has_batched(logged("always").isolated(|| {
        let gpu = Gpu::open();
        let (Sequence { queue, kernels, cells, expected }, _timers) = Sequence::pending(&gpu);
        drop((kernels, gpu));
        queue.finish();
        assert_eq!(cells.get(0), expected.get());
        drop((cells, queue));
    })));
}

#[test]
fn building_and_dropping_graphs_waits_for_no_other_queue() {
    batched(|gpu| {
        let (sequence, busy, gate) = (Sequence::new(gpu, IN_ORDER), gpu.queue(IN_ORDER), gpu.gate());
        sequence.launch(LENGTH);
        sequence.queue.finish();
        let held = busy.run(&gate.hold()).event();
        sequence.teach();
        drop(sequence.queue);
        assert!(!held.is_complete());
        gate.open();
    });
}

#[test]
fn the_timer_sleeps_while_nothing_is_pending() {
    let wakes = || {
        let tasks = fs::read_dir("/proc/self/task").unwrap();
        let states = tasks.filter_map(|task| fs::read_to_string(task.unwrap().path().join("status")).ok());
        let timers = Vec::from_iter(states.filter(|state| state.contains("urhip-batch")));
        assert_eq!(timers.len(), 1);
        timers[0].lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    batched(|gpu| {
        let (sequence, timers) = Sequence::pending(gpu);
        sequence.queue.finish();
        drop(timers);
        assert!(eventually(|| {
            let before = wakes();
            thread::sleep(Duration::from_millis(200));
            wakes() == before
        }));
    });
}

#[test]
fn nothing_is_batched_when_it_is_off_or_profiled_or_shared_with_native_code() {
    for case in ["off", "profiled", "default stream", "native"] {
        let outcome = logged(if case == "off" { "0" } else { "always" }).isolated_case(case, |case| {
            let flags = match case {
                "profiled" => PROFILING,
                "default stream" => UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM,
                _ => IN_ORDER,
            };
            let (gpu, mut stream) = (Gpu::open(), 0);
            let sequence = Sequence::new(&gpu, flags);
            if case == "native" {
                ur!(urQueueGetNativeHandle(sequence.queue.0, std::ptr::null_mut(), &mut stream)).unwrap();
            }
            for _ in 0..8 {
                sequence.launch(LENGTH);
                sequence.queue.finish();
            }
            assert!(sequence.is_right());
        });
        assert!(!outcome.stderr.contains("pending launches") && !has_batched(outcome), "{case}");
    }
}

#[test]
fn a_long_loop_is_tried_both_ways() {
    let outcome = logged("1").isolated(|| {
        let gpu = Gpu::open();
        let sequence = Sequence::new(&gpu, IN_ORDER);
        for _ in 0..40 {
            (0..25).for_each(|_| sequence.launch(LENGTH));
            sequence.queue.finish();
            assert!(sequence.is_right());
        }
    });
    assert!(outcome.stderr.contains("of the time"), "{outcome:?}");
}

mod on_virtual_gpu {
    use std::sync::atomic::{AtomicIsize, Ordering};

    use super::*;

    fn launches() -> isize {
        spy::counts().of("hipModuleLaunchKernel") as isize
    }

    fn spied(test: impl FnOnce(&Gpu)) {
        assert!(has_batched(logged("always").spied().isolated(|| {
            spy::start();
            test(&Gpu::open_unwatched());
        })));
    }

    const OUT_OF_MEMORY: i32 = 2;

    #[test]
    fn a_send_that_fails_keeps_its_timer_and_is_not_overtaken() {
        static REFUSED: AtomicIsize = AtomicIsize::new(0);
        spied(|gpu| {
            let (sequence, timers) = Sequence::pending(gpu);
            spy::intercept(|call| {
                (call.name == "hipModuleLaunchKernel")
                    .then(|| REFUSED.fetch_add(1, Ordering::SeqCst))
                    .map(|_| OUT_OF_MEMORY)
            });
            assert!(sequence.queue.fill_words(sequence.cells.cell(0), 0, 1).try_submit().is_err());
            let before = REFUSED.load(Ordering::SeqCst);
            drop(timers);
            assert!(eventually(|| REFUSED.load(Ordering::SeqCst) > before + 2));
            spy::stop_intercepting();
            assert!(eventually(|| sequence.is_right()));
        });
    }

    #[test]
    fn graphs_are_given_back_when_memory_runs_out_and_built_again() {
        spied(|gpu| {
            let sequence = Sequence::new(gpu, IN_ORDER);
            drop(sequence.teach());
            let built = spy::counts().of("hipGraphInstantiate");
            spy::intercept(move |call| {
                (call.name == "hipMalloc" && spy::counts().of("hipGraphExecDestroy") < built)
                    .then_some(OUT_OF_MEMORY)
            });
            gpu.allocate(Kind::Device, 1 << 20);
            assert!(spy::during(|| drop(sequence.teach())).of("hipGraphLaunch") > 0);
        });
    }

    #[test]
    fn a_graph_is_patched_with_new_arguments() {
        spied(|gpu| {
            let sequence = Sequence::new(gpu, IN_ORDER);
            let _timers = sequence.teach();
            let calls = spy::during(|| {
                for term in 10..15_u32 {
                    sequence.launch(LENGTH - 1);
                    term.set(&sequence.kernels[LENGTH - 1], 2).unwrap();
                    sequence.queue.run(&sequence.kernels[LENGTH - 1]).submit();
                    sequence.expected.set(sequence.expected.get().wrapping_mul(3).wrapping_add(term));
                    sequence.queue.finish();
                    assert!(sequence.is_right());
                }
            });
            let counts = ["hipGraphExecKernelNodeSetParams", "hipGraphLaunch", "hipModuleLaunchKernel"]
                .map(|name| calls.of(name));
            // From HIP 7.2 a patch is not safe, and new arguments make a new sequence.
            assert_eq!(counts, if spy::hip_version() < (7, 2) { [5, 5, 0] } else { [0, 0, 5 * LENGTH] });
        });
    }

    /// With HIP's own number of hardware queues, which the streams that it makes for graphs would use up.
    #[test]
    fn graphs_leave_later_queues_their_own_hardware_queues() {
        for case in ["batches", "command buffers"] {
            let outcome = logged("always").isolated_case(case, |case| {
                let gpu = Gpu::open_unwatched();
                let (first, gate) = (Sequence::new(&gpu, IN_ORDER), gpu.gate());
                let graphs = [LENGTH - 2, LENGTH].map(|length| {
                    let graph = gpu.try_graph(true, false).unwrap();
                    if case == "batches" {
                        learn(|| {
                            first.launch(length);
                            first.queue.finish();
                        });
                    } else {
                        graph.run(&first.kernels[0], &[]).unwrap();
                    }
                    graph.try_finalize().unwrap();
                    graph
                });
                let later = [IN_ORDER; 2].map(|flags| gpu.queue(flags));
                let earlier = first.step(5).event();
                later.iter().for_each(|queue| queue.run(&gate.hold()).submit());
                assert!(eventually(|| earlier.is_complete()), "an event waits for later work");
                let independent = first.step(5).event();
                assert!(eventually(|| independent.is_complete()), "a queue is stuck behind another");
                gate.open();
                later.iter().for_each(Queue::finish);
                drop(graphs);
            });
            assert_eq!(has_batched(outcome), case == "batches");
        }
    }

    #[test]
    fn a_release_with_defective_graphs_is_given_none() {
        let outcome = logged("1").spied().isolated(|| {
            spy::intercept(|call| {
                // SAFETY: the first argument is where the caller wants the answer.
                (call.name == "hipRuntimeGetVersion")
                    .then(|| unsafe { (call.arguments[0] as *mut i32).write(70_226_015) })
                    .map(|()| 0)
            });
            let gpu = Gpu::open_unwatched();
            let (sequence, graph) = (Sequence::new(&gpu, IN_ORDER), gpu.try_graph(true, false).unwrap());
            (0..3).for_each(|_| _ = graph.run(&sequence.kernels[1], &[]).unwrap());
            graph.try_finalize().unwrap();
            sequence.queue.replay(&graph).event().wait();
            assert_eq!((sequence.cells.get(0), spy::counts().of("hipGraphLaunch")), (13, 0));
        });
        assert!(outcome.stderr.contains("batching is off: before ROCm 7.2.4"), "{outcome:?}");
    }

    #[test]
    fn a_fork_and_an_exit_send_what_is_pending() {
        static DUE: AtomicIsize = AtomicIsize::new(0);
        extern "C" fn check() {
            assert_eq!(launches(), DUE.load(Ordering::SeqCst));
        }
        logged("always").spied().isolated(|| {
            spy::start();
            // SAFETY: the handler takes nothing. It is registered first, so it runs after the adapter's.
            unsafe { libc::atexit(check) };
            let gpu = Gpu::open_unwatched();
            let sequence = Sequence::new(&gpu, IN_ORDER);
            let hold = || {
                sequence.queue.finish();
                let timers = sequence.teach();
                DUE.store(launches() + 3, Ordering::SeqCst);
                sequence.leave_pending();
                // The fork or the exit finds the launches pending, and has to wait for the timer.
                thread::spawn(move || {
                    thread::sleep(Duration::from_millis(100));
                    drop(timers);
                })
            };
            let resuming = hold();
            // SAFETY: the child only ends.
            unsafe {
                if libc::fork() == 0 {
                    libc::_exit(0);
                }
            }
            check();
            resuming.join().unwrap();
            hold();
            std::process::exit(0);
        });
    }
}
