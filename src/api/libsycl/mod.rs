//! Makes libsycl use the right image of each library on AMD GPUs, SPIR-V included, which it would not do by itself.
//!
//! [`choice`] decides, from one library's images and the GPUs alone. [`registry`] carries that out when a library
//! is loaded, and undoes it when the library is closed. [`barriers`] cures a library's barriers at the same moment.
//! `docs/maintainers/libsycl.md` has what this assumes of libsycl.

mod barriers;
mod choice;
mod copies;
mod descriptor;
mod registry;

use std::ffi::c_void;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use barriers::is_probe;
pub use copies::COPY_TARGET;
pub use registry::has_offered_spirv;

use super::call::guard;
use super::math;
use crate::core::platform::Platform;
use crate::core::program;
use crate::loaded::{self, Object};
use crate::log::{self, Level};

/// Takes care of all SYCL libraries that are loaded, and of all that will be. libsycl must not be choosing an image.
///
/// The first call is enough wherever [`loaded::watch`] works. Elsewhere a library is seen at the next call.
pub fn adopt_libraries() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    let Ok(platform) = Platform::get() else { return };
    let loads = loaded::generation().loads;
    if LOADS.load(Relaxed) == loads {
        return;
    }
    // There is room for one watcher, and the copy of the adapter that drives NVIDIA must not take it.
    if loaded::has_libsycl()
        && platform.driver.vendor.facts().backend == ur_sys::UR_BACKEND_HIP
        && let Err(cause) = loaded::watch(on_open)
    {
        log::write(
            Level::Warning,
            format_args!(
                "a SYCL library that is opened later may fail with \"No kernel named\": start the program with \
                 `urhip run`. The adapter cannot see libraries being opened, because: {cause}"
            ),
        );
    }
    loaded::objects().iter().for_each(|object| add(object, platform));
    LOADS.store(loads, Relaxed);
}

fn add(object: &Object, platform: &Platform) {
    barriers::bind(object);
    if program::takes_spirv(platform.driver) {
        registry::add(object, platform);
    }
}

extern "C" fn on_open(address: *const c_void) {
    guard("dlopen", || {
        let platform = Platform::get()?;
        if let Some(object) = loaded::owner_of(address.addr()) {
            add(&object, platform);
            math::bind_object(&object);
        }
        Ok(())
    });
}
