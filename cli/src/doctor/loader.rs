//! The doctor as a client of whichever release's loader it found.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, anyhow};
use ur_sys::*;

use crate::libraries::Loaded;

/// The releases that differ in their tables.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Layout {
    V2025_2,
    V2025_3,
    V2026_0,
    V2026_1,
    V2026_2,
}

impl Layout {
    /// Goes by a function that each release added or dropped. None for a loader older than 2025.2.
    pub fn of(loader: &Loaded) -> Option<Self> {
        let graphs = loader.exports("urQueueGetGraphExp");
        let marks = [
            (graphs && !loader.exports("urEnqueueKernelLaunch"), Self::V2026_2),
            (graphs, Self::V2026_1),
            (loader.exports("urEnqueueKernelLaunchWithArgsExp"), Self::V2026_0),
            (loader.exports("urAdapterSetLoggerCallback"), Self::V2025_3),
            (loader.exports("urEnqueueCommandBufferExp"), Self::V2025_2),
        ];
        marks.into_iter().find_map(|(marked, layout)| marked.then_some(layout))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::V2025_2 => "2025.2",
            Self::V2025_3 => "2025.3",
            Self::V2026_0 => "2026.0",
            Self::V2026_1 => "2026.1",
            Self::V2026_2 => "2026.2",
        }
    }
}

/// The signatures that differ from 2025.3's, which `ur-sys` has.
#[allow(non_camel_case_types, non_snake_case)]
pub mod v2025_2 {
    use ur_sys::*;

    unsafe extern "C" {
        pub fn urPlatformGet(
            adapters: *mut ur_adapter_handle_t,
            adapter_count: u32,
            capacity: u32,
            platforms: *mut ur_platform_handle_t,
            count: *mut u32,
        ) -> ur_result_t;
        pub fn urEnqueueKernelLaunch(
            queue: ur_queue_handle_t,
            kernel: ur_kernel_handle_t,
            dimensions: u32,
            offset: *const usize,
            global_size: *const usize,
            local_size: *const usize,
            wait_count: u32,
            wait_list: *const ur_event_handle_t,
            event: *mut ur_event_handle_t,
        ) -> ur_result_t;
    }
}

#[allow(non_snake_case)]
pub mod v2026 {
    use std::ffi::c_void;

    use ur_sys::*;

    /// `ur_exp_kernel_arg_properties_t`, holding a pointer.
    #[repr(C)]
    pub struct Argument {
        structure_type: u32,
        next: *const c_void,
        kind: u32,
        index: u32,
        size: usize,
        value: [usize; 2],
    }

    impl Argument {
        pub fn pointer(index: u32, pointer: *mut c_void) -> Self {
            let value = [pointer as usize, 0];
            Self {
                structure_type: 0x5000,
                next: std::ptr::null(),
                kind: 1,
                index,
                size: size_of::<usize>(),
                value,
            }
        }
    }

    unsafe extern "C" {
        pub fn urEnqueueKernelLaunchWithArgsExp(
            queue: ur_queue_handle_t,
            kernel: ur_kernel_handle_t,
            dimensions: u32,
            offset: *const usize,
            global_size: *const usize,
            local_size: *const usize,
            argument_count: u32,
            arguments: *const Argument,
            properties: *const c_void,
            wait_count: u32,
            wait_list: *const ur_event_handle_t,
            event: *mut ur_event_handle_t,
        ) -> ur_result_t;
    }
}

/// Calls the loader's function of this name. The declaration lends only its signature, and is never linked.
macro_rules! call {
    (@infer $argument:expr) => { _ };
    ($loader:expr, $module:ident::$function:ident($($argument:expr),* $(,)?)) => {{
        let signature = || -> unsafe extern "C" fn($(call!(@infer $argument)),*) -> _ { $module::$function };
        let result = $loader.function(stringify!($function), signature)?($($argument),*);
        $loader.checked(stringify!($function), result)
    }};
}
pub(super) use call;

pub struct Loader {
    library: Loaded,
    pub layout: Layout,
    /// The HIP adapter, once known: it can put an error into words.
    adapter: Option<ur_adapter_handle_t>,
}

impl Loader {
    pub fn new(library: Loaded, layout: Layout) -> Self {
        Self { library, layout, adapter: None }
    }

    pub fn folder(&self) -> std::path::PathBuf {
        self.library.path().parent().unwrap_or(Path::new("/")).into()
    }

    /// Makes the loader open its adapters.
    pub fn start(&self) -> Result<()> {
        // SAFETY: the configuration is optional.
        unsafe { call!(self, ur_sys::urLoaderInit(0, null_mut())) }
    }

    /// The HIP platforms' devices that `ONEAPI_DEVICE_SELECTOR` lets through, and how many there are without it.
    pub fn hip_devices(&mut self) -> Result<(Vec<ur_device_handle_t>, usize)> {
        let (mut selected, mut total) = (Vec::new(), 0);
        // SAFETY: each handle comes from the loader, and each list has the room that is stated.
        unsafe {
            for mut adapter in list(|room, out, count| call!(self, ur_sys::urAdapterGet(room, out, count)))? {
                let mut backend: ur_backend_t = 0;
                let (query, out) = (UR_ADAPTER_INFO_BACKEND, (&raw mut backend).cast());
                let asked = call!(
                    self,
                    ur_sys::urAdapterGetInfo(adapter, query, size_of_val(&backend), out, null_mut())
                );
                if asked.is_err() || backend != UR_BACKEND_HIP {
                    continue;
                }
                self.adapter = Some(adapter);
                let platforms = list(|room, out, count| match self.layout {
                    Layout::V2025_2 => {
                        call!(self, v2025_2::urPlatformGet(&raw mut adapter, 1, room, out, count))
                    }
                    _ => call!(self, ur_sys::urPlatformGet(adapter, room, out, count)),
                })?;
                for platform in platforms {
                    let all = UR_DEVICE_TYPE_ALL;
                    total += list(|room, out, count| {
                        call!(self, ur_sys::urDeviceGet(platform, all, room, out, count))
                    })?
                    .len();
                    selected.extend(list(|room, out, count| {
                        call!(self, ur_sys::urDeviceGetSelected(platform, all, room, out, count))
                    })?);
                }
            }
        }
        Ok((selected, total))
    }

    /// # Safety
    /// `device` must be this loader's, and the query one that a string answers.
    pub unsafe fn device_text(&self, device: ur_device_handle_t, query: ur_device_info_t) -> Result<String> {
        let mut text = [0u8; 1024];
        let out: *mut c_void = text.as_mut_ptr().cast();
        // SAFETY: the buffer has the size stated; the caller vouches for the rest.
        unsafe { call!(self, ur_sys::urDeviceGetInfo(device, query, text.len(), out, null_mut()))? };
        Ok(CStr::from_bytes_until_nul(&text)?.to_string_lossy().into_owned())
    }

    /// # Safety
    /// `signature` must return the type of the loader's function called `name`.
    pub unsafe fn function<F: Copy>(&self, name: &str, _signature: impl Fn() -> F) -> Result<F> {
        // SAFETY: the caller vouches for the type.
        unsafe { self.library.function(name) }
    }

    pub fn checked(&self, function: &str, result: ur_result_t) -> Result<()> {
        if result == UR_RESULT_SUCCESS {
            return Ok(());
        }
        let reason = self.last_error().map_or(String::new(), |message| format!(": {message}"));
        Err(anyhow!("{function} gave error {result}{reason}"))
    }

    fn last_error(&self) -> Option<String> {
        let (mut message, mut code): (*const c_char, i32) = (null(), 0);
        let signature = || urAdapterGetLastError as unsafe extern "C" fn(_, _, _) -> _;
        // SAFETY: the adapter is live, and its message stays valid until this thread's next call.
        let message = unsafe {
            self.function("urAdapterGetLastError", signature).ok()?(
                self.adapter?,
                &raw mut message,
                &raw mut code,
            );
            CStr::from_ptr(message.as_ref()?).to_string_lossy()
        };
        (!message.is_empty()).then(|| message.into_owned())
    }
}

/// UR's way to list handles: ask for the count, then for the handles.
fn list<T>(mut get: impl FnMut(u32, *mut *mut T, *mut u32) -> Result<()>) -> Result<Vec<*mut T>> {
    let mut count = 0;
    get(0, null_mut(), &raw mut count)?;
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        get(count, handles.as_mut_ptr(), null_mut())?;
    }
    handles.retain(|handle| !handle.is_null());
    Ok(handles)
}
