//! Queues, and the commands that only order.

use ur_sys::*;

use super::{Command, Gpu, Result};
use crate::command;

pub const IN_ORDER: ur_queue_flags_t = 0;
pub const OUT_OF_ORDER: ur_queue_flags_t = UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE;
pub const PROFILING: ur_queue_flags_t = UR_QUEUE_FLAG_PROFILING_ENABLE;
pub const LOW_POWER: ur_queue_flags_t = UR_QUEUE_FLAG_LOW_POWER_EVENTS_SUPPORT_EXP;
pub const BOTH_ORDERS: [ur_queue_flags_t; 2] = [IN_ORDER, OUT_OF_ORDER];
/// A setting of HIP's. Streams that share a hardware queue hold each other up, and the tests make many between them.
pub const HARDWARE_QUEUES: (&str, &str) = ("GPU_MAX_HW_QUEUES", "24");

handle!(Queue, ur_queue_handle_t, urQueueRetain, urQueueRelease);

impl Gpu {
    #[track_caller]
    pub fn queue(&self, flags: ur_queue_flags_t) -> Queue {
        self.try_queue(flags).unwrap()
    }

    pub fn try_queue(&self, flags: ur_queue_flags_t) -> Result<Queue> {
        let properties =
            ur_queue_properties_t { stype: UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, flags, ..Default::default() };
        make!(urQueueCreate(self.context.0, self.device, &properties)).map(Queue)
    }
}

impl Queue {
    #[track_caller]
    pub fn finish(&self) {
        self.try_finish().unwrap();
    }

    pub fn try_finish(&self) -> Result {
        ur!(urQueueFinish(self.0))
    }

    pub fn flush(&self) {
        ur!(urQueueFlush(self.0)).unwrap();
    }

    pub fn is_empty(&self) -> bool {
        let empty: ur_bool_t = info!(urQueueGetInfo(self.0, UR_QUEUE_INFO_EMPTY));
        empty != 0
    }

    pub fn marker(&self) -> Command<'_> {
        command!(urEnqueueEventsWait(self.0))
    }

    pub fn barrier(&self) -> Command<'_> {
        command!(urEnqueueEventsWaitWithBarrier(self.0))
    }

    pub fn low_power_barrier(&self) -> Command<'_> {
        self.extended_barrier(UR_EXP_ENQUEUE_EXT_FLAG_LOW_POWER_EVENTS_SUPPORT)
    }

    /// The barrier that libsycl submits.
    pub fn extended_barrier(&self, flags: ur_exp_enqueue_ext_flags_t) -> Command<'_> {
        let stype = UR_STRUCTURE_TYPE_EXP_ENQUEUE_EXT_PROPERTIES;
        let properties = ur_exp_enqueue_ext_properties_t { stype, flags, ..Default::default() };
        command!(urEnqueueEventsWaitWithBarrierExt(self.0, &properties))
    }

    pub fn timestamp(&self) -> Command<'_> {
        command!(urEnqueueTimestampRecordingExp(self.0, false))
    }

    /// The driver's stream behind this queue.
    pub fn stream(&self) -> usize {
        make!(urQueueGetNativeHandle(self.0, std::ptr::null_mut())).unwrap()
    }

    /// A command whose work `enqueue` puts on the stream that it is given.
    pub fn native<'a, F: Fn(usize) + 'a>(&'a self, enqueue: F) -> Command<'a> {
        unsafe extern "C" fn call<F: Fn(usize)>(queue: ur_queue_handle_t, enqueue: *mut std::ffi::c_void) {
            // SAFETY: the pointer is the closure that the command owns.
            let enqueue = unsafe { &*enqueue.cast::<F>() };
            enqueue(std::mem::ManuallyDrop::new(Queue(queue)).stream());
        }
        let (no_buffers, no_properties) = (std::ptr::null(), std::ptr::null());
        command!(urEnqueueNativeCommandExp(
            self.0,
            Some(call::<F>),
            (&raw const enqueue).cast_mut().cast(),
            0,
            no_buffers,
            no_properties
        ))
    }
}
