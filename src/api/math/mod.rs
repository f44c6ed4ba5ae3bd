//! Binds a program's calls of oneMKL's interface to [`urhip_math`], and takes the jobs that come back through libsycl.
//!
//! Only the program's own imports are changed. Intel's libraries stay as they are, and so do their calls of each other.

mod process;
mod stream;

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use ur_sys::UR_BACKEND_HIP;
use urhip_math::{Job, OneMkl, Release};

use self::process::ThisProcess;
use self::stream::QueueStream;
use crate::core::operation::{LibraryCall, Operation};
use crate::core::platform::{Adapter, Platform};
use crate::error::{Result, error};
use crate::hip::{self, Address};
use crate::loaded::{self, Object, ObjectId, Pinned};
use crate::log::{self, Level};
use crate::settings;

/// Binds the imports of all that has been loaded since the last call. It may wait for the dynamic linker.
#[inline]
pub fn bind_imports() {
    static LOADS: AtomicU64 = AtomicU64::new(0);
    let loads = loaded::generation().loads;
    if LOADS.load(Ordering::Acquire) != loads {
        bind_new_objects();
        LOADS.store(loads, Ordering::Release);
    }
}

#[cold]
fn bind_new_objects() {
    loaded::objects().iter().for_each(|object| bind_object(object));
}

/// Binds one object's imports, unless that has been done. It may wait for the dynamic linker.
pub fn bind_object(object: &Object) {
    static BOUND: Mutex<Vec<ObjectId>> = Mutex::new(Vec::new());
    let calls_onemkl = !object.is_onemkl() && object.needed.iter().any(|name| Release::of(name).is_some());
    let is_served = || settings::get().serves_math && Adapter::get().vendor.facts().backend == UR_BACKEND_HIP;
    // Two threads may bind the same object, so that neither goes on before it is bound.
    if calls_onemkl && is_served() && !BOUND.lock().contains(&object.id) {
        bind(object, &loaded::objects());
        let (objects, mut bound) = (loaded::objects(), BOUND.lock());
        bound.retain(|id| objects.iter().any(|object| object.id == *id));
        bound.push(object.id);
    }
}

fn bind(importer: &Object, objects: &[Arc<Object>]) {
    let Some(importer) = Pinned::new(importer) else { return };
    let is_needed = |object: &&Arc<Object>| importer.object.needed.iter().any(|name| name == object.name());
    let libraries =
        Vec::from_iter(objects.iter().filter(is_needed).filter_map(|object| open(object, objects)));
    let mut count = 0;
    for import in importer.object.imports(urhip_math::may_replace) {
        let Some(replacement) = libraries.iter().find_map(|library| library.replacement(&import.name)) else {
            continue;
        };
        // SAFETY: the replacement has the import's type and contract, and the adapter is never unloaded.
        match unsafe { importer.rebind(&import, replacement) } {
            Ok(()) => count += 1,
            Err(cause) => log::write(Level::Warning, format_args!("cannot bind {:?}: {cause}", import.name)),
        }
    }
    log::write(Level::Info, format_args!("bound {count} imports of oneMKL in {:?}", importer.object.name()));
}

/// The library, if it is one of a known oneMKL's SYCL libraries. That oneMKL then stays loaded.
fn open(library: &Object, objects: &[Arc<Object>]) -> Option<&'static OneMkl> {
    static OPENED: Mutex<BTreeMap<std::path::PathBuf, &'static OneMkl>> = Mutex::new(BTreeMap::new());
    let release = Release::of(library.name())?;
    if let Some(known) = OPENED.lock().get(&library.path) {
        return Some(known);
    }
    // Its parts use each other's symbols without linking each other.
    objects
        .iter()
        .filter(|part| part.is_onemkl())
        .filter_map(|part| Pinned::new(part))
        .for_each(Pinned::keep_for_good);
    let process = ThisProcess::get(Platform::get().ok()?.driver);
    let opened = &*Box::leak(Box::new(OneMkl::new(release, Box::new(Pinned::new(library)?), process)?));
    Some(OPENED.lock().entry(library.path.clone()).or_insert(opened))
}

/// Whether a copy to this address is a job in disguise.
#[inline]
pub fn is_marker(address: Address) -> bool {
    address == urhip_math::marker()
}

/// What a copy to the marker from this address stands for.
#[cold]
pub fn take_job(number: Address) -> Result<Operation> {
    let unknown = || error!(UR_RESULT_ERROR_INVALID_VALUE, "this call of oneMKL has already run");
    Ok(Operation::Library(Job::take(number).ok_or_else(unknown)?))
}

impl LibraryCall for Job {
    fn name(&self) -> &'static CStr {
        self.name()
    }

    fn issue(&self, stream: &hip::Stream) -> Result {
        self.run(&QueueStream::new(stream)?).map_err(stream::error_of)
    }
}
