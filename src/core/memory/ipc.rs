//! Device memory that is shared with other processes.

use std::collections::BTreeMap;

use parking_lot::Mutex;

use super::usm;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::error::{Result, ensure, error};
use crate::hip::{Address, IpcHandle, MemoryKind};

/// The driver's handle of a whole allocation, then the pointer's offset in it.
pub type Ticket = [u8; size_of::<IpcHandle>() + size_of::<usize>()];

/// The tickets that the application has, by their address.
static ISSUED: Mutex<BTreeMap<usize, Box<Ticket>>> = Mutex::new(BTreeMap::new());
/// For each pointer that was opened: its device, its allocation's start, and how often it is open.
static OPENED: Mutex<BTreeMap<Address, (DeviceRef, Address, usize)>> = Mutex::new(BTreeMap::new());

/// Returns the address of a ticket, which stays until it is taken back.
pub fn issue(address: Address) -> Result<usize> {
    let found = usm::find(address)?;
    let not_device = || error!(UR_RESULT_ERROR_INVALID_VALUE, "{address:#x} is not device memory");
    let gpu = found.device.filter(|_| found.kind == MemoryKind::Device).ok_or_else(not_device)?.gpu;
    let start = gpu.allocation_around(address)?.start;
    let mut ticket = Box::new([0; _]);
    ticket.copy_from_slice(&[&gpu.export_memory(start)?.0[..], &(address - start).to_le_bytes()].concat());
    // Another process may keep it open after it is freed here.
    usm::forbid_reuse(address);
    let at = ticket.as_ptr() as usize;
    ISSUED.lock().insert(at, ticket);
    Ok(at)
}

pub fn take_back(ticket: usize) -> Result {
    ensure!(
        ISSUED.lock().remove(&ticket).is_some(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "{ticket:#x} is no handle of this process's"
    );
    Ok(())
}

pub fn open(device: DeviceRef, ticket: &[u8]) -> Result<Address> {
    let parts =
        ticket.split_first_chunk().and_then(|(handle, offset)| Some((*handle, offset.try_into().ok()?)));
    let (handle, offset) = parts.ok_or_else(|| {
        error!(
            UR_RESULT_ERROR_INVALID_VALUE,
            "a handle has {} bytes, not {}",
            size_of::<Ticket>(),
            ticket.len()
        )
    })?;
    let start = device.gpu.open_memory(IpcHandle(handle))?;
    let address = start.wrapping_add(usize::from_le_bytes(offset));
    OPENED.lock().entry(address).or_insert((device, start, 0)).2 += 1;
    Ok(address)
}

pub fn close(context: &Context, address: Address) -> Result {
    context.fences()?.wait(false)?;
    let mut opened = OPENED.lock();
    let (device, start, count) = opened
        .remove(&address)
        .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_VALUE, "{address:#x} was not opened from a handle"))?;
    if count > 1 {
        opened.insert(address, (device, start, count - 1));
    }
    drop(opened);
    device.gpu.close_memory(start)
}
