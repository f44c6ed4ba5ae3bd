//! A real GPU, as ordering sees it.

use super::graph::{BatchGraph, PendingLaunch};
use super::native::{GraphNode, Native};
use super::stopwatch::{self, Stopwatch};
use crate::core::operation::Operation;
use crate::error::Result;
use crate::hip::{self, EventKind, Gpu, Launch, Priority, StreamCounts, StreamKind, ValueSlice};

/// Launches with more words of arguments than this are not batched, which bounds a batch's memory.
const MAX_WORDS: usize = 512;

/// Work that takes the host about as long to submit as it may take the GPU to do.
#[derive(Clone, Copy)]
pub enum Short<'a> {
    Kernel(&'a Launch, &'a ValueSlice, Option<&'a Stopwatch>),
    /// A fill or a copy that a graph has a node for.
    Transfer(&'a Operation),
    /// A fill or a copy, and our kernel that does the same, which is quicker in a graph.
    Builtin(&'a Operation, &'a Launch, &'a ValueSlice),
}

impl Native for &'static Gpu {
    type Stream = hip::Stream;
    type Event = hip::Event;
    type Launch<'a> = Short<'a>;
    type PendingLaunch = PendingLaunch;
    type Graph = BatchGraph;
    type Lock = parking_lot::RawMutex;
    type Entered = hip::Entered;

    const HAS_TIMER: bool = true;

    #[inline(always)]
    fn enter(self) -> Result<Self::Entered> {
        Gpu::enter(self)
    }

    fn create_stream(self, kind: StreamKind) -> Result<Self::Stream> {
        hip::Stream::create(self, kind)
    }

    fn create_event(self, kind: EventKind) -> Result<Self::Event> {
        hip::Event::create(self, kind)
    }

    fn has_free_hardware_queue(self, counts: StreamCounts, priority: Priority) -> bool {
        Gpu::has_free_hardware_queue(self, counts, priority)
    }

    fn streams_per_chain(self) -> usize {
        self.driver.graphs.streams_per_chain
    }

    #[inline(always)]
    fn launch(stream: &Self::Stream, launch: Short) -> Result {
        match launch {
            // Alone, the driver's fill is the quicker.
            Short::Transfer(operation) | Short::Builtin(operation @ Operation::Fill(_), ..) => {
                operation.issue(stream)
            }
            Short::Kernel(launch, values, None) | Short::Builtin(_, launch, values) => {
                stream.launch(launch, values)
            }
            Short::Kernel(launch, values, Some(stopwatch)) => stopwatch.launch(stream, launch, values),
        }
    }

    #[inline(always)]
    fn record(stream: &Self::Stream, event: &Self::Event) -> Result {
        stream.record(event)
    }

    fn wait_for(stream: &Self::Stream, event: &Self::Event) -> Result {
        stream.wait_for(event)
    }

    fn synchronize(stream: &Self::Stream) -> Result {
        stream.synchronize()
    }

    fn is_idle(stream: &Self::Stream) -> Result<bool> {
        stream.is_idle()
    }

    fn is_done(event: &Self::Event) -> Result<bool> {
        event.is_done()
    }

    fn wait_in_driver(event: &Self::Event, asleep: bool) -> Option<Result> {
        event.wait_in_driver(asleep)
    }

    /// If the driver has taken one launch with a key, it takes any.
    #[inline(always)]
    fn key(self, launch: Short, is_patched: bool) -> Option<u64> {
        let (launch, values) = match launch {
            Short::Kernel(launch, values, _) | Short::Builtin(_, launch, values) => (launch, values),
            Short::Transfer(operation) => {
                return Some(operation.transfer_words(self)?.into_iter().fold(0, hip::mix));
            }
        };
        let words = values.words();
        (words.len() <= MAX_WORDS)
            .then(|| if is_patched { launch.hash_shape() } else { launch.hash_with(words) })
    }

    fn is_transfer(launch: Short) -> bool {
        !matches!(launch, Short::Kernel(..))
    }

    #[inline(always)]
    fn keep(launch: Short, list: &mut Vec<PendingLaunch>, index: usize) {
        let pending = match launch {
            Short::Kernel(kernel, values, _) | Short::Builtin(_, kernel, values) => {
                let stopwatch =
                    if let Short::Kernel(.., stopwatch) = launch { stopwatch.cloned() } else { None };
                // The memory of the values is used again.
                if let Some((Operation::Launch(kept, kept_values), kept_stopwatch)) = list.get_mut(index) {
                    (*kept, *kept_stopwatch) = (*kernel, stopwatch);
                    return kept_values.assign(values);
                }
                (Operation::Launch(*kernel, values.into()), stopwatch)
            }
            Short::Transfer(operation) => (operation.clone(), None),
        };
        match list.get_mut(index) {
            Some(place) => *place = pending,
            None => list.push(pending),
        }
    }

    fn launch_pending(stream: &Self::Stream, launch: &PendingLaunch) -> Result {
        match launch {
            (Operation::Launch(launch, values), Some(stopwatch)) => stopwatch.launch(stream, launch, values),
            (operation, _) => operation.issue(stream),
        }
    }

    fn build(
        self,
        nodes: &[GraphNode],
        launches: &[PendingLaunch],
        events: &[&hip::Event],
    ) -> Result<BatchGraph> {
        BatchGraph::new(self, nodes, launches, events)
    }

    fn replay(
        stream: &Self::Stream,
        graph: &mut BatchGraph,
        launches: &[PendingLaunch],
        events: &[&hip::Event],
        may_patch: bool,
    ) -> Result<bool> {
        let stopwatches = launches.iter().filter_map(|(_, stopwatch)| stopwatch.as_ref());
        stopwatch::time(stream, stopwatches, || graph.replay_as(stream, launches, events, may_patch))
    }

    fn yield_now() {
        std::thread::yield_now();
    }

    #[inline(always)]
    fn this_thread() -> usize {
        hip::this_thread()
    }
}
