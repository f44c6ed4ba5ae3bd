//! The commands that only order others: markers, barriers, timestamps, and the application's native work.

use super::prelude::*;
use crate::core::enqueue::Marker;
use crate::core::memory::{Mem, Residency, Use};
use crate::core::operation::Operation;
use crate::hip::HostTask;

pub fn marker(queue: Handle<Queue>, count: u32, list: WaitList, event: Out<RawHandle<Event>>) -> Result {
    EnqueueArgs::new(queue, count, list, event)?
        .after_list_or_all()
        .run_out_of_line(UR_COMMAND_EVENTS_WAIT, Marker)
}

#[inline(always)]
fn as_barrier(args: EnqueueArgs) -> EnqueueArgs {
    let mut args = args.after_list_or_all();
    args.options.ordering.blocks_later = true;
    args
}

#[inline(always)]
pub fn barrier(queue: Handle<Queue>, count: u32, list: WaitList, event: Out<RawHandle<Event>>) -> Result {
    as_barrier(EnqueueArgs::new(queue, count, list, event)?).run(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Marker)
}

pub fn barrier_ext(
    queue: Handle<Queue>,
    properties: In<ur_exp_enqueue_ext_properties_t>,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let reusable = super::event::reusable(event.incoming());
    let flags = properties.optional().map_or(0, |properties| properties.flags);
    if flags == 0 && reusable.is_none() {
        return barrier(queue, count, list, event);
    }
    let mut args = as_barrier(EnqueueArgs::new(queue, count, list, event)?);
    if let Some(reusable) = &reusable {
        args = args.signalling(reusable);
    }
    if check_flags(flags, UR_EXP_ENQUEUE_EXT_FLAGS_MASK)? & UR_EXP_ENQUEUE_EXT_FLAG_LOW_POWER_EVENTS_SUPPORT
        != 0
    {
        args.queue.enter_low_power();
    }
    args.run_out_of_line(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, Marker)
}

pub fn timestamp(
    queue: Handle<Queue>,
    blocking: bool,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let mut args = EnqueueArgs::new(queue, count, list, event)?.blocking(blocking).after_list_or_all();
    ensure!(args.options.wants_event, UR_RESULT_ERROR_INVALID_NULL_POINTER, "a timestamp needs an event");
    args.options.timed = true;
    args.run_out_of_line(UR_COMMAND_TIMESTAMP_RECORDING_EXP, Marker)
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
    event: Out<RawHandle<Event>>,
) -> Result {
    let args = EnqueueArgs::new(handle, count, list, event)?;
    let function = function
        .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the native function is null"))?;
    check_flags(
        properties.optional().map_or(0, |properties| properties.flags),
        UR_EXP_ENQUEUE_NATIVE_COMMAND_FLAGS_MASK,
    )?;
    let uses = mems
        .list(mem_count)?
        .iter()
        .map(|mem| Ok(Use { storage: mem.get()?.storage.clone(), writes: true }))
        .collect::<Result<Vec<_>>>()?;
    args.submit(UR_COMMAND_ENQUEUE_NATIVE_EXP, |queue, request| {
        let residency = Residency::acquire(queue, &uses, request.after)?;
        let request = Residency::apply(&residency, request);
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
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.enqueue(UR_COMMAND_HOST_TASK_EXP, |_| {
        let function = function
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the host function is null"))?;
        check_flags(
            properties.optional().map_or(0, |properties| properties.flags),
            UR_EXP_HOST_TASK_FLAGS_MASK,
        )?;
        // SAFETY: this is the call that the application asked for.
        Ok(Operation::HostTask(unsafe { HostTask::new(function, data.pointer()) }).into())
    })
}
