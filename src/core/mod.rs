//! What the adapter does, in safe Rust: devices, queues, events, ordering, memory, programs and kernels.
//!
//! The modules below are listed in layers, from the bottom up. Each may use only those listed before it.

#![forbid(unsafe_code)]

// What needs no device.
pub mod object;

pub mod range;

pub mod image_format;

pub mod operation;

// Ordering: streams and points, and what watches them.
pub mod order;

pub mod timing;

pub mod completion;

pub mod low_power;

pub mod trace;

pub mod observation;

pub mod callbacks;

// Devices and contexts.
pub mod batching;

pub mod allocator;

pub mod bounce;

pub mod device;

pub mod platform;

pub mod context;

pub mod submit;

// Programs and memory.
pub mod program;

pub mod memory;

pub mod globals;

// Commands and graphs.
pub mod kernel;

pub mod command_buffer;

pub mod capture;

// Queues and events, as the application sees them.
pub mod queue;

pub mod event;

pub mod enqueue;

use crate::hip::Gpu;

pub type Fences = order::Fences<&'static Gpu>;
pub type Point = order::Point<&'static Gpu>;
pub type Points = order::Points<&'static Gpu>;
pub type Stream = order::Stream<&'static Gpu>;
pub type StreamPool = order::StreamPool<&'static Gpu>;
