//! Copies to and from a program's global variables.

use super::enqueue::unless_empty;
use super::prelude::*;
use super::set_up_events;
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
        let global = match globals::find(&program, device, name)? {
            Some(global) => global,
            None => {
                // Until the variable is loaded, an unused copy of it has the value that it will start with.
                let unused_copy = program.global(device, name).ok();
                // Only bytes that no queued command can still change may be read now.
                let is_pageable = usm::find(host.address())?.kind == MemoryKind::Pageable;
                ensure!(
                    if reads { unused_copy.is_some() } else { count == 0 && is_pageable },
                    UR_RESULT_ERROR_INVALID_VALUE,
                    "{name:?} is in another image of the program's, which is not loaded yet: run a kernel that uses it first"
                );
                if !reads && unused_copy.is_none_or(|copy| copy.part(offset, size).is_ok()) {
                    // SAFETY: the application passes `size` bytes to write, and they are in the host's own memory.
                    let bytes = unsafe { In::within(host.address() as *const u8) }.bytes(size)?;
                    globals::write_early(&program, device, name, offset, bytes)?;
                }
                let Some(copy) = unused_copy else { return Ok(Operation::Nothing.into()) };
                copy
            }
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
    let written = event.incoming();
    EnqueueArgs::new(queue, count, list, event)?
        .blocking(blocking)
        .enqueue(COMMAND, |device| unless_empty(&[size], || describe(device)))?;
    let may_be_address = !reads && !blocking && (size, offset, count) == (size_of::<usize>(), 0, 0);
    if let Some(written) = written.optional().filter(|_| may_be_address) {
        // SAFETY: the call has just put a live event there.
        set_up_events::note_address_write(unsafe { Handle::<Event>::within(written.raw::<u8>()) }.get()?);
    }
    Ok(())
}
