//! A model of GPUs that run nothing until they must, so that an ordering which was not asked for never holds.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};

use crate::core::order::Native;
use crate::error::Result;
use crate::hip::{EventKind, Priority, StreamCounts, StreamKind};
use crate::switching_lock::{SwitchingLock, switch_point};

const HARDWARE_QUEUES: usize = 4;

/// A native call to leave out, by how many of its kind come before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mutation {
    Wait(usize),
    Record(usize),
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
}

impl Machine {
    pub fn push(&mut self, stream: usize, waited: Option<usize>, work: Option<usize>) -> usize {
        let (node, (gpu, hardware, last)) = (self.nodes.len(), &mut self.streams[stream]);
        let behind = self.last_on_hardware[*gpu][*hardware].replace(node);
        self.nodes.push(Node { after: last.replace(node).into_iter().chain(waited).collect(), behind, work });
        node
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
}
