//! Shows the runtime's memory and work to the checks, if `urhip run --check` or `--profile` has started the process.
//!
//! HIP writes a command's packets and starts its copies on the thread that submits it. So work belongs to the command
//! that the adapter says this thread is submitting.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use urhip_check::{Checker, Command, LocalAccessors, SESSION_VARIABLE};

static CHECKER: OnceLock<Checker> = OnceLock::new();
/// The commands of packets that have not run yet, by queue and index.
static PACKETS: Mutex<BTreeMap<(u64, u64), Arc<Command>>> = Mutex::new(BTreeMap::new());
/// By its number, the packets of each command that is being submitted, while the check `host` has memory to watch.
static CLAIMED: Mutex<BTreeMap<u64, Vec<(u64, u64)>>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// A plain number, since static destructors submit commands after this thread's own destructors have run.
    static SUBMITTING: Cell<u64> = const { Cell::new(0) };
}

/// Joins the session that the environment names, if it names one. `explain` says why a GPU cannot reach some bytes.
pub fn start(explain: fn(usize, u64, u64) -> String) -> Result<(), String> {
    let Some(folder) = std::env::var_os(SESSION_VARIABLE).filter(|folder| !folder.is_empty()) else {
        return Ok(());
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
///
/// Returns the number of the command before it, with the queue and the index of each packet that this one has claimed.
pub fn set_current_command(number: u64) -> (u64, Vec<(u64, u64)>) {
    let previous = SUBMITTING.replace(number);
    (previous, CLAIMED.lock().remove(&previous).unwrap_or_default())
}

/// Of the command that this thread is submitting.
pub fn note_local_accessors(accessors: LocalAccessors) {
    if let Some(checker) = checker() {
        checker.note_local_accessors(SUBMITTING.get(), accessors);
    }
}

pub fn current_command() -> Option<Arc<Command>> {
    checker()?.command(SUBMITTING.get())
}

/// This thread is about to write `count` packets from the index `first` on, in the queue at this address.
#[inline]
pub fn claim_packets(queue: u64, first: u64, count: u64) {
    if let Some(command) = current_command() {
        if checker().is_some_and(Checker::watches_host_memory) {
            let packets = (first..).take(count as usize).map(|index| (queue, index));
            CLAIMED.lock().entry(command.number).or_default().extend(packets);
        }
        PACKETS
            .lock()
            .extend((first..).take(count as usize).map(|index| ((queue, index), Arc::clone(&command))));
    }
}

/// The command of a packet that is about to run.
pub fn take_command(queue: u64, index: u64) -> Option<Arc<Command>> {
    checker().and_then(|_| PACKETS.lock().remove(&(queue, index)))
}
