//! Loaded code and its functions.

use std::ffi::{CStr, CString};
use std::ops::Range;
use std::ptr;

use super::symbols::Raw;
use super::{Address, Attribute, Gpu, Vendor, status};
use crate::error::{Error, Result};

pub struct Module {
    gpu: &'static Gpu,
    raw: Raw,
    owned: bool,
    /// HIP reads the image again when a function is first looked up.
    _image: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Function {
    gpu: &'static Gpu,
    raw: Raw,
}

/// Numbered as both drivers do.
#[derive(Clone, Copy)]
pub enum FunctionAttribute {
    MaxThreads = 0,
    StaticSharedBytes = 1,
    PrivateBytes = 3,
    Registers = 4,
    MaxDynamicSharedBytes = 8,
}

/// Gives "not found" the code that the spec has for the thing that was looked up.
fn not_found(code: ur_sys::ur_result_t, what: &str, name: &CStr) -> impl FnOnce(Error) -> Error {
    move |cause| match cause.native() {
        status::NOT_FOUND => Error::new(code, format_args!("the program has no {what} named {name:?}")),
        _ => cause,
    }
}

impl Module {
    /// The driver is not told the image's length, so the image must be whole: see [`super::CodeObject`].
    pub fn load(gpu: &'static Gpu, image: &[u8]) -> Result<Self> {
        let _entered = gpu.enter()?;
        // PTX is read as a C string.
        let image = [image, &[0]].concat();
        let mut raw = 0;
        // SAFETY: the image is whole, and lives as long as the module.
        unsafe { gpu.driver.module_load(&mut raw, image.as_ptr()) }?;
        Ok(Self { gpu, raw, owned: true, _image: image })
    }

    /// Takes the application's module on trust.
    pub fn import(gpu: &'static Gpu, raw: usize, owned: bool) -> Self {
        Self { gpu, raw, owned, _image: Vec::new() }
    }

    pub fn native(&self) -> usize {
        self.raw
    }

    pub fn function(&self, name: &CStr) -> Result<Function> {
        let _entered = self.gpu.enter()?;
        let mut raw = 0;
        // SAFETY: the module is live, and the call writes one handle.
        unsafe { self.gpu.driver.module_function(&mut raw, self.raw, name.as_ptr()) }.map_err(not_found(
            ur_sys::UR_RESULT_ERROR_INVALID_KERNEL_NAME,
            "kernel",
            name,
        ))?;
        Ok(Function { gpu: self.gpu, raw })
    }

    /// Only NVIDIA's driver can list them.
    pub fn function_names(&self) -> Result<Vec<CString>> {
        let _entered = self.gpu.enter()?;
        let mut count = 0;
        // SAFETY: the module is live, and the call writes one integer.
        unsafe { self.gpu.driver.module_function_count(&mut count, self.raw) }?;
        let mut functions = vec![0; count as usize];
        // SAFETY: the module is live, and the list has room for `count` handles.
        unsafe { self.gpu.driver.module_functions(functions.as_mut_ptr(), count, self.raw) }?;
        functions.into_iter().map(|raw| Function::import(self.gpu, raw).name()).collect()
    }

    pub fn global(&self, name: &CStr) -> Result<Range<Address>> {
        let _entered = self.gpu.enter()?;
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is live, and the call writes an address and a size.
        unsafe { self.gpu.driver.module_global(&mut address, &mut size, self.raw, name.as_ptr()) }
            .map_err(not_found(ur_sys::UR_RESULT_ERROR_INVALID_VALUE, "global variable", name))?;
        Ok(address..address + size)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: the module is ours, and its owner has waited for its kernels.
            let _ = self.gpu.enter().and_then(|_entered| unsafe { self.gpu.driver.module_unload(self.raw) });
        }
    }
}

impl Function {
    /// Takes the application's function on trust.
    pub fn import(gpu: &'static Gpu, raw: usize) -> Self {
        Self { gpu, raw }
    }

    pub fn native(&self) -> usize {
        self.raw
    }

    pub fn name(&self) -> Result<CString> {
        let mut name = ptr::null();
        // SAFETY: the function is live, and its name is null or a C string that lives as long as it does.
        unsafe {
            match self.gpu.vendor() {
                Vendor::Amd => name = self.gpu.driver.symbols.hip_function_name(self.raw),
                Vendor::Nvidia => self.gpu.driver.function_name(&mut name, self.raw)?,
            }
            Ok(if name.is_null() { CString::default() } else { CStr::from_ptr(name).to_owned() })
        }
    }

    pub fn attribute(&self, attribute: FunctionAttribute) -> Result<u32> {
        let _entered = self.gpu.enter()?;
        let mut value = 0;
        // SAFETY: the function is live, and the call writes one integer.
        unsafe { self.gpu.driver.function_attribute(&mut value, attribute as i32, self.raw) }?;
        Ok(value as u32)
    }

    /// The size of each parameter, where the driver tells: NVIDIA's does from CUDA 12.4.
    pub fn parameter_sizes(&self) -> Option<Vec<u32>> {
        let _entered = self.gpu.enter().ok()?;
        let mut sizes = Vec::new();
        while super::is_live() {
            let (mut offset, mut size) = (0, 0);
            // SAFETY: the function is live, and the call writes two sizes or refuses the index.
            match unsafe { self.gpu.driver.function_parameter(self.raw, sizes.len(), &mut offset, &mut size) }
            {
                Ok(()) => sizes.push(size as u32),
                Err(cause) => {
                    return (cause.code() == ur_sys::UR_RESULT_ERROR_INVALID_VALUE).then_some(sizes);
                }
            }
        }
        None
    }

    /// Lets launches ask for all the local memory that the function leaves, and returns how much that is.
    /// NVIDIA's driver stops at 48 KiB unless it is asked.
    pub fn allow_all_local_memory(&self) -> Result<u32> {
        let used = self.attribute(FunctionAttribute::StaticSharedBytes)?;
        let left = self.gpu.attribute(Attribute::MaxSharedMemory)?.saturating_sub(used);
        if self.gpu.vendor() == Vendor::Nvidia {
            let (_entered, attribute) = (self.gpu.enter()?, FunctionAttribute::MaxDynamicSharedBytes);
            // SAFETY: the function is live.
            unsafe { self.gpu.driver.set_function_attribute(self.raw, attribute as i32, left as i32) }?;
        }
        Ok(left)
    }

    /// How many work-groups of this size run at once on one compute unit.
    pub fn groups_per_compute_unit(&self, threads: u32, shared_bytes: usize) -> Result<u32> {
        let _entered = self.gpu.enter()?;
        let mut groups = 0;
        // SAFETY: the function is live, and the call writes one integer.
        unsafe { self.gpu.driver.occupancy(&mut groups, self.raw, threads as i32, shared_bytes) }?;
        Ok(groups as u32)
    }
}
