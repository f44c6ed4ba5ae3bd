//! What ordering needs of a GPU.

use std::sync::Arc;

use parking_lot::lock_api::RawMutex;

use super::Stream;
use super::batch::Timer;
use super::stopwatch::{self, Stopwatch};
use crate::error::Result;
use crate::hip::{self, EventKind, Gpu, Priority, StreamCounts, StreamKind};

pub trait Native: Copy + 'static {
    type Stream;
    type Event;
    type Launch<'a>: Copy;
    type HeldLaunch;
    type Graph;
    type Lock: RawMutex;
    /// Keeps the GPU current on this thread. The default one does nothing.
    type Entered: Default;

    fn enter(self) -> Result<Self::Entered>;
    fn create_stream(self, kind: StreamKind) -> Result<Self::Stream>;
    fn create_event(self, kind: EventKind) -> Result<Self::Event>;
    fn has_free_hardware_queue(self, counts: StreamCounts, priority: Priority) -> bool;
    fn launch(stream: &Self::Stream, launch: Self::Launch<'_>) -> Result;
    fn record(stream: &Self::Stream, event: &Self::Event) -> Result;
    fn wait_for(stream: &Self::Stream, event: &Self::Event) -> Result;
    fn synchronize(stream: &Self::Stream) -> Result;
    fn is_idle(stream: &Self::Stream) -> Result<bool>;
    fn is_done(event: &Self::Event) -> Result<bool>;
    fn yield_now() {
        std::thread::yield_now();
    }
    /// `None` where the caller has to poll.
    fn wait_in_driver(event: &Self::Event, asleep: bool) -> Option<Result>;

    /// A number that is the same for launches which can share a graph's node. `None` for one that is never held.
    fn key(launch: Self::Launch<'_>) -> Option<u64>;
    /// Puts a copy of the launch at `index`, which is in the list or just past its end.
    fn hold(launch: Self::Launch<'_>, list: &mut Vec<Self::HeldLaunch>, index: usize);
    fn launch_held(stream: &Self::Stream, launch: &Self::HeldLaunch) -> Result;
    fn build(stream: &Self::Stream, launches: &[Self::HeldLaunch]) -> Result<Self::Graph>;
    /// Submits the launches through the graph. Nothing is submitted unless it returns true.
    fn replay(stream: &Self::Stream, graph: &mut Self::Graph, launches: &[Self::HeldLaunch]) -> Result<bool>;
    fn start_timer(stream: &Arc<Stream<Self>>) -> Option<Timer>;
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

/// A launch that may be held back, and sent with others.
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

impl Native for &'static Gpu {
    type Stream = hip::Stream;
    type Event = hip::Event;
    type Launch<'a> = (&'a hip::Launch, &'a hip::ValueSlice, Option<&'a Stopwatch>);
    type HeldLaunch = (hip::Launch, hip::Values, Option<Stopwatch>);
    type Graph = hip::Chain;
    type Lock = parking_lot::RawMutex;
    type Entered = hip::Entered;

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

    #[inline(always)]
    fn launch(stream: &Self::Stream, (launch, values, stopwatch): Self::Launch<'_>) -> Result {
        match stopwatch {
            None => stream.launch(launch, values),
            Some(stopwatch) => stopwatch.launch(stream, launch, values),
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

    fn key((launch, values, _): Self::Launch<'_>) -> Option<u64> {
        hip::Chain::key(launch, values)
    }

    fn hold((launch, values, stopwatch): Self::Launch<'_>, list: &mut Vec<Self::HeldLaunch>, index: usize) {
        match list.get_mut(index) {
            Some(held) => {
                held.0 = *launch;
                held.1.assign(values);
                held.2 = stopwatch.cloned();
            }
            None => list.push((*launch, values.into(), stopwatch.cloned())),
        }
    }

    fn launch_held(stream: &Self::Stream, (launch, values, stopwatch): &Self::HeldLaunch) -> Result {
        Self::launch(stream, (launch, values, stopwatch.as_ref()))
    }

    fn build(stream: &Self::Stream, launches: &[Self::HeldLaunch]) -> Result<Self::Graph> {
        hip::Chain::new(stream.gpu, launches)
    }

    fn replay(stream: &Self::Stream, graph: &mut Self::Graph, launches: &[Self::HeldLaunch]) -> Result<bool> {
        let stopwatches = launches.iter().filter_map(|(.., stopwatch)| stopwatch.as_ref());
        stopwatch::time(stream, stopwatches, || graph.replay_as(stream, launches))
    }

    fn start_timer(stream: &Arc<Stream<Self>>) -> Option<Timer> {
        let stream = Arc::downgrade(stream);
        Timer::start(move || stream.upgrade().iter().for_each(|stream| stream.send_overdue()))
    }
}
