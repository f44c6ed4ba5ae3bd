//! The entry point: takes the arguments as a HIP launch passes them, and calls the kernel's function.

use spirv::Op;

use super::builder::Builder;
use super::function::{Declared, offset_type};
use super::{OFFSET_SUFFIX, Unit};
use crate::binary::{Id, Instruction};
use crate::error::{Result, unsupported};
use crate::ir::types::{I8, I32, Space, Type};
use crate::ir::{Cast, FunctionKind, GroupSize, Linkage, Opcode, Parameter, Passing, Value};
use crate::module::{Definition, InstructionSet, Kernel};

/// The most work-items that AMD's GPUs take in a work-group.
pub const MAX_GROUP_SIZE: u32 = 1024;
/// What most programs launch, and what the adapter chooses for those that leave it the choice.
const USUAL_GROUP_SIZE: u32 = 256;
/// The local memory that a launch adds starts so that it suits the widest vector.
const LOCAL_MEMORY_ALIGNMENT: u64 = 128;

impl Unit<'_> {
    pub(super) fn write_entry_point(&mut self, name: &str, kernel: &Kernel) -> Result {
        let (size, declared) = (self.group_size(kernel)?, self.signature(kernel.function)?.parameters);
        let name = format!("{name}{}", if self.options.global_offset { OFFSET_SUFFIX } else { "" });

        let body = self.wrapped_function(kernel.function)?.unwrap_or(kernel.function);
        self.kernel_body = Some(body);

        let mut builder = Builder::new(self, &name);
        let (mut parameters, arguments): (Vec<_>, Vec<_>) =
            declared.iter().map(|parameter| builder.receive(parameter)).unzip();
        if builder.unit.options.global_offset {
            let address = builder.code.register(&Space::Constant.pointer());
            builder.global_offset = Some(builder.load(&offset_type(), &address));
            parameters.push(Parameter { value: address, passing: Passing::ByReference(offset_type(), 4) });
        }
        builder.call_function(&Type::Void, body, arguments)?;
        builder.effect(Opcode::Return, &[]);
        builder.finish(name, FunctionKind::Kernel(size), Type::Void, parameters);
        Ok(())
    }

    /// icpx makes each entry point a wrapper, which passes its parameters on to the real kernel. Going straight there
    /// saves a second copy of the structures among them, through which their pointers could not be followed.
    fn wrapped_function(&self, wrapper: Id) -> Result<Option<Id>> {
        let (module, own) = (self.module, self.signature(wrapper)?.parameters);
        let mut body = module.instructions(&module.function(wrapper)?.span)?;
        let is_opencl = |mut operands: Instruction| {
            let set = [operands.id(), operands.id(), operands.id()].into_iter().flatten().last();
            matches!(
                set.map(|set| module.definition(set)),
                Some(Ok(Definition::InstructionSet(InstructionSet::OpenCl)))
            )
        };
        body.retain(|found| match found.op() {
            Some(Op::FunctionParameter | Op::Line | Op::NoLine) => false,
            Some(Op::ExtInst) => is_opencl(*found),
            _ => true,
        });
        let [_, _, mut call, end, _] = body[..] else { return Ok(None) };
        if [call.op(), end.op()] != [Some(Op::FunctionCall), Some(Op::Return)] {
            return Ok(None);
        }
        let (callee, arguments) = ([call.id()?, call.id()?, call.id()?][2], call.ids()?);
        let (callee, copied) = (module.resolve(callee), |declared: &Declared| declared.by_value.clone());
        let is_plain = own.iter().map(|declared| declared.id).eq(arguments)
            && own.iter().map(copied).eq(self.signature(callee)?.parameters.iter().map(copied));
        Ok(is_plain.then_some(callee))
    }

    fn group_size(&self, kernel: &Kernel) -> Result<GroupSize> {
        match kernel.group_size {
            None => Ok(GroupSize::AtMost(self.most_items())),
            Some(size) if (1..=MAX_GROUP_SIZE).contains(&item_count(size)) => Ok(GroupSize::Exactly(size)),
            Some(size) => Err(unsupported!("a work-group size of {size:?}")),
        }
    }

    /// The size of the largest work-group that this form of the kernel runs in.
    pub(super) fn most_items(&self) -> u32 {
        let declared =
            self.kernel.and_then(|kernel| kernel.group_size.or(kernel.max_group_size)).map(item_count);
        declared.into_iter().chain(self.options.max_group_items).fold(MAX_GROUP_SIZE, u32::min).max(1)
    }

    /// The size of work-group that gets the shortest code.
    pub(super) fn likeliest_size(&self) -> [u32; 3] {
        let most = self.most_items();
        let hint = self.kernel.and_then(|kernel| kernel.group_size_hint);
        hint.filter(|size| (1..=most).contains(&item_count(*size))).unwrap_or([
            USUAL_GROUP_SIZE.min(most),
            1,
            1,
        ])
    }
}

pub fn item_count(size: [u32; 3]) -> u32 {
    size.into_iter().fold(1, u32::saturating_mul)
}

impl Builder<'_, '_> {
    /// Returns the entry point's parameter, and the argument that is made of it.
    fn receive(&mut self, declared: &Declared) -> (Parameter, Value) {
        if let Some((data, alignment)) = &declared.by_value {
            let source = self.code.register(&Space::Constant.pointer());
            let copy = self.private_copy(&source, data, *alignment);
            return (
                Parameter { value: source, passing: Passing::ByReference(data.clone(), *alignment) },
                copy,
            );
        }
        if declared.ty.space() != Some(Space::Local) {
            let parameter = self.parameter(declared);
            let argument = parameter.value.clone();
            return (parameter, argument);
        }
        // A local accessor arrives as an offset into the local memory that the launch adds.
        let (offset, bytes) = (self.code.register(&I32), Value::undefined(&Type::Array(I8.into(), 0)));
        let start = self.unit.own_variable(
            "urhip.local_memory",
            Space::NativeLocal,
            Linkage::Dynamic,
            bytes,
            LOCAL_MEMORY_ALIGNMENT,
        );
        let address = self.element_address(&I8, &start, &offset);
        (
            Parameter { value: offset, passing: Passing::Plain },
            self.cast(Cast::AddrSpace, &address, &declared.ty),
        )
    }
}
