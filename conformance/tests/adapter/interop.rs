//! Programs that mix the driver's own streams, events and memory with the adapter's.

use urhip_conformance::native::{Driver, NOT_READY};

use crate::prelude::*;

/// The GPU, with its driver and the gate's kernel as the driver knows it.
fn open() -> (Gpu, Driver, usize) {
    let gpu = Gpu::open();
    let driver = Driver::open(&gpu);
    let hold = driver.function(driver.module(&gpu), "hold");
    // CUDA waits for running kernels when it loads a module.
    gpu.program();
    (gpu, driver, hold)
}

fn import_event(gpu: &Gpu, native: usize, owned: bool) -> Event {
    let stype = UR_STRUCTURE_TYPE_EVENT_NATIVE_PROPERTIES;
    let properties = ur_event_native_properties_t { stype, pNext: null_mut(), isNativeHandleOwned: owned };
    make!(urEventCreateWithNativeHandle(native, gpu.context.0, &properties)).map(Event).unwrap()
}

fn import_stream(gpu: &Gpu, native: usize, owned: bool) -> Queue {
    let stype = UR_STRUCTURE_TYPE_QUEUE_NATIVE_PROPERTIES;
    let properties = ur_queue_native_properties_t { stype, pNext: null_mut(), isNativeHandleOwned: owned };
    make!(urQueueCreateWithNativeHandle(native, gpu.context.0, gpu.device, &properties)).map(Queue).unwrap()
}

#[test]
fn a_native_command_waits_for_its_dependencies() {
    let (gpu, driver, _) = open();
    let sum = driver.function(driver.module(&gpu), "sum");
    let (in_order, unordered) = ([IN_ORDER; 3].map(|flags| gpu.queue(flags)), gpu.queue(OUT_OF_ORDER));
    for [first, second, consumer] in [in_order.each_ref(), [&unordered; 3]] {
        for opened_last in 0..2 {
            let (cells, gates) = (gpu.cells(3), [gpu.gate(), gpu.gate()]);
            let written = [(first, 0), (second, 1)]
                .map(|(queue, at)| queue.run(&gates[at].write(cells.cell(at), 1)).event());
            let add = |stream| driver.run(stream, sum, [2, 0, 1].map(|at| cells.cell(at).0));
            let done = consumer.native(add).after_all(&written).event();
            gates[1 - opened_last].open();
            gates[opened_last].open_during(|| done.wait());
            assert_eq!(cells.get(2), 2);
        }
    }
}

#[test]
fn a_native_command_returns_at_once_and_its_event_covers_its_work() {
    let (gpu, driver, hold) = open();
    for flags in BOTH_ORDERS {
        let (queue, cells, gate) = (gpu.queue(flags), gpu.cells(1), gpu.gate());
        queue.run(&gpu.kernel("idle", &[])).submit();
        let done =
            queue.native(|stream| driver.run(stream, hold, [gate.flags().0, cells.cell(0).0, 9])).event();
        assert!(stays(|| !done.is_complete()));
        gate.open();
        done.wait();
        assert_eq!(cells.get(0), 9);
    }
}

#[test]
fn every_imported_event_of_a_wait_list_counts() {
    let (gpu, driver, hold) = open();
    let (queue, streams) = (gpu.queue(OUT_OF_ORDER), [driver.stream(), driver.stream()]);
    for (opened_last, through_barrier) in [(0, false), (1, false), (0, true), (1, true)] {
        let (cells, gates) = (gpu.cells(3), [gpu.gate(), gpu.gate()]);
        let imported = [0, 1].map(|at| {
            let event = driver.event();
            driver.run(streams[at], hold, [gates[at].flags().0, cells.cell(at).0, at + 1]);
            driver.record.with(&[event, streams[at]]);
            import_event(&gpu, event, false)
        });
        let sum = gpu.kernel("sum", &[&cells.cell(2), &cells.cell(0), &cells.cell(1)]);
        let done = if through_barrier {
            queue.barrier().after_all(&imported).submit();
            queue.run(&sum).event()
        } else {
            queue.run(&sum).after_all(&imported).event()
        };
        gates[1 - opened_last].open();
        gates[opened_last].open_during(|| done.wait());
        assert_eq!(cells.get(2), 3);
    }
    streams.into_iter().for_each(|stream| driver.destroy_stream.with(&[stream]));
}

#[test]
fn an_imported_event_completes_with_its_work_and_outlives_its_release() {
    let (gpu, driver, hold) = open();
    let (stream, event, cells, gate) = (driver.stream(), driver.event(), gpu.cells(1), gpu.gate());
    driver.run(stream, hold, [gate.flags().0, cells.cell(0).0, 1]);
    driver.record.with(&[event, stream]);
    let imported = import_event(&gpu, event, false);
    assert!(stays(|| !imported.is_complete()));
    gate.open();
    assert!(eventually(|| imported.is_complete()));
    assert_eq!((cells.get(0), make!(urEventGetNativeHandle(imported.0))), (1, Ok(event)));
    drop(imported);
    driver.query.with(&[event]);
    driver.destroy_event.with(&[event]);
    driver.destroy_stream.with(&[stream]);
}

#[test]
fn an_exported_event_stands_for_its_own_point() {
    let (gpu, driver, _) = open();
    let (queue, first, second) = (gpu.queue(IN_ORDER), gpu.gate(), gpu.gate());
    let event = queue.run(&first.hold()).event();
    let native = make!(urEventGetNativeHandle(event.0)).unwrap();
    let _later = queue.run(&second.hold()).event();
    assert!(stays(|| driver.query.result(&[native]) == NOT_READY));
    first.open();
    assert!(eventually(|| driver.query.result(&[native]) == 0));
    second.open();
    queue.finish();
}

#[test]
fn a_queue_keeps_one_stream_and_every_wait_covers_foreign_work_on_it() {
    let (gpu, driver, hold) = open();
    let foreign = driver.stream();
    for queue in [gpu.queue(IN_ORDER), import_stream(&gpu, foreign, false)] {
        let stream = queue.stream();
        let waits: [fn(&Queue); 4] = [
            Queue::finish,
            Queue::finish,
            |queue| queue.barrier().event().wait(),
            |queue| queue.marker().event().wait(),
        ];
        for wait in waits {
            let (cells, gate) = (gpu.cells(1), gpu.gate());
            let earlier = queue.barrier().event();
            assert_eq!(queue.stream(), stream);
            driver.run(stream, hold, [gate.flags().0, cells.cell(0).0, 5]);
            earlier.wait();
            assert!(!queue.is_empty());
            gate.open_during(|| {
                wait(&queue);
                assert_eq!(cells.get(0), 5);
            });
        }
    }
    // The queue did not own it.
    driver.finish.with(&[foreign]);
    driver.destroy_stream.with(&[foreign]);
}

#[test]
fn an_event_from_before_the_export_does_not_wait_for_foreign_work() {
    let (gpu, driver, hold) = open();
    let (queue, cells, gate) = (gpu.queue(IN_ORDER), gpu.cells(1), gpu.gate());
    let early = queue.run(&gpu.kernel("idle", &[])).event();
    driver.run(queue.stream(), hold, [gate.flags().0, cells.cell(0).0, 1]);
    assert!(eventually(|| early.is_complete()));
    gate.open();
    queue.finish();
}

#[test]
fn the_drivers_memory_becomes_a_buffer_and_a_buffer_gives_its_memory() {
    let (gpu, driver, _) = open();
    let (queue, memory) = (gpu.queue(IN_ORDER), driver.allocate.make(&[64]));
    let stype = UR_STRUCTURE_TYPE_MEM_NATIVE_PROPERTIES;
    let properties = ur_mem_native_properties_t { stype, pNext: null_mut(), isNativeHandleOwned: false };
    let imported =
        make!(urMemBufferCreateWithNativeHandle(memory, gpu.context.0, &properties)).map(Buffer).unwrap();
    let own = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &noise(64));
    let exported = make!(urMemGetNativeHandle(own.0, gpu.device)).unwrap();
    driver.copy.with(&[memory, exported, 64, queue.stream()]);
    assert_eq!(queue.contents(&imported)[..64], noise(64));
    drop(imported);
    driver.free.with(&[memory]);
}

#[test]
fn the_drivers_modules_and_functions_become_programs_and_kernels_and_back() {
    let (gpu, driver, _) = open();
    let (queue, cells, module) = (gpu.queue(IN_ORDER), gpu.cells(1), driver.module(&gpu));
    let program = make!(urProgramCreateWithNativeHandle(module, gpu.context.0, null())).map(Program).unwrap();
    let function = driver.function(module, "multiply_add");
    let wrapped = make!(urKernelCreateWithNativeHandle(function, gpu.context.0, program.0, null()))
        .map(Kernel)
        .unwrap();
    let arguments: [&dyn Argument; 3] = [&cells.cell(0), &10_u32, &1_u32];
    arguments.iter().zip(0..).for_each(|(argument, index)| argument.set(&wrapped, index).unwrap());
    queue.run(&wrapped).submit();
    queue.run(&program.try_kernel("multiply_add", &[&cells.cell(0), &10_u32, &2_u32]).unwrap()).submit();
    let own = gpu.kernel("multiply_add", &[]);
    let own_module = make!(urProgramGetNativeHandle(gpu.program().0)).unwrap();
    driver.run(queue.stream(), make!(urKernelGetNativeHandle(own.0)).unwrap(), [cells.cell(0).0, 10, 3]);
    driver.run(queue.stream(), driver.function(own_module, "multiply_add"), [cells.cell(0).0, 10, 4]);
    queue.finish();
    assert_eq!(cells.get(0), 1234);
}

#[test]
fn an_event_that_comes_back_as_a_native_handle_knows_its_queue() {
    let gpu = Gpu::open();
    let (queue, gate) = (gpu.queue(IN_ORDER), gpu.gate());
    let event = queue.run(&gate.hold()).event();
    let again = import_event(&gpu, make!(urEventGetNativeHandle(event.0)).unwrap(), false);
    drop(event);
    let owner: ur_queue_handle_t = info!(urEventGetInfo(again.0, UR_EVENT_INFO_COMMAND_QUEUE));
    assert!(owner == queue.0 && !again.is_complete());
    gate.open();
    again.wait();
}

#[test]
fn a_device_survives_the_round_trip_through_its_number() {
    let _gpu = Gpu::open();
    for (number, device) in devices().into_iter().enumerate() {
        assert_eq!(make!(urDeviceGetNativeHandle(device)), Ok(number));
        assert_eq!(make!(urDeviceCreateWithNativeHandle(number, adapter(), null())), Ok(device));
    }
}

mod on_virtual_gpu {
    use super::*;

    /// libsycl marks every imported event as given away, although programs destroy theirs themselves.
    #[test]
    fn an_imported_stream_is_destroyed_if_it_was_given_away_and_an_event_never() {
        Run::new().spied().isolated(|| {
            spy::start();
            let (gpu, driver, _) = open();
            for owned in [false, true] {
                let (stream, event) = (driver.stream(), driver.event());
                // Apart, since a queue's last wait may make and destroy an event of the adapter's own.
                let for_stream = spy::during(|| drop(import_stream(&gpu, stream, owned)));
                let for_event = spy::during(|| drop(import_event(&gpu, event, owned)));
                assert_eq!(
                    [for_stream.of("hipStreamDestroy"), for_event.of("hipEventDestroy")],
                    [usize::from(owned), 0]
                );
            }
        });
    }
}
