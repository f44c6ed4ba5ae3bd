//! The host's questions about a whole stream, and its waits for one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::native::Native;
use super::pending::Patience;
use super::progress::Destination;
use super::stream::{Follower, State, Stream};
use crate::error::Result;
use crate::hip::EventKind;

/// Far longer than any submission takes while the hardware queue has room.
const LONGEST_SUBMISSION: Duration = Duration::from_millis(5);

impl<N: Native> Stream<N> {
    /// Whether so many submissions are done. It never waits, and keeps one record in flight to learn from.
    pub(super) fn poll(self: &Arc<Self>, sequence: u64) -> Result<bool> {
        self.poll_with(sequence, |state| state.pending.drain(self, Patience::GiveUp))
    }

    pub(super) fn poll_idle(self: &Arc<Self>) -> Result<bool> {
        self.poll(self.latest().sequence)
    }

    /// The same, for the program. libsycl asks once before each barrier, so only a second question ends a batch.
    ///
    /// It also leaves the barrier out if the answer is yes. A step would then differ with the GPU's pace, and never
    /// become a pattern. So launches that might as well have been pending count as unfinished too.
    pub(super) fn is_idle(self: &Arc<Self>) -> Result<bool> {
        self.learn_from_follower();
        let latest = self.latest().sequence;
        let (is_repeated, has_just_launched) = self.state.try_lock().map_or((false, false), |mut state| {
            (std::mem::replace(&mut state.asked_at, latest) == latest, state.pending.has_just_launched(self))
        });
        if is_repeated || self.has_reached(latest) {
            return self.poll(latest);
        }
        Ok(!self.is_batched()
            && !has_just_launched
            && self.poll_with(latest, |state| {
                Ok(!self.is_batched() && state.pending.place_record(self).map(|()| true)?)
            })?)
    }

    fn learn_from_follower(&self) {
        let follower = self.follower.lock();
        let (stream, Follower { after, covered, .. }) = (follower.stream.upgrade(), &*follower);
        // A stream that is out of use may have ended in a fault.
        if stream.as_ref().is_some_and(|stream| stream.has_reached(*after) && !stream.has_reached(u64::MAX)) {
            self.note_reached(*covered);
        }
        drop(follower);
    }

    /// `record` gives the driver the latest point's record, and tells whether it could.
    fn poll_with(
        self: &Arc<Self>,
        sequence: u64,
        record: impl Fn(&mut State<N>) -> Result<bool>,
    ) -> Result<bool> {
        while !self.has_reached(sequence) {
            let Some(mut state) = self.state.try_lock() else { return Ok(false) };
            if self.has_reached(sequence) {
                break;
            }
            let (point, covered) = match state.probe.take().filter(|(_, covered)| !self.has_reached(*covered))
            {
                Some(probe) => probe,
                None => {
                    let _entered = self.gpu().enter()?;
                    let point = self.mark(&mut state, EventKind::Plain)?;
                    if !record(&mut state)? {
                        return Ok(false);
                    }
                    (point, self.latest().sequence)
                }
            };
            if !point.is_done()? {
                state.probe = Some((point, covered));
                return Ok(false);
            }
            self.note_reached(covered);
        }
        Ok(true)
    }

    /// Whether the driver is blocking another thread that submits to the stream, or that sends its batch.
    pub(super) fn has_blocked_submitter(&self) -> bool {
        let (began, latest) = (Instant::now(), self.latest());
        let is_free = || {
            let state = self.state.try_lock();
            state.is_some_and(|state| !self.is_batched() || !state.pending.is_being_sent())
        };
        while !is_free() && self.latest() == latest {
            if began.elapsed() > LONGEST_SUBMISSION {
                return true;
            }
            N::yield_now();
        }
        false
    }

    /// Blocks until so many submissions are done, holding no lock.
    pub(super) fn wait(self: &Arc<Self>, sequence: u64) -> Result {
        let _entered = self.gpu().enter()?;
        let mut state = self.state.lock();
        if self.has_reached(sequence) {
            return Ok(());
        }
        let (end, covered) = (self.mark(&mut state, EventKind::Plain)?, self.latest().sequence);
        drop(state);
        end.wait(false).map(|()| self.note_reached(covered))
    }

    /// Blocks in the driver until the stream is idle, holding no lock.
    pub(super) fn synchronize(&self) -> Result {
        if !self.is_known_idle() {
            let _entered = self.gpu().enter()?;
            // A submission is counted before it reaches the driver, but not before its lock is released.
            let sequence = {
                let mut state = self.state.lock();
                state.pending.drain_batch(self, Patience::Wait)?;
                self.latest().sequence
            };
            N::synchronize(&self.native)?;
            self.note_reached(sequence);
        }
        Ok(())
    }

    /// Counts whatever other code has submitted so far as one submission.
    pub(super) fn count_foreign_work(self: &Arc<Self>) -> Result {
        let _entered = self.gpu().enter()?;
        let mut state = self.state.lock();
        if self.has_reached(u64::MAX) { Ok(()) } else { self.advance(&mut state) }
    }
}
