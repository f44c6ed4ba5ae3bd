//! A GPU's streams: those that queues use, and those that wait to be used again.
//!
//! Its lock is never held across a driver call, nor while a stream's lock is awaited.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use smallvec::SmallVec;

use super::batch::{Graph, Policy};
use super::fence::Fences;
use super::hardware::DriverStreams;
use super::native::{Mutex, Native};
use super::stream::{Common, Points, Stream};
use crate::error::Result;
use crate::hip::{EventKind, Priority, StreamKind};

/// Of the unused streams that share a hardware queue, so many are kept. All that have their own are kept.
const SPARE_SHARING_STREAMS: usize = 16;
/// How many busy streams a queue asks about before it makes a new one.
const PROBES: usize = 8;

pub struct StreamPool<N: Native> {
    gpu: N,
    common: &'static Common<N>,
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
        let state = Mutex::<N, _>::new(State { all, foreign, spare, leaving, exposed: false });
        Box::leak(Box::new(Self {
            gpu,
            common: Common::new(gpu, batching),
            exposed: AtomicBool::new(false),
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
            self.common.hardware.add_sharer();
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
        let (native, shares_hardware) = self.common.hardware.create_stream(kind)?;
        self.add(Stream::new(self.gpu, self.common, native, kind, shares_hardware))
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
        self.common.hardware.note_created(kind);
        let stream = self.add(Stream::new(self.gpu, self.common, native, kind, false))?;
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

    /// Counts the streams that the driver makes for a graph which is about to be instantiated.
    pub fn count_graph(&self, has_branches: bool) -> DriverStreams<N> {
        self.common.hardware.count_graph(has_branches)
    }

    /// Takes every batch's graphs, each with the work that may still use it. They are built again when they are needed.
    pub fn take_graphs(&self) -> Vec<(Fences<N>, Graph<Stream<N>>)> {
        let Some(joint) =
            self.common.joint.as_ref().filter(|joint| joint.batching.graphs.load(Ordering::Relaxed) > 0)
        else {
            return Vec::new();
        };
        let streams = Vec::from_iter(self.state.lock().all.values().cloned());
        let batches = streams.iter().filter_map(|stream| stream.state.lock().own_batch());
        let graphs = batches.chain([joint.batch.clone()]).flat_map(|batch| batch.lock().take_graphs());
        graphs.map(|graph| (Fences::on_stream(graph.replayed.clone()), graph)).collect()
    }

    /// Whether a batch has commands that the driver has not taken.
    pub fn has_batched_work(&self) -> bool {
        !self.common.registry.those(|stream| stream.is_batched()).is_empty()
    }

    /// Forgets what a stream's last queue repeated, if the stream is at rest.
    fn reset_batches(&self, stream: &Stream<N>) {
        let Some(joint) = &self.common.joint else { return };
        let Some(mut state) = stream.state.try_lock() else { return };
        let has_left = state.pending.joint().is_some()
            && self.gpu.enter().and_then(|_entered| state.pending.leave_joint(stream)).is_ok();
        let own = state.own_batch();
        drop(state);
        own.iter()
            .chain((has_left && joint.is_unused()).then_some(&joint.batch))
            .for_each(|batch| batch.reset_if_idle());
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
        self.reset_batches(&stream);
        // A stream that cannot be drained has to go on counting as one that shares.
        if stream.shares_hardware && stream.flush().is_ok() {
            self.common.hardware.remove_sharer();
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

    /// Adds a fence after all work submitted so far, on every stream.
    #[inline]
    pub fn add_fence(&'static self, fences: &mut Fences<N>) -> Result {
        self.count_foreign_work().map(|()| fences.add_device(&self.common.epochs))
    }

    /// Adds the points after all work submitted so far, on every stream.
    pub fn add_ends(&self, ends: &mut Points<N>) -> Result {
        self.count_foreign_work()?;
        for stream in self.common.epochs.busy_streams().iter().filter(|stream| !stream.is_known_idle()) {
            ends.add(&stream.end(EventKind::Plain)?);
        }
        Ok(())
    }

    /// Whether all work submitted so far is done. It never waits.
    pub fn poll_idle(&self) -> Result<bool> {
        self.count_foreign_work().and_then(|()| self.common.epochs.poll_idle(Stream::poll))
    }
}
