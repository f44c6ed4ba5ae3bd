//! Unified shared memory, and the commands on it.

use super::enqueue::unless_empty;
use super::layout::Release;
use super::math;
use super::prelude::*;
use crate::core::context::Pool;
use crate::core::device::DeviceRef;
use crate::core::enqueue::Advice;
use crate::core::memory::Work;
use crate::core::memory::usm::{self, AllocationRequest};
use crate::core::operation::Operation;
use crate::hip::{Address, MemoryKind};

/// Rows of a pitched allocation start at multiples of this, which suits every GPU's textures.
const PITCH_ALIGNMENT: usize = 512;

fn allocate(
    context: Handle<Context>,
    kind: MemoryKind,
    device: Option<DeviceRef>,
    description: In<ur_usm_desc_t>,
    pool: Handle<Pool>,
    size: usize,
    memory: Out<Address>,
) -> Result {
    let (context, memory, pool) =
        (context.get()?, memory.required()?, pool.optional().map(|_| pool.shared()).transpose()?);
    // A library that was opened after its queue was made may call oneMKL next.
    math::bind_imports();
    let (hints, alignment) =
        description.optional().map_or((0, 0), |description| (description.hints, description.align as usize));
    check_flags(hints, UR_USM_ADVICE_FLAGS_MASK)?;
    let span = usm::allocate(
        context,
        &AllocationRequest { kind, device, pool: pool.as_ref(), size, alignment },
        None,
    )?;
    if let Some(device) = device.filter(|_| hints & !UR_USM_ADVICE_FLAG_DEFAULT != 0) {
        // They are only hints, and the memory is good without them.
        let _ = usm::advise(device, span, size, hints);
    }
    memory.set(span.address())
}

pub fn allocate_host(
    context: Handle<Context>,
    description: In<ur_usm_desc_t>,
    pool: Handle<Pool>,
    size: usize,
    memory: Out<Address>,
) -> Result {
    allocate(context, MemoryKind::Pinned, None, description, pool, size, memory)
}

pub fn allocate_device(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_usm_desc_t>,
    pool: Handle<Pool>,
    size: usize,
    memory: Out<Address>,
) -> Result {
    allocate(context, MemoryKind::Device, Some(device.device()?), description, pool, size, memory)
}

pub fn allocate_shared(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_usm_desc_t>,
    pool: Handle<Pool>,
    size: usize,
    memory: Out<Address>,
) -> Result {
    allocate(context, MemoryKind::Managed, Some(device.device()?), description, pool, size, memory)
}

pub fn allocate_pitched(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_usm_desc_t>,
    pool: Handle<Pool>,
    width: usize,
    height: usize,
    _element_size: usize,
    memory: Out<Address>,
    pitch: Out<usize>,
) -> Result {
    let (_, _, pitch) = (context.get()?, device.get()?, pitch.required()?);
    let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).unwrap_or(usize::MAX);
    allocate_device(context, device, description, pool, row.saturating_mul(height.max(1)), memory)?;
    pitch.set(row)
}

pub fn free(context: Handle<Context>, memory: Pointer) -> Result {
    usm::free(context.get()?, memory.address()?)
}

pub fn get_info(
    context: Handle<Context>,
    memory: Pointer,
    name: ur_usm_alloc_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (context, address, info) = (context.get()?, memory.address()?, Info::new(room, value, size)?);
    // dpnp asks this before every kernel, and may have been imported after its queue was made.
    super::libsycl::adopt_libraries();
    math::bind_imports();
    let found = usm::find(address)?;
    let device =
        || found.device.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "{address:#x} is not USM"));
    let range = || found.range.clone().map_or_else(|| device()?.gpu.allocation_around(address), Ok);
    match name {
        UR_USM_ALLOC_INFO_TYPE => info.give(match found.kind {
            MemoryKind::Pinned => UR_USM_TYPE_HOST,
            _ if found.device.is_none_or(|device| context.index_of(device).is_err()) => UR_USM_TYPE_UNKNOWN,
            MemoryKind::Managed => UR_USM_TYPE_SHARED,
            _ => UR_USM_TYPE_DEVICE,
        }),
        UR_USM_ALLOC_INFO_BASE_PTR => info.give(range()?.start),
        UR_USM_ALLOC_INFO_SIZE => info.give(range()?.len()),
        UR_USM_ALLOC_INFO_DEVICE => info.give(RawHandle::of(device()?)),
        UR_USM_ALLOC_INFO_POOL => info.give(
            found
                .pool
                .as_ref()
                .and_then(|pool| pool.upgrade::<Pool>())
                .as_ref()
                .map_or(RawHandle::NULL, RawHandle::of),
        ),
        _ => info.unknown(name),
    }
}

pub fn pin(context: Handle<Context>, memory: Pointer, size: usize) -> Result {
    let (context, address) = (context.get()?, memory.address()?);
    let end = address.checked_add(size).filter(|_| size > 0);
    end.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_VALUE, "cannot pin {size} bytes at {address:#x}"))?;
    let device = context.host_member().device;
    device.reclaiming(|| device.gpu.pin(memory.span(size)?))
}

/// This one also promises that kernels can use the memory.
pub fn pin_with_properties(context: Handle<Context>, memory: Pointer, size: usize, _: In<c_void>) -> Result {
    pin(context, memory, size)?;
    if usm::find(memory.address()?)?.kind == MemoryKind::Pageable {
        context.get()?.host_member().device.gpu.unpin(memory.span(size)?)?;
        return Err(error!(
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the driver gives registered memory another address on the GPU"
        ));
    }
    Ok(())
}

pub fn unpin(context: Handle<Context>, memory: Pointer) -> Result {
    let (context, span) = (context.get()?, memory.open_span()?);
    context.fences()?.wait()?;
    context.host_member().device.gpu.unpin(span)
}

pub fn copy_now(context: Handle<Context>, to: Pointer, from: Pointer, size: usize) -> Result {
    let (context, work) = (context.get()?, copy_work(to, from, size)?);
    let owner = [to, from].iter().find_map(|side| {
        usm::find(side.address().ok()?).ok().filter(|found| found.kind == MemoryKind::Device)?.device
    });
    owner.unwrap_or(context.host_member().device).run_now(|stream| work.operation.issue(stream))
}

pub fn copy_work(to: Pointer, from: Pointer, size: usize) -> Result<Work> {
    if to.address().is_ok_and(math::is_marker) {
        return math::take_job(from.address()?).map(Work::from);
    }
    unless_empty(&[size], || usm::copy((to.span(size)?, size), (from.span(size)?, size), [size, 1]))
}

pub fn fill_work(memory: Pointer, pattern: In<u8>, period: usize, size: usize) -> Result<Work> {
    unless_empty(&[size], || usm::fill(memory.span(size)?, size, [size, 1], pattern.bytes(period)?))
}

pub fn prefetch_work(
    device: DeviceRef,
    memory: Pointer,
    size: usize,
    flags: ur_usm_migration_flags_t,
) -> Result<Work> {
    let to_host =
        if Release::served() >= Release::V2026_0 { UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST } else { 0 };
    let flags = check_flags(flags, UR_USM_MIGRATION_FLAGS_MASK & !to_host)?;
    unless_empty(&[size], || usm::prefetch(device, memory.span(size)?, size, flags & to_host != 0))
}

/// Advice takes effect at once, and its command only takes a place in the order.
pub fn advise_work(
    device: DeviceRef,
    memory: Pointer,
    size: usize,
    advice: ur_usm_advice_flags_t,
) -> Result<Work> {
    unless_empty(&[size], || {
        usm::advise(device, memory.span(size)?, size, check_flags(advice, UR_USM_ADVICE_FLAGS_MASK)?)?;
        Ok(Operation::Nothing.into())
    })
}

pub fn copy(
    queue: Handle<Queue>,
    blocking: bool,
    to: Pointer,
    from: Pointer,
    size: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let kind = if to.address().is_ok_and(math::is_marker) {
        UR_COMMAND_ENQUEUE_NATIVE_EXP
    } else {
        UR_COMMAND_USM_MEMCPY
    };
    EnqueueArgs::new(queue, count, list, event)?
        .blocking(blocking)
        .enqueue(kind, |_| copy_work(to, from, size))
}

pub fn copy_2d(
    queue: Handle<Queue>,
    blocking: bool,
    to: Pointer,
    to_pitch: usize,
    from: Pointer,
    from_pitch: usize,
    width: usize,
    height: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.blocking(blocking).enqueue(UR_COMMAND_USM_MEMCPY_2D, |_| {
        unless_empty(&[width, height], || {
            let (to, from) = ((to.open_span()?, to_pitch), (from.open_span()?, from_pitch));
            // The spec refuses a zero height or pitch, but not a zero width.
            if width == 0 && ![height, to_pitch, from_pitch].contains(&0) {
                return Ok(Operation::Nothing.into());
            }
            usm::copy(to, from, [width, height])
        })
    })
}

pub fn fill(
    queue: Handle<Queue>,
    memory: Pointer,
    period: usize,
    pattern: In<u8>,
    size: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?
        .enqueue(UR_COMMAND_USM_FILL, |_| fill_work(memory, pattern, period, size))
}

pub fn fill_2d(
    queue: Handle<Queue>,
    memory: Pointer,
    pitch: usize,
    period: usize,
    pattern: In<u8>,
    width: usize,
    height: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.enqueue(UR_COMMAND_USM_FILL_2D, |_| {
        unless_empty(&[width, height], || {
            usm::fill(memory.open_span()?, pitch, [width, height], pattern.bytes(period)?)
        })
    })
}

pub fn prefetch(
    queue: Handle<Queue>,
    memory: Pointer,
    size: usize,
    flags: ur_usm_migration_flags_t,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?
        .enqueue(UR_COMMAND_USM_PREFETCH, |device| prefetch_work(device, memory, size, flags))
}

pub fn advise(
    queue: Handle<Queue>,
    memory: Pointer,
    size: usize,
    advice: ur_usm_advice_flags_t,
    event: Out<RawHandle<Event>>,
) -> Result {
    let args = EnqueueArgs::new(queue, 0, WaitList::NULL, event)?.after_list_or_all();
    advise_work(args.queue.device, memory, size, advice)?;
    args.run(UR_COMMAND_USM_ADVISE, Advice)
}
