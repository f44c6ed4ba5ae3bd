//! The compiler's process, from both sides.
//!
//! Our caller is a guest in a program that may ignore `SIGCHLD`, reap every child, or die of `SIGPIPE`. So the two
//! sides talk through files rather than pipes, the result says by itself whether it is whole, and the child keeps its
//! own time limit. That also ends it if the program is killed.

use std::error::Error as StdError;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::{env, mem};

use crate::comgr::{Comgr, Job};
use crate::{Compiler, Error};

/// Ends a whole result.
const END: &[u8] = b"\nend of the code object\n";
/// Of a longer log, only the start is kept.
const MAX_LOG_BYTES: u64 = 16 << 10;

pub fn run(compiler: &Compiler, job: &Job, source: &[u8]) -> Result<Vec<u8>, Error> {
    // comgr's own files go here too, so that a crash leaves none behind.
    let folder = tempfile::Builder::new().prefix("urhip-").tempdir()?;
    let file = || tempfile::tempfile_in(&folder);
    let (mut input, mut output, mut log) = (file()?, file()?, file()?);
    input.write_all(source)?;
    input.rewind()?;

    let mut command = Command::new(&compiler.command[0]);
    command.args(&compiler.command[1..]).arg(&compiler.libraries[0]);
    command.arg(compiler.time_limit.as_secs().to_string()).args(job.arguments());
    // Preloaded tools are not meant for it, and comgr's own variables would change the code behind the cache's back.
    command.env_clear().env("TMPDIR", folder.path()).env("AMD_COMGR_CACHE", "0");
    command.envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
    // In a group of its own, it does not get the Ctrl-C that the program may survive.
    command.process_group(0).stdin(input).stdout(output.try_clone()?).stderr(log.try_clone()?);
    let status = command.spawn()?.wait();

    if let Some(code_object) = read_back(&mut output, u64::MAX)?.strip_suffix(END) {
        return Ok(code_object.into());
    }
    let log = String::from_utf8_lossy(&read_back(&mut log, MAX_LOG_BYTES)?).trim_end().into();
    Err(match status.ok().and_then(|status| status.signal()) {
        Some(libc::SIGALRM) => Error::TimedOut { limit: compiler.time_limit, log },
        Some(signal) => Error::Crashed { signal, log },
        None => Error::Failed { log },
    })
}

fn read_back(file: &mut File, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// All that the compiler's process does. `arguments` are those after [`Compiler::command`].
pub fn serve(arguments: &[OsString]) -> ! {
    let outcome = compile_standard_input(arguments).inspect_err(|cause| eprintln!("{cause}"));
    // SAFETY: nothing is left to flush, and LLVM's destructors would only take time.
    unsafe { libc::_exit(outcome.is_err().into()) }
}

fn compile_standard_input(arguments: &[OsString]) -> Result<(), Box<dyn StdError>> {
    let [comgr, seconds, isa, options @ ..] = arguments else {
        return Err("this is urhip's adapter, a library that oneAPI loads".into());
    };
    let text = |argument: &OsString| argument.to_string_lossy().into_owned();
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: these change only this process, which has one thread.
    unsafe {
        // What LLVM prints belongs in the log.
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // The program may have ignored or blocked the signal.
        libc::signal(libc::SIGALRM, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), std::ptr::null_mut());
        libc::alarm(text(seconds).parse().unwrap_or(u32::MAX));
    }
    let mut source = Vec::new();
    io::stdin().read_to_end(&mut source)?;
    let job = Job { isa: text(isa), options: options.iter().map(text).collect() };
    let comgr = mem::ManuallyDrop::new(Comgr::open(comgr)?);
    Ok(output.write_all(&[&comgr.compile(&job, &source)?, END].concat())?)
}
