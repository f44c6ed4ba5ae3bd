//! Why a module or a kernel was refused.

use spirv::Op;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the SPIR-V is malformed: {0}")]
    Malformed(String),
    #[error("the SPIR-V is past the limit of {limit} {what}")]
    Limit { what: &'static str, limit: usize },
    #[error("it uses {0}, which is not supported on AMD GPUs")]
    Unsupported(String),
    #[error("no module defines {0:?}")]
    Undefined(String),
    #[error("more than one module defines {0:?}")]
    Redefined(String),
    #[error("the program has no kernel named {0:?}")]
    NoSuchKernel(String),
    #[error("cannot translate the kernel {kernel:?}: {cause}")]
    InKernel { kernel: String, cause: Box<Error> },
}

macro_rules! malformed {
    ($($message:tt)+) => { $crate::Error::Malformed(format!($($message)+)) };
}

macro_rules! unsupported {
    ($($feature:tt)+) => { $crate::Error::Unsupported(format!($($feature)+)) };
}

pub(crate) use {malformed, unsupported};

impl Error {
    /// Names an instruction that has no translation, and the extension behind it where users know that better.
    pub(crate) fn instruction(opcode: u32) -> Self {
        let name = Op::from_u32(opcode).map_or_else(|| format!("opcode {opcode}"), |op| format!("Op{op:?}"));
        // Intel's matrix instructions, which the published grammar lacks.
        let is_matrix = matches!(opcode, 6119..=6123 | 6128..=6130 | 6184 | 6193..=6195 | 6410 | 6440 | 6449);
        let feature = match &name {
            name if is_matrix || name.contains("Matrix") => "Intel's matrix extension",
            name if name.contains("Block") => "Intel's block extension",
            name if name.contains("FunctionPointer") => "a function pointer",
            name if name.starts_with("OpAsm") => "inline assembly",
            _ => return unsupported!("the instruction {name}"),
        };
        unsupported!("{feature} ({name})")
    }

    pub(crate) fn esimd() -> Self {
        unsupported!("Intel's explicit SIMD extension (ESIMD)")
    }
}
