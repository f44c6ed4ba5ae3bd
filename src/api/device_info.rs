//! What a device says of itself. It advertises only what the adapter implements.

use super::layout::Release;
use super::libsycl;
use super::prelude::*;
use crate::core::memory::MAX_LAYERS;
use crate::core::platform::Platform;
use crate::core::program;
use crate::hip::{Allocation, Attribute};

const QUEUE_FLAGS: ur_queue_flags_t =
    !(UR_QUEUE_FLAGS_MASK | UR_QUEUE_FLAG_ON_DEVICE | UR_QUEUE_FLAG_ON_DEVICE_DEFAULT);
const FLOATS: ur_device_fp_capability_flags_t = UR_DEVICE_FP_CAPABILITY_FLAG_DENORM
    | UR_DEVICE_FP_CAPABILITY_FLAG_INF_NAN
    | UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST
    | UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_ZERO
    | UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_INF
    | UR_DEVICE_FP_CAPABILITY_FLAG_FMA;
/// A mask holds the bits that no flag has, so its complement is every flag.
const EVERY_MEMORY_ORDER: u32 = !UR_MEMORY_ORDER_CAPABILITY_FLAGS_MASK;
const EVERY_MEMORY_SCOPE: u32 = !UR_MEMORY_SCOPE_CAPABILITY_FLAGS_MASK;
const EVERY_USM_ACCESS: u32 = !UR_DEVICE_USM_ACCESS_CAPABILITY_FLAGS_MASK;

pub fn get(
    handle: Handle<Device>,
    name: ur_device_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (device, info) = (handle.get()?, Info::new(room, value, size)?);
    let gpu = device.gpu;
    let (facts, (major, minor)) = (gpu.facts(), gpu.driver.version);
    let read = |attribute| gpu.attribute(attribute);
    let has = |attribute| gpu.has(attribute);
    let image_limit = |attribute| -> Result<usize> {
        Ok(if has(Attribute::Images)? { read(attribute)? as usize } else { 0 })
    };
    let takes_spirv = || program::takes_spirv(gpu.driver);
    let has_atomics_on_host =
        || -> Result<bool> { Ok(!facts.needs_pcie_atomics || has(Attribute::HostNativeAtomics)?) };
    match name {
        UR_DEVICE_INFO_TYPE => info.give(UR_DEVICE_TYPE_GPU),
        UR_DEVICE_INFO_PLATFORM => info.give(RawHandle::of(Platform::get()?)),
        UR_DEVICE_INFO_NAME => match gpu.name()? {
            // HIP has no name for a GPU that is newer than the system's list of them.
            name if name.trim().is_empty() => info.text(gpu.device_version()?),
            name => info.text(name),
        },
        UR_DEVICE_INFO_VENDOR => info.text(facts.company),
        UR_DEVICE_INFO_VENDOR_ID => info.give(facts.pci_vendor),
        UR_DEVICE_INFO_DEVICE_ID => info.give(gpu.device_id()?),
        UR_DEVICE_INFO_UUID => info.give(gpu.uuid()?),
        UR_DEVICE_INFO_PCI_ADDRESS => info.text(gpu.pci_address()?),
        UR_DEVICE_INFO_VERSION | UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION => info.text(gpu.device_version()?),
        UR_DEVICE_INFO_DRIVER_VERSION => info.text(format!("{} {major}.{minor}", facts.runtime)),
        UR_DEVICE_INFO_PROFILE => info.text("FULL_PROFILE"),
        UR_DEVICE_INFO_EXTENSIONS if takes_spirv() => info.text("cl_khr_fp64 cl_khr_fp16 cl_khr_il_program"),
        UR_DEVICE_INFO_EXTENSIONS => info.text("cl_khr_fp64 cl_khr_fp16"),
        UR_DEVICE_INFO_IL_VERSION if takes_spirv() => {
            info.text("SPIR-V_1.0 SPIR-V_1.1 SPIR-V_1.2 SPIR-V_1.3 SPIR-V_1.4 SPIR-V_1.5 SPIR-V_1.6")
        }
        UR_DEVICE_INFO_PROGRAM_SET_SPECIALIZATION_CONSTANTS => info.give(takes_spirv()),
        UR_DEVICE_INFO_BUILT_IN_KERNELS | UR_DEVICE_INFO_IL_VERSION => info.text(""),
        UR_DEVICE_INFO_REFERENCE_COUNT => info.give(1u32),

        UR_DEVICE_INFO_MAX_COMPUTE_UNITS | UR_DEVICE_INFO_NUM_COMPUTE_UNITS => {
            info.give(read(Attribute::Multiprocessors)?)
        }
        UR_DEVICE_INFO_MAX_CLOCK_FREQUENCY => info.give(read(Attribute::ClockRate)? / 1000),
        UR_DEVICE_INFO_MAX_WORK_ITEM_DIMENSIONS => info.give(3u32),
        UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES => info.give(device.limits()?.group_size),
        UR_DEVICE_INFO_MAX_WORK_GROUPS_3D => info.give(device.limits()?.groups),
        UR_DEVICE_INFO_MAX_WORK_GROUPS if Release::served() >= Release::V2026_2 => {
            info.give(device.limits()?.groups[0])
        }
        UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE => info.give(read(Attribute::MaxThreadsPerBlock)? as usize),
        // A SPIR-V kernel may cut each wave into smaller sub-groups, which then run in step.
        UR_DEVICE_INFO_MAX_NUM_SUB_GROUPS => {
            let sizes = if takes_spirv() { program::sub_group_sizes(device)? } else { Vec::new() };
            let smallest = sizes.into_iter().fold(read(Attribute::WarpSize)?, u32::min);
            info.give(read(Attribute::MaxThreadsPerBlock)?.div_ceil(smallest))
        }
        UR_DEVICE_INFO_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => info.give(!takes_spirv()),
        // Machine code has only the wave's size, and programs that are built so may take the first in the list.
        UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL if libsycl::has_offered_spirv() => {
            info.list(&program::sub_group_sizes(device)?)
        }
        UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL => info.give(read(Attribute::WarpSize)?),
        UR_DEVICE_INFO_MAX_REGISTERS_PER_WORK_GROUP => info.give(read(Attribute::MaxRegistersPerBlock)?),
        // Every GPU takes 4 KiB, of which the drivers use a little.
        UR_DEVICE_INFO_MAX_PARAMETER_SIZE => info.give(4000usize),
        UR_DEVICE_INFO_PRINTF_BUFFER_SIZE => info.give(1usize << 20),
        UR_DEVICE_INFO_ADDRESS_BITS => info.give(64u32),
        UR_DEVICE_INFO_SINGLE_FP_CONFIG => {
            info.give(FLOATS | UR_DEVICE_FP_CAPABILITY_FLAG_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        UR_DEVICE_INFO_HALF_FP_CONFIG | UR_DEVICE_INFO_DOUBLE_FP_CONFIG => info.give(FLOATS),
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_CHAR..=UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_HALF
        | UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_LONG_LONG
        | UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_LONG_LONG => info.give(1u32),
        UR_DEVICE_INFO_BFLOAT16_CONVERSIONS_NATIVE => info.give(gpu.converts_bfloat16()?),
        UR_DEVICE_INFO_EXECUTION_CAPABILITIES => info.give(UR_DEVICE_EXEC_CAPABILITY_FLAG_KERNEL),
        UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES => {
            let cooperative = if has(Attribute::CooperativeLaunch)? {
                UR_KERNEL_LAUNCH_PROPERTIES_FLAG_COOPERATIVE
            } else {
                0
            };
            info.give(cooperative | UR_KERNEL_LAUNCH_PROPERTIES_FLAG_WORK_GROUP_MEMORY)
        }
        UR_DEVICE_INFO_ATOMIC_MEMORY_ORDER_CAPABILITIES | UR_DEVICE_INFO_ATOMIC_FENCE_ORDER_CAPABILITIES => {
            info.give(EVERY_MEMORY_ORDER)
        }
        UR_DEVICE_INFO_ATOMIC_MEMORY_SCOPE_CAPABILITIES | UR_DEVICE_INFO_ATOMIC_FENCE_SCOPE_CAPABILITIES => {
            info.give(EVERY_MEMORY_SCOPE)
        }

        UR_DEVICE_INFO_GLOBAL_MEM_SIZE | UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE => {
            info.give(device.total_memory()?)
        }
        UR_DEVICE_INFO_GLOBAL_MEM_FREE => info.give(gpu.free_memory()?),
        UR_DEVICE_INFO_GLOBAL_MEM_CACHE_TYPE => info.give(UR_DEVICE_MEM_CACHE_TYPE_READ_WRITE_CACHE),
        UR_DEVICE_INFO_GLOBAL_MEM_CACHELINE_SIZE => info.give(128u32),
        UR_DEVICE_INFO_GLOBAL_MEM_CACHE_SIZE => info.give(u64::from(read(Attribute::L2CacheSize)?)),
        UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN => info.give(Allocation::ALIGNMENT as u32 * 8),
        UR_DEVICE_INFO_MAX_CONSTANT_BUFFER_SIZE => info.give(u64::from(read(Attribute::ConstantMemory)?)),
        UR_DEVICE_INFO_MAX_CONSTANT_ARGS => info.give(9u32),
        UR_DEVICE_INFO_LOCAL_MEM_TYPE => info.give(UR_DEVICE_LOCAL_MEM_TYPE_LOCAL),
        UR_DEVICE_INFO_LOCAL_MEM_SIZE => info.give(u64::from(read(Attribute::MaxSharedMemory)?)),
        UR_DEVICE_INFO_MEMORY_CLOCK_RATE => info.give(read(Attribute::MemoryClockRate)? / 1000),
        UR_DEVICE_INFO_MEMORY_BUS_WIDTH => info.give(read(Attribute::MemoryBusWidth)?),
        // In bytes a second, at two transfers a clock.
        UR_DEVICE_INFO_MAX_MEMORY_BANDWIDTH => info.give(
            u64::from(read(Attribute::MemoryClockRate)?) * 2000 * u64::from(read(Attribute::MemoryBusWidth)?)
                / 8,
        ),
        UR_DEVICE_INFO_ERROR_CORRECTION_SUPPORT => info.give(has(Attribute::EccEnabled)?),
        UR_DEVICE_INFO_HOST_UNIFIED_MEMORY | UR_DEVICE_INFO_IS_INTEGRATED_GPU => {
            info.give(has(Attribute::Integrated)?)
        }
        UR_DEVICE_INFO_USM_DEVICE_SUPPORT => info.give(EVERY_USM_ACCESS),
        UR_DEVICE_INFO_USM_HOST_SUPPORT => {
            let atomics_with_host = has(Attribute::HostNativeAtomics)?;
            info.give(usm_access(true, has_atomics_on_host()?, atomics_with_host))
        }
        UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT | UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT => {
            let exists = facts.always_has_shared_memory || has(Attribute::ManagedMemory)?;
            let concurrent = has(Attribute::ConcurrentManagedAccess)?;
            info.give(if exists { usm_access(concurrent, has_atomics_on_host()?, concurrent) } else { 0 })
        }
        UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT => info.give(0u32),

        UR_DEVICE_INFO_QUEUE_PROPERTIES | UR_DEVICE_INFO_QUEUE_ON_HOST_PROPERTIES => info.give(QUEUE_FLAGS),
        UR_DEVICE_INFO_MAX_COMPUTE_QUEUE_INDICES => info.give(1u32),
        UR_DEVICE_INFO_PROFILING_TIMER_RESOLUTION => info.give(1000usize),
        UR_DEVICE_INFO_PARENT_DEVICE | UR_DEVICE_INFO_COMPOSITE_DEVICE => {
            info.give(RawHandle::<Device>::NULL)
        }
        UR_DEVICE_INFO_SUPPORTED_PARTITIONS | UR_DEVICE_INFO_PARTITION_TYPE => info.list::<u8>(&[]),
        UR_DEVICE_INFO_QUEUE_ON_DEVICE_PROPERTIES
        | UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES
        | UR_DEVICE_INFO_PARTITION_AFFINITY_DOMAIN
        | UR_DEVICE_INFO_2D_BLOCK_ARRAY_CAPABILITIES_EXP
        | UR_DEVICE_INFO_MIPMAP_MAX_ANISOTROPY_EXP => info.give(0u32),
        UR_DEVICE_INFO_COMMAND_BUFFER_UPDATE_CAPABILITIES_EXP => {
            info.give(!UR_DEVICE_COMMAND_BUFFER_UPDATE_CAPABILITY_FLAGS_MASK)
        }
        UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT => info.give(has(Attribute::VirtualMemory)?),

        UR_DEVICE_INFO_IMAGE_SUPPORT
        | UR_DEVICE_INFO_BINDLESS_IMAGES_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_1D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_2D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLE_2D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_IMAGE_ARRAY_SUPPORT_EXP => info.give(has(Attribute::Images)?),

        UR_DEVICE_INFO_BINDLESS_UNIQUE_ADDRESSING_PER_DIM_SUPPORT_EXP => {
            info.give(facts.addresses_each_dimension)
        }

        UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_1D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_2D_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_2D_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_3D_SUPPORT_EXP => {
            info.give(facts.fetches_from_sampled_images)
        }
        UR_DEVICE_INFO_BINDLESS_SAMPLED_IMAGE_FETCH_1D_SUPPORT_EXP => info.give(false),
        UR_DEVICE_INFO_IMAGE_MAX_BUFFER_SIZE => info.give(image_limit(Attribute::MaxImage1d)?),
        UR_DEVICE_INFO_IMAGE2D_MAX_WIDTH | UR_DEVICE_INFO_MAX_IMAGE_LINEAR_WIDTH_EXP => {
            info.give(image_limit(Attribute::MaxImage2dWidth)?)
        }
        UR_DEVICE_INFO_IMAGE2D_MAX_HEIGHT | UR_DEVICE_INFO_MAX_IMAGE_LINEAR_HEIGHT_EXP => {
            info.give(image_limit(Attribute::MaxImage2dHeight)?)
        }
        UR_DEVICE_INFO_IMAGE3D_MAX_WIDTH => info.give(image_limit(Attribute::MaxImage3dWidth)?),
        UR_DEVICE_INFO_IMAGE3D_MAX_HEIGHT => info.give(image_limit(Attribute::MaxImage3dHeight)?),
        UR_DEVICE_INFO_IMAGE3D_MAX_DEPTH => info.give(image_limit(Attribute::MaxImage3dDepth)?),
        // The widest row of the widest pixels.
        UR_DEVICE_INFO_MAX_IMAGE_LINEAR_PITCH_EXP => info.give(image_limit(Attribute::MaxImage2dWidth)? * 16),
        UR_DEVICE_INFO_IMAGE_MAX_ARRAY_SIZE => {
            info.give(if has(Attribute::Images)? { MAX_LAYERS } else { 0 })
        }
        UR_DEVICE_INFO_IMAGE_PITCH_ALIGN_EXP => info.give(read(Attribute::TexturePitchAlignment)?),
        // Each is an ordinary argument, so this is no limit of the GPU's.
        UR_DEVICE_INFO_MAX_READ_IMAGE_ARGS
        | UR_DEVICE_INFO_MAX_WRITE_IMAGE_ARGS
        | UR_DEVICE_INFO_MAX_READ_WRITE_IMAGE_ARGS
        | UR_DEVICE_INFO_MAX_SAMPLERS => info.give(128 * u32::from(has(Attribute::Images)?)),

        UR_DEVICE_INFO_AVAILABLE
        | UR_DEVICE_INFO_ENDIAN_LITTLE
        | UR_DEVICE_INFO_COMPILER_AVAILABLE
        | UR_DEVICE_INFO_LINKER_AVAILABLE
        | UR_DEVICE_INFO_ATOMIC_64
        | UR_DEVICE_INFO_USE_NATIVE_ASSERT
        | UR_DEVICE_INFO_PREFERRED_INTEROP_USER_SYNC
        | UR_DEVICE_INFO_GLOBAL_VARIABLE_SUPPORT
        | UR_DEVICE_INFO_USM_POOL_SUPPORT
        | UR_DEVICE_INFO_USM_P2P_SUPPORT_EXP
        | UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP
        | UR_DEVICE_INFO_ASYNC_USM_ALLOCATIONS_SUPPORT_EXP
        | UR_DEVICE_INFO_MULTI_DEVICE_COMPILE_SUPPORT_EXP
        | UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP
        | UR_DEVICE_INFO_ENQUEUE_NATIVE_COMMAND_SUPPORT_EXP
        | UR_DEVICE_INFO_LOW_POWER_EVENTS_SUPPORT_EXP
        | UR_DEVICE_INFO_DEVICE_WAIT_SUPPORT_EXP
        | UR_DEVICE_INFO_COMMAND_BUFFER_SUPPORT_EXP
        | UR_DEVICE_INFO_COMMAND_BUFFER_EVENT_SUPPORT_EXP
        | UR_DEVICE_INFO_COMMAND_BUFFER_SUBGRAPH_SUPPORT_EXP
        | UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP
        | UR_DEVICE_INFO_IPC_MEMORY_SUPPORT_EXP
        | UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP
        | UR_DEVICE_INFO_REUSABLE_EVENTS_SUPPORT_EXP
        | UR_DEVICE_INFO_PER_EVENT_PROFILING_SUPPORT_EXP
        | UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP => info.give(true),
        UR_DEVICE_INFO_IMAGE_SRGB
        | UR_DEVICE_INFO_BUILD_ON_SUBDEVICE
        | UR_DEVICE_INFO_KERNEL_SET_SPECIALIZATION_CONSTANTS
        | UR_DEVICE_INFO_ASYNC_BARRIER
        | UR_DEVICE_INFO_MEM_CHANNEL_SUPPORT
        | UR_DEVICE_INFO_HOST_PIPE_READ_WRITE_SUPPORT
        | UR_DEVICE_INFO_ESIMD_SUPPORT
        | UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP
        | UR_DEVICE_INFO_EXTERNAL_SEMAPHORE_IMPORT_SUPPORT_EXP
        | UR_DEVICE_INFO_MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP
        | UR_DEVICE_INFO_CLOCK_SUB_GROUP_SUPPORT_EXP
        | UR_DEVICE_INFO_CLOCK_WORK_GROUP_SUPPORT_EXP
        | UR_DEVICE_INFO_CLOCK_DEVICE_SUPPORT_EXP
        | UR_DEVICE_INFO_DYNAMIC_LINK_SUPPORT_EXP
        | UR_DEVICE_INFO_IPC_PHYSICAL_MEMORY_SUPPORT_EXP
        | UR_DEVICE_INFO_IPC_EVENT_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_SHARED_USM_SUPPORT_EXP
        | UR_DEVICE_INFO_MIPMAP_SUPPORT_EXP
        | UR_DEVICE_INFO_MIPMAP_ANISOTROPY_SUPPORT_EXP
        | UR_DEVICE_INFO_MIPMAP_LEVEL_REFERENCE_SUPPORT_EXP
        | UR_DEVICE_INFO_CUBEMAP_SUPPORT_EXP
        | UR_DEVICE_INFO_CUBEMAP_SEAMLESS_FILTERING_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_IMAGES_GATHER_SUPPORT_EXP
        | UR_DEVICE_INFO_BINDLESS_SAMPLE_1D_USM_SUPPORT_EXP => info.give(false),
        // Each release adds queries, all of them below this.
        _ if name < 0x10000 => info.unsupported(name),
        _ => info.unknown(name),
    }
}

fn usm_access(
    concurrent: bool,
    atomics: bool,
    concurrent_atomics: bool,
) -> ur_device_usm_access_capability_flags_t {
    let flags = [
        (true, UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS),
        (atomics, UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_ACCESS),
        (concurrent, UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_CONCURRENT_ACCESS),
        (atomics && concurrent_atomics, UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ATOMIC_CONCURRENT_ACCESS),
    ];
    flags.iter().filter(|(has, _)| *has).map(|(_, flag)| flag).sum()
}
