//! What the trace keeps of a command until it is done.

use crate::core::Point;
use crate::core::completion::{Completion, Measure};
use crate::core::timing::Submission;

/// A queue's number, and its GPU's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct QueueId {
    pub number: u64,
    pub gpu: usize,
}

/// One of a queue's streams.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct QueueStream {
    pub queue: QueueId,
    stream: u64,
}

/// Where a command runs, and how to learn when.
pub struct Interval {
    pub stream: QueueStream,
    pub submission: Submission,
    measure: Measure,
    /// Kept only if it is timed. Any other would cost a record, and end a batch, by being held.
    end: Option<Point>,
}

impl Interval {
    pub fn of(queue: QueueId, completion: &Completion) -> Option<Self> {
        let profile = completion.profile.as_ref()?;
        let stream = match &profile.measure {
            Measure::Since(_) => completion.end.position()?.stream,
            Measure::Launch(launch) | Measure::After(launch) => launch.position.stream,
        };
        Some(Self {
            stream: QueueStream { queue, stream },
            submission: profile.submission.clone(),
            measure: profile.measure.clone(),
            end: matches!(profile.measure, Measure::Since(_)).then(|| completion.end.clone()),
        })
    }

    /// Whether it is done or has failed.
    pub fn has_ended(&self) -> bool {
        match &self.measure {
            Measure::Since(_) => self.end.as_ref().map_or(Ok(true), Point::is_done),
            Measure::Launch(launch) | Measure::After(launch) => launch.is_done(),
        }
        .unwrap_or(true)
    }

    /// If it is a launch of a batch: what tells the batch from others, and how many launches that has.
    pub fn batch(&self) -> Option<(usize, usize)> {
        if let Measure::Launch(launch) = &self.measure { launch.batch() } else { None }
    }

    /// Whether it has no work and follows a launch of a batch, so that it may have no time of its own.
    pub fn is_marker_in_batch(&self) -> bool {
        matches!(&self.measure, Measure::After(launch) if launch.batch().is_some())
    }

    /// Its start and end, once it has ended. The last launch of a batch has the batch's, and the others have none.
    pub fn times(&self) -> Option<(u64, u64)> {
        match &self.measure {
            Measure::Since(start) => self.submission.times(start, self.end.as_ref()?).ok(),
            Measure::Launch(launch) => launch.times(),
            Measure::After(launch) => {
                let time = launch.times()?.1.max(self.submission.time);
                Some((time, time))
            }
        }
    }
}
