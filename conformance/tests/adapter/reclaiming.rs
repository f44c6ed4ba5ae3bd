//! Memory that waits to be freed: it stays within its bound, and gives way before anything runs out.

mod on_virtual_gpu {
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::thread;

    use crate::allocation::{allocate_in_order, free_in_order};
    use crate::commands::Operands;
    use crate::prelude::*;
    use crate::threads::returns_while_closed;

    const MIB: usize = 1 << 20;
    const OUT_OF_MEMORY: i32 = 2;

    fn with_memory(memory: &str, cache: &str) -> Run {
        Run::new().env("URHIP_VIRTUAL_MEMORY_MB", memory).env("URHIP_CACHE_MB", cache)
    }

    fn free_bytes(gpu: &Gpu) -> usize {
        gpu.info(UR_DEVICE_INFO_GLOBAL_MEM_FREE)
    }

    #[test]
    fn threads_that_run_out_together_all_get_the_memory_that_one_of_them_reclaims() {
        with_memory("256", "512").isolated(|| {
            let gpu = Gpu::open();
            let queue = gpu.queue(IN_ORDER);
            for _ in 0..5 {
                let (large, gate) = (gpu.allocate(Kind::Device, 160 * MIB), gpu.gate());
                queue.run(&gate.hold()).submit();
                drop(large);
                gate.open_during(|| {
                    thread::scope(|scope| {
                        let asking = [(); 2].map(|()| scope.spawn(|| gpu.allocate(Kind::Device, 100 * MIB)));
                        asking.map(|thread| thread.join().unwrap())
                    })
                });
                queue.finish();
            }
        });
    }

    #[test]
    fn an_image_that_is_released_while_the_gpu_is_busy_comes_back_at_a_finish_or_when_it_is_needed() {
        with_memory("256", "0").architecture("gfx90a").isolated(|| {
            let gpu = Gpu::open();
            let queue = gpu.queue(IN_ORDER);
            for finishes in [true, false] {
                let (image, gate) = (gpu.try_image(ImageShape::rgba8(8192, 5120)).unwrap(), gpu.gate());
                queue.run(&gate.hold()).submit();
                drop(image);
                assert!(free_bytes(&gpu) < 100 * MIB);
                if finishes {
                    gate.open();
                    queue.finish();
                    assert!(free_bytes(&gpu) > 200 * MIB);
                } else {
                    gate.open_during(|| gpu.allocate(Kind::Device, 160 * MIB));
                }
            }
        });
    }

    #[test]
    fn a_program_is_built_in_memory_that_the_cache_holds() {
        with_memory("64", "512").isolated(|| {
            let (gpu, mut blocks) = (Gpu::open(), Vec::new());
            gpu.queue(IN_ORDER).run(&gpu.kernel("idle", &[])).event().wait();
            for size in [MIB, 4096] {
                blocks.extend(std::iter::from_fn(|| gpu.try_allocate(Kind::Device, size, 0, None).ok()));
            }
            assert_refused(gpu.try_program(gpu.image()), UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
            drop(blocks);
            gpu.try_program(gpu.image()).unwrap().try_kernel("idle", &[]).unwrap();
        });
    }

    /// Each call that creates or submits something is out of memory for as long as the cache holds a block.
    #[test]
    fn every_command_and_creation_that_runs_out_of_memory_empties_the_cache_and_succeeds() {
        static CACHED: AtomicUsize = AtomicUsize::new(0);
        static REFUSALS: AtomicUsize = AtomicUsize::new(0);
        Run::new().spied().env("URHIP_CACHE_MB", "64").isolated(|| {
            let gpu = Gpu::open();
            let (operands, nothing) = (Operands::warmed_up(&gpu), gpu.kernel("idle", &[]));
            let needing =
                ["Create", "Malloc", "Launch", "Memcpy", "Memset", "Load", "GetFunction", "Instantiate"];
            spy::intercept(move |call| {
                if call.name == "hipFree" && call.arguments[0] == CACHED.load(Ordering::SeqCst) {
                    CACHED.store(0, Ordering::SeqCst);
                }
                let is_refused =
                    CACHED.load(Ordering::SeqCst) != 0 && needing.iter().any(|part| call.name.contains(part));
                REFUSALS.fetch_add(is_refused.into(), Ordering::SeqCst);
                is_refused.then_some(OUT_OF_MEMORY)
            });
            let short_of_memory = |name: &str, work: &dyn Fn() -> Result| {
                CACHED.store(0, Ordering::SeqCst);
                let block = gpu.allocate(Kind::Device, 3 * MIB).at(0).0;
                CACHED.store(block, Ordering::SeqCst);
                work().unwrap_or_else(|error| panic!("{name}: {error:?}: {}", last_error()));
            };
            for flags in [IN_ORDER, OUT_OF_ORDER | PROFILING | UR_QUEUE_FLAG_PRIORITY_LOW] {
                let queue = gpu.queue(flags);
                for case in operands.cases(&queue) {
                    short_of_memory(case.name, &|| case.command.try_event()?.try_wait());
                }
            }
            let shape = ImageShape::rgba8(4, 4);
            for kind in Kind::USM {
                short_of_memory("allocation", &|| gpu.try_allocate(kind, 7 * MIB, 0, None).map(drop));
            }
            if gpu.has_images() {
                short_of_memory("image", &|| gpu.try_image(shape).map(drop));
                short_of_memory("bindless image", &|| gpu.try_bindless_image(shape).map(drop));
            }
            short_of_memory("program", &|| gpu.try_program(gpu.image()).map(drop));
            short_of_memory("kernel", &|| gpu.program().try_kernel("daxpy", &[]).map(drop));
            short_of_memory("graph", &|| {
                let graph = gpu.try_graph(false, false)?;
                graph.run(&nothing, &[]).and_then(|_| graph.try_finalize())
            });
            assert!(REFUSALS.load(Ordering::SeqCst) > 50);
        });
    }

    #[test]
    fn the_bound_counts_what_the_driver_holds_for_small_blocks_of_every_context() {
        with_memory("256", "4").isolated(|| {
            let gpus = [Gpu::open(), Gpu::open_unwatched(), Gpu::open_unwatched()];
            let before = free_bytes(&gpus[0]);
            for gpu in &gpus {
                drop(Vec::from_iter((0..1500).map(|index| gpu.allocate(Kind::Device, 8 + index))));
            }
            let held = before - free_bytes(&gpus[0]);
            assert!((3 * MIB..=4 * MIB + MIB / 4).contains(&held), "{held} bytes are held");
        });
    }

    #[test]
    fn a_finish_brings_the_cache_within_its_bound_although_nobody_waited_for_another_queue() {
        with_memory("256", "16").isolated(|| {
            let gpu = Gpu::open();
            let (producer, queue, nothing) =
                (gpu.queue(IN_ORDER), gpu.queue(IN_ORDER), gpu.kernel("idle", &[]));
            queue.run(&nothing).after(&producer.run(&nothing).event()).submit();
            let before = free_bytes(&gpu);
            free_in_order(&queue, null_mut(), allocate_in_order(&queue, null_mut(), 64 * MIB)).submit();
            queue.finish();
            assert!(before.saturating_sub(free_bytes(&gpu)) <= 16 * MIB);
        });
    }

    #[test]
    fn neither_a_finish_nor_a_free_in_queue_order_waits_for_unrelated_work() {
        with_memory("256", "16").gpus(2).env("GPU_MAX_HW_QUEUES", "8").isolated(|| {
            let first = Gpu::open();
            let second = first.sibling(1);
            let (elsewhere, queue, busy) =
                (first.queue(IN_ORDER), second.queue(IN_ORDER), second.queue(IN_ORDER));
            let (large, gate) = (allocate_in_order(&queue, null_mut(), 64 * MIB), second.gate());
            // Advice keeps a block out of the cache.
            let advised = std::mem::ManuallyDrop::new(second.allocate(Kind::Shared, MIB));
            let (start, advice) = (advised.at(0), UR_USM_ADVICE_FLAG_SET_READ_MOSTLY);
            ur!(urEnqueueUSMAdvise(queue.0, start.pointer(), MIB, advice, null_mut())).unwrap();
            queue.finish();
            busy.run(&gate.hold()).submit();
            assert!(returns_while_closed(&gate, || {
                for block in [large, start] {
                    free_in_order(&queue, null_mut(), block).submit();
                    queue.finish();
                    elsewhere.finish();
                }
            }));
            busy.finish();
            assert!(free_bytes(&second) > 200 * MIB);
        });
    }
}
