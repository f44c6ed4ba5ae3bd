//! Events share records and put them off, and none of that may show in their behaviour.

use crate::prelude::*;

/// Barriers and markers in turn, with no work between them.
fn marks(queue: &Queue, count: usize) -> Vec<Event> {
    (0..count).map(|index| if index % 2 == 0 { queue.barrier() } else { queue.marker() }.event()).collect()
}

/// A process in which each stream has a hardware queue to itself, as long as there are four.
fn with_default_hardware_queues(test: impl FnOnce(&Gpu)) {
    Run::new().isolated(|| test(&Gpu::open()));
}

#[test]
fn a_copy_or_fill_between_two_barriers_ends_their_sharing() {
    with_default_hardware_queues(|gpu| {
        let (queue, other) = (gpu.queue(IN_ORDER), gpu.queue(IN_ORDER));
        let (source, target) = (gpu.upload(Kind::Device, &[5, 0, 0, 0]), gpu.cells(1));
        for work in [queue.copy(target.cell(0), source.cell(0), 4), queue.fill_words(target.cell(0), 5, 1)] {
            target.set(0, 0);
            let gate = gpu.gate();
            let held = other.run(&gate.hold()).event();
            let earlier = queue.barrier().event();
            work.after(&held).submit();
            let later = queue.barrier().event();
            earlier.wait();
            assert!(stays(|| !later.is_complete()));
            gate.open();
            later.wait();
            assert_eq!(target.get(0), 5);
        }
    });
}

#[test]
fn an_early_event_completes_while_later_work_is_held_up() {
    with_default_hardware_queues(|gpu| {
        let nothing = gpu.kernel("idle", &[]);
        for flags in BOTH_ORDERS {
            let (queue, first, second) = (gpu.queue(flags), gpu.gate(), gpu.gate());
            let early = queue.run(&nothing).event();
            let early_barrier = queue.barrier().event();
            let middle = queue.run(&first.hold()).event();
            let middle_barrier = queue.barrier().event();
            let late = queue.run(&second.hold()).event();
            early.wait();
            early_barrier.wait();
            assert!(!middle.is_complete() && !middle_barrier.is_complete());
            first.open();
            middle_barrier.wait();
            assert!(middle.is_complete() && !late.is_complete());
            second.open();
            queue.finish();
        }
    });
}

#[test]
fn an_early_event_completes_although_its_stream_shares_a_hardware_queue_with_held_work() {
    with_default_hardware_queues(|gpu| {
        let (nothing, mut queues) = (gpu.kernel("idle", &[]), Vec::new());
        for held in 0..6 {
            let gate = gpu.gate();
            // The first round makes its queues while earlier ones have events outstanding.
            let early = [0, 1, 2, 3, 4, 5].map(|index| {
                queues.extend((index == queues.len()).then(|| gpu.queue(IN_ORDER)));
                queues[index].run(&nothing).event()
            });
            queues[held].run(&gate.hold()).submit();
            assert!(eventually(|| early.iter().all(Event::is_complete)), "with queue {held} held");
            gate.open();
            queues[held].finish();
        }
    });
}

#[test]
fn polling_alone_follows_shared_records_to_their_completion() {
    with_default_hardware_queues(|gpu| {
        for flags in BOTH_ORDERS {
            let (queue, cells, gate) = (gpu.queue(flags), gpu.cells(1), gpu.gate());
            let mut events = vec![queue.run(&gate.write(cells.cell(0), 1)).event()];
            events.extend(marks(&queue, 10));
            assert!(stays(|| events.iter().all(|event| !event.is_complete())));
            gate.open();
            assert!(eventually(|| events[5].is_complete()));
            assert_eq!(cells.get(0), 1);
            assert!(eventually(|| events.iter().all(Event::is_complete)));
            // This one has had no query while it was running.
            let unwatched = queue.run(&gpu.multiply_add(cells.cell(0), 1, 1)).event();
            assert!(eventually(|| unwatched.is_complete()));
            assert_eq!(cells.get(0), 2);
        }
    });
}

mod on_virtual_gpu {
    use super::*;

    fn spied(test: impl FnOnce(&Gpu)) {
        Run::new().spied().isolated(|| {
            spy::start();
            test(&Gpu::open());
        });
    }

    #[test]
    fn barriers_and_markers_with_no_work_between_them_cost_one_record() {
        spied(|gpu| {
            let consumer = gpu.queue(IN_ORDER);
            for (flags, waited_on) in
                BOTH_ORDERS.into_iter().flat_map(|flags| [0, 50, 99].map(|at| (flags, at)))
            {
                let (queue, cells, gate) = (gpu.queue(flags), gpu.cells(1), gpu.gate());
                let double = gpu.multiply_add(cells.cell(0), 2, 0);
                let calls = spy::during(|| {
                    queue.run(&gate.write(cells.cell(0), 21)).submit();
                    let events = marks(&queue, 100);
                    consumer.run(&double).after(&events[waited_on]).submit();
                    assert!(events.iter().all(|event| !event.is_complete()));
                });
                assert_eq!(calls.of("hipEventRecord"), 1, "flags {flags}: {calls:?}");
                gate.open_during(|| consumer.finish());
                assert_eq!(cells.get(0), 42);
            }
        });
    }

    #[test]
    fn flushing_records_pending_points_and_never_blocks() {
        spied(|gpu| {
            let (queue, gate) = (gpu.queue(IN_ORDER), gpu.gate());
            let held = queue.run(&gate.hold()).event();
            assert_eq!(spy::during(|| queue.flush()).of("hipEventRecord"), 1);
            let afterwards = spy::during(|| {
                queue.flush();
                assert!(!held.is_complete());
            });
            assert_eq!(afterwards.of("hipEventRecord"), 0);
        });
    }

    #[test]
    fn launches_whose_events_nobody_uses_make_few_events_and_no_records() {
        spied(|gpu| {
            let (queue, nothing) = (gpu.queue(IN_ORDER), gpu.kernel("idle", &[]));
            let launch = queue.run(&nothing);
            launch.submit();
            let without = spy::during(|| (0..10_000).for_each(|_| launch.submit()));
            assert_eq!(without.of("hipEvent"), 0, "{without:?}");
            let dropped = spy::during(|| (0..10_000).for_each(|_| drop(launch.event())));
            assert!(dropped.of("hipEventCreate") <= 4 && dropped.of("hipEventRecord") == 0, "{dropped:?}");
            // Each of these is still held at the next launch, so it is recorded, on a pooled event.
            let kept = spy::during(|| drop((0..10_000).fold(launch.event(), |_earlier, _| launch.event())));
            assert!(kept.of("hipEventCreate") <= 4, "{kept:?}");
            queue.finish();
        });
    }

    #[test]
    fn launching_and_finishing_an_out_of_order_queue_costs_one_synchronisation_a_round() {
        spied(|gpu| {
            let (queue, nothing) = (gpu.queue(OUT_OF_ORDER), gpu.kernel("idle", &[]));
            let calls = spy::during(|| {
                for _ in 0..1000 {
                    queue.run(&nothing).submit();
                    queue.finish();
                }
            });
            let waits = calls.of("hipStreamSynchronize") + calls.of("hipEventRecord");
            assert!(waits <= 1000 && calls.of("hipStreamCreate") <= 4, "{calls:?}");
            assert_eq!(spy::during(|| queue.finish()).of("hip"), 0, "finishing an idle queue called HIP");
        });
    }
}
