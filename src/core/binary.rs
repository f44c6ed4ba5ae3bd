//! A program's code for one device, loaded when it is first needed.
//!
//! For a kernel bundle, libsycl does not show the images that it asks about. So of a program that was built for
//! several processors it builds every image, and may launch from any. One that does not fit the device then gives
//! way to its sibling: the image with the same kernels that does.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

use super::device::DeviceRef;
use crate::error::{Error, Result, error};
use crate::hip::{CodeObject, Module};

/// A device's number, and a hash of an image's kernels' names.
type Family = (usize, u64);

/// The images that fit their device.
static FITTING: Mutex<Vec<(Family, Weak<[u8]>)>> = Mutex::new(Vec::new());

pub struct Binary {
    pub device: DeviceRef,
    pub bytes: Arc<[u8]>,
    pub code: CodeObject,
    /// Why it cannot run on the device.
    misfit: Option<Error>,
    /// It was chosen unseen, so a sibling may yet come.
    pub unseen: bool,
    sibling: OnceLock<Box<Self>>,
    module: OnceLock<Module>,
}

impl Binary {
    pub fn new(device: DeviceRef, bytes: Arc<[u8]>, unseen: bool) -> Result<Self> {
        let processor = device.processor()?;
        let code = CodeObject::read(device.gpu.vendor(), &bytes, &processor)?;
        let misfit = (!code.may_run_on(&processor)).then(|| {
            error!(
                UR_RESULT_ERROR_ADAPTER_SPECIFIC,
                "the program was built for {}, but the GPU is a {processor}: \
                 compile it with -Xsycl-target-backend --offload-arch={processor}",
                code.processors.join(" and ")
            )
        });
        let binary =
            Self { device, bytes, code, misfit, unseen, sibling: OnceLock::new(), module: OnceLock::new() };
        if binary.misfit.is_none() && !binary.code.kernels.is_empty() {
            let mut fitting = FITTING.lock();
            fitting.retain(|(_, bytes)| bytes.strong_count() > 0);
            fitting.push((binary.family(), Arc::downgrade(&binary.bytes)));
        }
        Ok(binary)
    }

    pub fn of_module(device: DeviceRef, module: Module) -> Self {
        let (bytes, code, sibling) = Default::default();
        Self { device, bytes, code, misfit: None, unseen: false, sibling, module: module.into() }
    }

    fn family(&self) -> Family {
        let names = Vec::from_iter(self.code.kernels.keys());
        (self.device.ordinal(), BuildHasherDefault::<DefaultHasher>::new().hash_one(names))
    }

    /// Checks that it fits or may still find a sibling, and loads it if it fits and is `needed`.
    pub fn build(&self, needed: bool) -> Result {
        match &self.misfit {
            Some(misfit) if !self.unseen => Err(misfit.clone()),
            None if needed => self.module().map(drop),
            _ => Ok(()),
        }
    }

    /// Itself if it fits, or else its sibling.
    pub fn usable(&self) -> Result<&Self> {
        let Some(misfit) = &self.misfit else { return Ok(self) };
        if let Some(sibling) = self.sibling.get() {
            return Ok(sibling);
        }
        let family = self.family();
        let bytes = FITTING
            .lock()
            .iter()
            .filter(|(theirs, _)| *theirs == family)
            .find_map(|(_, bytes)| bytes.upgrade());
        let sibling = Self::new(self.device, bytes.ok_or_else(|| misfit.clone())?, false)?;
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
