//! Buffers, and the commands on them.

use super::prelude::*;
use crate::core::memory::{Mem, Rectangle};
use crate::hip::Address;

/// A box within memory, from UR's three parts of one.
pub fn rectangle(
    origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    row_pitch: usize,
    slice_pitch: usize,
) -> Result<Rectangle> {
    let [origin, extent] = [[origin.x, origin.y, origin.z], [region.width, region.height, region.depth]];
    Rectangle::new(
        origin.map(|part| part as usize),
        extent.map(|part| part as usize),
        [row_pitch, slice_pitch],
    )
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
    buffer: Out<Handle<Mem>>,
) -> Result {
    let context = context.shared()?;
    // SAFETY: the properties' pointer is to the buffer's first contents.
    let host = properties.optional().map_or(In::NULL, |properties| unsafe { In::within(properties.pHost) });
    buffer.create(|| {
        check_host(flags, host)?;
        Mem::buffer(context, flags, size, host.optional().map(|_| host.bytes(size)).transpose()?)
    })
}

pub fn partition(
    buffer: Handle<Mem>,
    flags: ur_mem_flags_t,
    kind: ur_buffer_create_type_t,
    region: In<ur_buffer_region_t>,
    part: Out<Handle<Mem>>,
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
        UR_MEM_INFO_CONTEXT => info.give(Handle::of(&mem.storage.context)),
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
    native: usize,
    context: Handle<Context>,
    properties: In<ur_mem_native_properties_t>,
    buffer: Out<Handle<Mem>>,
) -> Result {
    let (context, owned) =
        (context.shared()?, properties.optional().is_some_and(|properties| properties.isNativeHandleOwned));
    buffer.create(|| Mem::imported(context, native, owned))
}

pub fn read(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    offset: usize,
    size: usize,
    to: Pointer,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    Tail::new(queue, count, list, event)?.blocking(blocking).enqueue(UR_COMMAND_MEM_BUFFER_READ, |device| {
        buffer.get()?.read(device, &Rectangle::flat(offset, size)?, to.address()?, &Rectangle::flat(0, size)?)
    })
}

pub fn write(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    blocking: bool,
    offset: usize,
    size: usize,
    from: Pointer,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    Tail::new(queue, count, list, event)?.blocking(blocking).enqueue(UR_COMMAND_MEM_BUFFER_WRITE, |device| {
        buffer.get()?.write(
            device,
            &Rectangle::flat(offset, size)?,
            from.address()?,
            &Rectangle::flat(0, size)?,
        )
    })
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
    event: Out<Handle<Event>>,
) -> Result {
    let transfer = if COMMAND == UR_COMMAND_MEM_BUFFER_READ_RECT { Mem::read } else { Mem::write };
    Tail::new(queue, count, list, event)?.blocking(blocking).enqueue(COMMAND, |device| {
        let (buffer, address) = (buffer.get()?, host.address()?);
        let on_host = rectangle(host_origin, region, host_row_pitch, host_slice_pitch)?;
        transfer(buffer, device, &rectangle(origin, region, row_pitch, slice_pitch)?, address, &on_host)
    })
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
    event: Out<Handle<Event>>,
) -> Result {
    Tail::new(queue, count, list, event)?.enqueue(UR_COMMAND_MEM_BUFFER_COPY, |device| {
        to.get()?.copy_from(
            device,
            &Rectangle::flat(to_offset, size)?,
            from.get()?,
            &Rectangle::flat(from_offset, size)?,
        )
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
    event: Out<Handle<Event>>,
) -> Result {
    Tail::new(queue, count, list, event)?.enqueue(UR_COMMAND_MEM_BUFFER_COPY_RECT, |device| {
        let (to, from) = (to.get()?, from.get()?);
        let source = rectangle(from_origin, region, from_row_pitch, from_slice_pitch)?;
        to.copy_from(device, &rectangle(to_origin, region, to_row_pitch, to_slice_pitch)?, from, &source)
    })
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
    event: Out<Handle<Event>>,
) -> Result {
    Tail::new(queue, count, list, event)?.enqueue(UR_COMMAND_MEM_BUFFER_FILL, |device| {
        buffer.get()?.fill(device, offset, size, pattern.bytes(period)?)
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
    event: Out<Handle<Event>>,
    mapped: Out<Address>,
) -> Result {
    Tail::new(queue, count, list, event)?.blocking(blocking).submit(
        UR_COMMAND_MEM_BUFFER_MAP,
        |queue, request| {
            let (buffer, mapped, flags) =
                (buffer.get()?, mapped.required()?, check_flags(flags, UR_MAP_FLAGS_MASK)?);
            let (address, signal) = buffer.map(queue, request, flags, Rectangle::flat(offset, size)?)?;
            mapped.set(address)?;
            Ok(signal)
        },
    )
}

pub fn unmap(
    queue: Handle<Queue>,
    buffer: Handle<Mem>,
    mapped: Pointer,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    Tail::new(queue, count, list, event)?
        .submit(UR_COMMAND_MEM_UNMAP, |queue, request| buffer.get()?.unmap(queue, request, mapped.address()?))
}
