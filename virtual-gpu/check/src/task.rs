//! A task is what the GPU runs at one go: a kernel's launch, or a copy engine's transfer. A command has any number.

use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use urhip_interpreter::Program;

use crate::commands::{Command, CommandKind};
use crate::finding::Side;
use crate::source::{DebugInfo, SourceLine, own_line};

/// How the names begin of the kernels that HIP copies and fills with.
const HIP_KERNELS: &str = "__amd_rocclr_";
/// How the symbol of a SYCL kernel begins: it is the name of a type.
const SYCL_KERNELS: &str = "_ZTS";
/// The SYCL headers in which atomic operations end.
const ATOMIC_HEADERS: [&str; 2] = ["atomic", "spirv"];
/// A compare-and-swap loop has its swap within so many instructions of its first load.
const SWAP_DISTANCE: usize = 32;

/// A loaded code object.
pub struct Code {
    pub program: Program,
    pub load_address: u64,
    elf: Arc<[u8]>,
    debug_info: OnceLock<Option<DebugInfo>>,
}

impl Code {
    pub fn new(program: Program, load_address: u64, elf: Arc<[u8]>) -> Self {
        Self { program, load_address, elf, debug_info: OnceLock::new() }
    }

    fn lines(&self, offset: u64) -> Vec<SourceLine> {
        let info = self.debug_info.get_or_init(|| DebugInfo::read(&self.elf));
        info.as_ref().map_or_else(Vec::new, |info| info.lines(offset))
    }

    /// The line of the instruction at this offset: the program's own, or else that of a standard header.
    pub fn line(&self, offset: u64) -> Option<SourceLine> {
        let lines = self.lines(offset);
        own_line(&lines).or_else(|| lines.into_iter().find(|line| line.line != 0))
    }
}

pub struct Launch {
    pub symbol: Arc<str>,
    pub code: Arc<Code>,
    /// In work-items.
    pub grid_size: [u32; 3],
    pub group_size: [u32; 3],
    pub wave_size: u32,
    pub local_bytes: u32,
}

/// Whether the source asked for an atomic. Machine code may not show it: an atomic store is an ordinary one there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomicity {
    Atomic,
    Plain,
    Unknown,
}

impl Launch {
    pub(crate) fn waves_per_group(&self) -> u32 {
        self.group_size.iter().product::<u32>().div_ceil(self.wave_size)
    }

    /// The number in the grid of the first wave of the work-group with this number.
    pub(crate) fn first_wave(&self, group: u64) -> u32 {
        (group as u32).wrapping_mul(self.waves_per_group())
    }

    /// How many work-groups lie along each axis.
    fn groups(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.grid_size[axis].div_ceil(self.group_size[axis]))
    }

    /// The id of the work-group with this number, and its size, which is smaller at a ragged edge of the grid.
    pub(crate) fn group(&self, number: u64) -> ([u32; 3], [u32; 3]) {
        let [width, height, _] = self.groups().map(u64::from);
        let id = [number % width, number / width % height, number / width / height].map(|id| id as u32);
        let size =
            |axis: usize| self.group_size[axis].min(self.grid_size[axis] - id[axis] * self.group_size[axis]);
        (id, [0, 1, 2].map(size))
    }

    /// The global id of a work-item and the id of its work-group. `wave` counts the waves of the whole grid.
    fn work_item(&self, wave: u32, lane: u32) -> ([u64; 3], [u32; 3]) {
        let (group, [width, height, _]) = self.group((wave / self.waves_per_group()).into());
        let position = wave % self.waves_per_group() * self.wave_size + lane;
        let item = [position % width, position / width % height, position / width / height];
        let global = |axis: usize| u64::from(group[axis] * self.group_size[axis]) + u64::from(item[axis]);
        ([0, 1, 2].map(global), group)
    }

    /// The reverse of [`Self::work_item`], given the work-item's id in its work-group.
    pub(crate) fn wave_and_lane(&self, group: [u32; 3], item: [u32; 3]) -> (u32, u32) {
        let flat = |[x, y, z]: [u32; 3], [width, height, _]: [u32; 3]| {
            (u64::from(z) * u64::from(height) + u64::from(y)) * u64::from(width) + u64::from(x)
        };
        let number = flat(group, self.groups());
        let position = flat(item, self.group(number).1) as u32;
        (self.first_wave(number).wrapping_add(position / self.wave_size), position % self.wave_size)
    }

    /// Of the ordinary load or store at this offset.
    pub(crate) fn atomicity(&self, offset: u32, is_load: bool) -> Atomicity {
        let lines = self.code.lines(offset.into());
        let is_atomic = |line: &SourceLine| {
            let file = line.file.rsplit('/').next().unwrap_or_default();
            line.is_in_standard_header() && ATOMIC_HEADERS.iter().any(|word| file.contains(word))
        };
        match lines.first() {
            _ if lines.iter().any(is_atomic) => Atomicity::Atomic,
            // Other languages have atomic built-ins, which leave no header's line.
            Some(line) if line.line != 0 && self.symbol.starts_with(SYCL_KERNELS) => Atomicity::Plain,
            _ if is_load && self.precedes_swap(offset) => Atomicity::Atomic,
            _ => Atomicity::Unknown,
        }
    }

    /// The compiler begins a compare-and-swap loop with an ordinary load.
    fn precedes_swap(&self, offset: u32) -> bool {
        let names = self.code.program.names_from(self.code.load_address + u64::from(offset));
        let mut nearby = names.take(SWAP_DISTANCE).take_while(|name| name != "s_endpgm");
        nearby.any(|name| name.contains("cmpswap") || name.contains("cmpst"))
    }
}

/// One lane at one instruction of a launch.
#[derive(Clone, Copy)]
pub struct Site {
    /// Counts the waves of the whole grid.
    pub wave: u32,
    pub lane: u32,
    /// In the code object.
    pub offset: u32,
}

pub struct Task {
    pub number: u32,
    /// None for work that the adapter did not submit for the program.
    pub command: Option<Arc<Command>>,
    pub launch: Option<Launch>,
    /// Whether it runs the program's own code, and is not a copy or a fill.
    pub is_kernel: bool,
}

impl Task {
    /// The launch, if it is of one of the program's kernels.
    pub fn kernel(&self) -> Option<&Launch> {
        self.launch.as_ref().filter(|_| self.is_kernel)
    }

    /// `kernel`, `copy` or `fill`.
    pub fn noun(&self) -> &'static str {
        let is_fill = match (&self.command, &self.launch) {
            (Some(command), _) if command.kind == CommandKind::Fill => true,
            (_, launch) => launch.as_ref().is_some_and(|launch| launch.symbol.contains("fill")),
        };
        match (self.is_kernel, is_fill) {
            (true, _) => "kernel",
            (_, true) => "fill",
            _ => "copy",
        }
    }

    /// The task's part in a mistake.
    pub fn side(&self, action: &str, site: Option<Site>) -> Side {
        let mut side = Side { action: action.into(), command: self.noun().into(), ..Side::default() };
        if let Some(command) = &self.command {
            (side.queue, side.submitted_at) = (Some(command.queue), command.stack.line());
        }
        if let Some((launch, Site { wave, lane, offset })) = self.kernel().zip(site) {
            side.kernel = Some(urhip_names::short_name(&launch.symbol));
            side.symbol = Some(launch.symbol.to_string());
            (side.work_item, side.work_group) = Some(launch.work_item(wave, lane)).unzip();
            (side.code_offset, side.source) = (Some(offset.into()), launch.code.line(offset.into()));
        }
        side
    }
}

/// The tasks that a later one may yet conflict with.
#[derive(Default)]
pub struct Tasks(RwLock<Table>);

#[derive(Default)]
struct Table {
    by_number: FxHashMap<u32, Arc<Task>>,
    last_number: u32,
    /// The table is swept when it has grown to this, which keeps the cost of a task constant.
    sweep_at: usize,
}

impl Tasks {
    /// No command numbered below `oldest_pending` can still run.
    pub fn add(
        &self,
        command: Option<Arc<Command>>,
        launch: Option<Launch>,
        oldest_pending: u64,
    ) -> Arc<Task> {
        let is_transfer = |it: &Arc<Command>| matches!(it.kind, CommandKind::Copy | CommandKind::Fill);
        let is_kernel = launch.as_ref().is_some_and(|launch| !launch.symbol.starts_with(HIP_KERNELS))
            && !command.as_ref().is_some_and(is_transfer);
        let table = &mut *self.0.write();
        table.last_number = table.last_number.wrapping_add(1);
        let task = Arc::new(Task { number: table.last_number, command, launch, is_kernel });
        if task.command.is_some() {
            table.by_number.insert(task.number, Arc::clone(&task));
        }
        if table.by_number.len() >= table.sweep_at {
            let is_settled = |command: &Arc<Command>| command.was_seen_ended_before(oldest_pending);
            table.by_number.retain(|_, task| !task.command.as_ref().is_some_and(is_settled));
            table.sweep_at = 2 * table.by_number.len() + 64;
        }
        task
    }

    pub fn get(&self, number: u32) -> Option<Arc<Task>> {
        self.0.read().by_number.get(&number).cloned()
    }
}
