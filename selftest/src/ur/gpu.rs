//! The adapter, its devices, and a context with the tests' kernels.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, Once, OnceLock};
use std::thread;
use std::time::Duration;

use ur_sys::*;

use super::{IN_ORDER, Program, Queue};

handle!(Context, ur_context_handle_t, urContextRetain, urContextRelease);

const SPIRV: &[u8] = include_bytes!("../../kernels.spv");
static COMPILE: OnceLock<fn(bool) -> Vec<u8>> = OnceLock::new();

/// Makes [`Gpu::kernel`] use icpx's code in place of SPIR-V. `compile` is told whether the GPU is NVIDIA's.
pub fn use_compiled_kernels(compile: fn(bool) -> Vec<u8>) {
    COMPILE.get_or_init(|| compile);
}

fn start_loader() {
    static START: Once = Once::new();
    START.call_once(|| ur!(urLoaderInit(0, null_mut())).unwrap());
}

pub fn has_gpu() -> bool {
    start_loader();
    make!(urAdapterGet(0, null_mut())).is_ok_and(|count| count > 0)
        && make!(urPlatformGet(adapter(), 0, null_mut())).is_ok_and(|count| count > 0)
        && !devices().is_empty()
}

/// The adapter under test, which must be the only one that the loader shows.
pub fn adapter() -> ur_adapter_handle_t {
    static ADAPTER: OnceLock<usize> = OnceLock::new();
    *ADAPTER.get_or_init(|| {
        start_loader();
        assert_eq!(make!(urAdapterGet(0, null_mut())), Ok(1), "the number of adapters");
        let mut adapter = null_mut();
        ur!(urAdapterGet(1, &mut adapter, null_mut())).unwrap();
        adapter as usize
    }) as ur_adapter_handle_t
}

pub fn devices() -> Vec<ur_device_handle_t> {
    let mut platform = null_mut();
    ur!(urPlatformGet(adapter(), 1, &mut platform, null_mut())).unwrap();
    let count = make!(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 0, null_mut())).unwrap();
    let mut devices = vec![null_mut(); count as usize];
    ur!(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, count, devices.as_mut_ptr(), null_mut())).unwrap();
    devices
}

/// The adapter's words on this thread's last failed call.
pub fn last_error() -> String {
    let mut message = null();
    // Where libsycl is loaded, the call gives the message with an error code.
    let _ = make!(urAdapterGetLastError(adapter(), &mut message));
    assert!(!message.is_null());
    // SAFETY: the adapter keeps the text until this thread's next failure.
    unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned()
}

/// One device of a context that holds them all, as libsycl's default context does.
pub struct Gpu {
    program: OnceLock<Program>,
    spirv: OnceLock<Program>,
    own_queue: OnceLock<Queue>,
    pub context: Context,
    pub device: ur_device_handle_t,
    _turn: Option<Sender<()>>,
}

// SAFETY: the spec lets threads share a device.
unsafe impl Sync for Gpu {}

impl Gpu {
    /// Gives the calling test the first GPU for itself, and ends the process if the test hangs.
    pub fn open() -> Self {
        let turn = take_turn();
        Self { _turn: Some(turn), ..Self::open_unwatched() }
    }

    /// As [`Gpu::open`], for a caller that has the process to itself and may take long.
    pub fn open_unwatched() -> Self {
        let devices = devices();
        let context = make!(urContextCreate(devices.len() as u32, devices.as_ptr(), null())).unwrap();
        Self::new(Context(context), devices[0])
    }

    /// Another device of the same context.
    pub fn sibling(&self, index: usize) -> Self {
        Self::new(self.context.clone(), devices()[index])
    }

    pub fn new(context: Context, device: ur_device_handle_t) -> Self {
        let (program, spirv, own_queue) = Default::default();
        Self { program, spirv, own_queue, context, device, _turn: None }
    }

    pub fn is_nvidia(&self) -> bool {
        let backend: ur_backend_t = info!(urAdapterGetInfo(adapter(), UR_ADAPTER_INFO_BACKEND));
        backend == UR_BACKEND_CUDA
    }

    #[track_caller]
    pub fn info<T: Copy>(&self, name: ur_device_info_t) -> T {
        info!(urDeviceGetInfo(self.device, name))
    }

    pub fn supports(&self, name: ur_device_info_t) -> bool {
        self.info::<ur_bool_t>(name) != 0
    }

    pub fn text(&self, name: ur_device_info_t) -> String {
        let size = make!(urDeviceGetInfo(self.device, name, 0, null_mut())).unwrap();
        let mut text = vec![0xff_u8; size];
        ur!(urDeviceGetInfo(self.device, name, size, text.as_mut_ptr().cast(), null_mut())).unwrap();
        CStr::from_bytes_with_nul(&text).expect("one closing zero").to_string_lossy().into_owned()
    }

    /// The device image of `conformance/sycl/kernels.cpp`.
    pub fn image(&self) -> &'static [u8] {
        static IMAGE: OnceLock<Vec<u8>> = OnceLock::new();
        IMAGE.get_or_init(|| COMPILE.get().expect("a compiler")(self.is_nvidia()))
    }

    pub fn program(&self) -> &Program {
        match COMPILE.get() {
            Some(_) => self.program.get_or_init(|| self.try_program(self.image()).unwrap()),
            None => self.spirv(),
        }
    }

    /// The program of `kernels.spvasm`.
    pub(super) fn spirv(&self) -> &Program {
        self.spirv.get_or_init(|| {
            let (context, start) = (self.context.0, SPIRV.as_ptr().cast());
            let program =
                make!(urProgramCreateWithIL(context, start, SPIRV.len(), null())).map(Program).unwrap();
            ur!(urProgramBuild(context, program.0, null())).unwrap();
            program
        })
    }

    /// The queue on which the harness itself uploads and downloads.
    pub(super) fn own_queue(&self) -> &Queue {
        self.own_queue.get_or_init(|| self.queue(IN_ORDER))
    }
}

/// Waits until no other test uses the GPU. The turn lasts until the result is dropped.
///
/// Tests cannot overlap, because some driver calls wait for the whole device, gates included.
fn take_turn() -> Sender<()> {
    static TURN: Mutex<()> = Mutex::new(());
    let test = thread::current().name().unwrap_or("a test").to_owned();
    let (grant, granted) = mpsc::channel();
    thread::spawn(move || {
        let _turn = TURN.lock().unwrap();
        let (holder, end) = mpsc::channel();
        grant.send(holder).unwrap();
        if end.recv_timeout(Duration::from_secs(120)) == Err(RecvTimeoutError::Timeout) {
            // `eprintln!` would go to the test's captured output, which an abort loses.
            let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{test} hangs\n").as_bytes());
            std::process::abort();
        }
    });
    granted.recv().unwrap()
}
