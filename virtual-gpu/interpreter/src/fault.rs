//! Why a dispatch stopped early.

use std::fmt;

/// The direction of a memory access. An atomic counts as a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// What went wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// An access that no [`Region`](crate::Region) allows.
    BadAddress { address: u64, size: u32, access: Access },
    /// A write past the `limit` bytes of the work-group's local memory. A read there gives zero.
    BadLocalAddress { offset: u32, size: u32, access: Access, limit: u32 },
    /// An access past the `limit` bytes of the work-item's private memory.
    BadPrivateAddress { offset: u32, size: u32, access: Access, limit: u32 },
    /// An atomic whose address is not a multiple of its size.
    MisalignedAtomic { address: u64, size: u32 },
    /// An instruction that the target does not have, or that the interpreter lacks.
    UnknownInstruction { name: String, encoding: Vec<u32> },
    /// A jump out of the program.
    BadJump { target: u64 },
    /// `s_trap`, which `abort` and a failed `assert` end in.
    Trap { code: u16 },
    /// A dispatch or kernel descriptor that hardware would reject.
    InvalidDispatch(String),
    /// [`Memory::cancelled`](crate::Memory::cancelled) asked for the stop.
    Cancelled,
}

/// What stopped a dispatch, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// The address of the instruction.
    pub pc: u64,
    /// The work-group's id.
    pub group: [u32; 3],
    /// The work-item's id in its work-group.
    pub item: [u32; 3],
}

/// A fault, and the lane that caused it.
pub(crate) struct LaneFault {
    pub kind: FaultKind,
    /// `None` blames the whole wave.
    pub lane: Option<usize>,
}

pub(crate) type Outcome<T = ()> = Result<T, Box<LaneFault>>;

impl FaultKind {
    #[cold]
    pub(crate) fn in_lane(self, lane: usize) -> Box<LaneFault> {
        Box::new(LaneFault { kind: self, lane: Some(lane) })
    }

    #[cold]
    pub(crate) fn in_wave(self) -> Box<LaneFault> {
        Box::new(LaneFault { kind: self, lane: None })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Write => "write",
        })
    }
}

impl fmt::Display for FaultKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadAddress { address, size, access } => {
                write!(f, "invalid {access} of {size} bytes at {address:#x}")
            }
            Self::BadLocalAddress { offset, size, access, limit } => write!(
                f,
                "invalid {access} of {size} bytes at offset {offset} of local memory, which has {limit} bytes"
            ),
            Self::BadPrivateAddress { offset, size, access, limit } => write!(
                f,
                "invalid {access} of {size} bytes at offset {offset} of private memory, which has {limit} bytes"
            ),
            Self::MisalignedAtomic { address, size } => {
                write!(f, "misaligned atomic of {size} bytes at {address:#x}")
            }
            Self::UnknownInstruction { name, encoding } => {
                write!(f, "unknown instruction {name}, encoded as")?;
                encoding.iter().try_for_each(|word| write!(f, " {word:08x}"))
            }
            Self::BadJump { target } => write!(f, "jump to {target:#x}, outside the program's code"),
            Self::Trap { code } => write!(f, "trap {code}"),
            Self::InvalidDispatch(reason) => write!(f, "invalid dispatch: {reason}"),
            Self::Cancelled => f.write_str("cancelled"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, pc, group, item } = self;
        write!(f, "{kind} (pc {pc:#x}, work-group {group:?}, work-item {item:?})")
    }
}

impl std::error::Error for Fault {}
