//! Machine code for one device, loaded when it is first needed.
//!
//! For a kernel bundle, libsycl does not show the images that it asks about. So of a program that was built for
//! several processors it builds every image, and may launch from any. One that does not fit the device then gives
//! way to its sibling: the image of the same library, with the same kernels, that does.

use std::collections::{HashMap, HashSet};
use std::ffi::CStr;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use parking_lot::Mutex;

use super::compiler;
use crate::core::device::DeviceRef;
use crate::error::{Error, Result, error};
use crate::hip::{self, CodeObject, Module};
use crate::loaded::ObjectId;

/// Where an image came from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Whoever chose it could see which processor it is for.
    Chosen,
    /// libsycl picked it without showing it to us, so one that fits the GPU may still come. `library` holds
    /// it, unless libsycl has decompressed it.
    KernelBundle { library: Option<ObjectId> },
}

/// A device's number, an origin, and a hash of the kernels' names and parameters.
type Family = (usize, Origin, u64);
type Images = Vec<Weak<[u8]>>;

/// The images from kernel bundles that fit their device. UR gives no object that both siblings are sure to share.
static FITTING: LazyLock<Mutex<HashMap<Family, Images>>> = LazyLock::new(Mutex::default);

pub struct Binary {
    pub device: DeviceRef,
    pub bytes: Arc<[u8]>,
    pub code: CodeObject,
    /// Why it cannot run on the device.
    misfit: Option<Error>,
    origin: Origin,
    sibling: OnceLock<Box<Self>>,
    module: OnceLock<Module>,
    unused_globals: OnceLock<HashSet<String>>,
}

impl Binary {
    pub fn new(device: DeviceRef, mut bytes: Arc<[u8]>, origin: Origin) -> Result<Self> {
        let (vendor, processor) = (device.gpu.vendor(), device.processor()?);
        let mut code = CodeObject::read(vendor, &bytes, &processor)?;
        // libsycl compiles SYCL source at run time only this far.
        let is_from_source = code.needs_linking;
        if is_from_source {
            bytes = compiler::link(device, &bytes)?;
            code = CodeObject::read(vendor, &bytes, &processor)?;
        }
        let misfit = (!code.may_run_on(&processor)).then(|| {
            let cure = if is_from_source {
                "for source that is compiled at run time, set SYCL_JIT_AMDGCN_PTX_TARGET_CPU"
            } else {
                "compile it with -Xsycl-target-backend --offload-arch"
            };
            error!(
                UR_RESULT_ERROR_ADAPTER_SPECIFIC,
                "the program was built for {}, but the GPU is a {processor}: {cure}={processor}",
                code.processors.join(" and ")
            )
        });
        let (sibling, module, unused_globals) = Default::default();
        let binary = Self { device, bytes, code, misfit, origin, sibling, module, unused_globals };
        if origin != Origin::Chosen && binary.misfit.is_none() && !binary.code.kernels.is_empty() {
            let mut fitting = FITTING.lock();
            let family = fitting.entry(binary.family()).or_default();
            family.retain(|bytes| bytes.strong_count() > 0);
            family.push(Arc::downgrade(&binary.bytes));
        }
        Ok(binary)
    }

    pub fn of_module(device: DeviceRef, module: Module) -> Self {
        let ((bytes, code, sibling, unused_globals), module) = (Default::default(), module.into());
        Self { device, bytes, code, misfit: None, origin: Origin::Chosen, sibling, module, unused_globals }
    }

    /// The same image, not loaded yet.
    pub fn duplicate(&self) -> Self {
        let (bytes, code, misfit) = (self.bytes.clone(), self.code.clone(), self.misfit.clone());
        let (sibling, module, unused_globals) = Default::default();
        Self { bytes, code, misfit, sibling, module, unused_globals, ..*self }
    }

    /// Whether it defines this variable although none of its kernels uses it.
    pub fn leaves_unused(&self, symbol: &CStr) -> bool {
        self.unused_globals
            .get_or_init(|| hip::unused_globals(&self.bytes))
            .contains(&*symbol.to_string_lossy())
    }

    fn family(&self) -> Family {
        let kernels =
            Vec::from_iter(self.code.kernels.iter().map(|(name, info)| (name, &info.parameter_sizes)));
        (self.device.ordinal(), self.origin, BuildHasherDefault::<DefaultHasher>::new().hash_one(kernels))
    }

    /// Checks that it fits or may still find a sibling, and loads it if it fits and is `needed`.
    pub fn build(&self, needed: bool) -> Result {
        match &self.misfit {
            Some(misfit) if self.origin == Origin::Chosen => Err(misfit.clone()),
            None if needed => match self.module() {
                // libsycl would ask again without end. The first use of a kernel loads it instead.
                Err(cause) if cause.may_lack_memory() && crate::loaded::has_libsycl() => Ok(()),
                loaded => loaded.map(drop),
            },
            _ => Ok(()),
        }
    }

    /// Itself if it fits, or else its sibling.
    pub fn usable(&self) -> Result<&Self> {
        let Some(misfit) = &self.misfit else { return Ok(self) };
        if let Some(sibling) = self.sibling.get() {
            return Ok(sibling);
        }
        let bytes =
            FITTING.lock().get(&self.family()).and_then(|family| family.iter().find_map(Weak::upgrade));
        let sibling = Self::new(self.device, bytes.ok_or_else(|| misfit.clone())?, Origin::Chosen)?;
        Ok(self.sibling.get_or_init(|| Box::new(sibling)))
    }

    pub fn module(&self) -> Result<&Module> {
        let usable = self.usable()?;
        if let Some(module) = usable.module.get() {
            return Ok(module);
        }
        let module = self.device.reclaiming(|| Module::load(self.device.gpu, &usable.bytes))?;
        Ok(usable.module.get_or_init(|| module))
    }
}

impl Drop for Binary {
    fn drop(&mut self) {
        if let Some(module) = self.module.take() {
            self.device.retire(module);
        }
    }
}
