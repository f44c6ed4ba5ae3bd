//! Shares the compiler's processes among a program's threads. Only so many compile at once, and no two the same thing.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak};

use crate::error::Error;
use crate::process::Process;

type Outcome = Result<Arc<[u8]>, Error>;

pub struct Pool {
    limit: usize,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Process>,
    /// By their keys.
    running: HashMap<String, Arc<OnceLock<Outcome>>>,
    /// Code is found here for as long as anything holds it, also where there is no cache.
    finished: HashMap<String, Weak<[u8]>>,
    /// The threads that wait for a turn.
    waiting: usize,
}

pub enum Claim<'a> {
    /// Another compile of the same thing has ended so.
    Known(Outcome),
    Granted(Turn<'a>),
    WouldWait,
}

/// The right to compile one thing. Dropping it tells those who wait.
pub struct Turn<'a> {
    pool: &'a Pool,
    key: String,
    /// One that an earlier turn has left, and at the end one for a later turn.
    pub process: Option<Process>,
    pub outcome: Option<Outcome>,
}

impl Pool {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), state: Mutex::default(), changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A thread that has a turn already must not wait, since others may be waiting for that one.
    pub fn claim(&self, key: &str, may_wait: bool) -> Claim<'_> {
        let mut state = self.lock();
        // A thread with many things to compile must not keep one with a single kernel waiting until the end.
        let mut must_yield = state.waiting > 0;
        loop {
            if let Some(code) = state.finished.get(key).and_then(Weak::upgrade) {
                return Claim::Known(Ok(code));
            }
            if let Some(outcome) = state.running.get(key).cloned() {
                drop(state);
                return if may_wait { Claim::Known(outcome.wait().clone()) } else { Claim::WouldWait };
            }
            if state.running.len() < self.limit && !must_yield {
                state.running.insert(key.into(), Arc::default());
                return Claim::Granted(Turn {
                    pool: self,
                    key: key.into(),
                    process: state.idle.pop(),
                    outcome: None,
                });
            }
            if !may_wait {
                return Claim::WouldWait;
            }
            state.waiting += 1;
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
            must_yield = false;
            // A thread that has yielded to this one may find room too.
            if state.running.len() < self.limit {
                self.changed.notify_all();
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let outcome = self.outcome.take().unwrap_or(Err(Error::CutShort { log: String::new() }));
        let mut state = self.pool.lock();
        if let Ok(code) = &outcome {
            state.finished.retain(|_, code| code.strong_count() > 0);
            state.finished.insert(self.key.clone(), Arc::downgrade(code));
        }
        if let Some(awaited) = state.running.remove(&self.key) {
            awaited.get_or_init(|| outcome);
        }
        state.idle.extend(self.process.take());
        self.pool.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::thread;

    use super::*;

    fn granted<'a>(pool: &'a Pool, key: &str) -> Turn<'a> {
        let Claim::Granted(turn) = pool.claim(key, false) else { panic!("no turn for {key}") };
        turn
    }

    #[test]
    fn many_threads_compile_each_thing_once_and_within_the_bound() {
        let (pool, [compiles, at_once]) = (Pool::new(3), [0, 0].map(AtomicUsize::new));
        let get = |number: u8| match pool.claim(&number.to_string(), true) {
            Claim::Known(outcome) => outcome.unwrap(),
            Claim::Granted(mut turn) => {
                assert!(at_once.fetch_add(1, SeqCst) < 3);
                thread::yield_now();
                compiles.fetch_add(1, SeqCst);
                at_once.fetch_sub(1, SeqCst);
                turn.outcome.insert(Ok([number].into())).clone().unwrap()
            }
            Claim::WouldWait => unreachable!(),
        };
        let get_all =
            |first: u8| Vec::from_iter((0..40).map(|step| (first + step) % 40).map(|n| (n, get(n))));
        let codes = thread::scope(|scope| {
            [0, 0, 0, 5, 5, 10, 20, 30]
                .map(|first| scope.spawn(move || get_all(first)))
                .map(|all| all.join().unwrap())
        });
        assert!(codes.iter().flatten().all(|(number, code)| **code == [*number]));
        assert_eq!(compiles.into_inner(), 40);
    }

    #[test]
    fn a_failure_reaches_those_who_waited_and_a_later_claim_tries_again() {
        let pool = Pool::new(1);
        let mut turn = granted(&pool, "a");
        assert!(["a", "b"].iter().all(|key| matches!(pool.claim(key, false), Claim::WouldWait)));
        thread::scope(|scope| {
            let waiter =
                scope.spawn(|| matches!(pool.claim("a", true), Claim::Known(Err(Error::Failed { .. }))));
            while Arc::strong_count(&pool.lock().running["a"]) == 1 {
                thread::yield_now();
            }
            turn.outcome = Some(Err(Error::Failed { log: String::new() }));
            drop(turn);
            assert!(waiter.join().unwrap());
        });
        granted(&pool, "a");
    }
}
