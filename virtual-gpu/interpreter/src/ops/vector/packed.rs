//! Operations on registers that hold several numbers: two components at once, mixed precision, and dot products.

use super::float8;
use super::integer::mixed_dot_product;
use super::lanewise::{copy, operation};
use super::operation::{Operation, op};
use super::pipeline::{Pipeline, Sources, Step};
use crate::instruction::{BitField, Operand, PackedOperands, PackedSource, UnusedBits};
use crate::ops::action::Action;
use crate::ops::operand::Kind;
use crate::real::Half;
use crate::target::Target;

/// Runs `operation` for the lower component and for the upper. `source` gives each of its sources in each.
fn both_components(
    operands: &PackedOperands,
    operation: Operation,
    source: impl Fn(usize, usize) -> PackedSource,
) -> Option<Action> {
    let is_narrow = operation.result.is_some_and(Kind::is_narrow);
    let [lower, upper] = [0, 1].map(|component: usize| {
        let mut sources = Sources::default();
        for (index, &kind) in operation.sources.iter().enumerate() {
            let PackedSource { operand, selects_high, negate } = source(component, index);
            let high = selects_high[component];
            // Components of 32 bits are the registers of a pair. A constant serves as both.
            let operand = match operand {
                Operand::Vector(register) if high && !is_narrow => Operand::Vector(register + 1),
                Operand::Scalar(register) if high && !is_narrow => Operand::Scalar(register + 1),
                _ => operand,
            };
            sources
                .start((index, 0), operand, kind)?
                .extract((high && is_narrow).then(|| BitField::half(true)), false)
                .sign(0, kind.sign_bit() * u32::from(negate[component]));
        }
        let destination = operands.destination + if is_narrow { 0 } else { component as u16 };
        let mut pipeline = Pipeline::new(operation, sources, destination);
        pipeline.field = is_narrow.then(|| (BitField::half(component == 1), UnusedBits::Preserve));
        pipeline.modify(operands.clamp, None);
        Some(pipeline)
    });
    operands.dpp.is_none().then_some(Pipeline::together(lower?, upper?))
}

/// An operation with one result. `prepare` makes its source `index`.
fn single_result(
    operands: &PackedOperands,
    operation: Operation,
    field: Option<BitField>,
    prepare: impl Fn(usize, PackedSource) -> (Kind, Vec<Step>),
) -> Option<Action> {
    let mut sources = Sources::default();
    for (index, &source) in operands.sources.iter().enumerate() {
        let (kind, steps) = prepare(index, source);
        let dpp = (index == 0 && operands.dpp.is_some()).then_some(Step::Dpp);
        let steps =
            dpp.into_iter().chain(steps).filter(|step| !matches!(step, Step::Sign { clear: 0, flip: 0 }));
        steps.fold(sources.start((index, 0), source.operand, kind)?, |word, step| word.then(step));
    }
    let mut pipeline = Pipeline::new(operation, sources, operands.destination);
    pipeline.modify(operands.clamp, None);
    pipeline.field = field.map(|field| (field, UnusedBits::Preserve));
    pipeline.dpp = operands.dpp.clone();
    Some(Action::Compute(pipeline.handler()))
}

/// Here the upper component's bits say which sources are halves, and which lose their sign.
fn mixed(operands: &PackedOperands, operation: Operation, field: Option<BitField>) -> Option<Action> {
    single_result(operands, operation, field, |_, PackedSource { selects_high, negate, .. }| {
        let [flip, clear] = negate.map(|set| u32::from(set) << 31);
        let half = Step::Extract { field: BitField::half(selects_high[0]), signed: false };
        match selects_high[1] {
            true => (Kind::Half, vec![half, Step::Widen, Step::Sign { clear, flip }]),
            false => (Kind::Single, vec![Step::Sign { clear, flip }]),
        }
    })
}

/// `element` is the type of the factors' elements if they have 16 bits, and otherwise that of a whole register.
fn dot(operands: &PackedOperands, operation: Operation, element: Kind) -> Option<Action> {
    single_result(operands, operation, None, |index, PackedSource { selects_high, negate, .. }| {
        let [lower, upper] = negate.map(|set| u32::from(set && element.is_float()));
        if index == 2 {
            return (Kind::Single, vec![Step::Sign { clear: 0, flip: lower << 31 }]);
        }
        let halves =
            (element.is_narrow() && selects_high != [false, true]).then_some(Step::Halves(selects_high));
        (
            element,
            halves.into_iter().chain([Step::Sign { clear: 0, flip: lower << 15 | upper << 31 }]).collect(),
        )
    })
}

/// Only the addend has modifiers: negation, and in the upper component's bit, absolute value.
fn float8_dot(operands: &PackedOperands, operation: Operation) -> Option<Action> {
    single_result(operands, operation, None, |index, PackedSource { negate, .. }| {
        let [flip, clear] = negate.map(|set| u32::from(set && index == 2) << 31);
        (operation.sources[index], vec![Step::Sign { clear, flip }])
    })
}

pub fn action(target: &Target, name: &str, operands: &PackedOperands) -> Option<Action> {
    let PackedOperands { sources, clamp, .. } = *operands;
    let fused_to_half = || op(|a: f32, b: f32, c: f32| Half(a.mul_add(b, c).into()));
    // In products of mixed signedness, the bits that would negate the factors make them signed.
    let signed = [sources[0].negate[0], sources[1].negate[0]];
    match name {
        // The lower component comes from the first source and the upper from the second.
        "v_pk_mov_b32" => both_components(operands, copy(), |component, _| {
            let source = sources[component];
            PackedSource { selects_high: [source.selects_high[0]; 2], ..source }
        }),
        "v_fma_mix_f32" => mixed(operands, operation("v_fma_f32", false)?, None),
        "v_fma_mixlo_f16" => mixed(operands, fused_to_half(), Some(BitField::half(false))),
        "v_fma_mixhi_f16" => mixed(operands, fused_to_half(), Some(BitField::half(true))),
        "v_dot2_f32_f16" | "v_dot2_f32_bf16" => dot(operands, operation(name, clamp)?, Kind::Half),
        "v_dot2_i32_i16" | "v_dot2_u32_u16" => dot(operands, operation(name, clamp)?, Kind::Unsigned16),
        "v_dot4_i32_iu8" => dot(operands, mixed_dot_product::<8>(signed, clamp), Kind::Unsigned32),
        "v_dot8_i32_iu4" => dot(operands, mixed_dot_product::<4>(signed, clamp), Kind::Unsigned32),
        _ if name.starts_with("v_dot4_f32") => float8_dot(operands, float8::operation(target, name)?),
        _ if name.starts_with("v_dot") => dot(operands, operation(name, clamp)?, Kind::Unsigned32),
        _ => {
            let unpacked = operation(&format!("v_{}", name.strip_prefix("v_pk_")?), clamp)?;
            both_components(operands, unpacked, |_, index| sources[index])
        }
    }
}
