//! Batching: launches that repeat are held back as they arrive, and sent as one graph.
//!
//! A held launch counts as submitted. Its stream sends what is held before any other call to the driver, so nothing
//! above the stream knows of it.

mod cuts;
mod detector;
mod meter;
mod timer;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use cuts::Cuts;
use detector::{Detector, MAX_PATTERNS};
use meter::Meter;
pub use timer::Timer;

use super::slots::Slots;
use super::{Native, Stream};
use crate::error::Result;
use crate::hip::host_nanoseconds;
use crate::log::{self, Level};
use crate::settings::Batching;

/// The most graphs that one GPU's streams keep.
const MAX_GRAPHS: usize = 256;

#[derive(Clone, Copy)]
pub struct Policy {
    /// The fewest and the most launches in a graph. The GPU runs one graph while the host gathers the next.
    pub shortest: usize,
    pub longest: usize,
    /// How often a sequence is seen before it is worth building.
    pub repeats: u32,
    pub is_measured: bool,
}

impl Policy {
    pub fn of(setting: Batching) -> Option<Self> {
        match setting {
            Batching::Off => None,
            Batching::Measured => Some(Self { shortest: 8, longest: 32, repeats: 8, is_measured: true }),
            Batching::Always => Some(Self { shortest: 2, longest: 32, repeats: 2, is_measured: false }),
        }
    }
}

struct Graph<N: Native> {
    native: N::Graph,
    /// The stream's count of submissions at its last replay.
    replayed: u64,
    count: &'static AtomicUsize,
}

impl<N: Native> Drop for Graph<N> {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
    }
}

pub(super) struct Batcher<N: Native> {
    policy: Policy,
    detector: Detector,
    meter: Meter,
    /// The first `held` of these are held. The others only keep their memory.
    launches: Vec<N::HeldLaunch>,
    held: usize,
    /// The stream's count of submissions at the first of those.
    first: u64,
    /// The sequence is whole, but the program still held a point inside it.
    is_whole: bool,
    /// The program has held a point at one of the held launches.
    has_passed_point: bool,
    /// By pattern.
    graphs: [Option<Graph<N>>; MAX_PATTERNS],
    timer: Option<Timer>,
    /// The stream's count of submissions when the meter last heard of a sequence.
    metered: u64,
}

impl<N: Native> Batcher<N> {
    pub fn new(policy: Policy) -> Self {
        Self {
            policy,
            detector: Detector::new(policy),
            meter: Meter::new(),
            launches: Vec::new(),
            held: 0,
            first: 0,
            is_whole: false,
            has_passed_point: false,
            graphs: [const { None }; _],
            timer: None,
            metered: 0,
        }
    }

    pub fn is_holding(&self) -> bool {
        self.held > 0
    }

    /// Holds the launch, which the stream has counted, or sends it after any that are held.
    pub fn launch(
        &mut self,
        stream: &Arc<Stream<N>>,
        slots: &Slots<N>,
        cuts: &mut Cuts,
        launch: N::Launch<'_>,
    ) -> Result {
        let (key, sequence) = (N::key(launch), stream.latest().sequence);
        if self.is_whole || key.is_none() {
            self.end_sequence(stream, slots, cuts)?;
        }
        let may_hold = self.meter.is_on() && self.held == self.detector.length();
        if may_hold && key.is_some_and(|key| self.detector.expects(key)) && self.set_timer(stream) {
            N::hold(launch, &mut self.launches, self.held);
            self.first = sequence - self.held as u64;
            self.held += 1;
            self.has_passed_point = self.has_passed_point || self.holds_across_point(stream, slots);
        } else {
            self.give_up(stream, slots)?;
            stream.record_before(slots, sequence)?;
            // Only a launch that the driver took can become part of a pattern, so a bad one is never held.
            N::launch(&stream.native, launch)?;
        }
        self.is_whole = key.is_some_and(|key| self.detector.push(key));
        if self.is_whole && !self.holds_across_point(stream, slots) {
            // This launch has been accepted. What cannot be sent stays held, and fails the stream's next call.
            let _ = self.end_sequence(stream, slots, cuts);
        }
        Ok(())
    }

    /// Whether a record is due between two of the held launches. A graph has no place for it.
    fn holds_across_point(&self, stream: &Stream<N>, slots: &Slots<N>) -> bool {
        let inside = self.first..self.first + self.held.saturating_sub(1) as u64;
        stream.unrecorded(slots).any(|slot| inside.contains(&slot.position.sequence))
    }

    fn set_timer(&mut self, stream: &Arc<Stream<N>>) -> bool {
        if self.held == 0 {
            self.timer = self.timer.take().or_else(|| N::start_timer(stream));
            self.timer.iter_mut().for_each(Timer::set);
        }
        self.timer.is_some()
    }

    /// Sends the held launches one by one, and holds no more of this sequence.
    pub fn give_up(&mut self, stream: &Stream<N>, slots: &Slots<N>) -> Result {
        self.detector.give_up();
        if self.held == 0 {
            return Ok(());
        }
        let mut sent = 0;
        let outcome = self.launches[..self.held].iter().try_for_each(|launch| {
            stream.record_before(slots, self.first + sent as u64)?;
            N::launch_held(&stream.native, launch).map(|()| sent += 1)
        });
        if outcome.is_err() {
            self.launches.rotate_left(sent);
        }
        self.note_sent(sent);
        outcome
    }

    fn note_sent(&mut self, count: usize) {
        self.held -= count;
        self.first += count as u64;
        self.has_passed_point = false;
        self.timer.iter_mut().for_each(Timer::clear);
    }

    /// Sends the held launches, as a graph if they make up a pattern that has one.
    pub fn end_sequence(&mut self, stream: &Stream<N>, slots: &Slots<N>, cuts: &mut Cuts) -> Result {
        let (length, now) = (self.detector.length(), stream.latest().sequence);
        let mut pattern = self.detector.end();
        self.is_whole = false;
        if self.holds_across_point(stream, slots) {
            cuts.note_miss();
            pattern = None;
        } else if self.has_passed_point {
            cuts.note_hit();
        }
        if let Some(graph) = pattern.and_then(|pattern| self.graphs[pattern].as_mut())
            && stream.record_before(slots, self.first).is_ok()
            && N::replay(&stream.native, &mut graph.native, &self.launches[..self.held])
                .is_ok_and(|fits| fits)
        {
            graph.replayed = now;
            self.note_sent(length);
            log::write(
                Level::Debug,
                format_args!("stream {} sent {length} launches as one graph", stream.id),
            );
        } else {
            self.give_up(stream, slots)?;
            pattern.into_iter().for_each(|pattern| self.build(stream, pattern, length));
        }
        if self.policy.is_measured && length >= self.policy.shortest && self.detector.has_patterns() {
            let follows_wait = stream.has_reached(std::mem::replace(&mut self.metered, now));
            if let Some(ratio) = self.meter.note(length, follows_wait, host_nanoseconds) {
                let (id, state) = (stream.id, if self.meter.is_on() { "on" } else { "off" });
                log::write(
                    Level::Info,
                    format_args!("batching is {state} for stream {id}: it took {ratio:.2} of the time"),
                );
            }
        }
        Ok(())
    }

    /// Builds a pattern's graph from the launches that have just been sent. Without one, they go on being sent singly.
    fn build(&mut self, stream: &Stream<N>, pattern: usize, length: usize) {
        let (place, count) = (&mut self.graphs[pattern], &stream.pool.graphs);
        place.take_if(|old| stream.has_reached(old.replayed));
        if place.is_none() && count.load(Relaxed) < MAX_GRAPHS {
            self.meter.note_build();
            *place = N::build(&stream.native, &self.launches[..length]).ok().map(|native| {
                count.fetch_add(1, Relaxed);
                log::write(
                    Level::Info,
                    format_args!("stream {} built a graph of {length} launches", stream.id),
                );
                Graph { native, replayed: 0, count }
            });
        }
    }
}
