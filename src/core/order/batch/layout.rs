//! Decides which parts of a sequence can be sent as graphs.
//!
//! A graph starts after all earlier work of the stream that it is launched on, and all later work there follows the
//! whole graph. So a part qualifies only if those orders were asked for anyway. Nothing then waits for later work, and
//! no independent work is put in one chain.

use smallvec::SmallVec;

use super::sequence::{Action, Launches, MAX_STREAMS, Sequence};
use crate::core::order::native::GraphNode;

/// A set of a sequence's streams, with a bit for each.
pub type Streams = u8;

/// What is known of the work that the streams were given before the sequence.
#[derive(Default)]
pub struct Earlier {
    /// The streams whose earlier work is done.
    pub done: Streams,
    /// For each stream, those whose earlier work is done or precedes its first step. It is among them itself.
    pub precedes: [Streams; MAX_STREAMS],
}

/// The stream that a graph is launched on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Carrier {
    Member(usize),
    /// An idle one that the program has no work on.
    Spare,
}

/// The carrier for one graph of the whole sequence, which has branches and nodes that record events.
pub fn whole(sequence: &Sequence, earlier: &Earlier) -> Option<Carrier> {
    let count = sequence.streams.len();
    let all = Streams::MAX >> (MAX_STREAMS - count);
    let covers = |stream: usize| sequence.steps[sequence.last_step(stream)].covers;
    let is_last = |stream: &usize| (0..count).all(|other| covers(*stream)[other] == covers(other)[other]);
    if earlier.done == all {
        return Some((0..count).find(is_last).map_or(Carrier::Spare, Carrier::Member));
    }
    let has_one_root = sequence.steps.iter().all(|step| step.covers[0] > 0);
    (has_one_root && earlier.precedes[0] == all && is_last(&0)).then_some(Carrier::Member(0))
}

/// The nodes of that graph: its launches in their order, and then a record after each of the `recorded` steps.
pub fn whole_nodes(sequence: &Sequence, recorded: impl Iterator<Item = usize>) -> Vec<GraphNode> {
    let steps = &sequence.steps;
    let nodes_of = |covered: Launches| -> SmallVec<[usize; 2]> {
        let launches = || covered.into_iter().filter_map(|end| usize::from(end).checked_sub(1));
        let is_implied =
            |launch: usize| launches().any(|other| other != launch && sequence.follows(other, launch));
        launches().filter(|launch| !is_implied(*launch)).map(|launch| steps[launch].launch).collect()
    };
    let launches = steps.iter().filter(|step| matches!(step.action, Action::Launch(_))).map(|step| {
        let covered =
            step.previous.map_or_else(Launches::default, |previous| steps[usize::from(previous)].covers);
        GraphNode { is_record: false, after: nodes_of(covered) }
    });
    launches
        .chain(recorded.map(|index| GraphNode { is_record: true, after: nodes_of(steps[index].covers) }))
        .collect()
}

/// The last step of the longest plain chain that begins with the launch at `first`, and that can be launched on its
/// stream once all steps before it have been sent. `is_referenced` tells whether a step's point needs a record.
pub fn chain(
    sequence: &Sequence,
    earlier: &Earlier,
    first: usize,
    is_referenced: impl Fn(usize) -> bool,
) -> usize {
    let (steps, carrier) = (&sequence.steps, sequence.steps[first].stream);
    if sequence.streams.len() == 1 {
        return (first..steps.len() - 1).find(|index| is_referenced(*index)).unwrap_or(steps.len() - 1);
    }
    let (mut end, mut last_launch, mut awaited_by) = (first, first, 0);
    // The last step in the chain of each stream but the carrier.
    let mut guests = [None::<usize>; MAX_STREAMS];
    for (index, step) in steps.iter().enumerate().skip(first + 1) {
        // A chain has no place for a record, whether the program or a step outside it needs that.
        awaited_by = awaited_by.max(usize::from(steps[index - 1].awaited_by));
        let enters = step.stream != carrier && guests[step.stream].replace(index).is_none();
        let brings_other_work = enters
            && match step.previous.map(usize::from) {
                None => earlier.precedes[carrier] & 1 << step.stream == 0,
                Some(previous) => {
                    matches!(steps[previous].action, Action::Wait(_)) || !sequence.follows(first, previous)
                }
            };
        let continues = match step.action {
            Action::Launch(_) => sequence.follows(index, std::mem::replace(&mut last_launch, index)),
            Action::Wait(awaited) => awaited >= first,
        };
        if is_referenced(index - 1) || brings_other_work || !continues {
            break;
        }
        // A guest's later work has to follow its part of the chain, so it must be about to wait for the carrier.
        let waits_for_end = |last: usize| {
            steps[last].next.is_some_and(|next| {
                matches!(steps[usize::from(next)].action, Action::Wait(awaited) if awaited >= index && steps[awaited].stream == carrier)
            })
        };
        if step.stream == carrier
            && last_launch == index
            && awaited_by <= index
            && guests.into_iter().flatten().all(waits_for_end)
        {
            end = index;
        }
    }
    end
}

pub fn chain_nodes(launches: usize) -> Vec<GraphNode> {
    (0..launches)
        .map(|index| GraphNode { is_record: false, after: index.checked_sub(1).into_iter().collect() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::order::clock::Position;

    /// A letter is a launch on that stream. A letter and a number is a wait there for the step with that index.
    fn sequence(steps: &str) -> Sequence {
        let mut sequence = Sequence::default();
        for (submitted, step) in (1..).zip(steps.split(' ')) {
            let action = step[1..].parse().map_or(Action::Launch(0), Action::Wait);
            let stream = step.as_bytes()[0].into();
            sequence.push(sequence.number(stream), Position { stream, sequence: submitted }, action);
        }
        sequence
    }

    const IDLE: Earlier = Earlier { done: 0b11, precedes: [0b11; MAX_STREAMS] };
    const BUSY: Earlier = Earlier { done: 0, precedes: [1, 2, 4, 8, 16, 32, 64, 128] };

    #[test]
    fn a_chain_ends_at_a_point_that_needs_its_record() {
        let steps = sequence("a a a a a");
        assert_eq!([0, 3].map(|first| chain(&steps, &BUSY, first, |index| index == 2)), [2, 4]);
    }

    #[test]
    fn a_chain_through_two_streams_ends_where_the_other_waits_for_it() {
        let steps = sequence("a b0 b a2 a b4 b a6 a");
        assert_eq!([IDLE, BUSY].map(|earlier| chain(&steps, &earlier, 0, |_| false)), [4, 0]);
    }

    #[test]
    fn independent_launches_are_branches_and_never_one_chain() {
        let steps = sequence("a a b b b1 b");
        assert_eq!(chain(&steps, &IDLE, 0, |_| false), 1);
        assert_eq!([IDLE, BUSY].map(|earlier| whole(&steps, &earlier)), [Some(Carrier::Member(1)), None]);
        let after = whole_nodes(&steps, [1].into_iter()).into_iter().map(|node| node.after.to_vec());
        assert_eq!(Vec::from_iter(after), [vec![], vec![0], vec![], vec![2], vec![1, 3], vec![1]]);
    }

    #[test]
    fn branches_that_never_join_are_launched_on_a_spare_stream() {
        assert_eq!(whole(&sequence("a b0 a b"), &IDLE), Some(Carrier::Spare));
    }
}
