//! Compares our functions, structs and numbers with cubecl-hip-sys's for every HIP 6 and 7 that it has, and with
//! cudarc's.

mod bindings;
pub(super) mod parameter;

use std::mem::offset_of;

use super::symbols::SIGNATURES;
use super::types::*;
use super::{
    Access, Advice, Attribute, FunctionAttribute, Vendor, array, memory, status, stream, vendor,
    virtual_memory,
};
use bindings::{Bindings, source_of};
use parameter::Sizes;

/// HIP's oldest first, and CUDA's last.
fn read_theirs() -> Vec<(Vendor, Bindings)> {
    let folder = source_of("cubecl-hip-sys").join("bindings");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| !path.ends_with("mod.rs"));
    files.sort();
    let hip = files.into_iter().map(|path| (Vendor::Amd, Bindings::read(path)));
    hip.chain([(Vendor::Nvidia, Bindings::read(source_of("cudarc").join("driver/sys/mod.rs")))]).collect()
}

thread_local! {
    static THEIRS: &'static [(Vendor, Bindings)] = read_theirs().leak();
}

/// What only the newest HIP has.
fn is_recent(name: &str) -> bool {
    ["Prefetch", "LaunchKernelEx", "LAUNCH_CONFIG", "hipLaunchAttribute"]
        .iter()
        .any(|part| name.contains(part))
        && name != "hipMemPrefetchAsync"
}

/// Checks one thing under HIP's name and CUDA's, either of which may be empty. `compare` gives `None` if it is missing.
fn for_each_version(names: [&str; 2], mut compare: impl FnMut(Vendor, &Bindings, &str) -> Option<()>) {
    let all = THEIRS.with(|all| *all);
    for (index, (vendor, theirs)) in all.iter().enumerate() {
        let name = names[*vendor as usize];
        let excused = name.is_empty() || is_recent(name) && index < all.len() - 2;
        let found = !name.is_empty() && compare(*vendor, theirs, name).is_some();
        assert!(found || excused, "{} has no {name}", theirs.name);
    }
}

#[test]
fn every_function_takes_parameters_of_the_vendors_sizes() {
    let mut wrong = Vec::new();
    for (names, ours) in SIGNATURES {
        for_each_version(*names, |_, bindings, name| {
            let theirs = bindings.parameters(name)?;
            let fits = |(ours, theirs): (&Sizes, &Sizes)| match (ours.1, theirs.1) {
                // A struct of ours may be the larger of both vendors', and one that we never pass is `void`.
                (Some(ours), Some(theirs)) => {
                    ours == theirs || ours == 1 || theirs == 0 || theirs > 8 && ours > theirs
                }
                _ => ours.0 == theirs.0,
            };
            if ours.len() != theirs.len() || !ours.iter().zip(&theirs).all(fits) {
                wrong.push(format!("{name} takes {theirs:?}, not {ours:?}, in {}", bindings.name));
            }
            Some(())
        });
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[rustfmt::skip]
fn every_field_lies_where_the_vendors_put_it() {
    let mut wrong = Vec::new();
    macro_rules! structs {
        ($($type:ty = $hip:literal | $cuda:literal { $($($field:ident).+: $theirs:ident),* })*) => {$(
            for_each_version([$hip, $cuda], |_, bindings, name| {
                let theirs = bindings.layout(name)?;
                let offsets = [$(theirs.offsets.get(stringify!($theirs)).copied(),)* Some(theirs.size)];
                let ours = [$(offset_of!($type, $($field).+),)* size_of::<$type>()].map(Some);
                if offsets != ours {
                    wrong.push(format!("{name} has {offsets:?}, not {ours:?}, in {}", bindings.name));
                }
                Some(())
            });
        )*};
    }
    structs! {
        HipDeviceProperties = "hipDeviceProp_tR0600" | "" { architecture: gcnArchName }
        HipPointerAttributes = "hipPointerAttribute_t" | "" { memory_type: type_, device: device, device_pointer: devicePointer, is_managed: isManaged }
        HipCopy3d = "HIP_MEMCPY3D" | "" {
            from.origin: srcXInBytes, from.memory_type: srcMemoryType, from.host: srcHost, from.device: srcDevice,
            from.array: srcArray, from.pitch: srcPitch, from.height: srcHeight, to.origin: dstXInBytes,
            to.pitch: dstPitch, extent: WidthInBytes
        }
        CudaCopy3d = "" | "CUDA_MEMCPY3D" {
            from.origin: srcXInBytes, from.memory_type: srcMemoryType, from.host: srcHost, from.device: srcDevice,
            from.array: srcArray, from.pitch: srcPitch, from.height: srcHeight, to.origin: dstXInBytes,
            to.pitch: dstPitch, extent: WidthInBytes
        }
        LaunchConfig = "HIP_LAUNCH_CONFIG" | "" {
            grid: gridDimX, block: blockDimX, shared_bytes: sharedMemBytes, stream: hStream, attributes: attrs,
            attribute_count: numAttrs
        }
        LaunchAttribute = "hipLaunchAttribute" | "" { id: id, value: __bindgen_anon_1 }
        PrefetchRegion = "hipExtDynDataPrefetchRegion" | "" { address: address, stride: stride, width: width, height: height }
        Prefetch = "hipExtDynDataPrefetchConfig" | "" { count: numRegions, temporal: temporal, regions: regions }
        ArrayDescriptor = "HIP_ARRAY3D_DESCRIPTOR" | "CUDA_ARRAY3D_DESCRIPTOR" {
            size: Width, format: Format, channels: NumChannels, flags: Flags
        }
        Resource = "HIP_RESOURCE_DESC" | "CUDA_RESOURCE_DESC" { kind: resType, words: res, flags: flags }
        TextureDescriptor = "HIP_TEXTURE_DESC" | "CUDA_TEXTURE_DESC" { addressing: addressMode, filter: filterMode, flags: flags }
        PhysicalProperties = "hipMemAllocationProp" | "CUmemAllocationProp" { kind: type_, location: location }
        AccessDescriptor = "hipMemAccessDesc" | "CUmemAccessDesc" { location: location, flags: flags }
        HipKernelNode = "hipKernelNodeParams" | "" {
            block: blockDim, extra: extra, function: func, grid: gridDim, values: kernelParams, shared_bytes: sharedMemBytes
        }
        CudaKernelNode = "" | "CUDA_KERNEL_NODE_PARAMS_v2" {
            function: func, grid: gridDimX, block: blockDimX, shared_bytes: sharedMemBytes, values: kernelParams, extra: extra
        }
        HipMemsetNode = "hipMemsetParams" | "" {
            address: dst, element_size: elementSize, height: height, pitch: pitch, value: value, width: width
        }
        CudaMemsetNode = "" | "CUDA_MEMSET_NODE_PARAMS" {
            address: dst, element_size: elementSize, height: height, pitch: pitch, value: value, width: width
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn assert_number(names: [&str; 2], ours: impl Fn(Vendor) -> i64) {
    for_each_version(names, |vendor, bindings, name| {
        assert_eq!(ours(vendor), *bindings.constants.get(name)?, "{name} in {}", bindings.name);
        Some(())
    });
}

#[test]
fn every_device_attribute_has_the_vendors_number() {
    for attribute in Attribute::ALL {
        let [hip, cuda] = attribute.names();
        let cuda = if cuda.is_empty() { String::new() } else { format!("CU_DEVICE_ATTRIBUTE_{cuda}") };
        let hip = if hip.is_empty() { String::new() } else { format!("hipDeviceAttribute{hip}") };
        assert_number([&hip, &cuda], |vendor| attribute.number(vendor).into());
    }
}

#[test]
#[rustfmt::skip]
fn flags_enumerators_and_statuses_have_the_vendors_numbers() {
    macro_rules! numbers {
        ($($ours:expr => $hip:literal | $cuda:literal,)*) => { $(assert_number([$hip, $cuda], |_| $ours as i64);)* };
    }
    numbers! {
        stream::NON_BLOCKING => "hipStreamNonBlocking" | "CU_STREAM_NON_BLOCKING",
        stream::BLOCKING_SYNC => "hipEventBlockingSync" | "CU_EVENT_BLOCKING_SYNC",
        stream::DISABLE_TIMING => "hipEventDisableTiming" | "CU_EVENT_DISABLE_TIMING",
        memory::ATTACH_GLOBAL => "hipMemAttachGlobal" | "CU_MEM_ATTACH_GLOBAL",
        memory::LAZY_PEER_ACCESS => "hipIpcMemLazyEnablePeerAccess" | "CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS",
        vendor::amd::INFER_DIRECTION => "hipMemcpyDefault" | "",
        array::LAYERED => "hipArrayLayered" | "CUDA_ARRAY3D_LAYERED",
        array::SURFACE_LOAD_STORE => "hipArraySurfaceLoadStore" | "CUDA_ARRAY3D_SURFACE_LDST",
        array::READ_AS_INTEGER => "HIP_TRSF_READ_AS_INTEGER" | "CU_TRSF_READ_AS_INTEGER",
        array::NORMALIZED_COORDINATES => "HIP_TRSF_NORMALIZED_COORDINATES" | "CU_TRSF_NORMALIZED_COORDINATES",
        array::LINEAR_RESOURCE => "HIP_RESOURCE_TYPE_LINEAR" | "CU_RESOURCE_TYPE_LINEAR",
        array::PITCHED_RESOURCE => "HIP_RESOURCE_TYPE_PITCH2D" | "CU_RESOURCE_TYPE_PITCH2D",
        virtual_memory::PINNED => "hipMemAllocationTypePinned" | "CU_MEM_ALLOCATION_TYPE_PINNED",
        virtual_memory::ON_DEVICE => "hipMemLocationTypeDevice" | "CU_MEM_LOCATION_TYPE_DEVICE",
        Access::Read => "hipMemAccessFlagsProtRead" | "CU_MEM_ACCESS_FLAGS_PROT_READ",
        Access::ReadWrite => "hipMemAccessFlagsProtReadWrite" | "CU_MEM_ACCESS_FLAGS_PROT_READWRITE",
        Advice::SetReadMostly => "hipMemAdviseSetReadMostly" | "CU_MEM_ADVISE_SET_READ_MOSTLY",
        Advice::ClearReadMostly => "hipMemAdviseUnsetReadMostly" | "CU_MEM_ADVISE_UNSET_READ_MOSTLY",
        Advice::SetPreferredLocation => "hipMemAdviseSetPreferredLocation" | "CU_MEM_ADVISE_SET_PREFERRED_LOCATION",
        Advice::ClearPreferredLocation => "hipMemAdviseUnsetPreferredLocation" | "CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION",
        Advice::SetAccessedBy => "hipMemAdviseSetAccessedBy" | "CU_MEM_ADVISE_SET_ACCESSED_BY",
        Advice::ClearAccessedBy => "hipMemAdviseUnsetAccessedBy" | "CU_MEM_ADVISE_UNSET_ACCESSED_BY",
        Advice::SetCoarseGrain => "hipMemAdviseSetCoarseGrain" | "",
        Advice::ClearCoarseGrain => "hipMemAdviseUnsetCoarseGrain" | "",
        FunctionAttribute::MaxThreads => "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK" | "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK",
        FunctionAttribute::StaticSharedBytes => "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES" | "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES",
        FunctionAttribute::PrivateBytes => "HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES" | "CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES",
        FunctionAttribute::Registers => "HIP_FUNC_ATTRIBUTE_NUM_REGS" | "CU_FUNC_ATTRIBUTE_NUM_REGS",
        FunctionAttribute::MaxDynamicSharedBytes => "" | "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
        LAUNCH_ATTRIBUTE_PREFETCH => "hipLaunchAttributeExtDynDataPrefetch" | "",
        status::INVALID_VALUE => "hipErrorInvalidValue" | "CUDA_ERROR_INVALID_VALUE",
        status::NOT_FOUND => "hipErrorNotFound" | "CUDA_ERROR_NOT_FOUND",
        status::NOT_READY => "hipErrorNotReady" | "CUDA_ERROR_NOT_READY",
        status::PEER_ACCESS_ALREADY_ENABLED => "hipErrorPeerAccessAlreadyEnabled" | "CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED",
        status::PEER_ACCESS_NOT_ENABLED => "hipErrorPeerAccessNotEnabled" | "CUDA_ERROR_PEER_ACCESS_NOT_ENABLED",
    }
}
