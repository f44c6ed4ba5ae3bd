//! What the virtual GPU tells the checks.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use urhip_interpreter::{Access, Fault, FaultKind, Observer};

use crate::allocations::{Allocation, Allocations, MemoryKind, RecentAllocations};
use crate::checks::leak::Leaks;
use crate::checks::order::Order;
use crate::checks::{Shared, bounds, uninit};
use crate::commands::{Command, CommandKind, Commands, Submission};
use crate::ended::Ended;
use crate::finding::Check;
use crate::history::{Kind, Relation, Stamp};
use crate::pieces::cut_range;
use crate::reporter::Reporter;
use crate::stack::Stack;
use crate::task::{Launch, Site, Task, Tasks};
use crate::work_group::LaunchObserver;

/// A copy is recorded in parts of so many pieces.
const PIECES_AT_ONCE: usize = 256;

/// The checks of one process.
pub struct Checker {
    shared: Shared,
    commands: Mutex<Commands>,
    /// Locked after `commands`, where both are.
    ended: Mutex<Ended>,
    leaks: Leaks,
}

/// A launch that is being checked.
pub struct CheckedLaunch(LaunchObserver);

impl Checker {
    /// Joins the session in `folder`. `explain` takes a GPU's number, a bad address and a size.
    pub fn open(folder: &Path, explain: fn(usize, u64, u64) -> String) -> io::Result<Self> {
        let (allocations, tasks) = (Allocations::default(), Tasks::default());
        let shared = Shared { reporter: Reporter::join(folder)?, allocations, tasks, explain };
        Ok(Self { shared, commands: Mutex::default(), ended: Mutex::default(), leaks: Leaks::default() })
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
        commands.submit(submission, stack)
    }

    /// The command with this number, unless the host had seen it end before the latest submission.
    pub fn command(&self, number: u64) -> Option<Arc<Command>> {
        self.commands.lock().get(number)
    }

    /// The host has seen the command with this number end.
    pub fn note_ended(&self, number: u64) {
        if self.command(number).is_some() {
            let stack = Stack::capture();
            self.ended.lock().note(number, stack);
        }
    }

    /// These addresses are new memory.
    pub fn map(&self, range: Range<u64>, kind: MemoryKind) {
        self.shared.allocations.insert(Allocation::new(range, kind, Stack::capture(), 0));
    }

    pub fn unmap(&self, range: Range<u64>) {
        self.shared.allocations.remove(range);
    }

    /// Another process may write the allocation at `address` from now on.
    pub fn export(&self, address: u64) {
        self.shared.allocations.around(address).1.inspect(|allocation| allocation.export());
    }

    /// The program has allocated memory on this thread. It may be a block that commands still use under an earlier name.
    pub fn allocated(&self, range: Range<u64>, kind: MemoryKind) {
        let first_command = self.commands.lock().next_number();
        let allocation = Allocation::new(range, kind, Stack::capture(), first_command);
        self.leaks.allocated(self.shared.allocations.insert(allocation));
    }

    pub fn freed(&self, address: u64) {
        self.leaks.freed(address);
    }

    /// The process is ending, and will free nothing more.
    pub fn report_leaks(&self) {
        if self.shared.reporter.wants(Check::Leak) {
            self.leaks.report(&self.shared);
        }
    }

    fn task(&self, command: Option<Arc<Command>>, launch: Option<Launch>) -> Arc<Task> {
        self.shared.reporter.start();
        let oldest_pending = self.commands.lock().oldest_pending();
        self.shared.tasks.add(command, launch, oldest_pending)
    }

    /// The GPU numbered `gpu` is about to run a kernel.
    pub fn launch(&'static self, gpu: usize, command: Option<Arc<Command>>, launch: Launch) -> CheckedLaunch {
        let task = self.task(command, Some(launch));
        CheckedLaunch(LaunchObserver { shared: &self.shared, task, gpu, race: Arc::default() })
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
        let (mut order, mut conflicts, mut pieces) = (Order::default(), Vec::new(), Vec::new());
        let stamp = Stamp { task: task.number, ..Stamp::default() };
        let wants_order = shared.reporter.wants(Check::Order) && task.command.is_some();
        for (to, from) in rows {
            if shared.reporter.wants(Check::Uninit) {
                uninit::copy(&mut allocations, to, from, size);
            }
            for (address, kind) in [(from, Kind::Read), (to, Kind::Write)].into_iter().filter(|_| wants_order)
            {
                let mut rest = cut_range(address, size).peekable();
                while rest.peek().is_some() {
                    pieces.clear();
                    pieces.extend(rest.by_ref().take(PIECES_AT_ONCE));
                    let mut relation = |earlier: Stamp| match earlier.task == task.number {
                        true => Relation::Alongside,
                        false => order.relation(shared, &task, earlier.task),
                    };
                    allocations.for_each(&pieces, |allocation, pieces| {
                        allocation.record(pieces, (stamp, kind), &mut relation, &mut conflicts);
                    });
                    conflicts.drain(..).for_each(|conflict| order.judge(shared, &task, &conflict));
                }
            }
        }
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

impl CheckedLaunch {
    pub fn observer(&self) -> &dyn Observer {
        &self.0
    }

    /// Reports the fault that has stopped the launch, and returns `true`, if `bounds` is wanted.
    pub fn report_stop(&self, fault: &Fault) -> bool {
        let LaunchObserver { shared, task, gpu, .. } = &self.0;
        let Some(launch) = task.launch.as_ref().filter(|_| shared.reporter.wants(Check::Bounds)) else {
            return false;
        };
        // An invalid dispatch has no work-items.
        let site = (!matches!(fault.kind, FaultKind::InvalidDispatch(_))).then(|| {
            let (wave, lane) = launch.wave_and_lane(fault.group, fault.item);
            Site { wave, lane, offset: fault.pc.wrapping_sub(launch.code.load_address) as u32 }
        });
        bounds::report(shared, (task, site), *gpu, &fault.kind);
        true
    }
}
