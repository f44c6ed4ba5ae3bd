//! Samplers, with the addressing and filtering of the OpenCL specification.

use super::format::Pixel;
use super::{Geometry, Image};
use crate::fault::Outcome;

const UNNORMALIZED: u32 = 1 << 15;
/// In word 2: bilinear magnification, bilinear minification and linear filtering between slices.
const LINEAR: u32 = 1 << 20 | 1 << 22 | 2 << 24;

/// What a coordinate outside the image means. The values are hardware's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    Repeat = 0,
    MirroredRepeat = 1,
    ClampToEdge = 2,
    ClampToBorder = 6,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1 instead of counting pixels.
    pub normalized: bool,
    /// Whether to interpolate instead of taking the nearest pixel.
    pub linear: bool,
    pub addressing: [Addressing; 3],
}

impl Addressing {
    /// The pixel that `index` means, or `None` for the border.
    fn resolve(self, index: i64, size: u32) -> Option<u32> {
        let size = i64::from(size);
        let resolved = match self {
            Self::Repeat => index.rem_euclid(size),
            Self::MirroredRepeat => {
                let phase = index.rem_euclid(2 * size);
                phase.min(2 * size - 1 - phase)
            }
            Self::ClampToEdge => index.clamp(0, size - 1),
            Self::ClampToBorder => index,
        };
        (0..size).contains(&resolved).then_some(resolved as u32)
    }
}

impl Sampler {
    /// The sampler object that kernels are given.
    pub fn descriptor(&self) -> [u32; 8] {
        let [x, y, z] = self.addressing.map(|addressing| addressing as u32);
        let first = x | y << 3 | z << 6 | if self.normalized { 0 } else { UNNORMALIZED };
        [first, 0, if self.linear { LINEAR } else { 0 }, 0, 0, 0, 0, 0]
    }

    pub(crate) fn from_descriptor(words: [u32; 4]) -> Self {
        let addressing = [0, 3, 6].map(|low| match words[0] >> low & 7 {
            0 => Addressing::Repeat,
            1 => Addressing::MirroredRepeat,
            2 | 3 => Addressing::ClampToEdge,
            _ => Addressing::ClampToBorder,
        });
        Self { normalized: words[0] & UNNORMALIZED == 0, linear: words[2] & 1 << 20 != 0, addressing }
    }

    /// The two pixels on an axis that a coordinate lies between, and the weight of the second.
    fn neighbours(&self, image: &Image, axis: usize, coordinate: f32) -> ([Option<u32>; 2], f32) {
        let size = image.size[axis];
        if axis == 2 && image.geometry != Geometry::D3 {
            return ([Addressing::ClampToEdge.resolve(coordinate.round_ties_even() as i64, size); 2], 0.0);
        }
        let position = f64::from(coordinate) * if self.normalized { size.into() } else { 1.0 };
        // Hardware keeps 8 fractional bits. The device library relies on that rounding: to sample the nearest
        // pixel it passes the pixel's edge times the reciprocal of the size, which may be a little short.
        let position = (position * 256.0).round() / 256.0;
        let filtered = self.linear && !image.format.is_integer();
        let start = if filtered { position - 0.5 } else { position };
        let index = i64::from(start.floor() as i32);
        let weight = if filtered { (start - start.floor()) as f32 } else { 0.0 };
        ([index, index + 1].map(|index| self.addressing[axis].resolve(index, size)), weight)
    }

    /// Samples `image`, reading the pixel at an address through `load`.
    pub(crate) fn sample(
        &self,
        image: &Image,
        coordinates: [f32; 3],
        mut load: impl FnMut(u64) -> Outcome<Pixel>,
    ) -> Outcome<Pixel> {
        let mut axes = [([Some(0); 2], 0.0); 3];
        for &axis in image.geometry.axes() {
            axes[axis] = self.neighbours(image, axis, coordinates[axis]);
        }
        let mut sum = [0f32; 4];
        for corner in 0..8 {
            let side = |axis: usize| corner >> axis & 1;
            let share = |axis: usize| if side(axis) == 1 { axes[axis].1 } else { 1.0 - axes[axis].1 };
            let weight = share(0) * share(1) * share(2);
            if weight == 0.0 {
                continue;
            }
            let pixel = pixel_or_border(image, [0, 1, 2].map(|axis| axes[axis].0[side(axis)]), &mut load)?;
            if weight == 1.0 {
                return Ok(pixel);
            }
            for (total, channel) in sum.iter_mut().zip(pixel) {
                *total += weight * f32::from_bits(channel);
            }
        }
        Ok(sum.map(f32::to_bits))
    }

    /// One channel of the four pixels that linear filtering would mix, anticlockwise from the lower left.
    pub(crate) fn gather(
        &self,
        image: &Image,
        coordinates: [f32; 3],
        channel: usize,
        mut load: impl FnMut(u64) -> Outcome<Pixel>,
    ) -> Outcome<Pixel> {
        let nearest = Self { linear: false, ..*self };
        let [columns, rows, layers] = [0, 1, 2].map(|axis| {
            let half_pixel = if self.normalized { 0.5 / image.size[axis] as f32 } else { 0.5 };
            nearest.neighbours(image, axis, coordinates[axis] - if axis < 2 { half_pixel } else { 0.0 }).0
        });
        let mut gathered = [0; 4];
        for (value, (column, row)) in gathered.iter_mut().zip([(0, 1), (1, 1), (1, 0), (0, 0)]) {
            *value = pixel_or_border(image, [columns[column], rows[row], layers[0]], &mut load)?[channel];
        }
        Ok(gathered)
    }
}

fn pixel_or_border(
    image: &Image,
    position: [Option<u32>; 3],
    load: impl FnOnce(u64) -> Outcome<Pixel>,
) -> Outcome<Pixel> {
    let address = match position {
        [Some(x), Some(y), Some(z)] => image.pixel_address([x, y, z]),
        _ => None,
    };
    address.map_or(Ok(image.format.border()), load)
}
