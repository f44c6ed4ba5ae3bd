//! The commands on image objects, and samplers.

use ur_sys::*;

use super::mem::CopySide;
use super::storage::{Contents, Layout};
use super::{Mem, Rectangle, Storage, Work};
use crate::core::context::Context;
use crate::core::device::DeviceRef;
use crate::core::image_format::ImageType;
use crate::core::object::Shared;
use crate::error::{Result, ensure, error};
use crate::hip::{Addressing, Array, Gpu, NativeHandle, Sampling, Span};

/// Origins and regions count pixels.
impl Mem {
    pub fn image(
        context: Shared<Context>,
        flags: ur_mem_flags_t,
        kind: ImageType,
        contents: Option<Contents>,
    ) -> Result<Self> {
        Ok(Self::whole(Storage::new(context, Layout::Image(kind), contents)?, flags))
    }

    pub fn imported_image(
        context: Shared<Context>,
        device: DeviceRef,
        kind: ImageType,
        native: NativeHandle,
        owned: bool,
    ) -> Result<Self> {
        let array = || Array::import(device.gpu, native, kind.shape, owned);
        Ok(Self::whole(Storage::of_array(context, device, kind, array)?, UR_MEM_FLAG_READ_WRITE))
    }

    pub fn image_type(&self) -> Result<&ImageType> {
        match &self.storage.layout {
            Layout::Image(kind) => Ok(kind),
            Layout::Linear { .. } => {
                Err(error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "the memory object is a buffer, not an image"))
            }
        }
    }

    fn pixels(
        &self,
        device: DeviceRef,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<(CopySide, [usize; 3])> {
        ensure!(!region.contains(&0), UR_RESULT_ERROR_INVALID_SIZE, "a region of {region:?} is empty");
        let kind = self.image_type()?;
        let extent = kind.in_bytes(region);
        let side = self.storage.side(device, kind.in_bytes(origin))?;
        Ok((CopySide { side, storage: Some(self.storage.clone()) }, extent))
    }

    pub fn transfer_pixels(
        &self,
        device: DeviceRef,
        reads: bool,
        origin: [usize; 3],
        region: [usize; 3],
        host: Span,
        pitch: [usize; 2],
    ) -> Result<Work> {
        let (image, extent) = self.pixels(device, origin, region)?;
        let host = CopySide::pointer(host, &Rectangle::with_any_pitch([0; 3], extent, pitch)?)?;
        if reads { host.copy_from(image, extent) } else { image.copy_from(host, extent) }
    }

    pub fn copy_pixels(
        &self,
        device: DeviceRef,
        origin: [usize; 3],
        source: &Self,
        from: [usize; 3],
        region: [usize; 3],
    ) -> Result<Work> {
        let ((target, extent), (pixels, their_extent)) =
            (self.pixels(device, origin, region)?, source.pixels(device, from, region)?);
        ensure!(
            extent == their_extent,
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "the images' pixels or layers differ"
        );
        let overlap =
            std::ptr::eq(self, source) && (0..3).all(|axis| origin[axis].abs_diff(from[axis]) < region[axis]);
        ensure!(!overlap, UR_RESULT_ERROR_OVERLAPPING_REGIONS, "a copy's source and destination overlap");
        target.copy_from(pixels, extent)
    }
}

pub struct Sampler {
    pub context: Shared<Context>,
    pub normalized: bool,
    /// For each dimension.
    pub addressing: [ur_sampler_addressing_mode_t; 3],
    pub filter: ur_sampler_filter_mode_t,
    /// What a kernel takes for it.
    pub argument: [u8; 4],
}

impl Sampler {
    pub fn new(
        context: Shared<Context>,
        normalized: bool,
        addressing: [ur_sampler_addressing_mode_t; 3],
        filter: ur_sampler_filter_mode_t,
    ) -> Result<Self> {
        let known = addressing.iter().all(|mode| *mode <= UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT)
            && filter <= UR_SAMPLER_FILTER_MODE_LINEAR;
        ensure!(
            known,
            UR_RESULT_ERROR_INVALID_ENUMERATION,
            "there are no addressing modes {addressing:?} with filter {filter}"
        );
        // The compiler's device library reads these bits.
        let argument = (u32::from(normalized) | filter << 1 | addressing[0] << 2).to_le_bytes();
        Ok(Self { context, normalized, addressing, filter, argument })
    }

    pub fn sampling(&self, gpu: &Gpu, kind: &ImageType) -> Result<Sampling> {
        let mut modes = self.addressing;
        if !gpu.vendor().facts().addresses_each_dimension {
            // Any mode serves an axis that has none.
            let mut chosen = self.addressing[..kind.shape.axes()]
                .iter()
                .filter(|mode| **mode != UR_SAMPLER_ADDRESSING_MODE_NONE);
            modes = [chosen.next().copied().unwrap_or(UR_SAMPLER_ADDRESSING_MODE_NONE); 3];
            ensure!(
                chosen.all(|mode| *mode == modes[0]),
                UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                "HIP samples all of an image's axes in one addressing mode, and this sampler's differ: give them the same"
            );
        }
        let addressing = modes.map(|mode| match mode {
            UR_SAMPLER_ADDRESSING_MODE_CLAMP => Addressing::Border,
            UR_SAMPLER_ADDRESSING_MODE_REPEAT => Addressing::Wrap,
            UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => Addressing::Mirror,
            _ => Addressing::Clamp,
        });
        let interpolates = self.filter == UR_SAMPLER_FILTER_MODE_LINEAR;
        Ok(Sampling {
            addressing,
            interpolates,
            normalized_coordinates: self.normalized,
            normalized_channels: kind.shape.is_normalized,
        })
    }
}
