//! Cooperative matrices, which are SYCL's `joint_matrix`.
//!
//! A matrix is spread over a sub-group. The part that one work-item holds is its fragment, which is a vector. `layout`
//! says which elements those are, `cells` keeps them in variables, `transfer` loads and stores them, and `product`
//! multiplies them, with the instructions in `cores` where it can.

mod cells;
mod cores;
mod layout;
mod product;
mod transfer;

use spirv::Op;

use self::layout::{column, row};
use super::builder::Builder;
use crate::binary::{Id, Instruction};
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::{F32, I32, Type};
use crate::ir::{Binary, Cast, Predicate, Value};
use crate::module::{MatrixType, MatrixUse};
use crate::support;

// Of `SPV_INTEL_joint_matrix`, which the published grammar lacks.
const GET_ELEMENT_COORDINATES: u32 = 6440;
const PREFETCH: u32 = 6449;

impl<'m> Builder<'_, 'm> {
    /// Notes which results in a function's body are matrices.
    pub fn find_matrices(&mut self, body: &[Instruction]) {
        let types = &self.unit.module.matrices;
        if types.is_empty() {
            return;
        }
        let has_result = |found: &&Instruction| matches!(found.op(), Some(op) if op == Op::FunctionParameter || support::has_result(op));
        self.matrices.extend(body.iter().filter(has_result).copied().filter_map(|mut operands| {
            let matrix = types.get(&operands.id().ok()?)?;
            Some((operands.id().ok()?, matrix))
        }));
        self.unit.has_matrices |= !self.matrices.is_empty();
    }

    /// The type of a value that is a matrix, or that type itself.
    pub fn matrix_type(&self, id: Id) -> Option<&'m MatrixType> {
        let module = self.unit.module;
        let declared = || module.matrices.get(&module.constant_type_id(id).unwrap_or(id));
        self.matrices.get(&id).copied().or_else(declared)
    }

    fn next_matrix_type(&self, operands: &mut Instruction) -> Result<&'m MatrixType> {
        let id = operands.id()?;
        self.matrix_type(id).ok_or_else(|| malformed!("%{id} is no matrix"))
    }

    fn matrix_operand(&mut self, operands: &mut Instruction) -> Result<(&'m MatrixType, Value)> {
        let (matrix, fragment) = (self.next_matrix_type(&mut operands.clone())?, self.operand(operands)?);
        if fragment.ty != self.unit.fragment_type(matrix) {
            return Err(malformed!("a {} is no matrix", fragment.ty));
        }
        Ok((matrix, fragment))
    }

    /// The kernel depends on where this matrix's elements lie.
    fn visit(&mut self, matrix: &MatrixType) {
        if matrix.role != MatrixUse::Accumulator {
            self.unit.visited_matrices.insert(matrix.clone());
        }
    }

    /// Lowers an instruction whose result is a matrix, with fragments of the type `ty`.
    pub fn make_matrix(
        &mut self,
        op: Op,
        matrix: &MatrixType,
        ty: &Type,
        mut operands: Instruction,
    ) -> Result<Value> {
        match op {
            Op::CooperativeMatrixLoadKHR => self.matrix_load(matrix, operands),
            Op::CooperativeMatrixMulAddKHR => self.multiply_add(matrix, operands),
            Op::CompositeConstruct => {
                let mut filling = self.operand(&mut operands)?;
                // icpx wraps a half or a bfloat16 in its class, and passes that by its address.
                if filling.ty.is_pointer() {
                    filling = self.load(&matrix.component, &filling);
                }
                Ok(self.splat(&filling, ty))
            }
            Op::Load => {
                let cell = self.address(&mut operands)?;
                let fragment = self.fragment_behind(&cell);
                Ok(self.load(ty, &fragment))
            }
            Op::Undef | Op::CopyObject | Op::Select | Op::FunctionCall => self.compute(op, ty, operands),
            _ => Err(unsupported!("Op{op:?} on a joint_matrix")),
        }
    }

    pub fn matrix_query(&mut self, op: Op, ty: &Type, mut operands: Instruction) -> Result<Value> {
        match op {
            // The specification gives it a type, and icpx a value.
            Op::CooperativeMatrixLengthKHR => {
                let matrix = self.next_matrix_type(&mut operands)?;
                self.visit(matrix);
                let layout = self.unit.layout(matrix);
                let [all, fewer] = [0, 1].map(|less| Value::bits(ty, (layout.length - less).into()));
                Ok(match self.has_last_position(&layout) {
                    Some(has_last) => self.select(&has_last, &all, &fewer),
                    None => all,
                })
            }
            Op::RoundFToTF32INTEL => {
                let value = self.operand(&mut operands)?;
                Ok(self.round_to_tf32(&value))
            }
            _ => Err(malformed!("the result of Op{op:?} is no matrix")),
        }
    }

    /// Keeps ten bits of the fraction, rounding to the nearest and then to even.
    fn round_to_tf32(&mut self, value: &Value) -> Value {
        const DROPPED: u64 = 13;
        let bits = self.cast(Cast::Bitcast, value, &value.ty.with_scalar(I32));
        let kept = self.with_constant(Binary::LShr, &bits, DROPPED);
        let is_odd = self.with_constant(Binary::And, &kept, 1);
        let half = self.with_constant(Binary::Add, &is_odd, (1 << (DROPPED - 1)) - 1);
        let raised = self.binary(Binary::Add, &bits, &half);
        let rounded = self.with_constant(Binary::And, &raised, u64::MAX << DROPPED);
        let rounded = self.cast(Cast::Bitcast, &rounded, &value.ty.with_scalar(F32));
        let is_nan = self.compare(Predicate::FUno, value, value);
        self.select(&is_nan, value, &rounded)
    }

    /// Lowers an instruction that the grammar does not know, or refuses it.
    pub fn unpublished_matrix_instruction(&mut self, mut operands: Instruction) -> Result {
        match operands.opcode {
            PREFETCH => Ok(()),
            GET_ELEMENT_COORDINATES => {
                let (ty, id) = (self.unit.ty(operands.id()?)?, operands.id()?);
                let (matrix, position) =
                    (self.next_matrix_type(&mut operands)?, self.operand(&mut operands)?);
                self.visit(matrix);
                let (layout, lane) = (self.unit.layout(matrix), self.sub_group_lane());
                let position = self.resize(&position, &I32, false);
                let coordinates = [row, column].map(|axis| {
                    let of_lane = self.move_bits(&lane, layout.lanes.iter().copied().map(axis));
                    let of_position = self.move_bits(&position, layout.positions.iter().copied().map(axis));
                    self.binary(Binary::Or, &of_lane, &of_position)
                });
                let value = self.assemble(&ty, coordinates);
                self.values.insert(id, value);
                Ok(())
            }
            other => Err(support::refusal(other)),
        }
    }
}
