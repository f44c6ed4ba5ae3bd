//! A timeline of commands and host waits, in the JSON form that Perfetto and Chrome open.
//!
//! A command is written once it is done, when its times are known. Nothing waits for that: finished commands are
//! written at later submissions and at exit.

use std::collections::{HashMap, VecDeque};
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{process, thread};

use parking_lot::Mutex;
use serde_json::{Value, json};
use ur_sys::*;

use super::completion::Completion;
use crate::hip::{self, host_nanoseconds};
use crate::settings;

/// Commands beyond this many unfinished ones are counted instead of kept.
const MAX_PENDING: usize = 1 << 16;
/// The most arrows that lead to one command.
const MAX_ARROWS: usize = 16;
/// Names and tracks beyond this many are forgotten, and worked out again if they recur.
const MAX_REMEMBERED: usize = 1 << 12;

static ON: AtomicBool = AtomicBool::new(false);
static TRACE: Mutex<Option<Trace>> = Mutex::new(None);

struct Trace {
    file: BufWriter<File>,
    /// By stream, each in the order in which it finishes.
    pending: HashMap<QueueStream, VecDeque<Command>>,
    tracks: HashMap<Track, u64>,
    kernel_names: HashMap<CString, String>,
    numbers: u64,
    lost: u64,
}

/// A queue's number, and its GPU's.
#[derive(Clone, Copy)]
pub struct QueueId {
    pub number: u64,
    pub gpu: usize,
}

/// One of a queue's streams.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct QueueStream {
    queue: u64,
    gpu: usize,
    stream: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    QueueStream(QueueStream),
    Thread(thread::ThreadId),
}

struct Command {
    name: String,
    completion: Completion,
    causes: Vec<(QueueStream, Completion)>,
}

#[inline(always)]
pub fn is_on() -> bool {
    ON.load(Ordering::Relaxed)
}

/// Starts the trace, if one is asked for.
pub fn start() {
    let Some(path) = &settings::get().trace else { return };
    match open(path) {
        Ok(file) => {
            let (pending, tracks, kernel_names) = Default::default();
            *TRACE.lock() = Some(Trace { file, pending, tracks, kernel_names, numbers: 0, lost: 0 });
            hip::at_exit(end);
            ON.store(true, Ordering::Relaxed);
        }
        Err(cause) => settings::complain(&format!("cannot write the trace {}: {cause}", path.display())),
    }
}

/// While one process has the file, another, such as a second MPI rank, adds its own number to the name.
fn open(path: &Path) -> io::Result<BufWriter<File>> {
    let mut file = File::options().create(true).write(true).truncate(false).open(path)?;
    if matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
        file = File::create(path.with_extension(format!("{}.json", process::id())))?;
    } else if file.metadata()?.is_file() {
        file.set_len(0)?;
    }
    file.write_all(b"[\n")?;
    Ok(BufWriter::new(file))
}

fn with_trace(write: impl FnOnce(&mut Trace) -> io::Result<()>) {
    let mut trace = TRACE.lock();
    if let Some(Err(cause)) = trace.as_mut().filter(|_| hip::is_live()).map(write) {
        ON.store(false, Ordering::Relaxed);
        *trace = None;
        settings::complain(&format!("the trace ends here, since it cannot be written: {cause}"));
    }
}

fn end() {
    with_trace(|trace| {
        trace.write_finished()?;
        let left_out = trace.lost + trace.pending.values().map(|commands| commands.len() as u64).sum::<u64>();
        let arguments = json!({"name": "urhip", "commands_left_out": left_out});
        writeln!(
            trace.file,
            "{}\n]",
            json!({"ph": "M", "name": "process_name", "pid": process::id(), "args": arguments})
        )?;
        trace.file.flush()
    });
    ON.store(false, Ordering::Relaxed);
}

fn stream_of(queue: QueueId, completion: &Completion) -> QueueStream {
    QueueStream {
        queue: queue.number,
        gpu: queue.gpu,
        stream: completion.end.stream().map_or(0, |stream| stream.id),
    }
}

pub fn command(
    queue: QueueId,
    kind: ur_command_t,
    kernel: Option<&CStr>,
    causes: impl Iterator<Item = (QueueId, Completion)>,
    completion: &Completion,
) {
    let causes = causes.take(MAX_ARROWS).map(|(queue, cause)| (stream_of(queue, &cause), cause)).collect();
    with_trace(|trace| {
        trace.write_finished()?;
        if trace.pending.values().map(VecDeque::len).sum::<usize>() >= MAX_PENDING {
            trace.lost += 1;
            return Ok(());
        }
        let name = kernel.map_or_else(|| command_name(kind).into(), |symbol| trace.kernel_name(symbol));
        let submitted =
            completion.profile.as_ref().map_or_else(host_nanoseconds, |profile| profile.submission.time);
        let track = Track::Thread(thread::current().id());
        trace.write(track, submitted, json!({"ph": "i", "s": "t", "cat": "submission", "name": name}))?;
        trace.pending.entry(stream_of(queue, completion)).or_default().push_back(Command {
            name,
            completion: completion.clone(),
            causes,
        });
        Ok(())
    });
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
    let (name, took) =
        (if asleep { "wait (sleeping)" } else { "wait (spinning)" }, host_nanoseconds() - began);
    let slice = json!({"ph": "X", "cat": "wait", "name": name, "dur": microseconds(took)});
    with_trace(|trace| trace.write(Track::Thread(thread::current().id()), began, slice));
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

fn times(completion: &Completion) -> Option<(u64, u64)> {
    let profile = completion.profile.as_ref()?;
    profile.submission.times(&profile.start, &completion.end).ok()
}

impl Trace {
    fn write(&mut self, track: Track, time: u64, mut event: Value) -> io::Result<()> {
        (event["pid"], event["tid"], event["ts"]) =
            (process::id().into(), self.track(track)?.into(), microseconds(time).into());
        writeln!(self.file, "{event},")
    }

    fn next_number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    /// A track's number. It is named when it is first used.
    fn track(&mut self, track: Track) -> io::Result<u64> {
        if let Some(number) = self.tracks.get(&track) {
            return Ok(*number);
        }
        let number = self.next_number();
        let name = match track {
            Track::Thread(_) => format!(
                "host thread {}",
                self.tracks.keys().filter(|other| matches!(other, Track::Thread(_))).count() + 1
            ),
            Track::QueueStream(QueueStream { queue, gpu, .. }) => {
                match self
                    .tracks
                    .keys()
                    .filter(|other| matches!(other, Track::QueueStream(stream) if stream.queue == queue))
                    .count()
                {
                    0 => format!("queue {queue} (GPU {gpu})"),
                    earlier => format!("queue {queue} (GPU {gpu}), stream {}", earlier + 1),
                }
            }
        };
        if self.tracks.len() == MAX_REMEMBERED {
            self.tracks.clear();
        }
        self.tracks.insert(track, number);
        let metadata = json!({"ph": "M", "name": "thread_name", "pid": process::id(), "tid": number, "args": {"name": name}});
        writeln!(self.file, "{metadata},")?;
        Ok(number)
    }

    fn kernel_name(&mut self, symbol: &CStr) -> String {
        if self.kernel_names.len() == MAX_REMEMBERED {
            self.kernel_names.clear();
        }
        let demangle = || {
            let name =
                cpp_demangle::Symbol::new(symbol.to_bytes()).ok().and_then(|symbol| symbol.demangle().ok());
            // A SYCL kernel is named by the type-name symbol of its functor.
            name.map_or_else(
                || symbol.to_string_lossy().into(),
                |name| name.trim_start_matches("typeinfo name for ").into(),
            )
        };
        self.kernel_names.entry(symbol.into()).or_insert_with(demangle).clone()
    }

    fn write_finished(&mut self) -> io::Result<()> {
        let mut finished = Vec::new();
        self.pending.retain(|stream, commands| {
            let count = commands
                .iter()
                .take_while(|command| command.completion.end.is_done().unwrap_or(true))
                .count();
            finished.extend(commands.drain(..count).map(|command| (*stream, command)));
            !commands.is_empty()
        });
        for (stream, Command { name, completion, causes }) in finished {
            let Some((start, end)) = times(&completion) else {
                self.lost += 1;
                continue;
            };
            self.write(
                Track::QueueStream(stream),
                start,
                json!({"ph": "X", "cat": "command", "name": name, "dur": microseconds(end - start)}),
            )?;
            for (from, (began, ended)) in
                causes.iter().filter_map(|(from, cause)| Some((*from, times(cause)?)))
            {
                // An arrow belongs to the slice that holds its time.
                let id = self.next_number();
                self.write(
                    Track::QueueStream(from),
                    began.max(ended - 1),
                    json!({"ph": "s", "cat": "dependency", "name": "after", "id": id}),
                )?;
                self.write(
                    Track::QueueStream(stream),
                    start,
                    json!({"ph": "f", "bp": "e", "cat": "dependency", "name": "after", "id": id}),
                )?;
            }
        }
        Ok(())
    }
}

fn command_name(kind: ur_command_t) -> &'static str {
    match kind {
        UR_COMMAND_EVENTS_WAIT => "marker",
        UR_COMMAND_EVENTS_WAIT_WITH_BARRIER => "barrier",
        UR_COMMAND_MEM_BUFFER_READ | UR_COMMAND_MEM_BUFFER_READ_RECT => "buffer read",
        UR_COMMAND_MEM_BUFFER_WRITE | UR_COMMAND_MEM_BUFFER_WRITE_RECT => "buffer write",
        UR_COMMAND_MEM_BUFFER_COPY | UR_COMMAND_MEM_BUFFER_COPY_RECT => "buffer copy",
        UR_COMMAND_MEM_BUFFER_FILL => "buffer fill",
        UR_COMMAND_MEM_BUFFER_MAP => "map",
        UR_COMMAND_MEM_UNMAP => "unmap",
        UR_COMMAND_MEM_IMAGE_READ => "image read",
        UR_COMMAND_MEM_IMAGE_WRITE => "image write",
        UR_COMMAND_MEM_IMAGE_COPY => "image copy",
        UR_COMMAND_USM_MEMCPY | UR_COMMAND_USM_MEMCPY_2D => "copy",
        UR_COMMAND_USM_FILL | UR_COMMAND_USM_FILL_2D => "fill",
        UR_COMMAND_USM_PREFETCH => "prefetch",
        UR_COMMAND_USM_ADVISE => "advice",
        UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ => "global read",
        UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE => "global write",
        UR_COMMAND_ENQUEUE_COMMAND_BUFFER_EXP | UR_COMMAND_ENQUEUE_GRAPH_EXP => "graph",
        UR_COMMAND_TIMESTAMP_RECORDING_EXP => "timestamp",
        UR_COMMAND_ENQUEUE_NATIVE_EXP => "native command",
        UR_COMMAND_HOST_TASK_EXP => "host task",
        UR_COMMAND_ENQUEUE_USM_FREE_EXP => "free",
        UR_COMMAND_ENQUEUE_USM_DEVICE_ALLOC_EXP
        | UR_COMMAND_ENQUEUE_USM_SHARED_ALLOC_EXP
        | UR_COMMAND_ENQUEUE_USM_HOST_ALLOC_EXP => "allocation",
        _ => "command",
    }
}
