//! The times of commands.

use std::thread;
use std::time::{Duration, Instant};

use crate::commands::Operands;
use crate::prelude::*;

#[test]
fn every_command_is_submitted_then_starts_then_ends() {
    let gpu = Gpu::open();
    let operands = Operands::new(&gpu);
    for order in BOTH_ORDERS {
        let queue = gpu.queue(order | PROFILING);
        for case in operands.cases(&queue) {
            let event = case.command.event();
            event.wait();
            let times = event.times();
            assert!(times[0] > 0 && times.is_sorted(), "{}: {times:?}", case.name);
            assert_eq!(event.times(), times, "the times of {} changed", case.name);
        }
    }
}

#[test]
fn a_command_starts_after_what_it_waits_for_has_ended() {
    let gpu = Gpu::open();
    let (producer, consumer) = (gpu.queue(PROFILING), gpu.queue(PROFILING | OUT_OF_ORDER));
    let (nothing, gate) = (gpu.kernel("idle", &[]), gpu.gate());
    let held = producer.run(&gate.hold()).event();
    let followers = [producer.run(&nothing).event(), consumer.run(&nothing).after(&held).event()];
    gate.open_during(|| followers.iter().for_each(Event::wait));
    for follower in followers {
        // The driver's times are single-precision milliseconds.
        assert!(follower.times()[1] + 2_000 >= held.times()[2], "{:?}, {:?}", held.times(), follower.times());
    }
}

/// The host sees the kernel run, so it knows bounds of its duration that no load can upset.
#[test]
fn a_kernels_duration_is_right_also_when_asked_a_second_later() {
    let gpu = Gpu::open();
    let (queue, gate) = (gpu.queue(PROFILING), gpu.gate());
    let hold = gate.hold();
    queue.run(&gpu.kernel("idle", &[])).submit();
    queue.finish();
    let submitted = Instant::now();
    let event = queue.run(&hold).event();
    while !gate.is_reached() {
        thread::yield_now();
    }
    let running = Instant::now();
    thread::sleep(Duration::from_millis(10));
    let at_least = running.elapsed().as_secs_f64();
    gate.open();
    queue.finish();
    let at_most = submitted.elapsed().as_secs_f64();
    thread::sleep(Duration::from_secs(1));
    let [_, start, end] = event.times();
    let measured = (end - start) as f64 / 1e9;
    println!("the kernel took {at_least} to {at_most} s, and measured {measured} s");
    assert!((at_least * 0.99..=at_most * 1.01).contains(&measured));
}

#[test]
fn timestamps_need_no_profiling_queue_and_use_the_devices_clock() {
    let gpu = Gpu::open();
    let now = || {
        let mut device = 0;
        make!(urDeviceGetGlobalTimestamps(gpu.device, &mut device)).map(|_host| device).unwrap()
    };
    let (queue, gate) = (gpu.queue(IN_ORDER), gpu.gate());
    let before = now();
    queue.run(&gate.hold()).submit();
    let stamp = queue.timestamp().event();
    thread::sleep(Duration::from_millis(30));
    gate.open();
    stamp.wait();
    thread::sleep(Duration::from_millis(20));
    let (times, after) = (stamp.times(), now());
    assert!(
        times.is_sorted() && (before + 10_000_000..after).contains(&times[2]),
        "{before}, {times:?}, {after}"
    );
}

#[test]
fn an_event_of_a_queue_without_profiling_has_no_times() {
    let gpu = Gpu::open();
    let event = gpu.queue(IN_ORDER).run(&gpu.kernel("idle", &[])).event();
    event.wait();
    let mut time = 0_u64;
    let asked =
        make!(urEventGetProfilingInfo(event.0, UR_PROFILING_INFO_COMMAND_END, 8, (&raw mut time).cast()));
    assert_refused(asked, UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE);
}

mod on_virtual_gpu {
    use std::sync::Mutex;

    use super::*;

    /// HIP gives the time between two events as a float of milliseconds, whose steps after a day are
    /// 8 ms. So times stay fine only if the distances that are asked for do not grow with the uptime.
    #[test]
    fn times_are_measured_from_a_recent_event_however_long_the_process_has_run() {
        static ASKED: Mutex<Vec<[usize; 2]>> = Mutex::new(Vec::new());
        Run::new().spied().isolated(|| {
            let gpu = Gpu::open();
            let (queue, nothing) = (gpu.queue(PROFILING), gpu.kernel("idle", &[]));
            let elapsed = native::Driver::open(&gpu).named("hipEventElapsedTime");
            queue.run(&nothing).event().wait();
            thread::sleep(Duration::from_secs(3));
            assert!(eventually(|| {
                let event = queue.run(&nothing).event();
                event.wait();
                spy::intercept(|call| {
                    let pair = [call.arguments[1], call.arguments[2]];
                    ASKED.lock().unwrap().extend((call.name == "hipEventElapsedTime").then_some(pair));
                    None
                });
                assert!(event.times().is_sorted());
                spy::stop_intercepting();
                let asked = std::mem::take(&mut *ASKED.lock().unwrap());
                let milliseconds = |pair: &[usize; 2]| f32::from_bits(elapsed.make(pair) as u32);
                !asked.is_empty() && asked.iter().all(|pair| milliseconds(pair).abs() < 2000.0)
            }));
        });
    }

    /// The adapter compares the clocks again each second, and a busy host reads its own late.
    #[test]
    fn commands_stay_in_order_when_the_host_was_held_up_while_it_compared_the_clocks() {
        Run::new().spied().isolated(|| {
            spy::intercept(|call| {
                if call.name == "hipEventQuery" {
                    thread::sleep(Duration::from_millis(50));
                }
                None
            });
            let gpu = Gpu::open();
            let (queue, nothing, gate) = (gpu.queue(PROFILING), gpu.kernel("idle", &[]), gpu.gate());
            let mut events = vec![queue.run(&gate.hold()).event()];
            spy::stop_intercepting();
            for _ in 0..2 {
                thread::sleep(Duration::from_millis(1100));
                events.push(queue.run(&nothing).event());
            }
            gate.open();
            let times = Vec::from_iter(events.iter().map(Event::times));
            assert!(times.windows(2).all(|pair| pair[0][2] <= pair[1][1] + 2_000), "{times:?}");
        });
    }

    #[test]
    fn a_queue_without_profiling_pays_nothing_for_it() {
        Run::new().spied().isolated(|| {
            spy::start();
            let gpu = Gpu::open();
            let (profiled, plain, nothing) =
                (gpu.queue(PROFILING), gpu.queue(IN_ORDER), gpu.kernel("idle", &[]));
            let round_trips =
                |queue: &Queue| spy::during(|| (0..100).for_each(|_| queue.run(&nothing).event().wait()));
            assert!(round_trips(&profiled).of("hipEventRecord") >= 200);
            let calls = round_trips(&plain);
            assert!(calls.of("hipEventRecord") <= 100 && calls.of("hipEventElapsedTime") == 0, "{calls:?}");
        });
    }

    #[test]
    fn a_trace_keeps_a_bounded_number_of_unfinished_commands_and_counts_the_rest() {
        const KEPT: usize = 65_536;
        const COMMANDS: usize = KEPT + 10_000;
        let file = tempfile::NamedTempFile::new().unwrap();
        Run::new().spied().env("URHIP_TRACE", file.path()).isolated(|| {
            let gpu = Gpu::open();
            let queue = gpu.queue(IN_ORDER);
            queue.marker().event().wait();
            spy::intercept(|call| match call.name {
                "hipEventRecord" => Some(0),
                "hipEventQuery" => Some(native::NOT_READY),
                _ => None,
            });
            (0..COMMANDS).for_each(|_| queue.marker().submit());
            // The trace's thread may be looking at 1,024 more, while as many again wait for it. The stream keeps up
            // to 2,048 events for reuse.
            let [_, events, _] = spy::counts().alive();
            assert!(events < (KEPT + 2 * 1024 + 2048 + 64) as isize, "{events}");
        });
        let trace: serde_json::Value = serde_json::from_reader(std::io::BufReader::new(&file)).unwrap();
        assert_eq!(trace.as_array().unwrap().last().unwrap()["args"]["commands_left_out"], COMMANDS);
    }
}

#[test]
fn no_command_starts_before_the_one_ahead_of_it_has_ended_in_whatever_order_they_are_asked() {
    let gpu = Gpu::open();
    let (queue, nothing) = (gpu.queue(PROFILING), gpu.kernel("idle", &[]));
    let events = Vec::from_iter((0..10_000).map(|_| queue.run(&nothing).event()));
    queue.finish();
    let mut shuffled = Vec::from_iter(&events);
    fastrand::Rng::with_seed(1).shuffle(&mut shuffled);
    assert!(shuffled.iter().all(|event| event.times().is_sorted()));
    assert!(events.iter().flat_map(|event| event.times().into_iter().skip(1)).is_sorted());
}
