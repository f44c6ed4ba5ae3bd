//! A GPU's streams: those that queues use, and those that wait to be used again.
//!
//! Its lock is never held across a driver call, nor while a stream's lock is awaited.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use smallvec::SmallVec;

use super::fence::Epochs;
use super::sharing::Sharing;
use super::{Fences, Mutex, Native, Points, Policy, SharedHardware, Stream};
use crate::error::Result;
use crate::hip::{Priority, StreamCounts, StreamKind};

/// Of the unused streams that share a hardware queue, so many are kept. All that have their own are kept.
const SPARE_SHARING_STREAMS: usize = 16;
/// How many busy streams a queue asks about before it makes a new one.
const PROBES: usize = 8;

pub struct StreamPool<N: Native> {
    pub(super) gpu: N,
    pub(super) batching: Option<Policy>,
    /// How many graphs of batched launches its streams have.
    pub(super) graphs: AtomicUsize,
    /// The streams that may hold launches, and whether there are any.
    holding: Mutex<N, Vec<Weak<Stream<N>>>>,
    has_holding: AtomicBool,
    pub(super) epochs: Epochs<N>,
    pub(super) sharing: Sharing<N>,
    /// How many graphs make the driver use streams of its own.
    pub(super) driver_streams: AtomicUsize,
    /// Native streams that have not been destroyed, by priority. Events keep theirs alive.
    alive: [AtomicUsize; 3],
    created: AtomicUsize,
    /// Native code uses this GPU too. It is set once `state.exposed` has taken effect on every stream.
    exposed: AtomicBool,
    state: Mutex<N, State<N>>,
}

struct State<N: Native> {
    /// By id.
    all: BTreeMap<u64, Arc<Stream<N>>>,
    /// Those of them that native code may submit to.
    foreign: BTreeMap<u64, Arc<Stream<N>>>,
    /// Those that no queue has, the longest unused first. They may still be busy.
    spare: Vec<Arc<Stream<N>>>,
    /// Those that are to be destroyed once they are idle.
    leaving: VecDeque<Arc<Stream<N>>>,
    exposed: bool,
}

impl<N: Native> StreamPool<N> {
    /// A pool lives as long as its GPU, which is for good.
    pub fn new(gpu: N, batching: Option<Policy>) -> &'static Self {
        let (all, foreign, spare, leaving) = Default::default();
        let (driver_streams, alive, created, exposed) = Default::default();
        let state = Mutex::<N, _>::new(State { all, foreign, spare, leaving, exposed: false });
        Box::leak(Box::new(Self {
            gpu,
            batching,
            graphs: AtomicUsize::new(0),
            holding: Mutex::<N, _>::default(),
            has_holding: AtomicBool::new(false),
            epochs: Epochs::new(),
            sharing: Sharing::new(),
            driver_streams,
            alive,
            created,
            exposed,
            state,
        }))
    }

    /// An idle stream or a new one, with a hardware queue to itself if that can be had.
    pub fn acquire(&'static self, kind: StreamKind) -> Result<Arc<Stream<N>>> {
        let stream = match self.take_spare(kind, false)? {
            Some(stream) => stream,
            None => self.take_spare(kind, true)?.map_or_else(|| self.create(kind), Ok)?,
        };
        if stream.shares_hardware {
            self.sharing.add_sharer();
        }
        Ok(stream)
    }

    fn take_spare(&self, kind: StreamKind, shares_hardware: bool) -> Result<Option<Arc<Stream<N>>>> {
        let suits =
            |stream: &Arc<Stream<N>>| stream.kind == kind && stream.shares_hardware == shares_hardware;
        let mut state = self.state.lock();
        if let Some(index) = state.spare.iter().rposition(|stream| suits(stream) && stream.is_known_idle()) {
            return Ok(Some(state.spare.remove(index)));
        }
        let candidates: SmallVec<[_; PROBES]> =
            state.spare.iter().filter(|stream| suits(stream)).take(PROBES).cloned().collect();
        drop(state);
        for candidate in candidates {
            if candidate.poll_idle()? {
                let is_it =
                    |stream: &mut Arc<_>| Arc::ptr_eq(stream, &candidate) && candidate.is_known_idle();
                if let Some(stream) = self.state.lock().spare.extract_if(.., is_it).next() {
                    return Ok(Some(stream));
                }
            }
        }
        Ok(None)
    }

    fn create(&'static self, kind: StreamKind) -> Result<Arc<Stream<N>>> {
        self.count_new(kind);
        let native = self.gpu.create_stream(kind).inspect_err(|_| self.note_destroyed(kind))?;
        // The other streams are counted afterwards, so that those which other threads made meanwhile are among them.
        let mut alive = self.alive.each_ref().map(|count| count.load(Ordering::SeqCst));
        alive[kind.priority as usize] -= 1;
        let others = StreamCounts { alive, created: self.created.load(Ordering::SeqCst) - 1 };
        // Streams that synchronise with the default stream hold one another up through it.
        let is_alone = !kind.syncs_with_default
            && self.driver_streams.load(Ordering::Relaxed) == 0
            && self.gpu.has_free_hardware_queue(others, kind.priority);
        self.add(Stream::new(self, native, kind, !is_alone))
    }

    fn count_new(&self, kind: StreamKind) {
        self.alive[kind.priority as usize].fetch_add(1, Ordering::SeqCst);
        self.created.fetch_add(1, Ordering::SeqCst);
    }

    pub(super) fn note_destroyed(&self, kind: StreamKind) {
        self.alive[kind.priority as usize].fetch_sub(1, Ordering::SeqCst);
    }

    fn add(&self, stream: Arc<Stream<N>>) -> Result<Arc<Stream<N>>> {
        let mut state = self.state.lock();
        state.all.insert(stream.id, stream.clone());
        let exposed = state.exposed;
        drop(state);
        if exposed {
            stream.record_at_once().inspect_err(|_| self.forget(&stream))?;
        }
        Ok(stream)
    }

    /// Takes in one of the application's streams.
    pub fn import(&'static self, native: N::Stream, kind: StreamKind) -> Result<Arc<Stream<N>>> {
        self.count_new(kind);
        let stream = self.add(Stream::new(self, native, kind, false))?;
        self.export(&stream).inspect_err(|_| self.forget(&stream))?;
        Ok(stream)
    }

    /// Readies a stream for other code to submit to.
    pub fn export(&self, stream: &Arc<Stream<N>>) -> Result {
        if stream.is_foreign() {
            return Ok(());
        }
        self.expose()?;
        self.state.lock().foreign.insert(stream.id, stream.clone());
        stream.make_foreign()
    }

    /// Notes that native code uses this GPU too, on streams that we cannot see.
    pub fn expose(&self) -> Result {
        if self.is_exposed() {
            return Ok(());
        }
        let mut state = self.state.lock();
        state.exposed = true;
        let all = Vec::from_iter(state.all.values().cloned());
        drop(state);
        all.iter().try_for_each(|stream| stream.record_at_once())?;
        self.exposed.store(true, Ordering::Release);
        Ok(())
    }

    pub fn is_exposed(&self) -> bool {
        self.exposed.load(Ordering::Acquire)
    }

    pub fn share_hardware_with_driver(&'static self) -> SharedHardware<N> {
        self.driver_streams.fetch_add(1, Ordering::Relaxed);
        self.sharing.add_sharer();
        SharedHardware(self)
    }

    /// Lends an idle stream for the adapter's own needs. Its priority keeps it from sharing a hardware queue with
    /// ordinary work.
    pub fn with_spare<T>(&'static self, task: impl FnOnce(&Arc<Stream<N>>) -> Result<T>) -> Result<T> {
        let stream = self.acquire(StreamKind { priority: Priority::High, syncs_with_default: false })?;
        let outcome = task(&stream);
        self.release(stream);
        outcome
    }

    /// Takes a stream back from its queue, without waiting for it.
    pub fn release(&self, stream: Arc<Stream<N>>) {
        if self.graphs.load(Ordering::Relaxed) > 0 {
            stream.drop_graphs_if_idle();
        }
        // A stream that cannot make its deferred record has to go on counting as one that shares.
        if stream.shares_hardware && stream.end_deferral().is_ok() {
            self.sharing.remove_sharer();
        }
        let is_foreign = stream.is_foreign();
        if is_foreign && (N::is_idle(&stream.native).unwrap_or(false) || stream.count_foreign_work().is_err())
        {
            return self.forget(&stream);
        }
        let mut state = self.state.lock();
        let State { spare, leaving, foreign, .. } = &mut *state;
        if is_foreign {
            // A stream whose handle went out is never used again.
            foreign.remove(&stream.id);
            leaving.push_back(stream);
        } else {
            spare.push(stream);
            if spare.len() > SPARE_SHARING_STREAMS
                && spare.iter().filter(|spare| spare.shares_hardware).count() > SPARE_SHARING_STREAMS
            {
                leaving.extend(spare.extract_if(.., |spare| spare.shares_hardware).take(1));
            }
        }
        if !leaving.is_empty() {
            drop(state);
            self.destroy_idle();
        }
    }

    /// Destroys leaving streams, until it has met two that are busy.
    fn destroy_idle(&self) {
        let mut busy = SmallVec::<[_; 2]>::new();
        while busy.len() < 2 {
            let Some(stream) = self.state.lock().leaving.pop_front() else { break };
            // After a fault there is nothing left to wait for.
            if stream.poll_idle().unwrap_or(true) { self.forget(&stream) } else { busy.push(stream) }
        }
        self.state.lock().leaving.extend(busy);
    }

    /// Ends our use of an idle stream.
    pub fn forget(&self, stream: &Arc<Stream<N>>) {
        let mut state = self.state.lock();
        let State { all, foreign, spare, leaving, .. } = &mut *state;
        let _listed = (all.remove(&stream.id), foreign.remove(&stream.id));
        if !stream.shares_hardware {
            // A hardware queue may now be free. A new stream gets it only if no spare one stands in for that.
            leaving.extend(spare.extract_if(.., |spare| spare.shares_hardware));
        }
        drop(state);
        stream.note_reached(u64::MAX);
        stream.retire();
    }

    fn count_foreign_work(&self) -> Result {
        if !self.is_exposed() {
            return Ok(());
        }
        let foreign = Vec::from_iter(self.state.lock().foreign.values().cloned());
        foreign.iter().try_for_each(Stream::count_foreign_work)
    }

    #[cold]
    pub(super) fn list_holding(&self, stream: &Arc<Stream<N>>) {
        let mut holding = self.holding.lock();
        if holding.len() == holding.capacity() {
            holding.retain(|listed| listed.strong_count() > 0);
        }
        holding.push(Arc::downgrade(stream));
        self.has_holding.store(true, Ordering::Relaxed);
    }

    #[cold]
    fn send_held(&self) {
        self.has_holding.store(false, Ordering::Relaxed);
        let holding = std::mem::take(&mut *self.holding.lock());
        let streams = holding.iter().filter_map(Weak::upgrade);
        streams.filter(|stream| !stream.try_end_holding()).for_each(|stream| self.list_holding(&stream));
    }

    /// Adds a fence after all work submitted so far, on every stream, and sends the launches that are held.
    #[inline]
    pub fn add_fence(&'static self, fences: &mut Fences<N>) -> Result {
        if self.has_holding.load(Ordering::Relaxed) {
            self.send_held();
        }
        self.count_foreign_work().map(|()| fences.add_device(&self.epochs))
    }

    /// Adds the points after all work submitted so far, on every stream.
    pub fn add_ends(&self, ends: &mut Points<N>) -> Result {
        self.count_foreign_work().and_then(|()| self.epochs.add_ends(ends))
    }

    /// Whether all work submitted so far is done. It never waits.
    pub fn poll_idle(&self) -> Result<bool> {
        self.count_foreign_work().and_then(|()| self.epochs.poll_idle())
    }
}
