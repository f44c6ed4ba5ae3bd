//! How a command buffer is replayed.
//!
//! Each run of commands that the driver has graph nodes for becomes one graph, and usually that is all of them. The
//! rest (rectangles, pageable copies, odd fills, commands with events) are submitted between the graphs, in the
//! order of their recording. A run that is too long for the driver becomes several graphs.

use std::collections::HashMap;

use super::recorded::RecordedCommand;
use crate::core::completion::Completion;
use crate::core::device::DeviceRef;
use crate::core::memory::{Residency, Use, Work};
use crate::core::observation::{self, Replay};
use crate::core::operation::Operation;
use crate::core::order::DriverStreams;
use crate::core::submit::{Request, Submitter, Timing};
use crate::core::{Point, Points};
use crate::error::Result;
use crate::hip::{Executable, Gpu, Graph, Node, Stream};

pub struct Plan(Vec<Step>);

enum Step {
    Graph(Subgraph),
    Single(Box<RecordedCommand>),
}

struct Subgraph {
    executable: Executable,
    /// By the command's index.
    nodes: HashMap<usize, Node>,
    uses: Vec<Use>,
    _streams: DriverStreams<&'static Gpu>,
}

/// An observer is told of each command as it is submitted, and some releases' graphs are not safe.
fn uses_graphs(gpu: &Gpu) -> bool {
    !observation::is_on() && !gpu.driver.graphs.may_be_defective()
}

fn has_node(gpu: &Gpu, command: &RecordedCommand) -> bool {
    let operation = match &command.work.operation {
        Operation::Nothing => true,
        Operation::Launch(launch, _) => !launch.cooperative,
        Operation::Copy(copy) => Graph::takes_copy(gpu, copy),
        Operation::Fill(fill) => Graph::takes_fill(gpu, fill),
        Operation::Prefetch { .. } | Operation::HostTask(..) | Operation::Library(_) => false,
    };
    let may_join = uses_graphs(gpu) || command.native.is_some();
    may_join && operation && command.waits.is_empty() && command.signals.is_none()
}

impl Subgraph {
    /// A graph of `commands`, whose first has the index `first`, unless none of them does anything.
    fn new(device: DeviceRef, first: usize, commands: &[RecordedCommand]) -> Result<Option<Self>> {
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
                (None, operation) => operation.add_to(&mut graph, &after),
            };
            if let Some(node) = node.transpose()? {
                // Native code may have given its own nodes branches.
                branches |= command.native.is_some();
                branches |= newest.replace(node).is_some_and(|previous| !after.contains(&previous));
                nodes.insert(index, node);
                after = vec![node];
            }
            ends.push(after);
        }
        let uses = commands.iter().flat_map(|command| command.work.uses.clone()).collect();
        let instantiate = |_| {
            let _streams = device.streams.count_graph(branches);
            Ok(Self { executable: graph.instantiate()?, nodes, uses, _streams })
        };
        newest.map(instantiate).transpose()
    }
}

impl Plan {
    pub fn new(device: DeviceRef, commands: &[RecordedCommand]) -> Result<Self> {
        let (mut steps, mut first) = (Vec::new(), 0);
        let runs = commands
            .chunk_by(|a, b| uses_graphs(device.gpu) && has_node(device.gpu, a) && has_node(device.gpu, b));
        for run in runs.flat_map(|run| run.chunks(device.gpu.facts().max_graph_nodes)) {
            if has_node(device.gpu, &run[0]) {
                steps.extend(Subgraph::new(device, first, run)?.map(Step::Graph));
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

    /// `request` wants a completion. With `profiled`, the commands' own events are timed too. `last` is set to the
    /// end of what was submitted, even if a later step fails.
    pub fn replay(
        &self,
        queue: &Submitter,
        request: Request,
        profiled: bool,
        last: &mut Option<Point>,
        mut observed: Option<Replay>,
    ) -> Result<Option<Completion>> {
        let note = |last: &mut Option<Point>, completion: Option<Completion>| {
            *last = completion.as_ref().map(|completion| completion.end.clone());
            completion
        };
        if let [step @ Step::Graph(_)] = &self.0[..]
            && observed.is_none()
        {
            return Ok(note(last, step.submit(queue, request)?));
        }
        let beginning = note(last, queue.mark_exactly(request)?);
        for step in &self.0 {
            match (&mut observed, step) {
                (Some(replay), Step::Single(command)) => {
                    replay.node(Some(&command.work.operation), &command.after, !command.waits.is_empty());
                }
                (Some(replay), Step::Graph(_)) => replay.node(None, &[], true),
                (None, _) => {}
            }
            let has_event = matches!(step, Step::Single(command) if command.signals.is_some());
            let timing = if has_event && (profiled || queue.profiles()) {
                Timing::ForApplication
            } else {
                Timing::Off
            };
            let completion = step.submit(queue, Request { timing, ..Request::step(last.as_slice()) })?;
            note(last, completion);
        }
        let end = queue.mark_exactly(Request { after: last.as_slice(), ..request })?;
        Ok(note(last, end)
            .map(|end| Completion { profile: beginning.and_then(|beginning| beginning.profile), ..end }))
    }
}

impl Step {
    fn submit(&self, queue: &Submitter, request: Request) -> Result<Option<Completion>> {
        match self {
            Self::Graph(graph) => {
                let residency = Residency::acquire(queue, &graph.uses, request.after)?;
                queue.submit(
                    Residency::apply(&residency, request),
                    Some(|stream: &Stream| stream.replay(&graph.executable)),
                )
            }
            Self::Single(command) => {
                let mut after = Points::default();
                request.after.iter().for_each(|point| after.add(point));
                command.waits.iter().for_each(|dependency| dependency.add_to(&mut after));
                let completion = command.work.submit_to(queue, Request { after: &after, ..request })?;
                if let Some((event, _)) = &command.signals {
                    let _earlier = std::mem::replace(&mut *event.lock(), completion.clone());
                }
                Ok(completion)
            }
        }
    }
}
