//! The one error type: the spec's code, and a message that names the cause.

use std::fmt;

use ur_sys::ur_result_t;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Boxed, so that a `Result` stays in registers on the launch path.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<Cause>);

#[derive(Clone, Debug)]
struct Cause {
    code: ur_result_t,
    native: i32,
    /// The driver gives this error for a lack of memory too.
    may_hide_lack_of_memory: bool,
    is_temporary: bool,
    message: String,
}

impl Error {
    #[cold]
    pub fn new(code: ur_result_t, message: impl fmt::Display) -> Self {
        Self::from_driver(code, 0, message)
    }

    #[cold]
    pub fn from_driver(code: ur_result_t, native: i32, message: impl fmt::Display) -> Self {
        Self(Box::new(Cause {
            code,
            native,
            may_hide_lack_of_memory: false,
            is_temporary: false,
            message: message.to_string(),
        }))
    }

    /// A code that tells of no new failure, and so is neither logged nor kept as the last error.
    pub fn bare(code: ur_result_t) -> Self {
        Self::new(code, "")
    }

    pub fn is_bare(&self) -> bool {
        self.0.message.is_empty()
    }

    pub fn code(&self) -> ur_result_t {
        self.0.code
    }

    /// The driver's own error number, or 0 where the adapter found the fault.
    pub fn native(&self) -> i32 {
        self.0.native
    }

    pub fn is_out_of_memory(&self) -> bool {
        use ur_sys::{UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, UR_RESULT_ERROR_OUT_OF_HOST_MEMORY};
        matches!(self.0.code, UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY | UR_RESULT_ERROR_OUT_OF_HOST_MEMORY)
    }

    /// Whether the call might succeed with more memory.
    pub fn may_lack_memory(&self) -> bool {
        self.0.may_hide_lack_of_memory || self.is_out_of_memory()
    }

    pub fn hiding_lack_of_memory(mut self) -> Self {
        self.0.may_hide_lack_of_memory = true;
        self
    }

    /// Whether the same call may succeed later, when the machine has more to spare.
    pub fn is_temporary(&self) -> bool {
        self.0.is_temporary || self.may_lack_memory()
    }

    pub fn temporary(mut self) -> Self {
        self.0.is_temporary = true;
        self
    }

    /// The same cause, under the code that the spec gives it in the caller's situation.
    pub fn with_code(mut self, code: ur_result_t) -> Self {
        self.0.code = code;
        self
    }
}

/// Makes an [`Error`] from one of UR's result codes and a format string.
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::error::Error::new(ur_sys::$code, format_args!($($message)+))
    };
}

/// Returns an [`Error`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $code:ident, $($message:tt)+) => {
        if !$condition {
            return Err($crate::error::error!($code, $($message)+));
        }
    };
}

pub(crate) use {ensure, error};
