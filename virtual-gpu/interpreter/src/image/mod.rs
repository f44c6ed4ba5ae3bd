//! Images and samplers: their descriptors, and linear pixels.
//!
//! The device library reads an image's sizes and a sampler's filter straight from the descriptors, so those
//! fields are where hardware has them. The address and the pitches are in bytes, and need no alignment.

mod format;
mod sampler;

pub use format::Format;
pub(crate) use format::{Components, Pixel};
pub use sampler::{Addressing, Sampler};

use crate::lanes::join;

/// An image's shape. The values are hardware's resource types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    Buffer = 0,
    D1 = 8,
    D2 = 9,
    D3 = 10,
    D1Array = 12,
    D2Array = 13,
}

impl Geometry {
    /// The axes that have coordinates, in order.
    pub(crate) fn axes(self) -> &'static [usize] {
        match self {
            Self::Buffer | Self::D1 => &[0],
            Self::D2 => &[0, 1],
            Self::D1Array => &[0, 2],
            Self::D3 | Self::D2Array => &[0, 1, 2],
        }
    }
}

/// An image whose pixels lie in rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image {
    /// The device address of the first pixel.
    pub address: u64,
    pub geometry: Geometry,
    pub format: Format,
    /// Width, height, and depth or layers, each at least 1.
    pub size: [u32; 3],
    /// Bytes from one row to the next.
    pub row_pitch: u32,
    /// Bytes from one slice or layer to the next.
    pub slice_pitch: u64,
}

impl Image {
    /// The image object that kernels are given. HIP puts its own channel type and order into words 8 and 9.
    pub fn descriptor(&self) -> [u32; 12] {
        let [width, height, depth] = self.size.map(|size| size.saturating_sub(1));
        let (low, high) = (self.address as u32, (self.address >> 32) as u32 & 0xffff);
        let mut words = [0; 12];
        if self.geometry == Geometry::Buffer {
            let stride = self.format.pixel_bytes() << 16;
            words[..4].copy_from_slice(&[low, high | stride, self.size[0], self.format.buffer_word()]);
        } else {
            let (encoding, swizzle) = self.format.image_words();
            words[..8].copy_from_slice(&[
                low,
                high | encoding,
                width & 0x3fff | (height & 0x3fff) << 14,
                swizzle | (self.geometry as u32) << 28,
                depth & 0x1fff,
                self.row_pitch,
                self.slice_pitch as u32,
                (self.slice_pitch >> 32) as u32,
            ]);
        }
        words[10] = self.size[0];
        words
    }

    /// `None` for a null or foreign descriptor, whose loads give zero and whose stores are dropped.
    pub(crate) fn from_descriptor(words: [u32; 8]) -> Option<Self> {
        let shapes = [Geometry::D1, Geometry::D2, Geometry::D3, Geometry::D1Array, Geometry::D2Array];
        Some(Self {
            address: join(words[0], words[1] & 0xffff),
            geometry: shapes.into_iter().find(|shape| *shape as u32 == words[3] >> 28)?,
            format: Format::from_image_words(words[1], words[3]),
            size: [words[2] & 0x3fff, words[2] >> 14 & 0x3fff, words[4] & 0x1fff].map(|last| last + 1),
            row_pitch: words[5],
            slice_pitch: join(words[6], words[7]),
        })
    }

    pub(crate) fn pixel_address(&self, position: [u32; 3]) -> Option<u64> {
        let [x, y, z] = position.map(u64::from);
        let in_slice = x * u64::from(self.format.pixel_bytes()) + (y & 0x3fff) * u64::from(self.row_pitch);
        let address = (self.address + in_slice).wrapping_add(z.wrapping_mul(self.slice_pitch));
        (0..3).all(|axis| position[axis] < self.size[axis]).then_some(address)
    }
}
