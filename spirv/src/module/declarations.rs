//! Types, constants and variables. Specialisation constants take their values here.

use std::sync::Arc;

use spirv::{Dim, Op, StorageClass};

use super::parse::Parser;
use super::{Constant, ConstantValue, Definition, MAX_DEPTH, MatrixType, Specialization, Variable, sampler};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result, malformed, unsupported};
use crate::ir::types::{BOOL, FLAT, I64, Space, Struct, Type};
use crate::support;

const MAX_VECTOR_WIDTH: u32 = 64;
/// `BFloat16KHR`, among the encodings of a float type.
const BFLOAT16: u32 = 0;

fn space_of(class: u32) -> Result<Space> {
    const DEVICE_ONLY: u32 = 5936;
    const HOST_ONLY: u32 = 5937;
    Ok(match StorageClass::from_u32(class) {
        Some(StorageClass::Generic) => Space::Generic,
        Some(StorageClass::CrossWorkgroup) => Space::Global,
        Some(StorageClass::UniformConstant) => Space::Constant,
        Some(StorageClass::Workgroup) => Space::Local,
        Some(StorageClass::Function) => Space::Private,
        Some(StorageClass::Input) => Space::BuiltIn,
        Some(StorageClass::CodeSectionINTEL) => return Err(unsupported!("a function pointer")),
        _ if class == DEVICE_ONLY || class == HOST_ONLY => Space::Global,
        Some(other) => return Err(unsupported!("the storage class {other:?}")),
        None => return Err(unsupported!("the storage class {class}")),
    })
}

impl Parser {
    /// `continued` has the ids of the instructions that continue this one's list.
    pub(super) fn declare(
        &mut self,
        mut operands: Instruction,
        continued: Vec<Id>,
        specialization: &Specialization,
    ) -> Result {
        match operands.op() {
            Some(Op::TypeForwardPointer) => {
                let (id, space) = (operands.id()?, space_of(operands.word()?));
                self.define(id, space.map(|space| Definition::Type(space.pointer())))
            }
            Some(op @ (Op::Variable | Op::UntypedVariableKHR)) => {
                let (pointer_type, id) = (operands.id()?, operands.id()?);
                self.module.variables.push(id);
                self.define(id, self.variable(op, pointer_type, operands).map(Definition::Variable))
            }
            Some(Op::TypeCooperativeMatrixKHR) => {
                let id = operands.id()?;
                let matrix = MatrixType::read(&self.module, operands);
                self.module.matrices.extend(matrix.iter().map(|matrix| (id, matrix.clone())));
                self.define(id, matrix.map(|_| Definition::Type(Type::Pointer(Space::Matrix, Some(id)))))
            }
            Some(op) if (Op::TypeVoid..=Op::TypePipe).contains(&op) || op == Op::TypeUntypedPointerKHR => {
                let id = operands.id()?;
                let declared = self.new_type(op, id, operands, continued);
                self.define(id, declared.map(Definition::Type))
            }
            Some(op) if (Op::ConstantTrue..=Op::SpecConstantOp).contains(&op) || op == Op::Undef => {
                let (type_id, id) = (operands.id()?, operands.id()?);
                let value = self.constant(op, type_id, operands, continued);
                let constant = value.map(|value| self.specialize(id, type_id, value, specialization));
                self.define(id, constant.map(Definition::Constant))
            }
            // The result of an unknown instruction is its first operand or, after a type, its second.
            _ => {
                let mut candidates = [operands.id(), operands.id()].into_iter().flatten();
                match candidates.find(|id| !self.module.definitions.contains_key(id)) {
                    Some(id) => self.define(id, Err(support::refusal(operands.opcode))),
                    None => Ok(()),
                }
            }
        }
    }

    fn new_type(&mut self, op: Op, id: Id, mut operands: Instruction, continued: Vec<Id>) -> Result<Type> {
        let module = &self.module;
        let declared = match op {
            // A function's type is spelt out again by its parameters.
            Op::TypeVoid | Op::TypeFunction => Type::Void,
            Op::TypeBool => BOOL,
            Op::TypeInt => match operands.word()? {
                bits @ 1..=64 => Type::Int(bits),
                bits => return Err(unsupported!("an integer of {bits} bits")),
            },
            Op::TypeFloat => match (operands.word()?, &operands.words()[..]) {
                (bits @ (16 | 32 | 64), []) => Type::Float(bits),
                (16, [BFLOAT16]) => Type::BFloat,
                (bits, _) => return Err(unsupported!("a special float format of {bits} bits")),
            },
            Op::TypeVector => match (module.type_of(operands.id()?)?, operands.word()?) {
                (_, width) if width > MAX_VECTOR_WIDTH => return Err(support::esimd()),
                (
                    scalar @ (Type::Int(_) | Type::Float(_) | Type::BFloat | Type::Pointer(..)),
                    width @ 1..,
                ) => scalar.clone().vector(width),
                (component, width) => return Err(malformed!("there is no vector of {width} {component}")),
            },
            Op::TypeArray => {
                let (element, length) = (self.member_type(operands.id()?)?, module.scalar(operands.id()?));
                Type::Array(
                    Arc::new(element),
                    length.ok_or_else(|| unsupported!("an array of computed length"))?,
                )
            }
            Op::TypeRuntimeArray => Type::Array(Arc::new(self.member_type(operands.id()?)?), 0),
            Op::TypeStruct => self.new_struct(id, [operands.ids()?, continued].concat())?,
            Op::TypeOpaque => self.new_struct(id, Vec::new())?,
            Op::TypePointer => Type::Pointer(space_of(operands.word()?)?, Some(operands.id()?)),
            Op::TypeUntypedPointerKHR => space_of(operands.word()?)?.pointer(),
            // Asynchronous copies finish before they return, so an event is never looked at.
            Op::TypeEvent => FLAT,
            Op::TypeImage => {
                let (_, dimensions, _, arrayed) =
                    (operands.id()?, operands.word()?, operands.word()?, operands.word()?);
                let dimensions =
                    Dim::from_u32(dimensions).ok_or_else(|| malformed!("an image has no known shape"))?;
                Type::Image { dimensions, arrayed: arrayed != 0 }
            }
            // The host lays it out as a pointer.
            Op::TypeSampler => {
                self.module.has_samplers = true;
                I64
            }
            Op::TypeSampledImage => module.type_of(operands.id()?)?.clone(),
            _ => return Err(support::refusal(operands.opcode)),
        };
        if declared.depth() > MAX_DEPTH {
            return Err(Error::Limit { what: "nested types", limit: MAX_DEPTH });
        }
        Ok(declared)
    }

    fn member_type(&self, id: Id) -> Result<Type> {
        let found = Some(self.module.type_of(id)?).filter(|found| **found != Type::Void);
        found.cloned().ok_or_else(|| malformed!("a member of an array or a structure has no type"))
    }

    fn new_struct(&mut self, id: Id, members: Vec<Id>) -> Result<Type> {
        let members: Vec<_> = members.iter().map(|id| self.member_type(*id)).collect::<Result<_>>()?;
        let (packed, next) = (self.module.decorations(id).packed, self.structs.len());
        let number = *self.structs.entry((packed, members.clone())).or_insert(next);
        Ok(Type::Struct(Arc::new(Struct::new(number, members, packed))))
    }

    fn constant(
        &self,
        op: Op,
        type_id: Id,
        mut operands: Instruction,
        continued: Vec<Id>,
    ) -> Result<ConstantValue> {
        let bits = self.module.type_of(type_id)?.bits();
        let scalar = |value: u64| ConstantValue::Scalar(value & u64::MAX >> (64 - bits));
        Ok(match op {
            Op::ConstantTrue | Op::SpecConstantTrue => scalar(1),
            Op::ConstantFalse | Op::SpecConstantFalse => scalar(0),
            Op::Constant | Op::SpecConstant => scalar(operands.number(bits)?),
            Op::ConstantSampler => {
                scalar(sampler::bits(operands.word()?, operands.word()? != 0, operands.word()? != 0))
            }
            Op::ConstantNull => ConstantValue::Null,
            Op::Undef => ConstantValue::Undefined,
            // One value fills a matrix.
            Op::ConstantComposite | Op::SpecConstantComposite
                if self.module.matrices.contains_key(&type_id) =>
            {
                let filling = self.module.scalar(operands.id()?);
                scalar(filling.ok_or_else(|| unsupported!("a constant matrix of a computed value"))?)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                ConstantValue::Composite([operands.ids()?, continued].concat())
            }
            Op::SpecConstantOp => {
                self.fold(operands).map_or(ConstantValue::Operation(operands.through(&operands)), scalar)
            }
            _ => return Err(support::refusal(operands.opcode)),
        })
    }

    /// Works out the integer operations that give arrays their lengths. LLVM does the rest.
    fn fold(&self, mut operands: Instruction) -> Option<u64> {
        let op = Op::from_u32(operands.word().ok()?)?;
        let values: Option<Vec<_>> =
            operands.ids().ok()?.into_iter().map(|id| self.module.scalar(id)).collect();
        match (op, &values?[..]) {
            (Op::UConvert, &[value]) => Some(value),
            (Op::IAdd, &[left, right]) => Some(left.wrapping_add(right)),
            (Op::ISub, &[left, right]) => Some(left.wrapping_sub(right)),
            (Op::IMul, &[left, right]) => Some(left.wrapping_mul(right)),
            (Op::UDiv, &[left, right]) => left.checked_div(right),
            _ => None,
        }
    }

    fn specialize(
        &mut self,
        id: Id,
        type_id: Id,
        mut value: ConstantValue,
        given: &Specialization,
    ) -> Constant {
        let module = &mut self.module;
        if let (Some(number), ConstantValue::Scalar(scalar)) =
            (module.decorations(id).specialization_id, &mut value)
        {
            let bits = module.type_of(type_id).map_or(64, Type::bits);
            module.specialization_sizes.insert(number, bits.div_ceil(8) as usize);
            if let Some(bytes) = given.get(&number) {
                let word = bytes.iter().take(8).rfold(0, |word, byte| word << 8 | u64::from(*byte));
                *scalar = if bits == 1 { u64::from(word != 0) } else { word & u64::MAX >> (64 - bits) };
            }
        }
        let is_literal = match &value {
            ConstantValue::Composite(members) => members.iter().all(|member| module.is_literal(*member)),
            ConstantValue::Operation(_) => false,
            _ => true,
        };
        Constant { type_id, value, is_literal }
    }

    fn variable(&self, op: Op, pointer_type: Id, mut operands: Instruction) -> Result<Variable> {
        let space = space_of(operands.word()?)?;
        let data_type = match self.module.type_of(pointer_type)? {
            _ if op == Op::UntypedVariableKHR => operands.id()?,
            Type::Pointer(_, Some(pointee)) => *pointee,
            other => return Err(malformed!("a variable has the type {other}")),
        };
        let initializer = if operands.is_empty() { None } else { Some(operands.id()?) };
        Ok(Variable { pointer_type, data_type, space, initializer })
    }
}
