//! The few public functions of libsycl by which a call becomes a command. Any of them may throw.

use std::ffi::c_char;
use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::atomic::{AtomicI32, Ordering};

use crate::backend::Library;
use crate::function::{Function, address};
use crate::job::{self, Job, Task, Unsolved};

/// `sycl::backend::ext_oneapi_hip`
const HIP: u8 = 6;
/// `queue_state::recording`
const RECORDING: u32 = 1;

/// A `sycl::queue` or a `sycl::event`, each of which is one `std::shared_ptr`.
#[repr(C)]
pub struct Shared {
    object: usize,
    counts: *const Counts,
}

/// libstdc++'s `_Sp_counted_base`. Its virtual table has two destructors, `dispose` and `destroy`.
#[repr(C)]
struct Counts {
    vtable: &'static [unsafe extern "C" fn(*const Counts); 4],
    strong: AtomicI32,
    weak: AtomicI32,
}

// SAFETY: the counts are atomic, and libsycl's objects are thread-safe.
unsafe impl Send for Shared {}
// SAFETY: as above.
unsafe impl Sync for Shared {}

impl Shared {
    pub fn is_null(&self) -> bool {
        self.object == 0
    }
}

impl Clone for Shared {
    fn clone(&self) -> Self {
        // SAFETY: the counts live while anything shares them.
        unsafe { self.counts.as_ref() }.map(|counts| counts.strong.fetch_add(1, Ordering::Relaxed));
        Self { object: self.object, counts: self.counts }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: this is what the destructor of `shared_ptr` does.
        unsafe {
            let Some(counts) = self.counts.as_ref() else { return };
            let [_, _, dispose, destroy] = *counts.vtable;
            if counts.strong.fetch_sub(1, Ordering::AcqRel) == 1 {
                dispose(self.counts);
                if counts.weak.fetch_sub(1, Ordering::AcqRel) == 1 {
                    destroy(self.counts);
                }
            }
        }
    }
}

/// A call that returns an event.
#[derive(Clone, Copy)]
pub struct Submission<'call> {
    /// Where the event goes.
    pub result: usize,
    pub queue: &'call Shared,
    /// The address of a `std::vector<sycl::event>`.
    pub dependencies: usize,
}

/// A file, a function, and a line and a column, whose widths differ between releases.
#[repr(C)]
struct CodeLocation(*const c_char, *const c_char, [u64; 2]);

pub struct Sycl {
    get_backend: Function,
    get_state: Function,
    memcpy: Function,
    wait: Function,
}

impl Sycl {
    pub fn find(library: &dyn Library) -> Option<Self> {
        let find = |name| Function::find(name, |name| library.symbol(name));
        Some(Self {
            get_backend: find("_ZNK4sycl3_V15queue11get_backendEv")?,
            get_state: find("_ZNK4sycl3_V15queue20ext_oneapi_get_stateEv")?,
            memcpy: find(
                "_ZN4sycl3_V15queue6memcpyEPvPKvmRKSt6vectorINS0_5eventESaIS6_EERKNS0_6detail13code_locationE",
            )?,
            wait: find("_ZN4sycl3_V15event4waitEv")?,
        })
    }

    pub fn is_ours(&self, queue: &Shared) -> bool {
        // SAFETY: this is a method of a queue.
        unsafe { self.get_backend.typed::<unsafe extern "C-unwind" fn(&Shared) -> u8>()(queue) == HIP }
    }

    fn is_recording(&self, queue: &Shared) -> bool {
        // SAFETY: this is a method of a queue.
        unsafe { self.get_state.typed::<unsafe extern "C-unwind" fn(&Shared) -> u32>()(queue) == RECORDING }
    }

    /// Waits for the event that a call is about to return. If this or `then` fails, the event is destroyed.
    ///
    /// # Safety
    /// There must be an event at `result`.
    unsafe fn after<E>(&self, result: usize, then: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        // SAFETY: the caller vouches for the event, of which this copy is dropped only if the original is abandoned.
        unsafe {
            let event = ptr::with_exposed_provenance::<Shared>(result).read();
            self.wait.call([address(&event)]);
            then().map(|()| _ = ManuallyDrop::new(event))
        }
    }

    /// Submits the task, and puts its event in place. One that `can_fail` is waited for, unless a graph records it.
    ///
    /// # Safety
    /// The submission must be that of a call in progress.
    pub unsafe fn submit(
        &self,
        submission: Submission,
        task: Task,
        can_fail: bool,
    ) -> Result<(), Vec<Unsolved>> {
        type Memcpy = unsafe extern "C-unwind" fn(usize, &Shared, usize, usize, usize, usize, &CodeLocation);
        let Submission { result, queue, dependencies } = submission;
        let location = CodeLocation(c"urhip".as_ptr(), task.name.as_ptr(), [0; 2]);
        // SAFETY: these are the method's arguments. libsycl reads neither address, but gives both to the adapter.
        let copy = |number| unsafe {
            self.memcpy.typed::<Memcpy>()(result, queue, job::marker(), number, 1, dependencies, &location)
        };
        if self.is_recording(queue) {
            copy(Job::offer_for_good(task));
            return Ok(());
        }
        let (number, job) = Job::offer(task, can_fail);
        let withdrawal = scopeguard::guard((), |()| drop(Job::take(number)));
        copy(number);
        scopeguard::ScopeGuard::into_inner(withdrawal);
        // A dependency on a graph's event starts a queue recording.
        if self.is_recording(queue) {
            Job::keep_for_good(number);
        } else if can_fail {
            // SAFETY: the copy has put its event there.
            return unsafe {
                self.after(result, || Some(job.unsolved()).filter(|all| !all.is_empty()).map_or(Ok(()), Err))
            };
        }
        Ok(())
    }
}
