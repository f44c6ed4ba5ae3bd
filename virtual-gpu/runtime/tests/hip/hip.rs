//! Just enough of HIP. Every function used takes integers and pointers only, so one signature serves.

use std::ffi::{CStr, CString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use libloading::Library;

use crate::child::architecture;

pub const NOT_READY: i32 = 600;
pub const COPY_DEFAULT: usize = 4;

pub fn rocm_library(name: &str) -> PathBuf {
    let root = ["URHIP_TEST_ROCM", "ROCM_PATH"]
        .into_iter()
        .filter_map(std::env::var_os)
        .find(|path| !path.is_empty());
    root.map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.deps/rocm"), PathBuf::from)
        .join("lib")
        .join(name)
}

/// A library whose name ends in HIP's major version.
pub fn hip_library(stem: &str) -> PathBuf {
    let files = [7, 6].map(|major| rocm_library(&format!("{stem}.so.{major}")));
    files.into_iter().find(|file| file.exists()).expect("HIP is missing: run scripts/setup or set ROCM_PATH")
}

fn open(stem: &str) -> Library {
    // SAFETY: AMD's libraries are fit to be loaded.
    unsafe { Library::new(hip_library(stem)) }.unwrap()
}

pub static HIP: LazyLock<Library> = LazyLock::new(|| open("libamdhip64"));
static HIPRTC: LazyLock<Library> = LazyLock::new(|| open("libhiprtc"));

pub fn invoke(library: &Library, name: &str, arguments: &[usize]) -> i32 {
    type A = usize;
    type Function = unsafe extern "C" fn(A, A, A, A, A, A, A, A, A, A, A, A, A, A, A, A) -> i32;
    let [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: each test passes what the function documents, and the C ABI ignores further arguments.
    unsafe { library.get::<Function>(name).unwrap()(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) }
}

/// Calls HIP and gives its status.
macro_rules! status {
    ($name:ident($($argument:expr),*)) => {
        crate::hip::invoke(&crate::hip::HIP, stringify!($name), &[$($argument as usize),*])
    };
}

/// Calls HIP and requires success.
macro_rules! hip {
    ($name:ident($($argument:expr),*)) => {
        assert_eq!(status!($name($($argument),*)), 0, stringify!($name))
    };
}

/// Calls a HIP function whose first argument is its result.
macro_rules! make {
    ($name:ident($($argument:expr),*)) => {{
        let mut result = 0_usize;
        hip!($name(&raw mut result $(, $argument)*));
        result
    }};
}

pub fn stream() -> usize {
    const NON_BLOCKING: u32 = 1;
    make!(hipStreamCreateWithFlags(NON_BLOCKING))
}

pub fn record(stream: usize) -> usize {
    let event = make!(hipEventCreate());
    hip!(hipEventRecord(event, stream));
    event
}

pub fn upload<T>(values: &[T]) -> usize {
    let memory = make!(hipMalloc(size_of_val(values)));
    hip!(hipMemcpy(memory, values.as_ptr(), size_of_val(values), COPY_DEFAULT));
    memory
}

pub fn download<T: Clone + Default>(memory: usize, count: usize) -> Vec<T> {
    hip!(hipDeviceSynchronize());
    let mut values = vec![T::default(); count];
    hip!(hipMemcpy(values.as_mut_ptr(), memory, count * size_of::<T>(), COPY_DEFAULT));
    values
}

/// The words at an address that both the host and the GPUs can access.
pub fn words(address: usize, count: usize) -> &'static [AtomicU32] {
    // SAFETY: the tests pass pinned or managed memory of this size, and do not use it once it is freed.
    unsafe { std::slice::from_raw_parts(address as *const AtomicU32, count) }
}

/// Holds a stream back with a kernel that waits for the host.
pub struct Gate(usize);

impl Gate {
    pub fn close(module: &Module, stream: usize) -> Self {
        let flag = make!(hipHostMalloc(4, 0));
        words(flag, 1)[0].store(0, SeqCst);
        module.launch("await_flag", [1, 1], stream, &[flag]);
        Self(flag)
    }

    pub fn open(self) {
        words(self.0, 1)[0].store(1, SeqCst);
    }
}

/// `kernels.hip`, compiled by hiprtc once for all tests.
pub fn code_object() -> Vec<u8> {
    code_object_with(c"-O2")
}

fn code_object_with(option: &CStr) -> Vec<u8> {
    const SOURCE: &str = include_str!("kernels.hip");
    let mut hasher = DefaultHasher::new();
    (SOURCE, rocm_library(""), architecture(), option).hash(&mut hasher);
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("kernels-{:x}.hsaco", hasher.finish()));
    let lock = std::fs::File::create(path.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    std::fs::read(&path).unwrap_or_else(|_| {
        let code = compile(SOURCE, option);
        std::fs::write(&path, &code).unwrap();
        code
    })
}

fn compile(source: &str, option: &CStr) -> Vec<u8> {
    let (source, mut program) = (CString::new(source).unwrap(), 0_usize);
    let arguments = [&raw mut program as usize, source.as_ptr() as usize, c"kernels.hip".as_ptr() as usize];
    assert_eq!(invoke(&HIPRTC, "hiprtcCreateProgram", &arguments), 0);
    let target = CString::new(format!("--offload-arch={}", architecture())).unwrap();
    let options = [target.as_ptr(), option.as_ptr()];
    let status =
        invoke(&HIPRTC, "hiprtcCompileProgram", &[program, options.len(), options.as_ptr() as usize]);
    let fetch = |what: &str| {
        let mut size = 0_usize;
        invoke(&HIPRTC, &format!("hiprtcGet{what}Size"), &[program, &raw mut size as usize]);
        let mut bytes = vec![0_u8; size];
        invoke(&HIPRTC, &format!("hiprtcGet{what}"), &[program, bytes.as_mut_ptr() as usize]);
        bytes
    };
    assert_eq!(status, 0, "{}", String::from_utf8_lossy(&fetch("ProgramLog")));
    fetch("Code")
}

/// `kernels.hip` on the device that was current when it was loaded.
pub struct Module(pub usize);

impl Module {
    pub fn load() -> Self {
        Self::load_with(c"-O2")
    }

    /// Compiled with this option.
    pub fn load_with(option: &CStr) -> Self {
        Self(make!(hipModuleLoadData(code_object_with(option).leak().as_ptr())))
    }

    pub fn function(&self, name: &str) -> usize {
        let name = CString::new(name).unwrap();
        make!(hipModuleGetFunction(self.0, name.as_ptr()))
    }

    /// Launches `groups` work-groups of `items` work-items.
    pub fn launch(&self, name: &str, [groups, items]: [usize; 2], stream: usize, arguments: &[usize]) {
        let pointers: Vec<_> = arguments.iter().collect();
        hip!(hipModuleLaunchKernel(
            self.function(name),
            groups,
            1,
            1,
            items,
            1,
            1,
            0,
            stream,
            pointers.as_ptr(),
            0
        ));
    }
}
