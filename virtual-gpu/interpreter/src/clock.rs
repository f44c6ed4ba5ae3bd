//! The counter that kernels read the time from.

use std::sync::LazyLock;
use std::time::Instant;

/// The rate of [`clock`], in hertz.
pub const CLOCK_HZ: u64 = 100_000_000;

/// Ticks since the first call. It serves as both the shader clock and the real-time clock.
pub fn clock() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    (START.elapsed().as_nanos() / u128::from(1_000_000_000 / CLOCK_HZ)) as u64
}
