//! Fences: what freed memory waits for. Taking one calls no driver, and costs the same however many streams there are.
//!
//! A device's time is cut into epochs, and each fence ends one. A stream notes its first submission in each epoch. The
//! fence is done when every stream has finished what it submitted in that epoch and in earlier ones.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::{Mutex, Native, Point, Points, Stream};
use crate::error::Result;
use crate::hip::EventKind;

/// One poll asks about at most so many streams, and goes on from there the next time.
const STREAMS_PER_POLL: usize = 16;
const NO_EPOCH: u64 = u64::MAX;

/// By epoch and stream id: the stream, and its count of submissions at the epoch's end if it has submitted since.
type Busy<N> = BTreeMap<(u64, u64), (Arc<Stream<N>>, Option<u64>)>;

pub(super) struct Epochs<N: Native> {
    current: AtomicU64,
    busy: Mutex<N, Busy<N>>,
    /// The first epoch in `busy`, or `NO_EPOCH`.
    oldest: AtomicU64,
}

impl<N: Native> Epochs<N> {
    pub fn new() -> Self {
        Self { current: AtomicU64::new(1), busy: Mutex::<N, _>::default(), oldest: AtomicU64::new(NO_EPOCH) }
    }

    #[inline(always)]
    pub fn current(&self) -> u64 {
        self.current.load(Ordering::Acquire)
    }

    fn change<T>(&self, change: impl FnOnce(&mut Busy<N>) -> T) -> T {
        let mut busy = self.busy.lock();
        let outcome = change(&mut busy);
        self.oldest.store(busy.keys().next().map_or(NO_EPOCH, |(epoch, _)| *epoch), Ordering::Release);
        outcome
    }

    /// Notes a stream's first submission since the epoch `earlier`, which it left at `sequence`. Returns its new epoch.
    #[cold]
    #[inline(never)]
    pub fn note_busy(&self, stream: &Arc<Stream<N>>, earlier: u64, sequence: u64) -> u64 {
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
    pub fn note_ended(&self, stream: &Stream<N>, epoch: u64) {
        self.change(|busy| busy.remove(&(epoch, stream.id)));
    }

    /// Removes the oldest entry if it is known to be done, and tells whether it was.
    fn clear_first(busy: &mut Busy<N>) -> bool {
        let is_done = |(stream, end): &(Arc<Stream<N>>, Option<u64>)| {
            end.map_or_else(|| stream.try_leave_epoch(), |end| stream.has_reached(end))
        };
        busy.first_entry().filter(|first| is_done(first.get())).map(|first| first.remove()).is_some()
    }

    /// Ends the current epoch and returns it, unless no stream is busy.
    pub fn fence(&self) -> Option<u64> {
        (self.oldest.load(Ordering::Acquire) != NO_EPOCH).then(|| self.current.fetch_add(1, Ordering::AcqRel))
    }

    fn is_known_done(&self, epoch: u64) -> bool {
        self.oldest.load(Ordering::Acquire) > epoch
    }

    /// Clears out up to `limit` entries of `epoch` and earlier ones. `finish` tells whether a stream has done so many
    /// submissions, and is called with no lock held.
    fn advance(
        &self,
        epoch: u64,
        limit: usize,
        finish: impl Fn(&Arc<Stream<N>>, u64) -> Result<bool>,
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

    /// Whether all that has been submitted is done. It stops at the first stream that is busy.
    pub fn poll_idle(&self) -> Result<bool> {
        let Some(epoch) = self.fence() else { return Ok(true) };
        let limit = 3 * self.busy.lock().len() + 1;
        self.advance(epoch, limit, Stream::poll)
    }

    fn busy_streams(&self) -> Vec<Arc<Stream<N>>> {
        self.busy.lock().values().filter(|(_, end)| end.is_none()).map(|(stream, _)| stream.clone()).collect()
    }

    /// Adds the points after all that has been submitted, for a stream to wait on.
    pub fn add_ends(&self, ends: &mut Points<N>) -> Result {
        for stream in self.busy_streams().iter().filter(|stream| !stream.is_known_idle()) {
            ends.add(&stream.end(EventKind::Plain)?);
        }
        Ok(())
    }
}

#[derive(Clone)]
enum Fence<N: Native> {
    /// All of a device's work up to the end of an epoch.
    Device(&'static Epochs<N>, u64),
    /// So many of one stream's submissions. A stream is destroyed only once it is idle.
    Stream(Weak<Stream<N>>, u64),
}

/// Work that must be done before something is reused or destroyed. Unlike a point, it needs no record until it is asked
/// about, so the answer may also wait for later work on the same streams.
#[derive(Clone)]
pub struct Fences<N: Native>(SmallVec<[Fence<N>; 1]>);

impl<N: Native> Default for Fences<N> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<N: Native> Fences<N> {
    pub(super) fn add_device(&mut self, epochs: &'static Epochs<N>) {
        if let Some(epoch) = epochs.fence() {
            self.0.push(Fence::Device(epochs, epoch));
        }
    }

    /// The work before some points of our own streams.
    pub fn after<'a>(points: impl IntoIterator<Item = &'a Point<N>>) -> Self {
        let fence = |point: &Point<N>| {
            Some(Fence::Stream(Arc::downgrade(point.stream()?), point.position()?.sequence))
        };
        Self(points.into_iter().filter(|point| !point.is_known_done()).filter_map(fence).collect())
    }

    /// Whether all the work is known to be done, or is on `stream`, where later work follows it anyway.
    pub fn is_known_done_for(&self, stream: Option<&Arc<Stream<N>>>) -> bool {
        self.0.iter().all(|fence| match fence {
            Fence::Device(epochs, epoch) => epochs.is_known_done(*epoch),
            Fence::Stream(theirs, sequence) => {
                stream.is_some_and(|ours| theirs.as_ptr() == Arc::as_ptr(ours))
                    || theirs.upgrade().is_none_or(|theirs| theirs.has_reached(*sequence))
            }
        })
    }

    /// Whether the driver is blocking a thread that submits to one of the device's streams, because its queue is full.
    pub fn has_blocked_submitter(&self) -> bool {
        self.0.iter().any(|fence| match fence {
            Fence::Device(epochs, epoch) => {
                !epochs.is_known_done(*epoch)
                    && epochs.busy_streams().iter().any(|stream| stream.has_blocked_submitter())
            }
            Fence::Stream(..) => false,
        })
    }

    /// Asks the driver, without waiting.
    pub fn poll(&self) -> Result<bool> {
        self.finish(STREAMS_PER_POLL, Stream::poll)
    }

    pub fn wait(&self) -> Result {
        self.finish(usize::MAX, |stream, sequence| stream.wait(sequence).map(|()| true)).map(drop)
    }

    fn finish(&self, limit: usize, finish: impl Fn(&Arc<Stream<N>>, u64) -> Result<bool>) -> Result<bool> {
        self.0.iter().try_fold(true, |all, fence| match fence {
            _ if !all => Ok(false),
            Fence::Device(epochs, epoch) => epochs.advance(*epoch, limit, &finish),
            Fence::Stream(stream, sequence) => {
                stream.upgrade().map_or(Ok(true), |stream| finish(&stream, *sequence))
            }
        })
    }
}
