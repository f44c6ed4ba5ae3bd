//! The functions of an observer of the adapter, as `docs/reference/observer.md` describes them. They feed the checks.

use urhip_check::{Checker, CommandKind, MemoryKind, Submission};

use super::{List, guard};
use crate::check;
use crate::status::Result;

const KERNEL: u32 = 1;
const COPY: u32 = 2;
const FILL: u32 = 3;

const WAITS_FOR_QUEUE: u32 = 1;
const BLOCKS_QUEUE: u32 = 2;
const WAITS_FOR_ALL: u32 = 4;

const DEVICE: u32 = 0;
const SHARED: u32 = 1;

fn with_checker(body: impl FnOnce(&'static Checker) -> Result) {
    guard(|| check::checker().map_or(Ok(()), body));
}

#[unsafe(no_mangle)]
extern "C" fn urhip_observe_command(
    kind: u32,
    queue: u64,
    flags: u32,
    after: List<u64>,
    count: usize,
) -> u64 {
    let mut number = 0;
    with_checker(|checker| {
        number = checker.submit(Submission {
            kind: match kind {
                KERNEL => CommandKind::Kernel,
                COPY => CommandKind::Copy,
                FILL => CommandKind::Fill,
                _ => CommandKind::Marker,
            },
            queue,
            after: after.get(count)?,
            waits_for_queue: flags & WAITS_FOR_QUEUE != 0,
            waits_for_all: flags & WAITS_FOR_ALL != 0,
            blocks_queue: flags & BLOCKS_QUEUE != 0,
        });
        Ok(())
    });
    number
}

#[unsafe(no_mangle)]
extern "C" fn urhip_observe_submitting(command: u64) {
    check::set_current_command(command);
}

#[unsafe(no_mangle)]
extern "C" fn urhip_observe_ended(command: u64) {
    with_checker(|checker| {
        checker.note_ended(command);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn urhip_observe_allocation(address: u64, size: u64, kind: u32) {
    let kind = match kind {
        DEVICE => MemoryKind::Device,
        SHARED => MemoryKind::Shared,
        _ => MemoryKind::Host,
    };
    with_checker(|checker| {
        checker.allocated(address..address.saturating_add(size), kind);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn urhip_observe_free(address: u64) {
    with_checker(|checker| {
        checker.freed(address);
        Ok(())
    });
}
