//! What the adapter does, in safe Rust: devices, queues, events, ordering, memory, programs and kernels.

#![forbid(unsafe_code)]

pub mod binary;
pub mod callbacks;
pub mod capture;
pub mod command_buffer;
pub mod context;
pub mod detour;
pub mod device;
pub mod event;
pub mod kernel;
pub mod memory;
pub mod object;
pub mod order;
pub mod platform;
pub mod program;
pub mod queue;
pub mod range;
pub mod timing;
pub mod trace;
pub mod work;

use crate::hip::Gpu;

pub type Point = order::Point<&'static Gpu>;
pub type Points = order::Points<&'static Gpu>;
pub type Stream = order::Stream<&'static Gpu>;
