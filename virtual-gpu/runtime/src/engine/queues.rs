//! The queues that exist, each with the thread that serves it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread::JoinHandle;

use parking_lot::Mutex;

use super::processor;
use super::queue::Queue;
use super::worker::spawn;
use crate::status::{self, Result, Status};
use crate::system::System;

/// By address.
static RUNNING: Mutex<BTreeMap<u64, Running>> = Mutex::new(BTreeMap::new());

struct Running {
    queue: Arc<Queue>,
    thread: JoinHandle<()>,
}

/// Returns the queue's address.
pub fn create(system: &'static System, gpu: usize, size: u32, queue_type: u32) -> Result<u64> {
    let queue = Arc::new(Queue::create(system, gpu, size, queue_type)?);
    let (address, served) = (queue.address(), Arc::clone(&queue));
    let thread = spawn(system, queue.engine, move || processor::serve(system, &served))?;
    RUNNING.lock().insert(address, Running { queue, thread });
    Ok(address)
}

pub fn require(address: u64) -> Result {
    status::require(RUNNING.lock().contains_key(&address), Status::INVALID_QUEUE)
}

/// Abandons unfinished work, as hardware does.
pub fn destroy(system: &System, address: u64) -> Result {
    let Running { queue, thread } = RUNNING.lock().remove(&address).ok_or(Status::INVALID_QUEUE)?;
    system.signals.store(queue.alive, 0);
    thread.join().map_err(|_| Status::ERROR)?;
    queue.free(system)
}
