//! The minima and maxima of IEEE 754-2019. `min_num` ignores any NaN, and `minimum` passes it on.

use super::operation::{Input, Operation, Output, op};
use crate::real::{Half, Real};

/// Both kinds put -0 below +0.
trait Extremes: Input + Output + Copy + 'static {
    fn is_number(self) -> bool;
    fn negated(self) -> Self;
    fn lowest(self, other: Self) -> Self;
}

macro_rules! extremes {
    ($($type:ty),*) => {$(
        impl Extremes for $type {
            #[inline(always)]
            fn is_number(self) -> bool {
                !self.is_nan()
            }

            #[inline(always)]
            fn negated(self) -> Self {
                -self
            }

            #[inline(always)]
            fn lowest(self, other: Self) -> Self {
                if self.is_nan() | other.is_nan() { self + other } else { self.smaller(other) }
            }
        }
    )*};
}

extremes!(f32, f64);

impl Extremes for Half {
    #[inline(always)]
    fn is_number(self) -> bool {
        self.0.is_number()
    }

    #[inline(always)]
    fn negated(self) -> Self {
        Self(-self.0)
    }

    #[inline(always)]
    fn lowest(self, other: Self) -> Self {
        Self(self.0.lowest(other.0))
    }
}

#[inline(always)]
fn minimum<T: Extremes>(a: T, b: T) -> T {
    a.lowest(b)
}

#[inline(always)]
fn maximum<T: Extremes>(a: T, b: T) -> T {
    minimum(a.negated(), b.negated()).negated()
}

#[inline(always)]
fn min_num<T: Extremes>(a: T, b: T) -> T {
    minimum(if a.is_number() { a } else { b }, if b.is_number() { b } else { a })
}

#[inline(always)]
fn max_num<T: Extremes>(a: T, b: T) -> T {
    min_num(a.negated(), b.negated()).negated()
}

#[inline(always)]
fn median<T: Extremes>(a: T, b: T, c: T) -> T {
    let (lower, upper) = (min_num(a, b), max_num(a, b));
    if a.is_number() & b.is_number() & c.is_number() {
        max_num(lower, min_num(upper, c))
    } else {
        min_num(lower, c)
    }
}

fn binary<T: Extremes>(stem: &str) -> Option<Operation> {
    Some(match stem {
        "v_min_num" => op(min_num::<T>),
        "v_max_num" => op(max_num::<T>),
        "v_minimum" => op(minimum::<T>),
        "v_maximum" => op(maximum::<T>),
        _ => return None,
    })
}

fn any<T: Extremes>(stem: &str) -> Option<Operation> {
    Some(match stem {
        "v_min3_num" => op(|a: T, b: T, c: T| min_num(min_num(a, b), c)),
        "v_max3_num" => op(|a: T, b: T, c: T| max_num(max_num(a, b), c)),
        "v_minmax_num" => op(|a: T, b: T, c: T| max_num(min_num(a, b), c)),
        "v_maxmin_num" => op(|a: T, b: T, c: T| min_num(max_num(a, b), c)),
        "v_med3_num" => op(median::<T>),
        "v_minimum3" => op(|a: T, b: T, c: T| minimum(minimum(a, b), c)),
        "v_maximum3" => op(|a: T, b: T, c: T| maximum(maximum(a, b), c)),
        "v_minimummaximum" => op(|a: T, b: T, c: T| maximum(minimum(a, b), c)),
        "v_maximumminimum" => op(|a: T, b: T, c: T| minimum(maximum(a, b), c)),
        _ => return binary::<T>(stem),
    })
}

pub fn operation(name: &str) -> Option<Operation> {
    match name.rsplit_once('_')? {
        (stem, "f16") => any::<Half>(stem),
        (stem, "f32") => any::<f32>(stem),
        (stem, "f64") => binary::<f64>(stem),
        _ => None,
    }
}
