//! What a kernel may touch.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

/// The atomic instructions that hardware honours on some memory. Each kind includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Atomics {
    None,
    /// What PCIe carries: an integer's add, swap and compare-and-swap.
    Pcie,
    Integer,
    All,
}

/// An atomic instruction that hardware does not honour at its address. Here it takes effect all the same.
pub struct DroppedAtomic {
    /// Such as `max` or `floating-point add`.
    pub operation: &'static str,
    pub address: u64,
    /// Whether it would be honoured, if the machine had PCIe atomics.
    pub is_carried_by_pcie: bool,
}

impl fmt::Display for DroppedAtomic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "a card may drop this atomic {} on fine-grained memory, such as host or shared memory",
            self.operation
        )
    }
}

/// A range of device addresses that kernels may access.
#[derive(Clone)]
pub struct Region {
    pub start: u64,
    /// One past the last byte.
    pub end: u64,
    /// Where the byte at `start` lies in the host's memory. The two addresses agree modulo 8.
    pub host: u64,
    pub writable: bool,
    pub atomics: Atomics,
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

    /// A wave used an atomic that is not among its region's, and no observer has reported it.
    fn dropped_atomic(&self, _atomic: &DroppedAtomic) {}

    /// Polled now and then by long kernels: `true` ends the dispatch.
    fn cancelled(&self) -> bool {
        false
    }
}
