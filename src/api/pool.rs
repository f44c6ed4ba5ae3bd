//! USM pools, and allocation in a queue's order.

use super::enqueue::is_allowed_empty;
use super::prelude::*;
use crate::core::allocator::{PoolOptions, Usage};
use crate::core::context::Pool;
use crate::core::memory::usm::{self, AllocationRequest};
use crate::hip::{Address, MemoryKind};
use crate::settings;

/// Options from a description's flags, and the limits in its chain.
fn describe<'call>(
    description: In<'call, ur_usm_pool_desc_t>,
) -> Result<(PoolOptions, Option<&'call ur_usm_pool_limits_desc_t>)> {
    let flags = check_flags(description.get()?.flags, UR_USM_POOL_FLAGS_MASK)?;
    // SAFETY: the struct has a chain, and those are the types' structs.
    let (limits, buffer) = unsafe {
        (
            description.extension(UR_STRUCTURE_TYPE_USM_POOL_LIMITS_DESC),
            description.extension::<ur_usm_pool_buffer_desc_t>(UR_STRUCTURE_TYPE_USM_POOL_BUFFER_DESC),
        )
    };
    ensure!(
        buffer.is_none(),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "a pool cannot be made from the application's memory"
    );
    Ok((
        PoolOptions { zeroed: flags & UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK != 0, ..PoolOptions::default() },
        limits,
    ))
}

pub fn create(
    context: Handle<Context>,
    description: In<ur_usm_pool_desc_t>,
    pool: Out<RawHandle<Pool>>,
) -> Result {
    let (context, (mut options, limits)) = (context.shared()?, describe(description)?);
    options.largest_kept = limits.map_or(usize::MAX, |limits| limits.maxPoolableSize);
    pool.create(|| Pool::new(&context, options))
}

/// Here libsycl's two limits are the pool's size and its release threshold, with 0 for none.
pub fn create_for_device(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_usm_pool_desc_t>,
    pool: Out<RawHandle<Pool>>,
) -> Result {
    let (context, device, (mut options, limits)) =
        (context.shared()?, device.device()?, describe(description)?);
    context.index_of(device)?;
    if let Some(limits) = limits {
        options.capacity = if limits.maxPoolableSize == 0 { usize::MAX } else { limits.maxPoolableSize };
        options.limit = Some(limits.minDriverAllocSize).filter(|limit| *limit > 0);
    }
    pool.create(|| Pool::new(&context, options))
}

pub fn destroy(context: Handle<Context>, device: Handle<Device>, pool: Handle<Pool>) -> Result {
    context.get()?.index_of(device.device()?)?;
    super::handle::release(pool)
}

pub fn get_default(context: Handle<Context>, device: Handle<Device>, pool: Out<RawHandle<Pool>>) -> Result {
    pool.set(RawHandle::of(&Pool::default_for(&context.shared()?, device.device()?)?))
}

pub fn get_chosen(context: Handle<Context>, device: Handle<Device>, pool: Out<RawHandle<Pool>>) -> Result {
    pool.set(RawHandle::of(&Pool::chosen_for(&context.shared()?, device.device()?)?))
}

pub fn choose(context: Handle<Context>, device: Handle<Device>, pool: Handle<Pool>) -> Result {
    let _earlier = context.get()?.member(device.device()?)?.chosen_pool.lock().replace(pool.shared()?);
    Ok(())
}

pub fn trim(context: Handle<Context>, device: Handle<Device>, pool: Handle<Pool>, keep: usize) -> Result {
    context.get()?.index_of(device.device()?)?;
    pool.get()?.heap.trim(keep);
    Ok(())
}

pub fn get_info(
    pool: Handle<Pool>,
    name: ur_usm_pool_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    pool.get()?;
    answer(pool, name, Info::new(room, value, size)?)
}

pub fn get_info_without_size(
    pool: Handle<Pool>,
    name: ur_usm_pool_info_t,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    pool.get()?;
    answer(pool, name, Info::without_size(value, size)?)
}

fn answer(handle: Handle<Pool>, name: ur_usm_pool_info_t, info: Info) -> Result {
    let pool = handle.get()?;
    let (options, total) = (pool.heap.options(), |read: fn(&mut Usage) -> usize| pool.heap.total(read));
    match name {
        UR_USM_POOL_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_USM_POOL_INFO_CONTEXT => {
            info.give(pool.context.upgrade().as_ref().map_or(RawHandle::NULL, RawHandle::of))
        }
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => {
            info.give(options.limit.unwrap_or(settings::get().cache_bytes))
        }
        UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP => {
            info.give(if options.capacity == usize::MAX { 0 } else { options.capacity })
        }
        UR_USM_POOL_INFO_RESERVED_CURRENT_EXP => info.give(total(|usage| usage.reserved)),
        UR_USM_POOL_INFO_RESERVED_HIGH_EXP => info.give(total(|usage| usage.most_reserved)),
        UR_USM_POOL_INFO_USED_CURRENT_EXP => info.give(total(|usage| usage.used)),
        UR_USM_POOL_INFO_USED_HIGH_EXP => info.give(total(|usage| usage.most_used)),
        _ => info.unknown(name),
    }
}

/// A high-water mark can only be reset, whatever value is given.
pub fn set_info(pool: Handle<Pool>, name: ur_usm_pool_info_t, value: In<usize>, size: usize) -> Result {
    let (pool, _) = (pool.get()?, value.get()?);
    ensure!(
        size == size_of::<usize>(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "a pool's setting is a size_t, not {size} bytes"
    );
    let value = *value.get()?;
    match name {
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => pool.heap.set_limit(value),
        UR_USM_POOL_INFO_RESERVED_HIGH_EXP => {
            _ = pool.heap.total(|usage| std::mem::replace(&mut usage.most_reserved, usage.reserved))
        }
        UR_USM_POOL_INFO_USED_HIGH_EXP => {
            _ = pool.heap.total(|usage| std::mem::replace(&mut usage.most_used, usage.used))
        }
        ..=UR_USM_POOL_INFO_USED_CURRENT_EXP => {
            return Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                "a pool's property {name:#x} cannot be set"
            ));
        }
        _ => return Err(error!(UR_RESULT_ERROR_INVALID_ENUMERATION, "a pool has no property {name:#x}")),
    }
    Ok(())
}

pub fn set_threshold_2025_2(
    context: Handle<Context>,
    device: Handle<Device>,
    pool: Handle<Pool>,
    threshold: usize,
) -> Result {
    context.get()?.index_of(device.device()?)?;
    pool.get()?.heap.set_limit(threshold);
    Ok(())
}

pub fn allocate_in_order<const COMMAND: ur_command_t>(
    queue: Handle<Queue>,
    pool: Handle<Pool>,
    size: usize,
    properties: In<ur_exp_async_usm_alloc_properties_t>,
    count: u32,
    list: WaitList,
    memory: Out<Address>,
    event: Out<RawHandle<Event>>,
) -> Result {
    let (args, memory) = (EnqueueArgs::new(queue, count, list, event)?, memory.required()?);
    check_flags(
        properties.optional().map_or(0, |properties| properties.flags),
        UR_EXP_ASYNC_USM_ALLOC_FLAGS_MASK,
    )?;
    let kind = match COMMAND {
        UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP => MemoryKind::Pinned,
        UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP => MemoryKind::Managed,
        _ => MemoryKind::Device,
    };
    args.submit(COMMAND, |queue, request| {
        if is_allowed_empty(&[size]) {
            memory.set(0)?;
            return queue.mark(request);
        }
        let pool = pool
            .optional()
            .map_or_else(|| Pool::chosen_for(&queue.context, queue.device), |_| pool.shared())?;
        let wanted =
            AllocationRequest { kind, device: Some(queue.device), pool: Some(&pool), size, alignment: 0 };
        let (address, completion) = usm::allocate_in_order(queue, request, &wanted)?;
        memory.set(address)?;
        Ok(completion)
    })
}

/// The memory knows its pool. With no wait list, it is freed after all of the queue's earlier commands.
pub fn free_in_order(
    queue: Handle<Queue>,
    _: Handle<Pool>,
    memory: Pointer,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let args = EnqueueArgs::new(queue, count, list, event)?.after_list_or_all();
    args.submit(UR_COMMAND_ENQUEUE_USM_FREE_EXP, |queue, request| {
        // An allocation of no bytes gave a null pointer.
        if memory.is_null() && is_allowed_empty(&[0]) {
            return queue.mark(request);
        }
        usm::free_in_order(queue, request, memory.address()?)
    })
}
