//! Scalar operations: arithmetic on one value for the whole wave, and control flow.

mod arithmetic;
mod control;

use super::action::Action;
use crate::instruction::ScalarOperands;

pub fn action(name: &str, operands: ScalarOperands, next: u64) -> Option<Action> {
    arithmetic::action(name, operands).or_else(|| control::action(name, operands, next))
}
