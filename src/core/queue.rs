//! A queue: turns commands into submissions, and makes their events.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ur_sys::*;

use super::context::Context;
use super::device::DeviceRef;
use super::event::{Profile, Signal};
use super::memory::Heap;
use super::object::Shared;
use super::order::{Lanes, Marks, Scope, Want};
use super::timing::Submission;
use super::work::{Operation, Work};
use super::{Points, Stream};
use crate::error::{Result, ensure};
use crate::hip::{self, EventKind, Gpu, Priority, StreamKind};

pub struct Queue {
    pub context: Shared<Context>,
    pub device: DeviceRef,
    pub flags: ur_queue_flags_t,
    lanes: Lanes<&'static Gpu>,
    /// Host waits sleep from a low-power barrier until one of them has outlasted it. These count the barriers
    /// submitted, and those outlasted.
    low_power_barriers: AtomicU64,
    outlasted: AtomicU64,
}

/// When a command runs, and what the caller wants to know of it.
#[derive(Default)]
pub struct Request {
    pub after: Points,
    pub scope: Scope,
    pub wants_signal: bool,
    pub blocking: bool,
    /// Its times are taken even if the queue does not profile.
    pub timed: bool,
}

/// A host wait's manner, as it stood when a command was submitted.
#[derive(Clone, Copy, Default)]
pub struct Manner {
    pub asleep: bool,
    barriers: u64,
}

/// Work that has no need of a stream.
const NO_WORK: Option<fn(&hip::Stream) -> Result> = None;

thread_local! {
    /// The queue whose native command this thread is in, and the stream that its event will cover.
    static IN_NATIVE_COMMAND: Cell<(*const Queue, usize)> = const { Cell::new((std::ptr::null(), 0)) };
}

impl Queue {
    pub fn new(context: Shared<Context>, device: DeviceRef, flags: ur_queue_flags_t) -> Result<Self> {
        if flags & UR_QUEUE_FLAG_USE_DEFAULT_STREAM != 0 {
            return Self::imported(context, device, flags, || hip::Stream::import(device.gpu, 0, false));
        }
        let in_order = flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let kind = Self::stream_kind(&context, device, flags)?;
        device.gpu.note_use();
        Ok(Self::with_lanes(context, device, flags, Lanes::new(device.streams.clone(), kind, in_order)))
    }

    /// `stream` is called once the arguments are known to be good, so that a refusal destroys nothing.
    pub fn imported(
        context: Shared<Context>,
        device: DeviceRef,
        flags: ur_queue_flags_t,
        stream: impl FnOnce() -> hip::Stream,
    ) -> Result<Self> {
        let lanes =
            Lanes::imported(device.streams.clone(), Self::stream_kind(&context, device, flags)?, stream())?;
        Ok(Self::with_lanes(context, device, flags, lanes))
    }

    fn with_lanes(
        context: Shared<Context>,
        device: DeviceRef,
        flags: ur_queue_flags_t,
        lanes: Lanes<&'static Gpu>,
    ) -> Self {
        Self {
            context,
            device,
            flags,
            lanes,
            low_power_barriers: AtomicU64::new(0),
            outlasted: AtomicU64::new(0),
        }
    }

    fn stream_kind(context: &Context, device: DeviceRef, flags: ur_queue_flags_t) -> Result<StreamKind> {
        context.index_of(device)?;
        let has = |wanted| flags & wanted == wanted;
        for (clash, what) in [
            (UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PRIORITY_HIGH, "both of low and of high priority"),
            (
                UR_QUEUE_FLAG_SUBMISSION_BATCHED | UR_QUEUE_FLAG_SUBMISSION_IMMEDIATE,
                "both batched and immediate",
            ),
            (UR_QUEUE_FLAG_ON_DEVICE, "on the device"),
        ] {
            ensure!(!has(clash), UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES, "a queue cannot be {what}");
        }
        let priority = match (has(UR_QUEUE_FLAG_PRIORITY_LOW), has(UR_QUEUE_FLAG_PRIORITY_HIGH)) {
            (true, _) => Priority::Low,
            (_, true) => Priority::High,
            _ => Priority::Normal,
        };
        Ok(StreamKind { priority, joins_default: has(UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM) })
    }

    #[inline]
    pub fn enqueue(&self, mut request: Request, work: &Work) -> Result<Option<Signal>> {
        for used in &work.uses {
            used.storage.bring_to(self, used.writes, &mut request.after)?;
        }
        let issue = |stream: &hip::Stream| work.operation.issue(stream);
        match work.operation {
            Operation::Nothing => self.submit(request, NO_WORK),
            _ if work.operation.prepare(self.device.gpu) => self.submit_stalling(request, issue),
            _ => self.submit(request, Some(issue)),
        }
    }

    /// A command that does nothing but take its place in the order.
    pub fn mark(&self, request: Request) -> Result<Option<Signal>> {
        self.submit(request, NO_WORK)
    }

    /// Makes the host's waits sleep, from the next command on.
    pub fn enter_low_power(&self) {
        self.low_power_barriers.fetch_add(1, Ordering::Relaxed);
    }

    #[inline]
    pub fn submit(
        &self,
        mut request: Request,
        work: Option<impl FnOnce(&hip::Stream) -> Result>,
    ) -> Result<Option<Signal>> {
        let (manner, submission) = (self.manner(), self.submission(&request)?);
        let want = match submission {
            Some(_) => Want::StartAndEnd,
            None if request.wants_signal || request.blocking => Want::End(self.event_kind(manner)),
            None => Want::Nothing,
        };
        let (_, marks) = self.lanes.submit(&mut request.after, request.scope, work, want)?;
        self.conclude(&request, manner, submission, marks)
    }

    /// Submits work in which the driver would wait for the stream, holding its own lock on it. We wait first.
    pub fn submit_stalling(
        &self,
        request: Request,
        work: impl FnOnce(&hip::Stream) -> Result,
    ) -> Result<Option<Signal>> {
        self.submit_unlocked(request, work, |stream| {
            let manner = self.manner();
            if !stream.is_known_idle() {
                stream.end(self.event_kind(manner))?.wait(manner.asleep)?;
            }
            self.note_waited(manner);
            Ok(())
        })
    }

    /// Runs the application's function, which submits to the stream that [`Self::native_stream`] gives it.
    pub fn submit_native(&self, request: Request, function: impl FnOnce()) -> Result<Option<Signal>> {
        let work = |stream: &hip::Stream| {
            let outer = IN_NATIVE_COMMAND.replace((self, stream.native()));
            stream.gpu.keeping_current(function);
            IN_NATIVE_COMMAND.set(outer);
            Ok(())
        };
        self.submit_unlocked(request, work, |stream| self.device.streams.export(stream))
    }

    fn submit_unlocked(
        &self,
        mut request: Request,
        work: impl FnOnce(&hip::Stream) -> Result,
        before: impl FnOnce(&Arc<Stream>) -> Result,
    ) -> Result<Option<Signal>> {
        let submission = self.submission(&request)?;
        let (stream, _) = self.lanes.submit(&mut request.after, request.scope, NO_WORK, Want::Nothing)?;
        before(stream)?;
        let start = submission.as_ref().map(|_| stream.end(EventKind::Timed)).transpose()?;
        stream.run_unlocked(work)??;
        let manner = self.manner();
        let kind = if start.is_some() { EventKind::Timed } else { self.event_kind(manner) };
        let end = (request.wants_signal || request.blocking).then(|| stream.end(kind)).transpose()?;
        self.conclude(&request, manner, submission, Marks { start, end })
    }

    #[inline]
    fn submission(&self, request: &Request) -> Result<Option<Submission>> {
        let profiled =
            request.wants_signal && (request.timed || self.flags & UR_QUEUE_FLAG_PROFILING_ENABLE != 0);
        profiled.then(|| Submission::now(self.device)).transpose()
    }

    #[inline]
    fn conclude(
        &self,
        request: &Request,
        manner: Manner,
        submission: Option<Submission>,
        marks: Marks<&'static Gpu>,
    ) -> Result<Option<Signal>> {
        let Some(end) = marks.end else { return Ok(None) };
        if request.blocking {
            end.wait(manner.asleep)?;
            self.note_waited(manner);
        }
        let profile = submission.zip(marks.start).map(|(submission, start)| Profile { submission, start });
        Ok(request.wants_signal.then_some(Signal { end, profile, manner }))
    }

    #[inline]
    fn manner(&self) -> Manner {
        let barriers = self.low_power_barriers.load(Ordering::Relaxed);
        let always = self.flags & UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP != 0;
        Manner { asleep: always || barriers > self.outlasted.load(Ordering::Relaxed), barriers }
    }

    fn event_kind(&self, manner: Manner) -> EventKind {
        if manner.asleep { EventKind::for_sleeping(self.device.gpu.vendor()) } else { EventKind::Plain }
    }

    pub fn note_waited(&self, manner: Manner) {
        if manner.asleep {
            self.outlasted.fetch_max(manner.barriers, Ordering::Relaxed);
        }
    }

    pub fn finish(&self) -> Result {
        let manner = self.manner();
        if manner.asleep {
            self.lanes.ends(self.event_kind(manner))?.wait(true)?;
            self.note_waited(manner);
        } else {
            self.lanes.synchronize()?;
        }
        Heap::settle_if_overdrawn(&self.context);
        Ok(())
    }

    pub fn flush(&self) -> Result {
        self.lanes.flush()
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.lanes.is_idle(hip::Stream::is_idle)
    }

    pub fn only_stream(&self) -> Option<&Arc<Stream>> {
        self.lanes.only_stream()
    }

    pub fn native_stream(&self) -> Result<usize> {
        match IN_NATIVE_COMMAND.get() {
            (queue, stream) if std::ptr::eq(queue, self) => Ok(stream),
            _ => Ok(self.lanes.export()?.native.native()),
        }
    }

    /// Gives the streams back, when the application has let go. Its events may keep the rest for longer.
    pub fn close(&self) {
        self.lanes.close(|stream| !stream.is_owned());
    }
}
