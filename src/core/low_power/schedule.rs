//! Decides when a low-power wait sleeps and when it polls. It is told the time.

use std::time::Duration;

use super::forecast::Interval;

/// How late the driver's sleeping wait is taken to wake at most.
pub const DRIVER_DELAY: Duration = Duration::from_millis(1);
/// Polling starts this long before the forecast end, and goes on this long after it.
const MARGIN: Duration = Duration::from_micros(30);
/// A forecast that is too wide to spin through is crossed in so many naps, which narrows the next one.
const NAPS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Sleep for this long, or until the work ends if that is sooner.
    Sleep(Duration),
    Spin,
    /// The forecast has passed. Sleep until the work ends.
    Block,
}

/// The longest that a wait spins: 1 % of long work, and up to 3 % of short work.
fn spin_budget(duration: Duration) -> Duration {
    (duration / 100).max(Duration::from_micros(150).min(duration * 3 / 100))
}

/// What to do when the work is still running after `elapsed`. A sleep lasts `oversleep` longer than it was asked to.
pub fn next_step(forecast: Interval, elapsed: Duration, oversleep: Duration) -> Step {
    let (from, until) = (forecast.shortest.saturating_sub(MARGIN), forecast.longest + MARGIN);
    let budget = spin_budget(forecast.longest);
    if elapsed + oversleep < from {
        Step::Sleep(from - oversleep - elapsed)
    } else if elapsed > until {
        Step::Block
    } else if until - from <= budget {
        Step::Spin
    } else {
        Step::Sleep(((until - from) / NAPS).saturating_sub(oversleep).max(Duration::from_micros(1)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::forecast::History;
    use super::*;

    const OVERSLEEP: Duration = Duration::from_micros(80);
    const POLL: Duration = Duration::from_micros(1);
    const BLOCKED_WAKE: Duration = Duration::from_micros(600);

    /// Waits for work of these durations on a simulated clock. Gives how late each wait was, and how long it spun.
    fn simulate(microseconds: impl Iterator<Item = u64>) -> Vec<(Duration, Duration)> {
        let mut history = History::default();
        let wait = |end: Duration| {
            let (forecast, [mut now, mut seen, mut spun]) = (history.forecast(0), [Duration::ZERO; 3]);
            while now < end {
                seen = now;
                match forecast.map_or(Step::Block, |forecast| next_step(forecast, now, OVERSLEEP)) {
                    Step::Sleep(length) => now = (now + length + OVERSLEEP).min(end + BLOCKED_WAKE),
                    Step::Spin => (now, spun) = (now + POLL, spun + POLL),
                    Step::Block => now = end + BLOCKED_WAKE,
                }
            }
            history.add(0, Interval { shortest: seen.max(now.saturating_sub(DRIVER_DELAY)), longest: now });
            (now - end, spun)
        };
        microseconds.map(Duration::from_micros).map(wait).collect()
    }

    #[test]
    fn repeating_work_is_seen_to_end_on_time_after_a_few_turns() {
        for cycle in [&[5000][..], &[50_000], &[5000, 20_000], &[3000, 3000, 9000]] {
            let jitter = (0..40 * cycle.len()).map(|turn| turn as u64 * 7 % 20);
            let waits = simulate(cycle.iter().cycle().zip(jitter).map(|(took, jitter)| took + jitter));
            let latest = waits[6 * cycle.len()..].iter().map(|(late, _)| *late).max().unwrap();
            assert!(latest <= OVERSLEEP + MARGIN, "{cycle:?}: {waits:?}");
        }
    }

    #[test]
    fn a_changed_duration_is_learnt_again() {
        for changed in [4700, 4000, 5300, 9000] {
            let waits = simulate([5000; 20].into_iter().chain([changed; 20]));
            assert!(waits[32..].iter().all(|(late, _)| *late <= OVERSLEEP), "{changed}: {waits:?}");
        }
    }

    #[test]
    fn a_wrong_forecast_spins_for_a_small_share_of_the_wait() {
        let durations =
            || (0..400).map(|turn| if turn % 20 < 12 { 20_000 } else { 10_000 + turn * 7919 % 30_000 });
        for (took, (_, spun)) in durations().zip(simulate(durations())) {
            assert!(spun <= Duration::from_micros(took) / 70, "{spun:?} of {took}");
        }
    }
}
