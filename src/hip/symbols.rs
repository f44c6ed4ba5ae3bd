//! The one table of driver functions: a HIP name and a CUDA name for each signature.
//!
//! An empty name means that the vendor has no such function. One that is missing fails when it is called.

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::ptr;

use libloading::os::unix::Library;

#[cfg(test)]
use super::declarations::parameter::{Parameter, Sizes};
use super::handles::*;
use super::types::*;
use super::{Address, Vendor, process, status};
use crate::error::{Error, Result, error};

/// # Safety
/// `F` is the type of the function called `name`.
pub unsafe fn find<F: std::marker::Copy>(library: &Library, name: &str) -> Option<F> {
    // SAFETY: the caller vouches for the type, and the library is never closed.
    unsafe { library.get::<F>(name).ok().map(|symbol| *symbol) }
}

macro_rules! symbols {
    ($($function:ident: $hip:literal | $cuda:literal ($($argument:ident: $type:ty),*);)*) => {
        pub struct Symbols {
            pub vendor: Vendor,
            /// The file that was loaded.
            pub path: PathBuf,
            library: &'static Library,
            $($function: Option<unsafe extern "C" fn($($type),*) -> i32>,)*
        }

        /// Each function's names, and for each parameter its size and that of what it points to.
        #[cfg(test)]
        pub const SIGNATURES: &[([&str; 2], &[Sizes])] =
            &[$(([$hip, $cuda], &[$((size_of::<$type>(), <$type as Parameter>::POINTEE)),*]),)*];

        impl Symbols {
            pub(super) fn load(opened: &urhip_rocm::Opened, vendor: Vendor) -> Self {
                let (library, path) = (opened.library, opened.path.clone());
                // SAFETY: the table below gives each function's type as the vendors' headers do.
                unsafe { Self { vendor, path, library, $($function: find(library, [$hip, $cuda][vendor as usize]),)* } }
            }
        }

        #[allow(clippy::too_many_arguments)]
        impl Symbols {$(
            #[inline(always)]
            pub(super) unsafe fn $function(&self, $($argument: $type),*) -> Result {
                let (Some(function), true) = (self.$function, process::is_live()) else {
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
    retain_primary_context: "" | "cuDevicePrimaryCtxRetain" (context: *mut ContextHandle, device: i32);
    context_state: "" | "cuDevicePrimaryCtxGetState" (device: i32, flags: *mut u32, active: *mut i32);
    get_context: "" | "cuCtxGetCurrent" (context: *mut ContextHandle);
    set_context: "" | "cuCtxSetCurrent" (context: ContextHandle);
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
    enable_peer_context: "" | "cuCtxEnablePeerAccess" (peer: ContextHandle, flags: u32);
    disable_peer_context: "" | "cuCtxDisablePeerAccess" (peer: ContextHandle);

    priority_range: "hipDeviceGetStreamPriorityRange" | "cuCtxGetStreamPriorityRange" (least: *mut i32, greatest: *mut i32);
    stream_create: "hipStreamCreateWithPriority" | "cuStreamCreateWithPriority" (stream: *mut StreamHandle, flags: u32, priority: i32);
    stream_destroy: "hipStreamDestroy" | "cuStreamDestroy_v2" (stream: StreamHandle);
    stream_device: "hipStreamGetDevice" | "" (stream: StreamHandle, device: *mut i32);
    stream_context: "" | "cuStreamGetCtx" (stream: StreamHandle, context: *mut ContextHandle);
    stream_synchronize: "hipStreamSynchronize" | "cuStreamSynchronize" (stream: StreamHandle);
    stream_query: "hipStreamQuery" | "cuStreamQuery" (stream: StreamHandle);
    stream_wait_event: "hipStreamWaitEvent" | "cuStreamWaitEvent" (stream: StreamHandle, event: EventHandle, flags: u32);
    event_create: "hipEventCreateWithFlags" | "cuEventCreate" (event: *mut EventHandle, flags: u32);
    event_destroy: "hipEventDestroy" | "cuEventDestroy_v2" (event: EventHandle);
    event_record: "hipEventRecord" | "cuEventRecord" (event: EventHandle, stream: StreamHandle);
    event_query: "hipEventQuery" | "cuEventQuery" (event: EventHandle);
    event_synchronize: "" | "cuEventSynchronize" (event: EventHandle);
    event_elapsed: "hipEventElapsedTime" | "cuEventElapsedTime" (milliseconds: *mut f32, start: EventHandle, end: EventHandle);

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
    prefetch: "hipMemPrefetchAsync" | "cuMemPrefetchAsync" (address: Address, size: usize, device: i32, stream: StreamHandle);
    hip_copy: "hipMemcpyAsync" | "" (to: Address, from: Address, size: usize, direction: i32, stream: StreamHandle);
    cuda_copy: "" | "cuMemcpyAsync" (to: Address, from: Address, size: usize, stream: StreamHandle);
    hip_copy_3d: "hipDrvMemcpy3DAsync" | "" (copy: *mut HipCopy3d, stream: StreamHandle);
    cuda_copy_3d: "" | "cuMemcpy3DAsync_v2" (copy: *const CudaCopy3d, stream: StreamHandle);
    set_8: "hipMemsetD8Async" | "cuMemsetD8Async" (address: Address, value: u8, count: usize, stream: StreamHandle);
    set_16: "hipMemsetD16Async" | "cuMemsetD16Async" (address: Address, value: u16, count: usize, stream: StreamHandle);
    set_32: "hipMemsetD32Async" | "cuMemsetD32Async" (address: Address, value: u32, count: usize, stream: StreamHandle);

    array_create: "hipArray3DCreate" | "cuArray3DCreate_v2" (array: *mut ArrayHandle, descriptor: *const ArrayDescriptor);
    array_destroy: "hipArrayDestroy" | "cuArrayDestroy" (array: ArrayHandle);
    texture_create: "hipTexObjectCreate" | "cuTexObjectCreate" (texture: *mut TextureHandle, resource: *const Resource, sampling: *const TextureDescriptor, view: *const c_void);
    texture_destroy: "hipTexObjectDestroy" | "cuTexObjectDestroy" (texture: TextureHandle);
    surface_create: "hipCreateSurfaceObject" | "cuSurfObjectCreate" (surface: *mut SurfaceHandle, resource: *const Resource);
    surface_destroy: "hipDestroySurfaceObject" | "cuSurfObjectDestroy" (surface: SurfaceHandle);

    granularity: "hipMemGetAllocationGranularity" | "cuMemGetAllocationGranularity" (bytes: *mut usize, properties: *const PhysicalProperties, recommended: u32);
    address_reserve: "hipMemAddressReserve" | "cuMemAddressReserve" (address: *mut Address, size: usize, alignment: usize, wanted: Address, flags: u64);
    address_free: "hipMemAddressFree" | "cuMemAddressFree" (address: Address, size: usize);
    physical_create: "hipMemCreate" | "cuMemCreate" (physical: *mut PhysicalHandle, size: usize, properties: *const PhysicalProperties, flags: u64);
    physical_release: "hipMemRelease" | "cuMemRelease" (physical: PhysicalHandle);
    map: "hipMemMap" | "cuMemMap" (address: Address, size: usize, offset: usize, physical: PhysicalHandle, flags: u64);
    unmap: "hipMemUnmap" | "cuMemUnmap" (address: Address, size: usize);
    set_access: "hipMemSetAccess" | "cuMemSetAccess" (address: Address, size: usize, access: *const AccessDescriptor, count: usize);
    ipc_export: "hipIpcGetMemHandle" | "cuIpcGetMemHandle" (handle: *mut IpcHandle, address: Address);
    ipc_open: "hipIpcOpenMemHandle" | "cuIpcOpenMemHandle_v2" (address: *mut Address, handle: IpcHandle, flags: u32);
    ipc_close: "hipIpcCloseMemHandle" | "cuIpcCloseMemHandle" (address: Address);

    graph_create: "hipGraphCreate" | "cuGraphCreate" (graph: *mut GraphHandle, flags: u32);
    graph_destroy: "hipGraphDestroy" | "cuGraphDestroy" (graph: GraphHandle);
    graph_add_child: "hipGraphAddChildGraphNode" | "cuGraphAddChildGraphNode" (node: *mut NodeHandle, graph: GraphHandle, after: *const NodeHandle, count: usize, child: GraphHandle);
    graph_add_kernel: "hipGraphAddKernelNode" | "cuGraphAddKernelNode_v2" (node: *mut NodeHandle, graph: GraphHandle, after: *const NodeHandle, count: usize, kernel: *const KernelNode);
    hip_graph_add_copy: "hipGraphAddMemcpyNode1D" | "" (node: *mut NodeHandle, graph: GraphHandle, after: *const NodeHandle, count: usize, to: Address, from: Address, size: usize, direction: i32);
    cuda_graph_add_copy: "" | "cuGraphAddMemcpyNode" (node: *mut NodeHandle, graph: GraphHandle, after: *const NodeHandle, count: usize, copy: *const CudaCopy3d, context: ContextHandle);
    hip_graph_add_memset: "hipGraphAddMemsetNode" | "" (node: *mut NodeHandle, graph: GraphHandle, after: *const NodeHandle, count: usize, memset: *const HipMemsetNode);
    cuda_graph_add_memset: "" | "cuGraphAddMemsetNode" (node: *mut NodeHandle, graph: GraphHandle, after: *const NodeHandle, count: usize, memset: *const CudaMemsetNode, context: ContextHandle);
    graph_add_record: "hipGraphAddEventRecordNode" | "cuGraphAddEventRecordNode" (node: *mut NodeHandle, graph: GraphHandle, after: *const NodeHandle, count: usize, event: EventHandle);
    graph_instantiate: "hipGraphInstantiateWithFlags" | "cuGraphInstantiateWithFlags" (executable: *mut ExecutableHandle, graph: GraphHandle, flags: u64);
    executable_set_kernel: "hipGraphExecKernelNodeSetParams" | "cuGraphExecKernelNodeSetParams_v2" (executable: ExecutableHandle, node: NodeHandle, kernel: *const KernelNode);
    executable_set_record: "hipGraphExecEventRecordNodeSetEvent" | "cuGraphExecEventRecordNodeSetEvent" (executable: ExecutableHandle, node: NodeHandle, event: EventHandle);
    executable_launch: "hipGraphLaunch" | "cuGraphLaunch" (executable: ExecutableHandle, stream: StreamHandle);
    executable_destroy: "hipGraphExecDestroy" | "cuGraphExecDestroy" (executable: ExecutableHandle);

    launch_host_function: "hipLaunchHostFunc" | "cuLaunchHostFunc" (stream: StreamHandle, function: HostFunction, data: usize);
    module_load: "hipModuleLoadData" | "cuModuleLoadData" (module: *mut ModuleHandle, image: *const u8);
    module_unload: "hipModuleUnload" | "cuModuleUnload" (module: ModuleHandle);
    module_function: "hipModuleGetFunction" | "cuModuleGetFunction" (function: *mut FunctionHandle, module: ModuleHandle, name: *const c_char);
    module_global: "hipModuleGetGlobal" | "cuModuleGetGlobal_v2" (address: *mut Address, size: *mut usize, module: ModuleHandle, name: *const c_char);
    module_function_count: "" | "cuModuleGetFunctionCount" (count: *mut u32, module: ModuleHandle);
    module_functions: "" | "cuModuleEnumerateFunctions" (functions: *mut FunctionHandle, count: u32, module: ModuleHandle);
    function_name: "" | "cuFuncGetName" (name: *mut *const c_char, function: FunctionHandle);
    function_attribute: "hipFuncGetAttribute" | "cuFuncGetAttribute" (value: *mut i32, attribute: i32, function: FunctionHandle);
    set_function_attribute: "" | "cuFuncSetAttribute" (function: FunctionHandle, attribute: i32, value: i32);
    function_parameter: "" | "cuFuncGetParamInfo" (function: FunctionHandle, index: usize, offset: *mut usize, size: *mut usize);
    occupancy: "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor" | "cuOccupancyMaxActiveBlocksPerMultiprocessor" (blocks: *mut i32, function: FunctionHandle, threads: i32, shared: usize);
    launch: "hipModuleLaunchKernel" | "cuLaunchKernel" (function: FunctionHandle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32, stream: StreamHandle, arguments: *const Address, extra: *const c_void);
    launch_cooperative: "hipModuleLaunchCooperativeKernel" | "cuLaunchCooperativeKernel" (function: FunctionHandle, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32, shared: u32, stream: StreamHandle, arguments: *const Address);
    launch_with_attributes: "hipDrvLaunchKernelEx" | "" (config: *const LaunchConfig, function: FunctionHandle, arguments: *const Address, extra: *const c_void);
}

impl Symbols {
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
    pub(super) unsafe fn event_is_done(&self, event: EventHandle) -> Result<bool> {
        // SAFETY: the caller vouches for the event.
        unsafe {
            match self.event_query.filter(|_| process::is_live()).map(|query| query(event)) {
                Some(0) => Ok(true),
                Some(status::NOT_READY) => Ok(false),
                Some(status) => Err(self.failure(&["hipEventQuery", "cuEventQuery"], status)),
                None => self.event_query(event).map(|()| true),
            }
        }
    }

    #[cold]
    fn failure(&self, names: &[&str; 2], status: i32) -> Error {
        let call = names[self.vendor as usize];
        // From HIP 7 an error lingers for the application's `hipGetLastError`, which did not cause it.
        self.forget_last_error();
        let [name, words] = self.describe(status).map(|text| {
            // SAFETY: the driver describes its errors in static C strings.
            if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } }.to_string_lossy()
        });
        let cause = status::explanation(status).unwrap_or(&words);
        Error::from_driver(
            status::ur_code(status),
            status,
            format_args!("{cause}: {call} failed with {name} ({status})"),
        )
    }

    /// The name of a status and its description. Either may be null.
    fn describe(&self, status: i32) -> [*const c_char; 2] {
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

    fn forget_last_error(&self) {
        // SAFETY: the function has this type, and touches only the thread's own state.
        unsafe { find::<unsafe extern "C" fn() -> i32>(self.library, "hipGetLastError").map(|take| take()) };
    }

    /// The name of an AMD kernel, or null.
    ///
    /// # Safety
    /// `function` is a live function.
    pub(super) unsafe fn hip_function_name(&self, function: FunctionHandle) -> *const c_char {
        type Name = unsafe extern "C" fn(FunctionHandle) -> *const c_char;
        // SAFETY: the function has this type, and the caller vouches for its argument.
        unsafe { find::<Name>(self.library, "hipKernelNameRef").map_or(ptr::null(), |name| name(function)) }
    }
}
