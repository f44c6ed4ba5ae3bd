//! Starts the compiler's process, and reads what it has left. The other side is in `server.rs`.
//!
//! Our caller is a guest in a program that may ignore `SIGCHLD`, reap every child, or die of `SIGPIPE`. So the two
//! sides talk through files in memory rather than pipes, and the answer says by itself how the compile ended.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Command, Stdio};

use crate::comgr::Job;
use crate::server::Ending;
use crate::{Compiler, Error};

/// Where x86-64's ABI puts the dynamic linker, which can run a library as a program.
const DYNAMIC_LINKER: &str = "/lib64/ld-linux-x86-64.so.2";
/// Of a longer log, only the start is kept.
const MAX_LOG_BYTES: u64 = 16 << 10;

/// A program that calls [`serve`](crate::serve) with its last arguments.
pub struct Executable {
    command: Vec<OsString>,
    /// The open library, with its device and inode. The descriptor is never closed, as it may no longer be ours.
    library: Option<(ManuallyDrop<File>, (u64, u64))>,
}

fn identity(file: &File) -> Option<(u64, u64)> {
    file.metadata().ok().map(|file| (file.dev(), file.ino()))
}

impl Executable {
    /// A program and its first arguments.
    pub fn command(command: Vec<OsString>) -> Self {
        Self { command, library: None }
    }

    /// A library with an entry point. It is kept open, since an upgrade may remove or replace it while a job runs.
    pub fn library(path: PathBuf) -> Self {
        let library = File::open(&path).ok().and_then(|file| Some((identity(&file)?, file)));
        let library = library.map(|(identity, file)| (ManuallyDrop::new(file), identity));
        Self { command: vec![DYNAMIC_LINKER.into(), path.into()], library }
    }

    fn start(&self) -> io::Result<Command> {
        let mut command = Command::new(&self.command[0]);
        // The program may have closed all its descriptors, and opened others since.
        match self.library.as_ref().filter(|(file, opened)| identity(file) == Some(*opened)) {
            // Only the three standard descriptors can be passed on without a fork, which would run the program's handlers.
            Some((file, _)) => command.arg("/proc/self/fd/0").stdin(file.try_clone()?),
            None => command.args(&self.command[1..]).stdin(Stdio::null()),
        };
        Ok(command)
    }
}

pub fn run(compiler: &Compiler, job: &Job, source: &[u8]) -> Result<Vec<u8>, Error> {
    // The first holds the source, and then the answer.
    let (mut exchange, mut log) = (file_in_memory()?, file_in_memory()?);
    exchange.write_all(source)?;

    let mut command = compiler.executable.start()?;
    command.arg(&compiler.libraries[0]).arg(process::id().to_string());
    command.arg(compiler.time_limit.as_secs().to_string()).args(job.arguments());
    // Preloaded tools are not meant for it, and comgr's own variables would change the code behind the cache's back.
    command.env_clear().env("AMD_COMGR_CACHE", "0");
    command
        .envs(["LD_LIBRARY_PATH", "TMPDIR"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
    // In a group of its own, it does not get the Ctrl-C that the program may survive.
    command.process_group(0).stdout(exchange.try_clone()?).stderr(log.try_clone()?);
    // This fails only once the process has ended, if the program has reaped it.
    let _ = command.spawn()?.wait();

    let answer = read_back(&mut exchange, u64::MAX)?;
    let log = String::from_utf8_lossy(&read_back(&mut log, MAX_LOG_BYTES)?).trim_end().to_owned();
    let lacked_resources =
        ["No space left", "quota exceeded", "out of memory", "Cannot allocate memory", "Too many open"];
    Err(match Ending::split(&answer) {
        Some((code_object, Ending::Compiled)) => return Ok(code_object.into()),
        Some((_, Ending::TimedOut)) => Error::TimedOut { limit: compiler.time_limit, log },
        // Linux kills a process when memory runs out.
        None | Some((_, Ending::Signal(libc::SIGKILL))) => Error::CutShort { log },
        _ if lacked_resources.iter().any(|words| log.contains(words)) => Error::CutShort { log },
        Some((_, Ending::Signal(signal))) => Error::Crashed { signal, log },
        Some((_, Ending::Failed)) => Error::Failed { log },
    })
}

fn file_in_memory() -> io::Result<File> {
    // SAFETY: the name is a C string, and the descriptor is new.
    unsafe {
        match libc::memfd_create(c"urhip-compiler".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

fn read_back(file: &mut File, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
