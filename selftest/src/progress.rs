//! Knowing that whatever could have happened has had its chance, however loaded the machine is.
//!
//! A pause by the clock proves nothing, since a slow machine may not run the other threads during it. So the measure
//! here is those threads' own progress. The virtual GPU's queues are among them.

use std::collections::HashMap;
use std::time::Duration;
use std::{fs, thread};

/// Far more than a thread needs to run a small command, or to return from a call that does not block.
const SPIN_ALLOWANCE: Duration = Duration::from_millis(20);
/// One thread may wake another, and a real GPU works meanwhile. So all must be found at rest so many times in a row.
const QUIET_LOOKS: usize = 10;
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);

/// Returns once every other thread of the process is asleep, or has spun on a core for its whole allowance.
///
/// `go_on` is called between looks, and ends the wait by returning `false`. The result is its last answer.
pub fn let_others_run(mut go_on: impl FnMut() -> bool) -> bool {
    let (mut first_seen, mut quiet) = (HashMap::new(), 0);
    while quiet < QUIET_LOOKS {
        if !go_on() {
            return false;
        }
        thread::sleep(BETWEEN_LOOKS);
        let waiting = other_threads().filter(|&(id, is_runnable, used)| {
            used.saturating_sub(*first_seen.entry(id).or_insert(used)) < SPIN_ALLOWANCE && is_runnable
        });
        quiet = if waiting.count() == 0 { quiet + 1 } else { 0 };
    }
    go_on()
}

/// Each one's id, whether it is running or waiting for a core or the disk, and the processor time that it has used.
fn other_threads() -> impl Iterator<Item = (i32, bool, Duration)> {
    // SAFETY: the call has no preconditions.
    let own = unsafe { libc::syscall(libc::SYS_gettid) } as i32;
    fs::read_dir("/proc/self/task").expect("the process's threads").filter_map(move |entry| {
        let folder = entry.ok()?.path();
        let id: i32 = folder.file_name()?.to_str()?.parse().ok().filter(|id| *id != own)?;
        let status = fs::read_to_string(folder.join("stat")).ok()?;
        let is_runnable = status.rsplit_once(") ")?.1.starts_with(['R', 'D']);
        // This is how Linux names the clock of one thread's processor time.
        let (clock, mut time) = (!id << 3 | 6, libc::timespec { tv_sec: 0, tv_nsec: 0 });
        // SAFETY: `time` is a valid place for the answer.
        let is_alive = unsafe { libc::clock_gettime(clock, &mut time) } == 0;
        is_alive.then(|| (id, is_runnable, Duration::new(time.tv_sec as u64, time.tv_nsec as u32)))
    })
}
