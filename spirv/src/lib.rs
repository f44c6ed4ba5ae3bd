//! Translates SPIR-V compute kernels to LLVM IR, as text, for AMD GPUs.
//!
//! [`Module::link`] reads binaries, gives their specialisation constants values and resolves their imports.
//! [`Module::translate`] then makes one LLVM module for one kernel, with only what that kernel reaches. So a
//! feature that AMD's GPUs lack fails the kernels that use it, and no others.
//!
//! `module` is the front end. `lower` turns the instructions that `support` lists into the typed IR of `ir`, which
//! verifies and prints it. The text is valid for LLVM 17 and later, and calls AMD's device libraries.

#![forbid(unsafe_code)]

mod binary;
mod error;
mod ir;
mod lower;
mod module;
mod support;
mod target;

pub use binary::{MAX_MODULE_BYTES, is_spirv};
pub use error::{Error, Result};
pub use ir::origins::PointerArgument;
pub use lower::{ADDRESS_TABLE, GlobalVariables, OFFSET_SUFFIX, Translation};
pub use module::{Kernel, Module, Source, Specialization};
pub use target::{AtomicMemory, Options, Target};
