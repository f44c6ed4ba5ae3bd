//! Types, constants and names.

use std::fmt::{self, Display, Write};

use super::instructions::keyword;
use crate::ir::types::{Space, Type};
use crate::ir::{Opcode, Operand, Value};

impl Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void => formatter.write_str("void"),
            Self::Int(bits) => write!(formatter, "i{bits}"),
            Self::Float(16) => formatter.write_str("half"),
            Self::Float(32) => formatter.write_str("float"),
            Self::Float(_) => formatter.write_str("double"),
            Self::BFloat => formatter.write_str("bfloat"),
            Self::Vector(component, width) => write!(formatter, "<{width} x {component}>"),
            Self::Array(element, length) => write!(formatter, "[{length} x {element}]"),
            Self::Struct(layout) => write!(formatter, "%struct.{}", layout.number),
            Self::Pointer(..) | Self::Image { .. } => match self.space().map_or(0, Space::number) {
                0 => formatter.write_str("ptr"),
                number => write!(formatter, "ptr addrspace({number})"),
            },
        }
    }
}

/// How a type is written in the name of an overloaded function, such as `v4f32`.
pub fn suffix(ty: &Type) -> String {
    match (ty, ty.space()) {
        (Type::Vector(component, width), _) => format!("v{width}{}", suffix(component)),
        (Type::Float(bits), _) => format!("f{bits}"),
        (Type::BFloat, _) => "bf16".into(),
        (_, Some(space)) => format!("p{}", space.number()),
        _ => format!("i{}", ty.bits()),
    }
}

/// With its type.
impl Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.ty, self.untyped())
    }
}

impl Value {
    pub(super) fn untyped(&self) -> String {
        let ty = &self.ty;
        match &self.operand {
            Operand::Register(register) => format!("%v{}", register.0),
            Operand::Bits(bits) => self.number(*bits),
            Operand::Zero if ty.is_pointer() && !ty.is_vector() => "null".into(),
            Operand::Zero => "zeroinitializer".into(),
            Operand::Undefined => "undef".into(),
            Operand::Poison => "poison".into(),
            Operand::Bytes(bytes) => format!("c{}", quoted(bytes)),
            Operand::Global(name) => symbol(name),
            Operand::Composite(members) => match ty {
                Type::Struct(layout) => enclose(layout.packed, list(&**members)),
                Type::Vector(..) => format!("<{}>", list(&**members)),
                _ => format!("[{}]", list(&**members)),
            },
            Operand::Expression(expression) => {
                let (keyword, operands) = (keyword(&expression.opcode), list(&expression.operands));
                match &expression.opcode {
                    Opcode::ElementPointer { pointee, .. } => format!("{keyword} ({pointee}, {operands})"),
                    _ => format!("{keyword} ({operands} to {ty})"),
                }
            }
        }
    }

    fn number(&self, bits: u64) -> String {
        let single = f32::from_bits(bits as u32);
        match &self.ty {
            Type::Vector(..) if bits == 0 => "zeroinitializer".into(),
            Type::Vector(component, width) => {
                format!("<{}>", list(vec![Self::bits(component, bits); *width as usize]))
            }
            Type::Int(1) => (bits == 1).to_string(),
            Type::Float(16) => format!("0xH{bits:04X}"),
            Type::BFloat => format!("0xR{bits:04X}"),
            // LLVM writes a float as the double of the same value, and a conversion may change a NaN.
            Type::Float(32) if single.is_nan() => format!("bitcast (i32 {} to float)", bits as i32),
            Type::Float(32) => format!("0x{:016X}", widen(bits as u32).to_bits()),
            Type::Float(_) => format!("0x{bits:016X}"),
            _ => self.signed_literal().map_or(bits.to_string(), |number| number.to_string()),
        }
    }
}

/// A program that icpx built has the processor treat denormals as zero, and the translator runs on its threads. So a
/// denormal float is made from its fraction, by arithmetic on normal doubles.
fn widen(bits: u32) -> f64 {
    if bits & 0x7f80_0000 != 0 {
        return f32::from_bits(bits).into();
    }
    let magnitude = f64::from(bits & 0x007f_ffff) * 2f64.powi(-149);
    if bits >> 31 == 0 { magnitude } else { -magnitude }
}

/// The items, with commas between them.
pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut text = String::new();
    for item in items {
        let _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}

/// A list of members, or of their values, between a structure's brackets.
pub fn enclose(packed: bool, members: String) -> String {
    if packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }
}

pub fn symbol(name: &str) -> String {
    let is_plain = |(index, byte): (usize, u8)| {
        byte.is_ascii_alphabetic() || b"._".contains(&byte) || index > 0 && byte.is_ascii_digit()
    };
    if name.bytes().enumerate().all(is_plain) { format!("@{name}") } else { format!("@{}", quoted(name)) }
}

/// A name or a string from the module, in quotes that nothing in it can end.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    let mut escaped = String::from('"');
    for &byte in text.as_ref() {
        match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => escaped.push(byte.into()),
            _ => drop(write!(escaped, "\\{byte:02X}")),
        }
    }
    escaped + "\""
}
