//! Loads and stores of matrices.

use super::layout::{Layout, Place, column, place, row};
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::{I64, Type};
use crate::ir::{Binary, Value};
use crate::lower::builder::Builder;
use crate::module::MatrixType;

// The orders in memory.
const BY_ROWS: u64 = 0;
const BY_COLUMNS: u64 = 1;
/// Intel's: by rows, with as many interleaved as fill 32 bits.
const PACKED: u64 = 2;

/// A matrix in memory.
struct Stored {
    start: Value,
    /// From one line to the next, in elements.
    stride: Value,
    order: Value,
}

/// The same layout, with a line of memory for each row and the offset in that line for each column.
fn in_memory(layout: &Layout, component: &Type, order: u64) -> Layout {
    let together = if order == PACKED { (32 / component.bits()).max(1) } else { 1 };
    let moved = |own: &Place| match order {
        BY_COLUMNS => place(column(*own), row(*own)),
        _ => place(row(*own) / together, column(*own) * together + row(*own) % together),
    };
    let [lanes, positions] = [&layout.lanes, &layout.positions].map(|bits| bits.iter().map(moved).collect());
    Layout { lanes, positions, ..*layout }
}

impl Builder<'_, '_> {
    pub(super) fn matrix_load(&mut self, matrix: &MatrixType, mut operands: Instruction) -> Result<Value> {
        let (pointer, ty) = (self.address(&mut operands)?, self.unit.fragment_type(matrix));
        let stored = self.stored(matrix, pointer, operands)?;
        Ok(self.in_either_order(matrix, &stored, |builder, layout| {
            let mut elements = Vec::new();
            builder.each_run(matrix, &stored, layout, |builder, run, address, is_present| {
                let load = |builder: &mut Self| builder.load(run, address);
                let found = match is_present {
                    Some(is_present) => builder.if_else(is_present, load, |_| Value::zero(run)),
                    None => load(builder),
                };
                elements.extend(builder.components(&found));
            });
            builder.assemble(&ty, elements)
        }))
    }

    pub fn matrix_store(&mut self, mut operands: Instruction) -> Result {
        let (pointer, (matrix, fragment)) =
            (self.address(&mut operands)?, self.matrix_operand(&mut operands)?);
        self.visit(matrix);
        let (stored, elements) = (self.stored(matrix, pointer, operands)?, self.components(&fragment));
        self.in_either_order(matrix, &stored, |builder, layout| {
            let mut left = elements.iter().cloned();
            builder.each_run(matrix, &stored, layout, |builder, run, address, is_present| {
                let part = builder.assemble(run, left.by_ref().take(run.width() as usize));
                match is_present {
                    Some(is_present) => builder.if_then(is_present, |builder| builder.store(&part, address)),
                    None => drop(builder.store(&part, address)),
                }
            });
            Value::none()
        });
        Ok(())
    }

    fn stored(&mut self, matrix: &MatrixType, start: Value, mut operands: Instruction) -> Result<Stored> {
        let [order, stride] = self.take(&mut operands)?;
        if order.literal().is_some_and(|order| order > PACKED) {
            return Err(unsupported!(
                "a joint_matrix in memory with a layout of {}",
                order.literal().unwrap_or(0)
            ));
        }
        // The stride counts what the pointer points to.
        let pointee_bytes = self.unit.pointee(&start.ty).map_or(0, |pointee| pointee.size());
        let stride = self.resize(&stride, &I64, false);
        let stride =
            self.with_constant(Binary::Mul, &stride, (pointee_bytes / matrix.component.size()).max(1));
        if !start.ty.is_pointer() {
            return Err(malformed!("a matrix's address is a {}", start.ty));
        }
        Ok(Stored { start, stride, order })
    }

    /// An accumulator's order may be chosen as the kernel runs. It is never the packed one.
    fn in_either_order(
        &mut self,
        matrix: &MatrixType,
        stored: &Stored,
        write: impl Fn(&mut Self, &Layout) -> Value,
    ) -> Value {
        let layout = self.unit.layout(matrix);
        let in_order =
            |builder: &mut Self, order| write(builder, &in_memory(&layout, &matrix.component, order));
        if let Some(order) = stored.order.literal() {
            return in_order(self, order);
        }
        let is_by_columns = self.equals(&stored.order, BY_COLUMNS);
        self.if_else(
            &is_by_columns,
            |builder| in_order(builder, BY_COLUMNS),
            |builder| in_order(builder, BY_ROWS),
        )
    }

    /// Goes through the fragment in runs of elements that lie side by side in memory. `visit` gets a run's type, its
    /// address and, unless every lane has it, whether this one does.
    fn each_run(
        &mut self,
        MatrixType { component, .. }: &MatrixType,
        Stored { start, stride, .. }: &Stored,
        layout: &Layout,
        mut visit: impl FnMut(&mut Self, &Type, &Value, Option<&Value>),
    ) {
        let side_by_side = (0..).zip(&layout.positions).take_while(|(bit, own)| **own == 1 << bit).count();
        let is_even = layout.last_lanes.is_none() && layout.length.is_power_of_two();
        let length = if is_even { 1 << side_by_side } else { 1 };
        let run = if length == 1 { component.clone() } else { component.clone().vector(length) };
        let advance = |builder: &mut Self, from: &Value, [lines, elements]: [Value; 2]| {
            let [lines, elements] = [lines, elements].map(|count| builder.resize(&count, &I64, false));
            let skipped = builder.binary(Binary::Mul, &lines, stride);
            let offset = builder.binary(Binary::Add, &skipped, &elements);
            builder.element_address(component, from, &offset)
        };
        let lane = self.sub_group_lane();
        let of_lane = [row, column].map(|axis| self.move_bits(&lane, layout.lanes.iter().copied().map(axis)));
        let first = advance(self, start, of_lane);
        for position in (0..layout.length).step_by(length as usize) {
            let address =
                advance(self, &first, [row, column].map(|axis| Value::i32(axis(layout.place_at(position)))));
            let is_present =
                if position + 1 == layout.length { self.has_last_position(layout) } else { None };
            visit(self, &run, &address, is_present.as_ref());
        }
    }
}
