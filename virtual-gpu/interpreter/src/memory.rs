//! What a kernel may touch.

use std::any::Any;
use std::sync::Arc;

/// A range of device addresses that kernels may access.
#[derive(Clone)]
pub struct Region {
    pub start: u64,
    /// One past the last byte.
    pub end: u64,
    /// Where the byte at `start` lies in the host's memory. The two addresses agree modulo 8.
    pub host: u64,
    pub writable: bool,
    /// Held for as long as the interpreter may touch the region, at most until [`run`](crate::run) returns.
    pub owner: Option<Arc<dyn Any + Send + Sync>>,
}

/// The world outside a dispatch.
///
/// # Safety
/// A region's `host` range must be readable, and writable if it says so, until its `owner` is dropped or,
/// if it has none, until [`run`](crate::run) returns.
pub unsafe trait Memory: Sync {
    /// The region that contains `address`. Each thread remembers the answers during one dispatch.
    fn region(&self, address: u64) -> Option<Region>;

    /// A wave sent `MSG_INTERRUPT`, as it does after changing a signal that has an event mailbox.
    fn interrupt(&self, _payload: u32) {}

    /// A wave used a floating-point atomic instruction on global memory, which hardware honours only on some kinds.
    fn float_atomic(&self, _address: u64) {}

    /// Polled now and then by long kernels: `true` ends the dispatch.
    fn cancelled(&self) -> bool {
        false
    }
}
