//! The threads that stand for hardware: one for each queue and copy engine, and one for signal handlers.

mod copy;
mod handlers;
mod packet;
mod processor;
mod queue;
pub mod queues;
mod worker;

pub use self::copy::{CopyEngine, Rectangle, Transfer};
pub use self::handlers::add_handler;
pub use self::queue::{MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, QueueHeader};
