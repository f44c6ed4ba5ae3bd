//! What the process uses of the host.

use std::fs;
use std::time::{Duration, Instant};

/// The memory that this process has in use.
pub fn resident_mebibytes() -> f64 {
    let pages = fs::read_to_string("/proc/self/statm").expect("the process's memory figures");
    pages.split(' ').nth(1).and_then(|resident| resident.parse::<f64>().ok()).expect("a number of pages")
        / 256.0
}

/// The part of its duration for which `work` keeps this thread on a core.
pub fn share_of_a_core(work: impl FnOnce()) -> f64 {
    let (wall, busy) = (Instant::now(), thread_time());
    work();
    (thread_time() - busy).as_secs_f64() / wall.elapsed().as_secs_f64()
}

/// The processor time that this thread has used.
pub fn thread_time() -> Duration {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// The processor time that all threads have used.
pub fn process_time() -> Duration {
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID)
}

fn read_clock(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the answer.
    assert_eq!(unsafe { libc::clock_gettime(clock, &mut time) }, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
