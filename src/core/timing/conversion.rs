//! Puts a device's times on the host's clock, keeping their order.
//!
//! The two clocks drift apart, and the host can only compare them roughly. So the offset between them is a line
//! through knots, which is steered as evidence comes. Two rules keep every answer in order with every other: the line
//! never changes where it has been read, and it never falls steeply.

use std::collections::VecDeque;

/// The offset falls by at most one part in this many, which is all that a duration can be short by.
const FALL: i64 = 1 << 10;
/// Clocks drift by less than one part in this many. A greater rise is the host's delay, unless it is proved.
const DRIFT: i64 = 1 << 12;
/// A start that is moved up to its submission is moved this much further, so that the next one need not be.
const LATENCY: i64 = 2_000;
/// At this many knots, every second one of the older half goes.
const MAX_KNOTS: usize = 1 << 12;

/// The host's times between which an event happened.
#[derive(Clone, Copy, Debug)]
pub struct ClockSample {
    pub before: i64,
    pub after: i64,
}

impl ClockSample {
    pub fn width(self) -> i64 {
        self.after - self.before
    }
}

#[derive(Clone, Copy)]
struct Knot {
    time: i64,
    offset: i64,
}

pub struct Conversion {
    /// Never empty, and in order of time. The line is level beyond either end.
    knots: VecDeque<Knot>,
    /// The device time up to which the line is final.
    settled: i64,
    /// The device time of the last comparison.
    compared: i64,
}

impl Conversion {
    /// From the sample of device time 0.
    pub fn new(origin: ClockSample) -> Self {
        Self { knots: [Knot { time: 0, offset: origin.after }].into(), settled: 0, compared: 0 }
    }

    /// Learns from the sample of a device time. It aims at the late end, so that times are not too early.
    pub fn compare(&mut self, time: i64, sample: ClockSample) {
        let drifted = self.offset(time) + (time - self.compared).max(0) / DRIFT;
        self.steer(time, drifted.clamp(sample.before - time, sample.after - time));
        (self.settled, self.compared) = (self.settled.max(time), time);
    }

    /// The host's times of a command's start and end, from the host's time of its submission.
    pub fn command(&mut self, submitted: i64, start: i64, end: i64) -> (i64, i64) {
        if start > self.settled && start + self.offset(start) < submitted {
            self.steer(start, submitted + LATENCY - start);
        }
        self.settled = self.settled.max(end);
        let offset = self.offset(start);
        // Where the line is final and too low, the command moves whole: its duration counts for more than its place.
        let began = submitted.max(start + offset);
        // A rise of the offset is a correction, and no time that the command took.
        (began, began + end - start - (offset - self.offset(end)).max(0))
    }

    fn offset(&self, time: i64) -> i64 {
        let next = self.knots.partition_point(|knot| knot.time <= time);
        let from = self.knots[next.saturating_sub(1)];
        let Some(to) = self.knots.get(next).filter(|_| next > 0) else { return from.offset };
        let rise = i128::from(to.offset - from.offset) * i128::from(time - from.time);
        from.offset + (rise / i128::from(to.time - from.time)) as i64
    }

    /// Bends the unsettled part of the line to reach an offset at a time, or as soon after as it may.
    fn steer(&mut self, time: i64, offset: i64) {
        let pin = Knot { time: self.settled, offset: self.offset(self.settled) };
        let soonest = pin.time + 1 + (pin.offset - offset).max(0) * FALL;
        self.knots.truncate(self.knots.partition_point(|knot| knot.time < pin.time));
        self.knots.extend([pin, Knot { time: time.max(soonest), offset }]);
        if self.knots.len() >= MAX_KNOTS {
            let mut keeps = (0..).map(|index| index % 2 == 0 || index >= MAX_KNOTS / 2);
            self.knots.retain(|_| keeps.next() == Some(true));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    const MICROSECOND: i64 = 1_000;
    const MILLISECOND: i64 = 1_000_000;
    const SECOND: i64 = 1_000_000_000;

    /// A device whose clock is slower than the host's by some parts in a million.
    #[derive(Clone, Copy, Debug)]
    struct Clocks(i64);

    impl Clocks {
        fn host(self, time: i64) -> i64 {
            500 * SECOND + time + time / 1000 * self.0 / 1000
        }

        fn sample(self, time: i64, delay: i64) -> ClockSample {
            ClockSample { before: self.host(time) - 3 * MICROSECOND, after: self.host(time) + delay }
        }

        fn submitted(self, start: i64) -> i64 {
            self.host(start) - 3 * MICROSECOND
        }
    }

    #[derive(Clone, Debug)]
    enum Step {
        Compare { delay: i64 },
        Run { takes: i64 },
        Ask(prop::sample::Index),
        Idle(i64),
    }

    fn delays() -> impl Strategy<Value = i64> {
        prop_oneof![0..5 * MICROSECOND, 0..50 * MILLISECOND]
    }

    fn steps() -> impl Strategy<Value = Step> {
        prop_oneof![
            delays().prop_map(|delay| Step::Compare { delay }),
            prop_oneof![0..10 * MICROSECOND, 0..SECOND].prop_map(|takes| Step::Run { takes }),
            any::<prop::sample::Index>().prop_map(Step::Ask),
            prop_oneof![0..2 * SECOND, 0..86_400 * SECOND].prop_map(Step::Idle),
        ]
    }

    proptest! {
        #![proptest_config(crate::seeded(5000))]

        #[test]
        fn commands_keep_their_order_whenever_they_are_asked_and_however_late_the_host_looks(
            clocks in (-100..100_i64).prop_map(Clocks), first in delays(), steps in vec(steps(), 0..60),
        ) {
            let mut conversion = Conversion::new(clocks.sample(0, first));
            let (mut now, mut unasked, mut answers) = (0, Vec::new(), Vec::new());
            for step in steps {
                match step {
                    Step::Compare { delay } => conversion.compare(now, clocks.sample(now, delay)),
                    Step::Run { takes } => {
                        unasked.push((now, now + takes));
                        now += takes + 1;
                    }
                    Step::Ask(which) if !unasked.is_empty() => {
                        let (start, end) = unasked.remove(which.index(unasked.len()));
                        let (began, ended) = conversion.command(clocks.submitted(start), start, end);
                        prop_assert!(clocks.submitted(start) <= began && began <= ended);
                        prop_assert!((0..=(end - start) / FALL + 2).contains(&(end - start - (ended - began))));
                        let moved_whole = clocks.0 > 0 && began == clocks.submitted(start);
                        answers.extend((!moved_whole).then_some((start, began, ended)));
                    }
                    Step::Ask(_) => {}
                    Step::Idle(time) => now += time,
                }
            }
            answers.sort();
            // Each knot is rounded to a nanosecond.
            prop_assert!(answers.windows(2).all(|pair| pair[0].2 <= pair[1].1 + 10), "{answers:?}");
        }
    }

    /// Ten commands a second, each asked for at once or all at the end. Gives each one's lateness and duration.
    fn run(clocks: Clocks, seconds: i64, delay: impl Fn(i64) -> i64, at_once: bool) -> Vec<(i64, i64)> {
        let mut conversion = Conversion::new(clocks.sample(0, delay(0)));
        let ask = |conversion: &mut Conversion, start| {
            let (began, ended) = conversion.command(clocks.submitted(start), start, start + 10 * MICROSECOND);
            (began - clocks.host(start), ended - began)
        };
        let starts = |second| (0..10).map(move |tenth| second * SECOND + tenth * SECOND / 10 + MICROSECOND);
        let mut answers = Vec::new();
        for second in 0..seconds {
            if at_once {
                answers.extend(starts(second).map(|start| ask(&mut conversion, start)));
            }
            let time = (second + 1) * SECOND;
            conversion.compare(time, clocks.sample(time, delay(second + 1)));
            assert!(conversion.knots.len() < MAX_KNOTS);
        }
        if !at_once {
            answers.extend((0..seconds).flat_map(starts).map(|start| ask(&mut conversion, start)));
        }
        answers
    }

    #[test]
    fn times_follow_a_drifting_clock_for_a_day_and_durations_stay_whole() {
        for (drift, at_once) in [(-50, true), (50, true), (-50, false), (50, false)] {
            for (late, took) in run(Clocks(drift), 86_400, |_| 2 * MICROSECOND, at_once) {
                assert!(late.abs() <= 60 * MICROSECOND && took >= 9_980, "{drift}: {late}, {took}");
            }
        }
    }

    #[test]
    fn one_late_look_moves_times_little() {
        let delay = |second| if second == 5 { 50 * MILLISECOND } else { 0 };
        assert!(run(Clocks(0), 10, delay, true).iter().all(|(late, _)| *late <= 250 * MICROSECOND));
    }

    #[test]
    fn a_late_first_look_is_made_up_for() {
        let answers = run(Clocks(0), 8, |second| if second == 0 { 5 * MILLISECOND } else { 0 }, true);
        assert_eq!((answers[0].0, answers[79].0), (5 * MILLISECOND, 0));
        assert!(answers.iter().all(|(_, took)| *took >= 9_980));
    }
}
