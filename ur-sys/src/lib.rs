//! Unified Runtime's C types, constants and signatures, as oneAPI 2025.3 ships them, and the types that later releases add.
//!
//! Nothing is linked: a program that calls the functions brings the loader itself.
#![no_std]
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

/// Gives a C struct that holds pointers its all-zero default.
macro_rules! zeroed_default {
    ($name:ident) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: the struct holds only integers, raw pointers and optional functions.
                unsafe { core::mem::zeroed() }
            }
        }
    };
}

mod functions;
mod newer;
mod types;

pub use functions::*;
pub use newer::*;
pub use types::*;
