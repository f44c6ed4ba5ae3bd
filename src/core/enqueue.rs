//! The one path that every command takes, and the one place where capture intercepts it and the trace observes it.
//!
//! Between two driver calls little of the adapter is left in the processor's caches, so a launch costs the length of
//! its path. The path is therefore inlined into each entry point, and what is rare is a call out of it.

use std::ffi::CStr;
use std::slice;

use ur_sys::{UR_EVENT_STATUS_COMPLETE, ur_command_t};

use super::capture::{Capture, Node};
use super::command_buffer::{RecordedCommand, RecordedLaunch};
use super::completion::Completion;
use super::device::DeviceRef;
use super::event::Event;
use super::kernel::{Arguments, Kernel, LaunchOptions};
use super::memory::Work;
use super::object::{Object, Shared};
use super::observation::{self, CommandNumber, Submitting};
use super::operation::Operation;
use super::order::Ordering;
use super::queue::Queue;
use super::range::NdRange;
use super::submit::{Request, Submitter, Timing};
use super::{Point, Points, trace};
use crate::error::{Result, ensure, error};
use crate::hip::Prefetch;
use crate::rare::{out_of_line, rarely};

pub type WaitList<'a> = &'a [&'a Object<Event>];

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub ordering: Ordering,
    pub wants_event: bool,
    pub blocking: bool,
    /// Its times are taken even if the queue does not profile.
    pub timed: bool,
    pub signals_reusable_event: bool,
}

pub enum Outcome {
    /// With the command's completion, if it was wanted.
    Submitted(Option<Completion>),
    Captured(Node),
    /// With a completion, and with what an observer calls it.
    Observed(Completion, CommandNumber),
}

/// Something that a queue can run.
pub trait Command<'a>: Sized {
    fn submit(self, queue: &Submitter, request: Request) -> Result<Option<Completion>>;

    /// The command as a graph keeps it.
    fn record(self, device: DeviceRef) -> Result<RecordedCommand>;

    fn kernel_name(&self) -> Option<&'a CStr> {
        None
    }
}

#[inline(always)]
pub fn enqueue<'a>(
    queue: &Queue,
    kind: ur_command_t,
    waits: WaitList,
    options: Options,
    command: impl Command<'a>,
) -> Result<Outcome> {
    let after = match waits {
        [] => Some(&[][..]),
        [only] => only.fixed_end().map(slice::from_ref),
        _ => None,
    };
    let is_timed = options.wants_event && (options.timed || queue.profiles());
    match after {
        Some(after) if !rarely(queue.capture.is_active() || is_timed || observation::is_watched()) => {
            submit(queue, after, options, Timing::Off, command).map(Outcome::Submitted)
        }
        _ => out_of_line(move || {
            let submitting = observation::is_on().then(|| announce(queue, kind, waits, options)).flatten();
            let outcome = enqueue_in_full(queue, kind, waits, options, is_timed, command)?;
            Ok(match submitting {
                Some(submitting) => conclude(queue, options, submitting, outcome),
                None => outcome,
            })
        }),
    }
}

/// Tells the observer of a command, unless a graph will capture it.
#[cold]
fn announce(queue: &Queue, kind: ur_command_t, waits: WaitList, options: Options) -> Option<Submitting> {
    let waits_for_earlier = options.ordering.waits_for_earlier || queue.is_in_order();
    let (ordering, after) = (
        Ordering { waits_for_earlier, ..options.ordering },
        waits.iter().filter_map(|event| event.observed_as()),
    );
    capture_for(queue, waits).is_none().then(|| Submitting::command(queue.id().number, kind, ordering, after))
}

#[cold]
fn conclude(queue: &Queue, options: Options, submitting: Submitting, outcome: Outcome) -> Outcome {
    let command = submitting.finish();
    if options.blocking || queue.is_shared_with_native_code() {
        command.note_ended();
    }
    match outcome {
        Outcome::Submitted(Some(completion)) => Outcome::Observed(completion, command),
        other => other,
    }
}

/// Adds what few commands need: capture, a long wait list, and times.
#[inline(always)]
fn enqueue_in_full<'a>(
    queue: &Queue,
    kind: ur_command_t,
    waits: WaitList,
    options: Options,
    is_timed: bool,
    command: impl Command<'a>,
) -> Result<Outcome> {
    if let Some(capture) = capture_for(queue, waits) {
        return record(&capture, queue, waits, options, command.record(queue.device)?).map(Outcome::Captured);
    }
    let timing = match () {
        () if is_timed => Timing::ForApplication,
        () if trace::is_on() => Timing::ForTrace,
        () => Timing::Off,
    };
    let name = command.kernel_name();
    // The trace learns of a blocking command before the wait, which the process may not survive.
    let is_traced = timing != Timing::Off && trace::is_on();
    let at_once = Options { blocking: options.blocking && !is_traced, ..options };
    let completion = submit(queue, &points_of(waits)?, at_once, timing, command)?;
    if let Some(completion) = completion.as_ref().filter(|_| is_traced) {
        observe(queue, kind, name, waits, completion);
        if options.blocking {
            queue.wait(completion)?;
        }
    }
    Ok(Outcome::Submitted(completion))
}

#[inline(always)]
fn submit<'a>(
    queue: &Queue,
    after: &[Point],
    options: Options,
    timing: Timing,
    command: impl Command<'a>,
) -> Result<Option<Completion>> {
    let wants_completion = options.wants_event || options.blocking || timing != Timing::Off;
    let completion =
        command.submit(queue, Request { after, ordering: options.ordering, wants_completion, timing })?;
    if let Some(completion) = completion.as_ref().filter(|_| options.blocking) {
        queue.wait(completion)?;
    }
    Ok(completion)
}

#[inline(never)]
fn points_of(waits: WaitList) -> Result<Points> {
    let mut points = Points::default();
    // The latest of each stream usually comes last, and makes the others needless.
    waits.iter().rev().try_for_each(|event| event.add_to(&mut points))?;
    Ok(points)
}

/// The capture that a command goes to: its queue's own, or that of an event which it waits for.
#[inline(never)]
fn capture_for(queue: &Queue, waits: WaitList) -> Option<Shared<Capture>> {
    queue.capture.get().or_else(|| waits.iter().find_map(|event| event.node()?.capture()))
}

#[cold]
fn record(
    capture: &Shared<Capture>,
    queue: &Queue,
    waits: WaitList,
    options: Options,
    mut command: RecordedCommand,
) -> Result<Node> {
    ensure!(
        !options.blocking && !options.timed && !options.signals_reusable_event,
        UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
        "a captured command cannot block, be timed or signal a reusable event"
    );
    for event in waits {
        match event.node() {
            Some(node) => command.after.push(node.index_in(capture)?),
            // A wait for an outside event splits the driver's graph in two.
            None if event.queue().is_some() && event.status()? == UR_EVENT_STATUS_COMPLETE => {}
            None => command.waits.push(event.dependency()?),
        }
    }
    Capture::add(capture, queue, &queue.capture, options.ordering, command)
}

#[cold]
fn observe(
    queue: &Queue,
    kind: ur_command_t,
    kernel: Option<&CStr>,
    waits: WaitList,
    completion: &Completion,
) {
    let causes =
        waits.iter().filter_map(|event| Some((event.queue()?.id(), event.completion()?.into_owned())));
    trace::command(queue.id(), kind, kernel, causes, completion);
}

/// A command that only takes its place in the order.
pub struct Marker;

impl Command<'_> for Marker {
    #[inline(always)]
    fn submit(self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        queue.mark_inline(request)
    }

    fn record(self, _: DeviceRef) -> Result<RecordedCommand> {
        Ok(Work::from(Operation::Nothing).into())
    }
}

impl<'a> Command<'a> for Work {
    fn submit(self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        self.submit_to(queue, request)
    }

    fn record(self, _: DeviceRef) -> Result<RecordedCommand> {
        Ok(self.into())
    }

    fn kernel_name(&self) -> Option<&'a CStr> {
        if let Operation::Library(call) = &self.operation { Some(call.name()) } else { None }
    }
}

/// A kernel launch. `set_arguments` sets the arguments that come with it, if any do.
pub struct Launch<'a, Set> {
    pub kernel: &'a Shared<Kernel>,
    pub range: NdRange,
    pub options: LaunchOptions,
    pub prefetch: Option<&'a Prefetch>,
    pub set_arguments: Option<Set>,
}

impl<'a, Set: FnOnce(&mut Arguments) -> Result> Command<'a> for Launch<'a, Set> {
    #[inline(always)]
    fn submit(self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        self.kernel.launch(queue, request, &self.range, self.options, self.prefetch, self.set_arguments)
    }

    #[cold]
    #[inline(never)]
    fn record(self, device: DeviceRef) -> Result<RecordedCommand> {
        ensure!(
            self.prefetch.is_none(),
            UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
            "a captured launch cannot prefetch"
        );
        let mut launch = RecordedLaunch::new(self.kernel.clone(), self.range, self.options);
        self.set_arguments.map_or(Ok(()), |set| set(&mut launch.arguments))?;
        RecordedCommand::launching(device, launch)
    }

    #[inline(always)]
    fn kernel_name(&self) -> Option<&'a CStr> {
        Some(&self.kernel.name)
    }
}

/// A command that a graph cannot hold.
pub struct Uncapturable<Submit>(pub Submit);

impl<Submit: FnOnce(&Submitter, Request) -> Result<Option<Completion>>> Command<'_> for Uncapturable<Submit> {
    fn submit(self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        self.0(queue, request)
    }

    fn record(self, _: DeviceRef) -> Result<RecordedCommand> {
        Err(error!(
            UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
            "the queue is capturing, and a graph cannot hold this command"
        ))
    }
}

/// Memory advice, which has already taken effect, and whose event stands in a chain of commands.
///
/// UR's call has no wait list, so libsycl drops the advice's dependencies and relies on its event alone. That event
/// therefore follows all earlier commands of the queue and, for libsycl, of the whole context.
pub struct Advice;

impl Command<'_> for Advice {
    fn submit(self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        let mut earlier = Points::default();
        if crate::loaded::has_libsycl() {
            queue.context.devices().try_for_each(|device| device.streams.add_ends(&mut earlier))?;
        }
        queue.mark(Request { after: &earlier, ..request })
    }

    fn record(self, device: DeviceRef) -> Result<RecordedCommand> {
        Marker.record(device)
    }
}
