//! A queue: turns commands into submissions, and makes their events.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use ur_sys::*;

use super::capture::Membership;
use super::context::Context;
use super::device::DeviceRef;
use super::event::{Event, Profile, Signal};
use super::memory::Heap;
use super::object::{Object, Shared};
use super::order::{Lanes, Scope, Want};
use super::timing::Submission;
use super::work::{Operation, Use, Work};
use super::{Point, Points, Stream, trace};
use crate::error::{Result, ensure};
use crate::hip::{self, EventKind, Gpu, Priority, StreamKind};

pub struct Queue {
    pub context: Shared<Context>,
    pub device: DeviceRef,
    pub flags: ur_queue_flags_t,
    /// Counts the process's queues from 1.
    pub number: u64,
    /// The memory of released events, so that launches allocate none.
    pub spare_events: Mutex<Vec<Arc<MaybeUninit<Object<Event>>>>>,
    pub(super) capture: Mutex<Option<Membership>>,
    lanes: Lanes<&'static Gpu>,
    /// Host waits sleep from a low-power barrier until one of them has outlasted it. These count the barriers
    /// submitted, and those outlasted.
    low_power_barriers: AtomicU64,
    outlasted: AtomicU64,
}

/// When a command runs, and what the caller wants to know of it.
pub struct Request<'a> {
    pub after: &'a mut Points,
    pub options: Options,
}

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub scope: Scope,
    pub wants_signal: bool,
    pub blocking: bool,
    /// Its times are taken even if the queue does not profile.
    pub timed: bool,
    /// Its times are taken for the trace.
    pub traced: bool,
}

impl<'a> Request<'a> {
    pub fn signalled(after: &'a mut Points) -> Self {
        Self { after, options: Options { wants_signal: true, ..Options::default() } }
    }
}

/// How the host waits for a command: asleep, with the number of the queue's low-power barriers before it (counted
/// from 1), or else spinning.
#[derive(Clone, Copy, Default)]
pub struct Manner(Option<NonZeroU64>);

impl Manner {
    pub fn is_asleep(self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub fn wait(self, point: &Point) -> Result {
        if point.is_known_done() {
            return Ok(());
        }
        trace::host_wait(self.is_asleep(), || point.wait(self.is_asleep()))
    }
}

/// Work that has no need of a stream.
pub const NO_WORK: Option<fn(&hip::Stream) -> Result> = None;

thread_local! {
    /// The queue whose native command this thread is in, and the stream that its event will cover.
    static IN_NATIVE_COMMAND: Cell<(*const Queue, usize)> = const { Cell::new((std::ptr::null(), 0)) };
}

fn in_order(flags: ur_queue_flags_t) -> bool {
    flags & UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
}

impl Queue {
    pub fn new(context: Shared<Context>, device: DeviceRef, flags: ur_queue_flags_t) -> Result<Self> {
        if flags & UR_QUEUE_FLAG_USE_DEFAULT_STREAM != 0 {
            return Self::imported(context, device, flags, || hip::Stream::import(device.gpu, 0, false));
        }
        let kind = Self::stream_kind(&context, device, flags)?;
        device.gpu.note_use();
        Ok(Self::with_lanes(
            context,
            device,
            flags,
            Lanes::new(device.streams.clone(), kind, in_order(flags)),
        ))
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
        static MADE: AtomicU64 = AtomicU64::new(1);
        let number = MADE.fetch_add(1, Ordering::Relaxed);
        Self {
            context,
            device,
            flags,
            number,
            spare_events: Mutex::default(),
            capture: Mutex::default(),
            lanes,
            low_power_barriers: AtomicU64::new(1),
            outlasted: AtomicU64::new(1),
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

    pub fn is_in_order(&self) -> bool {
        in_order(self.flags)
    }

    pub fn enqueue(&self, request: Request, work: &Work) -> Result<Option<Signal>> {
        self.gather(&work.uses, request.after)?;
        let issue = |stream: &hip::Stream| work.operation.issue(stream);
        match work.operation {
            Operation::Nothing => self.submit(request, NO_WORK),
            _ if work.operation.prepare(self.device.gpu) => self.submit_stalling(request, issue),
            _ => self.submit(request, Some(issue)),
        }
    }

    /// Brings memory objects to this queue's device, and adds what a command that uses them must wait for.
    pub fn gather(&self, uses: &[Use], after: &mut Points) -> Result {
        uses.iter().try_for_each(|used| used.storage.bring_to(self, used.writes, after))
    }

    /// A command that does nothing but take its place in the order.
    pub fn mark(&self, request: Request) -> Result<Option<Signal>> {
        self.submit(request, NO_WORK)
    }

    /// Makes the host's waits sleep, from the next command on.
    pub fn enter_low_power(&self) {
        self.low_power_barriers.fetch_add(1, Ordering::Relaxed);
    }

    /// Whether its commands are neither timed nor waited for asleep.
    #[inline(always)]
    pub fn is_steady(&self) -> bool {
        self.flags & UR_QUEUE_FLAG_PROFILING_ENABLE == 0 && !self.manner().is_asleep()
    }

    /// All that is left of [`Self::submit`] on a queue that [`Self::is_steady`].
    #[inline(always)]
    pub fn submit_steadily(
        &self,
        after: &[Point],
        scope: Scope,
        work: Option<impl FnOnce(&hip::Stream) -> Result>,
        wants_end: bool,
    ) -> Result<Option<Point>> {
        let want = if wants_end { Want::End(EventKind::Plain) } else { Want::Nothing };
        Ok(self.lanes.submit(after, scope, work, want)?.1.end)
    }

    pub fn submit(
        &self,
        request: Request,
        work: Option<impl FnOnce(&hip::Stream) -> Result>,
    ) -> Result<Option<Signal>> {
        let Request { after, options } = request;
        if self.profiles(options) {
            return self.submit_profiled(after, options, work);
        }
        let manner = self.manner();
        let want = if options.wants_signal || options.blocking {
            Want::End(self.event_kind(manner))
        } else {
            Want::Nothing
        };
        let (_, marks) = self.lanes.submit(after, options.scope, work, want)?;
        self.conclude(options, manner, marks.end, None)
    }

    #[inline(never)]
    fn submit_profiled(
        &self,
        after: &Points,
        options: Options,
        work: Option<impl FnOnce(&hip::Stream) -> Result>,
    ) -> Result<Option<Signal>> {
        let submission = Submission::now(self.device)?;
        let (_, marks) = self.lanes.submit(after, options.scope, work, Want::StartAndEnd)?;
        self.conclude(
            options,
            self.manner(),
            marks.end,
            marks.start.map(|start| self.profile(options, submission, start)),
        )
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
                manner.wait(&stream.end(self.event_kind(manner))?)?;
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
        request: Request,
        work: impl FnOnce(&hip::Stream) -> Result,
        before: impl FnOnce(&Arc<Stream>) -> Result,
    ) -> Result<Option<Signal>> {
        let Request { after, options } = request;
        let submission = self.profiles(options).then(|| Submission::now(self.device)).transpose()?;
        let (stream, _) = self.lanes.submit(after, options.scope, NO_WORK, Want::Nothing)?;
        before(stream)?;
        let begin =
            |submission| stream.end(EventKind::Timed).map(|start| self.profile(options, submission, start));
        let profile = submission.map(begin).transpose()?;
        stream.run_unlocked(work)??;
        let manner = self.manner();
        let kind = if profile.is_some() { EventKind::Timed } else { self.event_kind(manner) };
        let end = (options.wants_signal || options.blocking).then(|| stream.end(kind)).transpose()?;
        self.conclude(options, manner, end, profile)
    }

    #[inline(always)]
    fn profiles(&self, options: Options) -> bool {
        options.wants_signal && (options.traced || self.owes_times(options))
    }

    #[inline(always)]
    fn owes_times(&self, options: Options) -> bool {
        options.timed || self.flags & UR_QUEUE_FLAG_PROFILING_ENABLE != 0
    }

    fn profile(&self, options: Options, submission: Submission, start: Point) -> Box<Profile> {
        Box::new(Profile { submission, start, was_asked_for: self.owes_times(options) })
    }

    #[inline(always)]
    fn conclude(
        &self,
        options: Options,
        manner: Manner,
        end: Option<Point>,
        profile: Option<Box<Profile>>,
    ) -> Result<Option<Signal>> {
        let Some(end) = end else { return Ok(None) };
        if options.blocking {
            manner.wait(&end)?;
            self.note_waited(manner);
        }
        Ok(options.wants_signal.then_some(Signal { end, profile, manner }))
    }

    #[inline(always)]
    fn manner(&self) -> Manner {
        let barriers = self.low_power_barriers.load(Ordering::Relaxed);
        let always = self.flags & UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP != 0;
        Manner(
            NonZeroU64::new(barriers).filter(|_| always || barriers > self.outlasted.load(Ordering::Relaxed)),
        )
    }

    fn event_kind(&self, manner: Manner) -> EventKind {
        if manner.is_asleep() { EventKind::for_sleeping(self.device.gpu.vendor()) } else { EventKind::Plain }
    }

    pub fn note_waited(&self, manner: Manner) {
        if let Manner(Some(barriers)) = manner {
            self.outlasted.fetch_max(barriers.get(), Ordering::Relaxed);
        }
    }

    pub fn finish(&self) -> Result {
        let manner = self.manner();
        if manner.is_asleep() {
            self.lanes.ends(self.event_kind(manner))?.iter().try_for_each(|end| manner.wait(end))?;
            self.note_waited(manner);
        } else {
            trace::host_wait(false, || self.lanes.synchronize())?;
        }
        Heap::settle_if_overdrawn(&self.context);
        Ok(())
    }

    pub fn flush(&self) -> Result {
        self.lanes.flush()
    }

    pub fn is_empty(&self) -> Result<bool> {
        self.lanes.is_idle()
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
        let _ended = self.capture.lock().take();
        self.lanes.close(|stream| !stream.is_owned());
    }
}
