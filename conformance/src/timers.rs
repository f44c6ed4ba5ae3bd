//! Stopping the threads that send overdue launches, so that what is pending does not depend on timing.

use std::fs;
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::AsRawFd;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicUsize};

use crate::{eventually, let_others_run};

static PIPE: AtomicI32 = AtomicI32::new(-1);
static STOPPED: AtomicUsize = AtomicUsize::new(0);

/// The adapter's timer threads sleep in a signal handler until this is dropped.
pub struct StoppedTimers {
    writer: Option<PipeWriter>,
    _reader: PipeReader,
}

extern "C" fn sleep_until_closed(_: i32) {
    STOPPED.fetch_add(1, SeqCst);
    // SAFETY: the call is safe in a handler, and has room for the byte that never comes.
    unsafe { libc::read(PIPE.load(SeqCst), [0_u8].as_mut_ptr().cast(), 1) };
    STOPPED.fetch_sub(1, SeqCst);
}

impl StoppedTimers {
    /// Nothing may be pending, so that no timer has a lock.
    pub fn new() -> Self {
        let (_reader, writer) = io::pipe().expect("a pipe");
        PIPE.store(_reader.as_raw_fd(), SeqCst);
        let_others_run(|| true);
        let timers =
            Vec::from_iter(fs::read_dir("/proc/self/task").expect("the threads").filter_map(|task| {
                let folder = task.ok()?.path();
                let is_timer = fs::read_to_string(folder.join("comm")).ok()?.trim() == "urhip-batch";
                folder.file_name()?.to_str()?.parse::<i32>().ok().filter(|_| is_timer)
            }));
        assert!(!timers.is_empty(), "nothing has been batched");
        // SAFETY: the handler only sleeps, and the threads are this process's.
        unsafe {
            libc::signal(libc::SIGUSR1, sleep_until_closed as *const () as usize);
            timers
                .iter()
                .for_each(|timer| _ = libc::syscall(libc::SYS_tgkill, libc::getpid(), *timer, libc::SIGUSR1));
        }
        assert!(eventually(|| STOPPED.load(SeqCst) == timers.len()));
        Self { writer: Some(writer), _reader }
    }
}

impl Default for StoppedTimers {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for StoppedTimers {
    fn drop(&mut self) {
        self.writer = None;
        assert!(eventually(|| STOPPED.load(SeqCst) == 0));
    }
}
