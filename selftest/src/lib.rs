//! What `urhip selftest` and the project's tests share. It needs no compiler and no checkout.
//!
//! - [`cases`] are the checks themselves.
//! - [`Gpu`] and the rest of [`ur`] wrap the loader's C calls, and [`Gate`] holds work back.
//! - [`native`] calls the driver directly.

mod bytes;
pub mod cases;
mod gate;
pub mod native;
mod progress;
pub mod ur;
mod usage;

pub use bytes::{assert_bytes, assert_words, noise, random_bytes};
pub use gate::{Gate, eventually, stays};
pub use progress::let_others_run;
pub use ur::*;
pub use ur_sys as sys;
pub use usage::{process_time, resident_mebibytes, share_of_a_core, thread_time};
