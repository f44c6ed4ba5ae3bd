//! What can be asked of a GPU or a function, under each vendor's name and number.

use super::Vendor;

macro_rules! attributes {
    ($($name:ident: $hip_name:literal $hip:literal | $cuda_name:literal $cuda:literal,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Attribute { $($name,)* }

        #[cfg(test)]
        impl Attribute {
            /// The ends of the vendors' names for it.
            pub(super) fn names(self) -> [&'static str; 2] {
                match self { $(Self::$name => [$hip_name, $cuda_name],)* }
            }
        }

        impl Attribute {
            pub(super) const ALL: &[Self] = &[$(Self::$name,)*];

            /// The vendor's number, or -1 where it has none.
            pub(super) fn number(self, vendor: Vendor) -> i32 {
                match self { $(Self::$name => [$hip, $cuda][vendor as usize],)* }
            }
        }
    };
}

attributes! {
    EccEnabled: "EccEnabled" 0 | "ECC_ENABLED" 32,
    ClockRate: "ClockRate" 5 | "CLOCK_RATE" 13,
    ConcurrentManagedAccess: "ConcurrentManagedAccess" 9 | "CONCURRENT_MANAGED_ACCESS" 89,
    CooperativeLaunch: "CooperativeLaunch" 10 | "COOPERATIVE_LAUNCH" 95,
    HostNativeAtomics: "HostNativeAtomicSupported" 15 | "HOST_NATIVE_ATOMIC_SUPPORTED" 86,
    Integrated: "Integrated" 16 | "INTEGRATED" 18,
    L2CacheSize: "L2CacheSize" 19 | "L2_CACHE_SIZE" 38,
    ComputeMajor: "ComputeCapabilityMajor" 23 | "COMPUTE_CAPABILITY_MAJOR" 75,
    ManagedMemory: "ManagedMemory" 24 | "MANAGED_MEMORY" 83,
    MaxBlockX: "MaxBlockDimX" 26 | "MAX_BLOCK_DIM_X" 2,
    MaxBlockY: "MaxBlockDimY" 27 | "MAX_BLOCK_DIM_Y" 3,
    MaxBlockZ: "MaxBlockDimZ" 28 | "MAX_BLOCK_DIM_Z" 4,
    MaxGridX: "MaxGridDimX" 29 | "MAX_GRID_DIM_X" 5,
    MaxGridY: "MaxGridDimY" 30 | "MAX_GRID_DIM_Y" 6,
    MaxGridZ: "MaxGridDimZ" 31 | "MAX_GRID_DIM_Z" 7,
    MaxImage1d: "MaxTexture1DWidth" 39 | "MAXIMUM_TEXTURE1D_WIDTH" 21,
    MaxImage2dWidth: "MaxTexture2DWidth" 43 | "MAXIMUM_TEXTURE2D_WIDTH" 22,
    MaxImage2dHeight: "MaxTexture2DHeight" 44 | "MAXIMUM_TEXTURE2D_HEIGHT" 23,
    MaxImage3dWidth: "MaxTexture3DWidth" 49 | "MAXIMUM_TEXTURE3D_WIDTH" 24,
    MaxImage3dHeight: "MaxTexture3DHeight" 50 | "MAXIMUM_TEXTURE3D_HEIGHT" 25,
    MaxImage3dDepth: "MaxTexture3DDepth" 51 | "MAXIMUM_TEXTURE3D_DEPTH" 26,
    MaxThreadsPerBlock: "MaxThreadsPerBlock" 56 | "MAX_THREADS_PER_BLOCK" 1,
    MaxThreadsPerMultiprocessor: "MaxThreadsPerMultiProcessor" 57 | "MAX_THREADS_PER_MULTIPROCESSOR" 39,
    MemoryBusWidth: "MemoryBusWidth" 59 | "GLOBAL_MEMORY_BUS_WIDTH" 37,
    MemoryClockRate: "MemoryClockRate" 60 | "MEMORY_CLOCK_RATE" 36,
    ComputeMinor: "ComputeCapabilityMinor" 61 | "COMPUTE_CAPABILITY_MINOR" 76,
    Multiprocessors: "MultiprocessorCount" 63 | "MULTIPROCESSOR_COUNT" 16,
    // HIP's `PciDeviceId` is the GPU's place on its bus, and the number of its `PciChipId` depends on the version.
    PciDevice: "" -1 | "PCI_DEVICE_ID" 34,
    MaxRegistersPerBlock: "MaxRegistersPerBlock" 71 | "MAX_REGISTERS_PER_BLOCK" 12,
    MaxSharedMemory: "MaxSharedMemoryPerBlock" 74 | "MAX_SHARED_MEMORY_PER_BLOCK_OPTIN" 97,
    ConstantMemory: "TotalConstantMemory" 83 | "TOTAL_CONSTANT_MEMORY" 9,
    TexturePitchAlignment: "TexturePitchAlignment" 82 | "TEXTURE_PITCH_ALIGNMENT" 51,
    WarpSize: "WarpSize" 87 | "WARP_SIZE" 10,
    VirtualMemory: "VirtualMemoryManagementSupported" 89 | "VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED" 102,
    // Every NVIDIA GPU has images, so a limit on them stands for the attribute.
    Images: "ImageSupport" 10014 | "MAXIMUM_TEXTURE1D_WIDTH" 21,
    MaxPrefetchRegions: "MaxDynDataPrefetchRegions" 10022 | "" -1,
}

/// Numbered as both drivers do.
#[derive(Clone, Copy)]
pub enum FunctionAttribute {
    MaxThreads = 0,
    StaticSharedBytes = 1,
    PrivateBytes = 3,
    Registers = 4,
    MaxDynamicSharedBytes = 8,
}
