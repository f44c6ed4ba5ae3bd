//! What is counted, and what a process saves of it.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::source::Place;

macro_rules! counts {
    ($($(#[$comment:meta])* $name:ident,)*) => {
        /// Of one instruction, one line or one kernel. An instruction counts once for its whole wave.
        #[derive(Clone, Copy, Default, Serialize, Deserialize)]
        pub struct Counts {
            $($(#[$comment])* pub $name: u64,)*
        }

        impl AddAssign for Counts {
            fn add_assign(&mut self, other: Self) {
                $(self.$name += other.$name;)*
            }
        }
    };
}

counts! {
    instructions,
    vector_instructions,
    /// Summed over the vector instructions.
    active_lanes,
    /// Those of scalar registers are left out: they have a cache of their own.
    global_accesses,
    cache_lines,
    /// How many would have held the bytes of each access.
    fewest_cache_lines,
    local_accesses,
    /// What those would take without conflicts.
    local_cycles,
    /// The cycles that conflicts add.
    bank_conflicts,
    /// Read and written.
    scratch_bytes,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Occupancy {
    /// On each SIMD.
    pub waves: u32,
    pub max_waves: u32,
    pub limit: Option<String>,
    pub vector_registers: u32,
    pub local_bytes: u32,
    pub group_size: u32,
}

/// All launches of a kernel in one process.
#[derive(Serialize, Deserialize)]
pub struct KernelCounts {
    pub symbol: String,
    pub launches: u64,
    pub wave_size: u32,
    pub cache_line_bytes: u32,
    /// Of the launch that executed the most instructions, with their number.
    pub occupancy: Option<(Occupancy, u64)>,
    /// Each with the offset of an instruction that is there.
    pub places: Vec<(Place, u32, Counts)>,
}

#[derive(Serialize, Deserialize)]
pub struct ProcessCounts {
    pub processor: String,
    /// Whether the process has come to its end with no launch unfinished.
    pub is_whole: bool,
    pub kernels: Vec<KernelCounts>,
}
