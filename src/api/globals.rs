//! Copies to and from a program's global variables.

use super::enqueue::unless_empty;
use super::prelude::*;
use crate::core::memory::usm;
use crate::core::operation::Operation;
use crate::core::program::Program;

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
        let (program, name, host) = (program.get()?, name.text()?, host.span(size)?);
        let global = match program.global(device, name) {
            // The compiler lists a variable for every image of its file, but leaves it out of those whose kernels do
            // not use it. libsycl initialises it in each, and nothing can read what it writes.
            Err(cause)
                if !reads
                    && cause.code() == UR_RESULT_ERROR_INVALID_VALUE
                    && program.metadata.globals.contains_key(&*name.to_string_lossy()) =>
            {
                return Ok(Operation::Nothing.into());
            }
            global => global?,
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
