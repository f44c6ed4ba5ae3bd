//! A replacement for AMD's HSA runtime (`libhsa-runtime64.so.1`) whose GPUs are interpreted.
//!
//! HIP calls the entry points in `api`. They allocate from `memory`, load code through `loader`, and hand
//! work to the threads in `engine`, which wait on and change `signal`s. Nothing runs before `hsa_init`.
//! Under `urhip run --check`, `check` shows all this to the checks.

mod agent;
mod api;
mod check;
mod engine;
mod fault;
mod image;
mod loader;
mod memory;
mod settings;
mod signal;
mod stats;
mod status;
mod system;
