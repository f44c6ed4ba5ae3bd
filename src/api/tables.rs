//! The getters that the loader calls, which are all that it knows of the adapter by name.
//!
//! The tables that it passes lie in one struct. The distance from the first to the second tells the release, and
//! each later one must be where that release has it before anything is written: a table is never overrun.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use ur_sys::{ur_api_version_t, ur_result_t};

use super::argument::Out;
use super::layout::{Release, Table};
use super::{call, entries};
use crate::core::object::TABLES;
use crate::error::{Result, ensure, error};
use crate::log::{self, Level};

const WORD: usize = size_of::<usize>();

/// The last loader to ask has a layout that we do not serve.
static DECLINED: AtomicBool = AtomicBool::new(false);

/// The loader that is asking. A process may have several, which ask one after the other.
struct Loader {
    first: &'static str,
    address: usize,
    release: Option<Release>,
}

pub fn is_declined() -> bool {
    DECLINED.load(Ordering::Relaxed)
}

fn fill(name: &'static str, version: ur_api_version_t, out: Out<usize>, address: usize) -> Result {
    static LOADER: Mutex<Option<Loader>> = Mutex::new(None);
    call::silence_panics();
    let out = out.required()?;
    let mut loader = LOADER.lock();
    // The first table is the same in every release that begins with it, and cannot wait: the loader copies it.
    let beginning = |release: Release| {
        release.tables().next().filter(|table| table.name == name).map(|table| (release, table))
    };
    if let Some((release, table)) = Release::ALL.into_iter().find_map(beginning) {
        out.offer_list(addresses(release, &table));
        *loader = Some(Loader { first: name, address, release: None });
        return Ok(());
    }
    let Some(loader) = &mut *loader else {
        return Err(error!(
            UR_RESULT_ERROR_UNSUPPORTED_VERSION,
            "the loader began with an unknown table, {name}"
        ));
    };
    let fitting = |release: Release| {
        let mut tables = release.tables();
        let first = tables.next().filter(|first| first.name == loader.first)?;
        let table =
            if loader.release.is_none() { tables.next() } else { tables.find(|table| table.name == name) }?;
        let placed = address + first.offset * WORD == loader.address + table.offset * WORD;
        (placed && table.name == name && version == ur_sys::UR_API_VERSION_0_12).then_some((release, table))
    };
    let mut candidates =
        Release::ALL.into_iter().filter(|release| loader.release.is_none_or(|known| known == *release));
    let found = candidates.find_map(fitting).filter(|(release, _)| release.serve(publish));
    if let Some((release, table)) = found {
        if loader.release.replace(release).is_none() {
            DECLINED.store(false, Ordering::Relaxed);
        }
        out.offer_list(addresses(release, &table));
        return Ok(());
    }
    if !DECLINED.swap(true, Ordering::Relaxed) {
        log::write(
            Level::Error,
            format_args!("declining a loader of an unknown release, by its {name} table"),
        );
    }
    // A loader that begins with "Global" crashes the program if a getter fails. It is shown no platform instead.
    ensure!(loader.first == "Global", UR_RESULT_ERROR_UNSUPPORTED_VERSION, "the loader's release is unknown");
    if name == "Platform" {
        out.offer(entries::address("urPlatformGet", Release::V2025_2));
    }
    Ok(())
}

fn addresses(release: Release, table: &Table) -> impl Iterator<Item = usize> {
    table.slots.iter().map(move |name| entries::address(name, release))
}

/// Fills the tables that every handle points to.
fn publish(release: Release) {
    for table in release.tables() {
        for (slot, address) in TABLES[table.offset..].iter().zip(addresses(release, &table)) {
            slot.store(address, Ordering::Relaxed);
        }
    }
    log::write(Level::Info, format_args!("the loader has the layout {release:?}"));
}

macro_rules! getters {
    ($($table:literal)*) => {$(
        const _: () = {
            #[unsafe(export_name = concat!("urGet", $table, "ProcAddrTable"))]
            unsafe extern "C" fn getter(version: ur_api_version_t, table: *mut usize) -> ur_result_t {
                // SAFETY: the loader passes its table of this name.
                call::guard($table, || fill($table, version, unsafe { Out::within(table) }, table as usize))
            }
        };
    )*};
}

getters! {
    "Adapter" "BindlessImagesExp" "CommandBufferExp" "Context" "Device" "DeviceExp" "Enqueue" "EnqueueExp" "Event"
    "EventExp" "Global" "GraphExp" "IPCExp" "Kernel" "KernelExp" "Mem" "MemoryExportExp" "PhysicalMem" "Platform"
    "Program" "ProgramExp" "Queue" "QueueExp" "Sampler" "TensorMapExp" "USM" "USMExp" "UsmP2PExp" "VirtualMem"
}
