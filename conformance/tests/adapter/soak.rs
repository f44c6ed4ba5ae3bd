//! Many threads on shared and private queues. `scripts/soak` runs this for much longer.

use std::thread;
use std::time::Duration;

use fastrand::Rng;

use crate::prelude::*;

const THREADS: usize = 16;
const ROUNDS: usize = 10;

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name)
        .map_or(default, |text| text.trim().parse().unwrap_or_else(|_| panic!("{name} is no number: {text}")))
}

/// Runs one chain of dependent commands that wanders over the queues, and checks its result.
fn wander(gpu: &Gpu, shared: &[Queue], mut random: Rng, commands: usize) {
    let mut private = gpu.queue(random.choice(BOTH_ORDERS).unwrap());
    let (cells, result) = (gpu.allocate(Kind::Device, 8), gpu.cells(1));
    let kernel = gpu.multiply_add(cells.cell(0), 3, 0);
    let (mut last, mut expected, mut submitted) = (private.fill_words(cells.at(0), 1, 2).event(), 1_u32, 1);
    while submitted < commands {
        let queue = if random.usize(..3) == 0 { &shared[random.usize(..shared.len())] } else { &private };
        let term = random.u32(..);
        term.set(&kernel, 2).unwrap();
        expected = expected.wrapping_mul(3).wrapping_add(term);
        let (next, count) = match random.usize(..8) {
            0..4 => (queue.run(&kernel).after(&last).event(), 1),
            4..7 => {
                queue.barrier().after(&last).submit();
                queue.run(&kernel).submit();
                (queue.barrier().event(), 3)
            }
            _ => {
                // The value is parked, spoilt and restored.
                let parked = queue.copy(cells.cell(1), cells.cell(0), 4).after(&last).event();
                let spoilt = queue.fill_words(cells.cell(0), 0, 1).after(&parked).event();
                let restored = queue.copy(cells.cell(0), cells.cell(1), 4).after(&spoilt).event();
                (queue.run(&kernel).after(&restored).event(), 4)
            }
        };
        (last, submitted) = (next, submitted + count);
        match random.usize(..200) {
            0 => last.wait(),
            1 => queue.finish(),
            2 => queue.low_power_barrier().event().wait(),
            3 => queue.flush(),
            4 => drop(gpu.allocate(Kind::Device, 256 << random.usize(..4))),
            5 => {
                private.finish();
                private = gpu.queue(random.choice(BOTH_ORDERS).unwrap());
            }
            6..16 => assert_ne!(last.status(), UR_EVENT_STATUS_ERROR),
            _ => {}
        }
    }
    private.blocking_copy(result.at(0), cells.at(0), 4).after(&last).submit();
    assert_eq!(result.get(0), expected, "an ordering was lost");
}

#[test]
fn sixteen_threads_lose_no_ordering_and_resources_level_off() {
    let (commands, seeds) =
        (setting("URHIP_TEST_SOAK_COMMANDS", 30_000), setting("URHIP_TEST_SOAK_SEEDS", 1));
    for seed in 1..=seeds as u64 {
        let run = if on_own_gpu() { Run::new() } else { Run::new().spied().seed(seed) };
        let outcome = run.env("URHIP_CACHE_MB", "64").time_limit(Duration::from_millis(300_000 + commands as u64)).isolated_case(seed, |seed| {
            if !on_own_gpu() {
                spy::start();
            }
            let (gpu, mut random) = (Gpu::open_unwatched(), Rng::with_seed(seed.parse().unwrap()));
            let shared = [IN_ORDER, OUT_OF_ORDER, OUT_OF_ORDER | PROFILING].map(|flags| gpu.queue(flags));
            let levels = [(); ROUNDS].map(|()| {
                thread::scope(|scope| {
                    for random in [(); THREADS].map(|()| random.fork()) {
                        scope.spawn(|| wander(&gpu, &shared, random, commands / ROUNDS / THREADS));
                    }
                });
                // A surplus stream is destroyed once it is idle, at the next release of a queue.
                shared.iter().for_each(Queue::finish);
                thread::sleep(Duration::from_millis(50));
                gpu.queue(IN_ORDER).marker().submit();
                let [streams, events, _] = spy::counts().alive();
                [resident_mebibytes() as isize, streams, events]
            });
            println!("soak: seed {seed}, {commands} commands; MiB, streams and events after each tenth: {levels:?}");
            // Pools grow to the busiest moment so far, which comes ever more seldom.
            for (index, name) in ["memory", "streams", "events"].into_iter().enumerate() {
                let early = levels[..ROUNDS / 2].iter().map(|level| level[index]).max().unwrap();
                let end = levels[ROUNDS - 1][index];
                assert!(end <= early + early / 4 + 16, "{name} grew from {early} to {end}");
            }
        });
        outcome
            .stdout
            .lines()
            .filter_map(|line| line.split_once("soak: "))
            .for_each(|(_, line)| println!("{line}"));
    }
}
