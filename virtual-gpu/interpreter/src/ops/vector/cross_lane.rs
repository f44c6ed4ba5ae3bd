//! Vector operations that move values between lanes or registers, without computing.

use super::pipeline::{gather, written_lanes};
use crate::instruction::{Dpp, Operand, VectorOperands};
use crate::lanes::{Row, join, lanes_of};
use crate::ops::action::Action;
use crate::ops::operand::{Kind, Scalar};
use crate::wave::{ACCUMULATORS, M0, Wave};

fn scalar(operands: &VectorOperands, index: usize) -> Option<Scalar> {
    Scalar::new(operands.sources[index].operand, Kind::Unsigned32)
}

fn vector(operands: &VectorOperands) -> Option<u16> {
    if let Operand::Vector(register) = operands.sources[0].operand { Some(register) } else { None }
}

fn read_lane(
    operands: &VectorOperands,
    lane: impl Fn(&Wave) -> usize + Send + Sync + 'static,
) -> Option<Action> {
    let destination = operands.scalar_destination;
    let Some(register) = vector(operands) else {
        let source = scalar(operands, 0)?;
        return Some(Action::compute(move |wave| wave.set_scalar(destination, source.read(wave))));
    };
    Some(Action::compute(move |wave| {
        wave.set_scalar(destination, wave.row(register)[lane(wave) % wave.size()])
    }))
}

fn write_lane(operands: &VectorOperands) -> Option<Action> {
    let (value, lane, destination) = (scalar(operands, 0)?, scalar(operands, 1)?, operands.destination);
    Some(Action::compute(move |wave| {
        let (value, lane) = (value.read(wave), lane.read(wave) as usize % wave.size());
        wave.row_mut(destination)[lane] = value;
    }))
}

/// Gives the offsets of the source's and the destination's register from M0.
type Offsets = fn(u32) -> [u32; 2];
const TWO_OFFSETS: Offsets = |m0| [m0 & 0x3ff, m0 >> 16 & 0x3ff];

/// A register at an offset from another, if it exists.
fn relative(register: u16, offset: u32) -> Option<u16> {
    u16::try_from(offset).ok()?.checked_add(register).filter(|register| *register < ACCUMULATORS)
}

/// Past the last register, a read gets `v0` and a write is dropped.
fn relative_move(operands: &VectorOperands, offsets: Offsets, swaps: bool) -> Option<Action> {
    let source = vector(operands).map(Ok).or_else(|| scalar(operands, 0).filter(|_| !swaps).map(Err))?;
    let destination = operands.destination;
    operands.dpp.is_none().then(|| {
        Action::compute(move |wave| {
            let ([from, to], exec) = (offsets(wave.scalar(M0)), wave.exec());
            let Some(destination) = relative(destination, to) else { return };
            let source = source.map(|register| relative(register, from).unwrap_or(0));
            let value =
                source.map_or_else(|scalar| Row::splat(scalar.read(wave)), |register| *wave.row(register));
            if let (true, Ok(source)) = (swaps, source) {
                let old = *wave.row(destination);
                wave.row_mut(source).merge(&old, exec);
            }
            wave.row_mut(destination).merge(&value, exec);
        })
    })
}

/// Each lane of a row of sixteen picks a lane of that row, or with `other_row` 16, of the one beside it.
fn permute_rows(
    operands: &VectorOperands,
    other_row: u8,
    pick: impl Fn(&Wave, usize) -> u8 + Send + Sync + 'static,
) -> Option<Action> {
    let (source, destination, flags) = (vector(operands)?, operands.destination, operands.selectors);
    Some(Action::compute(move |wave| {
        let choice = |lane: usize| Some((lane as u8 & !15 ^ other_row) | pick(wave, lane) & 15);
        let dpp = Dpp {
            sources: std::array::from_fn(choice),
            enabled: u64::MAX,
            reads_inactive: flags & 1 != 0,
            reads_zero: flags & 2 != 0,
        };
        let (gathered, lanes) = (gather(&dpp, wave, source), written_lanes(&dpp, wave.exec()));
        wave.row_mut(destination).merge(&gathered, lanes);
    }))
}

/// Two scalar sources have four bits for each lane of a row.
fn permute_rows_alike(operands: &VectorOperands, other_row: u8) -> Option<Action> {
    let (low, high) = (scalar(operands, 1)?, scalar(operands, 2)?);
    permute_rows(operands, other_row, move |wave, lane| {
        (join(low.read(wave), high.read(wave)) >> (lane % 16 * 4)) as u8
    })
}

/// Each lane has its pick in the second source.
fn permute_rows_by_lane(operands: &VectorOperands, other_row: u8) -> Option<Action> {
    let Operand::Vector(picks) = operands.sources[1].operand else { return None };
    permute_rows(operands, other_row, move |wave, lane| wave.row(picks)[lane] as u8)
}

fn swap_shorts(operands: &VectorOperands) -> Option<Action> {
    let source = match operands.sources[0].high_half {
        Some(Operand::Vector(register)) => (register, 16),
        _ => (vector(operands)?, 0),
    };
    let destination = operands.high_destination.map_or((operands.destination, 0), |register| (register, 16));
    Some(Action::compute(move |wave| {
        for lane in lanes_of(wave.exec()) {
            let [a, b] = [source, destination].map(|(register, shift)| wave.row(register)[lane] >> shift);
            for (register, shift) in [source, destination] {
                wave.row_mut(register)[lane] ^= ((a ^ b) & 0xffff) << shift;
            }
        }
    }))
}

/// Does nothing in a wave of 32.
fn swap_halves(operands: &VectorOperands) -> Option<Action> {
    let (source, destination) = (vector(operands)?, operands.destination);
    Some(Action::compute(move |wave| {
        let (mut swapped, lanes) = (*wave.row(source), if wave.size() == 64 { wave.exec() } else { 0 });
        swapped.rotate_left(32);
        wave.row_mut(destination).merge(&swapped, lanes);
    }))
}

pub fn action(name: &str, operands: &VectorOperands) -> Option<Action> {
    match name {
        "v_readfirstlane_b32" => read_lane(operands, Wave::first_active_lane),
        "v_readlane_b32" => {
            let lane = scalar(operands, 1)?;
            read_lane(operands, move |wave| lane.read(wave) as usize)
        }
        "v_writelane_b32" => write_lane(operands),
        "v_permlane16_b32" => permute_rows_alike(operands, 0),
        "v_permlanex16_b32" => permute_rows_alike(operands, 16),
        "v_permlane16_var_b32" => permute_rows_by_lane(operands, 0),
        "v_permlanex16_var_b32" => permute_rows_by_lane(operands, 16),
        "v_permlane64_b32" => swap_halves(operands),
        "v_movrels_b32" => relative_move(operands, |m0| [m0, 0], false),
        "v_movreld_b32" => relative_move(operands, |m0| [0, m0], false),
        "v_movrelsd_b32" => relative_move(operands, |m0| [m0; 2], false),
        "v_movrelsd_2_b32" => relative_move(operands, TWO_OFFSETS, false),
        "v_swap_b32" => relative_move(operands, |_| [0; 2], true),
        "v_swap_b16" => swap_shorts(operands),
        "v_swaprel_b32" => relative_move(operands, TWO_OFFSETS, true),
        _ => None,
    }
}
