//! The streams of a GPU that may have something pending.
//!
//! A stream stays listed until another has had to drain it, so one that works alone is listed once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;

use super::native::Mutex;
use super::progress::Destination;

const NONE: u64 = 0;
const SEVERAL: u64 = u64::MAX;

pub struct Registry<S: Destination> {
    /// By id.
    streams: Mutex<S::Gpu, BTreeMap<u64, Arc<S>>>,
    /// The id of the only one of those, or `NONE` or `SEVERAL`.
    only: AtomicU64,
}

impl<S: Destination> Registry<S> {
    pub fn new() -> Self {
        Self { streams: Default::default(), only: AtomicU64::new(NONE) }
    }

    #[inline(always)]
    pub fn has_other_than(&self, id: u64) -> bool {
        ![NONE, id].contains(&self.only.load(Ordering::Acquire))
    }

    pub fn those(&self, is_wanted: impl Fn(&S) -> bool) -> SmallVec<[Arc<S>; 8]> {
        self.streams.lock().values().filter(|stream| is_wanted(stream)).cloned().collect()
    }

    #[cold]
    pub fn add(&self, stream: &Arc<S>) {
        self.change(|streams| drop(streams.insert(stream.id, stream.clone())));
    }

    pub fn remove(&self, id: u64) {
        self.change(|streams| drop(streams.remove(&id)));
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<u64, Arc<S>>)) {
        let mut streams = self.streams.lock();
        change(&mut streams);
        let only = if streams.len() > 1 { SEVERAL } else { streams.keys().next().copied().unwrap_or(NONE) };
        self.only.store(only, Ordering::Release);
    }
}
