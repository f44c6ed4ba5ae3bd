//! The adapter's promises, checked through the stock loader and libsycl.
//!
//! The tests share one process on two virtual GPUs, and take turns. Those in a module named
//! `on_virtual_gpu` need its counts, its HIP or its second GPU; the rest also run on hardware.

mod allocation;
mod bad_arguments;
mod bad_ranges;
mod barriers;
mod batching;
mod buffers;
mod callbacks;
mod coalescing;
mod commands;
mod copies;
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
mod low_power;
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

    pub const BOTH_ORDERS: [ur_queue_flags_t; 2] = [IN_ORDER, OUT_OF_ORDER];

    pub fn random_bytes(random: &mut fastrand::Rng, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        random.fill(&mut bytes);
        bytes
    }

    /// Bytes in which a shifted or missing piece shows.
    pub fn noise(size: usize) -> Vec<u8> {
        random_bytes(&mut fastrand::Rng::with_seed(size as u64), size)
    }

    /// Compares long runs of bytes, and names the first difference.
    #[track_caller]
    pub fn assert_bytes(actual: &[u8], expected: &[u8], case: impl std::fmt::Debug) {
        assert_eq!(actual.len(), expected.len(), "{case:?}");
        if let Some(at) = actual.iter().zip(expected).position(|(left, right)| left != right) {
            panic!("byte {at} of {} is {}, not {}: {case:?}", actual.len(), actual[at], expected[at]);
        }
    }
}
