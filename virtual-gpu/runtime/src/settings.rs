//! The `URHIP_VIRTUAL_*` environment variables.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use urhip_check::SESSION_VARIABLE;
use urhip_interpreter::{GFX90A, TARGETS, Target};

pub const MAX_GPUS: usize = 8;

const PREFIX: &str = "URHIP_VIRTUAL_";
/// What follows the prefix in each variable's name.
const NAMES: [&str; 6] = ["ARCH", "GPUS", "MEMORY_MB", "IMAGES", "SEED", "STATS"];

#[derive(Debug, PartialEq)]
pub struct Settings {
    pub target: &'static Target,
    pub gpus: usize,
    /// Of each GPU, in bytes.
    pub memory: u64,
    pub images: bool,
    pub seed: Option<u64>,
    pub stats: Option<PathBuf>,
}

impl Settings {
    /// Reads each variable through `variable`. An empty one counts as unset.
    pub fn read(variable: impl Fn(&str) -> Option<OsString>) -> Result<Self, String> {
        let text = |name: &str| {
            let value = variable(name)?.to_string_lossy().trim().to_owned();
            (!value.is_empty()).then_some(value)
        };
        let number = |name: &str, range: RangeInclusive<u64>| {
            let Some(value) = text(name) else { return Ok(None) };
            value.parse().ok().filter(|number| range.contains(number)).map(Some).ok_or_else(|| {
                let (first, last) = range.into_inner();
                format!("{name} is {value:?}, but must be a whole number from {first} to {last}")
            })
        };
        let switch = |name: &str| {
            let Some(value) = text(name) else { return Ok(None) };
            match value.to_lowercase().as_str() {
                "1" | "on" | "yes" | "true" => Ok(Some(true)),
                "0" | "off" | "no" | "false" => Ok(Some(false)),
                _ => Err(format!("{name} is {value:?}, but must be 0 or 1")),
            }
        };
        let target = text("URHIP_VIRTUAL_ARCH").map_or(Ok(&GFX90A), |name| {
            Target::named(&name.to_lowercase()).ok_or_else(|| {
                let known = TARGETS.map(|target| target.name).join(", ");
                format!("URHIP_VIRTUAL_ARCH is {name:?}, but must be one of {known}")
            })
        })?;
        Ok(Self {
            target,
            gpus: number("URHIP_VIRTUAL_GPUS", 1..=MAX_GPUS as u64)?.unwrap_or(1) as usize,
            memory: number("URHIP_VIRTUAL_MEMORY_MB", 16..=1 << 18)?.unwrap_or(4096) << 20,
            images: switch("URHIP_VIRTUAL_IMAGES")?.unwrap_or(true) && target.has_images,
            seed: number("URHIP_VIRTUAL_SEED", 0..=u64::MAX)?,
            // Absolute, because the program may change its directory before it exits.
            stats: variable("URHIP_VIRTUAL_STATS").and_then(|path| std::path::absolute(path).ok()),
        })
    }
}

/// The warning for a variable that looks like one of ours, but is not.
pub fn mistyped(variable: &str) -> Option<String> {
    if variable == SESSION_VARIABLE || variable.strip_prefix(PREFIX).is_some_and(|name| NAMES.contains(&name))
    {
        return None;
    }
    // Case, underscores and a slip in the prefix are mistakes too.
    let letters = |text: &str| text.to_uppercase().replace('_', "");
    let (typed, prefix) = (letters(variable), letters(PREFIX));
    let distance = |name: &str| strsim::damerau_levenshtein(&typed, &(prefix.clone() + &letters(name)));
    let nearest = NAMES.into_iter().min_by_key(|name| distance(name))?;
    let rest = typed.strip_prefix(&prefix);
    let related = |name: &&str| rest.is_some_and(|rest| rest.starts_with(&name[..3]));
    let advice = match NAMES.into_iter().find(related).or((distance(nearest) <= 2).then_some(nearest)) {
        Some(name) => format!("did you mean {PREFIX}{name}?"),
        None => rest.map(|_| format!("the settings are {PREFIX} followed by {}", NAMES.join(", ")))?,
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
    fn an_unknown_architecture_lists_the_known_ones() {
        assert_eq!(with("URHIP_VIRTUAL_ARCH", " GFX1100").unwrap().target.name, "gfx1100");
        assert!(with("URHIP_VIRTUAL_ARCH", "gfx906").unwrap_err().ends_with("gfx90a, gfx942, gfx1100"));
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
        let cases = [("GPUS", "9"), ("GPUS", "0"), ("SEED", "-1"), ("MEMORY_MB", "4G"), ("IMAGES", "maybe")];
        for (name, value) in cases {
            let name = format!("URHIP_VIRTUAL_{name}");
            let message = with(&name, value).unwrap_err();
            assert!(message.starts_with(&format!("{name} is \"{value}\"")), "{message}");
        }
    }
}
