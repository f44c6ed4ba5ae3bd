//! A model of GPUs that run nothing until they must, so that an ordering which was not asked for never holds.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::core::order::batch::Timer;
use crate::core::order::{Native, Stream};
use crate::error::Result;
use crate::hip::{EventKind, Priority, StreamCounts, StreamKind};
use crate::switching_lock::{SwitchingLock, switch_point};

const HARDWARE_QUEUES: usize = 4;
pub const UNBATCHABLE: u64 = 9;

/// A native call to leave out, by how many of its kind come before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mutation {
    Wait(usize),
    Record(usize),
    Replay(usize),
}

/// One packet on a stream.
struct Node {
    /// What the driver promises to run first.
    after: Vec<usize>,
    /// What it is stuck behind on a hardware queue that streams share.
    behind: Option<usize>,
    work: Option<usize>,
}

#[derive(Default)]
pub struct Machine {
    nodes: Vec<Node>,
    /// Each stream's GPU, hardware queue and last node.
    streams: Vec<(usize, usize, Option<usize>)>,
    last_on_hardware: [[Option<usize>; HARDWARE_QUEUES]; 2],
    /// Each event's record.
    events: Vec<Option<usize>>,
    done: BTreeSet<usize>,
    pub mutation: Option<Mutation>,
    pub waits: usize,
    pub records: usize,
    pub replays: usize,
    /// The first launch that was sent twice, ahead of work that it must follow, or behind later work.
    pub fault: Option<String>,
}

#[derive(Clone)]
pub struct Launch {
    pub key: u64,
    pub work: usize,
    pub follows: BTreeSet<usize>,
}

impl Machine {
    pub fn push(&mut self, stream: usize, waited: Option<usize>, work: Option<usize>) -> usize {
        let (node, (gpu, hardware, last)) = (self.nodes.len(), &mut self.streams[stream]);
        let behind = self.last_on_hardware[*gpu][*hardware].replace(node);
        self.nodes.push(Node { after: last.replace(node).into_iter().chain(waited).collect(), behind, work });
        node
    }

    /// Work is numbered in the order of its submission, unless there are threads.
    fn launch(&mut self, stream: usize, launch: &Launch, has_threads: bool) {
        let is_repeated = self.nodes.iter().any(|node| node.work == Some(launch.work));
        let node = self.push(stream, None, Some(launch.work));
        if is_repeated || !launch.follows.is_subset(&self.work_before(node)) {
            self.fault.get_or_insert(format!("launch {} is repeated or early", launch.work));
        }
        if !has_threads && self.work_in(&self.history(Some(node), true)).last() != Some(&launch.work) {
            self.fault.get_or_insert(format!("launch {} is stuck behind later work", launch.work));
        }
    }

    /// The nodes that run no later than `node`.
    fn history(&self, node: Option<usize>, with_hardware: bool) -> BTreeSet<usize> {
        let (mut seen, mut open) = (BTreeSet::new(), Vec::from_iter(node));
        while let Some(node) = open.pop() {
            if seen.insert(node) {
                open.extend(
                    self.nodes[node]
                        .after
                        .iter()
                        .chain(self.nodes[node].behind.iter().filter(|_| with_hardware)),
                );
            }
        }
        seen
    }

    fn work_in(&self, nodes: &BTreeSet<usize>) -> BTreeSet<usize> {
        nodes.iter().filter_map(|node| self.nodes[*node].work).collect()
    }

    pub fn finished_work(&self) -> BTreeSet<usize> {
        self.work_in(&self.done)
    }

    /// The work that is sure to be over when `node` starts.
    pub fn work_before(&self, node: usize) -> BTreeSet<usize> {
        &self.work_in(&self.history(Some(node), false)) | &self.finished_work()
    }

    /// The work that an event could be stuck behind.
    pub fn work_holding_up(&self, event: usize) -> BTreeSet<usize> {
        self.work_in(&self.history(self.events[event], true))
    }

    fn run_through(&mut self, node: Option<usize>) {
        self.done.append(&mut self.history(node, false));
    }

    /// Lets the GPU get on with some node, and all that it needs.
    pub fn make_progress(&mut self, choice: usize) {
        self.run_through(choice.checked_rem(self.nodes.len()));
    }
}

/// One of a machine's two GPUs. With `THREADED`, every call and lock is a place where shuttle may switch threads.
#[derive(Clone, Copy)]
pub struct Gpu<const THREADED: bool> {
    pub machine: &'static Mutex<Machine>,
    pub ordinal: usize,
}

impl<const THREADED: bool> Gpu<THREADED> {
    pub fn call(self) -> MutexGuard<'static, Machine> {
        switch_point::<THREADED>();
        self.machine.lock().unwrap()
    }
}

impl<const THREADED: bool> Native for Gpu<THREADED> {
    type Stream = (Self, usize);
    type Event = (Self, usize);
    type Launch<'a> = &'a Launch;
    type HeldLaunch = Launch;
    type Graph = Vec<u64>;
    type Lock = SwitchingLock<THREADED>;
    type Entered = ();

    fn enter(self) -> Result {
        Ok(())
    }

    fn create_stream(self, _: StreamKind) -> Result<Self::Stream> {
        let mut machine = self.call();
        let earlier = machine.streams.iter().filter(|(gpu, ..)| *gpu == self.ordinal).count();
        machine.streams.push((self.ordinal, earlier % HARDWARE_QUEUES, None));
        Ok((self, machine.streams.len() - 1))
    }

    fn create_event(self, _: EventKind) -> Result<Self::Event> {
        let mut machine = self.call();
        machine.events.push(None);
        Ok((self, machine.events.len() - 1))
    }

    fn yield_now() {
        switch_point::<THREADED>();
    }

    fn has_free_hardware_queue(self, counts: StreamCounts, _: Priority) -> bool {
        counts.created < HARDWARE_QUEUES
    }

    fn record(&(gpu, stream): &Self::Stream, &(owner, event): &Self::Event) -> Result {
        assert_eq!(gpu.ordinal, owner.ordinal, "an event is recorded on another GPU's stream");
        let mut machine = gpu.call();
        if machine.mutation != Some(Mutation::Record(machine.records)) {
            machine.events[event] = Some(machine.push(stream, None, None));
        }
        machine.records += 1;
        Ok(())
    }

    fn wait_for(&(gpu, stream): &Self::Stream, &(_, event): &Self::Event) -> Result {
        let mut machine = gpu.call();
        if machine.mutation != Some(Mutation::Wait(machine.waits)) {
            let record = machine.events[event];
            machine.push(stream, record, None);
        }
        machine.waits += 1;
        Ok(())
    }

    fn synchronize(&(gpu, stream): &Self::Stream) -> Result {
        let mut machine = gpu.call();
        let last = machine.streams[stream].2;
        machine.run_through(last);
        Ok(())
    }

    fn is_idle(&(gpu, stream): &Self::Stream) -> Result<bool> {
        let machine = gpu.call();
        Ok(machine.streams[stream].2.is_none_or(|last| machine.done.contains(&last)))
    }

    /// As in HIP, an event that was never recorded is done.
    fn is_done(&(gpu, event): &Self::Event) -> Result<bool> {
        let machine = gpu.call();
        Ok(machine.events[event].is_none_or(|record| machine.done.contains(&record)))
    }

    fn wait_in_driver(&(gpu, event): &Self::Event, _: bool) -> Option<Result> {
        let mut machine = gpu.call();
        let record = machine.events[event];
        machine.run_through(record);
        Some(Ok(()))
    }

    fn launch(&(gpu, stream): &Self::Stream, launch: &Launch) -> Result {
        gpu.call().launch(stream, launch, THREADED);
        Ok(())
    }

    fn key(launch: &Launch) -> Option<u64> {
        (launch.key != UNBATCHABLE).then_some(launch.key)
    }

    fn hold(launch: &Launch, list: &mut Vec<Launch>, index: usize) {
        list.truncate(index);
        list.push(launch.clone());
    }

    fn launch_held(stream: &Self::Stream, launch: &Launch) -> Result {
        Self::launch(stream, launch)
    }

    fn build(_: &Self::Stream, launches: &[Launch]) -> Result<Vec<u64>> {
        Ok(launches.iter().map(|launch| launch.key).collect())
    }

    fn replay(&(gpu, stream): &Self::Stream, keys: &mut Vec<u64>, launches: &[Launch]) -> Result<bool> {
        assert!(
            launches.iter().map(|launch| &launch.key).eq(keys.iter()),
            "a graph stands for other launches"
        );
        let mut machine = gpu.call();
        if machine.mutation != Some(Mutation::Replay(machine.replays)) {
            launches.iter().for_each(|launch| machine.launch(stream, launch, THREADED));
        }
        machine.replays += 1;
        Ok(true)
    }

    /// A program says when the time is up, so nothing may rely on it.
    fn start_timer(_: &Arc<Stream<Self>>) -> Option<Timer> {
        Some(Timer::default())
    }
}
