//! The launches and waits that a batch has seen since it was last drained, and what follows what among them.

use smallvec::SmallVec;

use crate::core::order::clock::Position;

pub const MAX_STREAMS: usize = 8;
/// A sequence with branches is batched whole or not at all, so it may be far longer than a chain.
pub const MAX_STEPS: usize = 2048;

/// For each of the sequence's streams, one more than the index of a launch on it, or 0.
pub type Launches = [u16; MAX_STREAMS];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// With its key.
    Launch(u64),
    /// For the step with this index, which is on another stream.
    Wait(usize),
}

#[derive(Clone, Copy)]
pub struct Step {
    pub action: Action,
    /// Streams are numbered in the order in which they appear.
    pub stream: usize,
    /// The stream's count of submissions, this one included.
    pub submitted: u64,
    /// How many launches come before it.
    pub launch: usize,
    /// The latest launches that it follows or is.
    pub covers: Launches,
    /// The stream's steps on both sides of it.
    pub previous: Option<u16>,
    pub next: Option<u16>,
    /// The last step that waits for it, or 0.
    pub awaited_by: u16,
}

#[derive(Default)]
pub struct Sequence {
    pub steps: Vec<Step>,
    /// The id of each stream, and the index of its last step.
    pub streams: SmallVec<[(u64, usize); MAX_STREAMS]>,
    pub launches: usize,
    last_launch: Option<usize>,
    /// Some launch does not follow the one before it.
    pub has_branches: bool,
}

impl Sequence {
    /// The stream's number, which is the next one if it has not appeared.
    #[inline]
    pub fn number(&self, id: u64) -> usize {
        self.streams.iter().position(|(known, _)| *known == id).unwrap_or(self.streams.len())
    }

    #[inline]
    pub fn has_room_for(&self, id: u64) -> bool {
        (self.streams.len() < MAX_STREAMS || self.number(id) < MAX_STREAMS) && self.steps.len() < MAX_STEPS
    }

    pub fn last_step(&self, stream: usize) -> usize {
        self.streams[stream].1
    }

    /// The index of the step that ends at this position.
    pub fn find(&self, position: Position) -> Option<usize> {
        let mut index = self.streams.get(self.number(position.stream))?.1;
        while self.steps[index].submitted > position.sequence {
            index = self.steps[index].previous?.into();
        }
        (self.steps[index].submitted == position.sequence).then_some(index)
    }

    /// Whether one step follows another, which is a launch.
    pub fn follows(&self, later: usize, launch: usize) -> bool {
        usize::from(self.steps[later].covers[self.steps[launch].stream]) > launch
    }

    /// Adds a step on the stream with this number, which is then at `position`.
    #[inline(always)]
    pub fn push(&mut self, stream: usize, position: Position, action: Action) {
        let index = self.steps.len();
        let previous = self.streams.get_mut(stream).map(|(_, last)| std::mem::replace(last, index));
        let mut covers = Launches::default();
        match previous {
            Some(previous) => {
                self.steps[previous].next = Some(index as u16);
                covers = self.steps[previous].covers;
            }
            None => self.streams.push((position.stream, index)),
        }
        match action {
            Action::Launch(_) => covers[stream] = index as u16 + 1,
            Action::Wait(awaited) => {
                let awaited = &mut self.steps[awaited];
                awaited.awaited_by = index as u16;
                covers = std::array::from_fn(|stream| covers[stream].max(awaited.covers[stream]));
            }
        }
        let (submitted, launch, previous) =
            (position.sequence, self.launches, previous.map(|previous| previous as u16));
        self.steps.push(Step {
            action,
            stream,
            submitted,
            launch,
            covers,
            previous,
            next: None,
            awaited_by: 0,
        });
        if let Action::Launch(_) = action {
            let last = self.last_launch.replace(index);
            self.has_branches |=
                last != previous.map(usize::from) && last.is_some_and(|last| !self.follows(index, last));
            self.launches += 1;
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.steps.clear();
        self.streams.clear();
        (self.launches, self.last_launch, self.has_branches) = (0, None, false);
    }
}
