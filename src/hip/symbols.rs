//! The one table of driver functions: a HIP name and a CUDA name for each signature.
//!
//! An empty name means that the vendor has no such function. One that is missing fails when it is called.

use std::ffi::{c_char, c_void};
use std::ptr;

use libloading::os::unix::Library;

use super::types::*;
use super::{Address, Driver, Vendor, process, status};
use crate::error::{Result, error};

/// One of the driver's opaque handles.
pub type Raw = usize;

/// # Safety
/// `F` is the type of the function called `name`.
pub unsafe fn find<F: std::marker::Copy>(library: &Library, name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type, and the library is never closed.
    unsafe { library.get::<F>(name).ok().map(|symbol| *symbol) }
}

macro_rules! symbols {
    ($($function:ident: $hip:literal | $cuda:literal ($($argument:ident: $type:ty),*);)*) => {
        pub struct Symbols {
            library: &'static Library,
            $($function: Option<unsafe extern "C" fn($($type),*) -> i32>,)*
        }

        /// Each function's names, and for each parameter its size and that of what it points to.
        #[cfg(test)]
        pub const SIGNATURES: &[([&str; 2], &[super::declarations::Sizes])] =
            &[$(([$hip, $cuda], &[$((size_of::<$type>(), <$type as super::declarations::Parameter>::POINTEE)),*]),)*];

        impl Symbols {
            pub fn load(library: &'static Library, vendor: Vendor) -> Self {
                // SAFETY: the table below gives each function's type as the vendors' headers do.
                unsafe { Self { library, $($function: find(library, [$hip, $cuda][vendor as usize]),)* } }
            }
        }

        #[allow(clippy::too_many_arguments)]
        impl Driver {$(
            #[inline(always)]
            pub(super) unsafe fn $function(&self, $($argument: $type),*) -> Result {
                let (Some(function), true) = (self.symbols.$function, process::is_live()) else {
                    return self.uncallable(stringify!($function), &[$hip, $cuda]);
                };
                // SAFETY: the caller meets the function's contract.
                match unsafe { function($($argument),*) } {
                    0 => Ok(()),
                    status => Err(self.failure(&[$hip, $cuda], status)),
                }
            }
        )*}
    };
}

symbols! {
    init: "hipInit" | "cuInit" (flags: u32);
    get_version: "hipRuntimeGetVersion" | "cuDriverGetVersion" (version: *mut i32);
    get_device_count: "hipGetDeviceCount" | "cuDeviceGetCount" (count: *mut i32);
    get_device: "hipGetDevice" | "" (device: *mut i32);
    set_device: "hipSetDevice" | "" (device: i32);
    retain_primary_context: "" | "cuDevicePrimaryCtxRetain" (context: *mut Raw, device: i32);
    context_state: "" | "cuDevicePrimaryCtxGetState" (device: i32, flags: *mut u32, active: *mut i32);
    get_context: "" | "cuCtxGetCurrent" (context: *mut Raw);
    set_context: "" | "cuCtxSetCurrent" (context: Raw);
    device_attribute: "hipDeviceGetAttribute" | "cuDeviceGetAttribute" (value: *mut i32, attribute: i32, device: i32);
    device_name: "hipDeviceGetName" | "cuDeviceGetName" (name: *mut u8, length: i32, device: i32);
    device_pci_address: "hipDeviceGetPCIBusId" | "cuDeviceGetPCIBusId" (text: *mut u8, length: i32, device: i32);
    device_uuid: "hipDeviceGetUuid" | "cuDeviceGetUuid_v2" (uuid: *mut [u8; 16], device: i32);
    device_memory: "hipDeviceTotalMem" | "cuDeviceTotalMem_v2" (bytes: *mut usize, device: i32);
    device_properties: "hipGetDevicePropertiesR0600" | "" (properties: *mut HipDeviceProperties, device: i32);
    device_synchronize: "hipDeviceSynchronize" | "cuCtxSynchronize" ();
    memory_info: "hipMemGetInfo" | "cuMemGetInfo_v2" (free: *mut usize, total: *mut usize);
    peer_attribute: "hipDeviceGetP2PAttribute" | "cuDeviceGetP2PAttribute" (value: *mut i32, attribute: i32, from: i32, to: i32);
    enable_peer_device: "hipDeviceEnablePeerAccess" | "" (peer: i32, flags: u32);
    disable_peer_device: "hipDeviceDisablePeerAccess" | "" (peer: i32);
    enable_peer_context: "" | "cuCtxEnablePeerAccess" (peer: Raw, flags: u32);
    disable_peer_context: "" | "cuCtxDisablePeerAccess" (peer: Raw);

    priority_range: "hipDeviceGetStreamPriorityRange" | "cuCtxGetStreamPriorityRange" (least: *mut i32, greatest: *mut i32);
    stream_create: "hipStreamCreateWithPriority" | "cuStreamCreateWithPriority" (stream: *mut Raw, flags: u32, priority: i32);
    stream_destroy: "hipStreamDestroy" | "cuStreamDestroy_v2" (stream: Raw);
    stream_device: "hipStreamGetDevice" | "" (stream: Raw, device: *mut i32);
    stream_context: "" | "cuStreamGetCtx" (stream: Raw, context: *mut Raw);
    stream_synchronize: "hipStreamSynchronize" | "cuStreamSynchronize" (stream: Raw);
    stream_query: "hipStreamQuery" | "cuStreamQuery" (stream: Raw);
    stream_wait_event: "hipStreamWaitEvent" | "cuStreamWaitEvent" (stream: Raw, event: Raw, flags: u32);
    event_create: "hipEventCreateWithFlags" | "cuEventCreate" (event: *mut Raw, flags: u32);
    event_destroy: "hipEventDestroy" | "cuEventDestroy_v2" (event: Raw);
    event_record: "hipEventRecord" | "cuEventRecord" (event: Raw, stream: Raw);
    event_query: "hipEventQuery" | "cuEventQuery" (event: Raw);
    event_synchronize: "" | "cuEventSynchronize" (event: Raw);
    event_elapsed: "hipEventElapsedTime" | "cuEventElapsedTime" (milliseconds: *mut f32, start: Raw, end: Raw);

    allocate_device: "hipMalloc" | "cuMemAlloc_v2" (address: *mut Address, size: usize);
    allocate_host: "hipHostMalloc" | "cuMemHostAlloc" (address: *mut Address, size: usize, flags: u32);
    allocate_managed: "hipMallocManaged" | "cuMemAllocManaged" (address: *mut Address, size: usize, flags: u32);
    free_device: "hipFree" | "cuMemFree_v2" (address: Address);
    free_host: "hipHostFree" | "cuMemFreeHost" (address: Address);
    host_register: "hipHostRegister" | "cuMemHostRegister_v2" (address: Address, size: usize, flags: u32);
    host_unregister: "hipHostUnregister" | "cuMemHostUnregister" (address: Address);
    hip_pointer_attributes: "hipPointerGetAttributes" | "" (attributes: *mut HipPointerAttributes, address: Address);
    cuda_pointer_attributes: "" | "cuPointerGetAttributes" (count: u32, names: *const i32, values: *const *mut c_void, address: Address);
    address_range: "hipMemGetAddressRange" | "cuMemGetAddressRange_v2" (base: *mut Address, size: *mut usize, address: Address);
    advise: "hipMemAdvise" | "cuMemAdvise" (address: Address, size: usize, advice: i32, device: i32);
    prefetch: "hipMemPrefetchAsync" | "cuMemPrefetchAsync" (address: Address, size: usize, device: i32, stream: Raw);
    hip_copy: "hipMemcpyAsync" | "" (to: Address, from: Address, size: usize, direction: i32, stream: Raw);
    cuda_copy: "" | "cuMemcpyAsync" (to: Address, from: Address, size: usize, stream: Raw);
    hip_copy_3d: "hipDrvMemcpy3DAsync" | "" (copy: *mut HipCopy3d, stream: Raw);
    cuda_copy_3d: "" | "cuMemcpy3DAsync_v2" (copy: *const CudaCopy3d, stream: Raw);
    set_8: "hipMemsetD8Async" | "cuMemsetD8Async" (address: Address, value: u8, count: usize, stream: Raw);
    set_16: "hipMemsetD16Async" | "cuMemsetD16Async" (address: Address, value: u16, count: usize, stream: Raw);
    set_32: "hipMemsetD32Async" | "cuMemsetD32Async" (address: Address, value: u32, count: usize, stream: Raw);

    array_create: "hipArray3DCreate" | "cuArray3DCreate_v2" (array: *mut Raw, descriptor: *const ArrayDescriptor);
    array_destroy: "hipArrayDestroy" | "cuArrayDestroy" (array: Raw);
    texture_create: "hipTexObjectCreate" | "cuTexObjectCreate" (texture: *mut Raw, resource: *const Resource, sampling: *const TextureDescriptor, view: *const c_void);
    texture_destroy: "hipTexObjectDestroy" | "cuTexObjectDestroy" (texture: Raw);
    surface_create: "hipCreateSurfaceObject" | "cuSurfObjectCreate" (surface: *mut Raw, resource: *const Resource);
    surface_destroy: "hipDestroySurfaceObject" | "cuSurfObjectDestroy" (surface: Raw);

    granularity: "hipMemGetAllocationGranularity" | "cuMemGetAllocationGranularity" (bytes: *mut usize, properties: *const PhysicalProperties, recommended: u32);
    address_reserve: "hipMemAddressReserve" | "cuMemAddressReserve" (address: *mut Address, size: usize, alignment: usize, wanted: Address, flags: u64);
    address_free: "hipMemAddressFree" | "cuMemAddressFree" (address: Address, size: usize);
    physical_create: "hipMemCreate" | "cuMemCreate" (physical: *mut Raw, size: usize, properties: *const PhysicalProperties, flags: u64);
    physical_release: "hipMemRelease" | "cuMemRelease" (physical: Raw);
    map: "hipMemMap" | "cuMemMap" (address: Address, size: usize, offset: usize, physical: Raw, flags: u64);
    unmap: "hipMemUnmap" | "cuMemUnmap" (address: Address, size: usize);
    set_access: "hipMemSetAccess" | "cuMemSetAccess" (address: Address, size: usize, access: *const AccessDescriptor, count: usize);
    ipc_export: "hipIpcGetMemHandle" | "cuIpcGetMemHandle" (handle: *mut IpcHandle, address: Address);
    ipc_open: "hipIpcOpenMemHandle" | "cuIpcOpenMemHandle_v2" (address: *mut Address, handle: IpcHandle, flags: u32);
    ipc_close: "hipIpcCloseMemHandle" | "cuIpcCloseMemHandle" (address: Address);

    graph_create: "hipGraphCreate" | "cuGraphCreate" (graph: *mut Raw, flags: u32);
    graph_destroy: "hipGraphDestroy" | "cuGraphDestroy" (graph: Raw);
    graph_add_child: "hipGraphAddChildGraphNode" | "cuGraphAddChildGraphNode" (node: *mut Raw, graph: Raw, after: *const Raw, count: usize, child: Raw);
    graph_add_kernel: "hipGraphAddKernelNode" | "cuGraphAddKernelNode_v2" (node: *mut Raw, graph: Raw, after: *const Raw, count: usize, kernel: *const KernelNode);
    hip_graph_add_copy: "hipGraphAddMemcpyNode1D" | "" (node: *mut Raw, graph: Raw, after: *const Raw, count: usize, to: Address, from: Address, size: usize, direction: i32);
    cuda_graph_add_copy: "" | "cuGraphAddMemcpyNode" (node: *mut Raw, graph: Raw, after: *const Raw, count: usize, copy: *const CudaCopy3d, context: Raw);
    hip_graph_add_memset: "hipGraphAddMemsetNode" | "" (node: *mut Raw, graph: Raw, after: *const Raw, count: usize, memset: *const HipMemsetNode);
    cuda_graph_add_memset: "" | "cuGraphAddMemsetNode" (node: *mut Raw, graph: Raw, after: *const Raw, count: usize, memset: *const CudaMemsetNode, context: Raw);
    graph_instantiate: "hipGraphInstantiateWithFlags" | "cuGraphInstantiateWithFlags" (executable: *mut Raw, graph: Raw, flags: u64);
    executable_set_kernel: "hipGraphExecKernelNodeSetParams" | "cuGraphExecKernelNodeSetParams_v2" (executable: Raw, node: Raw, kernel: *const KernelNode);
    executable_launch: "hipGraphLaunch" | "cuGraphLaunch" (executable: Raw, stream: Raw);
    executable_destroy: "hipGraphExecDestroy" | "cuGraphExecDestroy" (executable: Raw);

    launch_host_function: "hipLaunchHostFunc" | "cuLaunchHostFunc" (stream: Raw, function: HostFunction, data: usize);
    module_load: "hipModuleLoadData" | "cuModuleLoadData" (module: *mut Raw, image: *const u8);
    module_unload: "hipModuleUnload" | "cuModuleUnload" (module: Raw);
    module_function: "hipModuleGetFunction" | "cuModuleGetFunction" (function: *mut Raw, module: Raw, name: *const c_char);
    module_global: "hipModuleGetGlobal" | "cuModuleGetGlobal_v2" (address: *mut Address, size: *mut usize, module: Raw, name: *const c_char);
    module_function_count: "" | "cuModuleGetFunctionCount" (count: *mut u32, module: Raw);
    module_functions: "" | "cuModuleEnumerateFunctions" (functions: *mut Raw, count: u32, module: Raw);
    function_name: "" | "cuFuncGetName" (name: *mut *const c_char, function: Raw);
    function_attribute: "hipFuncGetAttribute" | "cuFuncGetAttribute" (value: *mut i32, attribute: i32, function: Raw);
    set_function_attribute: "" | "cuFuncSetAttribute" (function: Raw, attribute: i32, value: i32);
    function_parameter: "" | "cuFuncGetParamInfo" (function: Raw, index: usize, offset: *mut usize, size: *mut usize);
    occupancy: "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor" | "cuOccupancyMaxActiveBlocksPerMultiprocessor" (blocks: *mut i32, function: Raw, threads: i32, shared: usize);
    launch: "hipModuleLaunchKernel" | "cuLaunchKernel" (function: Raw, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32, stream: Raw, arguments: *const Address, extra: *const c_void);
    launch_cooperative: "hipModuleLaunchCooperativeKernel" | "cuLaunchCooperativeKernel" (function: Raw, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32, stream: Raw, arguments: *const Address);
    launch_with_attributes: "hipDrvLaunchKernelEx" | "" (config: *const LaunchConfig, function: Raw, arguments: *const Address, extra: *const c_void);
}

impl Driver {
    #[cold]
    fn uncallable(&self, purpose: &str, names: &[&str; 2]) -> Result {
        let name = Some(names[self.vendor as usize]).filter(|name| !name.is_empty()).unwrap_or(purpose);
        if !process::is_live() {
            return process::instead_of(name);
        }
        Err(error!(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "{} has no {name}", self.path.display()))
    }

    /// Asks without making an error of "not ready", the usual answer to a poll.
    ///
    /// # Safety
    /// `event` is a live event.
    #[inline]
    pub(super) unsafe fn event_is_done(&self, event: Raw) -> Result<bool> {
        // SAFETY: the caller vouches for the event.
        unsafe {
            match self.symbols.event_query.filter(|_| process::is_live()).map(|query| query(event)) {
                Some(0) => Ok(true),
                Some(status::NOT_READY) => Ok(false),
                Some(status) => Err(self.failure(&["hipEventQuery", "cuEventQuery"], status)),
                None => self.event_query(event).map(|()| true),
            }
        }
    }
}

impl Symbols {
    /// The name of a status and its description. Either may be null.
    pub fn describe(&self, status: i32) -> [*const c_char; 2] {
        type Describe = unsafe extern "C" fn(i32, *mut *const c_char) -> i32;
        [["hipDrvGetErrorName", "cuGetErrorName"], ["hipDrvGetErrorString", "cuGetErrorString"]].map(
            |names| {
                let mut text = ptr::null();
                // SAFETY: all four have this type, and write one pointer.
                unsafe {
                    if let Some(describe) = names.iter().find_map(|name| find::<Describe>(self.library, name))
                    {
                        describe(status, &mut text);
                    }
                }
                text
            },
        )
    }

    pub fn forget_last_error(&self) {
        // SAFETY: the function has this type, and touches only the thread's own state.
        unsafe { find::<unsafe extern "C" fn() -> i32>(self.library, "hipGetLastError").map(|take| take()) };
    }

    /// The name of an AMD kernel, or null.
    ///
    /// # Safety
    /// `function` is a live function.
    pub unsafe fn hip_function_name(&self, function: Raw) -> *const c_char {
        type Name = unsafe extern "C" fn(Raw) -> *const c_char;
        // SAFETY: the function has this type, and the caller vouches for its argument.
        unsafe { find::<Name>(self.library, "hipKernelNameRef").map_or(ptr::null(), |name| name(function)) }
    }
}
