//! The driver's graphs, built node by node. Stream capture cannot serve: HIP runs some copies at once instead.

use parking_lot::Mutex;

use super::handles::{ExecutableHandle, GraphHandle, NodeHandle};
use super::types::MemsetNode;
use super::vendor::NewNode;
use super::{Copy, Event, Fill, Gpu, Launch, Stream, ValueSlice};
use crate::error::Result;

/// A node, which is of use only with the graph that returned it.
#[repr(transparent)]
#[derive(Clone, std::marker::Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node(NodeHandle);

pub struct Graph {
    gpu: &'static Gpu,
    raw: GraphHandle,
}

/// A graph that is ready to launch.
pub struct Executable {
    /// It names the nodes.
    graph: Graph,
    /// The drivers' graphs are not thread-safe.
    raw: Mutex<ExecutableHandle>,
}

impl Graph {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let (_entered, mut raw) = (gpu.enter()?, Default::default());
        // SAFETY: the call writes one handle.
        unsafe { gpu.driver.graph_create(&mut raw, 0) }?;
        Ok(Self { gpu, raw })
    }

    pub fn native(&self) -> usize {
        self.raw.0
    }

    fn add(&mut self, after: &[Node], add: impl FnOnce(NewNode) -> Result) -> Result<Node> {
        let (_entered, mut node, count) = (self.gpu.enter()?, Default::default(), after.len());
        let after = if after.is_empty() { std::ptr::null() } else { after.as_ptr().cast() };
        add(NewNode { node: &mut node, graph: self.raw, after, count })?;
        Ok(Node(node))
    }

    pub fn add_launch(&mut self, after: &[Node], launch: &Launch, values: &ValueSlice) -> Result<Node> {
        let driver = self.gpu.driver;
        values.with_addresses(|arguments| {
            let kernel = driver.vendor.backend().kernel_node(launch.node(arguments));
            // SAFETY: the nodes are this graph's, and the driver copies the values in the call.
            self.add(after, |new| unsafe {
                driver.graph_add_kernel(new.node, new.graph, new.after, new.count, &kernel)
            })
        })
    }

    /// Adds a node that records the event at each replay.
    pub fn add_record(&mut self, after: &[Node], event: &Event) -> Result<Node> {
        let driver = self.gpu.driver;
        // SAFETY: the nodes are this graph's, and the event is live.
        self.add(after, |new| unsafe {
            driver.graph_add_record(new.node, new.graph, new.after, new.count, event.raw)
        })
    }

    /// Adds a copy of `child`.
    pub fn add_child(&mut self, after: &[Node], child: &Self) -> Result<Node> {
        let driver = self.gpu.driver;
        // SAFETY: the nodes are this graph's, and the child is live.
        self.add(after, |new| unsafe {
            driver.graph_add_child(new.node, new.graph, new.after, new.count, child.raw)
        })
    }

    pub fn takes_copy(gpu: &Gpu, copy: &Copy) -> bool {
        copy.as_transfer(gpu.facts()).is_some() && !copy.is_staged(gpu)
    }

    pub fn takes_fill(gpu: &Gpu, fill: &Fill) -> bool {
        fill.as_memset(gpu).is_some()
    }

    /// Adds nothing unless [`Self::takes_copy`].
    pub fn add_copy(&mut self, after: &[Node], copy: &Copy) -> Option<Result<Node>> {
        let (gpu, flat) = (self.gpu, copy.as_transfer(self.gpu.facts())?);
        // SAFETY: the nodes are this graph's.
        Some(self.add(after, |new| unsafe {
            gpu.vendor().backend().add_copy_node(gpu, new, flat.describe(gpu.facts()))
        }))
    }

    /// Adds nothing unless [`Self::takes_fill`].
    pub fn add_fill(&mut self, after: &[Node], fill: &Fill) -> Option<Result<Node>> {
        let (gpu, (address, element, width)) = (self.gpu, fill.as_memset(self.gpu)?);
        let value = element.iter().rfold(0, |value, byte| value << 8 | u32::from(*byte));
        let memset = MemsetNode { address, value, element_size: element.len() as u32, width };
        // SAFETY: the nodes are this graph's, and a fill's memory holds its elements.
        Some(self.add(after, |new| unsafe { gpu.vendor().backend().add_memset_node(gpu, new, memset) }))
    }

    pub fn instantiate(self) -> Result<Executable> {
        let (_entered, mut raw) = (self.gpu.enter()?, Default::default());
        // SAFETY: the graph is live, and the call writes one handle.
        unsafe { self.gpu.driver.graph_instantiate(&mut raw, self.raw, 0) }?;
        Ok(Executable { graph: self, raw: Mutex::new(raw) })
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours.
        let _ = self.gpu.enter().and_then(|_entered| unsafe { self.gpu.driver.graph_destroy(self.raw) });
    }
}

impl Executable {
    /// Changes a launch of the same function. HIP does not promise that a replay in flight keeps the old one.
    pub fn set_launch(&self, node: Node, launch: &Launch, values: &ValueSlice) -> Result {
        let (gpu, _entered) = (self.graph.gpu, self.graph.gpu.enter()?);
        values.with_addresses(|arguments| {
            let kernel = gpu.vendor().backend().kernel_node(launch.node(arguments));
            // SAFETY: the node is one of the graph's launches, and the driver copies the values in the call.
            unsafe { gpu.driver.executable_set_kernel(*self.raw.lock(), node.0, &kernel) }
        })
    }

    /// Changes the event that one of the graph's records is for. The GPU is current.
    pub fn set_record(&self, node: Node, event: &Event) -> Result {
        // SAFETY: the node is one of the graph's records, and the event is live.
        unsafe { self.graph.gpu.driver.executable_set_record(*self.raw.lock(), node.0, event.raw) }
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let gpu = self.graph.gpu;
        // SAFETY: it is ours, and its owner has waited for its replays.
        let _ =
            gpu.enter().and_then(|_entered| unsafe { gpu.driver.executable_destroy(*self.raw.get_mut()) });
    }
}

impl Stream {
    pub fn replay(&self, executable: &Executable) -> Result {
        // SAFETY: both handles are live.
        unsafe { self.gpu.driver.executable_launch(*executable.raw.lock(), self.raw) }
    }
}
