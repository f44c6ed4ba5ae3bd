//! Where the adapter starts when it is run as a program, which it is to be the compiler's process.
//!
//! `urhip install` leaves one file, so there is no second executable to run. `build.rs` makes this the library's
//! entry point, which the dynamic linker jumps to once it has loaded and initialised libc.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;

std::arch::global_asm!(
    ".globl urhip_compiler_entry",
    ".hidden urhip_compiler_entry",
    "urhip_compiler_entry:",
    // The stack holds the number of arguments and then their addresses. No caller is above us.
    "xor ebp, ebp",
    "mov rdi, [rsp]",
    "lea rsi, [rsp + 8]",
    "and rsp, -16",
    "call {start}",
    start = sym start,
);

unsafe extern "C" fn start(count: usize, arguments: *const *const c_char) -> ! {
    // SAFETY: the kernel put so many C strings there.
    let argument =
        |index| OsStr::from_bytes(unsafe { CStr::from_ptr(*arguments.add(index)) }.to_bytes()).to_owned();
    urhip_compiler::serve(&Vec::from_iter((1..count).map(argument)))
}
