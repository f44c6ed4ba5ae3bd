//! Programs, and their global variables.

use std::ffi::CString;
use std::sync::Arc;

use super::prelude::*;
use super::select;
use crate::core::object::{Object, Shared};
use crate::core::program::{self, Binary, Il, MAX_IMAGE_BYTES, Metadata, Program};
use crate::hip::Address;

pub fn create(
    context: Handle<Context>,
    count: u32,
    devices: In<Handle<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    properties: In<ur_program_properties_t>,
    program: Out<RawHandle<Program>>,
) -> Result {
    let (context, ..) = (context.shared()?, devices.get()?, lengths.get()?, binaries.get()?);
    program.create(|| {
        let metadata = properties.optional().map_or(Ok(Metadata::default()), read_metadata)?;
        ensure!(count > 0, UR_RESULT_ERROR_INVALID_SIZE, "a program needs at least one device");
        let mut images: Vec<Binary> = Vec::new();
        for ((device, &length), binary) in
            devices.list(count)?.iter().zip(lengths.list(count)?).zip(binaries.list(count)?)
        {
            ensure!(
                length <= MAX_IMAGE_BYTES,
                UR_RESULT_ERROR_INVALID_SIZE,
                "an image of {length} bytes is over the limit of {MAX_IMAGE_BYTES}"
            );
            let bytes = binary.bytes(length)?;
            if Il::is_in(bytes) {
                context.index_of(device.device()?)?;
                return of_il(context, bytes, metadata);
            }
            let origin = select::origin_of(bytes.as_ptr().addr());
            let same = images.last().map(|image| &image.bytes).filter(|earlier| ***earlier == *bytes);
            let bytes = same.cloned().unwrap_or_else(|| Arc::from(bytes));
            images.push(Binary::new(device.device()?, bytes, origin)?);
        }
        Program::of_images(context, images, metadata)
    })
}

pub fn create_with_il(
    context: Handle<Context>,
    il: In<u8>,
    length: usize,
    properties: In<ur_program_properties_t>,
    program: Out<RawHandle<Program>>,
) -> Result {
    let (context, _) = (context.shared()?, il.get()?);
    program.create(|| {
        let metadata = properties.optional().map_or(Ok(Metadata::default()), read_metadata)?;
        ensure!(length > 0, UR_RESULT_ERROR_INVALID_SIZE, "the IL has no bytes");
        of_il(context, il.bytes(length)?, metadata)
    })
}

fn of_il(context: Shared<Context>, bytes: &[u8], metadata: Metadata) -> Result<Program> {
    ensure!(
        program::takes_spirv(context.host_member().device.gpu.driver),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "SPIR-V needs an AMD GPU and ROCm's comgr, and URHIP_SPIRV must not be 0"
    );
    Ok(Program::of_il(context, Il::new(bytes, crate::loaded::has_libsycl())?, metadata))
}

pub fn specialize(
    program: Handle<Program>,
    count: u32,
    constants: In<ur_specialization_constant_info_t>,
) -> Result {
    let (program, _) = (program.get()?, constants.get()?);
    ensure!(count > 0, UR_RESULT_ERROR_INVALID_SIZE, "there are no constants to set");
    let read = |constant: &ur_specialization_constant_info_t| {
        // SAFETY: the value is part of the constant.
        let value = unsafe { In::<u8>::within(constant.pValue) };
        ensure!(
            !value.is_null(),
            UR_RESULT_ERROR_INVALID_VALUE,
            "specialisation constant {} has no value",
            constant.id
        );
        Ok((constant.id, value.bytes(constant.size)?))
    };
    program.specialize(&constants.list(count)?.iter().map(read).collect::<Result<Vec<_>>>()?)
}

fn read_metadata(properties: &ur_program_properties_t) -> Result<Metadata> {
    // SAFETY: the list is part of the properties.
    let entries = unsafe { In::<ur_program_metadata_t>::within(properties.pMetadatas) };
    ensure!(
        entries.is_null() || properties.count > 0,
        UR_RESULT_ERROR_INVALID_SIZE,
        "there is metadata, with a count of 0"
    );
    let mut metadata = Metadata::default();
    for entry in entries.list(properties.count)? {
        // SAFETY: the name is a C string, and the type tells which of the value's fields is set.
        let (name, number, bytes) = unsafe {
            let name = In::within(entry.pName).text()?.to_string_lossy();
            match entry.type_ {
                UR_PROGRAM_METADATA_TYPE_UINT32 => (name, Some(entry.value.data32.into()), None),
                UR_PROGRAM_METADATA_TYPE_UINT64 => (name, Some(entry.value.data64), None),
                // A byte array begins with its length in bits.
                UR_PROGRAM_METADATA_TYPE_BYTE_ARRAY => {
                    (name, None, In::within(entry.value.pData).bytes(entry.size)?.get(8..))
                }
                _ => continue,
            }
        };
        let Some((subject, tag)) = name.rsplit_once('@') else { continue };
        let sizes = bytes.map(|bytes| {
            let words = bytes.as_chunks().0;
            [0, 1, 2].map(|axis| words.get(axis).map_or(1, |word| u32::from_le_bytes(*word) as usize))
        });
        let number = number.or_else(|| bytes?.first_chunk().map(|word| u32::from_le_bytes(*word).into()));
        let kernel = metadata.kernels.entry(subject.into());
        match tag {
            "global_id_mapping" => {
                let symbol =
                    bytes.and_then(|bytes| bytes.split(|byte| *byte == 0).next()).unwrap_or_default();
                metadata.globals.insert(subject.into(), CString::new(symbol).unwrap_or_default());
            }
            "reqd_work_group_size" => kernel.or_default().group_size = sizes,
            "max_work_group_size" => kernel.or_default().max_group_size = sizes,
            "max_linear_work_group_size" => {
                kernel.or_default().max_linear_group_size = number.map(|size| size as usize)
            }
            "reqd_sub_group_size" => kernel.or_default().sub_group_size = number.map(|size| size as u32),
            _ => {}
        }
    }
    Ok(metadata)
}

fn build_as(program: &Program, binary_type: ur_program_binary_type_t, options: In<c_char>) -> Result {
    program.build(binary_type, &options.text().unwrap_or_default().to_string_lossy())?;
    if binary_type == UR_PROGRAM_BINARY_TYPE_EXECUTABLE && select::is_building_bundle() {
        program.compile_kernels()?;
    }
    Ok(())
}

/// Builds or compiles, as `TYPE` says.
pub fn build<const TYPE: ur_program_binary_type_t>(
    context: Handle<Context>,
    program: Handle<Program>,
    options: In<c_char>,
) -> Result {
    context.get()?;
    build_as(program.get()?, TYPE, options)
}

pub fn build_for<const TYPE: ur_program_binary_type_t>(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    options: In<c_char>,
) -> Result {
    let (program, _) = (program.get()?, devices.get()?);
    devices
        .list(count)?
        .iter()
        .try_for_each(|device| program.context.index_of(device.device()?).map(drop))?;
    build_as(program, TYPE, options)
}

pub fn build_for_2026<const TYPE: ur_program_binary_type_t>(
    program: Handle<Program>,
    count: u32,
    devices: In<Handle<Device>>,
    _flags: u32,
    options: In<c_char>,
) -> Result {
    build_for::<TYPE>(program, count, devices, options)
}

/// A program that fails to link is still handed out, for its log.
pub fn link(
    context: Handle<Context>,
    count: u32,
    parts: In<Handle<Program>>,
    options: In<c_char>,
    program: Out<RawHandle<Program>>,
) -> Result {
    program.reborrow().offer(RawHandle::NULL);
    let (context, _, out) = (context.shared()?, parts.get()?, program.required()?);
    ensure!(count > 0, UR_RESULT_ERROR_INVALID_SIZE, "there are no programs to link");
    let parts = parts.list(count)?.iter().map(|part| part.get()).collect::<Result<Vec<_>>>()?;
    let program =
        Object::shared(Program::joined(context, &Vec::from_iter(parts.into_iter().map(|part| &**part)))?);
    let outcome = build_as(&program, UR_PROGRAM_BINARY_TYPE_EXECUTABLE, options);
    out.set(RawHandle::retained(program))?;
    outcome.map_err(|cause| cause.with_code(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE))
}

pub fn link_for(
    context: Handle<Context>,
    _: u32,
    devices: In<Handle<Device>>,
    count: u32,
    parts: In<Handle<Program>>,
    options: In<c_char>,
    program: Out<RawHandle<Program>>,
) -> Result {
    program.reborrow().offer(RawHandle::NULL);
    let _ = (context.get()?, devices.get()?);
    link(context, count, parts, options, program)
}

pub fn link_for_2026(
    context: Handle<Context>,
    device_count: u32,
    devices: In<Handle<Device>>,
    _flags: u32,
    count: u32,
    parts: In<Handle<Program>>,
    options: In<c_char>,
    program: Out<RawHandle<Program>>,
) -> Result {
    link_for(context, device_count, devices, count, parts, options, program)
}

pub fn get_info(
    handle: Handle<Program>,
    name: ur_program_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (program, info) = (handle.get()?, Info::new(room, value, size)?);
    let devices = program.devices();
    let binaries = devices.iter().map(|device| program.binary(device));
    match name {
        UR_PROGRAM_INFO_REFERENCE_COUNT => info.give(handle.reference_count()?),
        UR_PROGRAM_INFO_CONTEXT => info.give(RawHandle::of(&program.context)),
        UR_PROGRAM_INFO_NUM_DEVICES => info.give(devices.len() as u32),
        UR_PROGRAM_INFO_DEVICES => info.list(&Vec::from_iter(devices.iter().copied().map(RawHandle::of))),
        UR_PROGRAM_INFO_IL => info.list(&program.spirv()),
        UR_PROGRAM_INFO_BINARY_SIZES => info.list(&Vec::from_iter(binaries.map(|binary| binary.len()))),
        // The caller passes a list of buffers to fill.
        UR_PROGRAM_INFO_BINARIES => {
            let buffers = info.reserve::<Out<u8>>(devices.len())?.incoming();
            for (buffer, binary) in
                buffers.list(devices.len() as u32).unwrap_or_default().iter().zip(binaries)
            {
                buffer.reborrow().offer_list(binary.iter().copied());
            }
            Ok(())
        }
        UR_PROGRAM_INFO_NUM_KERNELS => info.give(program.kernel_names()?.len()),
        UR_PROGRAM_INFO_KERNEL_NAMES => info.text(program.kernel_names()?.join(";")),
        _ => info.unknown(name),
    }
}

pub fn get_build_info(
    program: Handle<Program>,
    device: Handle<Device>,
    name: ur_program_build_info_t,
    room: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> Result {
    let (build, _, info) =
        (program.get()?.build.lock().clone(), device.get()?, Info::new(room, value, size)?);
    match name {
        UR_PROGRAM_BUILD_INFO_STATUS => info.give(build.status),
        UR_PROGRAM_BUILD_INFO_OPTIONS => info.text(build.options),
        UR_PROGRAM_BUILD_INFO_LOG => info.text(build.log),
        UR_PROGRAM_BUILD_INFO_BINARY_TYPE => info.give(build.binary_type),
        _ => info.unknown(name),
    }
}

pub fn get_function(
    device: Handle<Device>,
    program: Handle<Program>,
    name: In<c_char>,
    function: Out<usize>,
) -> Result {
    let (device, program, name, function) =
        (device.device()?, program.get()?, name.text()?, function.required()?);
    function.set(program.function(device, name)?.native())
}

pub fn get_global(
    device: Handle<Device>,
    program: Handle<Program>,
    name: In<c_char>,
    size: Out<usize>,
    address: Out<Address>,
) -> Result {
    let (device, program, name, address) =
        (device.device()?, program.get()?, name.text()?, address.required()?);
    let global = program.global(device, name)?;
    size.offer(global.len());
    address.set(global.address())
}

pub fn get_native(program: Handle<Program>, native: Out<usize>) -> Result {
    let (program, native) = (program.get()?, native.required()?);
    native.set(program.native()?)?;
    program.context.expose()
}

pub fn from_native(
    native: NativeHandle,
    context: Handle<Context>,
    properties: In<ur_program_native_properties_t>,
    program: Out<RawHandle<Program>>,
) -> Result {
    let (context, program) = (context.shared()?, program.required()?);
    ensure!(!native.is_null(), UR_RESULT_ERROR_INVALID_NULL_HANDLE, "the native module is null");
    let owned = properties.optional().is_some_and(|properties| properties.isNativeHandleOwned);
    program.create(|| Program::imported(context, native, owned))
}
