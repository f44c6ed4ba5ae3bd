//! Another implementation of the part of oneMKL's SYCL interface that oneMKL refuses on AMD's GPUs.
//!
//! The adapter binds a program's imports of that interface to [`OneMkl::replacement`]. A call on one of our queues is
//! checked and becomes a [`Job`], which travels through libsycl as a copy to [`marker`]. libsycl thus treats it as
//! any other command, and the adapter runs it on the queue's stream: by ROCm's libraries, or else on the host.
//!
//! Intel's libraries are never changed, and only their public functions are called.

mod backend;
mod compute;
mod element;
mod function;
mod host;
mod interface;
mod job;
mod region;
pub mod rocm;
mod routine;
mod routines;
pub mod samples;
mod transform;

pub use backend::{Allocation, Failure, FailureKind, Library, Memory, Process, Result, Stream};
pub use interface::{OneMkl, Release, Shared, may_replace};
pub use job::{Job, marker};
pub use region::Rows;
