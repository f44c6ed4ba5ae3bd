//! The driver's graph of a batch, which is replayed in place of launches like those that it was built from.

use super::native::GraphNode;
use super::stopwatch::Stopwatch;
use crate::core::operation::Operation;
use crate::error::{Result, error};
use crate::hip::{Event, Executable, Gpu, Graph, Node, Stream};

pub type PendingLaunch = (Operation, Option<Stopwatch>);

pub struct BatchGraph {
    executable: Executable,
    /// Each with what it does now.
    launches: Vec<(Node, Operation)>,
    records: Vec<Node>,
}

impl BatchGraph {
    pub fn new(
        gpu: &'static Gpu,
        nodes: &[GraphNode],
        pending: &[PendingLaunch],
        events: &[&Event],
    ) -> Result<Self> {
        let (mut graph, mut added) = (Graph::new(gpu)?, Vec::<Node>::new());
        let (mut launches, mut records) = (Vec::new(), Vec::new());
        for node in nodes {
            let after = Vec::from_iter(node.after.iter().map(|earlier| added[*earlier]));
            let new = if node.is_record {
                graph.add_record(&after, events[records.len()]).inspect(|new| records.push(*new))
            } else {
                let (operation, _) = &pending[launches.len()];
                let refused = || {
                    Err(error!(UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "a graph has no node for the command"))
                };
                operation
                    .add_to(&mut graph, &after)
                    .unwrap_or_else(refused)
                    .inspect(|new| launches.push((*new, operation.clone())))
            };
            added.push(new?);
        }
        Ok(Self { executable: graph.instantiate()?, launches, records })
    }

    /// Submits these launches, if the graph can be made to be them, and tells whether it did.
    pub fn replay_as(
        &mut self,
        stream: &Stream,
        pending: &[PendingLaunch],
        events: &[&Event],
        may_patch: bool,
    ) -> Result<bool> {
        if pending.len() != self.launches.len() {
            return Ok(false);
        }
        for ((node, kept), (operation, _)) in self.launches.iter_mut().zip(pending) {
            match (kept, operation) {
                (Operation::Launch(kept, kept_values), Operation::Launch(launch, values)) => {
                    let is_same = kept.grid == launch.grid && **kept_values == **values;
                    if kept.shape() != launch.shape() || !is_same && !may_patch {
                        return Ok(false);
                    }
                    if !is_same {
                        self.executable.set_launch(*node, launch, values)?;
                        *kept = *launch;
                        kept_values.assign(values);
                    }
                }
                (kept, _) if kept.transfer_words(stream.gpu) == operation.transfer_words(stream.gpu) => {}
                _ => return Ok(false),
            }
        }
        self.records
            .iter()
            .zip(events)
            .try_for_each(|(node, event)| self.executable.set_record(*node, event))?;
        stream.replay(&self.executable).map(|()| true)
    }
}
