//! The types of the numbers in arrays.

use half::{bf16, f16};

/// A number of any type: its real and imaginary parts.
pub type Number = [f64; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    Int8,
    Int32,
    Half,
    Bfloat16,
    Float,
    Double,
    ComplexFloat,
    ComplexDouble,
}

use Element::*;

impl Element {
    pub fn bytes(self) -> usize {
        match self {
            Int8 => 1,
            Half | Bfloat16 => 2,
            Int32 | Float => 4,
            Double | ComplexFloat => 8,
            ComplexDouble => 16,
        }
    }

    pub fn is_complex(self) -> bool {
        self.real() != self
    }

    /// The type of its real part.
    pub fn real(self) -> Self {
        match self {
            ComplexFloat => Float,
            ComplexDouble => Double,
            real => real,
        }
    }

    /// The letter that starts the names of BLAS's and LAPACK's routines for this type, if they have it.
    pub fn letter(self) -> Option<&'static str> {
        match self {
            Float => Some("s"),
            Double => Some("d"),
            ComplexFloat => Some("c"),
            ComplexDouble => Some("z"),
            _ => None,
        }
    }

    /// The number that `bytes` start with.
    pub fn read(self, bytes: &[u8]) -> Number {
        fn first<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes.first_chunk().copied().unwrap_or([0; N])
        }
        let part = |bytes| match self.real() {
            Int8 => i8::from_ne_bytes(first(bytes)).into(),
            Int32 => i32::from_ne_bytes(first(bytes)).into(),
            Half => f16::from_ne_bytes(first(bytes)).into(),
            Bfloat16 => bf16::from_ne_bytes(first(bytes)).into(),
            Float => f32::from_ne_bytes(first(bytes)).into(),
            _ => f64::from_ne_bytes(first(bytes)),
        };
        [part(bytes), if self.is_complex() { part(&bytes[self.real().bytes()..]) } else { 0.0 }]
    }

    /// Stores the nearest number of this type at the start of `bytes`.
    pub fn write(self, number: Number, bytes: &mut [u8]) {
        for (bytes, part) in bytes[..self.bytes()].chunks_mut(self.real().bytes()).zip(number) {
            match self.real() {
                Int8 => bytes.copy_from_slice(&(part.round_ties_even() as i8).to_ne_bytes()),
                Int32 => bytes.copy_from_slice(&(part.round_ties_even() as i32).to_ne_bytes()),
                Half => bytes.copy_from_slice(&f16::from_f64(part).to_ne_bytes()),
                Bfloat16 => bytes.copy_from_slice(&bf16::from_f64(part).to_ne_bytes()),
                Float => bytes.copy_from_slice(&(part as f32).to_ne_bytes()),
                _ => bytes.copy_from_slice(&part.to_ne_bytes()),
            }
        }
    }
}

/// The bytes of one number, aligned for any type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(align(16))]
pub struct Value(pub [u8; 16]);

impl Value {
    pub fn new(element: Element, number: Number) -> Self {
        let mut value = Self::default();
        element.write(number, &mut value.0);
        value
    }

    pub fn address(&self) -> usize {
        self.0.as_ptr().expose_provenance()
    }
}
