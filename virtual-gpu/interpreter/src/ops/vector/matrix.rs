//! CDNA's matrix instructions, MFMA and SMFMAC: a wave of 64 multiplies small matrices that are spread over its lanes.

use crate::instruction::{MatrixOperands, Operand};
use crate::lanes::{MAX_LANES, join};
use crate::ops::action::Action;
use crate::ops::operand::{Kind, Scalar};
use crate::real::{Float8, Half, from_bfloat};
use crate::target::{Float8Formats, Target};
use crate::wave::Wave;

/// The type of a factor's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Element {
    Double,
    Single,
    /// A single of which only ten bits of the fraction count.
    ReducedSingle,
    Half,
    Bfloat,
    Float8(Float8),
    Integer {
        bits: usize,
        signed: bool,
    },
}

impl Element {
    pub fn named(target: &Target, name: &str) -> Option<Self> {
        let is_ocp = target.float8 == Float8Formats::Ocp;
        Some(match name {
            "f64" => Self::Double,
            "f32" => Self::Single,
            "xf32" => Self::ReducedSingle,
            "f16" => Self::Half,
            "bf16" => Self::Bfloat,
            "fp8" => Self::Float8(Float8::fp8(is_ocp)),
            "bf8" => Self::Float8(Float8::bf8(is_ocp)),
            "i32" => Self::Integer { bits: 32, signed: true },
            "i8" | "iu8" => Self::Integer { bits: 8, signed: true },
            "iu4" => Self::Integer { bits: 4, signed: true },
            _ => return None,
        })
    }

    pub fn bits(self) -> usize {
        match self {
            Self::Double => 64,
            Self::Single | Self::ReducedSingle => 32,
            Self::Half | Self::Bfloat => 16,
            Self::Float8(_) => 8,
            Self::Integer { bits, .. } => bits,
        }
    }

    /// The value of the lowest bits of `bits`.
    pub fn value(self, bits: u64) -> f64 {
        let spare = 64 - self.bits();
        match self {
            Self::Double => f64::from_bits(bits),
            Self::Single => f32::from_bits(bits as u32).into(),
            Self::ReducedSingle => f32::from_bits(bits as u32 & !0x1fff).into(),
            Self::Half => Half::from_bits(bits as u16).0,
            Self::Bfloat => from_bfloat(bits as u16).into(),
            Self::Float8(format) => format.decode(bits as u8).into(),
            Self::Integer { signed: true, .. } => ((bits << spare) as i64 >> spare) as f64,
            Self::Integer { signed: false, .. } => (bits << spare >> spare) as f64,
        }
    }

    /// The element at `position` among those that a lane holds in the registers from `first`.
    pub fn read(self, wave: &Wave, first: u16, lane: usize, position: usize) -> f64 {
        let (register, shift) = (first + (position * self.bits() / 32) as u16, position * self.bits() % 32);
        self.value(join(wave.row(register)[lane], wave.row(register + 1)[lane]) >> shift)
    }
}

/// `blocks` independent products of a `size` by `depth` matrix and a `depth` by `size` one.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    depth: usize,
    blocks: usize,
    factors: [Element; 2],
    result: Element,
    /// Whether A holds only two of every four elements of a row.
    is_sparse: bool,
}

impl Shape {
    /// From a name such as `v_mfma_f32_16x16x4_4b_f16` or `v_smfmac_f32_16x16x64_fp8_bf8`.
    fn named(target: &Target, name: &str) -> Option<Self> {
        let ["v", kind, result, dimensions, ref rest @ ..] = Vec::from_iter(name.split('_'))[..] else {
            return None;
        };
        let [size, _, depth] = Vec::from_iter(dimensions.split('x'))[..] else { return None };
        let blocks = rest.first()?.strip_suffix('b').and_then(|blocks| blocks.parse().ok());
        let types = &rest[usize::from(blocks.is_some())..];
        Some(Self {
            size: size.parse().ok()?,
            depth: depth.parse().ok()?,
            blocks: blocks.unwrap_or(1),
            factors: [Element::named(target, types.first()?)?, Element::named(target, types.last()?)?],
            result: Element::named(target, result)?,
            is_sparse: kind == "smfmac",
        })
    }

    /// How many elements of a row of A, or of a column of B, lie in one lane.
    fn per_lane(self) -> usize {
        self.depth * self.size * self.blocks / MAX_LANES
    }

    /// Lays a factor out by block, then by row of A or column of B. `element` reads a position of a lane.
    fn unpack(self, element: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let (lines, per_lane) = (self.size * self.blocks, self.per_lane());
        let mut elements = vec![0.0; lines * self.depth];
        for lane in 0..MAX_LANES {
            let start = lane % lines * self.depth + lane / lines * per_lane;
            (0..per_lane).for_each(|position| elements[start + position] = element(lane, position));
        }
        elements
    }

    /// The block, row and column of the result's element at `position` in `lane`.
    fn place_of_result(self, lane: usize, position: usize) -> (usize, usize, usize) {
        let (column, group, groups) = (lane % self.size, lane / self.size, MAX_LANES / self.size);
        match (self.result, self.size) {
            (Element::Double, 4) => (group % 4, group / 4, column),
            (Element::Double, _) => (0, group + groups * position, column),
            // Lanes hold runs of four rows, and the blocks' rows follow each other.
            _ => {
                let row = position % 4 + 4 * (group + groups * (position / 4));
                (row / self.size, row % self.size, column)
            }
        }
    }

    /// The bits of `addend` plus the product of a row and a column.
    fn accumulate(self, addend: f64, row: &[f64], column: &[f64]) -> u64 {
        let pairs = row.iter().zip(column);
        match self.factors[0] {
            Element::Double => pairs.fold(addend, |sum, (a, b)| a.mul_add(*b, sum)).to_bits(),
            Element::Integer { .. } => pairs.fold(addend, |sum, (a, b)| a * b + sum) as i64 as u64,
            Element::Single => {
                pairs.fold(addend as f32, |sum, (a, b)| (*a as f32).mul_add(*b as f32, sum)).to_bits().into()
            }
            _ => (pairs.fold(addend, |sum, (a, b)| a * b + sum) as f32).to_bits().into(),
        }
    }
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Addend {
    Registers(u16),
    Constant(Scalar),
}

impl Addend {
    pub fn new(operand: Operand, element: Element) -> Option<Self> {
        let kind = match element {
            Element::Double => Kind::Double,
            Element::Half => Kind::Half,
            _ => Kind::Single,
        };
        match operand {
            Operand::Vector(first) => Some(Self::Registers(first)),
            _ => Scalar::new(operand, kind).map(Self::Constant),
        }
    }

    pub fn read(self, wave: &Wave, element: Element, lane: usize, position: usize) -> f64 {
        match self {
            Self::Registers(first) => element.read(wave, first, lane, position),
            // An inline constant has the bits of a single, whose upper half is the bfloat.
            Self::Constant(scalar) if element == Element::Bfloat => {
                element.value(scalar.read_pair(wave) >> 16)
            }
            Self::Constant(scalar) => element.value(scalar.read_pair(wave)),
        }
    }
}

struct Product {
    shape: Shape,
    operands: MatrixOperands,
    addend: Addend,
    /// For a sparse product, the register with two bits for each element of A: its place in its group of four.
    indices: Option<u16>,
}

impl Product {
    fn sign(&self, operand: usize) -> f64 {
        if self.operands.negate[operand] { -1.0 } else { 1.0 }
    }

    fn element_of_a(&self, wave: &Wave, lane: usize, position: usize) -> f64 {
        let MatrixOperands { factors: [a, _], broadcast_bits, broadcast_block, .. } = self.operands;
        let stored = |position| self.shape.factors[0].read(wave, a, lane, position);
        let Some(indices) = self.indices else { return stored(position) * self.sign(0) };
        // The register has room for the indices of several instructions, and the broadcast field picks among them.
        let per_lane = self.shape.per_lane();
        let set = if broadcast_bits == 0 { broadcast_block % (32 / per_lane) } else { 0 };
        let index = |stored: usize| wave.row(indices)[lane] as usize >> (set * per_lane + 2 * stored) & 3;
        let pair = position / 4 * 2;
        (pair..pair + 2).filter(|stored| index(*stored) == position % 4).map(stored).sum()
    }

    fn element_of_b(&self, wave: &Wave, lane: usize, position: usize) -> f64 {
        let lane = match self.operands.lane_pattern {
            0 => lane,
            1 => lane % 32,
            2 => lane % 32 + 32,
            3 => (lane + 16) % MAX_LANES,
            quarter => lane % 16 + 16 * (quarter as usize - 4),
        };
        self.shape.factors[1].read(wave, self.operands.factors[1], lane, position) * self.sign(1)
    }

    /// All lanes take part, whatever EXEC says.
    fn execute(&self, wave: &mut Wave) {
        let Self { shape, addend, .. } = *self;
        let MatrixOperands { destination, broadcast_bits: bits, broadcast_block, .. } = self.operands;
        let a = shape.unpack(|lane, position| self.element_of_a(wave, lane, position));
        let b = shape.unpack(|lane, position| self.element_of_b(wave, lane, position));
        let line = |block: usize, line: usize| {
            let start = (block * shape.size + line) * shape.depth;
            start..start + shape.depth
        };
        let element = |index: usize| {
            let (lane, position) = (index % MAX_LANES, index / MAX_LANES);
            let (block, row, column) = shape.place_of_result(lane, position);
            let a_block = (block >> bits << bits | broadcast_block & ((1 << bits) - 1)) % shape.blocks;
            let addend = addend.read(wave, shape.result, lane, position) * self.sign(2);
            shape.accumulate(addend, &a[line(a_block, row)], &b[line(block, column)])
        };
        let results = Vec::from_iter((0..shape.size * shape.size * shape.blocks).map(element));
        let words = shape.result.bits() / 32;
        for (position, elements) in results.chunks(MAX_LANES).enumerate() {
            for word in 0..words {
                let row = wave.row_mut(destination + (position * words + word) as u16);
                row.fill_lanes(u64::MAX, |lane| (elements[lane] >> (32 * word)) as u32);
            }
        }
    }
}

pub fn action(target: &Target, name: &str, operands: MatrixOperands) -> Option<Action> {
    let shape = Shape::named(target, name)?;
    let (addend, indices) = match operands.addend {
        Operand::Vector(indices) if shape.is_sparse => {
            (Addend::Registers(operands.destination), Some(indices))
        }
        _ if shape.is_sparse => return None,
        addend => (Addend::new(addend, shape.result)?, None),
    };
    let product = Product { shape, operands, addend, indices };
    Some(Action::compute(move |wave| product.execute(wave)))
}
