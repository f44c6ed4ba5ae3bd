//! Scalar operands: registers, inline constants and literals.

use crate::memory::{LOCAL_APERTURE, PRIVATE_APERTURE};
use crate::wave::{VCC, Wave};

/// The operand number of the literal that follows an instruction.
pub const LITERAL: u32 = 255;

/// An operand's type, which decides its size and what its constants mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Unsigned16,
    Signed16,
    Unsigned32,
    Signed32,
    Unsigned64,
    Signed64,
    Half,
    Single,
    Double,
    /// A bit for each lane, in a pair of scalar registers.
    Mask,
    /// No operand: the lane's own number.
    Lane,
}

impl Kind {
    pub const fn is_wide(self) -> bool {
        matches!(self, Self::Unsigned64 | Self::Signed64 | Self::Double | Self::Mask)
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Unsigned16 | Self::Signed16 | Self::Half)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Single | Self::Double)
    }
}

/// The inline constants from operand 240 on, with their half-precision bits. The last is 1 / 2π.
const FLOATS: [(f64, u16); 9] = [
    (0.5, 0x3800),
    (-0.5, 0xb800),
    (1.0, 0x3c00),
    (-1.0, 0xbc00),
    (2.0, 0x4000),
    (-2.0, 0xc000),
    (4.0, 0x4400),
    (-4.0, 0xc400),
    (f64::from_bits(0x3fc4_5f30_6dc9_c882), 0x3118),
];

/// A value that is the same in all lanes.
#[derive(Clone, Copy)]
pub enum Scalar {
    Register(u8),
    Constant(u64),
    VccIsZero,
    ExecIsZero,
    Scc,
}

impl Scalar {
    /// `None` for a reserved number, and for a literal where the encoding has none.
    pub fn decode(number: u32, kind: Kind, literal: Option<u32>) -> Option<Self> {
        const APERTURE_LIMIT: u64 = u32::MAX as u64;
        Some(Self::Constant(match number {
            0..=127 => return Some(Self::Register(number as u8)),
            128..=192 => u64::from(number - 128),
            193..=208 => u64::from(number - 192).wrapping_neg(),
            235 => LOCAL_APERTURE,
            236 => LOCAL_APERTURE + APERTURE_LIMIT,
            237 => PRIVATE_APERTURE,
            238 => PRIVATE_APERTURE + APERTURE_LIMIT,
            240..=248 => {
                let (value, half) = FLOATS[number as usize - 240];
                match kind {
                    Kind::Half => half.into(),
                    _ if kind.is_wide() => value.to_bits(),
                    _ => (value as f32).to_bits().into(),
                }
            }
            251 => return Some(Self::VccIsZero),
            252 => return Some(Self::ExecIsZero),
            253 => return Some(Self::Scc),
            LITERAL => match kind {
                Kind::Double => u64::from(literal?) << 32,
                Kind::Signed64 => literal? as i32 as u64,
                _ => literal?.into(),
            },
            _ => return None,
        }))
    }

    /// The upper half of a 64-bit operand.
    pub fn high(self) -> Self {
        match self {
            Self::Register(register) => Self::Register(register + 1),
            Self::Constant(value) => Self::Constant(value >> 32),
            _ => Self::Constant(0),
        }
    }

    #[inline(always)]
    pub fn read(self, wave: &Wave) -> u32 {
        match self {
            Self::Register(register) => wave.scalar(register),
            Self::Constant(value) => value as u32,
            _ => self.condition(wave).into(),
        }
    }

    #[inline(always)]
    pub fn read_pair(self, wave: &Wave) -> u64 {
        match self {
            Self::Register(register) => wave.pair(register),
            Self::Constant(value) => value,
            _ => self.condition(wave).into(),
        }
    }

    #[cold]
    fn condition(self, wave: &Wave) -> bool {
        match self {
            Self::VccIsZero => wave.pair(VCC) == 0,
            Self::ExecIsZero => wave.exec() == 0,
            _ => wave.scc,
        }
    }
}
