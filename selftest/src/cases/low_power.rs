//! Waits that sleep, and waits that leave other threads alone.

use std::thread;
use std::time::Duration;

use super::support::*;

/// A way to wait for the work before an event.
type Wait<'a> = &'a (dyn Fn(&Event) + Sync);

/// Asserts that each way to wait sleeps behind held work and the barrier that follows it.
fn assert_waits_sleep(gpu: &Gpu, queue_flags: ur_queue_flags_t, barrier: fn(&Queue) -> Command<'_>) {
    let source = gpu.upload(Kind::Device, &[0; 4]);
    let (pinned, pageable) = (gpu.cells(1), gpu.allocate(Kind::Pageable, 4));
    for order in BOTH_ORDERS {
        let queue = gpu.queue(order | queue_flags);
        // The first copy sets up the driver's staging memory, which is work and not waiting.
        queue.blocking_copy(pageable.at(0), source.at(0), 4).submit();
        let waits: [(&str, Wait); 4] = [
            ("event wait", &Event::wait),
            ("finish", &|_| queue.finish()),
            ("copy to pinned memory", &|_| queue.blocking_copy(pinned.at(0), source.at(0), 4).submit()),
            ("copy to pageable memory", &|_| queue.blocking_copy(pageable.at(0), source.at(0), 4).submit()),
        ];
        for (name, wait) in waits {
            let gate = gpu.gate();
            queue.run(&gate.hold()).submit();
            let event = barrier(&queue).event();
            let share = gate.open_after(Duration::from_millis(300), || {
                let share = share_of_a_core(|| wait(&event));
                assert!(gate.is_open(), "{name} returned early");
                share
            });
            assert!(share < 0.08, "{name} on a queue of order {order} used {share:.2} of a core");
        }
    }
}

pub fn the_device_reports_low_power_events(gpu: &Gpu) {
    assert!(gpu.supports(UR_DEVICE_INFO_LOW_POWER_EVENTS_SUPPORT_EXP));
}

pub fn waits_behind_a_low_power_barrier_sleep(gpu: &Gpu) {
    assert_waits_sleep(gpu, 0, Queue::low_power_barrier);
}

pub fn waits_on_a_low_power_queue_sleep(gpu: &Gpu) {
    assert_waits_sleep(gpu, LOW_POWER, Queue::barrier);
}

pub fn a_wait_ends_with_its_work_whatever_was_forecast(gpu: &Gpu) {
    for order in BOTH_ORDERS {
        let (queue, gate) = (gpu.queue(order | LOW_POWER), gpu.gate());
        let hold = gate.hold();
        for (turn, milliseconds) in [30, 30, 30, 30, 30, 30, 30, 2, 30, 300, 30].into_iter().enumerate() {
            gate.close();
            let event = queue.run(&hold).event();
            let share = gate.open_after(Duration::from_millis(milliseconds), || {
                let share = share_of_a_core(|| if turn % 3 == 1 { queue.finish() } else { event.wait() });
                assert!(gate.is_open() && event.is_complete(), "wait {turn} returned early");
                share
            });
            assert!(
                milliseconds < 300 || share < 0.08,
                "past its forecast, a wait used {share:.2} of a core"
            );
        }
    }
}

pub fn one_threads_wait_blocks_no_query_or_submission_of_another(gpu: &Gpu) {
    let other = gpu.queue(IN_ORDER);
    let (source, target) = (gpu.upload(Kind::Device, &[0; 4]), gpu.allocate(Kind::Pageable, 4));
    let nothing = gpu.kernel("idle", &[]);
    for flags in [IN_ORDER, OUT_OF_ORDER, LOW_POWER] {
        let queue = gpu.queue(flags);
        let waits: [Wait; 3] = [&Event::wait, &|_| queue.finish(), &|held| {
            queue.blocking_copy(target.at(0), source.at(0), 4).after(held).submit();
        }];
        for wait in waits {
            let gate = gpu.gate();
            let held = queue.run(&gate.hold()).event();
            thread::scope(|scope| {
                let waiter = scope.spawn(|| wait(&held));
                let waiting = stays(|| !waiter.is_finished());
                let busy = !held.is_complete() && !queue.is_empty();
                let later = [queue.run(&nothing).event(), other.run(&nothing).after(&held).event()];
                queue.flush();
                gate.open();
                later.iter().for_each(Event::wait);
                assert!(waiting && busy, "flags {flags}");
            });
        }
    }
}
