//! What the checks found, on its way from their process to the user.

use std::fmt;
use std::fs::File;
use std::io::Write;

use serde::{Deserialize, Serialize};

pub struct Failure {
    pub cause: String,
    pub cure: String,
}

impl Failure {
    pub fn new(cause: impl fmt::Display, cure: impl Into<String>) -> Self {
        Self { cause: format!("{cause:#}"), cure: cure.into() }
    }
}

/// What a check hands to later ones, and what it tells the user.
pub type Outcome<T> = Result<(T, String), Failure>;

#[derive(Serialize, Deserialize)]
pub struct Check {
    name: String,
    ok: bool,
    /// What was found, or the cause of the failure.
    detail: String,
    /// A check that is `ok` and has a cure is a note.
    cure: Option<String>,
}

impl Check {
    fn failed(name: &str, failure: Failure) -> Self {
        Self { name: name.into(), ok: false, detail: failure.cause, cure: Some(failure.cure) }
    }
}

#[derive(Serialize, Deserialize, Clone)]
pub struct Gpu {
    pub name: String,
    pub architecture: String,
}

#[derive(Serialize, Deserialize)]
pub enum Entry {
    Began(String),
    Ended(Check),
    Gpu(Gpu),
    CompileCommand(String),
}

/// One JSON line an entry, written at once, so that a crash loses nothing and shows where it happened.
pub struct Journal(File);

impl Journal {
    pub fn new(file: File) -> Self {
        Self(file)
    }

    pub fn write(&mut self, entry: Entry) {
        let line = serde_json::to_string(&entry).expect("an entry is plain data");
        writeln!(self.0, "{line}").expect("cannot write the findings");
    }

    pub fn check<T>(&mut self, name: &str, check: impl FnOnce() -> Outcome<T>) -> Option<T> {
        self.write(Entry::Began(name.into()));
        let (found, check) = match check() {
            Ok((found, detail)) => (Some(found), Check { name: name.into(), ok: true, detail, cure: None }),
            Err(failure) => (None, Check::failed(name, failure)),
        };
        self.write(Entry::Ended(check));
        found
    }

    /// A check that programs can run without. Tells whether there was nothing to note.
    pub fn advise(&mut self, name: &str, advice: Result<String, Failure>) -> bool {
        let is_well = advice.is_ok();
        self.write(Entry::Ended(match advice {
            Ok(detail) => Check { name: name.into(), ok: true, detail, cure: None },
            Err(lack) => Check { ok: true, ..Check::failed(name, lack) },
        }));
        is_well
    }
}

#[derive(Serialize, Default)]
pub struct Report {
    pub ok: bool,
    checks: Vec<Check>,
    gpus: Vec<Gpu>,
    compile_command: Option<String>,
    /// Whatever the libraries printed meanwhile.
    output: String,
}

impl Report {
    pub fn from_journal(journal: &str, abnormal_end: Option<Failure>, output: String) -> Self {
        let mut report = Self { output, ..Self::default() };
        let mut running = None;
        for entry in journal.lines().map_while(|line| serde_json::from_str(line).ok()) {
            match entry {
                Entry::Began(name) => running = Some(name),
                Entry::Ended(check) => {
                    running = None;
                    report.checks.push(check);
                }
                Entry::Gpu(gpu) => report.gpus.push(gpu),
                Entry::CompileCommand(command) => report.compile_command = Some(command),
            }
        }
        let abnormal_end = abnormal_end.or_else(|| {
            let failure = Failure::new("a library ended the process", "see what it printed");
            running.is_some().then_some(failure)
        });
        report
            .checks
            .extend(abnormal_end.map(|end| Check::failed(running.as_deref().unwrap_or("exit"), end)));
        report.ok = report.checks.iter().all(|check| check.ok);
        report
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for check in &self.checks {
            let verdict = match (check.ok, &check.cure) {
                (false, _) => "FAILED",
                (true, Some(_)) => "note",
                (true, None) => "ok",
            };
            let indent = format!("\n{:23}", "");
            let cure = check.cure.as_ref().map(|cure| format!("{indent}Cure: {cure}")).unwrap_or_default();
            writeln!(out, "{verdict:6}  {:13}  {}{cure}", check.name, check.detail.replace('\n', &indent))?;
        }
        if !self.output.is_empty() {
            writeln!(out, "\nThe libraries printed:\n{}", self.output.trim_end())?;
        }
        if self.checks.iter().any(|check| check.name == "comgr" && check.ok) {
            writeln!(out, "\nPrograms built by plain `icpx -fsycl` run on these GPUs as they are.")?;
        }
        if let Some(command) = &self.compile_command {
            writeln!(out, "\nTo compile for them:\n  {command}")?;
        }
        match self.checks.iter().filter(|check| !check.ok).count() {
            0 => write!(out, "\nEverything works."),
            failed => write!(out, "\n{failed} of {} checks failed.", self.checks.len()),
        }
    }
}
