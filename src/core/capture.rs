//! Graph capture: a queue's commands are kept, with their order, instead of run.
//!
//! The driver's stream capture cannot serve, since HIP runs some copies at once in it. The commands are kept as a
//! command buffer's are, and a command buffer replays them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use ur_sys::*;

use super::command_buffer::{Command, CommandBuffer, Traits};
use super::context::Context;
use super::detour::Detour;
use super::device::DeviceRef;
use super::event::Event;
use super::object::{Object, Shared};
use super::order::Scope;
use super::queue::Queue;
use super::work::Operation;
use crate::error::{Result, ensure};

pub struct Capture {
    context: Shared<Context>,
    pub id: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    commands: Vec<Command>,
    device: Option<DeviceRef>,
    /// The queue that began the capture, and those that have waited for its events. Empty once it has ended.
    members: Vec<Member>,
    on_drop: Vec<Box<dyn FnOnce() + Send>>,
}

struct Member {
    queue: Weak<Object<Queue>>,
    /// The command that every later one of the queue follows.
    barrier: Option<usize>,
    /// The queue's commands since it last joined them all.
    unjoined: Vec<usize>,
}

/// What a queue holds while it captures.
pub struct Membership {
    capture: Shared<Capture>,
    _detour: Detour,
}

/// What the event of a captured command stands for.
pub struct Node {
    capture: Weak<Object<Capture>>,
    index: usize,
}

impl Capture {
    pub fn new(context: Shared<Context>) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        Self { context, id: MADE.fetch_add(1, Ordering::Relaxed), state: Mutex::default() }
    }

    pub fn of(queue: &Queue) -> Option<Shared<Self>> {
        queue.capture.lock().as_ref().map(|membership| membership.capture.clone())
    }

    /// The capture that a command goes to: its queue's own, or that of an event which it waits for.
    pub fn taking<'a>(queue: &Queue, mut waits: impl Iterator<Item = &'a Event>) -> Option<Shared<Self>> {
        Self::of(queue).or_else(|| waits.find_map(|event| event.node()?.capture.upgrade()))
    }

    pub fn begin(this: &Shared<Self>, queue: &Shared<Queue>) -> Result {
        let mut state = this.state.lock();
        ensure!(
            state.commands.is_empty() && state.members.is_empty(),
            UR_RESULT_ERROR_INVALID_ARGUMENT,
            "the graph is not empty, or another queue is capturing into it"
        );
        Self::admit(this, &mut state, queue).map(drop)
    }

    /// Returns the queue's place among the members.
    fn admit(this: &Shared<Self>, state: &mut State, queue: &Shared<Queue>) -> Result<usize> {
        if let Some(place) =
            state.members.iter().position(|member| member.queue.as_ptr() == Arc::as_ptr(queue))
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
        let mut membership = queue.capture.lock();
        ensure!(membership.is_none(), UR_RESULT_ERROR_INVALID_OPERATION, "the queue is already capturing");
        *membership = Some(Membership { capture: this.clone(), _detour: Detour::begin() });
        state.device = Some(queue.device);
        state.members.push(Member { queue: Arc::downgrade(queue), barrier: None, unjoined: Vec::new() });
        Ok(state.members.len() - 1)
    }

    /// Ends the capture on every queue. A replay covers all branches, so none needs to have been joined.
    pub fn end(&self) {
        let members = std::mem::take(&mut self.state.lock().members);
        for queue in members.iter().filter_map(|member| member.queue.upgrade()) {
            let _ended = queue.capture.lock().take();
        }
    }

    /// Keeps a command, and takes its queue into the capture.
    pub fn add(
        this: &Shared<Self>,
        queue: &Shared<Queue>,
        scope: Scope,
        waits: Vec<Shared<Event>>,
        mut command: Command,
    ) -> Result<Node> {
        for event in waits {
            match event.node() {
                Some(node) => {
                    ensure!(
                        node.capture.as_ptr() == Arc::as_ptr(this),
                        UR_RESULT_ERROR_GRAPH_CAPTURE_MERGE_ATTEMPT,
                        "the wait list holds an event of another graph"
                    );
                    command.after.push(node.index);
                }
                // A wait for an outside event splits the driver's graph in two.
                None if event.queue().is_some() && event.status()? == UR_EVENT_STATUS_COMPLETE => {}
                None => command.waits.push(event),
            }
        }
        let mut state = this.state.lock();
        ensure!(
            !state.members.is_empty(),
            UR_RESULT_ERROR_GRAPH_INTERNAL_EVENT,
            "the wait list holds an event of a capture that has ended"
        );
        let (index, place) = (state.commands.len(), Self::admit(this, &mut state, queue)?);
        let member = &mut state.members[place];
        command.after.extend(member.barrier);
        if scope.joins {
            command.after.append(&mut member.unjoined);
        }
        member.unjoined.push(index);
        if scope.bars || queue.is_in_order() {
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
        let buffer = CommandBuffer::new(self.context.clone(), device, Traits::default())?;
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
                (Some(recipe), _) => recipe.kernel.name.to_string_lossy(),
                (_, Operation::Copy(_)) => "copy".into(),
                (_, Operation::Fill(_)) => "fill".into(),
                (_, Operation::HostTask(..)) => "host task".into(),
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
