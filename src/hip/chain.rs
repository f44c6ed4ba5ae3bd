//! A graph of launches, one after the other, that is replayed in place of launches like them.

use super::{Executable, Gpu, Graph, Launch, Node, Stream, ValueSlice, Values};
use crate::error::Result;

/// Launches with more words of arguments than this are left out, which bounds a chain's memory.
const MAX_WORDS: usize = 512;

pub struct Chain {
    executable: Executable,
    /// Each with the launch that it makes now.
    nodes: Vec<(Node, Launch, Values)>,
}

impl Chain {
    /// A hash of what a node cannot change. If the driver has taken one launch with this key, it takes any.
    pub fn key(launch: &Launch, values: &ValueSlice) -> Option<u64> {
        (values.words().len() <= MAX_WORDS).then(|| {
            if launch.function.gpu.facts().patches_graphs {
                launch.hash_shape()
            } else {
                launch.hash_with(values.words())
            }
        })
    }

    pub fn new<Tag>(gpu: &'static Gpu, launches: &[(Launch, Values, Tag)]) -> Result<Self> {
        let (mut graph, mut nodes) = (Graph::new(gpu)?, Vec::<(Node, _, _)>::new());
        for (launch, values, _) in launches {
            let node = graph.add_launch(nodes.last().map(|(node, ..)| *node).as_slice(), launch, values)?;
            nodes.push((node, *launch, values.clone()));
        }
        Ok(Self { executable: graph.instantiate()?, nodes })
    }

    /// Submits these launches, if the chain can be made to be them, and tells whether it did.
    pub fn replay_as<Tag>(&mut self, stream: &Stream, launches: &[(Launch, Values, Tag)]) -> Result<bool> {
        if launches.len() != self.nodes.len() {
            return Ok(false);
        }
        for ((node, kept, kept_values), (launch, values, _)) in self.nodes.iter_mut().zip(launches) {
            let is_same = kept.grid == launch.grid && **kept_values == **values;
            if kept.shape() != launch.shape() || !is_same && !stream.gpu.facts().patches_graphs {
                return Ok(false);
            }
            if !is_same {
                self.executable.set_launch(*node, launch, values)?;
                *kept = *launch;
                kept_values.assign(values);
            }
        }
        stream.replay(&self.executable).map(|()| true)
    }
}
