//! The virtual memory API: reserved addresses, physical memory, and mappings of one into the other.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use super::mapping::{Contents, Mapping, memory_file};
use super::reservations::{Physical, Reservation};
use super::{Kind, Memory, PAGE, Region};
use crate::agent::Pool;
use crate::status::{Result, Status, require};

/// HIP files a physical handle among its pointers, as the start of so many bytes. So handles are spaced by
/// their sizes, and lie above every real address.
const FIRST_HANDLE: u64 = 1 << 60;

fn require_pages(size: u64) -> Result {
    require(size > 0 && size.is_multiple_of(PAGE), Status::INVALID_ARGUMENT)
}

impl Memory {
    /// The host can use the addresses at once if `is_host_memory`. An `alignment` of zero means a page.
    pub fn reserve(&self, hint: u64, size: u64, alignment: u64, is_host_memory: bool) -> Result<u64> {
        if !is_host_memory {
            require_pages(size)?;
        }
        let contents = if is_host_memory { Contents::Zeros } else { Contents::Nothing };
        let addresses = Mapping::aligned(hint, size, alignment.max(PAGE), contents)?;
        let start = addresses.start;
        let reservation = Reservation { addresses, bytes: Mapping::new(0, size, Contents::Nothing)? };
        self.vmem.0.lock().reservations.insert(start, Arc::new(reservation));
        Ok(start)
    }

    pub fn free_reservation(&self, start: u64, size: u64) -> Result {
        let mut objects = self.vmem.0.lock();
        let reservation = objects.reservations.get(&start).ok_or(Status::INVALID_ALLOCATION)?;
        require(reservation.addresses.size == size, Status::INVALID_ARGUMENT)?;
        self.unshare(start..start + size);
        require(self.space.overlapping(start..start + size).is_empty(), Status::RESOURCE_FREE)?;
        objects.reservations.remove(&start);
        Ok(())
    }

    pub fn create_physical(&self, pool: Pool, size: u64) -> Result<u64> {
        require_pages(size)?;
        let charge = self.heap(pool.owner).charge(size)?;
        Ok(self.add_physical(Physical { file: memory_file(size)?, size, pool, _charge: Some(charge) }))
    }

    pub fn export_physical(&self, handle: u64) -> Result<OwnedFd> {
        let physical = self.vmem.0.lock().physical.get(&handle).cloned().ok_or(Status::INVALID_ALLOCATION)?;
        physical.file.try_clone().map(OwnedFd::from).map_err(|_| Status::OUT_OF_RESOURCES)
    }

    pub fn import_physical(&self, file: File) -> Result<u64> {
        let size = file.metadata().map_err(|_| Status::INVALID_ARGUMENT)?.len();
        require_pages(size)?;
        Ok(self.add_physical(Physical { file, size, pool: Pool::of_gpu(0), _charge: None }))
    }

    fn add_physical(&self, physical: Physical) -> u64 {
        let mut objects = self.vmem.0.lock();
        let handle = FIRST_HANDLE + objects.bytes_handed_out;
        objects.bytes_handed_out += physical.size;
        objects.physical.insert(handle, Arc::new(physical));
        handle
    }

    /// The memory lives on until its last mapping goes.
    pub fn release_physical(&self, handle: u64) -> Result {
        require(self.vmem.0.lock().physical.remove(&handle).is_some(), Status::INVALID_ALLOCATION)
    }

    pub fn map(&self, start: u64, size: u64, handle: u64, offset: u64) -> Result {
        require_pages(size)?;
        let objects = self.vmem.0.lock();
        let physical = objects.physical.get(&handle).ok_or(Status::INVALID_ALLOCATION)?;
        let (reservation, place) = objects.reservation(start, size)?;
        require(start.is_multiple_of(PAGE) && offset.is_multiple_of(PAGE), Status::INVALID_ARGUMENT)?;
        require(offset.saturating_add(size) <= physical.size, Status::INVALID_ARGUMENT)?;
        require(self.space.overlapping(start..start + size).is_empty(), Status::INVALID_ARGUMENT)?;
        reservation.bytes.replace(place, size, Contents::File(&physical.file, offset))?;
        let (host, backing) =
            (reservation.bytes.start + place, (Arc::clone(reservation), Arc::clone(physical)));
        // SAFETY: this part of the reservation stays accessible from now on, even after `unmap`.
        self.space.insert(unsafe { Region::new(start, size, host, Kind::Mapped, physical.pool, backing) });
        Ok(())
    }

    pub fn unmap(&self, start: u64, size: u64) -> Result {
        let objects = self.vmem.0.lock();
        let (reservation, place) = objects.reservation(start, size)?;
        for region in self.mappings(start, size)? {
            self.space.remove(region.start, Kind::Mapped)?;
        }
        // A kernel that is still running must not crash the process.
        reservation.bytes.replace(place, size, Contents::Zeros)
    }

    /// The mappings that make up the range exactly.
    pub fn mappings(&self, start: u64, size: u64) -> Result<Vec<Arc<Region>>> {
        let end = start.checked_add(size).ok_or(Status::INVALID_ARGUMENT)?;
        let regions = self.space.overlapping(start..end);
        let inside = |region: &Arc<Region>| {
            region.kind == Kind::Mapped && start <= region.start && region.end() <= end
        };
        let covered = regions.iter().map(|region| region.size).sum::<u64>() == size;
        require(covered && regions.iter().all(inside), Status::INVALID_ALLOCATION)?;
        Ok(regions)
    }
}
