//! Owned ranges of the process's address space.

use std::ffi::c_void;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use crate::status::{Result, Status, require};

pub const PAGE: u64 = 4096;
const READ_WRITE: i32 = libc::PROT_READ | libc::PROT_WRITE;

/// What a mapping shows.
#[derive(Clone, Copy)]
pub enum Contents<'a> {
    /// Any access faults.
    Nothing,
    Zeros,
    /// From an offset on.
    File(&'a File, u64),
    /// Any access faults until [`Mapping::set_accessible`] allows it.
    ClosedFile(&'a File),
}

pub struct Mapping {
    pub start: u64,
    pub size: u64,
}

impl Mapping {
    /// Maps at `hint` if that is free, else anywhere.
    pub fn new(hint: u64, size: u64, contents: Contents<'_>) -> Result<Self> {
        // SAFETY: without `MAP_FIXED`, nothing is replaced.
        Ok(Self { start: unsafe { map(hint, size, 0, contents) }?, size })
    }

    /// As [`Mapping::new`], at a multiple of `alignment`, which is at least a page.
    pub fn aligned(hint: u64, size: u64, alignment: u64, contents: Contents<'_>) -> Result<Self> {
        require(size > 0 && alignment.is_power_of_two(), Status::INVALID_ARGUMENT)?;
        let first_try = Self::new(hint, size, contents)?;
        if first_try.start.is_multiple_of(alignment) {
            return Ok(first_try);
        }
        let pages = size.next_multiple_of(PAGE);
        let wider = ManuallyDrop::new(Self::new(0, pages + alignment, Contents::Nothing)?);
        let start = wider.start.next_multiple_of(alignment);
        for spare in [wider.start..start, start + pages..wider.start + wider.size] {
            drop(Self { start: spare.start, size: spare.end - spare.start });
        }
        let mapping = Self { start, size };
        mapping.replace(0, size, contents).map(|()| mapping)
    }

    /// Changes what a part of the mapping shows.
    pub fn replace(&self, offset: u64, size: u64, contents: Contents<'_>) -> Result {
        require(offset.checked_add(size).is_some_and(|end| end <= self.size), Status::INVALID_ARGUMENT)?;
        // SAFETY: the range is inside this mapping, to which there are no references.
        unsafe { map(self.start + offset, size, libc::MAP_FIXED, contents) }.map(drop)
    }

    pub fn set_accessible(&self, offsets: Range<u64>, accessible: bool) -> Result {
        let (start, size) = self.part(offsets);
        let protection = if accessible { READ_WRITE } else { libc::PROT_NONE };
        // SAFETY: the range is inside this mapping, whose owner closes only parts that it no longer uses.
        require(unsafe { libc::mprotect(start, size, protection) } == 0, Status::OUT_OF_RESOURCES)
    }

    /// Gives pages of a mapped file back to the system. They read as zeros afterwards.
    pub fn discard(&self, offsets: Range<u64>) {
        let (start, size) = self.part(offsets);
        // SAFETY: the range is inside this mapping, to which there are no references.
        unsafe { libc::madvise(start, size, libc::MADV_REMOVE) };
    }

    fn part(&self, offsets: Range<u64>) -> (*mut c_void, usize) {
        assert!(offsets.start <= offsets.end && offsets.end <= self.size);
        ((self.start + offsets.start) as *mut c_void, (offsets.end - offsets.start) as usize)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and whoever uses it keeps this object alive.
        unsafe { next_munmap(self.start as *mut c_void, self.size as usize) };
    }
}

/// # Safety
/// With `MAP_FIXED` in `flags`, the range must be the caller's to replace.
unsafe fn map(address: u64, size: u64, flags: i32, contents: Contents<'_>) -> Result<u64> {
    const ANONYMOUS: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let (protection, sharing, file, offset) = match contents {
        Contents::Nothing => (libc::PROT_NONE, ANONYMOUS, -1, 0),
        Contents::ClosedFile(file) => (libc::PROT_NONE, libc::MAP_SHARED, file.as_raw_fd(), 0),
        Contents::Zeros => (READ_WRITE, ANONYMOUS, -1, 0),
        Contents::File(file, offset) => (READ_WRITE, libc::MAP_SHARED, file.as_raw_fd(), offset as i64),
    };
    let (address, size) = (address as *mut c_void, size as usize);
    // SAFETY: the caller's promise.
    let start = unsafe { libc::mmap(address, size, protection, flags | sharing, file, offset) };
    require(start != libc::MAP_FAILED, Status::OUT_OF_RESOURCES)?;
    // A core dump would otherwise write out every page, used or not.
    // SAFETY: the advice changes no contents.
    unsafe { libc::madvise(start, size, libc::MADV_DONTDUMP) };
    Ok(start as u64)
}

/// A file of `size` zeros that takes memory only where it is touched.
pub fn memory_file(size: u64) -> Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"urhip-virtual-gpu".as_ptr(), libc::MFD_CLOEXEC) };
    require(descriptor >= 0, Status::OUT_OF_RESOURCES)?;
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = unsafe { File::from_raw_fd(descriptor) };
    file.set_len(size).map_err(|_| Status::OUT_OF_RESOURCES)?;
    Ok(file)
}

/// Whether the process has every page of the range.
pub fn is_mapped(start: u64, size: u64) -> bool {
    let Some(size) = size.checked_add(start % PAGE) else { return false };
    // SAFETY: with `MS_ASYNC`, Linux only checks the range.
    unsafe { libc::msync((start - start % PAGE) as *mut c_void, size as usize, libc::MS_ASYNC) == 0 }
}

/// The `munmap` that ours stands in front of.
///
/// # Safety
/// As for `munmap`.
pub unsafe fn next_munmap(start: *mut c_void, size: usize) -> i32 {
    type Munmap = unsafe extern "C" fn(*mut c_void, usize) -> i32;
    // No lock: `dlsym` may reach an allocator that unmaps.
    static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    if NEXT.load(Relaxed).is_null() {
        // SAFETY: the name is a C string.
        NEXT.store(unsafe { libc::dlsym(libc::RTLD_NEXT, c"munmap".as_ptr()) }, Relaxed);
    }
    // SAFETY: the symbol has this type, and the range is the caller's promise.
    unsafe {
        match std::mem::transmute::<*mut c_void, Option<Munmap>>(NEXT.load(Relaxed)) {
            Some(next) => next(start, size),
            None => libc::syscall(libc::SYS_munmap, start, size) as i32,
        }
    }
}
