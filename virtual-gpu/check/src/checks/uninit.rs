//! `uninit`: a kernel's read of device or local memory that nothing has written. Copies carry that state along.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use urhip_interpreter::{LOCAL_APERTURE, MemoryAccess, Operation};

use super::{Shared, local_offset, memory_identity};
use crate::allocations::RecentAllocations;
use crate::finding::{Check, Finding};
use crate::history::Kind;
use crate::pieces::{Piece, cut_range, each_lane, low_bits};
use crate::task::{Launch, Site, Task};
use crate::written::Written;

/// What a wave of a copy's kernel has loaded and not yet stored.
struct Loaded {
    size: u32,
    /// For each lane, a bit for each byte that nothing had written. It is empty if there are none.
    missing: Vec<u64>,
}

/// The state of one work-group at a time.
pub struct Uninit {
    pub local: Written,
    /// For each wave, oldest first.
    loaded: Vec<VecDeque<Loaded>>,
    /// The offsets of instructions.
    reported: FxHashSet<u32>,
}

/// Notes an access to pieces of the memory that starts at `base`. Returns whether it reads a byte that is not written.
#[inline(always)]
pub fn note(written: &Written, base: u64, operation: Operation, pieces: &[Piece]) -> bool {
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

impl Uninit {
    pub fn new(launch: &Launch) -> Self {
        let loaded = (0..launch.waves_per_group()).map(|_| VecDeque::new()).collect();
        Self { local: Written::new(launch.local_bytes.into()), loaded, reported: FxHashSet::default() }
    }

    pub fn start(&mut self) {
        self.local.clear();
        self.loaded.iter_mut().for_each(VecDeque::clear);
    }

    /// Judges a kernel's access that reads some byte which is not written.
    ///
    /// A lane must find nothing else. The compiler widens loads over padding and over neighbours that it does not use.
    #[cold]
    pub fn judge(
        &mut self,
        shared: &Shared,
        (task, site): (&Task, Site),
        access: &MemoryAccess<'_>,
        allocations: &mut RecentAllocations,
    ) {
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
        let sides = vec![task.side(Kind::of(access.operation).noun(), Some(Site { lane, ..site }))];
        let memory = shared.describe(task, address);
        let identity = memory_identity(memory.as_ref());
        let message = format!("a kernel reads {space} memory that nothing has written");
        shared.report_in(
            task,
            identity,
            Finding { check: Check::Uninit, message, sides, memory, cure: cure.into() },
        );
    }

    /// Follows an access of a kernel that does a copy, after [`note`]. Such a kernel stores what it loads, in order.
    pub fn carry(
        &mut self,
        access: &MemoryAccess<'_>,
        reads_missing: bool,
        allocations: &mut RecentAllocations,
    ) {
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
