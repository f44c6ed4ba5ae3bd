//! Forecasts how long some work will take, from how long the same work took before. It reads no clock.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

/// So many durations of one piece of work are kept, and so many pieces of work.
const SAMPLES: usize = 12;
const KEYS: usize = 256;
/// The longest cycle of durations that is recognised.
const LONGEST_CYCLE: usize = 4;
/// How many earlier turns of a cycle a forecast is made from.
const TURNS: usize = 4;

/// A duration that is known only within bounds, because a sleeping thread does not see the end itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub shortest: Duration,
    pub longest: Duration,
}

impl Interval {
    fn is_like(&self, other: &Self) -> bool {
        let tolerance = Duration::from_micros(200) + self.longest / 50;
        self.shortest <= other.longest + tolerance && other.shortest <= self.longest + tolerance
    }
}

/// Durations by a hash of the work, the newest first.
#[derive(Default)]
pub struct History(HashMap<u64, VecDeque<Interval>>);

impl History {
    pub fn add(&mut self, key: u64, took: Interval) {
        if self.0.len() >= KEYS && !self.0.contains_key(&key) {
            // Work that was seen only once goes first, since that is what fills the table.
            self.0.retain(|_, samples| samples.len() > 1);
            if self.0.len() > KEYS / 2 {
                self.0.clear();
            }
        }
        let samples = self.0.entry(key).or_default();
        samples.truncate(SAMPLES - 1);
        samples.push_front(took);
    }

    /// When the work is likely to end. There is no forecast if its durations are neither steady nor go round a cycle.
    pub fn forecast(&self, key: u64) -> Option<Interval> {
        let samples = self.0.get(&key)?;
        let repeats = |cycle: &usize| {
            let pairs = || samples.iter().zip(samples.iter().skip(*cycle));
            let needed = (2 * pairs().count() / 3 + 1).max(*cycle);
            pairs().filter(|(later, earlier)| later.is_like(earlier)).count() >= needed
        };
        let cycle = (1..=LONGEST_CYCLE).find(repeats)?;
        let turns = || samples.iter().skip(cycle - 1).step_by(cycle).take(TURNS);
        // One duration that stands out is passed over.
        let typical = turns().find(|turn| turns().filter(|other| turn.is_like(other)).count() > 1)?;
        let alike = || turns().filter(|turn| typical.is_like(turn));
        // Wide intervals overlap where the end must be. Narrow ones do not, and these are then the ends of their spread.
        let bounds = [alike().map(|turn| turn.shortest).max()?, alike().map(|turn| turn.longest).min()?];
        Some(Interval { shortest: bounds[0].min(bounds[1]), longest: bounds[0].max(bounds[1]) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(shortest: u64, longest: u64) -> Interval {
        Interval { shortest: Duration::from_micros(shortest), longest: Duration::from_micros(longest) }
    }

    fn after(durations: &[u64]) -> Option<Interval> {
        let mut history = History::default();
        durations.iter().for_each(|took| history.add(1, between(*took, *took)));
        history.forecast(1)
    }

    #[test]
    fn steady_work_is_forecast_with_its_spread() {
        assert_eq!(after(&[5000]), None);
        assert_eq!(after(&[5000, 5030, 5010]), Some(between(5000, 5030)));
        assert_eq!(after(&[5000, 5000, 5000, 5000, 5000, 9000]), Some(between(5000, 5000)));
    }

    #[test]
    fn a_cycle_of_durations_is_followed() {
        assert_eq!(after(&[5000, 9000, 5000, 9000, 5000]), Some(between(9000, 9000)));
        assert_eq!(after(&[1000, 2000, 3000, 1000, 2000, 3000]), Some(between(1000, 1000)));
    }

    #[test]
    fn random_durations_get_no_forecast() {
        assert_eq!(after(&[7000, 2000, 9000, 4000, 3000, 8000, 1000, 6000]), None);
    }

    #[test]
    fn work_that_never_repeats_is_forgotten_first() {
        let mut history = History::default();
        for key in [0, 0].into_iter().chain(1..10_000) {
            history.add(key, between(100, 200));
        }
        assert!(history.0.len() <= KEYS && history.forecast(0) == Some(between(100, 200)));
    }
}
