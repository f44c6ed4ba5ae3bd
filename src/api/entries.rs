//! Every entry point that the adapter implements, by UR's name for it.

use ur_sys::*;

use super::call::{EntryPoint, guard};
use super::handle::{release, release_event, retain};
use super::layout::Release::{self, *};
use super::*;
use crate::core::context::Context;
use crate::core::event::Event;
use crate::core::kernel::Kernel;
use crate::core::memory::{Mem, Pool};
use crate::core::platform::Adapter;
use crate::core::program::Program;
use crate::core::queue::Queue;
use crate::error::error;

const COMPILED: ur_program_binary_type_t = UR_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
const EXECUTABLE: ur_program_binary_type_t = UR_PROGRAM_BINARY_TYPE_EXECUTABLE;

/// What goes in the slot called `name`.
pub fn address(name: &str, release: Release) -> usize {
    extern "C" fn unsupported() -> ur_result_t {
        guard("an entry point", || {
            Err(error!(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "the adapter does not implement it"))
        })
    }
    implemented(name, release).unwrap_or(unsupported as *const () as usize)
}

#[rustfmt::skip]
pub fn implemented(name: &str, version: Release) -> Option<usize> {
    Some(match name {
        "urAdapterGet" if version == V2025_2 => adapter::get_2025_2.address(),
        "urAdapterGet" => adapter::get.address(),
        "urAdapterRetain" => retain::<Adapter>.address(),
        "urAdapterRelease" => release::<Adapter>.address(),
        "urAdapterGetInfo" => adapter::get_info.address(),
        "urAdapterGetLastError" => adapter::get_last_error.address(),
        "urAdapterSetLoggerCallback" => adapter::set_logger.address(),
        "urAdapterSetLoggerCallbackLevel" => adapter::set_logger_level.address(),
        "urPlatformGet" if version == V2025_2 => adapter::get_platforms_2025_2.address(),
        "urPlatformGet" => adapter::get_platforms.address(),
        "urPlatformGetInfo" => adapter::get_platform_info.address(),
        "urPlatformGetApiVersion" => adapter::get_api_version.address(),
        "urPlatformGetBackendOption" => adapter::get_backend_option.address(),

        "urDeviceGet" => device::get.address(),
        "urDeviceRetain" | "urDeviceRelease" => device::retain_or_release.address(),
        "urDeviceGetInfo" => device_info::get.address(),
        "urDeviceSelectBinary" => device::select_binary.address(),
        "urDeviceGetNativeHandle" => device::get_native.address(),
        "urDeviceCreateWithNativeHandle" => device::from_native.address(),
        "urDeviceGetGlobalTimestamps" => device::get_timestamps.address(),
        "urDeviceWaitExp" => device::wait.address(),
        "urUsmP2PEnablePeerAccessExp" => device::set_peer_access::<true>.address(),
        "urUsmP2PDisablePeerAccessExp" => device::set_peer_access::<false>.address(),
        "urUsmP2PPeerAccessGetInfoExp" => device::get_peer_info.address(),

        "urContextCreate" => context::create.address(),
        "urContextRetain" => retain::<Context>.address(),
        "urContextRelease" => release::<Context>.address(),
        "urContextGetInfo" => context::get_info.address(),
        "urContextGetNativeHandle" => context::get_native.address(),
        "urContextCreateWithNativeHandle" => context::from_native.address(),
        "urContextSetExtendedDeleter" => context::set_deleter.address(),

        "urQueueCreate" => queue::create.address(),
        "urQueueRetain" => retain::<Queue>.address(),
        "urQueueRelease" => queue::release.address(),
        "urQueueGetInfo" => queue::get_info.address(),
        "urQueueFinish" => queue::finish.address(),
        "urQueueFlush" => queue::flush.address(),
        "urQueueGetNativeHandle" => queue::get_native.address(),
        "urQueueCreateWithNativeHandle" => queue::from_native.address(),

        "urEventRetain" => retain::<Event>.address(),
        "urEventRelease" => release_event.address(),
        "urEventGetInfo" => event::get_info.address(),
        "urEventGetProfilingInfo" => event::get_profiling_info.address(),
        "urEventWait" => event::wait.address(),
        "urEventGetNativeHandle" => event::get_native.address(),
        "urEventCreateWithNativeHandle" => event::from_native.address(),
        "urEventSetCallback" => event::set_callback.address(),

        "urEnqueueEventsWait" => ordering::marker.address(),
        "urEnqueueEventsWaitWithBarrier" => ordering::barrier.address(),
        "urEnqueueEventsWaitWithBarrierExt" => ordering::barrier_ext.address(),
        "urEnqueueTimestampRecordingExp" => ordering::timestamp.address(),
        "urEnqueueNativeCommandExp" => ordering::native_command.address(),

        "urUSMHostAlloc" => usm::allocate_host.address(),
        "urUSMDeviceAlloc" => usm::allocate_device.address(),
        "urUSMSharedAlloc" => usm::allocate_shared.address(),
        "urUSMPitchedAllocExp" => usm::allocate_pitched.address(),
        "urUSMFree" => usm::free.address(),
        "urUSMGetMemAllocInfo" => usm::get_info.address(),
        "urUSMImportExp" => usm::pin.address(),
        "urUSMHostAllocRegisterExp" => usm::pin_with_properties.address(),
        "urUSMReleaseExp" | "urUSMHostAllocUnregisterExp" => usm::unpin.address(),
        "urUSMContextMemcpyExp" => usm::copy_now.address(),
        "urEnqueueUSMMemcpy" => usm::copy.address(),
        "urEnqueueUSMMemcpy2D" => usm::copy_2d.address(),
        "urEnqueueUSMFill" => usm::fill.address(),
        "urEnqueueUSMFill2D" => usm::fill_2d.address(),
        "urEnqueueUSMPrefetch" => usm::prefetch.address(),
        "urEnqueueUSMAdvise" => usm::advise.address(),

        "urUSMPoolCreate" => pool::create.address(),
        "urUSMPoolRetain" => retain::<Pool>.address(),
        "urUSMPoolRelease" => release::<Pool>.address(),
        "urUSMPoolGetInfo" => pool::get_info.address(),
        "urUSMPoolCreateExp" => pool::create_for_device.address(),
        "urUSMPoolDestroyExp" => pool::destroy.address(),
        "urUSMPoolGetDefaultDevicePoolExp" => pool::get_default.address(),
        "urUSMPoolGetDevicePoolExp" => pool::get_chosen.address(),
        "urUSMPoolSetDevicePoolExp" => pool::choose.address(),
        "urUSMPoolGetInfoExp" => pool::get_info_without_size.address(),
        "urUSMPoolSetInfoExp" => pool::set_info.address(),
        "urUSMPoolSetThresholdExp" => pool::set_threshold_2025_2.address(),
        "urUSMPoolTrimToExp" => pool::trim.address(),
        "urEnqueueUSMDeviceAllocExp" => pool::allocate_in_order::<UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP>.address(),
        "urEnqueueUSMSharedAllocExp" => pool::allocate_in_order::<UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP>.address(),
        "urEnqueueUSMHostAllocExp" => pool::allocate_in_order::<UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP>.address(),
        "urEnqueueUSMFreeExp" => pool::free_in_order.address(),

        "urMemBufferCreate" => buffer::create.address(),
        "urMemRetain" => retain::<Mem>.address(),
        "urMemRelease" => release::<Mem>.address(),
        "urMemBufferPartition" => buffer::partition.address(),
        "urMemGetInfo" => buffer::get_info.address(),
        "urMemGetNativeHandle" => buffer::get_native.address(),
        "urMemBufferCreateWithNativeHandle" => buffer::from_native.address(),
        "urEnqueueMemBufferRead" => buffer::read.address(),
        "urEnqueueMemBufferWrite" => buffer::write.address(),
        "urEnqueueMemBufferReadRect" => buffer::transfer_rectangle::<UR_COMMAND_MEM_BUFFER_READ_RECT>.address(),
        "urEnqueueMemBufferWriteRect" => buffer::transfer_rectangle::<UR_COMMAND_MEM_BUFFER_WRITE_RECT>.address(),
        "urEnqueueMemBufferCopy" => buffer::copy.address(),
        "urEnqueueMemBufferCopyRect" => buffer::copy_rectangle.address(),
        "urEnqueueMemBufferFill" => buffer::fill.address(),
        "urEnqueueMemBufferMap" => buffer::map.address(),
        "urEnqueueMemUnmap" => buffer::unmap.address(),

        "urProgramCreateWithBinary" => program::create.address(),
        "urProgramRetain" => retain::<Program>.address(),
        "urProgramRelease" => release::<Program>.address(),
        "urProgramBuild" => program::build::<EXECUTABLE>.address(),
        "urProgramCompile" => program::build::<COMPILED>.address(),
        "urProgramLink" => program::link.address(),
        "urProgramBuildExp" if version >= V2026_0 => program::build_for_2026::<EXECUTABLE>.address(),
        "urProgramBuildExp" => program::build_for::<EXECUTABLE>.address(),
        "urProgramCompileExp" if version >= V2026_0 => program::build_for_2026::<COMPILED>.address(),
        "urProgramCompileExp" => program::build_for::<COMPILED>.address(),
        "urProgramLinkExp" if version >= V2026_0 => program::link_for_2026.address(),
        "urProgramLinkExp" => program::link_for.address(),
        "urProgramGetInfo" => program::get_info.address(),
        "urProgramGetBuildInfo" => program::get_build_info.address(),
        "urProgramGetFunctionPointer" => program::get_function.address(),
        "urProgramGetGlobalVariablePointer" => program::get_global.address(),
        "urProgramGetNativeHandle" => program::get_native.address(),
        "urProgramCreateWithNativeHandle" => program::from_native.address(),
        "urEnqueueDeviceGlobalVariableRead" => program::transfer_global::<UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ>.address(),
        "urEnqueueDeviceGlobalVariableWrite" => program::transfer_global::<UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE>.address(),

        "urKernelCreate" => kernel::create.address(),
        "urKernelRetain" => retain::<Kernel>.address(),
        "urKernelRelease" => release::<Kernel>.address(),
        "urKernelGetInfo" => kernel::get_info.address(),
        "urKernelGetGroupInfo" => kernel::get_group_info.address(),
        "urKernelGetSubGroupInfo" => kernel::get_sub_group_info.address(),
        "urKernelSetArgValue" => kernel::set_value.address(),
        "urKernelSetArgPointer" => kernel::set_pointer.address(),
        "urKernelSetArgLocal" => kernel::set_local.address(),
        "urKernelSetArgMemObj" => kernel::set_memory.address(),
        "urKernelSetExecInfo" => kernel::set_exec_info.address(),
        "urKernelGetSuggestedLocalWorkSize" => kernel::suggest_group_size.address(),
        "urKernelGetSuggestedLocalWorkSizeWithArgs" => kernel::suggest_group_size_with_arguments.address(),
        "urKernelSuggestMaxCooperativeGroupCount" | "urKernelSuggestMaxCooperativeGroupCountExp" => kernel::count_resident_groups.address(),
        "urKernelGetNativeHandle" => kernel::get_native.address(),
        "urKernelCreateWithNativeHandle" => kernel::from_native.address(),
        "urEnqueueKernelLaunch" if version == V2025_2 => launch::launch_2025_2::<false>.address(),
        "urEnqueueKernelLaunch" if version >= V2026_0 => launch::launch_2026.address(),
        "urEnqueueKernelLaunch" | "urEnqueueKernelLaunchCustomExp" => launch::launch.address(),
        "urEnqueueCooperativeKernelLaunchExp" => launch::launch_2025_2::<true>.address(),
        "urEnqueueKernelLaunchWithArgsExp" => launch::launch_with_arguments.address(),
        _ => return None,
    })
}
