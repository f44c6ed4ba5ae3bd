//! USM pools, and allocation in a queue's order.

use super::prelude::*;
use crate::core::memory::usm::{self, Wish};
use crate::core::memory::{HeapOptions, Pool};
use crate::hip::{Address, MemoryKind};

/// Options from a description's flags, and the limits in its chain.
fn describe<'call>(
    description: In<ur_usm_pool_desc_t>,
) -> Result<(HeapOptions, Option<&'call ur_usm_pool_limits_desc_t>)> {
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
        HeapOptions { zeroed: flags & UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK != 0, ..HeapOptions::default() },
        limits,
    ))
}

pub fn create(
    context: Handle<Context>,
    description: In<ur_usm_pool_desc_t>,
    pool: Out<Handle<Pool>>,
) -> Result {
    let (context, (mut options, limits)) = (context.shared()?, describe(description)?);
    options.largest_kept = limits.map_or(usize::MAX, |limits| limits.maxPoolableSize);
    pool.create(|| Ok(Pool::new(&context, options)))
}

/// Here libsycl's two limits are the pool's size and its release threshold, with 0 for none.
pub fn create_for_device(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_usm_pool_desc_t>,
    pool: Out<Handle<Pool>>,
) -> Result {
    let (context, device, (mut options, limits)) =
        (context.shared()?, device.device()?, describe(description)?);
    context.index_of(device)?;
    if let Some(limits) = limits {
        options.capacity = if limits.maxPoolableSize == 0 { usize::MAX } else { limits.maxPoolableSize };
        options.limit =
            if limits.minDriverAllocSize == 0 { options.limit } else { limits.minDriverAllocSize };
    }
    pool.create(|| Ok(Pool::new(&context, options)))
}

pub fn destroy(context: Handle<Context>, device: Handle<Device>, pool: Handle<Pool>) -> Result {
    context.get()?.index_of(device.device()?)?;
    pool.release().map(drop)
}

pub fn get_default(context: Handle<Context>, device: Handle<Device>, pool: Out<Handle<Pool>>) -> Result {
    pool.set(Handle::of(&Pool::default_for(&context.shared()?, device.device()?)?))
}

pub fn get_chosen(context: Handle<Context>, device: Handle<Device>, pool: Out<Handle<Pool>>) -> Result {
    pool.set(Handle::of(&Pool::chosen_for(&context.shared()?, device.device()?)?))
}

pub fn choose(context: Handle<Context>, device: Handle<Device>, pool: Handle<Pool>) -> Result {
    let _earlier = context.get()?.member(device.device()?)?.chosen_pool.lock().replace(pool.shared()?);
    Ok(())
}

pub fn trim(context: Handle<Context>, device: Handle<Device>, pool: Handle<Pool>, keep: usize) -> Result {
    context.get()?.index_of(device.device()?)?;
    let heap = &pool.get()?.heap;
    heap.trim(keep.saturating_sub(heap.with_state(|state| state.usage.used)));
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
    let (options, usage) = pool.heap.with_state(|state| (state.options, state.usage));
    match name {
        UR_USM_POOL_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_USM_POOL_INFO_CONTEXT => {
            info.give(pool.context.upgrade().as_ref().map_or(Handle::NULL, Handle::of))
        }
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => info.give(options.limit),
        UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP => {
            info.give(if options.capacity == usize::MAX { 0 } else { options.capacity })
        }
        UR_USM_POOL_INFO_RESERVED_CURRENT_EXP => info.give(usage.used + usage.cached),
        UR_USM_POOL_INFO_RESERVED_HIGH_EXP => info.give(usage.most_reserved),
        UR_USM_POOL_INFO_USED_CURRENT_EXP => info.give(usage.used),
        UR_USM_POOL_INFO_USED_HIGH_EXP => info.give(usage.most_used),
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
    pool.heap.with_state(|state| {
        match name {
            UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => state.options.limit = value,
            UR_USM_POOL_INFO_RESERVED_HIGH_EXP => {
                state.usage.most_reserved = state.usage.used + state.usage.cached
            }
            UR_USM_POOL_INFO_USED_HIGH_EXP => state.usage.most_used = state.usage.used,
            ..=UR_USM_POOL_INFO_USED_CURRENT_EXP => {
                return Err(error!(
                    UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                    "a pool's property {name:#x} cannot be set"
                ));
            }
            _ => return Err(error!(UR_RESULT_ERROR_INVALID_ENUMERATION, "a pool has no property {name:#x}")),
        }
        Ok(())
    })
}

pub fn set_threshold_2025_2(
    context: Handle<Context>,
    device: Handle<Device>,
    pool: Handle<Pool>,
    threshold: usize,
) -> Result {
    context.get()?.index_of(device.device()?)?;
    pool.get()?.heap.with_state(|state| state.options.limit = threshold);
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
    event: Out<Handle<Event>>,
) -> Result {
    let (tail, memory) = (Tail::new(queue, count, list, event)?, memory.required()?);
    check_flags(
        properties.optional().map_or(0, |properties| properties.flags),
        UR_EXP_ASYNC_USM_ALLOC_FLAGS_MASK,
    )?;
    let kind = match COMMAND {
        UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP => MemoryKind::Pinned,
        UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP => MemoryKind::Managed,
        _ => MemoryKind::Device,
    };
    tail.submit(COMMAND, |queue, request| {
        let pool = pool
            .optional()
            .map_or_else(|| Pool::chosen_for(&queue.context, queue.device), |_| pool.shared())?;
        let wish = Wish { kind, device: Some(queue.device), pool: Some(&pool), size, alignment: 0 };
        let (address, signal) = usm::allocate_in_order(queue, request, &wish)?;
        memory.set(address)?;
        Ok(signal)
    })
}

/// The memory knows its pool. With no wait list, it is freed after all of the queue's earlier commands.
pub fn free_in_order(
    queue: Handle<Queue>,
    _: Handle<Pool>,
    memory: Pointer,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    let mut tail = Tail::new(queue, count, list, event)?;
    tail.options.scope.joins = count == 0;
    tail.submit(UR_COMMAND_ENQUEUE_USM_FREE_EXP, |queue, request| {
        usm::free_in_order(queue, request, memory.address()?)
    })
}
