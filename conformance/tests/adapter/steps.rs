//! Whole steps are batched, with their fills, small copies and other queues, and small pageable copies do not wait.

use crate::batching::{has_batched, learn, logged};
use crate::prelude::*;

fn address<T>(value: &mut T) -> Address {
    Address(std::ptr::from_mut(value) as usize)
}

/// The most launches that the log shows in one graph.
fn longest_graph(outcome: &Outcome) -> usize {
    let count = |line: &str| line.strip_suffix(" launches as one graph")?.rsplit(' ').next()?.parse().ok();
    outcome.stderr.lines().filter_map(count).max().unwrap_or(0)
}

#[test]
fn a_step_is_one_graph_with_its_fill_its_pageable_copies_and_its_last_kernels_event() {
    let outcome = logged("always").isolated(|| {
        let gpu = Gpu::open_unwatched();
        let (queue, cells) = (gpu.queue(IN_ORDER), gpu.allocate(Kind::Device, 8));
        let kernels = [0, 1].map(|cell| gpu.multiply_add(cells.cell(cell), 3, 1));
        let (mut round, mut read) = (0_u32, [0_u32; 2]);
        learn(|| {
            round += 1;
            queue.fill_words(cells.cell(0), 7, 1).submit();
            queue.copy(cells.cell(1), address(&mut round), 4).submit();
            queue.run(&kernels[0]).submit();
            let kept = queue.run(&kernels[1]).event();
            queue.copy(address(&mut read), cells.cell(0), 8).event().wait();
            assert!(read == [22, 3 * round + 1] && kept.is_complete(), "{read:?}");
        });
    });
    assert_eq!(longest_graph(&outcome), 5);
}

#[test]
fn a_step_stays_whole_when_it_frees_and_allocates_small_blocks() {
    let outcome = logged("always").env("URHIP_CACHE_MB", "64").isolated(|| {
        let gpu = Gpu::open_unwatched();
        let (queue, cell) = (gpu.queue(IN_ORDER), gpu.cells(1));
        let (count, mut scratch) = (gpu.multiply_add(cell.cell(0), 1, 1), None);
        learn(|| {
            (0..2).for_each(|_| queue.run(&count).submit());
            drop(scratch.take());
            scratch = Some(gpu.allocate(Kind::Device, 8));
            (0..2).for_each(|_| queue.run(&count).submit());
            queue.finish();
        });
    });
    assert_eq!(longest_graph(&outcome), 4);
}

#[test]
fn a_queue_is_known_to_be_empty_once_another_that_waited_for_it_has_finished() {
    let gpu = Gpu::open();
    let ([first, second], idle) = ([IN_ORDER; 2].map(|flags| gpu.queue(flags)), gpu.kernel("idle", &[]));
    second.run(&idle).after(&first.run(&idle).event()).event().wait();
    assert!(first.is_empty());
}

#[test]
fn queues_that_hand_work_over_are_batched_together() {
    let outcome = logged("always").isolated(|| {
        let gpu = Gpu::open_unwatched();
        let (queues, cell, mut expected) = ([IN_ORDER; 2].map(|flags| gpu.queue(flags)), gpu.cells(1), 0_u32);
        let kernels = [0, 1].map(|term| gpu.multiply_add(cell.cell(0), 3, term));
        let mut hand_over = |count| {
            let last = (0..count).fold(None, |last: Option<Event>, turn: usize| {
                expected = expected.wrapping_mul(3).wrapping_add(turn as u32 % 2);
                Some(queues[turn % 2].run(&kernels[turn % 2]).after_all(&last).event())
            });
            (last.unwrap(), expected)
        };
        let _timers = learn(|| {
            let (last, expected) = hand_over(12);
            last.wait();
            assert_eq!(cell.get(0), expected);
        });
        let (before, (_last, expected)) = (cell.get(0), hand_over(6));
        assert!(stays(|| cell.get(0) == before), "the launches were sent at once");
        queues[1].flush();
        assert!(eventually(|| cell.get(0) == expected));
    });
    assert!(longest_graph(&outcome) >= 11, "{outcome:?}");
}

#[test]
fn a_batched_step_does_not_put_independent_queues_in_one_chain() {
    assert!(has_batched(logged("always").isolated(|| {
        let gpu = Gpu::open_unwatched();
        let ([held, free], gate, cell) =
            ([IN_ORDER; 2].map(|flags| gpu.queue(flags)), gpu.gate(), gpu.cells(1));
        let (hold, count) = (gate.hold(), gpu.multiply_add(cell.cell(0), 1, 1));
        learn(|| {
            gate.close();
            let due = cell.get(0) + 3;
            let waiting = held.run(&hold).event();
            (0..2).for_each(|_| free.run(&count).submit());
            let counted = free.run(&count).event();
            let joined = free.run(&count).after(&waiting).event();
            assert!(eventually(|| counted.is_complete()) && stays(|| !joined.is_complete()));
            assert_eq!(cell.get(0), due);
            gate.open();
            joined.wait();
        });
    })));
}

#[test]
fn a_small_pageable_upload_takes_its_bytes_and_does_not_wait_for_the_queue() {
    // Other tests hand out native streams, after which such a copy is the driver's own.
    Run::new().isolated(|| {
        let gpu = Gpu::open();
        let (queue, gate, cells) = (gpu.queue(IN_ORDER), gpu.gate(), gpu.allocate(Kind::Device, 400));
        queue.run(&gate.hold()).submit();
        (0..100).for_each(|mut value: u32| {
            queue.copy(cells.cell(value as usize), address(&mut value), 4).submit()
        });
        gate.open();
        queue.finish();
        assert_eq!(gpu.download_words(&cells), Vec::from_iter(0..100));
    });
}

mod on_virtual_gpu {
    use super::*;

    #[test]
    fn a_small_pageable_download_does_not_wait_for_the_queue_and_an_upload_of_it_does() {
        Run::new().isolated(|| {
            let gpu = Gpu::open_unwatched();
            let ([first, second], gate) = ([IN_ORDER; 2].map(|flags| gpu.queue(flags)), gpu.gate());
            let (cells, mut value) = (gpu.upload(Kind::Device, &[0; 8]), 0_u32);
            first.run(&gate.write(cells.cell(0), 42)).submit();
            let downloaded = first.copy(address(&mut value), cells.cell(0), 4).event();
            assert!(stays(|| !downloaded.is_complete()));
            gate.open_during(|| {
                second.copy(cells.cell(1), address(&mut value), 4).after(&downloaded).event().wait()
            });
            assert_eq!((value, gpu.download_words(&cells)), (42, vec![42; 2]));
        });
    }
}
