//! Device allocations shared between processes.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use super::arena::Block;
use super::mapping::{Contents, Mapping};
use super::{Kind, Memory, Region};
use crate::agent::{Agent, GpuSet, Pool};
use crate::check;
use crate::settings::MAX_GPUS;
use crate::status::{Result, Status, require};

/// Our `hsa_amd_ipc_memory_t`: where the exporting process keeps an allocation.
#[repr(C, packed(4))]
#[derive(Clone, Copy)]
pub struct Handle {
    process: u32,
    descriptor: i32,
    /// Tells the file from one that has since got the same process and descriptor numbers.
    inode: u32,
    gpu: u32,
    offset: u64,
    size: u64,
}

impl Memory {
    pub fn export(&self, start: u64) -> Result<Handle> {
        let region = self.space.find(start).filter(|region| region.start == start);
        let region = region.ok_or(Status::INVALID_ARGUMENT)?;
        let (Agent::Gpu(gpu), Some(block)) = (region.pool.owner, region.backing.downcast_ref::<Block>())
        else {
            return Err(Status::INVALID_ARGUMENT);
        };
        check::checker().inspect(|checker| checker.export(start));
        let (file, offset) = block.location();
        Ok(Handle {
            process: std::process::id(),
            descriptor: file.as_raw_fd(),
            inode: file.metadata().map_err(|_| Status::ERROR)?.ino() as u32,
            gpu: gpu as u32,
            offset,
            size: region.size,
        })
    }

    pub fn import(&self, handle: Handle, gpus: GpuSet) -> Result<u64> {
        let Handle { process, descriptor, inode, gpu, offset, size } = handle;
        let path = format!("/proc/{process}/fd/{descriptor}");
        let found = std::fs::metadata(&path).map_err(|_| Status::INVALID_ARGUMENT)?;
        let is_ours = found.is_file() && found.nlink() == 0 && found.ino() as u32 == inode;
        require(is_ours && size > 0 && offset.saturating_add(size) <= found.len(), Status::INVALID_ARGUMENT)?;
        let file = File::options().read(true).write(true).open(path).map_err(|_| Status::INVALID_ARGUMENT)?;
        let addresses = Mapping::new(0, size, Contents::Nothing)?;
        let bytes = Mapping::new(0, size, Contents::File(&file, offset))?;
        let (start, host, pool) = (addresses.start, bytes.start, Pool::of_gpu(gpu as usize % MAX_GPUS));
        // SAFETY: the region owns the mapping, which lies inside a file that never shrinks.
        let region = unsafe { Region::new(start, size, host, Kind::Imported, pool, (addresses, bytes)) };
        self.space.insert(region).allow(gpus);
        Ok(start)
    }
}
