//! One of the compiler's processes. `process.rs` starts it, and sends it one request at a time.
//!
//! comgr runs in a child of this process, the worker, and keeps its files in a temporary folder. This process only
//! watches. However a compile ends, and also if the program dies first, it removes the folder.
//!
//! It also locks and writes the cache's entry. So a program that is stopped, as by a debugger, holds up no other.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{mem, ptr};

use tempfile::TempDir;

use crate::cache::{Cache, EntryLock};
use crate::message::{self, Answer, Ending, Request};
use crate::worker::{ENDING_SIGNALS, Worker, finish};

/// After so long with no request, the process ends and gives its memory back.
const IDLE_LIMIT: Duration = Duration::from_secs(10);
/// How often it looks whether the program is still there. The socket tells at once, unless a child of the program has it too.
const PATROL: Duration = Duration::from_millis(200);

static IS_SIGNALLED: AtomicBool = AtomicBool::new(false);

/// All that the compiler's process does. `arguments` are those after the [`Executable`](crate::Executable)'s own.
pub fn serve(arguments: &[OsString]) -> ! {
    finish(Server::start(arguments).and_then(Server::run))
}

struct Server<'a> {
    comgr: &'a OsStr,
    program: i32,
    socket: UnixStream,
    time_limit: Duration,
    worker: Option<Worker>,
}

/// The program has gone or wants no answer, or this process was asked to end.
struct Abandoned;

impl<'a> Server<'a> {
    fn start(arguments: &'a [OsString]) -> io::Result<Self> {
        let misuse = || io::Error::other("this is urhip's adapter, a library that oneAPI loads");
        let [comgr, program, seconds] = arguments else { return Err(misuse()) };
        let number = |text: &OsStr| text.to_str().and_then(|text| text.parse().ok()).ok_or_else(misuse);
        let (program, time_limit) = (number(program)? as i32, Duration::from_secs(number(seconds)?));
        close_inherited_descriptors();
        let mut socket = UnixStream::from(io::stdout().as_fd().try_clone_to_owned()?);
        socket.set_read_timeout(Some(time_limit.max(IDLE_LIMIT)))?;
        socket.set_write_timeout(Some(time_limit.max(IDLE_LIMIT)))?;
        extern "C" fn note_signal(_: i32) {
            IS_SIGNALLED.store(true, Ordering::Relaxed);
        }
        // SAFETY: these change only this process, which has one thread.
        unsafe {
            libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            // The program may have ignored or blocked any of these.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            for signal in ENDING_SIGNALS {
                libc::signal(signal, note_signal as extern "C" fn(i32) as libc::sighandler_t);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &mem::zeroed(), ptr::null_mut());
            // A program that waits for all its children must not wait for us.
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(Self { comgr, program, socket, time_limit, worker: None }),
                _ => finish(socket.write_all(&[0])),
            }
        }
    }

    fn run(mut self) -> io::Result<()> {
        while let Ok(true) = self.wait_for(Some(self.socket.as_fd()), IDLE_LIMIT) {
            let Ok(answer) = self.answer(Request::receive(&self.socket)?) else { break };
            answer.send(&self.socket)?;
        }
        Ok(())
    }

    /// Whether `awaited` has a message within the time.
    fn wait_for(&self, awaited: Option<BorrowedFd>, time: Duration) -> Result<bool, Abandoned> {
        // A program sends nothing while it waits for an answer, so its socket is then ready only once it is closed.
        let (began, sockets) =
            (Instant::now(), Vec::from_iter(awaited.into_iter().chain([self.socket.as_fd()])));
        while let Some(left) = time.checked_sub(began.elapsed()).filter(|left| left.as_millis() > 0) {
            match message::first_ready(&sockets, left.min(PATROL)) {
                Ok(Some(0)) if awaited.is_some() => return Ok(true),
                Ok(Some(_)) => return Err(Abandoned),
                _ if IS_SIGNALLED.load(Ordering::Relaxed) || has_ended(self.program) => {
                    return Err(Abandoned);
                }
                _ => {}
            }
        }
        Ok(false)
    }

    fn answer(&mut self, mut request: Request) -> Result<Answer, Abandoned> {
        let Some(cache) = request.cache.take() else { return self.compile(request) };
        let (key, _lock) = (request.key.clone(), self.lock(&cache, &request.key)?);
        if let Some(bytes) = cache.read(&key) {
            return Ok(Answer { ending: Ending::Found, bytes });
        }
        let answer = self.compile(request)?;
        if answer.ending == Ending::Compiled {
            cache.write(&key, &answer.bytes);
        }
        Ok(answer)
    }

    /// Waits while another program compiles the same thing. Where that cannot be told, or takes too long, both do.
    fn lock(&self, cache: &Cache, key: &str) -> Result<Option<EntryLock>, Abandoned> {
        let (began, Ok(lock)) = (Instant::now(), cache.entry_lock(key)) else { return Ok(None) };
        while with_interruptions(|| lock.lock()).is_err_and(|cause| cause.kind() == ErrorKind::Interrupted)
            && began.elapsed() < self.time_limit
        {
            // This only looks whether the answer is still wanted.
            self.wait_for(None, Duration::from_millis(2))?;
        }
        Ok(Some(lock))
    }

    fn compile(&mut self, mut request: Request) -> Result<Answer, Abandoned> {
        let folder = request
            .folder
            .take()
            .ok_or_else(|| io::Error::other("no temporary folder can be written and has room"));
        let folder = match folder.and_then(|place| TempDir::with_prefix_in("urhip-", place)) {
            Ok(folder) => folder,
            Err(cause) => return Ok(cut_short(cause)),
        };
        request.folder = Some(folder.path().into());
        // What earlier kernels have left in LLVM must not fail this one.
        if let Some(used) = self.worker.take() {
            let answer = self.compile_with(used, &request)?;
            if matches!(answer.ending, Ending::Compiled | Ending::TimedOut) {
                return Ok(answer);
            }
        }
        match Worker::start(self.comgr, self.socket.as_raw_fd()) {
            Ok(new) => self.compile_with(new, &request),
            Err(cause) => Ok(cut_short(cause)),
        }
    }

    /// The worker is kept only if it succeeds.
    fn compile_with(&mut self, mut worker: Worker, request: &Request) -> Result<Answer, Abandoned> {
        if worker.send(request).is_ok() && !self.wait_for(Some(worker.socket.as_fd()), self.time_limit)? {
            return Ok(Answer { ending: Ending::TimedOut, ..worker.end() });
        }
        let Ok(answer) = Answer::receive(&worker.socket) else { return Ok(worker.end()) };
        self.worker = Some(worker).filter(|worker| !worker.is_spent());
        Ok(answer)
    }
}

/// Makes a call that waits return within [`PATROL`].
fn with_interruptions<T>(call: impl FnOnce() -> T) -> T {
    extern "C" fn interrupt(_: i32) {}
    let every = |time: Duration| {
        let time = libc::timeval { tv_sec: 0, tv_usec: time.subsec_micros().into() };
        // SAFETY: these change only this process, and the structs are plain data.
        unsafe {
            let sa_sigaction = interrupt as extern "C" fn(i32) as libc::sighandler_t;
            libc::sigaction(
                libc::SIGALRM,
                &libc::sigaction { sa_sigaction, ..mem::zeroed() },
                ptr::null_mut(),
            );
            libc::setitimer(
                libc::ITIMER_REAL,
                &libc::itimerval { it_interval: time, it_value: time },
                ptr::null_mut(),
            );
        }
    };
    every(PATROL);
    let outcome = call();
    every(Duration::ZERO);
    outcome
}

fn cut_short(cause: io::Error) -> Answer {
    Answer { ending: Ending::CutShort, bytes: cause.to_string().into() }
}

fn has_ended(process: i32) -> bool {
    // SAFETY: no signal is sent.
    unsafe { libc::kill(process, 0) == -1 && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH) }
}

/// Someone may be waiting for the program to close a pipe, or to unlock a file.
fn close_inherited_descriptors() {
    // SAFETY: nothing in this process owns a descriptor yet.
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) } == 0 {
        return;
    }
    // Linux has that call from 5.9.
    let entries = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > 2) {
        // SAFETY: as above.
        unsafe { libc::close(descriptor) };
    }
}
