//! The short way for the commands that programs submit by the million: plain launches and barriers, with at most
//! one event to wait for.
//!
//! Between two driver calls little of the adapter is left in the processor's caches, so its cost is the length of
//! its path. Anything rare or wrong is declined with `None` before it is queued, and goes the general way.

use std::slice;

use parking_lot::RwLockWriteGuard;

use super::handle::new_event;
use super::launch::{nd_range, set_arguments};
use super::prelude::*;
use crate::core::Point;
use crate::core::detour::Detour;
use crate::core::kernel::Kernel;
use crate::core::order::Scope;
use crate::core::queue::NO_WORK;
use crate::hip::Stream;
use crate::rare::{rarely, usually};

/// A command's queue and what it waits for.
pub struct Steady<'call> {
    handle: Handle<Queue>,
    queue: &'call Queue,
    after: &'call [Point],
}

impl Steady<'_> {
    #[inline(always)]
    pub fn new(handle: Handle<Queue>, count: u32, list: WaitList) -> Option<Self> {
        let queue = usually(handle.optional())?;
        if rarely(!queue.is_steady()) || rarely(Detour::is_any()) {
            return None;
        }
        let after = match (count, list.optional()) {
            (0, None) => &[][..],
            (1, Some(event)) => slice::from_ref(usually(event.optional()?.fixed_end())?),
            _ => return None,
        };
        Some(Self { handle, queue, after })
    }

    #[inline(always)]
    pub fn launch(
        self,
        kernel: Handle<Kernel>,
        dimensions: u32,
        [offset, global, local]: [In<usize>; 3],
        given: &[ur_exp_kernel_arg_properties_t],
        event: &Out<Handle<Event>>,
    ) -> Option<Result> {
        let kernel = usually(kernel.optional())?;
        let variant = usually(kernel.loaded(self.queue.device))?;
        let launch = usually(match dimensions {
            // As a constant, it spares the work on the other two.
            1 => variant.plain_launch(&nd_range(1, offset, global, local).ok()?),
            _ => variant.plain_launch(&nd_range(dimensions, offset, global, local).ok()?),
        })?;
        // The driver copies the values in the call, and threads that launch the same ones need not take turns.
        let arguments = if given.is_empty() {
            kernel.arguments.read()
        } else {
            let mut arguments = kernel.arguments.write();
            set_arguments(&mut arguments, given).ok()?;
            RwLockWriteGuard::downgrade(arguments)
        };
        if rarely(!arguments.are_settled()) {
            return None;
        }
        let issue = Some(
            #[inline(always)]
            move |stream: &Stream| stream.launch(&launch, &{ arguments }.values),
        );
        Some(self.submit(UR_COMMAND_KERNEL_LAUNCH, Scope::default(), issue, event))
    }

    #[inline(always)]
    pub fn barrier(self, event: &Out<Handle<Event>>) -> Result {
        let scope = Scope { joins: self.after.is_empty(), bars: true };
        self.submit(UR_COMMAND_EVENTS_WAIT_WITH_BARRIER, scope, NO_WORK, event)
    }

    #[inline(always)]
    fn submit(
        self,
        command: ur_command_t,
        scope: Scope,
        work: Option<impl FnOnce(&Stream) -> Result>,
        event: &Out<Handle<Event>>,
    ) -> Result {
        match self.queue.submit_steadily(self.after, scope, work, !event.is_null())? {
            Some(end) if !event.is_null() => {
                event.reborrow().set(new_event(self.handle.shared()?, command, end.into()))
            }
            _ => Ok(()),
        }
    }
}

/// Keeps the general way out of the short one's code.
#[cold]
#[inline(never)]
pub fn aside(general: impl FnOnce() -> Result) -> Result {
    general()
}
