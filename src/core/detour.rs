//! The rare features that every submission would have to look for: tracing, capture and launch prefetch.
//!
//! While none is in use anywhere in the process, one load tells so.

use std::sync::atomic::{AtomicUsize, Ordering};

static HELD: AtomicUsize = AtomicUsize::new(0);

/// Makes submissions look for those features, for as long as it lives.
pub struct Detour(());

impl Detour {
    pub fn begin() -> Self {
        HELD.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    #[inline(always)]
    pub fn is_any() -> bool {
        HELD.load(Ordering::Relaxed) != 0
    }
}

impl Drop for Detour {
    fn drop(&mut self) {
        HELD.fetch_sub(1, Ordering::Relaxed);
    }
}
