//! Releasing things in any order, and loading the adapter again.

use std::any::Any;
use std::thread;

use crate::prelude::*;

#[test]
fn handles_are_released_in_any_order_from_any_thread_with_work_in_flight() {
    let observer = Gpu::open();
    for seed in 0..12 {
        let (mut random, result, gate) = (fastrand::Rng::with_seed(seed), observer.cells(1), observer.gate());
        let gpu = Gpu::open_unwatched();
        let (first, second) =
            (gpu.queue(IN_ORDER), gpu.queue(random.choice([OUT_OF_ORDER, PROFILING]).unwrap()));
        let (program, buffer) =
            (gpu.try_program(gpu.image()).unwrap(), gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 4]));
        assert_eq!(first.contents(&buffer), [0; 4]);
        let write = program.try_kernel("hold", &[&gate.flags(), &buffer, &21_u32]).unwrap();
        let double = program.try_kernel("sum", &[&result.cell(0), &buffer, &buffer]).unwrap();
        let written = first.run(&write).event();
        let doubled = second.run(&double).after(&written).event();
        let mut handles: Vec<Box<dyn Any + Send>> = vec![
            Box::new(gpu.context.clone()),
            Box::new(first),
            Box::new(second),
            Box::new(program),
            Box::new(buffer),
            Box::new(write),
            Box::new(double),
            Box::new(written),
            Box::new(doubled),
        ];
        drop(gpu);
        random.shuffle(&mut handles);
        let elsewhere = handles.split_off(random.usize(..handles.len()));
        gate.open_during(|| {
            let other = thread::spawn(|| drop(elsewhere));
            drop(handles);
            other.join().unwrap();
        });
        assert!(eventually(|| result.get(0) == 42), "seed {seed}");
    }
}

#[test]
fn an_event_outlives_its_queue_whose_stream_is_used_again() {
    let gpu = Gpu::open();
    let (nothing, gate) = (gpu.kernel("idle", &[]), gpu.gate());
    let early = gpu.queue(IN_ORDER).run(&nothing).event();
    let successors = [IN_ORDER; 3].map(|flags| gpu.queue(flags));
    successors.iter().for_each(|queue| queue.run(&gate.hold()).submit());
    assert!(eventually(|| early.is_complete()));
    gate.open();
    successors.iter().for_each(Queue::finish);
}

#[test]
fn a_new_queue_does_not_inherit_the_held_work_of_a_released_one() {
    let gpu = Gpu::open();
    let (nothing, gate) = (gpu.kernel("idle", &[]), gpu.gate());
    let held = gpu.queue(IN_ORDER).run(&gate.hold()).event();
    let fresh = gpu.queue(IN_ORDER).run(&nothing).event();
    assert!(eventually(|| fresh.is_complete()) && !held.is_complete());
    gate.open();
    held.wait();
}

#[test]
fn the_adapter_works_again_after_it_was_torn_down() {
    let outcome = Run::new().isolated(|| {
        for word in 1..=3 {
            let (mut adapter, mut platform, mut device) = (null_mut(), null_mut(), null_mut());
            ur!(urLoaderInit(0, null_mut())).unwrap();
            ur!(urAdapterGet(1, &mut adapter, null_mut())).unwrap();
            ur!(urPlatformGet(adapter, 1, &mut platform, null_mut())).unwrap();
            ur!(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 1, &mut device, null_mut())).unwrap();
            let gpu = Gpu::new(make!(urContextCreate(1, &device, null())).map(Context).unwrap(), device);
            let cells = gpu.cells(1);
            gpu.queue(IN_ORDER).fill_words(cells.at(0), word, 1).event().wait();
            assert_eq!(cells.get(0), word);
            drop((cells, gpu));
            ur!(urAdapterRelease(adapter)).unwrap();
            ur!(urLoaderTearDown()).unwrap();
        }
    });
    assert_eq!(outcome.stderr, "");
}

mod on_virtual_gpu {
    use super::*;

    #[test]
    fn short_lived_queues_and_contexts_leave_a_fixed_number_of_streams_and_events() {
        Run::new().spied().isolated(|| {
            spy::start();
            let gpu = Gpu::open();
            let cells = gpu.cells(1);
            let alive_after = |rounds: usize| {
                for flags in [IN_ORDER, OUT_OF_ORDER, PROFILING, LOW_POWER].into_iter().cycle().take(rounds) {
                    let queue = Gpu::open_unwatched().queue(flags);
                    let _work = queue.fill_words(cells.at(0), 1, 1).event();
                    queue.barrier().event().wait();
                }
                spy::counts().alive()
            };
            // Profiling takes a second reference event after a second. A leak in one kind of queue would add 225.
            let (early, late) = (alive_after(100), alive_after(900));
            assert!(
                early.iter().zip(late).all(|(early, late)| late <= early + 4),
                "{early:?} became {late:?}"
            );
        });
    }
}
