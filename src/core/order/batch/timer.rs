//! Sends pending launches that the program has left waiting: it may be polling host memory for their results.
//!
//! Each batch has its own thread, because the driver can block a sender for as long as a stream's work takes.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::hip::{DriverCallInProgress, host_nanoseconds};

/// How long a launch may be pending, in nanoseconds. The thread's wake and the driver have the rest of a millisecond.
pub const PATIENCE: u64 = 500_000;
/// After a send has failed, the time until the next doubles up to this.
const LONGEST_BACKOFF: u64 = 250_000_000;
const RETRY: Duration = Duration::from_micros(50);
/// What stands for the deadline while nothing is pending, and for good.
const NEVER: u64 = 0;
const ENDED: u64 = u64::MAX;

#[derive(Default)]
struct Shared {
    deadline: AtomicU64,
    /// It has been set since the thread last found nothing pending.
    was_set: AtomicBool,
}

pub struct Timer {
    shared: Arc<Shared>,
    thread: Thread,
    backoff: u64,
    /// Makes an exit or a fork wait for the send.
    due_call: Option<DriverCallInProgress>,
}

impl Timer {
    /// `send` sends what is pending, if it can do so without waiting for another thread.
    pub fn start(send: impl Fn() + Send + 'static) -> Option<Self> {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let thread =
            thread::Builder::new().name("urhip-batch".into()).spawn(move || watch(&theirs, send)).ok()?;
        Some(Self { shared, thread: thread.thread().clone(), backoff: PATIENCE, due_call: None })
    }

    pub fn set(&mut self) {
        self.due_call.get_or_insert_with(DriverCallInProgress::new);
        self.backoff = PATIENCE;
        self.shared.deadline.store(host_nanoseconds() + PATIENCE, SeqCst);
        self.shared.was_set.store(true, SeqCst);
        self.thread.unpark();
    }

    /// Sets it again after a send that failed. An exit does not wait for that one.
    pub fn back_off(&mut self) {
        (self.backoff, self.due_call) = (LONGEST_BACKOFF.min(2 * self.backoff), None);
        self.shared.deadline.store(host_nanoseconds() + self.backoff, SeqCst);
    }

    pub fn clear(&mut self) {
        self.shared.deadline.store(NEVER, SeqCst);
        self.due_call = None;
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.shared.deadline.store(ENDED, SeqCst);
        self.thread.unpark();
    }
}

fn watch(Shared { deadline, was_set }: &Shared, send: impl Fn()) {
    loop {
        match (deadline.load(SeqCst), host_nanoseconds()) {
            (ENDED, _) => return,
            // Waking a parked thread would cost each of a program's short steps a system call.
            (NEVER, _) if was_set.swap(false, SeqCst) => thread::sleep(Duration::from_nanos(PATIENCE)),
            (NEVER, _) => thread::park(),
            (due, now) if now + PATIENCE < due => thread::park_timeout(Duration::from_nanos(due - now)),
            (due, now) if now < due => thread::sleep(Duration::from_nanos(due - now)),
            (due, _) => {
                // A fork must not find the batch locked by this thread, which the child will lack.
                let sending = DriverCallInProgress::new();
                if deadline.load(SeqCst) == due {
                    send();
                }
                drop(sending);
                if deadline.load(SeqCst) == due {
                    thread::sleep(RETRY);
                }
            }
        }
    }
}
