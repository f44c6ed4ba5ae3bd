//! Kernels: a function on each device, and what it takes to launch it.

mod arguments;

use std::ffi::CString;
use std::sync::OnceLock;

use parking_lot::{RwLock, RwLockWriteGuard};

pub use arguments::{Argument, Arguments};

use super::device::DeviceRef;
use super::event::Signal;
use super::object::Shared;
use super::platform::Platform;
use super::program::{KernelMetadata, Program};
use super::queue::{Queue, Request};
use super::range::{Limits, NdRange};
use super::work::{Operation, Uses, Work};
use crate::error::{Result, ensure};
use crate::hip::{Attribute, Function, FunctionAttribute, Launch, Prefetch, Stream};

/// A kernel that reads its global offset has a twin with this suffix, which takes the offset as a last argument.
pub const OFFSET_TWIN: &str = "_with_offset";

pub struct Kernel {
    pub program: Shared<Program>,
    pub name: CString,
    pub metadata: KernelMetadata,
    pub arguments: RwLock<Arguments>,
    /// By the device's number.
    entries: Box<[OnceLock<Entry>]>,
}

/// A function, with what it allows.
#[derive(Clone, Copy)]
pub struct Variant {
    pub function: Function,
    pub limits: Limits,
    local_bytes: usize,
}

/// A kernel on one device.
pub struct Entry {
    pub plain: Variant,
    with_offset: OnceLock<Option<Variant>>,
    pub wave_size: u32,
}

#[derive(Clone, Copy, Default)]
pub struct LaunchOptions<'a> {
    pub cooperative: bool,
    /// Local memory for the kernel to lay out itself. It comes before the arguments'.
    pub scratch_bytes: usize,
    pub prefetch: Option<&'a Prefetch>,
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
        let mut metadata = program.metadata.kernels.get(&*text).copied().unwrap_or_default();
        metadata.group_size = metadata.group_size.or(described.and_then(|info| info.required_group_size));
        let kernel = Self {
            metadata,
            arguments: RwLock::new(Arguments::new(sizes.as_deref())?),
            entries: Platform::get()?.devices.iter().map(|_| OnceLock::new()).collect(),
            program,
            name,
        };
        kernel.add_entry(device, function)?;
        Ok(kernel)
    }

    pub fn entry(&self, device: DeviceRef) -> Result<&Entry> {
        self.entries[device.ordinal()].get().map_or_else(|| self.load_entry(device), Ok)
    }

    #[cold]
    fn load_entry(&self, device: DeviceRef) -> Result<&Entry> {
        self.add_entry(device, self.program.find(device, |image| image.module()?.function(&self.name))?)
    }

    fn add_entry(&self, device: DeviceRef, function: Function) -> Result<&Entry> {
        let name = self.name.to_string_lossy();
        let built_with = self
            .program
            .images_for(device)
            .find_map(|image| image.usable().ok()?.code.kernels.get(&*name)?.wave_size);
        let plain = self.variant(device, function)?;
        let wave_size = built_with.unwrap_or(plain.limits.wave as u32);
        let required = self.metadata.sub_group_size.unwrap_or(wave_size);
        ensure!(
            required == wave_size,
            UR_RESULT_ERROR_INVALID_KERNEL,
            "the kernel requires sub-groups of {required}, and the GPU's have {wave_size}"
        );
        let entry = Entry { plain, with_offset: OnceLock::new(), wave_size };
        Ok(self.entries[device.ordinal()].get_or_init(|| entry))
    }

    fn variant(&self, device: DeviceRef, function: Function) -> Result<Variant> {
        let KernelMetadata { group_size: required, max_group_size: max_size, max_linear_group_size, .. } =
            self.metadata;
        let max_threads = function.attribute(FunctionAttribute::MaxThreads)? as usize;
        let max_threads = max_threads.min(max_linear_group_size.unwrap_or(usize::MAX));
        let local_bytes = function.allow_all_local_memory()? as usize;
        let limits = device.limits()?;
        let group_size =
            [0, 1, 2].map(|axis| limits.group_size[axis].min(max_size.map_or(usize::MAX, |max| max[axis])));
        Ok(Variant { function, limits: Limits { max_threads, required, group_size, ..limits }, local_bytes })
    }

    /// The function for a launch with an offset: the twin, or the plain one if the kernel never reads its offset.
    fn with_offset<'a>(&self, device: DeviceRef, entry: &'a Entry) -> Result<&'a Variant> {
        if entry.with_offset.get().is_none() {
            let name =
                CString::new([self.name.as_bytes(), OFFSET_TWIN.as_bytes()].concat()).unwrap_or_default();
            let twin = match self.program.find(device, |image| image.module()?.function(&name)) {
                Ok(function) => Some(self.variant(device, function)?),
                Err(cause) if cause.code() == ur_sys::UR_RESULT_ERROR_INVALID_KERNEL_NAME => None,
                Err(cause) => return Err(cause),
            };
            entry.with_offset.get_or_init(|| twin);
        }
        Ok(entry.with_offset.get().and_then(Option::as_ref).unwrap_or(&entry.plain))
    }

    /// The plain function on a device that has it already.
    #[inline(always)]
    pub fn loaded(&self, device: DeviceRef) -> Option<&Variant> {
        Some(&self.entries.get(device.ordinal())?.get()?.plain)
    }

    /// Launches with the arguments as they stand once `set` has changed them.
    pub fn enqueue(
        &self,
        queue: &Queue,
        request: Request,
        range: &NdRange,
        options: &LaunchOptions,
        set: impl FnOnce(&mut Arguments) -> Result,
    ) -> Result<Option<Signal>> {
        let (mut uses, mut arguments) = (Uses::new(), self.arguments.write());
        set(&mut arguments)?;
        let Some(launch) = self.resolve(&mut arguments, queue.device, range, options, &mut uses)? else {
            return queue.mark(request);
        };
        let arguments = RwLockWriteGuard::downgrade(arguments);
        queue.gather(&uses, request.after)?;
        let issue = |stream: &Stream| match options.prefetch {
            Some(prefetch) => stream.launch_prefetching(&launch, &arguments.values, prefetch),
            None => stream.launch(&launch, &arguments.values),
        };
        queue.submit(request, Some(issue))
    }

    /// A launch that keeps its own copy of the arguments.
    pub fn describe(
        &self,
        arguments: &mut Arguments,
        device: DeviceRef,
        range: &NdRange,
        options: &LaunchOptions,
    ) -> Result<Work> {
        let mut uses = Uses::new();
        let launch = self.resolve(arguments, device, range, options, &mut uses)?;
        Ok(Work {
            operation: launch
                .map_or(Operation::Nothing, |launch| Operation::Launch(launch, arguments.values.clone())),
            uses,
        })
    }

    /// Readies the arguments for a launch, and returns it unless the range is empty.
    fn resolve(
        &self,
        arguments: &mut Arguments,
        device: DeviceRef,
        range: &NdRange,
        options: &LaunchOptions,
        uses: &mut Uses,
    ) -> Result<Option<Launch>> {
        let entry = self.entry(device)?;
        if range.global.contains(&0) {
            return Ok(None);
        }
        let variant = if range.is_plain() { &entry.plain } else { self.with_offset(device, entry)? };
        // A bad range is reported before a missing argument.
        let launch = variant.shaped(range)?;
        let (bytes, room) =
            (arguments.resolve(device, range.offset, options.scratch_bytes, uses)?, variant.local_bytes);
        ensure!(
            bytes <= room,
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the launch needs {bytes} bytes of local memory, and the GPU has {room} for it"
        );
        Ok(Some(Launch { shared_bytes: bytes as u32, cooperative: options.cooperative, ..launch }))
    }

    /// How many groups of this size can run at once, as a cooperative launch needs them to.
    pub fn resident_groups(&self, device: DeviceRef, threads: usize, local_bytes: usize) -> Result<u32> {
        let variant = &self.entry(device)?.plain;
        if threads == 0 || threads > variant.limits.max_threads || local_bytes > variant.local_bytes {
            return Ok(0);
        }
        let on_each = variant.function.groups_per_compute_unit(threads as u32, local_bytes)?;
        Ok(on_each * device.gpu.attribute(Attribute::Multiprocessors)?)
    }
}

impl Variant {
    #[inline(always)]
    fn shaped(&self, range: &NdRange) -> Result<Launch> {
        let (grid, block) = range.shape(&self.limits)?;
        Ok(Launch { function: self.function, grid, block, shared_bytes: 0, cooperative: false })
    }

    /// The launch of a good range that has work-items and no offset.
    #[inline(always)]
    pub fn plain_launch(&self, range: &NdRange) -> Option<Launch> {
        if range.is_plain() { self.shaped(range).ok() } else { None }
    }
}
