//! Fourier transforms on the host, by oneMKL's C interface for the CPU.

use std::ffi::{CStr, c_int, c_long};
use std::ptr;

use super::Mirror;
use crate::backend::{Failure, Process, Result, Stream};
use crate::function::{Function, address};
use crate::transform::{INPUT, OUTPUT, Transform};

// The settings and values of `DftiSetValue`.
const FORWARD_SCALE: c_int = 4;
const BACKWARD_SCALE: c_int = 5;
const NUMBER_OF_TRANSFORMS: c_int = 7;
const CONJUGATE_EVEN_STORAGE: c_int = 10;
const PLACEMENT: c_int = 11;
const STRIDES: [c_int; 2] = [12, 13];
const DISTANCES: [c_int; 2] = [14, 15];
const COMPLEX: usize = 32;
const REAL: usize = 33;
const COMPLEX_COMPLEX: c_int = 39;
const NOT_INPLACE: c_int = 44;

#[derive(Clone, Copy)]
pub struct Dfti {
    /// In single and in double precision: for one dimension, and for several.
    create: [[Function; 2]; 2],
    set: Function,
    commit: Function,
    /// Backward and forward.
    compute: [Function; 2],
    free: Function,
    message: Function,
}

impl Dfti {
    pub fn find(process: &dyn Process) -> Option<Self> {
        let find = |name: &str| Function::find(&format!("Dfti{name}"), |name| process.cpu_function(name));
        Some(Self {
            create: [
                [find("CreateDescriptor_s_1d")?, find("CreateDescriptor_s_md")?],
                [find("CreateDescriptor_d_1d")?, find("CreateDescriptor_d_md")?],
            ],
            set: find("SetValue")?,
            commit: find("CommitDescriptor")?,
            compute: [find("ComputeBackward")?, find("ComputeForward")?],
            free: find("FreeDescriptor")?,
            message: find("ErrorMessage")?,
        })
    }

    fn check(&self, status: usize) -> Result {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the function gives a constant C string for any status.
        let message = unsafe { CStr::from_ptr(ptr::with_exposed_provenance(self.message.call([status]))) };
        Err(Failure::of_library(message.to_string_lossy()))
    }

    /// Computes out of place, whatever the transform says.
    unsafe fn compute(&self, transform: &Transform, starts: [usize; 2]) -> Result {
        let (mut handle, domain) = (0_usize, if transform.is_real { REAL } else { COMPLEX });
        let ([one, several], place) =
            (self.create[usize::from(transform.is_double)], address(&raw mut handle));
        // SAFETY: these are the arguments that oneMKL's manual gives, and the caller vouches for the arrays.
        unsafe {
            self.check(match &transform.lengths[..] {
                [length] => one.call([place, domain, *length as usize]),
                lengths => several.call([place, domain, lengths.len(), address(lengths)]),
            })?;
            scopeguard::defer!(self.free.call([place]););
            let set = self.set.typed::<unsafe extern "C" fn(usize, c_int, ...) -> usize>();
            let scale = if transform.is_forward { FORWARD_SCALE } else { BACKWARD_SCALE };
            self.check(set(handle, scale, f64::from_bits(transform.scale)))?;
            self.check(set(handle, PLACEMENT, NOT_INPLACE))?;
            self.check(set(handle, NUMBER_OF_TRANSFORMS, transform.batch as c_long))?;
            if transform.is_real {
                self.check(set(handle, CONJUGATE_EVEN_STORAGE, COMPLEX_COMPLEX))?;
            }
            for (side, layout) in transform.layouts.iter().enumerate() {
                self.check(set(handle, STRIDES[side], [&[0], &layout.strides[..]].concat().as_ptr()))?;
                self.check(set(handle, DISTANCES[side], layout.distance as c_long))?;
            }
            self.check(self.commit.call([handle]))?;
            let compute = self.compute[usize::from(transform.is_forward)];
            let compute = compute.typed::<unsafe extern "C" fn(usize, usize, ...) -> usize>();
            self.check(compute(handle, starts[INPUT], starts[OUTPUT]))
        }
    }
}

/// # Safety
/// The input and the output at `arrays` must have the transform's layouts.
pub unsafe fn transform(
    stream: &dyn Stream,
    dfti: Option<&Dfti>,
    transform: &Transform,
    arrays: [usize; 2],
) -> Result {
    let dfti = dfti.ok_or_else(|| super::lacks_function("this transform"))?;
    let [read, written] = [INPUT, OUTPUT].map(|side| transform.region(side, arrays[side]));
    let (mut input, output) = (Mirror::of(Some(&read))?, Mirror::of(Some(&written))?);
    let start = |mirror: &Mirror, side| mirror.place_of(transform.start(side, arrays[side]));
    // SAFETY: the caller vouches for the arrays, and the mirrors have the same layouts.
    unsafe {
        input.download(stream, &[read])?;
        dfti.compute(transform, [start(&input, INPUT), start(&output, OUTPUT)])?;
        output.upload(stream, &[written])
    }
}
