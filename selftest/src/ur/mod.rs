//! Thin owning wrappers over the loader's C calls.
//!
//! A method panics when its call fails; those named `try_` give the error. The wrappers pass bad
//! arguments on unchecked, since refusing them is the adapter's job. As in C, memory that a command
//! uses must be kept until the command has run.

use std::ffi::{CStr, c_void};
use std::fmt;
use std::mem::MaybeUninit;

use ur_sys::*;

/// Makes one call to the loader, and gives its `Result`.
#[macro_export]
macro_rules! ur {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: callers pass live handles and valid pointers, or nulls that the spec has refused.
        #[allow(clippy::macro_metavars_in_unsafe)]
        let code = unsafe { $crate::sys::$function($($argument),*) };
        $crate::Error::check(code)
    }};
}

/// Makes a call whose last argument is its output, and gives that.
#[macro_export]
macro_rules! make {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut made = Default::default();
        $crate::ur!($function($($argument,)* &mut made)).map(|()| made)
    }};
}

/// Asks a get-info call for a value of fixed size: `let size: usize = info!(urMemGetInfo(..))`.
#[macro_export]
macro_rules! info {
    ($function:ident($($argument:expr),*)) => {
        $crate::query(|size, value, written| $crate::ur!($function($($argument,)* size, value, written)))
    };
}

/// Declares the owner of one reference to a handle.
macro_rules! handle {
    ($name:ident, $raw:ty, $retain:ident, $release:ident) => {
        #[derive(Debug)]
        pub struct $name(pub $raw);

        // SAFETY: the spec lets any thread use a handle.
        unsafe impl Send for $name {}
        // SAFETY: the spec lets threads share a handle.
        unsafe impl Sync for $name {}

        impl Clone for $name {
            fn clone(&self) -> Self {
                crate::ur!($retain(self.0)).unwrap();
                Self(self.0)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                super::released(crate::ur!($release(self.0)));
            }
        }
    };
}

mod buffer;
mod command;
mod event;
mod gpu;
mod graph;
mod image;
mod kernel;
mod memory;
mod queue;

pub use buffer::{Buffer, Layout};
pub use command::Command;
pub use event::Event;
pub use gpu::{Context, Gpu, adapter, devices, has_gpu, last_error, use_compiled_kernels};
pub use graph::{Graph, Node};
pub use image::{BindlessImage, CHANNELS, Image, ImageShape, ImageSide, ORDERS, pixel_bytes};
pub use kernel::{Argument, Kernel, Local, Program, Range};
pub use memory::{Address, Kind, Memory, Pool};
pub use queue::{BOTH_ORDERS, HARDWARE_QUEUES, IN_ORDER, LOW_POWER, OUT_OF_ORDER, PROFILING, Queue};

pub type Result<T = ()> = std::result::Result<T, Error>;

/// A result code other than success.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error(pub ur_result_t);

impl Error {
    pub fn check(code: ur_result_t) -> Result {
        if code == UR_RESULT_SUCCESS { Ok(()) } else { Err(Self(code)) }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        unsafe extern "C" {
            fn urPrintResult(
                code: ur_result_t,
                text: *mut u8,
                size: usize,
                needed: *mut usize,
            ) -> ur_result_t;
        }
        let mut text = [0; 128];
        // SAFETY: the size is the array's, less its closing zero.
        unsafe { urPrintResult(self.0, text.as_mut_ptr(), text.len() - 1, &mut 0) };
        formatter.write_str(&CStr::from_bytes_until_nul(&text).map_err(|_| fmt::Error)?.to_string_lossy())
    }
}

/// Asserts that a call was refused with this code.
#[track_caller]
pub fn assert_refused<T>(result: Result<T>, code: ur_result_t) {
    assert_eq!(result.err(), Some(Error(code)));
}

/// The work of [`info!`].
#[track_caller]
pub fn query<T: Copy>(ask: impl FnOnce(usize, *mut c_void, *mut usize) -> Result) -> T {
    let (mut value, mut written) = (MaybeUninit::<T>::zeroed(), 0);
    ask(size_of::<T>(), value.as_mut_ptr().cast(), &mut written).unwrap();
    assert_eq!(written, size_of::<T>(), "the size of the answer");
    // SAFETY: the call wrote a whole `T`.
    unsafe { value.assume_init() }
}

/// A failed release fails the test, unless that is already failing.
fn released(result: Result) {
    assert!(result.is_ok() || std::thread::panicking(), "a release failed: {result:?}");
}

/// A C list: null when it is empty.
fn list<T>(items: &[T]) -> *const T {
    if items.is_empty() { std::ptr::null() } else { items.as_ptr() }
}
