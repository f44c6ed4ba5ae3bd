//! A queue as the application sees it: something that submits commands, unless a graph is capturing them.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::capture::CaptureSlot;
use super::submit::Submitter;
use super::trace::QueueId;

pub struct Queue {
    submitter: Submitter,
    pub capture: Arc<CaptureSlot>,
    /// Counts the process's queues from 1, to name them in a trace.
    number: u64,
}

impl Queue {
    pub fn new(submitter: Submitter) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        Self { submitter, capture: Arc::default(), number: MADE.fetch_add(1, Ordering::Relaxed) }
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
