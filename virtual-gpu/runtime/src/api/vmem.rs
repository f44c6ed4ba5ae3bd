//! The virtual memory API.

use std::os::fd::{BorrowedFd, IntoRawFd, RawFd};

use super::{List, Out, call};
use crate::agent::{Agent, GpuSet};
use crate::memory::Kind;
use crate::status::{Status, require};

/// The bits of an `hsa_access_permission_t`.
const READ: u32 = 1;
const WRITE: u32 = 2;

/// The flag for a reservation that is ordinary memory of the host's. HIP 7 makes managed memory of it.
const NO_REGISTER: u64 = 1;

/// An `hsa_amd_memory_access_desc_t`.
#[repr(C)]
struct Grant {
    permission: u32,
    agent: u64,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve(address: Out<u64>, size: u64, hint: u64, flags: u64) -> Status {
    hsa_amd_vmem_address_reserve_align(address, size, hint, 0, flags)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve_align(
    address: Out<u64>,
    size: u64,
    hint: u64,
    alignment: u64,
    flags: u64,
) -> Status {
    call(|system| address.put(system.memory.reserve(hint, size, alignment, flags & NO_REGISTER != 0)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_free(address: u64, size: u64) -> Status {
    call(|system| system.memory.free_reservation(address, size))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_create(
    pool: u64,
    size: u64,
    _memory_type: u32,
    _flags: u64,
    handle: Out<u64>,
) -> Status {
    call(|system| {
        let pool = system.pool(pool)?;
        handle.put(system.memory.create_physical(pool, size)?)?;
        system.count_allocation(pool);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_release(handle: u64) -> Status {
    call(|system| system.memory.release_physical(handle))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_map(address: u64, size: u64, offset: u64, handle: u64, _flags: u64) -> Status {
    call(|system| system.memory.map(address, size, handle, offset))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_unmap(address: u64, size: u64) -> Status {
    call(|system| system.memory.unmap(address, size))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_set_access(address: u64, size: u64, grants: List<Grant>, count: usize) -> Status {
    call(|system| {
        let mappings = system.memory.mappings(address, size)?;
        for &Grant { permission, agent } in grants.get(count)? {
            let gpu = GpuSet::of([Agent::Gpu(system.gpu(agent)?)]);
            mappings
                .iter()
                .for_each(|mapping| mapping.set_access(gpu, permission != 0, permission & WRITE != 0));
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_get_access(address: u64, permission: Out<u32>, agent: u64) -> Status {
    call(|system| {
        let gpu = GpuSet::of([system.agent(agent)?]);
        let mapping = system.memory.space.find(address).filter(|region| region.kind == Kind::Mapped);
        let mapping = mapping.ok_or(Status::INVALID_ALLOCATION)?;
        permission.put((u32::from(mapping.readable(gpu)) * READ) | (u32::from(mapping.writable(gpu)) * WRITE))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_export_shareable_handle(
    descriptor: Out<RawFd>,
    handle: u64,
    _flags: u64,
) -> Status {
    call(|system| descriptor.put(system.memory.export_physical(handle)?.into_raw_fd()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_import_shareable_handle(descriptor: RawFd, handle: Out<u64>) -> Status {
    call(|system| {
        require(descriptor >= 0, Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller keeps the descriptor open during the call.
        let copy = unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned();
        handle.put(system.memory.import_physical(copy.map_err(|_| Status::INVALID_ARGUMENT)?.into())?)
    })
}
