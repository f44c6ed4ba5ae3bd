//! Command buffers: making, updating and replaying them. [`super::append`] records their commands.

use std::sync::Arc;

use super::launch::{memory_argument, nd_range};
use super::prelude::*;
use crate::core::command_buffer::{CommandBuffer, CommandRef, Properties, RecordedLaunch};
use crate::core::kernel::{Argument, Kernel};
use crate::core::object::Object;

pub fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_exp_command_buffer_desc_t>,
    buffer: Out<RawHandle<CommandBuffer>>,
) -> Result {
    let (context, device, description) = (context.shared()?, device.device()?, description.get()?);
    let properties = Properties {
        updatable: description.isUpdatable != 0,
        in_order: description.isInOrder != 0,
        profiled: description.enableProfiling != 0,
    };
    buffer.create(|| CommandBuffer::new(context, device, properties))
}

pub fn finalize(buffer: Handle<CommandBuffer>) -> Result {
    buffer.get()?.finalize()
}

pub fn enqueue<const COMMAND: ur_command_t>(
    queue: Handle<Queue>,
    buffer: Handle<CommandBuffer>,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let buffer = buffer.get()?;
    EnqueueArgs::new(queue, count, list, event)?
        .submit(COMMAND, |queue, request| buffer.enqueue(queue, request))
}

pub fn get_info(
    handle: Handle<CommandBuffer>,
    name: ur_exp_command_buffer_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (Properties { updatable, in_order, profiled }, info) =
        (handle.get()?.properties, Info::new(room, value, size)?);
    match name {
        UR_EXP_COMMAND_BUFFER_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_EXP_COMMAND_BUFFER_INFO_DESCRIPTOR => info.give(ur_exp_command_buffer_desc_t {
            stype: UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
            pNext: std::ptr::null(),
            isUpdatable: updatable.into(),
            isInOrder: in_order.into(),
            enableProfiling: profiled.into(),
        }),
        _ => info.unknown(name),
    }
}

pub fn get_native(buffer: Handle<CommandBuffer>, native: Out<usize>) -> Result {
    let (buffer, native) = (buffer.get()?, native.required()?);
    native.set(buffer.native_graph()?)
}

pub fn update_launches(
    buffer: Handle<CommandBuffer>,
    count: u32,
    updates: In<ur_exp_command_buffer_update_kernel_launch_desc_t>,
) -> Result {
    let (buffer, _) = (buffer.get()?, updates.get()?);
    ensure!(count > 0, UR_RESULT_ERROR_INVALID_SIZE, "there are no updates");
    let changes = updates.list(count)?.iter().map(|update| {
        // SAFETY: the field is a command's handle.
        let command = unsafe { Handle::<CommandRef>::within(update.hCommand) }.get()?;
        Ok((&**command, |launch: &mut RecordedLaunch| change_launch(launch, update)))
    });
    buffer.update_launches(changes.collect::<Result<Vec<_>>>()?.into_iter())
}

fn change_launch(
    launch: &mut RecordedLaunch,
    update: &ur_exp_command_buffer_update_kernel_launch_desc_t,
) -> Result {
    let sizes = [update.pNewGlobalWorkOffset, update.pNewGlobalWorkSize, update.pNewLocalWorkSize];
    // SAFETY: these are a kernel's handle, and lists with a size for each dimension.
    let (kernel, [offset, global, local]) =
        unsafe { (Handle::<Kernel>::within(update.hNewKernel), sizes.map(|sizes| In::within(sizes))) };
    let dimensions = update.newWorkDim;
    // SAFETY: the launch has a size for each dimension that there can be.
    let kept = unsafe { In::within(launch.range.global.as_ptr()) };
    let range = nd_range(dimensions, offset, if global.is_null() { kept } else { global }, local)?;
    let whole = dimensions == launch.dimensions || !offset.is_null() && !global.is_null();
    ensure!(whole, UR_RESULT_ERROR_INVALID_VALUE, "a change of dimensions needs a new offset and a new size");
    launch.dimensions = dimensions;
    launch.range.global = range.global;
    if !offset.is_null() {
        launch.range.offset = range.offset;
    }
    if !local.is_null() || !global.is_null() {
        launch.range.local = range.local;
    }
    if let Some(kernel) = kernel.shared().ok().filter(|kernel| !Arc::ptr_eq(kernel, &launch.kernel)) {
        let offered = launch.choices.iter().any(|choice| Arc::ptr_eq(choice, &kernel));
        ensure!(
            offered,
            UR_RESULT_ERROR_INVALID_VALUE,
            "{:?} is not among the command's alternatives",
            kernel.name
        );
        launch.arguments = kernel.arguments.read().clone();
        launch.kernel = kernel;
    }
    // SAFETY: each list has the count beside it, and each entry points to what the spec says.
    unsafe {
        for mem in In::<ur_exp_command_buffer_update_memobj_arg_desc_t>::within(update.pNewMemObjArgList)
            .list(update.numNewMemObjArgs)?
        {
            let access = mem.pProperties.as_ref().map_or(0, |properties| properties.memoryAccess);
            launch
                .arguments
                .set(mem.argIndex as usize, memory_argument(Handle::within(mem.hNewMemObjArg), access)?)?;
        }
        for pointer in
            In::<ur_exp_command_buffer_update_pointer_arg_desc_t>::within(update.pNewPointerArgList)
                .list(update.numNewPointerArgs)?
        {
            launch.arguments.set(
                pointer.argIndex as usize,
                Argument::Value(In::within(pointer.pNewPointerArg).bytes(8)?),
            )?;
        }
        for value in In::<ur_exp_command_buffer_update_value_arg_desc_t>::within(update.pNewValueArgList)
            .list(update.numNewValueArgs)?
        {
            // A value that points to nothing is a size of local memory.
            let (bytes, size) = (In::within(value.pNewValueArg), value.argSize);
            let argument =
                if bytes.is_null() { Argument::Local(size) } else { Argument::Value(bytes.bytes(size)?) };
            launch.arguments.set(value.argIndex as usize, argument)?;
        }
    }
    Ok(())
}

pub fn update_signal(command: Handle<CommandRef>, event: Out<RawHandle<Event>>) -> Result {
    let (command, out) = (command.get()?, event.required()?);
    let event = command.update(|buffer, command| {
        let (latest, kind) = command
            .signals
            .as_mut()
            .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_OPERATION, "the command signals no event"))?;
        let event = Event::reusable(buffer.context.clone(), *kind, false);
        latest.clone_from(event.latest().expect("the event is reusable"));
        Ok(Object::shared(event))
    })?;
    out.set(RawHandle::retained(event))
}

pub fn update_waits(command: Handle<CommandRef>, count: u32, list: WaitList) -> Result {
    let (command, waits) = (command.get()?, list.dependencies(count)?);
    command.update(|_, command| {
        let before = command.waits.len();
        ensure!(
            waits.len() == before,
            UR_RESULT_ERROR_INVALID_EVENT_WAIT_LIST,
            "the command waits for {before} events, not {count}"
        );
        command.waits = waits;
        Ok(())
    })
}
