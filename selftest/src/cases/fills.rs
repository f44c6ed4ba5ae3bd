//! Fills against a model on the host, with guard bytes all round.

use fastrand::Rng;

use super::copies::random_size;
use super::support::*;

const GUARD: usize = 64;

#[track_caller]
pub fn assert_fills(gpu: &Gpu, queue: &Queue, kind: Kind, pattern: &[u8], count: usize, misalignment: usize) {
    let (start, size) = (GUARD + misalignment, pattern.len() * count);
    let mut expected = noise(start + size + GUARD);
    let memory = gpu.upload(kind, &expected);
    queue.fill(memory.at(start), pattern, size).event().wait();
    expected[start..][..size].copy_from_slice(&pattern.repeat(count));
    assert_bytes(&gpu.download(&memory), &expected, (kind, pattern.len(), count, misalignment));
}

pub fn patterns_of_1_to_32_bytes_repeat_exactly_in_every_kind_of_usm(gpu: &Gpu) {
    let queue = gpu.queue(IN_ORDER);
    for (kind, size) in Kind::USM.into_iter().flat_map(|kind| (1..=32).map(move |size| (kind, size))) {
        assert_fills(gpu, &queue, kind, &(1..=size).collect::<Vec<u8>>(), 10, 0);
    }
}

pub fn random_patterns_at_any_alignment_match_the_model(gpu: &Gpu) {
    let mut random = Rng::with_seed(2);
    let queue = gpu.queue(OUT_OF_ORDER);
    for _ in 0..300 {
        // A pattern that is itself a repetition tempts the adapter to use a narrower one.
        let unit = random_size(&mut random, 150);
        let pattern = random_bytes(&mut random, unit).repeat(random.choice([1, 1, 2, 4]).unwrap());
        let (kind, count) = (random.choice(Kind::USM).unwrap(), random_size(&mut random, 100));
        assert_fills(gpu, &queue, kind, &pattern, count, random.usize(..17));
    }
}

/// HIP's memset ends the process on these.
pub fn a_misaligned_fill_of_16_or_32_bits_works(gpu: &Gpu) {
    let queue = gpu.queue(IN_ORDER);
    for pattern in [&[1, 2][..], &[1, 2, 3, 4], &[1, 2, 1, 2], &[1, 2, 3, 4, 1, 2, 3, 4]] {
        for (kind, misalignment) in Kind::USM.into_iter().flat_map(|kind| [1, 2, 3].map(|by| (kind, by))) {
            assert_fills(gpu, &queue, kind, pattern, 33, misalignment);
        }
    }
}

/// `queue::fill` takes any trivially copyable type, also one too large for a kernel's arguments.
pub fn a_pattern_may_be_larger_than_a_kernels_arguments(gpu: &Gpu) {
    let queue = gpu.queue(IN_ORDER);
    for (size, count) in [(1000, 7), (4099, 5), (70_001, 1), (70_001, 3)] {
        assert_fills(gpu, &queue, Kind::Device, &noise(size), count, 1);
    }
}

pub fn a_fill_keeps_its_own_copy_of_the_pattern(gpu: &Gpu) {
    let queue = gpu.queue(IN_ORDER);
    for size in [4, 12, 128] {
        let (memory, mut pattern) = (gpu.allocate(Kind::Device, size * 10), noise(size));
        queue.fill(memory.at(0), &vec![0xa5; size], size * 10).event().wait();
        let gate = gpu.gate();
        queue.run(&gate.hold()).submit();
        gate.open_during(|| {
            queue.fill(memory.at(0), &pattern, size * 10).submit();
            std::hint::black_box(&mut pattern).fill(0);
            queue.finish();
        });
        assert_bytes(&gpu.download(&memory), &noise(size).repeat(10), size);
    }
}

pub fn word_fills_are_right_from_one_to_over_a_million_and_a_kernel_sees_them(gpu: &Gpu) {
    const WORD: u32 = 0x0bad_cafe;
    let (queue, seen) = (gpu.queue(IN_ORDER), gpu.cells(1));
    for count in [1, 2, 3, 63, 64, 65, 1023, 4097, (1 << 20) + 1] {
        let memory = gpu.upload(Kind::Device, &vec![0; (count + 2) * 4]);
        queue.fill_words(memory.cell(1), WORD, count).submit();
        queue.run(&gpu.kernel("sum", &[&seen.cell(0), &memory.cell(1), &memory.cell(count)])).event().wait();
        assert_eq!(seen.get(0), 2 * WORD);
        assert_bytes(
            &gpu.download(&memory),
            &[&[0; 4], &*WORD.to_ne_bytes().repeat(count), &[0; 4]].concat(),
            count,
        );
    }
}

pub fn random_2d_fills_match_the_model(gpu: &Gpu) {
    let mut random = Rng::with_seed(3);
    let queue = gpu.queue(IN_ORDER);
    for _ in 0..100 {
        let size = 1 << random.usize(..8);
        let (pattern, repeats) = (random_bytes(&mut random, size), random.usize(1..6));
        let (width, height) = (size * repeats, random.usize(1..9));
        let (pitch, start) = (width + random.choice([0, 1, 4, 64]).unwrap(), GUARD + random.usize(..5));
        let (kind, mut expected) = (random.choice(Kind::USM).unwrap(), noise(start + pitch * height + GUARD));
        let memory = gpu.upload(kind, &expected);
        queue.fill_2d((memory.at(start), pitch), &pattern, [width, height]).event().wait();
        (0..height)
            .for_each(|y| expected[start + y * pitch..][..width].copy_from_slice(&pattern.repeat(repeats)));
        assert_bytes(&gpu.download(&memory), &expected, (kind, size, width, height, pitch, start));
    }
}
