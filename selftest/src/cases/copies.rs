//! Random copies against a model on the host. Whole allocations are compared, so every byte
//! around a copy is a guard.

use fastrand::Rng;

use super::support::*;

/// Mostly small, since edges are where copies go wrong.
pub fn random_size(random: &mut Rng, limit: usize) -> usize {
    let scale = 1 << random.u32(1..=limit.ilog2() + 1);
    random.usize(1..=limit.min(scale))
}

pub fn copy_box(to: (&mut [u8], Layout), from: (&[u8], Layout), [width, height, depth]: [usize; 3]) {
    for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
        to.0[to.1.offset(y, z)..][..width].copy_from_slice(&from.0[from.1.offset(y, z)..][..width]);
    }
}

/// Lays a box out in at most 4 KiB. The origin's x may lie past the pitch, as the spec allows.
fn random_layout(random: &mut Rng, [width, height, _]: [usize; 3]) -> Layout {
    let row = width + random.choice([0, 0, 1, 4, 13]).unwrap();
    let origin = [random.choice([0, 3, 8, 70]).unwrap(), random.usize(..3), random.usize(..2)];
    Layout { origin, row, slice: row * (height + random.usize(..3)) }
}

/// The same layout with 0 for each pitch that the spec would work out by itself.
fn with_default_pitches(layout: Layout, [width, height, _]: [usize; 3]) -> Layout {
    let unless = |pitch, packed| if pitch == packed { 0 } else { pitch };
    Layout { row: unless(layout.row, width), slice: unless(layout.slice, layout.row * height), ..layout }
}

fn pairs_of_kinds() -> impl Iterator<Item = (Kind, Kind)> {
    Kind::ALL.into_iter().flat_map(|to| Kind::ALL.map(|from| (to, from)))
}

pub fn linear_and_2d_copies_between_every_pair_of_kinds_match_the_model(gpu: &Gpu) {
    const SIZE: usize = 20_000;
    let mut random = Rng::with_seed(1);
    let queue = gpu.queue(OUT_OF_ORDER);
    for kinds in pairs_of_kinds() {
        let (mut expected, source) = (random_bytes(&mut random, SIZE), random_bytes(&mut random, SIZE));
        let (to, from) = (gpu.upload(kinds.0, &expected), gpu.upload(kinds.1, &source));
        for round in 0..16 {
            let linear = round % 2 == 0;
            let width = random_size(&mut random, if linear { SIZE / 2 } else { 500 });
            let height = if linear { 1 } else { random.usize(1..12) };
            let [target, origin] = [(); 2].map(|()| {
                let row = width + random.choice([0, 1, 4, 100]).unwrap();
                Layout { origin: [random_size(&mut random, SIZE / 4) - 1, 0, 0], row, slice: 0 }
            });
            let (start, source_start) = (to.at(target.origin[0]), from.at(origin.origin[0]));
            match (linear, random.bool()) {
                (true, true) => queue.blocking_copy(start, source_start, width).submit(),
                (true, false) => queue.copy(start, source_start, width).event().wait(),
                _ => queue
                    .copy_2d((start, target.row), (source_start, origin.row), [width, height])
                    .event()
                    .wait(),
            }
            copy_box((&mut expected, target), (&source, origin), [width, height, 1]);
            assert_bytes(&gpu.download(&to), &expected, (kinds, target, origin, width, height));
        }
        assert_bytes(&gpu.download(&from), &source, kinds);
    }
}

/// HIP takes other paths above 1 MiB.
pub fn large_copies_between_every_pair_of_kinds_are_whole(gpu: &Gpu) {
    let bytes = noise((2 << 20) + 3);
    let queue = gpu.queue(IN_ORDER);
    for kinds in pairs_of_kinds() {
        let (to, from) = (gpu.allocate(kinds.0, bytes.len()), gpu.upload(kinds.1, &bytes));
        queue.copy(to.at(0), from.at(0), bytes.len()).event().wait();
        assert_bytes(&gpu.download(&to), &bytes, kinds);
    }
}

pub fn a_copy_between_any_kinds_sees_the_queues_earlier_work(gpu: &Gpu) {
    let queue = gpu.queue(IN_ORDER);
    for kinds in pairs_of_kinds() {
        let (to, from) = (gpu.upload(kinds.0, &[0; 4]), gpu.upload(kinds.1, &[0; 4]));
        let (produced, gate) = (gpu.upload(Kind::Device, &[0; 4]), gpu.gate());
        gate.open_during(|| {
            queue.run(&gate.write(produced.cell(0), 42)).submit();
            queue.copy(from.at(0), produced.at(0), 4).submit();
            queue.blocking_copy(to.at(0), from.at(0), 4).submit();
            assert_eq!(gpu.download_words(&to), [42], "{kinds:?}");
        });
    }
}

pub fn random_commands_on_buffers_and_sub_buffers_match_the_model(gpu: &Gpu) {
    const SIZE: usize = 4096;
    let queue = gpu.queue(IN_ORDER);
    for (seed, place) in [0, 0, 0, UR_MEM_FLAG_ALLOC_HOST_POINTER].into_iter().enumerate() {
        let mut random = Rng::with_seed(seed as u64);
        let kind = [Kind::Pageable, Kind::Pinned][seed % 2];
        let [mut host_model, mut plain_model] = [(); 2].map(|()| random_bytes(&mut random, SIZE));
        let mut parent_model = random_bytes(&mut random, 3 * SIZE);
        let host = gpu.upload(kind, &host_model);
        let plain = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &plain_model);
        let parent = gpu.buffer(UR_MEM_FLAG_READ_WRITE | place, &parent_model);
        let part = parent.try_partition(SIZE, SIZE).unwrap();
        for step in 0..60 {
            let mut sides = [(&plain, &mut plain_model[..]), (&part, &mut parent_model[SIZE..2 * SIZE])];
            random.shuffle(&mut sides);
            random_command(&mut random, &queue, sides, (&host, &mut host_model));
            let case = (seed, step);
            assert_bytes(&queue.contents(&plain), &plain_model, case);
            assert_bytes(&queue.contents(&parent), &parent_model, case);
            assert_bytes(&gpu.download(&host), &host_model, case);
        }
    }
}

/// Submits one command on the first buffer, and applies it to the models.
fn random_command(
    random: &mut Rng,
    queue: &Queue,
    [(buffer, model), (other, other_model)]: [(&Buffer, &mut [u8]); 2],
    (host, host_model): (&Memory, &mut [u8]),
) {
    let linear = random.bool();
    let extent = if linear {
        [random_size(random, 2000), 1, 1]
    } else {
        [40, 6, 4].map(|most| random.usize(1..=most))
    };
    let [inner, outer] = [(); 2].map(|()| {
        if linear {
            Layout { origin: [random.usize(..2000), 0, 0], row: 0, slice: 0 }
        } else {
            random_layout(random, extent)
        }
    });
    let (size, at, outer_at) = (extent[0], inner.origin[0], outer.origin[0]);
    let [boxed, outer_boxed] = [inner, outer].map(|layout| with_default_pitches(layout, extent));
    match random.usize(..4) {
        0 => {
            if linear {
                queue.write((buffer, at), host.at(outer_at), size).submit();
            } else {
                queue.write_rect((buffer, boxed), (host.at(0), outer_boxed), extent).submit();
            }
            copy_box((model, inner), (host_model, outer), extent);
        }
        1 => {
            if linear {
                queue.read(host.at(outer_at), (buffer, at), size).submit();
            } else {
                queue.read_rect((host.at(0), outer_boxed), (buffer, boxed), extent).submit();
            }
            copy_box((host_model, outer), (model, inner), extent);
        }
        2 => {
            if linear {
                queue.copy_buffer((buffer, at), (other, outer_at), size).submit();
            } else {
                queue.copy_rect((buffer, boxed), (other, outer_boxed), extent).submit();
            }
            copy_box((model, inner), (other_model, outer), extent);
        }
        _ => {
            let width = 1 << random.usize(..8);
            let (pattern, count) = (random_bytes(random, width), random.usize(1..=16));
            let start = at / width * width;
            queue.fill_buffer((buffer, start), &pattern, width * count).submit();
            model[start..][..width * count].copy_from_slice(&pattern.repeat(count));
        }
    }
}

pub fn boxes_of_one_buffer_that_interleave_without_overlapping_are_copied(gpu: &Gpu) {
    let (queue, before) = (gpu.queue(IN_ORDER), noise(256));
    let buffer = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &before);
    let [left, right] = [0, 8].map(|x| Layout { origin: [x, 0, 0], row: 16, slice: 128 });
    queue.copy_rect((&buffer, right), (&buffer, left), [8, 8, 2]).submit();
    let mut expected = before.clone();
    copy_box((&mut expected, right), (&before, left), [8, 8, 2]);
    assert_bytes(&queue.contents(&buffer), &expected, "the buffer");
}
