//! What ordering needs of a GPU.

use parking_lot::lock_api::{self, RawMutex};
use smallvec::SmallVec;

use crate::error::Result;
use crate::hip::{EventKind, Priority, StreamCounts, StreamKind};

pub type Mutex<N, T> = lock_api::Mutex<<N as Native>::Lock, T>;
pub type MutexGuard<'a, N, T> = lock_api::MutexGuard<'a, <N as Native>::Lock, T>;

/// A node of a batch's graph.
#[derive(Debug, PartialEq)]
pub struct GraphNode {
    /// It records the graph's next event. Any other node is the graph's next launch.
    pub is_record: bool,
    /// The earlier nodes that it follows.
    pub after: SmallVec<[usize; 2]>,
}

pub trait Native: Copy + Send + Sync + 'static {
    type Stream: Send + Sync;
    type Event: Send + Sync;
    /// Work that may be batched: a kernel, or a small fill or copy.
    type Launch<'a>: Copy;
    type PendingLaunch: Send;
    type Graph: Send;
    type Lock: RawMutex + Send + Sync;
    /// Keeps the GPU current on this thread. The default one does nothing.
    type Entered: Default;

    fn enter(self) -> Result<Self::Entered>;
    fn create_stream(self, kind: StreamKind) -> Result<Self::Stream>;
    fn create_event(self, kind: EventKind) -> Result<Self::Event>;
    fn has_free_hardware_queue(self, counts: StreamCounts, priority: Priority) -> bool;
    /// How many streams the driver makes for a graph without branches.
    fn streams_per_chain(self) -> usize;
    fn launch(stream: &Self::Stream, launch: Self::Launch<'_>) -> Result;
    fn record(stream: &Self::Stream, event: &Self::Event) -> Result;
    fn wait_for(stream: &Self::Stream, event: &Self::Event) -> Result;
    fn synchronize(stream: &Self::Stream) -> Result;
    fn is_idle(stream: &Self::Stream) -> Result<bool>;
    fn is_done(event: &Self::Event) -> Result<bool>;
    /// `None` where the caller has to poll.
    fn wait_in_driver(event: &Self::Event, asleep: bool) -> Option<Result>;

    /// A number that is the same for launches which can share a graph's node. `None` for one that is never batched.
    fn key(self, launch: Self::Launch<'_>, is_patched: bool) -> Option<u64>;
    /// Whether it is a short fill or copy, and so ends whatever the program does.
    fn is_transfer(_: Self::Launch<'_>) -> bool {
        false
    }
    /// Puts a copy of the launch at `index`, which is in the list or just past its end.
    fn keep(launch: Self::Launch<'_>, list: &mut Vec<Self::PendingLaunch>, index: usize);
    fn launch_pending(stream: &Self::Stream, launch: &Self::PendingLaunch) -> Result;
    fn build(
        self,
        nodes: &[GraphNode],
        launches: &[Self::PendingLaunch],
        events: &[&Self::Event],
    ) -> Result<Self::Graph>;
    /// Submits the launches through the graph, and nothing unless it returns true. `events` take the place of as many
    /// of the graph's own, from the first.
    fn replay(
        stream: &Self::Stream,
        graph: &mut Self::Graph,
        launches: &[Self::PendingLaunch],
        events: &[&Self::Event],
        may_patch: bool,
    ) -> Result<bool>;

    /// Whether pending launches have a thread that sends them after a while. A model says itself when that is.
    const HAS_TIMER: bool;
    fn yield_now();
    /// A number that no other thread has, and that is not 0.
    fn this_thread() -> usize;
}

/// What a command puts on its stream: a function that calls the driver, or a launch.
pub trait StreamWork<'a, N: Native>: Copy {
    fn issue(self, stream: &N::Stream) -> Result;

    fn batchable(self) -> Option<N::Launch<'a>> {
        None
    }
}

impl<N: Native, Issue: Fn(&N::Stream) -> Result + Copy> StreamWork<'_, N> for Issue {
    #[inline(always)]
    fn issue(self, stream: &N::Stream) -> Result {
        self(stream)
    }
}

/// A launch that may be left pending, and sent with others.
#[derive(Clone, Copy)]
pub struct Batchable<Launch>(pub Launch);

impl<'a, N: Native> StreamWork<'a, N> for Batchable<N::Launch<'a>> {
    #[inline(always)]
    fn issue(self, stream: &N::Stream) -> Result {
        N::launch(stream, self.0)
    }

    #[inline(always)]
    fn batchable(self) -> Option<N::Launch<'a>> {
        Some(self.0)
    }
}
