//! Buffers: their flags, sub-buffers and maps.

use std::cell::Cell;

use crate::prelude::*;

#[test]
fn access_flags_restrict_kernels_only() {
    let gpu = Gpu::open();
    let (queue, bytes) = (gpu.queue(IN_ORDER), noise(1000));
    let write_only = gpu.buffer(UR_MEM_FLAG_WRITE_ONLY, &bytes);
    let read_only = gpu.try_buffer(UR_MEM_FLAG_READ_ONLY, bytes.len(), Address::NULL).unwrap();
    queue.copy_buffer((&read_only, 0), (&write_only, 0), bytes.len()).submit();
    assert_bytes(&queue.contents(&read_only), &bytes, "the copy");
    queue.fill_buffer((&read_only, 0), &[7], bytes.len()).submit();
    assert_bytes(&queue.contents(&read_only), &[7; 1000], "the fill");
    assert_bytes(&queue.contents(&write_only), &bytes, "the source");
}

#[test]
fn a_buffer_keeps_its_own_copy_of_the_initial_bytes() {
    let gpu = Gpu::open();
    let mut bytes = noise(100);
    let buffer = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &bytes);
    std::hint::black_box(&mut bytes).fill(0);
    assert_bytes(&gpu.queue(IN_ORDER).contents(&buffer), &noise(100), "the contents");
}

#[test]
fn a_kernel_sees_a_sub_buffer_at_its_origin_after_the_parent_is_released() {
    let gpu = Gpu::open();
    let queue = gpu.queue(IN_ORDER);
    let parent = gpu.buffer(UR_MEM_FLAG_READ_WRITE, &[0; 8192]);
    let (part, whole) = (parent.try_partition(4096, 8).unwrap(), parent.try_partition(0, 8192).unwrap());
    drop(parent);
    queue.run(&gpu.kernel("multiply_add", &[&part, &1_u32, &9_u32])).submit();
    let mut expected = [0; 8192];
    expected[4096] = 9;
    assert_bytes(&queue.contents(&whole), &expected, "the parent's bytes");
}

/// A buffer of 16 zeroed words in each place where one can live, with the memory that it uses.
fn buffers_in_every_place(gpu: &Gpu, queue: &Queue) -> [(Buffer, Memory); 3] {
    [0, UR_MEM_FLAG_ALLOC_HOST_POINTER, UR_MEM_FLAG_USE_HOST_POINTER].map(|place| {
        let memory = gpu.allocate(Kind::Pageable, 64);
        let host = if place == UR_MEM_FLAG_USE_HOST_POINTER { memory.at(0) } else { Address::NULL };
        let buffer = gpu.try_buffer(UR_MEM_FLAG_READ_WRITE | place, 64, host).unwrap();
        queue.fill_buffer((&buffer, 0), &[0], 64).event().wait();
        (buffer, memory)
    })
}

/// The first word of a mapping.
fn word(mapped: &Cell<Address>) -> &std::sync::atomic::AtomicU32 {
    // SAFETY: each caller has mapped at least a word, and is done with it before it unmaps.
    unsafe { std::sync::atomic::AtomicU32::from_ptr(mapped.get().pointer().cast()) }
}

#[test]
fn a_map_in_every_mode_waits_for_its_list_and_writes_back() {
    use std::sync::atomic::Ordering::SeqCst;
    let gpu = Gpu::open();
    let (producer, queue) = (gpu.queue(IN_ORDER), gpu.queue(OUT_OF_ORDER));
    let modes = [
        UR_MAP_FLAG_READ,
        UR_MAP_FLAG_WRITE,
        UR_MAP_FLAG_READ | UR_MAP_FLAG_WRITE,
        UR_MAP_FLAG_WRITE_INVALIDATE_REGION,
    ];
    for (place, (buffer, _memory)) in buffers_in_every_place(&gpu, &queue).iter().enumerate() {
        let cases = modes.into_iter().flat_map(|mode| [(mode, false), (mode, true)]);
        for ((mode, blocking), value) in cases.zip(1_u32..) {
            let (case, gate, mapped) = ((place, mode, blocking), gpu.gate(), Cell::new(Address::NULL));
            let produced = producer.run(&gpu.kernel("hold", &[&gate.flags(), buffer, &value])).event();
            gate.open_during(|| {
                let map = queue.map((buffer, 0), 4, mode, blocking, &mapped).after(&produced);
                if blocking {
                    map.submit()
                } else {
                    map.event().wait()
                }
                assert!(gate.is_open(), "the map did not wait: {case:?}");
            });
            if mode != UR_MAP_FLAG_WRITE_INVALIDATE_REGION {
                assert_eq!(word(&mapped).load(SeqCst), value, "{case:?}");
            }
            let expected = if mode == UR_MAP_FLAG_READ { value } else { value + 100 };
            word(&mapped).store(expected, SeqCst);
            queue.unmap(buffer, mapped.get()).event().wait();
            assert_eq!(queue.contents(buffer)[..8], [expected.to_ne_bytes(), [0; 4]].concat(), "{case:?}");
        }
    }
}

#[test]
fn several_parts_of_a_buffer_can_be_mapped_at_once() {
    let gpu = Gpu::open();
    let queue = gpu.queue(IN_ORDER);
    for (buffer, _memory) in &buffers_in_every_place(&gpu, &queue) {
        let mut expected = [0; 64];
        let mappings = [8, 32, 60].map(|offset| {
            let mapped = Cell::new(Address::NULL);
            queue.map((buffer, offset), 4, UR_MAP_FLAG_WRITE, true, &mapped).submit();
            word(&mapped).store(offset as u32, std::sync::atomic::Ordering::SeqCst);
            expected[offset] = offset as u8;
            mapped.get()
        });
        mappings.into_iter().for_each(|mapped| queue.unmap(buffer, mapped).submit());
        assert_eq!(queue.contents(buffer), expected);
        assert!(queue.unmap(buffer, mappings[0]).try_submit().is_err(), "a mapping ended twice");
    }
}

#[test]
fn a_buffer_on_the_programs_memory_is_mapped_in_that_memory() {
    let gpu = Gpu::open();
    let (queue, host) = (gpu.queue(IN_ORDER), gpu.allocate(Kind::Pageable, 64));
    host.set(0, 20);
    let buffer =
        gpu.try_buffer(UR_MEM_FLAG_READ_WRITE | UR_MEM_FLAG_USE_HOST_POINTER, 64, host.at(0)).unwrap();
    queue.run(&gpu.kernel("multiply_add", &[&buffer, &2_u32, &2_u32])).submit();
    let mapped = Cell::new(Address::NULL);
    queue.map((&buffer, 0), 64, UR_MAP_FLAG_READ, true, &mapped).submit();
    assert_eq!((mapped.get(), host.get(0)), (host.at(0), 42));
    queue.unmap(&buffer, mapped.get()).event().wait();
}
