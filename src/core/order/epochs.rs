//! Cuts a device's time into epochs, so that "all work so far" is one number.
//!
//! Each fence ends an epoch. A stream notes its first submission in each. The fence is done when every stream has
//! finished what it submitted in that epoch and in earlier ones.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::native::Mutex;
use super::progress::Destination;
use crate::error::Result;

const NO_EPOCH: u64 = u64::MAX;

pub trait EpochMember: Destination {
    /// Takes the stream out of its epoch if it is idle and unlocked, and tells whether it did.
    fn try_leave_epoch(&self) -> bool;
}

/// By epoch and stream id: the stream, and its count of submissions at the epoch's end if it has submitted since.
type Busy<S> = BTreeMap<(u64, u64), (Arc<S>, Option<u64>)>;

pub struct Epochs<S: EpochMember> {
    current: AtomicU64,
    busy: Mutex<S::Gpu, Busy<S>>,
    /// The first epoch in `busy`, or `NO_EPOCH`.
    oldest: AtomicU64,
}

impl<S: EpochMember> Epochs<S> {
    pub fn new() -> Self {
        Self { current: AtomicU64::new(1), busy: Default::default(), oldest: AtomicU64::new(NO_EPOCH) }
    }

    #[inline(always)]
    pub fn current(&self) -> u64 {
        self.current.load(Ordering::Acquire)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Busy<S>) -> T) -> T {
        let mut busy = self.busy.lock();
        let outcome = change(&mut busy);
        self.oldest.store(busy.keys().next().map_or(NO_EPOCH, |(epoch, _)| *epoch), Ordering::Release);
        outcome
    }

    /// Notes a stream's first submission since the epoch `earlier`, which it left at `sequence`. Returns its new epoch.
    #[cold]
    #[inline(never)]
    pub fn note_busy(&self, stream: &Arc<S>, earlier: u64, sequence: u64) -> u64 {
        self.change(|busy| {
            busy.entry((earlier, stream.id)).and_modify(|(_, end)| *end = Some(sequence));
            // Each new entry clears out two old ones, so the table stays short even if nobody polls.
            let _ = (Self::clear_first(busy), Self::clear_first(busy));
            let epoch = self.current();
            busy.insert((epoch, stream.id), (stream.clone(), None));
            epoch
        })
    }

    /// Forgets an idle stream that will never submit again.
    pub fn note_ended(&self, stream: &S, epoch: u64) {
        self.change(|busy| busy.remove(&(epoch, stream.id)));
    }

    /// Removes the oldest entry if it is known to be done, and tells whether it was.
    fn clear_first(busy: &mut Busy<S>) -> bool {
        let is_done = |(stream, end): &(Arc<S>, Option<u64>)| {
            end.map_or_else(|| stream.try_leave_epoch(), |end| stream.has_reached(end))
        };
        busy.first_entry().filter(|first| is_done(first.get())).map(|first| first.remove()).is_some()
    }

    /// Ends the current epoch and returns it, unless no stream is busy.
    pub fn fence(&self) -> Option<u64> {
        (self.oldest.load(Ordering::Acquire) != NO_EPOCH).then(|| self.current.fetch_add(1, Ordering::AcqRel))
    }

    pub fn is_known_done(&self, epoch: u64) -> bool {
        self.oldest.load(Ordering::Acquire) > epoch
    }

    /// Clears out up to `limit` entries of `epoch` and earlier ones. `finish` tells whether a stream has done so many
    /// submissions, and is called with no lock held.
    pub fn advance(
        &self,
        epoch: u64,
        limit: usize,
        finish: impl Fn(&Arc<S>, u64) -> Result<bool>,
    ) -> Result<bool> {
        for _ in 0..limit {
            let unknown = self.change(|busy| {
                let (_, (stream, end)) =
                    busy.first_key_value().filter(|((oldest, _), _)| *oldest <= epoch)?;
                let first = (stream.clone(), end.unwrap_or_else(|| stream.latest().sequence));
                (!Self::clear_first(busy)).then_some(first)
            });
            if unknown.map_or(Ok(false), |(stream, end)| finish(&stream, end).map(|done| !done))? {
                return Ok(false);
            }
            if self.is_known_done(epoch) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether all that has been submitted is done. It stops at the first stream that `poll` finds busy.
    pub fn poll_idle(&self, poll: impl Fn(&Arc<S>, u64) -> Result<bool>) -> Result<bool> {
        let Some(epoch) = self.fence() else { return Ok(true) };
        let limit = 3 * self.busy.lock().len() + 1;
        self.advance(epoch, limit, poll)
    }

    pub fn busy_streams(&self) -> Vec<Arc<S>> {
        self.busy.lock().values().filter(|(_, end)| end.is_none()).map(|(stream, _)| stream.clone()).collect()
    }
}
