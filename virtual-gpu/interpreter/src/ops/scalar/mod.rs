//! Scalar operations: arithmetic on one value for the whole wave, and control flow.

mod arithmetic;
mod control;

use super::action::Action;
use crate::instruction::ScalarOperands;
use crate::target::Target;

pub fn action(target: &Target, name: &str, operands: ScalarOperands, next: u64) -> Option<Action> {
    arithmetic::action(name, operands).or_else(|| control::action(target, name, operands, next))
}
