//! `uninit`: a kernel's read of device or local memory that nothing has written. Copies carry that state along.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use urhip_interpreter::pieces::{Piece, cut_range, each_lane, low_bits};
use urhip_interpreter::{Arrival, GroupObserver, LOCAL_APERTURE, MemoryAccess, Operation, Values};

use super::{Watched, by_space, first_address, lies_within, local_offset};
use crate::allocations::RecentAllocations;
use crate::finding::{Check, Finding};
use crate::written::Written;

/// What a wave of a copy's kernel has loaded and not yet stored.
struct Loaded {
    size: u32,
    /// For each lane, a bit for each byte that nothing had written. It is empty if there are none.
    missing: Vec<u64>,
}

/// The state of one work-group at a time.
pub struct Uninit {
    watched: Watched,
    allocations: RecentAllocations,
    local: Written,
    /// Whether all of local memory had been written at the last barrier.
    is_local_written: bool,
    /// For each wave, oldest first.
    loaded: Vec<VecDeque<Loaded>>,
    /// The offsets of instructions.
    reported: FxHashSet<u32>,
}

/// Notes an access to pieces of the memory that starts at `base`. Returns whether it reads a byte that is not written.
#[inline(always)]
fn note(written: &Written, base: u64, operation: Operation, pieces: &[Piece]) -> bool {
    match operation {
        Operation::Store | Operation::Overwrite => {
            pieces.iter().for_each(|piece| written.store(piece.block - base, piece.mask, 0));
            false
        }
        _ => pieces.iter().any(|piece| written.missing_in_block(piece.block - base) & piece.mask != 0),
    }
}

/// Gives `size` bytes at `to` the state of those at `from`.
pub fn copy(allocations: &mut RecentAllocations, to: u64, from: u64, size: u64) {
    for Piece { block, mask, .. } in cut_range(to, size) {
        let first = u64::from(mask.trailing_zeros());
        let missing = missing_at(allocations, from.wrapping_add(block + first - to), mask.count_ones());
        store_at(allocations, block, mask, missing.unwrap_or(0) << first);
    }
}

/// A bit for each of `size` bytes of global memory that nothing has written, if that is known.
fn missing_at(allocations: &mut RecentAllocations, address: u64, size: u32) -> Option<u64> {
    let allocation = allocations.around(address).1?;
    Some(allocation.written()?.missing(address - allocation.base(), size.into()))
}

fn store_at(allocations: &mut RecentAllocations, block: u64, mask: u64, missing: u64) {
    if let Some(allocation) = allocations.around(block).1
        && let Some(written) = allocation.written()
    {
        written.store(block - allocation.base(), mask, missing);
    }
}

impl GroupObserver for Uninit {
    fn start(&mut self, _: u64) {
        self.local.clear();
        // What lies between the arrays is for `bounds` to report.
        for gap in self.watched.task.local.gaps() {
            let pieces = cut_range(gap.start.into(), gap.len() as u64);
            pieces.for_each(|piece| self.local.store(piece.block, piece.mask, 0));
        }
        self.is_local_written = false;
        self.loaded.iter_mut().for_each(VecDeque::clear);
    }

    #[inline(always)]
    fn access(&mut self, access: &MemoryAccess<'_>, _: Values<'_>) {
        if self.is_local_written && lies_within(access, LOCAL_APERTURE..LOCAL_APERTURE + (1 << 32)) {
            return;
        }
        let (operation, mut reads_missing) = (access.operation, false);
        if operation == Operation::Load
            && self.watched.task.is_kernel
            && first_address(access) < LOCAL_APERTURE
        {
            let (range, allocation) = self.allocations.around(first_address(access));
            let is_written = allocation.and_then(|it| it.written()).is_none_or(Written::is_complete);
            if is_written && lies_within(access, range.start..range.end.min(LOCAL_APERTURE)) {
                return;
            }
        }
        for pieces in by_space(access.pieces()) {
            if local_offset(pieces[0].block).is_some() {
                reads_missing |= note(&self.local, LOCAL_APERTURE, operation, pieces);
            } else if pieces[0].block < LOCAL_APERTURE {
                self.allocations.for_each(pieces, |allocation, pieces| {
                    if let Some(written) = allocation.written() {
                        reads_missing |= note(written, allocation.base(), operation, pieces);
                    }
                });
            }
        }
        if !self.watched.task.is_kernel {
            self.carry(access, reads_missing);
        } else if reads_missing {
            self.judge(access);
        }
    }

    fn barrier(&mut self, _: &[Arrival]) {
        self.is_local_written = self.is_local_written || self.local.is_complete();
    }
}

impl Uninit {
    pub fn new(watched: &Watched) -> Option<Self> {
        watched.wants(Check::Uninit).then(|| Self {
            watched: watched.clone(),
            allocations: RecentAllocations::new(&watched.shared.allocations, &watched.task),
            local: Written::new(watched.launch.local_bytes.into()),
            is_local_written: false,
            loaded: (0..watched.waves_per_group).map(|_| VecDeque::new()).collect(),
            reported: FxHashSet::default(),
        })
    }

    /// Judges a kernel's access that reads some byte which is not written.
    ///
    /// A lane must find nothing else. The compiler widens loads over padding and over neighbours that it does not use.
    #[cold]
    fn judge(&mut self, access: &MemoryAccess<'_>) {
        let (Watched { shared, task, .. }, allocations) = (&self.watched, &mut self.allocations);
        let (at, action) = match access.operation {
            Operation::Load | Operation::CoherentLoad => (access.at, "read"),
            _ => (self.watched.nearest_with_line(access.at), "atomic update"),
        };
        let site = self.watched.site(at, 0);
        if self.reported.contains(&site.offset) {
            return;
        }
        let found = each_lane(access.addresses, access.lanes).find(|&(_, address)| {
            let missing = match local_offset(address) {
                Some(offset) => Some(self.local.missing(offset, access.size.into())),
                None => missing_at(allocations, address, access.size),
            };
            missing == Some(low_bits(access.size.into()))
        });
        let Some((lane, address)) = found else { return };
        self.reported.insert(site.offset);
        let (space, cure) = match address >= LOCAL_APERTURE {
            true => (
                "local",
                "write it first in every work-group, with a barrier before another work-item reads it",
            ),
            false => ("device", "fill it, copy to it or write it in a kernel first: new memory is not zero"),
        };
        shared.report_in((Check::Uninit, task), [site.offset; 2], shared.memory_identity(address), || {
            Finding {
                check: Check::Uninit,
                message: format!("a kernel reads {space} memory that nothing has written"),
                sides: vec![task.side(action, Some(self.watched.site(at, lane as usize)))],
                memory: shared.describe(task, address),
                cure: cure.into(),
            }
        });
    }

    /// Follows an access of a kernel that does a copy, after [`note`]. Such a kernel stores what it loads, in order.
    fn carry(&mut self, access: &MemoryAccess<'_>, reads_missing: bool) {
        let allocations = &mut self.allocations;
        let (loaded, size) = (&mut self.loaded[access.at.wave as usize], access.size);
        let lanes = || each_lane(access.addresses, access.lanes);
        if access.operation == Operation::Store {
            let Some(Loaded { missing, .. }) = loaded.pop_front().filter(|it| it.size == size) else {
                return loaded.clear();
            };
            for (address, missing) in
                lanes().filter_map(|(lane, address)| Some((address, *missing.get(lane as usize)?)))
            {
                let mut rest = missing;
                for Piece { block, mask, .. } in cut_range(address, size.into()) {
                    store_at(allocations, block, mask, rest << mask.trailing_zeros());
                    rest = rest.unbounded_shr(mask.count_ones());
                }
            }
        } else if !access.is_scalar
            // The kernel's arguments and its packet are not what it copies.
            && lanes().next().is_some_and(|(_, address)| missing_at(allocations, address, size).is_some())
        {
            let mut missing = Vec::new();
            if reads_missing {
                missing.extend(
                    access.addresses.map(|address| missing_at(allocations, address, size).unwrap_or(0)),
                );
            }
            loaded.push_back(Loaded { size, missing });
        }
    }
}
