//! Graph capture: a queue's commands are kept, with their order, instead of run.
//!
//! The driver's stream capture cannot serve, since HIP runs some copies at once in it. The commands are kept as a
//! command buffer's are, and a command buffer replays them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::command_buffer::{CommandBuffer, Properties, RecordedCommand};
use super::context::Context;
use super::device::DeviceRef;
use super::object::{Object, Shared};
use super::operation::Operation;
use super::order::Ordering;
use super::submit::Submitter;
use crate::error::{Result, ensure};

pub struct Capture {
    context: Shared<Context>,
    pub id: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    commands: Vec<RecordedCommand>,
    device: Option<DeviceRef>,
    /// The queue that began the capture, and those that have waited for its events. Empty once it has ended.
    members: Vec<Member>,
    on_drop: Vec<Box<dyn FnOnce() + Send>>,
}

struct Member {
    slot: Weak<CaptureSlot>,
    /// The command that every later one of the queue follows.
    barrier: Option<usize>,
    /// The queue's commands that no later command of the queue waits for yet.
    unordered: Vec<usize>,
}

/// Where a queue keeps the capture that it is part of.
#[derive(Default)]
pub struct CaptureSlot {
    is_active: AtomicBool,
    capture: Mutex<Option<Shared<Capture>>>,
}

impl CaptureSlot {
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        self.is_active.load(Relaxed)
    }

    pub fn get(&self) -> Option<Shared<Capture>> {
        self.is_active().then(|| self.capture.lock().clone())?
    }

    pub fn clear(&self) {
        let mut capture = self.capture.lock();
        self.is_active.store(false, Relaxed);
        let _ended = capture.take();
        drop(capture);
    }
}

/// What the event of a captured command stands for.
pub struct Node {
    capture: Weak<Object<Capture>>,
    index: usize,
}

impl Node {
    pub fn capture(&self) -> Option<Shared<Capture>> {
        self.capture.upgrade()
    }

    /// The command's index, if it belongs to `capture`.
    pub fn index_in(&self, capture: &Shared<Capture>) -> Result<usize> {
        ensure!(
            self.capture.as_ptr() == Arc::as_ptr(capture),
            UR_RESULT_ERROR_GRAPH_CAPTURE_MERGE_ATTEMPT,
            "the wait list holds an event of another graph"
        );
        Ok(self.index)
    }
}

impl Capture {
    pub fn new(context: Shared<Context>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        Self { context, id: MADE.fetch_add(1, Relaxed), state: Mutex::default() }
    }

    pub fn begin(this: &Shared<Self>, queue: &Submitter, slot: &Arc<CaptureSlot>) -> Result {
        let mut state = this.state.lock();
        ensure!(
            state.commands.is_empty() && state.members.is_empty(),
            UR_RESULT_ERROR_INVALID_ARGUMENT,
            "the graph is not empty, or another queue is capturing into it"
        );
        Self::admit(this, &mut state, queue, slot).map(drop)
    }

    /// Returns the queue's place among the members.
    fn admit(
        this: &Shared<Self>,
        state: &mut State,
        queue: &Submitter,
        slot: &Arc<CaptureSlot>,
    ) -> Result<usize> {
        if let Some(place) = state.members.iter().position(|member| member.slot.as_ptr() == Arc::as_ptr(slot))
        {
            return Ok(place);
        }
        ensure!(
            Arc::ptr_eq(&queue.context, &this.context),
            UR_RESULT_ERROR_INVALID_CONTEXT,
            "the queue and the graph belong to different contexts"
        );
        ensure!(
            state.members.is_empty() || state.device.is_some_and(|device| Arc::ptr_eq(device, queue.device)),
            UR_RESULT_ERROR_GRAPH_CAPTURE_UNSUPPORTED,
            "a graph holds the commands of one device"
        );
        let mut membership = slot.capture.lock();
        ensure!(membership.is_none(), UR_RESULT_ERROR_INVALID_OPERATION, "the queue is already capturing");
        *membership = Some(this.clone());
        slot.is_active.store(true, Relaxed);
        state.device = Some(queue.device);
        state.members.push(Member { slot: Arc::downgrade(slot), barrier: None, unordered: Vec::new() });
        Ok(state.members.len() - 1)
    }

    /// Ends the capture on every queue. A replay covers all branches, so none needs to have been joined.
    pub fn end(&self) {
        let members = std::mem::take(&mut self.state.lock().members);
        members.iter().filter_map(|member| member.slot.upgrade()).for_each(|slot| slot.clear());
    }

    /// Keeps a command, and takes its queue into the capture.
    pub fn add(
        this: &Shared<Self>,
        queue: &Submitter,
        slot: &Arc<CaptureSlot>,
        ordering: Ordering,

        mut command: RecordedCommand,
    ) -> Result<Node> {
        let mut state = this.state.lock();
        ensure!(
            !state.members.is_empty(),
            UR_RESULT_ERROR_GRAPH_INTERNAL_EVENT,
            "the wait list holds an event of a capture that has ended"
        );
        let (index, place) = (state.commands.len(), Self::admit(this, &mut state, queue, slot)?);
        let member = &mut state.members[place];
        command.after.extend(member.barrier);
        if ordering.waits_for_earlier {
            command.after.append(&mut member.unordered);
        }
        member.unordered.push(index);
        if ordering.blocks_later || queue.is_in_order() {
            member.barrier = Some(index);
        }
        state.commands.push(command);
        Ok(Node { capture: Arc::downgrade(this), index })
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().commands.is_empty()
    }

    pub fn instantiate(&self) -> Result<CommandBuffer> {
        let state = self.state.lock();
        ensure!(state.members.is_empty(), UR_RESULT_ERROR_INVALID_GRAPH, "the graph is still being captured");
        let device = state.device.unwrap_or_else(|| self.context.host_member().device);
        let buffer = CommandBuffer::new(self.context.clone(), device, Properties::default())?;
        state.commands.iter().try_for_each(|command| buffer.append(command.clone()).map(drop))?;
        drop(state);
        buffer.finalize()?;
        Ok(buffer)
    }

    /// The commands and their order, in Graphviz's language.
    pub fn draw(&self) -> String {
        let mut lines = String::new();
        for (index, command) in self.state.lock().commands.iter().enumerate() {
            let name = match (&command.launch, &command.work.operation) {
                (Some(launch), _) => launch.kernel.name.to_string_lossy(),
                (_, Operation::Copy(_)) => "copy".into(),
                (_, Operation::Fill(_)) => "fill".into(),
                (_, Operation::HostTask(..)) => "host task".into(),
                (_, Operation::Library(call)) => call.name().to_string_lossy(),
                (_, Operation::Prefetch { .. }) => "prefetch".into(),
                _ => "marker".into(),
            };
            let edges = command.after.iter().map(|earlier| format!(" {earlier} -> {index};"));
            lines += &format!("  {index} [label={name:?}];{}\n", String::from_iter(edges));
        }
        format!("digraph {{\n{lines}}}\n")
    }

    pub fn on_drop(&self, callback: Box<dyn FnOnce() + Send>) {
        self.state.lock().on_drop.push(callback);
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        self.state.get_mut().on_drop.drain(..).for_each(|callback| callback());
    }
}
