//! Turns exponentially distributed numbers into Weibull's, on the host.

use super::Mirror;
use crate::backend::{Result, Stream};
use crate::element::Element;
use crate::region::Region;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Power {
    pub element: Element,
    pub numbers: usize,
    pub count: i64,
    /// The distribution's shape, displacement and scale, each as the bits of an `f64`.
    pub parameters: [u64; 3],
}

impl Power {
    pub fn region(&self) -> Region {
        Region::new(self.numbers, self.element.bytes(), [(self.count, 1)])
    }

    /// # Safety
    /// The numbers must be the program's to change.
    pub unsafe fn run(&self, stream: &dyn Stream) -> Result {
        let ([shape, displacement, scale], regions) = (self.parameters.map(f64::from_bits), [self.region()]);
        let mut mirror = Mirror::of(regions.first())?;
        // SAFETY: the caller vouches for the numbers, which the mirror spans.
        unsafe {
            mirror.download(stream, &regions)?;
            for number in mirror.bytes().chunks_exact_mut(self.element.bytes()) {
                let raised = self.element.read(number)[0].abs().powf(shape.recip());
                self.element.write([displacement + scale * raised, 0.0], number);
            }
            mirror.upload(stream, &regions)
        }
    }
}
