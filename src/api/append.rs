//! Recording commands in a command buffer. Each is described as it would be for a queue.

use std::sync::Arc;

use super::buffer::{copy_rectangle_work, copy_work, fill_work, rectangle_work, transfer_work};
use super::launch::{nd_range, set_arguments};
use super::layout::Release;
use super::prelude::*;
use super::usm;
use crate::core::command_buffer::{CommandBuffer, CommandRef, RecordedCommand, RecordedLaunch};
use crate::core::device::DeviceRef;
use crate::core::kernel::Kernel;
use crate::core::memory::Mem;
use crate::core::object::Object;

type SyncPoint = ur_exp_command_buffer_sync_point_t;

/// The arguments that every recorded command has: what it follows, and where its names go.
struct AppendArgs<'call> {
    buffer: Handle<'call, CommandBuffer>,
    point_count: u32,
    points: In<'call, SyncPoint>,
    count: u32,
    list: WaitList<'call>,
    point: Out<'call, SyncPoint>,
    event: Out<'call, RawHandle<Event>>,
    handle: Out<'call, RawHandle<CommandRef>>,
}

fn sync_points(count: u32, points: In<SyncPoint>) -> Result<Vec<usize>> {
    ensure!(
        points.is_null() == (count == 0),
        UR_RESULT_ERROR_INVALID_COMMAND_BUFFER_SYNC_POINT_WAIT_LIST_EXP,
        "a list of sync points is null exactly when its count is 0"
    );
    Ok(points.list(count)?.iter().map(|point| *point as usize).collect())
}

impl AppendArgs<'_> {
    fn append<Described: Into<RecordedCommand>>(
        self,
        kind: ur_command_t,
        describe: impl FnOnce(DeviceRef) -> Result<Described>,
    ) -> Result {
        let buffer = self.buffer.shared()?;
        let mut command = describe(buffer.device)?.into();
        let nameable = self.handle.is_null() || buffer.properties.updatable;
        ensure!(
            nameable,
            UR_RESULT_ERROR_INVALID_OPERATION,
            "only an updatable command buffer names its commands"
        );
        let event = (!self.event.is_null())
            .then(|| Object::shared(Event::reusable(buffer.context.clone(), kind, false)));
        command.after = sync_points(self.point_count, self.points)?;
        (command.waits, command.signals) = (
            self.list.dependencies(self.count)?,
            event.as_ref().and_then(|event| Some((event.latest()?.clone(), kind))),
        );
        let index = buffer.append(command)?;
        self.point.offer(index as SyncPoint);
        self.event.offer_list(event.map(RawHandle::retained));
        if !self.handle.is_null() {
            self.handle.set(RawHandle::of(&CommandBuffer::handle(&buffer, index)))?;
        }
        Ok(())
    }
}

pub fn launch_with_arguments(
    buffer: Handle<CommandBuffer>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    argument_count: u32,
    given: In<ur_exp_kernel_arg_properties_t>,
    choice_count: u32,
    choices: In<Handle<Kernel>>,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }.append(
        UR_COMMAND_KERNEL_LAUNCH,
        |device| {
            kernel.get()?;
            if Release::served() < Release::V2026_0 {
                offset.get()?;
            }
            let range = nd_range(dimensions, offset, global, local)?;
            let mut launch = RecordedLaunch {
                dimensions,
                ..RecordedLaunch::new(kernel.shared()?, range, Default::default())
            };
            set_arguments(&mut launch.arguments, given.list(argument_count)?)?;
            ensure!(
                choices.is_null() == (choice_count == 0),
                UR_RESULT_ERROR_INVALID_VALUE,
                "a list of kernels is null exactly when its count is 0"
            );
            for choice in choices.list(choice_count)? {
                let choice = choice.shared()?;
                ensure!(
                    !Arc::ptr_eq(&choice, &launch.kernel),
                    UR_RESULT_ERROR_INVALID_VALUE,
                    "a kernel is no alternative to itself"
                );
                launch.choices.push(choice);
            }
            RecordedCommand::launching(device, launch)
        },
    )
}

pub fn launch(
    buffer: Handle<CommandBuffer>,
    kernel: Handle<Kernel>,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    choice_count: u32,
    choices: In<Handle<Kernel>>,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    launch_with_arguments(
        buffer,
        kernel,
        dimensions,
        offset,
        global,
        local,
        0,
        In::NULL,
        choice_count,
        choices,
        point_count,
        points,
        count,
        list,
        point,
        event,
        handle,
    )
}

pub fn copy_usm(
    buffer: Handle<CommandBuffer>,
    to: Pointer,
    from: Pointer,
    size: usize,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }
        .append(UR_COMMAND_USM_MEMCPY, |_| usm::copy_work(to, from, size))
}

pub fn fill_usm(
    buffer: Handle<CommandBuffer>,
    memory: Pointer,
    pattern: In<u8>,
    period: usize,
    size: usize,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }
        .append(UR_COMMAND_USM_FILL, |_| usm::fill_work(memory, pattern, period, size))
}

pub fn prefetch(
    buffer: Handle<CommandBuffer>,
    memory: Pointer,
    size: usize,
    flags: ur_usm_migration_flags_t,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }
        .append(UR_COMMAND_USM_PREFETCH, |device| usm::prefetch_work(device, memory, size, flags))
}

/// Advice lasts, so it is given once, now.
pub fn advise(
    buffer: Handle<CommandBuffer>,
    memory: Pointer,
    size: usize,
    advice: ur_usm_advice_flags_t,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }
        .append(UR_COMMAND_USM_ADVISE, |device| usm::advise_work(device, memory, size, advice))
}

pub fn copy_buffer(
    buffer: Handle<CommandBuffer>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }
        .append(UR_COMMAND_MEM_BUFFER_COPY, |device| {
            copy_work(device, (from, from_offset), (to, to_offset), size)
        })
}

/// Reads or writes, as `COMMAND` says.
pub fn transfer<const COMMAND: ur_command_t>(
    buffer: Handle<CommandBuffer>,
    mem: Handle<Mem>,
    offset: usize,
    size: usize,
    host: Pointer,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }
        .append(COMMAND, |device| transfer_work(COMMAND, device, mem, offset, size, host))
}

/// Reads or writes, as `COMMAND` says.
pub fn transfer_rectangle<const COMMAND: ur_command_t>(
    buffer: Handle<CommandBuffer>,
    mem: Handle<Mem>,
    origin: ur_rect_offset_t,
    host_origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    row_pitch: usize,
    slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: Pointer,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }.append(COMMAND, |device| {
        rectangle_work(
            COMMAND,
            device,
            region,
            (mem, origin, [row_pitch, slice_pitch]),
            (host, host_origin, [host_row_pitch, host_slice_pitch]),
        )
    })
}

pub fn copy_rectangle(
    buffer: Handle<CommandBuffer>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: ur_rect_offset_t,
    to_origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }.append(
        UR_COMMAND_MEM_BUFFER_COPY_RECT,
        |device| {
            copy_rectangle_work(
                device,
                region,
                (from, from_origin, [from_row_pitch, from_slice_pitch]),
                (to, to_origin, [to_row_pitch, to_slice_pitch]),
            )
        },
    )
}

pub fn fill_buffer(
    buffer: Handle<CommandBuffer>,
    mem: Handle<Mem>,
    pattern: In<u8>,
    period: usize,
    offset: usize,
    size: usize,
    point_count: u32,
    points: In<SyncPoint>,
    count: u32,
    list: WaitList,
    point: Out<SyncPoint>,
    event: Out<RawHandle<Event>>,
    handle: Out<RawHandle<CommandRef>>,
) -> Result {
    AppendArgs { buffer, point_count, points, count, list, point, event, handle }
        .append(UR_COMMAND_MEM_BUFFER_FILL, |device| fill_work(device, mem, pattern, period, offset, size))
}

/// The function adds nodes to the native graph of `child`, or of the buffer itself if there is no child.
pub fn native(
    buffer: Handle<CommandBuffer>,
    function: ur_exp_command_buffer_native_command_function_t,
    data: UserData,
    child: Handle<CommandBuffer>,
    point_count: u32,
    points: In<SyncPoint>,
    point: Out<SyncPoint>,
) -> Result {
    let buffer = buffer.get()?;
    let function = function
        .ok_or_else(|| error!(UR_RESULT_ERROR_INVALID_NULL_POINTER, "the native function is null"))?;
    let (after, gpu) = (sync_points(point_count, points)?, buffer.device.gpu);
    let _entered = gpu.enter()?;
    // SAFETY: this is the call that the application asked for.
    gpu.keeping_current(|| unsafe { function(data.pointer()) });
    let mut command = child.optional().unwrap_or(buffer).take_native();
    command.after = after;
    point.offer(buffer.append(command)? as SyncPoint);
    Ok(())
}
