//! The library that `URHIP_OBSERVER` names, which is told of the program's commands, waits and allocations.
//!
//! `docs/reference/observer.md` describes its functions.

use std::path::Path;

use libloading::Library;

pub struct Observer {
    command: unsafe extern "C" fn(u32, u64, u32, *const u64, usize) -> u64,
    pub submitting: extern "C" fn(u64),
    pub ended: extern "C" fn(u64),
    pub allocation: extern "C" fn(u64, u64, u32),
    pub free: extern "C" fn(u64),
    local_accessors: Option<unsafe extern "C" fn(u32, *const [u32; 2], usize)>,
}

impl Observer {
    /// The library stays loaded.
    pub fn open(path: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: the user named this library as an observer, whose functions have these types.
        unsafe {
            let library: &Library = Box::leak(Box::new(Library::new(path)?));
            Ok(Self {
                command: *library.get(c"urhip_observe_command")?,
                submitting: *library.get(c"urhip_observe_submitting")?,
                ended: *library.get(c"urhip_observe_ended")?,
                allocation: *library.get(c"urhip_observe_allocation")?,
                free: *library.get(c"urhip_observe_free")?,
                local_accessors: library.get(c"urhip_observe_local_accessors").ok().as_deref().copied(),
            })
        }
    }

    pub fn follows_local_accessors(&self) -> bool {
        self.local_accessors.is_some()
    }

    pub fn local_accessors(&self, bytes: u32, ranges: &[[u32; 2]]) {
        // SAFETY: the observer reads so many ranges during the call.
        self.local_accessors.inspect(|tell| unsafe { tell(bytes, ranges.as_ptr(), ranges.len()) });
    }

    /// Returns the number that the observer gives the command.
    pub fn command(&self, kind: u32, queue: u64, flags: u32, after: &[u64]) -> u64 {
        // SAFETY: the observer reads so many numbers during the call.
        unsafe { (self.command)(kind, queue, flags, after.as_ptr(), after.len()) }
    }
}
