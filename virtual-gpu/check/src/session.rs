//! One checked run: a folder with its settings, and a log to which each of its processes appends.
//!
//! The log is written as mistakes are found, so it is whole however a process ends.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::finding::{Check, Finding};
use crate::suppressions::Suppressions;

/// The environment variable that names the folder.
pub const SESSION_VARIABLE: &str = "URHIP_VIRTUAL_SESSION";

const SETTINGS_FILE: &str = "settings.json";
const LOG_FILE: &str = "log.jsonl";
/// The form of the JSON report.
const REPORT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Session {
    folder: PathBuf,
    pub(crate) checks: Vec<Check>,
    pub(crate) suppressions: Suppressions,
}

/// A line of the log. A number stands for one distinct mistake, in every process.
#[derive(Serialize, Deserialize)]
pub(crate) enum Record {
    /// A process has run its first kernel or copy.
    Started,
    Found(u64, Box<Finding>),
    FoundAgain(u64),
    Suppressed(u64),
}

/// All that a run found. It serialises to the JSON of `--report`.
#[derive(Serialize)]
pub struct Summary {
    version: u32,
    checks: Vec<Check>,
    /// How many ran work on the virtual GPU.
    processes: usize,
    /// How many distinct mistakes were silenced.
    suppressed: usize,
    findings: Vec<Counted>,
}

#[derive(Serialize)]
struct Counted {
    #[serde(flatten)]
    finding: Finding,
    count: u64,
}

impl Session {
    /// `folder` is empty, and its path is absolute.
    pub fn create(folder: &Path, checks: Vec<Check>, suppressions: Suppressions) -> io::Result<Self> {
        let session = Self { folder: folder.to_owned(), checks, suppressions };
        fs::write(folder.join(SETTINGS_FILE), serde_json::to_vec(&session)?)?;
        File::create(folder.join(LOG_FILE))?;
        Ok(session)
    }

    pub(crate) fn join(folder: &Path) -> io::Result<(Self, Log)> {
        let session = serde_json::from_slice(&fs::read(folder.join(SETTINGS_FILE))?)?;
        Ok((session, Log(File::options().append(true).open(folder.join(LOG_FILE))?)))
    }

    pub fn summary(&self) -> io::Result<Summary> {
        let (mut processes, mut suppressed) = (0, HashSet::new());
        let (mut findings, mut places) = (Vec::new(), HashMap::new());
        for line in BufReader::new(File::open(self.folder.join(LOG_FILE))?).lines() {
            let mistake = match serde_json::from_str(&line?)? {
                Record::Started => {
                    processes += 1;
                    continue;
                }
                Record::Suppressed(mistake) => {
                    suppressed.insert(mistake);
                    continue;
                }
                Record::Found(mistake, finding) => {
                    places.entry(mistake).or_insert_with(|| {
                        findings.push(Counted { finding: *finding, count: 0 });
                        findings.len() - 1
                    });
                    mistake
                }
                Record::FoundAgain(mistake) => mistake,
            };
            places.get(&mistake).into_iter().for_each(|place| findings[*place].count += 1);
        }
        let checks = self.checks.clone();
        Ok(Summary { version: REPORT_VERSION, checks, processes, suppressed: suppressed.len(), findings })
    }
}

pub(crate) struct Log(File);

impl Log {
    /// One write, so that the lines of several processes do not mix.
    pub fn append(&self, record: &Record) -> io::Result<()> {
        (&self.0).write_all((serde_json::to_string(record)? + "\n").as_bytes())
    }
}

impl Summary {
    pub fn is_clean(&self) -> bool {
        self.findings.is_empty()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let checks = Vec::from_iter(self.checks.iter().map(Check::to_string)).join(", ");
        match self.findings.len() {
            0 if self.processes == 0 => write!(f, "urhip check: no kernel or copy ran on the virtual GPU"),
            0 => write!(f, "urhip check: no mistakes found ({checks})"),
            1 => write!(f, "urhip check: 1 mistake found"),
            count => write!(f, "urhip check: {count} mistakes found"),
        }?;
        if self.suppressed > 0 {
            write!(f, ", {} suppressed", self.suppressed)?;
        }
        self.findings.iter().try_for_each(|Counted { finding, count }| {
            let times = if *count == 1 { "once".to_owned() } else { format!("{count} times") };
            write!(f, "\n  {}, {times}: {}", finding.check, finding.headline())
        })
    }
}
