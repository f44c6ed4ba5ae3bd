//! The folders in which urhip keeps a user's files.

use std::ffi::{CString, OsString};
use std::fs::{self, DirBuilder, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, mem};

/// urhip's folder among the user's caches. `variable` reads the environment.
pub fn cache_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    // The XDG specification ignores a relative path.
    let folder = |name| crate::path(&variable(name)?).filter(|path| path.is_absolute());
    Some(folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?.join("urhip"))
}

/// `TMPDIR` if a compiler can work there, or else the first of the usual places in which it can.
pub fn temporary_folder() -> Option<PathBuf> {
    let chosen = env::var_os("TMPDIR").and_then(|value| crate::path(&value));
    chosen
        .into_iter()
        .chain(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from))
        .find(|folder| has_room(folder))
}

fn has_room(folder: &Path) -> bool {
    /// comgr writes the device libraries, and each stage of the code.
    const LEAST_BYTES: u64 = 16 << 20;
    let Ok(path) = CString::new(folder.join(".").as_os_str().as_bytes()) else { return false };
    // SAFETY: the calls read a C string, and the second fills the struct, which is plain data.
    unsafe {
        let mut disk: libc::statvfs = mem::zeroed();
        libc::access(path.as_ptr(), libc::W_OK | libc::X_OK) == 0
            && libc::statvfs(path.as_ptr(), &mut disk) == 0
            && disk.f_bavail.saturating_mul(disk.f_frsize) >= LEAST_BYTES
    }
}

fn is_own(file: &Metadata) -> bool {
    // SAFETY: `geteuid` has no preconditions.
    file.uid() == unsafe { libc::geteuid() }
}

/// Whether no other user can write to it. What urhip keeps is code that will run.
pub fn is_private(file: &Metadata) -> bool {
    is_own(file) && file.mode() & 0o022 == 0
}

/// Makes the folder if it is missing. Fails if another user could write to it, or owns the link that leads to it.
pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    if is_own(&fs::symlink_metadata(folder)?) && is_private(&fs::metadata(folder)?) {
        return Ok(());
    }
    Err(io::Error::new(ErrorKind::PermissionDenied, "other users can write to it"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_under_xdg_cache_home_or_else_under_home() {
        let with =
            |xdg: &str| cache_folder(|name| Some(if name == "HOME" { "/me" } else { xdg }.into())).unwrap();
        assert_eq!(["/fast", "/fast\r"].map(with), [Path::new("/fast/urhip"); 2]);
        assert_eq!(["relative", ""].map(with), [Path::new("/me/.cache/urhip"); 2]);
        assert_eq!(cache_folder(|_| None), None);
    }
}
