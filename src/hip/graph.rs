//! The driver's graphs, built node by node. Stream capture cannot serve: HIP runs some copies at once instead.

use parking_lot::Mutex;

use super::copy::HIP_INFER_DIRECTION;
use super::symbols::Raw;
use super::types::{CudaKernelNode, CudaMemsetNode, HipKernelNode, HipMemsetNode, KernelNode};
use super::{Copy, Fill, Gpu, Launch, Stream, Values, Vendor};
use crate::error::Result;

pub type Node = Raw;

pub struct Graph {
    gpu: &'static Gpu,
    raw: Raw,
}

/// A graph that is ready to launch.
pub struct Executable {
    /// It names the nodes.
    graph: Graph,
    /// The drivers' graphs are not thread-safe.
    raw: Mutex<Raw>,
}

fn kernel_node(vendor: Vendor, launch: &Launch, values: &Values) -> KernelNode {
    let &Launch { function, grid, block, shared_bytes, .. } = launch;
    let (function, values) = (function.native(), values.addresses());
    match vendor {
        Vendor::Amd => {
            KernelNode { hip: HipKernelNode { block, extra: 0, function, grid, values, shared_bytes } }
        }
        Vendor::Nvidia => KernelNode {
            cuda: CudaKernelNode {
                function,
                grid,
                block,
                shared_bytes,
                values,
                extra: 0,
                kernel_and_context: [0; 2],
            },
        },
    }
}

impl Graph {
    pub fn new(gpu: &'static Gpu) -> Result<Self> {
        let (_entered, mut raw) = (gpu.enter()?, 0);
        // SAFETY: the call writes one handle.
        unsafe { gpu.driver.graph_create(&mut raw, 0) }?;
        Ok(Self { gpu, raw })
    }

    pub fn native(&self) -> usize {
        self.raw
    }

    /// `add` gets the place for the node, and its dependencies as a pointer and a count.
    fn add(
        &mut self,
        after: &[Node],
        add: impl FnOnce(*mut Raw, *const Raw, usize) -> Result,
    ) -> Result<Node> {
        let (_entered, mut node) = (self.gpu.enter()?, 0);
        add(&mut node, if after.is_empty() { std::ptr::null() } else { after.as_ptr() }, after.len())?;
        Ok(node)
    }

    pub fn add_launch(&mut self, after: &[Node], launch: &Launch, values: &Values) -> Result<Node> {
        let (driver, graph) = (self.gpu.driver, self.raw);
        let kernel = kernel_node(driver.vendor, launch, values);
        // SAFETY: the nodes are this graph's, and the driver copies the values in the call.
        self.add(after, |node, after, count| unsafe {
            driver.graph_add_kernel(node, graph, after, count, &kernel)
        })
    }

    /// Adds a copy of `child`.
    pub fn add_child(&mut self, after: &[Node], child: &Self) -> Result<Node> {
        let (driver, graph) = (self.gpu.driver, self.raw);
        // SAFETY: the nodes are this graph's, and the child is live.
        self.add(after, |node, after, count| unsafe {
            driver.graph_add_child(node, graph, after, count, child.raw)
        })
    }

    pub fn takes_copy(gpu: &Gpu, copy: &Copy) -> bool {
        copy.as_transfer(gpu.vendor()).is_some() && !copy.is_staged(gpu)
    }

    pub fn takes_fill(gpu: &Gpu, fill: &Fill) -> bool {
        fill.as_memset(gpu).is_some()
    }

    /// Adds nothing unless [`Self::takes_copy`].
    pub fn add_copy(&mut self, after: &[Node], copy: &Copy) -> Option<Result<Node>> {
        let (gpu, driver, graph) = (self.gpu, self.gpu.driver, self.raw);
        let (to, from, size) = copy.as_transfer(driver.vendor)?;
        // SAFETY: the nodes are this graph's, and both sides hold the extent.
        Some(self.add(after, |node, after, count| unsafe {
            match driver.vendor {
                Vendor::Amd => {
                    driver.hip_graph_add_copy(node, graph, after, count, to, from, size, HIP_INFER_DIRECTION)
                }
                Vendor::Nvidia => {
                    let flat = Copy { extent: [size, 1, 1], ..*copy }.describe(Vendor::Nvidia);
                    driver.cuda_graph_add_copy(node, graph, after, count, &flat, gpu.native_context()?)
                }
            }
        }))
    }

    /// Adds nothing unless [`Self::takes_fill`].
    pub fn add_fill(&mut self, after: &[Node], fill: &Fill) -> Option<Result<Node>> {
        let (gpu, driver, graph) = (self.gpu, self.gpu.driver, self.raw);
        let (address, element, width) = fill.as_memset(gpu)?;
        let value = element.iter().rfold(0, |value, byte| value << 8 | u32::from(*byte));
        let (element_size, pitch) = (element.len() as u32, element.len() * width);
        // SAFETY: the nodes are this graph's, and the address holds the elements.
        Some(self.add(after, |node, after, count| unsafe {
            match driver.vendor {
                Vendor::Amd => {
                    let memset = HipMemsetNode { address, element_size, height: 1, pitch, value, width };
                    driver.hip_graph_add_memset(node, graph, after, count, &memset)
                }
                Vendor::Nvidia => {
                    let memset = CudaMemsetNode { address, pitch, value, element_size, width, height: 1 };
                    driver.cuda_graph_add_memset(node, graph, after, count, &memset, gpu.native_context()?)
                }
            }
        }))
    }

    pub fn instantiate(self) -> Result<Executable> {
        let (_entered, mut raw) = (self.gpu.enter()?, 0);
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
    pub fn set_launch(&self, node: Node, launch: &Launch, values: &Values) -> Result {
        let gpu = self.graph.gpu;
        let (_entered, kernel) = (gpu.enter()?, kernel_node(gpu.vendor(), launch, values));
        // SAFETY: the node is one of the graph's launches, and the driver copies the values in the call.
        unsafe { gpu.driver.executable_set_kernel(*self.raw.lock(), node, &kernel) }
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
