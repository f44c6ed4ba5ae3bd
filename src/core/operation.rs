//! What a command does on its stream, apart from when.

use crate::error::Result;
use crate::hip::{self, Copy, Fill, Gpu, HostTask, Launch, MemoryKind, Span, Values};

#[derive(Clone)]
pub enum Operation {
    /// Only takes its place in the order.
    Nothing,
    Launch(Launch, Values),
    Copy(Copy),
    Fill(Fill),
    HostTask(HostTask),
    Prefetch {
        span: Span,
        to_host: bool,
    },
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
            Self::Nothing | Self::HostTask(_) | Self::Prefetch { .. } => None,
        }
    }

    /// Whether the driver will wait for the stream in this operation. Builds any kernel that it needs.
    #[inline]
    pub fn blocks(&self, gpu: &'static Gpu) -> Result<bool> {
        match self {
            Self::Nothing | Self::Launch(..) | Self::HostTask(_) => Ok(false),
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
            Self::Copy(copy) => stream.copy(copy),
            Self::Fill(fill) => stream.fill(fill),
            Self::Prefetch { span, to_host } => stream.prefetch(*span, *to_host),
        }
    }
}
