//! Matrices in variables.
//!
//! icpx lays arrays and structures out as if a matrix had eight bytes, and computes addresses by that. So it keeps that
//! size in memory, as a cell with the address of a stack slot for its fragment. LLVM turns both into registers.

use crate::error::{Result, unsupported};
use crate::ir::types::{I8, Space, Type};
use crate::ir::{Opcode, Value};
use crate::lower::builder::Builder;
use crate::lower::memory::indices;
use crate::module::{MatrixType, Module};

/// No stack is larger.
const MAX_VARIABLE_BYTES: u64 = 1 << 20;
const MAX_CELLS: usize = 1024;

fn matrix_in<'m>(module: &'m Module, cell: &Type) -> Option<&'m MatrixType> {
    if let Type::Pointer(Space::Matrix, Some(id)) = cell { module.matrices.get(id) } else { None }
}

/// The offset and the type of each matrix in a variable.
fn cells<'m>(module: &'m Module, data: &Type) -> Vec<(u64, &'m MatrixType)> {
    let moved = |start, found: &[(u64, &'m MatrixType)]| {
        Vec::from_iter(found.iter().map(|(offset, matrix)| (start + offset, *matrix)))
    };
    match data {
        _ if module.matrices.is_empty() || !(8..=MAX_VARIABLE_BYTES).contains(&data.size()) => Vec::new(),
        Type::Array(element, length) => {
            let found = cells(module, element);
            (0..*length).flat_map(|index| moved(index * element.size(), &found)).collect()
        }
        Type::Struct(layout) => (layout.members.iter().map(|member| cells(module, member)).enumerate())
            .filter(|(_, found)| !found.is_empty())
            .flat_map(|(index, found)| moved(layout.offset(index), &found))
            .collect(),
        _ => Vec::from_iter(matrix_in(module, data).map(|matrix| (0, matrix))),
    }
}

impl Builder<'_, '_> {
    /// Fills the cells of a new variable, and tells whether it has any.
    pub fn give_matrices_room(&mut self, data: &Type, variable: &Value) -> Result<bool> {
        let cells = cells(self.unit.module, data);
        if cells.len() > MAX_CELLS {
            return Err(unsupported!("a variable with more than {MAX_CELLS} matrices"));
        }
        for (offset, matrix) in &cells {
            let length = self.unit.layout(matrix).length;
            let fragment = self.slot(&Type::Array(matrix.component.clone().into(), length.into()), Some(16));
            self.in_prologue(|builder| {
                let cell = builder.element_address(&I8, variable, &Value::i64(*offset));
                builder.store(&fragment, &cell)
            });
        }
        Ok(!cells.is_empty())
    }

    /// A copy of a cell would share the original's fragment. SYCL cannot make one.
    pub fn refuse_copy_of_matrices(&self, data: &Type) -> Result {
        match cells(self.unit.module, data).is_empty() {
            true => Ok(()),
            false => Err(unsupported!("a copy of a variable that holds a joint_matrix")),
        }
    }

    pub fn fragment_behind(&mut self, cell: &Value) -> Value {
        self.load(&Space::NativePrivate.pointer(), cell)
    }

    /// The address that an access chain gives, if its last index is a position in a matrix.
    pub fn matrix_element(&mut self, pointee: &Type, base: &Value, chain: &[Value]) -> Result<Option<Value>> {
        let Some((position, to_cell @ [_, inner @ ..])) = chain.split_last() else { return Ok(None) };
        let reached =
            inner.iter().try_fold(pointee, |outer, index| outer.member(index.literal().unwrap_or(0)).ok());
        let Some(matrix) = reached.and_then(|cell| matrix_in(self.unit.module, cell)) else {
            return Ok(None);
        };
        self.visit(matrix);
        let (opcode, to_cell) = (
            Opcode::ElementPointer { pointee: pointee.clone(), in_bounds: true },
            indices(pointee, to_cell.into())?,
        );
        let cell = self.emit(&base.ty, opcode, &Vec::from_iter([base].into_iter().chain(&to_cell)));
        let fragment = self.fragment_behind(&cell);
        Ok(Some(self.element_address(&matrix.component, &fragment, position)))
    }
}
