//! Weibull's distribution, for which oneMKL's kernel for GPUs raises to the power of the shape, and not of its inverse.
//!
//! A shape of 1 is right with that fault and without it. So oneMKL draws with that, and a job raises to the power.

use std::ffi::CStr;
use std::ptr;

use super::exception::Exception;
use super::stubs::Frame;
use super::sycl::{Shared, Submission};
use super::{OneMkl, check};
use crate::element::Element;
use crate::function::{Function, address};
use crate::host::Power;
use crate::job::{Task, Work};

/// Serves `generate(distribution, engine, count, numbers, dependencies)`. Returns None if oneMKL is to have the call.
///
/// # Safety
/// `frame` must be a call of `original`, for numbers of this type, and `queue` must be its engine's.
pub unsafe fn generate(
    onemkl: &OneMkl,
    original: Function,
    (name, element): (&'static CStr, Element),
    queue: &Shared,
    frame: Frame,
) -> Result<Option<usize>, Exception> {
    // SAFETY: the caller vouches for the arguments. A distribution is its shape, its displacement and its scale.
    unsafe {
        let [result, distribution, engine, count, numbers, dependencies] =
            [0, 1, 2, 3, 4, 5].map(|place| frame.word(place));
        if count as i64 <= 0 {
            return Ok(None);
        }
        let bytes = element.bytes();
        let given = std::slice::from_raw_parts(ptr::with_exposed_provenance::<u8>(distribution), 3 * bytes);
        let parameters = [0, 1, 2].map(|index| element.read(&given[index * bytes..])[0].to_bits());
        let power = Power { element, numbers, count: count as i64, parameters };
        let is_reachable = check::reach(onemkl.process, power.region().span(), numbers)
            .map_err(|why| Exception::invalid(0, format!("r {why}")))?;

        let (single, double) = ([1_f32, 0.0, 1.0], [1_f64, 0.0, 1.0]);
        let exponential = if element == Element::Float { address(&single) } else { address(&double) };
        original.call([result, exponential, engine, count, numbers, dependencies]);
        let drawn = [ptr::with_exposed_provenance::<Shared>(result).read()];
        let ends = drawn.as_ptr_range();
        let vector = [ends.start, ends.end, ends.end].map(address);
        let submission = Submission { result, queue, dependencies: address(&vector) };
        let task = Task { name, work: Work::Power(power), is_reachable };
        onemkl.sycl.submit(submission, task, false).map_err(Exception::Batch).map(|()| Some(result))
    }
}
