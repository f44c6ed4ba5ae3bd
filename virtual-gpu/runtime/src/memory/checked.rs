//! Tells the checks which ranges of addresses hold the program's memory.

use urhip_check::MemoryKind;

use super::region::{Kind, Region};
use crate::agent::Agent;
use crate::check::checker;

/// Pinned and registered memory is left out, since HIP stages unrelated copies there. The adapter names the program's.
pub fn map(region: &Region) {
    // The host's arena has just opened the pages around the new block.
    if region.pool.owner == Agent::Cpu {
        checker().inspect(|checker| checker.close_host_memory_again());
    }
    let kind = match region.kind {
        Kind::Allocation if region.pool.owner != Agent::Cpu => MemoryKind::Device,
        Kind::Managed => MemoryKind::Shared,
        Kind::Mapped | Kind::Imported => MemoryKind::Mapped,
        Kind::Code => MemoryKind::Code,
        Kind::Allocation | Kind::Locked | Kind::Runtime => return,
    };
    checker().inspect(|checker| checker.map(region.start..region.end(), kind));
}

pub fn unmap(region: &Region) {
    // Locked memory may overlap memory that stays.
    if let Some(checker) = checker().filter(|_| region.kind != Kind::Locked) {
        checker.unmap(region.start..region.end());
    }
}
