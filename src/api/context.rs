//! Contexts.

use super::prelude::*;
use crate::core::platform::{Adapter, Platform};

pub fn create(
    count: u32,
    devices: In<Handle<Device>>,
    properties: In<ur_context_properties_t>,
    context: Out<RawHandle<Context>>,
) -> Result {
    devices.get()?;
    check_flags(properties.optional().map_or(0, |properties| properties.flags), UR_CONTEXT_FLAGS_MASK)?;
    context.create(|| {
        Context::new(devices.list(count)?.iter().map(|device| device.device()).collect::<Result<Vec<_>>>()?)
    })
}

pub fn get_info(
    handle: Handle<Context>,
    name: ur_context_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (context, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_CONTEXT_INFO_NUM_DEVICES => info.give(context.devices().len() as u32),
        UR_CONTEXT_INFO_DEVICES => info.list(&Vec::from_iter(context.devices().map(RawHandle::of))),
        UR_CONTEXT_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_CONTEXT_INFO_USM_MEMCPY2D_SUPPORT => info.give(true),
        // libsycl would pass the pitch and the width in elements, where the spec has bytes. Told no, it uses a kernel.
        UR_CONTEXT_INFO_USM_FILL2D_SUPPORT => info.give(!crate::loaded::has_libsycl()),
        _ => info.unknown(name),
    }
}

pub fn get_native(context: Handle<Context>, native: Out<usize>) -> Result {
    let (context, native) = (context.get()?, native.required()?);
    context.expose()?;
    native.set(context.host_member().device.gpu.native_context()?)
}

/// The adapter works in each GPU's primary context, which is nobody's to own, and can wrap no other.
pub fn from_native(
    native: usize,
    adapter: Handle<Adapter>,
    count: u32,
    devices: In<Handle<Device>>,
    _: In<ur_context_native_properties_t>,
    context: Out<RawHandle<Context>>,
) -> Result {
    adapter.get()?;
    context.create(|| {
        let foreign =
            || error!(UR_RESULT_ERROR_INVALID_CONTEXT, "{native:#x} is not the primary context of a GPU");
        let own = Platform::get()?
            .devices
            .iter()
            .find(|device| device.gpu.has_context(native))
            .ok_or_else(foreign)?;
        let listed = devices.list(count)?.iter().map(|device| device.device()).collect::<Result<Vec<_>>>()?;
        let context = Context::new([own].into_iter().chain(listed))?;
        context.expose()?;
        Ok(context)
    })
}

pub fn set_deleter(
    context: Handle<Context>,
    deleter: ur_context_extended_deleter_t,
    data: UserData,
) -> Result {
    let context = context.get()?;
    let deleter =
        deleter.ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the deleter is null"))?;
    // SAFETY: this is the call that the application asked for.
    context.on_drop(Box::new(move || unsafe { deleter(data.pointer()) }));
    Ok(())
}
