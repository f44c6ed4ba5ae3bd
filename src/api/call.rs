//! The C border: one panic boundary and one place where an error becomes a code, for every entry point.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;
use std::{any, mem};

use ur_sys::{UR_RESULT_SUCCESS, ur_result_t};

use crate::error::{Error, Result, error};
use crate::log::{self, Level};

thread_local! {
    static LAST_ERROR: RefCell<(CString, i32)> = RefCell::default();
}

/// The message of this thread's last error, valid until its next one, and the driver's number for it.
pub fn last_error() -> (*const c_char, i32) {
    LAST_ERROR.try_with(|last| (last.borrow().0.as_ptr(), last.borrow().1)).unwrap_or((c"".as_ptr(), 0))
}

pub fn set_last_error(cause: &Error) {
    let message =
        CString::new(urhip_names::with_short_names(&cause.to_string()).replace('\0', "")).unwrap_or_default();
    // Calls still arrive while a thread ends, when there is nowhere left to keep it.
    let _ = LAST_ERROR.try_with(|last| last.replace((message, cause.native())));
}

/// Sends panics to the log, so that nothing is printed unasked. The hook is this library's own, not the process's.
pub fn silence_panics() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| panic::set_hook(Box::new(|panic| log::write(Level::Error, panic))));
}

#[inline(always)]
pub fn guard(name: &str, body: impl FnOnce() -> Result) -> ur_result_t {
    match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => UR_RESULT_SUCCESS,
        Ok(Err(cause)) => report(name, &cause),
        Err(panic) => report(name, &describe(&*panic)),
    }
}

#[cold]
fn describe(panic: &dyn any::Any) -> Error {
    let message =
        panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    error!(UR_RESULT_ERROR_ADAPTER_SPECIFIC, "a fault in the adapter: {}", message.unwrap_or("unknown"))
}

#[cold]
fn report(name: &str, cause: &Error) -> ur_result_t {
    if cause.is_bare() {
        return cause.code();
    }
    let _ = panic::catch_unwind(|| {
        set_last_error(cause);
        // libsycl finds out what a device has by asking.
        let expected = cause.code() == ur_sys::UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION;
        let name = name.trim_start_matches("ur_adapter_hip::api::");
        log::write(if expected { Level::Debug } else { Level::Error }, format_args!("{cause} (in {name})"));
    });
    cause.code()
}

/// A function that can fill a table's slot. Its parameters must be C's types, or transparent wrappers of them.
pub trait EntryPoint<Arguments>: Copy {
    fn address(self) -> usize;
}

macro_rules! entry_points {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<Body: Fn($first, $($rest),*) -> Result + Copy, $first, $($rest),*> EntryPoint<($first, $($rest,)*)> for Body {
            fn address(self) -> usize {
                #[allow(non_snake_case)]
                extern "C" fn call<Body: Fn($first, $($rest),*) -> Result, $first, $($rest),*>($first: $first, $($rest: $rest),*) -> ur_result_t {
                    const { assert!(size_of::<Body>() == 0) };
                    // SAFETY: `Body` has no bytes, and `address` was given a value of it that can be copied.
                    let body: Body = unsafe { mem::zeroed() };
                    guard(any::type_name::<Body>(), || body($first, $($rest),*))
                }
                call::<Body, $first, $($rest),*> as *const () as usize
            }
        }
        entry_points!($($rest)*);
    };
}

entry_points!(A B C D E F G H I J K L M N O P Q R S);

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_an_error_code_with_its_message() {
        let code = guard("test", || panic!("the {} broke", "thing"));
        assert_eq!(code, ur_sys::UR_RESULT_ERROR_ADAPTER_SPECIFIC);
        // SAFETY: the message stands until this thread's next error.
        assert_eq!(unsafe { CStr::from_ptr(last_error().0) }, c"a fault in the adapter: the thing broke");
    }
}
