//! The regions of global memory that a thread has met during one dispatch.

use crate::fault::{Access, FaultKind};
use crate::memory::{Atomics, Memory, Region};

/// Flat addresses that map linearly to host memory, which stays valid for the current instruction.
#[derive(Clone, Copy)]
pub struct Window {
    pub start: u64,
    pub length: u64,
    pub host: u64,
}

impl Window {
    /// The host's pointer to `size` bytes at `address`, if they are all inside.
    #[inline(always)]
    pub fn pointer(self, address: u64, size: u32) -> Option<*mut u8> {
        let offset = address.wrapping_sub(self.start);
        (offset <= self.length.checked_sub(size.into())?).then(|| (self.host + offset) as *mut u8)
    }
}

pub struct GlobalMemory<'a> {
    pub memory: &'a dyn Memory,
    /// Sorted by their starts.
    regions: Vec<Region>,
}

impl<'a> GlobalMemory<'a> {
    pub fn new(memory: &'a dyn Memory) -> Self {
        Self { memory, regions: Vec::new() }
    }

    #[inline(always)]
    fn region(&mut self, address: u64) -> Option<&Region> {
        let after = self.regions.partition_point(|region| region.start <= address);
        match self.regions.get(after.wrapping_sub(1)) {
            Some(region) if address < region.end => self.regions.get(after - 1),
            _ => self.look_up(address, after),
        }
    }

    /// Those that hardware honours at `address`.
    pub fn atomics(&mut self, address: u64) -> Atomics {
        self.region(address).map_or(Atomics::All, |region| region.atomics)
    }

    /// The region around `address`, if it allows `access`.
    #[inline]
    pub fn window(&mut self, address: u64, access: Access) -> Option<Window> {
        let region = self.region(address)?;
        let window = Window { start: region.start, length: region.end - region.start, host: region.host };
        (access == Access::Read || region.writable).then_some(window)
    }

    #[cold]
    fn look_up(&mut self, address: u64, after: usize) -> Option<&Region> {
        let region =
            self.memory.region(address).filter(|region| (region.start..region.end).contains(&address))?;
        let position = self.regions[..after].partition_point(|other| other.start <= region.start);
        self.regions.insert(position, region);
        Some(&self.regions[position])
    }

    /// Reads dwords at an aligned address. Only the first byte need exist, and missing ones read as zero,
    /// because the compiler widens scalar loads past the end of what the program reads.
    #[inline]
    pub fn read_dwords(&mut self, address: u64, dwords: &mut [u32]) -> Result<(), FaultKind> {
        let size = size_of_val(dwords) as u32;
        let bad = || FaultKind::BadAddress { address, size, access: Access::Read };
        let window = self.window(address, Access::Read).ok_or_else(bad)?;
        let present = (window.start + window.length - address).min(size.into()) as u32;
        let source = window.pointer(address, present).ok_or_else(bad)?;
        if present < size {
            dwords.fill(0);
        }
        // SAFETY: `source` is valid for `present` bytes, and `dwords` has at least as many.
        unsafe { source.copy_to_nonoverlapping(dwords.as_mut_ptr().cast(), present as usize) };
        // A virtual memory mapping may begin where this one ends.
        let next = address + u64::from(present);
        if present < size && present.is_multiple_of(4) && self.window(next, Access::Read).is_some() {
            return self.read_dwords(next, &mut dwords[present as usize / 4..]);
        }
        Ok(())
    }
}
