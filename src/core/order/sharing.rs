//! Keeps deferred records safe while streams share hardware queues.
//!
//! A hardware queue runs its packets in order, whichever stream they came from. A record that one stream has deferred
//! must therefore be made before another stream submits, or its event would wait for later work. So must launches
//! that are held for a batch. This costs nothing
//! while each stream in use has a hardware queue to itself, or while only one of them submits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use smallvec::SmallVec;

use super::{Mutex, Native, Stream};
use crate::error::Result;
use crate::rare::rarely;

const NONE: u64 = 0;
const SEVERAL: u64 = u64::MAX;

pub(super) struct Sharing<N: Native> {
    /// How many streams and graphs that are in use may share a hardware queue.
    sharers: AtomicUsize,
    /// The streams that may have a deferred record, by id.
    deferring: Mutex<N, BTreeMap<u64, Arc<Stream<N>>>>,
    /// The id of the only one of those, or `NONE` or `SEVERAL`.
    only_deferring: AtomicU64,
}

/// While it lives, the driver runs work on streams of its own, which may share hardware queues with ours.
pub struct SharedHardware<N: Native>(pub(super) &'static super::StreamPool<N>);

impl<N: Native> Drop for SharedHardware<N> {
    fn drop(&mut self) {
        self.0.driver_streams.fetch_sub(1, Ordering::Relaxed);
        self.0.sharing.remove_sharer();
    }
}

impl<N: Native> Sharing<N> {
    pub fn new() -> Self {
        Self {
            sharers: AtomicUsize::new(0),
            deferring: Mutex::<N, _>::default(),
            only_deferring: AtomicU64::new(NONE),
        }
    }

    pub fn add_sharer(&self) {
        self.sharers.fetch_add(1, Ordering::AcqRel);
    }

    pub fn remove_sharer(&self) {
        self.sharers.fetch_sub(1, Ordering::AcqRel);
    }

    /// Makes the records that other streams have deferred, if `stream` could hold them up.
    #[inline(always)]
    pub fn before_submitting(&self, stream: &Stream<N>) -> Result {
        let is_needed = self.sharers.load(Ordering::Acquire) > 0
            && ![NONE, stream.id].contains(&self.only_deferring.load(Ordering::Acquire));
        if rarely(is_needed) { self.record_for_others(stream) } else { Ok(()) }
    }

    #[inline(never)]
    fn record_for_others(&self, stream: &Stream<N>) -> Result {
        let others: SmallVec<[_; 8]> =
            self.deferring.lock().values().filter(|other| other.id != stream.id).cloned().collect();
        others.iter().try_for_each(|other| other.end_deferral())
    }

    #[cold]
    pub fn list(&self, stream: &Arc<Stream<N>>) {
        self.change(|deferring| drop(deferring.insert(stream.id, stream.clone())));
    }

    pub fn unlist(&self, stream: &Stream<N>) {
        self.change(|deferring| drop(deferring.remove(&stream.id)));
    }

    fn change(&self, change: impl FnOnce(&mut BTreeMap<u64, Arc<Stream<N>>>)) {
        let mut deferring = self.deferring.lock();
        change(&mut deferring);
        let only =
            if deferring.len() > 1 { SEVERAL } else { deferring.keys().next().copied().unwrap_or(NONE) };
        self.only_deferring.store(only, Ordering::Release);
    }
}
