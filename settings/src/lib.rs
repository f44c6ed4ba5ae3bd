//! Environment variables as people type them, and the user's cache folder.
//!
//! The adapter, the virtual GPU and the `urhip` command each have their own settings, and read them all with these
//! functions. An error says what was expected, and the caller adds the variable's name.

mod folders;
mod values;

pub use folders::{cache_folder, is_private, make_private_folder, temporary_folder};
pub use values::{bytes, duration, file, is_off, path, switch, text};

/// The file of the timeline.
pub const TRACE_VARIABLE: &str = "URHIP_TRACE";
/// The size of the sub-groups of SPIR-V kernels that require none.
pub const SUB_GROUP_SIZE_VARIABLE: &str = "URHIP_SUB_GROUP_SIZE";
/// What it can be.
pub const SUB_GROUP_SIZES: [&str; 4] = ["8", "16", "32", "64"];
/// The file of the virtual GPU's counts.
pub const STATS_VARIABLE: &str = "URHIP_VIRTUAL_STATS";
/// With this `urhip run` names the maker, `AMD` or `NVIDIA`, whose adapter must say so if it finds no GPU.
pub const EXPECTED_GPU_VARIABLE: &str = "URHIP_RUN_EXPECTS";

/// The one of the `known` names that `typed` is probably a mistake for.
pub fn likely_meant<'a>(typed: &str, known: &[&'a str]) -> Option<&'a str> {
    /// So many letters may be wrong, missing or swapped.
    const SLIPS: usize = 2;
    /// Two words that begin with so many of the same letters are forms of one word.
    const STEM: usize = 4;
    // Case and underscores are mistakes too, but tell nothing.
    let letters = |name: &str| name.to_uppercase().replace('_', "");
    let shared = |a: &str, b: &str| a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let (typed, all) = (letters(typed), Vec::from_iter(known.iter().map(|name| letters(name))));
    let prefix = all.iter().map(|name| shared(name, &all[0])).min()?;
    let score = |name: &String| (shared(&typed, name), strsim::damerau_levenshtein(&typed, name));
    let candidates = known.iter().zip(all.iter().map(score));
    let likely = candidates.filter(|(_, (start, slips))| *slips <= SLIPS || *start >= prefix + STEM);
    likely
        .min_by_key(|(_, (start, slips))| (*slips.min(&(SLIPS + 1)), usize::MAX - start))
        .map(|(name, _)| *name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_or_another_form_of_a_name_finds_it_and_a_strangers_name_finds_none() {
        let known = ["URHIP_CACHE_MB", "URHIP_KERNEL_CACHE_MB", "URHIP_TRACE", "URHIP_BATCH"];
        for (typed, meant) in [
            ("ur_hip_cache_mb", Some("URHIP_CACHE_MB")),
            ("URHIP_CASHE_MB", Some("URHIP_CACHE_MB")),
            ("URHIP_CACHE_SIZE", Some("URHIP_CACHE_MB")),
            ("URHIP_KERNEL_CACHE", Some("URHIP_KERNEL_CACHE_MB")),
            ("UHRIP_TRACE", Some("URHIP_TRACE")),
            ("URHIP_TRACING", Some("URHIP_TRACE")),
            ("URHIP_TEST_CACHE", None),
            ("PATH", None),
            ("", None),
        ] {
            assert_eq!(likely_meant(typed, &known), meant, "{typed}");
        }
    }
}
