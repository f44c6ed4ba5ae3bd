//! Adds up the events of timelines. What it keeps grows with the kernels and queues, and not with the events.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::busy::Busy;
use super::read::{self, Event, NOT_A_TIMELINE};

const LONGEST_WAITS: usize = 5;
/// What the name of a virtual GPU begins with.
const VIRTUAL_GPU: &str = "urhip virtual GPU";
/// A timeline of urhip 0.1.0 tells kernels from other commands only by these names.
const OLD_COMMANDS: &str = "advice,allocation,barrier,buffer copy,buffer fill,buffer read,buffer write,command,copy,\
    fill,free,global read,global write,graph,host task,image copy,image read,image write,map,marker,native command,\
    prefetch,timestamp,unmap";

/// Each list of totals has the longest time first.
#[derive(Serialize)]
pub struct Summary {
    pub files: Vec<FileState>,
    pub kernels: Vec<Kernel>,
    pub batches: Vec<Batch>,
    pub transfers: Vec<Transfer>,
    pub other_commands: Vec<OtherCommand>,
    pub gpus: Vec<Gpu>,
    pub host_waits: Total,
    pub longest_waits: Vec<Wait>,
    pub compiles: Vec<Compile>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Total {
    pub count: u64,
    pub time_us: f64,
}

#[derive(Default, Serialize)]
pub struct FileState {
    pub file: String,
    /// The program came to its exit, and the file is whole.
    pub exited: bool,
    pub commands_left_out: Option<u64>,
    /// The times are the interpreter's. A timeline of urhip 0.1.0 does not tell.
    pub virtual_gpu: Option<bool>,
    /// By kernel, the launches that were submitted and have no slice. A fault or a hang is in one of these.
    pub unfinished_launches: BTreeMap<String, u64>,
}

#[derive(Default, Serialize)]
pub struct Kernel {
    pub name: String,
    pub full_names: BTreeSet<String>,
    /// Of the launches that were timed on their own.
    #[serde(flatten)]
    pub total: Total,
    pub mean_us: Option<f64>,
    /// The other launches, whose time is in that of their batches.
    pub batched: u64,
}

/// All batches that were made of the same kernels.
#[derive(Default, Serialize)]
pub struct Batch {
    pub kernels: BTreeSet<String>,
    #[serde(flatten)]
    pub total: Total,
    pub launches: u64,
}

#[derive(Default, Serialize)]
pub struct Transfer {
    pub direction: String,
    #[serde(flatten)]
    pub total: Total,
    pub bytes: u64,
    pub bytes_per_second: Option<f64>,
}

#[derive(Serialize)]
pub struct OtherCommand {
    pub name: String,
    #[serde(flatten)]
    pub total: Total,
}

#[derive(Serialize)]
pub struct Compile {
    pub name: String,
    pub outcome: String,
    #[serde(flatten)]
    pub total: Total,
}

#[derive(Serialize)]
pub struct Gpu {
    pub file: String,
    pub gpu: u32,
    pub span_us: f64,
    pub busy_us: f64,
    pub idle_share: f64,
}

#[derive(Serialize)]
pub struct Wait {
    pub file: String,
    pub thread: String,
    pub name: String,
    /// Since its file's first event.
    pub start_us: f64,
    pub time_us: f64,
}

#[derive(Default)]
pub struct Totals {
    files: Vec<FileState>,
    kernels: BTreeMap<String, Kernel>,
    /// By the full names that urhip 0.1.0 gave them.
    old_kernels: BTreeMap<String, Total>,
    batches: BTreeMap<BTreeSet<String>, Batch>,
    transfers: BTreeMap<String, Transfer>,
    other_commands: BTreeMap<String, Total>,
    /// By name and outcome.
    compiles: BTreeMap<(String, String), Total>,
    gpus: Vec<Gpu>,
    host_waits: Total,
    longest_waits: Vec<Wait>,
}

/// What holds only within one file.
#[derive(Default)]
struct Process {
    state: FileState,
    is_urhips: bool,
    first_time: Option<f64>,
    /// By track.
    gpus: HashMap<u64, u32>,
    threads: HashMap<u64, String>,
    busy: BTreeMap<u32, Busy>,
    /// By kernel, the launches so far that have no slice.
    unfinished: BTreeMap<String, u64>,
    longest_waits: Vec<Wait>,
}

impl Total {
    fn add(&mut self, count: u64, time_us: f64) {
        self.count += count;
        // Whole nanoseconds, so that rounding errors do not gather.
        self.time_us = ((self.time_us + time_us) * 1e3).round() / 1e3;
    }
}

impl Process {
    fn add_metadata(&mut self, event: Event) {
        let name = event.args.name;
        let gpu = || name.strip_prefix("queue ")?.split_once("(GPU ")?.1.split_once(')')?.0.parse().ok();
        match (&*event.name, gpu()) {
            ("process_name", _) if name == "urhip" => {
                self.state.exited = event.args.exited.unwrap_or(true);
                self.state.commands_left_out = event.args.commands_left_out;
            }
            ("process_labels", _) => {
                self.state.virtual_gpu = Some(event.args.labels.contains(VIRTUAL_GPU));
                return;
            }
            ("thread_name", _) if name.starts_with("compiler ") => {}
            ("thread_name", Some(gpu)) => _ = self.gpus.insert(event.tid, gpu),
            ("thread_name", _) if name.starts_with("host thread ") => {
                _ = self.threads.insert(event.tid, name)
            }
            _ => return,
        }
        self.is_urhips = true;
    }

    fn note_finished(&mut self, command: &Event) {
        let batched = command.args.kernels.iter().map(|kernel| (&kernel.name, kernel.launches));
        for (name, launches) in batched.chain(command.args.kernel.map(|_| (&command.name, 1))) {
            if let Some(count) = self.unfinished.get_mut(name) {
                *count = count.saturating_sub(launches.into());
            }
        }
    }

    fn add_wait(&mut self, event: Event, start_us: f64, time_us: f64) {
        if self.longest_waits.get(LONGEST_WAITS - 1).is_none_or(|least| least.time_us < time_us) {
            let (file, thread) =
                (self.state.file.clone(), self.threads.get(&event.tid).cloned().unwrap_or_default());
            self.longest_waits.push(Wait { file, thread, name: event.name, start_us, time_us });
            keep_longest(&mut self.longest_waits);
        }
    }
}

fn keep_longest(waits: &mut Vec<Wait>) {
    waits.sort_by(|left, right| right.time_us.total_cmp(&left.time_us));
    waits.truncate(LONGEST_WAITS);
}

fn longest_first<Row>(rows: impl Iterator<Item = Row>, total: fn(&Row) -> Total) -> Vec<Row> {
    let mut rows = Vec::from_iter(rows);
    rows.sort_by(|left, right| total(right).time_us.total_cmp(&total(left).time_us));
    rows
}

impl Totals {
    pub fn add_file(&mut self, name: &str, source: impl Read) -> Result<()> {
        let mut process = Process::default();
        process.state.file = name.to_owned();
        let is_whole = read::events(source, |event| self.add_event(&mut process, event))?;
        ensure!(
            process.is_urhips,
            "{NOT_A_TIMELINE}{}",
            if is_whole { "" } else { ", or it ends before its first event" }
        );
        process.state.exited &= is_whole;
        if process.state.commands_left_out != Some(0) {
            process.unfinished.retain(|_, count| *count > 0);
            process.state.unfinished_launches = process.unfinished;
        }
        self.files.push(process.state);
        for (gpu, busy) in process.busy.into_iter().filter(|(_, busy)| busy.span() > 0) {
            let (span_us, busy_us) = (busy.span() as f64 / 1e3, busy.total() as f64 / 1e3);
            self.gpus.push(Gpu {
                file: name.to_owned(),
                gpu,
                span_us,
                busy_us,
                idle_share: 1.0 - busy_us / span_us,
            });
        }
        for mut wait in process.longest_waits {
            wait.start_us = ((wait.start_us - process.first_time.unwrap_or_default()) * 1e3).round() / 1e3;
            self.longest_waits.push(wait);
        }
        keep_longest(&mut self.longest_waits);
        Ok(())
    }

    fn add_event(&mut self, process: &mut Process, event: Event) {
        process.first_time = event.ts.into_iter().chain(process.first_time).reduce(f64::min);
        match (&*event.ph, &*event.cat, event.ts.zip(event.dur)) {
            ("M", ..) => process.add_metadata(event),
            ("i", "submission", _) if event.args.kernel.is_some() => {
                *process.unfinished.entry(event.name.clone()).or_default() += 1;
                self.kernels.entry(event.name).or_default().full_names.extend(event.args.full_name);
            }
            ("X", "wait", Some((start, time))) => {
                self.host_waits.add(1, time);
                process.add_wait(event, start, time);
            }
            ("X", "compile", Some((_, time))) => {
                self.compiles.entry((event.name, event.args.outcome)).or_default().add(1, time)
            }
            ("X", "command", Some((start, time))) => {
                // A host task holds its queue, and leaves the GPU idle.
                if let Some(gpu) = process.gpus.get(&event.tid).filter(|_| event.name != "host task") {
                    let [start, time] = [start, time].map(|microseconds| (microseconds * 1e3).round() as u64);
                    process.busy.entry(*gpu).or_default().add(start, start.saturating_add(time));
                }
                process.note_finished(&event);
                self.add_command(event, time);
            }
            _ => {}
        }
    }

    fn add_command(&mut self, Event { name, args, .. }: Event, time: f64) {
        let total = if !args.kernels.is_empty() {
            let names = args.kernels.iter().map(|kernel| kernel.name.clone()).collect();
            let batch = self.batches.entry(names).or_default();
            for kernel in args.kernels {
                batch.launches += u64::from(kernel.launches);
                self.kernels.entry(kernel.name).or_default().batched += u64::from(kernel.launches);
            }
            &mut batch.total
        } else if let Some(direction) = args.direction {
            let transfer = self.transfers.entry(direction).or_default();
            transfer.bytes = transfer.bytes.saturating_add(args.bytes);
            &mut transfer.total
        } else if args.kernel.is_some() {
            &mut self.kernels.entry(name).or_default().total
        } else if OLD_COMMANDS.split(',').any(|command| command == name) {
            self.other_commands.entry(name).or_default()
        } else {
            self.old_kernels.entry(name).or_default()
        };
        total.add(1, time);
    }

    pub fn summary(mut self) -> Summary {
        for (full_name, total) in self.old_kernels {
            let kernel = self.kernels.entry(urhip_names::shorten(&full_name)).or_default();
            kernel.total.add(total.count, total.time_us);
            kernel.full_names.insert(full_name);
        }
        let kernels = self.kernels.into_iter().map(|(name, kernel)| {
            let Total { count, time_us } = kernel.total;
            Kernel { name, mean_us: (count > 0).then(|| time_us / count as f64), ..kernel }
        });
        let transfers = self.transfers.into_iter().map(|(direction, transfer)| {
            let seconds = transfer.total.time_us / 1e6;
            Transfer {
                direction,
                bytes_per_second: (seconds > 0.0).then(|| transfer.bytes as f64 / seconds),
                ..transfer
            }
        });
        let batches = self.batches.into_iter().map(|(kernels, batch)| Batch { kernels, ..batch });
        let others = self.other_commands.into_iter().map(|(name, total)| OtherCommand { name, total });
        let compiles =
            self.compiles.into_iter().map(|((name, outcome), total)| Compile { name, outcome, total });
        Summary {
            files: self.files,
            // A kernel that was submitted and never finished has only its name.
            kernels: longest_first(kernels.filter(|kernel| kernel.total.count + kernel.batched > 0), |row| {
                row.total
            }),
            batches: longest_first(batches, |row| row.total),
            transfers: longest_first(transfers, |row| row.total),
            other_commands: longest_first(others, |row| row.total),
            gpus: self.gpus,
            host_waits: self.host_waits,
            longest_waits: self.longest_waits,
            compiles: longest_first(compiles, |row| row.total),
        }
    }
}
