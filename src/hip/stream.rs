//! The driver's streams and events.
//!
//! What submits to a stream expects the stream's GPU to be current: see [`Gpu::enter`].

use super::handles::{EventHandle, StreamHandle};
use super::{Gpu, NativeHandle, Priority, is_live, status};
use crate::error::Result;

pub(super) const NON_BLOCKING: u32 = 1;
pub(super) const BLOCKING_SYNC: u32 = 1;
pub(super) const DISABLE_TIMING: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StreamKind {
    pub priority: Priority,
    /// Whether the stream and the driver's default stream wait for each other.
    pub syncs_with_default: bool,
}

pub struct Stream {
    pub gpu: &'static Gpu,
    pub(super) raw: StreamHandle,
    owned: bool,
}

impl Stream {
    pub fn create(gpu: &'static Gpu, kind: StreamKind) -> Result<Self> {
        let _entered = gpu.enter()?;
        let (mut raw, mut least, mut greatest) = (StreamHandle::default(), 0, 0);
        // SAFETY: the calls write the values that they are pointed to.
        unsafe {
            gpu.driver.priority_range(&mut least, &mut greatest)?;
            let priority = [least, 0, greatest][kind.priority as usize];
            gpu.driver.stream_create(
                &mut raw,
                if kind.syncs_with_default { 0 } else { NON_BLOCKING },
                priority,
            )?;
        }
        Ok(Self { gpu, raw, owned: true })
    }

    /// Null is the driver's default stream.
    pub fn import(gpu: &'static Gpu, native: NativeHandle, owned: bool) -> Self {
        Self { gpu, raw: StreamHandle(native.value()), owned: owned && !native.is_null() }
    }

    pub fn native(&self) -> usize {
        self.raw.0
    }

    pub fn is_owned(&self) -> bool {
        self.owned
    }

    #[inline]
    pub fn record(&self, event: &Event) -> Result {
        // SAFETY: both handles are live.
        unsafe { self.gpu.driver.event_record(event.raw, self.raw) }
    }

    /// The driver captures the event's record at the time of the call, so the event may then be reused.
    #[inline]
    pub fn wait_for(&self, event: &Event) -> Result {
        // SAFETY: both handles are live.
        unsafe { self.gpu.driver.stream_wait_event(self.raw, event.raw, 0) }
    }

    pub fn is_idle(&self) -> Result<bool> {
        let _entered = self.gpu.enter()?;
        // SAFETY: the stream is live.
        match unsafe { self.gpu.driver.stream_query(self.raw) } {
            Err(cause) if cause.native() == status::NOT_READY => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn synchronize(&self) -> Result {
        if !is_live() {
            return Ok(());
        }
        let _entered = self.gpu.enter()?;
        if self.gpu.vendor().backend().locks_stream_while_waiting(self.gpu.driver)
            && let Ok(end) = Event::create(self.gpu, EventKind::Plain)
        {
            self.record(&end)?;
            while !end.is_done()? {
                std::thread::yield_now();
            }
            return Ok(());
        }
        // SAFETY: the stream is live.
        unsafe { self.gpu.driver.stream_synchronize(self.raw) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: the stream is ours, and no event that was recorded on it is used again.
            let _ = self.gpu.enter().and_then(|_entered| unsafe { self.gpu.driver.stream_destroy(self.raw) });
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Plain,
    /// One on which the driver puts a waiting thread to sleep.
    Sleeping,
    Timed,
}

impl EventKind {
    /// The best event for a low-power wait.
    pub fn for_sleeping(gpu: &Gpu) -> Self {
        if gpu.facts().has_usable_event_wait { Self::Sleeping } else { Self::Plain }
    }
}

pub struct Event {
    gpu: &'static Gpu,
    pub(super) raw: EventHandle,
    /// Unknown for the application's event, which is not ours to destroy.
    kind: Option<EventKind>,
}

impl Event {
    pub fn create(gpu: &'static Gpu, kind: EventKind) -> Result<Self> {
        let flags = match kind {
            EventKind::Plain => DISABLE_TIMING,
            EventKind::Sleeping => DISABLE_TIMING | BLOCKING_SYNC,
            EventKind::Timed => 0,
        };
        let _entered = gpu.enter()?;
        let mut raw = EventHandle::default();
        // SAFETY: the call writes one handle.
        unsafe { gpu.driver.event_create(&mut raw, flags) }?;
        Ok(Self { gpu, raw, kind: Some(kind) })
    }

    pub fn import(gpu: &'static Gpu, native: NativeHandle) -> Self {
        Self { gpu, raw: EventHandle(native.value()), kind: None }
    }

    pub fn native(&self) -> usize {
        self.raw.0
    }

    #[inline]
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the event is live, and so is the stream that HIP reads through it.
        unsafe { self.gpu.driver.event_is_done(self.raw) }
    }

    /// Waits in the driver, asleep or spinning as asked, or returns `None` where the caller has to poll.
    #[inline]
    pub fn wait_in_driver(&self, asleep: bool) -> Option<Result> {
        let fits = self.kind.is_some_and(|kind| (kind == EventKind::Sleeping) == asleep);
        // SAFETY: the event is live.
        (fits && self.gpu.facts().has_usable_event_wait)
            .then(|| unsafe { self.gpu.driver.event_synchronize(self.raw) })
    }

    /// Nanoseconds from `earlier` to this event, both timed and done. The driver's float holds seven digits.
    pub fn nanoseconds_since(&self, earlier: &Self) -> Result<i64> {
        let _entered = self.gpu.enter()?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and the call writes one float.
        unsafe { self.gpu.driver.event_elapsed(&mut milliseconds, earlier.raw, self.raw) }?;
        Ok((f64::from(milliseconds) * 1e6).round() as i64)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        if self.kind.is_some() {
            // SAFETY: the event is ours, and waits that were queued on it do not need it.
            let _ = unsafe { self.gpu.driver.event_destroy(self.raw) };
        }
    }
}
