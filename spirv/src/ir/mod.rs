//! The typed IR between lowering and text. It is the part of LLVM's IR that kernels need, as data.
//!
//! `builder` makes functions, `verify` checks a module against the rules of types and dominance and against the
//! signatures in `library`, and `print` is the only place that knows LLVM's syntax. `origins` follows pointers.

mod builder;
mod global_pointers;
mod graph;
mod instruction;
pub mod library;
pub mod origins;
mod print;
pub mod types;
mod value;
mod verify;

use std::rc::Rc;

pub use builder::{FunctionBuilder, Phi};
pub use instruction::*;
use types::{Space, Type};
pub use value::{Operand, Register, Value};

/// The name of a function or a global variable.
pub type Symbol = Rc<str>;

/// One kernel with all that it reaches, or else a program's global variables.
pub struct Module {
    pub processor: String,
    pub wave_size: u32,
    /// Treats single-precision denormals as zero.
    pub flushes_denormals: bool,
    /// Lets LLVM use the hardware's float atomics in every function, for an LLVM that cannot be told one by one.
    pub allows_float_atomics: bool,
    /// Has line tables.
    pub has_lines: bool,
    pub globals: Vec<Global>,
    pub functions: Vec<Function>,
}

pub struct Global {
    pub name: Symbol,
    pub space: Space,
    pub linkage: Linkage,
    /// Its type and first value.
    pub value: Value,
    pub alignment: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    /// It belongs to this module, and is constant unless it is in local memory.
    Internal,
    /// A constant that the device libraries read.
    LibrarySetting,
    /// The host finds it by name, and may write it.
    Exported,
    /// The launch gives it its size.
    Dynamic,
}

pub struct Function {
    pub name: Symbol,
    /// What a debugger calls it.
    pub source_name: String,
    pub kind: FunctionKind,
    pub result: Type,
    pub parameters: Vec<Parameter>,
    /// The first is the entry. Each ends with its only terminator.
    pub blocks: Vec<Vec<Instruction>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    Kernel(GroupSize),
    Plain,
    AlwaysInline,
    NeverInline,
}

/// The work-groups that a kernel can be launched in. LLVM shares the registers out by the largest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GroupSize {
    AtMost(u32),
    Exactly([u32; 3]),
}

pub struct Parameter {
    pub value: Value,
    pub passing: Passing,
}

#[derive(Clone)]
pub enum Passing {
    Plain,
    /// A pointer to memory that the function reaches in no other way.
    NoAlias,
    /// A kernel's argument of this type and alignment, which the parameter points to.
    ByReference(Type, u64),
}

impl Function {
    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flatten()
    }
}

impl Module {
    /// Whether it calls an intrinsic or a library function whose name passes the test.
    pub fn calls_library(&self, test: impl Fn(&str) -> bool) -> bool {
        let mut instructions = self.functions.iter().flat_map(Function::instructions);
        instructions.any(|instruction| matches!(&instruction.opcode, Opcode::CallLibrary(name) if test(name)))
    }
}
