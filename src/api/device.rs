//! Devices, and access between them.

use super::adapter::give_list;
use super::libsycl;
use super::prelude::*;
use crate::core::memory::virtual_memory;
use crate::core::platform::{Adapter, Platform};
use crate::hip::host_nanoseconds;

/// The last type that any release has.
const LAST_DEVICE_TYPE: ur_device_type_t = 8;

pub fn get(
    platform: Handle<Platform>,
    kind: ur_device_type_t,
    room: u32,
    devices: Out<RawHandle<Device>>,
    count: Out<u32>,
) -> Result {
    let all = &platform.get()?.devices;
    ensure!(kind <= LAST_DEVICE_TYPE, UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no device type {kind}");
    libsycl::adopt_libraries();
    let devices = if room > 0 { devices.required()? } else { devices };
    let matching = match kind {
        UR_DEVICE_TYPE_ALL | UR_DEVICE_TYPE_GPU => all.len(),
        UR_DEVICE_TYPE_DEFAULT => 1,
        _ => 0,
    };
    give_list(all.iter().take(matching).map(RawHandle::of), room, devices, count)
}

/// A root device lives as long as the process, and counts no references.
pub fn retain_or_release(device: Handle<Device>) -> Result {
    device.get().map(drop)
}

pub fn get_native(device: Handle<Device>, native: Out<usize>) -> Result {
    let device = device.get()?;
    native.set(device.ordinal())?;
    device.streams.expose()
}

pub fn from_native(
    native: usize,
    adapter: Handle<Adapter>,
    _: In<ur_device_native_properties_t>,
    device: Out<RawHandle<Device>>,
) -> Result {
    let (_, out) = (adapter.get()?, device.required()?);
    let device = Platform::device(native)
        .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_DEVICE, "there is no GPU {native}"))?;
    device.streams.expose()?;
    out.set(RawHandle::of(device))
}

/// Device times are reported on the host's clock, so the two are the same.
pub fn get_timestamps(device: Handle<Device>, on_device: Out<u64>, on_host: Out<u64>) -> Result {
    let (_, now) = (device.get()?, host_nanoseconds());
    on_device.offer(now);
    on_host.offer(now);
    Ok(())
}

pub fn wait(device: Handle<Device>) -> Result {
    device.get()?.gpu.synchronize()
}

pub fn set_peer_access<const ENABLED: bool>(device: Handle<Device>, peer: Handle<Device>) -> Result {
    let (device, peer) = (device.device()?, peer.device()?);
    device.gpu.set_peer_access(peer.gpu, ENABLED)?;
    if ENABLED { virtual_memory::share(peer, device) } else { Ok(()) }
}

pub fn get_peer_info(
    device: Handle<Device>,
    peer: Handle<Device>,
    name: ur_exp_peer_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let ([access, atomics], info) =
        (device.get()?.gpu.peer_support(peer.get()?.gpu)?, Info::new(room, value, size)?);
    match name {
        UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT => info.give(i32::from(access)),
        UR_EXP_PEER_INFO_UR_PEER_ATOMICS_SUPPORT => info.give(i32::from(atomics)),
        _ => info.unknown(name),
    }
}
