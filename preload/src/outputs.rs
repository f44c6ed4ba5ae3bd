//! Empties the output files of `urhip run`, so that an old result cannot pass for new.
//!
//! The command cannot do that itself: it becomes the program, and until then the program may fail to start. It names
//! each file in a variable, as `PARENT:PATH`. Only a child of the process `PARENT` is the program itself.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;

const VARIABLES: [&CStr; 3] = [c"URHIP_RUN_OUTPUT_0", c"URHIP_RUN_OUTPUT_1", c"URHIP_RUN_OUTPUT_2"];

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = empty_outputs;

extern "C" fn empty_outputs() {
    for name in VARIABLES {
        // SAFETY: this runs before `main`, on the only thread. A variable's value is a C string that may be written.
        unsafe {
            let request = libc::getenv(name.as_ptr());
            if request.is_null() {
                return;
            }
            if let Some(path) =
                CStr::from_ptr(request).to_bytes().strip_prefix(format!("{}:", parent_id()).as_bytes())
            {
                empty(OsStr::from_bytes(path));
                // A script may end by becoming a program that reads the file. That one must find no request.
                *request = b'-' as _;
            }
        }
    }
}

/// A failure is reported later, by whoever writes the file.
fn empty(path: &OsStr) {
    let Ok(file) = File::options().create(true).write(true).truncate(false).open(path) else { return };
    // Another process may have begun a timeline there meanwhile.
    if !matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
        let _ = file.set_len(0);
    }
}
