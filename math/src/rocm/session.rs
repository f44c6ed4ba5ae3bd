//! What ROCm's libraries keep between the calls on one stream. Those run in order, so they can share workspaces.

use parking_lot::Mutex;

use crate::backend::{Allocation, Result, Stream};
use crate::function::Function;

/// For each GPU. A rocBLAS handle has 32 MiB of device memory or more.
const MOST_SESSIONS: usize = 16;
/// More scratch memory than this is given back after its call.
const MOST_KEPT_BYTES: usize = 256 << 20;

/// One of a library's objects, with the function that destroys it.
pub struct Handle(pub usize, pub Function);

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and is retired behind all the work that uses it.
        unsafe { self.1.call([self.0]) };
    }
}

#[derive(Default)]
pub struct Session {
    gpu: usize,
    stream: usize,
    /// `Some(None)` if rocBLAS has no kernels for the GPU.
    pub blas: Option<Option<Handle>>,
    pub fft: Option<Handle>,
    scratch: Option<(Box<dyn Allocation>, usize)>,
}

/// The sessions that no thread is using, the most recently used last.
#[allow(clippy::vec_box, reason = "a session moves in and out for each call")]
static IDLE: Mutex<Vec<Box<Session>>> = Mutex::new(Vec::new());

impl Session {
    /// Lends the stream's session. No lock is held meanwhile, so a second thread on the same stream gets another.
    pub fn with<T>(stream: &dyn Stream, work: impl FnOnce(&mut Self) -> T) -> T {
        let (gpu, native) = (stream.gpu(), stream.native());
        let mut idle = IDLE.lock();
        let found = idle.iter().rposition(|session| (session.gpu, session.stream) == (gpu, native));
        let kept = found.map(|index| idle.remove(index));
        drop(idle);
        let mut session = kept.unwrap_or_else(|| Box::new(Self { gpu, stream: native, ..Self::default() }));
        let outcome = work(&mut session);
        if let Some(large) = session.scratch.take_if(|(_, bytes)| *bytes > MOST_KEPT_BYTES) {
            stream.retire(Box::new(large));
        }
        let surplus =
            if stream.may_reuse_workspaces() { session.put_back(found.is_none()) } else { Some(session) };
        if let Some(surplus) = surplus {
            stream.retire(surplus);
        }
        outcome
    }

    /// Returns the GPU's least recently used session, if a new one makes too many.
    fn put_back(self: Box<Self>, is_new: bool) -> Option<Box<Self>> {
        let (gpu, mut idle) = (self.gpu, IDLE.lock());
        idle.push(self);
        let is_full = is_new && idle.iter().filter(|session| session.gpu == gpu).count() > MOST_SESSIONS;
        let oldest = is_full.then(|| idle.iter().position(|session| session.gpu == gpu))??;
        Some(idle.remove(oldest))
    }

    /// The addresses of pieces of device memory with these sizes, for one call.
    pub fn scratch<const N: usize>(&mut self, stream: &dyn Stream, sizes: [usize; N]) -> Result<[usize; N]> {
        if sizes == [0; N] {
            return Ok([0; N]);
        }
        let mut total = 0_usize;
        let offsets = sizes.map(|bytes| {
            let end = total.saturating_add(bytes.checked_next_multiple_of(256).unwrap_or(usize::MAX));
            std::mem::replace(&mut total, end)
        });
        if total > self.scratch.as_ref().map_or(0, |(_, bytes)| *bytes) {
            if let Some(small) = self.scratch.take() {
                stream.retire(Box::new(small));
            }
            let bytes = if total < MOST_KEPT_BYTES { total.next_power_of_two() } else { total };
            self.scratch = Some((stream.allocate(bytes)?, bytes));
        }
        let start = self.scratch.as_ref().map_or(0, |(memory, _)| memory.address());
        Ok(offsets.map(|offset| start + offset))
    }
}
