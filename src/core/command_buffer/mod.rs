//! Command buffers: commands that are recorded once and replayed many times.

mod plan;

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::context::Context;
use super::device::DeviceRef;
use super::event::{Event, Signal};
use super::kernel::{Arguments, Kernel, LaunchOptions};
use super::object::{Object, Shared};
use super::queue::{Queue, Request};
use super::range::NdRange;
use super::work::{Operation, Work};
use super::{Point, Points};
use crate::error::{Result, ensure, error};
use crate::hip::Graph;
use plan::Plan;

#[derive(Clone, Copy, Default)]
pub struct Traits {
    pub updatable: bool,
    pub in_order: bool,
    pub profiled: bool,
}

pub struct CommandBuffer {
    pub context: Shared<Context>,
    pub device: DeviceRef,
    pub traits: Traits,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    commands: Vec<Command>,
    handles: Vec<Shared<CommandRef>>,
    finalized: bool,
    /// Made when the buffer is finalized, and again after an update that it could not take in place.
    plan: Option<Arc<Plan>>,
    /// The end of the last replay, which the next one follows.
    last: Option<Point>,
    /// What native code is adding its own nodes to.
    native: Option<Graph>,
}

#[derive(Clone)]
pub struct Command {
    pub work: Work,
    /// The earlier commands that it follows, by their index.
    pub after: Vec<usize>,
    pub waits: Vec<Shared<Event>>,
    pub signals: Option<Shared<Event>>,
    pub launch: Option<Box<Recipe>>,
    /// Nodes of the application's, which stand in place of the work.
    native: Option<Arc<Graph>>,
}

/// What a launch was made from, so that it can be made again with changes.
#[derive(Clone)]
pub struct Recipe {
    pub kernel: Shared<Kernel>,
    /// Every kernel that it may be changed to, the first one included.
    pub choices: Vec<Shared<Kernel>>,
    pub arguments: Arguments,
    pub dimensions: u32,
    pub range: NdRange,
    pub options: LaunchOptions<'static>,
}

/// The application's name for one command.
pub struct CommandRef {
    buffer: Weak<Object<CommandBuffer>>,
    index: usize,
}

impl From<Work> for Command {
    fn from(work: Work) -> Self {
        Self { work, after: Vec::new(), waits: Vec::new(), signals: None, launch: None, native: None }
    }
}

impl Command {
    pub fn launching(device: DeviceRef, mut recipe: Recipe) -> Result<Self> {
        let work = recipe.kernel.describe(&mut recipe.arguments, device, &recipe.range, &recipe.options)?;
        Ok(Self { launch: Some(Box::new(recipe)), ..work.into() })
    }
}

impl CommandBuffer {
    pub fn new(context: Shared<Context>, device: DeviceRef, traits: Traits) -> Result<Self> {
        context.index_of(device)?;
        Ok(Self { context, device, traits, state: Mutex::default() })
    }

    /// Returns the command's index, which is its sync point.
    pub fn append(&self, mut command: Command) -> Result<usize> {
        let mut state = self.state.lock();
        ensure!(
            !state.finalized,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "the command buffer is already finalized"
        );
        let index = state.commands.len();
        if self.traits.in_order {
            command.after = Vec::from_iter(index.checked_sub(1));
        }
        if let Some(unknown) = command.after.iter().find(|earlier| **earlier >= index) {
            return Err(error!(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_EXP,
                "there is no sync point {unknown}"
            ));
        }
        state.commands.push(command);
        Ok(index)
    }

    /// A handle for a command, which lives as long as the buffer.
    pub fn handle(this: &Shared<Self>, index: usize) -> Shared<CommandRef> {
        let handle = Object::shared(CommandRef { buffer: Arc::downgrade(this), index });
        this.state.lock().handles.push(handle.clone());
        handle
    }

    /// A graph for native code to add nodes to.
    pub fn native_graph(&self) -> Result<usize> {
        self.device.streams.expose()?;
        let native = &mut self.state.lock().native;
        let graph = native.take().map_or_else(|| Graph::new(self.device.gpu), Ok)?;
        Ok(native.insert(graph).native())
    }

    /// The nodes that native code has added since this was last called, as one command.
    pub fn take_native(&self) -> Command {
        Command {
            native: self.state.lock().native.take().map(Arc::new),
            ..Work::from(Operation::Nothing).into()
        }
    }

    pub fn finalize(&self) -> Result {
        let mut state = self.state.lock();
        ensure!(
            !state.finalized,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "the command buffer is already finalized"
        );
        state.plan = Some(Arc::new(Plan::new(self.device, &state.commands)?));
        state.finalized = true;
        Ok(())
    }

    pub fn enqueue(&self, queue: &Queue, mut request: Request) -> Result<Option<Signal>> {
        ensure!(
            Arc::ptr_eq(queue.device, self.device),
            UR_RESULT_ERROR_INVALID_QUEUE,
            "the command buffer is for another device"
        );
        let plan = {
            let mut state = self.state.lock();
            ensure!(
                state.finalized,
                UR_RESULT_ERROR_INVALID_OPERATION,
                "the command buffer is not finalized"
            );
            state.last.iter().for_each(|last| request.after.add(last));
            let plan = state
                .plan
                .take()
                .map_or_else(|| Plan::new(self.device, &state.commands).map(Arc::new), Ok)?;
            state.plan.insert(plan).clone()
        };
        let wanted = std::mem::replace(&mut request.options.wants_signal, true);
        let signal = plan.replay(queue, request, self.traits.profiled)?;
        self.state.lock().last = signal.as_ref().map(|signal| signal.end.clone());
        Ok(signal.filter(|_| wanted))
    }

    fn check_updatable(&self, state: &State) -> Result {
        let ready = self.traits.updatable && state.finalized;
        ensure!(
            ready,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "only a command buffer that is updatable and finalized can be updated"
        );
        Ok(())
    }

    /// Changes launches: all of them, or none if one change is refused. Replays in flight are not affected.
    pub fn update_launches<'a>(
        &self,
        changes: impl Iterator<Item = (&'a CommandRef, impl FnOnce(&mut Recipe) -> Result)>,
    ) -> Result {
        let mut state = self.state.lock();
        self.check_updatable(&state)?;
        let mut changed: Vec<(usize, Command)> = Vec::new();
        for (handle, change) in changes {
            let ours = handle.buffer.upgrade().is_some_and(|buffer| std::ptr::eq(&**buffer, self));
            let earlier =
                changed.iter().rfind(|(index, _)| *index == handle.index).map(|(_, command)| command);
            let recipe = earlier
                .or(state.commands.get(handle.index))
                .filter(|_| ours)
                .and_then(|command| command.launch.clone());
            let foreign = || {
                error!(
                    UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                    "the command is no launch of this buffer's"
                )
            };
            let mut recipe = *recipe.ok_or_else(foreign)?;
            change(&mut recipe)?;
            changed.push((handle.index, Command::launching(self.device, recipe)?));
        }
        let idle = state.last.as_ref().map_or(Ok(true), Point::is_done)?;
        for (index, Command { work, launch, .. }) in changed {
            let old = std::mem::replace(&mut state.commands[index].work, work);
            state.commands[index].launch = launch;
            let State { plan, commands, .. } = &mut *state;
            if !plan
                .as_mut()
                .and_then(Arc::get_mut)
                .is_some_and(|plan| idle && plan.update(index, &old, &commands[index].work))
            {
                self.discard_plan(&mut state);
            }
        }
        Ok(())
    }

    fn discard_plan(&self, state: &mut State) {
        if let Some(plan) = state.plan.take() {
            self.device.retire_after(state.last.as_ref().map(Points::from).unwrap_or_default(), plan);
        }
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        self.discard_plan(&mut self.state.lock());
    }
}

impl CommandRef {
    /// Changes what the command waits for or signals.
    pub fn update<T>(&self, change: impl FnOnce(&CommandBuffer, &mut Command) -> Result<T>) -> Result<T> {
        let gone = || {
            error!(
                UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                "the command's buffer has been released"
            )
        };
        let buffer = self.buffer.upgrade().ok_or_else(gone)?;
        let mut state = buffer.state.lock();
        buffer.check_updatable(&state)?;
        let outcome = change(&buffer, &mut state.commands[self.index])?;
        buffer.discard_plan(&mut state);
        Ok(outcome)
    }
}
