//! What a command does on its stream, apart from when.

use crate::error::Result;
use crate::hip::{self, Copy, Fill, Gpu, HostTask, Launch, Span, Values};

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

impl Operation {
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
