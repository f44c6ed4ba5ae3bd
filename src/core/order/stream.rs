//! One native stream, and the rule that makes its records cheap: a point is recorded only when it is needed, or
//! when it is still held as later work goes to the driver. A record never lands behind later work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use std::time::{Duration, Instant};

use super::batch::{Batcher, Cuts};
use super::clock::{Clock, Position};
use super::point::Slot;
use super::slots::Slots;
use super::{Mutex, Native, Point, StreamPool, StreamWork, plan};
use crate::error::Result;
use crate::hip::{EventKind, StreamKind};
use crate::rare::{out_of_line, rarely};

/// Just below 2^32, so that nearly every program passes it, and no counter could be too narrow unnoticed.
const FIRST_SEQUENCE: u64 = (1 << 32) - 8;

const LONGEST_SUBMISSION: Duration = Duration::from_millis(5);

pub struct Stream<N: Native> {
    pub native: N::Stream,
    gpu: N,
    pub(super) pool: &'static StreamPool<N>,
    pub(super) kind: StreamKind,
    pub id: u64,
    /// It may have been given the same hardware queue as another stream.
    pub(super) shares_hardware: bool,
    /// Counts submissions: work, and waits. Written under the lock.
    submitted: AtomicU64,
    /// How many of them are known to be done.
    reached: AtomicU64,
    /// Other code has the native handle, and may submit at any time.
    foreign: AtomicBool,
    /// The latest point has no record yet, or launches are held. Written under the lock.
    has_deferred_work: AtomicBool,
    /// The driver blocks a submission while its hardware queue is full, and the submitter then holds this lock. So
    /// whatever must not wait for the GPU only tries it.
    state: Mutex<N, State<N>>,
}

struct State<N: Native> {
    clock: Clock,
    slots: Slots<N>,
    /// A point of another stream that is the very same moment as this stream's latest submission.
    alias: Option<Point<N>>,
    /// Native code shares the GPU. A deferred record could land behind its work, so none is deferred.
    records_at_once: bool,
    /// The pool lists this stream among those that may have a deferred record.
    is_listed: bool,
    /// The epoch in which the pool knows this stream to be busy, or 0.
    epoch: u64,
    /// The point that [`Stream::poll`] watches, and the number of submissions before it.
    probe: Option<(Point<N>, u64)>,
    run: Run,
    /// What `run` becomes after one launch: `Ended` if the stream never batches.
    after_launch: Run,
    batcher: Option<Box<Batcher<N>>>,
    cuts: Cuts,
    /// The pool lists this stream among those that may hold launches.
    is_listed_as_holding: bool,
}

/// The launches that have followed one another with no other command between them.
///
/// The first is always sent at once. So the GPU starts early, and a lone launch costs no more than without batching.
#[derive(Clone, Copy, PartialEq)]
enum Run {
    Ended,
    Begun,
    /// The batcher has seen some of them, and may hold some.
    Batching,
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
        pool: &'static StreamPool<N>,
        native: N::Stream,
        kind: StreamKind,
        shares_hardware: bool,
    ) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let state = State {
            clock: Clock::default(),
            slots: Slots::default(),
            alias: None,
            records_at_once: false,
            is_listed: false,
            epoch: 0,
            probe: None,
            run: Run::Ended,
            // Native code on the default stream expects to come after all that such a stream has been given.
            after_launch: if pool.batching.is_some() && !kind.syncs_with_default {
                Run::Begun
            } else {
                Run::Ended
            },
            batcher: None,
            cuts: Cuts::default(),
            is_listed_as_holding: false,
        };
        Arc::new(Self {
            native,
            gpu: pool.gpu,
            pool,
            kind,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            shares_hardware,
            submitted: AtomicU64::new(FIRST_SEQUENCE),
            reached: AtomicU64::new(FIRST_SEQUENCE),
            foreign: AtomicBool::new(false),
            has_deferred_work: AtomicBool::new(false),
            state: Mutex::<N, _>::new(state),
        })
    }

    pub fn latest(&self) -> Position {
        Position { stream: self.id, sequence: self.submitted.load(Ordering::Acquire) }
    }

    pub(super) fn has_reached(&self, sequence: u64) -> bool {
        self.reached.load(Ordering::Acquire) >= sequence
    }

    pub(super) fn note_reached(&self, sequence: u64) {
        self.reached.fetch_max(sequence, Ordering::AcqRel);
    }

    pub(super) fn is_foreign(&self) -> bool {
        self.foreign.load(Ordering::Acquire)
    }

    /// Whether it is known to hold nothing, without asking the driver.
    pub fn is_known_idle(&self) -> bool {
        self.has_reached(self.latest().sequence) && !self.is_foreign()
    }

    /// Whether later submissions here are already ordered after all that `other` holds.
    pub(super) fn follows_all_of(&self, other: &Self) -> bool {
        !other.is_foreign() && self.state.lock().clock.covers(other.latest())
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
            self.record_elsewhere(after)?;
        }
        if waits || work.is_some() {
            self.pool.sharing.before_submitting(self)?;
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
            // Work that fails half way may have queued something, so it is counted first.
            match work.batchable() {
                Some(launch) => self.launch(state, launch)?,
                None => self.advance(state).and_then(|()| work.issue(&self.native))?,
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

    #[inline(always)]
    fn launch(self: &Arc<Self>, state: &mut State<N>, launch: N::Launch<'_>) -> Result {
        if state.run != Run::Ended && !(self.pending(state).is_some() && state.cuts.take()) {
            return out_of_line(move || self.launch_in_run(state, launch));
        }
        self.advance(state)?;
        state.run = state.after_launch;
        N::launch(&self.native, launch)
    }

    /// A point may stay unrecorded here for as long as the launches after it are held. By the time that they are sent,
    /// most programs have let go of it.
    fn launch_in_run(self: &Arc<Self>, state: &mut State<N>, launch: N::Launch<'_>) -> Result {
        let policy = self.pool.batching.expect("a run begins only where batching is on");
        if self.unrecorded(&state.slots).count() == Slots::<N>::RECENT {
            state.cuts.note_miss();
            self.send_deferred(state)?;
        }
        self.count(state);
        state.run = Run::Batching;
        let batcher = state.batcher.get_or_insert_with(|| Box::new(Batcher::new(policy)));
        let outcome = batcher.launch(self, &state.slots, &mut state.cuts, launch);
        if batcher.is_holding() {
            self.note_deferred(state);
            if rarely(!state.is_listed_as_holding) {
                state.is_listed_as_holding = true;
                self.pool.list_holding(self);
            }
        }
        outcome
    }

    /// The points that are held and still need their records, the oldest first.
    #[inline(always)]
    pub(super) fn unrecorded<'a>(
        &self,
        slots: &'a Slots<N>,
    ) -> impl Iterator<Item = &'a triomphe::Arc<Slot<N>>> {
        slots.recent().filter(|slot| self.needs_record(slot))
    }

    /// Makes the records that come before a submission. It precedes each launch that the batcher gives to the driver.
    pub(super) fn record_before(&self, slots: &Slots<N>, sequence: u64) -> Result {
        let mut is_any_left = false;
        for slot in self.unrecorded(slots) {
            if slot.position.sequence < sequence {
                self.record(slot)?;
            } else {
                is_any_left = true;
            }
        }
        // The driver may block a launch for long, and other streams do not wait for one that has begun.
        self.has_deferred_work.store(is_any_left, Ordering::Release);
        Ok(())
    }

    /// Sends the launches that are held. It comes before every call that the driver orders on this stream.
    #[inline(always)]
    fn end_run(&self, state: &mut State<N>) -> Result {
        if rarely(state.run == Run::Batching) {
            self.send_held(state)?;
        }
        state.run = Run::Ended;
        Ok(())
    }

    #[inline(never)]
    fn send_held(&self, state: &mut State<N>) -> Result {
        let _entered = self.gpu.enter()?;
        if let Some(batcher) = &mut state.batcher {
            batcher.end_sequence(self, &state.slots, &mut state.cuts)?;
        }
        // A launch that failed has left the point before it unrecorded.
        self.record_before(&state.slots, self.latest().sequence)
    }

    /// Sends the launches that have been held for too long, unless the stream is locked.
    pub(super) fn send_overdue(&self) {
        if let Some(state) = self.state.try_lock().as_deref_mut()
            && let Some(batcher) = &mut state.batcher
            && let Ok(_entered) = self.gpu.enter()
        {
            // What cannot be sent stays held, and fails the stream's next call.
            let _ = batcher.give_up(self, &state.slots);
        }
    }

    /// Sends the launches that are held, unless the stream is locked. Tells whether it did.
    pub(super) fn try_end_holding(&self) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        let is_holding = state.batcher.as_ref().is_some_and(|batcher| batcher.is_holding());
        state.is_listed_as_holding = is_holding && self.end_run(&mut state).is_err();
        !state.is_listed_as_holding
    }

    pub(super) fn drop_graphs_if_idle(&self) {
        let state = self.state.try_lock().filter(|_| self.is_known_idle());
        let _batcher = state.and_then(|mut state| state.batcher.take());
    }

    /// The point after all that has been submitted.
    pub fn end(self: &Arc<Self>, kind: EventKind) -> Result<Point<N>> {
        let _entered = self.gpu.enter()?;
        self.mark(&mut self.state.lock(), kind)
    }

    /// Runs work that may block, with no lock held. Points from before it are recorded first, and points from
    /// after it cover it.
    pub fn run_unlocked<T>(self: &Arc<Self>, work: impl FnOnce(&N::Stream) -> T) -> Result<T> {
        self.pool.sharing.before_submitting(self)?;
        let _entered = self.gpu.enter()?;
        self.advance(&mut self.state.lock())?;
        let outcome = work(&self.native);
        self.advance(&mut self.state.lock())?;
        Ok(outcome)
    }

    pub(super) fn owns(&self, point: &Point<N>) -> bool {
        point.position().is_some_and(|position| position.stream == self.id)
    }

    /// Other streams' records come before this stream's lock, so that only one such lock is held at a time.
    #[cold]
    #[inline(never)]
    fn record_elsewhere(&self, points: &[Point<N>]) -> Result {
        points
            .iter()
            .filter(|point| !self.owns(point) && !point.is_known_done())
            .try_for_each(|point| point.event().map(drop))
    }

    #[cold]
    #[inline(never)]
    fn wait_for_all(self: &Arc<Self>, state: &mut State<N>, points: &[Point<N>]) -> Result {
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
        self.advance(state)?;
        N::wait_for(&self.native, point.event()?)?;
        // An imported event is the application's to record again, so it can stand for nothing of ours.
        if let Some(position) = position {
            state.clock.follow(position, &point.0.clock);
            state.alias = is_alias.then(|| point.clone());
        }
        Ok(())
    }

    /// Readies the stream for a submission that goes straight to the driver.
    #[inline(always)]
    fn advance(self: &Arc<Self>, state: &mut State<N>) -> Result {
        self.send_deferred(state).map(|()| self.count(state))
    }

    /// Counts one more submission. Later points no longer share a record with earlier ones.
    #[inline(always)]
    fn count(self: &Arc<Self>, state: &mut State<N>) {
        if rarely(state.alias.is_some()) {
            state.alias = None;
        }
        let sequence = self.latest().sequence;
        if rarely(state.epoch != self.pool.epochs.current()) {
            state.epoch = self.pool.epochs.note_busy(self, state.epoch, sequence);
        }
        self.submitted.store(sequence + 1, Ordering::Release);
    }

    /// The latest point, if it still needs its record.
    #[inline(always)]
    fn pending<'a>(&self, state: &'a State<N>) -> Option<&'a triomphe::Arc<Slot<N>>> {
        state.slots.newest().filter(|slot| self.needs_record(slot))
    }

    #[inline(always)]
    fn needs_record(&self, slot: &triomphe::Arc<Slot<N>>) -> bool {
        !slot.is_unique() && !slot.is_recorded() && !self.has_reached(slot.position.sequence)
    }

    /// Sends the launches that are held, and makes the record that was put off.
    #[inline(always)]
    fn send_deferred(&self, state: &mut State<N>) -> Result {
        self.end_run(state)?;
        if let Some(slot) = self.pending(state) {
            self.record(slot)?;
        }
        self.has_deferred_work.store(false, Ordering::Release);
        Ok(())
    }

    #[inline(always)]
    fn note_deferred(self: &Arc<Self>, state: &mut State<N>) {
        self.has_deferred_work.store(true, Ordering::Release);
        if rarely(!state.is_listed) {
            state.is_listed = true;
            self.pool.sharing.list(self);
        }
    }

    /// Needs the lock, and the GPU current.
    #[inline(always)]
    fn record(&self, slot: &Slot<N>) -> Result {
        if !rarely(slot.is_recorded()) {
            N::record(&self.native, self.event_of(slot)?)?;
            slot.recorded.store(true, Ordering::Release);
        }
        Ok(())
    }

    #[inline(always)]
    fn event_of<'a>(&self, slot: &'a Slot<N>) -> Result<&'a N::Event> {
        let Some(event) = slot.event().get() else { return self.create_event(slot) };
        Ok(event)
    }

    #[cold]
    fn create_event<'a>(&self, slot: &'a Slot<N>) -> Result<&'a N::Event> {
        let event = self.gpu.create_event(slot.kind)?;
        Ok(slot.event().get_or_init(|| event))
    }

    /// Records a point that somebody holds.
    pub(super) fn record_held(&self, slot: &Slot<N>) -> Result {
        self.record_held_locked(&mut self.state.lock(), slot)
    }

    /// The same, unless the stream is locked. Tells whether it did.
    pub(super) fn try_record_held(&self, slot: &Slot<N>) -> Result<bool> {
        self.state
            .try_lock()
            .map_or(Ok(false), |mut state| self.record_held_locked(&mut state, slot).map(|()| true))
    }

    /// The driver has been given nothing after the point, unless it is done. Then its event already reads as done, whether it is new or was last
    /// recorded earlier on this stream.
    fn record_held_locked(&self, state: &mut State<N>, slot: &Slot<N>) -> Result {
        let _entered = self.gpu.enter()?;
        if self.has_reached(slot.position.sequence) && slot.kind != EventKind::Timed {
            self.event_of(slot).map(drop)
        } else if slot.is_recorded() {
            Ok(())
        } else {
            self.end_run(state).and_then(|()| self.record(slot))
        }
    }

    #[inline(always)]
    fn mark(self: &Arc<Self>, state: &mut State<N>, kind: EventKind) -> Result<Point<N>> {
        let serves =
            |slot: &Slot<N>| kind != EventKind::Timed && (kind == EventKind::Plain || kind == slot.kind);
        if rarely(state.alias.is_some())
            && let Some(alias) = state.alias.as_ref().filter(|alias| serves(&alias.0))
        {
            return Ok(alias.clone());
        }
        let latest = self.latest();
        let newest = state.slots.newest().filter(|slot| slot.position == latest);
        let slot = match newest {
            Some(slot) if rarely(serves(slot) && !self.is_foreign()) => slot.clone(),
            _ => {
                // A point of its own must not be taken for done with an earlier one.
                if rarely(newest.is_some() || self.is_foreign() || kind == EventKind::Timed) {
                    self.advance(state)?;
                }
                self.new_slot(state, kind)
            }
        };
        if rarely(
            kind == EventKind::Timed || state.records_at_once && !self.has_reached(slot.position.sequence),
        ) {
            // Its command is queued by now, and must not be reported as refused. The record is tried again when it
            // is needed, and a lasting fault shows then.
            let _ = self.record(&slot);
        }
        if !rarely(slot.is_recorded()) {
            self.note_deferred(state);
        }
        Ok(Point(slot))
    }

    #[inline(always)]
    fn new_slot(self: &Arc<Self>, state: &mut State<N>, kind: EventKind) -> triomphe::Arc<Slot<N>> {
        let slot = state.slots.renew(|| Slot::new(Some(self.clone())));
        let fresh = triomphe::Arc::get_mut(slot).expect("a free slot is shared only under the stream's lock");
        fresh.clock = state.clock;
        (fresh.position, fresh.kind) = (self.latest(), kind);
        *fresh.recorded.get_mut() = false;
        slot.clone()
    }

    /// Sends what was put off, unless another thread is submitting.
    pub fn flush(&self) -> Result {
        let _entered = self.gpu.enter()?;
        self.state.try_lock().map_or(Ok(()), |mut state| self.send_deferred(&mut state))
    }

    /// Returns once the stream has put nothing off. It waits for another thread's record, but not for its launch.
    pub(super) fn end_deferral(&self) -> Result {
        loop {
            if let Some(mut state) = self.state.try_lock() {
                if self.has_deferred_work.load(Ordering::Relaxed) {
                    let _entered = self.gpu.enter()?;
                    self.send_deferred(&mut state)?;
                }
                self.unlist(&mut state);
                return Ok(());
            }
            if !self.has_deferred_work.load(Ordering::Acquire) {
                return Ok(());
            }
            N::yield_now();
        }
    }

    fn unlist(&self, state: &mut State<N>) {
        if std::mem::take(&mut state.is_listed) {
            self.pool.sharing.unlist(self);
        }
    }

    pub(super) fn record_at_once(&self) -> Result {
        let _entered = self.gpu.enter()?;
        let mut state = self.state.lock();
        (state.records_at_once, state.after_launch) = (true, Run::Ended);
        self.send_deferred(&mut state)
    }

    /// Ends every shortcut, before other code is given the native handle.
    pub(super) fn make_foreign(&self) -> Result {
        self.record_at_once()?;
        let mut state = self.state.lock();
        state.alias = None;
        self.foreign.store(true, Ordering::Release);
        Ok(())
    }

    /// Counts whatever other code has submitted so far as one submission.
    pub(super) fn count_foreign_work(self: &Arc<Self>) -> Result {
        let _entered = self.gpu.enter()?;
        let mut state = self.state.lock();
        if self.has_reached(u64::MAX) { Ok(()) } else { self.advance(&mut state) }
    }

    /// Takes the stream out of its epoch if it is idle and unlocked, and tells whether it did.
    pub(super) fn try_leave_epoch(&self) -> bool {
        let state = self.state.try_lock().filter(|_| self.has_reached(self.latest().sequence));
        state.map(|mut state| state.epoch = 0).is_some()
    }

    /// Whether so many submissions are done. It never waits, and keeps one record in flight to learn from.
    pub(super) fn poll(self: &Arc<Self>, sequence: u64) -> Result<bool> {
        while !self.has_reached(sequence) {
            let Some(mut state) = self.state.try_lock() else { return Ok(false) };
            if self.has_reached(sequence) {
                break;
            }
            let (point, covered) = match state.probe.take().filter(|(_, covered)| !self.has_reached(*covered))
            {
                Some(probe) => probe,
                None => {
                    let _entered = self.gpu.enter()?;
                    let point = self.mark(&mut state, EventKind::Plain)?;
                    self.send_deferred(&mut state)?;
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

    /// Whether one submission has held the lock for far longer than any takes while the hardware queue has room.
    pub(super) fn has_blocked_submitter(&self) -> bool {
        let (began, latest) = (Instant::now(), self.latest());
        while self.state.is_locked() && self.latest() == latest {
            if began.elapsed() > LONGEST_SUBMISSION {
                return true;
            }
            N::yield_now();
        }
        false
    }

    pub(super) fn poll_idle(self: &Arc<Self>) -> Result<bool> {
        self.poll(self.latest().sequence)
    }

    /// Blocks until so many submissions are done, holding no lock.
    pub(super) fn wait(self: &Arc<Self>, sequence: u64) -> Result {
        let _entered = self.gpu.enter()?;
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
            // A submission is counted before it reaches the driver, but not before its lock is released.
            let sequence = {
                let mut state = self.state.lock();
                self.end_run(&mut state)?;
                self.latest().sequence
            };
            N::synchronize(&self.native)?;
            self.note_reached(sequence);
        }
        Ok(())
    }

    /// Lets go of the slots, which hold the stream. It then ends with the last of its points.
    pub(super) fn retire(&self) {
        let mut state = self.state.lock();
        let _ended =
            (std::mem::take(&mut state.slots), state.alias.take(), state.probe.take(), state.batcher.take());
        self.unlist(&mut state);
        self.pool.epochs.note_ended(self, std::mem::take(&mut state.epoch));
        drop(state);
    }
}

impl<N: Native> Drop for Stream<N> {
    fn drop(&mut self) {
        self.pool.note_destroyed(self.kind);
    }
}
