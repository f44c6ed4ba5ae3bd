//! Shows the runtime's memory and work to the checks, if `urhip run --check` has started the process.
//!
//! HIP writes a command's packets and starts its copies on the thread that submits it. So work belongs to the command
//! that the adapter says this thread is submitting.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use urhip_check::{CheckedLaunch, Checker, Command, Launch, MemoryKind, SESSION_VARIABLE};
use urhip_interpreter::Dispatch;

use crate::agent::{Agent, GpuSet};
use crate::loader::Kernel;
use crate::memory::{Kind, Region};
use crate::system::System;

static CHECKER: OnceLock<Checker> = OnceLock::new();
/// The commands of packets that have not run yet, by queue and index.
static PACKETS: Mutex<BTreeMap<(u64, u64), Arc<Command>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// A plain number, since static destructors submit commands after this thread's own destructors have run.
    static SUBMITTING: Cell<u64> = const { Cell::new(0) };
}

/// Libraries free memory in their finalisers, some of which run after ours. An exit handler that is registered before
/// `main`, and not for a library, runs after them all.
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(i32, *mut c_void), argument: *mut c_void) -> i32;
    }
    extern "C" fn at_exit(_status: i32, _: *mut c_void) {
        if let Some(checker) = System::of_this_process().and(checker()) {
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| checker.report_leaks()));
        }
    }
    extern "C" fn at_load() {
        // SAFETY: the handler stays mapped, since the library is linked never to unload.
        unsafe { on_exit(at_exit, std::ptr::null_mut()) };
    }
    at_load
};

/// Joins the session that the environment names, if it names one.
pub fn start() -> Result<(), String> {
    let Some(folder) = std::env::var_os(SESSION_VARIABLE).filter(|folder| !folder.is_empty()) else {
        return Ok(());
    };
    let explain = |gpu, address, size| {
        let gpus = GpuSet::of([Agent::Gpu(gpu)]);
        System::get().map_or_else(String::new, |system| system.memory.space.explain(address, size, gpus))
    };
    let checker = Checker::open(Path::new(&folder), explain).map_err(|cause| {
        format!("cannot open the folder of `urhip run --check`, {}: {cause}", folder.display())
    })?;
    CHECKER.get_or_init(|| checker);
    Ok(())
}

#[inline]
pub fn checker() -> Option<&'static Checker> {
    CHECKER.get()
}

/// The work that this thread gives to the GPU from now on belongs to the command with this number, or with 0 to none.
pub fn set_current_command(number: u64) {
    SUBMITTING.set(number);
}

pub fn current_command() -> Option<Arc<Command>> {
    checker()?.command(SUBMITTING.get())
}

/// This thread is about to write `count` packets from the index `first` on, in the queue at this address.
#[inline]
pub fn claim_packets(queue: u64, first: u64, count: u64) {
    if let Some(command) = current_command() {
        PACKETS
            .lock()
            .extend((first..).take(count as usize).map(|index| ((queue, index), Arc::clone(&command))));
    }
}

/// The command of a packet that is about to run.
pub fn take_command(queue: u64, index: u64) -> Option<Arc<Command>> {
    checker().and_then(|_| PACKETS.lock().remove(&(queue, index)))
}

pub fn launch(
    gpu: usize,
    command: Option<Arc<Command>>,
    kernel: &Kernel,
    dispatch: &Dispatch<'_>,
) -> Option<CheckedLaunch> {
    let checker = checker()?;
    let launch = Launch {
        symbol: Arc::clone(&kernel.name),
        code: Arc::clone(&kernel.code),
        grid_size: dispatch.grid_size,
        group_size: dispatch.group_size.map(u32::from),
        wave_size: dispatch.wave_size()?,
        local_bytes: dispatch.group_segment_size,
    };
    Some(checker.launch(gpu, command, launch))
}

/// Pinned and registered memory is left out, since HIP stages unrelated copies there. The adapter names the program's.
pub fn map(region: &Region) {
    let kind = match region.kind {
        Kind::Allocation if region.pool.owner != Agent::Cpu => MemoryKind::Device,
        Kind::Managed => MemoryKind::Shared,
        Kind::Mapped | Kind::Imported => MemoryKind::Mapped,
        Kind::Code => MemoryKind::Code,
        Kind::Allocation | Kind::Locked | Kind::Runtime => return,
    };
    checker().inspect(|checker| checker.map(region.start..region.end(), kind));
}

pub fn unmap(region: &Region) {
    // Locked memory may overlap memory that stays.
    if let Some(checker) = checker().filter(|_| region.kind != Kind::Locked) {
        checker.unmap(region.start..region.end());
    }
}
