//! Contexts that hold more than one GPU.

mod on_virtual_gpu {
    use std::cell::Cell;
    use std::sync::Mutex;

    use crate::commands::Operands;
    use crate::prelude::*;

    fn run_every_command(gpu: &Gpu, mut after_each: impl FnMut(&str)) {
        let (operands, queue) = (Operands::new(gpu), gpu.queue(OUT_OF_ORDER | PROFILING));
        after_each("set-up");
        for case in operands.cases(&queue) {
            let event = case.command.event();
            after_each(case.name);
            event.wait();
            assert!(event.times().is_sorted(), "{}", case.name);
            after_each(case.name);
        }
    }

    #[test]
    fn using_one_gpu_of_eight_creates_nothing_on_the_others() {
        thread_local!(static CURRENT: Cell<i32> = const { Cell::new(0) });
        static MISPLACED: Mutex<Vec<(&str, i32)>> = Mutex::new(Vec::new());
        Run::new().gpus(8).spied().isolated(|| {
            spy::intercept(|call| {
                let creates = ["Create", "Malloc", "Alloc", "Load", "Synchronize"]
                    .iter()
                    .any(|part| call.name.contains(part));
                if call.name == "hipSetDevice" {
                    CURRENT.set(call.arguments[0] as i32);
                } else if creates && CURRENT.get() != 1 {
                    MISPLACED.lock().unwrap().push((call.name, CURRENT.get()));
                }
                None
            });
            let first = Gpu::open();
            assert_eq!(devices().len(), 8);
            (0..8).for_each(|index| assert!(!first.sibling(index).text(UR_DEVICE_INFO_NAME).is_empty()));
            // Pinned memory belongs to no device, and the adapter cannot know the choice before this.
            let second = first.sibling(1);
            let _choice = second.queue(IN_ORDER);
            run_every_command(&second, |_| ());
            assert_eq!(*MISPLACED.lock().unwrap(), []);
        });
    }

    #[test]
    fn the_programs_current_device_is_left_as_it_was() {
        let first = Gpu::open();
        let driver = native::Driver::open(&first);
        for (used, current) in [(1, 0), (0, 1)] {
            driver.named("hipSetDevice").with(&[current]);
            let unchanged =
                |after: &str| assert_eq!(driver.named("hipGetDevice").make(&[]), current, "after {after}");
            run_every_command(&first.sibling(used), unchanged);
            unchanged("the releases");
        }
    }

    #[test]
    fn each_gpu_profiles_its_own_kernels() {
        let first = Gpu::open();
        for gpu in [1, 0].map(|index| first.sibling(index)) {
            let event = gpu.queue(PROFILING).run(&gpu.kernel("idle", &[])).event();
            event.wait();
            assert!(event.times()[0] > 0 && event.times().is_sorted(), "{:?}", event.times());
        }
    }

    #[test]
    fn one_element_is_copied_to_the_second_gpu_and_back() {
        let first = Gpu::open();
        let second = first.sibling(1);
        for copier in [&first, &second] {
            let (source, target) =
                (first.upload(Kind::Device, &[11, 0, 0, 0]), second.upload(Kind::Device, &[0; 4]));
            copier.queue(IN_ORDER).copy(target.at(0), source.at(0), 4).event().wait();
            assert_eq!(second.download_words(&target), [11]);
        }
    }

    #[test]
    fn with_peer_access_a_kernel_reads_the_other_gpus_memory() {
        let first = Gpu::open();
        let second = first.sibling(1);
        let possible: i32 = info!(urUsmP2PPeerAccessGetInfoExp(
            first.device,
            second.device,
            UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT
        ));
        assert_eq!(possible, 1);
        let (far, result) = (second.upload(Kind::Device, &[21, 0, 0, 0]), first.cells(1));
        ur!(urUsmP2PEnablePeerAccessExp(first.device, second.device)).unwrap();
        first
            .queue(IN_ORDER)
            .run(&first.kernel("sum", &[&result.at(0), &far.at(0), &far.at(0)]))
            .event()
            .wait();
        ur!(urUsmP2PDisablePeerAccessExp(first.device, second.device)).unwrap();
        assert_eq!(result.get(0), 42);
    }

    #[test]
    fn peer_access_reaches_virtual_memory_that_was_mapped_before_the_peer_was_used() {
        Run::new().gpus(2).isolated(|| {
            let first = Gpu::open();
            let (second, (far, _)) = (first.sibling(1), crate::allocation::grow(&first, |_, _| ()));
            first.queue(IN_ORDER).fill_words(far, 21, 1).event().wait();
            ur!(urUsmP2PEnablePeerAccessExp(second.device, first.device)).unwrap();
            let result = second.cells(1);
            second.queue(IN_ORDER).run(&second.kernel("sum", &[&result.at(0), &far, &far])).event().wait();
            assert_eq!(result.get(0), 42);
        });
    }

    #[test]
    fn a_stream_that_is_imported_without_a_device_finds_its_own() {
        let first = Gpu::open();
        let (second, driver) = (first.sibling(1), native::Driver::open(&first));
        driver.named("hipSetDevice").with(&[1]);
        let stream = driver.stream();
        driver.enter();
        let queue =
            Queue(make!(urQueueCreateWithNativeHandle(stream, first.context.0, null_mut(), null())).unwrap());
        let device: ur_device_handle_t = info!(urQueueGetInfo(queue.0, UR_QUEUE_INFO_DEVICE));
        assert_eq!(device, second.device);
    }

    #[test]
    fn events_order_work_across_gpus() {
        let first = Gpu::open();
        let gpus = [first.sibling(0), first.sibling(1)];
        for flags in BOTH_ORDERS {
            let queues = gpus.each_ref().map(|gpu| gpu.queue(flags));
            let (cells, gate) = (first.cells(1), first.gate());
            let mut last = queues[0].run(&gate.write(cells.cell(0), 1)).event();
            for digit in 2..=6 {
                let side = (digit as usize + 1) % 2;
                queues[side].barrier().after(&last).submit();
                last = queues[side].run(&gpus[side].multiply_add(cells.cell(0), 10, digit)).event();
            }
            gate.open_during(|| last.wait());
            assert_eq!(cells.get(0), 123_456);
        }
    }

    #[test]
    fn a_buffer_moves_to_where_kernels_copies_and_fills_use_it() {
        let (first, mut random) = (Gpu::open(), fastrand::Rng::with_seed(7));
        let gpus = [first.sibling(0), first.sibling(1)];
        let queues = gpus.each_ref().map(|gpu| gpu.queue(OUT_OF_ORDER));
        let mut models = [[1_u32, 2], [3, 4]];
        let bytes = |model: [u32; 2]| model.map(u32::to_ne_bytes).concat();
        let buffers = models.map(|model| first.buffer(UR_MEM_FLAG_READ_WRITE, &bytes(model)));
        let mut last = queues[0].marker().event();
        for step in 0..200_u32 {
            let (side, to) = (random.usize(..2), random.usize(..2));
            let (queue, buffer) = (&queues[side], &buffers[to]);
            let next = match random.usize(..3) {
                0 => {
                    models[to][0] = models[to][0].wrapping_mul(3).wrapping_add(step);
                    queue
                        .run(&gpus[side].kernel("multiply_add", &[buffer, &3_u32, &step]))
                        .after(&last)
                        .event()
                }
                1 => {
                    let (word, from) = (random.usize(..2), random.usize(..2));
                    models[to][word] = models[1 - to][from];
                    queue
                        .copy_buffer((buffer, word * 4), (&buffers[1 - to], from * 4), 4)
                        .after(&last)
                        .event()
                }
                _ => {
                    models[to][1] = step;
                    queue.fill_buffer((buffer, 4), &step.to_ne_bytes(), 4).after(&last).event()
                }
            };
            last = next;
            if step % 5 == 4 {
                last.wait();
                assert_eq!(queues[random.usize(..2)].contents(buffer), bytes(models[to]), "step {step}");
            }
        }
    }
}
