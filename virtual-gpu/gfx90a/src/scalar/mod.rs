//! Scalar instructions: arithmetic on one value for the whole wave, and control flow.

mod arithmetic;
mod control;

pub use arithmetic::{sop1, sop2, sopc};
pub use control::{SETREG_IMMEDIATE, sopk, sopp};
