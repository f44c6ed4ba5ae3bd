//! What the virtual GPU tells the checks.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use urhip_interpreter::{Access, FaultKind};

use crate::allocations::{Allocation, Allocations, MemoryKind, RecentAllocations};
use crate::checks::host::{self, Host};
use crate::checks::leak::Leaks;
use crate::checks::{Shared, Watched, bounds, conflicts, uninit};
use crate::commands::{Command, CommandKind, Commands, Submission};
use crate::ended::Ended;
use crate::finding::{Check, Unchecked};
use crate::history::Kind;
use crate::launch::CheckedLaunch;
use crate::local::LocalAccessors;
use crate::profile::Profiler;
use crate::reporter::Reporter;
use crate::stack::Stack;
use crate::task::{Launch, Task, Tasks};

/// The checks of one process.
pub struct Checker {
    shared: Shared,
    commands: Mutex<Commands>,
    /// Locked after `commands`, where both are.
    ended: Mutex<Ended>,
    leaks: Leaks,
    host: Host,
    profiler: Option<Profiler>,
}

impl Checker {
    /// Joins the session in `folder`. `explain` takes a GPU's number, a bad address and a size.
    pub fn open(folder: &Path, explain: fn(usize, u64, u64) -> String) -> io::Result<Self> {
        let (allocations, tasks) = (Allocations::default(), Tasks::default());
        let shared = Shared { reporter: Reporter::join(folder)?, allocations, tasks, explain };
        let profiler = shared.reporter.session.profiles.then(Profiler::default);
        Ok(Self {
            shared,
            commands: Mutex::default(),
            ended: Mutex::default(),
            leaks: Leaks::default(),
            host: Host::default(),
            profiler,
        })
    }

    /// The program is submitting a command on this thread. Returns the command's number.
    pub fn submit(&self, submission: Submission<'_>) -> u64 {
        let seen_here = self.ended.lock().seen_here(submission.after);
        let needs_stack = submission.kind != CommandKind::Marker || !seen_here.is_empty();
        let stack = if needs_stack { Stack::capture() } else { Stack::default() };
        // This takes the dynamic linker's lock, so none of ours is held.
        let in_this_call = seen_here.iter().filter(|(_, seen)| seen.shares_libsycl_call_with(&stack));
        let seen_by_libsycl = Vec::from_iter(in_this_call.map(|(command, _)| *command));

        let mut commands = self.commands.lock();
        self.ended.lock().take(&seen_by_libsycl).for_each(|number| commands.note_ended(number));
        let number = commands.submit(submission, stack);
        drop(commands);
        self.host.forget_ended();
        number
    }

    /// The command with this number, unless the host had seen it end before the latest submission.
    pub fn command(&self, number: u64) -> Option<Arc<Command>> {
        self.commands.lock().get(number)
    }

    /// The command with this number is about to launch a kernel with these.
    pub fn note_local_accessors(&self, number: u64, accessors: LocalAccessors) {
        self.command(number).inspect(|command| _ = command.local_accessors.set(accessors));
    }

    /// The host has seen the command with this number end.
    pub fn note_ended(&self, number: u64) {
        if let Some(command) = self.command(number) {
            let stack = Stack::capture();
            self.ended.lock().note(number, stack);
            self.host.note_ended(command);
        }
    }

    /// These addresses are new memory.
    pub fn map(&self, range: Range<u64>, kind: MemoryKind) {
        if !self.shared.reporter.session.checks.is_empty() {
            self.shared.allocations.insert(Allocation::new(range, kind, Stack::capture(), 0));
        }
    }

    pub fn unmap(&self, range: Range<u64>) {
        self.shared.allocations.remove(range);
    }

    /// Another process may write the allocation at `address` from now on.
    pub fn export(&self, address: u64) {
        self.shared.allocations.around(address).1.inspect(|allocation| allocation.export());
    }

    /// The program has allocated memory on this thread. It may be a block that commands still use under an earlier name.
    ///
    /// `map_twice` gives the GPU its own mapping of the memory's pages, and returns whether it could.
    pub fn allocated(&self, range: Range<u64>, kind: MemoryKind, map_twice: impl FnOnce() -> bool) {
        let first_command = self.commands.lock().next_number();
        let allocation = Allocation::new(range, kind, Stack::capture(), first_command);
        let allocation = self.shared.allocations.insert(allocation);
        if kind != MemoryKind::Device && self.shared.reporter.wants(Check::Host) {
            match host::obstacle().or_else(|| (!map_twice()).then_some(host::NO_MAPPING)) {
                None => self.host.allocated(Arc::clone(&allocation)),
                Some(reason) => self.shared.reporter.note(reason, || Unchecked {
                    check: Check::Host,
                    kernel: None,
                    reason: reason.into(),
                }),
            }
        }
        self.leaks.allocated(allocation);
    }

    pub fn freed(&self, address: u64) {
        self.host.freed(address);
        self.leaks.freed(address);
    }

    /// Whether there is shared or host memory that the check `host` watches.
    pub fn watches_host_memory(&self) -> bool {
        self.host.has_allocations()
    }

    /// Whether some of it is closed to the host now.
    #[inline]
    pub fn guards_host_memory(&self) -> bool {
        self.host.has_guards()
    }

    /// `command` has been given to the GPU, with what may be these addresses among its arguments.
    pub fn note_arguments(&self, command: &Arc<Command>, addresses: &[u64]) {
        self.host.submitted(command, addresses);
    }

    /// Something else may have opened pages that were closed to the host.
    pub fn close_host_memory_again(&self) {
        if self.guards_host_memory() {
            self.host.close_again();
        }
    }

    /// The host is about to touch `bytes`, with the instruction at `pc` if that has faulted. Returns whether they are
    /// watched memory, which is then open to it.
    pub fn host_touches(&self, bytes: Range<u64>, writes: bool, pc: Option<usize>) -> bool {
        self.host.touch(&self.shared, (bytes, writes), || {
            let next_command = self.commands.lock().next_number();
            (next_command, pc.map_or_else(Stack::capture, Stack::capture_from))
        })
    }

    /// The process is exiting with `status`, and will free nothing more.
    pub fn report_leaks(&self, status: i32) {
        if self.shared.reporter.wants(Check::Leak) {
            self.leaks.report(&self.shared, status);
        }
    }

    /// The process is ending, in whatever way.
    pub fn save_profile(&self) {
        self.profiler.iter().for_each(|profiler| profiler.finish(&self.shared.reporter.session));
    }

    fn task(&self, command: Option<Arc<Command>>, launch: Option<Arc<Launch>>) -> Arc<Task> {
        self.shared.reporter.start();
        let oldest_pending = self.commands.lock().oldest_pending();
        self.shared.tasks.add(command, launch, oldest_pending)
    }

    /// The GPU numbered `gpu` is about to run a kernel.
    pub fn launch(&'static self, gpu: usize, command: Option<Arc<Command>>, launch: Launch) -> CheckedLaunch {
        let (waves_per_group, launch) = (launch.waves_per_group(), Arc::new(launch));
        let task = self.task(command, Some(Arc::clone(&launch)));
        let watched = Watched { shared: &self.shared, task, launch, gpu, waves_per_group };
        CheckedLaunch::new(watched, &self.host, self.profiler.as_ref())
    }

    /// Rows of `size` bytes have been copied, each to its first address from its second.
    pub fn copy(
        &'static self,
        command: Option<Arc<Command>>,
        rows: impl Iterator<Item = (u64, u64)>,
        size: u64,
    ) {
        let (shared, task) = (&self.shared, self.task(command, None));
        let mut allocations = RecentAllocations::new(&shared.allocations, &task);
        let rows = rows.inspect(|&(to, from)| {
            if shared.reporter.wants(Check::Uninit) {
                uninit::copy(&mut allocations, to, from, size);
            }
        });
        let is_recorded = shared.reporter.wants_commands() && task.command.is_some();
        let ranges = rows.flat_map(|(to, from)| [(from, size, Kind::Read), (to, size, Kind::Write)]);
        conflicts::record_copy(shared, &task, ranges.filter(|_| is_recorded));
        self.host.task_ended(shared, &task);
    }

    /// Reports a copy engine's bad address. Returns whether it has, and so whether the program is to go on.
    pub fn report_bad_copy(
        &self,
        gpu: usize,
        command: Option<Arc<Command>>,
        address: u64,
        access: Access,
    ) -> bool {
        let is_wanted = self.shared.reporter.wants(Check::Bounds);
        if is_wanted {
            let fault = FaultKind::BadAddress { address, size: 1, access };
            bounds::report(&self.shared, (&self.task(command, None), None), gpu, &fault);
        }
        is_wanted
    }
}
