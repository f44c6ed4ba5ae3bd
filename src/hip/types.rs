//! The drivers' C structs, as far as the adapter uses them.

use std::ffi::c_void;

use super::Address;
use super::handles::{ArrayHandle, FunctionHandle, StreamHandle};

/// `hipDeviceProp_tR0600`.
#[repr(C, align(8))]
pub struct HipDeviceProperties {
    pub before: [u8; 1160],
    pub architecture: [u8; 256],
    pub after: [u8; 56],
}

/// `hipPointerAttribute_t`.
#[repr(C)]
#[derive(Default)]
pub struct HipPointerAttributes {
    pub memory_type: u32,
    pub device: i32,
    pub device_pointer: Address,
    pub host_pointer: Address,
    pub is_managed: i32,
    pub flags: u32,
}

/// One end of a 3D copy. `Reserved` is CUDA's extra pointer, which HIP lacks.
#[repr(C)]
#[derive(Default)]
pub struct Copy3dSide<Reserved> {
    pub origin: [usize; 3],
    pub level: usize,
    pub memory_type: u32,
    pub host: Address,
    pub device: Address,
    pub array: ArrayHandle,
    pub reserved: Reserved,
    pub pitch: usize,
    pub height: usize,
}

#[repr(C)]
pub struct Copy3d<Reserved> {
    pub from: Copy3dSide<Reserved>,
    pub to: Copy3dSide<Reserved>,
    pub extent: [usize; 3],
}

/// `HIP_MEMCPY3D`.
pub type HipCopy3d = Copy3d<()>;
/// `CUDA_MEMCPY3D`.
pub type CudaCopy3d = Copy3d<usize>;

impl From<HipCopy3d> for CudaCopy3d {
    fn from(Copy3d { from, to, extent }: HipCopy3d) -> Self {
        let [from, to] = [from, to].map(|side| {
            let Copy3dSide { origin, level, memory_type, host, device, array, reserved: (), pitch, height } =
                side;
            Copy3dSide { origin, level, memory_type, host, device, array, reserved: 0, pitch, height }
        });
        Self { from, to, extent }
    }
}

/// `HIP_LAUNCH_CONFIG`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub stream: StreamHandle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: u32,
}

/// `hipLaunchAttribute`, for the attributes whose value is a pointer.
#[repr(C)]
pub struct LaunchAttribute {
    pub id: u32,
    pub value: *const c_void,
    pub rest: [u8; 56],
}

pub const LAUNCH_ATTRIBUTE_PREFETCH: u32 = 1024;

/// `hipExtDynDataPrefetchRegion`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PrefetchRegion {
    pub address: Address,
    pub stride: usize,
    pub width: usize,
    pub height: usize,
}

/// `hipExtDynDataPrefetchConfig`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Prefetch {
    pub count: u32,
    pub temporal: u32,
    pub regions: [PrefetchRegion; 2],
}

/// `HIP_ARRAY3D_DESCRIPTOR` and `CUDA_ARRAY3D_DESCRIPTOR`.
#[repr(C)]
pub struct ArrayDescriptor {
    pub size: [usize; 3],
    pub format: u32,
    pub channels: u32,
    pub flags: u32,
}

/// `HIP_RESOURCE_DESC` and `CUDA_RESOURCE_DESC`. For an array, `hipResourceDesc` begins the same way.
#[repr(C)]
#[derive(Default)]
pub struct Resource {
    pub kind: u32,
    pub words: [usize; 16],
    pub flags: u32,
}

/// `HIP_TEXTURE_DESC` and `CUDA_TEXTURE_DESC`.
#[repr(C)]
#[derive(Default)]
pub struct TextureDescriptor {
    pub addressing: [u32; 3],
    pub filter: u32,
    pub flags: u32,
    pub rest: [u32; 21],
}

/// `hipMemAllocationProp` and `CUmemAllocationProp`.
#[repr(C)]
#[derive(Default)]
pub struct PhysicalProperties {
    pub kind: u32,
    pub handle_types: u32,
    pub location: [i32; 2],
    pub rest: [usize; 2],
}

/// `hipMemAccessDesc` and `CUmemAccessDesc`.
#[repr(C)]
pub struct AccessDescriptor {
    pub location: [i32; 2],
    pub flags: u32,
}

/// `hipIpcMemHandle_t` and `CUipcMemHandle`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct IpcHandle(pub [u8; 64]);

/// `hipKernelNodeParams`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct HipKernelNode {
    pub block: [u32; 3],
    pub extra: Address,
    pub function: FunctionHandle,
    pub grid: [u32; 3],
    pub values: *const Address,
    pub shared_bytes: u32,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct CudaKernelNode {
    pub function: FunctionHandle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub values: *const Address,
    pub extra: Address,
    /// Read only if the function is null.
    pub kernel_and_context: [usize; 2],
}

#[repr(C)]
pub union KernelNode {
    pub hip: HipKernelNode,
    pub cuda: CudaKernelNode,
}

/// What both drivers need to know of a launch in a graph.
pub struct LaunchNode {
    pub function: FunctionHandle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub values: *const Address,
}

/// What both drivers need to know of a memset in a graph.
pub struct MemsetNode {
    pub address: Address,
    pub value: u32,
    pub element_size: u32,
    /// In elements.
    pub width: usize,
}

/// `hipMemsetParams`.
#[repr(C)]
pub struct HipMemsetNode {
    pub address: Address,
    pub element_size: u32,
    pub height: usize,
    pub pitch: usize,
    pub value: u32,
    pub width: usize,
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
pub struct CudaMemsetNode {
    pub address: Address,
    pub pitch: usize,
    pub value: u32,
    pub element_size: u32,
    pub width: usize,
    pub height: usize,
}

pub type HostFunction = unsafe extern "C" fn(*mut c_void);
