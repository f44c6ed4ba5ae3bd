//! Gives the GPU its own mapping of shared or host memory, so that the check `host` can close the program's.

use std::mem::ManuallyDrop;

use super::arena::Block;
use super::mapping::{Contents, Mapping, memory_file};
use super::{Kind, Memory, PAGE};
use crate::status::{Result, Status, require};

impl Memory {
    /// For the allocation that begins at `start`. It is new, so managed memory loses nothing by moving to a file.
    pub fn map_twice(&self, start: u64) -> Result {
        let region = self.space.find(start).ok_or(Status::INVALID_ALLOCATION)?;
        let is_whole = region.start == start && region.host == start && start.is_multiple_of(PAGE);
        require(is_whole, Status::INVALID_ALLOCATION)?;
        if region.alias.get().is_some() {
            return Ok(());
        }
        let size = region.size.next_multiple_of(PAGE);
        let alias = match region.backing.downcast_ref::<Block>().map(Block::location) {
            Some((file, offset)) => Mapping::new(0, size, Contents::File(file, offset))?,
            None => {
                require(region.kind == Kind::Managed, Status::INVALID_ALLOCATION)?;
                let file = memory_file(size)?;
                let alias = Mapping::new(0, size, Contents::File(&file, 0))?;
                // HIP owns these addresses, and will unmap them.
                ManuallyDrop::new(Mapping { start, size }).replace(0, size, Contents::File(&file, 0))?;
                alias
            }
        };
        region.alias.get_or_init(|| alias);
        Ok(())
    }
}
