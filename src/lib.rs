//! A Unified Runtime adapter for AMD GPUs.
//!
//! A call goes one way: [`api`] takes it from C, [`core`] decides what to do in safe Rust, and [`hip`] tells the
//! GPU's library.

mod api;
mod core;
mod error;
mod hip;
#[cfg(test)]
mod layers;
mod loaded;
mod log;
mod observer;
mod rare;
mod settings;
#[cfg(test)]
mod switching_lock;

/// The same random cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
