//! How far a stream has got, which any thread may read without a lock.

use std::ops::Deref;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::clock::Position;
use super::native::Native;

/// Just below 2^32, so that nearly every program passes it, and no counter could be too narrow unnoticed.
const FIRST_SEQUENCE: u64 = (1 << 32) - 8;

/// Where pending work goes: a native stream, with its progress.
pub trait Destination: Deref<Target = Progress> + Send + Sync + 'static {
    type Gpu: Native;

    fn gpu(&self) -> Self::Gpu;
    fn native(&self) -> &<Self::Gpu as Native>::Stream;
}

pub struct Progress {
    pub id: u64,
    /// Counts submissions: work, and waits. Written under the stream's lock.
    submitted: AtomicU64,
    /// How many of them are known to be done.
    reached: AtomicU64,
    /// The latest point may lack its record. Written under the stream's lock.
    has_deferred_record: AtomicBool,
    /// A batch has commands of this stream that the driver has yet to take. Written under the batch's lock.
    is_batched: AtomicBool,
}

impl Progress {
    pub(super) fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            submitted: AtomicU64::new(FIRST_SEQUENCE),
            reached: AtomicU64::new(FIRST_SEQUENCE),
            has_deferred_record: AtomicBool::new(false),
            is_batched: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    pub fn latest(&self) -> Position {
        Position { stream: self.id, sequence: self.submitted.load(Acquire) }
    }

    #[inline(always)]
    pub(super) fn note_submitted(&self, sequence: u64) {
        self.submitted.store(sequence, Release);
    }

    #[inline(always)]
    pub(super) fn has_reached(&self, sequence: u64) -> bool {
        self.reached.load(Acquire) >= sequence
    }

    #[inline(always)]
    pub(super) fn has_reached_latest(&self) -> bool {
        self.has_reached(self.latest().sequence)
    }

    pub(super) fn note_reached(&self, sequence: u64) {
        self.reached.fetch_max(sequence, AcqRel);
    }

    #[inline(always)]
    pub(super) fn set_deferred_record(&self, is_deferred: bool) {
        self.has_deferred_record.store(is_deferred, Release);
    }

    #[inline(always)]
    pub(super) fn is_batched(&self) -> bool {
        self.is_batched.load(Acquire)
    }

    pub(super) fn set_batched(&self, is_batched: bool) {
        self.is_batched.store(is_batched, Release);
    }

    /// Whether the driver may lack anything that the stream has accepted.
    pub(super) fn has_pending(&self) -> bool {
        self.has_deferred_record.load(Acquire) || self.is_batched()
    }
}
