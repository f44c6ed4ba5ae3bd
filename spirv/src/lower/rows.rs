//! Reductions and scans within a wave by DPP, which lets an instruction take an operand from another lane of its row
//! of sixteen. That costs no instruction of its own, where a shuffle costs several and a trip through local memory's unit.

use super::builder::Builder;
use super::collectives::Combiner;
use crate::ir::types::I32;
use crate::ir::{Binary, Predicate, Value};
use crate::target::RowLink;

const ROW: u32 = 16;

// DPP's controls, which say where each lane reads.
/// Each lane meets one from the other half of its run of 2, 4, 8 and then 16 lanes.
const OTHER_HALF: [u32; 4] = [0xb1, 0x4e, 0x141, 0x140];
const OWN_LANE: u32 = 0xe4;
/// Plus a distance.
const EARLIER_LANE: u32 = 0x110;
const END_OF_EARLIER_ROW: u32 = 0x142;
const LANE_31: u32 = 0x143;

// The rows that take part.
const ALL_ROWS: u32 = 0b1111;
const ODD_ROWS: u32 = 0b1010;
const UPPER_ROWS: u32 = 0b1100;

impl Builder<'_, '_> {
    /// A lane that has nothing to read, or whose row takes no part, gets `otherwise`.
    fn dpp(&mut self, value: &Value, control: u32, rows: u32, otherwise: Option<&Value>) -> Value {
        let others = otherwise.map(|other| self.words(other));
        let (control, rows, all_banks) = (Value::i32(control), Value::i32(rows), Value::i32(0xf));
        self.each_word(value, |builder, index, word| {
            let other = others.as_ref().map_or(Value::poison(&I32), |others| others[index].clone());
            let arguments = [&other, word, &control, &rows, &all_banks, &Value::bool(others.is_none())];
            builder.call(&I32, "llvm.amdgcn.update.dpp", &arguments)
        })
    }

    /// The same value, which LLVM no longer knows to be uniform where that would mislead it.
    fn in_every_lane(&mut self, value: &Value) -> Value {
        match self.unit.target.llvm_gives_dpp_a_scalar_source() {
            true => self.dpp(value, OWN_LANE, ALL_ROWS, None),
            false => value.clone(),
        }
    }

    /// Reduces each run of `width` lanes, all of which are active. Every lane of its last row gets the result.
    pub fn reduce_rows(&mut self, combiner: Combiner, value: &Value, width: u32) -> Value {
        let mut total = self.in_every_lane(value);
        for step in 0..width.ilog2() as usize {
            let other = match (OTHER_HALF.get(step), self.unit.target.row_link()) {
                (Some(control), _) => self.dpp(&total, *control, ALL_ROWS, None),
                (None, Some(RowLink::ScalarRegister)) => self.read_lane(&total, &Value::i32(ROW - 1)),
                (None, _) => self.dpp(&total, [END_OF_EARLIER_ROW, LANE_31][step - 4], ALL_ROWS, None),
            };
            total = self.combine(combiner, &other, &total);
        }
        total
    }

    /// The same, with the result in every lane. A run of several rows is a wave or a sub-group.
    pub fn reduce_rows_for_all(&mut self, combiner: Combiner, value: &Value, width: u32) -> Value {
        let (total, last) = (self.reduce_rows(combiner, value, width), Value::i32(width - 1));
        match width {
            ..=ROW => total,
            _ if width == self.unit.target.wave_size => self.read_lane(&total, &last),
            _ => self.shuffle(&total, &last),
        }
    }

    /// An inclusive scan within each run of `width` lanes, of which the first are active.
    pub fn scan_rows(&mut self, combiner: Combiner, value: &Value, width: u32, neutral: &Value) -> Value {
        let mut total = self.in_every_lane(value);
        for distance in (0..width.ilog2()).map(|step| 1 << step) {
            let mut earlier = match (distance, self.unit.target.row_link()) {
                (..ROW, _) => self.dpp(&total, EARLIER_LANE + distance, ALL_ROWS, Some(neutral)),
                (_, Some(RowLink::ScalarRegister)) => {
                    let end = self.read_lane(&total, &Value::i32(ROW - 1));
                    self.dpp(&end, OWN_LANE, ODD_ROWS, Some(neutral))
                }
                (ROW, _) => self.dpp(&total, END_OF_EARLIER_ROW, ODD_ROWS, Some(neutral)),
                _ => self.dpp(&total, LANE_31, UPPER_ROWS, Some(neutral)),
            };
            if width < ROW {
                let lane = self.wave_lane();
                let place = self.with_constant(Binary::URem, &lane, width.into());
                let has_earlier = self.compare(Predicate::Uge, &place, &Value::i32(distance));
                earlier = self.select(&has_earlier, &earlier, neutral);
            }
            total = self.combine(combiner, &earlier, &total);
        }
        total
    }
}
