//! Gives HIP a temporary folder that works, where `TMPDIR` names none.
//!
//! HIP compiles its own copy kernels with comgr, in this process, when it makes its first stream. With a bad `TMPDIR`
//! that fails, as "out of memory". The variable is the program's, so only what comgr and its LLVM read is changed.

use std::ffi::{CStr, CString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

use crate::loaded::{self, Pinned};
use crate::log::{self, Level};

static FOLDER: OnceLock<CString> = OnceLock::new();

unsafe extern "C" fn getenv(name: *const c_char) -> *const c_char {
    // SAFETY: the caller passes a C string, as to the C library's function.
    unsafe {
        match FOLDER.get() {
            Some(folder) if CStr::from_ptr(name) == c"TMPDIR" => folder.as_ptr(),
            _ => libc::getenv(name),
        }
    }
}

/// HIP must have been initialised, which loads comgr.
pub fn replace_if_unusable() {
    let Some(usable) = urhip_settings::temporary_folder().filter(|usable| *usable != std::env::temp_dir())
    else {
        return;
    };
    log::write(
        Level::Info,
        format_args!("TMPDIR cannot be written or is full, so HIP gets {}", usable.display()),
    );
    FOLDER.get_or_init(|| CString::new(usable.into_os_string().into_vec()).unwrap_or_default());
    let objects = loaded::objects();
    let compilers = objects
        .iter()
        .filter(|object| ["libamd_comgr", "libLLVM"].iter().any(|name| object.name().starts_with(name)));
    for library in compilers.filter_map(|object| Pinned::new(object)) {
        for import in library.object.imports(|name| name == c"getenv") {
            // SAFETY: ours has the same type, and the adapter is never unloaded. On failure HIP gives its own error.
            let _ = unsafe { library.rebind(&import, getenv as *const _) };
        }
    }
}
