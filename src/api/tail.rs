//! The arguments that end every enqueue call: a wait list, and a place for the command's event.

use ur_sys::ur_command_t;

use super::argument::{In, MAX_LIST, Out};
use super::handle::{self, Handle};
use crate::core::capture::Capture;
use crate::core::command_buffer::Command;
use crate::core::detour::Detour;
use crate::core::device::DeviceRef;
use crate::core::event::{Event, Signal};
use crate::core::kernel::Kernel;
use crate::core::object::{Object, Shared};
use crate::core::queue::{Options, Queue, Request};
use crate::core::work::{Operation, Work};
use crate::core::{Points, trace};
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

    pub fn shared_events(self, count: u32) -> Result<Vec<Shared<Event>>> {
        self.events(count)?.try_for_each(|event| event.map(drop))?;
        self.list(count)?.iter().map(|event| event.shared()).collect()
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
    /// What a launch runs, to name it in a trace.
    pub kernel: Option<&'call Kernel>,
    /// An event to signal in place of a new one.
    pub movable: Option<&'call Event>,
    handle: Handle<Queue>,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
}

impl Tail<'_> {
    pub fn new(handle: Handle<Queue>, count: u32, list: WaitList, event: Out<Handle<Event>>) -> Result<Self> {
        let options = Options { wants_signal: !event.is_null(), ..Options::default() };
        Ok(Self { queue: handle.get()?, options, kernel: None, movable: None, handle, count, list, event })
    }

    pub fn blocking(mut self, blocking: bool) -> Self {
        self.options.blocking = blocking;
        self
    }

    /// Queues the work that `describe` makes for the queue's device.
    pub fn enqueue(self, command: ur_command_t, describe: impl FnOnce(DeviceRef) -> Result<Work>) -> Result {
        match self.capture()? {
            Some(capture) => self.keep(&capture, command, |device| describe(device).map(Command::from)),
            None => self.run(command, |queue, request| queue.enqueue(request, &describe(queue.device)?)),
        }
    }

    /// Queues a command that only takes its place in the order.
    pub fn mark(self, command: ur_command_t) -> Result {
        match self.capture()? {
            Some(capture) => self.keep(&capture, command, |_| Ok(Work::from(Operation::Nothing).into())),
            None => self.run(command, Queue::mark),
        }
    }

    /// Queues a command that a graph cannot hold.
    pub fn submit(
        self,
        command: ur_command_t,
        submit: impl FnOnce(&Queue, Request) -> Result<Option<Signal>>,
    ) -> Result {
        ensure!(
            self.capture()?.is_none(),
            UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
            "the queue is capturing, and a graph cannot hold this command"
        );
        self.run(command, submit)
    }

    /// The graph that takes the command in place of the queue.
    pub fn capture(&self) -> Result<Option<Shared<Capture>>> {
        if Detour::is_any() { find_capture(self.queue, self.count, self.list) } else { Ok(None) }
    }

    #[cold]
    pub fn keep(
        self,
        capture: &Shared<Capture>,
        command: ur_command_t,
        describe: impl FnOnce(DeviceRef) -> Result<Command>,
    ) -> Result {
        let (queue, waits) = (self.handle.shared()?, self.list.shared_events(self.count)?);
        ensure!(
            !self.options.blocking && !self.options.timed && self.movable.is_none(),
            UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
            "a captured command cannot block, be timed or signal a reusable event"
        );
        let node = Capture::add(capture, &queue, self.options.scope, waits, describe(queue.device)?)?;
        if self.event.is_null() {
            Ok(())
        } else {
            self.event.create(|| Ok(Event::captured(queue, command, node)))
        }
    }

    /// Queues a command that no graph takes.
    pub fn run(
        self,
        command: ur_command_t,
        submit: impl FnOnce(&Queue, Request) -> Result<Option<Signal>>,
    ) -> Result {
        let (mut after, mut options) = (Points::default(), self.options);
        if self.count != 0 || !self.list.is_null() {
            self.list.add_to(self.count, &mut after)?;
        }
        options.traced = Detour::is_any() && trace::is_on();
        options.wants_signal |= options.traced;
        let Some(signal) = submit(self.queue, Request { after: &mut after, options })? else { return Ok(()) };
        if options.traced {
            trace_command(self.queue, command, self.kernel, self.count, self.list, &signal);
        }
        if let Some(movable) = self.movable {
            movable.move_to(Some(signal));
        } else if !self.event.is_null() {
            self.event.set(handle::new_event(self.handle.shared()?, command, signal))?;
        }
        Ok(())
    }
}

#[cold]
fn find_capture(queue: &Queue, count: u32, list: WaitList) -> Result<Option<Shared<Capture>>> {
    Ok(Capture::taking(queue, list.events(count)?.flatten().map(|event| &**event)))
}

#[cold]
fn trace_command(
    queue: &Queue,
    command: ur_command_t,
    kernel: Option<&Kernel>,
    count: u32,
    list: WaitList,
    signal: &Signal,
) {
    let causes = list.events(count).into_iter().flatten().flatten().map(|event| &**event);
    trace::command(queue, command, kernel.map(|kernel| &*kernel.name), causes, signal);
}
