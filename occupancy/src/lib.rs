//! A kernel's occupancy: how many of its waves each SIMD of an AMD GPU holds at once. A SIMD hides the wait for memory
//! by turning to another wave, so with few waves it stands idle.
//!
//! The sizes are those of AMD's manuals and of LLVM's back end. From gfx10 on, kernels are taken to run in the mode
//! that compilers choose by default, in which two compute units share their local memory and their work-groups.

#![forbid(unsafe_code)]

use std::fmt;

/// A compute unit has so many SIMDs, and from gfx10 on a pair of them has.
const SIMDS: u32 = 4;

/// What a launch of a kernel takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Of each work-item, as the metadata's `.vgpr_count` gives them: with the matrix cores' registers.
    pub vector_registers: u32,
    /// Of each wave. They never limit a GPU from gfx10 on.
    pub scalar_registers: u32,
    /// Of each work-group, with what the launch adds.
    pub local_bytes: u32,
    /// The work-items of a work-group.
    pub group_size: u32,
    /// 32 or 64.
    pub wave_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// On each SIMD, rounded up. It is 0 if not even one work-group fits.
    pub waves: u32,
    /// What a SIMD of this GPU can hold.
    pub max_waves: u32,
    /// `None` at full occupancy.
    pub limit: Option<Limit>,
}

/// What keeps a SIMD from holding more waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    VectorRegisters,
    ScalarRegisters,
    LocalMemory,
    /// Whole work-groups of this size do not fill the SIMDs, or the barriers run out before they do.
    GroupSize,
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::VectorRegisters => "vector registers",
            Self::ScalarRegisters => "scalar registers",
            Self::LocalMemory => "local memory",
            Self::GroupSize => "work-group size",
        })
    }
}

/// A store that is handed out in equal blocks.
#[derive(Clone, Copy)]
struct Store {
    size: u32,
    block: u32,
}

impl Store {
    fn users(self, each_needs: u32) -> u32 {
        (self.size / self.block).checked_div(each_needs.div_ceil(self.block)).unwrap_or(u32::MAX)
    }
}

#[derive(Clone, Copy)]
struct Family {
    /// What the processors' names begin with. The first family that fits counts.
    prefixes: &'static [&'static str],
    wave_size: u32,
    max_waves: u32,
    /// Of one lane of a SIMD, for waves of `wave_size`.
    vector_registers: Store,
    /// `None` where each wave has its own.
    scalar_registers: Option<Store>,
    local_memory: Store,
    /// A work-group of more than one wave takes one.
    barriers: u32,
}

const GCN: Family = Family {
    prefixes: &["gfx900", "gfx902", "gfx904", "gfx906", "gfx908", "gfx909", "gfx90c"],
    wave_size: 64,
    max_waves: 10,
    vector_registers: Store { size: 256, block: 4 },
    scalar_registers: Some(Store { size: 800, block: 1 }),
    local_memory: Store { size: 64 << 10, block: 512 },
    barriers: 16,
};
const CDNA_2: Family = Family {
    prefixes: &["gfx90a", "gfx94"],
    max_waves: 8,
    vector_registers: Store { size: 512, block: 8 },
    ..GCN
};
const RDNA_1: Family = Family {
    prefixes: &["gfx101"],
    wave_size: 32,
    max_waves: 20,
    vector_registers: Store { size: 1024, block: 8 },
    scalar_registers: None,
    local_memory: Store { size: 128 << 10, block: 512 },
    barriers: 32,
};
const RDNA_2: Family = Family {
    prefixes: &["gfx103", "gfx110", "gfx115"],
    max_waves: 16,
    vector_registers: Store { size: 1024, block: 16 },
    local_memory: Store { size: 128 << 10, block: 1024 },
    ..RDNA_1
};

const FAMILIES: &[Family] = &[
    GCN,
    CDNA_2,
    Family { prefixes: &["gfx950"], local_memory: Store { size: 160 << 10, block: 1280 }, ..CDNA_2 },
    RDNA_1,
    // The larger GPUs of RDNA 3 and later have half as many registers again.
    Family {
        prefixes: &["gfx1100", "gfx1101", "gfx1151", "gfx120"],
        vector_registers: Store { size: 1536, block: 24 },
        ..RDNA_2
    },
    RDNA_2,
];

fn family(processor: &str) -> Option<&'static Family> {
    FAMILIES.iter().find(|family| family.prefixes.iter().any(|prefix| processor.starts_with(prefix)))
}

/// The occupancy on a `processor` such as `gfx90a`, or `None` if its sizes are not known here.
pub fn occupancy(processor: &str, usage: Usage) -> Option<Occupancy> {
    let family = family(processor)?;
    // A wave of 64 on a SIMD of 32 lanes takes two of each register.
    let passes = (usage.wave_size / family.wave_size).max(1);
    let waves_per_group = usage.group_size.div_ceil(family.wave_size * passes).max(1);
    let groups_of = |waves_per_simd: u32| waves_per_simd.min(family.max_waves) * SIMDS / waves_per_group;

    let by_vectors = family.vector_registers.users(usage.vector_registers.saturating_mul(passes));
    let by_scalars = family.scalar_registers.map_or(u32::MAX, |store| store.users(usage.scalar_registers));
    let barriers = if waves_per_group > 1 { family.barriers } else { u32::MAX };
    // Of limits that are equal the first is named, since to mend a later one alone would gain nothing.
    let limits = [
        (Limit::GroupSize, groups_of(family.max_waves).min(barriers)),
        (Limit::VectorRegisters, groups_of(by_vectors)),
        (Limit::LocalMemory, family.local_memory.users(usage.local_bytes)),
        (Limit::ScalarRegisters, groups_of(by_scalars)),
    ];
    let (limit, groups) = limits.into_iter().min_by_key(|(_, groups)| *groups)?;
    let waves = (groups * waves_per_group).div_ceil(SIMDS);
    Some(Occupancy { waves, max_waves: family.max_waves, limit: (waves < family.max_waves).then_some(limit) })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(processor: &str, change: impl FnOnce(&mut Usage)) -> (u32, Option<Limit>) {
        let wave_size = if processor.starts_with("gfx9") { 64 } else { 32 };
        let mut usage = Usage { group_size: wave_size, wave_size, ..Usage::default() };
        change(&mut usage);
        occupancy(processor, usage).map(|found| (found.waves, found.limit)).unwrap()
    }

    /// The numbers are those that LLVM prints as `; Occupancy:` for kernels with so many registers.
    #[test]
    fn registers_allow_as_many_waves_as_llvm_counts() {
        const REGISTERS: [u32; 7] = [24, 25, 65, 97, 128, 129, 256];
        for (processor, waves) in [
            ("gfx906", [10, 9, 3, 2, 2, 1, 1]),
            ("gfx90a", [8, 8, 7, 4, 4, 3, 2]),
            ("gfx942", [8, 8, 7, 4, 4, 3, 2]),
            ("gfx1010", [20, 20, 14, 9, 8, 7, 4]),
            ("gfx1030", [16, 16, 12, 9, 8, 7, 4]),
            ("gfx1100", [16, 16, 16, 12, 10, 10, 5]),
            ("gfx1102", [16, 16, 12, 9, 8, 7, 4]),
            ("gfx1150", [16, 16, 12, 9, 8, 7, 4]),
            ("gfx1151", [16, 16, 16, 12, 10, 10, 5]),
            ("gfx1201", [16, 16, 16, 12, 10, 10, 5]),
        ] {
            let found = REGISTERS.map(|count| of(processor, |usage| usage.vector_registers = count).0);
            assert_eq!(found, waves, "{processor}");
        }
        let scalars =
            [80, 81, 88, 89, 100, 101].map(|count| of("gfx906", |usage| usage.scalar_registers = count).0);
        assert_eq!(scalars, [10, 9, 9, 8, 8, 7]);
    }

    #[test]
    fn a_wave_of_64_on_rdna_takes_twice_the_registers() {
        let wide = of("gfx1100", |usage| (usage.wave_size, usage.vector_registers) = (64, 128));
        assert_eq!(wide, (5, Some(Limit::VectorRegisters)));
    }

    #[test]
    fn only_whole_work_groups_count_and_the_tightest_limit_is_named() {
        let with = |processor, group_size, local_bytes, vector_registers| {
            of(processor, |usage| *usage = Usage { group_size, local_bytes, vector_registers, ..*usage })
        };
        assert_eq!(with("gfx90a", 256, 8 << 10, 64), (8, None));
        assert_eq!(with("gfx90a", 256, (16 << 10) + 1, 64), (3, Some(Limit::LocalMemory)));
        assert_eq!(with("gfx950", 256, 32 << 10, 64), (4, Some(Limit::LocalMemory)));
        assert_eq!(with("gfx1100", 256, 32 << 10, 64), (8, Some(Limit::LocalMemory)));
        assert_eq!(with("gfx90a", 1024, 0, 72), (4, Some(Limit::VectorRegisters)));
        assert_eq!(with("gfx90a", 768, 0, 8), (6, Some(Limit::GroupSize)));
        assert_eq!(with("gfx906", 128, 0, 8), (8, Some(Limit::GroupSize)));
        assert_eq!(with("gfx90a", 1024, 0, 256), (0, Some(Limit::VectorRegisters)));
    }

    #[test]
    fn an_unknown_gpu_has_no_answer_and_absurd_sizes_fit_nowhere() {
        assert_eq!(["gfx1250", "sm_90", ""].map(|name| occupancy(name, Usage::default())), [None; 3]);
        let [vector_registers, scalar_registers, local_bytes, group_size, wave_size] = [u32::MAX; 5];
        let absurd = Usage { vector_registers, scalar_registers, local_bytes, group_size, wave_size };
        assert_eq!(occupancy("gfx1100", absurd).unwrap().waves, 0);
    }
}
