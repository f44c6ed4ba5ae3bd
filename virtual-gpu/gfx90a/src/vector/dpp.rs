//! Data-parallel primitives: an instruction's first source taken from another lane.

use crate::WAVE_SIZE;
use crate::decode::Encoding;
use crate::simd::{Row, lanes_of};

#[derive(Clone, Copy)]
pub struct Dpp {
    control: u16,
    /// Whether a lane with no source reads zero, instead of being left alone.
    reads_zero: bool,
    /// A bit for each group of four lanes in a row of sixteen, and a bit for each row.
    banks: u8,
    rows: u8,
}

impl Dpp {
    pub fn decode(encoding: Encoding) -> Option<Self> {
        let dpp = Self {
            control: encoding.field(40, 9) as u16,
            reads_zero: encoding.flag(51),
            banks: encoding.field(56, 4) as u8,
            rows: encoding.field(60, 4) as u8,
        };
        // Only a reserved control gives no lane a source.
        (0..WAVE_SIZE).any(|lane| dpp.source(lane).is_some()).then_some(dpp)
    }

    fn source(self, lane: usize) -> Option<usize> {
        let (row, column, count) = (lane & !15, lane % 16, usize::from(self.control % 16));
        match self.control {
            0x000..=0x0ff => Some(lane & !3 | usize::from(self.control) >> (lane % 4 * 2) & 3),
            0x101..=0x10f => (column + count < 16).then(|| lane + count),
            0x111..=0x11f => (column >= count).then(|| lane - count),
            0x121..=0x12f => Some(row + (column + 16 - count) % 16),
            0x130 => (lane + 1 < WAVE_SIZE).then(|| lane + 1),
            0x134 => Some((lane + 1) % WAVE_SIZE),
            0x138 => lane.checked_sub(1),
            0x13c => Some((lane + WAVE_SIZE - 1) % WAVE_SIZE),
            0x140 => Some(lane ^ 15),
            0x141 => Some(lane ^ 7),
            0x142 => row.checked_sub(1),
            0x143 => (lane >= 32).then_some(31),
            0x150..=0x15f => Some(row + count),
            _ => None,
        }
    }

    fn active_source(self, lane: usize, exec: u64) -> Option<usize> {
        self.source(lane).filter(|source| exec >> source & 1 != 0)
    }

    #[inline(never)]
    pub fn gather(self, row: &Row, exec: u64) -> Row {
        Row::from_fn(|lane| self.active_source(lane, exec).map_or(0, |source| row[source]))
    }

    #[inline(never)]
    pub fn written_lanes(self, exec: u64) -> u64 {
        let is_enabled = |lane: usize| self.rows >> (lane / 16) & self.banks >> (lane / 4 % 4) & 1 != 0;
        lanes_of(exec)
            .filter(|lane| {
                is_enabled(*lane) && (self.reads_zero || self.active_source(*lane, exec).is_some())
            })
            .fold(0, |mask, lane| mask | 1 << lane)
    }
}
