//! The ordered queue of a batch's pending commands, and the one way to send them.
//!
//! Sent singly, they are exactly the calls that would have been made without batching, less the records that nobody
//! needs any more. A graph stands in for some of them where [`layout`] allows it.

use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::graphs::{Graphs, Part};
use super::layout::{self, Carrier, Earlier, Streams};
use super::policy::Batching;
use super::sequence::{Action, MAX_STREAMS, Sequence};
use crate::core::order::clock::{Clock, Position};
use crate::core::order::hardware::ORDINARY;
use crate::core::order::native::Native;
use crate::core::order::progress::Destination;
use crate::core::order::slot::SharedSlot;
use crate::error::Result;
use crate::hip::{EventKind, mix};
use crate::log::{self, Level};

/// One of the sequence's streams, as it was before its first step.
struct Member<S: Destination> {
    stream: Arc<S>,
    start: Position,
    clock: Clock,
    /// The point there, if that had no record yet.
    point: Option<SharedSlot<S>>,
}

/// It has all steps of its [`Sequence`], or none.
pub struct Queue<S: Destination> {
    members: SmallVec<[Member<S>; 1]>,
    /// Those past the sequence's own only keep their memory.
    launches: Vec<<S::Gpu as Native>::PendingLaunch>,
    /// For each step, the point after it, if that may need a record.
    points: Vec<Option<SharedSlot<S>>>,
    /// So many of the last steps are fills and copies, each on the stream of the step before it.
    transfers: usize,
    /// So many steps have been given to the driver. A send that failed goes on from here.
    issued: usize,
    /// So many of those have their records too.
    finished: usize,
    /// The streams that have yet to wait for their part of a graph which was launched elsewhere.
    exiting: Streams,
    pub graphs: Graphs<S>,
    /// The events that they wait for.
    exits: [OnceLock<<S::Gpu as Native>::Event>; MAX_STREAMS],
    /// With whether it may share a hardware queue, which makes it useless.
    spare_stream: Option<(<S::Gpu as Native>::Stream, bool)>,
}

/// Whether anybody has the point but its stream and this queue.
fn is_referenced<S: Destination>(point: &Option<SharedSlot<S>>) -> bool {
    point.as_ref().is_some_and(|slot| SharedSlot::count(slot) > 2)
}

impl<S: Destination> Queue<S> {
    pub fn new() -> Self {
        let (members, launches, points, exits) = Default::default();
        let graphs = Graphs::new();
        Self {
            members,
            launches,
            points,
            transfers: 0,
            issued: 0,
            finished: 0,
            exiting: 0,
            graphs,
            exits,
            spare_stream: None,
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.points.is_empty()
    }

    /// Takes the step that the sequence is about to be given. Its stream was at `start` before it, and
    /// `deferred` is the point there if that needs a record.
    #[inline(always)]
    pub fn push(
        &mut self,
        sequence: &Sequence,
        number: usize,
        stream: &Arc<S>,
        start: Position,
        clock: &Clock,
        deferred: Option<&SharedSlot<S>>,
    ) {
        if number == self.members.len() {
            self.members.push(Member {
                stream: stream.clone(),
                start,
                clock: *clock,
                point: deferred.cloned(),
            });
            stream.set_batched(true);
        } else if let Some(slot) = deferred {
            self.keep_point(sequence.last_step(number), slot);
        }
        stream.set_deferred_record(false);
        // Most programs let go of an event when they have the next. Its stream can then use the slot again.
        if let Some(index) = self.points.len().checked_sub(2)
            && self.points[index].is_some()
            && sequence.steps[index].awaited_by == 0
            && !is_referenced(&self.points[index])
        {
            self.points[index] = None;
        }
        self.points.push(None);
    }

    pub fn keep_wait(&mut self, awaited: usize, point: &SharedSlot<S>) {
        self.transfers = 0;
        self.keep_point(awaited, point);
    }

    #[inline(always)]
    pub fn keep_launch(&mut self, sequence: &Sequence, stream: &S, launch: <S::Gpu as Native>::Launch<'_>) {
        let continues =
            || sequence.steps.last().is_some_and(|last| last.stream == sequence.number(stream.id));
        self.transfers = if S::Gpu::is_transfer(launch) && continues() { self.transfers + 1 } else { 0 };
        S::Gpu::keep(launch, &mut self.launches, sequence.launches);
    }

    /// Takes on the record of the point after a step.
    pub fn keep_point(&mut self, step: usize, slot: &SharedSlot<S>) {
        self.points[step].get_or_insert_with(|| slot.clone());
    }

    /// Whether the point after a step needs a record in its place. One that only short fills and copies follow may be
    /// recorded after those, since they wait for nothing.
    fn is_inner_point(&self, step: usize) -> bool {
        step + 1 + self.transfers < self.points.len() && is_referenced(&self.points[step])
    }

    pub fn has_inner_point(&self) -> bool {
        (0..self.points.len()).rev().any(|step| self.is_inner_point(step))
    }

    /// Gives the driver every step, in order. What it refuses stays in the queue, with all that comes after it.
    pub fn send(&mut self, batching: &Batching<S>, sequence: &Sequence, as_graphs: bool) -> Result {
        for Member { stream, point, .. } in &self.members {
            point.iter().filter(|_| is_referenced(point)).try_for_each(|slot| slot.record(stream))?;
        }
        let (earlier, mut singles) = (as_graphs.then(|| self.earlier()), 0);
        // A chain that is too short, or has no graph, is not looked at again from its second launch.
        let mut next_chain = 0;
        while self.finished < self.points.len() {
            let index = self.finished;
            if let Some(earlier) = earlier.as_ref().filter(|_| index == self.issued && index >= next_chain)
                && (index > 0 || self.replay_whole(batching, sequence, earlier).is_none())
            {
                next_chain = self.replay_chain(batching, sequence, earlier);
            }
            if index == self.issued {
                self.issue(batching, sequence)?;
                singles += usize::from(matches!(sequence.steps[index].action, Action::Launch(_)));
            }
            // Most steps in a graph need nothing after them.
            let needs_nothing =
                |index: &usize| self.points[*index].is_none() && sequence.steps[*index].next.is_some();
            self.finished += (index..self.issued - 1).take_while(needs_nothing).count();
            self.finish(sequence)?;
        }
        if singles > 0 {
            let id = self.members[0].stream.id;
            log::write(Level::Debug, format_args!("stream {id} sent {singles} pending launches singly"));
        }
        self.members.clear();
        self.points.clear();
        (self.issued, self.finished) = (0, 0);
        Ok(())
    }

    fn issue(&mut self, batching: &Batching<S>, sequence: &Sequence) -> Result {
        let step = &sequence.steps[self.issued];
        let native = self.members[step.stream].stream.native();
        match step.action {
            Action::Launch(_) => S::Gpu::launch_pending(native, &self.launches[step.launch]),
            Action::Wait(awaited) => {
                let slot = self.points[awaited].as_ref().expect("an awaited step keeps its point");
                S::Gpu::wait_for(native, slot.event(batching.gpu)?)
            }
        }
        .map(|()| self.issued += 1)
    }

    /// Does what has to follow a step that the driver has.
    fn finish(&mut self, sequence: &Sequence) -> Result {
        let (step, point) = (&sequence.steps[self.finished], &self.points[self.finished]);
        let (stream, is_last) = (&*self.members[step.stream].stream, step.next.is_none());
        if is_last && self.exiting & 1 << step.stream != 0 {
            S::Gpu::wait_for(stream.native(), self.exits[step.stream].wait())?;
            self.exiting &= !(1 << step.stream);
        }
        if let Some(slot) = point
            && (is_referenced(point) || usize::from(step.awaited_by) >= self.issued)
        {
            slot.record(stream)?;
        }
        if is_last {
            stream.set_batched(false);
        }
        self.finished += 1;
        Ok(())
    }

    fn earlier(&self) -> Earlier {
        let followed_by = |later: &Member<S>| -> Streams {
            let is_followed =
                |member: &Member<S>| member.start == later.start || later.clock.covers(member.start);
            self.members.iter().rev().fold(0, |set, member| set << 1 | Streams::from(is_followed(member)))
        };
        let mut earlier = Earlier::default();
        for (member, precedes) in self.members.iter().zip(&mut earlier.precedes) {
            *precedes = followed_by(member);
            if member.stream.has_reached(member.start.sequence) {
                earlier.done |= *precedes;
            }
        }
        Earlier { precedes: earlier.precedes.map(|streams| streams | earlier.done), ..earlier }
    }

    /// Sends the chain that begins with the next step as a graph, if it can. Returns the index after that chain.
    fn replay_chain(&mut self, batching: &Batching<S>, sequence: &Sequence, earlier: &Earlier) -> usize {
        let (steps, first) = (&sequence.steps, self.issued);
        if let Action::Wait(_) = steps[first].action {
            return first + 1;
        }
        let last = layout::chain(sequence, earlier, first, |index| self.is_inner_point(index));
        let (launches, stream) = (
            &self.launches[steps[first].launch..=steps[last].launch],
            &self.members[steps[first].stream].stream,
        );
        if launches.len() >= batching.policy.shortest {
            let key = steps[first..=last].iter().fold(stream.id, |hash, step| match step.action {
                Action::Launch(key) => mix(hash, key),
                Action::Wait(_) => hash,
            });
            let (carrier, end) = (stream.native(), (stream, steps[last].submitted));
            let part = Part { key, shape: &[], launches, slots: &[], fixed_events: &[], carrier, end };
            if self.graphs.replay(batching, &part, || layout::chain_nodes(launches.len())).is_some() {
                self.issued = last + 1;
            }
        }
        last + 1
    }

    /// Sends all steps as one graph, if they need more than a plain chain and can have it.
    fn replay_whole(&mut self, batching: &Batching<S>, sequence: &Sequence, earlier: &Earlier) -> Option<()> {
        let (steps, members, policy) = (&sequence.steps, &self.members, batching.policy);
        let needs_more = members.len() > 1 || self.has_inner_point();
        let carrier = (policy.has_branches && needs_more && sequence.launches >= policy.shortest)
            .then(|| layout::whole(sequence, earlier))??;
        // The driver may run a branch on the hardware queue of any other stream, ahead of what that has pending.
        let could_be_held_up = |other: &S| {
            other.has_pending() && !other.has_reached_latest() && sequence.number(other.id) == members.len()
        };
        if sequence.has_branches && !batching.registry.those(could_be_held_up).is_empty() {
            return None;
        }
        let inner = Vec::from_iter(
            (0..steps.len())
                .filter(|index| steps[*index].next.is_some() && is_referenced(&self.points[*index])),
        );
        let slots = Vec::from_iter(inner.iter().filter_map(|index| self.points[*index].as_ref()));
        let guests = || (0..members.len()).filter(|stream| carrier != Carrier::Member(*stream));
        for guest in guests().filter(|guest| self.exits[*guest].get().is_none()) {
            self.exits[guest].set(batching.gpu.create_event(EventKind::Plain).ok()?).ok()?;
        }
        let fixed_events =
            SmallVec::<[_; MAX_STREAMS]>::from_iter(guests().map(|guest| self.exits[guest].wait()));
        let recorded = || inner.iter().copied().chain(guests().map(|guest| sequence.last_step(guest)));
        let (mut key, mut shape) = (members.iter().map(|member| member.stream.id).fold(0, mix), Vec::new());
        for step in steps {
            let (launch, awaited) = match step.action {
                Action::Launch(key) => (key, 0),
                Action::Wait(awaited) => (0, awaited + 1),
            };
            key = mix(key, launch);
            shape.push((awaited * MAX_STREAMS + step.stream) as u64);
        }
        shape.extend(recorded().map(|index| !(index as u64)));
        let (native, last) = match carrier {
            Carrier::Member(stream) => (members[stream].stream.native(), stream),
            Carrier::Spare => {
                if self.spare_stream.is_none() {
                    self.spare_stream = Some(batching.hardware.create_stream(ORDINARY).ok()?);
                }
                let is_free =
                    |(spare, is_shared): &&(_, bool)| !is_shared && S::Gpu::is_idle(spare).unwrap_or(false);
                (&self.spare_stream.as_ref().filter(is_free)?.0, 0)
            }
        };
        let part = Part {
            key: shape.iter().copied().fold(key, mix),
            shape: &shape,
            launches: &self.launches[..sequence.launches],
            slots: &slots,
            fixed_events: &fixed_events,
            carrier: native,
            end: (&members[last].stream, steps[sequence.last_step(last)].submitted),
        };
        self.graphs.replay(batching, &part, || layout::whole_nodes(sequence, recorded()))?;
        slots.iter().for_each(|slot| slot.note_recorded());
        (self.issued, self.exiting) = (steps.len(), guests().fold(0, |set, guest| set | 1 << guest));
        Some(())
    }
}
