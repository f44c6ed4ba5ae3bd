//! The program and the shared libraries that are loaded: the adapter's only questions for the dynamic linker.
//!
//! The dynamic linker has two locks. It holds one briefly, while it changes its list. It holds the other through a
//! whole `dlopen` or `dlclose`, constructors included, and those may call the adapter. Only [`Pinned`] and
//! [`watch()`] take the second, so everything else here may be called under any lock.

mod driver_callers;
mod elf;
mod list;
mod object;
mod oneapi;
mod pinned;
#[cfg(test)]
mod tests;
mod watch;

pub use driver_callers::possible_driver_caller;
pub use elf::Import;
pub use list::{generation, is_loaded, objects, own_path, owner_of};
pub use object::{Object, ObjectId};
pub use oneapi::{Libsycl, Release, has_libsycl};
pub use pinned::Pinned;
pub use watch::watch;
