//! The program's side of one of the compiler's processes. The other side is in `server.rs`.
//!
//! Our caller is a guest in a program that may ignore `SIGCHLD`, wait for all its children, or close descriptors that
//! it does not know. So the process does not stay the program's child, an answer says by itself how a compile ended,
//! and a descriptor that has been kept is checked before it is used.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::mem::{self, ManuallyDrop};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::Duration;

use crate::error::Error;
use crate::log::Log;

/// Where x86-64's ABI puts the dynamic linker, which can run a library as a program.
const DYNAMIC_LINKER: &str = "/lib64/ld-linux-x86-64.so.2";

/// A descriptor that stays open between our calls. The program may have closed it since, and opened another file under
/// its number.
struct Kept<T: AsFd> {
    descriptor: ManuallyDrop<T>,
    identity: Option<(u32, u64, u64)>,
}

/// This process's number, which a forked child does not share, and the file's device and inode.
fn identity(descriptor: BorrowedFd) -> Option<(u32, u64, u64)> {
    // SAFETY: the call fills the struct, which is plain data.
    unsafe {
        let mut file: libc::stat = mem::zeroed();
        (libc::fstat(descriptor.as_raw_fd(), &mut file) == 0)
            .then(|| (process::id(), file.st_dev, file.st_ino))
    }
}

impl<T: AsFd> Kept<T> {
    fn new(descriptor: T) -> Self {
        Self { identity: identity(descriptor.as_fd()), descriptor: ManuallyDrop::new(descriptor) }
    }

    fn get(&self) -> Option<&T> {
        (self.identity.is_some() && identity(self.descriptor.as_fd()) == self.identity)
            .then_some(&self.descriptor)
    }
}

impl<T: AsFd> Drop for Kept<T> {
    fn drop(&mut self) {
        if self.get().is_some() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.descriptor) };
        }
    }
}

/// A program that calls [`serve`](crate::serve) with its last arguments.
pub struct Executable {
    command: Vec<OsString>,
    library: Option<Kept<File>>,
}

impl Executable {
    /// A program and its first arguments.
    pub fn command(command: Vec<OsString>) -> Self {
        Self { command, library: None }
    }

    /// A library with an entry point. It is kept open, since an upgrade may remove or replace it while a job runs.
    pub fn library(path: PathBuf) -> Self {
        Self {
            library: File::open(&path).ok().map(Kept::new),
            command: vec![DYNAMIC_LINKER.into(), path.into()],
        }
    }

    fn start(&self) -> io::Result<Command> {
        let mut command = Command::new(&self.command[0]);
        match self.library.as_ref().and_then(Kept::get) {
            // Only the three standard descriptors can be passed on without a fork, which would run the program's handlers.
            Some(file) => command.arg("/proc/self/fd/0").stdin(file.try_clone()?),
            None => command.args(&self.command[1..]).stdin(Stdio::null()),
        };
        Ok(command)
    }
}

/// It ends when this is dropped.
pub struct Process(Kept<UnixStream>);

impl Process {
    pub fn start(executable: &Executable, comgr: &Path, time_limit: Duration) -> Result<Self, Error> {
        let (log, (mut socket, theirs)) = (Log::new()?, UnixStream::pair()?);
        let mut command = executable.start()?;
        command.arg(comgr).arg(process::id().to_string()).arg(time_limit.as_secs().to_string());
        // Preloaded tools are not meant for it, and comgr's own variables would change the code behind the cache's back.
        command.env_clear().env("AMD_COMGR_CACHE", "0");
        command.envs(env::var_os("LD_LIBRARY_PATH").map(|path| ("LD_LIBRARY_PATH", path)));
        // In a group of its own, it does not get the Ctrl-C that the program may survive.
        command.process_group(0).stdout(OwnedFd::from(theirs)).stderr(log.0.try_clone()?);
        // This fails only once the process has ended, if the program has reaped it. Its child goes on, and it has
        // sent one byte to say so.
        let _ = command.spawn()?.wait();
        socket.set_nonblocking(true)?;
        if socket.read_exact(&mut [0]).is_err() {
            return Err(Error::Start(String::from_utf8_lossy(&log.read()).into_owned()));
        }
        socket.set_nonblocking(false)?;
        socket.set_read_timeout(Some(Self::longest_silence(time_limit)))?;
        // A copy never has the number of a standard descriptor that the program has closed, and may still write to.
        Ok(Self(Kept::new(socket.try_clone()?)))
    }

    /// The process enforces the limit itself, on a wait for another program's compile and on two tries of its own.
    /// This longer one is for a process that has been stopped.
    pub fn longest_silence(time_limit: Duration) -> Duration {
        time_limit.saturating_mul(3).saturating_add(Duration::from_secs(60))
    }

    pub fn socket(&self) -> io::Result<&UnixStream> {
        self.0.get().ok_or_else(|| io::Error::other("the program has closed the compiler's descriptor"))
    }
}
