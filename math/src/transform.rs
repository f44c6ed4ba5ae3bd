//! A discrete Fourier transform, as a committed descriptor defines it.

use std::ops::Range;

use smallvec::SmallVec;

use crate::element::Element;
use crate::region::Region;

/// One number for each dimension, the outermost first.
pub type Dimensions = SmallVec<[i64; 3]>;

/// Where the elements of one side are, counted in that side's own elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    pub offset: i64,
    pub strides: Dimensions,
    /// From one transform of the batch to the next.
    pub distance: i64,
}

/// A transform in one direction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Transform {
    pub is_double: bool,
    /// The forward domain is real, and the backward one has half of the last dimension.
    pub is_real: bool,
    pub is_forward: bool,
    pub is_in_place: bool,
    pub may_destroy_input: bool,
    pub lengths: Dimensions,
    pub batch: i64,
    /// The bits of an `f64`.
    pub scale: u64,
    /// Of the input, and of the output.
    pub layouts: [Layout; 2],
}

pub const INPUT: usize = 0;
pub const OUTPUT: usize = 1;

impl Transform {
    /// Whether this side holds real numbers.
    pub fn is_real_side(&self, side: usize) -> bool {
        self.is_real && self.is_forward == (side == INPUT)
    }

    pub fn element(&self, side: usize) -> Element {
        let complex = if self.is_double { Element::ComplexDouble } else { Element::ComplexFloat };
        if self.is_real_side(side) { complex.real() } else { complex }
    }

    /// The first element of a side, whose array is at `address`.
    pub fn start(&self, side: usize, address: usize) -> usize {
        address.wrapping_add_signed(
            self.layouts[side].offset.wrapping_mul(self.element(side).bytes() as i64) as isize
        )
    }

    /// The span of a side's region, in bytes from its array's address. None if it fits in no address space.
    pub fn extent(&self, side: usize) -> Option<Range<isize>> {
        const MIDDLE: usize = 1 << (usize::BITS - 1);
        let span = self.region(side, MIDDLE).span()?;
        Some(span.start.wrapping_sub(MIDDLE) as isize..span.end.wrapping_sub(MIDDLE) as isize)
    }

    pub fn region(&self, side: usize, address: usize) -> Region {
        let (layout, mut lengths) = (&self.layouts[side], self.lengths.clone());
        if let Some(last) = lengths.last_mut().filter(|_| self.is_real && !self.is_real_side(side)) {
            *last = *last / 2 + 1;
        }
        let axes =
            lengths.into_iter().zip(layout.strides.iter().copied()).chain([(self.batch, layout.distance)]);
        Region::new(self.start(side, address), self.element(side).bytes(), axes)
    }
}
