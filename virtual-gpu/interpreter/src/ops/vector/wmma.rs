//! RDNA's matrix instructions, WMMA and the sparse SWMMAC: a wave multiplies two matrices into one of 16 by 16.
//!
//! Lane `i` of each group of 16 lanes holds elements of row `i` of A, and of column `i` of B and of the result.

use super::matrix::{Addend, Element};
use crate::instruction::{Operand, PackedOperands, PackedSource};
use crate::ops::action::Action;
use crate::real::{Half, to_bfloat};
use crate::target::Target;
use crate::wave::Wave;

const SIZE: usize = 16;
/// The most elements in a row of A.
const MAX_DEPTH: usize = 64;

/// How the elements of one row or column are shared among the groups of lanes.
#[derive(Clone, Copy)]
enum Layout {
    /// Each group holds them all.
    Repeated,
    /// The groups take one in turn, each into a register of its own. One of 16 bits lies in this half.
    Interleaved { half: usize },
    /// Two groups take `run` of the `length` elements in turn. In a wave of 64, they pass the upper half of their
    /// registers on to the other two.
    Runs { run: usize, length: usize },
}

/// One of the matrices.
#[derive(Clone, Copy)]
struct Matrix {
    first_register: u16,
    element: Element,
    layout: Layout,
}

impl Matrix {
    /// How many elements of a row or column one lane holds, where they lie in runs.
    fn per_lane(self, wave: &Wave, length: usize) -> usize {
        let is_split = !wave.is_wave32 && length / 2 * self.element.bits() > 32;
        length / if is_split { 4 } else { 2 }
    }

    /// The lane that holds element `index` of a row or column, and its position among that lane's elements.
    fn place(self, wave: &Wave, line: usize, index: usize) -> (usize, usize) {
        let (group, position) = match self.layout {
            Layout::Repeated => (0, index),
            Layout::Interleaved { half } => {
                let groups = wave.size() / SIZE;
                (
                    index % groups,
                    if self.element.bits() == 16 { index / groups * 2 + half } else { index / groups },
                )
            }
            Layout::Runs { run, length } => {
                let (position, per_lane) =
                    (index / (2 * run) * run + index % run, self.per_lane(wave, length));
                (index / run % 2 + 2 * (position / per_lane), position % per_lane)
            }
        };
        (group * SIZE + line, position)
    }

    fn write(self, wave: &mut Wave, (lane, position): (usize, usize), bits: u32) {
        let (width, low) = (self.element.bits(), position * self.element.bits());
        let mask = u32::MAX >> (32 - width) << (low % 32);
        let target = &mut wave.row_mut(self.first_register + (low / 32) as u16)[lane];
        *target = *target & !mask | bits << (low % 32) & mask;
    }
}

/// Says where the two elements that a sparse A has in each group of four belong, with two bits for each.
#[derive(Clone, Copy)]
struct Indices {
    register: u16,
    /// The register may have room for the indices of several instructions, and this picks among them.
    set: usize,
}

struct Product {
    factors: [Matrix; 2],
    /// Of each factor, for its even elements and for its odd ones.
    signs: [[f64; 2]; 2],
    /// How many elements a column of B has.
    depth: usize,
    indices: Option<Indices>,
    addend: Addend,
    /// The addend's modifiers: negation, then absolute value.
    modifiers: [bool; 2],
    result: Matrix,
    clamp: bool,
}

impl Product {
    fn encode(&self, sum: f64) -> u32 {
        match self.result.element {
            Element::Half => Half(sum).to_bits().into(),
            Element::Bfloat => to_bfloat(sum as f32).into(),
            Element::Integer { .. } if self.clamp => sum as i32 as u32,
            Element::Integer { .. } => sum as i64 as u32,
            _ => (sum as f32).to_bits(),
        }
    }

    /// A row of A, without the zeros that a sparse one leaves out, or a column of B.
    fn line(&self, wave: &Wave, factor: usize, line: usize) -> [f64; MAX_DEPTH] {
        let (matrix, mut values) = (self.factors[factor], [0.0; MAX_DEPTH]);
        for (index, value) in
            values[..if factor == 0 { self.stored() } else { self.depth }].iter_mut().enumerate()
        {
            let (lane, position) = matrix.place(wave, line, index);
            *value = matrix.element.read(wave, matrix.first_register, lane, position)
                * self.signs[factor][index % 2];
        }
        values
    }

    /// How many elements of a row of A are in registers.
    fn stored(&self) -> usize {
        if self.indices.is_some() { self.depth / 2 } else { self.depth }
    }

    /// The column of A that holds the element `stored` of a row.
    fn column_of(&self, wave: &Wave, row: usize, stored: usize) -> usize {
        let (Some(Indices { register, set }), a) = (self.indices, self.factors[0]) else { return stored };
        let (lane, position) = a.place(wave, row, stored);
        let low = 2 * (set * a.per_lane(wave, self.stored()) + position) % 32;
        stored / 2 * 4 + (wave.row(register)[lane] >> low & 3) as usize
    }

    /// All lanes take part, whatever EXEC says.
    fn execute(&self, wave: &mut Wave) {
        let b: [_; SIZE] = std::array::from_fn(|column| self.line(wave, 1, column));
        let sums: [[f64; SIZE]; SIZE] = std::array::from_fn(|row| {
            let mut sums: [f64; SIZE] = std::array::from_fn(|column| {
                let (lane, position) = self.result.place(wave, column, row);
                let addend = self.addend.read(wave, self.result.element, lane, position);
                let addend = if self.modifiers[1] { addend.abs() } else { addend };
                if self.modifiers[0] { -addend } else { addend }
            });
            for (stored, a) in self.line(wave, 0, row)[..self.stored()].iter().enumerate() {
                let k = self.column_of(wave, row, stored);
                sums.iter_mut().zip(&b).for_each(|(sum, column)| *sum += a * column[k]);
            }
            sums
        });
        for (row, sums) in sums.into_iter().enumerate() {
            for (column, sum) in sums.into_iter().enumerate() {
                self.result.write(wave, self.result.place(wave, column, row), self.encode(sum));
            }
        }
    }
}

/// For a name such as `v_wmma_f32_16x16x16_f16` or `v_swmmac_f32_16x16x32_fp8_bf8`.
pub fn action(target: &Target, name: &str, operands: &PackedOperands) -> Option<Action> {
    let ["v", kind @ ("wmma" | "swmmac"), result, shape, ref types @ ..] =
        Vec::from_iter(name.split('_'))[..]
    else {
        return None;
    };
    let depth: usize = shape.strip_prefix("16x16x")?.parse().ok()?;
    let (is_sparse, result) = (kind == "swmmac", Element::named(target, result)?);
    let [a, b, c] = operands.sources;
    let register =
        |source: PackedSource| if let Operand::Vector(first) = source.operand { Some(first) } else { None };
    // Of a sparse A, each run has half its elements.
    let factor = |source: PackedSource, name: &str, sparsity: usize| {
        let element = match Element::named(target, name)? {
            // The bit that would negate an integer factor says whether it is signed.
            Element::Integer { bits, .. } => Element::Integer { bits, signed: source.negate[0] },
            element => element,
        };
        let run = depth / if element.bits() == 16 { 4 } else { 2 };
        let layout = match target.repeats_matrix_factors {
            true => Layout::Repeated,
            false => Layout::Runs { run: run / sparsity, length: depth / sparsity },
        };
        Some(Matrix { first_register: register(source)?, element, layout })
    };
    let factors = [factor(a, types.first()?, 1 + usize::from(is_sparse))?, factor(b, types.last()?, 1)?];
    let layout = match target.repeats_matrix_factors {
        true => Layout::Interleaved { half: c.selects_high[0].into() },
        false => Layout::Runs { run: SIZE / 2, length: SIZE },
    };
    let set = usize::from(a.selects_high[0]) + 2 * usize::from(b.selects_high[0]);
    let has_signs = factors[0].element.bits() == 16;
    let product = Product {
        factors,
        signs: [a, b].map(|source| source.negate.map(|set| if set && has_signs { -1.0 } else { 1.0 })),
        depth,
        indices: if is_sparse { Some(Indices { register: register(c)?, set }) } else { None },
        addend: if is_sparse {
            Addend::Registers(operands.destination)
        } else {
            Addend::new(c.operand, result)?
        },
        modifiers: c.negate.map(|set| set && !is_sparse && !matches!(result, Element::Integer { .. })),
        result: Matrix { first_register: operands.destination, element: result, layout },
        clamp: operands.clamp,
    };
    Some(Action::compute(move |wave| product.execute(wave)))
}
