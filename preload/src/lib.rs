//! The library that `urhip run` preloads.
//!
//! Every SYCL binary registers its device images with libsycl from a constructor, and unregisters them from a
//! destructor. This stands in front of both functions, passes each call on unchanged, and tells the adapter. It is
//! not the adapter itself, whose exports would hide the loader's functions of the same names.

mod outputs;

use std::ffi::{CStr, c_void};
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Takes the address of a list of images.
type Register = unsafe extern "C" fn(usize);
/// Takes that address, the libsycl function that adds or removes it, and whether it is being added.
type Watcher = unsafe extern "C" fn(usize, Register, bool);

struct Registration {
    images: usize,
    register: Register,
    unregister: Register,
}

struct State {
    registrations: Vec<Registration>,
    watcher: Option<Watcher>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State { registrations: Vec::new(), watcher: None });
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The function that the binary which holds `images` would have called without us.
fn next(name: &CStr, images: usize) -> Option<Register> {
    // SAFETY: these only ask the dynamic linker, and libsycl gives both names this type.
    unsafe {
        let (mut found, mut binary) = (libc::dlsym(libc::RTLD_NEXT, name.as_ptr()), mem::zeroed());
        // A library that was opened with RTLD_LOCAL, as Python's are, has libsycl among its own dependencies alone.
        if found.is_null() && libc::dladdr(images as *const c_void, &mut binary) != 0 {
            let handle = libc::dlopen(binary.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
            if !handle.is_null() {
                found = libc::dlsym(handle, name.as_ptr());
                libc::dlclose(handle);
            }
        }
        mem::transmute::<*mut c_void, Option<Register>>(found)
    }
}

/// # Safety
/// As libsycl's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __sycl_register_lib(images: usize) {
    // The second could not be looked up later, through a library that is being closed.
    let functions = [c"__sycl_register_lib", c"__sycl_unregister_lib"].map(|name| next(name, images));
    let [Some(register), Some(unregister)] = functions else { return };
    // SAFETY: the caller vouches for the images.
    unsafe { register(images) };
    let watcher = {
        let mut state = state();
        state.registrations.push(Registration { images, register, unregister });
        state.watcher
    };
    // SAFETY: the images have just been registered.
    watcher.inspect(|watcher| unsafe { watcher(images, register, true) });
}

/// # Safety
/// As libsycl's function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __sycl_unregister_lib(images: usize) {
    let (Registration { unregister, .. }, watcher) = {
        let mut state = state();
        let Some(index) = state.registrations.iter().rposition(|found| found.images == images) else {
            return;
        };
        (state.registrations.remove(index), state.watcher)
    };
    // SAFETY: the images are still there, and were registered with this libsycl.
    unsafe {
        watcher.inspect(|watcher| watcher(images, unregister, false));
        unregister(images);
    }
}

/// Tells `watcher` of the images that are registered now, and from then on of each change.
///
/// # Safety
/// `watcher` must stay loaded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn urhip_watch_images(watcher: Watcher) {
    // The lock keeps each library from being closed meanwhile. The watcher only takes note, and calls nothing.
    let mut state = state();
    state.watcher = Some(watcher);
    // SAFETY: the images are registered.
    state.registrations.iter().for_each(|found| unsafe { watcher(found.images, found.register, true) });
}
