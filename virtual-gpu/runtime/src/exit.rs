//! What the runtime does when the process exits.

use std::ffi::c_void;

use crate::check::checker;
use crate::fault;
use crate::system::System;

/// Runs after every `atexit` handler and static destructor, so their work is counted too.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        if let Some(system) = System::of_this_process() {
            fault::wait_if_stopping();
            system.write_stats();
        }
    }
    at_exit
};

/// Libraries free memory in their finalisers, some of which run after ours. An exit handler that is registered before
/// `main`, and not for a library, runs after them all.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(i32, *mut c_void), argument: *mut c_void) -> i32;
    }
    extern "C" fn at_exit(status: i32, _: *mut c_void) {
        if let Some(checker) = System::of_this_process().and(checker()) {
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                checker.report_leaks(status);
                checker.save_profile();
            }));
        }
    }
    extern "C" fn at_load() {
        // SAFETY: the handler stays mapped, since the library is linked never to unload.
        unsafe { on_exit(at_exit, std::ptr::null_mut()) };
    }
    at_load
};
