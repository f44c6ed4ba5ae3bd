//! The driver's arrays: pixels in a layout of its own.

use std::sync::OnceLock;

use super::Gpu;
use super::symbols::Raw;
use super::types::{ArrayDescriptor, Resource};
use crate::error::Result;

const LAYERED: u32 = 1;
const SURFACE_LOAD_STORE: u32 = 2;

#[derive(Clone, Copy)]
pub struct ArrayShape {
    /// Width, height, and depth or layers, in pixels. A dimension that the array lacks is 0.
    pub size: [usize; 3],
    pub layered: bool,
    /// The drivers' number for the channels' type.
    pub format: u32,
    pub channels: u32,
    pub pixel_bytes: usize,
}

impl ArrayShape {
    /// Bytes in a row, rows and slices.
    pub fn extent(&self) -> [usize; 3] {
        [self.size[0] * self.pixel_bytes, self.size[1].max(1), self.size[2].max(1)]
    }
}

pub struct Array {
    gpu: &'static Gpu,
    raw: Raw,
    owned: bool,
    pub shape: ArrayShape,
    surface: OnceLock<Raw>,
}

impl Array {
    pub fn new(gpu: &'static Gpu, shape: ArrayShape) -> Result<Self> {
        let ArrayShape { size, format, channels, .. } = shape;
        let flags = SURFACE_LOAD_STORE | if shape.layered { LAYERED } else { 0 };
        let (_entered, mut raw) = (gpu.enter()?, 0);
        // SAFETY: the call reads the descriptor and writes one handle.
        unsafe { gpu.driver.array_create(&mut raw, &ArrayDescriptor { size, format, channels, flags }) }?;
        Ok(Self { gpu, raw, owned: true, shape, surface: OnceLock::new() })
    }

    pub fn native(&self) -> usize {
        self.raw
    }

    /// The handle through which a kernel reads and writes the pixels.
    pub fn surface(&self) -> Result<usize> {
        if let Some(surface) = self.surface.get() {
            return Ok(*surface);
        }
        let (_entered, mut surface, mut resource) = (self.gpu.enter()?, 0, Resource::default());
        resource.words[0] = self.raw;
        // SAFETY: the resource names a live array, and a surface that lost the race is not used.
        unsafe {
            self.gpu.driver.surface_create(&mut surface, &resource)?;
            if self.surface.set(surface).is_err() {
                self.gpu.driver.surface_destroy(surface)?;
            }
        }
        Ok(*self.surface.wait())
    }
}

impl Drop for Array {
    /// Blocks: HIP waits for every stream of the GPU first.
    fn drop(&mut self) {
        let Ok(_entered) = self.gpu.enter() else { return };
        // SAFETY: both are ours, and their owner has waited for the work that used them.
        unsafe {
            let _ = self.surface.get().map(|surface| self.gpu.driver.surface_destroy(*surface));
            let _ = self.owned.then(|| self.gpu.driver.array_destroy(self.raw));
        }
    }
}
