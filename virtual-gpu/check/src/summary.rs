//! All that the checks have found in a run. It serialises to the JSON of `--report`.

use std::collections::{HashMap, HashSet};
use std::{fmt, io};

use serde::Serialize;

use crate::finding::{Check, Finding, Side, Unchecked, printable};
use crate::session::{Record, Session, Snapshot};

/// The form of the JSON report.
const REPORT_VERSION: u32 = 1;
/// The most lines that are printed of what was not checked.
const MAX_UNCHECKED: usize = 10;

#[derive(Default, Serialize)]
pub struct Summary {
    version: u32,
    checks: Vec<Check>,
    /// How many ran work on the virtual GPU.
    processes: usize,
    /// How many distinct mistakes were silenced.
    suppressed: usize,
    findings: Vec<Counted>,
    excused: Vec<Excused>,
    unchecked: Vec<Unchecked>,
    /// The kernels that had not ended when their processes did.
    running: Vec<Side>,
}

#[derive(Serialize)]
struct Counted {
    #[serde(flatten)]
    finding: Finding,
    count: u64,
}

/// Leaks that do not fail the run.
#[derive(Serialize)]
struct Excused {
    #[serde(flatten)]
    leak: Counted,
    excuse: String,
}

impl Summary {
    /// A program that `was_interrupted` by a signal may have left in a hurry, so its leaks are excused.
    pub fn of(session: &Session, was_interrupted: bool) -> io::Result<Self> {
        let (checks, running) = (session.checks.clone(), session.snapshots(Snapshot::RUNNING_KERNEL)?);
        let mut summary = Self { version: REPORT_VERSION, checks, running, ..Self::default() };
        let (mut suppressed, mut places) = (HashSet::new(), HashMap::new());
        for record in session.records()? {
            match record? {
                Record::Started => summary.processes += 1,
                Record::Suppressed(mistake) => _ = suppressed.insert(mistake),
                Record::Found(_, finding, count) if was_interrupted && finding.check == Check::Leak => {
                    summary.excuse(*finding, count, "the program was cut short".into());
                }
                Record::Found(mistake, finding, count) => {
                    let place = *places.entry(mistake).or_insert_with(|| {
                        summary.findings.push(Counted { finding: *finding, count: 0 });
                        summary.findings.len() - 1
                    });
                    summary.findings[place].count += count;
                }
                Record::FoundAgain(mistake) => {
                    places.get(&mistake).into_iter().for_each(|place| summary.findings[*place].count += 1);
                }
                Record::Excused(finding, count, excuse) => summary.excuse(*finding, count, excuse),
                Record::Unchecked(it) if summary.unchecked.contains(&it) => {}
                Record::Unchecked(it) => summary.unchecked.push(it),
            }
        }
        Ok(Self { suppressed: suppressed.len(), ..summary })
    }

    fn excuse(&mut self, finding: Finding, count: u64, excuse: String) {
        self.excused.push(Excused { leak: Counted { finding, count }, excuse });
    }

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
        for Counted { finding, count } in &self.findings {
            let times = if *count == 1 { "once".to_owned() } else { format!("{count} times") };
            write!(f, "\n  {}, {times}: {}", finding.check, finding.headline())?;
        }
        for Excused { leak, excuse } in &self.excused {
            write!(f, "\nurhip check: not counted, since {excuse}: {}", leak.finding.headline())?;
        }
        if !self.unchecked.is_empty() {
            write!(f, "\nurhip check: not everything could be checked")?;
            self.unchecked.iter().take(MAX_UNCHECKED).try_for_each(|it| write!(f, "\n  {it}"))?;
        }
        if let Some(more @ 1..) = self.unchecked.len().checked_sub(MAX_UNCHECKED) {
            write!(f, "\n  and {more} more, which --report lists")?;
        }
        for side in &self.running {
            write!(f, "\nurhip check: a kernel was still running")?;
            side.lines().iter().try_for_each(|line| write!(f, "\n  {}", printable(line)))?;
        }
        Ok(())
    }
}
