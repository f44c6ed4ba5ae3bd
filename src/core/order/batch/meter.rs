//! Measures whether batching pays, from the program's own pace with it and without. It is told the time.
//!
//! A window of launches runs from one host wait to another where it can, so that it includes the GPU's share. A trial
//! takes a few windows each way. Its verdict stands for longer each time that it is confirmed.

/// The fewest launches in a window, and the most that one waits for a host wait.
const WINDOW: [usize; 2] = [128, 4096];
const TRIAL_WINDOWS: u32 = 6;
/// For how many windows a verdict stands, at first and at most.
const REST: [u32; 2] = [64, 4096];
/// Batching pays if it takes less than this share of the time.
const WORTHWHILE: f64 = 0.97;
/// Windows in which a graph was built say nothing of the future, but only so many in a trial are passed over.
const MAX_PASSED: u32 = 8;

pub struct Meter {
    is_on: bool,
    began: Option<u64>,
    launches: usize,
    has_built: bool,
    passed: u32,
    /// Windows since the trial began.
    windows: u32,
    /// The least time for a launch, without batching and with it.
    best: [f64; 2],
    verdict: Option<bool>,
    rest: u32,
}

impl Meter {
    pub fn new() -> Self {
        Self {
            is_on: true,
            began: None,
            launches: 0,
            has_built: false,
            passed: 0,
            windows: 0,
            best: [f64::INFINITY; 2],
            verdict: None,
            rest: REST[0],
        }
    }

    pub fn is_on(&self) -> bool {
        self.is_on
    }

    pub fn note_build(&mut self) {
        self.has_built = true;
    }

    /// The program has begun to repeat something else, for which batching may pay although it did not before.
    pub fn note_new_pattern(&mut self) {
        if self.windows >= TRIAL_WINDOWS && !self.is_on {
            self.begin_trial();
        }
    }

    fn begin_trial(&mut self) {
        (self.windows, self.passed, self.best, self.is_on) = (0, 0, [f64::INFINITY; 2], true);
    }

    /// Counts a sequence. Returns the time with batching over that without, if a trial has just changed the verdict.
    pub fn note(&mut self, launches: usize, follows_wait: bool, now: impl FnOnce() -> u64) -> Option<f64> {
        self.launches += launches;
        if self.launches < WINDOW[usize::from(!follows_wait)] {
            return None;
        }
        let (now, launches) = (now(), std::mem::take(&mut self.launches));
        let has_built = std::mem::take(&mut self.has_built);
        let each = (now - self.began.replace(now)?) as f64 / launches as f64;
        if self.windows >= TRIAL_WINDOWS {
            self.windows += 1;
            if self.windows == TRIAL_WINDOWS + self.rest {
                self.begin_trial();
            }
            return None;
        }
        if has_built && self.passed < MAX_PASSED {
            self.passed += 1;
            return None;
        }
        let best = &mut self.best[usize::from(self.is_on)];
        *best = best.min(each);
        self.windows += 1;
        self.is_on = !self.is_on;
        (self.windows == TRIAL_WINDOWS).then(|| self.decide())?
    }

    fn decide(&mut self) -> Option<f64> {
        let ratio = self.best[1] / self.best[0];
        self.is_on = ratio < WORTHWHILE;
        let is_confirmed = self.verdict.replace(self.is_on) == Some(self.is_on);
        self.rest = if is_confirmed { REST[1].min(2 * self.rest) } else { REST[0] };
        (!is_confirmed).then_some(ratio)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs windows that take these times without batching and with it, and counts those with it.
    fn run(meter: &mut Meter, clock: &mut u64, windows: usize, times: [u64; 2]) -> usize {
        let window = |_: &usize| {
            let is_on = meter.is_on();
            *clock += times[usize::from(is_on)];
            meter.note(200, true, || *clock);
            is_on
        };
        (0..windows).filter(window).count()
    }

    #[test]
    fn batching_stays_on_only_while_it_pays() {
        let (meter, clock) = (&mut Meter::new(), &mut 0);
        assert!(run(meter, clock, 1000, [1000, 600]) > 980);
        run(meter, clock, 1100, [1000, 1100]);
        assert!(run(meter, clock, 1000, [1000, 1100]) < 20);
        assert!(run(meter, clock, 10_000, [1000, 990]) < 20, "a tie is no gain");
        run(meter, clock, 4200, [1000, 600]);
        assert!(run(meter, clock, 1000, [1000, 600]) > 980);
    }

    #[test]
    fn a_new_pattern_is_tried_at_once_although_an_earlier_one_did_not_pay() {
        let (meter, clock) = (&mut Meter::new(), &mut 0);
        run(meter, clock, 1000, [1000, 1100]);
        meter.note_new_pattern();
        assert_eq!(run(meter, clock, 50, [1000, 600]), 47);
    }

    #[test]
    fn graphs_that_are_built_without_end_count_against_it() {
        let (mut meter, mut clock) = (Meter::new(), 0);
        for _ in 0..30 {
            if meter.is_on() {
                meter.note_build();
                clock += 500;
            }
            clock += 1000;
            meter.note(200, true, || clock);
        }
        assert!(!meter.is_on());
    }
}
