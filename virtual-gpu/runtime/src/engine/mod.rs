//! The threads that stand for hardware: one for each queue and copy engine, and one for signal handlers.

mod copy;
mod packet;
mod processor;
mod queue;
mod schedule;

use std::panic::AssertUnwindSafe;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Once, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

pub use self::copy::{CopyEngine, Rectangle, Transfer};
pub use self::queue::{MAX_QUEUE_SIZE, MIN_QUEUE_SIZE, QueueHeader, Queues};
use self::schedule::Engine;
pub use self::schedule::Schedule;
use crate::fault;
use crate::signal::SignalWait;
use crate::status::{Result, Status};
use crate::system::System;

/// As for a C thread, since the program's host functions run on one of ours.
const STACK_BYTES: usize = 8 << 20;
/// A host function of the program's may never return.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

/// A thread inherits the float modes of its creator, and icpx by default makes a program flush denormals. The
/// interpreter computes with the host's floats, and needs IEEE's defaults. Its own threads inherit them from here.
fn reset_float_modes() {
    const DEFAULT_MXCSR: u32 = 0x1f80;
    // SAFETY: these are the modes that compiled code assumes.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &DEFAULT_MXCSR, options(nostack, readonly)) };
}

/// Starts a thread. A panic in it ends the program, which would otherwise wait for it for ever.
fn spawn(
    system: &'static System,
    engine: Engine,
    body: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>> {
    let thread = std::thread::Builder::new().name(engine.to_string()).stack_size(STACK_BYTES);
    let guarded = move || {
        reset_float_modes();
        if std::panic::catch_unwind(AssertUnwindSafe(body)).is_err() {
            fault::stop(system, &format!("internal error in the thread {engine}"));
        }
    };
    thread.spawn(guarded).map_err(|_| Status::OUT_OF_RESOURCES)
}

type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs in turn on a thread that starts with the first of them.
#[derive(Default)]
pub struct Worker(OnceLock<Result<Sender<Job>>>);

impl Worker {
    fn jobs(&self, system: &'static System, engine: Engine) -> Result<Sender<Job>> {
        let start = || {
            let (sender, jobs) = channel::<Job>();
            spawn(system, engine, move || {
                for (step, job) in (0..).zip(jobs) {
                    system.schedule.hold(engine, step);
                    let _busy = system.schedule.busy();
                    job();
                }
            })?;
            Ok(sender)
        };
        self.0.get_or_init(start).clone()
    }
}

/// HIP's waits return while its handlers are still tidying up, and at exit it frees what those use without waiting.
extern "C" fn finish_handlers() {
    let Some(system) = System::of_this_process() else { return };
    let (pending, finished) = channel::<()>();
    if let Ok(jobs) = system.handlers.jobs(system, Engine::Handlers) {
        _ = jobs.send(Box::new(move || drop(pending)));
        _ = finished.recv_timeout(EXIT_TIMEOUT);
    }
}

/// Calls `handler` on the handlers' thread once `goal` is met, and again each time that it returns `true`.
pub fn add_handler(
    system: &'static System,
    goal: SignalWait,
    handler: impl Fn(i64) -> bool + Send + 'static,
) -> Result {
    static WATCH_EXIT: Once = Once::new();
    // SAFETY: the function stays mapped. It is registered after HIP's static destructors, so it runs before them.
    WATCH_EXIT.call_once(|| _ = unsafe { libc::atexit(finish_handlers) });
    let jobs = system.handlers.jobs(system, Engine::Handlers)?;
    system.signals.when(goal, move |value| {
        _ = jobs.send(Box::new(move || {
            // After the last `hsa_shut_down`, the handler's owner is gone.
            if system.is_open() && handler(value) {
                _ = add_handler(system, goal, handler);
            }
        }));
    });
    Ok(())
}
