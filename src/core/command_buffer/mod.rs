//! Command buffers: commands that are recorded once and replayed many times.

mod plan;
mod recorded;

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::completion::Completion;
use super::context::Context;
use super::device::DeviceRef;
use super::memory::Work;
use super::object::{Object, Shared};
use super::observation::{CommandSlot, Replay};
use super::operation::Operation;
use super::submit::{Request, Submitter};
use super::{Fences, Point, Points};
use crate::error::{Result, ensure, error};
use crate::hip::Graph;
use plan::Plan;
pub use recorded::{RecordedCommand, RecordedLaunch};

#[derive(Clone, Copy, Default)]
pub struct Properties {
    pub updatable: bool,
    pub in_order: bool,
    pub profiled: bool,
}

pub struct CommandBuffer {
    pub context: Shared<Context>,
    pub device: DeviceRef,
    pub properties: Properties,
    state: Mutex<State>,
    replay_submitted: Condvar,
    /// What an observer calls the end of the latest replay.
    latest_replay: CommandSlot,
}

#[derive(Default)]
struct State {
    commands: Vec<RecordedCommand>,
    handles: Vec<Shared<CommandRef>>,
    finalized: bool,
    /// Made when the buffer is finalized, and again after an update that it could not take in place.
    plan: Option<Arc<Plan>>,
    /// The end of the last replay, which the next one follows.
    last: Option<Point>,
    /// A thread is submitting a replay, whose end is not known yet. The next replay waits for its turn.
    is_submitting: bool,
    /// What native code is adding its own nodes to.
    native: Option<Graph>,
}

/// The application's name for one command.
pub struct CommandRef {
    buffer: Weak<Object<CommandBuffer>>,
    index: usize,
}

impl CommandBuffer {
    pub fn new(context: Shared<Context>, device: DeviceRef, properties: Properties) -> Result<Self> {
        context.index_of(device)?;
        let (state, replay_submitted, latest_replay) = Default::default();
        Ok(Self { context, device, properties, state, replay_submitted, latest_replay })
    }

    /// Returns the command's index, which is its sync point.
    pub fn append(&self, mut command: RecordedCommand) -> Result<usize> {
        let mut state = self.state.lock();
        ensure!(
            !state.finalized,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "the command buffer is already finalized"
        );
        let index = state.commands.len();
        if self.properties.in_order {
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
    pub fn take_native(&self) -> RecordedCommand {
        RecordedCommand {
            native: self.state.lock().native.take().map(Arc::new),
            ..Work::from(Operation::Nothing).into()
        }
    }

    pub fn finalize(&self) -> Result {
        self.device.reclaiming(|| {
            let mut state = self.state.lock();
            ensure!(
                !state.finalized,
                UR_RESULT_ERROR_INVALID_OPERATION,
                "the command buffer is already finalized"
            );
            state.plan = Some(Arc::new(Plan::new(self.device, &state.commands)?));
            state.finalized = true;
            Ok(())
        })
    }

    /// Waits for this thread's turn to submit a replay, and returns the plan for it.
    fn take_turn(&self) -> Result<(MutexGuard<'_, State>, Arc<Plan>)> {
        let mut state = self.state.lock();
        ensure!(state.finalized, UR_RESULT_ERROR_INVALID_OPERATION, "the command buffer is not finalized");
        self.replay_submitted.wait_while(&mut state, |state| state.is_submitting);
        let plan =
            state.plan.take().map_or_else(|| Plan::new(self.device, &state.commands).map(Arc::new), Ok)?;
        (state.plan, state.is_submitting) = (Some(plan.clone()), true);
        Ok((state, plan))
    }

    /// Submits a replay, which runs after the last one, whichever queue or thread that came from.
    pub fn enqueue(&self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        ensure!(
            Arc::ptr_eq(queue.device, self.device),
            UR_RESULT_ERROR_INVALID_QUEUE,
            "the command buffer is for another device"
        );
        let (state, plan) = self.device.reclaiming(|| self.take_turn())?;
        let mut state = scopeguard::guard(state, |mut state| {
            state.is_submitting = false;
            self.replay_submitted.notify_all();
        });
        let mut after = Points::default();
        request.after.iter().chain(&state.last).for_each(|point| after.add(point));
        let mut last = None;
        let outcome = MutexGuard::unlocked(&mut state, || {
            let request = Request { after: &after, wants_completion: true, ..request };
            plan.replay(
                queue,
                request,
                self.properties.profiled,
                &mut last,
                Replay::start(&self.latest_replay),
            )
        });
        state.last = last.or(state.last.take());
        // An update may have discarded the plan meanwhile, before this replay's end was known.
        if state.plan.as_ref().is_none_or(|current| !Arc::ptr_eq(current, &plan)) {
            self.device.allocator.retire(Fences::after(&state.last), plan);
        }
        Ok(outcome?.filter(|_| request.wants_completion))
    }

    fn check_updatable(&self, state: &State) -> Result {
        let ready = self.properties.updatable && state.finalized;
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
        changes: impl Iterator<Item = (&'a CommandRef, impl FnOnce(&mut RecordedLaunch) -> Result)>,
    ) -> Result {
        let mut state = self.state.lock();
        self.check_updatable(&state)?;
        let mut changed: HashMap<usize, RecordedCommand> = HashMap::new();
        for (handle, change) in changes {
            let ours = handle.buffer.upgrade().is_some_and(|buffer| std::ptr::eq(&**buffer, self));
            let command = changed.get(&handle.index).or(state.commands.get(handle.index));
            let launch = command.filter(|_| ours).and_then(|command| command.launch.clone());
            let foreign = || {
                error!(
                    UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_COMMAND_HANDLE_EXP,
                    "the command is no launch of this buffer's"
                )
            };
            let mut launch = *launch.ok_or_else(foreign)?;
            change(&mut launch)?;
            changed.insert(handle.index, RecordedCommand::launching(self.device, launch)?);
        }
        let may_patch = self.device.gpu.driver.graphs.updates_safely
            && state.last.as_ref().map_or(Ok(true), Point::is_done)?;
        for (index, RecordedCommand { work, launch, .. }) in changed {
            let old = std::mem::replace(&mut state.commands[index].work, work);
            state.commands[index].launch = launch;
            let State { plan, commands, .. } = &mut *state;
            if !plan
                .as_mut()
                .and_then(Arc::get_mut)
                .is_some_and(|plan| may_patch && plan.update(index, &old, &commands[index].work))
            {
                self.discard_plan(&mut state);
            }
        }
        self.sweep_if_discarded(state);
        Ok(())
    }

    fn discard_plan(&self, state: &mut State) {
        if let Some(plan) = state.plan.take() {
            self.device.allocator.retire(Fences::after(&state.last), plan);
        }
    }

    /// Dropping a plan calls the driver, so that is done with the lock released.
    fn sweep_if_discarded(&self, state: MutexGuard<State>) {
        if state.plan.is_none() {
            drop(state);
            self.device.allocator.sweep();
        }
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        self.discard_plan(&mut state);
        self.sweep_if_discarded(state);
    }
}

impl CommandRef {
    /// Changes what the command waits for or signals.
    pub fn update<T>(
        &self,
        change: impl FnOnce(&CommandBuffer, &mut RecordedCommand) -> Result<T>,
    ) -> Result<T> {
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
        buffer.sweep_if_discarded(state);
        Ok(outcome)
    }
}
