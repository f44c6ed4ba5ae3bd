//! Real work on a GPU: a copy in, a barrier, a kernel, a barrier and a copy out.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use ur_sys::*;

use super::loader::{Layout, Loader, call, v2025_2, v2026};

const ITEMS: usize = 64;

/// Written with the compiler's built-ins, so that it needs no header.
pub const KERNEL_SOURCE: &CStr = cr#"
extern "C" __attribute__((global)) void triple(unsigned* values) { values[__builtin_amdgcn_workitem_id_x()] *= 3; }
"#;

/// # Safety
/// `device` must be this loader's. Nothing is released: the process ends with the checks.
pub unsafe fn exercise(loader: &Loader, mut device: ur_device_handle_t, code_object: &[u8]) -> Result<()> {
    let sent: [u32; ITEMS] = std::array::from_fn(|index| index as u32 + 1);
    let mut received = [0u32; ITEMS];
    let bytes = size_of_val(&sent);
    let (mut context, mut queue, mut program, mut kernel) = (null_mut(), null_mut(), null_mut(), null_mut());
    let mut values: *mut c_void = null_mut();
    let (mut code, mut code_bytes) = (code_object.as_ptr(), code_object.len());
    let unordered = ur_queue_properties_t {
        stype: UR_STRUCTURE_TYPE_QUEUE_PROPERTIES,
        pNext: null_mut(),
        flags: UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    };

    // SAFETY: each handle was made by an earlier call, and the arrays outlive the blocking copy at the end.
    unsafe {
        call!(loader, ur_sys::urContextCreate(1, &raw const device, null(), &raw mut context))?;
        call!(loader, ur_sys::urQueueCreate(context, device, &raw const unordered, &raw mut queue))?;
        call!(loader, ur_sys::urUSMDeviceAlloc(context, device, null(), null_mut(), bytes, &raw mut values))?;
        let (devices, sizes, codes) = (&raw mut device, &raw mut code_bytes, &raw mut code);
        call!(
            loader,
            ur_sys::urProgramCreateWithBinary(context, 1, devices, sizes, codes, null(), &raw mut program)
        )?;
        call!(loader, ur_sys::urProgramBuild(context, program, null()))?;
        call!(loader, ur_sys::urKernelCreate(program, c"triple".as_ptr(), &raw mut kernel))?;

        let (from, to) = (sent.as_ptr().cast(), received.as_mut_ptr().cast());
        call!(loader, ur_sys::urEnqueueUSMMemcpy(queue, false, values, from, bytes, 0, null(), null_mut()))?;
        call!(loader, ur_sys::urEnqueueEventsWaitWithBarrier(queue, 0, null(), null_mut()))?;
        launch(loader, queue, kernel, values)?;
        call!(loader, ur_sys::urEnqueueEventsWaitWithBarrier(queue, 0, null(), null_mut()))?;
        call!(
            loader,
            ur_sys::urEnqueueUSMMemcpy(queue, true, to, values.cast_const(), bytes, 0, null(), null_mut())
        )?;
    }
    let wrong = sent.iter().zip(&received).filter(|&(sent, received)| sent * 3 != *received).count();
    ensure!(wrong == 0, "{wrong} of the kernel's {ITEMS} results came back wrong");
    Ok(())
}

/// # Safety
/// The handles must be this loader's, and `values` must hold `ITEMS` words.
unsafe fn launch(
    loader: &Loader,
    queue: ur_queue_handle_t,
    kernel: ur_kernel_handle_t,
    values: *mut c_void,
) -> Result<()> {
    let (offset, size) = ([0usize], [ITEMS]);
    let (at, size, none) = (offset.as_ptr(), size.as_ptr(), null_mut());
    // SAFETY: each release gets its own signature; the caller vouches for the rest.
    unsafe {
        if loader.layout >= Layout::V2026_0 {
            let argument = v2026::Argument::pointer(0, values);
            let list = &raw const argument;
            return call!(
                loader,
                v2026::urEnqueueKernelLaunchWithArgsExp(
                    queue,
                    kernel,
                    1,
                    at,
                    size,
                    size,
                    1,
                    list,
                    null(),
                    0,
                    null(),
                    none
                )
            );
        }
        call!(loader, ur_sys::urKernelSetArgPointer(kernel, 0, null(), values.cast_const()))?;
        if loader.layout == Layout::V2025_2 {
            call!(loader, v2025_2::urEnqueueKernelLaunch(queue, kernel, 1, at, size, size, 0, null(), none))
        } else {
            call!(
                loader,
                ur_sys::urEnqueueKernelLaunch(queue, kernel, 1, at, size, size, 0, null(), 0, null(), none)
            )
        }
    }
}
