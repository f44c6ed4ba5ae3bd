//! How long a GPU ran at least one command, in bounded memory. Times are in nanoseconds.
//!
//! Commands come roughly in the order in which they ended. Old stretches are merged and keep only their total, so
//! the answer is exact unless a command begins or ends among stretches that tens of thousands of others have followed.

use std::collections::BTreeMap;

const MAX_STRETCHES: usize = 1 << 17;

#[derive(Clone, Copy)]
struct Stretch {
    end: u64,
    busy: u64,
}

/// Stretches that do not overlap, by their start.
#[derive(Default)]
pub struct Busy(BTreeMap<u64, Stretch>);

impl Busy {
    pub fn add(&mut self, start: u64, end: u64) {
        if end <= start {
            return;
        }
        let (mut first, mut merged) = (start, Stretch { end, busy: end - start });
        while let Some((&from, &other)) =
            self.0.range(..end).next_back().filter(|(_, other)| other.end > start)
        {
            let outside = start.saturating_sub(from) + other.end.saturating_sub(end);
            merged.busy +=
                (u128::from(other.busy) * u128::from(outside) / u128::from(other.end - from)) as u64;
            (first, merged.end) = (first.min(from), merged.end.max(other.end));
            self.0.remove(&from);
        }
        self.0.insert(first, merged);
        if self.0.len() > MAX_STRETCHES {
            self.merge_older_half();
        }
    }

    /// Merges neighbours in pairs.
    fn merge_older_half(&mut self) {
        let older = Vec::from_iter(std::iter::from_fn(|| self.0.pop_first()).take(MAX_STRETCHES / 2));
        for [(start, earlier), (_, later)] in older.as_chunks().0 {
            self.0.insert(*start, Stretch { end: later.end, busy: earlier.busy + later.busy });
        }
    }

    pub fn total(&self) -> u64 {
        self.0.values().map(|stretch| stretch.busy).sum()
    }

    /// From the first command's start to the last one's end.
    pub fn span(&self) -> u64 {
        self.0
            .first_key_value()
            .zip(self.0.last_key_value())
            .map_or(0, |((start, _), (_, last))| last.end - start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_commands_count_once_in_any_order() {
        let commands = [(10, 20), (15, 30), (50, 60), (52, 53), (5, 12), (30, 31), (70, 70)];
        for first in 0..commands.len() {
            let mut busy = Busy::default();
            commands
                .iter()
                .cycle()
                .skip(first)
                .take(commands.len())
                .for_each(|(start, end)| busy.add(*start, *end));
            assert_eq!((busy.total(), busy.span()), (36, 55));
        }
    }

    #[test]
    fn a_long_run_takes_bounded_memory_and_a_kernel_that_outlasts_it_still_counts() {
        let mut busy = Busy::default();
        (1..=300_000).for_each(|index| busy.add(10 * index, 10 * index + 3));
        assert!(busy.0.len() <= MAX_STRETCHES);
        assert_eq!(busy.total(), 900_000);
        busy.add(0, 2_900_005);
        assert_eq!(busy.total(), 2_900_005 + 30_000);
    }
}
