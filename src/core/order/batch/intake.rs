//! Takes in a batch's commands, and decides for each whether it is left pending or sent at once.

use std::sync::{Arc, Weak};

use super::detector::Detector;
use super::graphs::Graph;
use super::meter::Meter;
use super::policy::{Batching, Patching};
use super::queue::Queue;
use super::sequence::{Action, Sequence};
use super::timer::{PATIENCE, Timer};
use crate::core::order::clock::Clock;
use crate::core::order::native::{Mutex, MutexGuard, Native};
use crate::core::order::progress::Destination;
use crate::core::order::slot::SharedSlot;
use crate::error::Result;
use crate::hip::{host_nanoseconds, mix};
use crate::log::{self, Level};
use crate::rare::out_of_line;

/// A batch under its lock, which its streams and its timer share. The lock comes after a stream's.
pub struct SharedBatch<S: Destination>(Arc<Mutex<S::Gpu, Batch<S>>>);

impl<S: Destination> Clone for SharedBatch<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: Destination> SharedBatch<S> {
    pub fn new(batching: Batching<S>) -> Self {
        Self(Arc::new_cyclic(|this| Mutex::<S::Gpu, _>::new(Batch::new(batching, this.clone()))))
    }

    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_, S::Gpu, Batch<S>> {
        self.0.lock()
    }

    #[inline(always)]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, S::Gpu, Batch<S>>> {
        self.0.try_lock()
    }

    /// What its timer does: sends what has been pending for too long, unless another thread is at the batch.
    pub fn send_overdue(&self) {
        if let Some(mut batch) = self.try_lock().filter(|batch| !batch.queue.is_empty()) {
            log::write(Level::Debug, "pending launches are overdue");
            if batch.batching.policy.is_measured {
                batch.detector.note_overdue();
            }
            // What cannot be sent stays pending. It fails the stream's next call, and the timer tries again.
            if batch.batching.gpu.enter().and_then(|_entered| batch.send_singly()).is_err() {
                batch.timer.iter_mut().for_each(Timer::back_off);
            }
        }
    }

    /// Forgets its patterns and graphs, and ends its timer, if none of them is in use.
    pub fn reset_if_idle(&self) {
        let is_idle = |batch: &Batch<S>| batch.queue.is_empty() && batch.queue.graphs.are_idle();
        let _unlocked_first = self
            .try_lock()
            .filter(|batch| batch.detector.has_patterns() && is_idle(batch))
            .map(|mut batch| {
                (batch.detector, batch.meter) = (Detector::new(batch.batching.policy), Meter::new());
                batch.sequence.clear();
                (batch.is_whole, batch.unmetered) = (false, None);
                (batch.queue.graphs.take(), batch.timer.take())
            });
    }
}

/// The stream's side of one command.
pub struct Submission<'a, S: Destination, Count> {
    pub stream: &'a Arc<S>,
    pub clock: &'a Clock,
    /// The stream's latest point, if that needs a record, which has to come first.
    pub deferred: Option<&'a SharedSlot<S>>,
    /// Counts the command as submitted.
    pub count: Count,
}

pub struct Batch<S: Destination> {
    batching: Batching<S>,
    sequence: Sequence,
    /// The host's time at the sequence's first step.
    began: u64,
    queue: Queue<S>,
    /// The sequence takes no more steps.
    is_whole: bool,
    detector: Detector,
    meter: Meter,
    /// The launches of the last sequence, which the meter has yet to hear of, and whether only its length ended it.
    unmetered: Option<(usize, bool)>,
    timer: Option<Timer>,
    this: Weak<Mutex<S::Gpu, Self>>,
}

impl<S: Destination> Batch<S> {
    fn new(batching: Batching<S>, this: Weak<Mutex<S::Gpu, Self>>) -> Self {
        Self {
            batching,
            sequence: Sequence::default(),
            began: 0,
            queue: Queue::new(),
            is_whole: false,
            detector: Detector::new(batching.policy),
            meter: Meter::new(),
            unmetered: None,
            timer: None,
            this,
        }
    }

    /// Submits a launch, and tells whether it did: some are never batched.
    pub fn launch(
        &mut self,
        submission: Submission<S, impl FnOnce()>,
        launch: <S::Gpu as Native>::Launch<'_>,
    ) -> Result<bool> {
        let Batching { gpu, policy, .. } = self.batching;
        let Some(key) = gpu.key(launch, policy.patching != Patching::Never) else { return Ok(false) };
        let stream = submission.stream;
        self.make_room(stream)?;
        if let Some((launches, was_full)) = self.unmetered.take() {
            self.measure(stream, launches, !was_full || stream.has_reached_latest());
        }
        self.add(
            submission,
            Action::Launch(key),
            |queue, sequence| queue.keep_launch(sequence, stream, launch),
            || S::Gpu::launch(stream.native(), launch),
        )?;
        self.is_whole |= self.is_full();
        // The program will probably release a point that it still has before its next call, which ends the sequence too.
        if self.is_whole && !self.queue.has_inner_point() {
            // This launch has been accepted. What cannot be sent stays pending, and fails the stream's next call.
            let _ = self.end_sequence();
        }
        Ok(true)
    }

    /// Submits a wait for a point, and tells whether it did: the point has to lie in the sequence.
    pub fn wait_for(
        &mut self,
        submission: Submission<S, impl FnOnce()>,
        point: &SharedSlot<S>,
    ) -> Result<bool> {
        let (stream, gpu) = (submission.stream, self.batching.gpu);
        self.make_room(stream)?;
        let Some(awaited) = self.sequence.find(point.position) else { return Ok(false) };
        self.add(
            submission,
            Action::Wait(awaited),
            |queue, _| queue.keep_wait(awaited, point),
            || S::Gpu::wait_for(stream.native(), point.event(gpu)?),
        )?;
        Ok(true)
    }

    #[inline(always)]
    fn make_room(&mut self, stream: &S) -> Result {
        if self.is_whole || !self.sequence.has_room_for(stream.id) { self.end_sequence() } else { Ok(()) }
    }

    fn is_full(&self) -> bool {
        let policy = &self.batching.policy;
        self.sequence.launches >= policy.longest && !(self.sequence.has_branches && policy.has_branches)
    }

    /// Adds a step to the sequence. If a pattern foretold all of that, it calls `keep`, and otherwise `issue`.
    #[inline(always)]
    fn add(
        &mut self,
        Submission { stream, clock, deferred, count }: Submission<S, impl FnOnce()>,
        action: Action,
        keep: impl FnOnce(&mut Queue<S>, &Sequence),
        issue: impl FnOnce() -> Result,
    ) -> Result {
        let detail = match action {
            Action::Launch(key) => key,
            Action::Wait(awaited) => awaited as u64,
        };
        let number = self.sequence.number(stream.id);
        let key = mix(mix(1, detail), number as u64);
        let is_all_pending = self.sequence.steps.is_empty() || !self.queue.is_empty();
        let is_kept = self.meter.is_on() && is_all_pending && self.detector.expects(key) && self.set_timer();
        if !is_kept {
            self.send_singly()?;
            self.place_record(stream, deferred)?;
        }
        let start = stream.latest();
        count();
        if is_kept {
            self.queue.push(&self.sequence, number, stream, start, clock, deferred);
            keep(&mut self.queue, &self.sequence);
        } else {
            // Only a launch that the driver took can become part of a pattern, so a bad one is never left pending.
            issue()?;
        }
        if S::Gpu::HAS_TIMER && self.sequence.steps.is_empty() {
            self.began = host_nanoseconds();
        }
        self.sequence.push(number, stream.latest(), action);
        self.is_whole = self.detector.push(key);
        Ok(())
    }

    /// Whether the stream has a step in the sequence, which is too young to be overdue.
    pub fn has_just_begun(&self, stream: &S) -> bool {
        S::Gpu::HAS_TIMER
            && self.sequence.number(stream.id) < self.sequence.streams.len()
            && host_nanoseconds() < self.began + PATIENCE
    }

    /// Sees to the record of a stream's latest point: after its pending commands, or now if it has none.
    #[inline(always)]
    pub fn place_record(&mut self, stream: &S, deferred: Option<&SharedSlot<S>>) -> Result {
        match deferred {
            Some(slot) if stream.is_batched() => {
                self.queue.keep_point(self.sequence.last_step(self.sequence.number(stream.id)), slot);
            }
            Some(slot) => slot.record(stream)?,
            None => {}
        }
        stream.set_deferred_record(false);
        Ok(())
    }

    /// Sets the timer at a sequence's first step, and again while a long one grows. Tells whether there is one.
    #[inline(always)]
    fn set_timer(&mut self) -> bool {
        let is_due =
            S::Gpu::HAS_TIMER && self.sequence.steps.len().is_multiple_of(self.batching.policy.longest);
        !is_due
            || out_of_line(move || {
                self.timer = self.timer.take().or_else(|| {
                    let this = self.this.clone();
                    Timer::start(move || {
                        this.upgrade().map(SharedBatch).iter().for_each(SharedBatch::send_overdue)
                    })
                });
                self.timer.as_mut().map(Timer::set).is_some()
            })
    }

    /// Sends what is pending, and leaves no more of this sequence pending.
    #[inline(always)]
    fn send_singly(&mut self) -> Result {
        self.detector.give_up();
        self.send(false)
    }

    #[inline(always)]
    fn send(&mut self, as_graphs: bool) -> Result {
        if !self.queue.is_empty() {
            self.queue.send(&self.batching, &self.sequence, as_graphs)?;
            self.timer.iter_mut().for_each(Timer::clear);
        }
        Ok(())
    }

    /// Sends what is pending, as graphs if it is a whole pattern, and begins a new sequence.
    pub fn end_sequence(&mut self) -> Result {
        self.is_whole = true;
        let is_pattern = self.detector.end();
        self.send(is_pattern)?;
        if self.batching.policy.is_measured && self.sequence.launches > 0 && self.detector.has_patterns() {
            self.unmetered = Some((self.sequence.launches, self.is_full()));
        }
        self.sequence.clear();
        self.is_whole = false;
        Ok(())
    }

    /// It comes at the start of a sequence, so that the time since the last one includes any wait for the GPU.
    fn measure(&mut self, stream: &S, launches: usize, follows_wait: bool) {
        if std::mem::take(&mut self.queue.graphs.has_built) {
            self.meter.note_build();
        }
        if std::mem::take(&mut self.detector.has_learnt) {
            self.meter.note_new_pattern();
        }
        if let Some(ratio) = self.meter.note(launches, follows_wait, host_nanoseconds) {
            let (id, state) = (stream.id, if self.meter.is_on() { "on" } else { "off" });
            log::write(
                Level::Info,
                format_args!("batching is {state} for stream {id}: it took {ratio:.2} of the time"),
            );
        }
    }

    /// Hands over its graphs, which may still be running.
    pub fn take_graphs(&mut self) -> Vec<Graph<S>> {
        self.queue.graphs.take()
    }
}
