//! Loaded code and its functions.

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicU64, Ordering};

use super::handles::{FunctionHandle, ModuleHandle};
use super::{Attribute, FunctionAttribute, Gpu, NativeHandle, Span, status};
use crate::error::{Error, Result};

pub struct Module {
    gpu: &'static Gpu,
    raw: ModuleHandle,
    owned: bool,
    /// HIP reads the image again when a function is first looked up.
    _image: Vec<u8>,
}

#[derive(Clone, Copy)]
pub struct Function {
    pub(super) gpu: &'static Gpu,
    pub(super) raw: FunctionHandle,
    /// Unlike the handle, it is never used again for another function.
    pub(super) serial: u64,
}

/// Gives "not found" the code that the spec has for the thing that was looked up.
fn not_found(code: ur_sys::ur_result_t, what: &str, name: &CStr) -> impl FnOnce(Error) -> Error {
    move |cause| match cause.native() {
        status::NOT_FOUND => Error::new(code, format_args!("the program has no {what} named {name:?}")),
        _ => cause,
    }
}

/// Tells a lack of memory from a bad image, as far as the GPU's free memory shows it.
fn explain_load(gpu: &Gpu, image_bytes: usize, cause: Error) -> Error {
    /// More than the driver needs beside the image itself.
    const MARGIN: usize = 16 << 20;
    match gpu.free_memory() {
        _ if gpu.facts().ambiguous_load_status != Some(cause.native()) => cause,
        Ok(free) if free < image_bytes + MARGIN => Error::from_driver(
            ur_sys::UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
            cause.native(),
            format_args!("the GPU has only {free} bytes free for the program: {cause}"),
        ),
        // Its variables may take far more memory than its image.
        _ => cause.hiding_lack_of_memory(),
    }
}

impl Module {
    /// The driver is not told the image's length, so the image must be whole: see [`super::CodeObject`].
    pub fn load(gpu: &'static Gpu, image: &[u8]) -> Result<Self> {
        let _entered = gpu.enter()?;
        // PTX is read as a C string.
        let image = [image, &[0]].concat();
        let mut raw = Default::default();
        // SAFETY: the image is whole, and lives as long as the module.
        unsafe { gpu.driver.module_load(&mut raw, image.as_ptr()) }
            .map_err(|cause| explain_load(gpu, image.len(), cause))?;
        Ok(Self { gpu, raw, owned: true, _image: image })
    }

    pub fn import(gpu: &'static Gpu, native: NativeHandle, owned: bool) -> Self {
        Self { gpu, raw: ModuleHandle(native.value()), owned, _image: Vec::new() }
    }

    pub fn native(&self) -> usize {
        self.raw.0
    }

    pub fn function(&self, name: &CStr) -> Result<Function> {
        let _entered = self.gpu.enter()?;
        let mut raw = Default::default();
        // SAFETY: the module is live, and the call writes one handle.
        unsafe { self.gpu.driver.module_function(&mut raw, self.raw, name.as_ptr()) }.map_err(not_found(
            ur_sys::UR_RESULT_ERROR_INVALID_KERNEL_NAME,
            "kernel",
            name,
        ))?;
        Ok(Function::new(self.gpu, raw))
    }

    /// Only NVIDIA's driver can list them.
    pub fn function_names(&self) -> Result<Vec<CString>> {
        let _entered = self.gpu.enter()?;
        let mut count = 0;
        // SAFETY: the module is live, and the call writes one integer.
        unsafe { self.gpu.driver.module_function_count(&mut count, self.raw) }?;
        let mut functions = vec![FunctionHandle::default(); count as usize];
        // SAFETY: the module is live, and the list has room for `count` handles.
        unsafe { self.gpu.driver.module_functions(functions.as_mut_ptr(), count, self.raw) }?;
        functions.into_iter().map(|raw| Function::new(self.gpu, raw).name()).collect()
    }

    pub fn global(&self, name: &CStr) -> Result<Span> {
        let _entered = self.gpu.enter()?;
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is live, and the call writes an address and a size.
        unsafe { self.gpu.driver.module_global(&mut address, &mut size, self.raw, name.as_ptr()) }
            .map_err(not_found(ur_sys::UR_RESULT_ERROR_INVALID_VALUE, "global variable", name))?;
        // SAFETY: the variable is the module's.
        Ok(unsafe { Span::new(address, size) })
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
    fn new(gpu: &'static Gpu, raw: FunctionHandle) -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(1);
        Self { gpu, raw, serial: NEXT_SERIAL.fetch_add(1, Ordering::Relaxed) }
    }

    pub fn import(gpu: &'static Gpu, native: NativeHandle) -> Self {
        Self::new(gpu, FunctionHandle(native.value()))
    }

    pub fn native(&self) -> usize {
        self.raw.0
    }

    pub fn name(&self) -> Result<CString> {
        // SAFETY: the function is live.
        let name = unsafe { self.gpu.vendor().backend().function_name(self.gpu.driver, self.raw) }?;
        // SAFETY: the name is a C string that lives as long as the function.
        Ok(if name.is_null() { CString::default() } else { unsafe { CStr::from_ptr(name) }.to_owned() })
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
    pub fn allow_all_local_memory(&self) -> Result<u32> {
        let used = self.attribute(FunctionAttribute::StaticSharedBytes)?;
        let left = self.gpu.attribute(Attribute::MaxSharedMemory)?.saturating_sub(used);
        let _entered = self.gpu.enter()?;
        // SAFETY: the function is live.
        unsafe { self.gpu.vendor().backend().allow_local_memory(self.gpu.driver, self.raw, left) }?;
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
