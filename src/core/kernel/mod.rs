//! Kernels: a function on each device, and what it takes to launch it.

mod arguments;

use std::ffi::CString;
use std::sync::OnceLock;

use parking_lot::Mutex;
use smallvec::SmallVec;

pub use arguments::{Argument, Arguments};

use super::device::DeviceRef;
use super::object::Shared;
use super::program::{KernelMetadata, Program};
use super::range::{Demands, NdRange};
use super::work::{Operation, Use, Work};
use crate::error::{Result, ensure, error};
use crate::hip::{Attribute, Function, FunctionAttribute, Launch, Parameter, Prefetch};

/// A kernel that reads its global offset has a twin with this suffix, which takes the offset as a last argument.
pub const OFFSET_TWIN: &str = "_with_offset";

pub struct Kernel {
    pub program: Shared<Program>,
    pub name: CString,
    pub metadata: KernelMetadata,
    pub arguments: Mutex<Arguments>,
    /// By the device's place in the context.
    entries: Box<[OnceLock<Entry>]>,
}

/// A function, with what it allows.
#[derive(Clone, Copy)]
pub struct Variant {
    pub function: Function,
    pub demands: Demands,
    local_bytes: usize,
}

/// A kernel on one device.
pub struct Entry {
    pub plain: Variant,
    with_offset: OnceLock<Option<Variant>>,
    pub wave_size: u32,
}

#[derive(Clone, Copy, Default)]
pub struct LaunchOptions {
    pub cooperative: bool,
    /// Local memory for the kernel to lay out itself. It comes before the arguments'.
    pub scratch_bytes: usize,
    pub prefetch: Option<Prefetch>,
}

impl Kernel {
    pub fn new(program: Shared<Program>, name: CString) -> Result<Self> {
        let device = program.any_device();
        let function = program.find(device, |image| image.module()?.function(&name))?;
        Self::of_function(program, name, device, function)
    }

    /// Wraps the application's function, which belongs to `program`.
    pub fn imported(program: Shared<Program>, native: usize) -> Result<Self> {
        let device = program.any_device();
        let function = Function::import(device.gpu, native);
        Self::of_function(program, function.name()?, device, function)
    }

    fn of_function(
        program: Shared<Program>,
        name: CString,
        device: DeviceRef,
        function: Function,
    ) -> Result<Self> {
        let text = name.to_string_lossy();
        let described = program.images_for(device).find_map(|image| image.code.kernels.get(&*text));
        let sizes = described.map(|info| info.parameter_sizes.clone()).or_else(|| function.parameter_sizes());
        let kernel = Self {
            metadata: program.metadata.kernels.get(&*text).copied().unwrap_or_default(),
            arguments: Mutex::new(Arguments::new(sizes.as_deref())?),
            entries: program.context.devices().map(|_| OnceLock::new()).collect(),
            program,
            name,
        };
        kernel.add_entry(device, function)?;
        Ok(kernel)
    }

    #[inline]
    pub fn entry(&self, device: DeviceRef) -> Result<&Entry> {
        match self.entries[self.program.context.index_of(device)?].get() {
            Some(entry) => Ok(entry),
            None => self
                .add_entry(device, self.program.find(device, |image| image.module()?.function(&self.name))?),
        }
    }

    fn add_entry(&self, device: DeviceRef, function: Function) -> Result<&Entry> {
        let name = self.name.to_string_lossy();
        let built_with =
            self.program.images_for(device).find_map(|image| image.code.kernels.get(&*name)?.wave_size);
        let wave_size = built_with.unwrap_or(device.limits().wave as u32);
        let entry = Entry { plain: self.variant(function)?, with_offset: OnceLock::new(), wave_size };
        Ok(self.entries[self.program.context.index_of(device)?].get_or_init(|| entry))
    }

    fn variant(&self, function: Function) -> Result<Variant> {
        let KernelMetadata { group_size: required, max_group_size: max_size, max_linear_group_size, .. } =
            self.metadata;
        let max_threads = function.attribute(FunctionAttribute::MaxThreads)? as usize;
        let max_threads = max_threads.min(max_linear_group_size.unwrap_or(usize::MAX));
        let local_bytes = function.allow_all_local_memory()? as usize;
        Ok(Variant { function, demands: Demands { max_threads, required, max_size }, local_bytes })
    }

    /// The function for a launch with an offset: the twin, or the plain one if the kernel never reads its offset.
    fn with_offset<'a>(&self, device: DeviceRef, entry: &'a Entry) -> Result<&'a Variant> {
        if entry.with_offset.get().is_none() {
            let name =
                CString::new([self.name.as_bytes(), OFFSET_TWIN.as_bytes()].concat()).unwrap_or_default();
            let twin = match self.program.find(device, |image| image.module()?.function(&name)) {
                Ok(function) => Some(self.variant(function)?),
                Err(cause) if cause.code() == ur_sys::UR_RESULT_ERROR_INVALID_KERNEL_NAME => None,
                Err(cause) => return Err(cause),
            };
            entry.with_offset.get_or_init(|| twin);
        }
        Ok(entry.with_offset.get().and_then(Option::as_ref).unwrap_or(&entry.plain))
    }

    /// A launch that needs nothing more of the kernel, so that its arguments may change meanwhile.
    #[inline]
    pub fn launch(
        &self,
        arguments: &Arguments,
        device: DeviceRef,
        range: &NdRange,
        options: &LaunchOptions,
    ) -> Result<Work> {
        let entry = self.entry(device)?;
        if range.is_empty() {
            return Ok(Operation::Nothing.into());
        }
        if let Some(required) = self.metadata.sub_group_size {
            let actual = entry.wave_size;
            ensure!(
                required == actual,
                UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE,
                "the kernel requires sub-groups of {required}, and the GPU's have {actual}"
            );
        }
        let has_offset = range.offset != [0; 3];
        let variant = if has_offset { self.with_offset(device, entry)? } else { &entry.plain };
        let (grid, block) = range.shape(device.limits(), &variant.demands)?;
        let mut launch = Launch {
            function: variant.function,
            grid,
            block,
            shared_bytes: 0,
            arguments: SmallVec::new(),
            parameters: SmallVec::from_slice(&arguments.parameters),
            cooperative: options.cooperative,
            prefetch: options.prefetch,
        };
        let mut uses = SmallVec::new();
        let local_bytes =
            arguments.resolve(&mut launch.arguments, options.scratch_bytes, |storage, writes| {
                let address = storage.kernel_argument(device)?;
                uses.push(Use { storage, writes });
                Ok(address)
            })?;
        ensure!(
            local_bytes <= variant.local_bytes,
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the launch needs {local_bytes} bytes of local memory, and the GPU has {} for it",
            variant.local_bytes
        );
        launch.shared_bytes = local_bytes as u32;
        if has_offset {
            launch.parameters.push(Parameter { offset: launch.arguments.len() as u32, size: 12 });
            for offset in range.offset {
                let too_far = |_| {
                    error!(UR_RESULT_ERROR_INVALID_VALUE, "a global offset of {offset} is more than 32 bits")
                };
                launch.arguments.extend_from_slice(&u32::try_from(offset).map_err(too_far)?.to_le_bytes());
            }
        }
        Ok(Work { operation: Operation::Launch(launch), uses })
    }

    /// How many groups of this size can run at once, as a cooperative launch needs them to.
    pub fn resident_groups(&self, device: DeviceRef, threads: usize, local_bytes: usize) -> Result<u32> {
        let variant = &self.entry(device)?.plain;
        if threads == 0 || threads > variant.demands.max_threads || local_bytes > variant.local_bytes {
            return Ok(0);
        }
        let on_each = variant.function.groups_per_compute_unit(threads as u32, local_bytes)?;
        Ok(on_each * device.gpu.attribute(Attribute::Multiprocessors))
    }
}
