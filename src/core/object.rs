//! What every handle points to: the loader's table pointer, a count of the application's references, and a value.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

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
