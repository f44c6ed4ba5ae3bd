//! A lock for tests, at which shuttle may switch threads. It is not in `core`, which forbids `unsafe`.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::lock_api::{GuardSend, RawMutex};

pub fn switch_point<const THREADED: bool>() {
    if THREADED && !std::thread::panicking() {
        shuttle::thread::yield_now();
    }
}

pub struct SwitchingLock<const THREADED: bool>(AtomicBool);

// SAFETY: only one caller at a time can swap the flag from false to true.
unsafe impl<const THREADED: bool> RawMutex for SwitchingLock<THREADED> {
    const INIT: Self = Self(AtomicBool::new(false));
    type GuardMarker = GuardSend;

    /// A deadlock spins here until shuttle reports that the steps have run out.
    fn lock(&self) {
        while {
            switch_point::<THREADED>();
            !self.try_lock()
        } {
            assert!(THREADED, "a thread takes a lock that it holds");
        }
    }

    fn try_lock(&self) -> bool {
        !self.0.swap(true, Ordering::Acquire)
    }

    unsafe fn unlock(&self) {
        self.0.store(false, Ordering::Release);
        switch_point::<THREADED>();
    }
}
