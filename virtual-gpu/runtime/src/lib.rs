//! A replacement for AMD's HSA runtime (`libhsa-runtime64.so.1`) whose GPUs are interpreted.
//!
//! HIP calls the entry points in `api`. They allocate from `memory`, load code through `loader`, and hand
//! work to the threads in `engine`, which wait on and change `signal`s. Nothing runs before `hsa_init`.
//! Under `urhip run --check`, `check` shows all this to the checks.

// No file uses one that uses it, and a test holds them to that. The comments keep rustfmt from sorting the modules.

// What needs no state of the runtime.
mod agent;
mod clock;
mod schedule;
mod settings;
mod stats;
mod status;
mod warning;

// The parts of the machine, and the `system` that owns them.
mod check;
mod image;
mod loader;
mod memory;
mod signal;
mod system;

// What acts on the system.
mod api;
mod engine;
mod exit;
mod fault;
