//! The planner's decisions. They are pure: nothing here takes a lock or calls a driver.

use super::clock::{Clock, Position};

/// An out-of-order queue spreads over at most this many streams, which is HIP's number of hardware queues.
pub const MAX_STREAMS: usize = 4;

/// Whether a stream whose latest submission is at `latest` must be told to wait for `dependency`, a point that is not
/// known to be done.
pub fn needs_wait(latest: Position, clock: &Clock, dependency: Position) -> bool {
    dependency.stream != latest.stream && !clock.covers(dependency)
}

/// Whether a stream, once it has waited for a point, finishes at the very same moment as that point. It does if the
/// point comes after all that the stream holds.
pub fn coincides(latest: Position, idle: bool, clock_of_point: &Clock) -> bool {
    idle || clock_of_point.covers(latest)
}

/// What the planner sees of one of an out-of-order queue's streams.
#[derive(Clone, Copy)]
pub struct StreamView {
    pub latest: Position,
    pub idle: bool,
}

/// Chooses the stream for a command that comes after `dependencies`. It may be the first that does not exist yet.
///
/// `last` is the stream that was used last, and `after_barrier` tells that a barrier used it.
#[inline]
pub fn choose_stream(
    view: impl Fn(usize) -> Option<StreamView>,
    last: usize,
    after_barrier: bool,
    mut dependencies: impl Iterator<Item = Position>,
) -> usize {
    // Right behind its dependency, a command needs no wait, and is held up by nothing else.
    let continued =
        |position| (0..MAX_STREAMS).find(|index| view(*index).is_some_and(|view| view.latest == position));
    let is_free = |index: &usize| view(*index).is_none_or(|view| view.idle);
    if after_barrier {
        return last;
    }
    // Taking the first that is free makes a step that repeats use the same streams each time.
    (dependencies.find_map(continued))
        .or_else(|| (0..MAX_STREAMS).find(is_free))
        .unwrap_or((last + 1) % MAX_STREAMS)
}
