//! What a GPU's batches are allowed, and what they have in common.

use std::sync::atomic::AtomicUsize;

use crate::core::order::hardware::Hardware;
use crate::core::order::progress::Destination;
use crate::core::order::registry::Registry;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// The fewest launches in a graph, and the most in a chain. The GPU runs one chain while the host gathers the next.
    pub shortest: usize,
    pub longest: usize,
    /// How often a sequence is seen before its repeats are left pending.
    pub repeats: u32,
    /// Batching stays on only while it is measured to pay.
    pub is_measured: bool,
    pub patching: Patching,
    /// Streams that wait for each other may be batched together.
    pub joins_streams: bool,
    /// A graph may have branches, and nodes that record events.
    pub has_branches: bool,
}

/// When a graph's launches may be given new arguments and ranges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patching {
    Never,
    /// The driver does not promise that a replay in flight keeps the old ones.
    WhileIdle,
    Always,
}

pub struct Batching<S: Destination> {
    pub gpu: S::Gpu,
    pub policy: Policy,
    pub hardware: &'static Hardware<S::Gpu>,
    pub registry: &'static Registry<S>,
    /// How many graphs the GPU's batches have.
    pub graphs: &'static AtomicUsize,
}

impl<S: Destination> Batching<S> {
    pub fn new(
        gpu: S::Gpu,
        policy: Policy,
        hardware: &'static Hardware<S::Gpu>,
        registry: &'static Registry<S>,
    ) -> Self {
        Self { gpu, policy, hardware, registry, graphs: Box::leak(Box::default()) }
    }
}

impl<S: Destination> Clone for Batching<S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Destination> Copy for Batching<S> {}
