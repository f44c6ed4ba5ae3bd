//! Fences: what freed memory waits for. Taking one calls no driver, and costs the same however many streams there are.

use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::epochs::Epochs;
use super::native::Native;
use super::stream::{Point, Stream};
use crate::error::Result;

/// One poll asks about at most so many streams, and goes on from there the next time.
const STREAMS_PER_POLL: usize = 16;

#[derive(Clone)]
enum Fence<N: Native> {
    /// All of a device's work up to the end of an epoch.
    Device(&'static Epochs<Stream<N>>, u64),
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
    pub(super) fn add_device(&mut self, epochs: &'static Epochs<Stream<N>>) {
        if let Some(epoch) = epochs.fence() {
            self.0.push(Fence::Device(epochs, epoch));
        }
    }

    /// So many of a stream's submissions, if there is one.
    pub(super) fn on_stream(work: Option<(Weak<Stream<N>>, u64)>) -> Self {
        Self(work.into_iter().map(|(stream, sequence)| Fence::Stream(stream, sequence)).collect())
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

    /// Whether the work is done, by what earlier waits and queries have shown. It calls no driver.
    pub fn catch_up(&self) -> Result<bool> {
        self.finish(STREAMS_PER_POLL, |stream, sequence| Ok(stream.has_reached(sequence)))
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
