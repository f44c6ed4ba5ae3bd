//! What a tool may see of a dispatch: each access to memory, each barrier and each bad address.

use crate::fault::FaultKind;
use crate::lanes::MAX_LANES;
use crate::memory::DroppedAtomic;

/// Watches one dispatch.
pub trait Observer: Sync {
    /// Makes an observer of work-groups. It is given one after another, and may move between threads.
    fn for_work_groups(&self) -> Box<dyn GroupObserver>;
}

/// Watches one work-group at a time.
pub trait GroupObserver: Send {
    /// The work-group with this number begins. Numbers count along x first.
    fn start(&mut self, number: u64);

    /// A wave is about to access memory. `changes` tells whether a lane of a store would change what is there now.
    fn access(&mut self, access: &MemoryAccess<'_>, changes: &mut dyn FnMut(usize) -> bool);

    /// The instruction that made the last access has ended.
    fn access_ended(&mut self);

    /// The waves that have not ended have all come to a barrier, and are about to go on.
    fn barrier(&mut self, arrivals: &[Arrival]);

    /// A wave has passed the barrier of a cooperative launch's whole grid.
    fn grid_barrier(&mut self, wave: u32);

    /// A lane has used a bad address. If this returns `true`, the access is left out and the kernel goes on.
    fn tolerates(&mut self, fault: &FaultKind, at: Instruction, lane: usize) -> bool;

    /// A lane has used an atomic that hardware may drop. Returns whether the observer sees to reporting it.
    fn dropped_atomic(&mut self, atomic: &DroppedAtomic, at: Instruction, lane: usize) -> bool;
}

/// An instruction that a wave is executing.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub pc: u64,
    /// The address of the call that led here, in a function that has made no call of its own.
    pub call: Option<u64>,
    /// The wave's position in its work-group.
    pub wave: u32,
}

/// What machine code shows of an access. An atomic store is a `Store`, and an atomic load of narrow scope a `Load`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Load,
    Store,
    /// An atomic or volatile load.
    CoherentLoad,
    /// An atomic read-modify-write. One that does not `return` the old value tells the wave nothing.
    Update {
        returns: bool,
    },
    /// An atomic exchange whose old value is dropped.
    Overwrite,
}

/// One instruction's access to global, local or private memory.
pub struct MemoryAccess<'a> {
    pub at: Instruction,
    pub operation: Operation,
    /// How many bytes each lane touches.
    pub size: u32,
    /// A bit for each lane that takes part.
    pub lanes: u64,
    /// Flat addresses.
    pub addresses: &'a [u64; MAX_LANES],
    /// Whether the wave makes it once for all its lanes, into or from scalar registers.
    pub is_scalar: bool,
}

/// A wave at a barrier.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub at: Instruction,
    /// The lanes that are active there.
    pub lanes: u64,
}
