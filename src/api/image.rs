//! Image objects and samplers.

use super::buffer::{check_host, extent_of, origin_of};
use super::prelude::*;
use crate::core::kernel::{Argument, Kernel};
use crate::core::memory::{Contents, ImageType, Mem, Rectangle, Sampler};

pub fn create(
    context: Handle<Context>,
    flags: ur_mem_flags_t,
    format: In<ur_image_format_t>,
    description: In<ur_image_desc_t>,
    host: In<u8>,
    image: Out<RawHandle<Mem>>,
) -> Result {
    let (context, format, description) = (context.shared()?, *format.get()?, description.get()?);
    image.create(|| {
        let pitch = [description.rowPitch, description.slicePitch];
        ensure!(
            description.stype == UR_STRUCTURE_TYPE_IMAGE_DESC
                && description.type_ <= UR_MEM_TYPE_IMAGE1D_ARRAY
                && (description.numMipLevel, description.numSamples) == (0, 0)
                && (pitch == [0; 2] || !host.is_null()),
            UR_RESULT_ERROR_INVALID_IMAGE_FORMAT_DESCRIPTOR,
            "an image object has a plain type, no mip levels or samples, and pitches only with a host pointer"
        );
        check_host(flags, host)?;
        let kind = ImageType::new(context.host_member().device.gpu, format, description)?;
        let region = Rectangle::with_any_pitch([0; 3], kind.shape.extent(), pitch)?;
        let bytes = host.optional().map(|_| host.bytes(region.end)).transpose()?;
        Mem::image(context, flags, kind, bytes.map(|bytes| Contents::Copied(bytes, region)))
    })
}

pub fn from_native(
    native: NativeHandle,
    context: Handle<Context>,
    format: In<ur_image_format_t>,
    description: In<ur_image_desc_t>,
    properties: In<ur_mem_native_properties_t>,
    image: Out<RawHandle<Mem>>,
) -> Result {
    let (context, format, description, image) =
        (context.shared()?, *format.get()?, description.get()?, image.required()?);
    ensure!(!native.is_null(), UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the native array is null");
    let (device, owned) = (
        context.host_member().device,
        properties.optional().is_some_and(|properties| properties.isNativeHandleOwned),
    );
    image.create(|| {
        Mem::imported_image(context, device, ImageType::new(device.gpu, format, description)?, native, owned)
    })
}

pub fn get_info(
    image: Handle<Mem>,
    name: ur_image_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (image, info) = (image.get()?, Info::new(room, value, size)?);
    answer(image.image_type()?, name, info)
}

/// The pitches are those of the pixels packed, since the driver's own layout has none.
pub fn answer(kind: &ImageType, name: ur_image_info_t, info: Info) -> Result {
    let ([width, height, third], [row, rows, _]) = (kind.shape.size, kind.shape.extent());
    match name {
        UR_IMAGE_INFO_FORMAT => info.give(kind.format),
        UR_IMAGE_INFO_ELEMENT_SIZE => info.give(kind.shape.pixel_bytes),
        UR_IMAGE_INFO_ROW_PITCH => info.give(row),
        UR_IMAGE_INFO_SLICE_PITCH => info.give(if third == 0 { 0 } else { row * rows }),
        UR_IMAGE_INFO_WIDTH => info.give(width),
        UR_IMAGE_INFO_HEIGHT => info.give(height),
        UR_IMAGE_INFO_DEPTH => info.give(if kind.shape.layered { 0 } else { third }),
        UR_IMAGE_INFO_ARRAY_SIZE => info.give(if kind.shape.layered { third } else { 0 }),
        UR_IMAGE_INFO_NUM_MIP_LEVELS | UR_IMAGE_INFO_NUM_SAMPLES => info.give(0u32),
        _ => info.unknown(name),
    }
}

/// Reads or writes, as `COMMAND` says.
pub fn transfer<const COMMAND: ur_command_t>(
    queue: Handle<Queue>,
    image: Handle<Mem>,
    blocking: bool,
    origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    row_pitch: usize,
    slice_pitch: usize,
    host: Pointer,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let reads = COMMAND == UR_COMMAND_MEM_IMAGE_READ;
    EnqueueArgs::new(queue, count, list, event)?.blocking(blocking).enqueue(COMMAND, |device| {
        image.get()?.transfer_pixels(
            device,
            reads,
            origin_of(origin),
            extent_of(region),
            host.open_span()?,
            [row_pitch, slice_pitch],
        )
    })
}

pub fn copy(
    queue: Handle<Queue>,
    from: Handle<Mem>,
    to: Handle<Mem>,
    from_origin: ur_rect_offset_t,
    to_origin: ur_rect_offset_t,
    region: ur_rect_region_t,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.enqueue(UR_COMMAND_MEM_IMAGE_COPY, |device| {
        to.get()?.copy_pixels(
            device,
            origin_of(to_origin),
            from.get()?,
            origin_of(from_origin),
            extent_of(region),
        )
    })
}

pub fn describe_sampler(context: Handle<Context>, description: In<ur_sampler_desc_t>) -> Result<Sampler> {
    // SAFETY: the struct has a chain, and that is the type's struct.
    let modes = unsafe {
        description.extension::<ur_exp_sampler_addr_modes_t>(UR_STRUCTURE_TYPE_EXP_SAMPLER_ADDR_MODES)
    };
    let (context, description) = (context.shared()?, description.get()?);
    let addressing = modes.map_or([description.addressingMode; 3], |modes| modes.addrModes);
    Sampler::new(context, description.normalizedCoords, addressing, description.filterMode)
}

pub fn create_sampler(
    context: Handle<Context>,
    description: In<ur_sampler_desc_t>,
    sampler: Out<RawHandle<Sampler>>,
) -> Result {
    let described = describe_sampler(context, description)?;
    sampler.create(|| Ok(described))
}

pub fn get_sampler_info(
    handle: Handle<Sampler>,
    name: ur_sampler_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (sampler, info) = (handle.get()?, Info::new(room, value, size)?);
    match name {
        UR_SAMPLER_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_SAMPLER_INFO_CONTEXT => info.give(RawHandle::of(&sampler.context)),
        UR_SAMPLER_INFO_NORMALIZED_COORDS => info.give(sampler.normalized),
        UR_SAMPLER_INFO_ADDRESSING_MODE => info.give(sampler.addressing[0]),
        UR_SAMPLER_INFO_FILTER_MODE => info.give(sampler.filter),
        _ => info.unknown(name),
    }
}

pub fn set_sampler_argument(
    kernel: Handle<Kernel>,
    index: u32,
    _: In<c_void>,
    sampler: Handle<Sampler>,
) -> Result {
    let (kernel, sampler) = (kernel.get()?, sampler.get()?);
    kernel.arguments.write().set(index as usize, Argument::Value(&sampler.argument))
}
