//! Threads that share an object, and threads beside one that is blocked.

use std::thread;

use crate::prelude::*;

/// Whether a call returns while the gate is closed. The gate is open afterwards.
pub fn returns_while_closed(gate: &Gate, call: impl FnOnce() + Send) -> bool {
    thread::scope(|scope| {
        let caller = scope.spawn(call);
        let returned = eventually(|| caller.is_finished());
        gate.open();
        returned
    })
}

#[test]
fn replays_of_one_graph_from_several_threads_never_overlap() {
    const REPLAYS: u32 = 100;
    const STEPS: u32 = 4;
    let gpu = Gpu::open();
    let (cells, pageable) = (gpu.cells(1), gpu.allocate(Kind::Pageable, 4));
    for in_several_parts in [false, true] {
        cells.set(0, 0);
        // The steps do not commute, so two replays that interleave change the result.
        let graph = gpu.try_graph(true, false).unwrap();
        for step in 0..STEPS {
            graph.run(&gpu.multiply_add(cells.cell(0), 3, step), &[]).unwrap();
            if in_several_parts && step == 1 {
                graph.copy(pageable.at(0), cells.at(0), 4, &[]).unwrap();
            }
        }
        graph.try_finalize().unwrap();
        thread::scope(|scope| {
            for queue in [IN_ORDER, IN_ORDER, OUT_OF_ORDER].map(|flags| gpu.queue(flags)) {
                let graph = &graph;
                scope.spawn(move || {
                    (0..REPLAYS).for_each(|_| queue.replay(graph).submit());
                    queue.finish();
                });
            }
        });
        let expected = (0..3 * REPLAYS * STEPS)
            .fold(0_u32, |cell, step| cell.wrapping_mul(3).wrapping_add(step % STEPS));
        assert_eq!(cells.get(0), expected, "in several parts: {in_several_parts}");
    }
}

mod on_virtual_gpu {
    use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

    use super::*;

    /// Each thread names the two buffers in another order, which must not deadlock either.
    #[test]
    fn threads_that_use_parts_of_buffers_on_two_gpus_lose_no_write() {
        const ROUNDS: u32 = 300;
        let first = Gpu::open();
        let wholes = [(); 2].map(|()| first.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 8192]));
        thread::scope(|scope| {
            for side in 0..2 {
                let (first, wholes) = (&first, &wholes);
                scope.spawn(move || {
                    let gpu = first.sibling(side);
                    let [counter, total] =
                        [side, 1 - side].map(|index| wholes[index].try_partition(side * 4096, 4096).unwrap());
                    let count = gpu.kernel("multiply_add", &[&counter, &1_u32, &1_u32]);
                    let (add, queue) = (gpu.kernel("sum", &[&total, &total, &counter]), gpu.queue(IN_ORDER));
                    for round in 1..=ROUNDS {
                        queue.run(&count).submit();
                        queue.run(&add).submit();
                        queue.fill_buffer((&counter, 4 * round as usize), &round.to_ne_bytes(), 4).submit();
                        if round % 8 == 0 {
                            queue.finish();
                        }
                    }
                    queue.finish();
                    let counted = [ROUNDS].into_iter().chain(1..=ROUNDS).flat_map(u32::to_ne_bytes);
                    assert!(queue.contents(&counter).starts_with(&Vec::from_iter(counted)), "GPU {side}");
                    assert_eq!(queue.contents(&total)[..4], (ROUNDS * (ROUNDS + 1) / 2).to_ne_bytes());
                });
            }
        });
    }

    #[test]
    fn a_kernel_is_not_locked_while_its_launch_waits_for_a_buffer_to_move() {
        Run::new().gpus(2).spied().isolated(|| {
            crate::other_machines::deny_peer_access();
            let gpu = Gpu::open();
            let second = gpu.sibling(1);
            let (here, there, gate) = (gpu.queue(IN_ORDER), second.queue(IN_ORDER), gpu.gate());
            let buffer = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 4]);
            let kernel = second.kernel("multiply_add", &[&buffer, &1_u32, &1_u32]);
            here.fill_buffer((&buffer, 0), &5_u32.to_ne_bytes(), 4).submit();
            here.run(&gate.hold()).submit();
            thread::scope(|scope| {
                let launcher = scope.spawn(|| there.run(&kernel).event().wait());
                assert!(stays(|| !launcher.is_finished()));
                assert!(returns_while_closed(&gate, || 100_u32.set(&kernel, 2).unwrap()));
            });
            assert_eq!(there.contents(&buffer), 6_u32.to_ne_bytes());
        });
    }

    #[test]
    fn a_thread_that_hip_holds_on_a_full_hardware_queue_blocks_no_other() {
        for cache in ["0", "64"] {
            Run::new().env("URHIP_CACHE_MB", cache).env("ROC_AQL_QUEUE_SIZE", "256").isolated(|| {
                let gpu = Gpu::open();
                let (queue, nothing, gate) = (gpu.queue(IN_ORDER), gpu.kernel("idle", &[]), gpu.gate());
                let cells = gpu.cells(1);
                let (increment, block) =
                    (gpu.multiply_add(cells.cell(0), 1, 0), gpu.allocate(Kind::Device, 64));
                let held = queue.run(&gate.hold()).event();
                let (sent, is_over) = (AtomicUsize::new(0), AtomicBool::new(false));
                thread::scope(|scope| {
                    scope.spawn(|| {
                        while !is_over.load(Ordering::SeqCst) {
                            queue.run(&increment).submit();
                            sent.fetch_add(1, Ordering::SeqCst);
                        }
                    });
                    assert!(eventually(|| {
                        let before = sent.load(Ordering::SeqCst);
                        before > 0 && stays(|| sent.load(Ordering::SeqCst) == before)
                    }));
                    is_over.store(true, Ordering::SeqCst);
                    assert!(returns_while_closed(&gate, || {
                        queue.flush();
                        assert!(!queue.is_empty() && !held.is_complete());
                        0_u32.set(&increment, 2).unwrap();
                        drop(block);
                        std::mem::forget(gpu.allocate(Kind::Device, 64));
                        let fresh = gpu.queue(UR_QUEUE_FLAG_PRIORITY_HIGH);
                        fresh.run(&nothing).submit();
                        fresh.finish();
                    }));
                });
                queue.finish();
            });
        }
    }

    #[test]
    fn a_profiled_command_is_submitted_while_the_hardware_queue_for_the_clock_is_held() {
        Run::new().env("GPU_MAX_HW_QUEUES", "1").isolated(|| {
            let gpu = Gpu::open();
            let (urgent, queue) = (gpu.queue(UR_QUEUE_FLAG_PRIORITY_HIGH), gpu.queue(PROFILING));
            let (gate, nothing) = (gpu.gate(), gpu.kernel("idle", &[]));
            urgent.run(&gate.hold()).submit();
            assert!(returns_while_closed(&gate, || {
                let events = [(); 2].map(|()| queue.run(&nothing).event());
                let [first, second] = events.map(|event| event.times());
                assert!(first.is_sorted() && second.is_sorted() && first[2] <= second[1]);
            }));
        });
    }
}
