//! How a command buffer is replayed.
//!
//! Each run of commands that the driver has graph nodes for becomes one graph, and usually that is all of them. The
//! rest (rectangles, pageable copies, odd fills, commands with events) are submitted between the graphs, in the
//! order of their recording.

use std::collections::HashMap;

use super::Command;
use crate::core::Points;
use crate::core::device::DeviceRef;
use crate::core::event::Signal;
use crate::core::queue::{Options, Queue, Request};
use crate::core::work::{Operation, Use, Work};
use crate::error::Result;
use crate::hip::{Executable, Gpu, Graph, Node, Stream};

pub struct Plan(Vec<Step>);

enum Step {
    Graph(Run),
    Single(Box<Command>),
}

struct Run {
    executable: Executable,
    /// By the command's index.
    nodes: HashMap<usize, Node>,
    uses: Vec<Use>,
}

fn has_node(gpu: &Gpu, command: &Command) -> bool {
    let operation = match &command.work.operation {
        Operation::Nothing => true,
        Operation::Launch(launch, _) => !launch.cooperative,
        Operation::Copy(copy) => Graph::takes_copy(gpu, copy),
        Operation::Fill(fill) => Graph::takes_fill(gpu, fill),
        Operation::Prefetch { .. } | Operation::HostTask(..) => false,
    };
    operation && command.waits.is_empty() && command.signals.is_none()
}

impl Run {
    /// A graph of `commands`, whose first has the index `first`, unless none of them does anything.
    fn new(device: DeviceRef, first: usize, commands: &[Command]) -> Result<Option<Self>> {
        let (mut graph, mut nodes) = (Graph::new(device.gpu)?, HashMap::new());
        // The nodes that stand for each command: its own, or those that it follows if it has none.
        let mut ends: Vec<Vec<Node>> = Vec::new();
        let (mut newest, mut branches) = (None, false);
        for (index, command) in (first..).zip(commands) {
            let within = command.after.iter().filter_map(|earlier| earlier.checked_sub(first));
            let mut after: Vec<_> = within.flat_map(|earlier| ends[earlier].iter().copied()).collect();
            after.sort_unstable();
            after.dedup();
            let node = match (&command.native, &command.work.operation) {
                (Some(child), _) => Some(graph.add_child(&after, child)),
                (_, Operation::Launch(launch, values)) => Some(graph.add_launch(&after, launch, values)),
                (_, Operation::Copy(copy)) => graph.add_copy(&after, copy),
                (_, Operation::Fill(fill)) => graph.add_fill(&after, fill),
                _ => None,
            };
            if let Some(node) = node.transpose()? {
                branches |= newest.replace(node).is_some_and(|previous| !after.contains(&previous));
                nodes.insert(index, node);
                after = vec![node];
            }
            ends.push(after);
        }
        if branches {
            // The driver runs branches on streams of its own.
            device.streams.crowd()?;
        }
        let uses = commands.iter().flat_map(|command| command.work.uses.clone()).collect();
        newest.map(|_| Ok(Self { executable: graph.instantiate()?, nodes, uses })).transpose()
    }
}

impl Plan {
    pub fn new(device: DeviceRef, commands: &[Command]) -> Result<Self> {
        let (mut steps, mut first) = (Vec::new(), 0);
        for run in commands.chunk_by(|a, b| has_node(device.gpu, a) && has_node(device.gpu, b)) {
            if has_node(device.gpu, &run[0]) {
                steps.extend(Run::new(device, first, run)?.map(Step::Graph));
            } else {
                steps.push(Step::Single(Box::new(run[0].clone())));
            }
            first += run.len();
        }
        Ok(Self(steps))
    }

    /// Changes a launch in place while no replay is in flight, and tells whether that could be done.
    pub fn update(&mut self, index: usize, old: &Work, new: &Work) -> bool {
        let (Operation::Launch(before, _), Operation::Launch(launch, values)) =
            (&old.operation, &new.operation)
        else {
            return false;
        };
        let same_memory = old.uses == new.uses;
        let set = |step: &Step| match step {
            Step::Graph(run) => run
                .nodes
                .get(&index)
                .is_some_and(|node| run.executable.set_launch(*node, launch, values).is_ok()),
            Step::Single(_) => false,
        };
        same_memory && before.function.native() == launch.function.native() && self.0.iter().any(set)
    }

    /// `request` wants a signal. With `profiled`, the commands' own events are timed too.
    pub fn replay(&self, queue: &Queue, request: Request, profiled: bool) -> Result<Option<Signal>> {
        if let [step @ Step::Graph(_)] = &self.0[..] {
            return step.submit(queue, request);
        }
        let options = request.options;
        let (mut after, beginning) = (Points::default(), queue.mark(request)?);
        beginning.iter().for_each(|signal| after.add(&signal.end));
        for step in &self.0 {
            let timed = profiled && matches!(step, Step::Single(command) if command.signals.is_some());
            let options = Options { wants_signal: true, timed, ..Options::default() };
            let signal = step.submit(queue, Request { after: &mut after, options })?;
            after = signal.map(|signal| Points::from(&signal.end)).unwrap_or_default();
        }
        let end = queue.mark(Request { after: &mut after, options })?;
        Ok(end.map(|end| Signal { profile: beginning.and_then(|beginning| beginning.profile), ..end }))
    }
}

impl Step {
    fn submit(&self, queue: &Queue, request: Request) -> Result<Option<Signal>> {
        match self {
            Self::Graph(run) => {
                queue.gather(&run.uses, request.after)?;
                queue.submit(request, Some(|stream: &Stream| stream.replay(&run.executable)))
            }
            Self::Single(command) => {
                command.waits.iter().try_for_each(|event| event.add_to(request.after))?;
                let signal = queue.enqueue(request, &command.work)?;
                if let Some(event) = &command.signals {
                    event.move_to(signal.clone());
                }
                Ok(signal)
            }
        }
    }
}
