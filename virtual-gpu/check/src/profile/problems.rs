//! Picks from a kernel's counts what is worth mending.

use serde::Serialize;
use urhip_occupancy::Limit;

use super::counts::{Counts, KernelCounts, Occupancy};
use crate::source::Place;

/// A kind of waste is a problem once it is one part in so many of the kernel's cost.
const KERNEL_SHARE: u64 = 20;
/// A line is named once it has one part in so many of what the worst line wastes in the same way.
const LINE_SHARE: u64 = 4;
/// The most lines that are named for one kind of waste.
const MAX_LINES: usize = 3;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    CacheLines,
    BankConflicts,
    Scratch,
    IdleLanes,
    Occupancy,
}

#[derive(Serialize)]
pub struct Problem {
    pub kind: Kind,
    pub message: String,
    #[serde(flatten)]
    pub place: Place,
    /// Of an instruction that has the problem. Occupancy is the whole kernel's, and has none.
    pub code_offset: Option<u32>,
    pub cure: &'static str,
}

impl KernelCounts {
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.places.iter().for_each(|(.., counts)| total += *counts);
        total
    }

    /// What kernels are ranked by: one for each instruction, cache line and bank conflict. It is not a time.
    pub fn cost(&self) -> u64 {
        let Counts { instructions, cache_lines, bank_conflicts, scratch_bytes, .. } = self.total();
        instructions + cache_lines + bank_conflicts + scratch_bytes / u64::from(self.cache_line_bytes)
    }

    /// Of the lanes of vector instructions.
    pub fn active_share(&self, counts: &Counts) -> f64 {
        counts.active_lanes as f64 / (counts.vector_instructions * u64::from(self.wave_size)).max(1) as f64
    }

    /// The part of the cost that `counts` waste in one way.
    fn waste(&self, kind: Kind, counts: &Counts) -> u64 {
        let Counts { cache_lines, fewest_cache_lines: fewest, .. } = *counts;
        match kind {
            // An access that is merely not aligned touches one line more than it must.
            Kind::CacheLines
                if cache_lines >= 2 * fewest && cache_lines > fewest + counts.global_accesses =>
            {
                cache_lines - fewest
            }
            Kind::BankConflicts => counts.bank_conflicts,
            Kind::Scratch => counts.scratch_bytes / u64::from(self.cache_line_bytes),
            Kind::IdleLanes if self.active_share(counts) <= 0.5 => {
                counts.vector_instructions - counts.active_lanes / u64::from(self.wave_size)
            }
            _ => 0,
        }
    }

    /// The worst first.
    pub fn problems(&self) -> Vec<Problem> {
        let (total, cost, mut found) = (self.total(), self.cost(), Vec::new());
        for kind in [Kind::CacheLines, Kind::BankConflicts, Kind::Scratch, Kind::IdleLanes] {
            let mut lines = Vec::from_iter(self.places.iter().map(|it| (self.waste(kind, &it.2), it)));
            lines.sort_by_key(|(waste, _)| std::cmp::Reverse(*waste));
            let all: u64 = lines.iter().map(|(waste, _)| waste).sum();
            // Every reduction has some idle lanes.
            let is_usual = matches!(kind, Kind::IdleLanes) && self.active_share(&total) > 0.6;
            if all == 0 || all * KERNEL_SHARE < cost || is_usual {
                continue;
            }
            let has_lines = lines[0].1.0.source.is_some();
            let named = lines.iter().take_while(|(waste, _)| waste * LINE_SHARE >= lines[0].0);
            for (_, (place, offset, counts)) in named.take(if has_lines { MAX_LINES } else { 1 }) {
                let (message, cure) = self.describe(kind, counts, &total);
                found.push((
                    all,
                    Problem { kind, message, place: place.clone(), code_offset: Some(*offset), cure },
                ));
            }
        }
        found.sort_by_key(|(waste, _)| std::cmp::Reverse(*waste));
        let occupancy = self.occupancy.as_ref().and_then(|(occupancy, _)| low_occupancy(occupancy));
        found.into_iter().map(|(_, problem)| problem).chain(occupancy).collect()
    }

    fn describe(&self, kind: Kind, counts: &Counts, total: &Counts) -> (String, &'static str) {
        let ratio = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
        let group_size = self.occupancy.as_ref().map_or(u32::MAX, |(it, _)| it.group_size);
        match kind {
            Kind::CacheLines => (
                format!(
                    "a global access touches {:.1} cache lines, where {:.1} would hold its bytes",
                    ratio(counts.cache_lines, counts.global_accesses),
                    ratio(counts.fewest_cache_lines, counts.global_accesses)
                ),
                "let neighbouring work-items touch neighbouring elements, or stage the data in local memory",
            ),
            Kind::BankConflicts => (
                format!(
                    "bank conflicts make an access to local memory take {:.1} times its cycles",
                    ratio(counts.local_cycles + counts.bank_conflicts, counts.local_cycles)
                ),
                "pad each row of the local array by one element, so that a column spreads over the 32 banks",
            ),
            Kind::Scratch => (
                format!(
                    "{:.0} % of the kernel's scratch traffic, from spilled registers or a private array",
                    100.0 * ratio(counts.scratch_bytes, total.scratch_bytes)
                ),
                "keep fewer values live, index private arrays with constants, or set a small reqd_work_group_size",
            ),
            Kind::IdleLanes | Kind::Occupancy => (
                format!("only {:.0} % of the lanes are active", 100.0 * self.active_share(counts)),
                match 2 * u64::from(group_size) <= self.wave_size.into() {
                    true => "launch work-groups whose size is a multiple of the wave's",
                    false => "let neighbouring work-items take the same branches, and loop equally often",
                },
            ),
        }
    }
}

/// Fewer than half of the waves that a SIMD can hold hide too little of the wait for memory.
fn low_occupancy(occupancy: &Occupancy) -> Option<Problem> {
    let Occupancy { waves, max_waves, vector_registers, local_bytes, group_size, .. } = *occupancy;
    let limit = occupancy.limit.as_ref().filter(|_| 2 * waves < max_waves)?;
    let (cause, cure) = match () {
        () if *limit == Limit::VectorRegisters.to_string() => {
            (format!("{vector_registers} vector registers"), "keep fewer values live, or unroll less")
        }
        () if *limit == Limit::LocalMemory.to_string() => (
            format!("{local_bytes} bytes of local memory for {group_size} work-items"),
            "use less local memory, or share it among a larger work-group",
        ),
        () => (format!("its {limit}"), "try work-groups of 256, and split the kernel if that does not help"),
    };
    let message = format!("a SIMD holds only {waves} of {max_waves} waves, because of {cause}");
    Some(Problem { kind: Kind::Occupancy, message, place: Place::default(), code_offset: None, cure })
}
