//! A device's bounce buffers: pinned memory that small copies to and from pageable memory go through.

use std::collections::{BTreeSet, VecDeque};
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::Fences;
use super::operation::SHORT_COPY;
use crate::hip::{Allocation, Gpu, MemoryKind, Span};

const COUNT: usize = 256;

#[derive(Default)]
pub struct BounceBuffers {
    memory: OnceLock<Allocation>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// So many have ever been used.
    used: usize,
    free: BTreeSet<usize>,
    /// Those that work may still use, the oldest first.
    busy: VecDeque<(usize, Fences)>,
}

/// It goes back when it is dropped, for use after its fences.
pub struct BounceBuffer<'a> {
    owner: &'a BounceBuffers,
    index: usize,
    pub span: Span,
    pub fences: Fences,
}

impl BounceBuffers {
    /// The first that is free, so that a step which repeats uses the same ones each time. It never waits.
    pub fn take(&self, gpu: &'static Gpu) -> Option<BounceBuffer<'_>> {
        if self.memory.get().is_none() {
            // The loser of a race would wait for the GPU to free its own.
            let _state = self.state.lock();
            if self.memory.get().is_none() {
                self.memory.set(Allocation::new(gpu, MemoryKind::Pinned, COUNT * SHORT_COPY).ok()?).ok()?;
            }
        }
        let index = self.first_free().or_else(|| {
            let (_, oldest) = self.state.lock().busy.front().cloned()?;
            oldest.poll().ok().and_then(|_| self.first_free())
        })?;
        let span = self.memory.get()?.span().part(index * SHORT_COPY, SHORT_COPY).ok()?;
        Some(BounceBuffer { owner: self, index, span, fences: Fences::default() })
    }

    fn first_free(&self) -> Option<usize> {
        let State { used, free, busy } = &mut *self.state.lock();
        while busy.front().is_some_and(|(_, fences)| fences.is_known_done_for(None)) {
            free.extend(busy.pop_front().map(|(index, _)| index));
        }
        free.pop_first().or_else(|| (*used < COUNT).then(|| std::mem::replace(used, *used + 1)))
    }
}

impl Drop for BounceBuffer<'_> {
    fn drop(&mut self) {
        self.owner.state.lock().busy.push_back((self.index, std::mem::take(&mut self.fences)));
    }
}
