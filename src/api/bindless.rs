//! Bindless images.

use super::buffer::{extent_of, origin_of};
use super::image;
use super::layout::Release;
use super::prelude::*;
use crate::core::device::DeviceRef;
use crate::core::memory::bindless::{self, Place};
use crate::core::memory::{ImageType, Sampler, pixel_bytes};

/// From this release on, a copy's x and width count bytes instead of pixels.
const BYTES_FROM: Release = Release::V2026_0;

fn member(context: Handle<Context>, device: Handle<Device>) -> Result<DeviceRef> {
    let (context, device) = (context.get()?, device.device()?);
    Ok(context.member(device)?.device)
}

pub fn allocate(
    context: Handle<Context>,
    device: Handle<Device>,
    format: In<ur_image_format_t>,
    description: In<ur_image_desc_t>,
    memory: Out<usize>,
) -> Result {
    let (device, format, description, memory) =
        (member(context, device)?, format.get()?, description.get()?, memory.required()?);
    memory.set(bindless::allocate(device, ImageType::new(device.gpu, *format, description)?)?)
}

pub fn free(context: Handle<Context>, device: Handle<Device>, memory: usize) -> Result {
    member(context, device)?;
    bindless::free(context.get()?, memory)
}

pub fn create_unsampled(
    context: Handle<Context>,
    device: Handle<Device>,
    memory: usize,
    format: In<ur_image_format_t>,
    description: In<ur_image_desc_t>,
    image: Out<usize>,
) -> Result {
    let (device, format, description, image) =
        (member(context, device)?, format.get()?, description.get()?, image.required()?);
    ImageType::new(device.gpu, *format, description)?;
    image.set(bindless::surface(memory)?)
}

/// All unsampled handles of some memory are one, which ends with the memory.
pub fn destroy_unsampled(context: Handle<Context>, device: Handle<Device>, _image: usize) -> Result {
    member(context, device).map(drop)
}

pub fn create_sampled(
    context: Handle<Context>,
    device: Handle<Device>,
    memory: Pointer,
    format: In<ur_image_format_t>,
    description: In<ur_image_desc_t>,
    sampler: In<ur_sampler_desc_t>,
    image: Out<usize>,
) -> Result {
    sample(
        member(context, device)?,
        memory,
        format,
        description,
        &image::describe_sampler(context, sampler)?,
        image,
    )
}

pub fn create_sampled_2025_2(
    context: Handle<Context>,
    device: Handle<Device>,
    memory: Pointer,
    format: In<ur_image_format_t>,
    description: In<ur_image_desc_t>,
    sampler: Handle<Sampler>,
    image: Out<usize>,
) -> Result {
    sample(member(context, device)?, memory, format, description, sampler.get()?, image)
}

fn sample(
    device: DeviceRef,
    memory: Pointer,
    format: In<ur_image_format_t>,
    description: In<ur_image_desc_t>,
    sampler: &Sampler,
    image: Out<usize>,
) -> Result {
    let (format, description, image) = (format.get()?, description.get()?, image.required()?);
    let kind = ImageType::new(device.gpu, *format, description)?;
    image.set(bindless::create_texture(device, memory.open_span()?, kind, description.rowPitch, sampler)?)
}

pub fn destroy_sampled(context: Handle<Context>, device: Handle<Device>, image: usize) -> Result {
    bindless::destroy_texture(member(context, device)?, image)
}

pub fn get_info(
    context: Handle<Context>,
    memory: usize,
    name: ur_image_info_t,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (_, info) = (context.get()?, Info::without_size(value, size)?);
    image::answer(&bindless::find(memory)?.1.kind, name, info)
}

/// Whether such memory and a sampled handle of it can be had or, if `UNSAMPLED`, whether an unsampled handle can.
pub fn get_support<const UNSAMPLED: bool>(
    context: Handle<Context>,
    device: Handle<Device>,
    description: In<ur_image_desc_t>,
    format: In<ur_image_format_t>,
    memory: ur_exp_image_mem_type_t,
    supported: Out<bool>,
) -> Result {
    let gpu = member(context, device)?.gpu;
    let kind = ImageType::new(gpu, *format.get()?, description.get()?);
    ensure!(
        memory <= UR_EXP_IMAGE_MEM_TYPE_OPAQUE_HANDLE,
        UR_RESULT_ERROR_INVALID_ENUMERATION,
        "there is no image memory type {memory}"
    );
    supported.set(kind.is_ok_and(|kind| {
        let is_array = memory == UR_EXP_IMAGE_MEM_TYPE_OPAQUE_HANDLE;
        if UNSAMPLED {
            is_array && kind.shape.check_unsampled(gpu).is_ok()
        } else {
            is_array || kind.shape.size[2] == 0
        }
    }))
}

pub fn copy(
    queue: Handle<Queue>,
    from: Pointer,
    to: Pointer,
    from_description: In<ur_image_desc_t>,
    to_description: In<ur_image_desc_t>,
    from_format: In<ur_image_format_t>,
    to_format: In<ur_image_format_t>,
    region: In<ur_exp_image_copy_region_t>,
    flags: ur_exp_image_copy_flags_t,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    EnqueueArgs::new(queue, count, list, event)?.submit(UR_COMMAND_MEM_IMAGE_COPY, |queue, request| {
        let (pixel, region) = (pixel_bytes(*from_format.get()?)?, region.get()?);
        ensure!(
            pixel == pixel_bytes(*to_format.get()?)?,
            UR_RESULT_ERROR_INVALID_ARGUMENT,
            "the images' pixels differ in size"
        );
        check_flags(flags, UR_EXP_IMAGE_COPY_FLAGS_MASK)?;
        let unit = if Release::served() >= BYTES_FROM { 1 } else { pixel };
        let in_bytes = |[x, y, z]: [usize; 3]| [x.saturating_mul(unit), y, z];
        let place = |pointer: Pointer, description: &ur_image_desc_t, origin| {
            let row = if description.rowPitch == 0 {
                description.width.saturating_mul(pixel)
            } else {
                description.rowPitch
            };
            let slice = if description.slicePitch == 0 {
                row.saturating_mul(description.height)
            } else {
                description.slicePitch
            };
            pointer.open_span().map(|pointer| Place {
                pointer,
                origin: in_bytes(origin_of(origin)),
                pitch: [row, slice],
            })
        };
        let (from, to) = (
            place(from, from_description.get()?, region.srcOffset)?,
            place(to, to_description.get()?, region.dstOffset)?,
        );
        // libsycl leaves the dimensions that an image lacks at 0 or 1, as it pleases.
        let ([width, height, depth], kind) =
            (in_bytes(extent_of(region.copyExtent)), from_description.get()?.type_);
        let has_rows = !matches!(kind, UR_MEM_TYPE_IMAGE1D | UR_MEM_TYPE_IMAGE1D_ARRAY);
        let has_slices = !matches!(kind, UR_MEM_TYPE_IMAGE1D | UR_MEM_TYPE_IMAGE2D);
        bindless::copy(
            queue,
            request,
            &from,
            &to,
            [width, height.max((!has_rows).into()), depth.max((!has_slices).into())],
        )
    })
}

pub fn copy_2026(
    queue: Handle<Queue>,
    from: Pointer,
    to: Pointer,
    from_description: In<ur_image_desc_t>,
    to_description: In<ur_image_desc_t>,
    from_format: In<ur_image_format_t>,
    to_format: In<ur_image_format_t>,
    region: In<ur_exp_image_copy_region_t>,
    flags: ur_exp_image_copy_flags_t,
    _kinds: u32,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    copy(
        queue,
        from,
        to,
        from_description,
        to_description,
        from_format,
        to_format,
        region,
        flags,
        count,
        list,
        event,
    )
}
