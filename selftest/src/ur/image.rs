//! UR's image objects, and the bindless images that today's SYCL uses.

use std::ptr::null_mut;

use ur_sys::*;

use super::buffer::{point, region};
use super::{Address, Command, Gpu, Queue, Result};
use crate::command;

handle!(Image, ur_mem_handle_t, urMemRetain, urMemRelease);

/// With the number of their channels.
pub const ORDERS: [(ur_image_channel_order_t, usize); 3] =
    [(UR_IMAGE_CHANNEL_ORDER_R, 1), (UR_IMAGE_CHANNEL_ORDER_RG, 2), (UR_IMAGE_CHANNEL_ORDER_RGBA, 4)];
/// With their bytes.
pub const CHANNELS: [(ur_image_channel_type_t, usize); 12] = [
    (UR_IMAGE_CHANNEL_TYPE_SNORM_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_UNORM_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8, 1),
    (UR_IMAGE_CHANNEL_TYPE_SNORM_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_UNORM_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT16, 2),
    (UR_IMAGE_CHANNEL_TYPE_HALF_FLOAT, 2),
    (UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32, 4),
    (UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT32, 4),
    (UR_IMAGE_CHANNEL_TYPE_FLOAT, 4),
];
pub fn pixel_bytes(format: ur_image_format_t) -> usize {
    let find = |table: &[(u32, usize)], key| table.iter().find(|row| row.0 == key).expect("a known format").1;
    find(&ORDERS, format.channelOrder) * find(&CHANNELS, format.channelType)
}

/// An image's format and its size in pixels, with 1 for each dimension that it lacks.
#[derive(Clone, Copy, Debug)]
pub struct ImageShape {
    pub order: ur_image_channel_order_t,
    pub channel: ur_image_channel_type_t,
    pub dimensions: usize,
    pub size: [usize; 3],
}

impl ImageShape {
    /// A 2D image of four bytes a pixel.
    pub fn rgba8(width: usize, height: usize) -> Self {
        let (order, channel) = (UR_IMAGE_CHANNEL_ORDER_RGBA, UR_IMAGE_CHANNEL_TYPE_UNSIGNED_INT8);
        Self { order, channel, dimensions: 2, size: [width, height, 1] }
    }

    pub fn format(&self) -> ur_image_format_t {
        ur_image_format_t { channelOrder: self.order, channelType: self.channel }
    }

    /// The description as libsycl gives it, with 0 for each dimension that the image lacks.
    pub fn description(&self) -> ur_image_desc_t {
        let extent = |axis: usize| if axis < self.dimensions { self.size[axis] } else { 0 };
        ur_image_desc_t {
            stype: UR_STRUCTURE_TYPE_IMAGE_DESC,
            type_: [UR_MEM_TYPE_IMAGE1D, UR_MEM_TYPE_IMAGE2D, UR_MEM_TYPE_IMAGE3D][self.dimensions - 1],
            width: extent(0),
            height: extent(1),
            depth: extent(2),
            ..Default::default()
        }
    }
}

/// Image memory of the bindless extension, freed when it is dropped.
pub struct BindlessImage<'a> {
    gpu: &'a Gpu,
    pub memory: ur_exp_image_mem_native_handle_t,
    pub shape: ImageShape,
}

impl Drop for BindlessImage<'_> {
    fn drop(&mut self) {
        super::released(ur!(urBindlessImagesImageFreeExp(self.gpu.context.0, self.gpu.device, self.memory)));
    }
}

/// One side of a bindless copy.
#[derive(Clone, Copy)]
pub struct ImageSide {
    start: Address,
    description: ur_image_desc_t,
    format: ur_image_format_t,
    /// In pixels.
    origin: [usize; 3],
}

impl ImageSide {
    /// Linear memory that holds pixels in this shape, with rows `pitch` bytes apart.
    pub fn linear(start: Address, shape: ImageShape, pitch: usize, origin: [usize; 3]) -> Self {
        let description = ur_image_desc_t { rowPitch: pitch, ..shape.description() };
        Self { start, description, format: shape.format(), origin }
    }
}

impl BindlessImage<'_> {
    pub fn at(&self, origin: [usize; 3]) -> ImageSide {
        ImageSide::linear(Address(self.memory), self.shape, 0, origin)
    }
}

impl Gpu {
    /// The MI300 has none.
    pub fn has_images(&self) -> bool {
        self.info::<u8>(UR_DEVICE_INFO_IMAGE_SUPPORT) != 0
    }

    pub fn try_image(&self, shape: ImageShape) -> Result<Image> {
        let (format, description) = (shape.format(), shape.description());
        make!(urMemImageCreate(self.context.0, UR_MEM_FLAG_READ_WRITE, &format, &description, null_mut()))
            .map(Image)
    }

    pub fn try_bindless_image(&self, shape: ImageShape) -> Result<BindlessImage<'_>> {
        let (format, description) = (shape.format(), shape.description());
        let memory =
            make!(urBindlessImagesImageAllocateExp(self.context.0, self.device, &format, &description))?;
        Ok(BindlessImage { gpu: self, memory, shape })
    }
}

impl Queue {
    /// Reads pixels into memory with these row and slice pitches.
    pub fn read_image<'a>(
        &'a self,
        (to, [row, slice]): (Address, [usize; 2]),
        (image, origin): (&'a Image, [usize; 3]),
        extent: [usize; 3],
        blocking: bool,
    ) -> Command<'a> {
        let (origin, extent) = (point(origin), region(extent));
        command!(urEnqueueMemImageRead(self.0, image.0, blocking, origin, extent, row, slice, to.pointer()))
    }

    pub fn write_image<'a>(
        &'a self,
        (image, origin): (&'a Image, [usize; 3]),
        (from, [row, slice]): (Address, [usize; 2]),
        extent: [usize; 3],
        blocking: bool,
    ) -> Command<'a> {
        let (origin, extent) = (point(origin), region(extent));
        command!(urEnqueueMemImageWrite(
            self.0,
            image.0,
            blocking,
            origin,
            extent,
            row,
            slice,
            from.pointer()
        ))
    }

    pub fn copy_image<'a>(
        &'a self,
        to: (&'a Image, [usize; 3]),
        from: (&'a Image, [usize; 3]),
        extent: [usize; 3],
    ) -> Command<'a> {
        command!(urEnqueueMemImageCopy(self.0, from.0.0, to.0.0, point(from.1), point(to.1), region(extent)))
    }

    pub fn copy_bindless(
        &self,
        to: ImageSide,
        from: ImageSide,
        extent: [usize; 3],
        direction: ur_exp_image_copy_flags_t,
    ) -> Command<'_> {
        let part = ur_exp_image_copy_region_t {
            stype: UR_STRUCTURE_TYPE_EXP_IMAGE_COPY_REGION,
            srcOffset: point(from.origin),
            dstOffset: point(to.origin),
            copyExtent: region(extent),
            ..Default::default()
        };
        command!(urBindlessImagesImageCopyExp(
            self.0,
            from.start.pointer(),
            to.start.pointer(),
            &from.description,
            &to.description,
            &from.format,
            &to.format,
            &mut { part },
            direction,
        ))
    }
}
