//! Questions for the dynamic linker.

use std::ffi::{CStr, OsStr, OsString, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use libloading::os::unix::{Library, RTLD_LAZY, RTLD_LOCAL};

pub const CXX_RUNTIME: &str = "libstdc++.so.6";

/// A library that stays loaded for good: GPU runtimes do not survive `dlclose`.
pub struct Loaded {
    handle: *mut c_void,
}

impl Loaded {
    /// Loads by path or by bare name. The error is the dynamic linker's own message.
    pub fn open(name: impl AsRef<OsStr>) -> Result<Self> {
        // SAFETY: these are the libraries that the user's own programs load, initialisers and all.
        let library = unsafe { Library::open(Some(name.as_ref()), RTLD_LAZY | RTLD_LOCAL) };
        Ok(Self { handle: library.map_err(linker_message)?.into_raw() })
    }

    /// Loads apart from the process's other libraries, so that no later one is given this copy.
    pub fn open_apart(name: &CStr) -> Option<Self> {
        // SAFETY: as for `open`.
        let handle = unsafe { libc::dlmopen(libc::LM_ID_NEWLM, name.as_ptr(), RTLD_LAZY) };
        (!handle.is_null()).then_some(Self { handle })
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
        unsafe {
            libc::dlinfo(self.handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
            path_from_c((*map).name)
        }
    }

    pub fn exports(&self, name: &str) -> bool {
        // SAFETY: the function is never called.
        unsafe { self.function::<unsafe extern "C" fn()>(name) }.is_ok()
    }

    /// # Safety
    /// `F` must be the function's pointer type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the handle is open and is not closed here; the caller vouches for the type.
        unsafe {
            Ok(*ManuallyDrop::new(Library::from_raw(self.handle)).get::<F>(name).map_err(linker_message)?)
        }
    }
}

fn linker_message(error: libloading::Error) -> anyhow::Error {
    anyhow!("{}", anyhow::Error::new(error).root_cause())
}

/// The first library in this process whose file name starts so, by the path that it was opened with.
pub fn find_loaded(name: &str) -> Option<PathBuf> {
    unsafe extern "C" fn note(library: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: glibc passes a valid record, and the vector given below.
        unsafe { (*paths.cast::<Vec<PathBuf>>()).push(path_from_c((*library).dlpi_name)) };
        0
    }
    let mut paths: Vec<PathBuf> = Vec::new();
    // SAFETY: the vector outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
    paths
        .into_iter()
        .find(|path| path.file_name().is_some_and(|file| file.as_bytes().starts_with(name.as_bytes())))
}

/// # Safety
/// `path` must be a C string.
unsafe fn path_from_c(path: *const c_char) -> PathBuf {
    // SAFETY: the caller vouches for it.
    OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes()).into()
}

/// The real file that a shell would run for this word.
pub fn executable(word: &OsStr) -> Option<PathBuf> {
    let is_path = Path::new(word).components().count() > 1;
    let folders = variable("PATH").filter(|_| !is_path).unwrap_or_default();
    let is_executable = |file: &PathBuf| {
        file.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    std::env::split_paths(&folders).map(|folder| folder.join(word)).find(is_executable)?.canonicalize().ok()
}

/// A variable's value, where an empty one counts as unset.
pub fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}
