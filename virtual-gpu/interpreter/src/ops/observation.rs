//! Shows accesses and faults to the work-group's observer, if it has one.

use super::context::Context;
use crate::fault::{FaultKind, Outcome};
use crate::memory::DroppedAtomic;
use crate::observer::{Instruction, MemoryAccess, Operation};
use crate::wave::Wave;

/// Where the bytes of a store are: from this register on, and in it from this byte on.
#[derive(Clone, Copy)]
pub struct Stored {
    pub register: u16,
    pub first_byte: usize,
}

impl Context<'_> {
    #[inline(always)]
    pub fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    /// Shows the access of `size` bytes that `self.lanes` are about to make at `self.addresses`.
    #[cold]
    #[inline(never)]
    pub fn observe(&mut self, wave: &mut Wave, operation: Operation, size: u32, stored: Option<Stored>) {
        let Some(mut observer) = self.observer.take() else { return };
        let (at, lanes) = (self.instruction(wave), self.lanes);
        if let Some(stored) = stored {
            let (addresses, mut room) = (self.addresses, std::mem::take(&mut self.pieces));
            let mut values =
                |lane: usize| self.old_and_new(wave, lane, addresses[lane], size as usize, stored);
            observer.access(
                &MemoryAccess::new(at, (operation, size), (lanes, &addresses), &mut room),
                &mut values,
            );
            self.pieces = room;
        } else {
            let access = MemoryAccess::new(at, (operation, size), (lanes, &self.addresses), &mut self.pieces);
            observer.access(&access, &mut |_| None);
        }
        (self.observer, self.has_accessed) = (Some(observer), true);
    }

    /// Shows an access that one lane is about to make, or without a `lane` the wave as a whole.
    #[cold]
    #[inline(never)]
    pub fn observe_one(
        &mut self,
        wave: &Wave,
        operation: Operation,
        lane: Option<usize>,
        (address, size): (u64, u32),
    ) {
        let (at, is_scalar, lane) =
            (self.instruction(wave), lane.is_none(), lane.unwrap_or(wave.first_active_lane()));
        let Some(observer) = &mut self.observer else { return };
        self.addresses[lane] = address;
        let mut access =
            MemoryAccess::new(at, (operation, size), (1 << lane, &self.addresses), &mut self.pieces);
        access.is_scalar = is_scalar;
        observer.access(&access, &mut |_| None);
        self.has_accessed = true;
    }

    /// Passes on the outcome of an access, unless that is a bad address which the observer tolerates.
    #[inline(always)]
    pub fn tolerate(&mut self, wave: &Wave, outcome: Outcome) -> Outcome {
        match outcome {
            Err(fault) if self.is_tolerated(wave, &fault.kind, fault.lane) => Ok(()),
            outcome => outcome,
        }
    }

    #[cold]
    fn is_tolerated(&mut self, wave: &Wave, fault: &FaultKind, lane: Option<usize>) -> bool {
        let (at, lane) = (self.instruction(wave), lane.unwrap_or(wave.first_active_lane()));
        self.observer.as_mut().is_some_and(|observer| observer.tolerates(fault, at, lane))
    }

    #[cold]
    pub fn report_dropped(&mut self, wave: &Wave, lane: usize, atomic: &DroppedAtomic) {
        let at = self.instruction(wave);
        if !self.observer.as_mut().is_some_and(|observer| observer.dropped_atomic(atomic, at, lane)) {
            self.global.memory.dropped_atomic(atomic);
        }
    }

    /// Shows a transfer of so many `dwords` between registers and private memory.
    #[cold]
    pub fn observe_spill(&mut self, wave: &Wave, dwords: u16) {
        let (at, bytes) = (self.instruction(wave), 4 * u32::from(dwords) * wave.exec().count_ones());
        self.observer.iter_mut().for_each(|observer| observer.spilled(at, bytes));
    }

    pub fn instruction(&self, wave: &Wave) -> Instruction {
        Instruction { pc: self.pc, call: wave.call, group: self.group, wave: wave.index }
    }

    fn old_and_new(
        &mut self,
        wave: &mut Wave,
        lane: usize,
        address: u64,
        size: usize,
        from: Stored,
    ) -> Option<[[u8; 16]; 2]> {
        let dwords: [_; 4] =
            std::array::from_fn(|dword| wave.row(from.register + dword as u16)[lane].to_le_bytes());
        let (mut old, mut new) = ([0; 16], [0; 16]);
        new[..size].copy_from_slice(&dwords.as_flattened()[from.first_byte..][..size]);
        self.read(wave, lane, address, &mut old[..size]).ok().map(|()| [old, new])
    }
}
