//! Queues.

use super::prelude::*;
use crate::core::submit::Submitter;

pub fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<ur_queue_properties_t>,
    queue: Out<RawHandle<Queue>>,
) -> Result {
    let (context, device) = (context.shared()?, device.device()?);
    let flags =
        check_flags(properties.optional().map_or(0, |properties| properties.flags), UR_QUEUE_FLAGS_MASK)?;
    super::libsycl::adopt_libraries();
    super::math::bind_imports();
    queue.create(|| Submitter::new(context, device, flags, None).map(Queue::new))
}

pub fn release(queue: Handle<Queue>) -> Result {
    // SAFETY: nothing was borrowed through the handle.
    if let Some(queue) = unsafe { queue.release() }? {
        queue.close();
    }
    Ok(())
}

pub fn get_info(
    handle: Handle<Queue>,
    name: ur_queue_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (queue, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_QUEUE_INFO_CONTEXT => info.give(RawHandle::of(&queue.context)),
        UR_QUEUE_INFO_DEVICE => info.give(RawHandle::of(queue.device)),
        UR_QUEUE_INFO_FLAGS => info.give(queue.flags),
        UR_QUEUE_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_QUEUE_INFO_EMPTY => info.give(queue.is_empty()?),
        UR_QUEUE_INFO_DEVICE_DEFAULT | UR_QUEUE_INFO_SIZE => info.unsupported(name),
        _ => info.unknown(name),
    }
}

pub fn finish(queue: Handle<Queue>) -> Result {
    queue.get()?.finish()
}

pub fn flush(queue: Handle<Queue>) -> Result {
    queue.get()?.flush()
}

pub fn get_native(queue: Handle<Queue>, _: In<ur_queue_native_desc_t>, native: Out<usize>) -> Result {
    let (queue, native) = (queue.get()?, native.required()?);
    queue.note_native_handle();
    native.set(queue.native_stream()?)
}

pub fn from_native(
    native: NativeHandle,
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<ur_queue_native_properties_t>,
    queue: Out<RawHandle<Queue>>,
) -> Result {
    let context = context.shared()?;
    // libsycl names no device. The default stream is on every one.
    let owner = || {
        context.devices().find(|device| !native.is_null() && device.gpu.has_stream(native).unwrap_or(false))
    };
    let device = device
        .optional()
        .map_or_else(|| Ok(owner().unwrap_or(context.host_member().device)), |_| device.device())?;
    let owned = properties.optional().is_some_and(|properties| properties.isNativeHandleOwned);
    // SAFETY: the struct has a chain, and that is the type's struct.
    let described =
        unsafe { properties.extension::<ur_queue_properties_t>(UR_STRUCTURE_TYPE_QUEUE_PROPERTIES) };
    let flags = check_flags(described.map_or(0, |properties| properties.flags), UR_QUEUE_FLAGS_MASK)?;
    let submitter = || Submitter::new(context, device, flags, Some((native, owned)));
    queue.create(|| submitter().map(Queue::new).inspect(Queue::note_native_handle))
}
