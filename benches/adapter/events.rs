//! Asking about events, and listing them.

use urhip_conformance::native::NOT_READY;
use urhip_conformance::*;

use crate::timing::{Bench, microseconds};

pub fn polling(bench: &Bench) {
    const POLLS: usize = 1000;
    let (driver, queue, hold) = (&bench.driver, bench.gpu.queue(IN_ORDER), bench.function("hold"));
    let (mark, unused) = (driver.event(), bench.gpu.cells(1));
    for (name, finished) in [("poll-running", false), ("poll-complete", true)] {
        let adapter = || {
            let gate = bench.gpu.gate();
            let event = queue.run(&gate.hold()).event();
            if finished {
                gate.open();
                event.wait();
            }
            let cost =
                microseconds(POLLS, || (0..POLLS).for_each(|_| assert_eq!(event.is_complete(), finished)));
            gate.open();
            queue.finish();
            cost
        };
        let directly = || {
            let gate = bench.gpu.gate();
            driver.run(bench.stream, hold, [gate.flags().0, unused.at(0).0, 0]);
            driver.record.with(&[mark, bench.stream]);
            if finished {
                gate.open();
                bench.finish();
            }
            let poll = |_| assert_eq!(driver.query.result(&[mark]) == NOT_READY, !finished);
            let cost = microseconds(POLLS, || (0..POLLS).for_each(poll));
            gate.open();
            bench.finish();
            cost
        };
        bench.case(name, "us", &adapter, Some(&directly));
    }
}

/// The time to submit one launch that lists so many fresh events of two other queues.
pub fn wait_lists(bench: &Bench) {
    let (driver, nothing, function) = (&bench.driver, bench.gpu.kernel("idle", &[]), bench.function("idle"));
    let [consumer, producers @ ..] = [IN_ORDER; 3].map(|flags| bench.gpu.queue(flags));
    let streams = [driver.stream(), driver.stream()];
    for (length, runs) in [(1, 101), (100, 31), (10_000, 5)] {
        let adapter = || {
            let events: Vec<_> =
                (0..length).map(|index| producers[index % 2].run(&nothing).event()).collect();
            let launch = consumer.run(&nothing).after_all(&events);
            let cost = microseconds(1, || launch.submit());
            consumer.finish();
            cost
        };
        let marks: Vec<_> = (0..length).map(|_| driver.event()).collect();
        let directly = || {
            for (&mark, stream) in marks.iter().zip(streams.into_iter().cycle()) {
                driver.run(stream, function, []);
                driver.record.with(&[mark, stream]);
            }
            let cost = microseconds(1, || {
                marks.iter().for_each(|&mark| driver.wait_event.with(&[bench.stream, mark, 0]));
                driver.run(bench.stream, function, []);
            });
            bench.finish();
            cost
        };
        bench.case_with_runs(runs, &format!("wait-list-{length}"), "us", &adapter, Some(&directly));
        marks.into_iter().for_each(|mark| driver.destroy_event.with(&[mark]));
    }
}
