//! Copies between GPUs that the drivers cannot do in one call: an array is only for its own GPU's streams.

use super::Rectangle;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::{Point, Points};
use crate::error::Result;
use crate::hip::{Copy, MemoryKind, Side};

/// A side of a copy, with the GPU that can reach it.
pub struct Remote {
    pub side: Side,
    pub device: DeviceRef,
}

/// Copies through pinned memory, which needs no peer access, and returns the point at which that is done.
pub fn relay(
    context: &Context,
    after: &Points,
    from: Remote,
    to: Remote,
    extent: [usize; 3],
) -> Result<Point> {
    let packed = Rectangle::new([0; 3], extent, [0; 2])?;
    let block = context.host_member().heap.allocate(from.device, MemoryKind::Pinned, packed.end, None)?;
    let between = packed.side(block.address(), MemoryKind::Pinned);
    let mut last = Points::default();
    let arrival =
        from.device.copy_aside(after, &Copy { from: from.side, to: between, extent }).and_then(|departure| {
            last.add(&departure);
            to.device.copy_aside(&last, &Copy { from: between, to: to.side, extent })
        });
    arrival.iter().for_each(|arrival| last.add(arrival));
    block.free_in_order(last);
    arrival
}
