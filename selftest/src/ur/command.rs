//! What all enqueue calls share: a wait list going in, and an event coming out.

use std::ptr::null_mut;

use ur_sys::*;

use super::{Event, Result, list};

type Enqueue<'a> = dyn Fn(u32, *const ur_event_handle_t, *mut ur_event_handle_t) -> Result + 'a;

/// Makes a [`Command`] of an enqueue call, given the arguments before its wait list.
#[macro_export]
macro_rules! command {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::Command::new(move |count, waits, event| $crate::ur!($function($($argument,)* count, waits, event)))
    };
}

/// A command that is not enqueued yet: `queue.barrier().after(&event).submit()`.
#[must_use = "a command does nothing until it is submitted"]
pub struct Command<'a> {
    enqueue: Box<Enqueue<'a>>,
    waits: Vec<ur_event_handle_t>,
}

impl<'a> Command<'a> {
    pub fn new(
        enqueue: impl Fn(u32, *const ur_event_handle_t, *mut ur_event_handle_t) -> Result + 'a,
    ) -> Self {
        Self { enqueue: Box::new(enqueue), waits: Vec::new() }
    }

    pub fn after(self, event: &'a Event) -> Self {
        self.after_all([event])
    }

    pub fn after_all(mut self, events: impl IntoIterator<Item = &'a Event>) -> Self {
        self.waits.extend(events.into_iter().map(|event| event.0));
        self
    }

    /// Enqueues the command without asking for an event.
    #[track_caller]
    pub fn submit(&self) {
        self.try_submit().unwrap();
    }

    /// Enqueues the command and gives its event.
    #[track_caller]
    pub fn event(&self) -> Event {
        self.try_event().unwrap()
    }

    pub fn try_submit(&self) -> Result {
        self.try_with_list(self.waits.len() as u32, list(&self.waits))
    }

    pub fn try_event(&self) -> Result<Event> {
        self.try_event_with_list(self.waits.len() as u32, list(&self.waits))
    }

    /// Enqueues the command with this wait list in place of its own.
    pub fn try_event_with_list(&self, count: u32, waits: *const ur_event_handle_t) -> Result<Event> {
        let mut event = null_mut();
        (self.enqueue)(count, waits, &mut event)?;
        assert!(!event.is_null(), "the command gave no event");
        Ok(Event(event))
    }

    /// Enqueues the command with a wait list that may be malformed.
    pub fn try_with_list(&self, count: u32, waits: *const ur_event_handle_t) -> Result {
        (self.enqueue)(count, waits, null_mut())
    }
}
