//! Types and their layout in memory.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use spirv::Dim;

use crate::binary::Id;
use crate::error::{Result, malformed};

/// Two types are equal if LLVM would not tell them apart: what a pointer points to, and an image's shape, only guide
/// the lowering.
#[derive(Clone, Debug)]
pub enum Type {
    Void,
    /// So many bits. A boolean has one.
    Int(u32),
    /// So many bits, in IEEE's format.
    Float(u32),
    BFloat,
    Vector(Arc<Type>, u32),
    Array(Arc<Type>, u64),
    Struct(Arc<Struct>),
    /// With the type that it points to, unless it is untyped.
    Pointer(Space, Option<Id>),
    /// The address of the descriptor that HIP made, with or without a sampler.
    Image {
        dimensions: Dim,
        arrayed: bool,
    },
}

#[derive(Debug)]
pub struct Struct {
    /// The same for all structures that LLVM would not tell apart, so that linked modules agree.
    pub number: usize,
    pub members: Vec<Type>,
    pub packed: bool,
    pub size: u64,
    pub alignment: u64,
    pub depth: usize,
}

/// Where a pointer points.
///
/// SPIR-V's pointers all have 64 bits, and the host lays structures out so, but AMD's private and local pointers
/// have 32. These are therefore held as flat pointers, and LLVM infers their address space again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Local,
    Private,
    /// Into a function's private copy of a built-in variable, whichever storage class the module gave it.
    BuiltIn,
    /// What a cooperative matrix is in memory: see `lower/matrices/cells.rs`. The pointee is the matrix's own type.
    Matrix,
    /// AMD's own 32-bit pointers, which no value of the module has.
    NativeLocal,
    NativePrivate,
}

pub const BOOL: Type = Type::Int(1);
pub const I8: Type = Type::Int(8);
pub const I16: Type = Type::Int(16);
pub const I32: Type = Type::Int(32);
pub const I64: Type = Type::Int(64);
pub const F16: Type = Type::Float(16);
pub const F32: Type = Type::Float(32);
pub const F64: Type = Type::Float(64);
pub const FLAT: Type = Space::Generic.pointer();

impl Space {
    pub const fn pointer(self) -> Type {
        Type::Pointer(self, None)
    }

    /// LLVM's number for the address space.
    pub fn number(self) -> u32 {
        match self {
            Self::Generic | Self::Local | Self::Private | Self::BuiltIn | Self::Matrix => 0,
            Self::Global => 1,
            Self::NativeLocal => 3,
            Self::Constant => 4,
            Self::NativePrivate => 5,
        }
    }
}

impl Type {
    /// A vector's component, or else the type itself.
    pub fn scalar(&self) -> &Self {
        if let Self::Vector(component, _) = self { component } else { self }
    }

    /// How many components a vector has. Anything else has one.
    pub fn width(&self) -> u32 {
        if let Self::Vector(_, width) = self { *width } else { 1 }
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Self::Vector(..))
    }

    /// This and the next two hold for vectors too.
    pub fn is_integer(&self) -> bool {
        matches!(self.scalar(), Self::Int(_))
    }

    pub fn is_pointer(&self) -> bool {
        self.space().is_some()
    }

    pub fn is_float(&self) -> bool {
        matches!(self.scalar(), Self::Float(_) | Self::BFloat)
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    pub fn vector(self, width: u32) -> Self {
        Self::Vector(Arc::new(self), width)
    }

    /// The same shape, with other components.
    pub fn with_scalar(&self, scalar: Self) -> Self {
        if let Self::Vector(_, width) = self { scalar.vector(*width) } else { scalar }
    }

    /// The same shape, with integers of the components' size.
    pub fn as_integers(&self) -> Self {
        self.with_scalar(Self::Int(self.bits()))
    }

    /// The bits of a scalar, or of one component.
    pub fn bits(&self) -> u32 {
        match self.scalar() {
            Self::Int(bits) | Self::Float(bits) => *bits,
            Self::BFloat => 16,
            _ => 64,
        }
    }

    pub fn space(&self) -> Option<Space> {
        match self.scalar() {
            Self::Pointer(space, _) => Some(*space),
            Self::Image { .. } => Some(Space::Constant),
            _ => None,
        }
    }

    /// A pointer to the same type in another space.
    pub fn in_space(&self, space: Space) -> Self {
        if let Self::Pointer(_, pointee) = self { Self::Pointer(space, *pointee) } else { self.clone() }
    }

    /// How many members a vector, an array or a structure has.
    pub fn member_count(&self) -> u64 {
        match self {
            Self::Vector(_, width) => (*width).into(),
            Self::Array(_, length) => *length,
            Self::Struct(layout) => layout.members.len() as u64,
            _ => 0,
        }
    }

    pub fn member(&self, index: u64) -> Result<&Self> {
        match self {
            Self::Vector(element, _) | Self::Array(element, _) => Some(&**element),
            Self::Struct(layout) => layout.members.get(index as usize),
            _ => None,
        }
        .ok_or_else(|| malformed!("{self} has no member {index}"))
    }

    /// The distance between two in an array.
    pub fn size(&self) -> u64 {
        match self {
            Self::Void => 0,
            Self::Array(element, length) => element.size().saturating_mul(*length),
            Self::Struct(layout) => layout.size,
            _ => u64::from((self.bits() * self.width()).div_ceil(8)).next_power_of_two(),
        }
    }

    pub fn alignment(&self) -> u64 {
        match self {
            Self::Array(element, _) => element.alignment(),
            Self::Struct(layout) => layout.alignment,
            _ => self.size().max(1),
        }
    }

    /// How deeply arrays and structures are nested in it.
    pub fn depth(&self) -> usize {
        match self {
            Self::Array(element, _) => element.depth() + 1,
            Self::Struct(layout) => layout.depth,
            _ => 0,
        }
    }
}

impl Struct {
    pub fn new(number: usize, members: Vec<Type>, packed: bool) -> Self {
        let alignment = members.iter().map(Type::alignment).max().filter(|_| !packed).unwrap_or(1);
        let end =
            members.iter().fold(0, |end, member| start_of(member, end, packed).saturating_add(member.size()));
        let depth = members.iter().map(Type::depth).max().unwrap_or(0) + 1;
        Self { number, size: align(end, alignment), alignment, depth, members, packed }
    }

    /// Where a member starts.
    pub fn offset(&self, index: usize) -> u64 {
        let end = self.members[..index]
            .iter()
            .fold(0, |end, member| start_of(member, end, self.packed).saturating_add(member.size()));
        start_of(&self.members[index], end, self.packed)
    }
}

/// Where a member goes that follows `end` bytes of others.
fn start_of(member: &Type, end: u64, packed: bool) -> u64 {
    if packed { end } else { align(end, member.alignment()) }
}

fn align(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

/// All that LLVM knows of a type.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Void,
    Int(u32),
    Float(u32),
    BFloat,
    Vector(&'a Type, u32),
    Array(&'a Type, u64),
    Struct(usize),
    Pointer(u32),
}

impl Type {
    fn identity(&self) -> Identity<'_> {
        match self {
            Self::Void => Identity::Void,
            Self::Int(bits) => Identity::Int(*bits),
            Self::Float(bits) => Identity::Float(*bits),
            Self::BFloat => Identity::BFloat,
            Self::Vector(component, width) => Identity::Vector(component, *width),
            Self::Array(element, length) => Identity::Array(element, *length),
            Self::Struct(layout) => Identity::Struct(layout.number),
            Self::Pointer(space, _) => Identity::Pointer(space.number()),
            Self::Image { .. } => Identity::Pointer(Space::Constant.number()),
        }
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}
