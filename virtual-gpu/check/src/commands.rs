//! The order that the program has asked for among its commands, whatever order they run in.
//!
//! One command comes before another if the host had seen it end when the other was submitted, or if the other's vector
//! clock covers it. A clock names only commands that the host has not yet seen end, so it stays short.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::local::LocalAccessors;
use crate::stack::Stack;

/// In place of a chain: all commands of the queue.
const WHOLE_QUEUE: u64 = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum CommandKind {
    /// It only takes its place in the order.
    #[default]
    Marker,
    /// It runs the program's kernels.
    Kernel,
    Copy,
    Fill,
}

/// A command, as the adapter describes it.
#[derive(Clone, Copy, Default)]
pub struct Submission<'a> {
    pub kind: CommandKind,
    pub queue: u64,
    /// The numbers of the commands that it depends on.
    pub after: &'a [u64],
    /// It comes after every earlier command of its queue.
    pub waits_for_queue: bool,
    /// It comes after every earlier command of any queue.
    pub waits_for_all: bool,
    /// Every later command of its queue comes after it.
    pub blocks_queue: bool,
}

/// The commands of a chain up to the one numbered `last`. In a chain, each command depends on the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Prefix {
    queue: u64,
    chain: u64,
    last: u64,
}

pub struct Command {
    /// Counts the process's commands from 1.
    pub number: u64,
    pub(crate) kind: CommandKind,
    pub(crate) queue: u64,
    pub(crate) stack: Stack,
    pub(crate) local_accessors: OnceLock<LocalAccessors>,
    /// The number of its chain's first command.
    chain: u64,
    /// The command itself and all that it follows. Sorted, with one prefix for each chain.
    clock: SmallVec<[Prefix; 2]>,
    /// The number of the first command that was submitted after the host saw this one end.
    seen_ended_before: AtomicU64,
}

impl Command {
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        let covers = |chain| {
            let place = self.clock.binary_search_by_key(&(earlier.queue, chain), |it| (it.queue, it.chain));
            place.is_ok_and(|place| self.clock[place].last >= earlier.number)
        };
        earlier.was_seen_ended_before(self.number) || covers(WHOLE_QUEUE) || covers(earlier.chain)
    }

    pub(crate) fn was_seen_ended(&self) -> bool {
        self.was_seen_ended_before(u64::MAX - 1)
    }

    pub(crate) fn was_seen_ended_before(&self, number: u64) -> bool {
        self.seen_ended_before.load(Relaxed) <= number
    }
}

/// A command that the host has not seen end.
struct Pending {
    command: Arc<Command>,
    /// The one before it in its chain.
    previous: Option<u64>,
    is_last_of_chain: bool,
}

#[derive(Default)]
struct Queue {
    pending: BTreeSet<u64>,
    /// The latest command that waits for the whole queue, and the latest that blocks it.
    last_waiting: u64,
    last_blocking: u64,
}

#[derive(Default)]
pub struct Commands {
    submitted: u64,
    pending: BTreeMap<u64, Pending>,
    /// Those that have pending commands.
    queues: FxHashMap<u64, Queue>,
}

impl Commands {
    pub fn next_number(&self) -> u64 {
        self.submitted + 1
    }

    /// No command with a lower number can still run.
    pub fn oldest_pending(&self) -> u64 {
        self.pending.keys().next().copied().unwrap_or(self.next_number())
    }

    pub fn get(&self, number: u64) -> Option<Arc<Command>> {
        self.pending.get(&number).map(|pending| Arc::clone(&pending.command))
    }

    /// Returns the command's number.
    pub fn submit(&mut self, submission: Submission<'_>, stack: Stack) -> u64 {
        self.submitted += 1;
        let (number, Submission { kind, queue, .. }) = (self.submitted, submission);
        let waits_for_queue = submission.waits_for_queue || submission.waits_for_all;
        let state = self.queues.entry(queue).or_default();
        let mut after = [submission.after, &[state.last_blocking]].concat();
        if waits_for_queue {
            after.extend(state.pending.range(state.last_waiting..));
            state.last_waiting = number;
        }
        if submission.blocks_queue {
            state.last_blocking = number;
        }
        state.pending.insert(number);

        let (chain, previous) = self.extend_chain(queue, &after).unzip();
        let chain = chain.unwrap_or(number);
        let mut clock =
            vec![Prefix { queue, chain: if waits_for_queue { WHOLE_QUEUE } else { chain }, last: number }];
        clock.extend(after.iter().filter_map(|it| self.pending.get(it)).flat_map(|it| &it.command.clock));
        if submission.waits_for_all {
            clock.extend(self.queues.keys().map(|&queue| Prefix { queue, chain: WHOLE_QUEUE, last: number }));
        }
        let (clock, seen_ended_before) = (self.shortest(clock), u64::MAX.into());
        let local_accessors = OnceLock::new();
        let command = Arc::new(Command {
            number,
            kind,
            queue,
            stack,
            local_accessors,
            chain,
            clock,
            seen_ended_before,
        });
        self.pending.insert(number, Pending { command, previous, is_last_of_chain: true });
        number
    }

    /// The chain that a new command continues, and the command that was its last.
    fn extend_chain(&mut self, queue: u64, after: &[u64]) -> Option<(u64, u64)> {
        after.iter().find_map(|number| {
            let last =
                self.pending.get_mut(number).filter(|it| it.is_last_of_chain && it.command.queue == queue)?;
            last.is_last_of_chain = false;
            Some((last.command.chain, *number))
        })
    }

    /// Drops the prefixes that another includes, or that the host has seen end.
    fn shortest(&self, mut clock: Vec<Prefix>) -> SmallVec<[Prefix; 2]> {
        clock.sort_unstable_by_key(|it| (it.queue, it.chain, std::cmp::Reverse(it.last)));
        clock.dedup_by(|it, kept| {
            it.queue == kept.queue
                && (it.chain == kept.chain || kept.chain == WHOLE_QUEUE && it.last <= kept.last)
        });
        let is_pending = |it: &Prefix| {
            let Some(queue) = self.queues.get(&it.queue) else { return false };
            let first = if it.chain == WHOLE_QUEUE { 0 } else { it.last };
            queue.pending.range(first..=it.last).next().is_some()
        };
        clock.into_iter().filter(is_pending).collect()
    }

    /// The host has seen this command end, and so all that it follows.
    pub fn note_ended(&mut self, number: u64) {
        let Some(command) = self.get(number) else { return };
        for &Prefix { queue, chain, last } in &command.clock {
            if chain == WHOLE_QUEUE {
                while let Some(&first) =
                    self.queues.get(&queue).and_then(|it| it.pending.range(..=last).next())
                {
                    self.retire(first);
                }
            } else {
                let mut next = Some(last);
                while let Some(number) = next {
                    next = self.retire(number);
                }
            }
        }
    }

    /// Returns the command before this one in its chain.
    fn retire(&mut self, number: u64) -> Option<u64> {
        let Pending { command, previous, .. } = self.pending.remove(&number)?;
        command.seen_ended_before.store(self.next_number(), Relaxed);
        let pending = &mut self.queues.get_mut(&command.queue)?.pending;
        pending.remove(&number);
        if pending.is_empty() {
            self.queues.remove(&command.queue);
        }
        previous
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_command_follows_another_exactly_when_a_path_leads_there() {
        for seed in 0..2000 {
            let (mut random, mut commands) = (fastrand::Rng::with_seed(seed), Commands::default());
            // For each command: itself, whether it blocks its queue, and a bit for each command at or before it.
            let mut all: Vec<(Arc<Command>, bool, u64)> = Vec::new();
            let mut seen_by_host = 0;
            for index in 0..60 {
                let after =
                    Vec::from_iter((0..random.usize(..3).min(index)).map(|_| random.u64(1..=index as u64)));
                let queue = random.u64(..4);
                let submission = Submission {
                    queue,
                    after: &after,
                    waits_for_queue: queue == 0 || random.u8(..8) == 0,
                    waits_for_all: random.u8(..40) == 0,
                    blocks_queue: random.u8(..8) == 0,
                    ..Submission::default()
                };
                let is_direct = |(earlier, blocks, _): &&(Arc<Command>, bool, u64)| {
                    submission.waits_for_all
                        || after.contains(&earlier.number)
                        || earlier.queue == queue && (*blocks || submission.waits_for_queue)
                };
                let before =
                    all.iter().filter(is_direct).fold(seen_by_host | 1 << index, |bits, it| bits | it.2);
                let number = commands.submit(submission, Stack::default());
                all.push((commands.get(number).unwrap(), submission.blocks_queue, before));
                if random.u8(..8) == 0 {
                    let (ended, _, before) = &all[random.usize(..all.len())];
                    commands.note_ended(ended.number);
                    seen_by_host |= before;
                }
            }
            for (later, _, before) in &all {
                for (index, (earlier, ..)) in all.iter().enumerate() {
                    assert_eq!(later.follows(earlier), before >> index & 1 != 0, "seed {seed}");
                }
            }
        }
    }

    #[test]
    fn clocks_stay_short_and_a_wait_forgets_everything() {
        let mut commands = Commands::default();
        let mut submit = |submission| commands.submit(submission, Stack::default());
        (0..10_000).for_each(|_| _ = submit(Submission::default()));
        let barrier = submit(Submission { waits_for_queue: true, ..Submission::default() });
        assert_eq!(commands.get(barrier).unwrap().clock.len(), 1);
        commands.note_ended(barrier);
        assert!(commands.pending.is_empty() && commands.queues.is_empty());
    }
}
