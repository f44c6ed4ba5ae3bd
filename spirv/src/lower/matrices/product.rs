//! The product of two matrices, added to a third.

use std::collections::HashMap;

use super::cores::{Cores, MatrixInstruction, TILE};
use super::layout::{Layout, column, place, row};
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::{F32, F64, I8, I16, I32, Type};
use crate::ir::{Binary, Cast, Flags, Value};
use crate::lower::builder::Builder;
use crate::module::{MatrixType, MatrixUse};

// The instruction's flags, for A, B, the addend and the result in turn.
const SIGNED: [u32; 4] = [1, 2, 4, 8];
const BFLOAT16: [u32; 4] = [0x40, 0x40, 0x80, 0x100];
const SATURATES: u32 = 0x10;

/// A matrix, with what the instruction says of its integers.
struct Operand<'a> {
    matrix: &'a MatrixType,
    fragment: Value,
    is_signed: bool,
    is_float: bool,
}

impl Builder<'_, '_> {
    pub(super) fn multiply_add(&mut self, result: &MatrixType, mut operands: Instruction) -> Result<Value> {
        let mut next = || self.matrix_operand(&mut operands);
        let given = [next()?, next()?, next()?, (result, Value::none())];
        let flags = operands.mask();
        let [a, b, c, d] = std::array::from_fn(|index| {
            let (matrix, fragment) = given[index].clone();
            let is_float =
                matrix.component.is_float() || matrix.component == I16 && flags & BFLOAT16[index] != 0;
            Operand { matrix, fragment, is_signed: flags & SIGNED[index] != 0, is_float }
        });
        let (rows, columns, depth) = (result.rows, result.columns, a.matrix.columns);
        let sum = (MatrixUse::Accumulator, rows, columns);
        let shapes =
            [&a, &b, &c, &d].map(|Operand { matrix, .. }| (matrix.role, matrix.rows, matrix.columns));
        if shapes != [(MatrixUse::A, rows, depth), (MatrixUse::B, depth, columns), sum, sum] {
            return Err(malformed!("the matrices of a product do not fit together"));
        }
        if flags & SATURATES != 0 || [&a, &b, &c].iter().any(|operand| operand.is_float != d.is_float) {
            return Err(unsupported!("a joint_matrix product that saturates, or mixes integers and floats"));
        }

        let widest =
            [&a, &b, &c, &d].iter().map(|operand| operand.matrix.component.bits()).fold(32, u32::max);
        let addend = self.widened(&c, &if d.is_float { Type::Float(widest) } else { Type::Int(widest) });
        let sums = match self.on_cores([&a, &b], result, &addend) {
            Some(sums) => sums,
            None => self.in_plain_code([&a, &b], result, &addend),
        };
        let ty = self.unit.fragment_type(result);
        Ok(match &result.component {
            _ if !d.is_float => self.resize(&sums, &ty, false),
            Type::Float(_) => self.cast(Cast::FpTrunc, &sums, &ty),
            _ => {
                let floats = self.cast(Cast::FpTrunc, &sums, &ty.with_scalar(F32));
                let bits = self.float_to_bfloat16(&floats);
                self.cast(Cast::Bitcast, &bits, &ty)
            }
        })
    }

    /// The fragment, in the type that sums are kept in.
    fn widened(&mut self, operand: &Operand, scalar: &Type) -> Value {
        let (fragment, ty) = (&operand.fragment, operand.fragment.ty.with_scalar(scalar.clone()));
        match fragment.ty.scalar() {
            _ if !operand.is_float => self.resize(fragment, &ty, operand.is_signed),
            Type::Float(_) => self.cast(Cast::FpExt, fragment, &ty),
            _ => {
                let bits = self.cast(Cast::Bitcast, fragment, &ty.with_scalar(I16));
                let floats = self.bfloat16_to_float(&bits);
                self.cast(Cast::FpExt, &floats, &ty)
            }
        }
    }

    /// Each lane works out its own elements, and fetches the factors from the lanes that hold them.
    fn in_plain_code(&mut self, factors: [&Operand; 2], result: &MatrixType, addend: &Value) -> Value {
        let (layout, scalar) = (self.unit.layout(result), addend.ty.scalar());
        let sources = factors.map(|factor| (self.unit.layout(factor.matrix), self.widened(factor, scalar)));
        // The place in A or in B of the k-th factor for a place in the result.
        let of_factor =
            |side: usize, own, k| if side == 0 { place(row(own), k) } else { place(k, column(own)) };
        let steps =
            [0, 1].map(|side| Vec::from_iter(layout.lanes.iter().map(|own| of_factor(side, *own, 0))));
        let mut sums = self.components(addend);
        for k in 0..factors[0].matrix.columns {
            let mut fetched = HashMap::new();
            for (position, sum) in (0..).zip(&mut sums) {
                let [left, right] = [0, 1].map(|side| {
                    let (first, (from, fragment)) =
                        (of_factor(side, layout.place_at(position), k), &sources[side]);
                    let fetch = || self.fetch((from, fragment), first, &steps[side]);
                    fetched.entry((side, first)).or_insert_with(fetch).clone()
                });
                *sum = if scalar.is_float() {
                    self.intrinsic("fma", &left, &[&right, sum])
                } else {
                    let product = self.binary(Binary::Mul, &left, &right);
                    self.binary(Binary::Add, &product, sum)
                };
            }
        }
        self.assemble(&addend.ty, sums)
    }

    /// None if the GPU has no instruction for these shapes and types.
    fn on_cores(&mut self, [a, b]: [&Operand; 2], result: &MatrixType, addend: &Value) -> Option<Value> {
        let (cores, factor) = (self.unit.cores()?, &a.matrix.component);
        let instruction = cores.instruction(factor).filter(|_| *factor == b.matrix.component)?;
        let sum =
            [(I8, I32), (F64, F64)].into_iter().find(|(own, _)| own == factor).map_or(F32, |(_, sum)| sum);
        // MFMA takes every byte to have a sign.
        let has_signs = a.is_float || !instruction.is_mfma() || a.is_signed && b.is_signed;
        Layout::in_tiles(result, cores).filter(|_| has_signs && *addend.ty.scalar() == sum)?;
        let layouts = [Layout::of_factor(a.matrix, cores)?, Layout::of_factor(b.matrix, cores)?];
        let [rows, columns] = [(a, &layouts[0]), (b, &layouts[1])]
            .map(|(factor, layout)| self.arguments(factor, layout, (cores, instruction), a.matrix.columns));

        let (tile_type, mut sums) = (sum.vector(TILE * TILE / cores.wave_size), Vec::new());
        let mut addends = self.components(addend).into_iter();
        for (of_a, of_b) in rows.iter().flat_map(|of_a| columns.iter().map(move |of_b| (of_a, of_b))) {
            let mut tile = self.assemble(&tile_type, addends.by_ref().take(tile_type.width() as usize));
            for (left, right) in of_a.iter().zip(of_b) {
                let (zero, [a_signed, b_signed, clamps]) =
                    (Value::i32(0), [a.is_signed, b.is_signed, false].map(Value::bool));
                let arguments: &[&Value] = match instruction.is_mfma() {
                    true => &[left, right, &tile, &zero, &zero, &zero],
                    false if a.is_float => &[left, right, &tile],
                    false => &[&a_signed, left, &b_signed, right, &tile, &clamps],
                };
                let name = format!("llvm.amdgcn.{}", instruction.name);
                tile = self.call_with(Flags::empty(), &tile_type, &name, arguments);
            }
            sums.extend(self.components(&tile));
        }
        Some(self.assemble(&addend.ty, sums))
    }

    /// For each tile of a factor, what each instruction takes of it. A run that is too short is filled with zeros.
    fn arguments(
        &mut self,
        factor: &Operand,
        wanted: &Layout,
        (cores, instruction): (&Cores, &MatrixInstruction),
        depth: u32,
    ) -> Vec<Vec<Value>> {
        let (own, component) = (self.unit.layout(factor.matrix), &factor.matrix.component);
        let elements =
            Vec::from_iter((0..wanted.length).map(|position| {
                self.fetch((&own, &factor.fragment), wanted.place_at(position), &wanted.lanes)
            }));
        let (run, width) = (component.clone().vector(instruction.run), instruction.run);
        let ty = match component {
            Type::Int(8) if instruction.is_mfma() => Type::Int(8 * width),
            Type::Int(8) => I32.vector(width / 4),
            Type::BFloat => I16.vector(width),
            _ if width == 1 => component.clone(),
            _ => run.clone(),
        };
        let mut argument = |part: &[Value]| {
            let filled = part.iter().cloned().chain(std::iter::repeat(Value::zero(component)));
            let whole = self.assemble(&run, filled.take(width as usize));
            self.cast(Cast::Bitcast, &whole, &ty)
        };
        let tiles = elements.chunks((depth / cores.runs) as usize);
        tiles.map(|tile| tile.chunks(width as usize).map(&mut argument).collect()).collect()
    }
}
