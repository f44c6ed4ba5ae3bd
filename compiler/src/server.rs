//! The compiler's process. `process.rs` starts it.
//!
//! comgr runs in a child of this process, the worker, and keeps its files in a temporary folder. This process only
//! watches. However the compile ends, and also if the program dies first, it ends the worker and removes the folder.

use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::{env, mem, process, ptr};

use tempfile::TempDir;

use crate::comgr::{Comgr, Job};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const AWAITED: [i32; 6] =
    [libc::SIGCHLD, libc::SIGALRM, libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];

/// How a compile ended. It stands at the end of the answer, after a mark. An answer without one was cut short.
#[derive(Clone, Copy)]
pub enum Ending {
    Compiled,
    Failed,
    TimedOut,
    Signal(i32),
}

impl Ending {
    const MARK: &[u8] = b"\nend of the compiler's answer\n";

    fn to_bytes(self) -> Vec<u8> {
        let code = match self {
            Self::Compiled => [0, 0],
            Self::Failed => [1, 0],
            Self::TimedOut => [2, 0],
            Self::Signal(signal) => [3, signal as u8],
        };
        [Self::MARK, &code].concat()
    }

    /// The code object, and the ending that follows it.
    pub fn split(answer: &[u8]) -> Option<(&[u8], Self)> {
        let (rest, code) = answer.split_last_chunk()?;
        let ending = match *code {
            [0, _] => Self::Compiled,
            [1, _] => Self::Failed,
            [2, _] => Self::TimedOut,
            [_, signal] => Self::Signal(signal.into()),
        };
        Some((rest.strip_suffix(Self::MARK)?, ending))
    }
}

/// All that the compiler's process does. `arguments` are those after the [`Executable`](crate::Executable)'s own.
pub fn serve(arguments: &[OsString]) -> ! {
    finish(supervise(arguments))
}

fn finish(outcome: Result<()>) -> ! {
    let outcome = outcome.inspect_err(|cause| eprintln!("{cause}"));
    // SAFETY: nothing is left to flush, and LLVM's destructors would only take time.
    unsafe { libc::_exit(outcome.is_err().into()) }
}

fn supervise(arguments: &[OsString]) -> Result<()> {
    let [comgr, program, seconds, isa, options @ ..] = arguments else {
        return Err("this is urhip's adapter, a library that oneAPI loads".into());
    };
    let text = |argument: &OsString| argument.to_string_lossy().into_owned();
    let job = Job { isa: text(isa), options: options.iter().map(text).collect() };
    let mut exchange = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: these change only this process, which has one thread.
    let awaited = unsafe {
        // What LLVM prints belongs in the log.
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        let mut awaited = mem::zeroed();
        for signal in AWAITED {
            // The program may have ignored it.
            libc::signal(signal, libc::SIG_DFL);
            libc::sigaddset(&mut awaited, signal);
        }
        libc::sigprocmask(libc::SIG_SETMASK, &awaited, ptr::null_mut());
        libc::alarm(text(seconds).parse().unwrap_or(u32::MAX));
        awaited
    };
    end_with(text(program).parse()?, libc::SIGTERM)?;
    let mut source = Vec::new();
    exchange.rewind()?;
    exchange.read_to_end(&mut source)?;
    exchange.set_len(0)?;
    exchange.rewind()?;

    let place =
        urhip_settings::temporary_folder().ok_or("no temporary folder can be written and has room")?;
    let (folder, supervisor) = (TempDir::with_prefix_in("urhip-", place)?, process::id());
    // SAFETY: this process has one thread.
    let ending = match unsafe { libc::fork() } {
        -1 => return Err(format!("cannot start a process: {}", io::Error::last_os_error()).into()),
        0 => finish(
            end_with(supervisor, libc::SIGKILL)
                .and_then(|()| Ok(exchange.write_all(&compile(comgr, &job, &source, folder.path())?)?)),
        ),
        worker => wait_for(worker, &awaited)?,
    };
    // comgr may call `exit(0)` without having compiled.
    let is_empty = exchange.stream_position()? == 0;
    let ending = if matches!(ending, Ending::Compiled) && is_empty { Ending::Failed } else { ending };
    Ok(exchange.write_all(&ending.to_bytes())?)
}

/// Asks for `signal` when the thread that started this process ends. That thread waits for us, so it ends only with
/// the process `parent`.
fn end_with(parent: u32, signal: i32) -> Result<()> {
    // SAFETY: this changes only this process.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal) };
    if parent_id() == parent { Ok(()) } else { Err("the program has ended".into()) }
}

/// All that the worker does.
fn compile(comgr: &OsStr, job: &Job, source: &[u8], folder: &Path) -> Result<Vec<u8>> {
    // SAFETY: this process has one thread.
    unsafe {
        env::set_var("TMPDIR", folder);
        libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
    }
    mem::ManuallyDrop::new(Comgr::open(comgr)?).compile(job, source)
}

/// Waits until the worker has ended, and ends it at the time limit or when this process is asked to end.
fn wait_for(worker: i32, awaited: &libc::sigset_t) -> Result<Ending> {
    let mut status = 0;
    // SAFETY: the calls write only `status`. The worker has not been reaped, so its number is still its own.
    unsafe {
        while libc::waitpid(worker, &mut status, libc::WNOHANG) == 0 {
            let signal = libc::sigwaitinfo(awaited, ptr::null_mut());
            if signal != libc::SIGCHLD && signal != -1 {
                libc::kill(worker, libc::SIGKILL);
                libc::waitpid(worker, &mut status, 0);
                return if signal == libc::SIGALRM {
                    Ok(Ending::TimedOut)
                } else {
                    Err(format!("it got signal {signal}").into())
                };
            }
        }
    }
    Ok(match status {
        0 => Ending::Compiled,
        _ if libc::WIFSIGNALED(status) => Ending::Signal(libc::WTERMSIG(status)),
        _ => Ending::Failed,
    })
}
