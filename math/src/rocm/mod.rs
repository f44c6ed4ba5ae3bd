//! Computing with ROCm's libraries, on the queue's own stream.

mod blas;
mod fft;
mod libraries;
mod session;

use std::fmt;

pub(crate) use blas::Functions;
pub(crate) use fft::Fft;
pub use libraries::{Library, Name};

/// Why a call is left to the host.
#[derive(Clone, Copy)]
pub(crate) enum Declined {
    /// With the reason.
    NoLibrary(Name, &'static str),
    NoKernels,
    Arguments(&'static str),
}

impl fmt::Display for Declined {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoLibrary(name, reason) => {
                write!(out, "{reason}; install ROCm's {name} to compute on the GPU")
            }
            Self::NoKernels => {
                write!(out, "rocBLAS has no kernels for this GPU; install one that was built for it")
            }
            Self::Arguments(reason) => out.write_str(reason),
        }
    }
}

/// A failure, or a refusal that leaves the arrays as they were, or the result.
type Attempt<T> = crate::backend::Result<Result<T, Declined>>;
