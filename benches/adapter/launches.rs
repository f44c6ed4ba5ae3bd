//! The cost of a launch under each way of ordering it. Every batch is timed to its completion.

use std::cell::Cell;
use std::thread;

use urhip_conformance::*;

use crate::timing::{Bench, microseconds};

/// Below the drivers' queue depths, so that submission never blocks.
const BATCH: usize = 400;

/// A cell that every launch increments without atomics, so that a lost ordering loses counts.
struct Counter<'a> {
    bench: &'a Bench,
    cells: Memory,
    increment: Kernel,
    function: usize,
    expected: Cell<usize>,
}

impl<'a> Counter<'a> {
    fn new(bench: &'a Bench) -> Self {
        let cells = bench.gpu.upload(Kind::Device, &[0; 8]);
        let increment = bench.gpu.multiply_add(cells.cell(0), 1, 1);
        Self { bench, cells, increment, function: bench.function("multiply_add"), expected: Cell::new(0) }
    }

    /// Times `count` steps that launch once each. A step gets the event that the last one gave.
    fn steps(
        &self,
        count: usize,
        queue: &Queue,
        step: impl Fn(usize, Option<&Event>) -> Option<Event>,
    ) -> f64 {
        self.expected.set(self.expected.get() + count);
        microseconds(count, || {
            let _last = (0..count).fold(None, |last: Option<Event>, index| step(index, last.as_ref()));
            queue.finish();
        })
    }

    fn launch_directly(&self, stream: usize) {
        self.bench.driver.run(stream, self.function, [self.cells.cell(1).0, 1, 1]);
    }

    fn direct_steps(&self, count: usize) -> f64 {
        microseconds(count, || {
            (0..count).for_each(|_| self.launch_directly(self.bench.stream));
            self.bench.finish();
        })
    }

    fn check(self) {
        let counted = self.bench.gpu.download_words(&self.cells)[0];
        assert_eq!(counted as usize, self.expected.get(), "an ordering was lost");
    }
}

pub fn on_one_thread(bench: &Bench) {
    let counter = Counter::new(bench);
    let [first, second, unordered] = [IN_ORDER, IN_ORDER, OUT_OF_ORDER].map(|flags| bench.gpu.queue(flags));
    let case = |name, queue, step: &dyn Fn(Option<&Event>) -> Option<Event>| {
        let adapter = || counter.steps(BATCH, queue, |_, last| step(last));
        bench.case(name, "us", &adapter, Some(&|| counter.direct_steps(BATCH)));
    };
    let kernel = &counter.increment;
    let then_barrier = |queue: &Queue| {
        queue.run(kernel).submit();
        Some(queue.extended_barrier(0).event())
    };
    case("launch", &first, &|_| {
        first.run(kernel).submit();
        None
    });
    let buffer = bench.gpu.buffer(sys::UR_MEM_FLAG_READ_WRITE, &[0; 4]);
    let with_memory = bench.gpu.kernel("reverse_groups", &[&buffer, &Local(1), &Local(8)]);
    let launching = || {
        microseconds(BATCH, || {
            (0..BATCH).for_each(|_| first.run(&with_memory).submit());
            first.finish();
        })
    };
    bench.case("launch-with-buffer", "us", &launching, Some(&|| counter.direct_steps(BATCH)));
    case("launch+event", &first, &|_| Some(first.run(kernel).event()));
    case("launch+barrier", &first, &|_| then_barrier(&first));
    case("unordered-chain", &unordered, &|last| Some(unordered.run(kernel).after_all(last).event()));
    case("unordered+barrier", &unordered, &|_| then_barrier(&unordered));

    let (driver, queues) = (&bench.driver, [&first, &second]);
    let (streams, mark) = ([driver.stream(), bench.stream], driver.event());
    let handing_over = || {
        counter.steps(BATCH, &second, |index, last| {
            queues[index % 2].extended_barrier(0).after_all(last).submit();
            Some(queues[index % 2].run(kernel).event())
        })
    };
    let directly = || {
        microseconds(BATCH, || {
            for stream in streams.into_iter().cycle().take(BATCH) {
                driver.wait_event.with(&[stream, mark, 0]);
                counter.launch_directly(stream);
                driver.record.with(&[mark, stream]);
            }
            bench.finish();
        })
    };
    bench.case("cross-queue", "us", &handing_over, Some(&directly));

    // What an event that is held at the next launch must cost, through any adapter.
    let marks = [mark, driver.event()];
    let recording = || {
        microseconds(BATCH, || {
            for mark in marks.into_iter().cycle().take(BATCH) {
                counter.launch_directly(bench.stream);
                driver.record.with(&[mark, bench.stream]);
            }
            bench.finish();
        })
    };
    bench.case("launch+record-in-driver", "us", &recording, Some(&|| counter.direct_steps(BATCH)));
    counter.check();
}

pub fn round_trips(bench: &Bench) {
    let (queue, nothing, function) =
        (bench.gpu.queue(IN_ORDER), bench.gpu.kernel("idle", &[]), bench.function("idle"));
    let each = |step: &dyn Fn()| microseconds(100, || (0..100).for_each(|_| step()));
    let directly = || {
        each(&|| {
            bench.driver.run(bench.stream, function, []);
            bench.finish();
        })
    };
    bench.case("round-trip", "us", &|| each(&|| queue.run(&nothing).event().wait()), Some(&directly));
    let short_life = || {
        let queue = bench.gpu.queue(OUT_OF_ORDER);
        queue.run(&nothing).submit();
        queue.finish();
    };
    bench.case("short-lived-queue", "us", &|| each(&short_life), Some(&directly));
}

pub fn on_four_threads(bench: &Bench) {
    let (driver, nothing, function) = (&bench.driver, bench.gpu.kernel("idle", &[]), bench.function("idle"));
    let (queues, streams) =
        ([IN_ORDER; 4].map(|flags| bench.gpu.queue(flags)), [(); 4].map(|()| driver.stream()));
    let in_threads = |body: &(dyn Fn(usize) + Sync)| {
        microseconds(4 * BATCH, || {
            thread::scope(|scope| (0..4).for_each(|index| drop(scope.spawn(move || body(index)))));
        })
    };
    let adapter = |index: usize| {
        (0..BATCH).for_each(|_| drop(queues[index].run(&nothing).event()));
        queues[index].finish();
    };
    let directly = |index: usize| {
        driver.enter();
        (0..BATCH).for_each(|_| driver.run(streams[index], function, []));
        driver.finish.with(&[streams[index]]);
    };
    bench.case("4-threads+event", "us", &|| in_threads(&adapter), Some(&|| in_threads(&directly)));
}

pub fn graph(bench: &Bench) {
    const KERNELS: usize = 100;
    const REPLAYS: usize = 10;
    const THREAD_LOCAL_CAPTURE: usize = 1;
    let (counter, driver, queue) = (Counter::new(bench), &bench.driver, bench.gpu.queue(IN_ORDER));
    let graph = bench.gpu.try_graph(false, false).unwrap();
    (0..KERNELS)
        .fold(None, |last: Option<Node>, _| Some(graph.run(&counter.increment, last.as_slice()).unwrap()));
    graph.try_finalize().unwrap();

    let mut captured = 0_usize;
    driver.begin_capture.with(&[bench.stream, THREAD_LOCAL_CAPTURE]);
    (0..KERNELS).for_each(|_| counter.launch_directly(bench.stream));
    driver.end_capture.with(&[bench.stream, &raw mut captured as usize]);
    let executable = driver.instantiate.make(&[captured, 0]);

    let adapter = || {
        counter.expected.set(counter.expected.get() + KERNELS * REPLAYS);
        microseconds(REPLAYS, || {
            (0..REPLAYS).for_each(|_| queue.replay(&graph).submit());
            queue.finish();
        })
    };
    let directly = || {
        microseconds(REPLAYS, || {
            (0..REPLAYS).for_each(|_| driver.launch_graph.with(&[executable, bench.stream]));
            bench.finish();
        })
    };
    bench.case("graph-of-100", "us", &adapter, Some(&directly));
    counter.check();
}

/// Long runs of launches that each hold their event until the next.
pub fn scaling(bench: &Bench) {
    let (counter, queue) = (Counter::new(bench), bench.gpu.queue(IN_ORDER));
    let sizes = [(1_000, 15), (10_000, 7), (100_000, 3), (1_000_000, 1)];
    for (count, runs) in sizes.into_iter().take(if bench.small { 2 } else { 4 }) {
        let adapter = || counter.steps(count, &queue, |_, _| Some(queue.run(&counter.increment).event()));
        bench.case_with_runs(
            runs,
            &format!("commands-{count}"),
            "us",
            &adapter,
            Some(&|| counter.direct_steps(count)),
        );
        bench.case_with_runs(1, &format!("memory-after-commands-{count}"), "MiB", &resident_mebibytes, None);
    }
    counter.check();
}
