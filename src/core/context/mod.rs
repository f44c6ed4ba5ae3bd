//! A set of devices that share memory objects and programs.

mod pool;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub use self::pool::{Heap, Pool};
use super::device::DeviceRef;
use super::object::{Registry, Shared, WeakObject};
use super::{Fences, Point};

use crate::error::{Result, ensure, error};

pub struct Context {
    members: Vec<Member>,
    /// Commands' events by their native handles, so that one which comes back is known again.
    pub exported_events: Registry,
    /// The ends of the commands that set up device globals, until all are done.
    pub set_up: Mutex<Vec<Point>>,
    deleters: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

/// What a context keeps for one of its devices.
pub struct Member {
    pub device: DeviceRef,
    /// Serves buffers, and USM that names no pool.
    pub heap: Arc<Heap>,
    /// The handle under which the application sees that heap.
    pub default_pool: OnceLock<Shared<Pool>>,
    /// The pool that the application chose for stream-ordered allocations.
    pub chosen_pool: Mutex<Option<Shared<Pool>>>,
    /// By the name that the application uses.
    pub globals: Mutex<HashMap<String, GlobalVariable>>,
}

/// A global variable, which several programs may list although only one has it.
#[derive(Default)]
pub struct GlobalVariable {
    /// The program that has it, once that is loaded.
    pub owner: Option<WeakObject>,
    /// What was written before then: offsets, and the bytes for them.
    pub early_writes: Vec<(usize, Box<[u8]>)>,
}

impl Context {
    pub fn new(devices: impl IntoIterator<Item = DeviceRef>) -> Result<Self> {
        let mut members: Vec<Member> = Vec::new();
        for device in devices {
            if !members.iter().any(|member| Arc::ptr_eq(member.device, device)) {
                let heap = Heap::new(Default::default())?;
                members.push(Member {
                    device,
                    heap,
                    default_pool: OnceLock::new(),
                    chosen_pool: Mutex::default(),
                    globals: Mutex::default(),
                });
            }
        }
        ensure!(!members.is_empty(), UR_RESULT_ERROR_INVALID_VALUE, "a context needs at least one device");
        Ok(Self {
            members,
            exported_events: Registry::default(),
            set_up: Mutex::default(),
            deleters: Mutex::default(),
        })
    }

    pub fn devices(&self) -> impl ExactSizeIterator<Item = DeviceRef> + Clone {
        self.members.iter().map(|member| member.device)
    }

    /// The device's place among the context's.
    pub fn index_of(&self, device: DeviceRef) -> Result<usize> {
        self.devices().position(|member| Arc::ptr_eq(member, device)).ok_or_else(|| {
            error!(UR_RESULT_ERROR_INVALID_DEVICE, "device {} is not in the context", device.ordinal())
        })
    }

    pub fn member(&self, device: DeviceRef) -> Result<&Member> {
        Ok(&self.members[self.index_of(device)?])
    }

    /// The member to ask for what belongs to no device, such as pinned memory: one that is in use if any is, since
    /// asking puts the process on its GPU.
    pub fn host_member(&self) -> &Member {
        self.members.iter().find(|member| member.device.gpu.is_in_use()).unwrap_or(&self.members[0])
    }

    /// Fences after all work that could use this context's memory. Indirect pointers hide which work does.
    /// Where native code shares a device, its streams are hidden too, and this waits for the whole device.
    pub fn fences(&self) -> Result<Fences> {
        let mut fences = Fences::default();
        for device in self.devices().filter(|device| device.gpu.is_in_use()) {
            if device.streams.is_exposed() {
                device.gpu.synchronize()?;
            } else {
                device.streams.add_fence(&mut fences)?;
            }
        }
        Ok(fences)
    }

    /// Notes that native code has been given something of this context's.
    pub fn expose(&self) -> Result {
        self.devices().try_for_each(|device| device.streams.expose())
    }

    /// Whether every command that sets up a device global is done.
    pub fn is_set_up(&self) -> Result<bool> {
        let ends = self.set_up.lock().clone();
        let are_done = ends.iter().try_fold(true, |are_done, end| Ok(are_done && end.is_done()?));
        self.set_up.lock().retain(|end| !end.is_known_done());
        are_done
    }

    pub fn on_drop(&self, deleter: Box<dyn FnOnce() + Send>) {
        self.deleters.lock().push(deleter);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.deleters.get_mut().drain(..).for_each(|deleter| deleter());
        self.devices().for_each(|device| device.allocator.sweep());
    }
}
