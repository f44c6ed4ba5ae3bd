//! One native stream: how commands are submitted to it, and how they get their points.
//!
//! A point is recorded only when it is needed, or when it is still referenced as later work goes to the driver. A record
//! never lands behind later work.

use std::ops::Deref;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};

use super::batch::{Batching, Policy, SharedBatch};
use super::clock::Clock;
use super::epochs::{EpochMember, Epochs};
use super::hardware::Hardware;
use super::native::{Mutex, Native, StreamWork};
use super::pending::{Joint, Patience, Pending};
use super::plan;
use super::point::{self, Recorder};
use super::progress::{Destination, Progress};
use super::registry::Registry;
use super::slot::Slot;
use crate::error::Result;
use crate::hip::{EventKind, StreamKind};
use crate::rare::{out_of_line, rarely};

/// A stream leaves the joint batch after so many submissions in which it had nothing to do with another stream.
const JOINT_LIFE: u64 = 256;

pub type Point<N> = point::Point<Stream<N>>;
pub type Points<N> = point::Points<Stream<N>>;

/// What the streams of one GPU have in common. It lives as long as the GPU, which is for good.
pub struct Common<N: Native> {
    pub hardware: &'static Hardware<N>,
    pub epochs: Epochs<Stream<N>>,
    pub registry: &'static Registry<Stream<N>>,
    /// `None` where batching is off.
    pub joint: Option<Joint<Stream<N>>>,
}

impl<N: Native> Common<N> {
    pub fn new(gpu: N, policy: Option<Policy>) -> &'static Self {
        let (hardware, registry) =
            (&*Box::leak(Box::new(Hardware::new(gpu))), &*Box::leak(Box::new(Registry::new())));
        let joint = policy.map(|policy| Joint::new(Batching::new(gpu, policy, hardware, registry)));
        Box::leak(Box::new(Self { hardware, epochs: Epochs::new(), registry, joint }))
    }
}

pub struct Stream<N: Native> {
    pub native: N::Stream,
    progress: Progress,
    gpu: N,
    common: &'static Common<N>,
    pub(super) kind: StreamKind,
    /// It may have been given the same hardware queue as another stream.
    pub(super) shares_hardware: bool,
    /// Other code has the native handle, and may submit at any time.
    foreign: AtomicBool,
    /// The thread that last gave it a launch for a batch, or 0.
    launching_thread: AtomicUsize,
    /// Its count of submissions when it last waited for another stream, or another for it.
    linked_at: AtomicU64,
    pub(super) follower: Mutex<N, Follower<N>>,
    /// The driver blocks a submission while its hardware queue is full, and the submitter then holds this lock. So
    /// whatever must not wait for the GPU only tries it.
    pub(super) state: Mutex<N, State<N>>,
}

/// The stream that last waited for this one. Once it has done `after` submissions, this one has done `covered`.
pub(super) struct Follower<N: Native> {
    pub stream: Weak<Stream<N>>,
    pub after: u64,
    pub covered: u64,
}

pub(super) struct State<N: Native> {
    pub pending: Pending<Stream<N>>,
    clock: Clock,
    /// A point of another stream that is the very same moment as this stream's latest submission.
    alias: Option<Point<N>>,
    /// Native code shares the GPU. A deferred record could land behind its work, so none is deferred.
    records_at_once: bool,
    /// The epoch in which it is known to be busy, or 0.
    epoch: u64,
    /// The point that a poll watches, and the number of submissions before it.
    pub probe: Option<(Point<N>, u64)>,
    /// Its count of submissions when the program last asked whether it is idle.
    pub asked_at: u64,
    /// A batch that it no longer uses, and whose graphs may be running.
    stopped_batch: Option<SharedBatch<Stream<N>>>,
}

/// Which points a submission returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WantedPoints {
    Nothing,
    End(EventKind),
    /// Timed points on both sides of the work.
    StartAndEnd,
}

pub struct CommandPoints<N: Native> {
    pub start: Option<Point<N>>,
    pub end: Option<Point<N>>,
}

impl<N: Native> Stream<N> {
    pub(super) fn new(
        gpu: N,
        common: &'static Common<N>,
        native: N::Stream,
        kind: StreamKind,
        shares_hardware: bool,
    ) -> Arc<Self> {
        // Native code on the default stream expects to come after all that such a stream has been given.
        let batching = common.joint.as_ref().filter(|_| !kind.syncs_with_default).map(|joint| joint.batching);
        let state = Mutex::<N, _>::new(State {
            pending: Pending::new(common.registry, batching),
            clock: Clock::default(),
            alias: None,
            records_at_once: false,
            epoch: 0,
            probe: None,
            asked_at: 0,
            stopped_batch: None,
        });
        let (progress, (foreign, launching_thread, linked_at)) = (Progress::new(), Default::default());
        Arc::new(Self {
            native,
            progress,
            gpu,
            common,
            kind,
            shares_hardware,
            foreign,
            launching_thread,
            linked_at,
            follower: Mutex::<N, _>::new(Follower { stream: Weak::new(), after: 0, covered: 0 }),
            state,
        })
    }

    pub(super) fn is_foreign(&self) -> bool {
        self.foreign.load(Acquire)
    }

    /// Whether it is known to hold nothing, without asking the driver.
    pub fn is_known_idle(&self) -> bool {
        self.has_reached_latest() && !self.is_foreign()
    }

    /// Whether later submissions here are already ordered after all that `other` holds.
    pub(super) fn follows_all_of(&self, other: &Self) -> bool {
        !other.is_foreign() && self.state.lock().clock.covers(other.latest())
    }

    pub(super) fn owns(&self, point: &Point<N>) -> bool {
        point.position().is_some_and(|position| position.stream == self.id)
    }

    /// Submits the waits for `after` and then `work`, which must not wait for the stream.
    #[inline(always)]
    pub fn submit<'a>(
        self: &Arc<Self>,
        after: &[Point<N>],
        work: Option<impl StreamWork<'a, N>>,
        want: WantedPoints,
    ) -> Result<CommandPoints<N>> {
        let waits = after.iter().any(|point| !self.owns(point));
        if rarely(waits) {
            self.prepare_points(after)?;
        }
        if waits || work.is_some() {
            self.drain_others_if_sharing()?;
        }
        let state = &mut *self.state.lock();
        let is_bare_mark = work.is_none() && !waits && !state.records_at_once;
        let calls_driver =
            !(is_bare_mark && matches!(want, WantedPoints::Nothing | WantedPoints::End(EventKind::Plain)));
        let _entered = if calls_driver { self.gpu.enter()? } else { N::Entered::default() };
        if rarely(waits) {
            self.wait_for_all(state, after)?;
        }
        let mut points = CommandPoints { start: None, end: None };
        if want == WantedPoints::StartAndEnd {
            points.start = Some(self.mark(state, EventKind::Timed)?);
        }
        if let Some(work) = work {
            let is_taken = match work.batchable() {
                Some(launch) if state.pending.batches() => self.give_to_batch(state, launch)?,
                _ => false,
            };
            if !is_taken {
                // Work that fails half way may have queued something, so it is counted first.
                self.advance(state).and_then(|()| work.issue(&self.native))?;
            }
        } else if want == WantedPoints::StartAndEnd {
            points.end = points.start.clone();
            return Ok(points);
        }
        points.end = match want {
            WantedPoints::Nothing => None,
            WantedPoints::End(kind) => Some(self.mark(state, kind)?),
            WantedPoints::StartAndEnd => Some(self.mark(state, EventKind::Timed)?),
        };
        Ok(points)
    }

    #[inline(never)]
    fn give_to_batch(self: &Arc<Self>, state: &mut State<N>, launch: N::Launch<'_>) -> Result<bool> {
        self.launching_thread.store(N::this_thread(), Relaxed);
        self.leave_joint_if_apart(state)?;
        let State { pending, clock, alias, epoch, .. } = state;
        pending.launch(self, clock, launch, || self.count(alias, epoch))
    }

    #[inline(always)]
    fn leave_joint_if_apart(&self, state: &mut State<N>) -> Result {
        let is_apart = |joint: &Joint<Self>| {
            !joint.is_this_threads() || self.latest().sequence > self.linked_at.load(Relaxed) + JOINT_LIFE
        };
        if rarely(state.pending.joint().is_some_and(is_apart)) {
            state.pending.leave_joint(self)
        } else {
            Ok(())
        }
    }

    /// Sends what other streams have pending, if this one's next submission could hold it up.
    #[inline(always)]
    fn drain_others_if_sharing(&self) -> Result {
        let Common { hardware, registry, .. } = self.common;
        if rarely(hardware.is_shared() && registry.has_other_than(self.id)) {
            return out_of_line(move || {
                registry.those(|other| other.id != self.id).iter().try_for_each(|other| other.flush())
            });
        }
        Ok(())
    }

    /// Returns once the driver has all that the stream has accepted. It does not wait for another thread's submission
    /// that has nothing pending before it.
    pub fn flush(&self) -> Result {
        loop {
            if let Some(mut state) = self.state.try_lock() {
                if self.has_pending() {
                    let _entered = self.gpu.enter()?;
                    state.pending.drain(self, Patience::Wait)?;
                }
                state.pending.unregister(self);
                return Ok(());
            }
            if !self.has_pending() {
                return Ok(());
            }
            N::yield_now();
        }
    }

    /// The point after all that has been submitted.
    pub fn end(self: &Arc<Self>, kind: EventKind) -> Result<Point<N>> {
        let _entered = self.gpu.enter()?;
        self.mark(&mut self.state.lock(), kind)
    }

    /// Runs work that may block, with no lock held. Points from before it are recorded first, and points from
    /// after it cover it.
    pub fn run_unlocked<T>(self: &Arc<Self>, work: impl FnOnce(&N::Stream) -> T) -> Result<T> {
        self.drain_others_if_sharing()?;
        let _entered = self.gpu.enter()?;
        self.advance(&mut self.state.lock())?;
        let outcome = work(&self.native);
        self.advance(&mut self.state.lock())?;
        Ok(outcome)
    }

    /// Sees to it that other streams' points have their records, or will get them from the joint batch. That comes
    /// before this stream's lock, so that only one such lock is held at a time.
    #[cold]
    #[inline(never)]
    fn prepare_points(&self, points: &[Point<N>]) -> Result {
        for point in points.iter().filter(|point| !self.owns(point) && !point.is_known_done()) {
            let is_joined = match point.stream().and_then(|other| Some((other, self.joint_with(other)?))) {
                Some((other, joint)) => self.join(joint, None)? && other.join(joint, Some(&point.0))?,
                None => false,
            };
            if !is_joined {
                point.event()?;
            }
        }
        Ok(())
    }

    fn joint_with(&self, other: &Self) -> Option<&'static Joint<Self>> {
        let joint = self.common.joint.as_ref()?;
        let policy = joint.batching.policy;
        let suits = policy.joins_streams
            && std::ptr::eq(self.common, other.common)
            && other.launching_thread.load(Relaxed) == N::this_thread()
            && (self.kind == other.kind || policy.has_branches)
            && !self.common.hardware.is_shared();
        suits.then_some(joint)
    }

    /// Moves to the joint batch, and brings the record of `awaited` along. Tells whether that could be done at once.
    fn join(&self, joint: &'static Joint<Self>, awaited: Option<&Slot<Self>>) -> Result<bool> {
        let Some(mut state) = self.state.try_lock() else { return Ok(false) };
        self.linked_at.store(self.latest().sequence, Relaxed);
        let needs_record = awaited.is_some_and(|slot| !slot.is_recorded() && slot.position == self.latest());
        if state.pending.joint().is_some() && !needs_record {
            return Ok(joint.is_this_threads());
        }
        let _entered = self.gpu.enter()?;
        let is_joined = state.pending.join(self, joint)? && joint.is_this_threads();
        if is_joined && needs_record {
            state.pending.place_record(self)?;
        }
        Ok(is_joined)
    }

    #[cold]
    #[inline(never)]
    fn wait_for_all(self: &Arc<Self>, state: &mut State<N>, points: &[Point<N>]) -> Result {
        self.leave_joint_if_apart(state)?;
        points.iter().try_for_each(|point| self.wait_for(state, point))
    }

    fn wait_for(self: &Arc<Self>, state: &mut State<N>, point: &Point<N>) -> Result {
        let (latest, position) = (self.latest(), point.position());
        if point.is_known_done()
            || position.is_some_and(|position| !plan::needs_wait(latest, &state.clock, position))
        {
            return Ok(());
        }
        let is_alias =
            !self.is_foreign() && plan::coincides(latest, self.has_reached(latest.sequence), &point.0.clock);
        let State { pending, clock, alias, epoch, .. } = state;
        if !pending.wait_for(self, clock, &point.0, || self.count(alias, epoch))? {
            // The point was left to the joint batch, and another thread has since taken this stream out of that.
            if let Some(joint) = self.common.joint.as_ref().filter(|_| !point.0.is_recorded()) {
                joint.batch.lock().end_sequence()?;
            }
            self.advance(state)?;
            N::wait_for(&self.native, point.0.event(self.gpu)?)?;
        }
        // An imported event is the application's to record again, so it can stand for nothing of ours.
        if let Some((position, other)) = position.zip(point.stream()) {
            let (stream, after) = (Arc::downgrade(self), self.latest().sequence);
            *other.follower.lock() = Follower { stream, after, covered: position.sequence };
            state.clock.follow(position, &point.0.clock);
            state.alias = is_alias.then(|| point.clone());
        }
        Ok(())
    }

    /// Readies the stream for a submission that goes straight to the driver.
    #[inline(always)]
    pub(super) fn advance(self: &Arc<Self>, state: &mut State<N>) -> Result {
        state.pending.drain(self, Patience::Wait).map(|_| self.count(&mut state.alias, &mut state.epoch))
    }

    /// Counts one more submission. Later points no longer share a record with earlier ones.
    #[inline(always)]
    fn count(self: &Arc<Self>, alias: &mut Option<Point<N>>, epoch: &mut u64) {
        if rarely(alias.is_some()) {
            *alias = None;
        }
        let sequence = self.latest().sequence;
        if rarely(*epoch != self.common.epochs.current()) {
            *epoch = self.common.epochs.note_busy(self, *epoch, sequence);
        }
        self.note_submitted(sequence + 1);
    }

    #[inline(always)]
    pub(super) fn mark(self: &Arc<Self>, state: &mut State<N>, kind: EventKind) -> Result<Point<N>> {
        let serves =
            |slot: &Slot<Self>| kind != EventKind::Timed && (kind == EventKind::Plain || kind == slot.kind);
        if rarely(state.alias.is_some())
            && let Some(alias) = state.alias.as_ref().filter(|alias| serves(&alias.0))
        {
            return Ok(alias.clone());
        }
        let latest = self.latest();
        let newest = state.pending.slots.newest().filter(|slot| slot.position == latest);
        let slot = match newest {
            Some(slot) if rarely(serves(slot) && !self.is_foreign()) => slot.clone(),
            _ => {
                // A point of its own must not be taken for done with an earlier one.
                if rarely(newest.is_some() || self.is_foreign() || kind == EventKind::Timed) {
                    self.advance(state)?;
                }
                state.pending.slots.renew(self, &state.clock, kind)
            }
        };
        if rarely(
            kind == EventKind::Timed || state.records_at_once && !self.has_reached(slot.position.sequence),
        ) {
            // Its command is queued by now, and must not be reported as refused. The record is tried again when it
            // is needed, and a lasting fault shows then.
            let _ = slot.record(self);
        }
        if !rarely(slot.is_recorded()) {
            state.pending.defer_record(self);
        }
        Ok(point::Point(slot))
    }

    /// Leaves nothing pending from now on.
    pub(super) fn record_at_once(&self) -> Result {
        let _entered = self.gpu.enter()?;
        let mut state = self.state.lock();
        let stopped = state.pending.stop_batching(self)?;
        state.stopped_batch = stopped.or(state.stopped_batch.take());
        state.records_at_once = true;
        Ok(())
    }

    /// Ends every shortcut, before other code is given the native handle.
    pub(super) fn make_foreign(&self) -> Result {
        self.record_at_once()?;
        let mut state = self.state.lock();
        state.alias = None;
        self.foreign.store(true, Release);
        Ok(())
    }

    /// Lets go of the slots, which hold the stream. It then ends with the last of its points.
    pub(super) fn retire(&self) {
        let mut state = self.state.lock();
        let _ended =
            (state.pending.retire(self), state.alias.take(), state.probe.take(), state.stopped_batch.take());
        self.common.epochs.note_ended(self, std::mem::take(&mut state.epoch));
        drop(state);
    }
}

impl<N: Native> State<N> {
    /// The batch that has the stream's own graphs.
    pub fn own_batch(&self) -> Option<SharedBatch<Stream<N>>> {
        self.pending.own_batch().or(self.stopped_batch.as_ref()).cloned()
    }
}

impl<N: Native> Deref for Stream<N> {
    type Target = Progress;

    #[inline(always)]
    fn deref(&self) -> &Progress {
        &self.progress
    }
}

impl<N: Native> Destination for Stream<N> {
    type Gpu = N;

    #[inline(always)]
    fn gpu(&self) -> N {
        self.gpu
    }

    #[inline(always)]
    fn native(&self) -> &N::Stream {
        &self.native
    }
}

impl<N: Native> Recorder for Stream<N> {
    fn record(&self, slot: &Slot<Self>, may_wait: bool) -> Result<bool> {
        let Some(mut state) = (if may_wait { Some(self.state.lock()) } else { self.state.try_lock() }) else {
            return Ok(false);
        };
        let _entered = self.gpu.enter()?;
        // The event of a point that is done already reads as done, whether it is new or was last recorded earlier here.
        if self.has_reached(slot.position.sequence) && slot.kind != EventKind::Timed {
            return slot.event(self.gpu).map(|_| true);
        }
        if slot.is_recorded() {
            return Ok(true);
        }
        // The drain makes the record, unless that is a timed one which failed before.
        let is_drained =
            state.pending.drain(self, if may_wait { Patience::Wait } else { Patience::GiveUp })?;
        if is_drained { slot.record(self).map(|()| true) } else { Ok(false) }
    }
}

impl<N: Native> EpochMember for Stream<N> {
    fn try_leave_epoch(&self) -> bool {
        let state = self.state.try_lock().filter(|_| self.has_reached_latest());
        state.map(|mut state| state.epoch = 0).is_some()
    }
}

impl<N: Native> Drop for Stream<N> {
    fn drop(&mut self) {
        self.common.hardware.note_destroyed(self.kind);
    }
}
