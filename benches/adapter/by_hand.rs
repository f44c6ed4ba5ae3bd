//! The steps of `applications.cpp`, written by hand for the driver. They run in a process that has no queue.

use crate::timing::{Bench, microseconds};

const STEPS: usize = 200;

pub fn steps(bench: &Bench) {
    let (driver, sum) = (&bench.driver, bench.function("sum"));
    let streams: [usize; 4] =
        std::array::from_fn(|index| if index == 0 { bench.stream } else { driver.stream() });
    let cells = driver.allocate.make(&[4096]);
    let launch = |stream: usize| driver.run(streams[stream], sum, [cells; 3]);
    let read_back = || {
        let mut value = 0_u64;
        driver.download.with(&[&raw mut value as usize, cells, 8, bench.stream]);
        bench.finish();
    };
    let mark = driver.event();
    let hand_over = |from: usize, to: usize| {
        driver.record.with(&[mark, streams[from]]);
        driver.wait_event.with(&[streams[to], mark, 0]);
    };
    let case = |name, parts: usize, step: &dyn Fn()| {
        let rounds = STEPS.div_ceil(parts);
        bench.case(name, "us", &|| microseconds(rounds * parts, || (0..rounds).for_each(|_| step())), None);
    };
    let kernels = |count: usize| (0..count).for_each(|_| launch(0));
    let fill = || driver.fill_words.with(&[cells, 0, 2, bench.stream]);
    case("step-read-back", 1, &|| {
        kernels(1);
        read_back();
    });
    case("step-fill-three", 1, &|| {
        fill();
        kernels(3);
        read_back();
    });
    // A reduction by hand clears its result, and adds to it with atomics.
    case("step-reduction", 1, &|| {
        kernels(1);
        fill();
        kernels(1);
        read_back();
    });
    case("step-host-accessor", 1, &|| {
        kernels(4);
        read_back();
    });
    case("step-two-queues", 1, &|| {
        hand_over(0, 1);
        [1, 1, 1, 0, 0, 0].into_iter().for_each(launch);
        hand_over(1, 0);
        launch(0);
        bench.finish();
    });
    case("step-hand-over", 400, &|| {
        for turn in 0..400 {
            launch(turn % 2);
            hand_over(turn % 2, 1 - turn % 2);
        }
        bench.finish();
    });
    const WIDTH: usize = 8;
    const LAYERS: usize = 40;
    let ends: [[usize; WIDTH]; 2] = std::array::from_fn(|_| std::array::from_fn(|_| driver.event()));
    case("step-task-graph", WIDTH * LAYERS, &|| {
        for (layer, task) in (0..LAYERS).flat_map(|layer| (0..WIDTH).map(move |task| (layer, task))) {
            // A task shares its stream with the first of the two that it needs.
            let stream = task % streams.len();
            driver.wait_event.with(&[streams[stream], ends[1 - layer % 2][(task + 1) % WIDTH], 0]);
            launch(stream);
            driver.record.with(&[ends[layer % 2][task], streams[stream]]);
        }
        streams.iter().for_each(|stream| driver.finish.with(&[*stream]));
    });
}
