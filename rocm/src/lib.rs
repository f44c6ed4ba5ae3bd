//! The search for HIP. The adapter and `urhip doctor` share it, so the doctor reports the HIP that programs get.

use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

const HIP_NAMES: [&str; 3] = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"];
const COMGR_NAMES: [&str; 2] = ["libamd_comgr.so.3", "libamd_comgr.so.2"];
/// Major and minor.
pub const OLDEST_HIP: (i32, i32) = (6, 1);
/// The files through which ROCm reaches GPUs: on Linux, and under WSL.
pub const DEVICE_FILES: [&str; 2] = ["/dev/kfd", "/dev/dxg"];

/// A library that is never closed, because GPU runtimes do not survive that.
pub struct Opened {
    pub library: &'static Library,
    /// The file that the dynamic linker chose.
    pub path: PathBuf,
}

pub struct Hip {
    pub opened: Opened,
    /// Major and minor.
    pub version: (i32, i32),
}

/// Why one candidate was passed over.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("{} does not load: {message}", path.display())]
    DoesNotLoad { path: PathBuf, message: String },
    #[error("{} is not HIP: it has no hipRuntimeGetVersion", path.display())]
    NotHip { path: PathBuf },
    #[error("HIP {}.{} at {} is too old", version.0, version.1, path.display())]
    TooOld { path: PathBuf, version: (i32, i32) },
}

/// No candidate could be used.
#[derive(Debug, thiserror::Error)]
#[error("no {name} under {} or on the library path", Vec::from_iter(roots.iter().map(|root| root.display().to_string())).join(", "))]
pub struct NotFound {
    pub name: String,
    pub roots: Vec<PathBuf>,
    /// The candidates that exist, in the order in which they were tried.
    pub rejections: Vec<Rejection>,
}

/// The HIP that the program has loaded itself. We must share that copy, or its streams would mean nothing to us.
pub fn loaded_hip() -> Option<Result<Hip, Rejection>> {
    HIP_NAMES.iter().find_map(|name| open_with(Path::new(name), libc::RTLD_NOLOAD).ok()).map(accept_hip)
}

/// The first HIP that loads and is new enough: from ROCm's folders, or else from the system's search path.
pub fn find_hip() -> Result<Hip, NotFound> {
    search(&HIP_NAMES, None, accept_hip)
}

/// The run-time compiler that belongs to the HIP at `hip`.
pub fn find_hiprtc(hip: &Path, major: i32) -> Result<Opened, NotFound> {
    search(&[&format!("libhiprtc.so.{major}")], hip.parent(), Ok)
}

/// The code object manager that belongs to the HIP at `hip`: the one that it has loaded, or else the one beside it.
pub fn find_comgr(hip: &Path) -> Result<Opened, NotFound> {
    let loaded = COMGR_NAMES.iter().find_map(|name| open_with(Path::new(name), libc::RTLD_NOLOAD).ok());
    loaded.map_or_else(|| search(&COMGR_NAMES, hip.parent(), Ok), Ok)
}

impl Opened {
    /// Its own file, and then LLVM's if it links that as a shared library, as distributions' comgr does.
    pub fn with_llvm(&self) -> Vec<PathBuf> {
        // SAFETY: the function is never called, and `dladdr` gives the name of a library that stays loaded.
        let llvm = unsafe {
            let (function, mut found) =
                (self.library.get::<*const libc::c_void>("LLVMContextCreate"), std::mem::zeroed());
            let is_found = function.is_ok_and(|function| libc::dladdr(*function, &mut found) != 0);
            is_found.then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
        };
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        [self.path.clone()].into_iter().chain(llvm).map(absolute).collect()
    }
}

/// Opens a library by its path or its bare name.
pub fn open(path: &Path) -> Result<Opened, Rejection> {
    open_with(path, 0)
}

/// The folder that `ROCM_PATH` names, or else `ROCM_HOME`.
pub fn chosen_root() -> Option<PathBuf> {
    ["ROCM_PATH", "ROCM_HOME"].into_iter().filter_map(env::var_os).find_map(|value| {
        let path = value.as_bytes().trim_ascii();
        (!path.is_empty()).then(|| OsStr::from_bytes(path).into())
    })
}

fn roots() -> Vec<PathBuf> {
    let usual = PathBuf::from("/opt/rocm");
    let versioned = [newest_first(&usual, "core"), newest_first(Path::new("/opt"), "rocm-")].concat();
    chosen_root().into_iter().chain([usual]).chain(versioned).collect()
}

/// The entries of a folder whose names are `prefix` and a version.
fn newest_first(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let version = |path: &PathBuf| -> Option<Vec<u32>> {
        let numbers = path.file_name()?.to_str()?.strip_prefix(prefix)?.split(['-', '.']);
        Some(numbers.filter_map(|number| number.parse().ok()).collect())
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut found: Vec<_> = entries.filter(|path| version(path).is_some()).collect();
    found.sort_by_key(|path| std::cmp::Reverse(version(path)));
    found
}

fn search<T>(
    names: &[&str],
    first_folder: Option<&Path>,
    accept: impl Fn(Opened) -> Result<T, Rejection>,
) -> Result<T, NotFound> {
    let roots = roots();
    let folders = roots.iter().flat_map(|root| [root.join("lib"), root.join("lib64"), root.clone()]);
    let folders = first_folder.map(Path::to_owned).into_iter().chain(folders);
    let files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let mut rejections = Vec::new();
    for candidate in files.filter(|file| file.exists()).chain(names.iter().map(PathBuf::from)) {
        let absent = format!("{}: cannot open shared object file: No such file", candidate.display());
        match open(&candidate).and_then(&accept) {
            Ok(found) => return Ok(found),
            Err(Rejection::DoesNotLoad { message, .. }) if message.starts_with(&absent) => {}
            Err(rejection) => rejections.push(rejection),
        }
    }
    Err(NotFound { name: names.last().copied().unwrap_or_default().into(), roots, rejections })
}

fn accept_hip(opened: Opened) -> Result<Hip, Rejection> {
    let (path, mut number) = (opened.path.clone(), 0);
    // SAFETY: the function has this signature in every HIP, and writes one integer.
    unsafe {
        match opened.library.get::<unsafe extern "C" fn(*mut i32) -> i32>("hipRuntimeGetVersion") {
            Ok(get_version) => get_version(&mut number),
            Err(_) => return Err(Rejection::NotHip { path }),
        }
    };
    let version = (number / 10_000_000, number / 100_000 % 100);
    if version < OLDEST_HIP { Err(Rejection::TooOld { path, version }) } else { Ok(Hip { opened, version }) }
}

fn open_with(path: &Path, flags: i32) -> Result<Opened, Rejection> {
    /// The head of glibc's `struct link_map`.
    #[repr(C)]
    struct LinkMap {
        address: usize,
        name: *const c_char,
    }
    // SAFETY: these are the vendor's libraries, whose initialisers are made to be run by `dlopen`.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | flags) }.map_err(|cause| {
        let message = cause.source().map_or_else(|| cause.to_string(), ToString::to_string);
        Rejection::DoesNotLoad { path: path.into(), message }
    })?;
    let (handle, mut map) = (library.into_raw(), std::ptr::null::<LinkMap>());
    // SAFETY: the handle is open, so the request cannot fail, and the map lives as long as the library.
    unsafe {
        libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
        let path = OsStr::from_bytes(CStr::from_ptr((*map).name).to_bytes()).into();
        Ok(Opened { library: Box::leak(Box::new(Library::from_raw(handle))), path })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versioned_folders_are_tried_newest_first_by_their_numbers() {
        let folder = env::temp_dir().join(format!("urhip-rocm-{}", std::process::id()));
        let names = ["rocm-10.0.0", "rocm-6.10.0", "rocm-6.9.1"];
        names.iter().chain(&["intel"]).for_each(|name| fs::create_dir_all(folder.join(name)).unwrap());
        let found = newest_first(&folder, "rocm-");
        fs::remove_dir_all(&folder).unwrap();
        assert_eq!(found, names.map(|name| folder.join(name)));
    }
}
