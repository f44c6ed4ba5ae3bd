//! What one operation costs does not depend on how many queues, events or blocks came before it.
//!
//! These tests count calls and objects. The cases `scale-*` of `scripts/bench` measure the time.

mod on_virtual_gpu {
    use crate::prelude::*;

    fn spied(test: impl FnOnce(&Gpu, &Kernel)) {
        Run::new().spied().env("URHIP_CACHE_MB", "64").isolated(|| {
            spy::start();
            let gpu = Gpu::open();
            test(&gpu, &gpu.kernel("idle", &[]));
        });
    }

    #[test]
    fn a_free_calls_hip_for_none_of_the_busy_queues_and_an_allocation_asks_about_few() {
        spied(|gpu, nothing| {
            let (gate, block) = (gpu.gate(), gpu.allocate(Kind::Device, 100));
            let queues = Vec::from_iter((0..200).map(|_| gpu.queue(IN_ORDER)));
            let held = queues[0].run(&gate.hold()).event();
            queues.iter().for_each(|queue| queue.run(nothing).after(&held).submit());
            assert_eq!(spy::during(|| drop(block)).of("hip"), 0);
            let calls = spy::during(|| drop(gpu.allocate(Kind::Device, 100)));
            assert!(calls.of("hipEvent") <= 4 && calls.of("hipMalloc") == 1, "{calls:?}");
            gate.open();
        });
    }

    #[test]
    fn releasing_queues_and_graphs_behind_held_work_asks_about_few_of_the_earlier_ones() {
        spied(|gpu, nothing| {
            let gate = gpu.gate();
            let held = gpu.queue(IN_ORDER).run(&gate.hold()).event();
            let one_shot = || {
                let (queue, graph) = (gpu.queue(IN_ORDER), gpu.try_graph(false, false).unwrap());
                graph.run(nothing, &[]).and_then(|_| graph.try_finalize()).unwrap();
                queue.replay(&graph).after(&held).submit();
            };
            (0..150).for_each(|_| one_shot());
            let calls = spy::during(one_shot);
            assert!(calls.of("hipEventQuery") <= 20, "{calls:?}");
            gate.open();
        });
    }

    #[test]
    fn released_events_give_their_native_events_back() {
        spied(|gpu, nothing| {
            let queue = gpu.queue(IN_ORDER);
            let events = Vec::from_iter((0..10_000).map(|_| queue.run(nothing).event()));
            queue.finish();
            drop(events);
            assert!(spy::counts().alive()[1] < 2100, "{:?}", spy::counts());
        });
    }

    #[test]
    fn records_are_still_deferred_after_a_queue_has_used_more_streams_than_there_are_hardware_queues() {
        spied(|gpu, nothing| {
            let (unordered, gate) = (gpu.queue(OUT_OF_ORDER), gpu.gate());
            (0..8).for_each(|_| unordered.run(&gate.hold()).submit());
            assert_eq!(spy::counts().of("hipStreamCreate"), 4);
            gate.open();
            unordered.finish();
            for queue in [&unordered, &gpu.queue(IN_ORDER)] {
                let calls = spy::during(|| (0..100).for_each(|_| drop(queue.run(nothing).event())));
                assert_eq!(calls.of("hipEventRecord"), 0);
            }
        });
    }

    #[test]
    fn new_queues_run_side_by_side_after_many_past_queues() {
        spied(|gpu, nothing| {
            for past in [5, 6, 7, 8, 21, 40] {
                let mut queues = Vec::from_iter((0..past).map(|_| gpu.queue(IN_ORDER)));
                queues.iter().for_each(|queue| queue.run(nothing).submit());
                queues.iter().for_each(Queue::finish);
                fastrand::Rng::with_seed(past).shuffle(&mut queues);
                drop(queues);
                let (queues, gates) =
                    ([IN_ORDER; 3].map(|flags| gpu.queue(flags)), [(); 3].map(|()| gpu.gate()));
                queues.iter().zip(&gates).for_each(|(queue, gate)| queue.run(&gate.hold()).submit());
                assert!(eventually(|| gates.iter().all(Gate::is_reached)), "after {past} queues");
                gates.iter().for_each(Gate::open);
                queues.iter().for_each(Queue::finish);
            }
        });
    }
}
