//! What ordering needs of a GPU.

use parking_lot::lock_api::RawMutex;

use crate::error::Result;
use crate::hip::{self, EventKind, Gpu, Priority, StreamCounts, StreamKind};

pub trait Native: Copy + 'static {
    type Stream;
    type Event;
    type Lock: RawMutex;
    /// Keeps the GPU current on this thread. The default one does nothing.
    type Entered: Default;

    fn enter(self) -> Result<Self::Entered>;
    fn create_stream(self, kind: StreamKind) -> Result<Self::Stream>;
    fn create_event(self, kind: EventKind) -> Result<Self::Event>;
    fn has_free_hardware_queue(self, counts: StreamCounts, priority: Priority) -> bool;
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
}

impl Native for &'static Gpu {
    type Stream = hip::Stream;
    type Event = hip::Event;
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
}
