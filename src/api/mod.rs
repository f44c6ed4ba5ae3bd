//! Unified Runtime's C surface.
//!
//! An entry point is a plain function from [`argument`]'s types to a `Result`: it checks its arguments, calls
//! [`crate::core`], and writes the answer. [`entries`] lists them, and [`call`] makes each one callable from C.

#![allow(clippy::too_many_arguments, reason = "the signatures are UR's")]

mod adapter;
mod append;
mod argument;
mod bindless;
mod buffer;
mod call;
mod capture;
mod command_buffer;
mod compiler_entry;
mod context;
mod device;
mod device_info;
mod enqueue;
mod entries;
mod event;
mod globals;
mod handle;
mod image;
mod info;
mod kernel;
mod launch;
mod layout;
mod libsycl;
mod math;
mod ordering;
mod pool;
mod prefetch;
mod program;
mod queue;
mod select;
mod set_up_events;
mod tables;
mod usm;
mod virtual_memory;

/// What nearly every entry point needs.
mod prelude {
    pub use std::ffi::{c_char, c_void};

    pub use ur_sys::*;

    pub use super::argument::{In, Out, Pointer, UserData, check_flags};
    pub use super::enqueue::{EnqueueArgs, WaitList};
    pub use super::handle::{Handle, RawHandle};
    pub use super::info::Info;
    pub use crate::core::context::Context;
    pub use crate::core::device::Device;
    pub use crate::core::event::Event;
    pub use crate::core::queue::Queue;
    pub use crate::error::Result;
    pub(crate) use crate::error::{ensure, error};
    pub use crate::hip::NativeHandle;
}
