//! An interpreter for gfx90a machine code.
//!
//! A [`Program`] holds the decoded code of one loaded code object, and [`run`] executes one
//! [`Dispatch`] of it. A kernel touches only what the
//! caller's [`Memory`] allows, and anything else it tries ends in a [`Fault`].

mod access;
mod decode;
mod fault;
pub mod image;
mod memory;
mod operand;
mod program;
mod scalar;
mod schedule;
mod simd;
mod vector;
mod wave;
mod wave_sync;

pub use decode::{Description, describe};
pub use fault::{Access, Fault, FaultKind};
pub use memory::{LOCAL_APERTURE, Memory, PRIVATE_APERTURE, Region};
pub use program::Program;
pub use schedule::{Dispatch, run};
pub use wave_sync::WaveSync;

/// Work-items in a wave.
pub const WAVE_SIZE: usize = 64;
/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u32 = 1024;
/// The most local memory of a work-group, in bytes.
pub const MAX_LOCAL_BYTES: u32 = 64 * 1024;
/// The most private memory of a work-item, in bytes.
pub const MAX_PRIVATE_BYTES: u32 = 128 * 1024;
/// Waves that one compute unit keeps resident.
pub const WAVES_PER_COMPUTE_UNIT: u32 = 32;
/// The rate of [`clock`], in hertz.
pub const CLOCK_HZ: u64 = 100_000_000;

/// The counter that `s_memrealtime` and `s_memtime` read.
pub fn clock() -> u64 {
    static START: std::sync::LazyLock<std::time::Instant> = std::sync::LazyLock::new(std::time::Instant::now);
    (START.elapsed().as_nanos() / u128::from(1_000_000_000 / CLOCK_HZ)) as u64
}
