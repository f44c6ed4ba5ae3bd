//! Steps that repeat exactly, and so are sent as graphs, give the same results as single launches.
//!
//! These run with `URHIP_BATCH=always`. Whoever runs them reads in the log that a graph was built.

use fastrand::Rng;

use super::support::*;

/// Enough for a step to become a pattern, and for its graph to be replayed.
fn steps() -> impl Iterator<Item = u32> {
    rounds().flat_map(|round| (0..4).map(move |step| 4 * round + step))
}

fn address<T>(value: &mut T) -> Address {
    Address(std::ptr::from_mut(value) as usize)
}

pub fn a_step_with_a_fill_and_pageable_copies_is_right_every_time(gpu: &Gpu) {
    let (queue, cells) = (gpu.queue(IN_ORDER), gpu.allocate(Kind::Device, 8));
    let kernels = [0, 1].map(|cell| gpu.multiply_add(cells.cell(cell), 3, 1));
    for mut step in steps() {
        let mut read = [0_u32; 2];
        queue.fill_words(cells.cell(0), 7, 1).submit();
        queue.copy(cells.cell(1), address(&mut step), 4).submit();
        kernels.iter().for_each(|kernel| queue.run(kernel).submit());
        queue.copy(address(&mut read), cells.cell(0), 8).event().wait();
        assert_eq!(read, [22, step.wrapping_mul(3) + 1]);
    }
}

/// Sends fresh words from the host through six kernels and back, on these queues in turn.
fn assert_chain_is_right(gpu: &Gpu, queues: &[Queue]) {
    let (random, [input, output]) = (&mut Rng::with_seed(14), [(); 2].map(|()| gpu.cells(WORDS)));
    let [even, odd] = [(); 2].map(|()| gpu.allocate(Kind::Device, 4 * WORDS));
    let arrays = [&input, &even, &odd, &even, &odd, &even, &output];
    let kernels = Vec::from_iter(arrays.windows(2).map(|pair| advance(gpu, pair[1], pair[0])));
    for step in steps() {
        let (mut expected, mut last) = (fresh_words(random), None);
        gpu.write_words(&input, &expected);
        kernels.iter().for_each(|_| expected = advanced(&expected));
        for (kernel, queue) in kernels.iter().zip(queues.iter().cycle()) {
            let event = queue.launch(kernel, OVER_WORDS).after_all(&last).event();
            last = Some(event);
        }
        last.inspect(Event::wait);
        assert_words(&gpu.download_words(&output), &expected, step);
    }
}

pub fn each_kernel_of_a_graph_sees_the_writes_of_the_one_before(gpu: &Gpu) {
    assert_chain_is_right(gpu, &[gpu.queue(IN_ORDER)]);
}

pub fn queues_that_hand_work_over_keep_their_order(gpu: &Gpu) {
    assert_chain_is_right(gpu, &[gpu.queue(IN_ORDER), gpu.queue(IN_ORDER)]);
}

/// HIP 7.2.0 can hang when many graphs are in flight.
pub fn many_replays_in_flight_run_once_each_and_in_order(gpu: &Gpu) {
    let (queue, cell, mut expected) = (gpu.queue(IN_ORDER), gpu.upload(Kind::Device, &[0; 4]), 0_u32);
    let kernels = Vec::from_iter((0..8).map(|term| gpu.multiply_add(cell.cell(0), 3, term)));
    for round in rounds() {
        for _ in 0..30 {
            kernels.iter().for_each(|kernel| queue.run(kernel).submit());
            queue.flush();
            expected = (0..8).fold(expected, |value, term| value.wrapping_mul(3).wrapping_add(term));
        }
        queue.finish();
        assert_eq!(gpu.download_words(&cell), [expected], "round {round}");
    }
}
