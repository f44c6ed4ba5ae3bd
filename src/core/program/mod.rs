//! Programs: machine code that a compiler made ahead of time, or SPIR-V whose kernels are compiled as they are needed.

mod binary;
mod compiler;
mod executable;
mod il;
mod part;
mod saved;

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::Arc;

use parking_lot::Mutex;
use ur_sys::*;
use urhip_names::with_short_names;
pub use urhip_spirv::{OFFSET_SUFFIX, PointerArgument};

pub use self::binary::{Binary, Origin};
pub use self::compiler::{sub_group_sizes, takes_spirv};
use self::executable::Executable;
pub use self::executable::{LaunchForm, LaunchNeeds};
pub use self::il::Il;
use super::context::Context;
use super::device::DeviceRef;
use super::object::Shared;
use crate::error::{Error, Result, ensure, error};
use crate::hip::{Function, KernelInfo, Module, NativeHandle, Span};

/// The largest image that a program takes.
pub const MAX_IMAGE_BYTES: usize = 4 << 30;

/// What libsycl says about an image's kernels and globals.
#[derive(Clone, Default)]
pub struct Metadata {
    /// A device global's symbol, by the name that the application uses.
    pub globals: HashMap<String, CString>,
    pub kernels: HashMap<String, KernelMetadata>,
}

#[derive(Clone, Copy, Default)]
pub struct KernelMetadata {
    pub group_size: Option<[usize; 3]>,
    pub max_group_size: Option<[usize; 3]>,
    pub group_size_hint: Option<[usize; 3]>,
    pub max_linear_group_size: Option<usize>,
    pub sub_group_size: Option<u32>,
}

/// How the last build, compile or link went.
#[derive(Clone)]
pub struct Build {
    pub status: ur_program_build_status_t,
    pub binary_type: ur_program_binary_type_t,
    pub options: String,
    pub log: String,
}

pub struct Program {
    pub context: Shared<Context>,
    pub metadata: Metadata,
    pub build: Mutex<Build>,
    code: Code,
}

enum Code {
    /// A linked program has the images of all its parts, and looks in each.
    Machine(Vec<Binary>),
    /// It serves every device of the context.
    Il(Mutex<Il>),
}

/// The code of a program that has been built.
enum Built<'a> {
    Machine(&'a [Binary]),
    Il(Arc<Executable>),
}

impl Program {
    fn new(context: Shared<Context>, code: Code, metadata: Metadata) -> Self {
        let (status, binary_type) = (UR_PROGRAM_BUILD_STATUS_NONE, UR_PROGRAM_BINARY_TYPE_NONE);
        let build = Mutex::new(Build { status, binary_type, options: String::new(), log: String::new() });
        Self { context, metadata, build, code }
    }

    pub fn of_images(context: Shared<Context>, images: Vec<Binary>, metadata: Metadata) -> Result<Self> {
        images.iter().try_for_each(|image| context.index_of(image.device).map(drop))?;
        Ok(Self::new(context, Code::Machine(images), metadata))
    }

    pub fn of_il(context: Shared<Context>, il: Il, metadata: Metadata) -> Self {
        Self::new(context, Code::Il(Mutex::new(il)), metadata)
    }

    /// Wraps the application's module, which belongs to the device that the context uses.
    pub fn imported(context: Shared<Context>, native: NativeHandle, owned: bool) -> Result<Self> {
        let device = context.host_member().device;
        let image = Binary::of_module(device, Module::import(device.gpu, native, owned));
        let program = Self::of_images(context, vec![image], Metadata::default())?;
        program.build(UR_PROGRAM_BINARY_TYPE_EXECUTABLE, "")?;
        Ok(program)
    }

    /// One program with the kernels of all `parts`, yet to be built. Symbols pass between parts that are SPIR-V.
    /// Machine code is already linked.
    pub fn joined(context: Shared<Context>, parts: &[&Self]) -> Result<Self> {
        let (mut images, mut modules, mut metadata) = (Vec::new(), Vec::new(), Metadata::default());
        for part in parts {
            match &part.code {
                Code::Machine(own) => images.extend(own.iter().map(Binary::duplicate)),
                Code::Il(il) => modules.push(il.lock().clone()),
            }
            metadata.globals.extend(part.metadata.globals.clone());
            metadata.kernels.extend(part.metadata.kernels.clone());
        }
        if modules.is_empty() {
            return Self::of_images(context, images, metadata);
        }
        ensure!(
            images.is_empty(),
            UR_RESULT_ERROR_PROGRAM_LINK_FAILURE,
            "SPIR-V cannot be linked with machine code"
        );
        Ok(Self::of_il(context, Il::joined(&modules), metadata))
    }

    pub fn devices(&self) -> Vec<DeviceRef> {
        let has_code = |device: &DeviceRef| match &self.code {
            Code::Machine(images) => images_for(images, device).next().is_some(),
            Code::Il(_) => true,
        };
        self.context.devices().filter(has_code).collect()
    }

    /// The device to ask about what is the same on all: one that is in use, if any is.
    pub fn any_device(&self) -> DeviceRef {
        match &self.code {
            Code::Machine(images) => {
                images.iter().find(|image| image.device.gpu.is_in_use()).unwrap_or(&images[0]).device
            }
            Code::Il(_) => self.context.host_member().device,
        }
    }

    /// Of machine code, checks every image and loads those of one device. The rest wait, so that an unused GPU stays
    /// untouched. Of SPIR-V, resolves the symbols. Its kernels are compiled later, each when it is first asked for.
    pub fn build(&self, binary_type: ur_program_binary_type_t, options: &str) -> Result {
        let first = self.any_device();
        let outcome = match &self.code {
            Code::Machine(images) => {
                images.iter().try_for_each(|image| image.build(Arc::ptr_eq(image.device, first)))
            }
            Code::Il(il) if binary_type == UR_PROGRAM_BINARY_TYPE_EXECUTABLE => il.lock().build(options),
            Code::Il(il) => il.lock().compile(options),
        };
        let (status, binary_type, log) = match &outcome {
            Ok(()) => (UR_PROGRAM_BUILD_STATUS_SUCCESS, binary_type, String::new()),
            Err(cause) => (UR_PROGRAM_BUILD_STATUS_ERROR, UR_PROGRAM_BINARY_TYPE_NONE, cause.to_string()),
        };
        *self.build.lock() = Build { status, binary_type, options: options.into(), log };
        outcome.map_err(|cause| match cause.code() {
            UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY | UR_RESULT_ERROR_DEVICE_LOST => cause,
            _ => cause.with_code(UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE),
        })
    }

    /// Compiles now what would be compiled at each kernel's first use.
    pub fn compile_kernels(&self) -> Result {
        if let Built::Il(executable) = self.built()? {
            executable.compile_ahead(&self.context)
        } else {
            Ok(())
        }
    }

    /// The values count from the next build.
    pub fn specialize(&self, constants: &[(u32, &[u8])]) -> Result {
        let Code::Il(il) = &self.code else {
            return Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "machine code has no specialisation constants"
            ));
        };
        il.lock().specialize(constants)
    }

    fn built(&self) -> Result<Built<'_>> {
        let built = match &self.code {
            Code::Machine(images) => (self.build.lock().status == UR_PROGRAM_BUILD_STATUS_SUCCESS)
                .then_some(Built::Machine(images)),
            Code::Il(il) => il.lock().executable().map(Built::Il),
        };
        built.ok_or_else(|| {
            error!(UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE, "the program has not been built")
        })
    }

    pub fn function(&self, device: DeviceRef, name: &CStr) -> Result<Function> {
        let look_up = |image: &Binary| device.reclaiming(|| image.module()?.function(name));
        match self.built()? {
            Built::Machine(images) => find(images, device, look_up),
            Built::Il(executable) => {
                let kernel = executable.kernel(&self.context, device, &name.to_string_lossy());
                look_up(&kernel.map_err(|cause| self.report(cause))?.binary)
            }
        }
    }

    /// Machine code has none.
    pub fn launch_needs(&self, device: DeviceRef, name: &str) -> LaunchNeeds {
        let Ok(Built::Il(executable)) = self.built() else { return LaunchNeeds::default() };
        executable.kernel(&self.context, device, name).map(|kernel| kernel.needs.clone()).unwrap_or_default()
    }

    pub fn function_in_form(&self, device: DeviceRef, name: &CStr, form: LaunchForm) -> Result<Function> {
        let Built::Il(executable) = self.built()? else { return self.function(device, name) };
        let kernel = executable.kernel_in_form(&self.context, device, &name.to_string_lossy(), form)?;
        device.reclaiming(|| kernel.binary.module()?.function(name))
    }

    /// A kernel's failure to compile joins the build log. libsycl shows the message of no other code than the one
    /// that it gets here.
    fn report(&self, cause: Error) -> Error {
        if cause.code() != UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE {
            return cause;
        }
        let (line, mut build) = (with_short_names(&format!("{cause}\n")), self.build.lock());
        if !build.log.contains(&line) {
            build.log += &line;
        }
        cause.with_code(UR_RESULT_ERROR_ADAPTER_SPECIFIC)
    }

    /// What the code says of a kernel whose function has been looked up. Its `wave_size` is that of its sub-groups.
    pub fn kernel_info(&self, device: DeviceRef, name: &str) -> Option<KernelInfo> {
        match self.built().ok()? {
            Built::Machine(images) => images_for(images, device)
                .find_map(|image| image.usable().ok()?.code.kernels.get(name).cloned()),
            Built::Il(executable) => {
                let kernel = executable.kernel(&self.context, device, name).ok()?;
                Some(KernelInfo {
                    wave_size: Some(kernel.sub_group_size),
                    ..kernel.binary.code.kernels.get(name)?.clone()
                })
            }
        }
    }

    pub fn kernel_metadata(&self, name: &str) -> KernelMetadata {
        let Ok(Built::Il(executable)) = self.built() else {
            return self.metadata.kernels.get(name).copied().unwrap_or_default();
        };
        let widen = |size: [u32; 3]| size.map(|axis| axis as usize);
        executable.module.kernels().get(name).map_or_else(KernelMetadata::default, |kernel| KernelMetadata {
            group_size: kernel.group_size.map(widen),
            max_group_size: kernel.max_group_size.map(widen),
            group_size_hint: kernel.group_size_hint.map(widen),
            sub_group_size: kernel.sub_group_size,
            ..self.metadata.kernels.get(name).copied().unwrap_or_default()
        })
    }

    pub fn global(&self, device: DeviceRef, name: &CStr) -> Result<Span> {
        match self.built()? {
            Built::Machine(images) => {
                let symbol =
                    self.metadata.globals.get(&*name.to_string_lossy()).map_or(name, CString::as_c_str);
                find(images, device, |image| image.module()?.global(symbol))
            }
            Built::Il(executable) => executable
                .global(&self.context, device, &name.to_string_lossy())
                .map_err(|cause| self.report(cause)),
        }
    }

    /// Whether it lists the variable and defines it, although none of its kernels uses it.
    pub fn leaves_unused(&self, device: DeviceRef, name: &CStr) -> bool {
        let symbol = self.metadata.globals.get(&*name.to_string_lossy());
        let (Code::Machine(images), Some(symbol)) = (&self.code, symbol) else { return false };
        images_for(images, device).all(|image| image.leaves_unused(symbol))
    }

    /// The kernels that the application wrote, without the compiler's variants of them.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let images = match self.built()? {
            Built::Machine(images) => images,
            Built::Il(executable) => return Ok(executable.module.kernels().keys().cloned().collect()),
        };
        let mut names = Vec::new();
        for image in images_for(images, self.any_device()) {
            if image.code.kernels.is_empty() {
                names.extend(
                    image.module()?.function_names()?.iter().map(|name| name.to_string_lossy().into_owned()),
                );
            }
            names.extend(image.code.kernels.keys().cloned());
        }
        names.retain(|name| !name.ends_with(OFFSET_SUFFIX));
        Ok(names)
    }

    /// What makes this program again on the device. One that was linked from several images of machine code has none.
    pub fn binary(&self, device: DeviceRef) -> Arc<[u8]> {
        match &self.code {
            Code::Machine(images) => match Vec::from_iter(images_for(images, device))[..] {
                [image] => image.bytes.clone(),
                _ => Arc::default(),
            },
            Code::Il(il) => il.lock().save().into(),
        }
    }

    /// The SPIR-V that it was created with, if any.
    pub fn spirv(&self) -> Arc<[u8]> {
        if let Code::Il(il) = &self.code { il.lock().spirv.clone() } else { Arc::default() }
    }

    /// The driver's module.
    pub fn native(&self) -> Result<usize> {
        let Code::Machine(images) = &self.code else {
            return Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "a SPIR-V program has a module for each kernel: ask for a kernel's native handle"
            ));
        };
        find(images, self.any_device(), |image| Ok(image.module()?.native()))
    }
}

fn images_for(images: &[Binary], device: DeviceRef) -> impl Iterator<Item = &Binary> {
    images.iter().filter(move |image| Arc::ptr_eq(image.device, device))
}

/// The first success of `look_up` among the device's images, or else its last failure.
fn find<T>(images: &[Binary], device: DeviceRef, look_up: impl Fn(&Binary) -> Result<T>) -> Result<T> {
    let mut outcome = None;
    for image in images_for(images, device) {
        if outcome.insert(look_up(image)).is_ok() {
            break;
        }
    }
    let ordinal = device.ordinal();
    outcome.unwrap_or_else(|| {
        Err(error!(UR_RESULT_ERROR_INVALID_DEVICE, "the program has no image for device {ordinal}"))
    })
}
