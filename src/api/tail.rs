//! The arguments that end every enqueue call: a wait list, and a place for the command's event.

use ur_sys::ur_command_t;

use super::argument::{In, MAX_LIST, Out};
use super::handle::{self, Handle};
use crate::core::Points;
use crate::core::device::DeviceRef;
use crate::core::event::{Event, Signal};
use crate::core::object::Object;
use crate::core::queue::{Options, Queue, Request};
use crate::core::work::Work;
use crate::error::{Result, ensure, error};

pub type WaitList = In<Handle<Event>>;

impl WaitList {
    #[inline]
    pub fn events<'call>(
        self,
        count: u32,
    ) -> Result<impl DoubleEndedIterator<Item = Result<&'call Object<Event>>>> {
        ensure!(
            self.is_null() == (count == 0) && count as usize <= MAX_LIST,
            UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
            "a wait list is null with a count of 0, or has from 1 to {MAX_LIST} events; this one is {} with a count of {count}",
            if self.is_null() { "null" } else { "not null" }
        );
        let null =
            |index| error!(UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST, "event {index} of the wait list is null");
        Ok(self
            .list(count)?
            .iter()
            .enumerate()
            .map(move |(index, event)| event.optional().ok_or_else(|| null(index))))
    }

    pub fn add_to(self, count: u32, after: &mut Points) -> Result {
        // The latest of each stream usually comes last, and makes the others needless.
        self.events(count)?.rev().try_for_each(|event| event?.add_to(after))
    }
}

/// A command's queue, its wait list, and the place for its event.
pub struct Tail<'call> {
    pub queue: &'call Object<Queue>,
    pub options: Options,
    handle: Handle<Queue>,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
}

impl Tail<'_> {
    #[inline(always)]
    pub fn new(handle: Handle<Queue>, count: u32, list: WaitList, event: Out<Handle<Event>>) -> Result<Self> {
        let options = Options { wants_signal: !event.is_null(), ..Options::default() };
        Ok(Self { queue: handle.get()?, options, handle, count, list, event })
    }

    pub fn blocking(mut self, blocking: bool) -> Self {
        self.options.blocking = blocking;
        self
    }

    /// Queues the work that `describe` makes for the queue's device.
    pub fn enqueue(self, command: ur_command_t, describe: impl FnOnce(DeviceRef) -> Result<Work>) -> Result {
        self.submit(command, |queue, request| queue.enqueue(request, &describe(queue.device)?))
    }

    #[inline(always)]
    pub fn submit(
        self,
        command: ur_command_t,
        submit: impl FnOnce(&Queue, Request) -> Result<Option<Signal>>,
    ) -> Result {
        let mut after = Points::default();
        if self.count != 0 || !self.list.is_null() {
            self.list.add_to(self.count, &mut after)?;
        }
        if let Some(signal) = submit(self.queue, Request { after: &mut after, options: self.options })? {
            self.event.set(handle::new_event(Event::new(self.handle.shared()?, command, signal)))?;
        }
        Ok(())
    }
}
