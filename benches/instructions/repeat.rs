//! The same step, again and again. `count.py` runs this under Callgrind, and names the step.
//!
//! It has Callgrind count only its last rounds, and prints how many launches or steps those made.

use std::process::{self, Command};

use urhip_conformance::*;

/// The launches between two waits, in the cases that are counted by the launch.
const LAUNCHES: u32 = 200;
/// The rounds before the count begins, and those that are counted.
const ROUNDS: [u32; 2] = [12, 20];

fn tell_callgrind(option: &str) {
    compile::succeed(Command::new("callgrind_control").args([option, &process::id().to_string()]));
}

fn count(units: u32, round: impl Fn()) {
    for (option, rounds) in ["--instr=on", "--zero"].into_iter().zip(ROUNDS) {
        tell_callgrind(option);
        (0..rounds).for_each(|_| round());
    }
    tell_callgrind("--instr=off");
    println!("{}", ROUNDS[1] * units);
}

fn main() {
    let gpu = Gpu::open_unwatched();
    let (queues, cell) = ([IN_ORDER; 2].map(|flags| gpu.queue(flags)), gpu.upload(Kind::Device, &[0; 4]));
    let (queue, increment) = (&queues[0], gpu.multiply_add(cell.cell(0), 1, 1));
    let mut expected = (ROUNDS[0] + ROUNDS[1]) * LAUNCHES;
    match std::env::args().nth(1).as_deref() {
        Some("launch") => count(LAUNCHES, || {
            (0..LAUNCHES).for_each(|_| queue.run(&increment).submit());
            queue.finish();
        }),
        Some("step-fill-three") => {
            expected = 3;
            count(1, || {
                let mut read = 0_u32;
                queue.fill(cell.cell(0), &[0], 4).submit();
                (0..expected).for_each(|_| queue.run(&increment).submit());
                queue.copy(Address(&raw mut read as usize), cell.cell(0), 4).event().wait();
                assert_eq!(read, expected, "an ordering was lost");
            });
        }
        Some("step-hand-over") => count(LAUNCHES, || {
            let take_over =
                |last: Option<Event>, queue: &Queue| Some(queue.run(&increment).after_all(&last).event());
            queues.iter().cycle().take(LAUNCHES as usize).fold(None, take_over).iter().for_each(Event::wait);
        }),
        other => panic!("there is no step {other:?}"),
    }
    assert_eq!(gpu.download_words(&cell), [expected], "an ordering was lost");
}
