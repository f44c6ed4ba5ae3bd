//! Sends held launches that the program has left waiting: it may be polling host memory for their results.
//!
//! Each stream has its own thread, because the driver can block a sender for as long as that stream's work takes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, Thread};
use std::time::Duration;

use crate::hip::{Unsent, host_nanoseconds};

/// How long a launch may be held, in nanoseconds. The thread's wake and the driver have the rest of a millisecond.
const LONGEST_HOLD: u64 = 500_000;
const RETRY: Duration = Duration::from_micros(50);
/// What stands for the deadline while nothing is held, and for good.
const NEVER: u64 = 0;
const ENDED: u64 = u64::MAX;

/// The default one has no thread.
#[derive(Default)]
pub struct Timer {
    deadline: Arc<AtomicU64>,
    thread: Option<Thread>,
    unsent: Option<Unsent>,
}

impl Timer {
    /// `send` sends what is held, if it can do so without waiting for another thread.
    pub fn start(send: impl Fn() + Send + 'static) -> Option<Self> {
        let deadline = Arc::new(AtomicU64::new(NEVER));
        let shared = deadline.clone();
        let thread =
            thread::Builder::new().name("urhip-batch".into()).spawn(move || watch(&shared, send)).ok()?;
        Some(Self { deadline, thread: Some(thread.thread().clone()), unsent: None })
    }

    pub fn set(&mut self) {
        if let Some(thread) = &self.thread {
            self.unsent = Some(Unsent::new());
            self.deadline.store(host_nanoseconds() + LONGEST_HOLD, SeqCst);
            thread.unpark();
        }
    }

    pub fn clear(&mut self) {
        self.deadline.store(NEVER, SeqCst);
        self.unsent = None;
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.deadline.store(ENDED, SeqCst);
        self.thread.iter().for_each(Thread::unpark);
    }
}

fn watch(deadline: &AtomicU64, send: impl Fn()) {
    loop {
        match (deadline.load(SeqCst), host_nanoseconds()) {
            (ENDED, _) => return,
            (NEVER, _) => thread::park(),
            (due, now) if now < due => thread::sleep(Duration::from_nanos(due - now)),
            (due, _) => {
                // A fork must not find the stream locked by this thread, which the child will lack.
                let sending = Unsent::new();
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
