//! Threads that help with dispatches, and sleep otherwise.
//!
//! A scoped pool such as rayon's waits for every task that it was given to start. That would deadlock when
//! all its threads run a kernel that waits for this one, so here help is an offer that can be withdrawn.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, Once, PoisonError};

type Work<'a> = &'a (dyn Fn() + Sync);

/// Requests that helpers have not taken yet, one entry for each helper wanted.
static REQUESTS: Mutex<Vec<Arc<Request>>> = Mutex::new(Vec::new());
static REQUESTED: Condvar = Condvar::new();

struct Request {
    /// Valid only while the [`Offer`] lives.
    work: Work<'static>,
    helpers: Mutex<Helpers>,
    left: Condvar,
}

#[derive(Default)]
struct Helpers {
    working: usize,
    panic: Option<Box<dyn Any + Send>>,
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How many threads can work on a dispatch, with the caller's.
pub fn threads() -> usize {
    static THREADS: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *THREADS
}

/// Runs `own_part`, giving it a function that asks idle threads to run `work`. Returns when they all have left.
pub fn share(work: Work<'_>, own_part: impl FnOnce(&mut dyn FnMut())) {
    let mut offer = None;
    own_part(&mut || {
        // SAFETY: `offer` is dropped before this function returns or unwinds, and its drop waits for every
        // helper that has taken the work.
        let work = unsafe { std::mem::transmute::<Work<'_>, Work<'static>>(work) };
        offer.get_or_insert_with(|| Offer::new(work));
    });
}

struct Offer(Arc<Request>);

impl Offer {
    fn new(work: Work<'static>) -> Self {
        static START: Once = Once::new();
        START.call_once(|| {
            for _ in 1..threads() {
                // Dispatches still finish with fewer helpers.
                let _ = std::thread::Builder::new().name("urhip-waves".into()).spawn(help);
            }
        });
        let request = Arc::new(Request { work, helpers: Mutex::default(), left: Condvar::new() });
        lock(&REQUESTS).extend(std::iter::repeat_n(&request, threads() - 1).cloned());
        REQUESTED.notify_all();
        Self(request)
    }
}

impl Drop for Offer {
    fn drop(&mut self) {
        let request = &self.0;
        lock(&REQUESTS).retain(|other| !Arc::ptr_eq(other, request));
        let helpers = request.left.wait_while(lock(&request.helpers), |helpers| helpers.working > 0);
        let panic = helpers.unwrap_or_else(PoisonError::into_inner).panic.take();
        if let Some(panic) = panic.filter(|_| !std::thread::panicking()) {
            resume_unwind(panic);
        }
    }
}

fn help() {
    loop {
        let requests = REQUESTED.wait_while(lock(&REQUESTS), |requests| requests.is_empty());
        let mut requests = requests.unwrap_or_else(PoisonError::into_inner);
        let request = requests.remove(0);
        // Counted before `REQUESTS` is unlocked, so that a withdrawal sees this helper.
        lock(&request.helpers).working += 1;
        drop(requests);

        let outcome = catch_unwind(AssertUnwindSafe(request.work));
        let mut helpers = lock(&request.helpers);
        helpers.working -= 1;
        helpers.panic = helpers.panic.take().or(outcome.err());
        request.left.notify_one();
    }
}
