//! VOPC. An opcode's low bits are the set of relations that make it true, so one loop serves each type.

use super::VOP2;
use super::operation::{Flags, Operation, Unflushed, op};
use super::real::{Half, power_of_two};

const FLOAT_TESTS: [&str; 16] =
    ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "tru"];
const INTEGER_TESTS: [&str; 8] = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"];
const FIRST_CLASS: u32 = 16;
const FIRST_FLOAT: u32 = 32;
const FIRST_INTEGER: u32 = 160;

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

pub fn writes_exec(opcode: u32) -> bool {
    opcode < VOP2 && opcode & if opcode < FIRST_FLOAT { 1 } else { 16 } != 0
}

pub fn operation(opcode: u32) -> Option<(String, Operation)> {
    let (test, (suffix, operation), relations) = match opcode {
        FIRST_CLASS..22 => {
            let typed = match (opcode - FIRST_CLASS) / 2 {
                0 => (
                    "f32",
                    op(|Unflushed(a): Unflushed<f32>, classes: u32| {
                        Flags(class(a.into(), a.to_bits() >> 22 & 1 != 0, f32::MIN_POSITIVE.into()) & classes)
                    }),
                ),
                1 => (
                    "f64",
                    op(|a: Unflushed<f64>, classes: u32| {
                        Flags(double_class(a.0, f64::MIN_POSITIVE) & classes)
                    }),
                ),
                _ => (
                    "f16",
                    op(|a: Unflushed<Half>, classes: u32| {
                        Flags(double_class(a.0.0, power_of_two(-14)) & classes)
                    }),
                ),
            };
            ("class", typed, u32::MAX)
        }
        FIRST_FLOAT..128 => {
            let typed = match (opcode - FIRST_FLOAT) / 32 {
                0 => ("f16", op(relate::<Half>)),
                1 => ("f32", op(relate::<f32>)),
                _ => ("f64", op(relate::<f64>)),
            };
            (FLOAT_TESTS[opcode as usize % 16], typed, opcode % 16)
        }
        FIRST_INTEGER..VOP2 => {
            let typed = match ((opcode - FIRST_INTEGER) / 32, opcode & 8 == 0) {
                (0, true) => ("i16", op(relate::<i16>)),
                (0, false) => ("u16", op(relate::<u16>)),
                (1, true) => ("i32", op(relate::<i32>)),
                (1, false) => ("u32", op(relate::<u32>)),
                (_, true) => ("i64", op(relate::<i64>)),
                (_, false) => ("u64", op(relate::<u64>)),
            };
            (INTEGER_TESTS[opcode as usize % 8], typed, opcode % 8)
        }
        _ => return None,
    };
    let name = format!("v_cmp{}_{test}_{suffix}", if writes_exec(opcode) { "x" } else { "" });
    Some((name, Operation { flag: Some(relations), ..operation }))
}
