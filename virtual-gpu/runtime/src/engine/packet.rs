//! The AQL packets that a queue carries.

use std::sync::atomic::{AtomicU32, Ordering};

use crate::signal::{Condition, Signal, SignalWait};

const TYPE_VENDOR: u8 = 0;
const TYPE_INVALID: u8 = 1;
const TYPE_KERNEL_DISPATCH: u8 = 2;
const TYPE_BARRIER_AND: u8 = 3;
const TYPE_BARRIER_OR: u8 = 5;
const FORMAT_BARRIER_VALUE: u8 = 2;
const BARRIER_BIT: u32 = 1 << 8;

/// A place in a queue's ring. The producer stores the first word last.
#[repr(C, align(64))]
pub struct Slot([AtomicU32; 16]);

pub struct Packet {
    pub action: Action,
    /// Whether every earlier packet of the queue must have completed first.
    pub ordered: bool,
    pub completion: Option<&'static Signal>,
}

pub enum Action {
    Dispatch(Launch),
    AwaitAll(Vec<SignalWait>),
    AwaitAny(Vec<SignalWait>),
}

pub struct Launch {
    pub group_size: [u16; 3],
    pub grid_size: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg: u64,
}

impl Slot {
    pub fn clear(&self) {
        self.0[0].store(TYPE_INVALID.into(), Ordering::Release);
    }

    /// The kernel object and the arguments' address, if this is or was a dispatch. They outlast the packet's header.
    pub fn kernel_and_arguments(&self) -> [u64; 2] {
        let word = |index: usize| u64::from(self.0[index].load(Ordering::Relaxed));
        [8, 10].map(|index| word(index) | word(index + 1) << 32)
    }

    /// The packet here, if one has been published. The error is the header of a packet that we do not know.
    pub fn read(&self) -> Result<Option<Packet>, u32> {
        let header = self.0[0].load(Ordering::Acquire);
        let word = |offset: usize| self.0[offset / 4].load(Ordering::Relaxed);
        let long = |offset: usize| u64::from(word(offset)) | u64::from(word(offset + 4)) << 32;
        // SAFETY: a packet's signal fields hold null or a handle, and a signal's memory is never freed.
        let signal = |offset: usize| unsafe { (long(offset) as *const Signal).as_ref() };
        let dependencies = || (8..48).step_by(8).filter_map(signal).map(|it| (it, Condition::ZERO)).collect();
        let action = match header.to_le_bytes() {
            [TYPE_INVALID, ..] => return Ok(None),
            [TYPE_KERNEL_DISPATCH, ..] => Action::Dispatch(Launch {
                group_size: [word(4) as u16, (word(4) >> 16) as u16, word(8) as u16],
                grid_size: [word(12), word(16), word(20)],
                private_segment_size: word(24),
                group_segment_size: word(28),
                kernel_object: long(32),
                kernarg: long(40),
            }),
            [TYPE_BARRIER_AND, ..] => Action::AwaitAll(dependencies()),
            [TYPE_BARRIER_OR, ..] => Action::AwaitAny(dependencies()),
            [TYPE_VENDOR, _, FORMAT_BARRIER_VALUE, _] => {
                let condition = Condition::new(word(32), long(16) as i64).map_err(|_| header)?;
                Action::AwaitAll(Vec::from_iter(signal(8).map(|it| (it, condition.masked(long(24) as i64)))))
            }
            _ => return Err(header),
        };
        Ok(Some(Packet { action, ordered: header & BARRIER_BIT != 0, completion: signal(56) }))
    }
}
