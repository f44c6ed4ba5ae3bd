//! A point on a stream, and the host's questions and waits about it.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;

use smallvec::SmallVec;

use super::clock::{Clock, Position};
use super::{Naps, Native, Stream};
use crate::error::{Result, error};
use crate::hip::EventKind;

/// Holding one obliges its stream to record it before later work.
pub struct Point<N: Native>(pub(super) triomphe::Arc<Slot<N>>);

/// The stream reuses a slot, with its native events, once nobody else holds it.
pub(super) struct Slot<N: Native> {
    /// `None` for an event that the application recorded, we know not where.
    pub stream: Option<Arc<Stream<N>>>,
    pub position: Position,
    pub clock: Clock,
    pub kind: EventKind,
    pub recorded: AtomicBool,
    /// One for each kind, made on first need.
    pub events: [OnceLock<N::Event>; 3],
}

impl<N: Native> Slot<N> {
    pub fn new(stream: Option<Arc<Stream<N>>>) -> Self {
        Self {
            stream,
            position: Position::default(),
            clock: Clock::default(),
            kind: EventKind::Plain,
            recorded: AtomicBool::new(false),
            events: Default::default(),
        }
    }

    pub fn event(&self) -> &OnceLock<N::Event> {
        &self.events[self.kind as usize]
    }

    pub fn is_recorded(&self) -> bool {
        self.recorded.load(Ordering::Acquire)
    }
}

impl<N: Native> Clone for Point<N> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<N: Native> Point<N> {
    pub fn imported(event: N::Event) -> Self {
        let slot = Slot { recorded: AtomicBool::new(true), ..Slot::new(None) };
        slot.event().get_or_init(|| event);
        Self(triomphe::Arc::new(slot))
    }

    pub fn stream(&self) -> Option<&Arc<Stream<N>>> {
        self.0.stream.as_ref()
    }

    pub fn position(&self) -> Option<Position> {
        self.stream().map(|_| self.0.position)
    }

    /// Whether it is known to be done, without asking the driver.
    pub fn is_known_done(&self) -> bool {
        self.stream().is_some_and(|stream| stream.has_reached(self.0.position.sequence))
    }

    /// Its native event, recorded now if that was put off. Only then is the stream's lock taken.
    pub fn event(&self) -> Result<&N::Event> {
        if let Some(stream) = self.stream().filter(|_| !self.0.is_recorded()) {
            stream.record_held(&self.0)?;
        }
        self.0
            .event()
            .get()
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_EVENT, "the event was never recorded"))
    }

    /// Asks the driver. It never waits for the stream's lock, whose holder the driver may be blocking.
    pub fn is_done(&self) -> Result<bool> {
        if self.is_known_done() {
            return Ok(true);
        }
        if let Some(stream) = self.stream().filter(|_| !self.0.is_recorded())
            && !stream.try_record_held(&self.0)?
        {
            return Ok(false);
        }
        let done = N::is_done(self.event()?)?;
        if done {
            self.note_done();
        }
        Ok(done)
    }

    fn note_done(&self) {
        if let Some(stream) = self.stream() {
            stream.note_reached(self.0.position.sequence);
        }
    }

    /// Whether a sleeping wait for it is the driver's own, and not a series of naps.
    pub fn sleeps_in_driver(&self) -> bool {
        self.0.kind == EventKind::Sleeping
    }

    /// Blocks until it is done, holding no lock.
    pub fn wait(&self, asleep: bool) -> Result {
        if self.is_known_done() {
            return Ok(());
        }
        if let Some(outcome) = N::wait_in_driver(self.event()?, asleep) {
            return outcome.map(|()| self.note_done());
        }
        let mut naps = asleep.then(Naps::new);
        while !self.is_done()? {
            naps.as_mut().map_or_else(thread::yield_now, Naps::take_next);
        }
        Ok(())
    }
}

/// A set of points to wait for, which keeps only the latest of each stream and none that is known to be done.
pub struct Points<N: Native>(SmallVec<[Point<N>; 4]>);

impl<N: Native> Default for Points<N> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<N: Native> Clone for Points<N> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<N: Native> Points<N> {
    #[inline]
    pub fn add(&mut self, point: &Point<N>) {
        if point.is_known_done() {
            return;
        }
        let stream = point.position().map(|position| position.stream);
        match stream.and_then(|stream| self.0.iter_mut().find(|kept| kept.0.position.stream == stream)) {
            Some(kept) if kept.0.position.sequence < point.0.position.sequence => *kept = point.clone(),
            Some(_) => {}
            None => self.0.push(point.clone()),
        }
    }

    pub fn wait(&self, asleep: bool) -> Result {
        self.iter().try_for_each(|point| point.wait(asleep))
    }
}

impl<N: Native> Deref for Points<N> {
    type Target = [Point<N>];

    fn deref(&self) -> &[Point<N>] {
        &self.0
    }
}

impl<N: Native> From<&Point<N>> for Points<N> {
    fn from(point: &Point<N>) -> Self {
        let mut points = Self::default();
        points.add(point);
        points
    }
}
