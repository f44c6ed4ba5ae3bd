//! The lower half of a queue: it puts operations on the queue's streams, and waits for them.
//!
//! It knows nothing of events, memory objects or graphs. Those are layers above it, which submit through it.

use std::cell::Cell;
use std::slice;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ur_sys::*;

use super::bounce::BounceBuffer;
use super::completion::{Completion, Measure, Profile, WaitMode};
use super::context::Context;
use super::device::DeviceRef;
use super::low_power::{Hashes, LowPower};
use super::object::Shared;
use super::operation::{Operation, SHORT_COPY};
use super::order::{Batchable, Ordering, QueueStreams, Short, Stopwatch, StreamWork, WantedPoints};
use super::timing::{Submission, TimedLaunch};
use super::{Fences, Point, Stream, observation, trace};
use crate::error::{Error, Result, ensure};
use crate::hip::{
    self, Bounced, Delivery, EventKind, Gpu, Launch, NativeHandle, Priority, StreamKind, ValueSlice,
};
use crate::rare::{out_of_line, rarely};

pub struct Submitter {
    pub context: Shared<Context>,
    pub device: DeviceRef,
    pub flags: ur_queue_flags_t,
    streams: QueueStreams<&'static Gpu>,
    low_power: LowPower,
    /// The latest launch that a trace timed by a stopwatch.
    traced_launch: Mutex<Option<Arc<TimedLaunch>>>,
}

/// When a command runs, and what the caller wants to know of it.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub after: &'a [Point],
    pub ordering: Ordering,
    pub wants_completion: bool,
    pub timing: Timing,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Timing {
    #[default]
    Off,
    ForTrace,
    ForApplication,
}

impl<'a> Request<'a> {
    /// For one step of a larger command, whose next step will wait for it.
    pub fn step(after: &'a [Point]) -> Self {
        Self { after, wants_completion: true, ..Self::default() }
    }
}

/// For a command that only takes its place in the order.
const NO_WORK: Option<fn(&hip::Stream) -> Result> = None;

/// Stands in a forecast for any work but a launch.
const OTHER_WORK: Hashes = [1; 2];

/// A small download waits this long for its queue, where it must not wait for good. After that one of the driver's
/// threads delivers it, which adds some tens of microseconds.
const DOWNLOAD_PATIENCE: Duration = Duration::from_millis(1);

type AnyWork<'a> = Option<&'a dyn Fn(&hip::Stream) -> Result>;

thread_local! {
    /// The queue whose native command this thread is in, and the stream that its event will cover.
    static IN_NATIVE_COMMAND: Cell<(*const Submitter, usize)> = const { Cell::new((std::ptr::null(), 0)) };
}

/// Blocks until a command is done, and shows that in the trace.
#[inline]
pub fn wait_for(point: &Point, mode: WaitMode) -> Result {
    if point.is_known_done() {
        trace::write_finished();
        return Ok(());
    }
    trace::host_wait(mode.is_asleep(), || point.wait(mode.is_asleep()))
}

impl Submitter {
    /// `native` is one of the application's streams for the queue to keep to, and whether the queue is to destroy it.
    pub fn new(
        context: Shared<Context>,
        device: DeviceRef,
        flags: ur_queue_flags_t,
        native: Option<(NativeHandle, bool)>,
    ) -> Result<Self> {
        let kind = Self::stream_kind(&context, device, flags)?;
        let default = (flags & UR_QUEUE_FLAG_USE_DEFAULT_STREAM != 0).then_some((NativeHandle::NULL, false));
        device.gpu.note_use();
        device.gpu.load_quick_builtins();
        let streams = match native.or(default) {
            Some((native, owned)) => {
                QueueStreams::imported(device.streams, kind, hip::Stream::import(device.gpu, native, owned))?
            }
            None => QueueStreams::new(
                device.streams,
                kind,
                flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            ),
        };
        Ok(Self {
            context,
            device,
            flags,
            streams,
            low_power: LowPower::new(flags & UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP != 0),
            traced_launch: Mutex::default(),
        })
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
        Ok(StreamKind { priority, syncs_with_default: has(UR_QUEUE_FLAG_SYNC_WITH_DEFAULT_STREAM) })
    }

    pub fn is_in_order(&self) -> bool {
        self.flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    #[inline(always)]
    pub fn profiles(&self) -> bool {
        self.flags & UR_QUEUE_FLAG_PROFILING_ENABLE != 0
    }

    pub fn submit_operation(&self, request: Request, operation: &Operation) -> Result<Option<Completion>> {
        if let Some((bounced, buffer)) = self.bounce(request, operation) {
            return self.submit_bounced(request, bounced, buffer);
        }
        let (gpu, issue) = (self.device.gpu, |stream: &hip::Stream| operation.issue(stream));
        let completion = match operation {
            Operation::Nothing => self.mark(request),
            Operation::Library(_) => self.submit_unlocked(request, |_| Ok(()), issue),
            _ if self.device.reclaiming(|| operation.blocks(gpu))? => self.submit_blocking(request, issue),
            _ => self.submit_at_once(request, operation),
        }?;
        Ok(trace::with_size(completion, || operation.size(gpu)))
    }

    /// Submits an operation that does not wait for its stream.
    fn submit_at_once(&self, request: Request, operation: &Operation) -> Result<Option<Completion>> {
        let gpu = self.device.gpu;
        if let Some((launch, values)) = operation.as_short_launch(gpu) {
            self.submit(request, Some(Batchable(Short::Builtin(operation, &launch, &values))))
        } else if operation.is_short_transfer(gpu) {
            self.submit(request, Some(Batchable(Short::Transfer(operation))))
        } else {
            self.submit(request, Some(|stream: &hip::Stream| operation.issue(stream)))
        }
    }

    /// The way through pinned memory for a small pageable copy, if it may take that.
    fn bounce(&self, request: Request, operation: &Operation) -> Option<(Bounced, BounceBuffer<'static>)> {
        let (Operation::Copy(copy), device) = (operation, self.device) else { return None };
        // Native code may write the source from a stream, and an observer must see the copy that the program asked for.
        let is_plain = request.timing == Timing::Off && !device.streams.is_exposed() && !observation::is_on();
        let bounced = (is_plain && copy.bytes() <= SHORT_COPY).then(|| Bounced::of(copy, device.gpu))??;
        Some((bounced, device.bounce_buffers.take(device.gpu)?))
    }

    fn submit_bounced(
        &self,
        request: Request,
        bounced: Bounced,
        mut buffer: BounceBuffer,
    ) -> Result<Option<Completion>> {
        let (copy, delivery) = bounced.through(buffer.span)?;
        let mut completion =
            self.submit_at_once(Request { wants_completion: true, ..request }, &Operation::Copy(copy))?;
        buffer.fences = Fences::after(completion.iter().map(|copied| &copied.end));
        if let Some((delivery, copied)) = delivery.zip(completion.as_ref()) {
            if self.awaits_download(copied, &delivery)? {
                delivery.make();
            } else {
                let request =
                    Request { after: slice::from_ref(&copied.end), wants_completion: true, ..request };
                completion = self.submit(request, Some(|stream: &hip::Stream| delivery.queue_on(stream)))?;
                buffer.fences = Fences::after(completion.iter().map(|delivered| &delivered.end));
            }
        }
        Ok(completion.filter(|_| request.wants_completion))
    }

    /// Waits for a download's bytes to reach pinned memory, as long as that is allowed. Tells whether they have.
    fn awaits_download(&self, copied: &Completion, delivery: &Delivery) -> Result<bool> {
        if self.device.gpu.facts().downloads_wait {
            return self.wait(copied).map(|()| true);
        }
        let began = Instant::now();
        let is_hopeful =
            || !copied.mode.is_asleep() && began.elapsed() < DOWNLOAD_PATIENCE && !delivery.is_any_queued();
        while is_hopeful() {
            if self.device.reclaiming(|| copied.end.is_done())? {
                return Ok(true);
            }
            thread::yield_now();
        }
        Ok(false)
    }

    /// Submits a launch that may be batched. Timed points around it would prevent that, so a trace gives it
    /// a stopwatch instead.
    pub fn submit_batchable(
        &self,
        request: Request,
        launch: &Launch,
        values: &ValueSlice,
    ) -> Result<Option<Completion>> {
        // An exposed GPU never batches, and the application may destroy a stream that a stopwatch reads through.
        if request.timing != Timing::ForTrace || self.device.streams.is_exposed() {
            return self.submit(request, Some(Batchable(Short::Kernel(launch, values, None))));
        }
        let (submission, stopwatch) =
            (self.device.reclaiming(|| self.device.clock.submission())?, Stopwatch::default());
        let untimed = Request { timing: Timing::Off, ..request };
        let mut completion =
            self.submit(untimed, Some(Batchable(Short::Kernel(launch, values, Some(&stopwatch)))))?;
        if let Some(completion) = &mut completion
            && let Some(launch) =
                TimedLaunch::new(submission.clone(), &completion.end, stopwatch).map(Arc::new)
        {
            let _earlier = self.traced_launch.lock().replace(launch.clone());
            completion.profile = Some(profile(request, submission, Measure::Launch(launch)));
        }
        Ok(completion)
    }

    /// A command that does nothing but take its place in the order.
    pub fn mark(&self, request: Request) -> Result<Option<Completion>> {
        self.mark_inline(request)
    }

    /// The same, but its times are always those of a point of its own, so that it can begin or end a longer command.
    pub fn mark_exactly(&self, request: Request) -> Result<Option<Completion>> {
        if request.timing == Timing::Off {
            return self.mark(request);
        }
        let mode =
            if self.low_power.is_used() { self.note_command(Hashes::default()) } else { WaitMode::default() };
        self.device.reclaiming(|| self.submit_between_points(request, None, mode))
    }

    #[inline(always)]
    pub fn mark_inline(&self, request: Request) -> Result<Option<Completion>> {
        self.submit(request, NO_WORK)
    }

    /// Submits work that does not wait for its stream. It is called again if it runs out of memory.
    #[inline(always)]
    pub fn submit<'a>(
        &self,
        request: Request,
        work: Option<impl StreamWork<'a, &'static Gpu>>,
    ) -> Result<Option<Completion>> {
        match self.try_submit(request, work) {
            Err(cause) => out_of_line(move || self.resubmit(cause, request, work)),
            done => done,
        }
    }

    #[inline(always)]
    fn try_submit<'a>(
        &self,
        request: Request,
        work: Option<impl StreamWork<'a, &'static Gpu>>,
    ) -> Result<Option<Completion>> {
        let mode = if rarely(self.low_power.is_used()) {
            out_of_line(move || self.note_command(work.map_or_else(Hashes::default, hashes_of)))
        } else {
            WaitMode::default()
        };
        if rarely(request.timing != Timing::Off) {
            return out_of_line(move || with_any(work, |work| self.submit_timed(request, work, mode)));
        }
        let want = if request.wants_completion {
            WantedPoints::End(self.event_kind(mode))
        } else {
            WantedPoints::Nothing
        };
        let (_, points) = self.streams.submit(request.after, request.ordering, work, want)?;
        Ok(points.end.filter(|_| request.wants_completion).map(|end| Completion { end, profile: None, mode }))
    }

    fn resubmit<'a>(
        &self,
        cause: Error,
        request: Request,
        work: Option<impl StreamWork<'a, &'static Gpu>>,
    ) -> Result<Option<Completion>> {
        with_any(work, |work| self.device.allocator.retry(cause, false, || self.try_submit(request, work)))
    }

    #[inline(never)]
    fn submit_timed(&self, request: Request, work: AnyWork, mode: WaitMode) -> Result<Option<Completion>> {
        if work.is_none()
            && request.timing == Timing::ForTrace
            && let Some(launch) = self.launch_just_before(request.after)
        {
            let profile = Some(profile(request, self.device.clock.submission()?, Measure::After(launch)));
            let want = WantedPoints::End(self.event_kind(mode));
            let (_, points) = self.streams.submit(request.after, request.ordering, work, want)?;
            return Ok(points.end.map(|end| Completion { end, profile, mode }));
        }
        self.submit_between_points(request, work, mode)
    }

    /// The traced launch that an in-order queue ends with, if a command need wait for nothing else. A marker there
    /// costs an untraced program no call to the driver, and does not end a batch.
    fn launch_just_before(&self, after: &[Point]) -> Option<Arc<TimedLaunch>> {
        let latest = self.only_stream().filter(|_| !self.device.streams.is_exposed())?.latest();
        let is_implied = |point: &Point| {
            point.is_known_done() || point.position().is_some_and(|at| at.stream == latest.stream)
        };
        self.traced_launch
            .lock()
            .clone()
            .filter(|launch| launch.position == latest && after.iter().all(is_implied))
    }

    fn submit_between_points(
        &self,
        request: Request,
        work: AnyWork,
        mode: WaitMode,
    ) -> Result<Option<Completion>> {
        let submission = self.device.clock.submission()?;
        let (_, points) =
            self.streams.submit(request.after, request.ordering, work, WantedPoints::StartAndEnd)?;
        let profile = points.start.map(|start| profile(request, submission, Measure::Since(start)));
        Ok(points.end.map(|end| Completion { end, profile, mode }))
    }

    /// Submits work in which the driver would wait for the stream, holding its own lock on it. We wait first.
    fn submit_blocking(
        &self,
        request: Request,
        work: impl Fn(&hip::Stream) -> Result,
    ) -> Result<Option<Completion>> {
        let drain = |stream: &Arc<Stream>| {
            let mode = self.low_power.mode();
            let end = (!stream.is_known_idle()).then(|| stream.end(self.event_kind(mode))).transpose()?;
            self.wait_for_all(end.as_slice(), mode)
        };
        self.submit_unlocked(request, drain, |stream| self.device.reclaiming(|| work(stream)))
    }

    /// Runs the application's function, which submits to the stream that [`Self::native_stream`] gives it.
    pub fn submit_native(&self, request: Request, function: impl FnOnce()) -> Result<Option<Completion>> {
        let work = |stream: &hip::Stream| {
            let outer = IN_NATIVE_COMMAND.replace((self, stream.native()));
            stream.gpu.keeping_current(function);
            IN_NATIVE_COMMAND.set(outer);
            Ok(())
        };
        self.submit_unlocked(request, |stream| self.device.streams.export(stream), work)
    }

    fn submit_unlocked(
        &self,
        request: Request,
        before: impl Fn(&Arc<Stream>) -> Result,
        work: impl FnOnce(&hip::Stream) -> Result,
    ) -> Result<Option<Completion>> {
        let (stream, profile) = self.device.reclaiming(|| {
            let submission =
                (request.timing != Timing::Off).then(|| self.device.clock.submission()).transpose()?;
            let (stream, _) =
                self.streams.submit(request.after, request.ordering, NO_WORK, WantedPoints::Nothing)?;
            before(stream)?;
            let begin = |submission| {
                stream.end(EventKind::Timed).map(|start| profile(request, submission, Measure::Since(start)))
            };
            let profile = submission.map(begin).transpose()?;
            // A record that ran out of memory is still pending, and can be tried again only before the work.
            stream.flush().map(|()| (stream, profile))
        })?;
        let mode = if self.low_power.is_used() { self.note_command(OTHER_WORK) } else { WaitMode::default() };
        stream.run_unlocked(work)??;
        let kind = if profile.is_some() { EventKind::Timed } else { self.event_kind(mode) };
        let end = request.wants_completion.then(|| stream.end(kind)).transpose()?;
        Ok(end.map(|end| Completion { end, profile, mode }))
    }

    /// Makes the host's waits sleep, from the next command on.
    pub fn enter_low_power(&self) {
        self.low_power.note_barrier();
    }

    #[inline(never)]
    fn note_command(&self, hashes: Hashes) -> WaitMode {
        self.low_power.note_command(hashes, self.streams.is_known_idle())
    }

    #[inline(always)]
    fn event_kind(&self, mode: WaitMode) -> EventKind {
        if rarely(mode.is_asleep()) { EventKind::for_sleeping(self.device.gpu) } else { EventKind::Plain }
    }

    #[inline]
    fn wait_for_all(&self, ends: &[Point], mode: WaitMode) -> Result {
        let WaitMode(Some(command)) = mode else {
            return ends.iter().try_for_each(|end| wait_for(end, mode));
        };
        let sleep = || self.low_power.wait(command, ends);
        if ends.iter().all(Point::is_known_done) {
            trace::write_finished();
            return sleep();
        }
        trace::host_wait(true, sleep)
    }

    /// Blocks until one of this queue's commands is done.
    pub fn wait(&self, completion: &Completion) -> Result {
        self.device.reclaiming(|| self.wait_for_all(slice::from_ref(&completion.end), completion.mode))
    }

    pub fn finish(&self) -> Result {
        let mode = self.low_power.mode();
        if mode.is_asleep() {
            self.wait_for_all(&self.streams.ends(self.event_kind(mode))?, mode)?;
        } else {
            trace::host_wait(false, || self.streams.synchronize())?;
        }
        self.context.devices().for_each(|device| device.release_surplus_if_idle());
        Ok(())
    }

    pub fn flush(&self) -> Result {
        self.streams.flush()
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.streams.is_idle().inspect(|_| trace::write_finished())
    }

    pub fn only_stream(&self) -> Option<&Arc<Stream>> {
        self.streams.only_stream()
    }

    pub fn native_stream(&self) -> Result<usize> {
        match IN_NATIVE_COMMAND.get() {
            (queue, stream) if std::ptr::eq(queue, self) => Ok(stream),
            _ => Ok(self.device.reclaiming(|| self.streams.export())?.native.native()),
        }
    }

    /// Gives the streams back.
    pub fn close(&self) {
        self.streams.close(|stream| !stream.is_owned());
    }
}

fn hashes_of<'a>(work: impl StreamWork<'a, &'static Gpu>) -> Hashes {
    match work.batchable() {
        Some(Short::Kernel(launch, values, _)) => launch.hashes(values),
        _ => OTHER_WORK,
    }
}

/// Hides the type of some work, so that a rare path needs only one copy of its code.
#[inline(always)]
fn with_any<'a, T>(work: Option<impl StreamWork<'a, &'static Gpu>>, call: impl FnOnce(AnyWork) -> T) -> T {
    let issue = work.map(|work| move |stream: &hip::Stream| work.issue(stream));
    call(issue.as_ref().map(|issue| issue as _))
}

fn profile(request: Request, submission: Submission, measure: Measure) -> Box<Profile> {
    Box::new(Profile {
        submission,
        measure,
        was_asked_for: request.timing == Timing::ForApplication,
        size: None,
    })
}
