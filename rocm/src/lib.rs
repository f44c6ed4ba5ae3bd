//! The search for HIP. The adapter and the `urhip` command share it, so the command reports the HIP that programs get.

mod places;

use std::collections::HashSet;
use std::error::Error as _;
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
pub use places::{FALLBACK_VARIABLE, Places, ROOT_VARIABLES, expand, folder_in};

const HIP_NAMES: [&str; 3] = ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"];
const COMGR_NAMES: [&str; 2] = ["libamd_comgr.so.3", "libamd_comgr.so.2"];
/// Major and minor.
pub const OLDEST_HIP: (i32, i32) = (6, 1);
/// The oldest HIP whose run-time compiler is safe to call. conda-forge's 6.1 ends the process inside it.
pub const OLDEST_HIPRTC: (i32, i32) = (6, 2);
/// The files through which ROCm reaches GPUs: on Linux, and under WSL.
pub const DEVICE_FILES: [&str; 2] = ["/dev/kfd", "/dev/dxg"];

/// A library that is never closed, because GPU runtimes do not survive that once they have started.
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

impl Rejection {
    pub fn path(&self) -> &Path {
        let (Self::DoesNotLoad { path, .. } | Self::NotHip { path } | Self::TooOld { path, .. }) = self;
        path
    }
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

/// The first HIP that loads and is new enough, and the candidates that were passed over for it.
pub fn find_hip(places: Places) -> Result<(Hip, Vec<Rejection>), NotFound> {
    search(&HIP_NAMES, None, places, accept_hip)
}

/// As [`find_hip`], for a process that must not start the GPU's runtime, as asking HIP for its version does.
pub fn locate_hip(places: Places) -> Result<(Opened, Vec<Rejection>), NotFound> {
    search(&HIP_NAMES, None, places, |opened| version_function(&opened).map(|_| opened))
}

/// The HIP that is installed under a root, whether it works or not.
pub fn hip_under(root: &Path) -> Option<PathBuf> {
    files(&[root.into()], &HIP_NAMES).into_iter().next()
}

/// The run-time compiler that belongs to the HIP at `hip`.
pub fn find_hiprtc(hip: &Path, major: i32) -> Result<Opened, NotFound> {
    find_beside(hip, &[&format!("libhiprtc.so.{major}")])
}

/// The code object manager that belongs to the HIP at `hip`: the one that it has loaded, or else the one beside it.
pub fn find_comgr(hip: &Path) -> Result<Opened, NotFound> {
    let loaded = COMGR_NAMES.iter().find_map(|name| open_with(Path::new(name), libc::RTLD_NOLOAD).ok());
    loaded.map_or_else(|| find_beside(hip, &COMGR_NAMES), Ok)
}

/// A library of one of these names: beside the HIP at `hip`, or else wherever HIP is looked for.
pub fn find_beside(hip: &Path, names: &[&str]) -> Result<Opened, NotFound> {
    search(names, hip.parent(), Places::of_this_process(), Ok).map(|(opened, _)| opened)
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

/// Tries the files in the folders that come before the system's library path, then that path, then the other folders.
fn search<T>(
    names: &[&str],
    first_folder: Option<&Path>,
    places: Places,
    accept: impl Fn(Opened) -> Result<T, Rejection>,
) -> Result<(T, Vec<Rejection>), NotFound> {
    let first = Vec::from_iter(first_folder.map(Path::to_owned));
    // A name without a version is most often an old HIP's, which must not bring its comgr and libstdc++ in first.
    let (versioned, bare): (Vec<_>, Vec<_>) =
        names.iter().map(PathBuf::from).partition(|name| name.extension() != Some(OsStr::new("so")));
    let before = [files(&first, names), files(&places.before_library_path, names)].concat();
    let after = files(&places.after_library_path, names);
    let (mut rejections, mut tried) = (Vec::new(), HashSet::new());
    for candidate in [before, versioned, after, bare].concat() {
        // One library has several names, and one ROCm often several folders.
        let is_path = candidate.components().count() > 1;
        if is_path && !tried.insert(candidate.canonicalize().unwrap_or_else(|_| candidate.clone())) {
            continue;
        }
        let absent = format!("{}: cannot open shared object file: No such file", candidate.display());
        match open(&candidate).and_then(&accept) {
            Ok(found) => return Ok((found, rejections)),
            Err(Rejection::DoesNotLoad { message, .. }) if message.starts_with(&absent) => {}
            Err(rejection) => rejections.push(rejection),
        }
    }
    let roots = [places.before_library_path, places.after_library_path].concat();
    Err(NotFound { name: names.last().copied().unwrap_or_default().into(), roots, rejections })
}

/// The libraries of these names that exist under the roots.
fn files(roots: &[PathBuf], names: &[&str]) -> Vec<PathBuf> {
    let folders = roots.iter().flat_map(|root| [root.join("lib"), root.join("lib64"), root.clone()]);
    let files = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    files.filter(|file| file.exists()).collect()
}

/// The numbers that end a library's real file name: `[6, 0, 30]` for a link to `libstdc++.so.6.0.30`.
pub fn file_version(library: &Path) -> Option<Vec<u32>> {
    let file = library.canonicalize().ok()?;
    let (_, version) = file.file_name()?.to_str()?.split_once(".so.")?;
    Some(version.split('.').map_while(|number| number.parse().ok()).collect())
}

fn accept_hip(opened: Opened) -> Result<Hip, Rejection> {
    let mut number = 0;
    // SAFETY: the function writes one integer.
    unsafe { version_function(&opened)?(&mut number) };
    let version = (number / 10_000_000, number / 100_000 % 100);
    check_version(&opened.path, version).map(|()| Hip { opened, version })
}

fn version_function(opened: &Opened) -> Result<unsafe extern "C" fn(*mut i32) -> i32, Rejection> {
    // SAFETY: the function has this signature in every HIP.
    let function = unsafe { opened.library.get("hipRuntimeGetVersion") };
    function.map(|function| *function).map_err(|_| Rejection::NotHip { path: opened.path.clone() })
}

fn check_version(path: &Path, version: (i32, i32)) -> Result<(), Rejection> {
    if version < OLDEST_HIP { Err(Rejection::TooOld { path: path.into(), version }) } else { Ok(()) }
}

/// Major and minor, if the real name of this HIP's file has them.
fn hip_version_by_name(hip: &Path) -> Option<(i32, i32)> {
    let is_hip = hip.canonicalize().ok()?.file_name()?.as_bytes().starts_with(b"libamdhip64");
    let numbers = file_version(hip).filter(|_| is_hip)?;
    Some((*numbers.first()? as i32, *numbers.get(1)? as i32))
}

/// The head of glibc's `struct link_map`.
#[repr(C)]
struct LinkMap {
    address: usize,
    name: *const c_char,
}

/// The real file of the library or the program that this code is in.
fn own_file() -> Option<PathBuf> {
    const RTLD_DL_LINKMAP: i32 = 2;
    let mut map = std::ptr::null::<LinkMap>();
    // SAFETY: this function lies in a loaded file, whose map lives as long as the code does.
    let name = unsafe {
        let mut info = std::mem::zeroed();
        libc::dladdr1(own_file as *const libc::c_void, &mut info, (&raw mut map).cast(), RTLD_DL_LINKMAP);
        OsStr::from_bytes(CStr::from_ptr(map.as_ref()?.name).to_bytes())
    };
    // The program's own map has no name.
    if name.is_empty() { std::env::current_exe() } else { std::fs::canonicalize(name) }.ok()
}

fn open_with(path: &Path, flags: i32) -> Result<Opened, Rejection> {
    // An old HIP must not stay loaded, or the next candidate would get its HSA runtime and its comgr.
    let check_name = |file: &Path| match hip_version_by_name(file) {
        Some(version) if flags & libc::RTLD_NOLOAD == 0 => check_version(file, version),
        _ => Ok(()),
    };
    if path.components().count() > 1 {
        check_name(path)?;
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
        let path = PathBuf::from(OsStr::from_bytes(CStr::from_ptr((*map).name).to_bytes()));
        let library = Library::from_raw(handle);
        check_name(&path)?;
        Ok(Opened { library: Box::leak(Box::new(library)), path })
    }
}
