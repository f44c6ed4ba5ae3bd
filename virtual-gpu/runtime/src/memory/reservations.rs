//! The reserved addresses and the physical memory that the virtual memory API has handed out.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::Arc;

use parking_lot::Mutex;

use super::arena::Charge;
use super::mapping::Mapping;
use crate::agent::Pool;
use crate::status::{Result, Status, require};

pub struct Reservation {
    pub addresses: Mapping,
    /// Where the mapped memory shows in this process, at the same offsets.
    pub bytes: Mapping,
}

pub struct Physical {
    pub file: File,
    pub size: u64,
    pub pool: Pool,
    /// None for memory that another handle pays for.
    pub _charge: Option<Charge>,
}

#[derive(Default)]
pub struct VirtualMemory(pub(super) Mutex<Objects>);

#[derive(Default)]
pub struct Objects {
    /// By start.
    pub reservations: BTreeMap<u64, Arc<Reservation>>,
    pub physical: HashMap<u64, Arc<Physical>>,
    pub bytes_handed_out: u64,
}

impl Objects {
    /// The reservation that holds the whole range, and the range's offset in it.
    pub fn reservation(&self, start: u64, size: u64) -> Result<(&Arc<Reservation>, u64)> {
        let (base, found) = self.reservations.range(..=start).next_back().ok_or(Status::INVALID_ARGUMENT)?;
        let offset = start - base;
        require(offset.saturating_add(size) <= found.addresses.size, Status::INVALID_ARGUMENT)?;
        Ok((found, offset))
    }
}
