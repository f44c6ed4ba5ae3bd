//! One job in doubles for each of ROCm's libraries, which `urhip selftest` runs without oneMKL.
//!
//! The arrays are in device memory, and the matrices are square and stored by columns.

use std::ffi::CStr;
use std::sync::Arc;

use smallvec::smallvec;

use crate::backend::Process;
use crate::compute::{Engines, FftEngines, Same};
use crate::element::{Element, Value};
use crate::job::{Job, Task, Work};
use crate::routine::{Call, Factor, Placement, Routine, Size, Types};
use crate::routines::{GEMM, GESV};
use crate::transform::{Layout, Transform};

const DOUBLES: Types = Types { input: Element::Double, output: Element::Double, scalar: Element::Double };

/// `c = a * b`
pub fn product(process: &'static dyn Process, order: usize, [a, b, c]: [usize; 3]) -> Job {
    call(process, c"gemm", &GEMM, order, [a, b, c])
}

/// Solves `a * x = b` for one column, into `b`.
pub fn solution(process: &'static dyn Process, order: usize, [a, pivots, b]: [usize; 3]) -> Job {
    call(process, c"gesv", &GESV, order, [a, pivots, b])
}

/// The forward transform of complex numbers.
pub fn transform(process: &'static dyn Process, length: usize, [input, output]: [usize; 2]) -> Job {
    let layout = Layout { offset: 0, strides: smallvec![1], distance: 0 };
    let transform = Transform {
        is_double: true,
        is_real: false,
        is_forward: true,
        is_in_place: false,
        may_destroy_input: false,
        lengths: smallvec![length as i64],
        batch: 1,
        scale: 1_f64.to_bits(),
        layouts: [layout.clone(), layout],
    };
    job(c"dft", Work::Transform(Same(FftEngines::get(process)), Arc::new(transform), [input, output]))
}

fn call(
    process: &'static dyn Process,
    name: &'static CStr,
    routine: &'static Routine,
    order: usize,
    addresses: [usize; 3],
) -> Job {
    let mut call = Call { flags: [b'N'; _], sizes: [order as i64; _], ..Call::new(routine, DOUBLES) };
    call.sizes[Size::Nrhs as usize] = 1;
    call.factors = [1.0, 0.0].map(|factor| Factor::Value(Value::new(Element::Double, [factor, 0.0])));
    for (placement, address) in call.arrays.iter_mut().zip(addresses) {
        *placement = Placement { address, step: order as i64, stride: 0 };
    }
    job(name, Work::Calls(smallvec![(Same(Engines::get(process, routine, DOUBLES)), call)]))
}

fn job(name: &'static CStr, work: Work) -> Job {
    Job::new(Task { name, work, is_reachable: true })
}
