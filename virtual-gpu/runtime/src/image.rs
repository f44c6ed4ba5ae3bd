//! Image and sampler objects. A handle is the address of a descriptor that HIP and kernels read.

use std::collections::HashMap;

use parking_lot::Mutex;
use urhip_interpreter::image::{Format, Geometry, Image};

use crate::agent::Pool;
use crate::memory::{Kind, Memory};
use crate::status::{Result, Status, require};

pub const MAX_EXTENT: u32 = 16384;
/// Also the most layers.
pub const MAX_DEPTH: u32 = 8192;
pub const MAX_BUFFER_PIXELS: u32 = u32::MAX;
pub const ALIGNMENT: u64 = 256;

/// An `hsa_ext_image_descriptor_t`.
#[repr(C)]
pub struct Description {
    geometry: u32,
    width: u64,
    height: u64,
    depth: u64,
    layers: u64,
    channel_type: u32,
    channel_order: u32,
}

impl Description {
    /// The hardware's descriptor, and after it the format as HSA numbers it, which device code asks for.
    pub fn descriptor(&self, image: &Image) -> [u32; 12] {
        let mut words = image.descriptor();
        words[8..10].copy_from_slice(&[self.channel_type, self.channel_order]);
        words
    }

    /// Lays the image out at `address`. A pitch of zero means no padding.
    pub fn lay_out(&self, address: u64, row_pitch: u64, slice_pitch: u64) -> Result<Image> {
        let (geometry, size) = match self.geometry {
            0 => (Geometry::D1, [self.width, 1, 1]),
            1 | 6 => (Geometry::D2, [self.width, self.height, 1]),
            2 => (Geometry::D3, [self.width, self.height, self.depth]),
            3 => (Geometry::D1Array, [self.width, 1, self.layers]),
            4 | 7 => (Geometry::D2Array, [self.width, self.height, self.layers]),
            5 => (Geometry::Buffer, [self.width, 1, 1]),
            _ => return Err(Status::INVALID_ARGUMENT),
        };
        let format = Format::from_hsa(self.channel_type, self.channel_order)
            .ok_or(Status::IMAGE_FORMAT_UNSUPPORTED)?;
        let size = size.map(|extent| extent.max(1));
        let max_width = if geometry == Geometry::Buffer { MAX_BUFFER_PIXELS } else { MAX_EXTENT };
        let fits = size.iter().zip([max_width, MAX_EXTENT, MAX_DEPTH]).all(|(&size, max)| size <= max.into());
        require(fits, Status::IMAGE_SIZE_UNSUPPORTED)?;

        let pitch = |given: u64, unit: u64, count: u64| match given {
            0 => Ok(unit * count),
            _ if given >= unit * count && given.is_multiple_of(unit) => Ok(given),
            _ => Err(Status::IMAGE_PITCH_UNSUPPORTED),
        };
        let row_pitch = pitch(row_pitch, format.pixel_bytes().into(), size[0])?;
        let row_pitch = u32::try_from(row_pitch).map_err(|_| Status::IMAGE_SIZE_UNSUPPORTED)?;
        let slice_pitch = pitch(slice_pitch, row_pitch.into(), size[1])?;
        Ok(Image {
            address,
            geometry,
            format,
            size: size.map(|extent| extent as u32),
            row_pitch,
            slice_pitch,
        })
    }
}

#[derive(Default)]
pub struct Images {
    /// By handle. A sampler has no image.
    objects: Mutex<HashMap<u64, Option<Image>>>,
}

impl Images {
    pub fn create(&self, memory: &Memory, descriptor: &[u32], image: Option<Image>) -> Result<u64> {
        let bytes: Vec<_> = descriptor.iter().flat_map(|word| word.to_le_bytes()).collect();
        let region = memory.allocate(Pool::HOST, bytes.len() as u64, Kind::Runtime)?;
        region.write(0, &bytes);
        self.objects.lock().insert(region.start, image);
        Ok(region.start)
    }

    pub fn destroy(&self, memory: &Memory, handle: u64) -> Result {
        self.objects.lock().remove(&handle).ok_or(Status::INVALID_ARGUMENT)?;
        memory.space.remove(handle, Kind::Runtime)
    }

    pub fn get(&self, handle: u64) -> Result<Image> {
        self.objects.lock().get(&handle).copied().flatten().ok_or(Status::INVALID_ARGUMENT)
    }
}
