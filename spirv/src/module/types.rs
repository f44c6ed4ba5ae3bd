//! Types. Each prints as LLVM writes it.

use std::fmt;
use std::sync::Arc;

use spirv::{Dim, StorageClass};

use crate::binary::Id;
use crate::error::{Result, malformed, unsupported};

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
    pub fn of_class(class: u32) -> Result<Self> {
        const DEVICE_ONLY: u32 = 5936;
        const HOST_ONLY: u32 = 5937;
        Ok(match StorageClass::from_u32(class) {
            Some(StorageClass::Generic) => Self::Generic,
            Some(StorageClass::CrossWorkgroup) => Self::Global,
            Some(StorageClass::UniformConstant) => Self::Constant,
            Some(StorageClass::Workgroup) => Self::Local,
            Some(StorageClass::Function) => Self::Private,
            Some(StorageClass::Input) => Self::BuiltIn,
            Some(StorageClass::CodeSectionINTEL) => return Err(unsupported!("a function pointer")),
            _ if class == DEVICE_ONLY || class == HOST_ONLY => Self::Global,
            Some(other) => return Err(unsupported!("the storage class {other:?}")),
            None => return Err(unsupported!("the storage class {class}")),
        })
    }

    pub const fn pointer(self) -> Type {
        Type::Pointer(self, None)
    }

    /// LLVM's number for the address space.
    pub fn number(self) -> u32 {
        match self {
            Self::Generic | Self::Local | Self::Private | Self::BuiltIn => 0,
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

    /// How it is written in the name of an overloaded function, such as `v4f32`.
    pub fn suffix(&self) -> String {
        match self {
            Self::Float(bits) => format!("f{bits}"),
            Self::BFloat => "bf16".into(),
            Self::Vector(component, width) => format!("v{width}{}", component.suffix()),
            Self::Pointer(space, _) => format!("p{}", space.number()),
            _ => format!("i{}", self.bits()),
        }
    }
}

impl Struct {
    pub fn new(number: usize, members: Vec<Type>, packed: bool) -> Self {
        let alignment_of = |member: &Type| if packed { 1 } else { member.alignment() };
        let align = |size: u64, to| size.checked_next_multiple_of(to).unwrap_or(u64::MAX);
        let alignment = members.iter().map(alignment_of).max().unwrap_or(1);
        let end = members
            .iter()
            .fold(0, |end, member| align(end, alignment_of(member)).saturating_add(member.size()));
        let depth = members.iter().map(Type::depth).max().unwrap_or(0) + 1;
        Self { number, size: align(end, alignment), alignment, depth, members, packed }
    }

    /// A list of members, or of their values, between this structure's brackets.
    pub fn enclose(packed: bool, members: impl fmt::Display) -> String {
        if packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }
    }
}

impl fmt::Display for Type {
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
