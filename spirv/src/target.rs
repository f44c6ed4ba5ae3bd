//! What to translate for, and how.

/// A GPU, with the machine that it is in and the LLVM that compiles for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Such as `gfx90a`.
    pub processor: String,
    /// 32 or 64.
    pub wave_size: u32,
    /// That of a kernel which requires none: one of [`Target::sub_group_sizes`].
    pub sub_group_size: u32,
    /// A kernel can ask the host to print. That takes PCIe's atomics, which some machines lack.
    pub has_host_calls: bool,
    /// The oldest major version that the compiler's LLVM may have. Every later one takes the same IR.
    pub llvm: u32,
}

/// What the translation must know of a family of GPUs.
pub(crate) struct Family {
    /// What the processors' names begin with.
    prefixes: &'static [&'static str],
    /// Every atomic instruction works on the host's memory too, unless its scope is the whole system.
    pub has_device_atomics_on_host_memory: bool,
    /// The instruction that adds a float to global memory treats denormals as zero.
    pub flushes_in_atomic_add: bool,
}

const FAMILIES: &[Family] = &[
    Family {
        prefixes: &["gfx94", "gfx95", "gfx12"],
        has_device_atomics_on_host_memory: true,
        flushes_in_atomic_add: false,
    },
    Family { prefixes: &["gfx11"], has_device_atomics_on_host_memory: false, flushes_in_atomic_add: false },
];

/// It assumes nothing, and so suits the GPUs that are yet to come as well as the older ones.
const OTHER_FAMILY: Family =
    Family { prefixes: &[], has_device_atomics_on_host_memory: false, flushes_in_atomic_add: true };

/// How a value gets from one row of sixteen lanes to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RowLink {
    /// DPP gives a row's last lane to the later rows.
    Broadcast,
    /// The first of two rows is read into one. `v_permlanex16` cannot serve: LLVM 19 moves it into branches that
    /// leave its source lanes inactive.
    ScalarRegister,
}

impl Target {
    pub const OLDEST_LLVM: u32 = 17;

    /// A GPU in an ordinary machine, under any LLVM, whose sub-groups are whole waves.
    pub fn new(processor: &str, wave_size: u32) -> Self {
        Self {
            processor: processor.into(),
            wave_size,
            sub_group_size: wave_size,
            has_host_calls: true,
            llvm: Self::OLDEST_LLVM,
        }
    }

    /// The sub-group sizes that a kernel may require. Those below the wave's size are equal parts of a wave.
    pub fn sub_group_sizes(&self) -> Vec<u32> {
        [8, 16, 32, 64].into_iter().filter(|size| *size <= self.wave_size).collect()
    }

    pub(crate) fn family(&self) -> &'static Family {
        FAMILIES.iter().find(|family| self.is_one_of(family.prefixes)).unwrap_or(&OTHER_FAMILY)
    }

    pub(crate) fn is_one_of(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.processor.starts_with(prefix))
    }

    /// None where the translator does not use DPP.
    pub(crate) fn row_link(&self) -> Option<RowLink> {
        match self.wave_size {
            64 if self.is_one_of(&["gfx9"]) => Some(RowLink::Broadcast),
            32 if self.is_one_of(&["gfx10", "gfx11", "gfx12"]) => Some(RowLink::ScalarRegister),
            _ => None,
        }
    }

    /// On these GPUs the second source of a DPP instruction may be a scalar register. LLVM 19 makes the first one so too,
    /// if it is the same uniform value, and then refuses its own instruction.
    pub(crate) fn llvm_gives_dpp_a_scalar_source(&self) -> bool {
        self.llvm < 20 && self.is_one_of(&["gfx115", "gfx12"])
    }

    /// Whether a float atomic can say by itself that it is on device memory. Before, its function had to.
    pub(crate) fn llvm_reads_atomic_metadata(&self) -> bool {
        self.llvm >= 20
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Passes the module's source lines on.
    pub debug_lines: bool,
    /// Lets float arithmetic be rearranged and approximated.
    pub unsafe_math: bool,
    /// Assumes that no float is infinite or NaN.
    pub finite_math: bool,
    /// Lets a multiplication and an addition be fused.
    pub contract: bool,
    /// Treats single-precision denormals as zero.
    pub flush_denormals: bool,
    /// Rounds quotients correctly, whatever else the module or the other options allow.
    pub exact_division: bool,
    /// The same for square roots.
    pub exact_square_root: bool,
    /// Makes the form of the kernel that takes a global offset: see [`crate::OFFSET_SUFFIX`].
    pub global_offset: bool,
    pub atomic_memory: AtomicMemory,
    /// Makes a form of the kernel for work-groups of at most this size, whose work-items may have more registers each.
    pub max_group_items: Option<u32>,
}

/// What is known of the memory that a kernel's atomics act on.
///
/// PCIe carries only add, swap and compare-and-swap. Where an atomic may reach the host's memory, every other
/// operation is a loop of compare-and-swap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum AtomicMemory {
    #[default]
    Any,
    /// Each of [`crate::Translation::atomic_arguments`] points to the GPU's own memory.
    ArgumentsOnDevice,
    /// All of it is the GPU's own.
    AllOnDevice,
}
