//! A point on a stream, and the host's questions and waits about it.

use std::ops::Deref;
use std::sync::Arc;
use std::thread;

use smallvec::SmallVec;

use super::clock::Position;
use super::naps::Naps;
use super::native::Native;
use super::progress::Destination;
use super::slot::{SharedSlot, Slot};
use crate::error::{Result, error};
use crate::hip::EventKind;

/// A stream that can be asked for a record which it has put off.
pub trait Recorder: Destination + Sized {
    /// Returns false if that meant waiting for another thread, and it may not.
    fn record(&self, slot: &Slot<Self>, may_wait: bool) -> Result<bool>;
}

/// Having one obliges its stream to record it before later work.
pub struct Point<S: Recorder>(pub(super) SharedSlot<S>);

impl<S: Recorder> Clone for Point<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Recorder> Point<S> {
    pub fn imported(event: <S::Gpu as Native>::Event) -> Self {
        Self(SharedSlot::new(Slot::imported(event)))
    }

    pub fn stream(&self) -> Option<&Arc<S>> {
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
    pub fn event(&self) -> Result<&<S::Gpu as Native>::Event> {
        if let Some(stream) = self.stream().filter(|_| !self.0.is_recorded()) {
            stream.record(&self.0, true)?;
        }
        self.0
            .existing_event()
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_EVENT, "the event was never recorded"))
    }

    /// Asks the driver. It never waits for the stream's lock, whose holder the driver may be blocking.
    pub fn is_done(&self) -> Result<bool> {
        if self.is_known_done() {
            return Ok(true);
        }
        if let Some(stream) = self.stream().filter(|_| !self.0.is_recorded())
            && !stream.record(&self.0, false)?
        {
            return Ok(false);
        }
        let done = S::Gpu::is_done(self.event()?)?;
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
        if let Some(outcome) = S::Gpu::wait_in_driver(self.event()?, asleep) {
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
pub struct Points<S: Recorder>(SmallVec<[Point<S>; 4]>);

impl<S: Recorder> Default for Points<S> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<S: Recorder> Clone for Points<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Recorder> Points<S> {
    #[inline]
    pub fn add(&mut self, point: &Point<S>) {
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

impl<S: Recorder> Deref for Points<S> {
    type Target = [Point<S>];

    fn deref(&self) -> &[Point<S>] {
        &self.0
    }
}

impl<S: Recorder> From<&Point<S>> for Points<S> {
    fn from(point: &Point<S>) -> Self {
        let mut points = Self::default();
        points.add(point);
        points
    }
}
