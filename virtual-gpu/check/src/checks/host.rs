//! `host`: the host touches shared or host memory that a command uses, before it has seen that command end.
//!
//! While such a command is pending, the allocation's pages are closed to the host, and the GPU reaches them by another
//! mapping. The host's first read and first write of a page fault, are noted, and open the page until the next
//! submission. A touch is compared with each command once both have happened, so it does not matter which came first.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use urhip_interpreter::pieces::cut_range;

use super::Shared;
use crate::allocations::Allocation;
use crate::commands::Command;
use crate::finding::{Check, Finding, Side};
use crate::history::Entry;
use crate::stack::{Stack, is_traced};
use crate::task::Task;

const PAGE: u64 = 4096;

const SAME_PAGE: &str =
    "the host used other bytes of a page while it ran, and only the first use of a page is seen";
const SIGNALS: &str = "it and the host signal each other through memory, which was taken to order them";
pub const NO_MAPPING: &str = "some shared or host memory could not be mapped twice, and was not watched";
const CURE: &str = "wait for the command's event, or for its queue, before the host uses the memory";

/// What the host has done within one page.
struct Touch {
    bytes: Range<u64>,
    writes: bool,
    /// Commands with a lower number had been submitted.
    next_command: u64,
    stack: Stack,
}

/// An allocation that is closed to the host.
struct Guard {
    allocation: Arc<Allocation>,
    /// By their numbers, those that use it and that the host has not seen end.
    commands: BTreeMap<u64, Arc<Command>>,
    /// Oldest first.
    touches: Vec<Touch>,
    has_open_pages: bool,
}

#[derive(Default)]
struct State {
    guards: BTreeMap<u64, Guard>,
    /// By their numbers, the commands that the host has seen end since the last submission.
    seen: BTreeMap<u64, Arc<Command>>,
    /// By a stack's digest: whether it is HIP's or ours, and not the program's.
    is_runtimes: FxHashMap<u64, bool>,
}

#[derive(Default)]
pub struct Host {
    /// By their addresses, the allocations that the GPU has another mapping of. Every `write` of the process looks here,
    /// those of a report too, so it has a lock of its own, which is taken last.
    mapped_twice: RwLock<BTreeMap<u64, Arc<Allocation>>>,
    state: Mutex<State>,
    has_guards: AtomicBool,
}

/// Why no page may be closed in this process, if that is so.
pub fn obstacle() -> Option<&'static str> {
    static IS_TRACED: LazyLock<bool> = LazyLock::new(is_traced);
    // SAFETY: the name is a C string.
    let has_mpi = !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"MPI_Init".as_ptr()) }.is_null();
    match () {
        () if has_mpi => Some("it is off under MPI, whose ranks read each other's memory"),
        () => IS_TRACED.then_some("it is off under a debugger, which would stop at each of its faults"),
    }
}

fn pages_of(bytes: &Range<u64>) -> Range<u64> {
    bytes.start - bytes.start % PAGE..bytes.end.next_multiple_of(PAGE)
}

fn protect(bytes: &Range<u64>, protection: i32) -> bool {
    let pages = pages_of(bytes);
    // SAFETY: the pages are a live allocation's alone, and whoever faults on them has them opened again.
    unsafe { libc::mprotect(pages.start as *mut _, (pages.end - pages.start) as usize, protection) == 0 }
}

impl Guard {
    fn close(&mut self) {
        self.has_open_pages = self.has_open_pages && !protect(&self.allocation.range, libc::PROT_NONE);
    }

    /// An access to `bytes` that is the `wanted` one, with its task and the address of a byte that it has touched.
    fn find(
        &self,
        shared: &Shared,
        bytes: &Range<u64>,
        wanted: impl Fn(&Task, &Entry) -> bool,
    ) -> Option<(Arc<Task>, Entry, u64)> {
        cut_range(bytes.start, bytes.end - bytes.start).find_map(|piece| {
            let task = |entry: &Entry| shared.tasks.get(entry.stamp.task);
            let entry =
                self.allocation.find(&piece, |entry| task(entry).is_some_and(|it| wanted(&it, entry)))?;
            Some((task(&entry)?, entry, piece.block + u64::from((entry.mask & piece.mask).trailing_zeros())))
        })
    }

    fn is_pending(&self, task: &Task) -> bool {
        task.command.as_ref().is_some_and(|command| self.commands.contains_key(&command.number))
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        protect(&self.allocation.range, libc::PROT_READ | libc::PROT_WRITE);
    }
}

impl State {
    /// Returns the allocation's start, unless the host has seen `command` end.
    fn guard(&mut self, allocation: Arc<Allocation>, command: &Arc<Command>) -> Option<u64> {
        if command.was_seen_ended() || self.seen.values().any(|seen| seen.follows(command)) {
            return None;
        }
        let (start, (commands, touches)) = (allocation.range.start, Default::default());
        let guard = self.guards.entry(start).or_insert_with(|| Guard {
            allocation,
            commands,
            touches,
            has_open_pages: true,
        });
        guard.commands.insert(command.number, Arc::clone(command));
        Some(start)
    }

    /// Whether the host has used an atomic, or a page with a flag of a pending kernel's.
    fn has_signals(&self, shared: &Shared) -> bool {
        self.guards.values().any(|guard| {
            let is_flag = |task: &Task, entry: &Entry| {
                guard.is_pending(task)
                    && task.kernel().is_some_and(|it| it.code.may_signal_host(entry.stamp.offset))
            };
            let stacks = FxHashMap::from_iter(guard.touches.iter().map(|it| (it.stack.digest(), &it.stack)));
            stacks.values().any(|stack| stack.is_atomic())
                || guard
                    .touches
                    .iter()
                    .any(|touch| guard.find(shared, &pages_of(&touch.bytes), is_flag).is_some())
        })
    }

    /// Compares `touches` of a guard's allocation with the accesses of the tasks that `is_compared` picks.
    fn judge(&self, shared: &Shared, guard: &Guard, touches: &[Touch], is_compared: impl Fn(&Task) -> bool) {
        let mut judged = FxHashSet::default();
        for touch in touches {
            let conflicts =
                |task: &Task, entry: &Entry| is_compared(task) && (touch.writes || entry.kind.writes());
            let Some((task, ..)) = guard.find(shared, &pages_of(&touch.bytes), conflicts) else { continue };
            match guard.find(shared, &touch.bytes, conflicts) {
                None => shared.give_up(Check::Host, &task, SAME_PAGE),
                Some((task, ..)) if !judged.insert((task.number, touch.stack.digest())) => {}
                Some((task, ..)) if !task.has_met_host.load(Relaxed) && self.has_signals(shared) => {
                    shared.give_up(Check::Host, &task, SIGNALS);
                }
                Some((task, entry, address)) => report(shared, touch, (&task, &entry), address),
            }
        }
    }
}

fn report(shared: &Shared, touch: &Touch, (task, entry): (&Task, &Entry), address: u64) {
    let Some(command) = &task.command else { return };
    task.has_met_host.store(true, Relaxed);
    let cause =
        (Check::Host, task.code_identity(), command.stack.digest(), touch.stack.digest(), touch.writes);
    shared.reporter.report(cause, [command.number, 0], || {
        let (action, verb) = if touch.writes { ("write", "writes") } else { ("read", "reads") };
        let host = Side {
            action: action.into(),
            command: Side::HOST.into(),
            place: touch.stack.place(),
            ..Side::default()
        };
        let gpu = task.side(entry.kind.noun(), Some(entry.site((address % 64) as u32)));
        let identity = (host.place.clone(), touch.writes, gpu.kernel.clone(), gpu.submitted_at.clone());
        let message = format!(
            "the host {verb} what a {} {}, and has not waited for it",
            task.noun(),
            entry.kind.verb()
        );
        let memory = shared.describe(task, address);
        (identity, Finding { check: Check::Host, message, sides: vec![gpu, host], memory, cure: CURE.into() })
    });
}

impl Host {
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let outcome = change(&mut state);
        self.has_guards.store(!state.guards.is_empty(), Relaxed);
        outcome
    }

    fn allocation_at(&self, address: u64) -> Option<Arc<Allocation>> {
        let all = self.mapped_twice.read_recursive();
        let (_, allocation) = all.range(..=address).next_back()?;
        (address < pages_of(&allocation.range).end).then(|| Arc::clone(allocation))
    }

    pub fn has_allocations(&self) -> bool {
        !self.mapped_twice.read_recursive().is_empty()
    }

    #[inline]
    pub fn has_guards(&self) -> bool {
        self.has_guards.load(Relaxed)
    }

    /// It has its pages to itself, and the GPU has another mapping of them.
    pub fn allocated(&self, allocation: Arc<Allocation>) {
        self.mapped_twice.write().insert(allocation.range.start, allocation);
    }

    pub fn freed(&self, address: u64) {
        self.update(|state| {
            state.guards.remove(&address);
            self.mapped_twice.write().remove(&address);
        });
    }

    /// `command` has been submitted, with these `addresses` among its arguments.
    pub fn submitted(&self, command: &Arc<Command>, addresses: &[u64]) {
        self.update(|state| {
            addresses
                .iter()
                .filter_map(|it| self.allocation_at(*it))
                .for_each(|it| _ = state.guard(it, command));
            state.guards.values_mut().for_each(Guard::close);
        });
    }

    /// Something else may have opened guarded pages.
    pub fn close_again(&self) {
        for guard in self.state.lock().guards.values_mut() {
            guard.has_open_pages = true;
            guard.close();
        }
    }

    /// The host has seen `ended` end, and so all that it follows.
    pub fn note_ended(&self, ended: Arc<Command>) {
        self.update(|state| {
            state.guards.retain(|_, guard| {
                let earlier = guard.commands.range(..=ended.number);
                let done = earlier.filter(|(_, command)| ended.follows(command)).map(|(number, _)| *number);
                for number in Vec::from_iter(done) {
                    guard.commands.remove(&number);
                }
                let Some(oldest) = guard.commands.keys().next() else { return false };
                guard.touches.drain(..guard.touches.partition_point(|touch| touch.next_command <= *oldest));
                true
            });
            state.seen.insert(ended.number, ended);
        });
    }

    /// The commands themselves now know which of them the host has seen end.
    pub fn forget_ended(&self) {
        self.state.lock().seen.clear();
    }

    pub fn task_ended(&self, shared: &Shared, task: &Task) {
        self.update(|state| {
            task.has_ended.store(true, Relaxed);
            let Some(command) = &task.command else { return };
            // It may have reached these through pointers in memory.
            for address in std::mem::take(&mut *task.host_visible.lock()) {
                let Some(start) = self.allocation_at(address).and_then(|it| state.guard(it, command)) else {
                    continue;
                };
                if let Some(guard) = state.guards.get_mut(&start).filter(|guard| guard.touches.is_empty()) {
                    guard.close();
                }
                let guard = &state.guards[&start];
                let later = guard.touches.partition_point(|touch| touch.next_command <= command.number);
                state.judge(shared, guard, &guard.touches[later..], |it| it.number == task.number);
            }
        });
    }

    /// The host is about to read or write `bytes`. Opens their pages, and returns whether they are memory that this check may
    /// have closed. `context` gives the next command's number, and the host's calls.
    pub fn touch(
        &self,
        shared: &Shared,
        (bytes, writes): (Range<u64>, bool),
        context: impl FnOnce() -> (u64, Stack),
    ) -> bool {
        let Some(allocation) = self.allocation_at(bytes.start) else { return false };
        let (start, bytes) =
            (allocation.range.start, bytes.start..bytes.end.min(pages_of(&allocation.range).end));
        // These take the dynamic linker's lock, so ours is not held.
        let (next_command, stack) = context();
        let known = self.state.lock().is_runtimes.get(&stack.digest()).copied();
        let is_runtimes = known.unwrap_or_else(|| stack.is_runtimes());

        let state = &mut *self.state.lock();
        state.is_runtimes.insert(stack.digest(), is_runtimes);
        let Some(guard) = state.guards.get_mut(&start) else {
            // The guard has gone meanwhile.
            return self.allocation_at(start).is_some()
                && protect(&bytes, libc::PROT_READ | libc::PROT_WRITE);
        };
        guard.has_open_pages = true;
        // Each open page may be a mapping of its own, and a process can have only so many.
        let is_open = protect(&bytes, libc::PROT_READ | if writes { libc::PROT_WRITE } else { 0 })
            || protect(&allocation.range, libc::PROT_READ | libc::PROT_WRITE);
        let first = guard.touches.len();
        for page in pages_of(&bytes).step_by(PAGE as usize).filter(|_| !is_runtimes) {
            let bytes = bytes.start.max(page)..bytes.end.min(page + PAGE);
            guard.touches.push(Touch { bytes, writes, next_command, stack: stack.clone() });
        }
        let guard = &state.guards[&start];
        state.judge(shared, guard, &guard.touches[first..], |it| {
            it.has_ended.load(Relaxed) && guard.is_pending(it)
        });
        is_open
    }
}
