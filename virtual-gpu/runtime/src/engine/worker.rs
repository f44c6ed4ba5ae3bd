//! Starts the engines' threads.

use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;

use crate::fault;
use crate::schedule::Engine;
use crate::status::{Result, Status};
use crate::system::System;

/// As for a C thread, since the program's host functions run on one of ours.
const STACK_BYTES: usize = 8 << 20;

/// A thread inherits the float modes of its creator, and icpx by default makes a program flush denormals. The
/// interpreter computes with the host's floats, and needs IEEE's defaults. Its own threads inherit them from here.
fn reset_float_modes() {
    const DEFAULT_MXCSR: u32 = 0x1f80;
    // SAFETY: these are the modes that compiled code assumes.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &DEFAULT_MXCSR, options(nostack, readonly)) };
}

/// Starts a thread. A panic in it ends the program, which would otherwise wait for it for ever.
pub fn spawn(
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

pub type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs in turn on a thread that starts with the first of them.
pub struct Worker(OnceLock<Result<Sender<Job>>>);

impl Worker {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    pub fn jobs(&self, system: &'static System, engine: Engine) -> Result<Sender<Job>> {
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
