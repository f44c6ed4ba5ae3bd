//! Questions for the dynamic linker.

use std::ffi::{CStr, OsStr};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use libloading::os::unix::Library;

pub fn own_path() -> Option<PathBuf> {
    // SAFETY: `Dl_info` is plain data, and on success its file name is a C string that lives as long as we do.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        let found = libc::dladdr(own_path as *const libc::c_void, &mut info) != 0;
        found.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

pub fn is_loaded(name: &str) -> bool {
    // SAFETY: a library that is already loaded runs no initialiser.
    unsafe { Library::open(Some(name), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }.is_ok()
}

/// Whether the caller is probably libsycl, some of whose calls depart from UR's spec.
pub fn has_libsycl() -> bool {
    ["libsycl.so.8", "libsycl.so.9"].into_iter().any(is_loaded)
}
