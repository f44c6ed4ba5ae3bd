//! A record for each loaded library whose images we have registered copies of.
//!
//! The copies point into their library. So its import of `__sycl_unregister_lib` is bound to a function of ours, which
//! withdraws them and drops the record before the library is unmapped. A record's `'static` means "until then".
//!
//! The registry's lock comes after the dynamic linker's and before libsycl's. Choosing an image never takes it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{CStr, CString, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::{io, mem};

use parking_lot::Mutex;

use super::choice::{self, Contents, Treatment};
use super::copies::{self, Copies};
use super::descriptor::{self, Image, ImageList, Original};
use crate::api::call::guard;
use crate::core::platform::Platform;
use crate::hip::{CodeObject, Vendor};
use crate::loaded::{self, Import, Libsycl, Object, ObjectId, Pinned};
use crate::log::{self, Level};

const REGISTER: &CStr = c"__sycl_register_lib";
const UNREGISTER: &CStr = c"__sycl_unregister_lib";
/// libsycl takes an image with this target for AMD code, but tells the adapter that the target is unknown.
const OUT_OF_BUNDLES: &CStr = c"llvm_amdgcn";

type ListFunction = unsafe extern "C" fn(*const ImageList);

/// A libsycl, which we keep loaded.
struct Runtime {
    object: Arc<Object>,
    abi: Libsycl,
    register: ListFunction,
    unregister: ListFunction,
    /// What it calls each processor of the GPUs.
    architectures: Vec<String>,
}

struct Library {
    /// As it was when it was added. While it has a record, no other object can have its addresses.
    object: Arc<Object>,
    runtime: Arc<Runtime>,
    /// In the order in which they were registered.
    copies: Vec<Copies>,
    /// Its SPIR-V images that have functions for others.
    exporters: Vec<Exporter>,
    /// For each of its SPIR-V images that imports, the name of its link set and the functions that it needs.
    importers: Vec<(String, Vec<&'static CStr>)>,
}

struct Exporter {
    image: Image<'static>,
    contents: Contents<'static>,
    /// The link sets that it has a copy in.
    link_sets: HashSet<String>,
}

#[derive(Default)]
struct Registry {
    /// The objects that have been looked at, whether or not that left a record.
    seen: HashSet<ObjectId>,
    libraries: Vec<Library>,
    /// By their names.
    runtimes: HashMap<String, Arc<Runtime>>,
    link_sets_named: u64,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);
static HAS_OFFERED: AtomicBool = AtomicBool::new(false);

/// Whether any library's SPIR-V has been offered. libsycl may ask while it holds its lock.
pub fn has_offered_spirv() -> bool {
    HAS_OFFERED.load(Ordering::Relaxed)
}

/// Does for an object what [`choice`] says, unless that has been done. It waits for the dynamic linker's lock.
pub fn add(object: &Object, platform: &Platform) {
    if REGISTRY.lock().knows(object) {
        return;
    }
    if let Err(cause) = add_unseen(object, platform) {
        log::write(Level::Error, format_args!("the SPIR-V of {} cannot run: {cause}", object.path.display()));
    }
    let (objects, mut registry) = (loaded::objects(), REGISTRY.lock());
    if registry.seen.len() > 2 * objects.len() {
        registry.seen.retain(|id| objects.iter().any(|object| object.id == *id));
    }
    registry.seen.insert(object.id);
}

/// A library for a libsycl that we do not know is left as it is.
fn add_unseen(object: &Object, platform: &Platform) -> io::Result<()> {
    let find_import = |object: &Object| object.imports(|name| name == UNREGISTER).pop();
    // The first search spares most objects the pin. The second is for the load that has been pinned.
    let pinned = find_import(object).and_then(|_| Pinned::new(object));
    let Some((import, pinned)) = pinned.and_then(|pinned| Some((find_import(&pinned.object)?, pinned)))
    else {
        return Ok(());
    };
    let processors =
        BTreeSet::from_iter(platform.devices.iter().filter_map(|device| device.processor().ok()));
    let processors = Vec::from_iter(processors.iter().map(String::as_str));
    let Some(runtime) = Runtime::of(&pinned.object, &processors) else { return Ok(()) };
    let has_record = REGISTRY.lock().add(&pinned, &import, runtime, platform.driver.vendor, &processors)?;
    // We may not bind its imports, so nothing would tell us when it is closed.
    if has_record && pinned.object.is_onemkl() {
        pinned.keep_for_good();
    }
    Ok(())
}

/// The name of the libsycl that an object calls: the one that it links, or else the first that is loaded.
fn libsycl_name(object: &Object) -> Option<String> {
    let objects = loaded::objects();
    let mut names = object.needed.iter().map(String::as_str).chain(objects.iter().map(|other| other.name()));
    names.find(|name| name.starts_with("libsycl.") || name.starts_with("libsycl-preview.")).map(String::from)
}

/// What a library with a record calls in place of `__sycl_unregister_lib`, once for each of its lists.
unsafe extern "C" fn on_close(list: *const ImageList) {
    guard("__sycl_unregister_lib", || {
        let name = loaded::owner_of(list.addr()).and_then(|object| libsycl_name(&object));
        let mut registry = REGISTRY.lock();
        registry.libraries.retain(|library| !library.object.holds(list.addr(), 1));
        // SAFETY: this is the call that the library meant to make.
        name.and_then(|name| registry.runtimes.get(&name))
            .inspect(|runtime| unsafe { (runtime.unregister)(list) });
        Ok(())
    });
}

impl Runtime {
    fn of(library: &Object, processors: &[&str]) -> Option<Arc<Self>> {
        let name = libsycl_name(library)?;
        if let Some(known) = REGISTRY.lock().runtimes.get(&name) {
            return Some(known.clone());
        }
        let abi = Libsycl::from_name(&name)?;
        let libsycl = Pinned::new(loaded::objects().iter().find(|object| object.name() == name)?)?;
        let function = |name| {
            // SAFETY: libsycl gives both functions this type.
            libsycl
                .symbol(name)
                .map(|found| unsafe { mem::transmute::<*mut c_void, ListFunction>(found.as_ptr()) })
        };
        let (register, unregister, object) =
            (function(REGISTER)?, function(UNREGISTER)?, libsycl.object.clone());
        libsycl.keep_for_good();
        let architectures = processors.iter().map(|processor| architecture(&object, processor)).collect();
        let runtime = Arc::new(Self { object, abi, register, unregister, architectures });
        Some(REGISTRY.lock().runtimes.entry(name).or_insert(runtime).clone())
    }
}

/// libsycl has a name for each architecture that it knows, and calls every other `unknown`.
fn architecture(libsycl: &Object, processor: &str) -> String {
    let name = format!("amd_gpu_{processor}");
    let is_known = CString::new(&*name).is_ok_and(|name| libsycl.has_string(&name));
    let name = if is_known { name } else { "unknown".into() };
    log::write(Level::Info, format_args!("offering SPIR-V to {processor}, which libsycl calls {name}"));
    name
}

impl Registry {
    fn knows(&self, object: &Object) -> bool {
        self.seen.contains(&object.id)
            || self.libraries.iter().any(|library| library.object.segments == object.segments)
    }

    /// Whether it made a record.
    fn add(
        &mut self,
        pinned: &Pinned,
        unregister: &Import,
        runtime: Arc<Runtime>,
        vendor: Vendor,
        processors: &[&str],
    ) -> io::Result<bool> {
        let object = pinned.object.clone();
        if self.knows(&object) {
            return Ok(false);
        }
        // SAFETY: the images outlive the pin only in the record, which is dropped before the library is unmapped.
        let mut originals = unsafe { descriptor::find_all(pinned) };
        originals.retain(|Original { image, .. }| {
            [c"spir64", vendor.facts().image_target].contains(&image.target())
                && !copies::is_device_library(image)
        });
        let describe = |Original { image, .. }: &Original<'static>| {
            let fits = |processor: &&str| {
                let code = image.code().and_then(|code| CodeObject::read(vendor, code, processor).ok());
                code.is_some_and(|code| code.may_run_on(processor))
            };
            let runs_on =
                (image.target() != c"spir64").then(|| processors.iter().copied().filter(fits).collect());
            copies::contents(image, runs_on)
        };
        let plan = choice::plan(&Vec::from_iter(originals.iter().map(describe)), processors);
        if plan.iter().all(|treatment| *treatment == Treatment::Unchanged) {
            return Ok(false);
        }
        let may_write = !object.is_onemkl();
        if may_write && !object.is_program() {
            // SAFETY: `on_close` passes the call on.
            unsafe { pinned.rebind(unregister, on_close as *const c_void) }?;
        }
        let mut library =
            Library { object, runtime, copies: Vec::new(), exporters: Vec::new(), importers: Vec::new() };
        let mut offered = Copies::new(library.runtime.abi);
        for (original, treatment) in originals.iter().zip(plan) {
            if treatment == Treatment::Offered {
                library.offer(original.image, &mut offered, &mut self.link_sets_named);
            } else if treatment != Treatment::Unchanged && may_write {
                original.set_target(pinned, OUT_OF_BUNDLES)?;
                if treatment == Treatment::Disabled {
                    original.remove_code(pinned)?;
                }
            }
        }
        library.register(offered);
        self.libraries.push(library);
        self.resolve_imports();
        Ok(true)
    }

    /// Puts a copy of each image that another needs into that one's link set. Either may have been loaded first.
    fn resolve_imports(&mut self) {
        let mut missing = Vec::new();
        for importer in &self.libraries {
            // The library's own functions come first, as they would on the host under `RTLD_LOCAL`.
            let mut libraries = Vec::from_iter(self.libraries.iter().enumerate());
            libraries.retain(|(_, library)| library.runtime.object.id == importer.runtime.object.id);
            libraries.sort_by_key(|(_, library)| library.object.id != importer.object.id);
            let (places, exporters): (Vec<_>, Vec<_>) = libraries
                .into_iter()
                .flat_map(|(number, library)| {
                    library
                        .exporters
                        .iter()
                        .enumerate()
                        .map(move |(index, found)| ((number, index), &found.contents))
                })
                .unzip();
            for (link_set, imports) in &importer.importers {
                let needed = choice::dependencies(imports, &exporters);
                missing.extend(needed.into_iter().map(|found| (places[found], link_set.clone())));
            }
        }
        for ((number, index), link_set) in missing {
            let library = &mut self.libraries[number];
            if library.exporters[index].link_sets.insert(link_set.clone()) {
                let mut copy = Copies::new(library.runtime.abi);
                copy.add_dependency(library.exporters[index].image, &link_set);
                library.register(copy);
            }
        }
    }
}

impl Library {
    /// Adds the image's copies to `offered`, and notes what it imports and exports.
    fn offer(&mut self, image: Image<'static>, offered: &mut Copies, link_sets_named: &mut u64) {
        HAS_OFFERED.store(true, Ordering::Relaxed);
        let contents = copies::contents(&image, None);
        for architecture in BTreeSet::from_iter(&self.runtime.architectures) {
            // libsycl links all images of a set, so no two copies that import may share one.
            let link_set = (!contents.imports.is_empty()).then(|| {
                *link_sets_named += 1;
                format!("urhip.{link_sets_named}")
            });
            offered.add(image, architecture, link_set.as_deref());
            self.importers.extend(link_set.map(|name| (name, contents.imports.clone())));
        }
        if !contents.exports.is_empty() {
            self.exporters.push(Exporter { image, contents, link_sets: HashSet::new() });
        }
    }

    fn register(&mut self, copies: Copies) {
        // SAFETY: the copies have the layout of this libsycl, and stay until they are unregistered.
        copies.lists().for_each(|list| unsafe { (self.runtime.register)(&list) });
        self.copies.push(copies);
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        for list in self.copies.iter().rev().flat_map(Copies::lists) {
            // SAFETY: this libsycl registered the copies, and what they point to is still there.
            unsafe { (self.runtime.unregister)(&list) };
        }
    }
}
