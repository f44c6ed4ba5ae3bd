//! Starts workers, reads what they say, and outlives them.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use wait_timeout::ChildExt;

use super::Options;
use super::parts::{BATCHING, Outcome, Part};
use super::worker::{MARK, Machine, Message};
use crate::product::{HIP_ADAPTER, Product};
use crate::staging::Staging;

/// How much of what the libraries printed goes with a failure.
const LAST_LINES: usize = 8;
const INFO: &str = "<HIP>[INFO]: ";

pub struct Supervisor<'a> {
    options: &'a Options,
    urhip: PathBuf,
    adapter: PathBuf,
}

/// Why a worker says no more.
enum End {
    Exited,
    Crashed(String),
    Hung(String),
}

impl<'a> Supervisor<'a> {
    pub fn new(options: &'a Options) -> Result<Self> {
        let adapter = Staging::open()?.link(&Product::locate()?.adapter()?, HIP_ADAPTER)?;
        Ok(Self { options, urhip: std::env::current_exe()?, adapter })
    }

    pub fn describe_machine(&self) -> Result<Machine, String> {
        let mut worker =
            self.start(0, &[], &[]).map_err(|error| format!("cannot start a process: {error}"))?;
        let cause = match worker.next() {
            Ok(Message::Machine(machine)) => return Ok(machine),
            Ok(Message::Ended(Outcome::Failed(cause))) | Err(End::Crashed(cause) | End::Hung(cause)) => cause,
            _ => "a library ended the process".into(),
        };
        Err(worker.with_output(cause))
    }

    /// Tells `note` how each case ends. A new process takes over after a failure, but not after a hang, which the
    /// part's other cases would likely repeat.
    pub fn run_part(
        &self,
        gpu: usize,
        part: &Part,
        mut cases: &[&str],
        mut note: impl FnMut(&str, Outcome, Duration),
    ) {
        let mut running = None;
        while let [case, rest @ ..] = cases {
            let start = Instant::now();
            let (outcome, has_hung) =
                match running.take().map_or_else(|| self.start(gpu, part.settings(), cases), Ok) {
                    Err(error) => (Outcome::Failed(format!("cannot start a process: {error}")), false),
                    Ok(mut worker) => {
                        let (outcome, has_hung) = worker.next_outcome(part, rest.is_empty());
                        running = (!matches!(outcome, Outcome::Failed(_))).then_some(worker);
                        (outcome, has_hung)
                    }
                };
            note(case, outcome, start.elapsed());
            if has_hung {
                let skipped = || Outcome::Skipped("an earlier case hung".into());
                return rest.iter().for_each(|case| note(case, skipped(), Duration::ZERO));
            }
            cases = rest;
        }
    }

    /// The worker gets what `urhip run` gives any program, and no adapter but ours.
    fn start(&self, gpu: usize, settings: &[(&str, &str)], cases: &[&str]) -> io::Result<Worker> {
        let Options { seconds, timeout, prefix, .. } = self.options;
        let (reader, writer) = io::pipe()?;
        let mut command = Command::new(&self.urhip);
        command.args(["run", "--"]).arg(&self.urhip);
        command.args(["selftest", "--gpu", &gpu.to_string(), "--seconds", &seconds.to_string()]);
        command.args(prefix.iter().flat_map(|prefix| ["--prefix".as_ref(), prefix.as_os_str()]));
        command.arg("--worker").args(cases).envs(settings.iter().copied());
        command.env("UR_ADAPTERS_FORCE_LOAD", &self.adapter).env("UR_LOG_HIP", "level:info");
        command.env_remove("ONEAPI_DEVICE_SELECTOR").env_remove(urhip_settings::TRACE_VARIABLE);
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let end_with_us = || {
            // SAFETY: the call changes only this process.
            unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
            Ok(())
        };
        // SAFETY: the closure makes one system call, which is safe after a fork.
        let process = unsafe { command.pre_exec(end_with_us) }.spawn()?;
        let (sender, lines) = mpsc::sync_channel(64);
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        let time_limit = Duration::from_secs(u64::from(*seconds) + u64::from(*timeout));
        Ok(Worker {
            process,
            lines,
            time_limit,
            output: VecDeque::new(),
            has_built_graph: false,
            why_unbatched: None,
        })
    }
}

struct Worker {
    process: Child,
    lines: Receiver<String>,
    time_limit: Duration,
    /// The last lines that the libraries printed during this case.
    output: VecDeque<String>,
    /// During this case.
    has_built_graph: bool,
    why_unbatched: Option<String>,
}

impl Worker {
    fn next(&mut self) -> Result<Message, End> {
        let deadline = Instant::now() + self.time_limit;
        let hung = End::Hung(format!("it hung: no answer after {} s", self.time_limit.as_secs()));
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            match self.lines.recv_timeout(left) {
                Ok(line) => match line.strip_prefix(MARK).and_then(|json| serde_json::from_str(json).ok()) {
                    Some(message) => return Ok(message),
                    None => self.take_output(line),
                },
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(match self.process.wait_timeout(left) {
                        Ok(Some(status)) if status.success() => End::Exited,
                        Ok(Some(status)) => End::Crashed(format!("the process crashed ({status})")),
                        _ => hung,
                    });
                }
            }
        }
        Err(hung)
    }

    fn take_output(&mut self, line: String) {
        if let Some(info) = line.strip_prefix(INFO) {
            self.has_built_graph |= info.contains("built a graph");
            if info.starts_with("batching is off:") {
                self.why_unbatched = Some(info.into());
            }
        } else if !line.trim().is_empty() {
            self.output.push_back(line);
            self.output.drain(..self.output.len().saturating_sub(LAST_LINES));
        }
    }

    /// Also tells whether it hung. The last case answers for the process's exit too.
    fn next_outcome(&mut self, part: &Part, is_last: bool) -> (Outcome, bool) {
        (self.output, self.has_built_graph) = Default::default();
        let outcome = match self.next() {
            Ok(Message::Ended(Outcome::Passed)) if part.name == BATCHING && !self.has_built_graph => {
                let unbatched = self.why_unbatched.clone().map(Outcome::Skipped);
                unbatched.unwrap_or_else(|| Outcome::Failed("nothing was batched".into()))
            }
            Ok(Message::Ended(outcome)) => outcome,
            Err(End::Hung(cause)) => return (Outcome::Failed(self.with_output(cause)), true),
            Err(End::Crashed(cause)) => Outcome::Failed(cause),
            _ => Outcome::Failed("a library ended the process".into()),
        };
        let cause = match outcome {
            Outcome::Failed(cause) => cause,
            _ => match is_last.then(|| self.next()) {
                Some(Err(End::Crashed(cause) | End::Hung(cause))) => format!("at exit, {cause}"),
                _ => return (outcome, false),
            },
        };
        (Outcome::Failed(self.with_output(cause)), false)
    }

    fn with_output(&self, cause: String) -> String {
        self.output.iter().fold(cause, |text, line| format!("{text}\n> {line}"))
    }
}

impl Drop for Worker {
    /// A process that is stuck in the kernel's driver may never end.
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait_timeout(Duration::from_secs(5));
    }
}
