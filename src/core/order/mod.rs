//! Ordering: which stream a command goes to, what it waits on, and when the driver is told.
//!
//! An event is a [`Point`] on a [`Stream`], and costs a record only when something needs it. What a stream has
//! accepted and the driver has not been given is *pending*, and has one owner: see [`pending`].
//!
//! All of it runs on a [`Native`], which is a GPU or a model of one. The parts that a stream is made of know it only as
//! a [`progress::Destination`].

mod batch;
mod clock;
mod epochs;
mod fence;
mod gpu;
mod graph;
mod hardware;
mod naps;
mod native;
mod pending;
mod plan;
mod point;
mod pool;
mod progress;
mod queue_streams;
mod registry;
mod slot;
mod stopwatch;
mod stream;
#[cfg(test)]
mod tests;
mod waiting;

pub use batch::{Patching, Policy};
pub use clock::Position;
pub use fence::Fences;
pub use gpu::Short;
pub use hardware::DriverStreams;
pub use naps::Naps;
pub use native::{Batchable, StreamWork};
pub use pool::StreamPool;
pub use queue_streams::{Ordering, QueueStreams};
pub use stopwatch::Stopwatch;
pub use stream::{Point, Points, Stream, WantedPoints};
