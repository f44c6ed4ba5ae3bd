//! The cost of one operation after 1,000 and after 10,000 queues, images, events or blocks. It should be the same.

use std::ptr::{null, null_mut};

use urhip_conformance::*;

use crate::timing::{Bench, microseconds};

/// So many operations are timed, after the many that only set the scene.
const TIMED: usize = 200;

fn each(step: impl Fn(usize)) -> f64 {
    microseconds(TIMED, || (0..TIMED).for_each(step))
}

fn at_both_sizes(bench: &Bench, name: &str, trial: impl Fn(usize) -> f64) {
    for count in [1_000, 10_000] {
        bench.case_with_runs(3, &format!("scale-{name}-{count}"), "us", &|| trial(count), None);
    }
}

pub fn cases(bench: &Bench) {
    let (gpu, nothing) = (&bench.gpu, bench.gpu.kernel("idle", &[]));
    let queue = gpu.queue(IN_ORDER);
    let allocate_and_free = |_| drop(gpu.allocate(Kind::Device, 1000));
    let chain_of_queues = |count| {
        let queues = Vec::from_iter((0..count).map(|_| gpu.queue(IN_ORDER)));
        let last = queues
            .iter()
            .fold(None, |last: Option<Event>, queue| Some(queue.run(&nothing).after_all(&last).event()));
        last.iter().for_each(Event::wait);
        queues
    };
    at_both_sizes(bench, "free-among-queues", |count| {
        let queues = chain_of_queues(count);
        queues.iter().for_each(Queue::finish);
        each(allocate_and_free)
    });
    at_both_sizes(bench, "release-among-queues", |count| {
        let mut queues = chain_of_queues(count);
        queues.iter().for_each(Queue::finish);
        let some = queues.split_off(count - TIMED);
        microseconds(TIMED, || drop(some))
    });
    at_both_sizes(bench, "launch-among-events", |count| {
        let _held = Vec::from_iter((0..count).map(|_| queue.run(&nothing).event()));
        queue.finish();
        let cost = each(|_| drop(queue.run(&nothing).event()));
        queue.finish();
        cost
    });
    at_both_sizes(bench, "free-among-blocks", |count| {
        let mut blocks = Vec::from_iter((0..count).map(|index| gpu.allocate(Kind::Device, 8 + index)));
        blocks.truncate(count / 2);
        each(allocate_and_free)
    });
    at_both_sizes(bench, "ordered-free", |count| {
        let step = |size: usize| {
            let mut start = null_mut();
            ur!(urEnqueueUSMDeviceAllocExp(
                queue.0,
                null_mut(),
                8 + size,
                null(),
                0,
                null(),
                &mut start,
                null_mut()
            ))
            .unwrap();
            ur!(urEnqueueUSMFreeExp(queue.0, null_mut(), start, 0, null(), null_mut())).unwrap();
        };
        (0..count).for_each(step);
        each(step)
    });
    // Images that are released behind a held kernel all wait for it.
    at_both_sizes(bench, "retire-among-retired", |count| {
        let images =
            |count| Vec::from_iter((0..count).map(|_| gpu.try_image(ImageShape::rgba8(4, 4)).unwrap()));
        let (mut earlier, timed, gate) = (images(count), images(TIMED), gpu.gate());
        queue.run(&gate.hold()).submit();
        // Freeing the list itself would make `malloc` sort all its free blocks in the timed part.
        earlier.clear();
        let cost = microseconds(TIMED, || drop(timed));
        gate.open();
        queue.finish();
        cost
    });
}
