//! USM allocation: alignment, queries, pools, the cache, and virtual memory.

use std::ffi::c_void;

use crate::prelude::*;

fn allocation_info<T: Copy>(gpu: &Gpu, address: Address, name: ur_usm_alloc_info_t) -> T {
    info!(urUSMGetMemAllocInfo(gpu.context.0, address.pointer(), name))
}

fn pool_description(flags: ur_usm_pool_flags_t) -> ur_usm_pool_desc_t {
    ur_usm_pool_desc_t { stype: UR_STRUCTURE_TYPE_USM_POOL_DESC, flags, ..Default::default() }
}

#[test]
fn an_allocation_has_the_alignment_that_was_asked_for() {
    let gpu = Gpu::open();
    for kind in Kind::USM {
        // Held together, so that no lucky address serves twice.
        let blocks: Vec<_> = (0..=22)
            .map(|power| (1 << power, gpu.try_allocate(kind, 100, 1 << power, None).unwrap()))
            .collect();
        for (alignment, memory) in &blocks {
            assert_eq!(memory.at(0).0 % alignment, 0, "{kind:?}");
            assert_eq!(
                allocation_info::<Address>(&gpu, memory.at(99), UR_USM_ALLOC_INFO_BASE_PTR),
                memory.at(0)
            );
        }
    }
}

#[test]
fn queries_take_interior_pointers_and_know_foreign_ones() {
    let gpu = Gpu::open();
    for (kind, expected) in
        Kind::USM.into_iter().zip([UR_USM_TYPE_DEVICE, UR_USM_TYPE_HOST, UR_USM_TYPE_SHARED])
    {
        let memory = gpu.allocate(kind, 1001);
        for address in [0, 1, 1000].map(|offset| memory.at(offset)) {
            assert_eq!(allocation_info::<ur_usm_type_t>(&gpu, address, UR_USM_ALLOC_INFO_TYPE), expected);
            assert_eq!(allocation_info::<Address>(&gpu, address, UR_USM_ALLOC_INFO_BASE_PTR), memory.at(0));
            assert_eq!(allocation_info::<usize>(&gpu, address, UR_USM_ALLOC_INFO_SIZE), 1001);
            if kind != Kind::Pinned {
                assert_eq!(
                    allocation_info::<ur_device_handle_t>(&gpu, address, UR_USM_ALLOC_INFO_DEVICE),
                    gpu.device
                );
            }
        }
    }
    let pageable = gpu.allocate(Kind::Pageable, 8);
    assert_eq!(
        allocation_info::<ur_usm_type_t>(&gpu, pageable.at(0), UR_USM_ALLOC_INFO_TYPE),
        UR_USM_TYPE_UNKNOWN
    );
}

/// MPI and ROCm's libraries ask the driver about the pointers that they are given.
#[test]
fn device_memory_is_a_whole_allocation_of_the_drivers() {
    let gpu = Gpu::open();
    let driver = native::Driver::open(&gpu);
    for memory in [1, 1, 100, 5000, 1 << 20].map(|size| gpu.allocate(Kind::Device, size)) {
        assert_eq!(driver.allocation(memory.at(0)).0, memory.at(0));
    }
}

#[test]
fn freed_memory_is_not_reused_under_work_that_still_uses_it() {
    let gpu = Gpu::open();
    let (user, other) = (gpu.queue(IN_ORDER), gpu.queue(IN_ORDER));
    for kind in Kind::USM {
        let (first, gate) = (gpu.allocate(kind, 4096), gpu.gate());
        user.run(&gate.write(first.cell(0), 1)).submit();
        let second = gate.open_during(|| {
            drop(first);
            let second = gpu.allocate(kind, 4096);
            other.fill_words(second.at(0), 2, 1024).event().wait();
            second
        });
        user.finish();
        assert_eq!(gpu.download_words(&second), [2; 1024], "{kind:?}");
    }
}

#[test]
fn freed_memory_is_not_reused_under_work_on_an_exported_stream() {
    let gpu = Gpu::open();
    let (driver, queue, other) = (native::Driver::open(&gpu), gpu.queue(IN_ORDER), gpu.queue(IN_ORDER));
    let hold = driver.function(driver.module(&gpu), "hold");
    let (first, gate) = (gpu.allocate(Kind::Device, 4096), gpu.gate());
    driver.run(queue.stream(), hold, [gate.flags().0, first.cell(0).0, 1]);
    let second = gate.open_during(|| {
        drop(first);
        let second = gpu.allocate(Kind::Device, 4096);
        other.fill_words(second.at(0), 2, 1024).event().wait();
        second
    });
    queue.finish();
    assert_eq!(gpu.download_words(&second), [2; 1024]);
}

#[test]
fn a_pool_owns_its_allocations_and_can_zero_them() {
    let gpu = Gpu::open();
    let mut description = pool_description(UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK);
    let (pool, queue) =
        (make!(urUSMPoolCreate(gpu.context.0, &mut description)).map(Pool).unwrap(), gpu.queue(IN_ORDER));
    for kind in Kind::USM.into_iter().cycle().take(6) {
        let memory = gpu.try_allocate(kind, 400, 0, Some(&pool)).unwrap();
        assert_eq!(
            allocation_info::<ur_usm_pool_handle_t>(&gpu, memory.at(8), UR_USM_ALLOC_INFO_POOL),
            pool.0
        );
        assert_eq!(gpu.download_words(&memory), [0; 100], "{kind:?}");
        queue.fill_words(memory.at(0), 7, 100).event().wait();
    }
}

pub fn allocate_in_order(queue: &Queue, pool: ur_usm_pool_handle_t, size: usize) -> Address {
    let mut start = null_mut();
    ur!(urEnqueueUSMDeviceAllocExp(queue.0, pool, size, null(), 0, null(), &mut start, null_mut())).unwrap();
    Address(start as usize)
}

pub fn free_in_order(queue: &Queue, pool: ur_usm_pool_handle_t, start: Address) -> Command<'_> {
    command!(urEnqueueUSMFreeExp(queue.0, pool, start.pointer()))
}

#[test]
fn a_free_in_queue_order_returns_at_once_and_keeps_the_memory_from_other_queues() {
    let gpu = Gpu::open();
    let (user, other, result) = (gpu.queue(IN_ORDER), gpu.queue(IN_ORDER), gpu.cells(2));
    let (first, gate) = (allocate_in_order(&user, null_mut(), 4096), gpu.gate());
    user.run(&gate.write(first, 1)).submit();
    user.copy(result.cell(0), first, 4).submit();
    let freed = free_in_order(&user, null_mut(), first).event();
    assert!(!freed.is_complete());
    let second = gate.open_during(|| {
        let second = allocate_in_order(&other, null_mut(), 4096);
        other.fill_words(second, 2, 1024).event().wait();
        second
    });
    freed.wait();
    other.copy(result.cell(1), second, 4).submit();
    free_in_order(&other, null_mut(), second).event().wait();
    assert_eq!(gpu.download_words(&result), [1, 2]);
}

#[test]
fn a_pool_for_ordered_allocations_counts_what_is_in_use() {
    let gpu = Gpu::open();
    let mut description = pool_description(UR_USM_POOL_FLAG_USE_NATIVE_MEMORY_POOL_EXP);
    let pool = make!(urUSMPoolCreateExp(gpu.context.0, gpu.device, &mut description)).unwrap();
    let bytes =
        |name| -> u64 { query(|_, value, written| ur!(urUSMPoolGetInfoExp(pool, name, value, written))) };
    let queue = gpu.queue(IN_ORDER);
    let block = allocate_in_order(&queue, pool, 1 << 20);
    queue.finish();
    assert_eq!(bytes(UR_USM_POOL_INFO_USED_CURRENT_EXP), 1 << 20);
    assert!(bytes(UR_USM_POOL_INFO_RESERVED_CURRENT_EXP) >= 1 << 20);
    free_in_order(&queue, pool, block).submit();
    queue.finish();
    ur!(urUSMPoolTrimToExp(gpu.context.0, gpu.device, pool, 0)).unwrap();
    let names = [
        UR_USM_POOL_INFO_USED_CURRENT_EXP,
        UR_USM_POOL_INFO_RESERVED_CURRENT_EXP,
        UR_USM_POOL_INFO_USED_HIGH_EXP,
    ];
    assert_eq!(names.map(bytes), [0, 0, 1 << 20]);
    ur!(urUSMPoolDestroyExp(gpu.context.0, gpu.device, pool)).unwrap();
}

#[test]
fn prefetch_and_advice_leave_the_data_alone() {
    let gpu = Gpu::open();
    let (queue, bytes) = (gpu.queue(IN_ORDER), noise(10_000));
    for kind in Kind::USM {
        let memory = gpu.upload(kind, &bytes);
        for advice in (0..17).map(|bit| 1 << bit) {
            make!(urEnqueueUSMAdvise(queue.0, memory.at(100).pointer(), 5000, advice))
                .map(Event)
                .unwrap()
                .wait();
        }
        queue.prefetch(memory.at(100), 9900).event().wait();
        assert_bytes(&gpu.download(&memory), &bytes, kind);
    }
}

/// Reserves three pages, and maps one and then two.
pub fn grow(gpu: &Gpu, before_second: impl FnOnce(usize, usize)) -> (Address, usize) {
    let context = gpu.context.0;
    let page: usize = info!(urVirtualMemGranularityGetInfo(
        context,
        gpu.device,
        1,
        UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM
    ));
    let reserved: *mut c_void = make!(urVirtualMemReserve(context, null(), 3 * page)).unwrap();
    let map = |offset, size| {
        let physical = make!(urPhysicalMemCreate(context, gpu.device, size, null())).unwrap();
        let start = reserved.wrapping_byte_add(offset);
        ur!(urVirtualMemMap(context, start, size, physical, 0, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE))
            .unwrap();
    };
    map(0, page);
    before_second(reserved as usize, 3 * page);
    map(page, 2 * page);
    (Address(reserved as usize), 3 * page)
}

#[test]
fn fills_and_copies_cross_from_one_mapping_to_the_next() {
    let gpu = Gpu::open();
    let (queue, (start, size)) = (gpu.queue(IN_ORDER), grow(&gpu, |_, _| ()));
    let across = Address(start.0 + size / 3 - 128);
    for (kind, in_graph) in Kind::ALL.into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let (mut expected, graph) = (noise(512), gpu.try_graph(true, false).unwrap());
        let [source, result] = [&expected, &vec![0; 512]].map(|bytes| gpu.upload(kind, bytes));
        let middle = Address(across.0 + 64);
        if in_graph {
            graph.copy(across, source.at(0), 512, &[]).unwrap();
            graph.fill(middle, &[1, 2, 3, 4], 128, &[]).unwrap();
            graph.copy(result.at(0), across, 512, &[]).unwrap();
            graph.try_finalize().unwrap();
            queue.replay(&graph).submit();
        } else {
            queue.copy(across, source.at(0), 512).submit();
            queue.fill(middle, &[1, 2, 3, 4], 128).submit();
            queue.copy(result.at(0), across, 512).submit();
            queue.copy_2d((result.at(0), 128), (across, 128), [96, 4]).submit();
        }
        queue.finish();
        expected[64..192].copy_from_slice(&[1, 2, 3, 4].repeat(32));
        assert_bytes(&gpu.download(&result), &expected, (kind, in_graph));
    }
}

#[test]
fn physical_memory_keeps_its_bytes_when_it_is_mapped_elsewhere() {
    let gpu = Gpu::open();
    let (context, queue, result) = (gpu.context.0, gpu.queue(IN_ORDER), gpu.cells(1));
    assert!(gpu.supports(UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT));
    let page: usize = info!(urVirtualMemGranularityGetInfo(
        context,
        gpu.device,
        1,
        UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM
    ));
    let reserved: *mut c_void = make!(urVirtualMemReserve(context, null(), 2 * page)).unwrap();
    let physical = make!(urPhysicalMemCreate(context, gpu.device, page, null())).unwrap();
    for (index, start) in [0, page].map(|offset| Address(reserved as usize + offset)).into_iter().enumerate()
    {
        ur!(urVirtualMemMap(
            context,
            start.pointer(),
            page,
            physical,
            0,
            UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE
        ))
        .unwrap();
        let access: u32 =
            info!(urVirtualMemGetInfo(context, start.pointer(), page, UR_VIRTUAL_MEM_INFO_ACCESS_MODE));
        assert_eq!(access, UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE);
        queue.run(&gpu.multiply_add(start, 10 * index as u32, 4)).submit();
        queue.blocking_copy(result.at(0), start, 4).submit();
        ur!(urVirtualMemUnmap(context, start.pointer(), page)).unwrap();
    }
    assert_eq!(result.get(0), 44);
    ur!(urPhysicalMemRelease(physical)).unwrap();
    ur!(urVirtualMemFree(context, reserved, 2 * page)).unwrap();
}

mod on_virtual_gpu {
    use super::*;

    const MIB: usize = 1 << 20;
    const OUT_OF_MEMORY: i32 = 2;

    fn with_cache(megabytes: &str, test: impl FnOnce(&Gpu)) {
        Run::new().spied().env("URHIP_CACHE_MB", megabytes).isolated(|| {
            spy::start();
            test(&Gpu::open());
        });
    }

    fn blocks_alive() -> isize {
        spy::counts().alive()[2]
    }

    #[test]
    fn the_cache_serves_repeated_allocations_and_stays_within_its_bound() {
        with_cache("8", |gpu| {
            let calls = spy::during(|| (0..100).for_each(|_| drop(gpu.allocate(Kind::Device, MIB))));
            assert_eq!((calls.of("hipMalloc"), calls.of("hipFree")), (1, 0));
            drop([(); 20].map(|()| gpu.allocate(Kind::Device, MIB)));
            assert!((1..=8).contains(&blocks_alive()), "{:?}", spy::counts());
        });
    }

    #[test]
    fn the_cache_can_be_turned_off() {
        with_cache("0", |gpu| {
            let calls = spy::during(|| (0..10).for_each(|_| drop(gpu.allocate(Kind::Device, MIB))));
            assert_eq!((calls.of("hipMalloc"), calls.of("hipFree")), (10, 10));
        });
    }

    #[test]
    fn the_cache_gives_way_before_an_allocation_fails() {
        with_cache("64", |gpu| {
            drop([(); 4].map(|()| gpu.allocate(Kind::Device, MIB)));
            assert_eq!(blocks_alive(), 4);
            // The device is full for as long as it holds any block.
            spy::intercept(|call| (call.name == "hipMalloc" && blocks_alive() > 0).then_some(OUT_OF_MEMORY));
            let _large = gpu.allocate(Kind::Device, 16 * MIB);
            assert_refused(
                gpu.try_allocate(Kind::Device, MIB, 0, None),
                UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            );
        });
    }

    #[test]
    fn a_reused_block_has_lost_its_advice() {
        const READ_MOSTLY: usize = 1;
        with_cache("64", |gpu| {
            let (queue, driver) = (gpu.queue(IN_ORDER), native::Driver::open(gpu));
            let is_read_mostly = |memory: &Memory| {
                driver.named("hipMemRangeGetAttribute").make(&[4, READ_MOSTLY, memory.at(0).0, MIB]) != 0
            };
            let first = gpu.allocate(Kind::Shared, MIB);
            ur!(urEnqueueUSMAdvise(
                queue.0,
                first.at(0).pointer(),
                MIB,
                UR_USM_ADVICE_FLAG_SET_READ_MOSTLY,
                null_mut()
            ))
            .unwrap();
            queue.finish();
            assert!(is_read_mostly(&first));
            drop(first);
            assert!(!is_read_mostly(&gpu.allocate(Kind::Shared, MIB)));
        });
    }
}
