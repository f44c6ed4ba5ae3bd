//! HSA signals, and the ways to wait for one.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicI64, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::agent::Pool;
use crate::clock::timestamp;
use crate::memory::{Kind, Memory};
use crate::status::{Result, Status, require};

/// How often a waiter looks at a value that may change without our knowing.
const POLL: Duration = Duration::from_micros(200);
/// How long a waiter stays awake, since the answer often comes sooner than a sleeper could be woken.
const SPIN: Duration = Duration::from_micros(50);
const SIGNALS_PER_SLAB: usize = 1024;

const KIND_INVALID: i64 = 0;
const KIND_USER: i64 = 1;

/// AMD's `amd_signal_t`, which HIP and kernels read.
#[repr(C, align(64))]
pub struct Signal {
    kind: AtomicI64,
    value: AtomicI64,
    /// If this is set, a kernel that changes the value writes there and sends an interrupt.
    event_mailbox: AtomicU64,
    event_id: AtomicU64,
    pub start: AtomicU64,
    pub end: AtomicU64,
    /// Ours, in place of the queue pointer: where `event_mailbox` points.
    mailbox: AtomicU64,
    /// Ours, in reserved space: not zero once the value's address has been given out.
    exposed: AtomicU32,
}

impl Signal {
    pub fn handle(&self) -> u64 {
        std::ptr::from_ref(self) as u64
    }

    pub fn load(&self) -> i64 {
        self.value.load(SeqCst)
    }

    /// Changes the value and wakes nobody.
    pub fn store_silently(&self, value: i64) {
        self.value.store(value, SeqCst);
    }

    /// The value's address, for plain stores. Waiters poll from now on.
    pub fn expose(&self) -> *mut i64 {
        self.exposed.store(1, SeqCst);
        self.value.as_ptr()
    }
}

#[derive(Clone, Copy)]
enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtLeast,
}

/// A test of a signal's value.
#[derive(Clone, Copy)]
pub struct Condition {
    comparison: Comparison,
    value: i64,
    mask: i64,
}

impl Condition {
    pub const ZERO: Self = Self { comparison: Comparison::Equal, value: 0, mask: -1 };

    /// From an `hsa_signal_condition_t`.
    pub fn new(comparison: u32, value: i64) -> Result<Self> {
        use Comparison::*;
        let comparison = [Equal, NotEqual, Less, AtLeast].into_iter().nth(comparison as usize);
        Ok(Self { comparison: comparison.ok_or(Status::INVALID_ARGUMENT)?, value, mask: -1 })
    }

    pub fn other_than(value: i64) -> Self {
        Self { comparison: Comparison::NotEqual, value, mask: -1 }
    }

    pub fn masked(self, mask: i64) -> Self {
        Self { mask, ..self }
    }

    pub fn holds(self, value: i64) -> bool {
        let value = value & self.mask;
        match self.comparison {
            Comparison::Equal => value == self.value,
            Comparison::NotEqual => value != self.value,
            Comparison::Less => value < self.value,
            Comparison::AtLeast => value >= self.value,
        }
    }
}

/// A signal and what it is waited for.
pub type SignalWait = (&'static Signal, Condition);

struct Watcher {
    id: u64,
    goal: SignalWait,
    /// Runs on the thread that met the goal, so it only passes the news on.
    action: Box<dyn FnOnce(i64) + Send>,
}

#[derive(Default)]
pub struct Signals {
    free: Mutex<VecDeque<&'static Signal>>,
    /// By signal handle, oldest first.
    watchers: Mutex<HashMap<u64, Vec<Watcher>>>,
    last_id: AtomicU64,
}

impl Signals {
    pub fn create(&self, memory: &Memory, value: i64) -> Result<&'static Signal> {
        let mut free = self.free.lock();
        let signal = loop {
            match free.pop_front() {
                // A handler outlives its signal's handle, and must not see the next owner's values.
                Some(signal) if self.watchers.lock().contains_key(&signal.handle()) => {}
                Some(signal) => break signal,
                None => {
                    let size = size_of::<[Signal; SIGNALS_PER_SLAB]>() as u64;
                    let slab = memory.allocate(Pool::HOST, size, Kind::Runtime)?.start as *const Signal;
                    // SAFETY: the slab is aligned and never freed, and any bits make a `Signal`.
                    free.extend(unsafe { std::slice::from_raw_parts(slab, SIGNALS_PER_SLAB) });
                }
            }
        };
        for field in [&signal.start, &signal.end, &signal.event_id] {
            field.store(0, Relaxed);
        }
        signal.exposed.store(0, Relaxed);
        signal.event_mailbox.store(signal.mailbox.as_ptr() as u64, Relaxed);
        signal.value.store(value, Relaxed);
        signal.kind.store(KIND_USER, SeqCst);
        Ok(signal)
    }

    pub fn destroy(&self, signal: &'static Signal) -> Result {
        require(signal.kind.swap(KIND_INVALID, SeqCst) == KIND_USER, Status::INVALID_SIGNAL)?;
        self.free.lock().push_back(signal);
        Ok(())
    }

    pub fn store(&self, signal: &Signal, value: i64) {
        signal.store_silently(value);
        self.notify(signal.handle());
    }

    /// Returns the old value.
    pub fn update(&self, signal: &Signal, change: impl Fn(i64) -> i64) -> i64 {
        let (Ok(old) | Err(old)) = signal.value.fetch_update(SeqCst, SeqCst, |old| Some(change(old)));
        self.notify(signal.handle());
        old
    }

    /// Ends a packet or a copy that began at `start`.
    pub fn complete(&self, signal: &Signal, start: u64) {
        signal.start.store(start, Relaxed);
        signal.end.store(timestamp(), Relaxed);
        self.update(signal, |value| value.wrapping_sub(1));
    }

    /// A kernel has changed some signal.
    pub fn interrupt(&self) {
        let watched: Vec<_> = self.watchers.lock().keys().copied().collect();
        watched.into_iter().for_each(|handle| self.notify(handle));
    }

    fn notify(&self, handle: u64) {
        let mut value = None;
        let met = self.take_watchers(handle, |&Watcher { goal: (signal, condition), .. }| {
            condition.holds(*value.get_or_insert_with(|| signal.load()))
        });
        if let Some(value) = value {
            met.into_iter().for_each(|watcher| (watcher.action)(value));
        }
    }

    fn take_watchers(&self, handle: u64, mut wanted: impl FnMut(&Watcher) -> bool) -> Vec<Watcher> {
        let mut watchers = self.watchers.lock();
        let Some(list) = watchers.get_mut(&handle) else { return Vec::new() };
        let taken = list.extract_if(.., |watcher| wanted(watcher)).collect();
        if list.is_empty() {
            watchers.remove(&handle);
        }
        taken
    }

    /// Calls `action` with the value that meets `goal`, now or later. Returns the watcher's id.
    pub fn when(&self, goal: SignalWait, action: impl FnOnce(i64) + Send + 'static) -> u64 {
        let id = self.last_id.fetch_add(1, Relaxed);
        let handle = goal.0.handle();
        self.watchers.lock().entry(handle).or_default().push(Watcher { id, goal, action: Box::new(action) });
        self.notify(handle);
        id
    }

    /// Waits for any of `goals`, and returns its index with the value that met it.
    ///
    /// An `active` wait is one in which ROCr would spin. It stays awake for about a fifth of the time:
    /// enough to show as a busy thread, while leaving the cores to the interpreter.
    pub fn wait(
        &self,
        goals: &[SignalWait],
        deadline: Option<Instant>,
        active: bool,
    ) -> Option<(usize, i64)> {
        let look = || {
            let mut values = goals.iter().map(|(signal, _)| signal.load()).enumerate();
            values.find(|&(index, value)| goals[index].1.holds(value))
        };
        let polled = active || goals.iter().any(|(signal, _)| signal.exposed.load(Relaxed) != 0);
        let mut awake_until = Instant::now() + SPIN;
        loop {
            let (met, now) = (look(), Instant::now());
            if met.is_some() || deadline.is_some_and(|deadline| now >= deadline) {
                return met;
            }
            if now < awake_until {
                std::thread::yield_now();
                continue;
            }
            let wake = deadline.into_iter().chain(polled.then(|| now + POLL)).min();
            if let Some(met) = self.sleep(goals, wake) {
                return Some(met);
            }
            if active {
                awake_until = Instant::now() + SPIN;
            }
        }
    }

    fn sleep(&self, goals: &[SignalWait], wake: Option<Instant>) -> Option<(usize, i64)> {
        let wakeup = Arc::new((Mutex::new(None), Condvar::new()));
        let watch = |(index, &goal)| {
            let wakeup = Arc::clone(&wakeup);
            self.when(goal, move |value| {
                wakeup.0.lock().get_or_insert((index, value));
                wakeup.1.notify_one();
            })
        };
        let ids: Vec<_> = goals.iter().enumerate().map(watch).collect();
        let met = {
            let mut met = wakeup.0.lock();
            match wake {
                Some(wake) => _ = wakeup.1.wait_while_until(&mut met, |met| met.is_none(), wake),
                None => wakeup.1.wait_while(&mut met, |met| met.is_none()),
            }
            *met
        };
        for ((signal, _), id) in goals.iter().zip(ids) {
            self.take_watchers(signal.handle(), |watcher| watcher.id == id);
        }
        met
    }
}
