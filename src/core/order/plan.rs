//! The planner's decisions. They are pure: nothing here takes a lock or calls a driver.

use super::clock::{Clock, Position};

/// An out-of-order queue spreads over at most this many streams, which is HIP's number of hardware queues.
pub const MAX_LANES: usize = 4;

/// Whether a stream at `tip` must be told to wait for `dependency`, a point that is not known to be done.
pub fn needs_wait(tip: Position, clock: &Clock, dependency: Position) -> bool {
    dependency.stream != tip.stream && !clock.covers(dependency)
}

/// Whether a stream at `tip`, once it has waited for a point, is at the very same moment as that point. It is if
/// the point comes after all that the stream holds.
pub fn meets(tip: Position, idle: bool, clock_of_point: &Clock) -> bool {
    idle || clock_of_point.covers(tip)
}

/// What the planner sees of one of an out-of-order queue's streams.
#[derive(Clone, Copy)]
pub struct Lane {
    pub tip: Position,
    pub idle: bool,
}

/// Chooses the lane for a command that comes after `dependencies`. It may be the first that does not exist yet.
///
/// `last` is the lane used last, and `just_barred` tells that it was by a barrier.
#[inline]
pub fn choose_lane(
    lane: impl Fn(usize) -> Option<Lane>,
    last: usize,
    just_barred: bool,
    mut dependencies: impl Iterator<Item = Position>,
) -> usize {
    // A command that continues a lane needs no wait there, and holds up nothing that it does not depend on.
    let continued =
        |position| (0..MAX_LANES).find(|index| lane(*index).is_some_and(|lane| lane.tip == position));
    let is_free = |index: &usize| lane(*index).is_none_or(|lane| lane.idle);
    if just_barred {
        return last;
    }
    (dependencies.find_map(continued).or(Some(last).filter(is_free)))
        .or_else(|| (0..MAX_LANES).find(is_free))
        .unwrap_or((last + 1) % MAX_LANES)
}
