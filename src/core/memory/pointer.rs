//! Looks up the memory that a bare pointer points into.

use std::ops::Range;

use crate::core::device::{DeviceRef, UsmAllocation};
use crate::core::object::WeakObject;
use crate::core::platform::Platform;
use crate::error::Result;
use crate::hip::{Address, MemoryKind};

/// What is known of the memory that a pointer points into.
pub struct PointerInfo {
    pub kind: MemoryKind,
    pub device: Option<DeviceRef>,
    /// `None` if the memory is not one of our allocations.
    pub range: Option<Range<Address>>,
    pub pool: Option<WeakObject>,
}

pub fn find(address: Address) -> Result<PointerInfo> {
    let ours = Platform::find_on_devices(|device| {
        let live = device.live.usm.read();
        let (_, UsmAllocation { block, span, pool }) = live.range(..=address).next_back()?;
        span.range().contains(&address).then(|| (block.kind(), span.range(), pool.clone()))
    });
    if let Some((device, (kind, range, pool))) = ours {
        return Ok(PointerInfo { kind, device: Some(device), range: Some(range), pool });
    }
    let (kind, ordinal) = Platform::get()?.driver.classify(address);
    let device = Platform::device(ordinal as usize).filter(|_| kind != MemoryKind::Pageable);
    Ok(PointerInfo { kind, device, range: None, pool: None })
}
