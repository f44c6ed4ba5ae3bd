//! A queue's streams: one if it is in order, and up to four if not.

use std::slice;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::native::{Mutex, Native, StreamWork};
use super::plan::{self, MAX_STREAMS};
use super::pool::StreamPool;
use super::stream::{CommandPoints, Point, Points, Stream, WantedPoints};
use crate::error::{Result, ensure};
use crate::hip::{EventKind, StreamKind};
use crate::rare::{out_of_line, rarely, usually};

/// How a command is ordered against the rest of an out-of-order queue.
#[derive(Clone, Copy, Default)]
pub struct Ordering {
    /// It comes after every earlier command.
    pub waits_for_earlier: bool,
    /// Every later command comes after it.
    pub blocks_later: bool,
}

pub struct QueueStreams<N: Native> {
    pool: &'static StreamPool<N>,
    kind: StreamKind,
    /// Filled from the front, as they are needed.
    streams: [OnceLock<Arc<Stream<N>>>; MAX_STREAMS],
    /// One stream orders everything.
    in_order: bool,
    closed: AtomicBool,
    state: Mutex<N, State<N>>,
}

struct State<N: Native> {
    last: usize,
    /// The last command was a barrier, so the next one may as well stay on its stream.
    after_barrier: bool,
    barrier: Option<Point<N>>,
}

impl<N: Native> QueueStreams<N> {
    pub fn new(pool: &'static StreamPool<N>, kind: StreamKind, in_order: bool) -> Self {
        let state = Mutex::<N, _>::new(State { last: 0, after_barrier: false, barrier: None });
        Self { pool, kind, streams: Default::default(), in_order, closed: AtomicBool::new(false), state }
    }

    /// A queue that keeps to one of the application's streams.
    pub fn imported(pool: &'static StreamPool<N>, kind: StreamKind, native: N::Stream) -> Result<Self> {
        let stream = pool.import(native, kind)?;
        let streams = Self::new(pool, kind, true);
        streams.streams[0].get_or_init(|| stream);
        Ok(streams)
    }

    /// The stream of an in-order queue that has been used.
    pub fn only_stream(&self) -> Option<&Arc<Stream<N>>> {
        self.streams().next().filter(|_| self.in_order)
    }

    fn streams(&self) -> impl Iterator<Item = &Arc<Stream<N>>> {
        let open = !self.closed.load(Acquire);
        self.streams.iter().map_while(OnceLock::get).filter(move |_| open)
    }

    /// Needs the lock.
    fn acquired(&self, index: usize) -> Result<&Arc<Stream<N>>> {
        ensure!(!self.closed.load(Acquire), UR_RESULT_ERROR_INVALID_QUEUE, "the queue has been released");
        if let Some(stream) = self.streams[index].get() {
            return Ok(stream);
        }
        let stream = self.pool.acquire(self.kind)?;
        Ok(self.streams[index].get_or_init(|| stream))
    }

    /// Orders a command after `after`, and returns its stream and the points that were asked for.
    #[inline(always)]
    pub fn submit<'a>(
        &self,
        after: &[Point<N>],
        ordering: Ordering,
        work: Option<impl StreamWork<'a, N>>,
        want: WantedPoints,
    ) -> Result<(&Arc<Stream<N>>, CommandPoints<N>)> {
        if self.in_order {
            let stream = self.first()?;
            return Ok((stream, stream.submit(after, work, want)?));
        }
        let state = &mut *self.state.lock();
        let want = if ordering.blocks_later && want == WantedPoints::Nothing {
            WantedPoints::End(EventKind::Plain)
        } else {
            want
        };
        let (stream, points) = match self.continued(state, after, ordering) {
            Some(stream) => (stream, stream.submit(after, work, want)?),
            None => {
                let state = &mut *state;
                out_of_line(move || self.submit_placing(state, after, ordering, work, want))?
            }
        };
        state.after_barrier = ordering.blocks_later;
        if ordering.blocks_later {
            state.barrier.clone_from(&points.end);
        }
        Ok((stream, points))
    }

    /// The last stream, if the command stays there and the queue has nothing elsewhere to order it after.
    #[inline(always)]
    fn continued(&self, state: &State<N>, after: &[Point<N>], ordering: Ordering) -> Option<&Arc<Stream<N>>> {
        let stream = self.existing(state.last)?;
        let stays = if ordering.waits_for_earlier {
            self.busy_beside(stream).next().is_none()
        } else {
            state.after_barrier || matches!(after, [only] if only.position() == Some(stream.latest()))
        };
        (stays
            && state.barrier.as_ref().is_none_or(|barrier| stream.owns(barrier) || barrier.is_known_done()))
        .then_some(stream)
    }

    #[inline(always)]
    fn busy_beside(&self, stream: &Arc<Stream<N>>) -> impl Iterator<Item = &Arc<Stream<N>>> {
        self.streams().filter(move |other| !Arc::ptr_eq(other, stream) && !other.is_known_idle())
    }

    /// Chooses an out-of-order queue's stream for a command, and adds what the queue itself orders it after.
    fn submit_placing<'a>(
        &self,
        state: &mut State<N>,
        listed: &[Point<N>],
        ordering: Ordering,
        work: Option<impl StreamWork<'a, N>>,
        want: WantedPoints,
    ) -> Result<(&Arc<Stream<N>>, CommandPoints<N>)> {
        let mut after = Points::default();
        listed.iter().for_each(|point| after.add(point));
        let index = if ordering.waits_for_earlier { state.last } else { self.choose(state, &after) };
        let stream = self.acquired(index)?;
        if ordering.waits_for_earlier {
            for other in self.busy_beside(stream).filter(|other| !stream.follows_all_of(other)) {
                after.add(&other.end(EventKind::Plain)?);
            }
        }
        if let Some(barrier) = state.barrier.as_ref().filter(|barrier| !stream.owns(barrier)) {
            after.add(barrier);
        }
        state.last = index;
        Ok((stream, stream.submit(&after, work, want)?))
    }

    fn choose(&self, state: &State<N>, after: &[Point<N>]) -> usize {
        let view = |index: usize| {
            self.streams[index]
                .get()
                .map(|stream| plan::StreamView { latest: stream.latest(), idle: stream.is_known_idle() })
        };
        plan::choose_stream(view, state.last, state.after_barrier, after.iter().filter_map(Point::position))
    }

    #[inline(always)]
    fn existing(&self, index: usize) -> Option<&Arc<Stream<N>>> {
        let stream = usually(self.streams.get(index)?.get())?;
        (!rarely(self.closed.load(Acquire))).then_some(stream)
    }

    #[inline(always)]
    fn first(&self) -> Result<&Arc<Stream<N>>> {
        let Some(stream) = self.existing(0) else { return self.acquire_first() };
        Ok(stream)
    }

    #[cold]
    fn acquire_first(&self) -> Result<&Arc<Stream<N>>> {
        let _state = self.state.lock();
        self.acquired(0)
    }

    /// The stream that native code is given for this queue: always the same one, and after the last barrier.
    pub fn export(&self) -> Result<&Arc<Stream<N>>> {
        let state = self.state.lock();
        let stream = self.acquired(0)?;
        self.pool.export(stream)?;
        if let Some(barrier) = &state.barrier {
            stream.submit(
                slice::from_ref(barrier),
                None::<fn(&N::Stream) -> Result>,
                WantedPoints::Nothing,
            )?;
        }
        Ok(stream)
    }

    /// The points after all that has been submitted.
    pub fn ends(&self, kind: EventKind) -> Result<Points<N>> {
        let mut ends = Points::default();
        for stream in self.streams().filter(|stream| !stream.is_known_idle()) {
            ends.add(&stream.end(kind)?);
        }
        Ok(ends)
    }

    pub fn is_known_idle(&self) -> bool {
        self.streams().all(|stream| stream.is_known_idle())
    }

    /// Whether all that has been submitted is done. Only the driver knows what a foreign stream holds.
    pub fn is_idle(&self) -> Result<bool> {
        self.streams().filter(|stream| !stream.is_known_idle()).try_fold(true, |idle, stream| {
            Ok(idle && if stream.is_foreign() { N::is_idle(&stream.native)? } else { stream.is_idle()? })
        })
    }

    /// Blocks in the driver until all that has been submitted is done.
    pub fn synchronize(&self) -> Result {
        self.streams().try_for_each(|stream| stream.synchronize())
    }

    pub fn flush(&self) -> Result {
        self.streams().try_for_each(|stream| stream.flush())
    }

    /// Gives the streams back. One that is `borrowed` is waited for, since its owner may destroy it next, and HIP's
    /// events read through their stream.
    pub fn close(&self, borrowed: impl Fn(&N::Stream) -> bool) {
        let streams: SmallVec<[_; MAX_STREAMS]> = self.streams().cloned().collect();
        if self.closed.swap(true, AcqRel) {
            return;
        }
        self.state.lock().barrier = None;
        for stream in streams {
            if borrowed(&stream.native) {
                // After a fault there is nothing left to wait for.
                let _ = stream.synchronize();
                self.pool.forget(&stream);
            } else {
                self.pool.release(stream);
            }
        }
    }
}
