//! Comparisons. Each test is the set of relations that make it true, so one loop serves each type.

use super::operation::{Flags, Operation, Unflushed, op};
use crate::real::{Half, power_of_two};

/// A test's position is its set of relations.
const FLOAT_TESTS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
const INTEGER_TESTS: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];

/// The bit for less, equal, greater or unordered.
#[inline(always)]
fn relate<T: PartialOrd>(a: T, b: T) -> Flags {
    let above = if a > b { 4 } else { 8 };
    let not_below = if a == b { 2 } else { above };
    Flags(if a < b { 1 } else { not_below })
}

/// The bit for `value`'s class: two for NaNs, then from negative infinity up to positive infinity.
#[inline(always)]
fn class(value: f64, is_quiet: bool, smallest_normal: f64) -> u32 {
    let magnitude = value.abs();
    let rank = u32::from(magnitude > 0.0)
        + u32::from(magnitude >= smallest_normal)
        + u32::from(magnitude > f64::MAX);
    let ordered = if value.is_sign_negative() { 5 - rank } else { 6 + rank };
    1 << if value.is_nan() { u32::from(is_quiet) } else { ordered }
}

#[inline(always)]
fn double_class(value: f64, smallest_normal: f64) -> u32 {
    class(value, value.to_bits() >> 51 & 1 != 0, smallest_normal)
}

/// Whether a float is in one of the classes that the second source gives.
fn class_test(kind: &str) -> Option<Operation> {
    Some(match kind {
        "f16" => op(|a: Unflushed<Half>, classes: u16| {
            Flags(double_class(a.0.0, power_of_two(-14)) & u32::from(classes))
        }),
        "f32" => op(|Unflushed(a): Unflushed<f32>, classes: u32| {
            Flags(class(a.into(), a.to_bits() >> 22 & 1 != 0, f32::MIN_POSITIVE.into()) & classes)
        }),
        "f64" => op(|a: Unflushed<f64>, classes: u32| Flags(double_class(a.0, f64::MIN_POSITIVE) & classes)),
        _ => return None,
    })
}

/// For a name such as `v_cmp_lt_f32` or `v_cmpx_class_f16`.
pub fn operation(name: &str) -> Option<Operation> {
    let (test, kind) = name.strip_prefix("v_cmp_").or(name.strip_prefix("v_cmpx_"))?.split_once('_')?;
    if test == "class" {
        return class_test(kind);
    }
    let tests = if kind.starts_with('f') { &FLOAT_TESTS[..] } else { &INTEGER_TESTS };
    let relations = tests.iter().position(|known| *known == test)? as u32;
    let operation = match kind {
        "f16" => op(relate::<Half>),
        "f32" => op(relate::<f32>),
        "f64" => op(relate::<f64>),
        "i16" => op(relate::<i16>),
        "u16" => op(relate::<u16>),
        "i32" => op(relate::<i32>),
        "u32" => op(relate::<u32>),
        "i64" => op(relate::<i64>),
        "u64" => op(relate::<u64>),
        _ => return None,
    };
    Some(Operation { flag: Some(relations), ..operation })
}
