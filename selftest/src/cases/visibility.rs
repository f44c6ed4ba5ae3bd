//! Whoever is ordered after a write sees it. The virtual GPU has no caches, so only a card can show a stale value.
//!
//! Each case sends new values through the same addresses, which its earlier rounds have left in the caches.

use std::thread;

use fastrand::Rng;

use super::support::*;

/// A way for the host to learn that a command has ended. It has the command's queue, another queue, and the event.
type Wait<'a> = &'a dyn Fn(&Queue, &Queue, &Event);

/// The host looks the moment that the condition holds.
fn poll(condition: impl Fn() -> bool) {
    while !condition() {
        thread::yield_now();
    }
}

pub fn the_host_and_a_kernel_see_each_others_writes_after_every_kind_of_wait(gpu: &Gpu) {
    let (random, other) = (&mut Rng::with_seed(7), gpu.queue(IN_ORDER));
    let (source, target) = (gpu.upload(Kind::Device, &[0; 4]), gpu.cells(1));
    let waits: [(&str, Wait); 7] = [
        ("a wait for the event", &|_, _, event| event.wait()),
        ("a wait for the queue", &|queue, _, _| queue.finish()),
        ("polling the event", &|_, _, event| poll(|| event.is_complete())),
        ("polling the queue", &|queue, _, _| poll(|| queue.is_empty())),
        ("a low-power wait", &|queue, _, _| queue.low_power_barrier().event().wait()),
        ("another queue's barrier", &|_, other, event| other.barrier().after(event).event().wait()),
        ("a blocking copy", &|queue, _, event| {
            queue.blocking_copy(target.at(0), source.at(0), 4).after(event).submit();
        }),
    ];
    let queues = BOTH_ORDERS.map(|flags| gpu.queue(flags));
    let arrays =
        [Kind::Pinned, Kind::Shared].map(|kind| (kind, [(); 2].map(|()| gpu.allocate(kind, 4 * WORDS))));
    for round in rounds() {
        for (kind, [input, output]) in &arrays {
            let (queue, kernel) = (&queues[round as usize % 2], advance(gpu, output, input));
            for (name, wait) in waits {
                let words = fresh_words(random);
                gpu.write_words(input, &words);
                wait(queue, &other, &queue.launch(&kernel, OVER_WORDS).event());
                assert_words(&gpu.download_words(output), &advanced(&words), (kind, name, round));
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Writer {
    Kernel,
    Copy,
    Fill,
}

#[derive(Clone, Copy, Debug)]
enum Link {
    WaitList,
    Barrier,
    HostWait,
}

/// One queue writes an array of each kind of USM in each way, and another reads it by a kernel or by a copy.
fn assert_another_queue_sees_writes(gpu: &Gpu, reads_by_kernel: bool) {
    let (random, queues) = (&mut Rng::with_seed(8), BOTH_ORDERS.map(|flags| gpu.queue(flags)));
    let [input, result] = [(); 2].map(|()| gpu.cells(WORDS));
    let arrays = Kind::USM.map(|kind| (kind, gpu.allocate(kind, 4 * WORDS)));
    let ways = [Writer::Kernel, Writer::Copy, Writer::Fill]
        .map(|writer| [Link::WaitList, Link::Barrier, Link::HostWait].map(|link| (writer, link)));
    for round in rounds() {
        let (producer, consumer) = (&queues[round as usize % 2], &queues[(round as usize + 1) % 2]);
        for (kind, array) in &arrays {
            let (write, read) = (advance(gpu, array, &input), advance(gpu, &result, array));
            for (writer, link) in ways.as_flattened() {
                let words = fresh_words(random);
                gpu.write_words(&input, &words);
                let (command, written) = match writer {
                    Writer::Kernel => (producer.launch(&write, OVER_WORDS), advanced(&words)),
                    Writer::Copy => (producer.copy(array.at(0), input.at(0), 4 * WORDS), words),
                    Writer::Fill => {
                        (producer.fill_words(array.at(0), words[0], WORDS), vec![words[0]; WORDS])
                    }
                };
                let event = command.event();
                let (reader, expected) = if reads_by_kernel {
                    (consumer.launch(&read, OVER_WORDS), advanced(&written))
                } else {
                    (consumer.copy(result.at(0), array.at(0), 4 * WORDS), written)
                };
                match link {
                    Link::WaitList => {}
                    Link::Barrier => consumer.barrier().after(&event).submit(),
                    Link::HostWait => event.wait(),
                }
                reader.after_all(matches!(link, Link::WaitList).then_some(&event)).event().wait();
                assert_words(&gpu.download_words(&result), &expected, (kind, writer, link, round));
            }
        }
    }
}

pub fn another_queues_kernel_sees_what_a_kernel_a_copy_or_a_fill_wrote(gpu: &Gpu) {
    assert_another_queue_sees_writes(gpu, true);
}

pub fn another_queues_copy_sees_what_a_kernel_a_copy_or_a_fill_wrote(gpu: &Gpu) {
    assert_another_queue_sees_writes(gpu, false);
}

pub fn a_running_kernel_and_the_host_pass_values_by_release_and_acquire(gpu: &Gpu) -> Verdict {
    const TURNS: u32 = 4;
    // Each has a cache line of its own.
    const ASKED: usize = 0;
    const ANSWERED: usize = 32;
    const VALUE: usize = 64;
    if !allows(gpu, Kind::Pinned, UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS) {
        return Verdict::Skipped("the GPU does not share atomics with the host");
    }
    let (random, queue, cells) = (&mut Rng::with_seed(9), gpu.queue(IN_ORDER), gpu.cells(VALUE + 1));
    let kernel =
        gpu.spirv_kernel("answer", &[&cells.cell(ASKED), &cells.cell(ANSWERED), &cells.cell(VALUE), &TURNS]);
    for round in rounds() {
        gpu.write_words(&cells, &[0; VALUE + 1]);
        queue.run(&kernel).submit();
        let exchange = |turn| {
            let question = random.u32(..);
            cells.set(VALUE, question);
            cells.set(ASKED, turn);
            (
                eventually(|| cells.get(ANSWERED) == turn).then(|| cells.get(VALUE)),
                Some(question.wrapping_mul(3)),
            )
        };
        let wrong = (1..=TURNS).map(exchange).find(|(answer, expected)| answer != expected);
        cells.set(ASKED, TURNS);
        assert_eq!(wrong, None, "the kernel's answer and the right one, in round {round}");
        queue.finish();
    }
    Verdict::Passed
}

pub fn a_buffer_takes_its_writes_along_to_another_gpu_and_back(gpu: &Gpu) -> Verdict {
    let devices = devices();
    let Some(next) = devices.iter().cycle().skip_while(|device| **device != gpu.device).nth(1) else {
        panic!("the GPU is not among the platform's");
    };
    if *next == gpu.device {
        return Verdict::Skipped("there is no second GPU");
    }
    let other = Gpu::new(gpu.context.clone(), *next);
    let buffer = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 4 * WORDS]);
    let (kernel, mut expected) = (gpu.spirv_kernel("advance", &[&buffer, &buffer]), vec![0; WORDS]);
    let [here, there] = [gpu, &other].map(|gpu| gpu.queue(IN_ORDER));
    for round in rounds() {
        let first = here.launch(&kernel, OVER_WORDS).event();
        there.launch(&kernel, OVER_WORDS).after(&first).event().wait();
        expected = advanced(&advanced(&expected));
        let bytes = Vec::from_iter(expected.iter().flat_map(|word| word.to_ne_bytes()));
        assert_bytes(&here.contents(&buffer), &bytes, round);
    }
    Verdict::Passed
}
