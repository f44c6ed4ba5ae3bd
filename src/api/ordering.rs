//! The commands that only order others: markers, barriers, timestamps, and the application's native work.

use super::prelude::*;
use super::steady::{Steady, aside};
use crate::core::memory::Mem;
use crate::core::order::Scope;
use crate::core::work::Operation;

pub fn marker(queue: Handle<Queue>, count: u32, list: WaitList, event: Out<Handle<Event>>) -> Result {
    let mut tail = Tail::new(queue, count, list, event)?;
    tail.options.scope = Scope { joins: count == 0, bars: false };
    tail.mark(UR_COMMAND_EVENTS_WAIT)
}

#[inline(always)]
pub fn barrier(queue: Handle<Queue>, count: u32, list: WaitList, event: Out<Handle<Event>>) -> Result {
    match Steady::new(queue, count, list) {
        Some(steady) => steady.barrier(&event),
        None => aside(move || submit_barrier(Tail::new(queue, count, list, event)?, count)),
    }
}

pub fn barrier_ext(
    queue: Handle<Queue>,
    properties: In<ur_exp_enqueue_ext_properties_t>,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    let movable = super::event::reusable(event.incoming());
    let flags = properties.optional().map_or(0, |properties| properties.flags);
    if flags == 0 && movable.is_none() {
        return barrier(queue, count, list, event);
    }
    let mut tail = Tail::new(queue, count, list, event)?;
    (tail.movable, tail.options.timed) = (movable, movable.is_some_and(|event| event.wants_times));
    if check_flags(flags, UR_EXP_ENQUEUE_EXT_FLAGS_MASK)? & UR_EXP_ENQUEUE_EXT_FLAG_LOW_POWER_EVENTS_SUPPORT
        != 0
    {
        tail.queue.enter_low_power();
    }
    submit_barrier(tail, count)
}

fn submit_barrier(mut tail: Tail, count: u32) -> Result {
    tail.options.scope = Scope { joins: count == 0, bars: true };
    tail.mark(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER)
}

pub fn timestamp(
    queue: Handle<Queue>,
    blocking: bool,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    let mut tail = Tail::new(queue, count, list, event)?.blocking(blocking);
    ensure!(tail.options.wants_signal, UR_RESULT_ERROR_INVALID_NULL_POINTER, "a timestamp needs an event");
    (tail.options.timed, tail.options.scope.joins) = (true, count == 0);
    tail.mark(UR_COMMAND_TIMESTAMP_RECORDING_EXP)
}

pub fn native_command(
    handle: Handle<Queue>,
    function: ur_exp_enqueue_native_command_function_t,
    data: UserData,
    mem_count: u32,
    mems: In<Handle<Mem>>,
    properties: In<ur_exp_enqueue_native_command_properties_t>,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    let tail = Tail::new(handle, count, list, event)?;
    let function = function
        .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the native function is null"))?;
    check_flags(
        properties.optional().map_or(0, |properties| properties.flags),
        UR_EXP_ENQUEUE_NATIVE_COMMAND_FLAGS_MASK,
    )?;
    let mems = mems.list(mem_count)?.iter().map(|mem| mem.get()).collect::<Result<Vec<_>>>()?;
    tail.submit(UR_COMMAND_ENQUEUE_NATIVE_EXP, |queue, request| {
        mems.iter().try_for_each(|mem| mem.storage.bring_to(queue, true, request.after))?;
        // SAFETY: this is the call that the application asked for.
        queue.submit_native(request, || unsafe { function(handle.raw(), data.pointer()) })
    })
}

pub fn host_task(
    queue: Handle<Queue>,
    function: ur_exp_host_task_function_t,
    data: UserData,
    properties: In<ur_exp_host_task_properties_t>,
    count: u32,
    list: WaitList,
    event: Out<Handle<Event>>,
) -> Result {
    Tail::new(queue, count, list, event)?.enqueue(UR_COMMAND_HOST_TASK_EXP, |_| {
        let function = function
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the host function is null"))?;
        check_flags(
            properties.optional().map_or(0, |properties| properties.flags),
            UR_EXP_HOST_TASK_FLAGS_MASK,
        )?;
        Ok(Operation::HostTask(function, data.pointer() as usize).into())
    })
}
