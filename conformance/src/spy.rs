//! Counts, changes or fails the adapter's calls into HIP, in a process started with
//! [`Run::spied`](crate::Run::spied).

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use crate::{compile, paths};

const LIBRARY: &str = "lib/libamdhip64.so.7";

/// A ROCm folder whose HIP is the spy. It has the real one's functions, and those `added`, which
/// an interceptor must answer.
pub fn rocm(added: &[&str]) -> PathBuf {
    let source = paths::root().join("conformance/spy/spy.cpp");
    let libraries = paths::rocm().join("lib").canonicalize().expect("ROCm's libraries");
    let hips = ["libamdhip64.so.7", "libamdhip64.so.6"].map(|name| libraries.join(name));
    let real = hips.into_iter().find(|hip| hip.exists()).expect("ROCm's HIP");
    compile::cached("spy", (compile::read(&source), &real, added), |folder| {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder.join("lib")).unwrap();
        let nm = paths::installed("oneapi/bin/compiler/llvm-nm");
        let exports = compile::succeed(Command::new(nm).args(["-Dj", "--defined-only"]).arg(&real));
        let mut names: Vec<_> = exports
            .lines()
            .filter_map(|line| line.split_once("@@").map(|(name, _version)| name))
            .filter(|name| {
                name.starts_with("hip") && !name.starts_with("hip_") && !name.starts_with("hiprtc")
            })
            .chain(added.iter().copied())
            .map(|name| format!("FUNCTION({name})\n"))
            .collect();
        names.sort();
        names.dedup();
        fs::write(folder.join("functions.inc"), names.concat()).unwrap();
        compile::succeed(
            Command::new("c++")
                .args(["-std=c++17", "-shared", "-fPIC", "-Wl,-soname,libamdhip64.so.7"])
                .args([format!("-DREAL_HIP={real:?}"), format!("-I{}", folder.display())])
                .args([source, "-o".into(), folder.join(LIBRARY), "-ldl".into()]),
        );
        // The run-time compiler and the rest are found beside HIP.
        for entry in fs::read_dir(&libraries).unwrap().map(Result::unwrap) {
            if !entry.file_name().to_string_lossy().starts_with("libamdhip64") {
                std::os::unix::fs::symlink(entry.path(), folder.join("lib").join(entry.file_name())).unwrap();
            }
        }
    })
}

/// One call on its way to HIP.
pub struct HipCall<'a> {
    pub name: &'static str,
    pub arguments: &'a [usize; 22],
}

/// Answers a call with a HIP result code, or lets it through with `None`.
type Interceptor = dyn Fn(&HipCall) -> Option<i32> + Send + Sync;
type Forward = unsafe extern "C" fn(&[usize; 22], *const c_void) -> usize;

static FORWARD: OnceLock<Forward> = OnceLock::new();
static INTERCEPTOR: Mutex<Option<Arc<Interceptor>>> = Mutex::new(None);
static FORWARDED: Mutex<Counts> = Mutex::new(Counts(BTreeMap::new()));

/// How often each function has reached the real HIP.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counts(pub BTreeMap<&'static str, usize>);

impl Counts {
    /// The calls to all functions whose names start so.
    pub fn of(&self, start: &str) -> usize {
        self.0.iter().filter(|(name, _)| name.starts_with(start)).map(|(_, count)| count).sum()
    }

    /// The streams, the events and the allocations that were made and not destroyed.
    pub fn alive(&self) -> [isize; 3] {
        let sum = |starts: &[&str]| starts.iter().map(|start| self.of(start) as isize).sum::<isize>();
        [
            sum(&["hipStreamCreate"]) - sum(&["hipStreamDestroy"]),
            sum(&["hipEventCreate"]) - sum(&["hipEventDestroy"]),
            sum(&["hipMalloc", "hipHostMalloc", "hipExtMalloc"]) - sum(&["hipFree", "hipHostFree"]),
        ]
    }
}

/// Starts watching. Call it before the adapter's first use to miss nothing.
pub fn start() {
    FORWARD.get_or_init(|| {
        let path = paths::setting("ROCM_PATH").expect("a spied process").join(LIBRARY);
        let path = CString::new(path.into_os_string().into_vec()).unwrap();
        // SAFETY: spy.cpp defines both symbols with these types, and no HIP call is under way.
        unsafe {
            let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
            assert!(!library.is_null(), "{path:?} does not load");
            libc::dlsym(library, c"spy_hook".as_ptr()).cast::<*const ()>().write(hook as *const ());
            std::mem::transmute::<*mut c_void, Forward>(libc::dlsym(library, c"spy_forward".as_ptr()))
        }
    });
}

/// The major and minor version of the HIP that the adapter has opened.
pub fn hip_version() -> (usize, usize) {
    let number = crate::native::Call::in_hip("hipRuntimeGetVersion").make(&[]);
    (number / 10_000_000, number / 100_000 % 100)
}

/// All calls since [`start`].
pub fn counts() -> Counts {
    FORWARDED.lock().unwrap().clone()
}

/// The calls that are made while `work` runs.
pub fn during(work: impl FnOnce()) -> Counts {
    let before = counts();
    work();
    let made = counts().0.into_iter().map(|(name, count)| (name, count - before.0.get(name).unwrap_or(&0)));
    Counts(made.filter(|(_, count)| *count > 0).collect())
}

/// Shows every later call to `interceptor` first, in place of any earlier one.
pub fn intercept(interceptor: impl Fn(&HipCall) -> Option<i32> + Send + Sync + 'static) {
    start();
    *INTERCEPTOR.lock().unwrap() = Some(Arc::new(interceptor));
}

pub fn stop_intercepting() {
    *INTERCEPTOR.lock().unwrap() = None;
}

/// Fails every later call to the functions whose names contain `part`.
pub fn fail(part: &'static str, code: i32) {
    intercept(move |call| call.name.contains(part).then_some(code));
}

/// Makes every device answer one `hipDeviceGetAttribute` query so, for use inside an interceptor.
pub fn answer_attribute(call: &HipCall, attribute: u32, value: i32) -> Option<i32> {
    (call.name == "hipDeviceGetAttribute" && call.arguments[1] as u32 == attribute).then(|| {
        // SAFETY: the first argument is where the caller wants the answer.
        unsafe { (call.arguments[0] as *mut i32).write(value) };
        0
    })
}

extern "C" fn hook(name: *const c_char, arguments: &[usize; 22], real: *const c_void) -> usize {
    // SAFETY: the name is a literal of a library that is never unloaded.
    let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap();
    let interceptor = INTERCEPTOR.lock().unwrap().clone();
    if let Some(code) = interceptor.and_then(|interceptor| interceptor(&HipCall { name, arguments })) {
        return code as usize;
    }
    assert!(!real.is_null(), "the real HIP has no {name}");
    *FORWARDED.lock().unwrap().0.entry(name).or_default() += 1;
    // SAFETY: these are the arguments with which the function was called.
    unsafe { FORWARD.wait()(arguments, real) }
}
