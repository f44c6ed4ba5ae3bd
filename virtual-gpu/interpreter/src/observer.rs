//! What a tool may see of a dispatch: each instruction, each access to memory, each barrier and each bad address.

use std::cell::Cell;

use crate::fault::FaultKind;
use crate::lanes::MAX_LANES;
use crate::memory::DroppedAtomic;
use crate::pieces::{Piece, cut_lanes};

/// Watches one dispatch.
pub trait Observer: Sync {
    /// Makes an observer of work-groups. It is given one after another, and may move between threads. It is dropped
    /// before the dispatch ends.
    fn for_work_groups(&self) -> Box<dyn GroupObserver>;
}

/// Watches one work-group at a time. A pair of observers is one too, and so is an optional one.
#[allow(unused_variables)]
pub trait GroupObserver: Send {
    /// The work-group with this number begins. Numbers count along x first.
    fn start(&mut self, number: u64) {}

    /// A wave is about to access memory.
    fn access(&mut self, access: &MemoryAccess<'_>, values: Values<'_>) {}

    /// The instruction that made the last access has ended.
    fn access_ended(&mut self) {}

    /// The waves that have not ended have all come to a barrier, and are about to go on.
    fn barrier(&mut self, arrivals: &[Arrival]) {}

    /// A wave has passed the barrier of a cooperative launch's whole grid.
    fn grid_barrier(&mut self, wave: u32) {}

    /// A lane has used a bad address. If this returns `true`, the access is left out and the kernel goes on.
    fn tolerates(&mut self, fault: &FaultKind, at: Instruction, lane: usize) -> bool {
        false
    }

    /// A lane has used an atomic that hardware may drop. Returns whether the observer sees to reporting it.
    fn dropped_atomic(&mut self, atomic: &DroppedAtomic, at: Instruction, lane: usize) -> bool {
        false
    }

    /// A wave gives way to another after this instruction. Even a kernel that never ends does so now and then.
    fn turn_ended(&mut self, at: Instruction, lane: usize) {}

    /// Whether to call the next two methods, which costs time.
    fn counts_instructions(&self) -> bool {
        false
    }

    fn executed(&mut self, stretch: &Stretch) {}

    /// A wave has moved so many `bytes` between registers and one place in its lanes' private memory, as a spill does.
    /// Such an access is not shown to [`Self::access`].
    fn spilled(&mut self, at: Instruction, bytes: u32) {}
}

/// Defines the methods of an observer that passes each call on to its `$parts`, which are options.
macro_rules! forward {
    ($this:ident, $part:ident in $($parts:expr),+) => {
        forward!(@each $this, $part, [$($parts),+], start(number: u64));
        forward!(@each $this, $part, [$($parts),+], access(access: &MemoryAccess<'_>, values: Values<'_>));
        forward!(@each $this, $part, [$($parts),+], access_ended());
        forward!(@each $this, $part, [$($parts),+], barrier(arrivals: &[Arrival]));
        forward!(@each $this, $part, [$($parts),+], grid_barrier(wave: u32));
        forward!(@each $this, $part, [$($parts),+], turn_ended(at: Instruction, lane: usize));
        forward!(@each $this, $part, [$($parts),+], executed(stretch: &Stretch));
        forward!(@each $this, $part, [$($parts),+], spilled(at: Instruction, bytes: u32));

        fn tolerates(&mut $this, fault: &FaultKind, at: Instruction, lane: usize) -> bool {
            $($parts.is_some_and(|$part| $part.tolerates(fault, at, lane)))|+
        }

        fn dropped_atomic(&mut $this, atomic: &DroppedAtomic, at: Instruction, lane: usize) -> bool {
            $($parts.is_some_and(|$part| $part.dropped_atomic(atomic, at, lane)))|+
        }
    };
    (@each $this:ident, $part:ident, [$($parts:expr),+], $method:ident($($name:ident: $type:ty),*)) => {
        forward!(@body $this, $part, [$($parts),+], $method($($name: $type),*), ($($name),*));
    };
    (@body $this:ident, $part:ident, [$($parts:expr),+], $method:ident($($name:ident: $type:ty),*), $arguments:tt) => {
        #[inline(always)]
        fn $method(&mut $this, $($name: $type),*) {
            $(if let Some($part) = $parts {
                $part.$method $arguments;
            })+
        }
    };
}

impl<T: GroupObserver> GroupObserver for Option<T> {
    forward!(self, part in self.as_mut());

    fn counts_instructions(&self) -> bool {
        self.as_ref().is_some_and(T::counts_instructions)
    }
}

impl<A: GroupObserver, B: GroupObserver> GroupObserver for (A, B) {
    forward!(self, part in Some(&mut self.0), Some(&mut self.1));

    fn counts_instructions(&self) -> bool {
        self.0.counts_instructions() || self.1.counts_instructions()
    }
}

/// An instruction that a wave is executing.
#[derive(Clone, Copy)]
pub struct Instruction {
    pub pc: u64,
    /// The address of the call that led here, in a function that has made no call of its own.
    pub call: Option<u64>,
    /// The work-group's number.
    pub group: u64,
    /// The wave's position in its work-group.
    pub wave: u32,
}

/// Consecutive instructions that a wave has executed with the same lanes active.
pub struct Stretch {
    /// The address of the first.
    pub pc: u64,
    pub instructions: u32,
    /// Those that work on each active lane, and not once for the wave.
    pub vector_instructions: u32,
    pub lanes: u64,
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

/// For a lane of a store: the bytes that are in memory now, and those that it will write. `None` if they are not known.
pub type Values<'a> = &'a mut dyn FnMut(usize) -> Option<[[u8; 16]; 2]>;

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
    room: Cell<Option<&'a mut Vec<Piece>>>,
    pieces: Cell<&'a [Piece]>,
}

impl<'a> MemoryAccess<'a> {
    /// `room` is where the pieces will go.
    #[inline(always)]
    pub fn new(
        at: Instruction,
        (operation, size): (Operation, u32),
        (lanes, addresses): (u64, &'a [u64; MAX_LANES]),
        room: &'a mut Vec<Piece>,
    ) -> Self {
        let (room, pieces) = (Cell::new(Some(room)), Cell::default());
        Self { at, operation, size, lanes, addresses, is_scalar: false, room, pieces }
    }

    /// The bytes that it touches. They are worked out once, for the first observer that asks.
    #[inline(always)]
    pub fn pieces(&self) -> &'a [Piece] {
        if let Some(room) = self.room.take() {
            cut_lanes(self.addresses, self.lanes, self.size.into(), room);
            self.pieces.set(room);
        }
        self.pieces.get()
    }
}

/// A wave at a barrier.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub at: Instruction,
    /// The lanes that are active there.
    pub lanes: u64,
}
