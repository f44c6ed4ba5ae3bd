//! What is known of a submitted command: where it ends, how the host waits for it, and its times.

use std::num::NonZeroU64;
use std::sync::Arc;

use parking_lot::Mutex;

use super::operation::Size;
use super::timing::{Submission, TimedLaunch};
use super::{Point, Points};

#[derive(Clone)]
pub struct Completion {
    pub end: Point,
    pub profile: Option<Box<Profile>>,
    pub mode: WaitMode,
}

#[derive(Clone)]
pub struct Profile {
    pub submission: Submission,
    pub measure: Measure,
    /// By the application, and not only for a trace.
    pub was_asked_for: bool,
    /// Noted only for a trace.
    pub size: Option<Size>,
}

/// Where a command's times come from.
#[derive(Clone)]
pub enum Measure {
    /// It runs from this point to its completion's end, and both are timed.
    Since(Point),
    /// A launch that only a trace times, and that may be batched.
    Launch(Arc<TimedLaunch>),
    /// A command with no work, which comes straight after such a launch and so ends with it.
    After(Arc<TimedLaunch>),
}

/// How the host waits for a command. It spins, or it sleeps and knows the command's number on its queue.
#[derive(Clone, Copy, Default)]
pub struct WaitMode(pub Option<NonZeroU64>);

impl WaitMode {
    pub fn is_asleep(self) -> bool {
        self.0.is_some()
    }
}

/// What a reusable event stands for: the command that signalled it last, if one has. Waits that have begun or been
/// queued keep the command that they found.
pub type LatestCompletion = Arc<Mutex<Option<Completion>>>;

/// Something outside a graph that one of its commands waits for at every replay.
#[derive(Clone)]
pub enum Dependency {
    Fixed(Point),
    Reusable(LatestCompletion),
}

impl Dependency {
    pub fn add_to(&self, after: &mut Points) {
        match self {
            Self::Fixed(point) => after.add(point),
            Self::Reusable(latest) => latest.lock().iter().for_each(|completion| after.add(&completion.end)),
        }
    }
}
