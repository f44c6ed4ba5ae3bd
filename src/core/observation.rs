//! Tells an observer of each command and what the program has ordered it after, of the host's waits, and of allocations.
//!
//! It hears only what the program asked for, and nothing of the streams that commands happen to share. Where an order
//! cannot be seen, as when native code has a queue's stream, it is told of more order and never of less.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ur_sys::*;

use super::operation::Operation;
use super::order::Ordering;
use super::trace;
use crate::hip::{Address, MemoryKind, Span};
use crate::observer::Observer;
use crate::settings;

const MARKER: u32 = 0;
const KERNEL: u32 = 1;
const COPY: u32 = 2;
const FILL: u32 = 3;

const WAITS_FOR_QUEUE: u32 = 1;
const BLOCKS_QUEUE: u32 = 2;
const WAITS_FOR_ALL: u32 = 4;

/// For markers that belong to no queue.
const NO_QUEUE: u64 = 0;

static OBSERVER: OnceLock<Observer> = OnceLock::new();
static IS_WATCHED: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The command that this thread is submitting, and its queue.
    static CURRENT: Cell<(CommandNumber, u64)> = const { Cell::new((CommandNumber::UNKNOWN, NO_QUEUE)) };
}

/// What the observer calls a command.
#[derive(Clone, Copy, PartialEq)]
pub struct CommandNumber(u64);

/// A place for a [`CommandNumber`], which starts as the unknown one.
#[derive(Default)]
pub struct CommandSlot(AtomicU64);

impl CommandSlot {
    #[inline]
    pub fn get(&self) -> CommandNumber {
        CommandNumber(self.0.load(Relaxed))
    }

    pub fn set(&self, command: CommandNumber) {
        self.0.store(command.0, Relaxed);
    }
}

/// Opens the observer, if one is named. The trace has started by now.
pub fn start() {
    if let Some(path) = &settings::get().observer {
        match Observer::open(path) {
            Ok(observer) => _ = OBSERVER.set(observer),
            Err(cause) => settings::complain(&format!("cannot use the observer {}: {cause}", path.display())),
        }
    }
    IS_WATCHED.store(is_on() || trace::is_on(), Relaxed);
}

#[inline]
pub fn is_on() -> bool {
    OBSERVER.get().is_some()
}

/// Whether an observer or a trace sees commands. The launch path has time for one test.
#[inline(always)]
pub fn is_watched() -> bool {
    IS_WATCHED.load(Relaxed)
}

fn announce(
    kind: u32,
    queue: u64,
    flags: u32,
    after: impl IntoIterator<Item = CommandNumber>,
) -> CommandNumber {
    let Some(observer) = OBSERVER.get() else { return CommandNumber::UNKNOWN };
    let after = Vec::from_iter(after.into_iter().map(|command| command.0));
    let flags = if after.contains(&CommandNumber::UNKNOWN.0) { flags | WAITS_FOR_ALL } else { flags };
    CommandNumber(observer.command(kind, queue, flags, &after))
}

impl CommandNumber {
    /// Of work that the observer was not told of, such as an imported event's. It may follow any earlier command.
    pub const UNKNOWN: Self = Self(0);

    /// Stands for all that the queue with this number has been given so far.
    pub fn end_of_queue(queue: u64) -> Self {
        announce(MARKER, queue, WAITS_FOR_QUEUE, [])
    }

    /// The program has learnt that the command has ended, or may learn it in a way that we cannot see.
    #[inline]
    pub fn note_ended(self) {
        if let Some(observer) = OBSERVER.get() {
            let command = if self == Self::UNKNOWN { announce(MARKER, NO_QUEUE, 0, [self]) } else { self };
            (observer.ended)(command.0);
        }
    }
}

/// While it lives, what this thread gives to the driver is the work of one command.
pub struct Submitting {
    outer: (CommandNumber, u64),
}

impl Submitting {
    fn new(command: CommandNumber, queue: u64) -> Self {
        Self { outer: make_current((command, queue)) }
    }

    /// Announces a command of the queue with this number.
    pub fn command(
        queue: u64,
        kind: ur_command_t,
        ordering: Ordering,
        after: impl IntoIterator<Item = CommandNumber>,
    ) -> Self {
        let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
        let flags = flag(ordering.waits_for_earlier, WAITS_FOR_QUEUE)
            | flag(ordering.blocks_later, BLOCKS_QUEUE)
            // libsycl drops the dependencies of advice.
            | flag(kind == UR_COMMAND_USM_ADVISE, WAITS_FOR_ALL);
        Self::new(announce(kind_of(kind), queue, flags, after), queue)
    }

    /// For the adapter's own copies, such as a buffer's migration. Their order is not the program's business.
    pub fn own_work() -> Option<Self> {
        is_on().then(|| Self::new(CommandNumber::UNKNOWN, NO_QUEUE))
    }

    /// Ends the submission. Returns what the command's event stands for.
    pub fn finish(self) -> CommandNumber {
        CURRENT.get().0
    }

    pub fn is_in_progress() -> bool {
        CURRENT.get().0 != CommandNumber::UNKNOWN
    }
}

impl Drop for Submitting {
    fn drop(&mut self) {
        make_current(self.outer);
    }
}

fn make_current(current: (CommandNumber, u64)) -> (CommandNumber, u64) {
    OBSERVER.get().inspect(|observer| (observer.submitting)(current.0.0));
    CURRENT.replace(current)
}

/// The replay of a graph, within the submission of its command. Each node is a command of its own.
pub struct Replay<'a> {
    /// The end of the graph's latest replay, which the next one follows.
    latest: &'a CommandSlot,
    queue: u64,
    start: CommandNumber,
    nodes: Vec<CommandNumber>,
}

impl<'a> Replay<'a> {
    pub fn start(latest: &'a CommandSlot) -> Option<Self> {
        let (command, queue) = is_on().then(|| CURRENT.get())?;
        let previous = Some(latest.get()).filter(|previous| *previous != CommandNumber::UNKNOWN);
        let start = announce(MARKER, queue, 0, previous.into_iter().chain([command]));
        Some(Self { latest, queue, start, nodes: Vec::new() })
    }

    /// The next node is about to be submitted. It follows the nodes with the indices `after`.
    ///
    /// One that has no `operation` is native code's. One that `waits_outside` also follows events that we have no
    /// numbers for.
    pub fn node(&mut self, operation: Option<&Operation>, after: &[usize], waits_outside: bool) {
        let kind = match operation {
            None | Some(Operation::Launch(..) | Operation::Library(_)) => KERNEL,
            Some(Operation::Copy(_)) => COPY,
            Some(Operation::Fill(_)) => FILL,
            Some(_) => MARKER,
        };
        let after = after.iter().filter_map(|index| self.nodes.get(*index).copied());
        let flags = if waits_outside { WAITS_FOR_ALL } else { 0 };
        let node = announce(kind, self.queue, flags, after.chain([self.start]));
        self.nodes.push(node);
        make_current((node, self.queue));
    }
}

impl Drop for Replay<'_> {
    fn drop(&mut self) {
        let end = announce(MARKER, self.queue, 0, self.nodes.iter().copied().chain([self.start]));
        self.latest.set(end);
        make_current((end, self.queue));
    }
}

/// Where a launch's local accessors lie, for an observer that looks for overruns.
pub struct LocalAccessors {
    /// They take the last so many bytes of the launch's local memory.
    pub bytes: u32,
    /// The start and the end of each, within those.
    pub ranges: Vec<[u32; 2]>,
}

impl LocalAccessors {
    pub fn are_observed() -> bool {
        OBSERVER.get().is_some_and(Observer::follows_local_accessors)
    }

    /// They are those of the command that this thread is submitting.
    pub fn note(&self) {
        OBSERVER.get().inspect(|observer| observer.local_accessors(self.bytes, &self.ranges));
    }
}

pub fn note_allocation(span: Span, kind: MemoryKind) {
    let kind = match kind {
        MemoryKind::Device => 0,
        MemoryKind::Managed => 1,
        _ => 2,
    };
    OBSERVER.get().inspect(|observer| (observer.allocation)(span.address() as u64, span.len() as u64, kind));
}

pub fn note_free(address: Address) {
    OBSERVER.get().inspect(|observer| (observer.free)(address as u64));
}

fn kind_of(command: ur_command_t) -> u32 {
    match command {
        UR_COMMAND_KERNEL_LAUNCH | UR_COMMAND_ENQUEUE_NATIVE_EXP => KERNEL,
        UR_COMMAND_MEM_BUFFER_FILL | UR_COMMAND_USM_FILL | UR_COMMAND_USM_FILL_2D => FILL,
        UR_COMMAND_MEM_BUFFER_READ
        | UR_COMMAND_MEM_BUFFER_READ_RECT
        | UR_COMMAND_MEM_BUFFER_WRITE
        | UR_COMMAND_MEM_BUFFER_WRITE_RECT
        | UR_COMMAND_MEM_BUFFER_COPY
        | UR_COMMAND_MEM_BUFFER_COPY_RECT
        | UR_COMMAND_MEM_BUFFER_MAP
        | UR_COMMAND_MEM_UNMAP
        | UR_COMMAND_MEM_IMAGE_READ
        | UR_COMMAND_MEM_IMAGE_WRITE
        | UR_COMMAND_MEM_IMAGE_COPY
        | UR_COMMAND_USM_MEMCPY
        | UR_COMMAND_USM_MEMCPY_2D
        | UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ
        | UR_COMMAND_DEVICE_GLOBAL_VARIABLE_WRITE => COPY,
        _ => MARKER,
    }
}
