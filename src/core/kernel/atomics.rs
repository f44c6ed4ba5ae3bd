//! The choice, at each launch, between a SPIR-V kernel's two forms of atomics.
//!
//! Most atomic instructions do not cross PCIe, so a kernel is first compiled with loops of compare-and-swap, which
//! are right on any memory. The translator tells which arguments those loops reach. A launch in which all of them point
//! to the GPU's own memory gets a second form of the kernel, with the instructions.

use std::ffi::CString;
use std::sync::OnceLock;

use super::arguments::MemoryArguments;
use crate::core::device::DeviceRef;
use crate::core::memory::usm;
use crate::core::program::{PointerArgument, Program};
use crate::error::Result;
use crate::hip::{Function, FunctionAttribute, ValueSlice};
use crate::log::{self, Level};

pub struct DeviceAtomics {
    name: CString,
    arguments: Vec<PointerArgument>,
    /// The second form is compiled when a launch first qualifies. If that fails, the first serves.
    function: OnceLock<Option<Function>>,
}

impl DeviceAtomics {
    /// None if the function of this name has only one form.
    pub fn of(program: &Program, device: DeviceRef, name: CString) -> Option<Box<Self>> {
        let arguments = program.atomic_arguments(device, &name.to_string_lossy());
        (!arguments.is_empty()).then(|| Box::new(Self { name, arguments, function: OnceLock::new() }))
    }

    /// The function that a launch of `first` with these arguments is to run.
    #[inline(never)]
    pub fn choose(
        &self,
        program: &Program,
        device: DeviceRef,
        first: Function,
        (values, memory): (&ValueSlice, Option<&MemoryArguments>),
    ) -> Function {
        let is_on_device = |&PointerArgument { index, offset }: &PointerArgument| {
            memory.and_then(|memory| memory.is_device_memory(index)).unwrap_or_else(|| {
                values
                    .address(index, offset)
                    .is_some_and(|address| address == 0 || usm::is_own_memory(device, address))
            })
        };
        if !self.arguments.iter().all(is_on_device) {
            return first;
        }
        // No lock is held while the compiler runs.
        let function = self.function.get().unwrap_or_else(|| {
            let complain = |cause: &_| {
                log::write(Level::Warning, format_args!("{:?} keeps its slower atomics: {cause}", self.name))
            };
            let function = self.compile(program, device, first).inspect_err(complain).ok().flatten();
            self.function.get_or_init(|| function)
        });
        function.unwrap_or(first)
    }

    /// Launches are checked against the first form, so the second must allow as much.
    fn compile(&self, program: &Program, device: DeviceRef, first: Function) -> Result<Option<Function>> {
        let function = program.function_for_device_memory(device, &self.name)?;
        let allowance = |function: Function| -> Result<_> {
            Ok((
                function.attribute(FunctionAttribute::MaxThreads)?,
                function.attribute(FunctionAttribute::StaticSharedBytes)?,
            ))
        };
        Ok((allowance(function)? == allowance(first)?).then_some(function))
    }
}
