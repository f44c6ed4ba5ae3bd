//! Instructions. They mean what LLVM's of the same names do.

use std::rc::Rc;

use super::types::Type;
use super::{Register, Symbol, Value};

/// A block's place in its function's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub(super) usize);

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// That of the result.
    pub ty: Type,
    pub result: Option<Register>,
    pub opcode: Opcode,
    pub operands: Vec<Value>,
    pub flags: Flags,
    pub location: Option<Rc<Location>>,
}

impl Instruction {
    pub fn new(ty: &Type, opcode: Opcode, operands: Vec<Value>) -> Self {
        Self { ty: ty.clone(), result: None, opcode, operands, flags: Flags::empty(), location: None }
    }

    /// The block that each edge leads to, if this ends a block.
    pub fn successors(&self) -> Option<&[BlockId]> {
        match &self.opcode {
            Opcode::Branch(targets, _) | Opcode::Switch(targets, _) => Some(targets),
            Opcode::Return | Opcode::Unreachable => Some(&[]),
            _ => None,
        }
    }
}

/// Each is given with its operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Opcode {
    /// Left, right.
    Binary(Binary),
    /// A float.
    Negate,
    /// Left, right.
    Compare(Predicate),
    /// The condition, the value if it holds, the value if not.
    Select,
    Cast(Cast),
    /// A vector, an index.
    ExtractElement,
    /// A vector, a component, an index.
    InsertElement,
    /// An array or a structure.
    ExtractValue(u32),
    /// An array or a structure, a member.
    InsertValue(u32),
    /// A stack slot of this type and alignment. All stand at the start of the function: any other would make the
    /// stack dynamic.
    Alloca(Type, u64),
    /// A pointer, indices.
    ElementPointer {
        pointee: Type,
        in_bounds: bool,
    },
    /// A pointer.
    Load(Access),
    /// A pointer, a value.
    Store(Access),
    /// A target, a source, a 64-bit count of bytes.
    Copy {
        alignments: [u64; 2],
        volatile: bool,
    },
    /// A pointer, a value. With `on_device_memory`, LLVM may take an instruction that does not cross PCIe.
    ReadModifyWrite {
        operation: AtomicOperation,
        atomic: Atomic,
        on_device_memory: bool,
    },
    /// A pointer, the expected value, the desired one. It gives the value that it found.
    CompareExchange {
        atomic: Atomic,
        on_failure: Ordering,
    },
    Fence(Atomic),
    /// A function of the module, with its arguments.
    Call(Symbol),
    /// A function of [`super::library`], by its name without the types, with its arguments.
    CallLibrary(Symbol),
    /// The value for the edge from each of these blocks.
    Phi(Vec<BlockId>),
    /// One target and no operand, or two and a condition.
    Branch(Vec<BlockId>, Option<LoopHint>),
    /// A selector, and a constant for each target after the first, which is the default.
    Switch(Vec<BlockId>, Option<LoopHint>),
    /// The result, if there is one.
    Return,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
}

impl Binary {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv)
    }

    pub fn can_wrap(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Shl)
    }
}

/// Those of integers and pointers, and then those of floats, which are ordered or unordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Predicate {
    Eq,
    Ne,
    Ugt,
    Uge,
    Ult,
    Ule,
    Sgt,
    Sge,
    Slt,
    Sle,
    FOeq,
    FOne,
    FOgt,
    FOge,
    FOlt,
    FOle,
    FOrd,
    FUeq,
    FUne,
    FUgt,
    FUge,
    FUlt,
    FUle,
    FUno,
}

impl Predicate {
    pub fn is_float(self) -> bool {
        self >= Self::FOeq
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    UiToFp,
    SiToFp,
    PtrToInt,
    IntToPtr,
    Bitcast,
    AddrSpace,
}

bitflags::bitflags! {
    /// What an instruction may assume, and the freedom that it has.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u16 {
        const NO_UNSIGNED_WRAP = 1;
        const NO_SIGNED_WRAP = 1 << 1;
        const REASSOCIATE = 1 << 2;
        const NO_NAN = 1 << 3;
        const NO_INFINITY = 1 << 4;
        const NO_SIGNED_ZERO = 1 << 5;
        const RECIPROCAL = 1 << 6;
        const CONTRACT = 1 << 7;
        const APPROXIMATE = 1 << 8;
        /// A quotient may be 2.5 ulps off, as OpenCL allows, and no more anywhere in the range.
        const OPENCL_ACCURACY = 1 << 9;
    }
}

impl Flags {
    pub const NO_WRAP: Self = Self::NO_UNSIGNED_WRAP.union(Self::NO_SIGNED_WRAP);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub alignment: u64,
    pub volatile: bool,
    pub non_temporal: bool,
    /// The memory does not change while the kernel runs.
    pub invariant: bool,
    pub atomic: Option<Atomic>,
}

impl Access {
    pub fn aligned(alignment: u64) -> Self {
        Self { alignment, volatile: false, non_temporal: false, invariant: false, atomic: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    pub scope: SyncScope,
    pub ordering: Ordering,
}

/// From the narrowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SyncScope {
    WorkItem,
    Wave,
    WorkGroup,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl Ordering {
    /// The part that a load can have.
    pub fn for_load(self) -> Self {
        match self {
            Self::Release => Self::Relaxed,
            Self::AcquireRelease => Self::Acquire,
            other => other,
        }
    }

    /// The part that a store can have.
    pub fn for_store(self) -> Self {
        match self {
            Self::Acquire => Self::Relaxed,
            Self::AcquireRelease => Self::Release,
            other => other,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOperation {
    Xchg,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    UMin,
    UMax,
    FAdd,
    FMin,
    FMax,
}

impl AtomicOperation {
    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FMin | Self::FMax)
    }
}

/// It stands on each branch back to a loop's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopHint {
    pub header: BlockId,
    pub unroll: Unroll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    Never,
    Always,
    By(u32),
}

/// A place in the source.
#[derive(Debug, PartialEq)]
pub struct Location {
    pub file: Rc<str>,
    pub line: u32,
    pub column: u16,
    /// The call that this place was inlined for.
    pub call: Option<Rc<Location>>,
}
