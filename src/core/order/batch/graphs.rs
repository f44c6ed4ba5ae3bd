//! The graphs that a batch has built, and when it builds another.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use super::policy::{Batching, Patching};
use crate::core::order::hardware::DriverStreams;
use crate::core::order::native::{GraphNode, Native};
use crate::core::order::progress::Destination;
use crate::core::order::slot::SharedSlot;
use crate::log::{self, Level};

/// The most graphs that one batch keeps, and that one GPU's batches do.
const MOST: usize = 64;
const MOST_ON_GPU: usize = 256;
/// A graph that none of so many parts has used may be replaced.
const STALE: u64 = 1024;

pub struct Graph<S: Destination> {
    native: <S::Gpu as Native>::Graph,
    _streams: DriverStreams<S::Gpu>,
    key: u64,
    shape: Vec<u64>,
    /// The owners of the events that it was built with, and of those that it records now.
    slots: [Vec<SharedSlot<S>>; 2],
    /// The stream of its last replay, and that stream's count of submissions with it.
    pub replayed: Option<(Weak<S>, u64)>,
    used_at: u64,
    count: &'static AtomicUsize,
}

impl<S: Destination> Graph<S> {
    fn is_idle(&self) -> bool {
        self.replayed
            .as_ref()
            .is_none_or(|(stream, end)| stream.upgrade().is_none_or(|stream| stream.has_reached(*end)))
    }
}

impl<S: Destination> Drop for Graph<S> {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
    }
}

/// A part of a sequence that is to be sent as one graph.
pub struct Part<'a, S: Destination> {
    /// A hash of its launches' keys and its streams.
    pub key: u64,
    /// Numbers that decide its nodes. A chain has none.
    pub shape: &'a [u64],
    pub launches: &'a [<S::Gpu as Native>::PendingLaunch],
    /// The points that it records, and then the events that it records at every replay.
    pub slots: &'a [&'a SharedSlot<S>],
    pub fixed_events: &'a [&'a <S::Gpu as Native>::Event],
    pub carrier: &'a <S::Gpu as Native>::Stream,
    /// A stream that follows the replay once it has done so many submissions.
    pub end: (&'a Arc<S>, u64),
}

pub struct Graphs<S: Destination> {
    all: Vec<Graph<S>>,
    /// The keys of the latest parts that found no graph.
    missed: VecDeque<u64>,
    parts: u64,
    /// One was built since this was last cleared.
    pub has_built: bool,
}

impl<S: Destination> Graphs<S> {
    pub fn new() -> Self {
        Self { all: Vec::new(), missed: VecDeque::new(), parts: 0, has_built: false }
    }

    pub fn are_idle(&self) -> bool {
        self.all.iter().all(Graph::is_idle)
    }

    pub fn take(&mut self) -> Vec<Graph<S>> {
        self.missed.clear();
        std::mem::take(&mut self.all)
    }

    /// Sends the part as a graph, if it has one or now earns one. If not, nothing has been submitted.
    pub fn replay(
        &mut self,
        batching: &Batching<S>,
        part: &Part<S>,
        nodes: impl FnOnce() -> Vec<GraphNode>,
    ) -> Option<()> {
        self.parts += 1;
        let events =
            part.slots.iter().map(|slot| slot.event(batching.gpu).ok()).collect::<Option<Vec<_>>>()?;
        let known = self.all.iter().position(|graph| graph.key == part.key && graph.shape == part.shape);
        let index = known.or_else(|| self.build(batching, part, &events, nodes))?;
        let graph = &mut self.all[index];
        let may_patch = match batching.policy.patching {
            Patching::Never => false,
            Patching::WhileIdle => graph.is_idle(),
            Patching::Always => true,
        };
        let outcome = S::Gpu::replay(part.carrier, &mut graph.native, part.launches, &events, may_patch);
        graph.slots[1].clear();
        if !outcome.is_ok_and(|was_sent| was_sent) {
            // Its events may be neither the old ones nor the new ones now, so it is never used again.
            graph.shape.extend(part.slots.first().map(|_| u64::MAX));
            return None;
        }
        graph.slots[1].extend(part.slots.iter().copied().cloned());
        (graph.replayed, graph.used_at) = (Some((Arc::downgrade(part.end.0), part.end.1)), self.parts);
        let (id, count) = (part.end.0.id, part.launches.len());
        log::write(Level::Debug, format_args!("stream {id} sent {count} launches as one graph"));
        Some(())
    }

    #[cold]
    fn build(
        &mut self,
        batching: &Batching<S>,
        part: &Part<S>,
        events: &[&<S::Gpu as Native>::Event],
        nodes: impl FnOnce() -> Vec<GraphNode>,
    ) -> Option<usize> {
        // The events that a program keeps decide where a sequence is split, and may differ each time.
        if batching.policy.is_measured && !self.missed.contains(&part.key) {
            self.missed.truncate(MOST - 1);
            self.missed.push_front(part.key);
            return None;
        }
        let (count, now) = (batching.graphs, self.parts);
        if self.all.len() == MOST || count.load(Relaxed) >= MOST_ON_GPU {
            let stale = self.all.iter().position(|graph| now - graph.used_at > STALE && graph.is_idle())?;
            self.all.swap_remove(stale);
        }
        self.has_built = true;
        let _streams = batching.hardware.count_graph(false);
        let native =
            batching.gpu.build(&nodes(), part.launches, &[events, part.fixed_events].concat()).ok()?;
        let (id, launches) = (part.end.0.id, part.launches.len());
        log::write(Level::Info, format_args!("stream {id} built a graph of {launches} launches"));
        count.fetch_add(1, Relaxed);
        let slots = [part.slots.iter().copied().cloned().collect(), Vec::new()];
        let (key, shape) = (part.key, part.shape.to_vec());
        self.all.push(Graph { native, _streams, key, shape, slots, replayed: None, used_at: now, count });
        Some(self.all.len() - 1)
    }
}
