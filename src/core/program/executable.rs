//! A SPIR-V program that has been built. Each kernel becomes a code object of its own when it is first asked for.
//!
//! No lock is held while the compiler runs. Two threads may load the same code, and the first result is kept.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::CString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, LazyLock, Once, Weak};
use std::time::{Duration, Instant};
use std::{mem, process};

use parking_lot::Mutex;
use urhip_compiler::{BuildOptions, Form, Task};
use urhip_spirv::{ADDRESS_TABLE, AtomicMemory, Module, OFFSET_SUFFIX, Options, PointerArgument, Target};

use super::binary::{Binary, Origin};
use super::compiler::{self, build_failure};
use super::part::Part;
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::error::{Result, error};
use crate::hip::{MemoryKind, Side, Span};
use crate::settings;

const VARIABLES: &str = "the global variables";

pub struct Executable {
    pub module: Arc<Module>,
    pub parts: Vec<Part>,
    options: BuildOptions,
    /// libsycl builds one program for an image's kernels, and another for the globals of `device_image_scope` that
    /// the host copies to. So among its programs of one context, the same device globals are the same memory.
    shares_globals: bool,
    /// By the device's number, the kernel's name, and its form.
    kernels: Mutex<HashMap<(usize, String, LaunchForm), Arc<CompiledKernel>>>,
    /// By the device's number.
    variables: Mutex<HashMap<usize, Arc<Variables>>>,
    /// See [`Executable::compile_ahead`].
    compiled_ahead: Mutex<Vec<Arc<[u8]>>>,
    /// The earlier build of the program, whose kernels may still be in use.
    _replaced: Option<Arc<Self>>,
}

pub struct CompiledKernel {
    pub binary: Binary,
    pub sub_group_size: u32,
    pub needs: LaunchNeeds,
}

/// What a form of a kernel assumes of its launches. The default is nothing.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct LaunchForm {
    /// All of [`LaunchNeeds::atomic_arguments`] point to the device's own memory.
    pub on_device_memory: bool,
    pub max_group_items: Option<u32>,
}

/// What each launch of a kernel is looked at for.
#[derive(Clone, Default, PartialEq)]
pub struct LaunchNeeds {
    /// The arguments that its atomics reach, where those have a faster form.
    pub atomic_arguments: Vec<PointerArgument>,
    /// It lacks registers, of which a form for smaller work-groups has more.
    pub spills: bool,
    /// The size of its sub-groups, if none may be short.
    pub whole_sub_groups: Option<u32>,
}

/// The global variables on one device.
struct Variables {
    binary: Arc<Binary>,
    symbols: BTreeMap<String, String>,
    /// By their symbols, the modules that hold the device globals: this one, or that of the first program to have each.
    homes: HashMap<String, Arc<Binary>>,
}

impl Variables {
    fn find(&self, symbol: &str) -> Result<Span> {
        find_global(self.homes.get(symbol).unwrap_or(&self.binary), symbol)
    }
}

/// A context's address, a device's number and a device global's symbol and size.
type Owner = (usize, usize, String, usize);

/// The homes of the device globals that programs share. Each program keeps its context alive, so the address is not used again.
static SHARED: LazyLock<Mutex<HashMap<Owner, Weak<Binary>>>> = LazyLock::new(Mutex::default);

impl Executable {
    pub fn new(
        module: Arc<Module>,
        parts: Vec<Part>,
        options: BuildOptions,
        shares_globals: bool,
        replaced: Option<Arc<Self>>,
    ) -> Self {
        let (kernels, variables, compiled_ahead) = Default::default();
        Self {
            module,
            parts,
            options,
            shares_globals,
            kernels,
            variables,
            compiled_ahead,
            _replaced: replaced,
        }
    }

    /// Compiles every kernel for each kind of GPU in the context, and loads none. One that fails does so again when it
    /// is asked for, and fails no other.
    pub fn compile_ahead(&self, context: &Context) -> Result {
        if self.is_large_and_specialised_again() {
            return Ok(());
        }
        let mut targets = Vec::new();
        for device in context.devices() {
            let target = compiler::target(device)?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        let tasks = targets.iter().flat_map(|target| self.tasks(target));
        let codes = compiler::compile_all(context.host_member().device.gpu.driver, tasks)?;
        *self.compiled_ahead.lock() = codes;
        Ok(())
    }

    /// libsycl builds a bundle of the whole image for each launch that sets new constants, and that cannot be told from
    /// a bundle of the application's. To compile all kernels each time would multiply the work.
    fn is_large_and_specialised_again(&self) -> bool {
        const FEW_KERNELS: usize = 8;
        static SPECIALISED: LazyLock<Mutex<HashSet<u64>>> = LazyLock::new(Mutex::default);
        if self.module.kernels().len() <= FEW_KERNELS
            || self.parts.iter().all(|part| part.constants.is_empty())
        {
            return false;
        }
        let spirv = Vec::from_iter(self.parts.iter().map(|part| &part.spirv));
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(spirv);
        !SPECIALISED.lock().insert(hash)
    }

    fn tasks<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = ((String, Duration), Task)> + 'a {
        let mut names = Vec::from_iter(self.module.kernels().keys());
        // The ranks of a job begin at different kernels, so that they share the work and do not wait for each other.
        let first =
            BuildHasherDefault::<DefaultHasher>::new().hash_one(process::id()) as usize % names.len().max(1);
        names.rotate_left(first);
        let options =
            Options { atomic_memory: settings::get().compiler.atomic_memory(), ..self.options.translation };
        let mut has_variables = false;
        names.into_iter().flat_map(move |name| {
            let (start, mut tasks) = (Instant::now(), Vec::new());
            for Form { options, translation } in
                urhip_compiler::forms(&self.module, name, target, options).unwrap_or_default()
            {
                if !translation.variables.is_empty()
                    && !mem::replace(&mut has_variables, true)
                    && let Ok(variables) = self.module.translate_variables(target)
                {
                    let task = Task::new(variables.ir, target, &BuildOptions::default());
                    tasks.push(((VARIABLES.into(), start.elapsed()), task));
                }
                tasks.push((
                    (subject(name, options), start.elapsed()),
                    Task::new(translation.ir, target, &self.options),
                ));
            }
            tasks
        })
    }

    pub fn kernel(&self, context: &Context, device: DeviceRef, name: &str) -> Result<Arc<CompiledKernel>> {
        self.kernel_in_form(context, device, name, LaunchForm::default())
    }

    pub fn kernel_in_form(
        &self,
        context: &Context,
        device: DeviceRef,
        name: &str,
        form: LaunchForm,
    ) -> Result<Arc<CompiledKernel>> {
        let key = (device.ordinal(), name.to_owned(), form);
        if let Some(kernel) = self.kernels.lock().get(&key) {
            return Ok(kernel.clone());
        }
        let kernel = Arc::new(self.compile_kernel(context, device, name, form)?);
        Ok(self.kernels.lock().entry(key).or_insert(kernel.clone()).clone())
    }

    fn compile_kernel(
        &self,
        context: &Context,
        device: DeviceRef,
        name: &str,
        LaunchForm { on_device_memory, max_group_items }: LaunchForm,
    ) -> Result<CompiledKernel> {
        context.index_of(device)?;
        let plain = [Some(name), name.strip_suffix(OFFSET_SUFFIX)].into_iter().flatten();
        let plain = plain.into_iter().find(|name| self.module.kernels().contains_key(*name));
        let plain = plain.ok_or_else(|| {
            error!(UR_RESULT_ERROR_INVALID_KERNEL_NAME, "the program has no kernel named {name:?}")
        })?;

        let atomic_memory = if on_device_memory {
            AtomicMemory::ArgumentsOnDevice
        } else {
            settings::get().compiler.atomic_memory()
        };
        let (start, options) = (
            Instant::now(),
            Options {
                global_offset: plain != name,
                atomic_memory,
                max_group_items,
                ..self.options.translation
            },
        );
        let translation =
            self.module.translate(plain, &compiler::target(device)?, options).map_err(build_failure)?;
        if translation.has_dropped_printf {
            warn_of_dropped_printf();
        }
        let subject = subject(name, options);
        let code =
            compiler::compile(device, &subject, translation.ir.as_bytes(), &self.options, start.elapsed())?;
        let binary = Binary::new(device, code, Origin::Chosen)?;

        if !translation.variables.is_empty() {
            let (variables, mut addresses) = (self.variables(context, device)?, Vec::new());
            for symbol in &translation.variables {
                addresses.extend(variables.find(symbol)?.address().to_le_bytes());
            }
            let table = Side::flat(find_global(&binary, ADDRESS_TABLE)?, MemoryKind::Device);
            device.run_now(|stream| stream.upload_now(table, &addresses, [0; 2], [addresses.len(), 1, 1]))?;
        }
        let needs = LaunchNeeds {
            atomic_arguments: translation.atomic_arguments,
            // Without optimisation, LLVM spills however many registers there are.
            spills: self.options.optimization > 0
                && binary.code.kernels.get(name).is_some_and(|info| info.spills),
            whole_sub_groups: translation.needs_whole_sub_groups.then_some(translation.sub_group_size),
        };
        Ok(CompiledKernel { binary, sub_group_size: translation.sub_group_size, needs })
    }

    pub fn global(&self, context: &Context, device: DeviceRef, name: &str) -> Result<Span> {
        context.index_of(device)?;
        let variables = self.variables(context, device)?;
        let missing =
            || error!(UR_RESULT_ERROR_INVALID_VALUE, "the program has no global variable named {name:?}");
        variables.find(variables.symbols.get(name).ok_or_else(missing)?)
    }

    fn variables(&self, context: &Context, device: DeviceRef) -> Result<Arc<Variables>> {
        if let Some(variables) = self.variables.lock().get(&device.ordinal()) {
            return Ok(variables.clone());
        }
        let start = Instant::now();
        let translation =
            self.module.translate_variables(&compiler::target(device)?).map_err(build_failure)?;
        let (ir, options) = (translation.ir.as_bytes(), BuildOptions::default());
        let code = compiler::compile(device, VARIABLES, ir, &options, start.elapsed())?;
        let (binary, symbols) = (Arc::new(Binary::new(device, code, Origin::Chosen)?), translation.symbols);

        let mut homes = HashMap::new();
        for symbol in
            self.module.device_globals().filter(|_| self.shares_globals).filter_map(|name| symbols.get(name))
        {
            let size = find_global(&binary, symbol)?.len();
            let mut shared = SHARED.lock();
            shared.retain(|_, home| home.strong_count() > 0);
            let entry = shared
                .entry(((&raw const *context).addr(), device.ordinal(), symbol.clone(), size))
                .or_default();
            let home = entry.upgrade().unwrap_or_else(|| binary.clone());
            *entry = Arc::downgrade(&home);
            drop(shared);
            homes.insert(symbol.clone(), home);
        }
        let variables = Arc::new(Variables { binary, symbols, homes });
        Ok(self.variables.lock().entry(device.ordinal()).or_insert(variables.clone()).clone())
    }
}

/// What the log, the timeline and errors call a kernel's compile.
fn subject(name: &str, options: Options) -> String {
    let form =
        if options.atomic_memory == AtomicMemory::ArgumentsOnDevice { " for device memory" } else { "" };
    let size = options.max_group_items.map(|items| format!(" in work-groups of up to {items}"));
    let offset = if options.global_offset { " with an offset" } else { "" };
    format!("the kernel {name:?}{offset}{form}{}", size.unwrap_or_default())
}

fn warn_of_dropped_printf() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        settings::complain(
            "printf in kernels prints nothing, since this GPU's link has no PCIe atomics: see `urhip doctor`",
        )
    });
}

fn find_global(binary: &Binary, symbol: &str) -> Result<Span> {
    binary.module()?.global(&CString::new(symbol).unwrap_or_default())
}
