//! Pieces of LLVM's syntax.

use std::fmt::{self, Display, Write};

use crate::module::types::{I32, I64, Type};

/// An operand: a register, a symbol or a constant. It prints with its type.
#[derive(Clone, Debug)]
pub struct Value {
    pub ty: Type,
    pub text: String,
}

impl Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.ty, self.text)
    }
}

impl Value {
    pub fn new(ty: &Type, text: impl Display) -> Self {
        Self { ty: ty.clone(), text: text.to_string() }
    }

    /// What an instruction without a result gives.
    pub fn none() -> Self {
        Self::new(&Type::Void, "")
    }

    pub fn zero(ty: &Type) -> Self {
        match ty {
            Type::Int(_) | Type::Float(_) => Self::bits(ty, 0),
            Type::Pointer(..) | Type::Image { .. } => Self::new(ty, "null"),
            _ => Self::new(ty, "zeroinitializer"),
        }
    }

    pub fn poison(ty: &Type) -> Self {
        Self::new(ty, "poison")
    }

    pub fn i32(number: u32) -> Self {
        Self::bits(&I32, number.into())
    }

    pub fn i64(number: u64) -> Self {
        Self::bits(&I64, number)
    }

    /// The constant that has these bits, in every component.
    pub fn bits(ty: &Type, bits: u64) -> Self {
        let single = f32::from_bits(bits as u32);
        let text = match ty {
            Type::Vector(component, width) => {
                format!("<{}>", list(vec![Self::bits(component, bits); *width as usize]))
            }
            Type::Int(1) => (bits & 1 == 1).to_string(),
            Type::Float(16) => format!("0xH{bits:04X}"),
            Type::BFloat => format!("0xR{bits:04X}"),
            // LLVM writes a float as the double of the same value, and a conversion may change a NaN.
            Type::Float(32) if single.is_nan() => format!("bitcast (i32 {} to float)", bits as i32),
            Type::Float(32) => format!("0x{:016X}", f64::from(single).to_bits()),
            Type::Float(_) => format!("0x{bits:016X}"),
            _ => ((bits << (64 - ty.bits())) as i64 >> (64 - ty.bits())).to_string(),
        };
        Self { ty: ty.clone(), text }
    }

    /// The float nearest to `number`, in every component. A half must be zero, infinite or normal.
    pub fn float(ty: &Type, number: f64) -> Self {
        let single = (number as f32).to_bits();
        let (sign, magnitude) = (single >> 16 & 0x8000, single & 0x7fff_ffff);
        Self::bits(
            ty,
            match ty.scalar() {
                // The exponent's bias falls by 112, and 13 bits of the fraction are rounded away.
                Type::Float(16) => {
                    (sign | ((magnitude.saturating_sub(112 << 23) + 0x1000) >> 13).min(0x7c00)).into()
                }
                Type::BFloat => (single >> 16).into(),
                Type::Float(32) => single.into(),
                _ => number.to_bits(),
            },
        )
    }
}

/// The items, with commas between them.
pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut text = String::new();
    for item in items {
        let _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}

/// A name or a string from the module, in quotes that nothing in it can end.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", String::from_iter(text.as_ref().iter().map(escape)))
}
