//! A model of GPUs that run nothing until they must, so that an ordering which was not asked for never holds.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

use crate::core::order::native::{GraphNode, Native};
use crate::core::order::{Patching, Policy};
use crate::error::{Result, ensure};
use crate::hip::{EventKind, Priority, StreamCounts, StreamKind};
use crate::switching_lock::{SwitchingLock, switch_point};

pub const UNBATCHABLE: u64 = 9;

/// What a driver can do, and so how its launches are batched.
#[derive(Clone, Copy, Debug)]
pub struct Driver {
    pub hardware_queues: usize,
    pub streams_per_chain: usize,
    pub policy: Policy,
}

const CHAINS: Policy = Policy {
    shortest: 2,
    longest: 3,
    repeats: 1,
    is_measured: false,
    patching: Patching::Never,
    joins_streams: true,
    has_branches: false,
};
pub const SHORT_CHAINS: Driver = Driver { hardware_queues: 4, streams_per_chain: 0, policy: CHAINS };
pub const LIKE_HIP_6: Driver =
    Driver { hardware_queues: 4, streams_per_chain: 1, policy: Policy { longest: 8, ..CHAINS } };
pub const LIKE_CUDA: Driver = Driver {
    hardware_queues: 8,
    streams_per_chain: 0,
    policy: Policy { longest: 8, has_branches: true, ..CHAINS },
};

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
    last_on_hardware: [[Option<usize>; 8]; 2],
    /// Each event's record.
    events: Vec<Option<usize>>,
    done: BTreeSet<usize>,
    pub mutation: Option<Mutation>,
    pub waits: usize,
    pub records: usize,
    pub replays: usize,
    /// How many of those had nodes that record events, and how many launches all of them had.
    pub recording_replays: usize,
    pub replayed_launches: usize,
    /// So many calls that submit something succeed, and the next one fails.
    pub calls_before_failure: Option<usize>,
    /// The first launch that was sent twice, ahead of work that it must follow, or behind work that it need not.
    pub fault: Option<String>,
}

#[derive(Clone)]
pub struct Launch {
    pub key: u64,
    pub work: usize,
    pub follows: BTreeSet<usize>,
    /// Without batching it would follow nothing else.
    pub follows_no_more: bool,
}

pub struct Graph {
    /// Each with whether it is a record, and the nodes that it follows.
    nodes: Vec<(bool, Vec<usize>)>,
    keys: Vec<u64>,
    events: Vec<usize>,
}

impl Machine {
    pub fn push(&mut self, stream: usize, waited: Option<usize>, work: Option<usize>) -> usize {
        let (node, (gpu, hardware, last)) = (self.nodes.len(), &mut self.streams[stream]);
        let behind = self.last_on_hardware[*gpu][*hardware].replace(node);
        self.nodes.push(Node { after: last.replace(node).into_iter().chain(waited).collect(), behind, work });
        node
    }

    /// Work is numbered in the order of its submission, unless there are threads.
    fn check_launch(&mut self, node: usize, launch: &Launch, has_threads: bool) {
        let (work, before) = (launch.work, self.work_before(node));
        if self.nodes[..node].iter().any(|node| node.work == Some(work)) || !launch.follows.is_subset(&before)
        {
            self.fault.get_or_insert(format!("launch {work} is repeated or early"));
        }
        if !has_threads && self.work_in(&self.history(Some(node), true)).last() != Some(&work) {
            self.fault.get_or_insert(format!("launch {work} is stuck behind later work"));
        }
        let needless = &(&before - &self.finished_work()) - &launch.follows;
        if !has_threads && launch.follows_no_more && needless.iter().any(|other| *other != work) {
            self.fault.get_or_insert(format!("launch {work} is in one chain with {needless:?}"));
        }
    }

    /// The graph's nodes come after all that the stream holds, and the stream's next packet after all of them.
    fn replay(&mut self, stream: usize, graph: &Graph, launches: &[Launch], has_threads: bool) {
        let (start, mut launches, mut events) =
            (self.push(stream, None, None), launches.iter(), graph.events.iter());
        for (is_record, after) in &graph.nodes {
            let (node, launch) = (self.nodes.len(), (!is_record).then(|| launches.next().unwrap()));
            let after = after.iter().map(|earlier| start + 1 + earlier).chain([start]).collect();
            self.nodes.push(Node { after, behind: None, work: launch.map(|launch| launch.work) });
            match launch {
                Some(launch) => self.check_launch(node, launch, has_threads),
                None => self.events[*events.next().unwrap()] = Some(node),
            }
        }
        let end = self.push(stream, None, None);
        self.nodes[end].after.extend(start..end);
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

    pub fn submitted_work(&self) -> BTreeSet<usize> {
        self.nodes.iter().filter_map(|node| node.work).collect()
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
    pub driver: Driver,
}

impl<const THREADED: bool> Gpu<THREADED> {
    pub fn call(self) -> MutexGuard<'static, Machine> {
        switch_point::<THREADED>();
        self.machine.lock().unwrap()
    }

    fn submission(self) -> Result<MutexGuard<'static, Machine>> {
        let mut machine = self.call();
        let left = machine.calls_before_failure.take();
        ensure!(left != Some(0), UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, "the model was told to fail");
        machine.calls_before_failure = left.map(|left| left - 1);
        Ok(machine)
    }
}

impl<const THREADED: bool> Native for Gpu<THREADED> {
    type Stream = (Self, usize);
    type Event = (Self, usize);
    type Launch<'a> = &'a Launch;
    type PendingLaunch = Launch;
    type Graph = Graph;
    type Lock = SwitchingLock<THREADED>;
    type Entered = ();

    /// A program says when the time is up, so nothing may rely on it.
    const HAS_TIMER: bool = false;

    fn enter(self) -> Result {
        Ok(())
    }

    fn create_stream(self, _: StreamKind) -> Result<Self::Stream> {
        let mut machine = self.call();
        let earlier = machine.streams.iter().filter(|(gpu, ..)| *gpu == self.ordinal).count();
        machine.streams.push((self.ordinal, earlier % self.driver.hardware_queues, None));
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

    fn this_thread() -> usize {
        if THREADED { 1 + usize::from(shuttle::thread::current().id()) } else { 1 }
    }

    fn streams_per_chain(self) -> usize {
        self.driver.streams_per_chain
    }

    fn has_free_hardware_queue(self, counts: StreamCounts, _: Priority) -> bool {
        counts.created < self.driver.hardware_queues
    }

    fn record(&(gpu, stream): &Self::Stream, &(owner, event): &Self::Event) -> Result {
        assert_eq!(gpu.ordinal, owner.ordinal, "an event is recorded on another GPU's stream");
        let mut machine = gpu.submission()?;
        if machine.mutation != Some(Mutation::Record(machine.records)) {
            machine.events[event] = Some(machine.push(stream, None, None));
        }
        machine.records += 1;
        Ok(())
    }

    fn wait_for(&(gpu, stream): &Self::Stream, &(_, event): &Self::Event) -> Result {
        let mut machine = gpu.submission()?;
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
        Ok(machine
            .work_in(&machine.history(machine.streams[stream].2, false))
            .is_subset(&machine.finished_work()))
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
        let mut machine = gpu.submission()?;
        let node = machine.push(stream, None, Some(launch.work));
        machine.check_launch(node, launch, THREADED);
        Ok(())
    }

    fn key(self, launch: &Launch, _: bool) -> Option<u64> {
        (launch.key != UNBATCHABLE).then_some(launch.key)
    }

    fn keep(launch: &Launch, list: &mut Vec<Launch>, index: usize) {
        list.truncate(index);
        list.push(launch.clone());
    }

    fn launch_pending(stream: &Self::Stream, launch: &Launch) -> Result {
        Self::launch(stream, launch)
    }

    fn build(self, nodes: &[GraphNode], launches: &[Launch], events: &[&Self::Event]) -> Result<Graph> {
        for _ in 0..self.driver.streams_per_chain {
            self.create_stream(crate::core::order::hardware::ORDINARY)?;
        }
        Ok(Graph {
            nodes: nodes.iter().map(|node| (node.is_record, node.after.to_vec())).collect(),
            keys: launches.iter().map(|launch| launch.key).collect(),
            events: events.iter().map(|(_, event)| *event).collect(),
        })
    }

    fn replay(
        &(gpu, stream): &Self::Stream,
        graph: &mut Graph,
        launches: &[Launch],
        events: &[&Self::Event],
        _: bool,
    ) -> Result<bool> {
        assert!(
            launches.iter().map(|launch| &launch.key).eq(&graph.keys),
            "a graph stands for other launches"
        );
        graph.events.iter_mut().zip(events).for_each(|(kept, (_, event))| *kept = *event);
        let mut machine = gpu.submission()?;
        if machine.mutation != Some(Mutation::Replay(machine.replays)) {
            machine.replay(stream, graph, launches, THREADED);
        }
        machine.replays += 1;
        machine.recording_replays += usize::from(!graph.events.is_empty());
        machine.replayed_launches += launches.len();
        Ok(true)
    }
}
