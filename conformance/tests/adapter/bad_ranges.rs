//! Copies and fills that cannot be done get the spec's error, and leave the queue and data alone.

use std::cell::Cell;

use crate::prelude::*;

const SIZE: usize = 256;
const HUGE: usize = usize::MAX - 7;

/// Asserts that each command is refused with this code.
#[track_caller]
pub fn assert_all_refused<'a>(code: ur_result_t, commands: impl IntoIterator<Item = Command<'a>>) {
    let wrong: Vec<_> = commands
        .into_iter()
        .map(|command| command.try_submit())
        .enumerate()
        .filter(|(_, got)| *got != Err(Error(code)))
        .collect();
    assert!(wrong.is_empty(), "expected {:?}; positions and results: {wrong:?}", Error(code));
}

#[test]
fn bad_usm_ranges_are_refused() {
    let gpu = Gpu::open();
    let (queue, bytes) = (gpu.queue(IN_ORDER), noise(SIZE));
    for kind in Kind::USM {
        let (memory, large) = (gpu.upload(kind, &bytes), gpu.upload(Kind::Device, &[0; 4 * SIZE]));
        let (to, from) = (memory.at(0), large.at(0));
        assert_all_refused(
            UR_RESULT_ERROR_INVALID_SIZE,
            [
                queue.copy(to, from, 0),
                queue.copy(to, from, SIZE + 1),
                queue.copy(from, to, SIZE + 1),
                queue.copy(memory.at(200), from, 57),
                queue.copy(to, from, HUGE),
                queue.copy_2d((to, 8), (from, 16), [16, 2]),
                queue.copy_2d((to, 0), (from, 16), [0, 2]),
                queue.copy_2d((to, 16), (from, 16), [16, 0]),
                queue.copy_2d((to, 16), (from, 16), [16, 17]),
                queue.copy_2d((to, 1 << 63), (from, 16), [16, 3]),
                queue.fill(to, &[1], 0),
                queue.fill(to, &[1, 2, 3, 4], 2),
                queue.fill(to, &[1, 2, 3, 4], 6),
                queue.fill(to, &[1], SIZE + 1),
                queue.fill(memory.at(8), b"eight by", HUGE),
                queue.fill_2d((to, 8), &[1], [16, 2]),
                queue.fill_2d((to, 16), &[1], [0, 2]),
                queue.fill_2d((to, 16), &[1], [16, 0]),
                queue.fill_2d((to, 16), &[1], [16, 17]),
                queue.fill_2d((to, 1 << 63), &[1], [16, 3]),
                queue.prefetch(to, 0),
                queue.prefetch(to, SIZE + 1),
            ],
        );
        assert_all_refused(
            UR_RESULT_ERROR_INVALID_NULL_POINTER,
            [
                queue.copy(Address::NULL, from, 4),
                queue.copy(to, Address::NULL, 4),
                queue.fill_words(Address::NULL, 1, 1),
                queue.fill_2d((Address::NULL, 16), &[1], [16, 2]),
            ],
        );
        queue.copy(from, to, SIZE).event().wait();
        assert_bytes(&gpu.download(&large)[..SIZE], &bytes, kind);
    }
}

#[test]
fn bad_buffer_ranges_are_refused() {
    let gpu = Gpu::open();
    let (queue, bytes, host) = (gpu.queue(IN_ORDER), noise(8192), gpu.allocate(Kind::Pinned, 8192));
    let [parent, other] = [(); 2].map(|()| gpu.buffer(UR_MEM_FLAG_READ_WRITE, &bytes));
    // Its parent has room for what it must refuse.
    let buffer = &parent.try_partition(4096, SIZE).unwrap();
    let mapped = Cell::new(Address::NULL);
    for (offset, size) in [(0, SIZE + 8), (SIZE, 8), (SIZE + 8, 8), (HUGE, 16), (16, HUGE)] {
        assert_all_refused(
            UR_RESULT_ERROR_INVALID_SIZE,
            [
                queue.read(host.at(0), (buffer, offset), size),
                queue.write((buffer, offset), host.at(0), size),
                queue.copy_buffer((buffer, offset), (&other, 0), size),
                queue.copy_buffer((&other, 0), (buffer, offset), size),
                queue.fill_buffer((buffer, offset), b"eight by", size),
                queue.map((buffer, offset), size, UR_MAP_FLAG_WRITE, true, &mapped),
            ],
        );
    }
    assert_all_refused(
        UR_RESULT_ERROR_INVALID_SIZE,
        [
            queue.fill_buffer((buffer, 0), &[1], 0),
            queue.fill_buffer((buffer, 0), &[1, 2, 3], 6),
            queue.fill_buffer((buffer, 0), &[1, 2], 3),
            queue.fill_buffer((buffer, 1), &[1, 2], 2),
        ],
    );
    let good = Layout { origin: [0; 3], row: 16, slice: 64 };
    for (layout, extent) in [
        (good, [0, 1, 1]),
        (good, [8, 0, 1]),
        (good, [8, 1, 0]),
        (good, [8, 4, 5]),
        (Layout { row: 4, ..good }, [8, 2, 1]),
        (Layout { slice: 48, ..good }, [8, 4, 2]),
        (Layout { slice: 72, ..good }, [8, 4, 2]),
        (Layout { origin: [9, 3, 3], ..good }, [8, 1, 1]),
        (Layout { origin: [0, 0, 1 << 58], ..good }, [8, 1, 1]),
        (Layout { slice: 1 << 63, ..good }, [8, 1, 3]),
    ] {
        assert_all_refused(
            UR_RESULT_ERROR_INVALID_SIZE,
            [
                queue.read_rect((host.at(0), good), (buffer, layout), extent),
                queue.write_rect((buffer, layout), (host.at(0), good), extent),
                queue.copy_rect((buffer, layout), (&other, good), extent),
                queue.copy_rect((&other, good), (buffer, layout), extent),
            ],
        );
    }
    for (origin, size) in [(0, 0), (4096, 4097), (HUGE, 4096)] {
        assert_refused(parent.try_partition(origin, size), UR_RESULT_ERROR_INVALID_BUFFER_SIZE);
    }
    assert_bytes(&queue.contents(&parent), &bytes, "the parent");
    assert_bytes(&queue.contents(&other), &bytes, "the other buffer");
}

#[test]
fn overlapping_buffer_copies_are_refused() {
    let gpu = Gpu::open();
    let (queue, bytes) = (gpu.queue(IN_ORDER), noise(8192));
    let buffer = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &bytes);
    let part = buffer.try_partition(4096, SIZE).unwrap();
    let [first, second] = [[0, 0, 0], [4, 1, 0]].map(|origin| Layout { origin, row: 16, slice: 64 });
    assert_all_refused(
        UR_RESULT_ERROR_OVERLAPPING_REGIONS,
        [
            queue.copy_buffer((&buffer, 8), (&buffer, 0), 9),
            queue.copy_buffer((&part, 0), (&buffer, 4090), 8),
            queue.copy_rect((&buffer, second), (&buffer, first), [8, 2, 1]),
        ],
    );
    assert_bytes(&queue.contents(&buffer), &bytes, "the buffer");
}

#[test]
fn an_impossible_allocation_is_refused_and_the_next_works() {
    let gpu = Gpu::open();
    for kind in Kind::USM {
        for size in [0, 1 << 50, HUGE] {
            assert_refused(gpu.try_allocate(kind, size, 0, None), UR_RESULT_ERROR_INVALID_USM_SIZE);
        }
        assert_refused(gpu.try_allocate(kind, 64, 24, None), UR_RESULT_ERROR_INVALID_VALUE);
        assert_eq!(gpu.download(&gpu.upload(kind, b"still fine")), b"still fine");
    }
    for size in [0, 1 << 50, HUGE] {
        assert_refused(
            gpu.try_buffer(UR_MEM_FLAG_READ_WRITE, size, Address::NULL),
            UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        );
    }
}

#[test]
fn freeing_what_is_no_allocation_is_refused() {
    let gpu = Gpu::open();
    let (memory, pageable) = (gpu.upload(Kind::Device, b"kept"), gpu.allocate(Kind::Pageable, 4));
    let freed = gpu.allocate(Kind::Device, 12_345).at(0);
    for address in [memory.at(1), pageable.at(0), freed] {
        assert!(ur!(urUSMFree(gpu.context.0, address.pointer())).is_err(), "{address:?}");
    }
    assert_eq!(gpu.download(&memory), b"kept");
}
