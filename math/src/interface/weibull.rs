//! Weibull's distribution, for which oneMKL's kernel for GPUs raises to the power of the shape, and not of its inverse.
//!
//! A shape of 1 is right with that fault and without it. So oneMKL draws with that, and the host raises to the power.

use std::ptr;

use super::OneMkl;
use super::exception::Exception;
use super::stubs::Frame;
use crate::backend::{Memory, Stream};
use crate::element::Element;
use crate::function::{Function, address};
use crate::host::Mirror;
use crate::region::Region;

/// Serves `generate(distribution, engine, count, numbers, dependencies)`. Returns None if oneMKL is to have the call.
///
/// # Safety
/// `frame` must be a call of `original`, for numbers of this type.
pub unsafe fn generate(
    onemkl: &OneMkl,
    original: Function,
    element: Element,
    frame: Frame,
) -> Result<Option<usize>, Exception> {
    // SAFETY: the caller vouches for the arguments. A distribution is its shape, its displacement and its scale.
    unsafe {
        let [result, distribution, engine, count, numbers, dependencies] =
            [0, 1, 2, 3, 4, 5].map(|place| frame.word(place));
        // An engine does not tell its queue, so the memory must tell whose call this is.
        let (bytes, count) = (element.bytes(), count as i64);
        let region = Region::new(numbers, bytes, [(count.max(1), 1)]);
        let memory = region.span().filter(|_| count > 0).map(|span| onemkl.process.memory(span));
        if !matches!(memory, Some(Ok(Memory::Device | Memory::Both))) {
            return Ok(None);
        }
        let given = std::slice::from_raw_parts(ptr::with_exposed_provenance::<u8>(distribution), 3 * bytes);
        let [shape, displacement, scale] = [0, 1, 2].map(|index| element.read(&given[index * bytes..])[0]);
        let (single, double) = ([1_f32, 0.0, 1.0], [1_f64, 0.0, 1.0]);
        let exponential = if element == Element::Float { address(&single) } else { address(&double) };
        original.call([result, exponential, engine, count as usize, numbers, dependencies]);
        let raise = |stream: &dyn Stream| {
            let (mut mirror, regions) = (Mirror::of(Some(&region))?, std::slice::from_ref(&region));
            mirror.download(stream, regions)?;
            for number in mirror.bytes().chunks_exact_mut(bytes) {
                element.write(
                    [displacement + scale * element.read(number)[0].abs().powf(shape.recip()), 0.0],
                    number,
                );
            }
            mirror.upload(stream, regions)
        };
        let finish =
            || onemkl.process.run_now(numbers, &raise).map_err(|failure| Exception::Failed(failure.message));
        onemkl.sycl.after(result, finish).map(|()| Some(result))
    }
}
