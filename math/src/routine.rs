//! The terms in which a BLAS or LAPACK routine is described, and one call of it.
//!
//! oneMKL, Fortran and ROCm all list a routine's parameters in the same order. So one list gives the C++ signatures
//! to bind, the checks of the arguments, the memory that a call reads and writes, and the calls that compute it.

use std::hash::{Hash, Hasher};

use crate::element::{Element, Value};

pub struct Routine {
    /// Without the letter of its type. Where the complex routine is named otherwise, that name comes second.
    pub names: &'static [&'static str],
    pub parameters: &'static [Parameter],
    pub family: Family,
    /// Names a parameter that does not fit the others, and says why.
    pub objection: fn(&Call) -> Option<(&'static str, &'static str)>,
}

pub enum Family {
    /// Has a row-major form, which `transpose` turns into the column-major call on the same memory.
    Blas { transpose: fn(&mut Call) },
    Lapack {
        /// Whether the numbers can make it fail, as a singular matrix does. The call must then wait, to throw.
        can_fail: bool,
        /// What Fortran's routine takes between the parameters and `info`.
        workspaces: &'static [Workspace],
        /// What rocSOLVER's routine takes between the parameters and `info`.
        rocsolver: &'static [Extra],
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Workspace {
    /// Elements of the routine's type, and their count, which the routine tells when asked.
    Elements,
    /// The same of real numbers, which only the complex routine has.
    Reals,
    Integers,
    /// Five real numbers for each singular value, with no count. Only the complex routine has them.
    SvdReals,
}

pub enum Extra {
    /// Room for the off-diagonal of a matrix of the call's size.
    OffDiagonal,
    Constant(usize),
}

pub enum Parameter {
    Flag(Flag),
    Size(Size),
    Scalar(Scalar),
    Array(Array),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Size {
    M,
    N,
    K,
    Nrhs,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Alpha,
    Beta,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flag {
    Trans,
    TransB,
    Side,
    Uplo,
    Diag,
    Jobz,
    JobU,
    JobVt,
}

impl Flag {
    /// Each value as Fortran's letter, oneMKL's number and ROCm's number.
    pub fn values(self) -> &'static [(u8, u8, u8)] {
        match self {
            Self::Trans | Self::TransB => &[(b'N', 0, 111), (b'T', 1, 112), (b'C', 3, 113)],
            Self::Side => &[(b'L', 0, 141), (b'R', 1, 142)],
            Self::Uplo => &[(b'U', 0, 121), (b'L', 1, 122)],
            Self::Diag => &[(b'N', 0, 131), (b'U', 1, 132)],
            Self::Jobz => &[(b'N', 0, 213), (b'V', 1, 211)],
            Self::JobU | Self::JobVt => &[(b'N', 0, 194), (b'A', 1, 191), (b'O', 2, 193), (b'S', 3, 192)],
        }
    }
}

pub struct Array {
    pub name: &'static str,
    pub kind: Kind,
    pub access: Access,
    /// Rows and columns. All but a matrix have one column.
    pub shape: fn(&Call) -> [i64; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Followed by its leading dimension.
    Matrix,
    /// A matrix of which only the half that `uplo` names is used.
    Triangle,
    /// Followed by its increment.
    Vector,
    /// Adjacent elements.
    List,
    /// Adjacent real numbers.
    Reals,
    /// Adjacent 64-bit integers.
    Pivots,
}

impl Kind {
    /// Whether a leading dimension or an increment follows the pointer.
    pub fn has_step(self) -> bool {
        matches!(self, Self::Matrix | Self::Triangle | Self::Vector)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
    Update,
    /// Written, and also read unless beta is zero.
    Accumulate,
}

impl Parameter {
    pub fn name(&self) -> String {
        match self {
            Self::Flag(flag) => format!("{flag:?}").to_lowercase(),
            Self::Size(size) => format!("{size:?}").to_lowercase(),
            Self::Scalar(scalar) => format!("{scalar:?}").to_lowercase(),
            Self::Array(array) => array.name.into(),
        }
    }
}

impl Routine {
    /// In the order of [`Call::arrays`].
    pub fn arrays(&self) -> impl Iterator<Item = &Array> {
        self.parameters.iter().filter_map(|parameter| match parameter {
            Parameter::Array(array) => Some(array),
            _ => None,
        })
    }

    pub fn name(&self, element: Element) -> &'static str {
        self.names[if element.is_complex() { self.names.len() - 1 } else { 0 }]
    }

    pub fn can_fail(&self) -> bool {
        matches!(self.family, Family::Lapack { can_fail: true, .. })
    }

    pub fn has_array_of(&self, kind: Kind) -> bool {
        self.arrays().any(|array| array.kind == kind)
    }

    pub fn is_blas(&self) -> bool {
        matches!(self.family, Family::Blas { .. })
    }
}

impl PartialEq for Routine {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Routine {}

impl Hash for Routine {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.names.hash(state);
    }
}

/// The types of one overload. They differ only in mixed products, and where a real number scales complex ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types {
    /// Of the arrays that are only read.
    pub input: Element,
    pub output: Element,
    pub scalar: Element,
}

impl Types {
    /// The letters that start the routine's name in Fortran and in ROCm.
    pub fn prefix(self) -> Option<String> {
        let letter = self.output.letter().filter(|_| self.input == self.output)?;
        Some([letter, if self.scalar == self.output { "" } else { self.scalar.letter()? }].concat())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factor {
    Value(Value),
    /// It is read when the call runs.
    At(usize),
}

impl Factor {
    pub fn address(&self) -> usize {
        match self {
            Self::Value(value) => value.address(),
            Self::At(address) => *address,
        }
    }
}

/// Where an array is. The counts are of elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Placement {
    pub address: usize,
    /// The leading dimension or the increment.
    pub step: i64,
    /// From one problem of a batch to the next.
    pub stride: i64,
}

/// A routine with its arguments, for one problem or for a batch of the same shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Call {
    pub routine: &'static Routine,
    pub types: Types,
    /// Fortran's letters, by [`Flag`].
    pub flags: [u8; 8],
    /// By [`Size`].
    pub sizes: [i64; 4],
    /// By [`Scalar`].
    pub factors: [Factor; 2],
    pub arrays: [Placement; 4],
    pub batch: i64,
    /// Each array's address is that of a list of pointers, with one for each problem.
    pub is_indirect: bool,
}

impl Call {
    pub fn new(routine: &'static Routine, types: Types) -> Self {
        let (flags, sizes, arrays) = Default::default();
        let factors = [Factor::Value(Value::default()); 2];
        Self { routine, types, flags, sizes, factors, arrays, batch: 1, is_indirect: false }
    }

    pub fn flag(&self, flag: Flag) -> u8 {
        self.flags[flag as usize]
    }

    pub fn size(&self, size: Size) -> i64 {
        self.sizes[size as usize]
    }

    /// Whether the scalar is known to be zero.
    pub fn is_zero(&self, scalar: Scalar) -> bool {
        matches!(self.factors[scalar as usize], Factor::Value(value) if self.types.scalar.read(&value.0) == [0.0; 2])
    }

    pub fn element_bytes(&self, array: &Array) -> usize {
        match (array.kind, array.access) {
            (Kind::Pivots, _) => size_of::<i64>(),
            (Kind::Reals, _) => self.types.output.real().bytes(),
            (_, Access::Read) => self.types.input.bytes(),
            _ => self.types.output.bytes(),
        }
    }

    pub fn placed_arrays(&self) -> impl Iterator<Item = (&'static Array, Placement)> + use<> {
        self.routine.arrays().zip(self.arrays)
    }

    /// Whether it writes nothing.
    pub fn is_empty(&self) -> bool {
        let is_written = |array: &Array| array.access != Access::Read && !(array.shape)(self).contains(&0);
        self.batch == 0 || !self.routine.arrays().any(is_written)
    }

    /// One problem of a strided batch.
    pub fn problem(&self, index: i64) -> Self {
        let mut one = Self { batch: 1, ..*self };
        for (array, placement) in self.routine.arrays().zip(&mut one.arrays) {
            let offset = index.wrapping_mul(placement.stride).wrapping_mul(self.element_bytes(array) as i64);
            placement.address = placement.address.wrapping_add_signed(offset as isize);
        }
        one
    }
}
