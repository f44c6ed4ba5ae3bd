//! Events.

use std::sync::{Arc, LazyLock};

use super::layout::Release;
use super::libsycl;
use super::prelude::*;
use crate::core::object::{Object, Registry, Shared};

pub fn get_info(
    handle: Handle<Event>,
    name: ur_event_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (event, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS if libsycl::is_probe() => info.give(UR_EVENT_STATUS_SUBMITTED),
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS => info.give(event.status()?),
        UR_EVENT_INFO_COMMAND_QUEUE => info.give(event.queue().map_or(RawHandle::NULL, RawHandle::of)),
        UR_EVENT_INFO_CONTEXT => info.give(RawHandle::of(event.context())),
        UR_EVENT_INFO_COMMAND_TYPE => info.give(event.command),
        UR_EVENT_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        _ => info.unknown(name),
    }
}

pub fn get_profiling_info(
    event: Handle<Event>,
    name: ur_profiling_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let event = event.get()?;
    ensure!(
        value.is_null() || room > 0,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the query has no room for its answer"
    );
    let (submitted, info) = (event.submission_time()?, Info::new(room, value, size)?);
    match name {
        UR_PROFILING_INFO_COMMAND_QUEUED | UR_PROFILING_INFO_COMMAND_SUBMIT => info.give(submitted),
        UR_PROFILING_INFO_COMMAND_START => info.give(event.times()?.0),
        UR_PROFILING_INFO_COMMAND_END | UR_PROFILING_INFO_COMMAND_COMPLETE => info.give(event.times()?.1),
        _ => info.unknown(name),
    }
}

pub fn wait(count: u32, list: WaitList) -> Result {
    list.get()?;
    ensure!(count > 0, UR_RESULT_ERROR_INVALID_VALUE, "there are no events to wait for");
    let events = list.list(count)?;
    events.iter().try_for_each(|event| event.get().map(drop))?;
    // Sleep through the low-power ones first, and take the latest first: the rest are then likely done.
    for asleep in [true, false] {
        let events = events.iter().rev().filter_map(|event| event.optional());
        events.filter(|event| event.waits_asleep() == asleep).try_for_each(|event| event.wait())?;
    }
    Ok(())
}

/// Reusable events by their handles. A barrier's caller that has none passes whatever its variable held, so the
/// handle cannot be followed to its context.
static REUSABLE: LazyLock<Registry> = LazyLock::new(Registry::default);

pub fn get_native(event: Handle<Event>, out: Out<usize>) -> Result {
    let (event, out) = (event.shared()?, out.required()?);
    let native = event.native()?;
    if event.queue().is_some() {
        event.context().exported_events.add(native, &event);
    }
    out.set(native)
}

/// The native event stays the application's. libsycl says that it is ours whatever the program wants, and programs
/// destroy it themselves.
pub fn from_native(
    native: NativeHandle,
    context: Handle<Context>,
    _: In<ur_event_native_properties_t>,
    event: Out<RawHandle<Event>>,
) -> Result {
    let (context, event) = (context.shared()?, event.required()?);
    ensure!(!native.is_null(), UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the native event is null");
    match context.exported_events.find(native.value()) {
        Some(ours) => event.set(RawHandle::retained(ours)),
        None => event.create(|| Event::imported(context, native)),
    }
}

/// An event is submitted as soon as it exists, and only a profiled one could show when it starts to run. So
/// "running" is reported with "complete", which the spec allows.
pub fn set_callback(
    handle: Handle<Event>,
    status: ur_execution_info_t,
    callback: ur_event_callback_t,
    data: UserData,
) -> Result {
    let event = handle.shared()?;
    let callback =
        callback.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the callback is null"))?;
    // SAFETY: this is the call that the application asked for, and the event lives until it returns.
    let call =
        move |event: &_| unsafe { callback(RawHandle::<Event>::of(event).raw(), status, data.pointer()) };
    match status {
        UR_EXECUTION_INFO_SUBMITTED => call(&event),
        UR_EXECUTION_INFO_RUNNING | UR_EXECUTION_INFO_COMPLETE => {
            let kept = event.clone();
            event.when_ended(Box::new(move || call(&kept)))?
        }
        UR_EXECUTION_INFO_QUEUED => {
            return Err(error!(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION, "an event is never merely queued"));
        }
        _ => {
            return Err(error!(UR_RESULT_ERROR_INVALID_ENUMERATION, "there is no execution status {status}"));
        }
    }
    Ok(())
}

pub fn create_reusable(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_exp_event_desc_t>,
    event: Out<RawHandle<Event>>,
) -> Result {
    let (context, device, description, out) =
        (context.shared()?, device.device()?, description.get()?, event.required()?);
    let flags = check_flags(description.flags, UR_EXP_EVENT_FLAGS_MASK)?;
    ensure!(
        flags & UR_EXP_EVENT_FLAG_IPC_EXP == 0,
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "events cannot be shared between processes"
    );
    context.index_of(device)?;
    let wants_times = flags & UR_EXP_EVENT_FLAG_ENABLE_PROFILING != 0;
    let event = Object::shared(Event::reusable(context, UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, wants_times));
    REUSABLE.add(Arc::as_ptr(&event) as usize, &event);
    out.set(RawHandle::retained(event))
}

/// The reusable event that a barrier is given to completion, if it is given one.
#[inline]
pub fn reusable(given: In<RawHandle<Event>>) -> Option<Shared<Event>> {
    let address = given.optional().filter(|_| Release::served() >= Release::V2026_2)?.raw::<u8>() as usize;
    if address == 0 { None } else { REUSABLE.find(address) }
}
