//! The environment variables that the adapter reads, once.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::LazyLock;

use urhip_compiler::Settings as CompilerSettings;
use urhip_settings::{EXPECTED_GPU_VARIABLE, TRACE_VARIABLE as TRACE, file, switch};

const BATCH: &str = "URHIP_BATCH";
const CACHE: &str = "URHIP_CACHE_MB";
const OBSERVER: &str = "URHIP_OBSERVER";
const SPIRV: &str = "URHIP_SPIRV";
const MATH: &str = "URHIP_MATH";
const LOG: &str = "UR_LOG_HIP";
const NAMES: &[&str] = &[BATCH, CACHE, TRACE, OBSERVER, SPIRV, MATH];
const DEFAULT_CACHE_BYTES: usize = 512 << 20;

#[derive(Debug, PartialEq)]
pub struct Settings {
    pub batching: Batching,
    /// How much freed memory one pool may keep for reuse.
    pub cache_bytes: usize,
    pub trace: Option<PathBuf>,
    pub observer: Option<PathBuf>,
    /// The maker of the GPU that `urhip run` expects.
    pub expected_gpu: Option<String>,
    pub log: Log,
    pub takes_spirv: bool,
    pub compiler: CompilerSettings,
    /// Whether a program's calls of oneMKL are bound to ours.
    pub serves_math: bool,
}

#[derive(Debug, PartialEq)]
pub struct Log {
    pub level: Level,
    pub output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Batching {
    Off,
    /// The default: as `Measured`, unless the driver's release or the loaded code could make it unsafe.
    WhereSafe,
    Measured,
    /// Whatever repeats is batched, whether or not that pays.
    Always,
}

/// Numbered as `ur_logger_level_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
    Quiet,
}

impl Level {
    pub const ALL: [Self; 5] = [Self::Debug, Self::Info, Self::Warning, Self::Error, Self::Quiet];
}

#[derive(Debug, PartialEq)]
pub enum Output {
    Stdout,
    Stderr,
    File(PathBuf),
}

pub fn get() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
        let (settings, faults) = parse(env::vars_os());
        faults.iter().for_each(|fault| complain(fault));
        settings
    });
    &SETTINGS
}

/// Tells whoever set a variable that it has no effect. The log cannot: it may be the setting at fault.
pub fn complain(fault: &str) {
    let _ = writeln!(io::stderr(), "urhip: {fault}");
}

fn parse(variables: impl Iterator<Item = (OsString, OsString)>) -> (Settings, Vec<String>) {
    let mut settings = Settings {
        batching: Batching::WhereSafe,
        cache_bytes: DEFAULT_CACHE_BYTES,
        trace: None,
        observer: None,
        serves_math: true,
        expected_gpu: None,
        log: Log { level: Level::Quiet, output: Output::Stderr },
        takes_spirv: true,
        compiler: CompilerSettings::default(),
    };
    let mut faults = Vec::new();
    for (name, value) in variables {
        let (name, Some(text)) = (name.to_string_lossy(), &urhip_settings::text(&value)) else { continue };
        let outcome = match &*name {
            BATCH => batching(text).map(|batching| settings.batching = batching),
            CACHE => bytes(text).map(|bytes| settings.cache_bytes = bytes),
            LOG => log(text).map(|log| settings.log = log),
            SPIRV => switch(text).map(|is_on| settings.takes_spirv = is_on),
            MATH => switch(text).map(|is_on| settings.serves_math = is_on),
            TRACE => file(&value).map(|path| settings.trace = path),
            OBSERVER => file(&value).map(|path| settings.observer = path),
            EXPECTED_GPU_VARIABLE => {
                settings.expected_gpu = Some(text.clone());
                Ok(())
            }
            name if CompilerSettings::NAMES.contains(&name) => settings.compiler.set(name, &value),
            other => likely_meant(other).map_or(Ok(()), |known| Err(format!("did you mean {known}?"))),
        };
        if let Err(cause) = outcome {
            faults.push(format!("ignoring {name}={text:?}: {cause}"));
        }
    }
    // An observer relies on each command reaching the driver in its own call, and each buffer being new memory.
    if settings.observer.is_some() {
        (settings.batching, settings.cache_bytes) = (Batching::Off, 0);
    }
    (settings, faults)
}

/// A name such as `HIP_TRACE` is close to one of ours, but may be another library's.
fn likely_meant(name: &str) -> Option<&'static str> {
    urhip_settings::likely_meant(name, &[NAMES, &CompilerSettings::NAMES].concat())
        .filter(|_| name.to_uppercase().starts_with('U'))
}

fn bytes(text: &str) -> Result<usize, String> {
    urhip_settings::bytes(text).map(|bytes| bytes as usize)
}

/// Reads UR's form, such as `level:info;flush:debug;output:file,urhip.log`.
fn log(text: &str) -> Result<Log, String> {
    let mut log = Log { level: Level::Error, output: Output::Stderr };
    for part in text.split(';').map(str::trim).filter(|part| !part.is_empty()) {
        let (key, value) = part.split_once(':').unwrap_or(("level", part));
        match key.trim().to_lowercase().as_str() {
            "level" => log.level = level(value)?,
            // Every line is written at once, so any valid flush level is already met.
            "flush" => drop(level(value)?),
            "output" => log.output = output(value)?,
            _ => return Err(format!("{key:?} is none of level, flush and output")),
        }
    }
    Ok(log)
}

fn batching(text: &str) -> Result<Batching, String> {
    match switch(text) {
        Ok(false) => Ok(Batching::Off),
        Ok(true) => Ok(Batching::Measured),
        _ if text.eq_ignore_ascii_case("always") => Ok(Batching::Always),
        _ => Err("expected 0, 1 or always".into()),
    }
}

fn level(text: &str) -> Result<Level, String> {
    match text.trim().to_lowercase().as_str() {
        "debug" => Ok(Level::Debug),
        "info" => Ok(Level::Info),
        "warning" | "warn" => Ok(Level::Warning),
        "error" => Ok(Level::Error),
        "quiet" => Ok(Level::Quiet),
        other => switch(other)
            .map(|is_on| if is_on { Level::Info } else { Level::Quiet })
            .map_err(|_| format!("{text:?} is none of debug, info, warning, error and quiet")),
    }
}

fn output(text: &str) -> Result<Output, String> {
    let (kind, path) = text.split_once(',').unwrap_or((text, ""));
    match (kind.trim().to_lowercase().as_str(), urhip_settings::path(path.as_ref())) {
        ("stdout", None) => Ok(Output::Stdout),
        ("stderr", None) => Ok(Output::Stderr),
        ("file", Some(path)) => Ok(Output::File(path)),
        _ => Err(format!("{text:?} is none of stdout, stderr and file,PATH")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parsed(name: &str, value: &str) -> (Settings, Vec<String>) {
        parse([(name.into(), value.into())].into_iter())
    }

    #[test]
    fn cache_size_is_read_as_people_type_it() {
        for text in ["64", " 64\r", "\"64\"", "64MB", "64 MiB", "+64", "0.0625G"] {
            let (settings, faults) = parsed(CACHE, text);
            assert_eq!((settings.cache_bytes, faults), (64 << 20, vec![]), "{text:?}");
        }
        assert_eq!(parsed(CACHE, "OFF").0.cache_bytes, 0);
        assert_eq!(parsed(CACHE, "").0.cache_bytes, DEFAULT_CACHE_BYTES);
    }

    #[test]
    fn the_settings_for_spirv_are_read_as_people_type_them() {
        for text in ["0", "OFF", " false\r", "'no'"] {
            assert!(!parsed(SPIRV, text).0.takes_spirv, "{text:?}");
        }
        assert_eq!(parsed("URHIP_COMPILE_SECONDS", "90 s").0.compiler.time_limit.as_secs(), 90);
        assert_eq!(parsed("URHIP_COMPILE_JOBS", "' 3'").0.compiler.jobs(), 3);
        assert!(parsed("URHIP_COMPILE_JOBS", "0").1[0].contains("expected a number from 1"));
        assert!(parsed(SPIRV, "2").1[0].contains("expected 0 or 1"));
        assert!(parsed("URHIP_SPIR_V", "0").1[0].contains("did you mean URHIP_SPIRV?"));
    }

    #[test]
    fn off_turns_each_setting_off() {
        for text in ["off", "0", " \"False\"\r"] {
            for name in [TRACE, OBSERVER, "URHIP_COMGR", LOG] {
                assert_eq!(parsed(name, text), parse(std::iter::empty()), "{name}={text:?}");
            }
        }
        assert!(parsed(TRACE, "1").1[0].contains("expected the name of a file"));
    }

    #[test]
    fn a_bad_value_is_named_and_leaves_the_default() {
        let (settings, faults) = parsed(CACHE, "1,5");
        assert_eq!(settings.cache_bytes, DEFAULT_CACHE_BYTES);
        assert!(faults[0].contains("URHIP_CACHE_MB=\"1,5\""), "{faults:?}");
        assert!(parsed(LOG, "level:loud").1[0].contains("\"loud\" is none of"));
    }

    #[test]
    fn a_mistyped_name_is_reported_with_the_right_one() {
        for name in ["URHIP_CACHE", "urhip_cache_mb", "UR_HIP_CACHE_MB"] {
            assert!(parsed(name, "1").1[0].contains("did you mean URHIP_CACHE_MB?"), "{name}");
        }
        for name in ["URHIP_VIRTUAL_SEED", "HIP_TRACE"] {
            assert!(parsed(name, "1").1.is_empty(), "{name}");
        }
    }

    #[test]
    fn the_log_follows_the_unified_runtime_form() {
        let (settings, _) = parsed(LOG, "Level: INFO; flush:debug; output:file,a b,c.log;");
        assert_eq!(settings.log, Log { level: Level::Info, output: Output::File("a b,c.log".into()) });
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn any_text_gives_a_setting_or_one_complaint(text in "(level|output|file|[:;, 0-9]|\\PC){0,12}") {
            for name in [CACHE, LOG, TRACE, &text] {
                prop_assert!(parsed(name, &text).1.len() <= 1);
            }
        }
    }
}
