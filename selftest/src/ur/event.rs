//! Events.

use ur_sys::*;

use super::Result;

handle!(Event, ur_event_handle_t, urEventRetain, urEventRelease);

impl Event {
    #[track_caller]
    pub fn wait(&self) {
        self.try_wait().unwrap();
    }

    pub fn try_wait(&self) -> Result {
        ur!(urEventWait(1, &self.0))
    }

    #[track_caller]
    pub fn status(&self) -> ur_event_status_t {
        info!(urEventGetInfo(self.0, UR_EVENT_INFO_COMMAND_EXECUTION_STATUS))
    }

    #[track_caller]
    pub fn is_complete(&self) -> bool {
        self.status() == UR_EVENT_STATUS_COMPLETE
    }

    pub fn command_type(&self) -> ur_command_t {
        info!(urEventGetInfo(self.0, UR_EVENT_INFO_COMMAND_TYPE))
    }

    /// The nanoseconds at which the command was submitted, started and ended.
    #[track_caller]
    pub fn times(&self) -> [u64; 3] {
        [UR_PROFILING_INFO_COMMAND_SUBMIT, UR_PROFILING_INFO_COMMAND_START, UR_PROFILING_INFO_COMMAND_END]
            .map(|name| info!(urEventGetProfilingInfo(self.0, name)))
    }
}
