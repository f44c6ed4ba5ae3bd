//! A command as a command buffer keeps it.

use std::sync::Arc;

use ur_sys::ur_command_t;

use crate::core::completion::{Dependency, LatestCompletion};
use crate::core::device::DeviceRef;
use crate::core::kernel::{Arguments, Kernel, LaunchOptions};
use crate::core::memory::Work;
use crate::core::object::Shared;
use crate::core::range::NdRange;
use crate::error::Result;
use crate::hip::Graph;

#[derive(Clone)]
pub struct RecordedCommand {
    pub work: Work,
    /// The earlier commands that it follows, by their index.
    pub after: Vec<usize>,
    pub waits: Vec<Dependency>,
    /// The event that it signals, and the kind of command that this reports.
    pub signals: Option<(LatestCompletion, ur_command_t)>,
    pub launch: Option<Box<RecordedLaunch>>,
    /// Nodes of the application's, which stand in place of the work.
    pub(super) native: Option<Arc<Graph>>,
}

/// What a launch was made from, so that it can be made again with changes.
#[derive(Clone)]
pub struct RecordedLaunch {
    pub kernel: Shared<Kernel>,
    /// Every kernel that it may be changed to, the first one included.
    pub choices: Vec<Shared<Kernel>>,
    pub arguments: Arguments,
    pub dimensions: u32,
    pub range: NdRange,
    pub options: LaunchOptions,
}

impl From<Work> for RecordedCommand {
    fn from(work: Work) -> Self {
        Self { work, after: Vec::new(), waits: Vec::new(), signals: None, launch: None, native: None }
    }
}

impl RecordedLaunch {
    /// With the kernel's arguments as they stand.
    pub fn new(kernel: Shared<Kernel>, range: NdRange, options: LaunchOptions) -> Self {
        let arguments = kernel.arguments.read().clone();
        Self { choices: vec![kernel.clone()], kernel, arguments, dimensions: 3, range, options }
    }
}

impl RecordedCommand {
    pub fn launching(device: DeviceRef, launch: RecordedLaunch) -> Result<Self> {
        let work = launch.kernel.describe(&launch.arguments, device, &launch.range, launch.options)?;
        Ok(Self { launch: Some(Box::new(launch)), ..work.into() })
    }
}
