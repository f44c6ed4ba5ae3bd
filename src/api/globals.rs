//! Copies to and from a program's global variables.

use super::enqueue::unless_empty;
use super::prelude::*;
use crate::core::globals;
use crate::core::memory::usm;
use crate::core::operation::Operation;
use crate::core::program::Program;
use crate::hip::MemoryKind;

/// Reads or writes, as `COMMAND` says.
pub fn transfer<const COMMAND: ur_command_t>(
    queue: Handle<Queue>,
    program: Handle<Program>,
    name: In<c_char>,
    blocking: bool,
    size: usize,
    offset: usize,
    host: Pointer,
    count: u32,
    list: WaitList,
    event: Out<RawHandle<Event>>,
) -> Result {
    let reads = COMMAND == UR_COMMAND_DEVICE_GLOBAL_VARIABLE_READ;
    let describe = |device| {
        let (program, name, host) = (program.shared()?, name.text()?, host.span(size)?);
        let Some(global) = globals::find(&program, device, name)? else {
            // Only bytes that no queued command can still change may be read now.
            ensure!(
                !reads && count == 0 && usm::find(host.address())?.kind == MemoryKind::Pageable,
                UR_RESULT_ERROR_INVALID_VALUE,
                "{name:?} is in another image of the program's, which is not loaded yet: run a kernel that uses it first"
            );
            // SAFETY: the application passes `size` bytes to write, and they are in the host's own memory.
            let bytes = unsafe { In::within(host.address() as *const u8) }.bytes(size)?;
            globals::write_early(&program, device, name, offset, bytes)?;
            return Ok(Operation::Nothing.into());
        };
        let part = global.part(offset, size).map_err(|_| {
            error!(
                UR_RESULT_ERROR_INVALID_VALUE,
                "{size} bytes from {offset} pass the end of {name:?}, which has {}",
                global.len()
            )
        })?;
        let (to, from) = if reads { (host, part) } else { (part, host) };
        usm::copy((to, size), (from, size), [size, 1])
    };
    EnqueueArgs::new(queue, count, list, event)?
        .blocking(blocking)
        .enqueue(COMMAND, |device| unless_empty(&[size], || describe(device)))
}
