//! Devices, and access between them.

use std::cell::Cell;

use super::adapter::give_list;
use super::prelude::*;
use crate::core::memory::virtual_memory;
use crate::core::platform::{Adapter, Platform};
use crate::hip::{CodeObject, host_nanoseconds};

/// The last type that any release has.
const LAST_DEVICE_TYPE: ur_device_type_t = 8;

/// From 2025.3, what a candidate binary's `pNext` may point to.
#[repr(C)]
struct CandidateImage<'call> {
    bytes: In<'call, u8>,
    size: usize,
}

pub fn get(
    platform: Handle<Platform>,
    kind: ur_device_type_t,
    room: u32,
    devices: Out<RawHandle<Device>>,
    count: Out<u32>,
) -> Result {
    let all = &platform.get()?.devices;
    ensure!(kind <= LAST_DEVICE_TYPE, UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no device type {kind}");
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

thread_local! {
    /// Whether this thread's last choice of an image was made without seeing it.
    pub static CHOSE_UNSEEN: Cell<bool> = const { Cell::new(false) };
}

/// Picks an image for this vendor: one for this very processor, where libsycl shows the images.
pub fn select_binary(
    device: Handle<Device>,
    binaries: In<ur_device_binary_t>,
    count: u32,
    selected: Out<u32>,
) -> Result {
    let (device, _, selected) = (device.get()?, binaries.get()?, selected.required()?);
    ensure!(count > 0, UR_RESULT_ERROR_INVALID_SIZE, "there are no binaries to choose from");
    let (vendor, processor) = (device.gpu.vendor(), device.processor()?);
    let mut fallback = None;
    for (index, binary) in (0..).zip(binaries.list(count)?) {
        // SAFETY: these are the two pointers that libsycl puts in a candidate.
        let (target, image) =
            unsafe { (In::within(binary.pDeviceTargetSpec), In::<CandidateImage>::within(binary.pNext)) };
        if target.text()? != vendor.facts().image_target {
            continue;
        }
        let code = image
            .optional()
            .map(|image| CodeObject::read(vendor, image.bytes.bytes(image.size)?, &processor));
        CHOSE_UNSEEN.set(code.is_none());
        if code.is_none_or(|code| code.is_ok_and(|code| code.may_run_on(&processor))) {
            return selected.set(index);
        }
        // Building it will tell the user which processor it was made for.
        fallback.get_or_insert(index);
    }
    selected.set(
        fallback
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_BINARY, "no image was built for a {processor}"))?,
    )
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
