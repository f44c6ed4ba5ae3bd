//! The driver behind the adapter, called directly: AMD's HIP, or NVIDIA's CUDA driver.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::{Address, Gpu, Kernel};

/// Any driver function whose arguments are all integers or pointers. The x86-64 calling convention
/// gives each such argument one word, and a function ignores the words after its own.
pub(crate) type Function<R = i32> = unsafe extern "C" fn(
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
) -> R;

/// A driver function, found once.
#[derive(Clone, Copy)]
pub struct Call(Function);

impl Call {
    /// A function of the HIP that the adapter has opened.
    pub fn in_hip(name: &str) -> Self {
        find(loaded_driver(false), name)
    }

    /// Gives the driver's result code. Pointers among the arguments must be valid for the call.
    pub fn result(self, arguments: &[usize]) -> i32 {
        let mut words = [0; 12];
        words[..arguments.len()].copy_from_slice(arguments);
        let [a, b, c, d, e, f, g, h, i, j, k, l] = words;
        // SAFETY: see `Function`; the caller follows the function's documented signature.
        unsafe { self.0(a, b, c, d, e, f, g, h, i, j, k, l) }
    }

    #[track_caller]
    pub fn with(self, arguments: &[usize]) {
        assert_eq!(self.result(arguments), 0, "a driver call failed");
    }

    /// Calls a function whose first argument is its output, and gives that.
    #[track_caller]
    pub fn make(self, arguments: &[usize]) -> usize {
        let mut made = 0_usize;
        self.with(&[&[&raw mut made as usize], arguments].concat());
        made
    }
}

macro_rules! driver {
    ($($field:ident: $hip:literal, $cuda:literal;)*) => {
        /// The functions that both drivers have, with the same arguments.
        pub struct Driver {
            library: usize,
            pub is_nvidia: bool,
            $(pub $field: Call,)*
        }

        impl Driver {
            fn load(library: usize, is_nvidia: bool) -> Self {
                Self { library, is_nvidia, $($field: find(library, if is_nvidia { $cuda } else { $hip }),)* }
            }
        }
    };
}

driver! {
    create_stream: "hipStreamCreateWithFlags", "cuStreamCreate";
    destroy_stream: "hipStreamDestroy", "cuStreamDestroy_v2";
    finish: "hipStreamSynchronize", "cuStreamSynchronize";
    wait_event: "hipStreamWaitEvent", "cuStreamWaitEvent";
    create_event: "hipEventCreateWithFlags", "cuEventCreate";
    destroy_event: "hipEventDestroy", "cuEventDestroy_v2";
    record: "hipEventRecord", "cuEventRecord";
    query: "hipEventQuery", "cuEventQuery";
    load_module: "hipModuleLoadData", "cuModuleLoadData";
    get_function: "hipModuleGetFunction", "cuModuleGetFunction";
    launch_kernel: "hipModuleLaunchKernel", "cuLaunchKernel";
    allocate: "hipMalloc", "cuMemAlloc_v2";
    free: "hipFree", "cuMemFree_v2";
    upload: "hipMemcpyHtoDAsync", "cuMemcpyHtoDAsync_v2";
    download: "hipMemcpyDtoHAsync", "cuMemcpyDtoHAsync_v2";
    copy: "hipMemcpyDtoDAsync", "cuMemcpyDtoDAsync_v2";
    copy_2d: "hipMemcpyParam2DAsync", "cuMemcpy2DAsync_v2";
    fill_words: "hipMemsetD32Async", "cuMemsetD32Async";
    address_range: "hipMemGetAddressRange", "cuMemGetAddressRange_v2";
    create_array: "hipArray3DCreate", "cuArray3DCreate_v2";
    begin_capture: "hipStreamBeginCapture", "cuStreamBeginCapture_v2";
    end_capture: "hipStreamEndCapture", "cuStreamEndCapture";
    instantiate: "hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags";
    launch_graph: "hipGraphLaunch", "cuGraphLaunch";
}

/// `hipStreamNonBlocking`, `hipEventDisableTiming` and `hipErrorNotReady`, which CUDA numbers alike.
const NON_BLOCKING: usize = 1;
const DISABLE_TIMING: usize = 2;
pub const NOT_READY: i32 = 600;

impl Driver {
    /// The driver that the adapter has opened, with the first GPU current on this thread.
    pub fn open(gpu: &Gpu) -> Self {
        let is_nvidia = gpu.is_nvidia();
        let driver = Self::load(loaded_driver(is_nvidia), is_nvidia);
        driver.enter();
        driver
    }

    /// Makes the first GPU current on this thread.
    pub fn enter(&self) {
        if self.is_nvidia {
            self.named("cuCtxSetCurrent").with(&[self.named("cuDevicePrimaryCtxRetain").make(&[0])]);
        } else {
            self.named("hipSetDevice").with(&[0]);
        }
    }

    pub fn named(&self, name: &str) -> Call {
        find(self.library, name)
    }

    pub fn stream(&self) -> usize {
        self.create_stream.make(&[NON_BLOCKING])
    }

    pub fn event(&self) -> usize {
        self.create_event.make(&[DISABLE_TIMING])
    }

    /// The tests' kernels, loaded by the driver itself.
    pub fn module(&self, gpu: &Gpu) -> usize {
        self.load_module.make(&[gpu.image().as_ptr() as usize])
    }

    pub fn function(&self, module: usize, name: &str) -> usize {
        self.get_function.make(&[module, Kernel::symbol(name).as_ptr() as usize])
    }

    /// Launches one work-item. The driver reads as much of each argument's word as the kernel takes.
    pub fn run<const N: usize>(&self, stream: usize, function: usize, arguments: [usize; N]) {
        let pointers = arguments.each_ref().map(std::ptr::from_ref);
        self.launch_kernel.with(&[function, 1, 1, 1, 1, 1, 1, 0, stream, pointers.as_ptr() as usize, 0]);
    }

    /// The start and size of the driver's allocation around an address.
    pub fn allocation(&self, address: Address) -> (Address, usize) {
        let mut size = 0_usize;
        (Address(self.address_range.make(&[&raw mut size as usize, address.0])), size)
    }
}

/// A function of the library at `path`, which is loaded if it is not yet.
///
/// # Safety
/// `F` is the function's type.
pub unsafe fn function_of<F>(path: &Path, name: &CStr) -> F {
    let path = CString::new(path.as_os_str().as_bytes()).unwrap();
    // SAFETY: the library is one of the project's, and the caller vouches for the type.
    unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "{:?}", CStr::from_ptr(libc::dlerror()));
        let address = libc::dlsym(library, name.as_ptr());
        assert!(!address.is_null(), "{path:?} has no {name:?}");
        std::mem::transmute_copy(&address)
    }
}

fn loaded_driver(is_nvidia: bool) -> usize {
    let names: &[&CStr] =
        if is_nvidia { &[c"libcuda.so.1"] } else { &[c"libamdhip64.so.7", c"libamdhip64.so.6"] };
    // SAFETY: only a library that is already loaded is opened, so no initialiser runs.
    let open = |name: &&CStr| unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD) };
    names.iter().map(open).find(|library| !library.is_null()).expect("the adapter's driver") as usize
}

fn find(library: usize, name: &str) -> Call {
    let symbol = CString::new(name).unwrap();
    // SAFETY: the library stays loaded, and `Function` stands for any of its functions.
    unsafe {
        let address = libc::dlsym(library as *mut c_void, symbol.as_ptr());
        assert!(!address.is_null(), "the driver has no {name}");
        Call(std::mem::transmute::<*mut c_void, Function>(address))
    }
}
