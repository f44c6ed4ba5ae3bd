//! The one error type: the spec's code, and a message that names the cause.

use std::fmt;

use ur_sys::ur_result_t;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// Boxed, so that a `Result` stays in registers on the launch path.
#[derive(Clone, Debug)]
pub struct Error(Box<Cause>);

#[derive(Clone, Debug)]
struct Cause {
    code: ur_result_t,
    native: i32,
    message: String,
}

impl Error {
    #[cold]
    pub fn new(code: ur_result_t, message: impl fmt::Display) -> Self {
        Self::from_driver(code, 0, message)
    }

    #[cold]
    pub fn from_driver(code: ur_result_t, native: i32, message: impl fmt::Display) -> Self {
        Self(Box::new(Cause { code, native, message: message.to_string() }))
    }

    pub fn code(&self) -> ur_result_t {
        self.0.code
    }

    /// The driver's own error number, or 0 where the adapter found the fault.
    pub fn native(&self) -> i32 {
        self.0.native
    }

    /// The same cause, under the code that the spec gives it in the caller's situation.
    pub fn with_code(mut self, code: ur_result_t) -> Self {
        self.0.code = code;
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.message)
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
