//! MFMA: the wave multiplies small matrices that are spread over its lanes.

use super::VECTOR;
use super::real::Half;
use crate::WAVE_SIZE;
use crate::decode::{Action, Encoding, Instruction};
use crate::operand::{Kind, Scalar};
use crate::simd::join;
use crate::wave::{ACCUMULATORS, Wave};

/// The type of the factors' elements.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Element {
    Single,
    Half,
    Brain,
    Byte,
    Double,
}

/// `blocks` independent products of a `size` by `depth` matrix and a `depth` by `size` one.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    depth: usize,
    blocks: usize,
    element: Element,
}

impl Shape {
    /// The lane, and the position in that lane, of element `k` of a row of A or a column of B.
    fn factor(self, block: usize, line: usize, k: usize) -> (usize, usize) {
        let per_lane = self.depth * self.size * self.blocks / WAVE_SIZE;
        (line + self.size * (block + self.blocks * (k / per_lane)), k % per_lane)
    }

    /// The block, row and column of the result's element at `position` in `lane`.
    fn result(self, lane: usize, position: usize) -> (usize, usize, usize) {
        let (column, group, groups) = (lane % self.size, lane / self.size, WAVE_SIZE / self.size);
        match (self.element, self.size) {
            (Element::Double, 4) => (group % 4, group / 4, column),
            (Element::Double, _) => (0, group + groups * position, column),
            // Lanes hold runs of four rows, and the blocks' rows follow each other.
            _ => {
                let row = position % 4 + 4 * (group + groups * (position / 4));
                (row / self.size, row % self.size, column)
            }
        }
    }

    fn read(self, wave: &Wave, register: u16, (lane, position): (usize, usize)) -> f64 {
        let word = |index: usize| wave.row(register + index as u16)[lane];
        let short = || (word(position / 2) >> (position % 2 * 16)) as u16;
        match self.element {
            Element::Single => f32::from_bits(word(0)).into(),
            Element::Half => Half::from_bits(short()).0,
            Element::Brain => f32::from_bits(u32::from(short()) << 16).into(),
            Element::Byte => ((word(0) >> (8 * position)) as i8).into(),
            Element::Double => f64::from_bits(join(word(0), word(1))),
        }
    }

    /// Adds the products of `factors` to the number whose bits are `sum`.
    fn accumulate(self, sum: u64, factors: impl Iterator<Item = (f64, f64)>) -> u64 {
        let single = f32::from_bits(sum as u32);
        match self.element {
            Element::Double => factors.fold(f64::from_bits(sum), |sum, (a, b)| a.mul_add(b, sum)).to_bits(),
            Element::Byte => factors.fold(sum, |sum, (a, b)| sum.wrapping_add_signed((a * b) as i64)),
            Element::Single => {
                factors.fold(single, |sum, (a, b)| (a as f32).mul_add(b as f32, sum)).to_bits().into()
            }
            _ => (factors.fold(f64::from(single), |sum, (a, b)| a * b + sum) as f32).to_bits().into(),
        }
    }
}

enum Addend {
    Registers(u16),
    Constant(Scalar),
}

struct Product {
    shape: Shape,
    factors: [u16; 2],
    addend: Addend,
    destination: u16,
    /// In each group of two to the power of the first blocks, all use A from the block that the second names.
    broadcast: (u32, usize),
    /// How B's lanes are permuted.
    pattern: u32,
}

impl Product {
    fn permuted(&self, lane: usize) -> usize {
        match self.pattern {
            0 => lane,
            1 => lane % 32,
            2 => lane % 32 + 32,
            3 => (lane + 16) % WAVE_SIZE,
            quarter => lane % 16 + 16 * (quarter as usize - 4),
        }
    }

    fn element(&self, wave: &Wave, lane: usize, position: usize, words: usize) -> u64 {
        let Self { shape, factors: [a, b], broadcast: (group_bits, chosen), .. } = *self;
        let (block, row, column) = shape.result(lane, position);
        let a_block = (block >> group_bits << group_bits | chosen & ((1 << group_bits) - 1)) % shape.blocks;
        let factors = (0..shape.depth).map(|k| {
            let (b_lane, b_position) = shape.factor(block, column, k);
            (
                shape.read(wave, a, shape.factor(a_block, row, k)),
                shape.read(wave, b, (self.permuted(b_lane), b_position)),
            )
        });
        let addend = match self.addend {
            Addend::Constant(scalar) => scalar.read_pair(wave),
            Addend::Registers(first) => {
                let word = |index: usize| wave.row(first + (position * words + index) as u16)[lane];
                join(word(0), word(words - 1))
            }
        };
        shape.accumulate(addend, factors)
    }

    /// All lanes take part, whatever EXEC says.
    fn execute(&self, wave: &mut Wave) {
        let words = if self.shape.element == Element::Double { 2 } else { 1 };
        let count = self.shape.size * self.shape.size * self.shape.blocks;
        let results: Vec<u64> =
            (0..count).map(|index| self.element(wave, index % WAVE_SIZE, index / WAVE_SIZE, words)).collect();
        for (position, elements) in results.chunks(WAVE_SIZE).enumerate() {
            for word in 0..words {
                let register = self.destination + (position * words + word) as u16;
                wave.row_mut(register).fill_with(|lane| (elements[lane] >> (32 * word)) as u32);
            }
        }
    }
}

fn product(encoding: Encoding, shape: Shape) -> Option<Action> {
    let file = |bit| if encoding.flag(bit) { ACCUMULATORS } else { 0 };
    let register = |low, bit| Some(encoding.field(low, 9).checked_sub(VECTOR)? as u16 + file(bit));
    let kind = if shape.element == Element::Double { Kind::Double } else { Kind::Single };
    let constant = || Scalar::decode(encoding.field(50, 9), kind, None).map(Addend::Constant);
    let is_double = shape.element == Element::Double;
    let product = Product {
        shape,
        factors: [register(32, 59)?, register(41, 60)?],
        addend: register(50, 15).map(Addend::Registers).or_else(constant)?,
        destination: encoding.field(0, 8) as u16 + file(15),
        broadcast: if is_double { (0, 0) } else { (encoding.field(8, 3), encoding.field(11, 4) as usize) },
        pattern: if is_double { 0 } else { encoding.field(61, 3) },
    };
    Some(Action::compute(move |wave| product.execute(wave)))
}

pub fn decode(encoding: Encoding) -> Option<Instruction> {
    /// The size, the depth for one element in a lane, and the blocks.
    const SHAPES: [(usize, usize, usize); 5] = [(32, 1, 2), (16, 1, 4), (4, 1, 16), (32, 2, 1), (16, 4, 1)];
    let families = [
        ([64, 65, 66, 68, 69], Element::Single, 1, "f32", "f32"),
        ([72, 73, 74, 76, 77], Element::Half, 4, "f32", "f16"),
        ([80, 81, 82, 84, 85], Element::Byte, 4, "i32", "i8"),
        ([99, 100, 101, 102, 103], Element::Brain, 4, "f32", "bf16_1k"),
        ([104, 105, 107, 108, 109], Element::Brain, 2, "f32", "bf16"),
    ];
    let (shape, result, factor) = match encoding.field(16, 7) {
        110 => (Shape { size: 16, depth: 4, blocks: 1, element: Element::Double }, "f64", "f64"),
        111 => (Shape { size: 4, depth: 4, blocks: 4, element: Element::Double }, "f64", "f64"),
        opcode => families.into_iter().find_map(|(opcodes, element, per_lane, result, factor)| {
            let (size, depth, blocks) = SHAPES[opcodes.iter().position(|known| *known == opcode)?];
            Some((Shape { size, depth: depth * per_lane, blocks, element }, result, factor))
        })?,
    };
    let Shape { size, depth, .. } = shape;
    Instruction::new(format!("v_mfma_{result}_{size}x{size}x{depth}{factor}"), product(encoding, shape))
}
