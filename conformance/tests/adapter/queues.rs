//! Queues: their flags, their state, and finishing them.

use crate::prelude::*;

#[test]
fn a_queue_runs_with_each_flag_and_reports_it() {
    let gpu = Gpu::open();
    let cells = gpu.cells(1);
    let increment = gpu.multiply_add(cells.cell(0), 1, 1);
    let extras = [
        0,
        PROFILING,
        LOW_POWER,
        UR_QUEUE_FLAG_PRIORITY_LOW,
        UR_QUEUE_FLAG_PRIORITY_HIGH | PROFILING,
        UR_QUEUE_FLAG_SUBMISSION_BATCHED,
        UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
        UR_QUEUE_FLAG_DISCARD_EVENTS,
    ];
    for flags in extras.into_iter().flat_map(|extra| BOTH_ORDERS.map(|order| order | extra)) {
        let (queue, before) = (gpu.queue(flags), cells.get(0));
        queue.run(&increment).submit();
        queue.finish();
        assert_eq!(cells.get(0), before + 1, "flags {flags}");
        let reported: ur_queue_flags_t = info!(urQueueGetInfo(queue.0, UR_QUEUE_INFO_FLAGS));
        let device: ur_device_handle_t = info!(urQueueGetInfo(queue.0, UR_QUEUE_INFO_DEVICE));
        assert_eq!((reported, device), (flags, gpu.device));
    }
}

#[test]
fn a_queues_priority_reaches_its_stream() {
    let gpu = Gpu::open();
    let driver = native::Driver::open(&gpu);
    let ask = driver.named(if gpu.is_nvidia() { "cuStreamGetPriority" } else { "hipStreamGetPriority" });
    let [high, normal, low] =
        [UR_QUEUE_FLAG_PRIORITY_HIGH, IN_ORDER, UR_QUEUE_FLAG_PRIORITY_LOW].map(|flags| {
            let (queue, mut priority) = (gpu.queue(flags), i32::MAX);
            ask.with(&[queue.stream(), &raw mut priority as usize]);
            priority
        });
    // A smaller number is more urgent, and NVIDIA has none below normal.
    assert!(high < normal && (normal < low || gpu.is_nvidia() && normal == low), "{high}, {normal}, {low}");
}

#[test]
fn contradictory_or_unknown_flags_are_refused() {
    let gpu = Gpu::open();
    for flags in [
        UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH,
        UR_QUEUE_FLAG_SUBMISSION_BATCHED | UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
    ] {
        assert_refused(gpu.try_queue(flags), UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES);
    }
    assert_refused(gpu.try_queue(1 << 30), UR_RESULT_ERROR_INVALID_ENUMERATION);
}

#[test]
fn a_queue_is_empty_only_when_all_its_work_has_run() {
    let gpu = Gpu::open();
    for flags in BOTH_ORDERS {
        let (queue, gate) = (gpu.queue(flags), gpu.gate());
        assert!(queue.is_empty());
        queue.run(&gate.hold()).submit();
        queue.run(&gpu.kernel("idle", &[])).submit();
        assert!(stays(|| !queue.is_empty()));
        gate.open();
        assert!(eventually(|| queue.is_empty()));
    }
}

#[test]
fn finishing_waits_for_the_work_on_every_stream() {
    let gpu = Gpu::open();
    let (queue, nothing) = (gpu.queue(OUT_OF_ORDER), gpu.kernel("idle", &[]));
    for held in 0..6 {
        let (cells, gate) = (gpu.cells(1), gpu.gate());
        let write = gate.write(cells.cell(0), 1);
        (0..6).for_each(|index| queue.run(if index == held { &write } else { &nothing }).submit());
        gate.open_during(|| {
            queue.finish();
            assert_eq!(cells.get(0), 1, "command {held} was not waited for");
        });
    }
}

#[test]
fn finishing_waits_for_a_barrier_on_another_queues_work() {
    let gpu = Gpu::open();
    for flags in BOTH_ORDERS {
        let (producer, queue, cells, gate) =
            (gpu.queue(IN_ORDER), gpu.queue(flags), gpu.cells(1), gpu.gate());
        let produced = producer.run(&gate.write(cells.cell(0), 1)).event();
        queue.barrier().after(&produced).submit();
        gate.open_during(|| {
            queue.finish();
            assert_eq!(cells.get(0), 1, "flags {flags}");
        });
    }
}

#[test]
fn finishing_does_not_wait_for_other_queues() {
    let gpu = Gpu::open();
    let (busy, queue, cells, gate) = (gpu.queue(IN_ORDER), gpu.queue(IN_ORDER), gpu.cells(1), gpu.gate());
    let increment = gpu.multiply_add(cells.cell(0), 1, 1);
    let held = busy.run(&gate.hold()).event();
    queue.run(&increment).submit();
    queue.finish();
    assert_eq!((cells.get(0), held.is_complete()), (1, false));
    gate.open();
}

#[test]
fn each_thread_sees_its_own_work_after_finishing_a_shared_queue() {
    let gpu = Gpu::open();
    for flags in BOTH_ORDERS {
        let (queue, cells) = (&gpu.queue(flags), &gpu.cells(4));
        std::thread::scope(|scope| {
            for index in 0..4 {
                let increment = gpu.multiply_add(cells.cell(index), 1, 1);
                scope.spawn(move || {
                    for round in 1..=50 {
                        queue.run(&increment).submit();
                        queue.finish();
                        assert_eq!(cells.get(index), round);
                    }
                });
            }
        });
    }
}
