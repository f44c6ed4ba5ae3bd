//! Turns commands, waits and compiles into the events of Chrome's trace format.

use std::collections::{HashMap, VecDeque};
use std::ffi::CString;
use std::fmt::{self, Display};
use std::thread::ThreadId;
use std::{io, process};

use serde_json::json;
use ur_sys::ur_command_t;

use super::command::{Interval, QueueId, QueueStream};
use super::file::TraceFile;
use super::names::Name;
use crate::core::operation::Size;

/// Commands beyond this many unfinished ones are counted instead of kept.
const MAX_PENDING: usize = 1 << 16;
/// Names and tracks beyond this many are forgotten, and worked out again if they recur.
const MAX_REMEMBERED: usize = 1 << 12;

pub enum Entry {
    Command {
        thread: ThreadId,
        kind: ur_command_t,
        kernel: Option<CString>,
        size: Option<Size>,
        interval: Interval,
        causes: Vec<Interval>,
    },
    Wait {
        thread: ThreadId,
        asleep: bool,
        times: (u64, u64),
    },
    Compile {
        subject: String,
        outcome: &'static str,
        times: (u64, u64),
    },
}

pub struct Timeline {
    file: TraceFile,
    process: u32,
    /// By stream, each in the order in which it finishes.
    pending: HashMap<QueueStream, VecDeque<Command>>,
    /// The launches so far of the batches that are done. Another thread may have yet to report one.
    batches: HashMap<usize, Vec<Command>>,
    /// How many commands those two hold.
    unwritten: usize,
    lost: usize,
    tracks: HashMap<Track, u64>,
    kernels: HashMap<CString, Name>,
    numbers: u64,
    /// For each track of compiles, when its last one ended. Compiles that overlap take different tracks.
    compile_ends: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    QueueStream(QueueStream),
    Thread(ThreadId),
    Compiler(usize),
}

struct Command {
    name: Name,
    size: Option<Size>,
    interval: Interval,
    causes: Vec<Interval>,
}

impl Command {
    /// The members of its `args`.
    fn arguments(&self) -> String {
        let kernel = self.name.kernel.map(|number| format!(r#""kernel":{number}"#));
        let size = self.size.map(|size| match size {
            Size::Transfer { bytes, from, to } => format!(r#""bytes":{bytes},"direction":"{from} to {to}""#),
            Size::Range { groups, local: local @ [a, b, c] } => {
                let [x, y, z] = [0, 1, 2].map(|axis| u64::from(groups[axis]) * u64::from(local[axis]));
                format!(r#""global":[{x},{y},{z}],"local":[{a},{b},{c}]"#)
            }
        });
        Vec::from_iter(kernel.into_iter().chain(size)).join(",")
    }
}

/// Nanoseconds, shown in the format's unit.
struct Microseconds(u64);

impl Display for Microseconds {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

impl Timeline {
    pub fn new(mut file: TraceFile, gpu_names: impl Iterator<Item = String>) -> io::Result<Self> {
        let arguments = json!({"labels": Vec::from_iter(gpu_names).join(",")});
        file.add(format_args!(
            r#"{{"ph":"M","name":"process_labels","pid":{},"args":{arguments}}}"#,
            process::id()
        ));
        let (pending, batches, tracks, kernels) = Default::default();
        let mut timeline = Self {
            file,
            process: process::id(),
            pending,
            batches,
            unwritten: 0,
            lost: 0,
            tracks,
            kernels,
            numbers: 0,
            compile_ends: Vec::new(),
        };
        timeline.save().map(|()| timeline)
    }

    pub fn has_unfinished(&self) -> bool {
        !self.pending.is_empty()
    }

    pub fn save(&mut self) -> io::Result<()> {
        self.file.save(&self.last_event(false))
    }

    pub fn close(&mut self) -> io::Result<()> {
        self.file.close(&self.last_event(true))
    }

    fn last_event(&self, exited: bool) -> String {
        let (process, left_out) = (self.process, self.lost + self.unwritten);
        let arguments = format_args!(r#""name":"urhip","commands_left_out":{left_out},"exited":{exited}"#);
        format!(r#"{{"ph":"M","name":"process_name","pid":{process},"args":{{{arguments}}}}}"#)
    }

    pub fn add(&mut self, entry: Entry) {
        match entry {
            Entry::Wait { thread, asleep, times } => {
                let how = if asleep { "sleeping" } else { "spinning" };
                self.slice(
                    Track::Thread(thread),
                    times,
                    format_args!(r#""cat":"wait","name":"wait ({how})""#),
                );
            }
            Entry::Compile { subject, outcome, times } => {
                let ends = &mut self.compile_ends;
                let free = ends.iter().position(|end| *end <= times.0).unwrap_or(ends.len());
                ends.resize(ends.len().max(free + 1), 0);
                ends[free] = times.1;
                let name = json!(subject);
                self.slice(
                    Track::Compiler(free),
                    times,
                    format_args!(r#""cat":"compile","name":{name},"args":{{"outcome":"{outcome}"}}"#),
                );
            }
            Entry::Command { .. } if self.unwritten >= MAX_PENDING => self.lost += 1,
            Entry::Command { thread, kind, kernel, size, interval, causes } => {
                let (name, arguments) = kernel
                    .map_or_else(|| (Name::of_command(kind), String::new()), |symbol| self.kernel(symbol));
                self.event(
                    Track::Thread(thread),
                    interval.submission.time,
                    format_args!(r#""ph":"i","s":"t","cat":"submission","name":{}{arguments}"#, name.quoted),
                );
                self.unwritten += 1;
                self.pending.entry(interval.stream).or_default().push_back(Command {
                    name,
                    size,
                    interval,
                    causes,
                });
            }
        }
    }

    /// A kernel's name, and the `args` of its submission. At its first launch those give its long names.
    fn kernel(&mut self, symbol: CString) -> (Name, String) {
        if let Some(name) = self.kernels.get(&symbol) {
            return (name.clone(), format!(r#","args":{{"kernel":{}}}"#, name.kernel.unwrap_or_default()));
        }
        if self.kernels.len() == MAX_REMEMBERED {
            self.kernels.clear();
        }
        let (name, long) = Name::of_kernel(&symbol, self.next_number());
        self.kernels.insert(symbol, name.clone());
        (name, format!(r#","args":{long}"#))
    }

    pub fn add_finished(&mut self) {
        let mut finished = Vec::new();
        self.pending.retain(|_, commands| {
            let count = commands.iter().take_while(|command| command.interval.has_ended()).count();
            finished.extend(commands.drain(..count));
            !commands.is_empty()
        });
        for command in finished {
            let Some((batch, launches)) = command.interval.batch() else {
                self.add_command(&command);
                continue;
            };
            let so_far = self.batches.entry(batch).or_default();
            so_far.push(command);
            if so_far.len() == launches
                && let Some(launches) = self.batches.remove(&batch)
            {
                self.add_batch(&launches);
            }
        }
    }

    fn add_command(&mut self, command: &Command) {
        self.unwritten -= 1;
        let Some(times) = command.interval.times() else {
            self.lost += usize::from(!command.interval.is_marker_in_batch());
            return;
        };
        let (name, arguments) = (&command.name.quoted, command.arguments());
        let track = Track::QueueStream(command.interval.stream);
        self.slice(track, times, format_args!(r#""cat":"command","name":{name},"args":{{{arguments}}}"#));
        self.arrows(&command.causes, track, times.0);
    }

    fn add_batch(&mut self, launches: &[Command]) {
        let count = launches.len();
        self.unwritten -= count;
        let Some(times) = launches.iter().find_map(|launch| launch.interval.times()) else {
            self.lost += count;
            return;
        };
        let mut counts = Vec::<(&Command, usize)>::new();
        for launch in launches {
            match counts.iter_mut().find(|(seen, _)| seen.name == launch.name && seen.size == launch.size) {
                Some((_, count)) => *count += 1,
                None => counts.push((launch, 1)),
            }
        }
        let describe = |(launch, count): (&Command, usize)| {
            format!(r#"{{"name":{},"launches":{count},{}}}"#, launch.name.quoted, launch.arguments())
        };
        let kernels = Vec::from_iter(counts.into_iter().map(describe)).join(",");
        let arguments = format_args!(r#""launches":{count},"kernels":[{kernels}]"#);
        let track = Track::QueueStream(launches[0].interval.stream);
        self.slice(
            track,
            times,
            format_args!(r#""cat":"command","name":"batch of {count}","args":{{{arguments}}}"#),
        );
        launches.iter().for_each(|launch| self.arrows(&launch.causes, track, times.0));
    }

    fn arrows(&mut self, causes: &[Interval], to: Track, start: u64) {
        for cause in causes {
            // A cause in the same batch has no times, and needs no arrow.
            let Some((began, ended)) = cause.times() else { continue };
            let id = self.next_number();
            let arrow = format_args!(r#""cat":"dependency","name":"after","id":{id}"#);
            // An arrow belongs to the slice that holds its time.
            self.event(
                Track::QueueStream(cause.stream),
                began.max(ended - 1),
                format_args!(r#""ph":"s",{arrow}"#),
            );
            self.event(to, start, format_args!(r#""ph":"f","bp":"e",{arrow}"#));
        }
    }

    fn slice(&mut self, track: Track, (start, end): (u64, u64), members: fmt::Arguments) {
        self.event(track, start, format_args!(r#""ph":"X",{members},"dur":{}"#, Microseconds(end - start)));
    }

    fn event(&mut self, track: Track, time: u64, members: fmt::Arguments) {
        let (process, track, time) = (self.process, self.track(track), Microseconds(time));
        self.file.add(format_args!(r#"{{{members},"pid":{process},"tid":{track},"ts":{time}}}"#));
    }

    fn next_number(&mut self) -> u64 {
        self.numbers += 1;
        self.numbers
    }

    /// A track's number. It is named when it is first used.
    fn track(&mut self, track: Track) -> u64 {
        if let Some(number) = self.tracks.get(&track) {
            return *number;
        }
        let (process, number, name) = (self.process, self.next_number(), self.track_name(track));
        if self.tracks.len() == MAX_REMEMBERED {
            self.tracks.clear();
        }
        self.tracks.insert(track, number);
        self.file.add(format_args!(
            r#"{{"ph":"M","name":"thread_name","pid":{process},"tid":{number},"args":{{"name":"{name}"}}}}"#
        ));
        number
    }

    fn track_name(&self, track: Track) -> String {
        let is_alike = |other: &&Track| match (track, other) {
            (Track::QueueStream(own), Track::QueueStream(other)) => own.queue == other.queue,
            (Track::Thread(_), Track::Thread(_)) => true,
            _ => false,
        };
        let place = 1 + self.tracks.keys().filter(is_alike).count();
        match track {
            Track::Thread(_) => format!("host thread {place}"),
            Track::Compiler(index) => format!("compiler {}", index + 1),
            Track::QueueStream(QueueStream { queue: QueueId { number, gpu }, .. }) if place == 1 => {
                format!("queue {number} (GPU {gpu})")
            }
            Track::QueueStream(QueueStream { queue: QueueId { number, gpu }, .. }) => {
                format!("queue {number} (GPU {gpu}), stream {place}")
            }
        }
    }
}
