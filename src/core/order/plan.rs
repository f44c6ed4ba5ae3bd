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

/// Chooses the lane for a command. `lanes.len()` means a new one.
///
/// `follows` holds the command's dependencies and the queue's last barrier; `last` is the lane used last.
pub fn choose_lane(lanes: &[Lane], last: usize, mut follows: impl Iterator<Item = Position>) -> usize {
    // A command that continues a lane needs no wait there, and holds up nothing that it does not depend on.
    let continued = follows.find_map(|position| lanes.iter().position(|lane| lane.tip == position));
    continued
        .or_else(|| lanes.get(last).filter(|lane| lane.idle).map(|_| last))
        .or_else(|| lanes.iter().position(|lane| lane.idle))
        .or((lanes.len() < MAX_LANES).then_some(lanes.len()))
        .unwrap_or_else(|| (last + 1) % lanes.len())
}
