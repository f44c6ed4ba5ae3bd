//! Images: their formats and shapes, regions of them, and samplers.

use ur_sys::*;

use super::mem::End;
use super::storage::Layout;
use super::{Mem, Rectangle, Storage};
use crate::core::context::Context;
use crate::core::device::{Device, DeviceRef};
use crate::core::object::Shared;
use crate::core::work::Work;
use crate::error::{Result, ensure, error};
use crate::hip::{Address, Addressing, Array, ArrayShape, Attribute, Sampling, Side};

/// The most layers of an image array, on every GPU that has them.
pub const MAX_LAYERS: usize = 2048;

/// What the application said of an image, and what that is to the driver.
#[derive(Clone, Copy)]
pub struct ImageType {
    pub format: ur_image_format_t,
    pub shape: ArrayShape,
}

impl ImageType {
    pub fn new(device: &Device, format: ur_image_format_t, description: &ur_image_desc_t) -> Result<Self> {
        let &ur_image_desc_t { width, height, depth, arraySize: layers, .. } = description;
        let has_images = device.gpu.has(Attribute::Images)?;
        ensure!(has_images, UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "a {} has no images", device.processor()?);
        let limit = |attribute| device.gpu.attribute(attribute).map(|size| size as usize);
        let flat = [limit(Attribute::MaxImage2dWidth)?, limit(Attribute::MaxImage2dHeight)?];
        // A largest size of 0 marks a dimension that the image lacks.
        let (size, largest) = match description.type_ {
            UR_MEM_TYPE_IMAGE1D => ([width, 0, 0], [limit(Attribute::MaxImage1d)?, 0, 0]),
            UR_MEM_TYPE_IMAGE2D => ([width, height, 0], [flat[0], flat[1], 0]),
            UR_MEM_TYPE_IMAGE3D => (
                [width, height, depth],
                [
                    limit(Attribute::MaxImage3dWidth)?,
                    limit(Attribute::MaxImage3dHeight)?,
                    limit(Attribute::MaxImage3dDepth)?,
                ],
            ),
            UR_MEM_TYPE_IMAGE1D_ARRAY => ([width, 0, layers], [flat[0], 0, MAX_LAYERS]),
            UR_MEM_TYPE_IMAGE2D_ARRAY => ([width, height, layers], [flat[0], flat[1], MAX_LAYERS]),
            UR_MEM_TYPE_IMAGE_CUBEMAP_EXP | UR_MEM_TYPE_IMAGE_GATHER_EXP => {
                return Err(error!(
                    UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                    "the adapter has no cube maps or gather images"
                ));
            }
            other => {
                return Err(error!(
                    UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
                    "there is no image type {other}"
                ));
            }
        };
        ensure!(
            description.numMipLevel <= 1,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "the adapter has no mipmaps"
        );
        let (channels, (channel_format, channel_bytes)) = (channels(format)?, channel_type(format)?);
        let fits = (0..3).all(|axis| size[axis] <= largest[axis] && (size[axis] > 0 || largest[axis] == 0));
        ensure!(
            fits,
            UR_RESULT_ERROR_INVALID_IMAGE_SIZE,
            "an image of {size:?} is empty or larger than {largest:?}"
        );
        let layered = matches!(description.type_, UR_MEM_TYPE_IMAGE1D_ARRAY | UR_MEM_TYPE_IMAGE2D_ARRAY);
        Ok(Self {
            format,
            shape: ArrayShape {
                size,
                layered,
                format: channel_format,
                channels,
                pixel_bytes: channel_bytes * channels as usize,
            },
        })
    }

    /// Whether kernels read its integers as fractions.
    fn is_normalized(&self) -> bool {
        (UR_IMAGE_CHANNEL_TYPE_SNORM_INT8..=UR_IMAGE_CHANNEL_TYPE_UNORM_INT16)
            .contains(&self.format.channelType)
    }

    /// One side of a copy of `extent` in `array`. Both that and `origin` count bytes, rows and slices.
    pub fn side(&self, array: usize, origin: [usize; 3], extent: [usize; 3]) -> Result<Side> {
        let (whole, pixel) = (self.shape.extent(), self.shape.pixel_bytes);
        let inside =
            (0..3).all(|axis| origin[axis].checked_add(extent[axis]).is_some_and(|end| end <= whole[axis]));
        ensure!(
            inside && origin[0].is_multiple_of(pixel) && extent[0].is_multiple_of(pixel),
            UR_RESULT_ERROR_INVALID_SIZE,
            "{extent:?} bytes, rows and slices at {origin:?} are not whole pixels within an image of {whole:?}"
        );
        Ok(Side::Array { array, shape: self.shape, origin })
    }

    /// An origin or extent of an image object in bytes, rows and slices. UR counts a 1D array's layers as rows.
    fn in_bytes(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        let x = x.saturating_mul(self.shape.pixel_bytes);
        if self.shape.is_row_of_layers() { [x, z, y] } else { [x, y, z] }
    }
}

/// The drivers' arrays know nothing of the channels' order, so only the plain orders would read rightly in a kernel.
fn channels(format: ur_image_format_t) -> Result<u32> {
    match format.channelOrder {
        UR_IMAGE_CHANNEL_ORDER_R => Ok(1),
        UR_IMAGE_CHANNEL_ORDER_RG => Ok(2),
        UR_IMAGE_CHANNEL_ORDER_RGBA => Ok(4),
        other => Err(error!(
            UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
            "channel order {other} is none of R, RG and RGBA"
        )),
    }
}

/// The drivers' number for a channel's type, and its size.
fn channel_type(format: ur_image_format_t) -> Result<(u32, usize)> {
    Ok(match format.channelType {
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8 | UR_IMAGE_CHANNEL_TYPE_UNORM_INT8 => (0x01, 1),
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16 | UR_IMAGE_CHANNEL_TYPE_UNORM_INT16 => (0x02, 2),
        UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32 => (0x03, 4),
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8 | UR_IMAGE_CHANNEL_TYPE_SNORM_INT8 => (0x08, 1),
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16 | UR_IMAGE_CHANNEL_TYPE_SNORM_INT16 => (0x09, 2),
        UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32 => (0x0a, 4),
        UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT => (0x10, 2),
        UR_IMAGE_CHANNEL_TYPE_FLOAT => (0x20, 4),
        other => {
            return Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_IMAGE_FORMAT,
                "the drivers have no packed channel type {other}"
            ));
        }
    })
}

pub fn pixel_bytes(format: ur_image_format_t) -> Result<usize> {
    Ok(channels(format)? as usize * channel_type(format)?.1)
}

/// The commands on image objects. Origins and regions count pixels.
impl Mem {
    pub fn image(
        context: Shared<Context>,
        flags: ur_mem_flags_t,
        kind: ImageType,
        contents: Option<(&[u8], Rectangle)>,
    ) -> Result<Self> {
        Ok(Self::whole(Storage::new(context, Layout::Image(kind), contents, false)?, flags))
    }

    pub fn imported_image(
        context: Shared<Context>,
        device: DeviceRef,
        kind: ImageType,
        native: usize,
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

    fn pixels(&self, device: DeviceRef, origin: [usize; 3], region: [usize; 3]) -> Result<(End, [usize; 3])> {
        ensure!(!region.contains(&0), UR_RESULT_ERROR_INVALID_SIZE, "a region of {region:?} is empty");
        let kind = self.image_type()?;
        let extent = kind.in_bytes(region);
        let side = kind.side(self.storage.native(device)?, kind.in_bytes(origin), extent)?;
        Ok((End { side, storage: Some(self.storage.clone()) }, extent))
    }

    pub fn transfer_pixels(
        &self,
        device: DeviceRef,
        reads: bool,
        origin: [usize; 3],
        region: [usize; 3],
        host: Address,
        pitch: [usize; 2],
    ) -> Result<Work> {
        let (image, extent) = self.pixels(device, origin, region)?;
        let host = End::pointer(host, &Rectangle::with_any_pitch([0; 3], extent, pitch)?)?;
        Ok(if reads { host.copy_from(image, extent) } else { image.copy_from(host, extent) })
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
        Ok(target.copy_from(pixels, extent))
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

    pub fn sampling(&self, kind: &ImageType) -> Sampling {
        let addressing = self.addressing.map(|mode| match mode {
            UR_SAMPLER_ADDRESSING_MODE_CLAMP => Addressing::Border,
            UR_SAMPLER_ADDRESSING_MODE_REPEAT => Addressing::Wrap,
            UR_SAMPLER_ADDRESSING_MODE_MIRRORED_REPEAT => Addressing::Mirror,
            _ => Addressing::Clamp,
        });
        let interpolates = self.filter == UR_SAMPLER_FILTER_MODE_LINEAR;
        Sampling {
            addressing,
            interpolates,
            normalized_coordinates: self.normalized,
            normalized_channels: kind.is_normalized(),
        }
    }
}
