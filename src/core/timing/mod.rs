//! The times of commands.
//!
//! The driver gives only the distance between two events, as a float of milliseconds, which loses microseconds
//! after a few seconds. So each command is measured from an anchor that is at most a second old, and each anchor from
//! the one before it. That gives device time, counted from the first anchor, which [`Conversion`] puts on the host's
//! clock.

mod conversion;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::conversion::{Conversion, Sighting};
use super::Point;
use super::device::Device;
use crate::error::Result;
use crate::hip::{EventKind, host_nanoseconds};

const ANCHOR_LIFE: u64 = 1_000_000_000;
/// How long a submission waits for a new anchor, which other work on its hardware queue can hold up.
const ANCHOR_PATIENCE: Duration = Duration::from_millis(2);
/// The first anchor is the most promptly seen of this many, since the host can be held up at any one.
const FIRST_TRIES: usize = 3;

/// A recorded event whose device time is known.
struct Anchor {
    point: Point,
    device_time: i64,
    conversion: Arc<Mutex<Conversion>>,
}

#[derive(Default)]
pub struct Timeline {
    anchor: Mutex<Option<Arc<Anchor>>>,
    renewal: AtomicU64,
}

/// What a profiled command knows before it is submitted.
#[derive(Clone)]
pub struct Submission {
    anchor: Arc<Anchor>,
    pub time: u64,
    answer: OnceLock<(u64, u64)>,
}

impl Submission {
    pub fn now(device: &Device) -> Result<Self> {
        let timeline = &device.timeline;
        let (old, now) = (timeline.anchor.lock().clone(), host_nanoseconds());
        let renews = |due| (due <= now).then_some(now + ANCHOR_LIFE);
        let due = timeline.renewal.fetch_update(Ordering::Relaxed, Ordering::Relaxed, renews).is_ok();
        let anchor = match old {
            Some(old) if !due => old,
            Some(old) => {
                let next = old.next(device)?;
                timeline.anchor.lock().replace(next.clone());
                next
            }
            None => {
                // Device time has one origin, also when several threads come first.
                let first = Anchor::first(device)?;
                timeline.anchor.lock().get_or_insert_with(|| first.clone()).clone()
            }
        };
        Ok(Self { anchor, time: host_nanoseconds(), answer: OnceLock::new() })
    }

    /// The times of a command's start and end, which are timed points that are done.
    pub fn times(&self, start: &Point, end: &Point) -> Result<(u64, u64)> {
        if let Some(answer) = self.answer.get() {
            return Ok(*answer);
        }
        let began = self.anchor.device_time_of(start)?;
        let took = end.event()?.nanoseconds_since(start.event()?)?.max(0);
        let (start, end) = self.anchor.conversion.lock().command(self.time as i64, began, began + took);
        Ok(*self.answer.get_or_init(|| (start as u64, end as u64)))
    }
}

impl Anchor {
    fn first(device: &Device) -> Result<Arc<Self>> {
        let mut best = None;
        for _ in 0..FIRST_TRIES {
            best = best.into_iter().chain(sight(device, Duration::MAX)?).min_by_key(|(_, seen)| seen.width());
        }
        let (point, sighting) = best.expect("endless patience gets an answer");
        Ok(Arc::new(Self {
            point,
            device_time: 0,
            conversion: Arc::new(Mutex::new(Conversion::new(sighting))),
        }))
    }

    /// A new anchor, or this one if the device does not answer in time.
    fn next(self: Arc<Self>, device: &Device) -> Result<Arc<Self>> {
        let Some((point, sighting)) = sight(device, ANCHOR_PATIENCE)? else { return Ok(self) };
        let device_time = self.device_time_of(&point)?;
        self.conversion.lock().compare(device_time, sighting);
        Ok(Arc::new(Self { point, device_time, conversion: self.conversion.clone() }))
    }

    fn device_time_of(&self, point: &Point) -> Result<i64> {
        Ok(self.device_time + point.event()?.nanoseconds_since(self.point.event()?)?)
    }
}

/// Records an event on an idle stream, and watches for it.
fn sight(device: &Device, patience: Duration) -> Result<Option<(Point, Sighting)>> {
    let before = host_nanoseconds() as i64;
    let point = device.with_spare_stream(|stream| stream.end(EventKind::Timed))?;
    let began = Instant::now();
    while !point.is_done()? {
        if began.elapsed() > patience {
            return Ok(None);
        }
        thread::yield_now();
    }
    Ok(Some((point, Sighting { before, after: host_nanoseconds() as i64 })))
}
