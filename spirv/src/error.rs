//! Why a module or a kernel was refused.

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the SPIR-V is malformed: {0}")]
    Malformed(String),
    #[error("the SPIR-V is past the limit of {limit} {what}")]
    Limit { what: &'static str, limit: usize },
    #[error("it uses {0}, which is not supported on AMD GPUs")]
    Unsupported(String),
    #[error("no module defines {0:?}")]
    Undefined(String),
    #[error("more than one module defines {0:?}")]
    Redefined(String),
    #[error("the program has no kernel named {0:?}")]
    NoSuchKernel(String),
    #[error("cannot translate the kernel {kernel:?}: {cause}")]
    InKernel { kernel: String, cause: Box<Error> },
}

macro_rules! malformed {
    ($($message:tt)+) => { $crate::Error::Malformed(format!($($message)+)) };
}

macro_rules! unsupported {
    ($($feature:tt)+) => { $crate::Error::Unsupported(format!($($feature)+)) };
}

pub(crate) use {malformed, unsupported};
