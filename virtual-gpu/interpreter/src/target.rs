//! The GPUs that can be interpreted. Another of a known family needs an entry here and a table of opcodes.

/// The base of the 4 GiB of flat addresses that mean the work-group's local memory.
pub const LOCAL_APERTURE: u64 = 1 << 48;
/// The base of the 4 GiB of flat addresses that mean the work-item's private memory.
pub const PRIVATE_APERTURE: u64 = 2 << 48;

/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u32 = 1024;
/// The most local memory of a work-group, in bytes.
pub const MAX_LOCAL_BYTES: u32 = 64 * 1024;
/// The most private memory of a work-item, in bytes.
pub const MAX_PRIVATE_BYTES: u32 = 128 * 1024;
/// Waves that one compute unit keeps resident.
pub const WAVES_PER_COMPUTE_UNIT: u32 = 32;

/// GPUs that lay out their instructions' fields alike, and so share a decoder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Gfx9,
    Gfx11,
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
    pub has_images: bool,
    /// Whether every atomic takes effect on fine-grained memory. If not, the GPU leaves those to the memory's owner,
    /// so that they must cross the bus, and it has no floating-point ones there.
    pub has_fine_grained_atomics: bool,
    pub card: Card,
    pub(crate) family: Family,
    /// Files of `decode/tables`, each amending those before it.
    pub(crate) opcodes: &'static [&'static str],
    /// Whether hardware keeps the base of private memory, so that a wave is given no offset in a scalar register.
    pub(crate) has_architected_scratch: bool,
    /// Whether memory instructions have the scope bits `sc0` and `sc1`, in place of `glc`.
    pub(crate) has_scope_bits: bool,
    /// Whether the last field of a double-precision matrix instruction negates its operands.
    pub(crate) negates_double_matrices: bool,
}

/// What a driver reports of a card that has the architecture.
#[derive(Debug, PartialEq, Eq)]
pub struct Card {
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

pub static TARGETS: [&Target; 3] = [&GFX90A, &GFX942, &GFX1100];

const GFX90A_OPCODES: &str = include_str!("decode/tables/gfx90a.txt");

pub static GFX90A: Target = Target {
    name: "gfx90a",
    features: ":sramecc+:xnack-",
    machines: &[0x3f],
    wave_size: 64,
    has_images: true,
    has_fine_grained_atomics: false,
    // An Instinct MI210.
    card: Card {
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
    has_architected_scratch: false,
    has_scope_bits: false,
    negates_double_matrices: false,
};

pub static GFX942: Target = Target {
    name: "gfx942",
    features: ":sramecc+:xnack-",
    machines: &[0x4c, 0x5f],
    wave_size: 64,
    has_images: false,
    has_fine_grained_atomics: true,
    // An Instinct MI300X.
    card: Card {
        chip_id: 0x74a1,
        simds_per_compute_unit: 4,
        dies: 8,
        caches: [32 << 10, 4 << 20, 256 << 20],
        cache_line_bytes: 128,
        memory_bus_bits: 8192,
        memory_megahertz: 1300,
    },
    family: Family::Gfx9,
    opcodes: &[GFX90A_OPCODES, include_str!("decode/tables/gfx942.txt")],
    has_architected_scratch: true,
    has_scope_bits: true,
    negates_double_matrices: true,
};

pub static GFX1100: Target = Target {
    name: "gfx1100",
    features: "",
    machines: &[0x41, 0x54],
    wave_size: 32,
    has_images: true,
    has_fine_grained_atomics: false,
    // A Radeon RX 7900 XTX.
    card: Card {
        chip_id: 0x744c,
        simds_per_compute_unit: 2,
        dies: 1,
        caches: [32 << 10, 6 << 20, 96 << 20],
        cache_line_bytes: 128,
        memory_bus_bits: 384,
        memory_megahertz: 1249,
    },
    family: Family::Gfx11,
    opcodes: &[include_str!("decode/tables/gfx1100.txt")],
    has_architected_scratch: true,
    has_scope_bits: false,
    negates_double_matrices: false,
};

impl Target {
    pub fn named(name: &str) -> Option<&'static Self> {
        TARGETS.into_iter().find(|target| target.name == name)
    }

    /// With ECC, hardware writes only whole registers. So a load of half a register clears the other half.
    pub(crate) fn has_sram_ecc(&self) -> bool {
        self.features.contains("sramecc+")
    }
}
