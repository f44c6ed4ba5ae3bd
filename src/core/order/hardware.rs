//! Counts a GPU's native streams, to know which of them have a hardware queue to themselves.
//!
//! A hardware queue runs its packets in order, whichever stream they came from. So while streams share one, what is
//! pending on one stream must be sent before another submits, or it would wait for later work.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, SeqCst};

use super::native::{Mutex, Native};
use crate::error::Result;
use crate::hip::{Priority, StreamCounts, StreamKind};

/// The kind of most queues' streams, and of those that the driver makes for graphs.
pub const ORDINARY: StreamKind = StreamKind { priority: Priority::Normal, syncs_with_default: false };
/// At most so many streams are made ahead of need.
const MOST_RESERVED: usize = 7;

pub struct Hardware<N: Native> {
    gpu: N,
    /// Native streams that have not been destroyed, by priority. Events keep theirs alive.
    alive: [AtomicUsize; 3],
    created: AtomicUsize,
    /// How many graphs have branches, for which the driver makes a number of streams that we cannot know.
    branching_graphs: AtomicUsize,
    /// How many streams and graphs that are in use may share a hardware queue.
    sharers: AtomicUsize,
    /// Ordinary streams that were made ahead of need, and have hardware queues to themselves.
    reserved: Mutex<N, Vec<N::Stream>>,
}

/// Stands for the streams that the driver has made for one graph. It must outlive the graph.
pub struct DriverStreams<N: Native> {
    hardware: &'static Hardware<N>,
    has_branches: bool,
}

impl<N: Native> Hardware<N> {
    pub fn new(gpu: N) -> Self {
        let (alive, created, branching_graphs, sharers, reserved) = Default::default();
        Self { gpu, alive, created, branching_graphs, sharers, reserved }
    }

    /// A new stream, and whether it may share its hardware queue.
    pub fn create_stream(&self, kind: StreamKind) -> Result<(N::Stream, bool)> {
        let reserved = (kind == ORDINARY).then(|| self.reserved.lock().pop()).flatten();
        reserved.map_or_else(|| self.ask_driver(kind), |native| Ok((native, false)))
    }

    fn ask_driver(&self, kind: StreamKind) -> Result<(N::Stream, bool)> {
        self.note_created(kind);
        let native = self.gpu.create_stream(kind).inspect_err(|_| self.note_destroyed(kind))?;
        // The other streams are counted afterwards, so that those which other threads made meanwhile are among them.
        let mut others = self.counts();
        others.alive[kind.priority as usize] -= 1;
        others.created -= 1;
        // Streams that synchronise with the default stream hold one another up through it.
        Ok((native, kind.syncs_with_default || !self.has_free_queue(others, kind.priority)))
    }

    fn counts(&self) -> StreamCounts {
        let alive = self.alive.each_ref().map(|count| count.load(SeqCst));
        StreamCounts { alive, created: self.created.load(SeqCst) }
    }

    fn has_free_queue(&self, counts: StreamCounts, priority: Priority) -> bool {
        self.branching_graphs.load(SeqCst) == 0 && self.gpu.has_free_hardware_queue(counts, priority)
    }

    pub fn note_created(&self, kind: StreamKind) {
        self.alive[kind.priority as usize].fetch_add(1, SeqCst);
        self.created.fetch_add(1, SeqCst);
    }

    pub fn note_destroyed(&self, kind: StreamKind) {
        self.alive[kind.priority as usize].fetch_sub(1, SeqCst);
    }

    pub fn add_sharer(&self) {
        self.sharers.fetch_add(1, SeqCst);
    }

    pub fn remove_sharer(&self) {
        self.sharers.fetch_sub(1, SeqCst);
    }

    /// Whether any stream in use may share its hardware queue.
    #[inline(always)]
    pub fn is_shared(&self) -> bool {
        self.sharers.load(Acquire) > 0
    }

    /// Counts the streams of a graph that is about to be instantiated.
    pub fn count_graph(&'static self, has_branches: bool) -> DriverStreams<N> {
        if has_branches {
            self.branching_graphs.fetch_add(1, SeqCst);
            self.add_sharer();
        } else if self.gpu.streams_per_chain() > 0 {
            self.reserve_free_queues();
            (0..self.gpu.streams_per_chain()).for_each(|_| self.note_created(ORDINARY));
        }
        DriverStreams { hardware: self, has_branches }
    }

    /// Takes the free hardware queues for later streams of ours. A chain's idle streams would take them otherwise, and
    /// leave ours to share.
    fn reserve_free_queues(&self) {
        while self.reserved.lock().len() < MOST_RESERVED
            && self.has_free_queue(self.counts(), ORDINARY.priority)
        {
            match self.ask_driver(ORDINARY) {
                Ok((native, false)) => self.reserved.lock().push(native),
                Ok((native, true)) => {
                    drop(native);
                    return self.note_destroyed(ORDINARY);
                }
                Err(_) => return,
            }
        }
    }
}

impl<N: Native> Drop for DriverStreams<N> {
    fn drop(&mut self) {
        let hardware = self.hardware;
        if self.has_branches {
            hardware.branching_graphs.fetch_sub(1, SeqCst);
            hardware.remove_sharer();
        } else {
            (0..hardware.gpu.streams_per_chain()).for_each(|_| hardware.note_destroyed(ORDINARY));
        }
    }
}
