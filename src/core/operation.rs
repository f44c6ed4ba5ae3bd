//! What a command does on its stream, apart from when.

use std::ffi::CStr;
use std::sync::Arc;

use crate::error::Result;
use crate::hip::{self, Copy, Fill, Gpu, Graph, HostTask, Launch, MemoryKind, Node, Span, Values};

/// Fills and copies of up to so many bytes take the host longer than the GPU, so they are batched.
const SHORT_FILL: usize = 1 << 20;
pub const SHORT_COPY: usize = 4 << 10;

#[derive(Clone)]
pub enum Operation {
    /// Only takes its place in the order.
    Nothing,
    Launch(Launch, Values),
    Copy(Copy),
    Fill(Fill),
    HostTask(HostTask),
    Library(Arc<dyn LibraryCall>),
    Prefetch {
        span: Span,
        to_host: bool,
    },
}

/// A call of a math library, which queues its own work on the stream and may wait for it. It does not keep the stream.
pub trait LibraryCall: Send + Sync {
    fn name(&self) -> &'static CStr;

    fn issue(&self, stream: &hip::Stream) -> Result;
}

/// How much a command does.
#[derive(Clone, Copy, PartialEq)]
pub enum Size {
    /// Work-groups, and the work-items of each, x first.
    Range {
        groups: [u32; 3],
        local: [u32; 3],
    },
    Transfer {
        bytes: usize,
        from: &'static str,
        to: &'static str,
    },
}

impl Size {
    pub fn of_launch(launch: &Launch) -> Self {
        Self::Range { groups: launch.grid, local: launch.block }
    }
}

fn place(kind: MemoryKind) -> &'static str {
    match kind {
        MemoryKind::Device | MemoryKind::MultiMapped => "device",
        MemoryKind::Pinned | MemoryKind::Pageable => "host",
        MemoryKind::Managed => "shared",
    }
}

impl Operation {
    pub fn size(&self, gpu: &Gpu) -> Option<Size> {
        match self {
            Self::Launch(launch, _) => Some(Size::of_launch(launch)),
            Self::Copy(copy) => {
                let [from, to] = copy.kinds().map(place);
                let to = if copy.is_between_gpus(gpu) { "peer" } else { to };
                Some(Size::Transfer { bytes: copy.bytes(), from, to })
            }
            Self::Fill(fill) => {
                Some(Size::Transfer { bytes: fill.bytes(), from: "pattern", to: place(fill.kind()) })
            }
            // How much of its span a prefetch moves is the driver's secret.
            Self::Nothing | Self::HostTask(_) | Self::Library(_) | Self::Prefetch { .. } => None,
        }
    }

    /// Adds it to a graph, if that has a node for it.
    pub fn add_to(&self, graph: &mut Graph, after: &[Node]) -> Option<Result<Node>> {
        match self {
            Self::Launch(launch, values) => Some(graph.add_launch(after, launch, values)),
            Self::Copy(copy) => graph.add_copy(after, copy),
            Self::Fill(fill) => graph.add_fill(after, fill),
            Self::Nothing | Self::HostTask(_) | Self::Library(_) | Self::Prefetch { .. } => None,
        }
    }

    /// Whether it is a small fill or copy that a graph has a node for.
    pub fn is_short_transfer(&self, gpu: &Gpu) -> bool {
        match self {
            Self::Copy(copy) => copy.bytes() <= SHORT_COPY && Graph::takes_copy(gpu, copy),
            Self::Fill(fill) => (1..=SHORT_FILL).contains(&fill.bytes()) && Graph::takes_fill(gpu, fill),
            _ => false,
        }
    }

    /// A small fill or copy as a launch of our own kernel, where that is quicker.
    pub fn as_short_launch(&self, gpu: &'static Gpu) -> Option<(Launch, Values)> {
        match self {
            Self::Copy(copy) if copy.bytes() <= SHORT_COPY => copy.as_launch(gpu),
            Self::Fill(fill) if fill.bytes() <= SHORT_FILL => fill.as_launch(gpu),
            _ => None,
        }
    }

    /// What tells one short transfer from another.
    pub fn transfer_words(&self, gpu: &Gpu) -> Option<[u64; 4]> {
        match self {
            Self::Copy(copy) => copy.words().map(|[from, to, bytes]| [1, from, to, bytes]),
            Self::Fill(fill) => fill.words(gpu).map(|[to, count, element]| [2, to, count, element]),
            _ => None,
        }
    }

    /// Whether the driver will wait for the stream in this operation. Builds any kernel that it needs.
    #[inline]
    pub fn blocks(&self, gpu: &'static Gpu) -> Result<bool> {
        match self {
            Self::Nothing | Self::Launch(..) | Self::HostTask(_) => Ok(false),
            Self::Library(_) => Ok(true),
            Self::Copy(copy) => copy.blocks(gpu),
            Self::Fill(fill) => fill.blocks(gpu),
            Self::Prefetch { .. } => Ok(gpu.facts().prefetch_blocks),
        }
    }

    #[inline]
    pub fn issue(&self, stream: &hip::Stream) -> Result {
        match self {
            Self::Nothing => Ok(()),
            Self::Launch(launch, values) => stream.launch(launch, values),
            Self::HostTask(task) => stream.call_on_host(*task),
            Self::Library(call) => call.issue(stream),
            Self::Copy(copy) => stream.copy(copy),
            Self::Fill(fill) => stream.fill(fill),
            Self::Prefetch { span, to_host } => stream.prefetch(*span, *to_host),
        }
    }
}
