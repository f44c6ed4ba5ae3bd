//! The types of cooperative matrices, which are SYCL's `joint_matrix`.

use spirv::Scope;

use super::Module;
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::Type;

/// A matrix lies in registers, and its code is unrolled.
const MAX_SIDE: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixUse {
    A,
    B,
    Accumulator,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatrixType {
    /// icpx gives bfloat16 as a 16-bit integer, and tf32 as a float.
    pub component: Type,
    pub rows: u32,
    /// A power of two.
    pub columns: u32,
    pub role: MatrixUse,
}

impl MatrixType {
    pub(super) fn read(module: &Module, mut operands: Instruction) -> Result<Self> {
        let component = module.type_of(operands.id()?)?.clone();
        let mut number = || {
            module.scalar(operands.id()?).ok_or_else(|| unsupported!("a joint_matrix of a computed shape"))
        };
        let [scope, rows, columns, role] = [number()?, number()?, number()?, number()?];
        let role = [MatrixUse::A, MatrixUse::B, MatrixUse::Accumulator].get(role as usize);
        let role = *role.ok_or_else(|| malformed!("a matrix has no known use"))?;
        if scope != Scope::Subgroup as u64 {
            return Err(unsupported!("a joint_matrix of a group that is no sub-group"));
        }
        if !matches!(component, Type::Int(8 | 16 | 32 | 64) | Type::Float(_) | Type::BFloat) {
            return Err(unsupported!("a joint_matrix of {component}"));
        }
        if !(1..=MAX_SIDE).contains(&rows) || columns > MAX_SIDE || !columns.is_power_of_two() {
            return Err(unsupported!(
                "a joint_matrix of {rows} by {columns} (a side can be up to {MAX_SIDE}, and the columns a power of two)"
            ));
        }
        Ok(Self { component, rows: rows as u32, columns: columns as u32, role })
    }
}
