//! Finds a global variable's memory.
//!
//! icpx splits a file's kernels into several images, such as one for those that use doubles. Every image lists all of
//! the file's variables, but only the one whose kernels use a variable has it. For NVIDIA the others have unused
//! copies. libsycl may name any of the images to reach a variable, even before the image that has it is built.

use std::ffi::{CStr, CString};

use super::device::DeviceRef;
use super::object::{Shared, WeakObject};
use super::program::Program;
use crate::error::Result;
use crate::hip::{MemoryKind, Side, Span};

/// The variable's memory, or `None` if the program only lists it and no loaded program has it.
pub fn find(program: &Shared<Program>, device: DeviceRef, name: &CStr) -> Result<Option<Span>> {
    if let Some(own) = claim(program, device, name)? {
        return Ok(Some(own));
    }
    let globals = program.context.member(device)?.globals.lock();
    let owner = globals
        .get(&*name.to_string_lossy())
        .and_then(|variable| variable.owner.as_ref()?.upgrade::<Program>());
    drop(globals);
    owner.map(|owner| owner.global(device, name)).transpose()
}

/// Keeps bytes for a variable that [`find`] did not find, until the program that has it is loaded.
pub fn write_early(
    program: &Shared<Program>,
    device: DeviceRef,
    name: &CStr,
    offset: usize,
    bytes: &[u8],
) -> Result {
    let mut globals = program.context.member(device)?.globals.lock();
    let writes = &mut globals.entry(name.to_string_lossy().into()).or_default().early_writes;
    writes.retain(|(at, earlier)| (*at, earlier.len()) != (offset, bytes.len()));
    writes.push((offset, bytes.into()));
    Ok(())
}

/// Notes which of its listed variables a program has, before its first kernel runs on a device.
pub fn claim_all(program: &Shared<Program>, device: DeviceRef) -> Result {
    let mut names = program.metadata.globals.keys().map(|name| CString::new(&**name).unwrap_or_default());
    names.try_for_each(|name| claim(program, device, &name).map(drop))
}

/// The program's own variable, with the early writes made. `None` if it only lists the variable.
fn claim(program: &Shared<Program>, device: DeviceRef, name: &CStr) -> Result<Option<Span>> {
    let text = name.to_string_lossy();
    let is_listed = program.metadata.globals.contains_key(&*text);
    let span = match program.global(device, name) {
        Ok(_) if program.leaves_unused(device, name) => return Ok(None),
        Err(cause) if is_listed && cause.code() == ur_sys::UR_RESULT_ERROR_INVALID_VALUE => return Ok(None),
        found => found?,
    };
    let globals = &program.context.member(device)?.globals;
    let early_writes = {
        let mut globals = globals.lock();
        let variable = globals.entry(text.to_string()).or_default();
        variable.owner = Some(WeakObject::new(program));
        std::mem::take(&mut variable.early_writes)
    };
    let write = |(offset, bytes): &(usize, Box<[u8]>)| {
        let to = Side::flat(span.part(*offset, bytes.len())?, MemoryKind::Device);
        device.run_now(|stream| stream.upload_now(to, bytes, [0; 2], [bytes.len(), 1, 1]))
    };
    let outcome = early_writes.iter().try_for_each(write);
    // A failure of the driver's may pass, so the writes are kept. One that does not fit the variable never will.
    if outcome.as_ref().is_err_and(|cause| cause.native() != 0) {
        globals.lock().entry(text.into()).or_default().early_writes = early_writes;
    }
    outcome.map(|()| Some(span))
}
