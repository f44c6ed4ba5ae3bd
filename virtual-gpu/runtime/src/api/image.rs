//! Images and samplers.

use urhip_interpreter::image::{Addressing, Sampler};

use super::copy::Dim3;
use super::{Out, call, given};
use crate::engine::Rectangle;
use crate::image::{ALIGNMENT, Description};
use crate::status::{Result, Status, require};
use crate::system::System;

const LAYOUT_LINEAR: u32 = 1;

/// An `hsa_ext_image_region_t`, in pixels.
#[repr(C)]
struct ImageRegion {
    offset: Dim3,
    size: Dim3,
}

/// An `hsa_ext_sampler_descriptor_t`, or with three axes an `hsa_ext_sampler_descriptor_v2_t`.
#[repr(C)]
struct SamplerDescription<const AXES: usize> {
    normalized: u32,
    linear: u32,
    addressing: [u32; AXES],
}

fn require_images(system: &System, agent: u64) -> Result {
    system.gpu(agent).and(require(system.settings.images, Status::INVALID_AGENT))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_data_get_info(
    agent: u64,
    description: Option<&Description>,
    _permission: u32,
    size_and_alignment: Out<[u64; 2]>,
) -> Status {
    call(|system| {
        require_images(system, agent)?;
        let image = given(description)?.lay_out(0, 0, 0)?;
        size_and_alignment.put([image.slice_pitch * u64::from(image.size[2]), ALIGNMENT])
    })
}

/// Our opaque layout is the linear one without padding.
#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_create(
    agent: u64,
    description: Option<&Description>,
    address: u64,
    permission: u32,
    handle: Out<u64>,
) -> Status {
    hsa_ext_image_create_with_layout(agent, description, address, permission, LAYOUT_LINEAR, 0, 0, handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_create_with_layout(
    agent: u64,
    description: Option<&Description>,
    address: u64,
    _permission: u32,
    layout: u32,
    row_pitch: u64,
    slice_pitch: u64,
    handle: Out<u64>,
) -> Status {
    call(|system| {
        require_images(system, agent)?;
        require(address != 0 && layout == LAYOUT_LINEAR, Status::INVALID_ARGUMENT)?;
        let description = given(description)?;
        let image = description.lay_out(address, row_pitch, slice_pitch)?;
        handle.put(system.images.create(&system.memory, &description.descriptor(&image), Some(image))?)
    })
}

/// This takes the layout of a graphics driver's image, and there is no such driver.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_image_create() -> Status {
    Status::ERROR
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_destroy(_agent: u64, image: u64) -> Status {
    call(|system| system.images.destroy(&system.memory, image))
}

/// The copy from `region` of an image to the memory at `address`. A pitch of zero means no padding.
fn rows_of(system: &System, image: u64, region: &ImageRegion, memory: [u64; 3]) -> Result<Rectangle> {
    let image = system.images.get(image)?;
    let (mut offset, mut size) = (region.offset.map(u64::from), region.size.map(u64::from));
    let [address, row_pitch, slice_pitch] = memory;
    if image.geometry == urhip_interpreter::image::Geometry::D1Array {
        // HSA counts these layers in y.
        offset.swap(1, 2);
        size.swap(1, 2);
    }
    let inside = (0..3).all(|axis| offset[axis] + size[axis] <= image.size[axis].into());
    require(inside && address != 0, Status::INVALID_ARGUMENT)?;
    let pixel = u64::from(image.format.pixel_bytes());
    let (image_row, image_slice) = (u64::from(image.row_pitch), image.slice_pitch);
    let first = image.address + offset[0] * pixel + offset[1] * image_row + offset[2] * image_slice;
    let row_pitch = row_pitch.max(size[0] * pixel);
    Ok(Rectangle {
        to: [address, row_pitch, slice_pitch.max(row_pitch * size[1])],
        from: [first, image_row, image_slice],
        size: [size[0] * pixel, size[1], size[2]],
    })
}

fn copy_rows(system: &System, rectangle: &Rectangle) -> Result {
    rectangle.rows().try_for_each(|(to, from)| {
        // SAFETY: one side is an image, and the entry point's caller gave memory of this shape for the other.
        unsafe { system.memory.space.copy_for_host(to, from, rectangle.size[0]) }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_import(
    _agent: u64,
    address: u64,
    row_pitch: u64,
    slice_pitch: u64,
    image: u64,
    region: Option<&ImageRegion>,
) -> Status {
    call(|system| {
        let Rectangle { to, from, size } =
            rows_of(system, image, given(region)?, [address, row_pitch, slice_pitch])?;
        copy_rows(system, &Rectangle { to: from, from: to, size })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_image_export(
    _agent: u64,
    image: u64,
    address: u64,
    row_pitch: u64,
    slice_pitch: u64,
    region: Option<&ImageRegion>,
) -> Status {
    call(|system| {
        copy_rows(system, &rows_of(system, image, given(region)?, [address, row_pitch, slice_pitch])?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_sampler_create(
    agent: u64,
    description: Option<&SamplerDescription<1>>,
    handle: Out<u64>,
) -> Status {
    let for_each_axis = description.map(|&SamplerDescription { normalized, linear, addressing: [mode] }| {
        SamplerDescription { normalized, linear, addressing: [mode; 3] }
    });
    hsa_ext_sampler_create_v2(agent, for_each_axis.as_ref(), handle)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_sampler_create_v2(
    agent: u64,
    description: Option<&SamplerDescription<3>>,
    handle: Out<u64>,
) -> Status {
    call(|system| {
        require_images(system, agent)?;
        let description = given(description)?;
        let [x, y, z] = description.addressing.map(|mode| match mode {
            1 => Ok(Addressing::ClampToEdge),
            2 => Ok(Addressing::ClampToBorder),
            // ROCr repeats where the mode is undefined.
            0 | 3 => Ok(Addressing::Repeat),
            4 => Ok(Addressing::MirroredRepeat),
            _ => Err(Status::INVALID_ARGUMENT),
        });
        let (normalized, linear) = (description.normalized != 0, description.linear != 0);
        let sampler = Sampler { normalized, linear, addressing: [x?, y?, z?] };
        handle.put(system.images.create(&system.memory, &sampler.descriptor(), None)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_ext_sampler_destroy(_agent: u64, sampler: u64) -> Status {
    call(|system| system.images.destroy(&system.memory, sampler))
}
