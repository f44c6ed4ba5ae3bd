//! An interpreter for the machine code of AMD GPUs.
//!
//! A [`Program`] holds the code of one loaded code object for one [`Target`], and [`run`] executes one
//! [`Dispatch`] of it. A kernel touches only what the caller's [`Memory`] allows, and anything else it tries ends
//! in a [`Fault`]. An [`Observer`] may watch it.
//!
//! `decode` turns machine code into an `instruction`, which is plain data. `ops` turns that into a closure that
//! executes it. Neither knows the other.

// Each module uses only those above it, and a test holds them to that. The comments keep rustfmt from sorting them.

// What a GPU is, and what a kernel sees.
mod clock;
mod fault;
mod lanes;
mod memory;
mod observer;
pub mod pieces;
mod real;
mod target;
mod wave;
mod wave_sync;

// Instructions and their data.
pub mod image;
mod instruction;

// From bits to instructions, and from instructions to closures.
mod decode;
mod ops;

// Whole kernels.
mod program;
mod schedule;

pub use clock::{CLOCK_HZ, clock};
pub use fault::{Access, Fault, FaultKind};
pub use lanes::lanes_of;
pub use memory::{Atomics, DroppedAtomic, Memory, Region};
pub use observer::{Arrival, GroupObserver, Instruction, MemoryAccess, Observer, Operation, Stretch, Values};
pub use program::{Description, Program, describe};
pub use schedule::{Dispatch, POISON, run};
pub use target::{
    Card, Family, FineGrainedAtomics, GFX90A, GFX942, GFX1100, LOCAL_APERTURE, MAX_GROUP_SIZE,
    MAX_PRIVATE_BYTES, PRIVATE_APERTURE, TARGETS, Target, WAVES_PER_COMPUTE_UNIT,
};
pub use wave_sync::WaveSync;
