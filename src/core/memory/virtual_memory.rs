//! Virtual memory: reserved addresses, physical memory, and the mappings between them.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::Mutex;
use ur_sys::*;

use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::object::Shared;
use crate::error::{Error, Result, ensure, error};
use crate::hip::{Access, Address, Physical, Span};

pub struct PhysicalMemory {
    pub context: Shared<Context>,
    pub device: DeviceRef,
    pub size: usize,
    pub flags: ur_physical_mem_flags_t,
    physical: Physical,
}

#[derive(Clone)]
struct Mapping {
    range: Range<Address>,
    memory: Shared<PhysicalMemory>,
    access: ur_virtual_mem_access_flags_t,
}

/// HIP crashes on ranges that it does not know, so every range is checked against these first. Both are by start.
/// They are the process's, because the call that enables peer access must find them and names no context.
static RESERVED: Mutex<BTreeMap<Address, Span>> = Mutex::new(BTreeMap::new());
static MAPPED: Mutex<BTreeMap<Address, Mapping>> = Mutex::new(BTreeMap::new());

/// The unit that suits a device, or all of the context's.
pub fn granularity(context: &Context, device: Option<DeviceRef>, recommended: bool) -> Result<usize> {
    let mut devices =
        context.devices().filter(|other| device.is_none_or(|device| std::ptr::eq(device, *other)));
    devices.try_fold(1, |unit, device| Ok(device.gpu.granularity(recommended)?.max(unit)))
}

fn in_units(context: &Context, start: Address, size: usize) -> Result<Range<Address>> {
    let unit = granularity(context, None, false)?;
    let end = start
        .checked_add(size)
        .filter(|_| size > 0 && start.is_multiple_of(unit) && size.is_multiple_of(unit));
    Ok(start..end.ok_or_else(|| {
        error!(UR_RESULT_ERROR_INVALID_SIZE, "{size} bytes at {start:#x} are not whole units of {unit}")
    })?)
}

impl PhysicalMemory {
    pub fn new(
        context: Shared<Context>,
        device: DeviceRef,
        size: usize,
        flags: ur_physical_mem_flags_t,
    ) -> Result<Self> {
        context.index_of(device)?;
        in_units(&context, 0, size)?;
        Ok(Self {
            physical: device.reclaiming(|| Physical::new(device.gpu, size))?,
            context,
            device,
            size,
            flags,
        })
    }
}

pub fn reserve(context: &Context, wanted: Address, size: usize) -> Result<Address> {
    in_units(context, wanted, size)?;
    let device = context.host_member().device;
    let span = device.reclaiming(|| device.gpu.reserve(wanted, size))?;
    RESERVED.lock().insert(span.address(), span);
    Ok(span.address())
}

/// A part of a reservation.
fn reserved(range: &Range<Address>) -> Result<Span> {
    let whole = RESERVED.lock().range(..=range.start).next_back().map(|(_, span)| *span);
    let part = whole.and_then(|whole| whole.part(range.start - whole.address(), range.len()).ok());
    part.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_VALUE, "{range:#x?} is not reserved"))
}

pub fn unreserve(context: &Context, start: Address, size: usize) -> Result {
    let range = in_units(context, start, size)?;
    let whole = RESERVED.lock().get(&start).is_some_and(|span| span.range() == range);
    ensure!(whole, UR_RESULT_ERROR_INVALID_VALUE, "{range:#x?} is not a range that was reserved");
    let mapped: Vec<_> =
        MAPPED.lock().range(range.clone()).map(|(_, mapping)| mapping.range.clone()).collect();
    mapped.into_iter().try_for_each(|mapping| unmap(context, mapping.start, mapping.len()))?;
    context.host_member().device.gpu.unreserve(reserved(&range)?)?;
    RESERVED.lock().remove(&start);
    Ok(())
}

pub fn map(
    context: &Context,
    start: Address,
    size: usize,
    memory: Shared<PhysicalMemory>,
    offset: usize,
    access: ur_virtual_mem_access_flags_t,
) -> Result {
    let range = in_units(context, start, size)?;
    let span = reserved(&range)?;
    let taken =
        MAPPED.lock().range(..range.end).next_back().is_some_and(|(_, mapping)| mapping.range.end > start);
    ensure!(!taken, UR_RESULT_ERROR_INVALID_VALUE, "{range:#x?} is already mapped");
    let held = offset.checked_add(size).is_some_and(|end| end <= memory.size);
    ensure!(
        held,
        UR_RESULT_ERROR_INVALID_SIZE,
        "{size} bytes from {offset} pass the end of physical memory of {}",
        memory.size
    );
    memory.device.reclaiming(|| memory.physical.map(span, offset)).map_err(|cause| match offset {
        0 => cause,
        _ => Error::new(
            cause.code(),
            format_args!("{cause}; the driver may take no offset but 0, and this is {offset}"),
        ),
    })?;
    MAPPED.lock().insert(start, Mapping { range, memory, access: UR_VIRTUAL_MEM_ACCESS_FLAG_NONE });
    set_access(context, start, size, access).inspect_err(|_| drop(unmap(context, start, size)))
}

/// The mappings that make up a range exactly. The drivers cannot change a part of one.
fn mappings(context: &Context, start: Address, size: usize) -> Result<Vec<Mapping>> {
    let range = in_units(context, start, size)?;
    let found: Vec<_> = MAPPED.lock().range(range.clone()).map(|(_, mapping)| mapping.clone()).collect();
    let end = found
        .iter()
        .try_fold(start, |next, mapping| (mapping.range.start == next).then_some(mapping.range.end));
    ensure!(
        end == Some(range.end),
        UR_RESULT_ERROR_INVALID_VALUE,
        "{range:#x?} is not made of whole mappings"
    );
    Ok(found)
}

/// Waits for all work that could use the range.
pub fn unmap(context: &Context, start: Address, size: usize) -> Result {
    let found = mappings(context, start, size)?;
    context.fences()?.wait()?;
    for Mapping { range, memory, .. } in found {
        memory.device.gpu.unmap(reserved(&range)?)?;
        MAPPED.lock().remove(&range.start);
    }
    Ok(())
}

/// Sets the access of the memory's own GPU, and of every other of the context's that is in use and can reach it.
pub fn set_access(
    context: &Context,
    start: Address,
    size: usize,
    flags: ur_virtual_mem_access_flags_t,
) -> Result {
    for Mapping { range, memory, .. } in mappings(context, start, size)? {
        for device in context.devices().filter(|device| device.gpu.is_in_use()) {
            if std::ptr::eq(device, memory.device) || device.gpu.peer_support(memory.device.gpu)?[0] {
                grant(device, &range, flags)?;
            }
        }
        MAPPED.lock().entry(range.start).and_modify(|mapping| mapping.access = flags);
    }
    Ok(())
}

/// Lets a peer at the mappings of `owner`'s memory, which may be older than the peer's first use.
pub fn share(owner: DeviceRef, peer: DeviceRef) -> Result {
    let mut mappings = Vec::from_iter(MAPPED.lock().values().cloned());
    mappings.retain(|mapping| std::ptr::eq(mapping.memory.device, owner));
    mappings.iter().try_for_each(|mapping| grant(peer, &mapping.range, mapping.access))
}

fn grant(device: DeviceRef, mapping: &Range<Address>, flags: ur_virtual_mem_access_flags_t) -> Result {
    let access = match flags {
        _ if flags & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE != 0 => Access::ReadWrite,
        _ if flags & UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY != 0 => Access::Read,
        _ => Access::None,
    };
    device.reclaiming(|| device.gpu.set_access(reserved(mapping)?, access)).or_else(|cause| {
        // HIP 7.0 to 7.2 refuse some sizes where a reservation's mappings differ, but never their sum.
        let whole = uniform_span(mapping, flags)
            .filter(|whole| whole != mapping && cause.code() == UR_RESULT_ERROR_INVALID_VALUE);
        device.gpu.set_access(reserved(&whole.ok_or(cause)?)?, access)
    })
}

/// All that is mapped in the reservation of `mapping`, if that is one run and the rest of it has this access.
fn uniform_span(mapping: &Range<Address>, flags: ur_virtual_mem_access_flags_t) -> Option<Range<Address>> {
    let reservation = RESERVED.lock().range(..=mapping.start).next_back().map(|(_, span)| span.range())?;
    let mapped = MAPPED.lock();
    let start = *mapped.range(reservation.clone()).next()?.0;
    let end = mapped.range(reservation).try_fold(start, |next, (_, other)| {
        (other.range.start == next && (other.range == *mapping || other.access == flags))
            .then_some(other.range.end)
    })?;
    Some(start..end)
}

fn mapping_at(address: Address) -> Option<Mapping> {
    let mapped = MAPPED.lock();
    let (_, mapping) = mapped.range(..=address).next_back()?;
    mapping.range.contains(&address).then(|| mapping.clone())
}

pub fn leaves_its_mapping(address: Address, size: usize) -> bool {
    mapping_at(address).is_some_and(|mapping| size > mapping.range.end - address)
}

pub fn access(address: Address) -> Result<ur_virtual_mem_access_flags_t> {
    let unmapped = || error!(UR_RESULT_ERROR_INVALID_VALUE, "{address:#x} is not mapped");
    Ok(mapping_at(address).ok_or_else(unmapped)?.access)
}
