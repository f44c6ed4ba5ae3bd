//! Ordering: which stream a command goes to, what it waits on, and what is recorded.
//!
//! An event is a [`Point`] on a [`Stream`], and costs a record only when something needs it. [`plan`] holds the
//! pure decisions; [`Stream`] and [`QueueStreams`] carry them out on a [`Native`], which is a GPU or a model of one.

mod batch;
mod clock;
mod fence;
mod naps;
mod native;
mod plan;
mod point;
mod pool;
mod queue_streams;
mod sharing;
mod slots;
mod stopwatch;
mod stream;
#[cfg(test)]
mod tests;

pub use batch::Policy;
pub use clock::Position;
pub use fence::Fences;
pub use naps::Naps;
pub use native::{Batchable, Native, StreamWork};
pub use point::{Point, Points};
pub use pool::StreamPool;
pub use queue_streams::{Ordering, QueueStreams};
pub use sharing::SharedHardware;
pub use stopwatch::Stopwatch;
pub use stream::{CommandPoints, Stream, WantedPoints};

type Mutex<N, T> = parking_lot::lock_api::Mutex<<N as Native>::Lock, T>;
