//! Vector operations: arithmetic in each lane, exchanges between lanes, and matrix products.

mod compare;
mod cross_lane;
mod extremes;
mod float;
mod float8;
mod integer;
mod lanewise;
mod math;
mod matrix;
mod operation;
mod packed;
mod pipeline;
mod rounding;
mod wmma;

pub use self::matrix::action as matrix;
use self::pipeline::Pipeline;
use super::action::Action;
use crate::instruction::{PackedOperands, VectorOperands};
use crate::target::Target;

pub fn action(target: &Target, name: &str, operands: &VectorOperands) -> Option<Action> {
    cross_lane::action(name, operands)
        .or_else(|| Some(Action::Compute(lanewise::pipeline(target, name, operands)?.handler())))
}

pub fn uniform(target: &Target, name: &str, operands: &VectorOperands) -> Option<Action> {
    let handler = lanewise::pipeline(target, name, operands)?.once_for_wave(operands.scalar_destination)?;
    Some(Action::Compute(handler))
}

pub fn dual(target: &Target, parts: &[(&str, VectorOperands); 2]) -> Option<Action> {
    let [first, second] = parts.each_ref().map(|(name, operands)| lanewise::pipeline(target, name, operands));
    Some(Pipeline::together(first?, second?))
}

pub fn packed(target: &Target, name: &str, operands: &PackedOperands) -> Option<Action> {
    wmma::action(target, name, operands).or_else(|| packed::action(target, name, operands))
}
