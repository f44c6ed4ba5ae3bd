//! The thread that calls HIP's signal handlers, one at a time as ROCr does.

use std::sync::Once;
use std::sync::mpsc::channel;
use std::time::Duration;

use super::worker::Worker;
use crate::schedule::Engine;
use crate::signal::SignalWait;
use crate::status::Result;
use crate::system::System;

/// A host function of the program's may never return.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

static HANDLERS: Worker = Worker::new();

/// HIP's waits return while its handlers are still tidying up, and at exit it frees what those use without waiting.
extern "C" fn finish_handlers() {
    let Some(system) = System::of_this_process() else { return };
    let (pending, finished) = channel::<()>();
    if let Ok(jobs) = HANDLERS.jobs(system, Engine::Handlers) {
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
    let jobs = HANDLERS.jobs(system, Engine::Handlers)?;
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
