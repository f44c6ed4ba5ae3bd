//! The formats and shapes of images.

use ur_sys::*;

use crate::error::{Result, ensure, error};
use crate::hip::{ArrayShape, Attribute, Gpu, bare_processor};

/// The most layers of an image array, on every GPU that has them.
pub const MAX_LAYERS: usize = 2048;

/// What the application said of an image, and what that is to the driver.
#[derive(Clone, Copy)]
pub struct ImageType {
    pub format: ur_image_format_t,
    pub shape: ArrayShape,
}

impl ImageType {
    pub fn new(gpu: &Gpu, format: ur_image_format_t, description: &ur_image_desc_t) -> Result<Self> {
        let &ur_image_desc_t { width, height, depth, arraySize: layers, .. } = description;
        let has_images = gpu.has(Attribute::Images)?;
        ensure!(
            has_images,
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
            "a {} has no images",
            bare_processor(&gpu.architecture()?)
        );
        let limit = |attribute| gpu.attribute(attribute).map(|size| size as usize);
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
                is_normalized: (UR_IMAGE_CHANNEL_TYPE_SNORM_INT8..=UR_IMAGE_CHANNEL_TYPE_UNORM_INT16)
                    .contains(&format.channelType),
                channels,
                pixel_bytes: channel_bytes * channels as usize,
            },
        })
    }

    /// An origin or extent of an image object in bytes, rows and slices. UR counts a 1D array's layers as rows.
    pub fn in_bytes(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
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
