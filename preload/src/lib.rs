//! The library that `urhip run` preloads.
//!
//! Every SYCL binary registers its device images with libsycl from a constructor. This stands in front of that
//! function, passes each call on unchanged, and tells the adapter. So the adapter sees a library in time even where
//! its own watch cannot: see `src/loaded/watch.rs`. It is not the adapter itself, whose exports would hide the loader's
//! functions of the same names.

mod outputs;

use std::ffi::c_void;
use std::mem;
use std::sync::OnceLock;

/// Takes a list of images.
type Function = unsafe extern "C" fn(*const c_void);

static WATCHER: OnceLock<Function> = OnceLock::new();

/// The function that the binary which holds `images` would have called without us.
fn next(images: *const c_void) -> Option<Function> {
    let name = c"__sycl_register_lib".as_ptr();
    // SAFETY: these only ask the dynamic linker, and libsycl gives the name this type.
    unsafe {
        let (mut found, mut binary) = (libc::dlsym(libc::RTLD_NEXT, name), mem::zeroed());
        // A library that was opened with RTLD_LOCAL, as Python's are, has libsycl among its own dependencies alone.
        if found.is_null() && libc::dladdr(images, &mut binary) != 0 {
            let handle = libc::dlopen(binary.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if !handle.is_null() {
                found = libc::dlsym(handle, name);
                libc::dlclose(handle);
            }
        }
        mem::transmute::<*mut c_void, Option<Function>>(found)
    }
}

/// # Safety
/// As libsycl's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __sycl_register_lib(images: *const c_void) {
    for function in next(images).iter().chain(WATCHER.get()) {
        // SAFETY: the caller vouches for the images.
        unsafe { function(images) };
    }
}

/// Tells `watcher` of each list of images that is registered from now on.
///
/// # Safety
/// `watcher` must stay loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn urhip_watch_libraries(watcher: Function) {
    WATCHER.get_or_init(|| watcher);
}
