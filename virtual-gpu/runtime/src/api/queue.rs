//! Queues.

use std::sync::atomic::Ordering::SeqCst;

use super::{Out, call};
use crate::check;
use crate::engine::{QueueHeader, queues};
use crate::status::{Status, require};

/// The error callback is not used: HIP's only aborts, and we have more to say before the program ends.
#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: u64,
    size: u32,
    queue_type: u32,
    _on_error: usize,
    _data: usize,
    _private_segment_size: u32,
    _group_segment_size: u32,
    queue: Out<u64>,
) -> Status {
    call(|system| queue.put(queues::create(system, system.gpu(agent)?, size, queue_type)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_destroy(queue: u64) -> Status {
    call(|system| queues::destroy(system, queue))
}

with_each_ordering! {
    hsa_queue_load_read_index_relaxed hsa_queue_load_read_index_acquire hsa_queue_load_read_index_scacquire:
    fn(queue: &QueueHeader) -> u64 {
        queue.read_index()
    }
}

with_each_ordering! {
    hsa_queue_load_write_index_relaxed hsa_queue_load_write_index_acquire
    hsa_queue_load_write_index_scacquire:
    fn(queue: &QueueHeader) -> u64 {
        queue.write_index.load(SeqCst)
    }
}

with_each_ordering! {
    hsa_queue_store_read_index_relaxed hsa_queue_store_read_index_release
    hsa_queue_store_read_index_screlease:
    fn(queue: &QueueHeader, index: u64) {
        queue.read_index.store(index, SeqCst);
    }
}

with_each_ordering! {
    hsa_queue_store_write_index_relaxed hsa_queue_store_write_index_release
    hsa_queue_store_write_index_screlease:
    fn(queue: &QueueHeader, index: u64) {
        queue.write_index.store(index, SeqCst);
    }
}

with_each_ordering! {
    hsa_queue_add_write_index_relaxed hsa_queue_add_write_index_acquire hsa_queue_add_write_index_scacquire
    hsa_queue_add_write_index_release hsa_queue_add_write_index_screlease hsa_queue_add_write_index_acq_rel
    hsa_queue_add_write_index_scacq_screl:
    fn(queue: &QueueHeader, count: u64) -> u64 {
        let first = queue.write_index.fetch_add(count, SeqCst);
        check::claim_packets(queue.address(), first, count);
        first
    }
}

with_each_ordering! {
    hsa_queue_cas_write_index_relaxed hsa_queue_cas_write_index_acquire hsa_queue_cas_write_index_scacquire
    hsa_queue_cas_write_index_release hsa_queue_cas_write_index_screlease hsa_queue_cas_write_index_acq_rel
    hsa_queue_cas_write_index_scacq_screl:
    fn(queue: &QueueHeader, expected: u64, index: u64) -> u64 {
        let claimed = queue.write_index.compare_exchange(expected, index, SeqCst, SeqCst);
        let claim = |first: &u64| check::claim_packets(queue.address(), *first, index.saturating_sub(*first));
        claimed.inspect(claim).unwrap_or_else(|found| found)
    }
}

/// A priority promises no order, so it is only checked.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_queue_set_priority(queue: u64, priority: u32) -> Status {
    const HIGH: u32 = 2;
    call(|_| queues::require(queue).and(require(priority <= HIGH, Status::INVALID_ARGUMENT)))
}

/// A mask changes only how fast a queue runs, so it is only checked.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_queue_cu_set_mask(queue: u64, bits: u32, _mask: usize) -> Status {
    call(|_| queues::require(queue).and(require(bits.is_multiple_of(32), Status::INVALID_ARGUMENT)))
}

/// Times are always taken.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_profiling_set_profiler_enabled(queue: u64, _enable: i32) -> Status {
    call(|_| queues::require(queue))
}
