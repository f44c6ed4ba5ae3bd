//! Buffers, and the commands on them.

use super::enqueue::unless_empty;
use super::prelude::*;
use crate::core::device::DeviceRef;
use crate::core::memory::Work;
use crate::core::memory::{Contents, Mem, Rectangle};
use crate::hip::{Address, Allocation};

pub fn origin_of(origin: ur_rect_offset_t) -> [usize; 3] {
    [origin.x, origin.y, origin.z].map(|part| part as usize)
}

pub fn extent_of(region: ur_rect_region_t) -> [usize; 3] {
    [region.width, region.height, region.depth].map(|part| part as usize)
}

fn rectangle<T>(&(_, origin, pitch): &Placed<T>, region: ur_rect_region_t) -> Result<Rectangle> {
    Rectangle::new(origin_of(origin), extent_of(region), pitch)
}

/// Checks that there is host memory exactly when the flags say to start from it.
pub fn check_host(flags: ur_mem_flags_t, host: In<u8>) -> Result {
    let wanted = check_flags(flags, UR_MEM_FLAGS_MASK)?
        & (UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER)
        != 0;
    ensure!(
        wanted != host.is_null(),
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        "a host pointer goes with, and only with, a flag to use or copy it"
    );
    Ok(())
}

pub fn create(
    context: Handle<Context>,
    flags: ur_mem_flags_t,
    size: usize,
    properties: In<ur_buffer_properties_t>,
    buffer: Out<RawHandle<Mem>>,
) -> Result {
    let context = context.shared()?;
    // SAFETY: the properties' pointer is to the buffer's first contents.
    let host = properties.optional().map_or(In::NULL, |properties| unsafe { In::within(properties.pHost) });
    buffer.create(|| {
        check_host(flags, host)?;
        let contents = match flags & UR_MEM_FLAG_USE_HOST_POINTER {
            _ if host.is_null() => None,
            0 => Some(Contents::Copied(host.bytes(size)?, Rectangle::flat(0, size)?)),
            _ => Some(Contents::Lent(host.as_pointer().span(size)?)),
        };
        Mem::buffer(context, flags, size, contents)
    })
}

pub fn partition(
    buffer: Handle<Mem>,
    flags: ur_mem_flags_t,
    kind: ur_buffer_create_type_t,
    region: In<ur_buffer_region_t>,
    part: Out<RawHandle<Mem>>,
) -> Result {
    let (buffer, region, flags) = (buffer.get()?, region.get()?, check_flags(flags, UR_MEM_FLAGS_MASK)?);
    ensure!(
        kind == UR_BUFFER_CREATE_TYPE_REGION,
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "there is no way {kind} to divide a buffer"
    );
    part.create(|| buffer.part(flags, region.origin, region.size))
}

pub fn get_info(
    handle: Handle<Mem>,
    name: ur_mem_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (mem, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_MEM_INFO_SIZE => info.give(mem.size),
        UR_MEM_INFO_CONTEXT => info.give(RawHandle::of(&mem.storage.context)),
        UR_MEM_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        _ => info.unknown(name),
    }
}

pub fn get_native(mem: Handle<Mem>, device: Handle<Device>, native: Out<usize>) -> Result {
    let (mem, native) = (mem.get()?, native.required()?);
    let device = device
        .optional()
        .map_or_else(|| Ok(mem.storage.context.host_member().device), |_| device.device())?;
    native.set(mem.storage.export(device)? + mem.offset)
}

pub fn from_native(
    native: Pointer,
    context: Handle<Context>,
    properties: In<ur_mem_native_properties_t>,
    buffer: Out<RawHandle<Mem>>,
) -> Result {
    let (context, owned) =
        (context.shared()?, properties.optional().is_some_and(|properties| properties.isNativeHandleOwned));
    // SAFETY: the application says that the allocation is now the buffer's.
    let adopt = owned.then_some(|gpu, kind, span| unsafe { Allocation::adopt(gpu, kind, span) });
    buffer.create(|| {
        Mem::imported(
            context,
            native.open_span().map_err(|cause| cause.with_code(UR_RESULT_ERROR_INVALID_MEM_OBJECT))?,
            adopt,
        )
    })
}

/// Something, with an origin in it and its row and slice pitches.
type Placed<T> = (T, ur_rect_offset_t, [usize; 2]);

pub fn transfer_work(
    command: ur_command_t,
    device: DeviceRef,
    buffer: Handle<Mem>,
    offset: usize,
    size: usize,
    host: Pointer,
) -> Result<Work> {
    let transfer = if command == UR_COMMAND_MEM_BUFFER_READ { Mem::read } else { Mem::write };
    let buffer = buffer.get()?;
    unless_empty(&[size], || {
        transfer(
            buffer,
            device,
            &Rectangle::flat(offset, size)?,
            host.span(size)?,
            &Rectangle::flat(0, size)?,
        )
    })
}

pub fn rectangle_work(
    command: ur_command_t,
    device: DeviceRef,
    region: ur_rect_region_t,
    buffer: Placed<Handle<Mem>>,
    host: Placed<Pointer>,
) -> Result<Work> {
    let transfer = if command == UR_COMMAND_MEM_BUFFER_READ_RECT { Mem::read } else { Mem::write };
    let mem = buffer.0.get()?;
    unless_empty(&extent_of(region), || {
        let (memory, inner, outer) =
            (host.0.open_span()?, rectangle(&buffer, region)?, rectangle(&host, region)?);
        transfer(mem, device, &inner, memory, &outer)
    })
}

/// Each side is a buffer and an offset.
pub fn copy_work(
    device: DeviceRef,
    from: (Handle<Mem>, usize),
    to: (Handle<Mem>, usize),
    size: usize,
) -> Result<Work> {
    let (source, target) = (from.0.get()?, to.0.get()?);
    target.copy_from(device, &Rectangle::flat(to.1, size)?, source, &Rectangle::flat(from.1, size)?)
}

pub fn copy_rectangle_work(
    device: DeviceRef,
    region: ur_rect_region_t,
    from: Placed<Handle<Mem>>,
    to: Placed<Handle<Mem>>,
) -> Result<Work> {
    let (source, target) = (from.0.get()?, to.0.get()?);
    unless_empty(&extent_of(region), || {
        target.copy_from(device, &rectangle(&to, region)?, source, &rectangle(&from, region)?)
    })
}

pub fn fill_work(
    device: DeviceRef,
    buffer: Handle<Mem>,
    pattern: In<u8>,
    period: usize,
    offset: usize,
    size: usize,
) -> Result<Work> {
    unless_empty(&[size], || buffer.get()?.fill(device, offset, size, pattern.bytes(period)?))
}

/// Reads or writes, as `COMMAND` says.
pub fn transfer<const COMMAND: ur_command_t>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    offset: usize,
    size: usize,
    host: Pointer,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?
        .blocking(blocking)
        .enqueue(COMMAND, |device| transfer_work(COMMAND, device, buffer, offset, size, host))
}

/// Reads or writes, as `COMMAND` says.
pub fn transfer_rectangle<const COMMAND: ur_command_t>(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    origin: ur_rect_offset_t,
    host_origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Pointer,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let (buffer, host) =
        ((buffer, origin, [row_pitch, slice_pitch]), (host, host_origin, [host_row_pitch, host_slice_pitch]));
    EnqueueArgs::new(queue, count, list, event)?
        .blocking(blocking)
        .enqueue(COMMAND, |device| rectangle_work(COMMAND, device, region, buffer, host))
}

pub fn copy(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.enqueue(UR_COMMAND_MEM_BUFFER_COPY, |device| {
        copy_work(device, (from, from_offset), (to, to_offset), size)
    })
}

pub fn copy_rectangle(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: ur_rect_offset_t,
    to_origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let (from, to) = (
        (from, from_origin, [from_row_pitch, from_slice_pitch]),
        (to, to_origin, [to_row_pitch, to_slice_pitch]),
    );
    EnqueueArgs::new(queue, count, list, event)?
        .enqueue(UR_COMMAND_MEM_BUFFER_COPY_RECT, |device| copy_rectangle_work(device, region, from, to))
}

pub fn fill(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    pattern: In<u8>,
    period: usize,
    offset: usize,
    size: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.enqueue(UR_COMMAND_MEM_BUFFER_FILL, |device| {
        fill_work(device, buffer, pattern, period, offset, size)
    })
}

pub fn map(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    flags: ur_map_flags_t,
    offset: usize,
    size: usize,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
    mapped: Out<Address>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.blocking(blocking).submit(
        UR_COMMAND_MEM_BUFFER_MAP,
        |queue, request| {
            let (buffer, mapped, flags) =
                (buffer.get()?, mapped.required()?, check_flags(flags, UR_MAP_FLAGS_MASK)?);
            let (address, completion) = buffer.map(queue, request, flags, Rectangle::flat(offset, size)?)?;
            mapped.set(address)?;
            Ok(completion)
        },
    )
}

pub fn unmap(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    mapped: Pointer,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?
        .submit(UR_COMMAND_MEM_UNMAP, |queue, request| buffer.get()?.unmap(queue, request, mapped.address()?))
}
