//! Reports of a program's mistakes. A fault ends it, as it does under HIP 6.

use std::sync::Once;
use std::time::Duration;

use parking_lot::Mutex;
use urhip_check::{atomic_cure, printable};
use urhip_interpreter::{DroppedAtomic, Fault, FaultKind};

use crate::agent::{Agent, GpuSet};
use crate::check;
use crate::loader::Kernel;
use crate::system::System;
use crate::warning::warn;

/// What a shell reports for the `abort` that HIP would end in. No core is dumped: it would show our thread.
const EXIT_STATUS: i32 = 134;
/// A debugger may also keep the other threads stopped for good.
const TIME_TO_RESUME: Duration = Duration::from_secs(5);

/// How long a traced program outlives a fault, so that the trace's thread can write what finished just before.
const TIME_FOR_TRACE: Duration = Duration::from_millis(200);

/// Never released, so that only the first of several faults is reported.
static REPORTING: Mutex<()> = Mutex::new(());

pub fn stop(system: &System, report: &str) -> ! {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    let _first = REPORTING.lock();
    // SAFETY: the C library's own stream. It may hold the message of a failed `assert`.
    unsafe { libc::fflush(stdout) };
    warn(report);
    system.write_stats();
    check::checker().inspect(|checker| checker.save_profile());
    let trace = std::env::var_os(urhip_settings::TRACE_VARIABLE).unwrap_or_default();
    if let Ok(Some(_)) = urhip_settings::file(&trace) {
        std::thread::sleep(TIME_FOR_TRACE);
    }
    stop_in_debugger();
    // SAFETY: always safe. Exit handlers are skipped because they would wait for the stopped queue.
    unsafe { libc::_exit(EXIT_STATUS) }
}

/// Gives a debugger the chance to show the program's threads and memory.
fn stop_in_debugger() {
    extern "C" fn ignore(_: i32) {}
    if urhip_check::is_traced() {
        warn("stopping for the debugger: `thread apply all backtrace` shows where the host is");
        // SAFETY: the handler does nothing. It is for a tracer that passes the signal on, as strace does.
        unsafe {
            libc::signal(libc::SIGTRAP, ignore as extern "C" fn(i32) as libc::sighandler_t);
            libc::raise(libc::SIGTRAP);
        }
        // gdb resumes the threads one by one, and loses the exit status if the process ends meanwhile.
        let resumed = std::time::Instant::now();
        while is_any_thread_stopped() && resumed.elapsed() < TIME_TO_RESUME {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

fn is_any_thread_stopped() -> bool {
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let mut states = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("status")).ok());
    states.any(|status| status.contains("\nState:\tt"))
}

/// Keeps a program from exiting with its own status while a fault is being reported.
pub fn wait_if_stopping() {
    drop(REPORTING.lock());
}

pub fn in_kernel(system: &System, gpu: usize, kernel: &Kernel, group_size: [u16; 3], fault: &Fault) -> ! {
    let Fault { kind, pc, group, item } = fault;
    let global: [u64; 3] = std::array::from_fn(|axis| {
        u64::from(group[axis]) * u64::from(group_size[axis]) + u64::from(item[axis])
    });
    let offset = pc.wrapping_sub(kernel.code.load_address);
    let mut report = format!(
        "{kind}\n  kernel:    {}\n  work-item: {global:?}, which is {item:?} of work-group {group:?}, on GPU {gpu}\n  \
         code:      {pc:#x}, which is {offset:#x} in its code object",
        name_of(kernel),
    );
    let place = kernel.code.place(offset);
    if let Some(line) = place.source {
        report += &format!("\n  source:    {}", printable(&line.to_string()));
    }
    for line in place.callers {
        report += &format!("\n             called from {}", printable(&line.to_string()));
    }
    if let FaultKind::BadAddress { address, size, .. } = *kind {
        let gpus = GpuSet::of([Agent::Gpu(gpu)]);
        report += &format!("\n  address:   {}", system.memory.space.explain(address, size.into(), gpus));
    }
    if let FaultKind::BadPrivateAddress { limit, .. } = *kind
        && limit < kernel.private_bytes
    {
        report += &format!(
            "\n  stack:     the kernel needs {} bytes, but HIP gave it {limit}",
            kernel.private_bytes
        );
    }
    stop(system, &report)
}

/// Only a warning, since some machines have a link that carries more than PCIe does.
pub fn warn_of_atomic(system: &System, gpu: usize, kernel: &Kernel, atomic: &DroppedAtomic) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        let place = system.memory.space.place(atomic.address);
        warn(&format!(
            "warning: {atomic}\n  kernel:    {}, on GPU {gpu}\n  address:   {place}\n  cure:      {}\n  \
             This is said once. `--check=atomic` finds every such line.",
            name_of(kernel),
            atomic_cure(atomic),
        ));
    });
}

fn name_of(kernel: &Kernel) -> String {
    printable(&urhip_names::short_name(&kernel.name))
}
