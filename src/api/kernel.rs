//! Kernels, and their arguments.

use super::launch::{memory_argument, nd_range};
use super::prelude::*;
use crate::core::kernel::{Argument, Kernel};
use crate::core::memory::Mem;
use crate::core::program::Program;
use crate::hip::{Address, FunctionAttribute};

pub fn create(program: Handle<Program>, name: In<c_char>, kernel: Out<RawHandle<Kernel>>) -> Result {
    let (program, name) = (program.shared()?, name.text()?);
    super::select::note_kernel_created();
    kernel.create(|| Kernel::new(program, name.into()))
}

fn set(kernel: &Kernel, index: u32, argument: Argument) -> Result {
    kernel.arguments.write().set(index as usize, argument)
}

pub fn set_value(kernel: Handle<Kernel>, index: u32, size: usize, _: In<c_void>, value: In<u8>) -> Result {
    set(kernel.get()?, index, Argument::Value(value.bytes(size)?))
}

pub fn set_pointer(kernel: Handle<Kernel>, index: u32, _: In<c_void>, pointer: Address) -> Result {
    set(kernel.get()?, index, Argument::Value(&pointer.to_ne_bytes()))
}

pub fn set_local(kernel: Handle<Kernel>, index: u32, size: usize, _: In<c_void>) -> Result {
    set(kernel.get()?, index, Argument::Local(size))
}

pub fn set_memory(
    kernel: Handle<Kernel>,
    index: u32,
    properties: In<ur_kernel_arg_mem_obj_properties_t>,
    mem: Handle<Mem>,
) -> Result {
    set(
        kernel.get()?,
        index,
        memory_argument(mem, properties.optional().map_or(0, |properties| properties.memoryAccess))?,
    )
}

/// Every kernel can reach every allocation, and its caches are the hardware's to divide, so these change nothing.
pub fn set_exec_info(
    kernel: Handle<Kernel>,
    name: ur_kernel_exec_info_t,
    _: usize,
    _: In<c_void>,
    value: In<u8>,
) -> Result {
    let _ = (kernel.get()?, value.get()?);
    ensure!(
        name <= UR_KERNEL_EXEC_INFO_CACHE_CONFIG,
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "there is no execution property {name}"
    );
    Ok(())
}

pub fn get_info(
    handle: Handle<Kernel>,
    name: ur_kernel_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (kernel, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_KERNEL_INFO_FUNCTION_NAME => info.text(kernel.name.as_bytes()),
        UR_KERNEL_INFO_NUM_ARGS => info.give(kernel.arguments.read().count() as u32),
        UR_KERNEL_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_KERNEL_INFO_CONTEXT => info.give(RawHandle::of(&kernel.program.context)),
        UR_KERNEL_INFO_PROGRAM => info.give(RawHandle::of(&kernel.program)),
        UR_KERNEL_INFO_ATTRIBUTES => info.text(""),
        UR_KERNEL_INFO_NUM_REGS => info.give(
            kernel
                .entry(kernel.program.any_device())?
                .plain
                .latest_function()
                .attribute(FunctionAttribute::Registers)?,
        ),
        UR_KERNEL_INFO_SPILL_MEM_SIZE => info.unsupported(name),
        _ => info.unknown(name),
    }
}

pub fn get_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: ur_kernel_group_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (kernel, device, info) = (kernel.get()?, device.device()?, Info::new(room, value, size)?);
    // libsycl asks at every launch.
    let entry = kernel.entry(device)?;
    let limits = &entry.plain.limits;
    let bytes = |attribute| entry.plain.latest_function().attribute(attribute).map(|bytes| bytes as usize);
    match name {
        UR_KERNEL_GROUP_INFO_GLOBAL_WORK_SIZE => info.give(
            [0, 1, 2].map(|axis| (limits.groups[axis] * limits.group_size[axis]).min(limits.global_size)),
        ),
        UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE => info.give(limits.max_threads),
        UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE => {
            info.give(kernel.metadata.group_size.unwrap_or_default())
        }
        UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE => info.give(bytes(FunctionAttribute::StaticSharedBytes)?),
        UR_KERNEL_GROUP_INFO_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => info.give(entry.wave_size as usize),
        UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE => info.give(bytes(FunctionAttribute::PrivateBytes)?),
        UR_KERNEL_GROUP_INFO_COMPILE_MAX_WORK_GROUP_SIZE => {
            info.give(kernel.metadata.max_group_size.unwrap_or_default())
        }
        UR_KERNEL_GROUP_INFO_COMPILE_MAX_LINEAR_WORK_GROUP_SIZE => {
            info.give(kernel.metadata.max_linear_group_size.unwrap_or(0))
        }
        _ => info.unknown(name),
    }
}

pub fn get_sub_group_info(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: ur_kernel_sub_group_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (kernel, device, info) = (kernel.get()?, device.device()?, Info::new(room, value, size)?);
    let entry = kernel.entry(device)?;
    match name {
        UR_KERNEL_SUB_GROUP_INFO_MAX_SUB_GROUP_SIZE => info.give(entry.wave_size),
        UR_KERNEL_SUB_GROUP_INFO_MAX_NUM_SUB_GROUPS => {
            info.give((entry.plain.limits.max_threads as u32).div_ceil(entry.wave_size))
        }
        UR_KERNEL_SUB_GROUP_INFO_COMPILE_NUM_SUB_GROUPS => info.give(0u32),
        UR_KERNEL_SUB_GROUP_INFO_SUB_GROUP_SIZE_INTEL => {
            info.give(kernel.metadata.sub_group_size.unwrap_or(0))
        }
        _ => info.unknown(name),
    }
}

pub fn suggest_group_size(
    kernel: Handle<Kernel>,
    queue: Handle<Queue>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: Out<usize>,
) -> Result {
    let (kernel, device, _, local) = (kernel.get()?, queue.get()?.device, offset.get()?, local.required()?);
    let range = nd_range(dimensions, offset, global, In::NULL)?;
    local
        .offer_list(range.suggest(&kernel.entry(device)?.plain.limits).into_iter().take(dimensions as usize));
    Ok(())
}

/// The arguments have no bearing on the size.
pub fn suggest_group_size_with_arguments(
    kernel: Handle<Kernel>,
    queue: Handle<Queue>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    _: u32,
    _: In<c_void>,
    local: Out<usize>,
) -> Result {
    suggest_group_size(kernel, queue, dimensions, offset, global, local)
}

pub fn count_resident_groups(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    dimensions: u32,
    local: In<usize>,
    local_bytes: usize,
    count: Out<u32>,
) -> Result {
    let (kernel, device, count) = (kernel.get()?, device.device()?, count.required()?);
    let threads =
        nd_range(dimensions, In::NULL, local, In::NULL)?.global.into_iter().fold(1, usize::saturating_mul);
    count.set(kernel.resident_groups(device, threads, local_bytes)?)
}

pub fn get_native(kernel: Handle<Kernel>, native: Out<usize>) -> Result {
    let (kernel, native) = (kernel.get()?, native.required()?);
    kernel.program.context.expose()?;
    native.set(kernel.entry(kernel.program.any_device())?.plain.function.native())
}

/// A function belongs to its module, so there is nothing to own.
pub fn from_native(
    native: NativeHandle,
    context: Handle<Context>,
    program: Handle<Program>,
    _: In<ur_kernel_native_properties_t>,
    kernel: Out<RawHandle<Kernel>>,
) -> Result {
    let (_, program, kernel) = (context.get()?, program.shared()?, kernel.required()?);
    ensure!(!native.is_null(), UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the native function is null");
    kernel.create(|| Kernel::imported(program, native))
}
