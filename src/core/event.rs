//! Events: a point, with what the application may ask about it.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use ur_sys::*;

use super::capture::Node;
use super::context::Context;
use super::object::Shared;
use super::queue::{Manner, Queue};
use super::timing::Submission;
use super::{Point, Points};
use crate::error::{Result, ensure, error};
use crate::hip;
use crate::log::{self, Level};
use crate::rare::rarely;

/// A submitted command's completion.
#[derive(Clone)]
pub struct Signal {
    pub end: Point,
    pub profile: Option<Box<Profile>>,
    pub manner: Manner,
}

impl From<Point> for Signal {
    #[inline(always)]
    fn from(end: Point) -> Self {
        Self { end, profile: None, manner: Manner::default() }
    }
}

#[derive(Clone)]
pub struct Profile {
    pub submission: Submission,
    pub start: Point,
    /// By the application, and not only for a trace.
    pub was_asked_for: bool,
}

enum Body {
    /// One command of a queue.
    Command(Shared<Queue>, Signal),
    Imported(Shared<Context>, Signal),
    /// It stands for whichever command signalled it last, and is complete until one has.
    Movable(Shared<Context>, Box<Mutex<Option<Signal>>>),
    /// A command that was kept in a graph. It orders others of that graph, and never happens by itself.
    Captured(Shared<Queue>, Node),
}

pub struct Event {
    body: Body,
    pub command: ur_command_t,
    /// Whether the command that signals it is to be timed, if it is movable.
    pub wants_times: bool,
    failed: AtomicBool,
}

impl Event {
    #[inline(always)]
    pub fn new(queue: Shared<Queue>, command: ur_command_t, signal: Signal) -> Self {
        Self::of(Body::Command(queue, signal), command)
    }

    #[inline(always)]
    fn of(body: Body, command: ur_command_t) -> Self {
        Self { body, command, wants_times: false, failed: AtomicBool::new(false) }
    }

    pub fn imported(context: Shared<Context>, native: usize) -> Result<Self> {
        context.expose()?;
        let end = Point::imported(hip::Event::import(context.host_member().device.gpu, native));
        Ok(Self::of(Body::Imported(context, end.into()), UR_COMMAND_EVENTS_WAIT))
    }

    pub fn movable(context: Shared<Context>, command: ur_command_t, wants_times: bool) -> Self {
        Self { wants_times, ..Self::of(Body::Movable(context, Box::default()), command) }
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

    /// Makes a movable event stand for another command. Waits that have begun or been queued keep the old one.
    pub fn move_to(&self, signal: Option<Signal>) {
        if let Body::Movable(_, current) = &self.body {
            let _old = std::mem::replace(&mut *current.lock(), signal);
        }
    }

    #[inline]
    pub fn signal(&self) -> Option<Cow<'_, Signal>> {
        match &self.body {
            Body::Command(_, signal) | Body::Imported(_, signal) => Some(Cow::Borrowed(signal)),
            Body::Movable(_, current) => current.lock().clone().map(Cow::Owned),
            Body::Captured(..) => None,
        }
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
            Body::Imported(context, _) | Body::Movable(context, _) => context,
        }
    }

    /// Lets go of all but its queue.
    #[inline(always)]
    pub fn into_queue(self) -> Option<Shared<Queue>> {
        let Body::Command(queue, Signal { end: _end, profile, .. }) = self.body else { return None };
        if rarely(profile.is_some()) {
            drop(profile);
        }
        Some(queue)
    }

    /// The end of a queue's command, unless that is known to have failed.
    #[inline(always)]
    pub fn fixed_end(&self) -> Option<&Point> {
        match &self.body {
            Body::Command(_, signal) if !self.failed.load(Ordering::Relaxed) => Some(&signal.end),
            _ => None,
        }
    }

    /// Adds this event to what a command waits for.
    #[inline]
    pub fn add_to(&self, after: &mut Points) -> Result {
        let failed = self.failed.load(Ordering::Relaxed);
        ensure!(
            !failed,
            UR_RESULT_ERROR_IN_EVENT_LIST_EXEC_STATUS,
            "the wait list holds an event that failed"
        );
        match &self.body {
            Body::Command(_, signal) | Body::Imported(_, signal) => after.add(&signal.end),
            Body::Movable(_, current) => current.lock().iter().for_each(|signal| after.add(&signal.end)),
            Body::Captured(..) => self.check_happens()?,
        }
        Ok(())
    }

    /// Remembers that the device was lost before the command ended. Any other error is the call's alone.
    fn noting_loss<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|cause| {
            self.failed.fetch_or(cause.code() == UR_RESULT_ERROR_DEVICE_LOST, Ordering::Relaxed);
        })
    }

    pub fn status(&self) -> Result<ur_event_status_t> {
        let Some(signal) = self.signal() else {
            return self.check_happens().map(|()| UR_EVENT_STATUS_COMPLETE);
        };
        match self.noting_loss(signal.end.is_done()) {
            Ok(true) => Ok(UR_EVENT_STATUS_COMPLETE),
            Ok(false) => match &signal.profile {
                Some(profile) if profile.start.is_done()? => Ok(UR_EVENT_STATUS_RUNNING),
                _ => Ok(UR_EVENT_STATUS_SUBMITTED),
            },
            Err(cause) if cause.code() == UR_RESULT_ERROR_DEVICE_LOST => {
                log::write(Level::Error, cause);
                Ok(UR_EVENT_STATUS_ERROR)
            }
            Err(cause) => Err(cause),
        }
    }

    pub fn waits_asleep(&self) -> bool {
        self.signal().is_some_and(|signal| signal.manner.is_asleep())
    }

    pub fn wait(&self) -> Result {
        self.signal().map_or_else(|| self.check_happens(), |signal| self.wait_for(&signal))
    }

    fn wait_for(&self, signal: &Signal) -> Result {
        self.noting_loss(signal.manner.wait(&signal.end))?;
        if let Some(queue) = self.queue() {
            queue.note_waited(signal.manner);
        }
        Ok(())
    }

    fn with_profile<T>(&self, read: impl FnOnce(&Signal, &Profile) -> Result<T>) -> Result<T> {
        let signal = self.signal();
        match signal.as_deref() {
            Some(signal @ Signal { profile: Some(profile), .. }) if profile.was_asked_for => {
                read(signal, profile)
            }
            _ => Err(error!(
                UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE,
                "the event's queue does not profile"
            )),
        }
    }

    pub fn submission_time(&self) -> Result<u64> {
        self.with_profile(|_, profile| Ok(profile.submission.time))
    }

    /// When the command started and ended. Waits for it.
    pub fn times(&self) -> Result<(u64, u64)> {
        self.with_profile(|signal, profile| {
            self.wait_for(signal)?;
            profile.submission.times(&profile.start, &signal.end)
        })
    }

    pub fn native(&self) -> Result<usize> {
        self.context().expose()?;
        let unsignalled = || error!(UR_RESULT_ERROR_INVALID_EVENT, "the event has not been signalled yet");
        Ok(self.signal().ok_or_else(unsignalled)?.end.event()?.native())
    }
}
