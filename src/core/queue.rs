//! A queue as the application sees it: something that submits commands, unless a graph is capturing them.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ur_sys::{UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM, UR_QUEUE_FLAG_USE_DEFAULT_STREAM};

use super::capture::CaptureSlot;
use super::observation::{self, CommandNumber, Submitting};
use super::submit::Submitter;
use super::trace::QueueId;
use crate::error::Result;

pub struct Queue {
    submitter: Submitter,
    pub capture: Arc<CaptureSlot>,
    /// Counts the process's queues from 1, to name them in a trace.
    number: u64,
    has_native_handle: AtomicBool,
}

impl Queue {
    pub fn new(submitter: Submitter) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        Self { submitter, capture: Arc::default(), number, has_native_handle: AtomicBool::new(false) }
    }

    /// Whether the application can order and await the queue's commands through the driver, unseen by an observer.
    pub fn is_shared_with_native_code(&self) -> bool {
        self.has_native_handle.load(Ordering::Relaxed)
            || self.flags & (UR_QUEUE_FLAG_USE_DEFAULT_STREAM | UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM) != 0
    }

    /// The application has the queue's stream. One that a native command asks for serves only that command.
    pub fn note_native_handle(&self) {
        if observation::is_on() && !Submitting::is_in_progress() {
            self.has_native_handle.store(true, Ordering::Relaxed);
            CommandNumber::end_of_queue(self.number).note_ended();
        }
    }

    #[inline]
    pub fn finish(&self) -> Result {
        let end = self.observed_end();
        self.submitter.finish().inspect(|()| end.into_iter().for_each(CommandNumber::note_ended))
    }

    pub fn is_empty(&self) -> Result<bool> {
        let (end, is_empty) = (self.observed_end(), self.submitter.is_empty()?);
        end.filter(|_| is_empty).inspect(|end| end.note_ended());
        Ok(is_empty)
    }

    #[inline]
    fn observed_end(&self) -> Option<CommandNumber> {
        observation::is_on().then(|| CommandNumber::end_of_queue(self.number))
    }

    pub fn id(&self) -> QueueId {
        QueueId { number: self.number, gpu: self.device.ordinal() }
    }

    /// Gives the streams back, when the application has let go. Its events may keep the rest for longer.
    pub fn close(&self) {
        self.capture.clear();
        self.submitter.close();
    }
}

impl Deref for Queue {
    type Target = Submitter;

    #[inline(always)]
    fn deref(&self) -> &Submitter {
        &self.submitter
    }
}
