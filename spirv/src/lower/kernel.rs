//! The entry point: takes the arguments as a HIP launch passes them, and calls the kernel's function.

use super::builder::Builder;
use super::function::{Declared, offset_type};
use super::{OFFSET_SUFFIX, Unit};
use crate::error::{Result, unsupported};
use crate::ir::types::{I8, I32, Space, Type};
use crate::ir::{Cast, FunctionKind, GroupSize, Linkage, Opcode, Parameter, Passing, Value};
use crate::module::Kernel;

/// The most work-items that AMD's GPUs take in a work-group.
pub const MAX_GROUP_SIZE: u32 = 1024;
/// The local memory that a launch adds starts so that it suits the widest vector.
const LOCAL_MEMORY_ALIGNMENT: u64 = 128;

impl Unit<'_> {
    pub(super) fn write_entry_point(&mut self, name: &str, kernel: &Kernel) -> Result {
        let (size, declared) = (group_size(kernel)?, self.signature(kernel.function)?.parameters);
        let name = format!("{name}{}", if self.options.global_offset { OFFSET_SUFFIX } else { "" });

        let mut builder = Builder::new(self, &name);
        let (mut parameters, arguments): (Vec<_>, Vec<_>) =
            declared.iter().map(|parameter| builder.receive(parameter)).unzip();
        if builder.unit.options.global_offset {
            let address = builder.code.register(&Space::Constant.pointer());
            builder.global_offset = Some(builder.load(&offset_type(), &address));
            parameters.push(Parameter { value: address, passing: Passing::ByReference(offset_type(), 4) });
        }
        builder.call_function(&Type::Void, kernel.function, arguments)?;
        builder.effect(Opcode::Return, &[]);
        builder.finish(name, FunctionKind::Kernel(size), Type::Void, parameters);
        Ok(())
    }
}

fn group_size(kernel: &Kernel) -> Result<GroupSize> {
    let total = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
    match kernel.group_size {
        None => Ok(GroupSize::AtMost(
            kernel.max_group_size.map_or(MAX_GROUP_SIZE, total).clamp(1, MAX_GROUP_SIZE),
        )),
        Some(size) if (1..=MAX_GROUP_SIZE).contains(&total(size)) => Ok(GroupSize::Exactly(size)),
        Some(size) => Err(unsupported!("a work-group size of {size:?}")),
    }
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
