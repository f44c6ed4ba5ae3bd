//! Questions for the dynamic linker.

use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

/// A library that stays loaded for good: GPU runtimes do not survive `dlclose`.
pub struct Loaded {
    handle: *mut libc::c_void,
}

impl Loaded {
    /// Loads by path or by bare name. The error is the dynamic linker's own message.
    pub fn open(name: impl AsRef<OsStr>) -> Result<Self, String> {
        // SAFETY: these are the libraries that the user's own programs load, initialisers and all.
        let library = unsafe { Library::open(Some(name), RTLD_LAZY | RTLD_LOCAL) };
        Ok(Self { handle: library.map_err(|error| error.to_string())?.into_raw() })
    }

    /// The file that the dynamic linker chose.
    pub fn path(&self) -> PathBuf {
        /// The head of glibc's `struct link_map`.
        #[repr(C)]
        struct LinkMap {
            address: usize,
            name: *const c_char,
        }
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the handle is open, for which this request cannot fail; the map lives as long as the library.
        let name = unsafe {
            libc::dlinfo(self.handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
            CStr::from_ptr((*map).name)
        };
        OsStr::from_bytes(name.to_bytes()).into()
    }
}

/// The numbers that end a library's real file name: `[6, 0, 30]` for a link to `libstdc++.so.6.0.30`.
pub fn file_version(library: &Path) -> Option<Vec<u32>> {
    let file = library.canonicalize().ok()?;
    let (_, version) = file.file_name()?.to_str()?.split_once(".so.")?;
    version.split('.').map(|number| number.parse().ok()).collect()
}

/// A variable's value, where an empty one counts as unset.
pub fn variable(name: &str) -> Option<std::ffi::OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
