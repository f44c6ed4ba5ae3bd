//! Finds code in the cache, or has the compiler's processes make it.
//!
//! No thread is started here. A library's constructor may build kernels while it holds the dynamic linker's lock,
//! which a new thread would wait for.

use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use urhip_spirv::Target;

use crate::cache::{self, Cache};
use crate::comgr::{self, Job};
use crate::error::Error;
use crate::fingerprint;
use crate::message::{self, Answer, Ending, Request};
use crate::options::BuildOptions;
use crate::pool::{Claim, Pool, Turn};
use crate::process::{Executable, Process};
use crate::settings::Settings;

pub struct Compiler {
    executable: Executable,
    comgr: PathBuf,
    /// Changes when ROCm is upgraded. The device libraries are within comgr.
    fingerprint: String,
    time_limit: Duration,
    pool: Pool,
}

/// One thing to compile.
pub struct Task {
    job: Job,
    input: Vec<u8>,
}

pub struct Compiled {
    /// Or the text, for [`Task::assembly`].
    pub code_object: Arc<[u8]>,
    pub source: Source,
    /// Its name in the cache.
    pub key: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Compiler,
    /// The cache on disk, or an earlier compile in this program.
    Cache,
    /// Another program was compiling it, and was waited for.
    OtherProgram,
}

impl Task {
    /// `input` is LLVM IR, or else an object file, which is only linked.
    pub fn new(input: impl Into<Vec<u8>>, target: &Target, options: &BuildOptions) -> Self {
        let (input, mut optimization) = (input.into(), options.optimization);
        if optimization == 0 && needs_optimizer(&input, target) {
            optimization = 1;
        }
        Self { job: Job::new(target, &BuildOptions { optimization, ..*options }), input }
    }

    /// Asks for the same code as LLVM's assembly, with its comments. That is never cached.
    pub fn assembly(self) -> Self {
        Self { job: Job { wants_assembly: true, ..self.job }, ..self }
    }
}

/// The device library's barrier for a whole grid has a branch with global wave sync, which gfx12 lacks. LLVM crashes
/// on that branch unless it has been optimised away.
fn needs_optimizer(ir: &[u8], target: &Target) -> bool {
    const GRID_BARRIER: &[u8] = b"@__ockl_grid_sync(";
    target.processor.starts_with("gfx12") && ir.windows(GRID_BARRIER.len()).any(|text| text == GRID_BARRIER)
}

/// A request that a process has been sent.
struct Running<'a> {
    turn: Turn<'a>,
    request: Request,
    /// The process was kept from an earlier compile, so it may have ended since.
    is_reused: bool,
}

/// What became of a request at first.
enum Begun<'a> {
    Running(Box<Running<'a>>),
    Ended(Result<Compiled, Error>),
}

impl Compiler {
    /// `libraries` are comgr, and then any libraries of LLVM that it links.
    pub fn new(executable: Executable, libraries: &[PathBuf], settings: &Settings) -> Self {
        Self {
            executable,
            comgr: libraries.first().cloned().unwrap_or_default(),
            fingerprint: libraries.iter().map(|library| fingerprint::of(library)).collect(),
            time_limit: settings.time_limit,
            pool: Pool::new(settings.jobs()),
        }
    }

    pub fn compile(
        &self,
        input: &[u8],
        target: &Target,
        options: &BuildOptions,
        cache: Option<&Cache>,
    ) -> Result<Compiled, Error> {
        let mut outcome = Err(Error::CutShort { log: String::new() });
        self.compile_all([((), Task::new(input, target, options))], cache, |(), ended, _| outcome = ended);
        outcome
    }

    /// Compiles on several cores, and gives `done` each task's label, outcome and time as it ends. Other threads may be
    /// waiting meanwhile, so `tasks` and `done` must neither compile nor wait for those.
    pub fn compile_all<Label>(
        &self,
        tasks: impl IntoIterator<Item = (Label, Task)>,
        cache: Option<&Cache>,
        mut done: impl FnMut(Label, Result<Compiled, Error>, Duration),
    ) {
        let mut running: Vec<(Label, Instant, Running)> = Vec::new();
        for (label, task) in tasks {
            let (mut began, request) = (Instant::now(), self.request(task, cache));
            let cached = request.cache.as_ref().and_then(|cache| cache.read(&request.key));
            let known = |outcome: Result<_, _>, key| {
                Begun::Ended(outcome.map(|code_object| Compiled { code_object, source: Source::Cache, key }))
            };
            let begun = match cached {
                Some(code) => known(Ok(code.into()), request.key),
                None => loop {
                    match self.pool.claim(&request.key, running.is_empty()) {
                        Claim::Known(outcome) => break known(outcome, request.key),
                        Claim::Granted(turn) => break self.begin(turn, request),
                        Claim::WouldWait => self.end_one(&mut running, &mut done),
                    }
                    began = Instant::now();
                },
            };
            match begun {
                Begun::Running(one) => running.push((label, began, *one)),
                Begun::Ended(outcome) => done(label, outcome, began.elapsed()),
            }
        }
        while !running.is_empty() {
            self.end_one(&mut running, &mut done);
        }
    }

    fn request(&self, Task { job, input }: Task, cache: Option<&Cache>) -> Request {
        let product: &[&str] = if job.wants_assembly { &["-S"] } else { &[] };
        let options = [&job.arguments()[..], &comgr::OPTIMIZE_ONLY, &comgr::GENERATE_ONLY, product].concat();
        let settings = [env!("CARGO_PKG_VERSION"), &self.fingerprint, &options.join(" ")].join("\n");
        // The IR holds all that the module, its constants and the translator contribute.
        let key = cache::key(&[settings.as_bytes(), &input]);
        Request { cache: cache.filter(|_| !job.wants_assembly).cloned(), job, input, key, folder: None }
    }

    fn begin<'a>(&self, mut turn: Turn<'a>, mut request: Request) -> Begun<'a> {
        request.folder = urhip_settings::temporary_folder();
        let is_reused = turn.process.as_ref().is_some_and(|process| send(process, &request).is_ok());
        if !is_reused && let Err(cause) = self.send_to_new_process(&mut turn, &request) {
            turn.outcome = Some(Err(cause.clone()));
            return Begun::Ended(Err(cause));
        }
        Begun::Running(Box::new(Running { turn, request, is_reused }))
    }

    fn send_to_new_process(&self, turn: &mut Turn, request: &Request) -> Result<(), Error> {
        turn.process = None;
        let process = Process::start(&self.executable, &self.comgr, self.time_limit)?;
        send(&process, request)?;
        turn.process = Some(process);
        Ok(())
    }

    /// Waits for whichever ends first.
    fn end_one<Label>(
        &self,
        running: &mut Vec<(Label, Instant, Running)>,
        done: &mut impl FnMut(Label, Result<Compiled, Error>, Duration),
    ) {
        let sockets = running.iter().map(|(.., one)| Some(one.turn.process.as_ref()?.socket().ok()?.as_fd()));
        let first = sockets.collect::<Option<Vec<_>>>().and_then(|sockets| {
            loop {
                match message::first_ready(&sockets, Process::longest_silence(self.time_limit)) {
                    Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
                    ready => break ready.ok().flatten(),
                }
            }
        });
        let (label, began, mut one) = running.remove(first.unwrap_or(0));
        let outcome = self.answer(&mut one).and_then(|answer| self.interpret(answer));
        let Running { mut turn, request, .. } = one;
        // A process keeps the limits that it was started under, and one that failed to answer may still do so.
        if outcome.as_ref().is_err_and(Error::is_temporary) {
            turn.process = None;
        }
        turn.outcome = Some(outcome.clone().map(|(code, _)| code));
        drop(turn);
        let outcome = outcome.map(|(code_object, source)| Compiled { code_object, source, key: request.key });
        done(label, outcome, began.elapsed());
    }

    fn answer(&self, Running { turn, request, is_reused }: &mut Running) -> Result<Answer, Error> {
        let receive =
            |turn: &Turn| Answer::receive(turn.process.as_ref().ok_or(ErrorKind::NotConnected)?.socket()?);
        let mut answer = receive(turn);
        if answer.is_err() && *is_reused {
            self.send_to_new_process(turn, request)?;
            answer = receive(turn);
        }
        answer.map_err(|cause| Error::CutShort { log: format!("its process gave no answer: {cause}") })
    }

    fn interpret(&self, Answer { ending, bytes }: Answer) -> Result<(Arc<[u8]>, Source), Error> {
        const SHORTAGES: [&str; 5] =
            ["No space left", "quota exceeded", "out of memory", "Cannot allocate memory", "Too many open"];
        let log = || String::from_utf8_lossy(&bytes).into_owned();
        Err(match ending {
            Ending::Compiled => return Ok((bytes.into(), Source::Compiler)),
            Ending::Found => return Ok((bytes.into(), Source::OtherProgram)),
            Ending::TimedOut => Error::TimedOut { limit: self.time_limit, log: log() },
            // Linux kills a process when memory runs out.
            Ending::CutShort | Ending::Signal(libc::SIGKILL) => Error::CutShort { log: log() },
            _ if SHORTAGES.iter().any(|words| log().contains(words)) => Error::CutShort { log: log() },
            Ending::Signal(signal) => Error::Crashed { signal, log: log() },
            Ending::Failed => Error::Failed { log: log() },
        })
    }
}

fn send(process: &Process, request: &Request) -> io::Result<()> {
    request.send(process.socket()?)
}
