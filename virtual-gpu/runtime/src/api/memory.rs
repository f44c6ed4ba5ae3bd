//! Memory pools, locked memory, pointer queries and sharing between processes.

use super::unimplemented::unknown_attribute;
use super::{Info, List, Out, Visitor, call, given, visit};
use crate::agent::{Agent, GpuSet, Pool, PoolKind};
use crate::memory::{Kind, PAGE, Region, ipc, is_mapped};
use crate::status::{Status, require};

const SEGMENT: u32 = 0;
const GLOBAL_FLAGS: u32 = 1;
const SIZE: u32 = 2;
const ALLOC_ALLOWED: u32 = 5;
const ALLOC_GRANULE: u32 = 6;
const ALLOC_ALIGNMENT: u32 = 7;
const ALLOC_MAX_SIZE: u32 = 16;
const ALLOC_RECOMMENDED_GRANULE: u32 = 18;
const SEGMENT_GLOBAL: u32 = 0;
const SEGMENT_GROUP: u32 = 3;

const ACCESS: u32 = 0;
const LINK_HOPS: u32 = 1;
const LINK_INFO: u32 = 2;
const NEVER_ALLOWED: u32 = 0;
const ALLOWED_BY_DEFAULT: u32 = 1;
const DISALLOWED_BY_DEFAULT: u32 = 2;
const LINK_PCIE: u32 = 2;

const POINTER_UNKNOWN: u32 = 0;
const POINTER_HSA: u32 = 1;
const POINTER_LOCKED: u32 = 2;
const POINTER_IPC: u32 = 4;

/// An `hsa_amd_memory_pool_link_info_t`.
#[repr(C)]
struct Link {
    latencies_and_bandwidths: [u32; 4],
    atomics_32_and_64: [bool; 2],
    coherent: bool,
    link_type: u32,
    numa_distance: u32,
}

/// An `hsa_amd_pointer_info_t`.
#[repr(C)]
#[derive(Default)]
struct PointerInfo {
    size: u32,
    pointer_type: u32,
    agent_base: u64,
    host_base: u64,
    bytes: u64,
    user_data: u64,
    owner: u64,
    global_flags: u32,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_iterate_memory_pools(agent: u64, visitor: Visitor, data: usize) -> Status {
    call(|system| visit(system.agent(agent)?.pools().map(Pool::handle), visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_get_info(pool: u64, attribute: u32, value: Info) -> Status {
    call(|system| {
        let pool = system.pool(pool)?;
        let local = pool.kind == PoolKind::Group;
        match attribute {
            SEGMENT => value.put(if local { SEGMENT_GROUP } else { SEGMENT_GLOBAL }),
            GLOBAL_FLAGS => value.put(pool.global_flags()),
            SIZE if local => value.put(u64::from(system.settings.target.local_bytes)),
            SIZE | ALLOC_MAX_SIZE => value.put(system.memory.heap(pool.owner).capacity),
            ALLOC_ALLOWED => value.put(!local),
            ALLOC_GRANULE | ALLOC_ALIGNMENT | ALLOC_RECOMMENDED_GRANULE => value.put(PAGE),
            _ => Err(unknown_attribute("hsa_amd_memory_pool_get_info", attribute)),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_memory_pool_get_info(
    agent: u64,
    pool: u64,
    attribute: u32,
    value: Info,
) -> Status {
    call(|system| {
        let (agent, pool) = (system.agent(agent)?, system.pool(pool)?);
        let access = if agent == pool.owner {
            ALLOWED_BY_DEFAULT
        } else if agent == Agent::Cpu || pool.kind == PoolKind::Group {
            // As on a GPU without a large BAR.
            NEVER_ALLOWED
        } else {
            DISALLOWED_BY_DEFAULT
        };
        match attribute {
            ACCESS => value.put(access),
            LINK_HOPS => value.put(u32::from(access == DISALLOWED_BY_DEFAULT)),
            LINK_INFO => value.put(Link {
                latencies_and_bandwidths: [0; 4],
                atomics_32_and_64: [system.settings.pcie_atomics; 2],
                coherent: false,
                link_type: LINK_PCIE,
                numa_distance: 20,
            }),
            _ => Err(unknown_attribute("hsa_amd_agent_memory_pool_get_info", attribute)),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(pool: u64, size: u64, _flags: u32, address: Out<u64>) -> Status {
    call(|system| {
        let pool = system.pool(pool)?;
        address.put(system.memory.allocate(pool, size, Kind::Allocation)?.start)?;
        system.count_allocation(pool);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    call(|system| if address == 0 { Ok(()) } else { system.memory.space.remove(address, Kind::Allocation) })
}

/// Access only grows, as it does for the allocations that ROCr carves from a shared block.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agents_allow_access(
    count: u32,
    agents: List<u64>,
    _flags: usize,
    address: u64,
) -> Status {
    call(|system| {
        require(count > 0, Status::INVALID_ARGUMENT)?;
        let region = given(system.memory.space.find(address))?;
        // A mapping's access is set through the virtual memory API alone.
        if region.kind != Kind::Mapped {
            region.allow(agents.gpus(system, count as usize)?);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_lock_to_pool(
    address: u64,
    size: u64,
    agents: List<u64>,
    count: u32,
    pool: u64,
    _flags: u32,
    agent_address: Out<u64>,
) -> Status {
    call(|system| {
        let (pool, gpus) = (system.pool(pool)?, agents.gpus(system, count as usize)?);
        require(pool.owner == Agent::Cpu, Status::INVALID_MEMORY_POOL)?;
        require(size > 0 && is_mapped(address, size), Status::INVALID_ARGUMENT)?;
        require(!system.memory.is_device_only(address..address + size), Status::INVALID_ARGUMENT)?;
        agent_address.put(address)?;
        // SAFETY: the caller keeps the memory until it unlocks it.
        let region = unsafe { Region::new(address, size, address, Kind::Locked, pool, ()) };
        system.memory.space.insert(region).allow(gpus);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_unlock(address: u64) -> Status {
    call(|system| system.memory.space.remove(address, Kind::Locked))
}

/// HSA defines registration as a hint.
#[unsafe(no_mangle)]
extern "C" fn hsa_memory_register(address: u64, size: u64) -> Status {
    call(|_| require(address == 0 || size > 0, Status::INVALID_ARGUMENT))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_deregister(_address: u64, _size: u64) -> Status {
    call(|_| Ok(()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_pointer_info(
    address: u64,
    info: Option<&mut PointerInfo>,
    allocate: Option<extern "C" fn(usize) -> List<u64>>,
    agent_count: Option<&mut u32>,
    agent_list: Out<*mut u64>,
) -> Status {
    call(|system| {
        let info = given(info.filter(|info| info.size as usize >= size_of::<PointerInfo>()))?;
        let size = size_of::<PointerInfo>() as u32;
        *info = PointerInfo { size, pointer_type: POINTER_UNKNOWN, ..Default::default() };
        let Some(region) = system.memory.space.find(address) else { return Ok(()) };
        info.pointer_type = match region.kind {
            Kind::Managed | Kind::Mapped => return Ok(()),
            Kind::Allocation | Kind::Code | Kind::Runtime => POINTER_HSA,
            Kind::Locked => POINTER_LOCKED,
            Kind::Imported => POINTER_IPC,
        };
        info.agent_base = region.start;
        info.host_base = if region.pool.owner == Agent::Cpu { region.start } else { 0 };
        info.bytes = region.size;
        info.owner = region.pool.owner.handle();
        info.global_flags = region.pool.global_flags();
        if let (Some(allocate), Some(agent_count)) = (allocate, agent_count) {
            let allowed = system.agents().filter(|&agent| region.readable(GpuSet::of([agent])));
            let handles: Vec<_> = allowed.map(Agent::handle).collect();
            let mut list = allocate(size_of_val(handles.as_slice()));
            list.get_mut(handles.len())?.copy_from_slice(&handles);
            *agent_count = handles.len() as u32;
            agent_list.put(list.0)?;
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_create(address: u64, _size: u64, handle: Out<ipc::Handle>) -> Status {
    call(|system| handle.put(system.memory.export(address)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_attach(
    handle: *const ipc::Handle,
    _size: u64,
    count: u32,
    agents: List<u64>,
    address: Out<u64>,
) -> Status {
    call(|system| {
        require(!handle.is_null(), Status::INVALID_ARGUMENT)?;
        // SAFETY: the caller gave a handle. HIP keeps it in an array of bytes.
        let handle = unsafe { handle.read_unaligned() };
        address.put(system.memory.import(handle, agents.gpus(system, count as usize)?)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_detach(address: u64) -> Status {
    call(|system| system.memory.space.remove(address, Kind::Imported))
}
