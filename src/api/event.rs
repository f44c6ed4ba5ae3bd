//! Events.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::layout::Release;
use super::prelude::*;
use crate::core::callbacks;
use crate::core::object::{Object, Shared};

pub fn get_info(
    handle: Handle<Event>,
    name: ur_event_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (event, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_EVENT_INFO_COMMAND_EXECUTION_STATUS => info.give(event.status()?),
        UR_EVENT_INFO_COMMAND_QUEUE => info.give(event.queue().map_or(Handle::NULL, Handle::of)),
        UR_EVENT_INFO_CONTEXT => info.give(Handle::of(event.context())),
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

/// Events that can be found by a number, for as long as they live.
struct Register(RwLock<BTreeMap<usize, Weak<Object<Event>>>>);

impl Register {
    const fn new() -> Self {
        Self(RwLock::new(BTreeMap::new()))
    }

    fn add(&self, key: usize, event: &Shared<Event>) {
        let mut all = self.0.write();
        if all.len().is_power_of_two() {
            all.retain(|_, event| event.strong_count() > 0);
        }
        let known = all.entry(key).or_default();
        if known.strong_count() == 0 {
            *known = Arc::downgrade(event);
        }
    }

    fn find(&self, key: usize) -> Option<Shared<Event>> {
        self.0.read().get(&key)?.upgrade()
    }
}

/// Commands' events by their native handles, so that one which comes back is known again.
static EXPORTED: Register = Register::new();
/// Reusable events by their handles. A caller that knows none passes whatever its variable held.
static REUSABLE: Register = Register::new();

pub fn get_native(event: Handle<Event>, out: Out<usize>) -> Result {
    let (event, out) = (event.shared()?, out.required()?);
    let native = event.native()?;
    if event.queue().is_some() {
        EXPORTED.add(native, &event);
    }
    out.set(native)
}

/// The native event stays the application's. libsycl says that it is ours whatever the program wants, and programs
/// destroy it themselves.
pub fn from_native(
    native: usize,
    context: Handle<Context>,
    _: In<ur_event_native_properties_t>,
    event: Out<Handle<Event>>,
) -> Result {
    let (context, event) = (context.shared()?, event.required()?);
    ensure!(native != 0, UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the native event is null");
    match EXPORTED.find(native).filter(|ours| Arc::ptr_eq(ours.context(), &context)) {
        Some(ours) => event.set(Handle::retained(ours)),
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
    let call = move |event: &_| unsafe { callback(Handle::<Event>::of(event).raw(), status, data.pointer()) };
    match status {
        UR_EXECUTION_INFO_SUBMITTED => call(&event),
        UR_EXECUTION_INFO_RUNNING | UR_EXECUTION_INFO_COMPLETE => {
            callbacks::when_ended(event, Box::new(call))?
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
    event: Out<Handle<Event>>,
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
    let event = Object::shared(Event::movable(context, UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, wants_times));
    REUSABLE.add(Arc::as_ptr(&event) as usize, &event);
    out.set(Handle::retained(event))
}

/// The reusable event that a barrier is given to signal, if it is given one.
#[inline]
pub fn reusable<'call>(given: In<Handle<Event>>) -> Option<&'call Event> {
    let handle = *given.optional().filter(|_| Release::served() >= Release::V2026_2)?;
    let address = handle.raw::<u8>() as usize;
    let known = address != 0 && REUSABLE.find(address).is_some();
    known.then(|| handle.optional())?.map(|event| &**event)
}
