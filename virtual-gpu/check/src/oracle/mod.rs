//! Compares `order`, `race` and `uninit` with a slow, exact oracle, on generated kernels and command graphs.

mod case;
mod exact;
mod run;

use std::collections::BTreeSet;
use std::ops::Range;

use serde_json::Value;

use self::case::{Case, Cell};
use self::run::Bench;
use crate::finding::Check;
use crate::page::MAX_ARCHIVED;

/// The mistakes of one case.
type Mistakes = BTreeSet<(Cell, Check)>;

#[derive(Debug, Default)]
struct Tally {
    clean: usize,
    /// The checks found the races and missing dependencies that the oracle did.
    reported: usize,
    /// They missed one that an atomic hid, and said that they might have.
    admitted: usize,
}

fn compare(seeds: Range<u64>, tally: &mut Tally) {
    let bench = Bench::new();
    let cases = Vec::from_iter(seeds.map(|seed| {
        let case = Case::generate(seed);
        (bench.run(&case), case)
    }));
    let summary = bench.summary();
    for (expected, case) in cases {
        let (found, seed) = (run::mistakes_of(&case, &summary), case.seed);
        assert!(found.is_subset(&expected), "seed {seed}: found {found:?}, but there are only {expected:?}");
        // Two commands are reported once, whatever memory they share, and their conflict may hide a race on its bytes.
        let is_covered = |&(cell, check): &(Cell, Check)| match check {
            Check::Order => found.iter().any(|(_, check)| *check == Check::Order),
            Check::Race if expected.contains(&(cell, Check::Order)) => true,
            _ => found.contains(&(cell, check)),
        };
        let is_own = |note: &Value| case.command_named(&note["kernel"]).is_some();
        let has_note = summary["unchecked"].as_array().unwrap().iter().any(is_own);
        assert!(case.has_atomic_reads || !has_note, "seed {seed}: nothing needed to be assumed");
        match expected.iter().all(is_covered) {
            true if found.iter().all(|(_, check)| *check == Check::Uninit) => tally.clean += 1,
            true => tally.reported += 1,
            false if has_note => tally.admitted += 1,
            false => {
                panic!("seed {seed}: found {found:?} of {expected:?} in silence, in {:?}", case.commands)
            }
        }
    }
}

#[test]
fn the_checks_find_what_the_oracle_finds_or_say_what_they_assumed() {
    const CASES: u64 = 10_000;
    const AT_ONCE: u64 = 100;
    let mut tally = Tally::default();
    (0..CASES).step_by(AT_ONCE as usize).for_each(|first| compare(first..first + AT_ONCE, &mut tally));
    println!("{tally:?}");
    assert!(tally.clean > 1000 && tally.reported > 1000 && tally.admitted < 500, "{tally:?}");
}

#[test]
fn a_reader_that_had_to_be_forgotten_is_admitted_unless_the_writer_follows_it() {
    for (readers, left_out, is_reported, is_admitted) in [
        (1000, Some(0), true, false),
        (MAX_ARCHIVED + 100, Some(0), false, true),
        (MAX_ARCHIVED + 100, Some(MAX_ARCHIVED + 50), true, false),
        (MAX_ARCHIVED + 100, None, false, false),
    ] {
        let bench = Bench::new();
        bench.read_then_write(readers, left_out);
        let summary = bench.summary();
        let has = |member: &str| !summary[member].as_array().unwrap().is_empty();
        assert_eq!((has("findings"), has("unchecked")), (is_reported, is_admitted), "{readers} {left_out:?}");
    }
}
