//! One native stream, and the rule that makes its records cheap: a point is recorded only when it is needed, or
//! when it is still held at the stream's next submission. A record never lands behind later work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::clock::{Clock, Position};
use super::point::Slot;
use super::slots::Slots;
use super::{Mutex, Native, Point, plan};
use crate::error::Result;
use crate::hip::{EventKind, StreamKind};
use crate::rare::rarely;

/// Just below 2^32, so that nearly every program passes it, and no counter could be too narrow unnoticed.
const FIRST_SEQUENCE: u64 = (1 << 32) - 8;

pub struct Stream<N: Native> {
    pub native: N::Stream,
    pub(super) gpu: N,
    pub(super) kind: StreamKind,
    pub id: u64,
    /// Counts submissions: work, and waits. Written under the lock.
    submitted: AtomicU64,
    /// How many of them are known to be done.
    reached: AtomicU64,
    /// Other code has the native handle, and may submit at any time.
    foreign: AtomicBool,
    state: Mutex<N, State<N>>,
}

struct State<N: Native> {
    clock: Clock,
    slots: Slots<N>,
    /// A point of another stream that is the very same moment as this stream's tip.
    twin: Option<Point<N>>,
    /// A record that was put off could land behind somebody else's work, so none is.
    records_at_once: bool,
}

/// Which points a submission returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    Nothing,
    End(EventKind),
    /// Timed points on both sides of the work.
    StartAndEnd,
}

pub struct Marks<N: Native> {
    pub start: Option<Point<N>>,
    pub end: Option<Point<N>>,
}

impl<N: Native> Stream<N> {
    pub(super) fn new(gpu: N, native: N::Stream, kind: StreamKind, records_at_once: bool) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let state = State { clock: Clock::default(), slots: Slots::default(), twin: None, records_at_once };
        Arc::new(Self {
            native,
            gpu,
            kind,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            submitted: AtomicU64::new(FIRST_SEQUENCE),
            reached: AtomicU64::new(FIRST_SEQUENCE),
            foreign: AtomicBool::new(false),
            state: Mutex::<N, _>::new(state),
        })
    }

    pub(super) fn tip(&self) -> Position {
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
        self.has_reached(self.tip().sequence) && !self.is_foreign()
    }

    /// Whether later submissions here are already ordered after all that `other` holds.
    pub(super) fn follows_all_of(&self, other: &Self) -> bool {
        !other.is_foreign() && self.state.lock().clock.covers(other.tip())
    }

    /// Submits the waits for `after` and then `work`, which must not block.
    #[inline(always)]
    pub fn submit(
        self: &Arc<Self>,
        after: &[Point<N>],
        work: Option<impl FnOnce(&N::Stream) -> Result>,
        want: Want,
    ) -> Result<Marks<N>> {
        let waits = after.iter().any(|point| !self.owns(point));
        if waits {
            self.record_elsewhere(after)?;
        }
        let state = &mut *self.state.lock();
        let is_bare_mark = work.is_none() && !waits && !state.records_at_once;
        let calls_driver = !(is_bare_mark && matches!(want, Want::Nothing | Want::End(EventKind::Plain)));
        let _entered = if calls_driver { self.gpu.enter()? } else { N::Entered::default() };
        if waits {
            self.wait_for_all(state, after)?;
        }
        let mut marks = Marks { start: None, end: None };
        if want == Want::StartAndEnd {
            marks.start = Some(self.mark(state, EventKind::Timed)?);
        }
        if let Some(work) = work {
            // Work that fails half way may have queued something, so the tip moves on first.
            self.advance(state)?;
            work(&self.native)?;
        } else if want == Want::StartAndEnd {
            marks.end = marks.start.clone();
            return Ok(marks);
        }
        marks.end = match want {
            Want::Nothing => None,
            Want::End(kind) => Some(self.mark(state, kind)?),
            Want::StartAndEnd => Some(self.mark(state, EventKind::Timed)?),
        };
        Ok(marks)
    }

    /// The point after all that has been submitted.
    pub fn end(self: &Arc<Self>, kind: EventKind) -> Result<Point<N>> {
        let _entered = self.gpu.enter()?;
        self.mark(&mut self.state.lock(), kind)
    }

    /// Runs work that may block, with no lock held. Points from before it are recorded first, and points from
    /// after it cover it.
    pub fn run_unlocked<T>(&self, work: impl FnOnce(&N::Stream) -> T) -> Result<T> {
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
    fn wait_for_all(&self, state: &mut State<N>, points: &[Point<N>]) -> Result {
        points.iter().try_for_each(|point| self.wait_for(state, point))
    }

    fn wait_for(&self, state: &mut State<N>, point: &Point<N>) -> Result {
        let (tip, position) = (self.tip(), point.position());
        if point.is_known_done()
            || position.is_some_and(|position| !plan::needs_wait(tip, &state.clock, position))
        {
            return Ok(());
        }
        let is_twin = !self.is_foreign() && plan::meets(tip, self.has_reached(tip.sequence), &point.0.clock);
        self.advance(state)?;
        N::wait_for(&self.native, point.event()?)?;
        // An imported event is the application's to record again, so it can stand for nothing of ours.
        if let Some(position) = position {
            state.clock.follow(position, &point.0.clock);
            state.twin = is_twin.then(|| point.clone());
        }
        Ok(())
    }

    /// Moves the tip on, which ends the sharing of its point.
    #[inline(always)]
    fn advance(&self, state: &mut State<N>) -> Result {
        self.record_pending(state)?;
        if rarely(state.twin.is_some()) {
            state.twin = None;
        }
        self.submitted.store(self.tip().sequence + 1, Ordering::Release);
        Ok(())
    }

    #[inline(always)]
    fn record_pending(&self, state: &State<N>) -> Result {
        match state.slots.newest() {
            Some(slot) if !slot.is_unique() && !self.has_reached(slot.position.sequence) => self.record(slot),
            _ => Ok(()),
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

    /// Records a point that somebody holds. It is the tip, unless it is done: then its event, whether new or last
    /// recorded earlier on this stream, already reads as done.
    pub(super) fn record_held(&self, slot: &Slot<N>) -> Result {
        let _entered = self.gpu.enter()?;
        let _state = self.state.lock();
        if self.has_reached(slot.position.sequence) && slot.kind != EventKind::Timed {
            self.event_of(slot).map(drop)
        } else {
            self.record(slot)
        }
    }

    #[inline(always)]
    fn mark(self: &Arc<Self>, state: &mut State<N>, kind: EventKind) -> Result<Point<N>> {
        let serves =
            |slot: &Slot<N>| kind != EventKind::Timed && (kind == EventKind::Plain || kind == slot.kind);
        if rarely(state.twin.is_some())
            && let Some(twin) = state.twin.as_ref().filter(|twin| serves(&twin.0))
        {
            return Ok(twin.clone());
        }
        let tip = self.tip();
        let newest = state.slots.newest().filter(|slot| slot.position == tip);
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
        Ok(Point(slot))
    }

    #[inline(always)]
    fn new_slot(self: &Arc<Self>, state: &mut State<N>, kind: EventKind) -> triomphe::Arc<Slot<N>> {
        let slot = state.slots.renew(|| Slot::new(Some(self.clone())));
        let fresh = triomphe::Arc::get_mut(slot).expect("a free slot is shared only under the stream's lock");
        fresh.clock = state.clock;
        (fresh.position, fresh.kind) = (self.tip(), kind);
        *fresh.recorded.get_mut() = false;
        slot.clone()
    }

    /// Records the point that is held at the tip, if that was put off.
    pub fn flush(&self) -> Result {
        let _entered = self.gpu.enter()?;
        self.record_pending(&self.state.lock())
    }

    pub(super) fn record_at_once(&self) -> Result {
        let _entered = self.gpu.enter()?;
        let mut state = self.state.lock();
        state.records_at_once = true;
        self.record_pending(&state)
    }

    /// Ends every shortcut, before other code is given the native handle.
    pub(super) fn make_foreign(&self) -> Result {
        self.record_at_once()?;
        let mut state = self.state.lock();
        state.twin = None;
        self.foreign.store(true, Ordering::Release);
        Ok(())
    }

    /// Blocks in the driver until the stream is idle, holding no lock.
    pub(super) fn synchronize(&self) -> Result {
        if !self.is_known_idle() {
            // A submission shows in the tip before it reaches the driver, but not before its lock is released.
            let sequence = {
                let _state = self.state.lock();
                self.tip().sequence
            };
            N::synchronize(&self.native)?;
            self.note_reached(sequence);
        }
        Ok(())
    }

    /// Lets go of the slots, which hold the stream. It then ends with the last of its points.
    pub(super) fn retire(&self) {
        let mut state = self.state.lock();
        let _ended = (std::mem::take(&mut state.slots), state.twin.take());
        drop(state);
    }
}
