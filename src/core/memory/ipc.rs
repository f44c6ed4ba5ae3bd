//! Device memory that is shared with other processes.

use super::usm;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::platform::Platform;
use crate::error::{Result, error};
use crate::hip::{Address, IpcHandle, IpcMapping, MemoryKind};

/// Our handle is the driver's handle of a whole allocation, then the pointer's offset in it.
pub const HANDLE_BYTES: usize = size_of::<IpcHandle>() + size_of::<usize>();

/// Returns the address of a handle, which stays until it is put back.
pub fn get_handle(address: Address) -> Result<Address> {
    let found = usm::find(address)?;
    let not_device = || error!(UR_RESULT_ERROR_INVALID_VALUE, "{address:#x} is not device memory");
    let device = found.device.filter(|_| found.kind == MemoryKind::Device).ok_or_else(not_device)?;
    let start = device.gpu.allocation_around(address)?.start;
    let handle: Box<[u8]> =
        [&device.gpu.export_memory(start)?.0[..], &(address - start).to_le_bytes()].concat().into();
    // Another process may keep it open after it is freed here.
    usm::forbid_reuse(address);
    let at = handle.as_ptr().expose_provenance();
    device.live.ipc_handles.insert(at, handle);
    Ok(at)
}

pub fn put_handle(handle: Address) -> Result {
    let unknown = || error!(UR_RESULT_ERROR_INVALID_VALUE, "{handle:#x} is no handle of this process's");
    Platform::find_on_devices(|device| device.live.ipc_handles.remove(&handle)).map(drop).ok_or_else(unknown)
}

pub fn open(device: DeviceRef, handle: &[u8]) -> Result<Address> {
    let parts =
        handle.split_first_chunk().and_then(|(whole, offset)| Some((*whole, offset.try_into().ok()?)));
    let (whole, offset) = parts.ok_or_else(|| {
        error!(UR_RESULT_ERROR_INVALID_VALUE, "a handle has {HANDLE_BYTES} bytes, not {}", handle.len())
    })?;
    let mapping = device.reclaiming(|| IpcMapping::open(device.gpu, IpcHandle(whole)))?;
    let address = mapping.address().wrapping_add(usize::from_le_bytes(offset));
    device.live.ipc_mappings.entry(address).or_default().push(mapping);
    Ok(address)
}

pub fn close(context: &Context, address: Address) -> Result {
    context.fences()?.wait()?;
    let (device, mapping) =
        Platform::find_on_devices(|device| device.live.ipc_mappings.get_mut(&address)?.pop()).ok_or_else(
            || error!(UR_RESULT_ERROR_INVALID_VALUE, "{address:#x} was not opened from a handle"),
        )?;
    device.live.ipc_mappings.remove_if(&address, |_, mappings| mappings.is_empty());
    mapping.close()
}
