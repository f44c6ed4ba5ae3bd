//! The one owner of all that a stream has accepted and the driver has not been given.
//!
//! That is, in this order, the commands in its batch and the record of its latest point. [`Pending::drain`] sends them,
//! and comes before every other call that the driver orders on the stream. What cannot be sent stays pending and fails
//! that call, so later work never overtakes it.
//!
//! A stream has a batch of its own. Streams that one thread makes wait for each other move to the GPU's joint batch.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::batch::{Batching, SharedBatch, Submission};
use super::clock::Clock;
use super::native::{Mutex, Native};
use super::progress::Destination;
use super::registry::Registry;
use super::slot::{SharedSlot, Slots};
use crate::error::Result;
use crate::rare::{out_of_line, rarely};

/// What to do when another thread is sending the batch. The driver may be blocking that thread.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    Wait,
    GiveUp,
}

/// The batch of the streams that wait for each other.
///
/// Only one thread adds to it. So if the driver blocks a send, it holds up no thread that it would not have held up
/// without batching.
pub struct Joint<S: Destination> {
    pub batching: Batching<S>,
    pub batch: SharedBatch<S>,
    /// That thread, or 0. Written under the lock.
    thread: AtomicUsize,
    streams: Mutex<S::Gpu, usize>,
}

impl<S: Destination> Joint<S> {
    pub fn new(batching: Batching<S>) -> Self {
        Self {
            batching,
            batch: SharedBatch::new(batching),
            thread: AtomicUsize::new(0),
            streams: Default::default(),
        }
    }

    #[inline(always)]
    pub fn is_this_threads(&self) -> bool {
        self.thread.load(Ordering::Acquire) == S::Gpu::this_thread()
    }

    fn admit(&self) -> bool {
        let mut streams = self.streams.lock();
        if *streams == 0 {
            self.thread.store(S::Gpu::this_thread(), Ordering::Release);
        }
        *streams += usize::from(self.is_this_threads());
        self.is_this_threads()
    }

    pub fn is_unused(&self) -> bool {
        *self.streams.lock() == 0
    }
}

/// It lies under its stream's lock. Whatever may call the driver needs the GPU current.
pub struct Pending<S: Destination> {
    /// The newest is the latest point's.
    pub slots: Slots<S>,
    /// Its own batch, unless it never batches.
    own: Option<SharedBatch<S>>,
    /// The batch that it uses in place of that.
    joint: Option<&'static Joint<S>>,
    /// The batch's current sequence may have commands of this stream, pending or already sent.
    is_in_sequence: bool,
    registry: &'static Registry<S>,
    is_registered: bool,
}

impl<S: Destination> Pending<S> {
    pub fn new(registry: &'static Registry<S>, batching: Option<Batching<S>>) -> Self {
        let own = batching.map(SharedBatch::new);
        Self {
            slots: Slots::default(),
            own,
            joint: None,
            is_in_sequence: false,
            registry,
            is_registered: false,
        }
    }

    #[inline(always)]
    pub fn batches(&self) -> bool {
        self.own.is_some()
    }

    #[inline(always)]
    pub fn joint(&self) -> Option<&'static Joint<S>> {
        self.joint
    }

    pub fn batch(&self) -> Option<&SharedBatch<S>> {
        self.joint.map(|joint| &joint.batch).or(self.own.as_ref())
    }

    /// Gives the driver everything. Returns false only if it gave up.
    #[inline(always)]
    pub fn drain(&mut self, stream: &S, patience: Patience) -> Result<bool> {
        if !self.drain_batch(stream, patience)? {
            return Ok(false);
        }
        if let Some(slot) = self.slots.deferred(stream) {
            slot.record(stream)?;
        }
        stream.set_deferred_record(false);
        Ok(true)
    }

    /// The first half of [`Self::drain`], which is enough for a call that puts nothing on the stream.
    #[inline(always)]
    pub fn drain_batch(&mut self, stream: &S, patience: Patience) -> Result<bool> {
        if rarely(self.is_in_sequence) {
            out_of_line(move || self.end_sequence(stream, patience))
        } else {
            Ok(true)
        }
    }

    fn end_sequence(&mut self, stream: &S, patience: Patience) -> Result<bool> {
        while let Some(shared) = self.batch() {
            // The holder of the joint batch's lock may be blocked on another stream, after it has sent ours.
            let may_block = patience == Patience::Wait && self.joint.is_none();
            match if may_block { Some(shared.lock()) } else { shared.try_lock() } {
                Some(mut batch) => {
                    batch.end_sequence()?;
                    break;
                }
                None if !stream.is_batched() => break,
                None if patience == Patience::GiveUp => return Ok(false),
                None => S::Gpu::yield_now(),
            }
        }
        self.is_in_sequence = false;
        Ok(true)
    }

    /// Whether another thread has the batch's lock.
    pub fn is_being_sent(&self) -> bool {
        self.batch().is_some_and(|batch| batch.try_lock().is_none())
    }

    /// Whether the batch has had a launch of the stream for no longer than it could have left that pending.
    pub fn has_just_launched(&self, stream: &S) -> bool {
        self.is_in_sequence
            && self.batch().and_then(SharedBatch::try_lock).is_some_and(|batch| batch.has_just_begun(stream))
    }

    /// Makes the deferred record, or leaves it to the batch that it has to follow. The sequence goes on.
    pub fn place_record(&mut self, stream: &S) -> Result {
        let deferred = self.slots.deferred(stream);
        match self.batch().filter(|_| stream.is_batched()) {
            Some(batch) => batch.lock().place_record(stream, deferred),
            None => deferred
                .map_or(Ok(()), |slot| slot.record(stream))
                .map(|()| stream.set_deferred_record(false)),
        }
    }

    /// Gives a launch to the batch. `count` is called once it is sure to be submitted. Tells whether the batch took it.
    pub fn launch(
        &mut self,
        stream: &Arc<S>,
        clock: &Clock,
        launch: <S::Gpu as Native>::Launch<'_>,
        count: impl FnOnce(),
    ) -> Result<bool> {
        self.register(stream);
        self.is_in_sequence = true;
        let Some(batch) = self.batch() else { return Ok(false) };
        batch
            .lock()
            .launch(Submission { stream, clock, deferred: self.slots.deferred(stream), count }, launch)
    }

    /// The same for a wait on another stream's point, which has its record or is in the joint batch.
    pub fn wait_for(
        &mut self,
        stream: &Arc<S>,
        clock: &Clock,
        point: &SharedSlot<S>,
        count: impl FnOnce(),
    ) -> Result<bool> {
        let Some(joint) = self.joint else { return Ok(false) };
        self.register(stream);
        let submission = Submission { stream, clock, deferred: self.slots.deferred(stream), count };
        let outcome = joint.batch.lock().wait_for(submission, point);
        self.is_in_sequence |= !matches!(outcome, Ok(false));
        outcome
    }

    /// Notes that the latest point has no record yet.
    #[inline(always)]
    pub fn defer_record(&mut self, stream: &Arc<S>) {
        stream.set_deferred_record(true);
        self.register(stream);
    }

    #[inline(always)]
    fn register(&mut self, stream: &Arc<S>) {
        if rarely(!self.is_registered) {
            self.is_registered = true;
            self.registry.add(stream);
        }
    }

    /// It comes after a drain.
    pub fn unregister(&mut self, stream: &S) {
        if std::mem::take(&mut self.is_registered) {
            self.registry.remove(stream.id);
        }
    }

    /// Moves to the joint batch, and tells whether that could be done.
    pub fn join(&mut self, stream: &S, joint: &'static Joint<S>) -> Result<bool> {
        if self.joint.is_none()
            && self.batches()
            && self.drain_batch(stream, Patience::GiveUp)?
            && joint.admit()
        {
            self.joint = Some(joint);
        }
        Ok(self.joint.is_some())
    }

    /// Moves back to its own batch.
    pub fn leave_joint(&mut self, stream: &S) -> Result {
        if let Some(joint) = self.joint {
            self.drain_batch(stream, Patience::Wait)?;
            *joint.streams.lock() -= 1;
            self.joint = None;
        }
        Ok(())
    }

    /// Batches no more. Its graphs stay until the stream is idle.
    pub fn stop_batching(&mut self, stream: &S) -> Result<Option<SharedBatch<S>>> {
        self.drain(stream, Patience::Wait)?;
        self.leave_joint(stream)?;
        Ok(self.own.take())
    }

    pub fn own_batch(&self) -> Option<&SharedBatch<S>> {
        self.own.as_ref()
    }

    /// Empties it, for a stream that will never submit again. What it returns is to be dropped outside the lock.
    pub fn retire(&mut self, stream: &S) -> impl Sized + use<S> {
        // Only a stream that has failed for good still has commands that cannot be sent.
        let _ = self.leave_joint(stream);
        self.unregister(stream);
        self.is_in_sequence = false;
        (std::mem::take(&mut self.slots), self.own.take())
    }
}
