//! One checked or profiled run: a folder with its settings, and with what each of its processes has found.
//!
//! The log is written as mistakes are found, so it is whole however a process ends.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::finding::{Check, Finding, Unchecked};
use crate::suppressions::Suppressions;

/// The environment variable that names the folder.
pub const SESSION_VARIABLE: &str = "URHIP_VIRTUAL_SESSION";

const SETTINGS_FILE: &str = "settings.json";
const LOG_FILE: &str = "log.jsonl";

#[derive(Serialize, Deserialize)]
pub struct Session {
    folder: PathBuf,
    pub(crate) checks: Vec<Check>,
    pub(crate) suppressions: Suppressions,
    pub(crate) profiles: bool,
}

/// A line of the log. Its first number stands for one distinct mistake, in every process.
#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    /// A process has run its first kernel or copy.
    Started,
    /// With how many times it was made.
    Found(u64, Box<Finding>, u64),
    FoundAgain(u64),
    Suppressed(u64),
    /// Leaks that do not fail the run, with their count and the reason.
    Excused(Box<Finding>, u64, String),
    Unchecked(Unchecked),
}

/// A kind of file that a process keeps up to date, by replacing it. Its name ends in this.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot(&'static str);

impl Snapshot {
    pub const PROFILE: Self = Self("profile");
    pub const RUNNING_KERNEL: Self = Self("running");
}

impl Session {
    /// `folder` is empty, and its path is absolute.
    pub fn create(
        folder: &Path,
        checks: Vec<Check>,
        suppressions: Suppressions,
        profiles: bool,
    ) -> io::Result<Self> {
        let session = Self { folder: folder.to_owned(), checks, suppressions, profiles };
        fs::write(folder.join(SETTINGS_FILE), serde_json::to_vec(&session)?)?;
        File::create(folder.join(LOG_FILE))?;
        Ok(session)
    }

    pub(crate) fn join(folder: &Path) -> io::Result<(Self, Log)> {
        let session = serde_json::from_slice(&fs::read(folder.join(SETTINGS_FILE))?)?;
        Ok((session, Log(File::options().append(true).open(folder.join(LOG_FILE))?)))
    }

    pub(crate) fn records(&self) -> io::Result<impl Iterator<Item = io::Result<Record>>> {
        let lines = BufReader::new(File::open(self.folder.join(LOG_FILE))?).lines();
        Ok(lines.map(|line| Ok(serde_json::from_str(&line?)?)))
    }

    fn path_of(&self, kind: Snapshot, number: u32) -> PathBuf {
        self.folder.join(format!("{}-{number}.{}", std::process::id(), kind.0))
    }

    /// Replaces this process's snapshot with this number. A reader finds the old one or the new one.
    pub(crate) fn save(&self, kind: Snapshot, number: u32, value: &impl Serialize) -> io::Result<()> {
        let path = self.path_of(kind, number);
        let mut draft = path.clone().into_os_string();
        draft.push(".draft");
        fs::write(&draft, serde_json::to_vec(value)?)?;
        fs::rename(draft, path)
    }

    pub(crate) fn discard(&self, kind: Snapshot, number: u32) {
        _ = fs::remove_file(self.path_of(kind, number));
    }

    /// Those of all processes.
    pub(crate) fn snapshots<T: DeserializeOwned>(&self, kind: Snapshot) -> io::Result<Vec<T>> {
        let mut paths = Vec::from_iter(fs::read_dir(&self.folder)?.filter_map(|it| Some(it.ok()?.path())));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == kind.0));
        paths.sort();
        // A process that has outlived the program may discard one meanwhile.
        let texts = paths.iter().filter_map(|path| fs::read(path).ok());
        texts.map(|text| Ok(serde_json::from_slice(&text)?)).collect()
    }
}

pub(crate) struct Log(File);

impl Log {
    /// One write, so that the lines of several processes do not mix.
    pub fn append(&self, record: &Record) -> io::Result<()> {
        (&self.0).write_all((serde_json::to_string(record)? + "\n").as_bytes())
    }
}
