//! What every file of cases needs.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub use crate::sys::*;
pub use crate::*;

static REPEAT_FOR: OnceLock<Duration> = OnceLock::new();

/// How a case ends if it does not fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    /// The GPU lacks what the case needs, for this reason.
    Skipped(&'static str),
}

impl From<()> for Verdict {
    fn from((): ()) -> Self {
        Self::Passed
    }
}

/// Lets [`rounds`] go on for this long. Only the first call has an effect.
pub fn repeat_for(duration: Duration) {
    REPEAT_FOR.get_or_init(|| duration);
}

pub fn repeat_time() -> Duration {
    REPEAT_FOR.get().copied().unwrap_or_default()
}

/// The numbers of the rounds of a case that hardware could pass by luck. There are two at least, so that one finds
/// the caches warm.
pub fn rounds() -> impl Iterator<Item = u32> {
    let end = Instant::now() + repeat_time();
    (1..).take_while(move |round| *round <= 2 || Instant::now() < end)
}

/// The work-items of the kernels that treat an array. Their words fit in any GPU's cache.
pub const WORDS: usize = 2048;
pub const OVER_WORDS: Range = Range::new(&[WORDS], &[64]);

/// A kernel that sets `to[i]` to `3 * from[i] + i`.
pub fn advance(gpu: &Gpu, to: &Memory, from: &Memory) -> Kernel {
    gpu.spirv_kernel("advance", &[&to.at(0), &from.at(0)])
}

/// What [`advance`] makes of these words.
pub fn advanced(words: &[u32]) -> Vec<u32> {
    words.iter().zip(0..).map(|(word, index)| word.wrapping_mul(3).wrapping_add(index)).collect()
}

/// An array for [`advance`] that differs from every earlier one.
pub fn fresh_words(random: &mut fastrand::Rng) -> Vec<u32> {
    (0..WORDS).map(|_| random.u32(..)).collect()
}

/// Whether the device claims this use of a kind of USM.
pub fn allows(gpu: &Gpu, kind: Kind, access: ur_device_usm_access_capability_flags_t) -> bool {
    let query = match kind {
        Kind::Device => UR_DEVICE_INFO_USM_DEVICE_SUPPORT,
        Kind::Pinned => UR_DEVICE_INFO_USM_HOST_SUPPORT,
        Kind::Shared => UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT,
        Kind::Pageable => UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT,
    };
    gpu.info::<ur_device_usm_access_capability_flags_t>(query) & access != 0
}
