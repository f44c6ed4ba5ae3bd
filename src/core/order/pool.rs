//! A GPU's streams: those that queues use, and those that wait to be used again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Mutex, Native, Point, Points, Stream};
use crate::error::Result;
use crate::hip::{EventKind, StreamKind};

/// Idle streams beyond this many are destroyed.
const SPARE_STREAMS: usize = 16;
/// How many busy streams a queue asks about before it makes a new one.
const PROBES: usize = 8;

pub struct StreamPool<N: Native> {
    gpu: N,
    exposed: AtomicBool,
    state: Mutex<N, State<N>>,
}

/// A stream to destroy, once its last point is done.
type Leaving<N> = (Option<Point<N>>, Arc<Stream<N>>);

struct State<N: Native> {
    all: Vec<Arc<Stream<N>>>,
    /// Those that no queue has, the longest unused first. They may still be busy.
    spare: Vec<Arc<Stream<N>>>,
    leaving: Vec<Leaving<N>>,
    /// Streams may share hardware queues, where a record that was put off could land behind another's work.
    crowded: bool,
}

impl<N: Native> StreamPool<N> {
    pub fn new(gpu: N) -> Self {
        let state = State { all: Vec::new(), spare: Vec::new(), leaving: Vec::new(), crowded: false };
        Self { gpu, exposed: AtomicBool::new(false), state: Mutex::<N, _>::new(state) }
    }

    /// An idle stream, or a new one.
    pub fn acquire(&self, kind: StreamKind) -> Result<Arc<Stream<N>>> {
        let mut state = self.state.lock();
        let mut reusable =
            state.spare.iter().rposition(|stream| stream.kind == kind && stream.is_known_idle());
        if reusable.is_none() {
            let candidates = state.spare.iter().enumerate();
            for (index, stream) in candidates.filter(|(_, stream)| stream.kind == kind).take(PROBES) {
                if stream.end(EventKind::Plain)?.is_done()? {
                    reusable = Some(index);
                    break;
                }
            }
        }
        if let Some(index) = reusable {
            return Ok(state.spare.remove(index));
        }
        let mut by_priority = [0; 3];
        for priority in state.all.iter().map(|stream| stream.kind.priority).chain([kind.priority]) {
            by_priority[priority as usize] += 1;
        }
        // Streams that join the default stream are held up by one another through it.
        if kind.joins_default || self.gpu.streams_share_hardware(by_priority) {
            state.crowd()?;
        }
        let stream = Stream::new(self.gpu, self.gpu.create_stream(kind)?, kind, state.crowded);
        state.all.push(stream.clone());
        Ok(stream)
    }

    /// Takes in one of the application's streams.
    pub fn import(&self, native: N::Stream, kind: StreamKind) -> Result<Arc<Stream<N>>> {
        let stream = Stream::new(self.gpu, native, kind, true);
        self.export(&stream)?;
        self.state.lock().all.push(stream.clone());
        Ok(stream)
    }

    /// Readies a stream for other code to submit to.
    pub fn export(&self, stream: &Stream<N>) -> Result {
        if stream.is_foreign() {
            return Ok(());
        }
        self.expose()?;
        stream.make_foreign()
    }

    /// Notes that native code uses this GPU too, on streams that we cannot see.
    pub fn expose(&self) -> Result {
        self.exposed.store(true, Ordering::Release);
        self.crowd()
    }

    pub fn is_exposed(&self) -> bool {
        self.exposed.load(Ordering::Acquire)
    }

    /// Notes that there are more streams than ours to share the hardware.
    pub fn crowd(&self) -> Result {
        self.state.lock().crowd()
    }

    /// Takes a stream back from its queue, without waiting for it.
    pub fn release(&self, stream: Arc<Stream<N>>) {
        if stream.is_foreign() && N::is_idle(&stream.native).unwrap_or(false) {
            return self.forget(&stream);
        }
        let mut state = self.state.lock();
        // A stream whose handle went out is never used again.
        let unwanted = if stream.is_foreign() {
            Some(stream)
        } else {
            state.spare.push(stream);
            (state.spare.len() > SPARE_STREAMS).then(|| state.spare.remove(0))
        };
        state.leaving.extend(unwanted.map(|stream| (stream.end(EventKind::Plain).ok(), stream)));
        // After a fault there is nothing left to wait for.
        let is_idle = |end: &Option<Point<N>>| end.as_ref().is_none_or(|end| end.is_done().unwrap_or(true));
        let ended: Vec<_> = state.leaving.extract_if(.., |(end, _)| is_idle(end)).collect();
        drop(state);
        ended.iter().for_each(|(_, stream)| self.forget(stream));
    }

    /// Ends our use of an idle stream.
    pub fn forget(&self, stream: &Arc<Stream<N>>) {
        self.state.lock().all.retain(|other| !Arc::ptr_eq(other, stream));
        stream.note_reached(u64::MAX);
        stream.retire();
    }

    pub fn is_known_idle(&self) -> bool {
        self.state.lock().all.iter().all(|stream| stream.is_known_idle())
    }

    /// Adds the points after all work submitted so far, on every stream.
    pub fn add_fences(&self, fences: &mut Points<N>) -> Result {
        for stream in self.state.lock().all.iter().filter(|stream| !stream.is_known_idle()) {
            fences.add(&stream.end(EventKind::Plain)?);
        }
        Ok(())
    }
}

impl<N: Native> State<N> {
    fn crowd(&mut self) -> Result {
        if !self.crowded {
            self.all.iter().try_for_each(|stream| stream.record_at_once())?;
            self.crowded = true;
        }
        Ok(())
    }
}
