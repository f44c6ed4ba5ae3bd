//! What a command does on its stream, apart from when.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::memory::Storage;
use crate::error::Result;
use crate::hip::{self, Address, Copy, Fill, Gpu, HostFunction, Launch, Values};

#[derive(Clone)]
pub enum Operation {
    /// Only takes its place in the order.
    Nothing,
    Launch(Launch, Values),
    Copy(Copy),
    Fill(Fill),
    /// The application's function, and its argument.
    HostTask(HostFunction, usize),
    Prefetch {
        range: Range<Address>,
        to_host: bool,
    },
}

/// A memory object that must be on the command's device first.
#[derive(Clone)]
pub struct Use {
    pub storage: Arc<Storage>,
    pub writes: bool,
}

impl PartialEq for Use {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage) && self.writes == other.writes
    }
}

pub type Uses = SmallVec<[Use; 8]>;

#[derive(Clone)]
pub struct Work {
    pub operation: Operation,
    pub uses: Uses,
}

impl From<Operation> for Work {
    fn from(operation: Operation) -> Self {
        Self { operation, uses: SmallVec::new() }
    }
}

impl Operation {
    /// Builds any kernel that the operation needs, and tells whether the driver will wait for the stream in it.
    #[inline]
    pub fn prepare(&self, gpu: &'static Gpu) -> bool {
        match self {
            Self::Nothing | Self::Launch(..) | Self::HostTask(..) => false,
            Self::Copy(copy) => copy.stalls(gpu),
            Self::Fill(fill) => fill.stalls(gpu),
            Self::Prefetch { .. } => gpu.prefetch_stalls(),
        }
    }

    #[inline]
    pub fn issue(&self, stream: &hip::Stream) -> Result {
        match self {
            Self::Nothing => Ok(()),
            Self::Launch(launch, values) => stream.launch(launch, values),
            Self::HostTask(function, data) => stream.call_on_host(*function, *data),
            Self::Copy(copy) => stream.copy(copy),
            Self::Fill(fill) => stream.fill(fill),
            Self::Prefetch { range, to_host } => stream.prefetch(range.clone(), *to_host),
        }
    }
}
