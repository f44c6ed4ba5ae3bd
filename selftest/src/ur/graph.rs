//! Command buffers, which SYCL calls graphs.

use std::ptr::{null, null_mut};

use ur_sys::*;

use super::{Address, Command, Gpu, Kernel, Queue, Result, list};
use crate::command;

handle!(Graph, ur_exp_command_buffer_handle_t, urCommandBufferRetainExp, urCommandBufferReleaseExp);

/// A command in a graph.
#[derive(Clone, Copy)]
pub struct Node {
    pub point: ur_exp_command_buffer_sync_point_t,
    /// Null unless the command is a launch in an updatable graph.
    pub command: ur_exp_command_buffer_command_handle_t,
}

/// Appends a command that cannot be updated, given the arguments before its dependencies.
#[macro_export]
macro_rules! append {
    ($graph:expr, $function:ident($($argument:expr),* $(,)?), $after:expr) => {
        $graph.append($after, |count, points, point| {
            let (no_events, no_event, no_command) = (std::ptr::null(), std::ptr::null_mut(), std::ptr::null_mut());
            $crate::ur!($function($graph.0, $($argument,)* count, points, 0, no_events, point, no_event, no_command))
        })
    };
}

impl Gpu {
    pub fn try_graph(&self, in_order: bool, updatable: bool) -> Result<Graph> {
        let description = ur_exp_command_buffer_desc_t {
            stype: UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC,
            isInOrder: in_order.into(),
            isUpdatable: updatable.into(),
            ..Default::default()
        };
        make!(urCommandBufferCreateExp(self.context.0, self.device, &description)).map(Graph)
    }
}

impl Graph {
    /// The work of [`append!`].
    pub fn append(
        &self,
        after: &[Node],
        call: impl FnOnce(u32, *const u32, *mut u32) -> Result,
    ) -> Result<Node> {
        let (points, mut point): (Vec<_>, _) = (after.iter().map(|node| node.point).collect(), 0);
        call(points.len() as u32, list(&points), &mut point)?;
        Ok(Node { point, command: null_mut() })
    }

    /// Appends a launch of one work-item.
    pub fn run(&self, kernel: &Kernel, after: &[Node]) -> Result<Node> {
        crate::append!(
            self,
            urCommandBufferAppendKernelLaunchExp(kernel.0, 1, &0, &1, &1, 0, null_mut()),
            after
        )
    }

    /// As [`Graph::run`], in a graph that is updatable.
    pub fn run_updatable(&self, kernel: &Kernel, after: &[Node]) -> Result<Node> {
        let mut command = null_mut();
        let node = self.append(after, |count, points, point| {
            ur!(urCommandBufferAppendKernelLaunchExp(
                self.0,
                kernel.0,
                1,
                &0,
                &1,
                &1,
                0,
                null_mut(),
                count,
                points,
                0,
                null(),
                point,
                null_mut(),
                &mut command,
            ))
        })?;
        Ok(Node { command, ..node })
    }

    pub fn copy(&self, to: Address, from: Address, size: usize, after: &[Node]) -> Result<Node> {
        crate::append!(self, urCommandBufferAppendUSMMemcpyExp(to.pointer(), from.pointer(), size), after)
    }

    pub fn fill(&self, to: Address, pattern: &[u8], size: usize, after: &[Node]) -> Result<Node> {
        let bytes = pattern.as_ptr().cast();
        crate::append!(self, urCommandBufferAppendUSMFillExp(to.pointer(), bytes, pattern.len(), size), after)
    }

    pub fn try_finalize(&self) -> Result {
        ur!(urCommandBufferFinalizeExp(self.0))
    }
}

impl Queue {
    pub fn replay<'a>(&'a self, graph: &'a Graph) -> Command<'a> {
        command!(urEnqueueCommandBufferExp(self.0, graph.0))
    }
}
