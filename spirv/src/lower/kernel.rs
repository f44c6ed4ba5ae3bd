//! The entry point: takes the arguments as a HIP launch passes them, and calls the kernel's function.

use std::fmt::Write;

use super::builder::Builder;
use super::function::{OFFSET, Parameter, Signature, offset_type};
use super::{OFFSET_SUFFIX, Unit};
use crate::error::{Result, unsupported};
use crate::llvm::{Value, list, quoted};
use crate::module::Kernel;
use crate::module::types::{I8, I32, Space, Type};

/// The most work-items that AMD's GPUs take in a work-group.
pub const MAX_GROUP_SIZE: u32 = 1024;

impl Unit<'_> {
    pub(super) fn write_entry_point(&mut self, name: &str, kernel: &Kernel) -> Result {
        let attributes = self.launch_attributes(kernel)?;
        let Signature { parameters, .. } = self.signature(kernel.function)?;
        let name = format!("{name}{}", if self.options.global_offset { OFFSET_SUFFIX } else { "" });

        let mut builder = Builder::new(self, &name);
        let (mut declared, arguments): (Vec<_>, Vec<_>) = builder
            .in_prologue(|builder| parameters.iter().map(|parameter| builder.receive(parameter)).unzip());
        if builder.unit.options.global_offset {
            let offset = offset_type();
            declared.push(format!("ptr addrspace(4) byref({offset}) align 4 %offset.address"));
            builder
                .effect(format_args!("{OFFSET} = load {offset}, ptr addrspace(4) %offset.address, align 4"));
        }
        builder.call_function(&Type::Void, kernel.function, arguments)?;
        builder.effect("ret void");

        let (Builder { prologue, text, lines, .. }, name) = (builder, quoted(name));
        let (declared, lines) = (list(declared), lines.attachment());
        let header =
            format!("define protected amdgpu_kernel void @{name}({declared}) #0 {attributes}{lines}");
        let _ = write!(self.code, "\n{header} {{\n{prologue}{text}}}\n");
        Ok(())
    }

    /// LLVM shares the registers out by the largest work-group that the kernel can get.
    fn launch_attributes(&mut self, kernel: &Kernel) -> Result<String> {
        let total = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
        let common = "\"uniform-work-group-size\"=\"true\" \"amdgpu-flat-work-group-size\"";
        let Some(size) = kernel.group_size else {
            let most = kernel.max_group_size.map_or(MAX_GROUP_SIZE, total).clamp(1, MAX_GROUP_SIZE);
            return Ok(format!("{common}=\"1,{most}\""));
        };
        let exactly = total(size);
        if !(1..=MAX_GROUP_SIZE).contains(&exactly) {
            return Err(unsupported!("a work-group size of {size:?}"));
        }
        let required = self.node(format!("!{{{}}}", list(size.map(Value::i32))));
        Ok(format!("{common}=\"{exactly},{exactly}\" !reqd_work_group_size {required}"))
    }
}

impl Builder<'_, '_> {
    /// Returns the entry point's parameter, and the argument that is made of it.
    fn receive(&mut self, parameter: &Parameter) -> (String, Value) {
        let Parameter { id, ty, by_value, .. } = parameter;
        if let Some((data, alignment)) = by_value {
            let source = Value::new(&Space::Constant.pointer(), format_args!("%p{id}"));
            let declared = format!("{} byref({data}) align {alignment} {}", source.ty, source.text);
            return (declared, self.private_copy(&source, data, *alignment));
        }
        if ty.space() != Some(Space::Local) {
            return (parameter.declaration(), parameter.value());
        }
        // A local accessor arrives as an offset into the local memory that the launch adds.
        let offset = Value::new(&I32, format_args!("%p{id}"));
        self.unit.runtime.require("urhip.local_memory", String::new);
        let start = Value::new(&Space::NativeLocal.pointer(), "@urhip.local_memory");
        let address = self.element_address(&I8, &start, &offset);
        (offset.to_string(), self.cast("addrspacecast", &address, ty))
    }
}
