//! The `URHIP_VIRTUAL_*` environment variables.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use urhip_check::SESSION_VARIABLE;
use urhip_interpreter::{TARGETS, Target};
use urhip_settings::{STATS_VARIABLE, bytes, file, is_off, likely_meant};

pub const MAX_GPUS: usize = 8;

const PREFIX: &str = "URHIP_VIRTUAL_";
/// What follows the prefix in each variable's name.
const NAMES: [&str; 7] = ["ARCH", "GPUS", "MEMORY_MB", "IMAGES", "PCIE_ATOMICS", "SEED", "STATS"];

#[derive(Debug, PartialEq)]
pub struct Settings {
    pub target: &'static Target,
    pub gpus: usize,
    /// Of each GPU, in bytes.
    pub memory: u64,
    pub images: bool,
    /// Whether the bus between the GPUs and the host carries any atomics.
    pub pcie_atomics: bool,
    pub seed: Option<u64>,
    pub stats: Option<PathBuf>,
}

impl Settings {
    /// Reads each variable through `variable`. An empty one counts as unset.
    pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self, String> {
        let text = |name: &str| urhip_settings::text(&variable(name)?);
        let number = |name: &str, range: RangeInclusive<u64>| {
            let Some(value) = text(name) else { return Ok(None) };
            value.parse().ok().filter(|number| range.contains(number)).map(Some).ok_or_else(|| {
                let (first, last) = range.into_inner();
                format!("{name} is {value:?}, but must be a whole number from {first} to {last}")
            })
        };
        let switch = |name: &str| {
            let Some(value) = text(name) else { return Ok(None) };
            urhip_settings::switch(&value)
                .map(Some)
                .map_err(|_| format!("{name} is {value:?}, but must be 0 or 1"))
        };
        let target = text("URHIP_VIRTUAL_ARCH").map_or(Ok(TARGETS[0]), |name| {
            Target::named(&name.to_lowercase()).ok_or_else(|| {
                let known = Vec::from_iter(TARGETS.iter().map(|target| target.name)).join(", ");
                format!("URHIP_VIRTUAL_ARCH is {name:?}, but must be one of {known}")
            })
        })?;
        let memory = text("URHIP_VIRTUAL_MEMORY_MB").map_or(Ok(4 << 30), |value| {
            let size = bytes(&value).ok().filter(|size| (16 << 20..=256 << 30).contains(size));
            size.map(|size| size.next_multiple_of(1 << 20)).ok_or_else(|| {
                format!("URHIP_VIRTUAL_MEMORY_MB is {value:?}, but must be a size from 16M to 256G")
            })
        })?;
        // 0 is a seed like any other.
        let has_seed = text("URHIP_VIRTUAL_SEED").is_some_and(|value| value == "0" || !is_off(&value));
        let stats = variable(STATS_VARIABLE).map_or(Ok(None), |value| file(&value));
        let stats = stats.map_err(|cause| format!("{STATS_VARIABLE}: {cause}"))?;
        Ok(Self {
            target,
            gpus: number("URHIP_VIRTUAL_GPUS", 1..=MAX_GPUS as u64)?.unwrap_or(1) as usize,
            memory,
            images: switch("URHIP_VIRTUAL_IMAGES")?.unwrap_or(true) && target.has_images,
            seed: if has_seed { number("URHIP_VIRTUAL_SEED", 0..=u64::MAX)? } else { None },
            pcie_atomics: switch("URHIP_VIRTUAL_PCIE_ATOMICS")?.unwrap_or(true) || target.card.is_integrated,
            // Absolute, because the program may change its directory before it exits.
            stats: stats.and_then(|path| std::path::absolute(path).ok()),
        })
    }
}

/// The warning for a variable that looks like one of ours, but is not.
pub fn mistyped(variable: &str) -> Option<String> {
    if variable == SESSION_VARIABLE || variable.strip_prefix(PREFIX).is_some_and(|name| NAMES.contains(&name))
    {
        return None;
    }
    let known = NAMES.map(|name| format!("{PREFIX}{name}"));
    let advice = match likely_meant(variable, &known.each_ref().map(String::as_str)) {
        Some(name) => format!("did you mean {name}?"),
        None if variable.starts_with(PREFIX) => {
            format!("the settings are {PREFIX} followed by {}", NAMES.join(", "))
        }
        None => return None,
    };
    Some(format!("ignoring {}: {advice}", variable.escape_debug()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings, String> {
        Settings::read(|asked| (asked == name).then(|| value.into()))
    }

    #[test]
    fn spaces_and_case_do_not_matter() {
        assert_eq!(with("URHIP_VIRTUAL_GPUS", " 3\n").unwrap().gpus, 3);
        assert!(!with("URHIP_VIRTUAL_IMAGES", "Off ").unwrap().images);
    }

    #[test]
    fn memory_takes_a_unit_and_the_seed_and_the_counts_can_be_off() {
        assert_eq!(with("URHIP_VIRTUAL_MEMORY_MB", "\"2G\"").unwrap().memory, 2 << 30);
        assert_eq!(["0", "off"].map(|seed| with("URHIP_VIRTUAL_SEED", seed).unwrap().seed), [Some(0), None]);
        assert_eq!(with(STATS_VARIABLE, "off").unwrap().stats, None);
    }

    #[test]
    fn an_unknown_architecture_lists_the_known_ones() {
        assert_eq!(with("URHIP_VIRTUAL_ARCH", " GFX1100").unwrap().target.name, "gfx1100");
        assert!(with("URHIP_VIRTUAL_ARCH", "gfx906").unwrap_err().contains("gfx90a, gfx942, gfx1100"));
    }

    #[test]
    fn an_empty_value_means_the_default() {
        for name in NAMES {
            assert_eq!(with(&format!("URHIP_VIRTUAL_{name}"), ""), Settings::read(|_| None));
        }
    }

    #[test]
    fn any_bytes_give_settings_in_range_or_name_their_variable() {
        use std::os::unix::ffi::OsStringExt;
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let name = NAMES[random.usize(..NAMES.len())];
            let alphabet = [&b"0123456789"[..], b"01 9+-onOF\t\n\xc2\xa0\xff/."][random.usize(..2)];
            let value =
                Vec::from_iter((0..random.usize(..24)).map(|_| alphabet[random.usize(..alphabet.len())]));
            match Settings::read(|asked| asked.ends_with(name).then(|| OsString::from_vec(value.clone()))) {
                Ok(Settings { gpus, memory, .. }) => {
                    assert!(
                        (1..=MAX_GPUS).contains(&gpus) && (1 << 24..=1 << 38).contains(&memory),
                        "{value:?}"
                    );
                }
                Err(message) => assert!(message.contains(name) && !message.contains('\n'), "{message}"),
            }
        }
    }

    #[test]
    fn a_mistyped_name_is_reported_with_the_likely_one() {
        let cases = [
            ("URHIP_VIRTUAL_GPU", "GPUS"),
            ("URHIP_VIRTUAL_MEMORY", "MEMORY_MB"),
            ("URHIP_VIRTUAL_STATISTICS", "STATS"),
            ("urhip_virtual_seed", "SEED"),
            ("UR_HIP_VIRTUAL_SEED", "SEED"),
            ("URHIP_VIRTAUL_IMAGES", "IMAGES"),
        ];
        for (typed, meant) in cases {
            assert_eq!(mistyped(typed).unwrap(), format!("ignoring {typed}: did you mean {PREFIX}{meant}?"));
        }
        assert!(mistyped("URHIP_VIRTUAL_COLOUR").unwrap().contains("ARCH, GPUS, MEMORY_MB"));
        for name in ["URHIP_VIRTUAL_SEED", "URHIP_TRACE", "VIRTUAL_ENV", ""] {
            assert_eq!(mistyped(name), None);
        }
    }

    #[test]
    fn a_bad_value_is_named_with_its_variable() {
        let cases = [("GPUS", "9"), ("GPUS", "0"), ("SEED", "-1"), ("MEMORY_MB", "4T"), ("IMAGES", "maybe")];
        for (name, value) in cases {
            let name = format!("URHIP_VIRTUAL_{name}");
            let message = with(&name, value).unwrap_err();
            assert!(message.starts_with(&format!("{name} is \"{value}\"")), "{message}");
        }
    }
}
