//! The memory and native events behind a stream's points, used again once nobody else holds them.

use std::collections::VecDeque;
use std::mem;

use triomphe::Arc;

use super::Native;
use super::point::Slot;

/// Free slots beyond this many are given back.
const SPARE: usize = 256;
/// No more slots than this are remembered. Any other ends with the last event that holds it.
const MOST: usize = 2048;
/// So many are searched whole for a free one. Of more, only the two oldest are tried.
const FEW: usize = 32;

/// Two slots serve a program that lets each event go when it has the next.
pub(super) struct Slots<N: Native> {
    newest: Option<Arc<Slot<N>>>,
    previous: Option<Arc<Slot<N>>>,
    older: VecDeque<Arc<Slot<N>>>,
}

impl<N: Native> Default for Slots<N> {
    fn default() -> Self {
        Self { newest: None, previous: None, older: VecDeque::new() }
    }
}

impl<N: Native> Slots<N> {
    pub const RECENT: usize = 2;

    /// Only these can be held, unrecorded and not yet done. The newest comes last.
    #[inline(always)]
    pub fn recent(&self) -> impl Iterator<Item = &Arc<Slot<N>>> {
        self.previous.iter().chain(&self.newest)
    }

    #[inline(always)]
    pub fn newest(&self) -> Option<&Arc<Slot<N>>> {
        self.newest.as_ref()
    }

    /// Makes a slot that nobody holds the newest, and returns it.
    #[inline(always)]
    pub fn renew(&mut self, make: impl FnOnce() -> Slot<N>) -> &mut Arc<Slot<N>> {
        if !self.newest.as_ref().is_some_and(Arc::is_unique) {
            mem::swap(&mut self.newest, &mut self.previous);
        }
        if !self.newest.as_ref().is_some_and(Arc::is_unique) {
            self.exchange(make);
        }
        self.newest.as_mut().expect("the exchange leaves a slot")
    }

    /// Keeps the newest slot, which is held. In its place comes the oldest that is free, if one is soon found.
    #[cold]
    #[inline(never)]
    fn exchange(&mut self, make: impl FnOnce() -> Slot<N>) {
        let older = &mut self.older;
        if older.len() >= MOST || older.len() > SPARE && older.front().is_some_and(Arc::is_unique) {
            older.pop_front();
        }
        older.extend(self.newest.take());
        let tries = if older.len() <= FEW { older.len() } else { 2 };
        let free = older.iter().take(tries).position(Arc::is_unique);
        older.rotate_left(free.unwrap_or(tries));
        self.newest = free.and_then(|_| older.pop_front()).or_else(|| Some(Arc::new(make())));
    }
}
