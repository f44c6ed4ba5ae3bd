//! The host's calls that led to a command or an allocation.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char, c_void};
use std::hash::BuildHasher;

use parking_lot::Mutex;

use crate::source::{DebugInfo, Place, SourceLine};

/// Enough to get through the adapter, the loader and libsycl, and some way into an unoptimised program.
const MAX_FRAMES: usize = 48;
/// How the names begin of the libraries between a program and us.
const RUNTIME_LIBRARIES: [&str; 6] = ["liburhip", "libur_", "libsycl", "libc.so", "libstdc++", "ld-linux"];
/// The request of `dladdr1` for a link map.
const RTLD_DL_LINKMAP: i32 = 2;

/// The start of the dynamic linker's `struct link_map`.
#[repr(C)]
struct LinkMap {
    load_bias: usize,
    /// Empty for the program itself.
    path: *const c_char,
}

/// Return addresses, innermost first. They become lines only if a report needs them.
#[derive(Clone, Default)]
pub struct Stack(Box<[usize]>);

impl Stack {
    pub fn capture() -> Self {
        let mut frames = [std::ptr::null_mut(); MAX_FRAMES];
        // SAFETY: the call writes at most so many addresses.
        let count = unsafe { libc::backtrace(frames.as_mut_ptr(), MAX_FRAMES as i32) };
        Self(frames[..count as usize].iter().map(|frame| frame.addr()).collect())
    }

    /// In a signal's handler: the calls that led to the instruction at `pc`, and that instruction.
    pub fn capture_from(pc: usize) -> Self {
        let frames = Self::capture().0;
        let outer = frames.iter().skip_while(|frame| **frame != pc).skip(1).copied();
        // The others are return addresses, which lie just past their instructions.
        Self([pc + 1].into_iter().chain(outer).collect())
    }

    /// Whether HIP, the adapter or the virtual GPU has made these calls of its own accord.
    pub fn is_runtimes(&self) -> bool {
        let mut files = self.0.iter().filter_map(|address| locate(address.wrapping_sub(1)));
        self.calls().next().is_none() || files.any(|(path, _)| is_one_of(&["libamdhip64", "libur_"], &path))
    }

    /// A number that equal stacks share.
    pub fn digest(&self) -> u64 {
        rustc_hash::FxBuildHasher.hash_one(&self.0)
    }

    /// The calls that the program and its own libraries made, each as a file and an address in it.
    pub fn calls(&self) -> impl Iterator<Item = (String, u64)> {
        // The byte before a return address belongs to the call.
        let calls = self.0.iter().filter_map(|address| locate(address.wrapping_sub(1)));
        calls.filter(|(path, _)| !is_one_of(&RUNTIME_LIBRARIES, path))
    }

    /// Whether the innermost of [`Self::calls`] is in a library whose name begins with one of these.
    pub fn is_in(&self, libraries: &[&str]) -> bool {
        self.calls().next().is_some_and(|(path, _)| is_one_of(libraries, &path))
    }

    /// Whether both come from the same place where the program calls libsycl.
    pub fn shares_libsycl_call_with(&self, other: &Self) -> bool {
        // Deep stacks are cut off, each at another frame.
        let callers = self.callers_of_libsycl().zip(other.callers_of_libsycl());
        callers.is_some_and(|(own, other)| own.iter().zip(other).all(|(own, other)| own == other))
    }

    /// The frames from the program's innermost one outwards, if that one calls libsycl.
    fn callers_of_libsycl(&self) -> Option<&[usize]> {
        let is_in = |libraries: &[&str], address: &usize| {
            locate(address.wrapping_sub(1)).is_some_and(|(path, _)| is_one_of(libraries, &path))
        };
        let (runtime, program) =
            self.0.split_at(self.0.iter().position(|it| !is_in(&RUNTIME_LIBRARIES, it))?);
        is_in(&["libsycl"], runtime.last()?).then_some(program)
    }

    /// For each of [`Self::calls`], its line and those of the inlined calls around it.
    fn lines(&self) -> impl Iterator<Item = Vec<SourceLine>> {
        static FILES: Mutex<BTreeMap<String, Option<DebugInfo>>> = Mutex::new(BTreeMap::new());
        self.calls().map(|(path, address)| {
            let mut files = FILES.lock();
            let info =
                files.entry(path).or_insert_with_key(|path| DebugInfo::read(&std::fs::read(path).ok()?));
            info.as_ref().map_or_else(Vec::new, |info| info.lines(address))
        })
    }

    /// The innermost call that the program's author wrote, with those that it was inlined in.
    pub fn place(&self) -> Place {
        self.lines().map(Place::among).find(Place::is_own).unwrap_or_default()
    }

    pub fn line(&self) -> Option<SourceLine> {
        self.place().source
    }

    /// Whether the innermost frame is in an atomic operation, as far as debug information shows.
    pub fn is_atomic(&self) -> bool {
        self.lines().next().is_some_and(|lines| lines.iter().any(SourceLine::is_atomic))
    }
}

/// Whether a debugger, or another tracer, is attached to the process.
pub fn is_traced() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter_map(|line| line.strip_prefix("TracerPid:")).any(|tracer| tracer.trim() != "0")
}

fn is_one_of(libraries: &[&str], path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    libraries.iter().any(|library| name.starts_with(library))
}

fn locate(address: usize) -> Option<(String, u64)> {
    // SAFETY: `Dl_info` is plain data. On success the linker gives a link map, whose path is a C string.
    let (load_bias, path) = unsafe {
        let (mut info, mut map) = (std::mem::zeroed(), std::ptr::null_mut::<c_void>());
        let found = libc::dladdr1(address as *const c_void, &mut info, &mut map, RTLD_DL_LINKMAP) != 0;
        let map = map.cast::<LinkMap>().as_ref().filter(|_| found)?;
        (map.load_bias, CStr::from_ptr(map.path).to_string_lossy())
    };
    let path = if path.is_empty() { "/proc/self/exe".to_owned() } else { path.into_owned() };
    Some((path, address.wrapping_sub(load_bias) as u64))
}
