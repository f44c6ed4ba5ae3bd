//! Virtual and physical memory, and memory that is shared between processes.

use super::prelude::*;
use crate::core::memory::ipc;
use crate::core::memory::virtual_memory::{self, PhysicalMemory};
use crate::hip::Address;

pub fn get_granularity(
    context: Handle<Context>,
    device: Handle<Device>,
    _allocation_size: usize,
    name: ur_virtual_mem_granularity_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    get_granularity_2025_2(context, device, name, room, value, size)
}

pub fn get_granularity_2025_2(
    context: Handle<Context>,
    device: Handle<Device>,
    name: ur_virtual_mem_granularity_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (context, device, info) = (context.get()?, device.device().ok(), Info::new(room, value, size)?);
    match name {
        UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM => {
            info.give(virtual_memory::granularity(context, device, false)?)
        }
        UR_VIRTUAL_MEM_GRANULARITY_INFO_RECOMMENDED => {
            info.give(virtual_memory::granularity(context, device, true)?)
        }
        _ => info.unknown(name),
    }
}

pub fn reserve(context: Handle<Context>, wanted: Address, size: usize, start: Out<Address>) -> Result {
    let (context, start) = (context.get()?, start.required()?);
    start.set(virtual_memory::reserve(context, wanted, size)?)
}

pub fn unreserve(context: Handle<Context>, start: Pointer, size: usize) -> Result {
    virtual_memory::unreserve(context.get()?, start.address()?, size)
}

pub fn map(
    context: Handle<Context>,
    start: Pointer,
    size: usize,
    memory: Handle<PhysicalMemory>,
    offset: usize,
    flags: ur_virtual_mem_access_flags_t,
) -> Result {
    let (context, memory) = (context.get()?, memory.shared()?);
    virtual_memory::map(
        context,
        start.address()?,
        size,
        memory,
        offset,
        check_flags(flags, UR_VIRTUAL_MEM_ACCESS_FLAGS_MASK)?,
    )
}

pub fn unmap(context: Handle<Context>, start: Pointer, size: usize) -> Result {
    virtual_memory::unmap(context.get()?, start.address()?, size)
}

pub fn set_access(
    context: Handle<Context>,
    start: Pointer,
    size: usize,
    flags: ur_virtual_mem_access_flags_t,
) -> Result {
    virtual_memory::set_access(
        context.get()?,
        start.address()?,
        size,
        check_flags(flags, UR_VIRTUAL_MEM_ACCESS_FLAGS_MASK)?,
    )
}

pub fn get_info(
    context: Handle<Context>,
    start: Pointer,
    _size: usize,
    name: ur_virtual_mem_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (_, start, info) = (context.get()?, start.address()?, Info::new(room, value, size)?);
    match name {
        UR_VIRTUAL_MEM_INFO_ACCESS_MODE => info.give(virtual_memory::access(start)?),
        _ => info.unknown(name),
    }
}

pub fn create_physical(
    context: Handle<Context>,
    device: Handle<Device>,
    size: usize,
    properties: In<ur_physical_mem_properties_t>,
    memory: Out<RawHandle<PhysicalMemory>>,
) -> Result {
    let (context, device) = (context.shared()?, device.device()?);
    let flags = check_flags(
        properties.optional().map_or(0, |properties| properties.flags),
        UR_PHYSICAL_MEM_FLAGS_MASK,
    )?;
    memory.create(|| PhysicalMemory::new(context, device, size, flags))
}

pub fn get_physical_info(
    handle: Handle<PhysicalMemory>,
    name: ur_physical_mem_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (memory, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_PHYSICAL_MEM_INFO_CONTEXT => info.give(RawHandle::of(&memory.context)),
        UR_PHYSICAL_MEM_INFO_DEVICE => info.give(RawHandle::of(memory.device)),
        UR_PHYSICAL_MEM_INFO_SIZE => info.give(memory.size),
        UR_PHYSICAL_MEM_INFO_PROPERTIES => info.give(ur_physical_mem_properties_t {
            stype: UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES,
            flags: memory.flags,
            ..Default::default()
        }),
        UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        _ => info.unknown(name),
    }
}

pub fn get_ipc_handle(
    context: Handle<Context>,
    memory: Pointer,
    handle: Out<usize>,
    size: Out<usize>,
) -> Result {
    let (_, address, handle, size) =
        (context.get()?, memory.address()?, handle.required()?, size.required()?);
    handle.set(ipc::get_handle(address)?)?;
    size.set(ipc::HANDLE_BYTES)
}

pub fn put_ipc_handle(context: Handle<Context>, handle: Pointer) -> Result {
    context.get()?;
    ipc::put_handle(handle.address()?)
}

pub fn open_shared(
    context: Handle<Context>,
    device: Handle<Device>,
    handle: In<u8>,
    size: usize,
    memory: Out<Address>,
) -> Result {
    let (context, device, handle, memory) =
        (context.get()?, device.device()?, handle.bytes(size)?, memory.required()?);
    context.index_of(device)?;
    memory.set(ipc::open(device, handle)?)
}

pub fn close_shared(context: Handle<Context>, memory: Pointer) -> Result {
    ipc::close(context.get()?, memory.address()?)
}
