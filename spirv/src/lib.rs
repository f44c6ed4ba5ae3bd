//! Translates SPIR-V compute kernels to LLVM IR, as text, for AMD GPUs.
//!
//! [`Module::link`] reads binaries, gives their specialisation constants values and resolves their imports.
//! [`Module::translate`] then makes one LLVM module for one kernel, with only what that kernel reaches. So a
//! feature that AMD's GPUs lack fails the kernels that use it, and no others.
//!
//! The IR is valid for LLVM 17 and later, and calls AMD's device libraries, `ocml` and `ockl`.

#![forbid(unsafe_code)]

mod binary;
mod error;
mod llvm;
mod lower;
mod module;
mod runtime;
mod target;

pub use binary::{MAX_MODULE_BYTES, is_spirv};
pub use error::{Error, Result};
pub use lower::{ADDRESS_TABLE, GlobalVariables, OFFSET_SUFFIX, Translation};
pub use module::{Kernel, Module, Source, Specialization};
pub use target::{Options, Target};
