//! Device times, on the host's clock.
//!
//! The driver gives only the distance between two events, as a float of milliseconds, which loses microseconds
//! after a few seconds. So each command is measured from an anchor that is at most a second old.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Point;
use super::device::Device;
use crate::error::Result;
use crate::hip::{EventKind, host_nanoseconds};

const ANCHOR_LIFE: u64 = 1_000_000_000;
/// How far ahead of the host a new anchor may be put, so that the device's times never step back.
const ANCHOR_LEAD: u64 = 100_000;
/// How long a submission waits for a new anchor, which other work on its hardware queue can hold up.
const ANCHOR_PATIENCE: Duration = Duration::from_millis(2);

/// A recorded event whose time is known.
struct Anchor {
    point: Point,
    time: u64,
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
}

impl Submission {
    pub fn now(device: &Device) -> Result<Self> {
        let timeline = &device.timeline;
        let (old, now) = (timeline.anchor.lock().clone(), host_nanoseconds());
        let renews = |due| (due <= now).then_some(now + ANCHOR_LIFE);
        let due = timeline.renewal.fetch_update(Ordering::Relaxed, Ordering::Relaxed, renews).is_ok();
        let anchor = match old {
            Some(old) if !due => old,
            _ => {
                let anchor = Anchor::after(old, device)?;
                timeline.anchor.lock().insert(anchor).clone()
            }
        };
        Ok(Self { anchor, time: host_nanoseconds() })
    }

    /// The times of a command's start and end, which are timed points that are done.
    pub fn times(&self, start: &Point, end: &Point) -> Result<(u64, u64)> {
        let began = self.anchor.time_of(start)?.max(self.time);
        let took = end.event()?.nanoseconds_since(start.event()?)?;
        Ok((began, began + took.max(0) as u64))
    }
}

impl Anchor {
    /// A new anchor, or the old one if the device does not answer in time.
    fn after(old: Option<Arc<Self>>, device: &Device) -> Result<Arc<Self>> {
        let point = device.with_spare_stream(|stream| stream.end(EventKind::Timed))?;
        let began = Instant::now();
        while !point.is_done()? {
            match old {
                Some(old) if began.elapsed() > ANCHOR_PATIENCE => return Ok(old),
                _ => thread::yield_now(),
            }
        }
        // The host sees it after it happened, so times from it are never too early.
        let seen = host_nanoseconds();
        let time = old.map_or(Ok(seen), |old| old.time_of(&point))?.clamp(seen, seen + ANCHOR_LEAD);
        Ok(Arc::new(Self { point, time }))
    }

    fn time_of(&self, point: &Point) -> Result<u64> {
        Ok(self.time.saturating_add_signed(point.event()?.nanoseconds_since(self.point.event()?)?))
    }
}
