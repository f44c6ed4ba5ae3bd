//! What each ordering pattern costs on the AMD path, in packets that the real HIP sends to the GPU.

mod on_virtual_gpu {
    use crate::prelude::*;

    /// Each pattern, with the packets that one step may cost.
    const PATTERNS: [(&str, u64); 7] = [
        ("work", 1),
        ("dropped-event", 1),
        ("event+barrier", 2),
        ("barriers", 0),
        ("unordered-chain", 2),
        ("unordered+barrier", 2),
        ("fill-double", 1),
    ];
    const STEPS: u64 = 200;
    /// HIP adds a packet of its own now and then, whatever it is given.
    const HOUSEKEEPING: u64 = 4;

    fn repeat(pattern: &str, steps: u64) {
        let gpu = Gpu::open();
        let queue = gpu.queue(if pattern.starts_with("unordered") { OUT_OF_ORDER } else { IN_ORDER });
        let memory = gpu.allocate(Kind::Device, 4096);
        let mut held: Option<Event> = None;
        for step in 0..steps {
            let work = || queue.fill_words(memory.at(0), step as u32, 16);
            let barrier = || Some(queue.extended_barrier(0).event());
            match pattern {
                "work" => work().submit(),
                "dropped-event" => drop(work().event()),
                "event+barrier" => {
                    drop(held.replace(work().event()));
                    held = barrier();
                }
                "barriers" => held = barrier(),
                "unordered-chain" => {
                    let next = work().after_all(&held).event();
                    held = Some(next);
                }
                "unordered+barrier" => {
                    work().submit();
                    held = barrier();
                }
                "fill-double" => queue.fill(memory.at(0), &(step as f64 + 0.1).to_ne_bytes(), 4096).submit(),
                _ => panic!("no pattern {pattern}"),
            }
        }
        held.iter().for_each(Event::wait);
        queue.finish();
    }

    /// Two runs that differ only in their steps, so that set-up cancels out.
    #[test]
    fn each_pattern_stays_within_its_packets_a_step() {
        let packets = |pattern, steps| {
            let run = Run::new().isolated_case(format!("{pattern} {steps}"), |case| {
                let (pattern, steps) = case.split_once(' ').unwrap();
                repeat(pattern, steps.parse().unwrap());
            });
            run.packets()
        };
        let costs = PATTERNS.map(|(pattern, limit)| {
            (pattern, packets(pattern, 2 * STEPS).saturating_sub(packets(pattern, STEPS)), limit)
        });
        println!("pattern, packets in {STEPS} steps, limit a step: {costs:?}");
        for (pattern, cost, limit) in costs {
            assert!(cost <= limit * STEPS + HOUSEKEEPING, "{pattern} is too dear");
            assert!(cost + HOUSEKEEPING >= limit.min(1) * STEPS, "the work of {pattern} was not counted");
        }
    }
}
