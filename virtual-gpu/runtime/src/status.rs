//! HSA's status codes.

use std::ffi::CStr;

pub type Result<T = ()> = std::result::Result<T, Status>;

/// An `hsa_status_t`. Callbacks may return any value, so this is no enum.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(u32);

macro_rules! statuses {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        impl Status {
            $(pub const $name: Self = Self($code);)*

            pub fn text(self) -> Option<&'static CStr> {
                match self {
                    $(Self::$name => Some($text),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    SUCCESS = 0, c"success";
    INVALID_MEMORY_POOL = 40, c"invalid memory pool";
    ERROR = 0x1000, c"the virtual GPU cannot do this";
    INVALID_ARGUMENT = 0x1001, c"invalid argument";
    INVALID_ALLOCATION = 0x1003, c"invalid allocation";
    INVALID_AGENT = 0x1004, c"invalid agent";
    INVALID_SIGNAL = 0x1006, c"invalid signal";
    INVALID_QUEUE = 0x1007, c"invalid queue";
    OUT_OF_RESOURCES = 0x1008, c"out of resources";
    RESOURCE_FREE = 0x100A, c"the resource is still in use";
    NOT_INITIALIZED = 0x100B, c"the runtime is not initialised";
    INCOMPATIBLE_ARGUMENTS = 0x100D, c"the code object is for another architecture";
    INVALID_ISA = 0x100F, c"invalid instruction set";
    INVALID_CODE_OBJECT = 0x1010, c"malformed code object";
    INVALID_EXECUTABLE = 0x1011, c"invalid executable";
    FROZEN_EXECUTABLE = 0x1012, c"the executable is frozen";
    INVALID_SYMBOL_NAME = 0x1013, c"no symbol has this name";
    VARIABLE_ALREADY_DEFINED = 0x1014, c"the variable is already defined";
    VARIABLE_UNDEFINED = 0x1015, c"the code object uses an undefined symbol";
    INVALID_EXECUTABLE_SYMBOL = 0x1019, c"invalid symbol";
    INVALID_CODE_OBJECT_READER = 0x1021, c"invalid code object reader";
    IMAGE_FORMAT_UNSUPPORTED = 0x3000, c"unsupported image format";
    IMAGE_SIZE_UNSUPPORTED = 0x3001, c"unsupported image size";
    IMAGE_PITCH_UNSUPPORTED = 0x3002, c"unsupported image pitch";
}

impl Status {
    pub fn into_result(self) -> Result {
        require(self == Self::SUCCESS, self)
    }
}

/// Fails with `status` unless `condition` holds.
pub fn require(condition: bool, status: Status) -> Result {
    if condition { Ok(()) } else { Err(status) }
}
