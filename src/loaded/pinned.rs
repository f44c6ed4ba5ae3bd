//! Keeps an object loaded, to look up its symbols and to change the addresses in it.

use std::ffi::{CStr, c_void};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, mem};

use libloading::os::unix::{Library, RTLD_LAZY};
use parking_lot::Mutex;

use super::elf::Import;
use super::list;
use super::object::Object;

const PAGE_BYTES: usize = 4096;

/// An object that has been relocated, and that stays loaded while this lives.
///
/// Making one, dropping one and [`Pinned::symbol`] wait for any thread that is inside `dlopen` or `dlclose`. So hold
/// no lock meanwhile that a library's constructor could want, be it the adapter's or libsycl's.
pub struct Pinned {
    pub object: Arc<Object>,
    library: Library,
}

impl Pinned {
    /// None if it has been unloaded. If it has been opened again since, this is the new load.
    pub fn new(object: &Object) -> Option<Self> {
        let path = (!object.is_program()).then_some(object.path.as_os_str());
        // SAFETY: a library that is already loaded runs no initialiser.
        let library = unsafe { Library::open(path, RTLD_LAZY | libc::RTLD_NOLOAD) }.ok()?;
        let object = list::objects().iter().find(|found| found.path == object.path)?.clone();
        Some(Self { object, library })
    }

    /// The definition in the object or in the libraries that it links, as `dlsym` finds it.
    pub fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: any symbol has an address.
        NonNull::new(*unsafe { self.library.get::<*mut c_void>(name) }.ok()?)
    }

    /// Makes the object use `target` from now on, wherever it uses the import.
    ///
    /// # Safety
    /// `target` must have the import's type and keep its contract, and stay loaded.
    pub unsafe fn rebind(&self, import: &Import, target: *const c_void) -> io::Result<()> {
        // SAFETY: the slots hold the import's address, for which the caller vouches that `target` can stand.
        import.slots.iter().try_for_each(|slot| unsafe { self.store(*slot, target.expose_provenance()) })
    }

    /// Writes a word of the object's relocated data, even if that has been made read-only since.
    ///
    /// # Safety
    /// All that reads the word must be able to use `value`.
    pub unsafe fn store(&self, address: usize, value: usize) -> io::Result<()> {
        /// Keeps one thread from protecting a page that another is about to write to.
        static WRITING: Mutex<()> = Mutex::new(());
        let Object { writable, relro, .. } = &*self.object;
        if !address.is_multiple_of(size_of::<usize>()) || !writable.iter().any(|data| data.contains(&address))
        {
            return Err(io::Error::other("the word is not in the object's writable data"));
        }
        let page_of = |address: usize| address & !(PAGE_BYTES - 1);
        let protect = |access| {
            // The dynamic linker rounds both ends down.
            let is_protected = (page_of(relro.start)..page_of(relro.end)).contains(&address);
            let page = ptr::with_exposed_provenance_mut(page_of(address));
            // SAFETY: the page holds the object's data, and stays readable.
            let has_failed = is_protected && unsafe { libc::mprotect(page, PAGE_BYTES, access) } != 0;
            if has_failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        };
        let _writing = WRITING.lock();
        protect(libc::PROT_READ | libc::PROT_WRITE)?;
        // SAFETY: the word is aligned, mapped and writable.
        let word = unsafe { AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(address)) };
        word.store(value, Ordering::Release);
        protect(libc::PROT_READ)
    }

    /// The object is then never unloaded.
    pub fn keep_for_good(self) {
        mem::forget(self.library);
    }
}
