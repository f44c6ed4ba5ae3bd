//! The commands that the host has seen end since the last submission.
//!
//! libsycl asks for the status of a dependency on another queue just before it submits a command, to decide whether
//! to flush that queue. The program never hears the answer, so it must not order later commands. Such a query is known
//! by what follows it: the same call into libsycl submits a command that depends on the one asked about.

use std::collections::btree_map::{BTreeMap, Entry};
use std::thread::{self, ThreadId};

use crate::stack::Stack;

#[derive(Default)]
pub struct Ended {
    /// By command, who saw it end. `None` once it has been seen twice, since libsycl asks only once.
    seen_by: BTreeMap<u64, Option<(ThreadId, Stack)>>,
}

impl Ended {
    /// This thread has seen a command end, in the call that `stack` shows.
    pub fn note(&mut self, command: u64, stack: Stack) {
        match self.seen_by.entry(command) {
            Entry::Vacant(first) => _ = first.insert(Some((thread::current().id(), stack))),
            Entry::Occupied(mut again) => _ = again.insert(None),
        }
    }

    /// Those of `commands` that only this thread has seen end, each with the call in which it did.
    pub fn seen_here(&self, commands: &[u64]) -> Vec<(u64, Stack)> {
        let seen_here = |command: &u64| {
            let (thread, stack) = self.seen_by.get(command)?.as_ref()?;
            (*thread == thread::current().id()).then(|| (*command, stack.clone()))
        };
        commands.iter().filter_map(seen_here).collect()
    }

    /// Takes out all commands, and returns those that the program may know of.
    pub fn take(&mut self, seen_by_libsycl: &[u64]) -> impl Iterator<Item = u64> {
        let all = std::mem::take(&mut self.seen_by).into_iter();
        all.filter(|(command, by)| by.is_none() || !seen_by_libsycl.contains(command))
            .map(|(command, _)| command)
    }
}
