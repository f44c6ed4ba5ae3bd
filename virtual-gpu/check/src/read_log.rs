//! Reads of an allocation that are not in its history yet.
//!
//! Most kernels only read some of their arrays. While every command that has written an allocation comes before a read, the
//! read conflicts with nothing, and to append it to a log is much quicker than to look up each block's history. A log is
//! replayed into the history when a write arrives that does not follow it, and dropped once nothing can conflict with it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use parking_lot::Mutex;
use urhip_interpreter::MemoryAccess;
use urhip_interpreter::pieces::{Piece, cut_lanes};

use crate::history::Stamp;
use crate::task::Task;

/// An allocation's logs may take so many times its size. Further reads go straight to the history.
const ROOM_PER_BYTE: i64 = 8;
/// A log takes its room in parts of so many bytes.
const GRANT: i64 = 4096;
/// Each task that uses the allocation looks at all its logs and writers.
const MAX_LOGS: usize = 256;
const MAX_WRITERS: usize = 8;

struct Read {
    stamp: Stamp,
    lanes: u64,
    size: u8,
    /// If the lanes lie evenly: the offset of lane 0 in the allocation, and the distance to the next.
    line: Option<[u32; 2]>,
}

#[derive(Default)]
struct Reads {
    all: Vec<Read>,
    /// For each read whose lanes do not lie evenly.
    offsets: Vec<[u32; 64]>,
    /// Of the allocation's room: what it has taken, and what is left of that.
    granted: i64,
    left: i64,
    is_replayed: bool,
}

/// The reads that one thread has made for one task.
pub struct ReadLog {
    task: Arc<Task>,
    reads: Mutex<Reads>,
}

#[derive(Default)]
struct State {
    logs: Vec<Arc<ReadLog>>,
    /// A task that follows these follows all that have written. `None` once there have been too many.
    writers: Option<Vec<Arc<Task>>>,
}

pub struct ReadLogs {
    state: Mutex<State>,
    room: AtomicI64,
}

impl ReadLogs {
    /// With a `size` of zero, nothing is logged.
    pub fn new(size: u32) -> Self {
        let state = State { logs: Vec::new(), writers: (size > 0).then(Vec::new) };
        Self { state: state.into(), room: (ROOM_PER_BYTE * i64::from(size) + GRANT).into() }
    }

    /// Drops what `task` knows to come before all that may still run.
    fn drop_settled(&self, state: &mut State, task: &Task) {
        for log in state.logs.extract_if(.., |log| task.knows_settled(&log.task)) {
            self.room.fetch_add(log.reads.lock().granted, Relaxed);
        }
        state.writers.iter_mut().for_each(|all| all.retain(|writer| !task.knows_settled(writer)));
    }

    /// A log for `task`, if it may have one.
    pub fn open(&self, task: &Arc<Task>) -> Option<Arc<ReadLog>> {
        let state = &mut *self.state.lock();
        self.drop_settled(state, task);
        let follows_writers = state.writers.as_ref()?.iter().all(|writer| task.is_ordered_with(writer));
        (follows_writers && state.logs.len() < MAX_LOGS && self.room.load(Relaxed) > 0).then(|| {
            let log = Arc::new(ReadLog { task: Arc::clone(task), reads: Mutex::default() });
            state.logs.push(Arc::clone(&log));
            log
        })
    }

    /// Adds a read that lies within the allocation at `base`, if the log is still open and has room.
    #[inline(always)]
    pub fn append(&self, log: &ReadLog, base: u64, access: &MemoryAccess<'_>, stamp: Stamp) -> bool {
        let reads = &mut *log.reads.lock();
        if reads.is_replayed || reads.left <= 0 && self.room.load(Relaxed) <= 0 {
            return false;
        }
        if reads.left <= 0 {
            self.room.fetch_sub(GRANT, Relaxed);
            (reads.granted, reads.left) = (reads.granted + GRANT, reads.left + GRANT);
        }
        let offsets: [u32; 64] = std::array::from_fn(|lane| access.addresses[lane].wrapping_sub(base) as u32);
        let (lanes, first) = (access.lanes, access.lanes.trailing_zeros() as usize % 64);
        let stride = if lanes.is_power_of_two() { 0 } else { offsets[1].wrapping_sub(offsets[0]) };
        let strays = |count: usize| {
            (0..count).fold(0, |all, lane| all | offsets[lane] ^ on_line([offsets[0], stride], lane))
        };
        let line = match lanes {
            _ if lanes.is_power_of_two() => Some([offsets[first], 0]),
            _ if lanes >> 32 == 0 => (strays(32) == 0).then_some([offsets[0], stride]),
            _ => (strays(64) == 0).then_some([offsets[0], stride]),
        };
        if line.is_none() {
            reads.offsets.push(offsets);
            reads.left -= size_of_val(&offsets) as i64;
        }
        reads.all.push(Read { stamp, lanes, size: access.size as u8, line });
        reads.left -= size_of::<Read>() as i64;
        true
    }

    /// `task` is about to write the allocation at `base`. Gives `replay` each read that it could conflict with.
    pub fn before_write(&self, task: &Arc<Task>, base: u64, mut replay: impl FnMut(&Task, Stamp, &[Piece])) {
        let state = &mut *self.state.lock();
        self.drop_settled(state, task);
        if let Some(writers) = &mut state.writers {
            writers.retain(|writer| writer.number != task.number && !task.follows(writer));
            writers.push(Arc::clone(task));
        }
        state.writers.take_if(|writers| writers.len() > MAX_WRITERS);
        let mut pieces = Vec::new();
        for log in state.logs.extract_if(.., |log| !task.is_ordered_with(&log.task)) {
            let reads =
                std::mem::replace(&mut *log.reads.lock(), Reads { is_replayed: true, ..Reads::default() });
            self.room.fetch_add(reads.granted, Relaxed);
            let mut scattered = reads.offsets.into_iter();
            for Read { stamp, lanes, size, line } in reads.all {
                let even = line.map(|line| std::array::from_fn(|lane| on_line(line, lane)));
                let offsets = even.or_else(|| scattered.next()).unwrap_or([0; 64]);
                cut_lanes(&offsets.map(|offset| base + u64::from(offset)), lanes, size.into(), &mut pieces);
                replay(&log.task, stamp, &pieces);
            }
        }
    }
}

#[inline(always)]
fn on_line([start, stride]: [u32; 2], lane: usize) -> u32 {
    start.wrapping_add(stride.wrapping_mul(lane as u32))
}
