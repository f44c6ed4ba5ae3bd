//! Connects an operation on one lane's values to an instruction's operands and modifiers.

use super::operation::{Operation, op};
use super::pipeline::{Pipeline, Sources, Step};
use super::{compare, extremes, float, float8, integer};
use crate::instruction::{BitField, Operand, Source, UnusedBits, VectorOperands};
use crate::ops::operand::Kind;
use crate::target::Target;
use crate::wave::VCC;

/// The operation with this name. With `clamp`, one on integers saturates.
pub fn operation(name: &str, clamp: bool) -> Option<Operation> {
    integer::operation(name, clamp)
        .or_else(|| float::operation(name))
        .or_else(|| compare::operation(name))
        .or_else(|| extremes::operation(name))
}

pub fn copy() -> Operation {
    op(|value: u32| value)
}

pub fn pipeline(target: &Target, name: &str, operands: &VectorOperands) -> Option<Pipeline> {
    let operation = operation(name, operands.clamp).or_else(|| float8::operation(target, name))?;
    let mut sources = Sources::default();
    for (index, &kind) in operation.sources.iter().enumerate() {
        // A fourth source has no field.
        let mut source = operands.sources.get(index).copied().unwrap_or(Operand::Scalar(VCC).into());
        if let Some(operand) = source.high_half.filter(|_| kind.is_narrow()) {
            source = Source { operand, field: Some(BitField::half(true)), ..source };
        }
        let words = match kind {
            Kind::Lane => 0,
            Kind::Mask => sources.set_mask(source.operand).map(|()| 0)?,
            _ => 1 + usize::from(kind.is_wide()),
        };
        for position in 0..words {
            let mut word = sources.start((index, position), source.operand, kind)?;
            if index == 0 && operands.dpp.is_some() {
                word = word.then(Step::Dpp);
            }
            let sign = if position + 1 == words { kind.sign_bit() } else { 0 };
            word.extract(source.field, source.sign_extend)
                .sign(sign * u32::from(source.absolute), sign * u32::from(source.negate));
        }
    }

    let is_narrow = operation.result.is_some_and(Kind::is_narrow);
    let high_destination = operands.high_destination.filter(|_| is_narrow && operands.preserves_other_half);
    let mut pipeline = Pipeline::new(operation, sources, high_destination.unwrap_or(operands.destination));
    let preserved = if name.starts_with("v_cvt_sr_") {
        Some(BitField::byte(operands.selectors >> 2))
    } else {
        (is_narrow && operands.preserves_other_half).then(|| BitField::half(high_destination.is_some()))
    };
    pipeline.field = operands.destination_field.or(preserved.map(|field| (field, UnusedBits::Preserve)));
    pipeline.mask_destination = operands.scalar_destination;
    pipeline.writes_exec = name.starts_with("v_cmpx_");
    pipeline.dpp = operands.dpp.clone();
    pipeline.modify(operands.clamp, operands.factor);
    Some(pipeline)
}
