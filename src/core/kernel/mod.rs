//! Kernels: a function on each device, and what it takes to launch it.

mod arguments;
mod forms;

use std::ffi::CString;
use std::sync::OnceLock;

use parking_lot::RwLock;

pub use arguments::{Argument, Arguments};
use arguments::{LaunchArguments, LocalMemory, MemoryArguments, set_global_offset};
use forms::Forms;

use super::completion::Completion;
use super::device::DeviceRef;
use super::memory::{Residency, Work};
use super::object::Shared;
use super::operation::{Operation, Size};
use super::order::{Batchable, Short};
use super::platform::Platform;
use super::program::{KernelMetadata, OFFSET_SUFFIX, Program};
use super::range::{Limits, NdRange};
use super::submit::{Request, Submitter, Timing};
use super::trace;
use crate::error::{Error, Result, ensure, error};
use crate::hip::{
    Attribute, Function, FunctionAttribute, Launch, NativeHandle, Prefetch, Stream, ValueSlice, ValueSpace,
};
use crate::rare::{out_of_line, rarely};

pub struct Kernel {
    pub program: Shared<Program>,
    pub name: CString,
    pub metadata: KernelMetadata,
    pub arguments: RwLock<Arguments>,
    /// By the device's number.
    entries: Box<[OnceLock<Entry>]>,
}

/// A function, with what it allows.
pub struct Variant {
    pub function: Function,
    pub limits: Limits,
    /// Where its dynamic local memory starts, and how much of that there can be.
    local_start: usize,
    local_bytes: usize,
    forms: Option<Box<Forms>>,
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

/// A grid and a block.
type Shape = ([u32; 3], [u32; 3]);

impl Variant {
    /// The form that the last launch used, whose registers and scratch memory are those that a user asks about.
    pub fn latest_function(&self) -> Function {
        self.forms.as_ref().and_then(|forms| forms.latest()).unwrap_or(self.function)
    }

    #[inline(always)]
    fn local_memory(&self, options: LaunchOptions) -> LocalMemory {
        // With more local memory, fewer groups of a cooperative launch would fit.
        let limit = if options.cooperative { 0 } else { self.local_bytes };
        LocalMemory { start: self.local_start, bytes: options.scratch_bytes, limit }
    }

    #[inline(always)]
    fn launch(
        &self,
        (grid, block): Shape,
        range: &NdRange,
        options: LaunchOptions,
        own: &mut LaunchArguments,
    ) -> Result<Launch> {
        if rarely(range.has_offset()) {
            set_global_offset(own.values, range.offset)?;
        }
        if rarely(own.local_bytes > self.local_bytes) {
            return Err(self.lacks_local_memory(own.local_bytes));
        }
        let (function, shared_bytes) = (self.function, own.local_bytes as u32);
        Ok(Launch { function, grid, block, shared_bytes, cooperative: options.cooperative })
    }

    #[cold]
    fn lacks_local_memory(&self, bytes: usize) -> Error {
        error!(
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "the launch needs {bytes} bytes of local memory, and the GPU has {} for it", self.local_bytes
        )
    }
}

/// The last step of a launch that has memory objects to bring to the device, or that must not be batched.
fn submit_in_full(
    queue: &Submitter,
    request: Request,
    launch: Launch,
    values: &mut ValueSlice,
    memory: Option<&MemoryArguments>,
    prefetch: Option<&Prefetch>,
) -> Result<Option<Completion>> {
    memory.iter().try_for_each(|memory| memory.place(values, queue.device))?;
    memory.iter().flat_map(|memory| &memory.local_accessors).for_each(|accessors| accessors.note());
    let residency = Residency::acquire(queue, memory.map_or(&[], |memory| &memory.uses), request.after)?;
    let (request, values) = (Residency::apply(&residency, request), &*values);
    let issue = |stream: &Stream| match prefetch {
        Some(prefetch) => stream.launch_prefetching(&launch, values, prefetch),
        None => stream.launch(&launch, values),
    };
    let completion = if prefetch.is_none() && !launch.cooperative && !queue.profiles() {
        queue.submit_batchable(request, &launch, values)?
    } else {
        queue.submit(request, Some(issue))?
    };
    Ok(trace::with_size(completion, || Some(Size::of_launch(&launch))))
}

impl Kernel {
    pub fn new(program: Shared<Program>, name: CString) -> Result<Self> {
        let device = program.any_device();
        let function = match program.function(device, &name) {
            // libsycl remembers a failure here for good. After a lack of memory or resources it does worse: it drops
            // every program, with its device globals, and asks again without end. So the kernel's first use tries
            // again, and may fail.
            Err(cause) if cause.is_temporary() && crate::loaded::has_libsycl() => None,
            function => Some(function?),
        };
        Self::of_function(program, name, device, function)
    }

    /// Wraps the application's function, which belongs to `program`.
    pub fn imported(program: Shared<Program>, native: NativeHandle) -> Result<Self> {
        let device = program.any_device();
        let function = Function::import(device.gpu, native);
        Self::of_function(program, function.name()?, device, Some(function))
    }

    fn of_function(
        program: Shared<Program>,
        name: CString,
        device: DeviceRef,
        function: Option<Function>,
    ) -> Result<Self> {
        let text = name.to_string_lossy();
        let described = program.kernel_info(device, &text);
        let sizes = described
            .as_ref()
            .map(|info| info.parameter_sizes.clone())
            .or_else(|| function?.parameter_sizes());
        let mut metadata = program.kernel_metadata(&text);
        metadata.group_size = metadata.group_size.or(described.and_then(|info| info.required_group_size));
        let kernel = Self {
            metadata,
            arguments: RwLock::new(Arguments::new(sizes.as_deref())?),
            entries: Platform::get()?.devices.iter().map(|_| OnceLock::new()).collect(),
            program,
            name,
        };
        function.map(|function| kernel.add_entry(device, function)).transpose()?;
        Ok(kernel)
    }

    #[inline(always)]
    pub fn entry(&self, device: DeviceRef) -> Result<&Entry> {
        let Some(entry) = self.entries[device.ordinal()].get() else { return self.load_entry(device) };
        Ok(entry)
    }

    #[cold]
    fn load_entry(&self, device: DeviceRef) -> Result<&Entry> {
        let function = self.program.function(device, &self.name)?;
        if let Some(info) = self.program.kernel_info(device, &self.name.to_string_lossy()) {
            self.arguments.write().learn(&info.parameter_sizes)?;
        }
        self.add_entry(device, function)
    }

    fn add_entry(&self, device: DeviceRef, function: Function) -> Result<&Entry> {
        let name = self.name.to_string_lossy();
        let built_with = self.program.kernel_info(device, &name).and_then(|info| info.wave_size);
        let plain = self.variant(device, function, self.name.clone())?;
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

    fn variant(&self, device: DeviceRef, function: Function, name: CString) -> Result<Variant> {
        let stack = self
            .program
            .kernel_info(device, &name.to_string_lossy())
            .and_then(|info| info.dynamic_stack_bytes);
        device.gpu.driver.check_dynamic_stack(stack.unwrap_or(0))?;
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
            limits: Limits {
                max_threads,
                required,
                hint: self.metadata.group_size_hint,
                group_size,
                ..limits
            },
            local_start,
            local_bytes,
            forms: Forms::of(&self.program, device, name, max_threads),
        })
    }

    /// The function for a launch with an offset. It is the plain one if the kernel never reads its offset.
    #[cold]
    fn with_offset<'a>(&self, device: DeviceRef, entry: &'a Entry) -> Result<&'a Variant> {
        if entry.with_offset.get().is_none() {
            let name =
                CString::new([self.name.as_bytes(), OFFSET_SUFFIX.as_bytes()].concat()).unwrap_or_default();
            let variant = match self.program.function(device, &name) {
                Ok(function) => Some(self.variant(device, function, name)?),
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
        let (device, mut space) = (queue.device, ValueSpace::new());
        let Some((variant, shape)) = self.check(device, range)? else {
            set_arguments.map_or(Ok(()), |set| set(&mut self.arguments.write()))?;
            return out_of_line(move || queue.mark(request));
        };
        let local = variant.local_memory(options);
        let mut memory = None;
        let mut own = match set_arguments {
            None => self.arguments.read().copy_to(&mut space, &mut memory, local)?,
            Some(set) => {
                let mut arguments = self.arguments.write();
                set(&mut arguments)?;
                arguments.copy_to(&mut space, &mut memory, local)?
            }
        };
        let mut launch = variant.launch(shape, range, options, &mut own)?;
        let values = own.values;
        self.choose_form(variant, device, &mut launch, (values, memory.as_ref()))?;
        let is_special = prefetch.is_some() || options.cooperative || queue.profiles();
        if rarely(memory.is_some() || is_special || request.timing != Timing::Off) {
            let memory = memory.as_ref();
            return out_of_line(move || submit_in_full(queue, request, launch, values, memory, prefetch));
        }
        // It is `None`, whose drop would still be a call.
        std::mem::forget(memory);
        queue.submit(request, Some(Batchable(Short::Kernel(&launch, values, None))))
    }

    /// A launch for a graph to keep.
    pub fn describe(
        &self,
        arguments: &Arguments,
        device: DeviceRef,
        range: &NdRange,
        options: LaunchOptions,
    ) -> Result<Work> {
        let (mut space, mut memory) = (ValueSpace::new(), None);
        let Some((variant, shape)) = self.check(device, range)? else { return Ok(Operation::Nothing.into()) };
        let mut own = arguments.copy_to(&mut space, &mut memory, variant.local_memory(options))?;
        let mut launch = variant.launch(shape, range, options, &mut own)?;
        self.choose_form(variant, device, &mut launch, (own.values, memory.as_ref()))?;
        memory.iter().try_for_each(|memory| memory.place(own.values, device))?;
        let operation = Operation::Launch(launch, (&*own.values).into());
        let MemoryArguments { uses, local_accessors, .. } = memory.unwrap_or_default();
        Ok(Work { operation, uses, local_accessors })
    }

    #[inline(always)]
    fn choose_form(
        &self,
        variant: &Variant,
        device: DeviceRef,
        launch: &mut Launch,
        arguments: (&ValueSlice, Option<&MemoryArguments>),
    ) -> Result {
        if rarely(variant.forms.is_some())
            && let Some(forms) = &variant.forms
        {
            return forms.choose(&self.program, device, launch, arguments);
        }
        Ok(())
    }

    /// The function that runs a range, and its grid and block. An empty range needs no launch.
    #[inline(always)]
    fn check(&self, device: DeviceRef, range: &NdRange) -> Result<Option<(&Variant, Shape)>> {
        let entry = self.entry(device)?;
        let variant =
            if rarely(range.has_offset()) { self.with_offset(device, entry)? } else { &entry.plain };
        Ok(if rarely(range.is_empty()) { None } else { Some((variant, range.shape(&variant.limits)?)) })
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
