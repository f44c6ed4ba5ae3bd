//! The harness of the tests that reach the adapter as its users do: through oneAPI's stock loader
//! and libsycl.
//!
//! - [`Run`] starts a program, or the calling test, under `urhip run --virtual`.
//! - [`compile`] builds SYCL sources once and keeps the result.
//! - [`Gpu`] and the rest of [`ur`] wrap the loader's C calls, and [`Gate`] holds work back.
//! - [`native`] calls the driver directly, and [`spy`] counts or fails the adapter's HIP calls.
//!
//! `docs/maintainers/testing.md` lists the settings.

pub mod compile;
mod gate;
pub mod native;
pub mod paths;
mod process;
mod progress;
pub mod release;
pub mod spy;
mod timers;
pub mod ur;
mod usage;

pub use gate::{Gate, eventually, stays};
pub use process::{Outcome, Run, on_own_gpu, restart_on_virtual_gpu};
pub use timers::StoppedTimers;
pub use ur::*;
pub use ur_sys as sys;
pub use usage::{process_time, resident_mebibytes, share_of_a_core, thread_time};
