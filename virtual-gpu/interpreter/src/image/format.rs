//! Pixel formats, in hardware's terms: a layout of bits, a kind of number, and a swizzle.

use crate::real::Half;
use crate::wave::Wave;

/// Red, green, blue and alpha as registers hold them: integers for integer formats, else floats.
pub type Pixel = [u32; 4];

const UNORM: u32 = 0;
const SNORM: u32 = 1;
const USCALED: u32 = 2;
const SSCALED: u32 = 3;
const UINT: u32 = 4;
const SINT: u32 = 5;
const FLOAT: u32 = 7;
const SRGB: u32 = 9;

/// What a swizzle selects for a channel.
const ZERO: u32 = 0;
const ONE: u32 = 1;
const X: u32 = 4;
const Y: u32 = 5;
const Z: u32 = 6;
const W: u32 = 7;

/// The width of each component, lowest first, by hardware's data format.
const LAYOUTS: [&[u32]; 18] = [
    &[],
    &[8],
    &[16],
    &[8, 8],
    &[32],
    &[16, 16],
    &[11, 11, 10],
    &[10, 11, 11],
    &[2, 10, 10, 10],
    &[10, 10, 10, 2],
    &[8, 8, 8, 8],
    &[32, 32],
    &[16, 16, 16, 16],
    &[32, 32, 32],
    &[32, 32, 32, 32],
    &[],
    &[5, 6, 5],
    &[5, 5, 5, 1],
];

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    layout: u32,
    number: u32,
    swizzle: [u32; 4],
}

impl Format {
    /// From an `hsa_ext_image_channel_type_t` and an `hsa_ext_image_channel_order_t`, if images can have them.
    pub fn from_hsa(channel_type: u32, channel_order: u32) -> Option<Self> {
        const RGB: u32 = 6;
        let (count, swizzle) = match channel_order {
            0 => (1, [ZERO, ZERO, ZERO, X]),
            1 | 18 => (1, [X, ZERO, ZERO, ONE]),
            3 => (2, [X, Y, ZERO, ONE]),
            5 => (2, [X, ZERO, ZERO, Y]),
            RGB => (0, [Z, Y, X, ONE]),
            8 | 14 => (4, [X, Y, Z, W]),
            9 | 15 => (4, [Z, Y, X, W]),
            10 => (4, [Y, Z, W, X]),
            11 => (4, [W, Z, Y, X]),
            16 => (1, [X; 4]),
            17 => (1, [X, X, X, ONE]),
            _ => return None,
        };
        let (widths, number) = match (channel_type, channel_order) {
            (2, 14 | 15) => (vec![8; 4], SRGB),
            (5, RGB) => (vec![5, 5, 5, 1], UNORM),
            (6, RGB) => (vec![5, 6, 5], UNORM),
            (7, RGB) => (vec![10, 10, 10, 2], UNORM),
            (_, RGB | 14 | 15) => return None,
            (0 | 1, _) => (vec![8 << channel_type; count], SNORM),
            (2 | 3, _) => (vec![8 << (channel_type - 2); count], UNORM),
            (8..=10, _) => (vec![8 << (channel_type - 8); count], SINT),
            (11..=13, _) => (vec![8 << (channel_type - 11); count], UINT),
            (14 | 15, _) => (vec![16 << (channel_type - 14); count], FLOAT),
            _ => return None,
        };
        let layout = LAYOUTS.iter().position(|layout| *layout == widths)? as u32;
        Some(Self { layout, number, swizzle })
    }

    pub fn pixel_bytes(self) -> u32 {
        self.widths().iter().sum::<u32>() / 8
    }

    pub(crate) fn unswizzled(layout: u32, number: u32) -> Self {
        let mut format = Self { layout, number, swizzle: [ZERO, ZERO, ZERO, ONE] };
        let count = format.widths().len();
        format.swizzle[..count].copy_from_slice(&[X, Y, Z, W][..count]);
        format
    }

    /// The last word of a buffer descriptor. The top bits of the layout and the number, which hardware's
    /// buffers lack, go into its two user-defined bits.
    pub(super) fn buffer_word(self) -> u32 {
        let fields = (self.number & 7) << 12 | (self.layout & 15) << 15;
        self.image_words().1 | fields | (self.number >> 3) << 19 | (self.layout >> 4) << 20
    }

    pub(crate) fn from_buffer_word(word: u32) -> Self {
        let (number, layout) = (word >> 12 & 7 | word >> 16 & 8, word >> 15 & 15 | word >> 16 & 16);
        Self { layout, number, ..Self::from_image_words(0, word) }
    }

    /// The format's bits in words 1 and 3 of an image descriptor.
    pub(super) fn image_words(self) -> (u32, u32) {
        let swizzle = self.swizzle.iter().rev().fold(0, |bits, selector| bits << 3 | selector);
        (self.layout << 20 | self.number << 26, swizzle)
    }

    pub(super) fn from_image_words(encoding: u32, swizzle: u32) -> Self {
        let swizzle = [0, 3, 6, 9].map(|low| swizzle >> low & 7);
        Self { layout: encoding >> 20 & 63, number: encoding >> 26 & 15, swizzle }
    }

    fn widths(self) -> &'static [u32] {
        LAYOUTS.get(self.layout as usize).copied().unwrap_or_default()
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self.number, UINT | SINT)
    }

    /// sRGB leaves alpha linear.
    fn number_of(self, component: usize) -> u32 {
        if self.number == SRGB && component == 3 { UNORM } else { self.number }
    }

    /// What lies outside the image.
    pub(super) fn border(self) -> Pixel {
        self.decode(0)
    }

    pub(crate) fn decode(self, mut bits: u128) -> Pixel {
        let mut components = [0; 4];
        for (index, &width) in self.widths().iter().enumerate() {
            components[index] = decode_component(bits as u32, width, self.number_of(index));
            bits >>= width;
        }
        self.swizzle.map(|selector| match selector {
            X..=W => components[(selector - X) as usize],
            ONE if self.is_integer() => 1,
            ONE => 1f32.to_bits(),
            _ => 0,
        })
    }

    pub(crate) fn encode(self, pixel: Pixel) -> u128 {
        self.widths().iter().enumerate().rev().fold(0, |bits, (index, &width)| {
            let channel = self.swizzle.iter().position(|selector| *selector == X + index as u32);
            let value =
                encode_component(channel.map_or(0, |channel| pixel[channel]), width, self.number_of(index));
            bits << width | u128::from(value & u32::MAX >> (32 - width))
        })
    }
}

fn decode_component(bits: u32, width: u32, number: u32) -> u32 {
    let spare = 32 - width;
    let (unsigned, signed) = (bits << spare >> spare, (bits << spare) as i32 >> spare);
    let largest = u32::MAX >> spare;
    let fraction = f64::from(unsigned) / f64::from(largest);
    let value = match number {
        UNORM => fraction,
        SNORM => (f64::from(signed) / f64::from(largest / 2)).max(-1.0),
        USCALED => unsigned.into(),
        SSCALED => signed.into(),
        SINT => return signed as u32,
        SRGB if fraction <= 0.04045 => fraction / 12.92,
        SRGB => ((fraction + 0.055) / 1.055).powf(2.4),
        // Floats of 10 and 11 bits are halves without the sign and the last bits.
        FLOAT if width < 32 => Half::from_bits((unsigned << 15u32.saturating_sub(width)) as u16).0,
        _ => return unsigned,
    };
    (value as f32).to_bits()
}

fn encode_component(register: u32, width: u32, number: u32) -> u32 {
    let value = f64::from(f32::from_bits(register));
    let largest = u32::MAX >> (32 - width);
    let unsigned = |value: f64| (value.round_ties_even() as u32).min(largest);
    let signed = |value: i32| value.clamp(!(largest / 2) as i32, (largest / 2) as i32) as u32;
    match number {
        UNORM => unsigned(value * f64::from(largest)),
        SNORM => signed((value.clamp(-1.0, 1.0) * f64::from(largest / 2)).round_ties_even() as i32),
        USCALED => unsigned(value),
        SSCALED => signed(value as i32),
        SINT => signed(register as i32),
        SRGB if value <= 0.0031308 => unsigned(value * 12.92 * f64::from(largest)),
        SRGB => unsigned((1.055 * value.powf(1.0 / 2.4) - 0.055) * f64::from(largest)),
        FLOAT if width == 16 => Half(value).to_bits().into(),
        FLOAT if width < 16 => u32::from(Half(value.max(0.0)).to_bits()) >> (15 - width),
        _ => register.min(largest),
    }
}

/// The registers that hold some channels of a pixel.
#[derive(Clone, Copy)]
pub struct Components {
    pub register: u16,
    /// A bit for each channel that is present.
    pub mask: u32,
    /// Whether channels have 16 bits, two in a register.
    pub packed: bool,
}

impl Components {
    pub fn registers(self) -> u16 {
        self.mask.count_ones().div_ceil(1 + u32::from(self.packed)) as u16
    }

    /// Each present channel, with its register and its shift in that register.
    fn places(self) -> impl Iterator<Item = (usize, u16, u16)> {
        (0..4).filter(move |channel| self.mask >> channel & 1 != 0).zip(0..).map(move |(channel, index)| {
            let (register, shift) = if self.packed { (index / 2, index % 2 * 16) } else { (index, 0) };
            (channel, self.register + register, shift)
        })
    }

    pub fn read(self, wave: &Wave, lane: usize, format: Format) -> Pixel {
        let mut pixel = [0; 4];
        for (channel, register, shift) in self.places() {
            let bits = wave.row(register)[lane] >> shift;
            let number = if format.is_integer() { format.number } else { FLOAT };
            pixel[channel] = if self.packed { decode_component(bits, 16, number) } else { bits };
        }
        pixel
    }

    pub fn write(self, wave: &mut Wave, lane: usize, format: Format, pixel: Pixel) {
        for (channel, register, shift) in self.places() {
            let number = if format.is_integer() { format.number } else { FLOAT };
            let bits = if self.packed {
                encode_component(pixel[channel], 16, number) & 0xffff
            } else {
                pixel[channel]
            };
            let target = &mut wave.row_mut(register)[lane];
            *target = if shift == 0 { bits } else { *target | bits << shift };
        }
    }
}
