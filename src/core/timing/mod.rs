//! The times of commands.
//!
//! The driver gives only the distance between two events, as a float of milliseconds, which loses microseconds
//! after a few seconds. So each command is measured from an anchor that is at most a second old, and each anchor from
//! the one before it. That gives device time, counted from the first anchor, which [`Conversion`] puts on the host's
//! clock.

mod conversion;
mod launch;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::conversion::{ClockSample, Conversion};
pub use self::launch::TimedLaunch;
use super::order::Position;
use super::{Point, StreamPool};
use crate::error::Result;
use crate::hip::{EventKind, host_nanoseconds};

const ANCHOR_LIFE: u64 = 1_000_000_000;
/// How long a submission waits for a new anchor, which other work on its hardware queue can hold up.
const ANCHOR_TIMEOUT: Duration = Duration::from_millis(2);
/// The first anchor is worth a longer wait, because every time depends on it.
const FIRST_ANCHOR_TIMEOUT: Duration = Duration::from_secs(1);
/// The first anchor is the most promptly seen of this many, since the host can be held up at any one.
const FIRST_TRIES: usize = 3;
/// So many answers are remembered, to keep later ones in order with them.
const REMEMBERED_ANSWERS: usize = 1 << 14;

/// A recorded event whose device time is known.
struct Anchor {
    point: Point,
    device_time: i64,
    conversion: Arc<Mutex<Conversion>>,
}

pub struct DeviceClock {
    streams: &'static StreamPool,
    anchor: Mutex<Option<Arc<Anchor>>>,
    /// The host's time at which the next anchor is due.
    renewal: AtomicU64,
    answers: Mutex<Answers>,
}

/// What a profiled command knows before it is submitted.
#[derive(Clone)]
pub struct Submission {
    clock: &'static DeviceClock,
    /// `None` if the device has not yet answered in time.
    anchor: Option<Arc<Anchor>>,
    pub time: u64,
    answer: OnceLock<(u64, u64)>,
}

impl DeviceClock {
    pub fn new(streams: &'static StreamPool) -> Self {
        Self { streams, anchor: Mutex::default(), renewal: AtomicU64::new(0), answers: Mutex::default() }
    }

    pub fn submission(&'static self) -> Result<Submission> {
        let (old, now) = (self.anchor.lock().clone(), host_nanoseconds());
        let renews = |due| (due <= now).then_some(now + ANCHOR_LIFE);
        let due = self.renewal.fetch_update(Ordering::Relaxed, Ordering::Relaxed, renews).is_ok();
        let anchor = match old {
            old if !due => old,
            Some(old) => {
                let next = self.next_anchor(old)?;
                self.anchor.lock().replace(next.clone());
                Some(next)
            }
            None => {
                let first = self.first_sample().inspect_err(|_| self.renewal.store(0, Ordering::Relaxed))?;
                self.renewal.store(host_nanoseconds() + ANCHOR_LIFE, Ordering::Relaxed);
                first.map(|(point, sample)| self.origin(&point, sample))
            }
        };
        Ok(Submission { clock: self, anchor, time: host_nanoseconds(), answer: OnceLock::new() })
    }

    fn first_sample(&self) -> Result<Option<(Point, ClockSample)>> {
        let mut samples = Vec::new();
        while samples.len() < FIRST_TRIES
            && let Some(sample) = self.sample(FIRST_ANCHOR_TIMEOUT)?
        {
            samples.push(sample);
        }
        Ok(samples.into_iter().min_by_key(|(_, sample)| sample.width()))
    }

    /// Makes a point the origin of device time, unless there already is one. Returns the current anchor.
    fn origin(&self, point: &Point, sample: ClockSample) -> Arc<Anchor> {
        let first = || {
            let conversion = Arc::new(Mutex::new(Conversion::new(sample)));
            Arc::new(Anchor { point: point.clone(), device_time: 0, conversion })
        };
        self.anchor.lock().get_or_insert_with(first).clone()
    }

    /// A new anchor, or the old one if the device does not answer in time.
    fn next_anchor(&self, old: Arc<Anchor>) -> Result<Arc<Anchor>> {
        let Some((point, sample)) = self.sample(ANCHOR_TIMEOUT)? else { return Ok(old) };
        let device_time = old.device_time_of(&point)?;
        old.conversion.lock().compare(device_time, sample);
        Ok(Arc::new(Anchor { point, device_time, conversion: old.conversion.clone() }))
    }

    /// Records an event on an idle stream, and watches for it.
    fn sample(&self, timeout: Duration) -> Result<Option<(Point, ClockSample)>> {
        let before = host_nanoseconds() as i64;
        let point = self.streams.with_spare(|stream| stream.end(EventKind::Timed))?;
        let began = Instant::now();
        while !point.is_done()? {
            match began.elapsed() {
                waited if waited > timeout => return Ok(None),
                waited if waited > ANCHOR_TIMEOUT => thread::sleep(Duration::from_micros(100)),
                _ => thread::yield_now(),
            }
        }
        Ok(Some((point, ClockSample { before, after: host_nanoseconds() as i64 })))
    }
}

impl Anchor {
    fn device_time_of(&self, point: &Point) -> Result<i64> {
        Ok(self.device_time + point.event()?.nanoseconds_since(self.point.event()?)?)
    }
}

impl Submission {
    /// The times of a command's start and end, which are timed points that are done.
    pub fn times(&self, start: &Point, end: &Point) -> Result<(u64, u64)> {
        self.times_at(start.position().unwrap_or_default(), start, end)
    }

    /// The same, for points that do not know their position.
    fn times_at(&self, position: Position, start: &Point, end: &Point) -> Result<(u64, u64)> {
        if let Some(answer) = self.answer.get() {
            return Ok(*answer);
        }
        // With no anchor at all, the command is taken to have started when it was submitted.
        let submitted = self.time as i64;
        let guess = ClockSample { before: submitted, after: submitted };
        let anchor = self.anchor.clone().unwrap_or_else(|| self.clock.origin(start, guess));
        let began = anchor.device_time_of(start)?;
        let took = end.event()?.nanoseconds_since(start.event()?)?.max(0);
        let (began, ended) = anchor.conversion.lock().command(submitted, began, began + took);
        let place = (position.stream, position.sequence);
        Ok(*self
            .answer
            .get_or_init(|| self.clock.answers.lock().fit(place, self.time, began as u64, ended as u64)))
    }
}

/// The times that were last given out, by stream and position.
///
/// A stream runs its commands one after another, but the driver's floats can round a start to before the last end.
#[derive(Default)]
struct Answers {
    times: BTreeMap<(u64, u64), (u64, u64)>,
    oldest_first: VecDeque<(u64, u64)>,
}

impl Answers {
    /// Moves a command's times between those that its stream's earlier and later commands were given.
    fn fit(&mut self, place: (u64, u64), submitted: u64, start: u64, end: u64) -> (u64, u64) {
        if let Some(known) = self.times.get(&place) {
            return *known;
        }
        let earliest = self.times.range((place.0, 0)..place).next_back().map_or(0, |(_, (_, end))| *end);
        let latest =
            self.times.range(place..(place.0, u64::MAX)).next().map_or(u64::MAX, |(_, (start, _))| *start);
        let began = start.max(earliest).min(latest).max(submitted);
        let fitted = (began, end.min(latest).max(began));
        self.times.insert(place, fitted);
        self.oldest_first.push_back(place);
        if self.oldest_first.len() > REMEMBERED_ANSWERS
            && let Some(oldest) = self.oldest_first.pop_front()
        {
            self.times.remove(&oldest);
        }
        fitted
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]
        #[test]
        fn rounded_times_never_overlap_on_a_stream_in_whatever_order_they_are_asked(
            order in Just(Vec::from_iter(0..12usize)).prop_shuffle(),
            errors in prop::array::uniform12(0..90u64),
        ) {
            let (mut answers, mut times) = (Answers::default(), [(0, 0); 12]);
            for index in order {
                let start = 50 * index as u64 + errors[index];
                answers.fit((2, index as u64), 0, 1 << 40, 1 << 41);
                times[index] = answers.fit((1, index as u64), 0, start, start + 49);
            }
            prop_assert!(times.iter().flat_map(|(start, end)| [start, end]).is_sorted(), "{times:?}");
        }
    }
}
