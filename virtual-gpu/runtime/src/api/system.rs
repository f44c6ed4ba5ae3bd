//! Start-up, extensions and facts about the system.

use std::ffi::c_char;

use super::unimplemented::unknown_attribute;
use super::{Info, List, Out, call, given, guard};
use crate::clock::timestamp;
use crate::status::Status;
use crate::system::System;

const VERSION_MAJOR: u32 = 0;
const VERSION_MINOR: u32 = 1;
const TIMESTAMP: u32 = 2;
const TIMESTAMP_FREQUENCY: u32 = 3;
const SIGNAL_MAX_WAIT: u32 = 4;
const SVM_SUPPORTED: u32 = 0x201;
const SVM_ACCESSIBLE_BY_DEFAULT: u32 = 0x202;
const MWAITX_ENABLED: u32 = 0x203;
const DMABUF_SUPPORTED: u32 = 0x204;
const VIRTUAL_MEM_API_SUPPORTED: u32 = 0x205;
const XNACK_ENABLED: u32 = 0x206;

pub const EXTENSION_IMAGES: u16 = 1;
const EXTENSION_AMD_LOADER: u16 = 0x201;

#[unsafe(no_mangle)]
extern "C" fn hsa_init() -> Status {
    guard(System::open)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_shut_down() -> Status {
    call(System::close)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_status_string(status: Status, text: Out<*const c_char>) -> Status {
    guard(|| text.put(given(status.text())?.as_ptr()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_info(attribute: u32, value: Info) -> Status {
    call(|_| match attribute {
        VERSION_MAJOR | VERSION_MINOR => value.put(1_u16),
        TIMESTAMP => value.put(timestamp()),
        TIMESTAMP_FREQUENCY => value.put(1_000_000_000_u64),
        SIGNAL_MAX_WAIT => value.put(u64::MAX),
        SVM_SUPPORTED | VIRTUAL_MEM_API_SUPPORTED => value.put(true),
        SVM_ACCESSIBLE_BY_DEFAULT | MWAITX_ENABLED | DMABUF_SUPPORTED | XNACK_ENABLED => value.put(false),
        _ => Err(unknown_attribute("hsa_system_get_info", attribute)),
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_system_extension_supported(
    extension: u16,
    major: u16,
    minor: u16,
    result: Out<bool>,
) -> Status {
    call(|system| {
        let known =
            extension == EXTENSION_AMD_LOADER || extension == EXTENSION_IMAGES && system.settings.images;
        result.put(known && (major, minor) == (1, 0))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_extension_supported(
    extension: u16,
    agent: u64,
    major: u16,
    minor: u16,
    result: Out<bool>,
) -> Status {
    match call(|system| system.agent(agent).map(drop)) {
        Status::SUCCESS => hsa_system_extension_supported(extension, major, minor, result),
        failure => failure,
    }
}

/// Of the loader's table we have the first entry, the only one that HIP uses without a sanitizer.
#[unsafe(no_mangle)]
extern "C" fn hsa_system_get_major_extension_table(
    extension: u16,
    major: u16,
    bytes: usize,
    mut table: List<usize>,
) -> Status {
    call(|_| match (extension, major, table.get_mut(bytes / size_of::<usize>())?) {
        (EXTENSION_AMD_LOADER, 1, [first, rest @ ..]) => {
            *first = query_host_address as *const () as usize;
            rest.fill(0);
            Ok(())
        }
        _ => Err(Status::INVALID_ARGUMENT),
    })
}

extern "C" fn query_host_address(address: u64, host: Out<u64>) -> Status {
    call(|system| host.put(given(system.memory.space.find(address))?.host_address(address)))
}

/// The virtual GPU writes no log, so there is nothing to turn on.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_enable_logging(_flags: usize, _file: usize) -> Status {
    Status::SUCCESS
}

/// The events are faults, and a fault here ends the program with a report of its own. So no handler is ever called.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_register_system_event_handler(_handler: usize, _data: usize) -> Status {
    call(|_| Ok(()))
}
