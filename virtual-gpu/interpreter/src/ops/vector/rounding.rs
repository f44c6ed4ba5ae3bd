//! Arithmetic in the rounding modes that the host's instructions do not use, in software.

use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use super::operation::{Exact, HalfSource, Input, Operation, Output, SourceRows, commit};
use crate::lanes::{HALF_LANES, active_halves, lanes_of};
use crate::ops::operand::Kind;
use crate::real;
use crate::wave::Wave;

fn convert<From: FloatConvert<To>, To: Float>(value: From, round: Round) -> To {
    value.convert_r(round, &mut false).value
}

fn from_host<To: Float>(value: f64, round: Round) -> To
where
    Double: FloatConvert<To>,
{
    convert(Double::from_bits(value.to_bits().into()), round)
}

fn to_host(value: impl FloatConvert<Double>) -> f64 {
    f64::from_bits(convert::<_, Double>(value, Round::NearestTiesToEven).to_bits() as u64)
}

fn compute<F: FloatConvert<Double>>(exact: Exact, operands: [f64; 3], round: Round) -> f64
where
    Double: FloatConvert<F>,
{
    let [a, b, c] = operands.map(|operand| from_host::<F>(operand, round));
    to_host(match exact {
        Exact::Add => a.add_r(b, round).value,
        Exact::Subtract => a.sub_r(b, round).value,
        Exact::ReverseSubtract => b.sub_r(a, round).value,
        Exact::Multiply => a.mul_r(b, round).value,
        Exact::MultiplyAdd => a.mul_add_r(b, c, round).value,
        Exact::Convert => a,
        Exact::Scale => a.scalbn_r(operands[1] as i32, round),
    })
}

/// Executes `operation` in the rounding mode that the wave has for its result.
#[cold]
pub fn round_as_directed(
    operation: &Operation,
    exact: Exact,
    wave: &mut Wave,
    rows: &SourceRows,
    destination: u16,
    lanes: u64,
) {
    let (mode, Some(result)) = (wave.mode, operation.result) else { return };
    let round = [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero]
        [mode.rounding(result == Kind::Single) as usize];
    for (half, active) in active_halves(lanes) {
        let results = &mut [[0; HALF_LANES]; 3];
        for lane in lanes_of(active.into()) {
            let mut operands = [0.0; 3];
            for ((operand, kind), rows) in operands.iter_mut().zip(operation.sources).zip(rows) {
                let source = HalfSource::new(wave, *kind, *rows, half, 0);
                *operand = match kind {
                    Kind::Half => real::Half::read(source, lane, mode).0,
                    Kind::Single => f32::read(source, lane, mode).into(),
                    Kind::Double => f64::read(source, lane, mode),
                    Kind::Signed16 => i16::read(source, lane, mode).into(),
                    Kind::Unsigned16 => u16::read(source, lane, mode).into(),
                    Kind::Signed32 => i32::read(source, lane, mode).into(),
                    _ => u32::read(source, lane, mode).into(),
                };
            }
            match result {
                Kind::Half => real::Half(compute::<Half>(exact, operands, round)).write(results, lane, mode),
                Kind::Single => (compute::<Single>(exact, operands, round) as f32).write(results, lane, mode),
                _ => compute::<Double>(exact, operands, round).write(results, lane, mode),
            }
        }
        commit(wave, result, destination, results, (half, active));
    }
}

/// A fused multiply-add whose result is scaled by two to the power of `exponent` before it is rounded.
#[cold]
pub fn scaled_multiply_add(operands: [f64; 3], exponent: i32) -> f64 {
    let [a, b, c] = operands.map(|operand| from_host::<Quad>(operand, Round::NearestTiesToEven));
    to_host(a.mul_add(b, c).value.scalbn(exponent))
}
