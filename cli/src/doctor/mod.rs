//! `urhip doctor`. The checks run in a second process, so that a crash or a hang in a driver is a diagnosis too.

mod access;
mod advice;
mod checks;
mod comgr;
mod exercise;
mod hip;
mod loader;
mod math;
mod report;

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use wait_timeout::ChildExt;

pub use access::{is_virtual, why_no_amd_gpu};
pub use comgr::SERVE as SERVE_COMGR;
pub use loader::Layout;
use report::{Failure, Journal, Report};

#[derive(clap::Args)]
pub struct Options {
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// The oneAPI installation [default: the one that this shell uses]
    #[arg(long, value_name = "DIR")]
    prefix: Option<PathBuf>,
    /// Give up on a check that hangs after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Where the GPU's device files are
    #[arg(long, value_name = "DIR", default_value = "/dev", hide = true)]
    device_files: PathBuf,
    /// Be the second process, and write findings to this file
    #[arg(long, value_name = "FILE", hide = true)]
    journal: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    if let Some(journal) = &options.journal {
        checks::run_all(options, &mut Journal::new(File::create(journal)?))?;
        return Ok(ExitCode::SUCCESS);
    }
    let report = examine(options)?;
    let text = if options.json { serde_json::to_string_pretty(&report)? } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}")?;
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn examine(options: &Options) -> Result<Report> {
    // An unusable TMPDIR is one of the things to diagnose.
    let scratch =
        || NamedTempFile::new().or_else(|_| NamedTempFile::new_in("/tmp")).context("cannot write in /tmp");
    let (journal, output) = (scratch()?, scratch()?);
    let mut checks = Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .arg("--journal")
        .arg(journal.path())
        .stdout(output.as_file().try_clone()?)
        .stderr(output.as_file().try_clone()?)
        .spawn()
        .context("cannot start the checks")?;
    let status = checks.wait_timeout(Duration::from_secs(options.timeout.into()))?;
    if status.is_none() {
        checks.kill()?;
        checks.wait()?;
    }
    let output = String::from_utf8_lossy(&std::fs::read(&output)?).into_owned();
    let journal = std::fs::read_to_string(&journal)?;
    Ok(Report::from_journal(&journal, abnormal_end(status, options.timeout), output))
}

fn abnormal_end(status: Option<ExitStatus>, timeout: u32) -> Option<Failure> {
    let cure = "look for amdgpu errors in dmesg, and run again with AMD_LOG_LEVEL=3 to see HIP's last call";
    match status {
        Some(status) if status.success() => None,
        Some(status) => Some(Failure::new(format!("the process crashed ({status})"), cure)),
        None => {
            Some(Failure::new(format!("no answer after {timeout} s"), format!("raise --timeout, or {cure}")))
        }
    }
}
