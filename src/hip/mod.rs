//! One HIP-shaped interface over AMD's HIP and NVIDIA's driver. What differs between them is in [`vendor`].
//!
//! Memory is named by a [`Span`], and the application's handles by a [`NativeHandle`]. Safe code can make neither.

mod array;
mod attribute;
mod bounce;
mod builtin;
mod code_object;
mod copy;
#[cfg(test)]
mod declarations;
mod driver;
mod facts;
mod fill;
mod gpu;
mod graph;
mod handles;
mod launch;
mod memory;
mod module;
mod open;
mod process;
mod ptx;
mod span;
mod status;
mod stream;
mod symbols;
mod temporary;
mod types;
mod values;
mod vendor;
mod virtual_memory;

pub use array::{Addressing, Array, ArrayRef, ArrayShape, Pixels, Sampling, Texture};
pub use attribute::{Attribute, FunctionAttribute};
pub use bounce::{Bounced, Delivery};
pub use code_object::{CodeObject, KernelInfo, bare_processor};
pub use copy::{Copy, Side};
pub use driver::Driver;
pub use facts::{Facts, GraphFacts, GraphTrust, Priority, StreamCounts, Vendor};
pub use fill::Fill;
pub use gpu::{Entered, Gpu};
pub use graph::{Executable, Graph, Node};
pub use launch::{HostTask, Launch, mix};
pub use memory::{Advice, Allocation, IpcMapping};
pub use module::{Function, Module};
pub use process::{
    DriverCallInProgress, at_exit, host_nanoseconds, is_live, this_thread, thread_processor_time,
    without_sigpipe,
};
pub use ptx::unused_globals;
pub use span::{Address, MemoryKind, NativeHandle, Span};
pub use stream::{Event, EventKind, Stream, StreamKind};
pub use types::{IpcHandle, Prefetch, PrefetchRegion};
pub use values::{ValueSlice, ValueSpace, Values};
pub use virtual_memory::{Access, Physical};
