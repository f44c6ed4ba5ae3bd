//! Knows when the driver can no longer be called: while the process exits, and in a forked child.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{io, mem, panic, ptr, thread};

use crate::error::{Result, error};

const LIVE: u8 = 0;
const EXITING: u8 = 1;
const FORKED: u8 = 2;

static STATE: AtomicU8 = AtomicU8::new(LIVE);
static EXIT_HOOK: OnceLock<fn()> = OnceLock::new();
static EXITING_THREAD: AtomicUsize = AtomicUsize::new(0);

static CALLS_IN_PROGRESS: AtomicUsize = AtomicUsize::new(0);

/// A call to the driver that one of our threads has yet to finish. An exit or a fork waits for it.
pub struct DriverCallInProgress(());

impl DriverCallInProgress {
    pub fn new() -> Self {
        CALLS_IN_PROGRESS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for DriverCallInProgress {
    fn drop(&mut self) {
        CALLS_IN_PROGRESS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// The wait has a bound, because the driver may be blocking the sender, and other threads may go on launching.
extern "C" fn wait_for_calls() {
    let began = Instant::now();
    while is_live()
        && CALLS_IN_PROGRESS.load(Ordering::SeqCst) > 0
        && began.elapsed() < Duration::from_secs(2)
    {
        thread::sleep(Duration::from_micros(50));
    }
}

/// HIP tears itself down in a static destructor. A handler registered after it started runs before that.
pub fn watch() {
    extern "C" fn exiting() {
        wait_for_calls();
        if let Some(hook) = EXIT_HOOK.get().filter(|_| is_live()) {
            let _ = panic::catch_unwind(hook);
        }
        EXITING_THREAD.store(this_thread(), Ordering::Relaxed);
        STATE.store(EXITING, Ordering::Release);
    }
    extern "C" fn forked() {
        STATE.store(FORKED, Ordering::Relaxed);
    }
    // SAFETY: the handlers stay mapped, since the library is linked never to unload.
    unsafe {
        libc::atexit(exiting);
        libc::pthread_atfork(Some(wait_for_calls), None, Some(forked));
    }
}

/// Runs `hook` at exit, while the driver still works.
pub fn at_exit(hook: fn()) {
    EXIT_HOOK.get_or_init(|| hook);
}

pub fn is_live() -> bool {
    STATE.load(Ordering::Relaxed) == LIVE
}

/// The host's clock for profiling: the one that C++ calls `steady_clock`.
pub fn host_nanoseconds() -> u64 {
    read_clock(libc::CLOCK_MONOTONIC)
}

/// How long this thread has been running on a core.
pub fn thread_processor_time() -> Duration {
    Duration::from_nanos(read_clock(libc::CLOCK_THREAD_CPUTIME_ID))
}

fn read_clock(clock: libc::clockid_t) -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one struct.
    unsafe { libc::clock_gettime(clock, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// Makes a write to a pipe whose reader has gone fail, where it would otherwise end the application.
pub fn without_sigpipe(write: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    // SAFETY: the calls touch only the sets that they are given, and this thread's mask, which is put back.
    unsafe {
        let (mut sigpipe, mut before) = mem::zeroed::<(libc::sigset_t, libc::sigset_t)>();
        libc::sigaddset(&mut sigpipe, libc::SIGPIPE);
        libc::pthread_sigmask(libc::SIG_BLOCK, &sigpipe, &mut before);
        let outcome = write();
        if outcome.is_err() {
            libc::sigtimedwait(&sigpipe, ptr::null_mut(), &mem::zeroed());
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        outcome
    }
}

/// A number that no other living thread has, and that is not 0.
pub fn this_thread() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::pthread_self() as usize }
}

/// What stands for a driver call that can no longer be made.
///
/// Static SYCL objects release their queues and memory after the driver has gone. That is no fault of theirs, so
/// the exiting thread's calls do nothing and succeed. Any other thread would go on to compute with results that
/// never came: it is held until the process ends, and fails only if the exit turns out to be waiting for it.
#[cold]
pub fn instead_of(call: &str) -> Result {
    if STATE.load(Ordering::Acquire) == FORKED {
        return Err(error!(
            UR_RESULT_ERROR_UNINITIALIZED,
            "{call}: a forked child cannot use its parent's GPU"
        ));
    }
    if EXITING_THREAD.load(Ordering::Relaxed) == this_thread() {
        return Ok(());
    }
    static HELD_UNTIL: OnceLock<Instant> = OnceLock::new();
    let until = *HELD_UNTIL.get_or_init(|| Instant::now() + Duration::from_secs(2));
    thread::sleep(until.saturating_duration_since(Instant::now()));
    Err(error!(UR_RESULT_ERROR_UNINITIALIZED, "{call}: the process is exiting"))
}
