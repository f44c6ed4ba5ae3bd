//! The driver's arrays, which hold pixels in a layout of its own, and the handles that kernels reach pixels by.

use std::sync::OnceLock;

use super::handles::{ArrayHandle, SurfaceHandle, TextureHandle};
use super::types::{ArrayDescriptor, Resource, TextureDescriptor};
use super::{Gpu, NativeHandle, Span};
use crate::error::{Result, ensure};

pub(super) const LAYERED: u32 = 1;
pub(super) const SURFACE_LOAD_STORE: u32 = 2;
pub(super) const READ_AS_INTEGER: u32 = 1;
pub(super) const NORMALIZED_COORDINATES: u32 = 2;
pub(super) const LINEAR_RESOURCE: u32 = 2;
pub(super) const PITCHED_RESOURCE: u32 = 3;

#[derive(Clone, Copy)]
pub struct ArrayShape {
    /// Width, height, and depth or layers, in pixels. A dimension that the array lacks is 0.
    pub size: [usize; 3],
    pub layered: bool,
    /// The drivers' number for the channels' type.
    pub format: u32,
    /// Kernels read and write its integers as fractions of their range. The drivers' arrays know nothing of that.
    pub is_normalized: bool,
    pub channels: u32,
    pub pixel_bytes: usize,
}

impl ArrayShape {
    pub fn is_row_of_layers(&self) -> bool {
        self.layered && self.size[1] == 0
    }

    /// How many coordinates a sampler addresses, which a layer's number is not.
    pub fn axes(&self) -> usize {
        self.size.iter().filter(|size| **size > 0).count() - usize::from(self.layered)
    }

    /// Whether a kernel can read and write its pixels without a sampler.
    pub fn check_unsampled(&self, gpu: &Gpu) -> Result {
        ensure!(
            !self.is_normalized || gpu.vendor().facts().writes_through_textures,
            UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
            "on this GPU, kernels reach an image of normalised integers only through a sampler"
        );
        Ok(())
    }

    /// Bytes in a row, rows and slices.
    pub fn extent(&self) -> [usize; 3] {
        [self.size[0] * self.pixel_bytes, self.size[1].max(1), self.size[2].max(1)]
    }
}

/// An array as one side of a copy. Like a [`Span`], it does not keep the array alive.
#[derive(Clone, Copy)]
pub struct ArrayRef {
    pub(super) raw: ArrayHandle,
    pub(super) shape: ArrayShape,
}

pub struct Array {
    gpu: &'static Gpu,
    raw: ArrayHandle,
    owned: bool,
    shape: ArrayShape,
    surface: OnceLock<SurfaceHandle>,
    /// Stands for the surface of a normalised image, which would give the integers.
    normalized_view: OnceLock<Texture>,
}

impl Array {
    pub fn new(gpu: &'static Gpu, shape: ArrayShape) -> Result<Self> {
        let ArrayShape { size, format, channels, .. } = shape;
        let flags = SURFACE_LOAD_STORE | if shape.layered { LAYERED } else { 0 };
        let (_entered, mut raw) = (gpu.enter()?, Default::default());
        // SAFETY: the call reads the descriptor and writes one handle.
        unsafe { gpu.driver.array_create(&mut raw, &ArrayDescriptor { size, format, channels, flags }) }?;
        Ok(Self { gpu, raw, owned: true, shape, surface: OnceLock::new(), normalized_view: OnceLock::new() })
    }

    /// The application's array, with the shape that it says that has.
    pub fn import(gpu: &'static Gpu, native: NativeHandle, shape: ArrayShape, owned: bool) -> Self {
        Self {
            gpu,
            raw: ArrayHandle(native.value()),
            owned,
            shape,
            surface: OnceLock::new(),
            normalized_view: OnceLock::new(),
        }
    }

    pub fn native(&self) -> usize {
        self.raw.0
    }

    pub fn reference(&self) -> ArrayRef {
        ArrayRef { raw: self.raw, shape: self.shape }
    }

    /// The handle through which a kernel reads and writes the pixels.
    pub fn surface(&self) -> Result<usize> {
        if self.shape.is_normalized {
            return self.normalized_view();
        }
        if let Some(surface) = self.surface.get() {
            return Ok(surface.0);
        }
        let (_entered, mut surface, mut resource) =
            (self.gpu.enter()?, Default::default(), Resource::default());
        resource.words[0] = self.raw.0;
        // SAFETY: the resource names a live array, and a surface that lost the race is not used.
        unsafe {
            self.gpu.driver.surface_create(&mut surface, &resource)?;
            if self.surface.set(surface).is_err() {
                self.gpu.driver.surface_destroy(surface)?;
            }
        }
        Ok(self.surface.wait().0)
    }

    fn normalized_view(&self) -> Result<usize> {
        if let Some(view) = self.normalized_view.get() {
            return Ok(view.native());
        }
        self.shape.check_unsampled(self.gpu)?;
        let sampling = Sampling {
            addressing: [Addressing::Clamp; 3],
            interpolates: false,
            normalized_coordinates: false,
            normalized_channels: true,
        };
        let view = Texture::new(self.gpu, Pixels::Array(self), sampling)?;
        Ok(self.normalized_view.get_or_init(|| view).native())
    }
}

impl Drop for Array {
    /// Blocks: HIP waits for every stream of the GPU first.
    fn drop(&mut self) {
        self.normalized_view.take();
        let Ok(_entered) = self.gpu.enter() else { return };
        // SAFETY: both are ours, and their owner has waited for the work that used them.
        unsafe {
            let _ = self.surface.get().map(|surface| self.gpu.driver.surface_destroy(*surface));
            let _ = self.owned.then(|| self.gpu.driver.array_destroy(self.raw));
        }
    }
}

/// Numbered as both drivers do.
#[derive(Clone, Copy)]
pub enum Addressing {
    Wrap,
    Clamp,
    Mirror,
    Border,
}

#[derive(Clone, Copy)]
pub struct Sampling {
    pub addressing: [Addressing; 3],
    pub interpolates: bool,
    pub normalized_coordinates: bool,
    /// Integer channels are read as fractions of their range.
    pub normalized_channels: bool,
}

#[derive(Clone, Copy)]
pub enum Pixels<'a> {
    Array(&'a Array),
    /// One or two dimensions in linear memory.
    Linear {
        span: Span,
        pitch: usize,
        shape: ArrayShape,
    },
}

pub struct Texture {
    gpu: &'static Gpu,
    raw: TextureHandle,
}

impl Texture {
    pub fn new(gpu: &'static Gpu, pixels: Pixels, sampling: Sampling) -> Result<Self> {
        let mut resource = Resource::default();
        let shape = match pixels {
            Pixels::Array(array) => {
                resource.words[0] = array.raw.0;
                array.shape
            }
            Pixels::Linear { span, pitch, shape } => {
                span.check_holds(shape.extent(), [pitch, 0])?;
                let (format, [width, height, _]) =
                    (shape.format as usize | (shape.channels as usize) << 32, shape.size);
                let (kind, sizes) = if height == 0 {
                    (LINEAR_RESOURCE, [shape.extent()[0], 0, 0])
                } else {
                    (PITCHED_RESOURCE, [width, height, pitch])
                };
                resource.kind = kind;
                resource.words[..5].copy_from_slice(&[span.address(), format, sizes[0], sizes[1], sizes[2]]);
                shape
            }
        };
        let descriptor = TextureDescriptor {
            // A border in a dimension that the image lacks would be blended into every sample.
            addressing: [0, 1, 2].map(|axis| if shape.size[axis] == 0 { Addressing::Clamp } else { sampling.addressing[axis] } as u32),
            filter: sampling.interpolates.into(),
            flags: if sampling.normalized_channels { 0 } else { READ_AS_INTEGER } | if sampling.normalized_coordinates { NORMALIZED_COORDINATES } else { 0 },
            ..TextureDescriptor::default()
        };
        let (_entered, mut raw) = (gpu.enter()?, Default::default());
        // SAFETY: the call reads the two descriptors and writes one handle.
        unsafe { gpu.driver.texture_create(&mut raw, &resource, &descriptor, std::ptr::null()) }?;
        Ok(Self { gpu, raw })
    }

    pub fn native(&self) -> usize {
        self.raw.0
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        // SAFETY: the texture is ours, and its owner has waited for the work that used it.
        let _ = self.gpu.enter().and_then(|_entered| unsafe { self.gpu.driver.texture_destroy(self.raw) });
    }
}
