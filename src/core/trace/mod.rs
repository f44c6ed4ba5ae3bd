//! A timeline of commands, host waits and compiles, in the JSON form that Perfetto and Chrome open.
//!
//! A command is written once it is done, when its times are known. The process may be killed at any time, so that
//! happens before the application learns that anything is done, and otherwise from a thread that polls meanwhile.

mod command;
mod file;
mod names;
mod timeline;

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex};
use ur_sys::ur_command_t;

use self::command::Interval;
pub use self::command::QueueId;
use self::file::TraceFile;
use self::timeline::{Entry, Timeline};
use super::completion::Completion;
use super::operation::Size;
use crate::hip::{self, host_nanoseconds};
use crate::rare::rarely;
use crate::settings;

/// The most arrows that lead to one command.
const MAX_ARROWS: usize = 16;
/// A thread that finds so many entries waiting writes them itself.
const MAX_WAITING: usize = 1024;
/// How long the polling thread sleeps while any command is unwritten.
const POLL: Duration = Duration::from_millis(1);

static ON: AtomicBool = AtomicBool::new(false);
/// A submission only adds to these, so that the application keeps its pace.
static WAITING: Mutex<Waiting> = Mutex::new(Waiting { entries: Vec::new(), needs_poll: false });
static NEEDS_POLL: Condvar = Condvar::new();
static TIMELINE: Mutex<Option<Timeline>> = Mutex::new(None);

struct Waiting {
    entries: Vec<Entry>,
    /// There are entries, or commands that have not finished.
    needs_poll: bool,
}

#[inline(always)]
pub fn is_on() -> bool {
    ON.load(Ordering::Relaxed)
}

/// Starts the trace, if one is asked for.
pub fn start(gpu_names: impl Iterator<Item = String>) {
    let Some(path) = &settings::get().trace else { return };
    let started =
        TraceFile::open(path).and_then(|file| Timeline::new(file, gpu_names)).and_then(|timeline| {
            *TIMELINE.lock() = Some(timeline);
            thread::Builder::new().name("urhip-trace".into()).spawn(poll)
        });
    match started {
        Ok(_) => {
            hip::at_exit(end);
            ON.store(true, Ordering::Relaxed);
        }
        Err(cause) => settings::complain(&format!("cannot write the trace {}: {cause}", path.display())),
    }
}

/// A forked child must not take the locks, which a thread that it lacks may hold.
fn is_writable() -> bool {
    is_on() && hip::is_live()
}

fn add(entry: Entry) {
    if !is_writable() {
        return;
    }
    let mut waiting = WAITING.lock();
    waiting.entries.push(entry);
    if !mem::replace(&mut waiting.needs_poll, true) {
        NEEDS_POLL.notify_one();
    }
    let is_full = waiting.entries.len() >= MAX_WAITING;
    drop(waiting);
    if is_full {
        write_finished();
    }
}

fn poll() {
    loop {
        NEEDS_POLL.wait_while(&mut WAITING.lock(), |waiting| !waiting.needs_poll);
        thread::sleep(POLL);
        if !is_writable() {
            return;
        }
        write_finished();
    }
}

/// Brings the file up to date.
#[inline(always)]
pub fn write_finished() {
    if rarely(is_on()) {
        update(Timeline::save);
    }
}

fn end() {
    update(|timeline| {
        ON.store(false, Ordering::Relaxed);
        timeline.close()
    });
}

#[cold]
fn update(save: fn(&mut Timeline) -> io::Result<()>) {
    let Some(mut locked) = is_writable().then(|| TIMELINE.lock()) else { return };
    // Another thread may have ended the trace meanwhile.
    let Some(timeline) = locked.as_mut().filter(|_| is_on()) else { return };
    let entries = mem::take(&mut WAITING.lock().entries);
    entries.into_iter().for_each(|entry| timeline.add(entry));
    timeline.add_finished();
    match save(timeline) {
        Ok(()) => {
            let mut waiting = WAITING.lock();
            waiting.needs_poll = timeline.has_unfinished() || !waiting.entries.is_empty();
        }
        Err(cause) => {
            ON.store(false, Ordering::Relaxed);
            *locked = None;
            settings::complain(&format!("the trace ends here, since it cannot be written: {cause}"));
        }
    }
}

/// Notes how much a command does, if it is traced.
#[inline]
pub fn with_size(
    mut completion: Option<Completion>,
    size: impl FnOnce() -> Option<Size>,
) -> Option<Completion> {
    if let Some(profile) = completion.as_mut().and_then(|completion| completion.profile.as_mut())
        && is_on()
    {
        profile.size = size();
    }
    completion
}

pub fn command(
    queue: QueueId,
    kind: ur_command_t,
    kernel: Option<&CStr>,
    causes: impl Iterator<Item = (QueueId, Completion)>,
    completion: &Completion,
) {
    let Some(interval) = Interval::of(queue, completion) else { return };
    add(Entry::Command {
        thread: thread::current().id(),
        kind,
        kernel: kernel.map(CStr::to_owned),
        size: completion.profile.as_ref().and_then(|profile| profile.size),
        interval,
        causes: causes.filter_map(|(queue, cause)| Interval::of(queue, &cause)).take(MAX_ARROWS).collect(),
    });
}

/// Shows a compile that has just ended, and took so long.
pub fn compile(subject: &str, outcome: &'static str, time: Duration) {
    if is_on() {
        let (subject, end) = (urhip_names::with_short_names(subject), host_nanoseconds());
        add(Entry::Compile { subject, outcome, times: (end.saturating_sub(time.as_nanos() as u64), end) });
    }
}

/// Runs a wait, and shows it on this thread's track.
#[inline]
pub fn host_wait<T>(asleep: bool, wait: impl FnOnce() -> T) -> T {
    let began = is_on().then(host_nanoseconds);
    let outcome = wait();
    if let Some(began) = began {
        write_wait(asleep, began);
    }
    outcome
}

#[cold]
fn write_wait(asleep: bool, began: u64) {
    add(Entry::Wait { thread: thread::current().id(), asleep, times: (began, host_nanoseconds()) });
    write_finished();
}
