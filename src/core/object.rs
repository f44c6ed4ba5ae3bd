//! What every handle points to: the loader's table pointer, a count of the application's references, and a value.

use std::any::Any;
use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use dashmap::DashMap;

/// Every table of entry points, end to end, in the loader's layout.
pub static TABLES: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; _];

#[repr(C)]
pub struct Object<T> {
    /// The loader dispatches through a handle's first word.
    tables: &'static [AtomicUsize; 256],
    /// While it is above zero, the application holds one count of the `Arc`.
    pub references: AtomicU32,
    value: T,
}

pub type Shared<T> = Arc<Object<T>>;

impl<T> Object<T> {
    pub fn new(value: T) -> Self {
        Self { tables: &TABLES, references: AtomicU32::new(0), value }
    }

    pub fn shared(value: T) -> Shared<T> {
        Arc::new(Self::new(value))
    }

    /// Whether the application has a reference.
    pub fn is_held(&self) -> bool {
        self.references.load(Ordering::Relaxed) > 0
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// An object of a higher layer, which a lower one remembers without knowing its type or keeping it alive.
#[derive(Clone)]
pub struct WeakObject(Weak<dyn Any + Send + Sync>);

impl WeakObject {
    pub fn new<T: Send + Sync + 'static>(object: &Shared<T>) -> Self {
        Self(Arc::<Object<T>>::downgrade(object))
    }

    pub fn upgrade<T: Send + Sync + 'static>(&self) -> Option<Shared<T>> {
        self.0.upgrade()?.downcast().ok()
    }
}

/// Objects that can be found by a number, for as long as they live.
#[derive(Default)]
pub struct Registry {
    objects: DashMap<usize, WeakObject>,
    /// The dead are cleared out after so many more additions, which keeps the average cost of one constant.
    until_clearing: AtomicUsize,
}

impl Registry {
    /// Keeps an earlier object with the same key, if that still lives.
    pub fn add<T: Send + Sync + 'static>(&self, key: usize, object: &Shared<T>) {
        let count_down = |left: usize| left.checked_sub(1);
        if self.until_clearing.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count_down).is_err() {
            self.objects.retain(|_, known| known.0.strong_count() > 0);
            self.until_clearing.store(self.objects.len() + 64, Ordering::Relaxed);
        }
        let mut known = self.objects.entry(key).or_insert_with(|| WeakObject::new(object));
        if known.0.strong_count() == 0 {
            *known = WeakObject::new(object);
        }
    }

    pub fn find<T: Send + Sync + 'static>(&self, key: usize) -> Option<Shared<T>> {
        self.objects.get(&key)?.upgrade()
    }
}
