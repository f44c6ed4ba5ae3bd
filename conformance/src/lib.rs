//! The harness of the tests that reach the adapter as its users do: through oneAPI's stock loader
//! and libsycl.
//!
//! - [`Run`] starts a program, or the calling test, under `urhip run --virtual`.
//! - [`compile`] builds SYCL sources once and keeps the result.
//! - [`spy`] counts or fails the adapter's HIP calls.
//! - The wrappers of the loader's C calls come from [`urhip_selftest`].
//!
//! `docs/maintainers/testing.md` lists the settings.

pub mod compile;
pub mod paths;
mod process;
pub mod release;
pub mod spy;
mod timers;

pub use process::{Outcome, Run, on_own_gpu, restart_on_virtual_gpu};
pub use timers::StoppedTimers;
pub use urhip_selftest::*;

/// Runs before `main`. The tests launch icpx's code, which NVIDIA's GPUs run too.
#[used]
#[unsafe(link_section = ".init_array")]
static CHOOSE_KERNELS: extern "C" fn() = {
    extern "C" fn choose() {
        use_compiled_kernels(compile::kernel_image);
    }
    choose
};
