//! Atomics take effect in every kind of memory for which the device claims them. A PCIe card drops most of its own
//! instructions for them on host and shared memory.

use std::array;

use super::support::*;

const ITEMS: u32 = 256;
const OVER_ITEMS: Range = Range::new(&[ITEMS as usize], &[64]);

/// An operation of the kernel `contend`: its name, its cell's first value, and what a work-item does to the cell.
type Operation = (&'static str, u32, fn(u32, u32) -> u32);
const OPERATIONS: [Operation; 9] = [
    ("add", 5, u32::wrapping_add),
    ("subtract", 5, u32::wrapping_sub),
    ("unsigned maximum", 5, u32::max),
    ("signed minimum", 5, |cell, value| (cell as i32).min(value as i32) as u32),
    ("or", 0, |cell, value| cell | 1 << (value % 31)),
    ("and", u32::MAX, |cell, value| cell & !(1 << (value % 31))),
    ("xor", 5, |cell, value| cell ^ value),
    ("float add", 0, |cell, _| (f32::from_bits(cell) + 1.0).to_bits()),
    ("compare and swap", 5, |cell, _| cell + 1),
];

fn assert_every_operation_takes_effect(gpu: &Gpu, kind: Kind) -> Verdict {
    if !allows(gpu, kind, UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS) {
        return Verdict::Skipped("this machine has no PCIe atomics");
    }
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.allocate(kind, 4 * OPERATIONS.len()));
    for round in rounds() {
        let factor = round.wrapping_mul(0x9e37_79b9) | 1;
        gpu.write_words(&cells, &OPERATIONS.map(|(_, first, _)| first));
        queue.launch(&gpu.spirv_kernel("contend", &[&cells.at(0), &factor]), OVER_ITEMS).event().wait();
        for ((name, first, apply), found) in OPERATIONS.into_iter().zip(gpu.download_words(&cells)) {
            let expected = (0..ITEMS).map(|id| id.wrapping_mul(factor)).fold(first, apply);
            assert_eq!(found, expected, "the atomic {name}, in round {round}");
        }
    }
    Verdict::Passed
}

pub fn every_operation_takes_effect_in_device_memory(gpu: &Gpu) -> Verdict {
    assert_every_operation_takes_effect(gpu, Kind::Device)
}

pub fn every_operation_takes_effect_in_host_memory(gpu: &Gpu) -> Verdict {
    assert_every_operation_takes_effect(gpu, Kind::Pinned)
}

pub fn every_operation_takes_effect_in_shared_memory(gpu: &Gpu) -> Verdict {
    assert_every_operation_takes_effect(gpu, Kind::Shared)
}

pub fn the_host_and_two_queues_add_to_one_cell_and_lose_nothing(gpu: &Gpu) -> Verdict {
    let mut kinds = vec![Kind::Pinned, Kind::Shared];
    kinds.retain(|kind| allows(gpu, *kind, UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS));
    if kinds.is_empty() {
        return Verdict::Skipped("the GPU does not share atomics with the host");
    }
    let queues: [_; 2] = array::from_fn(|_| gpu.queue(IN_ORDER));
    for (round, kind) in rounds().flat_map(|round| kinds.iter().map(move |kind| (round, *kind))) {
        let cell = gpu.upload(kind, &[0; 4]);
        let kernel = gpu.spirv_kernel("count", &[&cell.at(0)]);
        let events = queues.each_ref().map(|queue| queue.launch(&kernel, OVER_WORDS).event());
        let mut expected = 2 * WORDS as u32;
        while !events.iter().all(Event::is_complete) {
            (0..100).for_each(|_| cell.add(0, 1));
            expected = expected.wrapping_add(100);
        }
        assert_eq!(cell.get(0), expected, "{kind:?}, in round {round}");
    }
    Verdict::Passed
}
