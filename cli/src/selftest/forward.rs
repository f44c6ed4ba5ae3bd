//! Unified Runtime's functions as oneAPI 2025.3 has them, served by the loader of any release.
//!
//! The cases are written against that one release, and the tests link its loader. This command links none, so it defines
//! the functions itself. They are not exported, so no library sees them.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::ptr::null;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{OnceLock, RwLock};

use ur_sys::*;
use urhip_selftest::pixel_bytes;

use crate::doctor::Layout;
use crate::libraries::Loaded;

static LAYOUT: OnceLock<Layout> = OnceLock::new();

/// Gives each function a slot for the loader's address. One that is the same in all releases is a jump through it.
macro_rules! functions {
    (same: $($same:ident)*; different: $($different:ident)*) => {
        #[allow(non_upper_case_globals)]
        mod slot {
            $(pub static $same: super::AtomicUsize = super::AtomicUsize::new(0);)*
            $(pub static $different: super::AtomicUsize = super::AtomicUsize::new(0);)*
        }

        $(
            #[unsafe(naked)]
            #[unsafe(no_mangle)]
            extern "C" fn $same() {
                std::arch::naked_asm!("jmp [rip + {}]", sym slot::$same)
            }
        )*

        const SLOTS: &[(&str, &AtomicUsize)] =
            &[$((stringify!($same), &slot::$same),)* $((stringify!($different), &slot::$different),)*];
    };
}

functions! {
    same:
    urAdapterGet urAdapterGetInfo urAdapterGetLastError urBindlessImagesImageAllocateExp urBindlessImagesImageFreeExp
    urContextCreate urContextRelease urContextRetain urDeviceGet urDeviceGetInfo urDeviceGetNativeHandle
    urEnqueueEventsWait urEnqueueEventsWaitWithBarrier urEnqueueEventsWaitWithBarrierExt urEnqueueMemBufferCopy
    urEnqueueMemBufferCopyRect urEnqueueMemBufferFill urEnqueueMemBufferRead urEnqueueMemBufferReadRect
    urEnqueueMemBufferWrite urEnqueueMemBufferWriteRect urEnqueueMemImageCopy urEnqueueMemImageRead
    urEnqueueMemImageWrite urEnqueueNativeCommandExp urEnqueueUSMFill urEnqueueUSMFill2D urEnqueueUSMMemcpy
    urEnqueueUSMMemcpy2D urEventGetInfo urEventRelease urEventWait urKernelGetNativeHandle urKernelRelease
    urLoaderInit urMemBufferCreate urMemBufferPartition urMemGetInfo urMemImageCreate urMemRelease urPrintResult
    urProgramBuild urProgramCreateWithBinary urProgramCreateWithIL urProgramRelease urProgramRetain urQueueCreate
    urQueueFinish urQueueFlush urQueueGetInfo urQueueGetNativeHandle urQueueRelease urUSMDeviceAlloc urUSMFree
    urUSMHostAlloc urUSMSharedAlloc;
    different:
    urBindlessImagesImageCopyExp urEnqueueKernelLaunch urEnqueueKernelLaunchWithArgsExp urKernelCreate
    urKernelSetArgLocal urKernelSetArgMemObj urKernelSetArgPointer urKernelSetArgValue urPlatformGet
}

/// Must come before any call of these functions.
pub fn connect(loader: &Loaded, layout: Layout) {
    extern "C" fn missing() -> ur_result_t {
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE
    }
    LAYOUT.get_or_init(|| layout);
    for (name, slot) in SLOTS {
        // SAFETY: only the address is taken.
        let function = unsafe { loader.function::<extern "C" fn() -> ur_result_t>(name) };
        slot.store(function.unwrap_or(missing) as usize, Relaxed);
    }
}

fn layout() -> Layout {
    *LAYOUT.wait()
}

/// Calls the loader's function, whose parameters must have the types of these arguments.
macro_rules! call {
    (@infer $argument:expr) => { _ };
    ($function:ident($($argument:expr),* $(,)?)) => {{
        type Erased = *const ();
        let address = slot::$function.load(Relaxed) as Erased;
        // SAFETY: each caller passes what this release's function takes, and its own caller vouches for the pointers.
        #[allow(clippy::macro_metavars_in_unsafe)]
        unsafe {
            std::mem::transmute::<Erased, unsafe extern "C" fn($(call!(@infer $argument)),*) -> ur_result_t>(address)(
                $($argument),*
            )
        }
    }};
}

#[unsafe(no_mangle)]
extern "C" fn urPlatformGet(
    adapter: ur_adapter_handle_t,
    room: u32,
    platforms: *mut ur_platform_handle_t,
    count: *mut u32,
) -> ur_result_t {
    match layout() {
        Layout::V2025_2 => call!(urPlatformGet(&raw const adapter, 1_u32, room, platforms, count)),
        _ => call!(urPlatformGet(adapter, room, platforms, count)),
    }
}

/// From 2026 on, a kernel's arguments go with each launch.
#[derive(Default)]
struct Arguments {
    list: Vec<ur_exp_kernel_arg_properties_t>,
    /// What those that are values point to.
    values: Vec<Vec<u8>>,
}

// SAFETY: the pointers are only passed on.
unsafe impl Send for Arguments {}
// SAFETY: as above.
unsafe impl Sync for Arguments {}

/// By the kernel's handle.
static ARGUMENTS: RwLock<BTreeMap<usize, Arguments>> = RwLock::new(BTreeMap::new());

/// Keeps an argument for the kernel's launches, with the bytes that it points to.
fn keep(kernel: ur_kernel_handle_t, argument: ur_exp_kernel_arg_properties_t, bytes: Vec<u8>) -> ur_result_t {
    let mut all = ARGUMENTS.write().unwrap();
    let Arguments { list, values } = all.entry(kernel as usize).or_default();
    list.retain(|earlier| earlier.index != argument.index);
    list.push(argument);
    values.push(bytes);
    UR_RESULT_SUCCESS
}

fn argument(
    type_: ur_exp_kernel_arg_type_t,
    index: u32,
    size: usize,
    value: ur_exp_kernel_arg_value_t,
) -> ur_exp_kernel_arg_properties_t {
    let stype = UR_STRUCTURE_TYPE_EXP_KERNEL_ARG_PROPERTIES;
    ur_exp_kernel_arg_properties_t { stype, type_, index, size, value, ..Default::default() }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn urKernelCreate(
    program: ur_program_handle_t,
    name: *const c_char,
    kernel: &mut ur_kernel_handle_t,
) -> ur_result_t {
    let result = call!(urKernelCreate(program, name, &raw mut *kernel));
    // An earlier kernel may have had this address.
    ARGUMENTS.write().unwrap().remove(&(*kernel as usize));
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn urKernelSetArgValue(
    kernel: ur_kernel_handle_t,
    index: u32,
    size: usize,
    properties: *const c_void,
    value: *const u8,
) -> ur_result_t {
    if layout() < Layout::V2026_0 {
        return call!(urKernelSetArgValue(kernel, index, size, properties, value));
    }
    // SAFETY: the caller passes so many bytes.
    let bytes = unsafe { std::slice::from_raw_parts(value, size) }.to_vec();
    let value = ur_exp_kernel_arg_value_t { value: bytes.as_ptr().cast() };
    keep(kernel, argument(UR_EXP_KERNEL_ARG_TYPE_VALUE, index, size, value), bytes)
}

#[unsafe(no_mangle)]
extern "C" fn urKernelSetArgPointer(
    kernel: ur_kernel_handle_t,
    index: u32,
    properties: *const c_void,
    pointer: *const c_void,
) -> ur_result_t {
    if layout() < Layout::V2026_0 {
        return call!(urKernelSetArgPointer(kernel, index, properties, pointer));
    }
    let value = ur_exp_kernel_arg_value_t { pointer };
    keep(kernel, argument(UR_EXP_KERNEL_ARG_TYPE_POINTER, index, size_of::<usize>(), value), Vec::new())
}

#[unsafe(no_mangle)]
extern "C" fn urKernelSetArgMemObj(
    kernel: ur_kernel_handle_t,
    index: u32,
    properties: *const c_void,
    memory: ur_mem_handle_t,
) -> ur_result_t {
    if layout() < Layout::V2026_0 {
        return call!(urKernelSetArgMemObj(kernel, index, properties, memory));
    }
    let memObjTuple = ur_exp_kernel_arg_mem_obj_tuple_t { hMem: memory, flags: UR_MEM_FLAG_READ_WRITE };
    let value = ur_exp_kernel_arg_value_t { memObjTuple };
    keep(kernel, argument(UR_EXP_KERNEL_ARG_TYPE_MEM_OBJ, index, size_of::<usize>(), value), Vec::new())
}

#[unsafe(no_mangle)]
extern "C" fn urKernelSetArgLocal(
    kernel: ur_kernel_handle_t,
    index: u32,
    size: usize,
    properties: *const c_void,
) -> ur_result_t {
    if layout() < Layout::V2026_0 {
        return call!(urKernelSetArgLocal(kernel, index, size, properties));
    }
    keep(kernel, argument(UR_EXP_KERNEL_ARG_TYPE_LOCAL, index, size, Default::default()), Vec::new())
}

/// Only 2025.3 is given the launch's properties, of which the cases use none.
#[unsafe(no_mangle)]
extern "C" fn urEnqueueKernelLaunch(
    queue: ur_queue_handle_t,
    kernel: ur_kernel_handle_t,
    dimensions: u32,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    property_count: u32,
    properties: *const c_void,
    count: u32,
    waits: *const ur_event_handle_t,
    event: *mut ur_event_handle_t,
) -> ur_result_t {
    macro_rules! launch {
        ($function:ident, $offset:expr $(, $middle:expr)*) => {
            call!($function(queue, kernel, dimensions, $offset, global, local, $($middle,)* count, waits, event))
        };
    }
    match layout() {
        Layout::V2025_3 => launch!(urEnqueueKernelLaunch, offset, property_count, properties),
        _ if property_count > 0 => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        Layout::V2025_2 => {
            static ZEROS: [usize; 3] = [0; 3];
            launch!(urEnqueueKernelLaunch, if offset.is_null() { ZEROS.as_ptr() } else { offset })
        }
        _ => {
            let all = ARGUMENTS.read().unwrap();
            let list = all.get(&(kernel as usize)).map_or(&[][..], |arguments| &arguments.list);
            let start = if list.is_empty() { null() } else { list.as_ptr() };
            launch!(urEnqueueKernelLaunchWithArgsExp, offset, list.len() as u32, start, null::<c_void>())
        }
    }
}

/// From 2026 on, x counts bytes, and a further argument says which sides are images.
#[unsafe(no_mangle)]
extern "C" fn urBindlessImagesImageCopyExp(
    queue: ur_queue_handle_t,
    from: *const c_void,
    to: *mut c_void,
    from_shape: &ur_image_desc_t,
    to_shape: &ur_image_desc_t,
    from_format: &ur_image_format_t,
    to_format: &ur_image_format_t,
    region: &ur_exp_image_copy_region_t,
    flags: ur_exp_image_copy_flags_t,
    count: u32,
    waits: *const ur_event_handle_t,
    event: *mut ur_event_handle_t,
) -> ur_result_t {
    macro_rules! copy {
        ($($middle:expr),*) => {
            call!(urBindlessImagesImageCopyExp(
                queue, from, to, from_shape, to_shape, from_format, to_format, $($middle,)* count, waits, event
            ))
        };
    }
    if layout() < Layout::V2026_0 {
        return copy!(region, flags);
    }
    let (mut region, pixel) = (*region, pixel_bytes(*from_format) as u64);
    for x in [&mut region.srcOffset.x, &mut region.dstOffset.x, &mut region.copyExtent.width] {
        *x *= pixel;
    }
    // The cases give a pitch for linear memory, and none for an image.
    let sides = match (from_shape.rowPitch, to_shape.rowPitch) {
        (0, 0) => UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_IMAGE,
        (0, _) => UR_EXP_IMAGE_COPY_INPUT_TYPES_IMAGE_TO_MEM,
        (_, 0) => UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_IMAGE,
        _ => UR_EXP_IMAGE_COPY_INPUT_TYPES_MEM_TO_MEM,
    };
    copy!(&raw const region, flags, sides)
}
