//! Barriers and markers. A gate holds the producer back, so a lost ordering shows every time; each
//! scenario also runs without its ordering, to show that it would.

use super::support::*;

type Barrier = fn(&Queue) -> Command<'_>;
const BARRIERS: [(&str, Barrier); 3] = [
    ("plain", Queue::barrier),
    ("extended", |queue| queue.extended_barrier(0)),
    ("low-power", Queue::low_power_barrier),
];

/// Gives unordered work the time to overtake the gate, and then opens it.
fn open_when_overtaken(gate: &Gate, ordered: bool, mut overtaken: impl FnMut() -> bool) {
    if ordered {
        assert!(stays(|| !overtaken()), "ordered work ran ahead of its producer");
    } else {
        assert!(eventually(overtaken), "unordered work did not run");
    }
    gate.open();
}

/// One queue produces 42 and copies it; what does the other read from the copy?
fn read_of_copy(gpu: &Gpu, producer: &Queue, consumer: &Queue, barrier: Option<Barrier>) -> u32 {
    let [source, copy] = [(); 2].map(|()| gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 4]));
    assert_eq!([producer.contents(&source), producer.contents(&copy)], [[0; 4]; 2]);
    let (result, gate) = (gpu.cells(1), gpu.gate());
    let produced = producer.run(&gpu.kernel("hold", &[&gate.flags(), &source, &42_u32])).event();
    let copied = producer.copy_buffer((&copy, 0), (&source, 0), 4).after(&produced).event();
    if let Some(barrier) = barrier {
        barrier(consumer).after(&copied).submit();
    }
    let read = consumer.read(result.cell(0), (&copy, 0), 4).event();
    open_when_overtaken(&gate, barrier.is_some(), || read.is_complete());
    read.wait();
    producer.finish();
    result.get(0)
}

pub fn a_barrier_on_another_queues_copy_holds_back_a_read(gpu: &Gpu) {
    for flags in BOTH_ORDERS {
        let (first, second) = (gpu.queue(flags), gpu.queue(flags));
        for (producer, consumer) in [(&first, &second), (&second, &first)] {
            for (name, barrier) in BARRIERS {
                assert_eq!(read_of_copy(gpu, producer, consumer, Some(barrier)), 42, "{name}, flags {flags}");
            }
            assert_eq!(read_of_copy(gpu, producer, consumer, None), 0, "flags {flags}");
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum OrderedBy {
    BarrierLists,
    LaunchLists,
    BothLists,
    EmptyBarriers,
    Nothing,
}

/// Additions and multiplications in turn, as factor and term.
const STEPS: [(u32, u32); 8] =
    [(1, 1009), (3, 0), (1, 20_011), (5, 0), (1, 300_007), (7, 0), (1, 4_000_037), (11, 0)];

/// Whether the steps, dealt out to the queues in turn, give the sequential answer.
fn chain_is_sequential(gpu: &Gpu, queues: &[Queue], order: OrderedBy, barrier: Barrier) -> bool {
    const UNTOUCHED: u32 = 13;
    let (cells, gate) = (gpu.cells(1), gpu.gate());
    cells.set(0, UNTOUCHED);
    let mut last = queues[0].run(&gate.write(cells.cell(0), 1)).event();
    for ((factor, term), queue) in STEPS.into_iter().zip(queues.iter().cycle().skip(1)) {
        match order {
            OrderedBy::BarrierLists | OrderedBy::BothLists => barrier(queue).after(&last).submit(),
            OrderedBy::EmptyBarriers => barrier(queue).submit(),
            OrderedBy::LaunchLists | OrderedBy::Nothing => {}
        }
        let listed = matches!(order, OrderedBy::LaunchLists | OrderedBy::BothLists).then_some(&last);
        let next = queue.run(&gpu.multiply_add(cells.cell(0), factor, term)).after_all(listed).event();
        last = next;
    }
    queues.iter().for_each(Queue::flush);
    open_when_overtaken(&gate, order != OrderedBy::Nothing, || cells.get(0) != UNTOUCHED);
    queues.iter().for_each(Queue::finish);
    cells.get(0) == STEPS.iter().fold(1, |value, (factor, term)| value * factor + term)
}

fn assert_chains_sequential(gpu: &Gpu, order: OrderedBy, arrangements: &[&[ur_queue_flags_t]]) {
    for arrangement in arrangements {
        let queues: Vec<_> = arrangement.iter().map(|&flags| gpu.queue(flags)).collect();
        for (name, barrier) in BARRIERS {
            let sequential = chain_is_sequential(gpu, &queues, order, barrier);
            assert_eq!(sequential, order != OrderedBy::Nothing, "{name} barriers, queues {arrangement:?}");
        }
    }
}

/// The sets of queues that order nothing by themselves.
const UNORDERED: &[&[ur_queue_flags_t]] =
    &[&[IN_ORDER, IN_ORDER], &[OUT_OF_ORDER], &[OUT_OF_ORDER, OUT_OF_ORDER], &[IN_ORDER, OUT_OF_ORDER]];

pub fn barrier_lists_alone_give_the_sequential_answer(gpu: &Gpu) {
    assert_chains_sequential(gpu, OrderedBy::BarrierLists, UNORDERED);
}

pub fn launch_lists_alone_give_the_sequential_answer(gpu: &Gpu) {
    assert_chains_sequential(gpu, OrderedBy::LaunchLists, UNORDERED);
}

pub fn barrier_and_launch_lists_together_give_the_sequential_answer(gpu: &Gpu) {
    assert_chains_sequential(gpu, OrderedBy::BothLists, UNORDERED);
}

pub fn empty_barriers_alone_give_the_sequential_answer(gpu: &Gpu) {
    assert_chains_sequential(gpu, OrderedBy::EmptyBarriers, &[&[IN_ORDER], &[OUT_OF_ORDER]]);
}

pub fn the_same_chains_without_their_ordering_give_a_wrong_answer(gpu: &Gpu) {
    assert_chains_sequential(gpu, OrderedBy::Nothing, UNORDERED);
}

pub fn barriers_order_kernels_copies_and_fills_on_an_out_of_order_queue(gpu: &Gpu) {
    let queue = gpu.queue(OUT_OF_ORDER);
    for explicit_lists in [false, true] {
        let (cells, gate) = (gpu.upload(Kind::Device, &[0; 16]), gpu.gate());
        let write = gate.write(cells.cell(0), 1);
        let [increment, double] =
            [(1, 1, 1), (0, 2, 0)].map(|(at, by, plus)| gpu.multiply_add(cells.cell(at), by, plus));
        let steps = [
            queue.run(&write),
            queue.copy(cells.cell(1), cells.cell(0), 4),
            queue.run(&increment),
            queue.fill_words(cells.cell(0), 0x0102_0304, 1),
            queue.run(&double),
            queue.copy(cells.cell(2), cells.cell(0), 8),
            queue.fill_words(cells.cell(0), 9, 1),
        ];
        for step in steps {
            let done = step.event();
            queue.barrier().after_all(explicit_lists.then_some(&done)).submit();
        }
        gate.open_during(|| queue.finish());
        assert_eq!(gpu.download_words(&cells), [9, 2, 0x0204_0608, 2]);
    }
}

pub fn a_barrier_on_another_queues_barrier_waits_for_that_queues_work(gpu: &Gpu) {
    for (flags, length) in BOTH_ORDERS.into_iter().flat_map(|flags| [(flags, 2), (flags, 3)]) {
        let queues: Vec<_> = (0..length).map(|_| gpu.queue(flags)).collect();
        let (value, result, gate) = (gpu.upload(Kind::Device, &[0; 4]), gpu.cells(1), gpu.gate());
        queues[0].run(&gate.write(value.cell(0), 42)).submit();
        let first = queues[0].barrier().event();
        let _last = queues[1..].iter().fold(first, |earlier, queue| queue.barrier().after(&earlier).event());
        let reader = &queues[length - 1];
        reader.copy(result.cell(0), value.cell(0), 4).submit();
        gate.open_during(|| reader.finish());
        assert_eq!(result.get(0), 42, "{length} queues with flags {flags}");
    }
}

/// This is how libsycl sends a barrier that has dependencies.
pub fn an_empty_barrier_covers_an_earlier_marker_without_an_event(gpu: &Gpu) {
    for flags in BOTH_ORDERS {
        let (producer, consumer) = (gpu.queue(IN_ORDER), gpu.queue(flags));
        let (cells, gate) = (gpu.cells(1), gpu.gate());
        let produced = producer.run(&gate.write(cells.cell(0), 20)).event();
        consumer.marker().after(&produced).submit();
        consumer.extended_barrier(0).submit();
        consumer.run(&gpu.multiply_add(cells.cell(0), 2, 2)).submit();
        gate.open_during(|| consumer.finish());
        assert_eq!(cells.get(0), 42, "flags {flags}");
    }
}

pub fn an_empty_barrier_or_marker_waits_for_every_earlier_command(gpu: &Gpu) {
    let (queue, nothing) = (gpu.queue(OUT_OF_ORDER), gpu.kernel("idle", &[]));
    for join in [Queue::barrier, Queue::marker] {
        // Whichever stream the held kernel lands on.
        for held in 0..6 {
            let gate = gpu.gate();
            let hold = gate.hold();
            (0..6).for_each(|index| queue.run(if index == held { &hold } else { &nothing }).submit());
            let joined = join(&queue).event();
            assert!(stays(|| !joined.is_complete()), "command {held} was not waited for");
            gate.open();
            joined.wait();
        }
    }
}

pub fn a_barrier_holds_back_every_later_command(gpu: &Gpu) {
    let (producer, queue) = (gpu.queue(IN_ORDER), gpu.queue(OUT_OF_ORDER));
    for listed in [false, true] {
        let (cells, gate) = (gpu.cells(9), gpu.gate());
        let held = if listed { &producer } else { &queue }.run(&gate.hold()).event();
        queue.barrier().after_all(listed.then_some(&held)).submit();
        (0..9).for_each(|index| queue.run(&gpu.multiply_add(cells.cell(index), 1, 1)).submit());
        assert!(stays(|| gpu.download_words(&cells) == [0; 9]));
        gate.open();
        queue.finish();
        assert_eq!(gpu.download_words(&cells), [1; 9]);
    }
}

pub fn a_barrier_with_a_list_keeps_the_order_of_an_earlier_barrier(gpu: &Gpu) {
    let (other, queue) = (gpu.queue(IN_ORDER), gpu.queue(OUT_OF_ORDER));
    let (cells, gate) = (gpu.cells(6), gpu.gate());
    let unrelated = other.run(&gpu.kernel("idle", &[])).event();
    queue.run(&gate.hold()).submit();
    queue.barrier().submit();
    let later = queue.barrier().after(&unrelated).event();
    (0..6).for_each(|index| queue.run(&gpu.multiply_add(cells.cell(index), 1, 1)).submit());
    assert!(stays(|| !later.is_complete() && gpu.download_words(&cells) == [0; 6]));
    gate.open();
    queue.finish();
    assert_eq!(gpu.download_words(&cells), [1; 6]);
}

pub fn a_launch_of_no_work_items_still_waits_for_its_list(gpu: &Gpu) {
    let (producer, queue) = (gpu.queue(IN_ORDER), gpu.queue(OUT_OF_ORDER));
    let (cells, gate) = (gpu.cells(1), gpu.gate());
    let held = producer.run(&gate.hold()).event();
    let empty =
        queue.launch(&gpu.multiply_add(cells.cell(0), 1, 1), Range::new(&[0], &[])).after(&held).event();
    assert!(stays(|| !empty.is_complete()));
    gate.open();
    empty.wait();
    assert_eq!(cells.get(0), 0);
}
