//! Unified shared memory: its allocation, and the commands that take bare pointers.

use std::sync::Arc;

use ur_sys::*;

pub use super::pointer::find;
use super::{Work, virtual_memory};
use crate::core::completion::Completion;
use crate::core::context::{Context, Pool};
use crate::core::device::{DeviceRef, UsmAllocation};
use crate::core::object::{Shared, WeakObject};
use crate::core::operation::Operation;
use crate::core::platform::Platform;
use crate::core::submit::{Request, Submitter};
use crate::core::{Fences, Stream, observation};
use crate::error::{Result, ensure, error};
use crate::hip::{Address, Advice, Allocation, Copy, Fill, MemoryKind, Side, Span};

pub struct AllocationRequest<'a> {
    pub kind: MemoryKind,
    /// `None` for host memory.
    pub device: Option<DeviceRef>,
    pub pool: Option<&'a Shared<Pool>>,
    pub size: usize,
    /// A power of two, or 0.
    pub alignment: usize,
}

pub fn allocate(context: &Context, wanted: &AllocationRequest, stream: Option<&Arc<Stream>>) -> Result<Span> {
    let &AllocationRequest { kind, size, alignment, .. } = wanted;
    let member = wanted.device.map_or_else(|| Ok(context.host_member()), |device| context.member(device))?;
    ensure!(
        alignment == 0 || alignment.is_power_of_two(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "an alignment of {alignment} is not a power of two"
    );
    // Host and shared memory may be more than the GPU's, but not more than there are addresses.
    let largest = if kind == MemoryKind::Device { member.device.total_memory()? } else { 1 << 47 };
    ensure!(
        (1..=largest).contains(&size),
        UR_RESULT_ERROR_INVALID_USM_SIZE,
        "cannot allocate {size} bytes: a size is from 1 to {largest}"
    );
    let heap = wanted.pool.map_or(&member.heap, |pool| &pool.heap);
    let block =
        heap.allocate(member.device, kind, size + alignment.saturating_sub(Allocation::ALIGNMENT), stream)?;
    let start = block.span().address();
    let span = block.span().part(start.next_multiple_of(alignment.max(1)) - start, size)?;
    member
        .device
        .live
        .usm
        .write()
        .insert(span.address(), UsmAllocation { block, span, pool: wanted.pool.map(WeakObject::new) });
    observation::note_allocation(span, kind);
    Ok(span)
}

fn remove(address: Address) -> Result<(DeviceRef, UsmAllocation)> {
    observation::note_free(address);
    Platform::find_on_devices(|device| device.live.usm.write().remove(&address)).ok_or_else(|| {
        error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "{address:#x} is not the start of a live USM allocation")
    })
}

pub fn free(context: &Context, address: Address) -> Result {
    let fences = context.fences()?;
    remove(address)?.1.block.free(fences);
    Ok(())
}

/// Allocates memory that commands ordered after this one may use.
pub fn allocate_in_order(
    queue: &Submitter,
    request: Request,
    wanted: &AllocationRequest,
) -> Result<(Address, Option<Completion>)> {
    let address = allocate(&queue.context, wanted, queue.only_stream())?.address();
    let completion = queue.mark(request).inspect_err(|_| drop(free(&queue.context, address)))?;
    Ok((address, completion))
}

/// Frees memory once the commands ordered before this one are done. It never waits.
pub fn free_in_order(queue: &Submitter, request: Request, address: Address) -> Result<Option<Completion>> {
    let (device, allocation) = remove(address)?;
    match queue.mark(Request { wants_completion: true, ..request }) {
        Ok(completion) => {
            allocation
                .block
                .free_without_waiting(Fences::after(completion.iter().map(|completion| &completion.end)));
            Ok(completion.filter(|_| request.wants_completion))
        }
        Err(cause) => {
            device.live.usm.write().insert(address, allocation);
            Err(cause)
        }
    }
}

/// Whether an address is in a device allocation that we made on this GPU, and so out of PCIe's way.
pub fn is_own_memory(device: DeviceRef, address: Address) -> bool {
    let live = device.live.usm.read();
    live.range(..=address).next_back().is_some_and(|(_, UsmAllocation { block, span, .. })| {
        block.kind() == MemoryKind::Device && span.range().contains(&address)
    })
}

/// The kind of memory in `size` bytes from `address`, which must not run past the end of its allocation.
pub fn check(address: Address, size: usize) -> Result<MemoryKind> {
    ensure!(size > 0, UR_RESULT_ERROR_INVALID_SIZE, "the size is zero");
    let found = find(address)?;
    let is_foreign = found.range.is_none();
    let room = found.range.map_or(isize::MAX as usize, |range| range.end).saturating_sub(address);
    ensure!(
        size <= room,
        UR_RESULT_ERROR_INVALID_SIZE,
        "{size} bytes from {address:#x} pass the end of the allocation, which has {room} left"
    );
    let is_multi_mapped =
        is_foreign && found.kind == MemoryKind::Device && virtual_memory::leaves_its_mapping(address, size);
    Ok(if is_multi_mapped { MemoryKind::MultiMapped } else { found.kind })
}

/// The bytes from the start of a pitched region to its end.
fn reach(pitch: usize, [width, rows]: [usize; 2]) -> Result<usize> {
    ensure!(width > 0 && rows > 0, UR_RESULT_ERROR_INVALID_SIZE, "a region of {width} by {rows} is empty");
    ensure!(
        width <= pitch,
        UR_RESULT_ERROR_INVALID_SIZE,
        "a pitch of {pitch} is less than the width of {width}"
    );
    Ok(pitch.saturating_mul(rows - 1).saturating_add(width))
}

/// A copy of `extent[1]` rows. Each side is some memory and a pitch.
pub fn copy(to: (Span, usize), from: (Span, usize), extent: [usize; 2]) -> Result<Work> {
    let side = |(span, pitch): (Span, usize)| -> Result<_> {
        Ok(Side::Linear { span, pitch: [pitch, 0], kind: check(span.address(), reach(pitch, extent)?)? })
    };
    Ok(Operation::Copy(Copy::new(side(to)?, side(from)?, [extent[0], extent[1], 1])?).into())
}

pub fn fill(memory: Span, pitch: usize, extent: [usize; 2], pattern: &[u8]) -> Result<Work> {
    let address = memory.address();
    let kind = check(address, reach(pitch, extent)?)?;
    let (size, period) = (extent[0] * extent[1], pattern.len());
    ensure!(
        size.is_multiple_of(period),
        UR_RESULT_ERROR_INVALID_SIZE,
        "{size} bytes are not whole patterns of {period}"
    );
    ensure!(
        kind != MemoryKind::Pageable,
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "{address:#x} is not memory that a GPU can fill"
    );
    Ok(Operation::Fill(Fill::new(memory, kind, pitch, extent, pattern)?).into())
}

/// Only managed memory moves. For any other, a prefetch just takes its place in the order.
pub fn prefetch(device: DeviceRef, memory: Span, size: usize, to_host: bool) -> Result<Work> {
    let moves = check(memory.address(), size)? == MemoryKind::Managed && device.gpu.migrates_memory()?;
    Ok(if moves { Operation::Prefetch { span: memory.part(0, size)?, to_host } } else { Operation::Nothing }
        .into())
}

/// Passes on those of UR's hints that the drivers have.
pub fn advise(device: DeviceRef, memory: Span, size: usize, flags: ur_usm_advice_flags_t) -> Result {
    use Advice::*;
    const HINTS: [(ur_usm_advice_flags_t, Advice, bool); 15] = [
        (UR_USM_ADVICE_FLAG_DEFAULT, ClearReadMostly, false),
        (UR_USM_ADVICE_FLAG_DEFAULT, ClearPreferredLocation, false),
        (UR_USM_ADVICE_FLAG_DEFAULT, ClearAccessedBy, false),
        (UR_USM_ADVICE_FLAG_SET_READ_MOSTLY, SetReadMostly, false),
        (UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY, ClearReadMostly, false),
        (UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION, SetPreferredLocation, false),
        (UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION, ClearPreferredLocation, false),
        (UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION_HOST, SetPreferredLocation, true),
        (UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION_HOST, ClearPreferredLocation, true),
        (UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_DEVICE, SetAccessedBy, false),
        (UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_DEVICE, ClearAccessedBy, false),
        (UR_USM_ADVICE_FLAG_SET_ACCESSED_BY_HOST, SetAccessedBy, true),
        (UR_USM_ADVICE_FLAG_CLEAR_ACCESSED_BY_HOST, ClearAccessedBy, true),
        (UR_USM_ADVICE_FLAG_SET_NON_COHERENT_MEMORY, SetCoarseGrain, false),
        (UR_USM_ADVICE_FLAG_CLEAR_NON_COHERENT_MEMORY, ClearCoarseGrain, false),
    ];
    if check(memory.address(), size)? != MemoryKind::Managed || !device.gpu.migrates_memory()? {
        return Ok(());
    }
    forbid_reuse(memory.address());
    let mut given = HINTS.iter().filter(|(flag, ..)| flags & flag != 0);
    given
        .try_for_each(|&(_, advice, about_host)| device.gpu.advise(memory.part(0, size)?, advice, about_host))
}

/// Sends the allocation that holds `address` back to the driver when it is freed, instead of to the cache.
pub fn forbid_reuse(address: Address) {
    Platform::find_on_devices(|device| {
        let mut live = device.live.usm.write();
        let (_, allocation) = live.range_mut(..=address).next_back()?;
        allocation.span.range().contains(&address).then(|| allocation.block.reusable = false)
    });
}
