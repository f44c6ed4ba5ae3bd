//! The list of loaded objects, which is read again only when it has changed.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::elf;
use super::object::Object;

/// Changes whenever an object is loaded or unloaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Generation {
    /// How many objects have ever been loaded.
    pub loads: u64,
    pub unloads: u64,
}

#[derive(Clone, Default)]
struct List {
    generation: Generation,
    objects: Arc<[Arc<Object>]>,
}

/// Costs an uncontended lock, and allocates nothing.
pub fn generation() -> Generation {
    let (loads, unloads) = elf::find_map(|mapped| Some(mapped.counts())).unwrap_or_default();
    Generation { loads, unloads }
}

/// In the order in which they were loaded. Another thread may not have finished loading the last ones.
pub fn objects() -> Arc<[Arc<Object>]> {
    static LIST: Mutex<Option<List>> = Mutex::new(None);
    // The dynamic linker's lock is recursive. Held throughout, it keeps the counts and both walks consistent.
    let update = || {
        let mut list = LIST.lock();
        let (list, now) = (list.get_or_insert_default(), generation());
        if list.generation != now {
            *list = List { objects: read(list, now), generation: now };
        }
        list.objects.clone()
    };
    elf::find_map(|_| Some(update())).unwrap_or_default()
}

/// An object is loaded at the end of the list. So all are the same as before, except for as many at the end as there
/// have been loads since. The adapter is never unloaded, so those up to it are the same in any case.
fn read(earlier: &List, now: Generation) -> Arc<[Arc<Object>]> {
    let mut count = 0_usize;
    elf::find_map(|_| {
        count += 1;
        None::<()>
    });
    let old_count = count.saturating_sub((now.loads - earlier.generation.loads) as usize);
    let (mut objects, mut is_before_adapter) = (Vec::<Arc<Object>>::with_capacity(count), true);
    let mut rest = &earlier.objects[..];
    elf::find_map(|mapped| {
        let is_old = is_before_adapter || objects.len() < old_count;
        let place = rest.iter().position(|object| is_old && object.describes(&mapped));
        let object = place.map_or_else(|| Arc::new(Object::read(&mapped)), |place| rest[place].clone());
        rest = &rest[place.unwrap_or(0)..];
        is_before_adapter &= !object.holds(own_address(), 1);
        objects.push(object);
        None::<()>
    });
    objects.into()
}

fn own_address() -> usize {
    own_address as fn() -> usize as usize
}

pub fn owner_of(address: usize) -> Option<Arc<Object>> {
    objects().iter().find(|object| object.holds(address, 1)).cloned()
}

pub fn is_loaded(name: &str) -> bool {
    objects().iter().any(|object| object.name() == name)
}

/// The adapter's file, as the dynamic linker found it.
pub fn own_path() -> Option<PathBuf> {
    owner_of(own_address()).map(|own| own.path.clone())
}
