//! Shared virtual memory: attributes, prefetch, and the end of a managed allocation.

use std::ffi::c_void;

use super::signal::{Handle, signals};
use super::unimplemented::unknown_attribute;
use super::{List, call, guard};
use crate::agent::{Agent, GpuSet};
use crate::engine::Transfer;
use crate::memory::next_munmap;
use crate::memory::pages::{Page, pages};
use crate::status::Status;
use crate::system::System;

const GLOBAL_FLAG: u64 = 0;
const PREFERRED_LOCATION: u64 = 4;
const PREFETCH_LOCATION: u64 = 5;
const READ_MOSTLY: u64 = 6;
const AGENT_ACCESSIBLE: u64 = 0x200;
const AGENT_ACCESSIBLE_IN_PLACE: u64 = 0x201;
const ACCESS_QUERY: u64 = 0x203;
const GRAIN_INDETERMINATE: u64 = 2;

/// An `hsa_amd_svm_attribute_pair_t`.
#[repr(C)]
struct Pair {
    attribute: u64,
    value: u64,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_attributes_set(address: u64, size: u64, pairs: List<Pair>, count: usize) -> Status {
    call(|system| {
        let pages = pages(address, size)?;
        let update = |change: &dyn Fn(&mut Page)| system.memory.svm.update(&pages, change);
        for &Pair { attribute, value } in pairs.get(count)? {
            match attribute {
                GLOBAL_FLAG => update(&|page| page.coarse_grained = value != 0),
                READ_MOSTLY => update(&|page| page.read_mostly = value != 0),
                PREFERRED_LOCATION => {
                    let agent = (value != 0).then(|| system.agent(value)).transpose()?;
                    update(&|page| page.preferred = agent);
                }
                AGENT_ACCESSIBLE | AGENT_ACCESSIBLE_IN_PLACE => {
                    let agent = system.agent(value)?;
                    let in_place = u32::from(attribute == AGENT_ACCESSIBLE_IN_PLACE) << agent.node();
                    update(&|page| page.in_place = page.in_place & !(1 << agent.node()) | in_place);
                    // SAFETY: the caller offers this memory to the GPU.
                    unsafe { system.memory.share(address, size, GpuSet::of([agent])) };
                }
                _ => return Err(unknown_attribute("hsa_amd_svm_attributes_set", attribute)),
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_attributes_get(
    address: u64,
    size: u64,
    mut pairs: List<Pair>,
    count: usize,
) -> Status {
    call(|system| {
        let pages = pages(address, size)?;
        let common = |read: &dyn Fn(&Page) -> u64| system.memory.svm.common(&pages, read);
        let handle = |agent: Option<Agent>| agent.map_or(0, Agent::handle);
        for Pair { attribute, value } in pairs.get_mut(count)? {
            match *attribute {
                GLOBAL_FLAG => {
                    *value = common(&|page| page.coarse_grained.into()).unwrap_or(GRAIN_INDETERMINATE)
                }
                READ_MOSTLY => *value = common(&|page| page.read_mostly.into()).unwrap_or(0),
                PREFERRED_LOCATION => *value = common(&|page| handle(page.preferred)).unwrap_or(0),
                PREFETCH_LOCATION => *value = common(&|page| handle(page.prefetched)).unwrap_or(0),
                ACCESS_QUERY => {
                    let node = system.agent(*value)?.node();
                    let in_place = common(&|page| (page.in_place >> node & 1).into()) == Some(1);
                    *attribute = if in_place { AGENT_ACCESSIBLE_IN_PLACE } else { AGENT_ACCESSIBLE };
                }
                _ => return Err(unknown_attribute("hsa_amd_svm_attributes_get", *attribute)),
            }
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_prefetch_async(
    address: u64,
    size: u64,
    agent: u64,
    count: u32,
    dependencies: List<Handle>,
    completion: Handle,
) -> Status {
    call(|system| {
        let (agent, dependencies) = (system.agent(agent)?, signals(dependencies.get(count as usize)?)?);
        system.memory.svm.update(&pages(address, size)?, |page| page.prefetched = Some(agent));
        let gpu = if let Agent::Gpu(gpu) = agent { gpu } else { 0 };
        Transfer {
            gpu,
            engine: 0,
            access: GpuSet::NONE,
            rectangle: None,
            dependencies,
            completion,
            command: None,
        }
        .submit(system)
    })
}

/// HIP frees managed memory by unmapping it, and tells HSA nothing: the kernel's driver would notice.
/// Standing in front of the C library's function is how we do.
///
/// # Safety
/// As for `munmap`.
#[unsafe(no_mangle)]
unsafe extern "C" fn munmap(start: *mut c_void, size: usize) -> i32 {
    if let Some(system) = System::of_this_process() {
        guard(|| {
            system.memory.unshare(start as u64..(start as u64).saturating_add(size as u64));
            Ok(())
        });
    }
    // SAFETY: the caller's promise.
    unsafe { next_munmap(start, size) }
}
