//! A task is what the GPU runs at one go: a kernel's launch, or a copy engine's transfer. A command has any number.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::code::Code;
use crate::commands::{Command, CommandKind};
use crate::finding::Side;
use crate::local::LocalLayout;

/// How the names begin of the kernels that HIP copies and fills with.
const HIP_KERNELS: &str = "__amd_rocclr_";

pub struct Launch {
    pub symbol: Arc<str>,
    pub code: Arc<Code>,
    /// In work-items.
    pub grid_size: [u32; 3],
    pub group_size: [u32; 3],
    pub wave_size: u32,
    pub local_bytes: u32,
    /// The architecture's name.
    pub processor: &'static str,
    pub cache_line_bytes: u32,
    /// Vector and scalar ones, rounded up as the kernel's descriptor counts them.
    pub registers: [u32; 2],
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

    /// The symbol of a SYCL kernel is the name of a type, or that of a free function with a mark in it.
    pub(crate) fn is_sycl(&self) -> bool {
        self.symbol.starts_with("_ZTS") || self.symbol.contains("__sycl_kernel_")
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
    pub launch: Option<Arc<Launch>>,
    pub local: LocalLayout,
    /// Whether it runs the program's own code, and is not a copy or a fill.
    pub is_kernel: bool,
    /// When it started, no command with a lower number could still run.
    oldest_pending: u64,
    pub has_ended: AtomicBool,
    /// The addresses of the shared and host allocations that it has used.
    pub host_visible: Mutex<Vec<u64>>,
    /// Whether the host has been reported for touching its memory.
    pub has_met_host: AtomicBool,
}

impl Task {
    /// The launch, if it is of one of the program's kernels.
    pub fn kernel(&self) -> Option<&Launch> {
        self.launch.as_deref().filter(|_| self.is_kernel)
    }

    /// Whether both belong to commands, and this one's is the other's or comes after it.
    pub fn follows(&self, other: &Self) -> bool {
        self.command.as_ref().zip(other.command.as_ref()).is_some_and(|(own, other)| own.follows(other))
    }

    /// Whether it is another task, and cannot conflict with this one. Two threads may reach the GPU in another order
    /// than their commands were numbered in.
    pub fn is_ordered_with(&self, other: &Self) -> bool {
        let is_unknown = self.command.is_none() || other.command.is_none();
        self.number != other.number && (is_unknown || self.follows(other) || other.follows(self))
    }

    /// Whether `other` comes before this task and all that may still run.
    pub fn knows_settled(&self, other: &Self) -> bool {
        match &other.command {
            Some(command) => command.was_seen_ended_before(self.oldest_pending),
            None => other.has_ended.load(Relaxed),
        }
    }

    /// What is the same for all launches of one loaded kernel.
    pub fn code_identity(&self) -> Option<(u64, u64)> {
        self.kernel().map(|launch| (launch.code.number, FxBuildHasher.hash_one(&launch.symbol)))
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
            (side.code_offset, side.place) = (Some(offset.into()), launch.code.place(offset.into()));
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
        launch: Option<Arc<Launch>>,
        oldest_pending: u64,
    ) -> Arc<Task> {
        let is_transfer = |it: &Arc<Command>| matches!(it.kind, CommandKind::Copy | CommandKind::Fill);
        let is_kernel = launch.as_ref().is_some_and(|launch| !launch.symbol.starts_with(HIP_KERNELS))
            && !command.as_ref().is_some_and(is_transfer);
        let accessors = command.as_ref().and_then(|command| command.local_accessors.get());
        let local =
            LocalLayout::new(launch.as_ref().map_or(0, |it| it.local_bytes), accessors.filter(|_| is_kernel));
        let table = &mut *self.0.write();
        table.last_number = table.last_number.wrapping_add(1);
        let (has_ended, host_visible, has_met_host) = Default::default();
        let task = Arc::new(Task {
            number: table.last_number,
            command,
            launch,
            local,
            is_kernel,
            oldest_pending,
            has_ended,
            host_visible,
            has_met_host,
        });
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
