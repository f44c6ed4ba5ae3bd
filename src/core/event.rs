//! Events: a point, with what the application may ask about it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use ur_sys::*;

use super::callbacks::Callback;
use super::capture::Node;
use super::completion::{Completion, Dependency, LatestCompletion, Measure, Profile, WaitMode};
use super::context::Context;
use super::object::Shared;
use super::observation::{self, CommandNumber, CommandSlot};
use super::queue::Queue;
use super::timing::Submission;
use super::{Point, Points, submit, trace};
use crate::error::{Result, ensure, error};
use crate::hip::{self, NativeHandle};
use crate::log::{self, Level};
use crate::rare::rarely;

enum Body {
    /// One command of a queue.
    Command(Shared<Queue>, Completion),
    Imported(Shared<Context>, Completion),
    /// It stands for whichever command signalled it last, and is complete until one has.
    Reusable(Shared<Context>, LatestCompletion),
    /// A command that was kept in a graph. It orders others of that graph, and never happens by itself.
    Captured(Shared<Queue>, Node),
}

pub struct Event {
    body: Body,
    pub command: ur_command_t,
    /// Whether the command that signals it is to be timed, if it is reusable.
    pub wants_times: bool,
    failed: AtomicBool,
    /// See [`Event::join_set_up`].
    is_set_up: AtomicBool,
    /// What an observer calls its command.
    pub number: CommandSlot,
}

impl Event {
    #[inline(always)]
    pub fn new(queue: Shared<Queue>, command: ur_command_t, completion: Completion) -> Self {
        Self::of(Body::Command(queue, completion), command)
    }

    #[inline(always)]
    fn of(body: Body, command: ur_command_t) -> Self {
        Self {
            body,
            command,
            wants_times: false,
            failed: AtomicBool::new(false),
            is_set_up: AtomicBool::new(false),
            number: CommandSlot::default(),
        }
    }

    pub fn imported(context: Shared<Context>, native: NativeHandle) -> Result<Self> {
        context.expose()?;
        let end = Point::imported(hip::Event::import(context.host_member().device.gpu, native));
        Ok(Self::of(
            Body::Imported(context, Completion { end, profile: None, mode: WaitMode::default() }),
            UR_COMMAND_EVENTS_WAIT,
        ))
    }

    pub fn reusable(context: Shared<Context>, command: ur_command_t, wants_times: bool) -> Self {
        Self { wants_times, ..Self::of(Body::Reusable(context, LatestCompletion::default()), command) }
    }

    pub fn captured(queue: Shared<Queue>, command: ur_command_t, node: Node) -> Self {
        Self::of(Body::Captured(queue, node), command)
    }

    pub fn node(&self) -> Option<&Node> {
        match &self.body {
            Body::Captured(_, node) => Some(node),
            _ => None,
        }
    }

    fn check_happens(&self) -> Result {
        ensure!(
            self.node().is_none(),
            UR_RESULT_ERROR_GRAPH_INTERNAL_EVENT,
            "a captured command's event serves only inside its graph"
        );
        Ok(())
    }

    /// What a reusable event stands for.
    pub fn latest(&self) -> Option<&LatestCompletion> {
        match &self.body {
            Body::Reusable(_, latest) => Some(latest),
            _ => None,
        }
    }

    #[inline]
    pub fn completion(&self) -> Option<Cow<'_, Completion>> {
        match &self.body {
            Body::Command(_, completion) | Body::Imported(_, completion) => Some(Cow::Borrowed(completion)),
            Body::Reusable(_, current) => current.lock().clone().map(Cow::Owned),
            Body::Captured(..) => None,
        }
    }

    /// What an observer calls the command that it stands for now, if there are both.
    #[inline]
    pub fn observed_as(&self) -> Option<CommandNumber> {
        (observation::is_on() && self.completion().is_some()).then(|| self.number.get())
    }

    pub fn queue(&self) -> Option<&Shared<Queue>> {
        match &self.body {
            Body::Command(queue, _) | Body::Captured(queue, _) => Some(queue),
            _ => None,
        }
    }

    pub fn context(&self) -> &Shared<Context> {
        match &self.body {
            Body::Command(queue, _) | Body::Captured(queue, _) => &queue.context,
            Body::Imported(context, _) | Body::Reusable(context, _) => context,
        }
    }

    /// Drops the event. That of a queue's command takes a short path.
    #[inline(always)]
    pub fn release(self) {
        if let Body::Command(_queue, Completion { end: _end, profile, .. }) = self.body
            && rarely(profile.is_some())
        {
            drop(profile);
        }
    }

    /// The end of a queue's command, unless that is known to have failed.
    #[inline(always)]
    pub fn fixed_end(&self) -> Option<&Point> {
        match &self.body {
            Body::Command(_, completion) if !self.failed.load(Ordering::Relaxed) => Some(&completion.end),
            _ => None,
        }
    }

    fn check_usable(&self) -> Result {
        let failed = self.failed.load(Ordering::Relaxed);
        ensure!(
            !failed,
            UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS,
            "the wait list holds an event that failed"
        );
        self.check_happens()
    }

    /// The event as something that a recorded command waits for.
    pub fn dependency(&self) -> Result<Dependency> {
        self.check_usable()?;
        let fixed = || self.completion().map(|completion| Dependency::Fixed(completion.end.clone()));
        Ok(self
            .latest()
            .cloned()
            .map(Dependency::Reusable)
            .or_else(fixed)
            .expect("the event is not a captured one"))
    }

    /// Adds this event to what a command waits for.
    #[inline]
    pub fn add_to(&self, after: &mut Points) -> Result {
        self.check_usable()?;
        self.completion().iter().for_each(|completion| after.add(&completion.end));
        Ok(())
    }

    /// Remembers that the device was lost before the command ended. Any other error is the call's alone.
    fn noting_loss<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|cause| {
            self.failed.fetch_or(cause.code() == UR_RESULT_ERROR_DEVICE_LOST, Ordering::Relaxed);
        })
    }

    /// From now on its status is complete only when all of the context's events that joined are, or once it has been
    /// waited for.
    pub fn join_set_up(&self) {
        self.context().set_up.lock().extend(self.fixed_end().cloned());
        self.is_set_up.store(true, Ordering::Relaxed);
    }

    fn awaits_set_up(&self) -> Result<bool> {
        Ok(self.is_set_up.load(Ordering::Relaxed) && !self.context().is_set_up()?)
    }

    pub fn status(&self) -> Result<ur_event_status_t> {
        let (command, status) = (self.observed_as(), self.ask_status()?);
        command.filter(|_| status == UR_EVENT_STATUS_COMPLETE).inspect(|command| command.note_ended());
        Ok(status)
    }

    fn ask_status(&self) -> Result<ur_event_status_t> {
        let Some(completion) = self.completion() else {
            return self.check_happens().map(|()| UR_EVENT_STATUS_COMPLETE);
        };
        match self.noting_loss(completion.end.is_done()) {
            Ok(true) if self.awaits_set_up()? => Ok(UR_EVENT_STATUS_RUNNING),
            Ok(true) => {
                trace::write_finished();
                Ok(UR_EVENT_STATUS_COMPLETE)
            }
            Ok(false) => match completion.profile.as_ref().map(|profile| &profile.measure) {
                Some(Measure::Since(start)) if start.is_done()? => Ok(UR_EVENT_STATUS_RUNNING),
                _ => Ok(UR_EVENT_STATUS_SUBMITTED),
            },
            Err(cause) if cause.code() == UR_RESULT_ERROR_DEVICE_LOST => {
                log::write(Level::Error, cause);
                Ok(UR_EVENT_STATUS_ERROR)
            }
            Err(cause) => Err(cause),
        }
    }

    /// Calls back once the command has completed or failed: at once, if it already has.
    pub fn when_ended(&self, callback: Callback) -> Result {
        let has_ended = matches!(self.status()?, UR_EVENT_STATUS_COMPLETE | UR_EVENT_STATUS_ERROR);
        let Some(completion) = self.completion().filter(|_| !has_ended) else {
            callback();
            return Ok(());
        };
        let device = self.queue().map_or_else(|| self.context().host_member().device, |queue| queue.device);
        let callback = match self.observed_as() {
            Some(command) => Box::new(move || {
                command.note_ended();
                callback();
            }),
            None => callback,
        };
        device.callbacks.add(completion.end.clone(), callback)
    }

    pub fn waits_asleep(&self) -> bool {
        self.completion().is_some_and(|completion| completion.mode.is_asleep())
    }

    pub fn wait(&self) -> Result {
        self.completion().map_or_else(|| self.check_happens(), |completion| self.wait_for(&completion))
    }

    fn wait_for(&self, completion: &Completion) -> Result {
        let command = self.observed_as();
        self.noting_loss(match self.queue() {
            Some(queue) => queue.wait(completion),
            None => submit::wait_for(&completion.end, completion.mode),
        })?;
        self.is_set_up.store(false, Ordering::Relaxed);
        command.inspect(|command| command.note_ended());
        Ok(())
    }

    fn with_profile<T>(&self, read: impl FnOnce(&Completion, &Submission, &Point) -> Result<T>) -> Result<T> {
        let completion = self.completion();
        match completion.as_deref().and_then(|completion| Some((completion, completion.profile.as_deref()?)))
        {
            Some((
                completion,
                Profile { submission, measure: Measure::Since(start), was_asked_for: true, .. },
            )) => read(completion, submission, start),
            _ => Err(error!(
                UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
                "the event's queue does not profile"
            )),
        }
    }

    pub fn submission_time(&self) -> Result<u64> {
        self.with_profile(|_, submission, _| Ok(submission.time))
    }

    /// When the command started and ended. Waits for it.
    pub fn times(&self) -> Result<(u64, u64)> {
        self.with_profile(|completion, submission, start| {
            self.wait_for(completion)?;
            submission.times(start, &completion.end)
        })
    }

    pub fn native(&self) -> Result<usize> {
        self.context().expose()?;
        self.observed_as().inspect(|command| command.note_ended());
        let unsignalled = || error!(UR_RESULT_ERROR_INVALID_EVENT, "the event has not been signalled yet");
        Ok(self.completion().ok_or_else(unsignalled)?.end.event()?.native())
    }
}
