//! Memory that commands name by address: USM of each kind, and the program's own.

use std::ffi::c_void;
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicU32, Ordering};

use ur_sys::*;

use super::{Command, Context, Gpu, Queue, Result};
use crate::command;

handle!(Pool, ur_usm_pool_handle_t, urUSMPoolRetain, urUSMPoolRelease);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned,
    Shared,
    Pageable,
}

impl Kind {
    pub const USM: [Self; 3] = [Self::Device, Self::Pinned, Self::Shared];
    pub const ALL: [Self; 4] = [Self::Device, Self::Pinned, Self::Shared, Self::Pageable];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Address(pub usize);

impl Address {
    pub const NULL: Self = Self(0);

    pub fn pointer(self) -> *mut c_void {
        self.0 as *mut c_void
    }
}

/// An allocation, freed when it is dropped.
pub struct Memory {
    start: Address,
    size: usize,
    kind: Kind,
    context: Context,
}

impl Gpu {
    #[track_caller]
    pub fn allocate(&self, kind: Kind, size: usize) -> Memory {
        self.try_allocate(kind, size, 0, None).unwrap()
    }

    pub fn try_allocate(&self, kind: Kind, size: usize, align: u32, pool: Option<&Pool>) -> Result<Memory> {
        let pool = pool.map_or(null_mut(), |pool| pool.0);
        let description = ur_usm_desc_t { stype: UR_STRUCTURE_TYPE_USM_DESC, align, ..Default::default() };
        let (context, device) = (self.context.0, self.device);
        let start = match kind {
            Kind::Device => make!(urUSMDeviceAlloc(context, device, &description, pool, size))?,
            Kind::Pinned => make!(urUSMHostAlloc(context, &description, pool, size))?,
            Kind::Shared => make!(urUSMSharedAlloc(context, device, &description, pool, size))?,
            // SAFETY: any size may be asked for.
            Kind::Pageable => unsafe { libc::calloc(size, 1) },
        };
        assert!(!start.is_null());
        Ok(Memory { start: Address(start as usize), size, kind, context: self.context.clone() })
    }

    /// An allocation that holds these bytes.
    pub fn upload(&self, kind: Kind, bytes: &[u8]) -> Memory {
        let memory = self.allocate(kind, bytes.len());
        self.transfer(kind, memory.at(0), Address(bytes.as_ptr() as usize), bytes.len());
        memory
    }

    /// Overwrites the start of an allocation. This waits for no other queue.
    pub fn write_words(&self, memory: &Memory, words: &[u32]) {
        assert!(size_of_val(words) <= memory.size);
        self.transfer(memory.kind, memory.at(0), Address(words.as_ptr() as usize), size_of_val(words));
    }

    /// What an allocation holds now. This waits for no other queue.
    pub fn download(&self, memory: &Memory) -> Vec<u8> {
        let mut bytes = vec![0; memory.size];
        self.transfer(memory.kind, Address(bytes.as_mut_ptr() as usize), memory.at(0), memory.size);
        bytes
    }

    pub fn download_words(&self, memory: &Memory) -> Vec<u32> {
        let bytes = self.download(memory);
        bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
    }

    /// Zeroed 32-bit cells in pinned memory, which the host can watch while kernels run.
    pub fn cells(&self, count: usize) -> Memory {
        self.upload(Kind::Pinned, &vec![0; count * 4])
    }

    fn transfer(&self, kind: Kind, to: Address, from: Address, size: usize) {
        if kind == Kind::Device {
            self.own_queue().blocking_copy(to, from, size).submit();
        } else {
            // SAFETY: the host can touch both sides, which are distinct and this large.
            unsafe { ptr::copy_nonoverlapping(from.pointer(), to.pointer(), size) };
        }
    }
}

impl Memory {
    pub fn at(&self, byte: usize) -> Address {
        Address(self.start.0 + byte)
    }

    /// The address of a 32-bit cell.
    pub fn cell(&self, index: usize) -> Address {
        self.at(index * 4)
    }

    pub fn get(&self, index: usize) -> u32 {
        self.host_cell(index).load(Ordering::SeqCst)
    }

    pub fn set(&self, index: usize, value: u32) {
        self.host_cell(index).store(value, Ordering::SeqCst);
    }

    pub fn add(&self, index: usize, value: u32) {
        self.host_cell(index).fetch_add(value, Ordering::SeqCst);
    }

    fn host_cell(&self, index: usize) -> &AtomicU32 {
        assert!(self.kind != Kind::Device && index < self.size / 4);
        // SAFETY: the cell is aligned, and lies in a live allocation that the host can touch.
        unsafe { AtomicU32::from_ptr(self.cell(index).pointer().cast()) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        match self.kind {
            // SAFETY: `calloc` made it.
            Kind::Pageable => unsafe { libc::free(self.start.pointer()) },
            _ => super::released(ur!(urUSMFree(self.context.0, self.start.pointer()))),
        }
    }
}

impl Queue {
    pub fn copy(&self, to: Address, from: Address, size: usize) -> Command<'_> {
        command!(urEnqueueUSMMemcpy(self.0, false, to.pointer(), from.pointer(), size))
    }

    pub fn blocking_copy(&self, to: Address, from: Address, size: usize) -> Command<'_> {
        command!(urEnqueueUSMMemcpy(self.0, true, to.pointer(), from.pointer(), size))
    }

    /// Copies rows between two places, each given with its pitch.
    pub fn copy_2d(
        &self,
        to: (Address, usize),
        from: (Address, usize),
        [width, height]: [usize; 2],
    ) -> Command<'_> {
        command!(urEnqueueUSMMemcpy2D(
            self.0,
            false,
            to.0.pointer(),
            to.1,
            from.0.pointer(),
            from.1,
            width,
            height
        ))
    }

    pub fn fill<'a>(&'a self, to: Address, pattern: &'a [u8], size: usize) -> Command<'a> {
        command!(urEnqueueUSMFill(self.0, to.pointer(), pattern.len(), pattern.as_ptr().cast(), size))
    }

    pub fn fill_words(&self, to: Address, word: u32, count: usize) -> Command<'_> {
        command!(urEnqueueUSMFill(self.0, to.pointer(), 4, (&raw const word).cast(), count * 4))
    }

    pub fn fill_2d<'a>(
        &'a self,
        to: (Address, usize),
        pattern: &'a [u8],
        [width, height]: [usize; 2],
    ) -> Command<'a> {
        let (size, bytes) = (pattern.len(), pattern.as_ptr().cast());
        command!(urEnqueueUSMFill2D(self.0, to.0.pointer(), to.1, size, bytes, width, height))
    }

    pub fn prefetch(&self, start: Address, size: usize) -> Command<'_> {
        command!(urEnqueueUSMPrefetch(self.0, start.pointer(), size, UR_USM_MIGRATION_FLAG_DEFAULT))
    }
}
