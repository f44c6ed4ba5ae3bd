//! Copies between GPUs that the drivers cannot do in one call: an array is only for its own GPU's streams.

use super::Rectangle;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::{Fences, Point, Points};
use crate::error::Result;
use crate::hip::{Copy, MemoryKind, Side};

/// A side of a copy, with the GPU that can reach it.
pub struct DeviceSide {
    pub side: Side,
    pub device: DeviceRef,
}

/// Copies through pinned memory, which needs no peer access, and returns the point at which that is done.
pub fn copy_through_host(
    context: &Context,
    after: &Points,
    to: DeviceSide,
    from: DeviceSide,
    extent: [usize; 3],
) -> Result<Point> {
    let packed = Rectangle::new([0; 3], extent, [0; 2])?;
    let block = context.host_member().heap.allocate(from.device, MemoryKind::Pinned, packed.end, None)?;
    let between = packed.side(block.span(), MemoryKind::Pinned)?;
    let mut last = Points::default();
    let arrival = from.device.copy_on_spare_stream(after, &Copy::new(between, from.side, extent)?).and_then(
        |departure| {
            last.add(&departure);
            to.device.copy_on_spare_stream(&last, &Copy::new(to.side, between, extent)?)
        },
    );
    arrival.iter().for_each(|arrival| last.add(arrival));
    block.free_without_waiting(Fences::after(last.iter()));
    arrival
}
