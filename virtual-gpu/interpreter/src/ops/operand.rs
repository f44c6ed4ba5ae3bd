//! Scalar operands: registers, inline constants and literals.

use crate::instruction::Operand;
use crate::wave::{VCC, Wave};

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
    /// A bit for each lane.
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

    /// In the operand's last word.
    pub fn sign_bit(self) -> u32 {
        if self.is_narrow() { 1 << 15 } else { 1 << 31 }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Single | Self::Double)
    }
}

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
    /// `None` if the operand is not a scalar one.
    pub fn new(operand: Operand, kind: Kind) -> Option<Self> {
        Some(match operand {
            Operand::Scalar(register) => Self::Register(register),
            Operand::Integer(value) => Self::Constant(value as u64),
            Operand::Float(value, half) => Self::Constant(match kind {
                Kind::Half => half.into(),
                _ if kind.is_wide() => value.to_bits(),
                _ => (value as f32).to_bits().into(),
            }),
            Operand::Literal(literal) => Self::Constant(match kind {
                Kind::Double => u64::from(literal) << 32,
                Kind::Signed64 => literal as i32 as u64,
                _ => literal.into(),
            }),
            Operand::VccIsZero => Self::VccIsZero,
            Operand::ExecIsZero => Self::ExecIsZero,
            Operand::Scc => Self::Scc,
            Operand::Vector(_) | Operand::Reserved => return None,
        })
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

    /// A bit for each lane.
    #[inline(always)]
    pub fn read_mask(self, wave: &Wave) -> u64 {
        if let Self::Register(register) = self { wave.mask(register) } else { self.read_pair(wave) }
    }

    #[cold]
    fn condition(self, wave: &Wave) -> bool {
        match self {
            Self::VccIsZero => wave.mask(VCC) == 0,
            Self::ExecIsZero => wave.exec() == 0,
            _ => wave.scc,
        }
    }
}
