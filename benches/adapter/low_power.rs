//! What a low-power wait costs, and how late it wakes, behind work whose duration is steady, alternates or is random.

use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{hint, thread};

use urhip_conformance::*;

use crate::timing::Bench;

const WARM_UP: usize = 16;
const WAITS: usize = 41;

/// The microseconds that each turn's work takes.
type Durations = fn(usize) -> u64;

pub fn cases(bench: &Bench) {
    fn scattered(turn: usize) -> u64 {
        20_000 + ((turn * turn) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) % 60_000
    }
    let cases: [(&str, Durations, usize); 6] = [
        ("steady-50ms", |_| 50_000, 1),
        ("steady-5ms", |_| 5000, 1),
        ("alternating", |turn| [10_000, 30_000][turn % 2], 1),
        ("random", scattered, 1),
        // Every seventh wait goes against its forecast, and only those are counted.
        ("ends-early", |turn| if turn % 7 == 0 { scattered(turn) / 4 + 20_000 } else { 50_000 }, 7),
        ("ends-late", |turn| if turn % 7 == 0 { scattered(turn) + 20_000 } else { 20_000 }, 7),
    ];
    for (name, durations, every) in cases {
        let [cpu, wake] = ["cpu", "wake"].map(|figure| format!("low-power-{figure}-{name}"));
        if bench.wants(&cpu) || bench.wants(&wake) {
            let waits = measure(bench, durations);
            let counted = || waits.iter().step_by(every).skip(WARM_UP.div_ceil(every));
            bench.report(&cpu, "%", counted().map(|wait| wait.0).collect(), Vec::new());
            bench.report(&wake, "us", counted().map(|wait| wait.1).collect(), Vec::new());
        }
    }
}

/// Each wait's percentage of a core, and the microseconds by which it was late. The work is always the same kernel, which
/// another thread lets go at the chosen time. All threads but that one count towards the share.
fn measure(bench: &Bench, durations: Durations) -> Vec<(f64, f64)> {
    let (queue, gate) = (bench.gpu.queue(IN_ORDER), bench.gpu.gate());
    let (hold, gate) = (gate.hold(), &gate);
    let ((ask, asked), (tell, told)) = (mpsc::channel::<Instant>(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || {
            for end in asked {
                thread::sleep(end.saturating_duration_since(Instant::now() + Duration::from_millis(2)));
                while Instant::now() < end {
                    hint::spin_loop();
                }
                gate.open();
                let opened = Instant::now();
                // The adapter's own threads finish meanwhile.
                thread::sleep(Duration::from_millis(2));
                tell.send((opened, thread_time())).unwrap();
            }
        });
        let mut opener_busy = Duration::ZERO;
        let wait = move |turn| {
            gate.close();
            let busy = process_time() - opener_busy;
            queue.run(&hold).submit();
            let (began, event) = (Instant::now(), queue.low_power_barrier().event());
            ask.send(began + Duration::from_micros(durations(turn))).unwrap();
            event.wait();
            let (woken, opened);
            (woken, (opened, opener_busy)) = (Instant::now(), told.recv().unwrap());
            let busy = (process_time() - opener_busy).saturating_sub(busy);
            (100.0 * busy.div_duration_f64(woken - began), (woken - opened).as_secs_f64() * 1e6)
        };
        (0..WARM_UP + WAITS).map(wait).collect()
    })
}
