//! The memory and native events behind a stream's points, used again once nobody else references them.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::clock::{Clock, Position};
use super::native::Native;
use super::progress::Destination;
use crate::error::Result;
use crate::hip::EventKind;
use crate::rare::rarely;

pub type SharedSlot<S> = triomphe::Arc<Slot<S>>;

pub struct Slot<S: Destination> {
    /// `None` for an event that the application recorded, we know not where.
    pub stream: Option<Arc<S>>,
    pub position: Position,
    pub clock: Clock,
    pub kind: EventKind,
    recorded: AtomicBool,
    /// One for each kind, made on first need.
    events: [OnceLock<<S::Gpu as Native>::Event>; 3],
}

impl<S: Destination> Slot<S> {
    fn new(stream: Option<Arc<S>>) -> Self {
        let (position, clock, recorded, events) = Default::default();
        Self { stream, position, clock, kind: EventKind::Plain, recorded, events }
    }

    pub fn imported(event: <S::Gpu as Native>::Event) -> Self {
        let slot = Self::new(None);
        slot.events[slot.kind as usize].get_or_init(|| event);
        slot.note_recorded();
        slot
    }

    #[inline(always)]
    pub fn existing_event(&self) -> Option<&<S::Gpu as Native>::Event> {
        self.events[self.kind as usize].get()
    }

    #[inline(always)]
    pub fn event(&self, gpu: S::Gpu) -> Result<&<S::Gpu as Native>::Event> {
        let Some(event) = self.existing_event() else { return self.create_event(gpu) };
        Ok(event)
    }

    #[cold]
    fn create_event(&self, gpu: S::Gpu) -> Result<&<S::Gpu as Native>::Event> {
        let event = gpu.create_event(self.kind)?;
        Ok(self.events[self.kind as usize].get_or_init(|| event))
    }

    #[inline(always)]
    pub fn is_recorded(&self) -> bool {
        self.recorded.load(Ordering::Acquire)
    }

    #[inline(always)]
    pub fn note_recorded(&self) {
        self.recorded.store(true, Ordering::Release);
    }

    /// The driver must have all of the stream's work up to the point, and none after it.
    #[inline(always)]
    pub fn record(&self, stream: &S) -> Result {
        if !rarely(self.is_recorded()) {
            S::Gpu::record(stream.native(), self.event(stream.gpu())?)?;
            self.note_recorded();
        }
        Ok(())
    }
}

#[inline(always)]
fn needs_record<S: Destination>(slot: &SharedSlot<S>, stream: &S) -> bool {
    !slot.is_unique() && !slot.is_recorded() && !stream.has_reached(slot.position.sequence)
}

/// Free slots beyond this many are given back.
const SPARE: usize = 256;
/// No more slots than this are remembered. Any other ends with the last event that references it.
const MOST: usize = 2048;
/// So many are searched whole for a free one. Of more, only the two oldest are tried.
const FEW: usize = 32;

/// Two slots serve a program that lets each event go when it has the next.
pub struct Slots<S: Destination> {
    newest: Option<SharedSlot<S>>,
    previous: Option<SharedSlot<S>>,
    older: VecDeque<SharedSlot<S>>,
}

impl<S: Destination> Default for Slots<S> {
    fn default() -> Self {
        Self { newest: None, previous: None, older: VecDeque::new() }
    }
}

impl<S: Destination> Slots<S> {
    /// The latest point, if it still needs its record.
    #[inline(always)]
    pub fn deferred(&self, stream: &S) -> Option<&SharedSlot<S>> {
        self.newest.as_ref().filter(|slot| needs_record(slot, stream) && slot.position == stream.latest())
    }

    #[inline(always)]
    pub fn newest(&self) -> Option<&SharedSlot<S>> {
        self.newest.as_ref()
    }

    /// Makes a slot that nobody references the point after the stream's latest submission.
    #[inline(always)]
    pub fn renew(&mut self, stream: &Arc<S>, clock: &Clock, kind: EventKind) -> SharedSlot<S> {
        if !self.newest.as_ref().is_some_and(SharedSlot::is_unique) {
            mem::swap(&mut self.newest, &mut self.previous);
        }
        if !self.newest.as_ref().is_some_and(SharedSlot::is_unique) {
            self.exchange(stream);
        }
        let slot = self.newest.as_mut().expect("the exchange leaves a slot");
        let fresh = SharedSlot::get_mut(slot).expect("a free slot is shared only under the stream's lock");
        (fresh.position, fresh.clock, fresh.kind) = (stream.latest(), *clock, kind);
        *fresh.recorded.get_mut() = false;
        slot.clone()
    }

    /// Keeps the newest slot, which is referenced. In its place comes the oldest that is free, if one is soon found.
    #[cold]
    #[inline(never)]
    fn exchange(&mut self, stream: &Arc<S>) {
        let older = &mut self.older;
        // A batch counts on the stream having each slot whose record it has yet to make.
        let is_settled = |slot: &SharedSlot<S>| !needs_record(slot, stream);
        if older.len() >= MOST && older.front().is_some_and(is_settled)
            || older.len() > SPARE && older.front().is_some_and(SharedSlot::is_unique)
        {
            older.pop_front();
        }
        older.extend(self.newest.take());
        let tries = if older.len() <= FEW { older.len() } else { 2 };
        let free = older.iter().take(tries).position(SharedSlot::is_unique);
        older.rotate_left(free.unwrap_or(tries));
        self.newest = free
            .and_then(|_| older.pop_front())
            .or_else(|| Some(SharedSlot::new(Slot::new(Some(stream.clone())))));
    }
}
