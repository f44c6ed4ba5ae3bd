//! Extended instructions. Those of `OpenCL.std` that move data are here, and the rest go to their family's file.

use spirv::{FPRoundingMode, OpenclStd100Op as Cl};

use super::builder::Builder;
use super::function::exactly;
use crate::binary::Instruction;
use crate::error::{Result, malformed, unsupported};
use crate::ir::types::{F16, I64, Type};
use crate::ir::{Binary, Cast, Opcode, Predicate, Value};
use crate::module::{Definition, InstructionSet};

impl Builder<'_, '_> {
    pub fn extended(&mut self, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let (module, set, number) = (self.unit.module, operands.id()?, operands.word()?);
        match module.definition(set)? {
            Definition::InstructionSet(InstructionSet::OpenCl) => {
                let op = Cl::from_u32(number)
                    .ok_or_else(|| unsupported!("the function {number} of OpenCL.std"))?;
                self.opencl(op, ty, operands)
            }
            Definition::InstructionSet(InstructionSet::DebugLines) => {
                self.debug(number, operands).map(|()| Value::none())
            }
            Definition::InstructionSet(_) => Ok(Value::none()),
            _ => Err(malformed!("%{set} is no instruction set")),
        }
    }

    fn opencl(&mut self, op: Cl, ty: &Type, operands: Instruction) -> Result<Value> {
        match op {
            Cl::printf => return self.printf(operands),
            Cl::prefetch => return Ok(Value::none()),
            Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn => {
                return self.vector_load(op, ty, operands);
            }
            _ if (Cl::vstoren..=Cl::vstorea_halfn_r).contains(&op) => return self.vector_store(op, operands),
            _ => {}
        }
        let arguments = self.operands(operands)?;
        match op {
            Cl::shuffle | Cl::shuffle2 => self.choose_components(ty, arguments),
            Cl::bitselect => {
                let [zeros, ones, mask] =
                    exactly(arguments)?.map(|value| self.cast(Cast::Bitcast, &value, &ty.as_integers()));
                // With a constant side, LLVM would make this an or.
                let [zeros, ones] = [zeros, ones].map(|side| self.hide_wide_constant(side));
                let bits = self.select_bits(&zeros, &ones, &mask);
                Ok(self.cast(Cast::Bitcast, &bits, ty))
            }
            // A vector's components are chosen by their highest bits.
            Cl::select => {
                let [if_false, if_true, choice] = exactly(arguments)?;
                let predicate = if ty.is_vector() { Predicate::Slt } else { Predicate::Ne };
                let condition = self.compare(predicate, &choice, &Value::zero(&choice.ty));
                Ok(self.select(&condition, &if_true, &if_false))
            }
            _ if op >= Cl::s_abs => self.integer_function(op, ty, arguments),
            _ if op >= Cl::cross => self.geometric_function(op, ty, arguments),
            _ => self.math_function(op, ty, arguments),
        }
    }

    /// The bits of `ones` where the mask has ones, and else those of `zeros`.
    pub fn select_bits(&mut self, zeros: &Value, ones: &Value, mask: &Value) -> Value {
        let differences = self.binary(Binary::Xor, zeros, ones);
        let changes = self.binary(Binary::And, &differences, mask);
        self.binary(Binary::Xor, zeros, &changes)
    }

    /// Reads an offset and a pointer, and returns the address of that vector of `stored`.
    fn vector_address(&mut self, op: Cl, stored: &Type, operands: &mut Instruction) -> Result<Value> {
        let (offset, pointer) = (self.operand(operands)?, self.address(operands)?);
        let is_aligned = matches!(op, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
        let stride = if is_aligned { stored.width().next_power_of_two() } else { stored.width() };
        let offset = self.resize(&offset, &I64, false);
        let index = self.with_constant(Binary::Mul, &offset, stride.into());
        Ok(self.element_address(stored.scalar(), &pointer, &index))
    }

    fn vector_load(&mut self, op: Cl, ty: &Type, mut operands: Instruction) -> Result<Value> {
        let stored = if op == Cl::vloadn { ty.clone() } else { ty.with_scalar(F16) };
        let address = self.vector_address(op, &stored, &mut operands)?;
        let value = self.load(&stored, &address);
        Ok(self.cast(Cast::FpExt, &value, ty))
    }

    fn vector_store(&mut self, op: Cl, mut operands: Instruction) -> Result<Value> {
        let value = self.operand(&mut operands)?;
        let stored = if op == Cl::vstoren { value.ty.clone() } else { value.ty.with_scalar(F16) };
        let address = self.vector_address(op, &stored, &mut operands)?;
        let value = self.float_to_float(&value, &stored, FPRoundingMode::from_u32(operands.mask()));
        Ok(self.store(&value, &address))
    }

    /// The last argument has, for each component, an index into those of the others.
    fn choose_components(&mut self, ty: &Type, mut arguments: Vec<Value>) -> Result<Value> {
        let (Some(mask), 1 | 2) = (arguments.pop(), arguments.len()) else {
            return Err(malformed!("a shuffle has the wrong number of operands"));
        };
        let components = Vec::from_iter(arguments.iter().flat_map(|vector| self.components(vector)));
        let count = components.len() as u32;
        let all = self.assemble(&ty.scalar().clone().vector(count), components);
        let indices = self.with_constant(Binary::URem, &mask, count.into());
        self.each_component(ty, |builder, component| {
            let index = builder.component(&indices, component);
            Ok(builder.emit(ty.scalar(), Opcode::ExtractElement, &[&all, &index]))
        })
    }
}
