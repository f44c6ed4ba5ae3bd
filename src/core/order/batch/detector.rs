//! Finds the sequences of launches that repeat. It sees only a key for each step, and calls nothing.
//!
//! A sequence ends where something else is submitted or awaited, or at its greatest length. One that has been seen often
//! enough becomes a pattern. Launches are left pending while they match the beginning of a pattern.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::policy::Policy;

/// A set of patterns, with a bit for each.
type Set = u64;
const MAX_PATTERNS: usize = Set::BITS as usize;
/// So many sequences are remembered. A pattern that none of so many has matched may be replaced.
const MEMORY: usize = 1024;
/// A pattern is passed over at most so many times after it was overdue.
const LONGEST_BACKOFF: u32 = 1024;

struct Pattern {
    keys: Box<[u64]>,
    last_seen: usize,
    /// How many more times it is to be seen before it is trusted again, and how many it was the last time.
    probation: u32,
    backoff: u32,
}

pub struct Detector {
    policy: Policy,
    sequence: Vec<u64>,
    patterns: Vec<Pattern>,
    /// The patterns that are worth waiting for. One that let us down is left out until it is seen again.
    trusted: Set,
    /// The patterns that begin with the sequence so far.
    candidates: Set,
    /// How often each sequence that is no pattern has been seen, by its hash.
    sightings: HashMap<u64, u32>,
    sequences: usize,
    /// A pattern was learnt since this was last cleared.
    pub has_learnt: bool,
}

fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}

impl Detector {
    pub fn new(policy: Policy) -> Self {
        let (sequence, patterns, sightings) = Default::default();
        Self {
            policy,
            sequence,
            patterns,
            trusted: 0,
            candidates: 0,
            sightings,
            sequences: 0,
            has_learnt: false,
        }
    }

    fn length(&self) -> usize {
        self.sequence.len()
    }

    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Whether the sequence with this launch still matches a pattern.
    pub fn expects(&mut self, key: u64) -> bool {
        let place = self.length();
        let matching = members(if place == 0 { self.trusted } else { self.candidates })
            .filter(|index| self.patterns[*index].keys.get(place) == Some(&key))
            .fold(0, |set, index| set | 1 << index);
        if matching == 0 {
            self.give_up();
        }
        self.candidates = matching;
        matching != 0
    }

    /// Stops waiting for the patterns that the sequence has matched so far.
    pub fn give_up(&mut self) {
        self.trusted &= !std::mem::take(&mut self.candidates);
    }

    /// The program paused in the patterns that the sequence has matched, and the GPU lost that time.
    pub fn note_overdue(&mut self) {
        for index in members(self.candidates) {
            let pattern = &mut self.patterns[index];
            pattern.probation = pattern.backoff;
            pattern.backoff = (2 * pattern.backoff).clamp(1, LONGEST_BACKOFF);
        }
    }

    /// Adds a step, and tells whether that completes every pattern that begins so.
    #[inline(always)]
    pub fn push(&mut self, key: u64) -> bool {
        self.sequence.push(key);
        let ends_here = |index: usize| self.patterns[index].keys.len() == self.length();
        // A longer pattern that is not trusted now would never be seen again, if its beginning always ended the sequence.
        let goes_on = |pattern: &Pattern| {
            pattern.keys.len() > self.length() && pattern.keys.starts_with(&self.sequence)
        };
        self.candidates != 0 && members(self.candidates).all(ends_here) && !self.patterns.iter().any(goes_on)
    }

    /// Ends the sequence. Tells whether it is a pattern, all of which was expected.
    pub fn end(&mut self) -> bool {
        let is_long_enough = self.length() >= self.policy.shortest;
        let search = || self.patterns.iter().position(|pattern| *pattern.keys == *self.sequence);
        let known = members(self.candidates)
            .find(|index| self.patterns[*index].keys.len() == self.length())
            .or_else(|| is_long_enough.then(search)?);
        // A pattern that is the beginning of the expected one has let nobody down.
        let matched = known.is_some() && self.candidates != 0;
        if !matched {
            self.give_up();
        }
        if is_long_enough {
            self.sequences += 1;
            if let Some(index) = known.or_else(|| self.learn()) {
                let pattern = &mut self.patterns[index];
                pattern.last_seen = self.sequences;
                pattern.backoff >>= u32::from(matched);
                match pattern.probation.checked_sub(1) {
                    Some(left) => pattern.probation = left,
                    None => self.trusted |= 1 << index,
                }
            }
        }
        self.sequence.clear();
        self.candidates = 0;
        matched
    }

    /// Counts the sequence, and makes it a pattern when its time has come.
    fn learn(&mut self) -> Option<usize> {
        if self.sightings.len() >= MEMORY {
            self.sightings.clear();
        }
        let mut hasher = DefaultHasher::new();
        self.sequence.hash(&mut hasher);
        let count = self.sightings.entry(hasher.finish()).or_default();
        *count = (*count + 1) % self.policy.repeats;
        if *count != 0 {
            return None;
        }
        let pattern =
            Pattern { keys: self.sequence[..].into(), last_seen: self.sequences, probation: 0, backoff: 0 };
        if self.patterns.len() < MAX_PATTERNS {
            self.patterns.push(pattern);
            self.has_learnt = true;
            return Some(self.patterns.len() - 1);
        }
        let index = self.patterns.iter().position(|old| self.sequences - old.last_seen > MEMORY)?;
        (self.patterns[index], self.has_learnt) = (pattern, true);
        Some(index)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::order::batch::policy::Patching;

    const POLICY: Policy = Policy {
        shortest: 3,
        longest: 5,
        repeats: 2,
        is_measured: false,
        patching: Patching::Never,
        joins_streams: false,
        has_branches: false,
    };

    /// Feeds launches and then a wait. Returns the lengths of the sequences that were expected whole.
    fn run(detector: &mut Detector, keys: impl IntoIterator<Item = u64>) -> Vec<usize> {
        let mut batches = Vec::new();
        let mut end = |detector: &mut Detector| {
            let length = detector.length();
            batches.extend(detector.end().then_some(length));
        };
        for key in keys {
            detector.expects(key);
            if detector.push(key) || detector.length() == POLICY.longest {
                end(detector);
            }
        }
        end(detector);
        batches
    }

    #[test]
    fn a_repeated_sequence_is_expected_in_parts_of_the_greatest_length() {
        let detector = &mut Detector::new(POLICY);
        assert_eq!([(); 3].map(|()| run(detector, 0..13)), [vec![], vec![], vec![5, 5, 3]]);
    }

    #[test]
    fn short_or_changing_sequences_are_never_expected() {
        let detector = &mut Detector::new(POLICY);
        for round in 0..5000 {
            assert!(run(detector, [1, 2]).is_empty() && run(detector, [1, 2, 3, round]).is_empty());
        }
        assert!(!detector.has_patterns() && detector.sightings.len() <= MEMORY);
    }

    #[test]
    fn a_broken_pattern_is_not_expected_until_it_is_seen_again() {
        let detector = &mut Detector::new(POLICY);
        let rounds = [0..4, 0..4, 0..4, 0..2, 0..4, 0..4].map(|keys| run(detector, keys).len());
        assert_eq!(rounds, [0, 0, 1, 0, 0, 1]);
    }

    #[test]
    fn a_long_pattern_that_was_given_up_is_not_replaced_by_its_own_beginning() {
        let detector = &mut Detector::new(POLICY);
        assert_eq!([(); 4].map(|()| run(detector, [7; 13]))[3], [5, 5, 3]);
        for _ in 0..4 {
            detector.expects(7);
            detector.push(7);
        }
        detector.give_up();
        detector.end();
        assert_eq!([(); 4].map(|()| run(detector, [7; 13]))[3], [5, 5, 3]);
    }

    #[test]
    fn a_pattern_in_which_the_program_always_pauses_is_expected_ever_more_rarely() {
        let detector = &mut Detector::new(POLICY);
        let pause = |_: &usize| {
            let is_expected = detector.expects(1);
            detector.push(1);
            detector.note_overdue();
            detector.give_up();
            detector.push(2);
            detector.push(3);
            detector.end();
            is_expected
        };
        assert_eq!(Vec::from_iter((0..40).filter(pause)), [2, 3, 5, 8, 13, 22, 39]);
    }

    #[test]
    fn patterns_are_bounded_and_stale_ones_make_way() {
        let detector = &mut Detector::new(POLICY);
        let mut is_learnt = |first: u64| (0..3).any(|_| !run(detector, first..first + 3).is_empty());
        let learnt = Vec::from_iter((0..1000).filter(|first| is_learnt(*first)));
        assert!(learnt[MAX_PATTERNS - 1] == 63 && learnt[MAX_PATTERNS] > 300, "{learnt:?}");
        assert_eq!(detector.patterns.len(), MAX_PATTERNS);
    }
}
