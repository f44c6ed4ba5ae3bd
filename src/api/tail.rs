//! The arguments that end every enqueue call: a wait list, and a place for the command's event.

use ur_sys::ur_command_t;

use super::argument::{In, MAX_LIST, Out};
use super::handle::{self, Handle};
use crate::core::device::DeviceRef;
use crate::core::event::{Event, Signal};
use crate::core::object::Object;
use crate::core::queue::{Queue, Request};
use crate::core::work::Work;
use crate::error::{Result, ensure, error};

pub type WaitList = In<Handle<Event>>;

impl WaitList {
    #[inline]
    pub fn events<'call>(self, count: u32) -> Result<impl Iterator<Item = Result<&'call Object<Event>>>> {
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
}

/// A command whose queue and wait list have been checked.
pub struct Tail<'call> {
    pub queue: &'call Object<Queue>,
    pub request: Request,
    handle: Handle<Queue>,
    event: Out<Handle<Event>>,
}

impl Tail<'_> {
    #[inline]
    pub fn new(handle: Handle<Queue>, count: u32, list: WaitList, event: Out<Handle<Event>>) -> Result<Self> {
        let queue = handle.get()?;
        let mut request = Request { wants_signal: !event.is_null(), ..Request::default() };
        for earlier in list.events(count)? {
            earlier?.add_to(&mut request.after)?;
        }
        Ok(Self { queue, request, handle, event })
    }

    pub fn blocking(mut self, blocking: bool) -> Self {
        self.request.blocking = blocking;
        self
    }

    /// Queues the work that `describe` makes for the queue's device.
    #[inline]
    pub fn enqueue(self, command: ur_command_t, describe: impl FnOnce(DeviceRef) -> Result<Work>) -> Result {
        self.submit(command, |queue, request| {
            queue.enqueue(request, describe(queue.device).as_ref().map_err(Clone::clone)?)
        })
    }

    #[inline]
    pub fn submit(
        self,
        command: ur_command_t,
        submit: impl FnOnce(&Queue, Request) -> Result<Option<Signal>>,
    ) -> Result {
        if let Some(signal) = submit(self.queue, self.request)? {
            self.event.set(handle::new_event(Event::new(self.handle.shared()?, command, signal)))?;
        }
        Ok(())
    }
}
