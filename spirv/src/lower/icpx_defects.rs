//! SPIR-V lacks some of LLVM's intrinsics, so icpx writes them out. These are the ones that it gets wrong.

use super::builder::Builder;
use crate::binary::Id;
use crate::error::{Result, malformed};
use crate::ir::types::Type;
use crate::ir::{Binary, Opcode, Operand, Predicate, Value};
use crate::module::{Constant, ConstantValue, Definition, Module};

impl Module {
    /// For a `memset` of no bytes, icpx copies one byte from a constant array whose list of members is empty.
    pub(super) fn is_empty_array(&self, constant: Id) -> bool {
        matches!(
            self.definition(constant),
            Ok(Definition::Constant(Constant { value: ConstantValue::Composite(members), .. })) if members.is_empty()
        )
    }
}

impl Builder<'_, '_> {
    /// Gives `None` for a function whose own body is right.
    pub fn replace_helper(&mut self, name: &str, ty: &Type, arguments: &[Value]) -> Result<Option<Value>> {
        // The helper for sums alone lacks the first prefix.
        let rest = name.strip_prefix("spirv.llvm_");
        let rest =
            rest.or(name.strip_prefix("llvm_").filter(|rest| rest.starts_with("sadd_with_overflow_i")));
        let Some((intrinsic, _)) = rest.and_then(|rest| rest.rsplit_once('_')) else { return Ok(None) };
        Ok(Some(match (intrinsic, arguments) {
            // Its body compares the wrong numbers. Intel's devices replace it too.
            ("umul_with_overflow", [left, right]) => {
                let product = self.binary(Binary::Mul, left, right);
                let high = self.multiply_high(left, right, false);
                let overflows = self.compare(Predicate::Ne, &high, &Value::zero(&high.ty));
                self.assemble(ty, [product, overflows])
            }
            // Its body promises that the sum does not wrap.
            ("sadd_with_overflow", [left, right]) => {
                let sum = self.binary(Binary::Add, left, right);
                let changes = [left, right].map(|term| self.binary(Binary::Xor, term, &sum));
                let both_changed = self.binary(Binary::And, &changes[0], &changes[1]);
                let overflows = self.is_negative(&both_changed);
                self.assemble(ty, [sum, overflows])
            }
            // For a count of zero, their bodies shift by the whole width, which is undefined.
            ("fshl" | "fshr", [high, low, count]) => self.intrinsic(intrinsic, high, &[low, count]),
            ("umul_with_overflow" | "sadd_with_overflow" | "fshl" | "fshr", _) => {
                return Err(malformed!("{name} has the wrong number of operands"));
            }
            _ => return Ok(None),
        }))
    }

    pub fn points_to_empty_array(&self, pointer: &Value) -> bool {
        match &pointer.operand {
            Operand::Global(symbol) => self.unit.empty_arrays.contains(symbol),
            Operand::Expression(cast) => {
                cast.operands.first().is_some_and(|first| self.points_to_empty_array(first))
            }
            _ => false,
        }
    }

    /// The right value of a select that ends icpx's saturating addition. Gives `None` for any other select.
    ///
    /// icpx writes `a + b > a ? a + b : MAX`, which gives the maximum when `b` is zero. It leaves a declaration of the
    /// intrinsic for that type behind, and writes the three instructions in a row.
    pub fn repair_saturating_sum(&mut self, [condition, sum, maximum]: [&Value; 3]) -> Option<Value> {
        let [add, comparison] = self.code.last_instructions()?;
        let [left, right] = &add.operands[..] else { return None };
        let has_the_shape = add.opcode == Opcode::Binary(Binary::Add)
            && comparison.opcode == Opcode::Compare(Predicate::Ugt)
            && [add.result, comparison.result] == [sum.register(), condition.register()]
            && comparison.operands == [sum.clone(), left.clone()]
            && is_all_ones(maximum);
        if !has_the_shape {
            return None;
        }
        let lanes = if sum.ty.is_vector() { format!("v{}", sum.ty.width()) } else { String::new() };
        let is_declared = self.unit.module.has_name(&format!("llvm.uadd.sat.{lanes}i{}", sum.ty.bits()));
        let (left, right) = (left.clone(), right.clone());
        is_declared.then(|| self.intrinsic("uadd.sat", &left, &[&right]))
    }
}

fn is_all_ones(value: &Value) -> bool {
    match &value.operand {
        Operand::Composite(components) => components.iter().all(is_all_ones),
        _ => value.signed_literal() == Some(-1),
    }
}
