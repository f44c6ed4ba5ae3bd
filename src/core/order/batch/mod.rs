//! Batching: commands that repeat are left pending as they arrive, and sent as graphs.
//!
//! A pending command counts as submitted, so nothing above the stream knows of it. [`sequence`], [`layout`],
//! [`detector`] and [`meter`] are pure. [`queue`] keeps the commands, and [`intake`] decides which it is given.

mod detector;
mod graphs;
mod intake;
mod layout;
mod meter;
mod policy;
mod queue;
mod sequence;
mod timer;

pub use graphs::Graph;
pub use intake::{SharedBatch, Submission};
pub use policy::{Batching, Patching, Policy};
