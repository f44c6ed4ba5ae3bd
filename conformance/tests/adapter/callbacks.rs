//! Callbacks on events.

use std::ffi::c_void;
use std::sync::mpsc;
use std::time::Duration;

use crate::prelude::*;

fn on_completion<F: FnOnce(&Event) + Send + 'static>(event: &Event, callback: F) {
    unsafe extern "C" fn call<F: FnOnce(&Event)>(
        event: ur_event_handle_t,
        _: ur_execution_info_t,
        data: *mut c_void,
    ) {
        // SAFETY: `data` is the box below, and the adapter calls once.
        let callback = unsafe { Box::from_raw(data.cast::<F>()) };
        callback(&std::mem::ManuallyDrop::new(Event(event)));
    }
    let data = Box::into_raw(Box::new(callback));
    ur!(urEventSetCallback(event.0, UR_EXECUTION_INFO_COMPLETE, Some(call::<F>), data.cast())).unwrap();
}

const PATIENCE: Duration = Duration::from_secs(30);

#[test]
fn a_callback_runs_after_the_work_although_the_event_is_released_and_nobody_waits() {
    let gpu = Gpu::open();
    let (queue, gate, (report, reports)) = (gpu.queue(IN_ORDER), gpu.gate(), mpsc::channel());
    on_completion(&queue.run(&gate.hold()).event(), move |event| report.send(event.is_complete()).unwrap());
    assert!(stays(|| reports.try_recv().is_err()));
    gate.open();
    assert_eq!(reports.recv_timeout(PATIENCE), Ok(true));
}

#[test]
fn a_callback_on_a_finished_event_still_runs() {
    let gpu = Gpu::open();
    let (event, (report, reports)) =
        (gpu.queue(IN_ORDER).run(&gpu.kernel("idle", &[])).event(), mpsc::channel());
    event.wait();
    on_completion(&event, move |_| report.send(()).unwrap());
    assert_eq!(reports.recv_timeout(PATIENCE), Ok(()));
}

#[test]
fn a_held_events_callback_does_not_delay_a_later_one() {
    let gpu = Gpu::open();
    let (slow, quick, gate) = (gpu.queue(IN_ORDER), gpu.queue(IN_ORDER), gpu.gate());
    let (nothing, (report, reports)) = (gpu.kernel("idle", &[]), mpsc::channel());
    for (name, event) in [("slow", slow.run(&gate.hold()).event()), ("quick", quick.run(&nothing).event())] {
        let report = report.clone();
        on_completion(&event, move |_| report.send(name).unwrap());
    }
    assert_eq!(reports.recv_timeout(PATIENCE), Ok("quick"));
    gate.open();
    assert_eq!(reports.recv_timeout(PATIENCE), Ok("slow"));
}

#[test]
fn a_callback_may_submit_work() {
    let gpu = Gpu::open();
    let (queue, cells, gate) = (gpu.queue(IN_ORDER), gpu.cells(1), gpu.gate());
    let (same_queue, double, (report, reports)) =
        (queue.clone(), gpu.multiply_add(cells.cell(0), 2, 0), mpsc::channel());
    on_completion(&queue.run(&gate.write(cells.cell(0), 21)).event(), move |_| {
        report.send(same_queue.run(&double).event()).unwrap();
    });
    gate.open();
    reports.recv_timeout(PATIENCE).unwrap().wait();
    assert_eq!(cells.get(0), 42);
}
