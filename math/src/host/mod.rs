//! Computing on the host: the arrays are copied there, and the results copied back.
//!
//! The copies are commands of the queue's stream, so this works for any kind of memory, and a tool that watches the
//! GPU sees what the routine reads and writes.

mod fft;
mod fortran;
mod gemm;
mod mirror;
mod power;

pub use fft::{Dfti, transform};
pub use gemm::is_product;
use mirror::Mirror;
pub use power::Power;

use crate::backend::{Failure, Result, Stream};
use crate::function::Function;
use crate::region::Region;
use crate::routine::Call;

pub fn lacks_function(name: &str) -> Failure {
    Failure::of_library(format!(
        "neither ROCm's libraries nor the CPU functions of the program's oneMKL can compute {name} here"
    ))
}

/// Runs a strided batch whose scalars are values. `fortran` is oneMKL's function for the CPU. Returns each `info`.
///
/// # Safety
/// The call must have been checked, and its arrays must be the program's to use.
pub unsafe fn run(stream: &dyn Stream, call: &Call, fortran: Option<Function>) -> Result<Vec<i64>> {
    let (mut mirrors, mut local) = (Vec::new(), *call);
    for ((array, placement), moved) in call.placed_arrays().zip(&mut local.arrays) {
        let mut mirror = Mirror::of(Region::of(call, array, placement).as_ref())?;
        // SAFETY: the caller vouches for the array.
        unsafe { mirror.download(stream, &Region::used_by(call, array, placement, false)) }?;
        moved.address = mirror.place_of(placement.address);
        mirrors.push(mirror);
    }
    // SAFETY: the mirrors hold all of each array.
    let solve = |index| unsafe {
        match fortran {
            _ if is_product(call.routine) => gemm::multiply(&local.problem(index)).map(|()| 0),
            Some(function) => fortran::call(function, &local.problem(index)),
            None => Err(lacks_function(call.routine.name(call.types.output))),
        }
    };
    let infos = (0..call.batch).map(solve).collect::<Result<_>>()?;
    for ((array, placement), mirror) in call.placed_arrays().zip(&mirrors) {
        // SAFETY: the caller vouches for the array.
        unsafe { mirror.upload(stream, &Region::used_by(call, array, placement, true)) }?;
    }
    Ok(infos)
}
