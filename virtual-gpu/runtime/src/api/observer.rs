//! The functions of an observer of the adapter, as `docs/reference/observer.md` describes them. They feed the checks.

use urhip_check::{Checker, CommandKind, LocalAccessors, MemoryKind, Submission};

use super::host_access::{argument_words, catch_faults, guard_arguments};
use super::{List, guard};
use crate::check;
use crate::status::Result;
use crate::system::System;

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
    let (previous, packets) = check::set_current_command(command);
    with_checker(|checker| {
        if let Some((system, command)) = System::get().zip(checker.command(previous)) {
            let words = packets.into_iter().filter_map(|packet| argument_words(system, packet)).flatten();
            guard_arguments(&command, &Vec::from_iter(words));
        }
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "C" fn urhip_observe_local_accessors(bytes: u32, ranges: List<[u32; 2]>, count: usize) {
    guard(|| {
        let ranges = ranges.get(count)?.iter().map(|&[start, end]| start..end).collect();
        check::note_local_accessors(LocalAccessors { bytes, ranges });
        Ok(())
    });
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
        checker.allocated(address..address.saturating_add(size), kind, || {
            catch_faults();
            System::get().is_some_and(|system| system.memory.map_twice(address).is_ok())
        });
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
