//! Kernels: a function on each device, and what it takes to launch it.

mod arguments;

use std::ffi::CString;
use std::sync::OnceLock;

use parking_lot::RwLock;

pub use arguments::{Argument, Arguments};
use arguments::{LaunchArguments, LocalMemory};

use super::completion::Completion;
use super::device::DeviceRef;
use super::memory::{Residency, Work};
use super::object::Shared;
use super::operation::Operation;
use super::platform::Platform;
use super::program::{KernelMetadata, OFFSET_SUFFIX, Program};
use super::range::{Limits, NdRange};
use super::submit::{Request, Submitter};
use crate::error::{Result, ensure};
use crate::hip::{Attribute, Function, FunctionAttribute, Launch, NativeHandle, Prefetch, Stream, Values};
use crate::rare::rarely;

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
    /// Where its dynamic local memory starts, and how much of that there can be.
    local_start: usize,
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
}

impl Kernel {
    pub fn new(program: Shared<Program>, name: CString) -> Result<Self> {
        let device = program.any_device();
        let function = program.find(device, |image| device.reclaiming(|| image.module()?.function(&name)))?;
        Self::of_function(program, name, device, function)
    }

    /// Wraps the application's function, which belongs to `program`.
    pub fn imported(program: Shared<Program>, native: NativeHandle) -> Result<Self> {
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

    #[inline(always)]
    pub fn entry(&self, device: DeviceRef) -> Result<&Entry> {
        let Some(entry) = self.entries[device.ordinal()].get() else { return self.load_entry(device) };
        Ok(entry)
    }

    #[cold]
    fn load_entry(&self, device: DeviceRef) -> Result<&Entry> {
        self.add_entry(
            device,
            self.program.find(device, |image| device.reclaiming(|| image.module()?.function(&self.name)))?,
        )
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
        super::globals::claim_all(&self.program, device)?;
        let entry = Entry { plain, with_offset: OnceLock::new(), wave_size };
        Ok(self.entries[device.ordinal()].get_or_init(|| entry))
    }

    fn variant(&self, device: DeviceRef, function: Function) -> Result<Variant> {
        let KernelMetadata { group_size: required, max_group_size: max_size, max_linear_group_size, .. } =
            self.metadata;
        let max_threads = function.attribute(FunctionAttribute::MaxThreads)? as usize;
        let max_threads = max_threads.min(max_linear_group_size.unwrap_or(usize::MAX));
        let local_bytes = function.allow_all_local_memory()? as usize;
        let is_unaligned = device.gpu.facts().dynamic_local_memory_is_unaligned;
        let local_start =
            if is_unaligned { function.attribute(FunctionAttribute::StaticSharedBytes)? as usize } else { 0 };
        let limits = device.limits()?;
        let group_size =
            [0, 1, 2].map(|axis| limits.group_size[axis].min(max_size.map_or(usize::MAX, |max| max[axis])));
        Ok(Variant {
            function,
            limits: Limits { max_threads, required, group_size, ..limits },
            local_start,
            local_bytes,
        })
    }

    /// The function for a launch with an offset. It is the plain one if the kernel never reads its offset.
    #[cold]
    fn with_offset<'a>(&self, device: DeviceRef, entry: &'a Entry) -> Result<&'a Variant> {
        if entry.with_offset.get().is_none() {
            let name =
                CString::new([self.name.as_bytes(), OFFSET_SUFFIX.as_bytes()].concat()).unwrap_or_default();
            let variant = match self
                .program
                .find(device, |image| device.reclaiming(|| image.module()?.function(&name)))
            {
                Ok(function) => Some(self.variant(device, function)?),
                Err(cause) if cause.code() == ur_sys::UR_RESULT_ERROR_INVALID_KERNEL_NAME => None,
                Err(cause) => return Err(cause),
            };
            entry.with_offset.get_or_init(|| variant);
        }
        Ok(entry.with_offset.get().and_then(Option::as_ref).unwrap_or(&entry.plain))
    }

    /// Launches with the arguments as they stand once `set_arguments` has changed them.
    ///
    /// The launch works on its own copy of them, so the kernel is not locked while the driver or a migration blocks.
    #[inline(always)]
    pub fn launch(
        &self,
        queue: &Submitter,
        request: Request,
        range: &NdRange,
        options: LaunchOptions,
        prefetch: Option<&Prefetch>,
        set_arguments: Option<impl FnOnce(&mut Arguments) -> Result>,
    ) -> Result<Option<Completion>> {
        let mut own = LaunchArguments::default();
        let launch = self.prepare(
            queue.device,
            range,
            options,
            &mut own,
            #[inline(always)]
            |own, local_memory| {
                let Some(set) = set_arguments else {
                    return local_memory.map_or(Ok(()), |local| self.arguments.read().copy_to(own, local));
                };
                let mut arguments = self.arguments.write();
                set(&mut arguments)?;
                local_memory.map_or(Ok(()), |local| arguments.copy_to(own, local))
            },
        )?;
        let Some(launch) = &launch else { return queue.mark(request) };
        let residency = match &own.memory {
            Some(memory) => Residency::acquire(queue, &memory.uses, request.after)?,
            None => None,
        };
        let values = &own.values;
        queue.submit(
            Residency::apply(&residency, request),
            Some(
                #[inline(always)]
                move |stream: &Stream| match prefetch {
                    Some(prefetch) => stream.launch_prefetching(launch, values, prefetch),
                    None => stream.launch(launch, values),
                },
            ),
        )
    }

    /// A launch for a graph to keep.
    pub fn describe(
        &self,
        arguments: &Arguments,
        device: DeviceRef,
        range: &NdRange,
        options: LaunchOptions,
    ) -> Result<Work> {
        let (mut own, mut values) = (LaunchArguments::default(), Values::default());
        let launch = self.prepare(device, range, options, &mut own, |own, local_memory| {
            local_memory.map_or(Ok(()), |local| arguments.copy_to(own, local))
        })?;
        values.copy_from(&own.values);
        let operation = launch.map_or(Operation::Nothing, |launch| Operation::Launch(launch, values));
        Ok(Work { operation, uses: own.memory.map(|memory| memory.uses).unwrap_or_default() })
    }

    /// Checks a launch and fills in `own`, with the help of `copy_arguments`. An empty range needs no launch, and
    /// `copy_arguments` is then given no local memory.
    #[inline(always)]
    fn prepare(
        &self,
        device: DeviceRef,
        range: &NdRange,
        options: LaunchOptions,
        own: &mut LaunchArguments,
        copy_arguments: impl FnOnce(&mut LaunchArguments, Option<&mut LocalMemory>) -> Result,
    ) -> Result<Option<Launch>> {
        let (entry, has_offset) = (self.entry(device)?, rarely(range.has_offset()));
        let variant = if has_offset { self.with_offset(device, entry)? } else { &entry.plain };
        // A bad range is reported before a missing argument.
        let shape = if rarely(range.is_empty()) { None } else { Some(range.shape(&variant.limits)?) };
        let mut local = LocalMemory { start: variant.local_start, bytes: options.scratch_bytes };
        copy_arguments(own, shape.and(Some(&mut local)))?;
        let Some((grid, block)) = shape else { return Ok(None) };
        if has_offset {
            own.set_global_offset(range.offset)?;
        }
        if own.memory.is_some() {
            own.place_memory(device)?;
        }
        let (bytes, room) = (local.bytes, variant.local_bytes);
        ensure!(
            bytes <= room,
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the launch needs {bytes} bytes of local memory, and the GPU has {room} for it"
        );
        let (function, cooperative) = (variant.function, options.cooperative);
        Ok(Some(Launch { function, grid, block, shared_bytes: bytes as u32, cooperative }))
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
