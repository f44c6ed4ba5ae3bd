//! Events: a point, with what the application may ask about it.

use std::sync::atomic::{AtomicBool, Ordering};

use ur_sys::*;

use super::context::Context;
use super::object::Shared;
use super::queue::{Manner, Queue};
use super::timing::Submission;
use super::{Point, Points};
use crate::error::{Result, ensure, error};
use crate::hip;
use crate::log::{self, Level};

/// A submitted command's completion.
#[derive(Clone)]
pub struct Signal {
    pub end: Point,
    pub profile: Option<Box<Profile>>,
    pub manner: Manner,
}

#[derive(Clone)]
pub struct Profile {
    pub submission: Submission,
    pub start: Point,
}

enum Origin {
    Queue(Shared<Queue>),
    Imported(Shared<Context>),
}

pub struct Event {
    origin: Origin,
    pub command: ur_command_t,
    signal: Signal,
    failed: AtomicBool,
}

impl Event {
    #[inline(always)]
    pub fn new(queue: Shared<Queue>, command: ur_command_t, signal: Signal) -> Self {
        Self { origin: Origin::Queue(queue), command, signal, failed: AtomicBool::new(false) }
    }

    pub fn imported(context: Shared<Context>, native: usize) -> Result<Self> {
        context.expose()?;
        let end = Point::imported(hip::Event::import(context.host_member().device.gpu, native));
        let signal = Signal { end, profile: None, manner: Manner::default() };
        let (origin, failed) = (Origin::Imported(context), AtomicBool::new(false));
        Ok(Self { origin, command: UR_COMMAND_EVENTS_WAIT, signal, failed })
    }

    pub fn queue(&self) -> Option<&Shared<Queue>> {
        match &self.origin {
            Origin::Queue(queue) => Some(queue),
            Origin::Imported(_) => None,
        }
    }

    pub fn context(&self) -> &Shared<Context> {
        match &self.origin {
            Origin::Queue(queue) => &queue.context,
            Origin::Imported(context) => context,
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
        after.add(&self.signal.end);
        Ok(())
    }

    /// Remembers that the device was lost before the command ended. Any other error is the call's alone.
    fn noting_loss<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|cause| {
            self.failed.fetch_or(cause.code() == UR_RESULT_ERROR_DEVICE_LOST, Ordering::Relaxed);
        })
    }

    pub fn status(&self) -> Result<ur_event_status_t> {
        match self.noting_loss(self.signal.end.is_done()) {
            Ok(true) => Ok(UR_EVENT_STATUS_COMPLETE),
            Ok(false) => match &self.signal.profile {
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
        self.signal.manner.is_asleep()
    }

    pub fn wait(&self) -> Result {
        self.noting_loss(self.signal.end.wait(self.waits_asleep()))?;
        if let Some(queue) = self.queue() {
            queue.note_waited(self.signal.manner);
        }
        Ok(())
    }

    fn profile(&self) -> Result<&Profile> {
        let absent =
            || error!(UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE, "the event's queue does not profile");
        self.signal.profile.as_deref().ok_or_else(absent)
    }

    pub fn submission_time(&self) -> Result<u64> {
        Ok(self.profile()?.submission.time)
    }

    /// When the command started and ended. Waits for it.
    pub fn times(&self) -> Result<(u64, u64)> {
        let Profile { submission, start } = self.profile()?;
        self.wait()?;
        submission.times(start, &self.signal.end)
    }

    pub fn native(&self) -> Result<usize> {
        self.context().expose()?;
        Ok(self.signal.end.event()?.native())
    }
}
