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

    /// Repeats the sequence until it has its graph.
    fn teach(&self) {
        for _ in 0..6 {
            self.launch(LENGTH);
            self.queue.finish();
            assert!(self.is_right());
        }
    }

    /// Returns with the beginning of a repeat held back.
    fn held(gpu: &Gpu) -> Self {
        let sequence = Self::new(gpu, IN_ORDER);
        sequence.teach();
        sequence.launch(3);
        sequence
    }
}

fn logged(setting: &str) -> Run {
    Run::new().env("URHIP_BATCH", setting).env("UR_LOG_HIP", "level:debug")
}

fn has_batched(outcome: Outcome) -> bool {
    outcome.stderr.contains("launches as one graph")
}

fn batched(test: impl FnOnce(&Gpu)) {
    assert!(has_batched(logged("always").isolated(|| test(&Gpu::open()))));
}

#[test]
fn held_launches_start_with_no_further_call() {
    batched(|gpu| {
        let sequence = Sequence::held(gpu);
        assert!(eventually(|| sequence.is_right()));
    });
}

#[test]
fn whatever_follows_held_launches_finds_them_done_once() {
    let sequels: [fn(&Gpu, &Sequence); 8] = [
        |_, held| held.queue.finish(),
        |_, held| held.step(3).event().wait(),
        |_, held| assert!(eventually(|| held.queue.is_empty())),
        |_, held| {
            let event = held.queue.marker().event();
            assert!(eventually(|| event.is_complete()));
        },
        |_, held| {
            held.queue.blocking_copy(held.cells.cell(1), held.cells.cell(0), 4).submit();
            assert_eq!(held.cells.get(1), held.expected.get());
        },
        |gpu, held| {
            let (other, event) = (gpu.queue(IN_ORDER), held.step(3).event());
            other.blocking_copy(held.cells.cell(1), held.cells.cell(0), 4).after(&event).submit();
            assert_eq!(held.cells.get(1), held.expected.get());
        },
        |_, held| held.step(1).event().wait(),
        |_, held| {
            assert!(held.queue.launch(&held.kernels[3], Range::new(&[3], &[2])).try_submit().is_err());
            (3..LENGTH).for_each(|index| held.step(index).submit());
            held.queue.finish();
        },
    ];
    batched(|gpu| {
        for (index, sequel) in sequels.iter().enumerate() {
            let sequence = Sequence::held(gpu);
            sequel(gpu, &sequence);
            assert!(sequence.is_right(), "sequel {index}");
            sequence.teach();
        }
    });
}

#[test]
fn arguments_may_change_while_earlier_replays_are_in_flight() {
    batched(|gpu| {
        let (sequence, gate) = (Sequence::new(gpu, IN_ORDER), gpu.gate());
        sequence.teach();
        sequence.queue.run(&gate.hold()).submit();
        for round in 0..20_u32 {
            sequence.queue.fill_words(sequence.cells.cell(1), round, 1).submit();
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
        for is_open in [1, 1, 1, 1, 1, 1, 0] {
            flags.set(0, is_open);
            sequence.launch(LENGTH - 1);
            let event = Some(sequence.step(LENGTH - 1).event()).filter(|_| is_open == 0);
            sequence.queue.run(&sequence.kernels[LENGTH]).submit();
            let is_timely = eventually(|| event.iter().all(Event::is_complete));
            flags.set(0, 1);
            sequence.queue.finish();
            assert!(is_timely && sequence.is_right());
        }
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
            for _ in 0..8 {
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
            }
        });
        assert!(has_batched(outcome), "flags {flags}, barriers {barriers}");
    }
}

#[test]
fn the_kernels_and_queue_of_held_launches_may_be_released() {
    batched(|gpu| {
        let Sequence { queue, kernels, cells, expected } = Sequence::held(gpu);
        drop((kernels, queue));
        assert!(eventually(|| cells.get(0) == expected.get()));
    });
}

#[test]
fn a_program_may_be_released_before_its_held_launches_and_their_graph() {
    assert!(has_batched(logged("always").isolated(|| {
        let gpu = Gpu::open();
        let Sequence { queue, kernels, cells, expected } = Sequence::held(&gpu);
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
fn the_timer_sleeps_while_nothing_is_held() {
    let wakes = || {
        let tasks = fs::read_dir("/proc/self/task").unwrap();
        let states = tasks.filter_map(|task| fs::read_to_string(task.unwrap().path().join("status")).ok());
        let timers = Vec::from_iter(states.filter(|state| state.contains("urhip-batch")));
        assert_eq!(timers.len(), 1);
        timers[0].lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    batched(|gpu| {
        let sequence = Sequence::held(gpu);
        sequence.queue.finish();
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
            sequence.teach();
        });
        assert!(!has_batched(outcome), "{case}");
    }
}

#[test]
fn by_default_a_long_loop_is_tried_both_ways() {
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

    #[test]
    fn a_free_sends_what_is_held() {
        logged("always").env("URHIP_CACHE_MB", "16").spied().isolated(|| {
            spy::start();
            let gpu = Gpu::open_unwatched();
            let (sequence, block) = (Sequence::new(&gpu, IN_ORDER), gpu.allocate(Kind::Device, 64));
            sequence.teach();
            let due = launches() + 3;
            sequence.launch(3);
            drop(block);
            assert_eq!(launches(), due);
            sequence.queue.finish();
        });
    }

    #[test]
    fn a_fork_and_an_exit_send_what_is_held() {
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
                sequence.teach();
                DUE.store(launches() + 3, Ordering::SeqCst);
                sequence.launch(3);
            };
            hold();
            // SAFETY: the child only ends.
            unsafe {
                if libc::fork() == 0 {
                    libc::_exit(0);
                }
            }
            check();
            hold();
            std::process::exit(0);
        });
    }
}
