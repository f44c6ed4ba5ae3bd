//! Switches, sizes, times and paths.

use std::env;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A value without the spaces, line ends and quotes that a file of settings may leave around it.
fn trimmed(value: &OsStr) -> Option<&OsStr> {
    let inside = match value.as_bytes().trim_ascii() {
        [b'"', inside @ .., b'"'] | [b'\'', inside @ .., b'\''] => inside.trim_ascii(),
        unquoted => unquoted,
    };
    (!inside.is_empty()).then(|| OsStr::from_bytes(inside))
}

/// The value as text. An empty one counts as unset.
pub fn text(value: &OsStr) -> Option<String> {
    trimmed(value).map(|value| value.to_string_lossy().into_owned())
}

pub fn switch(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "1" | "on" | "true" | "yes" | "enable" | "enabled" => Ok(true),
        "0" | "off" | "false" | "no" | "none" | "disable" | "disabled" => Ok(false),
        _ => Err("expected 0 or 1".into()),
    }
}

pub fn is_off(text: &str) -> bool {
    switch(text) == Ok(false)
}

/// A number that may have a fraction, and the unit after it in lower case.
fn quantity(text: &str) -> Option<(f64, String)> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    Some((number.trim().parse().ok().filter(|number| *number >= 0.0)?, unit.to_lowercase()))
}

/// A size such as `2G`, `1.5 GiB` or `off`. A bare number counts MiB, and every unit is a power of 1024.
pub fn bytes(text: &str) -> Result<u64, String> {
    let scaled = |(number, unit): (f64, String)| {
        let power = match unit.as_str() {
            "b" => 0,
            "k" | "kb" | "kib" => 1,
            "" | "m" | "mb" | "mib" => 2,
            "g" | "gb" | "gib" => 3,
            "t" | "tb" | "tib" => 4,
            _ => return None,
        };
        Some((number * 1024f64.powi(power)) as u64)
    };
    let size = if is_off(text) { Some(0) } else { quantity(text).and_then(scaled) };
    size.ok_or_else(|| "expected a number of MiB, or a size such as 512M or 2G".into())
}

/// A time such as `90s`, `10 min` or `1.5h`, rounded up to whole seconds. A bare number counts seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let scaled = |(number, unit): (f64, String)| {
        let seconds = match unit.as_str() {
            "" | "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            _ => return None,
        };
        (number > 0.0).then(|| Duration::from_secs((number * seconds).ceil() as u64))
    };
    quantity(text)
        .and_then(scaled)
        .ok_or_else(|| "expected a number of seconds from 1, or a time such as 10m".into())
}

/// The value as a path. A `~` at its start is the home folder, where no shell has seen to that.
pub fn path(value: &OsStr) -> Option<PathBuf> {
    let path = Path::new(trimmed(value)?);
    Some(match (path.strip_prefix("~"), env::var_os("HOME")) {
        (Ok(rest), Some(home)) => Path::new(&home).join(rest),
        _ => path.into(),
    })
}

/// The path of a setting that is either a file or off.
pub fn file(value: &OsStr) -> Result<Option<PathBuf>, String> {
    let Some(text) = text(value) else { return Ok(None) };
    match switch(&text) {
        Ok(false) => Ok(None),
        Ok(true) => {
            Err(format!("expected the name of a file; for one that is called {text}, write ./{text}"))
        }
        Err(_) => Ok(path(value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_units_and_fractions() {
        for typed in ["2048", "+2048", "2G", "2g", "2 GB", "2GiB", "2048M", "2097152k", "2.0G", "2147483648B"]
        {
            assert_eq!(bytes(typed), Ok(2 << 30), "{typed}");
        }
        assert_eq!(
            ["0.5G", "1T", "OFF", "0", "99999999999T"].map(bytes),
            [1 << 29, 1 << 40, 0, 0, u64::MAX].map(Ok)
        );
        for typed in ["1,5", "-1", "G", "2X", "2G3", "1e3", "inf", "nan", "on"] {
            assert!(bytes(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn times_take_units_and_are_never_zero() {
        let seconds = |typed| duration(typed).ok().map(|time| time.as_secs());
        assert_eq!(["90", "90 s", "1.5m", "2H", "0.1"].map(seconds), [90, 90, 90, 7200, 1].map(Some));
        assert_eq!(["0", "-1", "5ms", "soon"].map(seconds), [None; 4]);
    }

    #[test]
    fn a_word_for_off_is_no_files_name_and_a_word_for_on_is_ambiguous() {
        let file = |typed: &str| file(typed.as_ref());
        for typed in ["", " ", "off", "OFF\r", "0", "'false'", "none", "\"\""] {
            assert_eq!(file(typed), Ok(None), "{typed:?}");
        }
        assert!(file("1").unwrap_err().ends_with("write ./1"));
        for (typed, path) in
            [("./off", "./off"), (" \"a b.json\"\r", "a b.json"), ("Bob's'", "Bob's'"), ("~a", "~a")]
        {
            assert_eq!(file(typed), Ok(Some(path.into())));
        }
        assert_eq!(file("~/a.json"), Ok(env::var_os("HOME").map(|home| Path::new(&home).join("a.json"))));
    }
}
