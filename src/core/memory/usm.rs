//! Unified shared memory: the table of live allocations, and the commands that take bare pointers.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use ur_sys::*;

use super::heap::Block;
use super::{Pool, virtual_memory};
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::event::Signal;
use crate::core::object::{Object, Shared};
use crate::core::platform::Platform;
use crate::core::queue::{Options, Queue, Request};
use crate::core::work::{Operation, Work};
use crate::core::{Points, Stream};
use crate::error::{Result, ensure, error};
use crate::hip::{Address, Advice, Allocation, Copy, Fill, MemoryKind, Side};

/// By the address that the application was given.
static LIVE: RwLock<BTreeMap<Address, Entry>> = RwLock::new(BTreeMap::new());

struct Entry {
    block: Block,
    size: usize,
    pool: Weak<Object<Pool>>,
}

pub struct Wish<'a> {
    pub kind: MemoryKind,
    /// `None` for host memory.
    pub device: Option<DeviceRef>,
    pub pool: Option<&'a Shared<Pool>>,
    pub size: usize,
    /// A power of two, or 0.
    pub alignment: usize,
}

/// What is known of the memory that a pointer points into.
pub struct Found {
    pub kind: MemoryKind,
    pub device: Option<DeviceRef>,
    /// `None` if the memory is not one of our allocations.
    pub range: Option<Range<Address>>,
    pub pool: Weak<Object<Pool>>,
}

pub fn allocate(context: &Context, wish: &Wish, stream: Option<&Arc<Stream>>) -> Result<Address> {
    let &Wish { kind, size, alignment, .. } = wish;
    let member = wish.device.map_or_else(|| Ok(context.host_member()), |device| context.member(device))?;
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
    let heap = wish.pool.map_or(&member.heap, |pool| &pool.heap);
    let block =
        heap.allocate(member.device, kind, size + alignment.saturating_sub(Allocation::ALIGNMENT), stream)?;
    let address = block.address().next_multiple_of(alignment.max(1));
    LIVE.write()
        .insert(address, Entry { block, size, pool: wish.pool.map(Arc::downgrade).unwrap_or_default() });
    Ok(address)
}

fn remove(address: Address) -> Result<Entry> {
    let entry = LIVE.write().remove(&address);
    entry.ok_or_else(|| {
        error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "{address:#x} is not the start of a live USM allocation")
    })
}

pub fn free(context: &Context, address: Address) -> Result {
    let fences = context.fences()?;
    remove(address)?.block.free(fences);
    Ok(())
}

/// Allocates memory that commands ordered after this one may use.
pub fn allocate_in_order(queue: &Queue, request: Request, wish: &Wish) -> Result<(Address, Option<Signal>)> {
    let address = allocate(&queue.context, wish, queue.only_stream())?;
    let signal = queue.mark(request).inspect_err(|_| drop(free(&queue.context, address)))?;
    Ok((address, signal))
}

/// Frees memory once the commands ordered before this one are done.
pub fn free_in_order(queue: &Queue, request: Request, address: Address) -> Result<Option<Signal>> {
    let (entry, wanted) = (remove(address)?, request.options.wants_signal);
    match queue.mark(Request { options: Options { wants_signal: true, ..request.options }, ..request }) {
        Ok(signal) => {
            entry
                .block
                .free_in_order(signal.as_ref().map(|signal| Points::from(&signal.end)).unwrap_or_default());
            Ok(signal.filter(|_| wanted))
        }
        Err(cause) => {
            LIVE.write().insert(address, entry);
            Err(cause)
        }
    }
}

pub fn find(address: Address) -> Result<Found> {
    if let Some((&start, entry)) = LIVE.read().range(..=address).next_back()
        && address - start < entry.size
    {
        let (kind, device) = (entry.block.kind(), Some(entry.block.device));
        return Ok(Found { kind, device, range: Some(start..start + entry.size), pool: entry.pool.clone() });
    }
    let (kind, ordinal) = Platform::get()?.driver.classify(address);
    let device = Platform::device(ordinal as usize).filter(|_| kind != MemoryKind::Pageable);
    Ok(Found { kind, device, range: None, pool: Weak::new() })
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
    let joined =
        is_foreign && found.kind == MemoryKind::Device && virtual_memory::leaves_its_mapping(address, size);
    Ok(if joined { MemoryKind::Joined } else { found.kind })
}

/// The bytes from the start of a pitched region to its end.
fn span(pitch: usize, [width, rows]: [usize; 2]) -> Result<usize> {
    ensure!(width > 0 && rows > 0, UR_RESULT_ERROR_INVALID_SIZE, "a region of {width} by {rows} is empty");
    ensure!(
        width <= pitch,
        UR_RESULT_ERROR_INVALID_SIZE,
        "a pitch of {pitch} is less than the width of {width}"
    );
    Ok(pitch.saturating_mul(rows - 1).saturating_add(width))
}

/// A copy of `extent[1]` rows. Each side is an address and a pitch.
pub fn copy(to: [usize; 2], from: [usize; 2], extent: [usize; 2]) -> Result<Work> {
    let side = |[address, pitch]: [usize; 2]| -> Result<_> {
        Ok(Side::Linear { address, pitch: [pitch, 0], kind: check(address, span(pitch, extent)?)? })
    };
    Ok(Operation::Copy(Copy { to: side(to)?, from: side(from)?, extent: [extent[0], extent[1], 1] }).into())
}

pub fn fill(address: Address, pitch: usize, extent: [usize; 2], pattern: &[u8]) -> Result<Work> {
    let kind = check(address, span(pitch, extent)?)?;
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
    Ok(Operation::Fill(Fill::new(address, kind, pitch, extent, pattern)).into())
}

/// Only managed memory moves. For any other, a prefetch just takes its place in the order.
pub fn prefetch(device: DeviceRef, address: Address, size: usize, to_host: bool) -> Result<Work> {
    let moves = check(address, size)? == MemoryKind::Managed && device.gpu.migrates_memory()?;
    Ok(if moves {
        Operation::Prefetch { range: address..address + size, to_host }
    } else {
        Operation::Nothing
    }
    .into())
}

/// Passes on those of UR's hints that the drivers have.
pub fn advise(device: DeviceRef, address: Address, size: usize, flags: ur_usm_advice_flags_t) -> Result {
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
    if check(address, size)? != MemoryKind::Managed || !device.gpu.migrates_memory()? {
        return Ok(());
    }
    forbid_reuse(address);
    let mut given = HINTS.iter().filter(|(flag, ..)| flags & flag != 0);
    given.try_for_each(|&(_, advice, about_host)| {
        device.gpu.advise(address..address + size, advice, about_host)
    })
}

/// Sends the allocation that holds `address` back to the driver when it is freed, instead of to the cache.
pub fn forbid_reuse(address: Address) {
    if let Some((start, entry)) = LIVE.write().range_mut(..=address).next_back() {
        entry.block.reusable &= address - start >= entry.size;
    }
}
