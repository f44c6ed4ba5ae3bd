//! RDNA's matrix instructions, WMMA: a wave multiplies two matrices of 16 by 16.
//!
//! A lane holds a whole row of A and a whole column of B, and each group of 16 lanes holds the same ones.

use super::matrix::{Addend, Element};
use crate::instruction::{Operand, PackedOperands, PackedSource};
use crate::ops::action::Action;
use crate::real::{Half, to_bfloat};
use crate::wave::Wave;

const SIZE: usize = 16;

struct Product {
    /// The first register of A and of B, with the type of their elements.
    factors: [(u16, Element); 2],
    /// Of each factor, for its even elements and for its odd ones.
    signs: [[f64; 2]; 2],
    addend: Addend,
    /// The addend's modifiers: negation, then absolute value.
    modifiers: [bool; 2],
    result: Element,
    /// Where in their registers an addend and a result of 16 bits lie.
    high_half: bool,
    destination: u16,
    clamp: bool,
}

impl Product {
    /// The register's new value, given the old one.
    fn encode(&self, sum: f64, old: u32) -> u32 {
        let shift = if self.high_half { 16 } else { 0 };
        let in_half = |bits: u16| old & !(0xffff << shift) | u32::from(bits) << shift;
        match self.result {
            Element::Half => in_half(Half(sum).to_bits()),
            Element::Bfloat => in_half(to_bfloat(sum as f32)),
            Element::Integer { .. } if self.clamp => sum as i32 as u32,
            Element::Integer { .. } => sum as i64 as u32,
            _ => (sum as f32).to_bits(),
        }
    }

    /// All lanes take part, whatever EXEC says.
    fn execute(&self, wave: &mut Wave) {
        let [a, b]: [[[f64; SIZE]; SIZE]; 2] = [0, 1].map(|factor| {
            let (first, element) = self.factors[factor];
            let value = |lane, k| element.read(wave, first, lane, k) * self.signs[factor][k % 2];
            std::array::from_fn(|lane| std::array::from_fn(|k| value(lane, k)))
        });
        // Each register of the result holds one row for every 16 lanes.
        let rows_per_register = wave.size() / SIZE;
        let place =
            |row: usize, column: usize| (row / rows_per_register, row % rows_per_register * SIZE + column);
        let sum = |row: usize, column: usize| {
            let (register, lane) = place(row, column);
            let position =
                if self.result.bits() == 16 { 2 * register + usize::from(self.high_half) } else { register };
            let addend = self.addend.read(wave, self.result, lane, position);
            let addend = if self.modifiers[1] { addend.abs() } else { addend };
            let addend = if self.modifiers[0] { -addend } else { addend };
            a[row].iter().zip(&b[column]).fold(addend, |sum, (a, b)| a * b + sum)
        };
        let sums: [f64; SIZE * SIZE] = std::array::from_fn(|index| sum(index / SIZE, index % SIZE));
        for (index, sum) in sums.into_iter().enumerate() {
            let (register, lane) = place(index / SIZE, index % SIZE);
            let target = &mut wave.row_mut(self.destination + register as u16)[lane];
            *target = self.encode(sum, *target);
        }
    }
}

/// For a name such as `v_wmma_f32_16x16x16_f16`.
pub fn action(name: &str, operands: &PackedOperands) -> Option<Action> {
    let (result, element) = name.strip_prefix("v_wmma_")?.split_once("_16x16x16_")?;
    let (result, element) = (Element::named(result)?, Element::named(element)?);
    let is_integer = matches!(element, Element::Integer { .. });
    let [a, b, addend] = operands.sources;
    // The bit that would negate an integer factor says whether it is signed.
    let factor = |source: PackedSource| match (source.operand, element) {
        (Operand::Vector(first), Element::Integer { bits, .. }) => {
            Some((first, Element::Integer { bits, signed: source.negate[0] }))
        }
        (Operand::Vector(first), _) => Some((first, element)),
        _ => None,
    };
    let product = Product {
        factors: [factor(a)?, factor(b)?],
        signs: [a, b].map(|source| source.negate.map(|set| if set && !is_integer { -1.0 } else { 1.0 })),
        addend: Addend::new(addend.operand, result)?,
        modifiers: addend.negate.map(|set| set && !is_integer),
        result,
        high_half: addend.selects_high[0],
        destination: operands.destination,
        clamp: operands.clamp,
    };
    Some(Action::compute(move |wave| product.execute(wave)))
}
