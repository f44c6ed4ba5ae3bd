//! Offers a program's SPIR-V images to AMD GPUs, which libsycl would not do by itself.
//!
//! For each image we register a second descriptor: see [`copies`]. Under `urhip run`, a preloaded library tells us
//! of the originals as they come and go. Without it we search the loaded objects for them, at the calls that a
//! library makes before its first kernel, and keep those objects loaded.

mod copies;
mod descriptor;

use std::collections::{HashMap, HashSet};
use std::ffi::CString;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Once};

pub use copies::COPY_TARGET;
use libloading::os::unix::Library;
use parking_lot::{Mutex, RwLock};

use self::copies::Copies;
use self::descriptor::{Image, ImageList};
use super::call::guard;
use crate::core::platform::{Adapter, Platform};
use crate::core::program;
use crate::hip::CodeObject;
use crate::loaded::{self, Libsycl, Object, Pinned};
use crate::log::{self, Level};

/// `__sycl_register_lib` or `__sycl_unregister_lib`.
type Register = unsafe extern "C" fn(usize);

/// What the choice among images needs to know. libsycl asks for that while it holds the lock that registering takes,
/// so this has a lock of its own.
#[derive(Default)]
pub struct Summary {
    /// Some binary has SPIR-V.
    pub has_spirv: bool,
    /// Some of it has been offered.
    pub has_copies: bool,
    /// libsycl reaches a global of `device_image_scope` through the original image alone.
    pub has_scoped_globals: bool,
    /// Some copy could not be given the target that tells it from its original.
    pub has_imports: bool,
    /// The processors that some binary has AMD code for.
    pub have_amd_code: HashSet<String>,
    /// The processors on which some SPIR-V stands in for AMD code that was built for others.
    pub have_stand_ins: HashSet<String>,
}

pub static SUMMARY: LazyLock<RwLock<Summary>> = LazyLock::new(RwLock::default);
static STATE: LazyLock<Mutex<State>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct State {
    /// The distinct processors of the GPUs. Until they are known, lists are only noted.
    processors: Vec<String>,
    /// The lists that are yet to be offered, by their addresses, with the function that registered each.
    pending: Vec<(usize, Register)>,
    /// The copies that were registered for each list.
    offered: HashMap<usize, Vec<Copies>>,
    /// For each object that has been searched, by its start, the kernels that it has AMD code for.
    searched: HashMap<usize, AmdKernels>,
    /// The value of `compile_target` for each processor.
    architectures: HashMap<String, Arc<[u8]>>,
}

/// By name, the processors of ours that each kernel's code fits, which may be none.
type AmdKernels = HashMap<CString, Vec<String>>;

/// Offers the images of all that has been loaded since the last call. libsycl must not be choosing an image.
pub fn offer_images() {
    static LOAD_COUNT: AtomicU64 = AtomicU64::new(0);
    static WATCH: Once = Once::new();
    let Some(platform) = Platform::get().ok().filter(|platform| program::takes_spirv(platform.driver)) else {
        return;
    };
    let count = loaded::generation().loads;
    if LOAD_COUNT.load(Relaxed) == count {
        return;
    }
    // The lookup waits for the dynamic linker, whose holder may be on its way here.
    // SAFETY: this is the type of the preloaded library's function, and the adapter is never unloaded.
    unsafe {
        if let Ok(watch) =
            Library::this().get::<unsafe extern "C" fn(extern "C" fn(_, _, _))>(c"urhip_watch_images")
        {
            WATCH.call_once(|| watch(on_change));
        }
    }
    let processors =
        HashSet::<String>::from_iter(platform.devices.iter().filter_map(|device| device.processor().ok()));
    let mut state = STATE.lock();
    state.processors = Vec::from_iter(processors);
    state.offer_pending();
    let mut unsearched = loaded::objects().to_vec();
    unsearched.retain(|object| {
        object.needed.iter().any(|name| Libsycl::from_name(name).is_some())
            && !state.searched.contains_key(&object.segments[0].start)
    });
    drop(state);
    for object in unsearched {
        search(&object);
    }
    LOAD_COUNT.store(count, Relaxed);
}

/// Offers the images of an object that the preloaded library has not told of.
fn search(object: &Object) -> Option<()> {
    // This waits for a thread that is still loading the object.
    let library = Pinned::new(object)?;
    let name = object.needed.iter().find(|name| Libsycl::from_name(name).is_some())?;
    let libsycl = Pinned::new(loaded::objects().iter().find(|found| found.name() == name)?)?;
    let register = libsycl.symbol(c"__sycl_register_lib")?.as_ptr();
    // SAFETY: this is the function's type.
    let register = unsafe { std::mem::transmute::<*mut std::ffi::c_void, Register>(register) };
    let object = library.object.clone();
    let mut state = STATE.lock();
    // SAFETY: `library` keeps the object loaded.
    let mut lists = unsafe { ImageList::find_all(&object) };
    lists.retain(|list| !state.offered.contains_key(list));
    state.pending.extend(lists.iter().map(|list| (*list, register)));
    state.offer_pending();
    state.searched.entry(object.segments[0].start).or_default();
    let has_copies =
        lists.iter().any(|list| state.offered.get(list).is_some_and(|copies| !copies.is_empty()));
    drop(state);
    if has_copies {
        // Nothing would tell us to withdraw the copies, which point into the object.
        library.keep_for_good();
    }
    Some(())
}

/// The preloaded library calls this after a list is registered, and before it is unregistered, with libsycl's
/// function for that.
extern "C" fn on_change(list: usize, function: Register, is_added: bool) {
    guard("__sycl_register_lib", || {
        if is_added {
            let mut state = STATE.lock();
            state.pending.push((list, function));
            state.offer_pending();
        } else {
            withdraw(list, function);
        }
        Ok(())
    });
}

fn withdraw(list: usize, unregister: Register) {
    let mut state = STATE.lock();
    state.pending.retain(|(pending, _)| *pending != list);
    // Another object may take this one's place.
    state.searched.clear();
    for copies in state.offered.remove(&list).unwrap_or_default() {
        let list = copies.list();
        // SAFETY: this libsycl registered the copies, and what they point to is still there.
        unsafe { unregister((&raw const list).addr()) };
    }
}

impl State {
    fn offer_pending(&mut self) {
        if self.processors.is_empty() || self.pending.is_empty() {
            return;
        }
        let objects = loaded::objects();
        for (list, register) in std::mem::take(&mut self.pending) {
            if !self.offered.contains_key(&list) {
                let copies = self.copy_list(list, register, &objects).unwrap_or_default();
                for list in copies.iter().map(Copies::list) {
                    // SAFETY: the copies have the layout of this libsycl, and stay until they are unregistered.
                    unsafe { register((&raw const list).addr()) };
                }
                self.offered.insert(list, copies);
            }
        }
    }

    /// None for a libsycl or a descriptor that we do not know, which is left as it is.
    fn copy_list(&mut self, list: usize, register: Register, objects: &[Arc<Object>]) -> Option<Vec<Copies>> {
        let owner = |address| objects.iter().find(|object| object.holds(address, 1));
        let libsycl = owner(register as usize)?;
        let version = descriptor::version_for(Libsycl::from_name(libsycl.name())?);
        // SAFETY: the list is registered, and its library cannot finish closing while we hold the state.
        let images = unsafe { (*(list as *const ImageList)).images(|_, _| true) }?;
        let object = owner(images.first().filter(|image| image.version() == version)?.address())?;
        let amd_kernels = self
            .searched
            .entry(object.segments[0].start)
            .or_insert_with(|| amd_kernels(object, &self.processors));

        let (mut all, mut summary) = (Vec::<Copies>::new(), SUMMARY.write());
        summary.have_amd_code.extend(amd_kernels.values().flatten().cloned());
        for image in
            images.iter().filter(|image| image.target() == c"spir64" && !copies::is_device_library(image))
        {
            summary.has_spirv = true;
            for processor in &self.processors {
                let fits =
                    |name| amd_kernels.get(name).map(|fitting: &Vec<String>| fitting.contains(processor));
                if !amd_kernels.is_empty() {
                    let fitting = Vec::from_iter(image.kernel_names().map(fits));
                    if !fitting.is_empty() && fitting.iter().all(|fits| *fits == Some(true)) {
                        continue;
                    }
                    summary.have_stand_ins.extend(fitting.contains(&Some(false)).then(|| processor.clone()));
                }
                if all.last().is_none_or(Copies::is_full) {
                    all.push(Copies::default());
                }
                let architecture = self
                    .architectures
                    .entry(processor.clone())
                    .or_insert_with(|| architecture(libsycl, processor));
                all.last_mut()?.add(image, architecture);
                summary.has_copies = true;
                summary.has_scoped_globals |= copies::has_scoped_globals(image);
                summary.has_imports |= copies::has_imports(image);
            }
        }
        Some(all)
    }
}

/// libsycl has a name for each architecture that it knows, and calls every other `unknown`.
fn architecture(libsycl: &Object, processor: &str) -> Arc<[u8]> {
    let name = format!("amd_gpu_{processor}");
    let is_known = CString::new(&*name).is_ok_and(|name| libsycl.has_string(&name));
    let name = if is_known { &name } else { "unknown" };
    log::write(Level::Info, format_args!("offering SPIR-V to {processor}, which libsycl calls {name}"));
    copies::compile_target(name)
}

/// An object registers each target's images by itself, in any order, so they are all looked for at once.
fn amd_kernels(object: &Object, processors: &[String]) -> AmdKernels {
    // SAFETY: the object has registered images, so it is loaded and relocated, and these are its lists.
    let images = unsafe {
        let lists = ImageList::find_all(object).into_iter();
        lists.filter_map(|list| (*(list as *const ImageList)).images(|_, _| true)).flatten()
    };
    let (mut kernels, vendor) = (AmdKernels::new(), Adapter::get().vendor);
    for image in images.filter(|image: &Image| image.target() == vendor.facts().image_target) {
        let Some(code) = image.code() else { continue };
        let fits = |processor: &&String| {
            CodeObject::read(vendor, code, processor).is_ok_and(|code| code.may_run_on(processor))
        };
        let fitting = Vec::from_iter(processors.iter().filter(fits));
        for name in image.kernel_names() {
            kernels.entry(name.into()).or_default().extend(fitting.iter().copied().cloned());
        }
    }
    kernels
}
