//! Carries out a low-power wait: asleep until just before the forecast end, and polling from there.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use super::forecast::Interval;
use super::schedule::{DRIVER_DELAY, Step, next_step};
use crate::core::Point;
use crate::core::order::Naps;
use crate::error::Result;
use crate::hip::DriverCallInProgress;

/// A sleep that is longer than this costs less with a thread to watch for an early end than as a series of naps.
const WORTH_A_THREAD: Duration = Duration::from_millis(10);
/// A long sleep ends less punctually than a short one, so it leaves this much to a nap.
const LAST_NAP: Duration = Duration::from_micros(500);
/// A sleep that lasts more than this too long was held up by other threads, and says little of the next.
const LONGEST_OVERSLEEP: Duration = Duration::from_micros(500);

pub struct Sleeper {
    /// When the work began.
    pub start: Instant,
    pub forecast: Option<Interval>,
    /// How much longer than asked a sleep lasts on this machine.
    pub oversleep: Duration,
}

impl Sleeper {
    /// Waits for all the points. Returns the latest time at which they are known to have been running, if there is one.
    pub fn wait(&mut self, points: &[Point]) -> Result<Option<Instant>> {
        let mut running = None;
        for point in points {
            running = self.wait_for(point)?.or(running);
        }
        Ok(running)
    }

    fn wait_for(&mut self, point: &Point) -> Result<Option<Instant>> {
        let (mut running, mut watcher, mut naps) = (None, None, Naps::new());
        while !point.is_done()? {
            let now = Instant::now();
            running = Some(now);
            let step = |forecast| next_step(forecast, now - self.start, self.oversleep);
            match self.forecast.map_or(Step::Block, step) {
                Step::Spin => thread::yield_now(),
                Step::Block if !point.sleeps_in_driver() => naps.take_next(),
                Step::Block => {
                    point.wait(true)?;
                    running = running.max(Instant::now().checked_sub(DRIVER_DELAY));
                }
                Step::Sleep(length) => {
                    if length > WORTH_A_THREAD && point.sleeps_in_driver() && watcher.is_none() {
                        watcher = Watcher::start(point.clone());
                    }
                    match watcher.as_ref().filter(|_| length > 2 * LAST_NAP) {
                        Some(Watcher { ended, .. }) => {
                            if ended.recv_timeout(length - LAST_NAP) == Err(RecvTimeoutError::Disconnected) {
                                running = running.max(Instant::now().checked_sub(DRIVER_DELAY));
                            }
                        }
                        None => {
                            let excess = naps.take(length).min(LONGEST_OVERSLEEP);
                            self.oversleep = (3 * self.oversleep + excess) / 4;
                        }
                    }
                }
            }
        }
        Ok(running)
    }
}

/// A thread that makes the driver's sleeping wait, which has no time limit.
struct Watcher {
    /// Closes when that wait returns.
    ended: Receiver<()>,
    /// Keeps the process from exiting while the thread is still in the driver, after the application's wait is over.
    outlives_wait: Arc<OnceLock<DriverCallInProgress>>,
}

impl Watcher {
    fn start(point: Point) -> Option<Self> {
        let ((sender, ended), outlives_wait) = (mpsc::channel(), Arc::new(OnceLock::new()));
        let shared = outlives_wait.clone();
        let watch = move || {
            // The waiting thread meets any failure in its own next query.
            let _ = point.wait(true);
            drop((point, sender, shared));
        };
        thread::Builder::new()
            .name("urhip-wait".into())
            .spawn(watch)
            .ok()
            .map(|_| Self { ended, outlives_wait })
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.outlives_wait.get_or_init(DriverCallInProgress::new);
    }
}
