//! Shows the host's own use of shared and host memory to the check `host`, which closes pages to it.
//!
//! An instruction that touches a closed page faults. A system call would fail instead, so the library stands in front of
//! the C library's functions for input and output.

use std::ffi::{CStr, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{mem, ptr};

use libc::{FILE, iovec};
use parking_lot::Mutex;
use urhip_check::Command;

use crate::check::checker;
use crate::engine::QueueHeader;
use crate::system::System;

/// Bits of a page fault's error code.
const IS_WRITE: i64 = 1 << 1;
const IS_FETCH: i64 = 1 << 4;

/// What the program has set for SIGSEGV.
static PREVIOUS: Mutex<Option<libc::sigaction>> = Mutex::new(None);

/// Closes the shared and host allocations that `command` may have the `addresses` of.
pub fn guard_arguments(command: &Arc<Command>, addresses: &[u64]) {
    if let Some(checker) = checker().filter(|checker| checker.watches_host_memory()) {
        catch_faults();
        checker.note_arguments(command, addresses);
    }
}

/// The words of the arguments of the packet with this index, if it is a dispatch. Its queue's stream is still in use.
pub fn argument_words(system: &System, (queue, index): (u64, u64)) -> Option<Vec<u64>> {
    // SAFETY: this is the address of a live queue's header.
    let [kernel, address] = unsafe { &*(queue as *const QueueHeader) }.slot(index).kernel_and_arguments();
    let (kernel, region) = (system.loader.kernel(kernel)?, system.memory.space.find(address)?);
    let (first, size) =
        (region.host_address(address), u64::from(kernel.argument_bytes).min(region.end() - address));
    // SAFETY: each word is inside the region, which we hold.
    Some((0..size / 8).map(|word| unsafe { ((first + 8 * word) as *const u64).read_unaligned() }).collect())
}

/// Takes SIGSEGV over, also from a handler that the program has set since the last call.
pub fn catch_faults() {
    let mut previous = PREVIOUS.lock();
    // SAFETY: a `sigaction` is plain data, and the handler has the type that its flags say.
    unsafe {
        let (mut own, mut old): (libc::sigaction, libc::sigaction) = (mem::zeroed(), mem::zeroed());
        (own.sa_sigaction, own.sa_flags) = (on_fault as *const () as usize, libc::SA_SIGINFO);
        if libc::sigaction(libc::SIGSEGV, &own, &mut old) == 0 && old.sa_sigaction != own.sa_sigaction {
            *previous = Some(old);
        }
    }
}

/// It may lock and allocate: the fault is in the program's use of its own memory, and never inside us or `malloc`.
extern "C" fn on_fault(signal: i32, info: &libc::siginfo_t, context: &libc::ucontext_t) {
    let [error, pc] =
        [libc::REG_ERR, libc::REG_RIP].map(|register| context.uc_mcontext.gregs[register as usize]);
    let is_fault = info.si_code > 0;
    // SAFETY: every SIGSEGV has the field, and `errno` is this thread's.
    let (address, errno) = unsafe { (info.si_addr() as u64, *libc::__errno_location()) };
    let bytes = address..address.saturating_add(1);
    let is_handled = is_fault
        && error & IS_FETCH == 0
        && checker().is_some_and(|it| it.host_touches(bytes, error & IS_WRITE != 0, Some(pc as usize)));
    // SAFETY: the action is one that the program had set, or the default. A fault recurs under it by itself.
    unsafe {
        if !is_handled {
            libc::sigaction(signal, &PREVIOUS.lock().take().unwrap_or(mem::zeroed()), ptr::null_mut());
        }
        if !is_fault {
            libc::raise(signal);
        }
        *libc::__errno_location() = errno;
    }
}

/// The system is about to read or write so many bytes for the program.
#[inline]
fn touch(start: *const c_void, size: usize, writes: bool) {
    if let Some(checker) = checker().filter(|checker| size > 0 && checker.guards_host_memory()) {
        checker.host_touches(start as u64..(start as u64).saturating_add(size as u64), writes, None);
    }
}

/// # Safety
/// Unless it is null, `parts` has so many elements.
unsafe fn touch_parts(parts: *const iovec, count: usize, writes: bool) {
    if checker().is_some_and(|checker| checker.guards_host_memory())
        && !parts.is_null()
        && count <= libc::UIO_MAXIOV as usize
    {
        // SAFETY: the caller's promise.
        let parts = unsafe { std::slice::from_raw_parts(parts, count) };
        parts.iter().for_each(|part| touch(part.iov_base, part.iov_len, writes));
    }
}

/// The function of this name that ours stands in front of. No lock is taken: `dlsym` may reach one of ours.
fn next(known: &AtomicPtr<c_void>, name: &CStr) -> *mut c_void {
    if known.load(Relaxed).is_null() {
        // SAFETY: the name is a C string.
        known.store(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }, Relaxed);
    }
    known.load(Relaxed)
}

/// Defines functions that run `$before` and then the C library's own. A thread may be cancelled in those, which unwinds.
macro_rules! in_front {
    ($($($name:ident),+: $parameters:tt -> $result:ty => $before:expr;)*) => {
        $($(in_front!(@one $name $parameters -> $result => $before);)+)*
    };
    (@one $name:ident($($parameter:ident: $type:ty),*) -> $result:ty => $before:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($parameter: $type),*) -> $result {
            static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
            const NAME: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => unreachable!(),
            };
            type Function = unsafe extern "C-unwind" fn($($type),*) -> $result;
            // SAFETY: the C library has the function, with this type, and the caller keeps its rules.
            unsafe {
                $before;
                mem::transmute::<*mut c_void, Function>(next(&NEXT, NAME))($($parameter),*)
            }
        }
    };
}

in_front! {
    read: (file: i32, to: *mut c_void, size: usize) -> isize => touch(to, size, true);
    write: (file: i32, from: *const c_void, size: usize) -> isize => touch(from, size, false);
    pread, pread64: (file: i32, to: *mut c_void, size: usize, at: i64) -> isize => touch(to, size, true);
    pwrite, pwrite64: (file: i32, from: *const c_void, size: usize, at: i64) -> isize => touch(from, size, false);
    readv: (file: i32, to: *const iovec, count: i32) -> isize => touch_parts(to, count as usize, true);
    writev: (file: i32, from: *const iovec, count: i32) -> isize => touch_parts(from, count as usize, false);
    fread, fread_unlocked: (to: *mut c_void, size: usize, count: usize, file: *mut FILE) -> usize
        => touch(to, size.saturating_mul(count), true);
    fwrite, fwrite_unlocked: (from: *const c_void, size: usize, count: usize, file: *mut FILE) -> usize
        => touch(from, size.saturating_mul(count), false);
    recv: (socket: i32, to: *mut c_void, size: usize, flags: i32) -> isize => touch(to, size, true);
    send: (socket: i32, from: *const c_void, size: usize, flags: i32) -> isize => touch(from, size, false);
}
