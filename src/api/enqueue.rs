//! The arguments that every enqueue call has: a queue, a wait list, and a place for the command's event.

use std::slice;

use ur_sys::ur_command_t;

use super::argument::{In, MAX_LIST, Out};
use super::handle::{Handle, RawHandle, new_event};
use crate::core::completion::{Completion, Dependency};
use crate::core::device::DeviceRef;
use crate::core::enqueue::{self, Command, Options, Outcome, Uncapturable};
use crate::core::event::Event;
use crate::core::memory::Work;
use crate::core::object::Object;
use crate::core::operation::Operation;
use crate::core::queue::Queue;
use crate::core::submit::{Request, Submitter};
use crate::error::{Error, Result, error};
use crate::rare::out_of_line;

pub type WaitList<'call> = In<'call, Handle<'call, Event>>;

impl<'call> WaitList<'call> {
    #[inline(always)]
    pub fn events(self, count: u32) -> Result<enqueue::WaitList<'call>> {
        if self.is_null() != (count == 0) || count as usize > MAX_LIST {
            return Err(self.malformed(count));
        }
        let handles = self.list(count)?;
        if let Some(index) = handles.iter().position(|event| event.optional().is_none()) {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
                "event {index} of the wait list is null"
            ));
        }
        // SAFETY: a handle that is not null is a reference for the length of the call, and is laid out as one.
        Ok(unsafe { slice::from_raw_parts(handles.as_ptr().cast(), handles.len()) })
    }

    #[cold]
    fn malformed(self, count: u32) -> Error {
        error!(
            UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
            "a wait list is null with a count of 0, or has from 1 to {MAX_LIST} events; this one is {} with a count of {count}",
            if self.is_null() { "null" } else { "not null" }
        )
    }

    /// The events, as a recorded command keeps them.
    pub fn dependencies(self, count: u32) -> Result<Vec<Dependency>> {
        self.events(count)?.iter().map(|event| event.dependency()).collect()
    }
}

/// Whether a command with these sizes does nothing but pass its dependencies on. UR's spec refuses a size of zero, but
/// SYCL allows one, and libsycl hands it to the adapter.
pub fn is_allowed_empty(sizes: &[usize]) -> bool {
    sizes.contains(&0) && crate::loaded::has_libsycl()
}

/// The work that `describe` makes, unless [`is_allowed_empty`].
pub fn unless_empty(sizes: &[usize], describe: impl FnOnce() -> Result<Work>) -> Result<Work> {
    if is_allowed_empty(sizes) { Ok(Operation::Nothing.into()) } else { describe() }
}

pub struct EnqueueArgs<'call> {
    pub queue: &'call Object<Queue>,
    pub options: Options,
    /// An event to signal in place of a new one.
    reusable: Option<&'call Event>,
    handle: Handle<'call, Queue>,
    waits: enqueue::WaitList<'call>,
    event: Out<'call, RawHandle<Event>>,
}

impl<'call> EnqueueArgs<'call> {
    #[inline(always)]
    pub fn new(
        handle: Handle<'call, Queue>,
        count: u32,
        list: WaitList<'call>,
        event: Out<'call, RawHandle<Event>>,
    ) -> Result<Self> {
        let options = Options { wants_event: !event.is_null(), ..Options::default() };
        Ok(Self { queue: handle.get()?, options, reusable: None, handle, waits: list.events(count)?, event })
    }

    pub fn blocking(mut self, blocking: bool) -> Self {
        self.options.blocking = blocking;
        self
    }

    /// Without a wait list, the command comes after all of the queue's earlier ones.
    #[inline(always)]
    pub fn after_list_or_all(mut self) -> Self {
        self.options.ordering.waits_for_earlier = self.waits.is_empty();
        self
    }

    pub fn signalling(mut self, reusable: &'call Event) -> Self {
        (self.options.timed, self.options.signals_reusable_event) = (reusable.wants_times, true);
        Self { reusable: Some(reusable), ..self }
    }

    /// Queues the work that `describe` makes for the queue's device.
    pub fn enqueue(self, kind: ur_command_t, describe: impl FnOnce(DeviceRef) -> Result<Work>) -> Result {
        let work = describe(self.queue.device)?;
        self.run_out_of_line(kind, work)
    }

    /// Queues a command that a graph cannot hold.
    pub fn submit(
        self,
        kind: ur_command_t,
        submit: impl FnOnce(&Submitter, Request) -> Result<Option<Completion>>,
    ) -> Result {
        self.run(kind, Uncapturable(submit))
    }

    /// [`Self::run`], in one copy for all the entry points that share a type of command.
    #[inline(never)]
    pub fn run_out_of_line<'a>(self, kind: ur_command_t, command: impl Command<'a>) -> Result {
        self.run(kind, command)
    }

    #[inline(always)]
    pub fn run<'a>(self, kind: ur_command_t, command: impl Command<'a>) -> Result {
        match enqueue::enqueue(self.queue, kind, self.waits, self.options, command)? {
            _ if self.event.is_null() => Ok(()),
            Outcome::Submitted(None) => Ok(()),
            Outcome::Submitted(Some(completion)) => match self.reusable.and_then(Event::latest) {
                Some(latest) => {
                    let _earlier = latest.lock().replace(completion);
                    Ok(())
                }
                None => self.event.set(new_event(Event::new(self.handle.shared()?, kind, completion))),
            },
            Outcome::Observed(completion, number) => {
                let Self { event, handle, reusable, .. } = self;
                out_of_line(move || match reusable.and_then(|event| Some((event, event.latest()?))) {
                    Some((reusable, latest)) => {
                        let _earlier = latest.lock().replace(completion);
                        reusable.number.set(number);
                        Ok(())
                    }
                    None => {
                        let new = Event::new(handle.shared()?, kind, completion);
                        new.number.set(number);
                        event.set(new_event(new))
                    }
                })
            }
            Outcome::Captured(node) => {
                let Self { event, handle, .. } = self;
                out_of_line(move || event.create(|| Ok(Event::captured(handle.shared()?, kind, node))))
            }
        }
    }
}
