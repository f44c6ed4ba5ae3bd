//! Programs, kernels, their arguments and launches.

use std::ffi::CString;
use std::ptr::null;

use ur_sys::*;

use super::{Address, Buffer, Command, Gpu, Image, Queue, Result, list};
use crate::command;

handle!(Program, ur_program_handle_t, urProgramRetain, urProgramRelease);
handle!(Kernel, ur_kernel_handle_t, urKernelRetain, urKernelRelease);

impl Gpu {
    pub fn try_program(&self, image: &[u8]) -> Result<Program> {
        let (mut device, mut size, mut start) = (self.device, image.len(), image.as_ptr());
        let program =
            make!(urProgramCreateWithBinary(self.context.0, 1, &mut device, &mut size, &mut start, null()))
                .map(Program)?;
        ur!(urProgramBuild(self.context.0, program.0, null()))?;
        Ok(program)
    }

    /// A kernel of `kernels.spvasm`, with these arguments set.
    #[track_caller]
    pub fn spirv_kernel(&self, name: &str, arguments: &[&dyn Argument]) -> Kernel {
        self.spirv().try_kernel(name, arguments).unwrap()
    }

    /// The same of `conformance/sycl/kernels.cpp`, where [that is in use](super::use_compiled_kernels).
    #[track_caller]
    pub fn kernel(&self, name: &str, arguments: &[&dyn Argument]) -> Kernel {
        self.program().try_kernel(name, arguments).unwrap()
    }

    /// A kernel that sets `cell` to `cell * factor + term`.
    pub fn multiply_add(&self, cell: Address, factor: u32, term: u32) -> Kernel {
        self.kernel("multiply_add", &[&cell, &factor, &term])
    }
}

impl Program {
    pub fn try_kernel(&self, name: &str, arguments: &[&dyn Argument]) -> Result<Kernel> {
        let kernel = make!(urKernelCreate(self.0, Kernel::symbol(name).as_ptr())).map(Kernel)?;
        arguments.iter().zip(0..).try_for_each(|(argument, index)| argument.set(&kernel, index))?;
        Ok(kernel)
    }
}

impl Kernel {
    /// The name that icpx gives to the kernel of a free function.
    pub fn symbol(name: &str) -> CString {
        CString::new(format!("__sycl_kernel_{name}")).unwrap()
    }
}

pub trait Argument {
    fn set(&self, kernel: &Kernel, index: u32) -> Result;
}

/// An argument that is so many bytes of local memory.
pub struct Local(pub usize);

impl Argument for Local {
    fn set(&self, kernel: &Kernel, index: u32) -> Result {
        ur!(urKernelSetArgLocal(kernel.0, index, self.0, null()))
    }
}

impl Argument for Address {
    fn set(&self, kernel: &Kernel, index: u32) -> Result {
        ur!(urKernelSetArgPointer(kernel.0, index, null(), self.pointer()))
    }
}

impl Argument for Buffer {
    fn set(&self, kernel: &Kernel, index: u32) -> Result {
        ur!(urKernelSetArgMemObj(kernel.0, index, null(), self.0))
    }
}

impl Argument for Image {
    fn set(&self, kernel: &Kernel, index: u32) -> Result {
        ur!(urKernelSetArgMemObj(kernel.0, index, null(), self.0))
    }
}

impl Argument for u32 {
    fn set(&self, kernel: &Kernel, index: u32) -> Result {
        [*self].set(kernel, index)
    }
}

impl Argument for f64 {
    fn set(&self, kernel: &Kernel, index: u32) -> Result {
        [*self].set(kernel, index)
    }
}

impl<T: Copy, const N: usize> Argument for [T; N] {
    fn set(&self, kernel: &Kernel, index: u32) -> Result {
        ur!(urKernelSetArgValue(kernel.0, index, size_of_val(self), null(), self.as_ptr().cast()))
    }
}

/// The work-items of a launch, x first. An empty `local` or `offset` is passed as null.
#[derive(Clone, Copy, Default)]
pub struct Range<'a> {
    pub global: &'a [usize],
    pub local: &'a [usize],
    pub offset: &'a [usize],
    pub properties: &'a [ur_kernel_launch_property_t],
}

impl<'a> Range<'a> {
    pub const SINGLE: Range<'static> = Range::new(&[1], &[1]);

    pub const fn new(global: &'a [usize], local: &'a [usize]) -> Self {
        Self { global, local, offset: &[], properties: &[] }
    }
}

impl Queue {
    /// Launches one work-item.
    pub fn run<'a>(&'a self, kernel: &'a Kernel) -> Command<'a> {
        self.launch(kernel, Range::SINGLE)
    }

    pub fn launch<'a>(&'a self, kernel: &'a Kernel, range: Range<'a>) -> Command<'a> {
        command!(urEnqueueKernelLaunch(
            self.0,
            kernel.0,
            range.global.len() as u32,
            list(range.offset),
            list(range.global),
            list(range.local),
            range.properties.len() as u32,
            list(range.properties),
        ))
    }
}
