//! Counts what the work-groups of one thread execute.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use urhip_interpreter::pieces::each_lane;
use urhip_interpreter::{
    GroupObserver, Instruction, LOCAL_APERTURE, MemoryAccess, Operation, PRIVATE_APERTURE, Stretch, Values,
};

use super::banks::{self, Cycles};
use super::cache_lines::cache_lines;
use super::counts::Counts;
use super::profiler::ProfiledLaunch;
use crate::checks::{first_address, lies_within};

/// How an instruction's lanes last lay in local memory, with what that cost. Loops mostly repeat it.
struct Pattern {
    lanes: u64,
    /// From the dword of the first active lane.
    offsets: [u32; 64],
    cycles: Cycles,
}

#[derive(Default)]
struct Tally {
    counts: Counts,
    pattern: Option<Box<Pattern>>,
}

pub struct Counter {
    launch: Arc<ProfiledLaunch>,
    /// By the instruction's address.
    tallies: FxHashMap<u64, Tally>,
}

impl Counter {
    pub fn new(launch: Arc<ProfiledLaunch>) -> Self {
        Self { launch, tallies: FxHashMap::default() }
    }
}

impl Tally {
    #[inline(always)]
    fn add_local(&mut self, access: &MemoryAccess<'_>, lanes: u64) {
        // A shift by whole dwords turns the banks round, and changes no conflict.
        let first = access.addresses[lanes.trailing_zeros() as usize % 64] as u32 & !3;
        let offset = |lane: usize| (access.addresses[lane] as u32).wrapping_sub(first);
        let is_repeated = |it: &Pattern| {
            let strays = |count| (0..count).fold(0, |all, lane| all | offset(lane) ^ it.offsets[lane]);
            it.lanes == lanes && if lanes >> 32 == 0 { strays(32) } else { strays(64) } == 0
        };
        let cycles = match self.pattern.as_deref().filter(|it| is_repeated(it)) {
            Some(pattern) => pattern.cycles,
            None => {
                let (offsets, is_read) = (std::array::from_fn(offset), access.operation == Operation::Load);
                let cycles = banks::cycles(&offsets, lanes, access.size, is_read);
                self.pattern = Some(Box::new(Pattern { lanes, offsets, cycles }));
                cycles
            }
        };
        self.counts.local_accesses += 1;
        self.counts.local_cycles += u64::from(cycles.needed);
        self.counts.bank_conflicts += u64::from(cycles.conflicts);
    }
}

/// The active lanes whose addresses are in the 4 GiB from `aperture`.
#[inline(always)]
fn lanes_in(access: &MemoryAccess<'_>, aperture: u64) -> u64 {
    let lanes =
        each_lane(access.addresses, access.lanes).filter(|(_, address)| address >> 32 == aperture >> 32);
    lanes.fold(0, |mask, (lane, _)| mask | 1 << lane)
}

impl GroupObserver for Counter {
    fn counts_instructions(&self) -> bool {
        true
    }

    fn executed(&mut self, stretch: &Stretch) {
        let counts = &mut self.tallies.entry(stretch.pc).or_default().counts;
        counts.instructions += u64::from(stretch.instructions);
        counts.vector_instructions += u64::from(stretch.vector_instructions);
        counts.active_lanes += u64::from(stretch.vector_instructions * stretch.lanes.count_ones());
    }

    fn spilled(&mut self, at: Instruction, bytes: u32) {
        self.tallies.entry(at.pc).or_default().counts.scratch_bytes += u64::from(bytes);
    }

    #[inline(always)]
    fn access(&mut self, access: &MemoryAccess<'_>, _: Values<'_>) {
        if access.is_scalar || access.lanes == 0 {
            return;
        }
        // The lanes of a flat access may lie in different kinds of memory, but seldom do.
        let (local, private) = match first_address(access) {
            ..LOCAL_APERTURE if lies_within(access, 0..LOCAL_APERTURE) => (0, 0),
            _ if lies_within(access, LOCAL_APERTURE..LOCAL_APERTURE + (1 << 32)) => (access.lanes, 0),
            _ => (lanes_in(access, LOCAL_APERTURE), lanes_in(access, PRIVATE_APERTURE)),
        };
        let tally = self.tallies.entry(access.at.pc).or_default();
        tally.counts.scratch_bytes += u64::from(private.count_ones() * access.size);
        if local != 0 {
            tally.add_local(access, local);
        }
        if local | private != access.lanes {
            let [lines, fewest] = cache_lines(access.pieces(), self.launch.cache_line_bytes());
            tally.counts.global_accesses += 1;
            tally.counts.cache_lines += u64::from(lines);
            tally.counts.fewest_cache_lines += u64::from(fewest);
        }
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        self.launch.add(self.tallies.drain().map(|(pc, tally)| (pc, tally.counts)));
    }
}
