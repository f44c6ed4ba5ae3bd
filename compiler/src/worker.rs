//! The process in which comgr runs, one kernel after another. It is a child of the one in `server.rs`.

use std::ffi::OsStr;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::parent_id;
use std::{env, io, process};

use crate::comgr::Comgr;
use crate::log::Log;
use crate::message::{Answer, Ending, Request};

pub const ENDING_SIGNALS: [i32; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
/// A worker is replaced after so many kernels, which bounds what LLVM leaks.
const MAX_KERNELS: u32 = 256;
/// How much freed memory a worker keeps.
const KEPT_BYTES: i32 = 64 << 20;

/// Dropping it ends the process.
pub struct Worker {
    pub socket: UnixStream,
    /// None once it has been reaped.
    id: Option<i32>,
    log: Log,
    kernels: u32,
}

impl Worker {
    /// This process must have one thread. The worker closes `unwanted`.
    pub fn start(comgr: &OsStr, unwanted: RawFd) -> io::Result<Self> {
        let (log, (socket, theirs), parent) = (Log::new()?, UnixStream::pair()?, process::id());
        // SAFETY: this process has one thread. The child never returns, so it drops nothing that it closes.
        unsafe {
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => {
                    libc::close(unwanted);
                    libc::close(socket.as_raw_fd());
                    libc::dup2(log.0.as_raw_fd(), libc::STDOUT_FILENO);
                    libc::dup2(log.0.as_raw_fd(), libc::STDERR_FILENO);
                    ENDING_SIGNALS.into_iter().for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                    finish(if parent_id() == parent { work(comgr, &theirs) } else { Ok(()) })
                }
                id => Ok(Self { socket, id: Some(id), log, kernels: 0 }),
            }
        }
    }

    pub fn send(&mut self, request: &Request) -> io::Result<()> {
        self.kernels += 1;
        let _ = self.log.clear();
        request.send(&self.socket)
    }

    pub fn is_spent(&self) -> bool {
        self.kernels >= MAX_KERNELS
    }

    /// Tells how a worker ended that gave no answer. comgr may even call `exit(0)`.
    pub fn end(mut self) -> Answer {
        let status = self.kill();
        let ending =
            if libc::WIFSIGNALED(status) { Ending::Signal(libc::WTERMSIG(status)) } else { Ending::Failed };
        Answer { ending, bytes: self.log.read() }
    }

    /// A process that is already exiting keeps its own status.
    fn kill(&mut self) -> i32 {
        let mut status = 0;
        if let Some(id) = self.id.take() {
            // SAFETY: the calls write only `status`. The worker has not been reaped, so its number is still its own.
            unsafe {
                libc::kill(id, libc::SIGKILL);
                libc::waitpid(id, &mut status, 0);
            }
        }
        status
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

/// All that the worker does. It answers only when it succeeds, and otherwise ends.
fn work(comgr: &OsStr, socket: &UnixStream) -> Result<(), Box<dyn std::error::Error>> {
    // LLVM frees nearly all its memory after each kernel. If that went back to Linux, the next would fault it in again.
    // SAFETY: this process has one thread.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT_BYTES);
        libc::mallopt(libc::M_MMAP_THRESHOLD, KEPT_BYTES / 2);
    }
    let mut opened = None;
    while let Ok(Request { job, input, folder, .. }) = Request::receive(socket) {
        // SAFETY: comgr's threads, if it has any, are idle between its calls.
        unsafe { env::set_var("TMPDIR", folder.unwrap_or_default()) };
        let comgr = match &opened {
            Some(comgr) => comgr,
            None => opened.insert(std::mem::ManuallyDrop::new(Comgr::open(comgr)?)),
        };
        Answer { ending: Ending::Compiled, bytes: comgr.compile(&job, &input)? }.send(socket)?;
        comgr.release_all()?;
    }
    Ok(())
}

/// Ends this process.
pub fn finish(outcome: Result<(), impl std::fmt::Display>) -> ! {
    let outcome = outcome.inspect_err(|cause| eprintln!("{cause}"));
    // SAFETY: nothing is left to flush, and LLVM's destructors would only take time.
    unsafe { libc::_exit(outcome.is_err().into()) }
}
