//! `urhip run --virtual --check` and `--profile`: stays beside the program, to sum up what all its processes have found.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{mem, ptr};

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use urhip_check::{Check, Profile, SESSION_VARIABLE, Session, Summary, Suppressions};

use crate::output::Files;
use crate::staging::Staging;

/// As ThreadSanitizer's.
const MISTAKES_FOUND: u8 = 66;
const MAX_SUPPRESSION_BYTES: u64 = 1 << 20;
/// The signals that are passed on to the program.
const FORWARDED: [i32; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// One argument's value. Clap would take a bare `Vec` for several arguments.
type CheckList = Vec<Check>;

#[derive(clap::Args)]
#[group(id = "checks")]
pub struct Options {
    /// Report the program's mistakes, and exit with 66 if there are any. LIST chooses among order, race, uninit,
    /// barrier, bounds, leak, atomic and host
    #[arg(long, value_name = "LIST", requires = "virtual_gpu", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", value_parser = Check::parse_list)]
    check: Option<CheckList>,
    /// Silence the reports that match a line of FILE, such as race:library::*
    #[arg(long, value_name = "FILE", requires = "check")]
    suppress: Option<PathBuf>,
    /// Write what the checks have found to FILE, as JSON
    #[arg(long, value_name = "FILE", requires = "check")]
    report: Option<PathBuf>,
    /// End with a table of what each kernel executed, and with the lines that would be slow on a card. FILE gets JSON
    #[arg(long, value_name = "FILE", requires = "virtual_gpu", num_args = 0..=1, require_equals = true)]
    profile: Option<Option<PathBuf>>,
}

/// A run that is about to start.
pub struct CheckedRun {
    session: Session,
    /// Each is present if it was asked for, and has the file for its JSON.
    checks: Option<Option<PathBuf>>,
    profile: Option<Option<PathBuf>>,
    _folder: TempDir,
}

/// How a program has ended.
pub struct Ending {
    status: ExitStatus,
    /// Whether a signal told it to stop, which it may have done by itself.
    was_interrupted: bool,
}

impl CheckedRun {
    /// Sets `program` up for the checks and the profile, if either is asked for. `virtual_gpu` is the library for both.
    pub fn prepare(
        options: &Options,
        program: &mut Command,
        virtual_gpu: &Path,
        staging: &Staging,
        files: &mut Files,
    ) -> Result<Option<Self>> {
        if options.check.is_none() && options.profile.is_none() {
            return Ok(None);
        }
        let suppressions =
            options.suppress.as_deref().map(read_suppressions).transpose()?.unwrap_or_default();
        options.suppress.iter().for_each(|path| files.protect(path, "the --suppress file"));
        let report = options.report.as_ref().map(|path| files.output("--report", path)).transpose()?;
        let profile = options
            .profile
            .iter()
            .flatten()
            .next()
            .map(|path| files.output("--profile", path))
            .transpose()?;
        let folder = TempDir::with_prefix("urhip-check-").or_else(|_| TempDir::new_in(staging.root()));
        let folder = folder.context("cannot make a temporary folder")?;
        let path = fs::canonicalize(folder.path())?;
        let checks = options.check.clone().unwrap_or_default();
        let session = Session::create(&path, checks, suppressions, options.profile.is_some())?;
        program.env(SESSION_VARIABLE, path);
        if options.check.is_some() {
            program.env("URHIP_OBSERVER", virtual_gpu);
        }
        let (checks, profile) =
            (options.check.is_some().then_some(report), options.profile.is_some().then_some(profile));
        Ok(Some(Self { session, checks, profile, _folder: folder }))
    }

    /// Prints the profile and the summary, and writes their files.
    pub fn finish(self, Ending { status, was_interrupted }: Ending) -> Result<ExitCode> {
        if let Some(file) = self.profile {
            let profile = Profile::of(&self.session).context("cannot read the profile's counts")?;
            eprintln!("{profile}");
            write_json("--profile", file, &profile)?;
        }
        let own = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default()) as u8;
        let Some(file) = self.checks else { return Ok(own.into()) };
        let summary =
            Summary::of(&self.session, was_interrupted).context("cannot read what the checks have found")?;
        eprintln!("{summary}");
        if let Some(signal) = status.signal() {
            eprintln!("urhip check: signal {signal} ended the program");
        }
        write_json("--report", file, &summary)?;
        Ok(if summary.is_clean() { own } else { MISTAKES_FOUND }.into())
    }
}

fn write_json(option: &str, file: Option<PathBuf>, value: &impl serde::Serialize) -> Result<()> {
    let Some(path) = file else { return Ok(()) };
    fs::write(&path, serde_json::to_string_pretty(value)? + "\n")
        .with_context(|| format!("cannot write the {option} file {}", path.display()))
}

fn read_suppressions(path: &Path) -> Result<Suppressions> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_SUPPRESSION_BYTES + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("cannot read the --suppress file {}", path.display()))?;
    ensure!(size as u64 <= MAX_SUPPRESSION_BYTES, "the --suppress file {} is over 1 MiB", path.display());
    Suppressions::parse(&bytes).map_err(|cause| anyhow!("the --suppress file {}, {cause}", path.display()))
}

/// Runs `program` to its end. Whatever would stop this process stops the program instead, so that a summary follows.
pub fn supervise(program: &mut Command) -> io::Result<Ending> {
    // SAFETY: the calls write only the sets that they are given. Those of the child are safe after a fork.
    let awaited = unsafe {
        let (mut awaited, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigemptyset(&mut awaited);
        FORWARDED
            .into_iter()
            .chain([libc::SIGCHLD])
            .for_each(|signal| _ = libc::sigaddset(&mut awaited, signal));
        // If our parent ignores this signal, the program's status would be lost.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut before);
        program.pre_exec(move || {
            libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
        awaited
    };
    let (mut child, mut was_interrupted) = (program.spawn()?, false);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Ending { status, was_interrupted });
        }
        // SAFETY: the first call fills `info` in. The child has not been reaped, so its number is still its own.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            let signal = libc::sigwaitinfo(&awaited, &mut info);
            was_interrupted |= [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].contains(&signal);
            // The terminal's signals have reached the program too.
            if FORWARDED.contains(&signal) && info.si_code != libc::SI_KERNEL {
                libc::kill(child.id() as i32, signal);
            }
        }
    }
}
