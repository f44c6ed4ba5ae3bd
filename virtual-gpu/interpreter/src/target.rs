//! The GPUs that can be interpreted, each a row of data.
//!
//! Another of a known family needs a row here and a table of the opcodes that differ. The runtime, the command, the
//! tests and the scripts go through [`TARGETS`].

use HardwareRegister::*;

/// The base of the 4 GiB of flat addresses that mean the work-group's local memory.
pub const LOCAL_APERTURE: u64 = 1 << 48;
/// The base of the 4 GiB of flat addresses that mean the work-item's private memory.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u32 = 1024;
/// The most private memory of a work-item, in bytes.
pub const MAX_PRIVATE_BYTES: u32 = 128 * 1024;
/// Waves that one compute unit keeps resident.
pub const WAVES_PER_COMPUTE_UNIT: u32 = 32;

/// GPUs that lay out their instructions' fields alike, and so share a decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Gfx9,
    Gfx11,
    Gfx12,
}

/// What a GPU does with an atomic on fine-grained memory, which the host and other GPUs may use meanwhile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FineGrainedAtomics {
    /// It leaves each to the memory's owner, so that it must cross the bus. It has no floating-point ones there.
    LeftToOwner,
    /// It does each itself, but leaves those whose scope is the whole system to the memory's owner.
    BelowSystemScope,
    /// It sees to it that each takes effect.
    All,
}

/// What `s_getreg_b32` can read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HardwareRegister {
    Mode,
    Status,
    /// Where the wave runs, by compute unit.
    Id,
    /// Where the wave runs, by work-group processor.
    Id1,
    MemoryBases,
    /// Of a count of cycles: so many bits, from this one on.
    Cycles {
        low: u32,
        width: u32,
    },
}

/// What a wave finds in its registers when it starts, besides what its kernel's descriptor asks for.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Conventions {
    /// Whether hardware keeps the base of private memory, so that a wave is given no offset in a scalar register.
    pub has_architected_scratch: bool,
    /// Whether the ids of the work-group and the wave are in the trap handler's registers, and not after the user's.
    pub has_architected_ids: bool,
    /// Whether the descriptor can turn off IEEE mode and the clamping of NaN to zero.
    pub has_optional_float_modes: bool,
}

/// Which 8-bit floats a GPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Float8Formats {
    /// AMD's own. They have no infinity, and the bits of negative zero are their only NaN.
    Fnuz,
    /// E4M3 and E5M2 of the Open Compute Project.
    Ocp,
}

/// An architecture.
#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    /// As compilers spell it.
    pub name: &'static str,
    /// What follows the name in a target id.
    pub features: &'static str,
    /// The machine numbers, in an ELF header's flags, of the code objects that it runs: its own, then generic ones.
    pub machines: &'static [u32],
    /// The wave size that compilers choose unless told otherwise. Where it is 32, a kernel may ask for 64.
    pub wave_size: u32,
    /// The most local memory of a work-group.
    pub local_bytes: u32,
    pub has_images: bool,
    pub fine_grained_atomics: FineGrainedAtomics,
    pub card: Card,
    pub family: Family,
    /// Files of `decode/tables`, each amending those before it.
    pub(crate) opcodes: &'static [&'static str],
    pub(crate) conventions: Conventions,
    /// With their numbers. Any other reads as zero.
    pub(crate) hardware_registers: &'static [(u16, HardwareRegister)],
    pub(crate) float8: Float8Formats,
    /// Whether each lane of a WMMA instruction holds a whole row of A and a whole column of B.
    pub(crate) repeats_matrix_factors: bool,
    /// Whether memory instructions have the scope bits `sc0` and `sc1`, in place of `glc`.
    pub(crate) has_scope_bits: bool,
    /// Whether the last field of a double-precision matrix instruction negates its operands.
    pub(crate) negates_double_matrices: bool,
}

/// What a driver reports of a card that has the architecture.
#[derive(Debug, PartialEq, Eq)]
pub struct Card {
    pub name: &'static str,
    /// Whether it is on the processor's own chip, with no PCIe between it and the host's memory.
    pub is_integrated: bool,
    /// The PCI device id.
    pub chip_id: u32,
    pub simds_per_compute_unit: u32,
    /// Accelerator complex dies.
    pub dies: u32,
    /// Of each level, in bytes.
    pub caches: [u32; 3],
    pub cache_line_bytes: u32,
    pub memory_bus_bits: u32,
    pub memory_megahertz: u32,
}

/// The first is the default.
pub const TARGETS: &[&Target] = &[&GFX90A, &GFX942, &GFX1100, &GFX1151, &GFX1201];

const GFX90A_OPCODES: &str = include_str!("decode/tables/gfx90a.txt");
const GFX1100_OPCODES: &str = include_str!("decode/tables/gfx1100.txt");
const GFX1151_OPCODES: &str = include_str!("decode/tables/gfx1151.txt");

pub const GFX90A: Target = Target {
    name: "gfx90a",
    features: ":sramecc+:xnack-",
    machines: &[0x3f],
    wave_size: 64,
    local_bytes: 64 << 10,
    has_images: true,
    fine_grained_atomics: FineGrainedAtomics::LeftToOwner,
    card: Card {
        name: "Instinct MI210",
        is_integrated: false,
        chip_id: 0x740f,
        simds_per_compute_unit: 4,
        dies: 1,
        caches: [16 << 10, 8 << 20, 0],
        cache_line_bytes: 128,
        memory_bus_bits: 4096,
        memory_megahertz: 1600,
    },
    family: Family::Gfx9,
    opcodes: &[GFX90A_OPCODES],
    conventions: Conventions {
        has_architected_scratch: false,
        has_architected_ids: false,
        has_optional_float_modes: true,
    },
    hardware_registers: &[(1, Mode), (2, Status), (4, Id), (15, MemoryBases)],
    float8: Float8Formats::Fnuz,
    repeats_matrix_factors: false,
    has_scope_bits: false,
    negates_double_matrices: false,
};

pub const GFX942: Target = Target {
    name: "gfx942",
    machines: &[0x4c, 0x5f],
    has_images: false,
    fine_grained_atomics: FineGrainedAtomics::All,
    card: Card {
        name: "Instinct MI300X",
        chip_id: 0x74a1,
        dies: 8,
        caches: [32 << 10, 4 << 20, 256 << 20],
        memory_bus_bits: 8192,
        memory_megahertz: 1300,
        ..GFX90A.card
    },
    opcodes: &[GFX90A_OPCODES, include_str!("decode/tables/gfx942.txt")],
    conventions: Conventions { has_architected_scratch: true, ..GFX90A.conventions },
    has_scope_bits: true,
    negates_double_matrices: true,
    ..GFX90A
};

pub const GFX1100: Target = Target {
    name: "gfx1100",
    features: "",
    machines: &[0x41, 0x54],
    wave_size: 32,
    card: Card {
        name: "Radeon RX 7900 XTX",
        chip_id: 0x744c,
        simds_per_compute_unit: 2,
        caches: [32 << 10, 6 << 20, 96 << 20],
        memory_bus_bits: 384,
        memory_megahertz: 1249,
        ..GFX90A.card
    },
    family: Family::Gfx11,
    opcodes: &[GFX1100_OPCODES],
    conventions: GFX942.conventions,
    repeats_matrix_factors: true,
    hardware_registers: &[
        (1, Mode),
        (2, Status),
        (15, MemoryBases),
        (23, Id1),
        (29, Cycles { low: 0, width: 20 }),
    ],
    ..GFX90A
};

const GFX1151: Target = Target {
    name: "gfx1151",
    machines: &[0x4a, 0x54],
    card: Card {
        name: "Ryzen AI Max+ 395",
        is_integrated: true,
        chip_id: 0x1586,
        caches: [32 << 10, 2 << 20, 32 << 20],
        memory_bus_bits: 256,
        memory_megahertz: 1000,
        ..GFX1100.card
    },
    opcodes: &[GFX1100_OPCODES, GFX1151_OPCODES],
    ..GFX1100
};

const GFX1201: Target = Target {
    name: "gfx1201",
    machines: &[0x4e, 0x59],
    fine_grained_atomics: FineGrainedAtomics::BelowSystemScope,
    card: Card {
        name: "Radeon RX 9070 XT",
        chip_id: 0x7550,
        caches: [32 << 10, 8 << 20, 64 << 20],
        cache_line_bytes: 256,
        memory_bus_bits: 256,
        memory_megahertz: 1258,
        ..GFX1100.card
    },
    family: Family::Gfx12,
    opcodes: &[GFX1100_OPCODES, GFX1151_OPCODES, include_str!("decode/tables/gfx1201.txt")],
    conventions: Conventions {
        has_architected_ids: true,
        has_optional_float_modes: false,
        ..GFX1100.conventions
    },
    hardware_registers: &[
        (1, Mode),
        (2, Status),
        (23, Id1),
        (29, Cycles { low: 0, width: 32 }),
        (30, Cycles { low: 32, width: 32 }),
    ],
    float8: Float8Formats::Ocp,
    repeats_matrix_factors: false,
    ..GFX1100
};

impl Target {
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.iter().copied().find(|target| target.name == name)
    }

    /// With ECC, hardware writes only whole registers. So a load of half a register clears the other half.
    pub(crate) fn has_sram_ecc(&self) -> bool {
        self.features.contains("sramecc+")
    }
}
