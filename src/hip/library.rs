//! Finds and opens the vendor's libraries.

use std::error::Error as _;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, mem};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::{Driver, Vendor};
use crate::error::{Result, ensure, error};

const HIP_NAMES: [&str; 3] = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"];
const HSA_NAME: &str = "libhsa-runtime64.so.1";
/// On Linux, and under WSL.
const DEVICE_FILES: [&str; 2] = ["/dev/kfd", "/dev/dxg"];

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

pub fn open_driver(vendor: Vendor) -> Result<(&'static Library, PathBuf)> {
    match vendor {
        Vendor::Nvidia => open_first("NVIDIA's driver", ["libcuda.so.1".into()]),
        // A program that links HIP itself must share that copy with us, or its streams would mean nothing here.
        Vendor::Amd => {
            let loaded =
                |name: &&str| Some((open(Path::new(name), libc::RTLD_NOLOAD).ok()?, PathBuf::from(name)));
            if let Some(found) = HIP_NAMES.iter().find_map(loaded) {
                return Ok(found);
            }
            // Loading HIP takes tens of milliseconds. Its HSA runtime reaches GPUs through these files, unless
            // the program has brought one of its own.
            let reachable = DEVICE_FILES.iter().any(|file| Path::new(file).exists()) || is_loaded(HSA_NAME);
            ensure!(
                reachable,
                UR_RESULT_ERROR_DEVICE_NOT_FOUND,
                "there is no AMD GPU: {} does not exist",
                DEVICE_FILES[0]
            );
            open_first("HIP", in_rocm_folders(&HIP_NAMES.map(String::from)))
        }
    }
}

/// Opens the run-time compiler that belongs to this HIP.
pub fn open_hiprtc(driver: &Driver) -> Result<&'static Library> {
    let name = format!("libhiprtc.so.{}", driver.version.0);
    let beside = driver.path.with_file_name(&name);
    Ok(open_first("hiprtc", [beside].into_iter().chain(in_rocm_folders(&[name])))?.0)
}

/// Each name in `ROCM_PATH`, then in the usual ROCm folders, then bare for the system's own search.
fn in_rocm_folders(names: &[String]) -> Vec<PathBuf> {
    let chosen =
        env::var_os("ROCM_PATH").map(|path| OsStr::from_bytes(path.as_bytes().trim_ascii()).to_owned());
    let roots = chosen.filter(|path| !path.is_empty()).map(PathBuf::from).into_iter().chain(usual_roots());
    let folders = roots.flat_map(|root| [root.join("lib"), root.join("lib64"), root]).chain([PathBuf::new()]);
    folders.flat_map(|folder| names.iter().map(move |name| folder.join(name))).collect()
}

/// `/opt/rocm`, then the versioned installations beside it, newest first.
fn usual_roots() -> Vec<PathBuf> {
    let version = |path: &PathBuf| -> Option<Vec<u32>> {
        let numbers = path.file_name()?.to_str()?.strip_prefix("rocm-")?.split('.');
        Some(numbers.map_while(|number| number.parse().ok()).collect())
    };
    let entries = fs::read_dir("/opt").into_iter().flatten().flatten().map(|entry| entry.path());
    let mut roots: Vec<_> = entries.filter(|path| version(path).is_some()).collect();
    roots.sort_by_key(version);
    roots.push("/opt/rocm".into());
    roots.reverse();
    roots
}

fn open_first(what: &str, paths: impl IntoIterator<Item = PathBuf>) -> Result<(&'static Library, PathBuf)> {
    let mut tried = String::new();
    for path in paths {
        match open(&path, 0) {
            Ok(library) => return Ok((library, path)),
            Err(cause) => {
                let cause = cause.source().map_or_else(|| cause.to_string(), ToString::to_string);
                tried += &format!("\n  {}: {cause}", path.display());
            }
        }
    }
    Err(error!(UR_RESULT_ERROR_UNINITIALIZED, "cannot load {what}. Tried:{tried}"))
}

fn open(path: &Path, flags: i32) -> std::result::Result<&'static Library, libloading::Error> {
    // SAFETY: these are the vendor's libraries, whose initialisers are made to be run by `dlopen`.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL | flags) }?;
    Ok(Box::leak(Box::new(library)))
}
