//! The times of a launch that has a stopwatch. A batch has one start and one end, and its launches none of their own.

use std::sync::Arc;

use super::Submission;
use crate::core::order::{Position, Stopwatch};
use crate::core::{Point, Stream};
use crate::error::Result;

pub struct TimedLaunch {
    submission: Submission,
    pub position: Position,
    stopwatch: Stopwatch,
    _stream: Arc<Stream>,
}

impl TimedLaunch {
    /// It does not keep `end`: a point that is held at the next launch ends a batch.
    pub fn new(submission: Submission, end: &Point, stopwatch: Stopwatch) -> Option<Self> {
        Some(Self { submission, position: end.position()?, stopwatch, _stream: end.stream()?.clone() })
    }

    fn points(&self) -> Option<&(Point, Point)> {
        self.stopwatch.reading()?.sent.points.as_ref()
    }

    /// Whether it is done, with all of its batch. A launch that is held stays held.
    pub fn is_done(&self) -> Result<bool> {
        self.points().map_or(Ok(self.stopwatch.reading().is_some()), |(_, end)| end.is_done())
    }

    /// If it was batched: a number that no other live batch has, and how many launches the batch has.
    pub fn batch(&self) -> Option<(usize, usize)> {
        let sent = &self.stopwatch.reading()?.sent;
        (sent.launches > 1).then(|| (Arc::as_ptr(sent).addr(), sent.launches))
    }

    /// Its own times, or those of the batch that it ends. It must be done.
    pub fn times(&self) -> Option<(u64, u64)> {
        let (start, end) =
            self.points().filter(|_| self.stopwatch.reading().is_some_and(|read| read.is_last))?;
        self.submission.times_at(self.position, start, end).ok()
    }
}
