//! Programs: the compiler's images, loaded on each device when it first needs them.

use std::collections::HashMap;
use std::ffi::{CStr, CString};

use std::sync::Arc;

use parking_lot::Mutex;
use ur_sys::*;

use super::binary::Binary;
use super::context::Context;
use super::device::DeviceRef;
use super::object::Shared;
use crate::error::{Result, ensure, error};
use crate::hip::{Module, NativeHandle, Span};

/// A kernel that reads its global offset has a variant with this suffix, which takes the offset as a last argument.
pub const OFFSET_SUFFIX: &str = "_with_offset";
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
    pub max_linear_group_size: Option<usize>,
    pub sub_group_size: Option<u32>,
}

#[derive(Clone)]
pub struct Build {
    pub status: ur_program_build_status_t,
    pub binary_type: ur_program_binary_type_t,
    pub options: String,
    pub log: String,
}

pub struct Program {
    pub context: Shared<Context>,
    /// A linked program has the images of all its parts, and looks in each.
    pub images: Vec<Binary>,
    pub metadata: Metadata,
    pub build: Mutex<Build>,
}

impl Program {
    pub fn new(context: Shared<Context>, images: Vec<Binary>, metadata: Metadata) -> Result<Self> {
        images.iter().try_for_each(|image| context.index_of(image.device).map(drop))?;
        let (status, binary_type) = (UR_PROGRAM_BUILD_STATUS_NONE, UR_PROGRAM_BINARY_TYPE_NONE);
        let build = Mutex::new(Build { status, binary_type, options: String::new(), log: String::new() });
        Ok(Self { context, images, metadata, build })
    }

    /// Wraps the application's module, which belongs to the device that the context uses.
    pub fn imported(context: Shared<Context>, native: NativeHandle, owned: bool) -> Result<Self> {
        let device = context.host_member().device;
        let image = Binary::of_module(device, Module::import(device.gpu, native, owned));
        let program = Self::new(context, vec![image], Metadata::default())?;
        program.build(UR_PROGRAM_BINARY_TYPE_EXECUTABLE, "")?;
        Ok(program)
    }

    /// One program with the kernels of all `parts`, yet to be built. The images are machine code that is already
    /// linked, so no symbol passes between them.
    pub fn joined<'a>(context: Shared<Context>, parts: impl Iterator<Item = &'a Self>) -> Result<Self> {
        let (mut images, mut metadata) = (Vec::new(), Metadata::default());
        for part in parts {
            for image in &part.images {
                images.push(Binary::new(image.device, image.bytes.clone(), image.unseen)?);
            }
            metadata.globals.extend(part.metadata.globals.clone());
            metadata.kernels.extend(part.metadata.kernels.clone());
        }
        Self::new(context, images, metadata)
    }

    pub fn devices(&self) -> Vec<DeviceRef> {
        self.context.devices().filter(|device| self.images_for(device).next().is_some()).collect()
    }

    pub fn images_for(&self, device: DeviceRef) -> impl Iterator<Item = &Binary> {
        self.images.iter().filter(move |image| Arc::ptr_eq(image.device, device))
    }

    /// The device to ask about what is the same on all: one that is in use, if any is.
    pub fn any_device(&self) -> DeviceRef {
        self.images.iter().find(|image| image.device.gpu.is_in_use()).unwrap_or(&self.images[0]).device
    }

    /// Checks every image, and loads those of one device. The rest wait, so that an unused GPU stays untouched.
    pub fn build(&self, binary_type: ur_program_binary_type_t, options: &str) -> Result {
        let first = self.any_device();
        let outcome = self.images.iter().try_for_each(|image| image.build(Arc::ptr_eq(image.device, first)));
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

    /// The first success of `look_up` among the device's images, or else its last failure.
    pub fn find<T>(&self, device: DeviceRef, look_up: impl Fn(&Binary) -> Result<T>) -> Result<T> {
        let built = self.build.lock().status == UR_PROGRAM_BUILD_STATUS_SUCCESS;
        ensure!(built, UR_RESULT_ERROR_INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
        let mut outcome = None;
        for image in self.images_for(device) {
            if outcome.insert(look_up(image)).is_ok() {
                break;
            }
        }
        let ordinal = device.ordinal();
        outcome.unwrap_or_else(|| {
            Err(error!(UR_RESULT_ERROR_INVALID_DEVICE, "the program has no image for device {ordinal}"))
        })
    }

    pub fn global(&self, device: DeviceRef, name: &CStr) -> Result<Span> {
        let symbol = self.metadata.globals.get(&*name.to_string_lossy()).map_or(name, CString::as_c_str);
        self.find(device, |image| image.module()?.global(symbol))
    }

    /// The kernels that the application wrote, without the compiler's variants of them.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let device = self.any_device();
        self.find(device, |_| Ok(()))?;
        let mut names = Vec::new();
        for image in self.images_for(device) {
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
}
