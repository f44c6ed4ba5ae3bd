//! Vector instructions that move values without computing in each lane.

use super::operation::op;
use super::pipeline::{Pipeline, Sources};
use super::{Fields, VECTOR, VOP1, start_word};
use crate::WAVE_SIZE;
use crate::decode::{Action, Instruction};
use crate::operand::{Kind, Scalar};
use crate::wave::{ACCUMULATORS, Wave};

/// A move to the row `destination` from the operand `number`, whose registers start at the row `file`.
pub fn move_row(destination: u16, number: u32, file: u16) -> Option<Action> {
    let number = if number >= VECTOR { number + u32::from(file) } else { number };
    let mut sources = Sources::default();
    start_word(&mut sources, (0, 0), number, Kind::Unsigned32, None)?;
    Some(Pipeline::new(op(|value: u32| value), sources, destination).action())
}

fn scalar(fields: &Fields, index: usize) -> Option<Scalar> {
    Scalar::decode(fields.sources[index].number, Kind::Unsigned32, fields.literal)
}

fn vector(fields: &Fields) -> Option<u16> {
    Some(fields.sources[0].number.checked_sub(VECTOR)? as u16)
}

fn read_lane(fields: &Fields, lane: impl Fn(&Wave) -> u32 + Send + Sync + 'static) -> Option<Action> {
    let destination = fields.destination as u8 % 128;
    let Some(register) = vector(fields) else {
        let source = scalar(fields, 0)?;
        return Some(Action::compute(move |wave| wave.set_scalar(destination, source.read(wave))));
    };
    Some(Action::compute(move |wave| {
        wave.set_scalar(destination, wave.row(register)[lane(wave) as usize % WAVE_SIZE]);
    }))
}

fn write_lane(fields: &Fields) -> Option<Action> {
    let (value, lane, destination) = (scalar(fields, 0)?, scalar(fields, 1)?, fields.destination as u16);
    Some(Action::compute(move |wave| {
        let (value, lane) = (value.read(wave), lane.read(wave) as usize % WAVE_SIZE);
        wave.row_mut(destination)[lane] = value;
    }))
}

fn swap(fields: &Fields) -> Option<Action> {
    let (first, second) = (vector(fields)?, fields.destination as u16);
    Some(Action::compute(move |wave| {
        let (old_first, old_second, exec) = (*wave.row(first), *wave.row(second), wave.exec());
        wave.row_mut(first).merge(&old_second, exec);
        wave.row_mut(second).merge(&old_first, exec);
    }))
}

pub(super) fn decode(fields: &Fields) -> Option<Instruction> {
    let (name, action) = match (fields.opcode, fields.opcode.wrapping_sub(VOP1)) {
        (_, 0) => ("v_nop", Some(Action::Nothing)),
        (_, 2) => ("v_readfirstlane_b32", read_lane(fields, |wave| wave.exec().trailing_zeros())),
        (_, 53) => ("v_clrexcp", Some(Action::Nothing)),
        (_, 55) => ("v_screen_partition_4se_b32", None),
        (_, 81) => ("v_swap_b32", swap(fields)),
        (_, 82) => {
            let destination = ACCUMULATORS + fields.destination as u16;
            ("v_accvgpr_mov_b32", move_row(destination, fields.sources[0].number, ACCUMULATORS))
        }
        (487, _) => ("v_mqsad_u32_u8", None),
        (649, _) => (
            "v_readlane_b32",
            scalar(fields, 1).and_then(|lane| read_lane(fields, move |wave| lane.read(wave))),
        ),
        (650, _) => ("v_writelane_b32", write_lane(fields)),
        _ => return None,
    };
    Instruction::new(name, action)
}
