//! The adapter's promises, checked through the stock loader and libsycl.
//!
//! The tests share one process on two virtual GPUs, and take turns. Those in a module named
//! `on_virtual_gpu` need its counts, its HIP or its second GPU; the rest also run on hardware.

mod allocation;
mod bad_arguments;
mod bad_ranges;
mod batching;
mod buffers;
mod callbacks;
mod coalescing;
mod commands;
mod devices;
mod faults;
mod fills;
mod graphs;
mod icpx_defects;
mod images;
mod interop;
mod kernels;
mod launch_path;
mod lifetimes;
mod messages;
mod native_waits;
mod other_machines;
mod packets;
mod prefetch;
mod profiling;
mod queues;
mod reclaiming;
mod scaling;
mod several_gpus;
mod shared;
mod soak;
mod steps;

mod sycl;
mod threads;
mod timeline;
mod wait_lists;

/// Runs before the test harness's `main`.
#[used]
#[unsafe(link_section = ".init_array")]
static RESTART: extern "C" fn() = {
    extern "C" fn restart() {
        urhip_conformance::restart_on_virtual_gpu();
    }
    restart
};

/// What nearly every test file needs.
mod prelude {
    pub use std::ptr::{null, null_mut};

    pub use urhip_conformance::sys::*;
    pub use urhip_conformance::*;
}
